"""Time stamps and frame numbers as files have them: in any unit, as dates, too coarse, or with a typing error."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ..text import number
from ..timing import even_clock, is_even
from .point_names import words

_DAY = 86_400
_UNITS = {1.0: "s sec secs seconds", 1e-3: "ms msec millis milliseconds", 1e-6: "us µs μs usec micros microseconds"}
_UNITS[1e-9] = "ns nsec nanos nanoseconds"
_SECONDS_IN = {word: unit for unit, spellings in _UNITS.items() for word in spellings.split()}
_WHOSE = "frame video capture sample presentation pts elapsed relative unix epoch system utc"
_TIME_WORDS = "time timestamp t timestamps times datetime timecode elapsed "
_TIME_WORDS += " ".join(whose + word for whose in _WHOSE.split() for word in ("time", "timestamp"))
TIME_TITLES = " ".join(word + unit for word in _TIME_WORDS.split() for unit in ("", *_SECONDS_IN))
TIME_TITLES += " seconds milliseconds microseconds date"
"""What a time stamp is called, squeezed."""

_CLOCK = re.compile(r"(?<![\d:])(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?\s*([ap]m)?", re.IGNORECASE)
_GROUPED = re.compile(r"0|[1-9]\d{0,2}([.,]\d{3}){0,6}")  # as in 983, then 1.016
_SLOWEST, _FASTEST = 0.5, 10_000  # frames a second
_LONGEST_STEP = 2.0
"""Seconds. No clip has frames further apart, so such stamps are in a smaller unit."""
_FAR_STEPS, _FAR_SPANS = 300, 3
"""A lone frame is a mistake if it lies this many steps, and this many lengths of the clip, from the rest."""
_LONGEST_PAUSE = 20_000
"""The same for stamps, where a long pause is likelier than a typing error: ten minutes of video."""


def time_unit(title: str) -> float | None:
    """In seconds, if the title states it."""
    return _SECONDS_IN.get(words(title)[-1]) if words(title) else None


def _stamp(value: Any) -> float:
    text = str(value)
    if clock := _CLOCK.search(text):
        hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
        if clock[3] is None and not text[: clock.start()].strip():  # minutes and seconds, with no date before them
            hours, minutes, seconds = 0, hours, minutes
        if clock[5]:
            hours = hours % 12 + 12 * (clock[5].lower() == "pm")
        return 3600.0 * min(hours, _DAY) + 60 * minutes + seconds + float((clock[4] or "0").replace(",", "."))
    try:
        return number(text.replace(",", "."))
    except InputError:
        return np.nan


def read_stamps(values: Sequence[Any] | np.ndarray, unit: float | None) -> tuple[np.ndarray, float | None]:
    """Numbers as they are, dates and clock times in seconds, and NaN for the rest; and the unit, if it is known."""
    try:
        stamps = np.array(values, float).reshape(len(values))
    except (ValueError, TypeError, OverflowError):
        stamps = np.array([_stamp(value) for value in values])
    if not (np.diff(stamps) >= 0).all() and all(_GROUPED.fullmatch(str(value).strip()) for value in values):
        whole = np.array([re.sub("[.,]", "", str(value)) for value in values], float)
        stamps = whole if (np.diff(whole) >= 0).all() else stamps
    known = np.isfinite(stamps)
    if known.any() and ":" in str(values[int(known.argmax())]):
        stamps[known] = np.unwrap(stamps[known], period=_DAY)  # the date only tells of midnight
        return stamps, 1.0
    return stamps, unit


def lone_ends(values: np.ndarray, far: int = _FAR_STEPS) -> list[float]:
    """The least or greatest value, if it lies far from all the others."""
    ranked = np.unique(values)
    if len(ranked) < 6:
        return []
    reach = max(far * np.median(np.diff(ranked)), _FAR_SPANS * (ranked[-2] - ranked[1]))
    return [ranked[end] for end, beside in ((0, 1), (-1, -2)) if abs(ranked[end] - ranked[beside]) > reach]


def without_typos(values: np.ndarray, far: int = _FAR_STEPS) -> np.ndarray:
    """Of values that count up in the file's order, those that are out of line get the place that is left for them."""
    steps, mended = np.diff(values), values.copy()
    if len(values) < 6 or (step := np.median(steps)) <= 0 or (np.abs(steps / step - 1) < 0.5).mean() < 0.6:
        return values
    middle = (values[:-2] + values[2:]) / 2
    has_room = np.abs((values[2:] - values[:-2]) / step - 2) < 0.5
    is_stray = has_room & ((steps[:-1] < 0) | (steps[1:] < 0)) & ~np.isin(middle, values)
    mended[1:-1][is_stray] = middle[is_stray]
    lone = lone_ends(mended, far)
    for end, beside, rest in ((0, mended[1] - step, mended[1:]), (-1, mended[-2] + step, mended[:-1])):
        if mended[end] in lone and (np.abs(np.diff(rest) / step - 1) < 0.9).all():
            mended[end] = beside
    return mended


def _spread(stamps: np.ndarray) -> np.ndarray | None:
    """Rising stamps, of which several frames share each, with a time for every frame. None if they show no rate."""
    moments, first, group, counts = np.unique(stamps, return_index=True, return_inverse=True, return_counts=True)
    if len(moments) < 3:
        return None
    steps = np.diff(moments)
    resolution, usual = np.median(steps), np.median(counts[1:-1])
    # At the ends and at pauses, a stamp covers only part of its time.
    follows, leads = np.append(False, steps < 1.5 * resolution), np.append(steps < 1.5 * resolution, False)
    slots = np.where(follows & leads, counts, np.maximum(counts, usual))
    late = np.where(leads & ~follows, slots - counts, 0)
    lasts = np.minimum(np.append(steps, resolution), resolution)
    return stamps + (np.arange(len(stamps)) - first[group] + late[group]) * (lasts / slots)[group]


def _unit(step: float, stated: float | None) -> float:
    if stated and step * stated >= 1 / _FASTEST:
        return stated
    if step < 1 / _FASTEST:  # a spreadsheet's dates count days
        return _DAY
    return next((unit for unit in _UNITS if step * unit <= _LONGEST_STEP), 1e-9)


def _filled(stamps: np.ndarray) -> np.ndarray | None:
    known, rows = np.flatnonzero(np.isfinite(stamps)), np.arange(len(stamps))
    if len(known) < max(2, len(stamps) / 2):
        return None
    step = np.median(np.diff(stamps[known]) / np.diff(known))
    return np.interp(rows, known, stamps[known]) + step * (rows - rows.clip(known[0], known[-1]))


def timed_by_stamps(
    stamps: np.ndarray, unit: float | None, fps: float | None, are_in_turn: Callable[[np.ndarray], bool]
) -> tuple[np.ndarray, float] | None:
    """Frame numbers from 1, and their rate, for pictures that have only stamps.

    `are_in_turn` says whether the pictures, at these places, follow on from each other. If not, those of one stamp are
    people of one frame.
    """
    if (filled := _filled(stamps)) is None:
        return None
    filled = without_typos(filled, _LONGEST_PAUSE)
    times, moment = np.unique(filled, return_inverse=True)
    order = np.argsort(filled, kind="stable")
    if len(times) < len(filled) and are_in_turn(np.argsort(order)):
        if (spread := _spread(filled[order] - times[0])) is None:
            return None
        times, moment = spread, np.argsort(order)
    if len(times) < 2 or not (np.diff(times) > 0).all() or not np.isfinite(np.ptp(times)):
        return None
    ticks, rate = even_clock((times - times[0]) * _unit(np.median(np.diff(times)), unit), fps)
    return (1.0 + ticks[moment], rate) if _SLOWEST <= rate <= _FASTEST else None


def timed_frames(
    frames: np.ndarray, stamps: np.ndarray, unit: float | None, fps: float | None
) -> tuple[np.ndarray, float] | None:
    """For rising frame numbers with a stamp each: their ticks on an even clock, and its rate."""
    if (times := _filled(stamps)) is None or not np.isfinite(np.ptp(times)):
        return None
    times = without_typos(times, _LONGEST_PAUSE)
    times = times - times[0]
    steps, resolution = np.diff(times), 0.0
    if (steps >= 0).all() and not steps.all():
        resolution, times = float(np.median(steps[steps > 0])) if steps.any() else 0.0, _spread(times)
    if times is None or (step := np.median(np.diff(times) / np.diff(frames))) <= 0:
        return None
    unit = _unit(step, unit)
    if not (np.diff(times) > 0).all():  # a clock that went back says only how fast the frames are
        ticks, rate = frames, fps or 1 / (step * unit)
    elif is_even(times, frames, resolution):
        ticks, rate = frames, fps or np.ptp(frames) / np.ptp(times) / unit
    elif fps and abs(fps * step * unit - 1) > 0.25:  # the stamps tell when a script got to each frame of a video
        ticks, rate = frames, fps
    else:
        ticks, rate = even_clock(times * unit, fps)
        ticks = ticks + frames[0]
    return (ticks, rate) if _SLOWEST <= rate <= _FASTEST else None
