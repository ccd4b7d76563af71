"""One hand as one camera saw it. A right hand is mirrored with its world and its picture, which makes it a left one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.camera import NEAREST_DEPTH, Camera
from ..body.frames import Frames
from ..body.hands import MIRRORS
from ..body.kinematics import body_points
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.skeleton import ARMS, SIDES, STATURE
from ..body.vocabulary import both_sides

_DETECTED_DEPTH_ERROR = 0.008
"""In metres, how far a detector's depth is off along one bone."""
_SHARP = 200.0
"""In pixels a metre. In a smaller picture, the pixels' own size makes a landmark less sure."""


@dataclass(frozen=True)
class Arms(Frames):
    """What the body says of one side, mirrored if that is the right."""

    wrists: np.ndarray
    """(F, 3)"""
    forearms: np.ndarray
    """(F, 3, 3)"""
    turns: np.ndarray
    """(F, 4) of the hand bone on the forearm."""
    size: np.ndarray
    """(F,) of the body, over the average."""

    @classmethod
    def both(cls, motion: Motion) -> list[Arms]:
        world, size = motion.world_rotations(), motion.lengths @ STATURE
        wrists = motion.root[:, None] + body_points(both_sides("wrist")).positions(world, motion.lengths)
        return [
            cls(
                wrists[:, side] * flip,
                world[:, forearm] * (flip[:, None] * flip),
                mirrored(motion.wxyz[:, hand], side),
                size,
            )
            for side, (flip, (_, forearm, hand)) in enumerate(zip(MIRRORS, ARMS, strict=True))
        ]

    def palms(self) -> np.ndarray:
        """(F, 4) the hand bone in the world."""
        return rotations.multiply(rotations.from_matrix(self.forearms), self.turns)


def mirrored(wxyz: np.ndarray, side: int) -> np.ndarray:
    """Rotations between one side's axes and the canonical hand's, either way."""
    return wxyz * (1, 1, -1, -1) if side else wxyz


def mirrored_camera(camera: Camera, side: int) -> Camera:
    flip = MIRRORS[side]
    rotation, translation = camera.rotation * (flip[:, None] * flip), camera.translation * flip
    return replace(camera, rotation=rotation, translation=translation, centre=camera.centre * flip[:2])


@dataclass(frozen=True)
class Sight(Frames):
    landmarks: Landmarks
    camera: Camera
    """A pinhole. Where it stands plays no part."""
    depths: np.ndarray
    """(F, 21) as `Landmarks.hand_depths`; all 0 for none."""
    distance: np.ndarray
    """(F,) how far away a hand of average size would be, in metres. 0 without a body."""
    forearms: np.ndarray

    @classmethod
    def of(cls, landmarks: Landmarks, camera: Camera, side: int, arms: Arms | None) -> Sight:
        hand, camera = landmarks.hand(SIDES[side]), mirrored_camera(camera, side)
        hand = replace(hand, points=hand.points * MIRRORS[side, :2])
        depths = 0 * hand.weights if landmarks.hand_depths is None else landmarks.hand_depths[:, side]
        if arms is None:
            return cls(hand, camera, depths, np.zeros(len(hand)), np.zeros((len(hand), 3, 3)))
        in_view = camera.view(arms.wrists[:, None])[:, 0]
        depth = in_view[:, 2] if camera.nominal_depth is None else camera.nominal_depth
        distance = np.maximum(np.hypot(depth, rotations.norm(in_view[:, :2])), NEAREST_DEPTH) / arms.size
        weights = np.minimum(hand.weights, (camera.focal / distance / _SHARP)[:, None])
        return cls(replace(hand, weights=weights), replace(camera, nominal_depth=None), depths, distance, arms.forearms)

    def masked(self, is_kept: np.ndarray) -> Sight:
        """With the landmarks hidden where `is_kept` (F, 1) is false."""
        return replace(self, landmarks=replace(self.landmarks, weights=self.landmarks.weights * is_kept))

    def is_seen(self) -> np.ndarray:
        return self.landmarks.weights.any(1)

    def depth_error(self) -> np.ndarray:
        return _DETECTED_DEPTH_ERROR * self.depths.any(1)
