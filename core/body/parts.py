"""The parts of a body that can touch, be pinned or rest on the floor, as capsules fixed to its bones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .skeleton import BODY, Offset, Vector, mirrored_name, mirrored_offset
from .surface import SUPPORT_NAMES, SUPPORTS

_FAINT = 1e-7


@dataclass(frozen=True)
class Part:
    bone: str
    start: Offset
    end: Offset
    radius: float
    """In metres, for an average adult."""
    supports: tuple[str, ...]
    """What is on the floor when it is."""
    side: Vector = (0, 0, 0)
    """For a part that is only one side of its capsule, which one."""

    @property
    def group(self) -> str:
        """Its bone's, such as `left_arm`."""
        return BODY.bones[BODY.index[self.bone]].group


def _round(support: str) -> Part:
    sphere = SUPPORTS[support]
    return Part(sphere.bone, sphere.centre, sphere.centre, sphere.radius, (support,))


def _trunk(support: str, side: Vector = (0, 0, 0)) -> Part:
    """A trunk is wider than it is deep, so its capsule lies across it."""
    ball = _round(support)
    left: Offset = {**ball.start, "hip_out": (0.45, 0, 0)}
    return replace(ball, start=left, end=mirrored_offset(left), side=side)


_HIP: Offset = {"hip_out": (0.95, 0, 0), "hip_forward": (0, -0.6, 0)}
_SEAT = SUPPORTS["left_seat"]
_LEFT = {
    "left_hand": Part("left_hand", {"hand": (0.3, 0, 0)}, {"hand": (1, 0, 0)}, 0.02, ("left_hand",)),
    "left_forearm": Part("left_forearm", {}, {"forearm": (0.9, 0, 0)}, 0.035, ("left_elbow", "left_hand")),
    "left_elbow": _round("left_elbow"),
    "left_upper_arm": Part("left_upper_arm", {}, {"upper_arm": (1, 0, 0)}, 0.045, ("left_shoulder", "left_elbow")),
    "left_shoulder": _round("left_shoulder"),
    "left_hip": Part("hips", _HIP, {**_HIP, "hip_down": (0, 0, -0.7)}, 0.075, ("left_seat",), (1, 0, 0)),
    "left_thigh": Part(
        "left_thigh", {"thigh": (0, 0, -0.2)}, {"thigh": (0, 0, -0.9)}, 0.068, ("left_seat", "left_knee")
    ),
    "left_knee": _round("left_knee"),
    "left_shin": Part("left_shin", {}, {"shin": (0, 0, -0.95)}, 0.046, ("left_knee", "left_toe")),
    "left_foot": Part(
        "left_foot", SUPPORTS["left_heel"].centre, {"foot": (0, -0.97, -0.26)}, 0.042, ("left_heel", "left_toe")
    ),
    "left_heel": _round("left_heel"),
    "left_toe": _round("left_toe"),
}


def _mirrored(part: Part) -> Part:
    ends = mirrored_offset(part.start), mirrored_offset(part.end)
    x, y, z = part.side
    return Part(mirrored_name(part.bone), *ends, part.radius, tuple(map(mirrored_name, part.supports)), (-x, y, z))


PARTS: dict[str, Part] = {
    **_LEFT,
    **{mirrored_name(name): _mirrored(part) for name, part in _LEFT.items()},
    "seat": Part("hips", _SEAT.centre, mirrored_offset(_SEAT.centre), _SEAT.radius, ("left_seat", "right_seat")),
    "waist": _trunk("waist"),
    "chest": _trunk("back", (0, -1, 0)),
    "back": _trunk("back", (0, 1, 0)),
    "head": _round("head"),
}
PART_NAMES = tuple(PARTS)
PART_BONES = np.array([BODY.index[part.bone] for part in PARTS.values()])
PART_RADII = np.array([part.radius for part in PARTS.values()])
PART_SUPPORTS = np.array([np.isin(SUPPORT_NAMES, part.supports) for part in PARTS.values()])
"""(P, K)"""


def part_ends(*parts: str) -> tuple[str, ...]:
    """The names of the two points between which each of these runs."""
    return tuple(f"{part}_{end}" for part in parts for end in ("start", "end"))


PART_POINTS = {
    name: (part.bone, offset)
    for key, part in PARTS.items()
    for name, offset in zip(part_ends(key), (part.start, part.end), strict=True)
}
PART_POINTS |= {
    f"{key}_midway": (
        part.bone,
        {
            length: tuple(np.add(part.start.get(length, 0), part.end.get(length, 0)) / 2)
            for length in part.start.keys() | part.end.keys()
        },
    )
    for key, part in PARTS.items()
}


_SPANS = np.array([[-1.0, 1, 0, 0], [0, 0, 1, -1], [-1, 0, 1, 0]])
"""From two segments' ends: how the vector between them changes along each, and what it must make up for."""
_TO_MIDDLES = _FAINT * np.array([[1, 0, 0.5], [0, 1, 0.5]])
"""Decides for spheres and for parallel parts."""


def _on_segment(places: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(places, 0.0), 1.0)


def nearest_places(ends: np.ndarray, along: np.ndarray | float = np.nan) -> np.ndarray:
    """(..., 2) how far along two segments, with these ends (..., 4, 3), they come nearest. `along` fixes the second."""
    spans = _SPANS @ ends
    sums = spans[..., :2, :] @ spans.swapaxes(-1, -2) + _TO_MIDDLES
    a, b, c, d, e = sums[..., 0, 0], sums[..., 0, 1], sums[..., 1, 1], sums[..., 0, 2], sums[..., 1, 2]
    places = np.empty((*a.shape, 2), a.dtype)
    on_one = _on_segment((c * d - b * e) / (a * c - b * b))
    places[..., 1] = np.where(np.isnan(along), _on_segment((e - b * on_one) / c), along)
    places[..., 0] = _on_segment((d - b * places[..., 1]) / a)
    return places


def end_shares(places: np.ndarray) -> np.ndarray:
    """(..., 4) the mix of two parts' ends that runs from the second's place to the first's."""
    return places @ _SPANS[:2] - _SPANS[2]
