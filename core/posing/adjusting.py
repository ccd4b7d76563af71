"""What an animator does to a solved pose: locks, rolls, flips and adjustments by hand."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.skeleton import ARMS, BODY, BONE_INDEX, BONE_NAMES, LEGS, MEAN_LENGTHS, TIP_BASIS
from ..body.solution import Solution
from ..body.vocabulary import SEGMENTS

LIMBS = BODY.groups
HEIGHT, HEADING = "height", "heading"
"""These stand among the adjusted bones for a character that was raised or lowered, and for one that was turned."""

# No two solves agree on one of these, so a pose that shares none of them is not an adjustment of the other.
_TELLING = BODY.of_kind("hips", "spine", "clavicle", "upper_arm", "thigh")
_SAME_TURN, _TELLING_TURN = np.radians(0.02), np.radians(0.5)
_LEAST_TURN, _LEAST_SHIFT = np.radians(0.2), 0.001


def limb_bones(limbs: Iterable[str]) -> frozenset[str]:
    return frozenset(bone for limb in limbs for bone in LIMBS[limb])


def whole_limbs(bones: frozenset[str]) -> frozenset[str]:
    """The bones of each arm and leg whose two long bones are both among these."""
    pairs = [(BODY.bones[upper], BONE_NAMES[lower]) for upper, lower, _ in (*ARMS, *LEGS)]
    return limb_bones(upper.group for upper, lower in pairs if {upper.name, lower} <= bones)


def swinging_bones(segment: str) -> frozenset[str]:
    """The bones without which a segment cannot flip. A forearm or shin swings by the twist of the bone above."""
    if segment not in BONE_INDEX:
        return frozenset({"hips"})
    bone = BODY.bones[BONE_INDEX[segment]]
    return frozenset({segment, bone.parent if bone.hinge and bone.parent else segment})


def adjustments(left: Motion, found: Motion) -> frozenset[str] | None:
    """What has changed since the rig was left in one pose. None if it shows another pose altogether."""
    turns = rotations.angle_between(left.wxyz[0], found.wxyz[0])
    # A bone that the rig lacks is at rest in every pose, and tells nothing.
    is_posed = rotations.angle_between(left.wxyz[0], rotations.IDENTITY_WXYZ) > _TELLING_TURN
    if not (is_posed & (turns < _SAME_TURN))[_TELLING].any():
        return None
    names = {BONE_NAMES[bone] for bone in np.flatnonzero(turns > _LEAST_TURN)}
    is_raised = abs(left.root[0, 2] - found.root[0, 2]) > _LEAST_SHIFT
    return frozenset(names | ({HEIGHT} if is_raised else set()) | ({HEADING} if "hips" in names else set()))


def turn_to_match(motion: Motion, other: Motion) -> float:
    """The turn about Z that brings the hips nearest to the other's."""
    difference = rotations.multiply(other.wxyz[0, 0], rotations.inverse(motion.wxyz[0, 0]))
    return float(rotations.twist_angle(difference, np.array([0.0, 0, 1])))


def with_bones(motion: Motion, source: Motion, bones: Collection[str]) -> Motion:
    """`motion` with these bones as they are in `source`. The hips take its tilt and keep their own heading."""
    if not bones:
        return motion
    source = source.moved(rotations.about_z(turn_to_match(source, motion)))
    taken = np.array([name in bones for name in BONE_NAMES])[:, None]
    return replace(motion, wxyz=np.where(taken, source.wxyz, motion.wxyz))


def rolled(motion: Motion, angles: Mapping[str, float]) -> Motion:
    """With each named bone turned about its own length."""
    wxyz = motion.wxyz.copy()
    for name, angle in angles.items():
        if angle:
            bone = BONE_INDEX[name]
            axis = rotations.normalised(MEAN_LENGTHS @ TIP_BASIS[bone])
            wxyz[:, bone] = rotations.multiply(wxyz[:, bone], rotations.from_rotvec(axis * angle))
    return replace(motion, wxyz=wxyz)


def leanings(solution: Solution, segments: tuple[str, ...]) -> np.ndarray:
    """For each segment, the sine of its angle out of the picture: positive towards the camera."""
    names = tuple(dict.fromkeys(name for segment in segments for name in SEGMENTS[segment]))
    points = solution.camera.view(solution.motion.joints(names))[0]
    start, end = (points[[names.index(SEGMENTS[segment][part]) for segment in segments]] for part in (0, 1))
    return rotations.normalised(start - end)[:, 2]
