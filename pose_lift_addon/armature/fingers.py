"""The fingers of an armature object. Nothing is measured until a motion has fingers."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from ...core.body import rotations
from ...core.body.skeleton import ARMS
from ...core.rigs.fingers.finger_rig import FingerRig
from ...core.rigs.retarget.flesh import Mesh
from ...core.rigs.retarget.retargeter import Retargeter
from .rig_reading import PoseReader
from .skin_reading import sample_skin
from .stand_in import StandIn

_REACH = 1.7  # times the distance from the wrist to a finger's last joint, within which the hand's skin lies
_SPACING = 0.012  # of that reach, between the vertices that are read: a few across a finger


def read_fingers(obj: Any, retargeter: Retargeter, reader: PoseReader, poses: np.ndarray | None) -> FingerRig:
    """`poses` are the bones as the scene shows them."""
    rig, anatomy = retargeter.rig, retargeter.anatomy
    fingers = retargeter.bone_map.finger_indices(rig)

    def read_skin() -> Mesh | None:
        wrists = [bone for bone in anatomy.bones[ARMS[:, 2]].tolist() if bone >= 0]
        if not fingers:
            return None
        joints = rig.heads[[bones[-1] for bones in fingers.values()]]
        reach = _REACH * float(rotations.norm(joints[:, None] - rig.heads[wrists]).min(1).max())
        reach = max(reach, 0.2 * anatomy.leg)
        shown = rig.matrices if poses is None else poses
        spheres = [(shown[bone, :3, 3], reach * float(rotations.norm(shown[bone, :3, 1]))) for bone in wrists]
        return sample_skin(obj, rig, poses, _SPACING * reach, spheres)

    with StandIn(obj, reader, without_limits=True) as stand_in:
        return FingerRig(retargeter, stand_in.play, read_skin)


def handle_names(fingers: FingerRig, chosen: Collection[str]) -> dict[str, list[str]]:
    """By finger, the bones that an animator may pose it with."""
    return {finger: [fingers.rig.names[bone] for bone in fingers.handles(finger)] for finger in chosen}
