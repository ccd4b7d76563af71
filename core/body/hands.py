"""The fingers of both hands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from . import rotations
from .frames import Frames
from .hand_skeleton import HAND, HAND_POINTS, MEAN_HAND, RELAXED_ANGLES, from_angles
from .kinematics import body_points, to_world

MIRRORS = np.array([[1, 1, 1], [-1, 1, 1]], np.int8)
"""(2, 3) what takes a vector from the canonical hand to the axes of the body's left hand bone, and of its right."""


@dataclass(frozen=True)
class Hands(Frames):
    """The second axis is the side, left first. Both sides are poses of the canonical hand, which is a left one."""

    wxyz: np.ndarray
    """(F, 2, 15, 4) the rotation of each of `FINGER_BONES` in its parent's axes."""
    known: np.ndarray
    """(F, 2) false where nothing is known of a hand. It is relaxed here, and a rig's fingers are left alone."""
    lengths: np.ndarray
    """(F, 2, L) `HAND_LENGTH_NAMES`, for a body of average size. They grow with the body."""
    alone: np.ndarray
    """(F,) true where hands were seen without a body. The body then only holds them, and says nothing."""
    apart: np.ndarray | None = None
    """(F, 2, 3, 4) where both hands were seen alone: the rotation and shift of each palm from the body's hand bone."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if any(part.apart is not None for part in parts):
            held = [np.tile(np.eye(3, 4), (len(part), 2, 1, 1)) if part.apart is None else part.apart for part in parts]
            parts = [replace(part, apart=apart) for part, apart in zip(parts, held, strict=True)]
        return super().concatenate(parts)

    @classmethod
    def unknown(cls, frames: int = 1) -> Hands:
        wxyz, lengths = np.tile(from_angles(RELAXED_ANGLES), (frames, 2, 1, 1)), np.tile(MEAN_HAND, (frames, 2, 1))
        return cls(wxyz, np.zeros((frames, 2), bool), lengths, np.zeros(frames, bool))

    def mirrored(self) -> Hands:
        sided = {name: values[:, ::-1] for name, values in self._per_frame().items() if name != "alone"}
        return replace(self, **sided)

    def local_rotations(self) -> np.ndarray:
        """(F, 2, 15, 4) as `wxyz`, with the right hand's mirrored, so that each side is in the body's own axes."""
        return self.wxyz * np.array([[1, 1, 1, 1], [1, 1, -1, -1]], np.int8)[:, None]

    def points(self) -> np.ndarray:
        """(F, 2, 21, 3) `HAND_POINTS`, each side in the axes of the body's hand bone."""
        palm = np.broadcast_to(rotations.IDENTITY_WXYZ, (len(self), 2, 1, 4))
        world = to_world(rotations.to_matrix(np.concatenate([palm, self.wxyz], 2)), HAND.parents)
        points = body_points(HAND_POINTS, HAND).positions(world, self.lengths)
        if self.apart is not None:
            points = points @ self.apart[..., :3].swapaxes(2, 3) + self.apart[:, :, None, :, 3]
        return points * MIRRORS[:, None]
