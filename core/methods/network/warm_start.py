"""Keeps a solve near a starting pose, so that a small drag gives a small change."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import Frames
from ...body.kinematics import body_points
from ...body.landmarks import Landmarks
from ...body.motion import Motion, resized
from ...body.placement import support_heights
from ...body.skeleton import BONE_NAMES, LINEAGE, SAME_LIMB, STATURE
from ...body.solution import Hints, Solution
from ...body.surface import SUPPORT_BONES
from ...body.vocabulary import SEGMENT_BONES
from ...fit.terms.depth_order import segment_sines
from .evidence import CERTAIN
from .refining import Guess

_RELEASE = (0.04, 0.25)
"""As landmarks move this many metres from the start, the bones above them pass from it to the new proposal."""


_IS_TRUNK = SAME_LIMB[0]
_FREED_BONES = SAME_LIMB[SEGMENT_BONES] | _IS_TRUNK[SEGMENT_BONES, None]
"""(K, B) what is solved anew when a segment is flipped: its limb, or for the trunk everything."""
_FREED_SEGMENTS = _FREED_BONES[:, SEGMENT_BONES]
_LIFTING = (0.03, 0.08)
"""As `_RELEASE`, for what rests on the floor."""
_TOUCHING = (0.004, 0.012)
"""In metres over the start's lowest point: a support rests, and it no longer does."""


@dataclass(frozen=True)
class Start(Frames):
    in_view: Motion
    camera: Camera
    sines: np.ndarray
    """(F, K) how directly each segment points at the camera."""
    moved: np.ndarray
    """(F, B) how far, in metres, the landmarks that each bone answers for are from the start."""
    resting: np.ndarray

    @classmethod
    def seen(cls, motion: Motion, camera: Camera, landmarks: Landmarks, focal: float | None) -> Start:
        """A new `focal` moves the camera along its axis, so that the figure keeps its size."""
        if focal is not None:
            dolly = camera.view(motion.root[:, None])[:, 0] * (0, 0, 1) * (focal / camera.focal - 1)[:, None]
            camera = replace(camera, focal=np.full(len(camera), focal), translation=camera.translation + dolly)
        in_view = motion.moved(camera.rotation, camera.translation)
        pixels = rotations.norm(camera.project(motion.marks(landmarks.names)) - landmarks.points)
        metres = pixels * (in_view.root[:, 2] / camera.focal / (motion.lengths @ STATURE))[:, None]
        bones = body_points(landmarks.names).bones
        # A limb follows its farthest landmark, and the trunk follows them all.
        answers = np.where(_IS_TRUNK, LINEAGE[bones], SAME_LIMB[bones]) * (landmarks.weights > 0)[..., None]
        each = answers * metres[..., None]
        overall = each[..., 0].sum(1, keepdims=True) / answers[..., 0].sum(1, keepdims=True)
        moved = np.where(_IS_TRUNK, 1.5 * overall, np.maximum(each.max(1), 1.5 * overall))
        heights = support_heights(motion)
        resting = np.interp(heights - heights.min(1, keepdims=True), _TOUCHING, (1, 0)) ** 3
        return cls(in_view, camera, segment_sines(in_view.joints()), moved, resting)

    def _flips(self, orders: np.ndarray) -> np.ndarray:
        return (np.abs(orders) >= CERTAIN) & (orders * self.sines < 0)

    def depth_orders(self, orders: np.ndarray) -> np.ndarray:
        """The given orders, and elsewhere the start's own for as long as the picture still resembles it."""
        resemblance = np.interp(self.moved[:, :1], (0.15, 0.35), (1, 0))
        kept = (3 * self.sines).clip(-1, 1) * resemblance * ~(self._flips(orders) @ _FREED_SEGMENTS)
        return np.where(np.abs(orders) >= np.abs(kept), orders, kept)

    def blended(self, guess: Guess, orders: np.ndarray, hints: Hints) -> Guess:
        """The start where nothing has changed, and the proposal where much has."""
        share = np.maximum(np.interp(self.moved, _RELEASE, (0, 1)), self._flips(orders) @ _FREED_BONES)
        share = np.maximum(share, 1 - 2 * hints.fidelity)
        trunk, start, proposed = share[:, :1], self.in_view, guess.motion
        share = share * [name not in hints.locked for name in BONE_NAMES]
        size = start.lengths @ STATURE if hints.lengths is None else proposed.lengths @ STATURE
        start, proposed = resized(start, size), resized(proposed, size)
        # Moving part of the way keeps the proportions from wandering over many drags. A nudge must leave them be,
        # or limbs that lie across the view would swing in depth.
        pull = np.interp(self.moved.max(1, keepdims=True), (0, 2 * _RELEASE[0]), (0, 0.2))
        new_body = np.maximum(trunk, pull) if hints.lengths is None else 1
        root = start.root + trunk * (proposed.root - start.root)
        lengths = start.lengths + new_body * (proposed.lengths - start.lengths)
        motion = Motion(root, rotations.slerp(start.wxyz, proposed.wxyz, share), lengths)
        # A part that is dragged off the floor lets go at once, well before its pose is proposed afresh.
        fresh = np.maximum(share, np.interp(self.moved, _LIFTING, (0, 1)))[:, SUPPORT_BONES]
        resting = self.resting + fresh * (guess.resting - self.resting)
        up = guess.up if hints.camera is None else self.camera.rotation[..., 2]
        return replace(guess, motion=motion, up=up, resting=resting, balanced=guess.balanced * trunk[:, 0])

    def in_its_world(self, in_view: Motion) -> Solution:
        back = self.camera.rotation.swapaxes(1, 2)
        return Solution(in_view.moved(back, -rotations.apply(back, self.camera.translation)), self.camera)
