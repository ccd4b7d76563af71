"""What is drawn over the picture and can be clicked, in the pixels of a viewport (y up)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..body.solution import Solution
from ..body.vocabulary import SEGMENTS, both_sides
from .adjusting import leanings
from .drag_targets import Offsets
from .guide import horizon_angle
from .picture import corners, mapped

FLIPS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "torso": (both_sides("hip"), both_sides("shoulder")),
    **{name: (SEGMENTS[name][:1], SEGMENTS[name][1:]) for name in both_sides("upper_arm", "forearm", "thigh", "shin")},
}
"""Segment: the markers round its start, and those round its end."""
ROLLS = {"head": ("neck", "head"), **{f"{s}_hand": (f"{s}_elbow", f"{s}_wrist") for s in ("left", "right")}}
"""Bone: the marker before it, and the one that its handle circles."""

ROLL_RADIUS = 22.0
_REACH = {"marker": 11.0, "flip": 8.0, "roll": 7.0, "corner": 9.0, "horizon": 9.0, "view": 11.0}
_REACH |= {"joint": 10.0, "back": 10.0, "floor": 8.0, "drop": 10.0, "offer": 9.0, "pose": 56.0, "close": 10.0}
_NEAR = 80.0
"""In pixels. The character's handles show this far from the mouse."""
_CROWDED = 17.0


@dataclass(frozen=True)
class Handle:
    kind: Literal[
        "marker",
        "flip",
        "roll",
        "corner",
        "horizon",
        "joint",
        "back",
        "floor",
        "drop",
        "offer",
        "pose",
        "close",
        "view",
    ]
    """From `joint` to `drop` they are on the character."""
    name: str
    at: np.ndarray
    anchor: np.ndarray
    """Where the solved pose has a marker, the middle of a flip's segment, or the marker that a roll circles."""
    value: float = 0.0
    """A marker's confidence, 0 if it is guessed; the sine of a segment's lean to the camera; a roll in radians;
    the horizon's angle in degrees."""
    error: float | None = None
    """How far the solved pose is from a placed marker, in the picture's pixels."""

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.name


def lay_out(
    placed: Mapping[str, tuple[float, float, float]],
    wanted: Sequence[str],
    solution: Solution | None,
    offsets: Offsets,
    rolls: Mapping[str, float],
    to_view: np.ndarray,
    scale: float = 1.0,
) -> list[Handle]:
    """Handles for the placed markers (x, y, confidence) and, given a pose, the other wanted ones and its edits."""
    names = tuple(dict.fromkeys((*wanted, *placed)))
    fitted = (
        {}
        if solution is None
        else dict(zip(names, solution.camera.project(solution.motion.marks(names))[0], strict=True))
    )
    fitted = {name: point + offsets.get(name, 0) for name, point in fitted.items()}
    handles = []
    for name in names:
        fit = mapped(to_view, fitted[name]) if fitted else None
        if name in placed:
            x, y, confidence = placed[name]
            at = mapped(to_view, (x, y))
            error = float(np.hypot(*(fitted[name] - (x, y)))) if fitted else None
            handles.append(Handle("marker", name, at, at if fit is None else fit, confidence, error))
        elif fit is not None:
            handles.append(Handle("marker", name, fit, fit))
    if solution is None:
        return handles
    places = {handle.name: handle.at for handle in handles}
    for (segment, ends), lean in zip(FLIPS.items(), leanings(solution, tuple(FLIPS)), strict=True):
        start, end = (np.mean([places[name] for name in group], 0) for group in ends)
        middle, half = (start + end) / 2, np.hypot(*(end - start)) / 2
        # A foreshortened segment needs its flip most, so the handle steps aside from the markers.
        aside = np.sqrt(max((_CROWDED * scale) ** 2 - half**2, 0)) * _heading(end - start, np.pi / 2)
        handles.append(Handle("flip", segment, middle + aside, middle, float(lean)))
    for bone, (before, centre) in ROLLS.items():
        offset = ROLL_RADIUS * scale * _heading(places[centre] - places[before], rolls[bone])
        handles.append(Handle("roll", bone, places[centre] + offset, places[centre], rolls[bone]))
    return handles


def crop_handles(crop: tuple[float, ...], to_view: np.ndarray) -> list[Handle]:
    return [Handle("corner", str(number), at, at) for number, at in enumerate(mapped(to_view, corners(crop)))]


def horizon_handles(line: Sequence[float], to_view: np.ndarray) -> list[Handle]:
    """For the two ends (x, y, x, y) of the horizon in the picture. Each one's anchor is the other."""
    ends = mapped(to_view, np.reshape(line, (2, 2)))
    return [Handle("horizon", str(end), ends[end], ends[1 - end], horizon_angle(line)) for end in (0, 1)]


def _heading(direction: np.ndarray, turn: float) -> np.ndarray:
    angle = np.arctan2(direction[1], direction[0]) + turn
    return np.array([np.cos(angle), np.sin(angle)])


def near(handles: Sequence[Handle], mouse: Sequence[float], scale: float = 1.0) -> set[tuple[str, str]]:
    return {handle.key for handle in handles if np.hypot(*(handle.at - mouse)) < _NEAR * scale}


def nearest(handles: Sequence[Handle], mouse: Sequence[float], scale: float = 1.0) -> Handle | None:
    """The handle under the mouse."""
    reaches = [np.hypot(*(handle.at - mouse)) / (_REACH[handle.kind] * scale) for handle in handles]
    return handles[int(np.argmin(reaches))] if reaches and min(reaches) <= 1 else None
