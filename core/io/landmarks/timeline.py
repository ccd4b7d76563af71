"""Whether a file's pictures are a sequence or stills, and when each frame is."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from ...errors import InputError, setting
from .detections import MAX_FRAMES, Detections
from .series import find_series

DEFAULT_FPS = 30.0
_LARGEST_NUMBER = 2**53
_WIDEST_STEP = 30
"""Numbers in names that usually lie further apart are not a film's."""


@dataclass(frozen=True)
class Timeline:
    frames: np.ndarray
    """(R,) the frame number of each row."""
    row_of_picture: np.ndarray
    """(P,) pictures of one frame number share a row."""
    fps: float | None
    """None for stills."""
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


def _is_film(found: Detections, named: np.ndarray | None, follow_on: Callable[[np.ndarray], bool]) -> bool:
    if not found.labels:
        return follow_on(np.arange(len(found.numbers)))
    if named is None or (step := np.median(np.diff(np.sort(named)))) > _WIDEST_STEP:
        return False
    from_openpose_video = step == 1 and re.search(r"_[0-9]{12}_keypoints", found.labels[0])
    return bool(from_openpose_video) or follow_on(np.argsort(np.argsort(named)))


def find_timeline(
    found: Detections, follow_on: Callable[[np.ndarray], bool], stills: bool | None, fps: float | None, notes: list[str]
) -> Timeline:
    """`follow_on` says whether the pictures look like a film, given each one's place in it."""
    count, facts = len(found.numbers), found.facts
    stated = _stated(found)
    named = _numbers_in(found.labels) if stated is None else None
    if facts.clips > 1 and not stills:
        raise InputError(f"it holds the frames of {facts.clips} clips; split the file, or use " + setting("stills"))
    if count == 1:
        stills = True
    elif stills is None and fps is None:
        if facts.stills is None and facts.fps is None and stated is None:
            stills = not _is_film(found, named, follow_on)
        else:
            stills = bool(facts.stills)
        if stills:
            notes.append(f"{count} unrelated pictures, taken as stills; " + setting("fps") + " makes them a sequence")
        elif not follow_on(np.arange(count) if stated is None else np.unique(stated, return_inverse=True)[1]):
            notes.append("its frames do not follow on from each other; if they are unrelated, use " + setting("stills"))
    numbers = next(each for each in (stated, named, np.arange(1.0, count + 1)) if each is not None)
    if stills:
        frames = numbers if numbers.max() <= _LARGEST_NUMBER else np.arange(1, count + 1)
        return Timeline(frames.astype(np.int64), np.arange(count), None, tuple(map(_short, found.labels)))
    if (span := np.ptp(numbers)) >= MAX_FRAMES or numbers.max() > _LARGEST_NUMBER:
        raise InputError(f"its frames span {span:,.0f}, over the limit of {MAX_FRAMES:,}; try " + setting("stills"))
    fps = fps or (facts.fps if facts.fps and 0.1 <= facts.fps <= 10_000 else None)
    frames, rows = np.unique(numbers.astype(np.int64), return_inverse=True)
    if len(frames) == 1:  # several people in one frame
        return Timeline(frames, rows, None)
    if fps is None:
        notes.append(
            f"it states no frame rate, so {DEFAULT_FPS:g} a second was assumed; "
            + setting("fps")
            + " gives the true one"
        )
    return Timeline(frames, rows, fps or DEFAULT_FPS)
