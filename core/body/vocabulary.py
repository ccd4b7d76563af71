"""Every landmark that the project knows, as a point fixed to a bone."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from .skeleton import BONE_INDEX, BONES, SIDES, Offset, mirrored_name, mirrored_offset

_HIP_MARK: Offset = {"hip_mark_out": (1, 0, 0), "hip_mark_up": (0, 0.37, 1)}


def _tip(bone: str) -> Offset:
    return BONES[BONE_INDEX[bone]].tip


_CENTRAL: dict[str, tuple[str, Offset]] = {
    "pelvis": ("hips", {}),
    "chest": ("neck_lower", {}),
    "neck": ("neck_upper", {}),
    "head": ("head", {**_tip("head"), "head_mark_up": (0, 0, 1)}),
    "head_top": ("head", {"skull": (0, 0, 1.17)}),
    "nose": ("head", {"skull": (0, -0.72, 0.20)}),
    "shoulder_centre": ("spine_upper", {**_tip("spine_upper"), "shoulder_back": (0, 1, 0), "shoulder_up": (0, 0, 1)}),
    "hip_centre": ("hips", {"hip_forward": (0, -1, 0), "hip_down": (0, 0, -1), "hip_mark_up": (0, 0.37, 1)}),
}
_LEFT: dict[str, tuple[str, Offset]] = {
    "left_shoulder": ("left_upper_arm", {}),
    "left_elbow": ("left_forearm", {}),
    "left_wrist": ("left_hand", {}),
    "left_hip": ("hips", {**(BONES[BONE_INDEX["left_thigh"]].offset or {}), **_HIP_MARK}),
    "left_knee": ("left_shin", {}),
    "left_ankle": ("left_foot", {}),
    "left_toe": ("left_toe", {}),  # the ball of the foot
    "left_eye": ("head", {"skull": (0.22, -0.55, 0.43)}),
    "left_ear": ("head", {"skull": (0.5, 0, 0.33)}),
    "left_heel": ("left_foot", {"foot": (0, 0.42, -0.42)}),
    "left_big_toe": ("left_toe", {"foot": (-0.15, -0.42, -0.16)}),
    "left_small_toe": ("left_toe", {"foot": (0.34, -0.14, -0.18)}),
    "left_thumb": ("left_hand", {"hand": (0.58, -0.52, -0.22)}),  # the four knuckles
    "left_index": ("left_hand", {"hand": (1, -0.28, 0)}),
    "left_middle": ("left_hand", {"hand": (1, 0, 0)}),
    "left_pinky": ("left_hand", {"hand": (0.88, 0.42, 0)}),
}
LANDMARKS: dict[str, tuple[str, Offset]] = {
    **_CENTRAL,
    **_LEFT,
    **{mirrored_name(name): (mirrored_name(bone), mirrored_offset(offset)) for name, (bone, offset) in _LEFT.items()},
}
"""Name: the bone that carries it, and its offset in that bone's axes."""

LANDMARK_NAMES = tuple(LANDMARKS)
LANDMARK_INDEX = {name: index for index, name in enumerate(LANDMARK_NAMES)}


def both_sides(*parts: str) -> tuple[str, ...]:
    """The left names of these parts, then the right ones."""
    return tuple(f"{side}_{part}" for side in SIDES for part in parts)


MAIN_LANDMARKS = ("neck", "head", *both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle"))
"""The 14 that a person clicks."""

JOINT_NAMES = (
    "pelvis",
    "chest",
    "neck",
    "head",
    *both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe"),
)
"""The 18 of the joints CSV."""

SEGMENTS: dict[str, tuple[str, str]] = {
    "torso": ("pelvis", "chest"),
    "head": ("neck", "head"),
    "shoulders": ("right_shoulder", "left_shoulder"),
    "hips": ("right_hip", "left_hip"),
    **{
        f"{side}_{segment}": (f"{side}_{start}", f"{side}_{end}")
        for side in SIDES
        for segment, start, end in (
            ("upper_arm", "shoulder", "elbow"),
            ("forearm", "elbow", "wrist"),
            ("thigh", "hip", "knee"),
            ("shin", "knee", "ankle"),
            ("foot", "ankle", "toe"),
        )
    },
}
"""Name: start and end. A segment points towards the camera when its end is nearer than its start."""

SEGMENT_NAMES = tuple(SEGMENTS)
SEGMENT_STARTS, SEGMENT_ENDS = ([JOINT_NAMES.index(pair[end]) for pair in SEGMENTS.values()] for end in (0, 1))
"""As numbers in `JOINT_NAMES`."""
SEGMENT_BONES = np.array(
    [BONE_INDEX["hips" if name in ("torso", "shoulders") else LANDMARKS[end][0]] for name, (_, end) in SEGMENTS.items()]
)
"""A bone of each one's limb: that which carries its end, but for two of the trunk's, which end outside it."""

STICKS: tuple[tuple[str, str], ...] = (
    ("neck", "head"),
    ("left_shoulder", "right_shoulder"),
    ("left_hip", "right_hip"),
    *(
        (start if start in _CENTRAL else f"{side}_{start}", f"{side}_{end}")
        for side in SIDES
        for chain in (
            ("neck", "shoulder", "elbow", "wrist", "index", "pinky", "wrist"),
            ("shoulder", "hip", "knee", "ankle", "heel", "big_toe"),
            ("ankle", "toe"),
            ("nose", "eye", "ear"),
        )
        for start, end in pairwise(chain)
    ),
)
"""The lines that draw a stick figure."""
