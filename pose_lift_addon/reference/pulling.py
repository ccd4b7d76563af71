"""Moving one joint of the character in 3D."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.body import rotations
from ...core.body.edits import MAX_DEPTH, Depth
from ...core.errors import InputError
from ...core.posing.edit_rules import PART_AT, held_part
from ...core.posing.figure import JOINTS, farthest_depths
from . import edits, markers
from .close_up import ONLY_A_HAND, CloseUpChange
from .freehand import FreeChange
from .posing import Change

_LEAST_DEPTH, _LEAST_PIXELS = 0.001, 0.2


class Pull:
    """With a picture, what a step does there moves the joint's marker, and the rest becomes its depth."""

    def __init__(self, change: Change, joint: str) -> None:
        self.change, self.joint = change, joint
        self.axes: np.ndarray | None = None
        """(3, 3) the picture's right and down, and its line of sight to the joint, in the rig's world."""
        if isinstance(change, FreeChange):
            return
        if isinstance(change, CloseUpChange):
            raise InputError(ONLY_A_HAND)
        if change.start is None:
            raise InputError("Solve first")
        self.start = change.start
        change.show(self.start)
        camera, placed = self.start.camera, markers.placed(change.reference)
        self.pelvis, self.point = camera.view(self.start.motion.joints(("pelvis", joint)))[0]
        self.pixel = placed[joint][:2] if joint in placed else camera.project(self.start.motion.marks((joint,)))[0, 0]
        self.to_view = change.staged.camera.rotation[0]
        sight = rotations.normalised(self.point) if camera.nominal_depth is None else np.eye(3)[2]
        self.axes = np.vstack([self.to_view[:2], sight @ self.to_view])

    def by(self, step: np.ndarray) -> None:
        """From where the joint was at the start, in metres in the rig's world. What held it there lets go."""
        change, reference = self.change, self.change.reference
        edits.remove(reference, lambda edit: held_part(edit) == PART_AT.get(self.joint, ""))
        if isinstance(change, FreeChange):
            change.pull(self.joint, step)
            return
        camera, moved = self.start.camera, self.point + self.to_view @ step
        ends = (np.array([self.point, moved]) - camera.translation[0]) @ camera.rotation[0]
        if np.hypot(*(shift := np.diff(camera.project(ends[None])[0], axis=0)[0])) > _LEAST_PIXELS:
            markers.move(reference, self.joint, tuple(self.pixel + shift))
        if abs(moved[2] - self.point[2]) > _LEAST_DEPTH:
            depth = np.clip(moved[2] - self.pelvis[2], *farthest_depths(self.start, self.joint))
            edits.put(reference, Depth(self.joint, round(float(depth), 3)))
        change.follow()


def move_joint(change: Change, joint: str, offset: Sequence[float]) -> None:
    """By an offset in the scene."""
    joints = [name for name in JOINTS if name != "pelvis" or isinstance(change, FreeChange)]
    if joint not in joints:
        raise InputError(f"unknown joint {joint!r:.40}; choose from {', '.join(joints)}")
    if not (np.abs(step := np.linalg.solve(change.to_scene[:3, :3], offset)) <= MAX_DEPTH).all():
        raise InputError(f"a joint moves by at most {MAX_DEPTH:g} metres")
    Pull(change, joint).by(step)
