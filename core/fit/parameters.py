"""What a fit may change, and how far."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.kinematics import body_points
from ..body.motion import Motion
from ..body.skeleton import ELBOWS_AND_KNEES, Freedom, Skeleton

Group = Literal["root", "lengths", "size", "floor", "camera_turn", "camera_shift", "camera_zoom", "camera_clock"]
"""What can change besides the bones. `floor` tilts and raises the floor under the body and its cameras alike.

A camera that zooms backs away too, so that the figure keeps its size. Its clock has an offset and a rate.
"""

_WIDTHS = {"root": 3, "size": 1, "floor": 3}
_CAMERA_WIDTHS = {"camera_turn": 3, "camera_shift": 3, "camera_zoom": 1, "camera_clock": 2}
_SHORTEST = 0.04
"""No length halves, but offsets near zero may change by this many metres."""


@dataclass(frozen=True)
class Scene:
    """One body in the world, whose floor is Z = 0, and the cameras that see it."""

    motion: Motion
    cameras: tuple[Camera, ...] = ()
    clocks: np.ndarray | None = None
    """(F, V, 2) what a fit that was free to has changed each camera's clock by."""

    def __getitem__(self, rows: slice | np.ndarray) -> Scene:
        return Scene(self.motion[rows], tuple(camera[rows] for camera in self.cameras))


@dataclass(frozen=True)
class Limits:
    """Joints keep to the skeleton's own limits too."""

    free: tuple[Group, ...] = ("root",)
    """Found for each frame."""
    shared: tuple[Group, ...] = ()
    """Found once for all frames of a clip, which is then solved whole."""
    locked: frozenset[str] = frozenset()
    """Bones that keep their rotation."""
    is_clip: bool = False
    """The frames are one problem, and follow each other on an even clock."""
    iterations: int = 2
    damping: float = 30.0
    """What a first step of one metre or one radian costs."""
    enough: float = 0.0
    """The iterations end early once no cost changes by this share."""


def _freedoms(skeleton: Skeleton, number: int) -> tuple[Freedom, ...]:
    bone = skeleton.bones[number]
    axes = [bone.hinge] if bone.hinge else [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)]
    least = 0 if number in ELBOWS_AND_KNEES else -bone.limit
    return bone.freedoms or tuple(Freedom(axis, least, bone.limit) for axis in axes)


class Parameters:
    """The columns of a fit's unknowns x (F, D): each frame's own, then the shared ones.

    A bone's turn θ multiplies its local rotation by the quaternion along (1, θ / 2), which is θ radians when small.
    Bones that move none of the named points get no columns.
    """

    def __init__(self, names: tuple[str, ...], skeleton: Skeleton, limits: Limits, cameras: int) -> None:
        self.names, self.points = names, body_points(names, skeleton, with_heads=True)
        used = self.points.term_bones[self.points.membership[: len(names)].any(0)]
        # The pelvis has no length of its own, yet it turns everything.
        bones = [bone for bone in sorted({0, *used}) if skeleton.names[bone] not in limits.locked]
        hinges = skeleton.hinge_axes
        turns = [(bone, freedom) for bone in bones for freedom in _freedoms(skeleton, bone)]
        self.turn_bones = np.array([bone for bone, _ in turns], int)
        self.turn_axes = np.array([freedom.axis for _, freedom in turns], np.float32).reshape(-1, 3)
        self.turns, self.size = slice(0, len(turns)), len(turns)
        self.columns: dict[str | tuple[str, int], slice] = {}
        """By group, or by group and camera."""
        self._is_length = ~skeleton.is_mark
        self._widths = _WIDTHS | _CAMERA_WIDTHS | {"lengths": int(self._is_length.sum())}
        self._lay_out(limits.free, cameras)
        self.own = self.size
        self._lay_out(limits.shared, cameras)

        half_turns = np.zeros((len(turns), len(hinges), 3), np.float32)
        half_turns[range(len(turns)), self.turn_bones] = self.turn_axes / 2
        self._half_turns = half_turns.reshape(len(turns), hinges.size)
        self.moves_bone = np.ones((len(hinges), self.size), np.float32)
        self.moves_bone[:, self.turns] = skeleton.lineage[:, self.turn_bones]
        self.moves_point = self.moves_bone[self.points.bones]
        self.term_lengths = np.equal.outer(self.points.term_lengths, range(self._widths["lengths"])).astype(np.float32)
        self._range = np.radians([[[freedom.least for _, freedom in turns]], [[freedom.most for _, freedom in turns]]])
        self._is_hinge = hinges[self.turn_bones].any(1)

    def _lay_out(self, groups: tuple[Group, ...], cameras: int) -> None:
        for group in groups:
            for key in [(group, view) for view in range(cameras)] if group in _CAMERA_WIDTHS else [group]:
                self.columns[key] = slice(self.size, self.size + self._widths[group])
                self.size = self.columns[key].stop

    def numbers(self, names: tuple[str, ...]) -> np.ndarray:
        """Where these points are among those of a `State`."""
        return np.array([self.names.index(name) for name in names], int)

    def is_shared(self, key: str | tuple[str, int]) -> bool:
        return self.columns[key].start >= self.own

    def gibbs(self, x: np.ndarray) -> np.ndarray:
        """(F, B, 3) half of each bone's turn."""
        return (x[:, self.turns] @ self._half_turns).reshape(len(x), -1, 3)

    def motion(self, start: Motion, x: np.ndarray) -> Motion:
        """`start` changed by x."""
        root, lengths = start.root, start.lengths
        if columns := self.columns.get("root"):
            root = root + x[:, columns]
        if columns := self.columns.get("lengths"):
            lengths = lengths.copy()
            lengths[:, self._is_length] += x[:, columns]
        if columns := self.columns.get("size"):
            lengths = lengths * np.exp(x[:, columns])
        wxyz = rotations.multiply(start.wxyz, rotations.from_gibbs(self.gibbs(x))) if self.turns.stop else start.wxyz
        return replace(start, root=root, wxyz=wxyz, lengths=lengths)

    def bounds(self, start: Motion) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest x. A hinge past its limit is brought back; any other joint just goes no further."""
        lower = np.full((len(start), self.size), -np.inf, start.wxyz.dtype)
        upper = -lower
        turned = rotations.dot(rotations.to_rotvec(start.wxyz)[:, self.turn_bones], self.turn_axes)
        back, forth = room = self._range - turned
        of_hinges = 2 * np.tan(room.clip(-3, 3) / 2)
        lower[:, self.turns] = np.where(self._is_hinge, of_hinges[0], np.minimum(back, 0))
        upper[:, self.turns] = np.where(self._is_hinge, of_hinges[1], np.maximum(forth, 0))
        if columns := self.columns.get("lengths"):
            lower[:, columns] = -np.maximum(start.lengths[:, self._is_length] / 2, _SHORTEST)
        for key in self.columns.keys() & {"size", *(key for key in self.columns if key[0] == "camera_zoom")}:
            lower[:, self.columns[key]], upper[:, self.columns[key]] = -1, 1
        return lower, upper


parameters_of = lru_cache(maxsize=128)(Parameters)
"""Shared, since laying them out takes longer than a solve."""
