"""Poses of a skeleton."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from . import rotations
from .frames import Frames, chunks
from .hand_skeleton import HAND_MARKS, OF_HANDS
from .hands import Hands
from .kinematics import BodyPoints, body_points, to_world
from .skeleton import ARMS, BODY, BONES, IS_MARK, MEAN_LENGTHS, MIRRORED_BONES, STATURE, Skeleton
from .vocabulary import JOINT_NAMES

_CHUNK = 2048


def _world(wxyz: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    return to_world(rotations.to_matrix(wxyz), skeleton.parents)


@lru_cache(maxsize=8)
def _one_world(values: bytes, kind: np.dtype, skeleton: Skeleton) -> np.ndarray:
    """A step of a drag asks for each of a few poses many times. They are known by their values, so none goes stale."""
    return _world(np.frombuffer(values, kind).reshape(1, -1, 4), skeleton)


@dataclass(frozen=True)
class Motion(Frames):
    root: np.ndarray
    """(F, 3) the pelvis, in metres, Z up."""
    wxyz: np.ndarray
    """(F, B, 4) each bone's rotation in its parent's axes."""
    lengths: np.ndarray
    """(F, L) proportions, in the order of `LENGTH_NAMES`. All rows of a sequence are equal."""
    skeleton: Skeleton = BODY
    hands: Hands | None = None
    """None where no finger was seen."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if any(part.hands is not None for part in parts):
            parts = [replace(part, hands=part.hands or Hands.unknown(len(part))) for part in parts]
        return super().concatenate(parts)

    @classmethod
    def rest(cls, frames: int = 1, lengths: np.ndarray = MEAN_LENGTHS) -> Motion:
        """T-poses with the pelvis at the origin."""
        wxyz = np.tile(rotations.IDENTITY_WXYZ, (frames, len(BONES), 1))
        return cls(np.zeros((frames, 3)), wxyz, np.tile(lengths, (frames, 1)))

    def world_rotations(self) -> np.ndarray:
        """(F, B, 3, 3)."""
        if len(self.wxyz) == 1:
            return _one_world(self.wxyz.tobytes(), self.wxyz.dtype, self.skeleton).copy()
        return _world(self.wxyz, self.skeleton)

    def _placed(self, points: BodyPoints, lengths: np.ndarray) -> np.ndarray:
        if len(self) > _CHUNK:
            return np.concatenate([self[rows]._placed(points, lengths[rows]) for rows in chunks(len(self), _CHUNK)])
        return self.root[:, None] + points.positions(self.world_rotations(), lengths)

    def bone_heads(self) -> np.ndarray:
        """(F, B, 3)."""
        return self._placed(body_points((), self.skeleton, True), self.lengths)

    def joints(self, names: tuple[str, ...] = JOINT_NAMES) -> np.ndarray:
        """(F, N, 3) the named points, with hips and head at their anatomical places."""
        return self._placed(body_points(names, self.skeleton), self.lengths * ~IS_MARK)

    def marks(self, names: tuple[str, ...]) -> np.ndarray:
        """(F, N, 3) the named points where the picture's labeller would mark them."""
        if OF_HANDS.isdisjoint(names):
            return self._placed(body_points(names, self.skeleton), self.lengths)
        own = ("pelvis", *(name for name in names if name not in OF_HANDS))
        known = (*own, *HAND_MARKS["left"], *HAND_MARKS["right"])
        points = np.hstack([self.marks(own), self.hand_points().reshape(len(self), -1, 3)])
        return points[:, [known.index(name) for name in names]]

    def hand_points(self) -> np.ndarray:
        """(F, 2, 21, 3) `HAND_POINTS` of the left hand and the right. One that is not known is relaxed."""
        if len(self) > _CHUNK:
            return np.concatenate([self[rows].hand_points() for rows in chunks(len(self), _CHUNK)])
        points = (self.hands or Hands.unknown(len(self))).points() * (self.lengths @ STATURE)[:, None, None, None]
        bones = ARMS[:, 2]
        return self.bone_heads()[:, bones, None] + points @ self.world_rotations()[:, bones].swapaxes(2, 3)

    def moved(self, rotation: np.ndarray, shift: np.ndarray | float = 0.0) -> Motion:
        """Turned about the origin by (3, 3) or (F, 3, 3), then shifted."""
        wxyz = self.wxyz.copy()
        wxyz[:, 0] = rotations.multiply(rotations.from_matrix(rotation), wxyz[:, 0])
        return replace(self, root=rotations.apply(rotation, self.root) + shift, wxyz=wxyz)

    def mirrored(self) -> Motion:
        """Left for right, through the plane X = 0."""
        flip = np.array([1, 1, -1, -1], np.int8)
        root, wxyz = -self.root * flip[[0, 2, 3]], self.wxyz[:, MIRRORED_BONES] * flip
        return replace(self, root=root, wxyz=wxyz, hands=self.hands and self.hands.mirrored())


def resized(motion: Motion, size: np.ndarray) -> Motion:
    """Scaled about the origin to this size (F,). A camera there sees no change."""
    scale = (size / (motion.lengths @ STATURE))[:, None]
    return replace(motion, root=scale * motion.root, lengths=scale * motion.lengths)
