"""Whether a rig with constraints really took a pose."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES
from ..mapping.anatomy import LIMBS, SPINE, angle
from .retargeter import Retargeter

_WORST_MISS = np.radians(15)


def lagging_parts(
    retargeter: Retargeter, pose: Motion, reached: Motion, matrices: np.ndarray, is_exempt: Callable[[int], bool]
) -> list[str]:
    """The parts that did not follow. `matrices` (B, 4, 4) are the evaluated bones, and `reached` is their pose."""
    rig, anatomy, heads = retargeter.rig, retargeter.anatomy, matrices[:, :3, 3]
    misses = angle(*(np.diff(each.bone_heads()[0, LIMBS], axis=1) for each in (pose, reached)))
    for limb, lower in enumerate(anatomy.bones[LIMBS[:, 1]].tolist()):
        # A mapped bone may be a control that is switched off; then the skin's own joint stays behind.
        at_joint = np.flatnonzero(rotations.norm(rig.heads - rig.heads[lower]) < 0.01 * anatomy.leg).tolist()
        skin = [*filter(rig.deforms_mesh, at_joint)]
        if skin and rotations.norm(heads[skin] - heads[lower]).min() > 0.05 * anatomy.leg:
            misses[limb] = np.inf
    misses[[any(map(is_exempt, limb)) for limb in anatomy.bones[LIMBS[:, :2]].tolist()]] = 0
    lagging = [BONE_NAMES[bone] for bone in LIMBS[:, :2][misses > _WORST_MISS]]
    turns = rotations.angle_between(*(rotations.from_matrix(each.world_rotations()[0]) for each in (pose, reached)))
    for name, part, bones in (("hips", 0, anatomy.bones[:1].tolist()), ("chest", SPINE[-1], anatomy.spine)):
        if bones and min(bones) >= 0 and turns[part] > _WORST_MISS and not any(map(is_exempt, bones)):
            lagging.append(name)
    return lagging
