"""Lays time stamps on an even clock, so that uneven steps and pauses keep their time."""

from __future__ import annotations

import numpy as np

_SLACK = 0.75
"""In steps, how far a stamp may lie from its tick. Rounding to the nearest takes half, and the rest is jitter."""
_SAME_RATE = 0.03
"""Rates that differ by less than this share are one."""
_FINEST = 8
"""The most ticks to a usual step, which bounds the frames that a burst of stamps adds."""


def is_even(times: np.ndarray, frames: np.ndarray, resolution: float = 0.0) -> bool:
    """Whether rising times lie on a line through their frame numbers."""
    steps = np.diff(times) / np.diff(frames)
    if steps.max() > (1 + _SLACK) * np.median(steps) + resolution:
        return False
    step = (times[-1] - times[0]) / (frames[-1] - frames[0])
    return bool(np.abs(times - times[0] - step * (frames - frames[0])).max() <= max(_SLACK * step, resolution))


def usual_step(times: np.ndarray) -> float:
    """Between neighbouring frames, where none is missing, of distinct rising times."""
    steps = np.diff(times)
    if is_even(times, np.arange(len(times))):
        return float(steps.mean())
    short = np.quantile(steps, 0.2, method="lower")
    return float(steps[(steps > 0.5 * short) & (steps < 1.6 * short)].mean())


def even_clock(times: np.ndarray, nominal: float | None = None) -> tuple[np.ndarray, float]:
    """For distinct rising times in seconds: a tick of its own for each, from 0, and the ticks a second.

    The `nominal` rate is kept if the times bear it out.
    """
    times, places = times - times[0], np.arange(len(times))
    usual = 1 / usual_step(times)
    if nominal and abs(usual / nominal - 1) < _SAME_RATE:
        usual = nominal
    if is_even(times, places) and abs(times[-1] * usual - places[-1]) <= _SLACK:
        return places, usual
    for finer in range(1, _FINEST + 1):
        ticks = np.maximum.accumulate(np.rint(times * usual * finer) - places) + places
        if np.abs(ticks / finer - times * usual).max() <= 2 * _SLACK:
            break
    return ticks, usual * finer
