"""Keeps a solve near a starting pose, so that a small drag gives a small change."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import Frames
from ...body.kinematics import landmark_points
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, LINEAGE, STATURE
from ...body.solution import Hints, Solution
from ...body.vocabulary import SEGMENT_NAMES
from .refining import CERTAIN, resized, segment_sines

_RELEASE = (0.04, 0.25)
"""As landmarks move this many metres from the start, the bones above them pass from it to the new proposal."""


def _part(name: str) -> str:
    """The limb of a bone or segment; empty for the trunk."""
    side = name.partition("_")[0]
    if name.endswith(("arm", "hand", "clavicle")):
        return f"{side} arm"
    return (
        f"{side} leg"
        if name.endswith(("thigh", "shin", "foot", "toe"))
        else "head"
        if name.startswith(("head", "neck"))
        else ""
    )


def _follows(names: tuple[str, ...]) -> np.ndarray:
    """(K, len(names)): what is solved anew when a segment is flipped."""
    return np.array([[_part(segment) in ("", _part(name)) for name in names] for segment in SEGMENT_NAMES])


_FREED_SEGMENTS, _FREED_BONES = _follows(SEGMENT_NAMES), _follows(BONE_NAMES)
_SAME_PART = np.array([[_part(a) == _part(b) for a in BONE_NAMES] for b in BONE_NAMES])
_IS_TRUNK = _SAME_PART[0]


@dataclass(frozen=True)
class Start(Frames):
    in_view: Motion
    camera: Camera
    sines: np.ndarray
    """(F, K) how directly each segment points at the camera."""
    moved: np.ndarray
    """(F, B) how far, in metres, the landmarks that each bone answers for are from the start."""

    @classmethod
    def seen(cls, motion: Motion, camera: Camera, landmarks: Landmarks, focal: float | None) -> Start:
        """A new `focal` moves the camera along its axis, so that the figure keeps its size."""
        if focal is not None:
            dolly = camera.view(motion.root[:, None])[:, 0] * (0, 0, 1) * (focal / camera.focal - 1)[:, None]
            camera = replace(camera, focal=np.full(len(camera), focal), translation=camera.translation + dolly)
        in_view = motion.moved(camera.rotation, camera.translation)
        pixels = rotations.norm(camera.project(motion.marks(landmarks.names)) - landmarks.points)
        metres = pixels * (in_view.root[:, 2] / camera.focal / (motion.lengths @ STATURE))[:, None]
        bones = landmark_points(landmarks.names).bones
        # A limb follows its farthest landmark, and the trunk follows them all.
        answers = np.where(_IS_TRUNK, LINEAGE[bones], _SAME_PART[bones]) * (landmarks.weights > 0)[..., None]
        each = answers * metres[..., None]
        overall = each[..., 0].sum(1, keepdims=True) / answers[..., 0].sum(1, keepdims=True)
        moved = np.where(_IS_TRUNK, 1.5 * overall, np.maximum(each.max(1), 1.5 * overall))
        return cls(in_view, camera, segment_sines(in_view.joints()), moved)

    def _flips(self, orders: np.ndarray) -> np.ndarray:
        return (np.abs(orders) >= CERTAIN) & (orders * self.sines < 0)

    def depth_orders(self, orders: np.ndarray) -> np.ndarray:
        """The given orders, and elsewhere the start's own for as long as the picture still resembles it."""
        resemblance = np.interp(self.moved[:, :1], (0.15, 0.35), (1, 0))
        kept = (3 * self.sines).clip(-1, 1) * resemblance * ~(self._flips(orders) @ _FREED_SEGMENTS)
        return np.where(np.abs(orders) >= np.abs(kept), orders, kept)

    def blended(self, proposed: Motion, orders: np.ndarray, hints: Hints) -> Motion:
        """The start where nothing has changed, and the proposal where much has."""
        share = np.maximum(np.interp(self.moved, _RELEASE, (0, 1)), self._flips(orders) @ _FREED_BONES)
        share = np.maximum(share, 1 - 2 * hints.fidelity)
        trunk, start = share[:, :1], self.in_view
        share = share * [name not in hints.locked for name in BONE_NAMES]
        size = start.lengths @ STATURE if hints.lengths is None else proposed.lengths @ STATURE
        start, proposed = resized(start, size), resized(proposed, size)
        # Always moving part of the way keeps the proportions from wandering over many drags.
        new_body = np.maximum(trunk, 0.2) if hints.lengths is None else 1
        root = start.root + trunk * (proposed.root - start.root)
        lengths = start.lengths + new_body * (proposed.lengths - start.lengths)
        return Motion(root, rotations.slerp(start.wxyz, proposed.wxyz, share), lengths)

    def in_its_world(self, in_view: Motion) -> Solution:
        back = self.camera.rotation.swapaxes(1, 2)
        return Solution(in_view.moved(back, -rotations.apply(back, self.camera.translation)), self.camera)
