"""Whether a file's pictures are a sequence or stills, and when each frame is."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from ...errors import InputError, setting
from ...limits import FRAME_RATES
from .detections import MAX_FRAMES, Detections
from .series import find_series
from .stamps import lone_ends, timed_by_stamps, timed_frames, without_typos

_LARGEST_NUMBER = 2**53
_WIDEST_STEP = 30
"""Numbers in names that usually lie further apart are not a film's."""
_STILLS = setting("stills")

FollowOn = Callable[[np.ndarray], bool]
"""Whether the pictures look like a film, given each one's place in it."""


@dataclass(frozen=True)
class Timeline:
    frames: np.ndarray
    """(R,) the frame number of each row."""
    row_of_picture: np.ndarray
    """(P,) pictures of one frame number share a row."""
    ticks: np.ndarray
    """(R,) when each row is. These are the frame numbers, unless time stamps say that the frames are uneven."""
    fps: float | None
    """Ticks a second. None for stills, and where nothing says."""
    is_sequence: bool
    labels: tuple[str, ...] = ()


def _numbers_in(labels: tuple[str, ...]) -> np.ndarray | None:
    series = list(find_series(labels).values())
    if len(series) != 1 or len(series[0]) != len(labels):
        return None
    return np.array([series[0][label] for label in labels], float)


def _stated(found: Detections) -> np.ndarray | None:
    numbers = found.numbers
    if not np.isfinite(numbers).all():
        return None
    if (odd := numbers[(numbers != numbers.round()) | (np.abs(numbers) > _LARGEST_NUMBER)]).size:
        raise InputError(f"{odd[0]:g} cannot be a frame number")
    return numbers


def _short(label: str) -> str:
    return re.sub(r"(_keypoints)?\.\w{3,4}$", "", PureWindowsPath(label).name)


def _is_film(found: Detections, named: np.ndarray | None, follow_on: FollowOn) -> bool:
    if not found.labels:
        return follow_on(np.arange(len(found.numbers)))
    if named is None or (step := np.median(np.diff(np.sort(named)))) > _WIDEST_STEP:
        return False
    from_openpose_video = step == 1 and re.search(r"_[0-9]{12}_keypoints", found.labels[0])
    return bool(from_openpose_video) or follow_on(np.argsort(np.argsort(named)))


def _mended(numbers: np.ndarray, notes: list[str]) -> np.ndarray:
    """One mistyped number would stretch a clip to hours."""
    mended = without_typos(numbers).round()
    if (typos := np.flatnonzero(mended != numbers)).size:
        more = f", and so were {len(typos) - 1} more" * (len(typos) > 1)
        notes.append(f"frame {numbers[typos[0]]:.0f} is out of line, and was taken for {mended[typos[0]]:.0f}{more}")
    if lone := lone_ends(mended):
        rest = mended[~np.isin(mended, lone)]
        others = f"{rest.min():.0f} to {rest.max():.0f}"
        raise InputError(f"frame {lone[0]:.0f} lies far from the others, {others}; correct its number or delete it")
    return mended


def _check_span(numbers: np.ndarray, what: str) -> None:
    if (span := np.ptp(numbers)) >= MAX_FRAMES or numbers.max() > _LARGEST_NUMBER:
        raise InputError(f"its {what} span {span:,.0f} frames, over the limit of {MAX_FRAMES:,}; try " + _STILLS)


def _are_stills(found: Detections, numbers: np.ndarray | None, follow_on: FollowOn, notes: list[str]) -> bool:
    facts, count = found.facts, len(found.numbers)
    if facts.stills is None and facts.fps is None and numbers is None:
        stills = not _is_film(found, _numbers_in(found.labels), follow_on)
    else:
        stills = bool(facts.stills)
    if stills:
        notes.append(f"{count} unrelated pictures, taken as stills; " + setting("fps") + " makes them a sequence")
    elif not follow_on(np.arange(count) if numbers is None else np.unique(numbers, return_inverse=True)[1]):
        notes.append("its frames do not follow on from each other; if they are unrelated, use " + _STILLS)
    return stills


def find_timeline(
    found: Detections, follow_on: FollowOn, stills: bool | None, fps: float | None, notes: list[str]
) -> Timeline:
    count, facts, stamps = len(found.numbers), found.facts, found.stamps
    stated, rate = _stated(found), facts.fps if facts.fps and FRAME_RATES[0] <= facts.fps <= FRAME_RATES[1] else None
    if facts.clips > 1 and not stills:
        raise InputError(f"it holds the frames of {facts.clips} clips; split the file, or use " + _STILLS)
    by_stamps = None
    if stated is None and stamps is not None:
        by_stamps = timed_by_stamps(stamps, facts.time_unit, rate, follow_on)
    if by_stamps and found.labels and stills is None and not follow_on(np.unique(by_stamps[0], return_inverse=True)[1]):
        by_stamps = None  # unrelated pictures have dates too
    if by_stamps:
        stated, measured = by_stamps
        rate = rate if rate and np.ptp(stated) == len(np.unique(stated)) - 1 else round(measured, 2)
    if count == 1:
        stills = True
    elif stills is None and fps is None:
        stills = _are_stills(found, stated, follow_on, notes)
    numbers = stated if stated is not None else _numbers_in(found.labels)
    numbers = np.arange(1.0, count + 1) if numbers is None else numbers
    if stills:
        frames = (numbers if numbers.max() <= _LARGEST_NUMBER else np.arange(1, count + 1)).astype(np.int64)
        return Timeline(frames, np.arange(count), frames, None, False, tuple(map(_short, found.labels)))
    numbers = numbers if by_stamps else _mended(numbers, notes)
    _check_span(numbers, "time stamps" if by_stamps else "frame numbers")
    frames, first, rows = np.unique(numbers.astype(np.int64), return_index=True, return_inverse=True)
    ticks = frames
    if (
        stamps is not None
        and not (by_stamps or fps)
        and (timed := timed_frames(frames, stamps[first], facts.time_unit, rate))
    ):
        _check_span(timed[0], "time stamps")
        ticks, rate = timed[0].astype(np.int64), rate if timed[1] == rate else round(float(timed[1]), 2)
    if (ticks != frames).any():
        notes.append("its time stamps are uneven, and each frame keeps its time; " + setting("fps") + " evens them")
    if by_stamps and fps and len(frames) > 1:  # the user's rate is that of the rows, which may be several ticks apart
        fps *= int(np.quantile(np.diff(frames), 0.2, method="lower"))
    is_sequence = len(frames) > 1  # or else several people in one frame
    return Timeline(frames, rows, ticks, (fps or rate) if is_sequence else None, is_sequence)
