"""From the poses of any humanoid skeleton to the canonical one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ...body.kinematics import to_local
from ...body.motion import Motion
from ...body.placement import lowest_height
from ...body.skeleton import ARMS, HINGE_AXES, IS_HINGE, LEGS, LENGTH_NAMES, PARENTS, TIP_BASIS
from ..mapping.anatomy import (
    CLAVICLES,
    HEAD,
    LIMBS,
    MEAN_LEG,
    NECK,
    SPINE,
    Anatomy,
    Stance,
    angle,
    find_facing,
    hinge_frames,
    measure,
)
from ..mapping.bone_map import BoneMap
from ..mapping.find_bones import find_bones, find_named_bones
from ..rest_rig import RestRig, RigClip, transforms
from .rig_body import RigBody

# Metres in a unit: metre, decimetre, the Acclaim unit of the CMU data, inch, centimetre, millimetre.
_UNITS = np.array([1, 0.1, 0.0254 / 0.45, 0.0254, 0.01, 0.001])
_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


def capture_clip(clip: RigClip) -> Motion:
    rig, bone_map, stance = _reference_pose(clip)
    anatomy = measure(rig, bone_map, _observed_hinges(replace(clip, rig=rig), bone_map), stance)
    unit = _UNITS[np.abs(np.log(_UNITS * anatomy.leg / MEAN_LEG)).argmin()]
    unit = unit if 0.6 < unit * anatomy.leg < 1.1 else MEAN_LEG / anatomy.leg
    motion = capture(rig, anatomy, clip.poses, unit)
    # Some exporters count the root's position from its place at rest, not from the floor.
    floor = float(np.median(lowest_height(motion[:: -(-len(motion) // 16)])))
    return motion if floor > -0.4 else replace(motion, root=motion.root - (0, 0, floor))


def _reference_pose(clip: RigClip) -> tuple[RestRig, BoneMap, Stance]:
    """The rest pose, unless that is a heap of bones along one axis: then the frame that stands straightest."""
    sample = clip.poses[:: -(-len(clip.poses) // 500)]
    heads = sample[..., :3, 3]
    bone_map = find_named_bones(clip.rig) or find_bones(_posed(clip.rig, sample[heads.var(1).sum(1).argmax()]))
    if _slouch(clip.rig.heads[None], bone_map.canonical(clip.rig))[0] < 1.5:
        return clip.rig, bone_map, "recorded"
    rig = _posed(clip.rig, sample[_slouch(heads, bone_map.canonical(clip.rig)).argmin()])
    upright = transforms(_Y_UP @ find_facing(rig, bone_map.indices(rig), snap=False).T, np.zeros(3))
    return _posed(rig, upright @ rig.matrices), bone_map, "moving"


def _posed(rig: RestRig, matrices: np.ndarray) -> RestRig:
    moves = matrices @ np.linalg.inv(rig.matrices)
    return replace(rig, matrices=matrices, tails=rotations.apply(moves[:, :3, :3], rig.tails) + moves[:, :3, 3])


def _slouch(heads: np.ndarray, bones: np.ndarray) -> np.ndarray:
    """(F,) in radians, how far the joints (F, B, 3) are from standing straight, square and symmetric."""
    shoulders, hips, knees = (heads[:, bones[each]] for each in (ARMS[:, 0], LEGS[:, 0], LEGS[:, 1]))
    down, across = (hips - shoulders).mean(1), hips[:, 0] - hips[:, 1]
    twist, lean = angle(shoulders[:, 0] - shoulders[:, 1], across), np.abs(angle(down, across) - np.pi / 2)
    return angle(knees - hips, down[:, None]).mean(1) + 3 * twist + 3 * lean


def _observed_hinges(clip: RigClip, bone_map: BoneMap) -> np.ndarray:
    """(4, 3) at rest, the axes that the elbows and knees bend about; zero for one that hardly bends."""
    bones = bone_map.canonical(clip.rig)[LIMBS]
    upper, lower = rotations.normalised(np.diff(clip.poses[..., :3, 3][:, bones], axis=2)).transpose(2, 0, 1, 3)
    turned = clip.poses[:, bones[:, 0], :3, :3] @ clip.rig.matrices[bones[:, 0], :3, :3].swapaxes(-1, -2)
    bends = rotations.apply(turned.swapaxes(-1, -2), np.cross(upper, lower))
    axes = (bends * rotations.norm(bends)[..., None]).mean(0)
    return axes * ((rotations.norm(axes) > 0.002) & (bones[:, 2] >= 0))[:, None]


def capture(
    rig: RestRig, anatomy: Anatomy, poses: np.ndarray, metres_per_unit: float, figure: RigBody | None = None
) -> Motion:
    """The canonical motion, in body space, that matches the bones' matrices (F, B, 4, 4) in the armature's space.

    Chest, head and shoulders land on the skeleton's own. With a `figure`, the trunk's rotations count instead, so that
    putting the figure into the result gives the same pose again.
    """
    motion = Motion.concatenate([_capture(rig, anatomy, poses[rows], figure) for rows in chunks(len(poses), 4096)])
    lengths = np.tile(np.median(motion.lengths, 0), (len(motion), 1))
    return Motion(motion.root * metres_per_unit, motion.wxyz, lengths * metres_per_unit)


def _turns(rig: RestRig, facing: np.ndarray, poses: np.ndarray, bones: np.ndarray | list[int]) -> np.ndarray:
    """(F, N, 3, 3) from rest, in body space and without scale."""
    turns = facing.T @ poses[:, bones, :3, :3] @ (rig.matrices[bones, :3, :3].swapaxes(-1, -2) @ facing)
    return rotations.frame(turns[..., 0], turns[..., 1])


def _capture(rig: RestRig, anatomy: Anatomy, poses: np.ndarray, figure: RigBody | None) -> Motion:
    facing, carriers = anatomy.facing, _carriers(anatomy)
    turns = _turns(rig, facing, poses, carriers)
    heads = poses[..., :3, 3][:, carriers] @ facing + rotations.apply(
        turns, anatomy.heads - rig.heads[carriers] @ facing
    )
    chest = rotations.apply(turns[:, SPINE[-1]], anatomy.heads[NECK[0]] - anatomy.heads[SPINE[-1]])
    heads[:, NECK[0]] = heads[:, SPINE[-1]] + chest
    world, lengths = turns @ anatomy.rest, np.tile(anatomy.lengths, (len(poses), 1))
    if figure:
        world[:, SPINE] = figure.canonical_spine(world, _turns(rig, facing, poses, anatomy.spine))
    else:
        for bones, name, end in ((SPINE, "spine", NECK[0]), (NECK, "neck", HEAD)):
            column = LENGTH_NAMES.index(name)
            reach = rotations.apply(world[:, bones], TIP_BASIS[bones, column]).sum(1)
            wanted = heads[:, end] - heads[:, bones[0]]
            world[:, bones] = rotations.swing(reach, wanted)[:, None] @ world[:, bones]
            lengths[:, column] = rotations.norm(wanted) / np.maximum(rotations.norm(reach), 0.1)
        reach = rotations.apply(world[:, CLAVICLES], anatomy.lengths @ TIP_BASIS[CLAVICLES])
        world[:, CLAVICLES] = rotations.swing(reach, heads[:, ARMS[:, 0]] - heads[:, NECK[:1]]) @ world[:, CLAVICLES]
    # A recorded forearm may hold the hand's twist; a control rig's upper arm may hold back the shoulder's.
    world[:, LIMBS[:, :2]] = _hinged_limbs(heads, world[:, LIMBS[:, 1 if figure else 0]])
    wxyz, axes = rotations.from_matrix(to_local(world)), HINGE_AXES[IS_HINGE]
    wxyz[:, IS_HINGE] = rotations.from_rotvec(rotations.twist_angle(wxyz[:, IS_HINGE], axes)[..., None] * axes)
    return Motion(heads[:, 0], wxyz, lengths)


def _carriers(anatomy: Anatomy) -> np.ndarray:
    """(C,) the bone of the rig that each canonical bone moves with."""
    carriers = anatomy.bones.copy()
    for canonical, bones in ((SPINE, anatomy.spine), (NECK, anatomy.neck)):
        if bones:
            carriers[canonical] = np.array(bones)[np.linspace(0, len(bones) - 1, len(canonical)).round().astype(int)]
    carriers[0] = carriers[carriers >= 0][0]
    for bone in np.flatnonzero(carriers < 0):
        carriers[bone] = carriers[PARENTS[bone]]
    return carriers


def _hinged_limbs(heads: np.ndarray, carriers: np.ndarray) -> np.ndarray:
    """(F, 4, 2, 3, 3) upper and lower bones that run from joint to joint and share a hinge."""
    limbs = rotations.normalised(np.diff(heads[:, LIMBS], axis=2))
    carried = rotations.apply(carriers, HINGE_AXES[LIMBS[:, 1]])
    bend = np.cross(limbs[:, :, 0], limbs[:, :, 1])
    sine = rotations.norm(bend)[..., None]
    overstretched = (rotations.dot(bend, carried) < -0.5 * sine[..., 0]) & (
        rotations.dot(*limbs.transpose(2, 0, 1, 3)) > 0.8
    )
    plane = rotations.normalised(np.where(overstretched[..., None], -bend, bend))
    # The plane of a straight limb is noise, so there the axis of the `carriers` (F, 4, 3, 3) takes over.
    hinge = carried + np.interp(sine, (0.03, 0.25), (0, 1)) * (plane - carried)
    return hinge_frames(limbs, hinge[:, :, None], LIMBS[:, :2], LIMBS[:, 1:2])
