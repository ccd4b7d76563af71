"""Contacts along time: when they hold, when the body is in the air, and how high the ground is."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.surface import MASS_SHARES
from .smoothing import moving_mean

GRAVITY = 9.81
_LONGEST_SLIP = 0.06
"""In metres."""
_SHORTEST_FLIGHT, _CREEP_WINDOW = 5, 9
"""In steps."""
_PARABOLA_ERROR = 0.04
"""In metres. A body that strays further from a parabola is hanging or climbing."""
_REAL_TIME, _SLOW_MOTION = (0.6, 1.6), 0.05
"""As shares of gravity: a fall that is taken for a real one, and the least that is taken for slow motion."""
_CLIMBING = 0.1
"""In metres a second."""
_TILT = 0.25
"""The slope that a floor can seem to have, towards or away from the camera, through a wrong vertical."""
_LEAST_STEP, _LEAST_STAIRS, _LEAST_LEAP = 0.12, 0.4, 0.5
"""In metres."""


def spells(flags: np.ndarray) -> np.ndarray:
    """(S, 2) where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def steady(flags: np.ndarray) -> np.ndarray:
    """(T, K) without gaps of one or two steps, and then without spells of one."""
    closed = moving_mean(moving_mean(flags, 3) > 0, 3) > 0.99
    return closed & (moving_mean(closed, 3) > 0.5)


def without_slips(planted: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(T, K) let go for a moment whenever a support (T, K, 3) has crept far, so that no rig is stretched to hold it."""
    held = np.vstack([np.zeros_like(planted[:1]), planted[1:] & planted[:-1]])
    steps = np.diff(places, axis=0, prepend=places[:1]) * held[..., None]
    crept = np.cumsum(rotations.norm(moving_mean(steps, _CREEP_WINDOW)) * held, 0)
    slips = (crept - np.maximum.accumulate(crept * ~held, 0)) // _LONGEST_SLIP
    return planted & (moving_mean(np.diff(slips, axis=0, prepend=0) > 0, 3) == 0)


def falls(joints: np.ndarray, is_supported: np.ndarray, fps: float, size: float) -> np.ndarray:
    """(T,) gravity in metres a step squared where the body is in the air, else 0. `size` is metres in a unit."""
    height, result = joints[..., 2] @ MASS_SHARES, np.zeros(len(joints))
    gravity = GRAVITY / size / fps**2
    for start, stop in spells(~is_supported):
        if stop - start >= _SHORTEST_FLIGHT:
            time = np.arange(stop - start)
            parabola = np.polyfit(time, height[start:stop], 2)
            share = -2 * parabola[0] / gravity
            if share > _SLOW_MOTION and np.abs(np.polyval(parabola, time) - height[start:stop]).max() < _PARABOLA_ERROR:
                result[start + 1 : stop - 1] = gravity * (1 if _REAL_TIME[0] < share < _REAL_TIME[1] else share)
    return result


def along_contacts(heights: np.ndarray, weights: np.ndarray, window: int) -> np.ndarray:
    """(T,) the mean of the supports' heights (T, K) by their weights, smoothed, and bridged where there are none."""
    known = np.flatnonzero(weights.sum(1) > 0.5)
    if not len(known):
        return np.full(len(heights), np.quantile(heights.min(1), 0.1))
    mean = (heights * weights)[known].sum(1) / weights[known].sum(1)
    return moving_mean(np.interp(np.arange(len(heights)), known, mean), window)


def leaps(seen: np.ndarray, is_resting: np.ndarray, depth: np.ndarray, window: int) -> np.ndarray:
    """(T,) the height of what a body leaps or climbs on to, where it lands far over or under where it took off.

    The gait knows little of a body in the air, so this is by a still camera's picture alone, smoothed over `window`.
    """
    changes, steps = np.zeros(len(seen)), np.diff(seen, prepend=seen[:1])
    for start, stop in spells(~is_resting):
        first, last = max(start - window // 2 - 1, 0), min(stop + window // 2, len(seen) - 1)
        if abs(seen[last] - seen[first]) - _TILT * abs(depth[last] - depth[first]) > _LEAST_LEAP:
            changes[first + 1 : last + 1] = steps[first + 1 : last + 1]
    levels = np.cumsum(changes)
    return levels - levels.min()


def ground_levels(seen: np.ndarray, walked: np.ndarray, depth: np.ndarray, fps: float, is_seen: bool) -> np.ndarray:
    """(T,) the height of stairs and boxes: where the picture and the gait both say that the supports rise or fall.

    Without `is_seen` there is only the gait, which must then be plainer.
    """
    rates, least = [np.gradient(each) * fps for each in (seen, walked)], _LEAST_STEP if is_seen else 2 * _LEAST_STAIRS
    changes = np.zeros(len(seen))
    for sign in (1, -1):
        for start, stop in spells(sign * rates[0] > _CLIMBING / 3):
            change, by_gait = (sign * rate[start:stop].sum() / fps for rate in rates)
            beyond_tilt = change - _TILT * abs(depth[stop - 1] - depth[start])
            if beyond_tilt > least and by_gait > change / 2 and np.median(sign * rates[1][start:stop]) > _CLIMBING:
                changes[start:stop] = rates[0][start:stop] / fps
    levels = np.cumsum(changes)
    levels -= np.quantile(levels, 0.25)
    # Going under the floor takes a flight of stairs.
    levels = levels if levels.min() < -_LEAST_STAIRS else np.maximum(levels, 0)
    return levels * np.interp(np.abs(levels), (_LEAST_STEP / 2, _LEAST_STEP), (0, 1))
