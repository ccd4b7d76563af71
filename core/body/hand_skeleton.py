"""The canonical hand: a small body of its own, with a palm and 15 finger bones.

It is a left hand, in the axes of the body's `left_hand` bone: the wrist is the origin, the fingers point along +X, the
thumb is towards −Y, and the palm faces −Z. At rest the fingers are straight and parallel; every bone has those axes.
A right hand is this one mirrored through X = 0, so one pose means the same on both sides.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from . import rotations
from .skeleton import SIDES, Bone, Freedom, Offset, Skeleton, Vector, offset_basis

FINGERS = ("thumb", "index", "middle", "ring", "pinky")
HAND_POINTS = ("wrist", *(f"{finger}_{k}" for finger in FINGERS for k in (1, 2, 3, 4)))
"""The 21 of OpenPose and MediaPipe. A finger runs from its knuckle, or the thumb's base, to its tip."""
HAND_LANDMARKS = {side: tuple(f"{side}_{point}" for point in HAND_POINTS) for side in SIDES}
FINGER_LANDMARKS = tuple(name for names in HAND_LANDMARKS.values() for name in names[1:])
HAND_MARKS = {side: (f"{side}_hand_root", *names[1:]) for side, names in HAND_LANDMARKS.items()}
"""As a hand's own detector gives them. Its wrist is not quite the body's, which stands in for it where it is hidden."""
OF_HANDS = frozenset(name for names in HAND_MARKS.values() for name in names)
HAND_STICKS = (
    *(stick for knuckle in (1, 5, 9, 13, 17) for stick in pairwise(range(knuckle, knuckle + 4))),
    *pairwise((1, 0, 5, 9, 13, 17, 0)),
)
"""The lines that draw a hand, by number in `HAND_POINTS`."""

# Name: the average adult's value, and its standard deviation among hands of one size and ways of marking them.
_LENGTHS = {
    "palm": (0.090, 0.0045),  # wrist to the middle knuckle
    "width": (0.062, 0.0035),  # from the index knuckle to the pinky's
    "slant": (0.016, 0.003),  # how much further out the index knuckle is than the pinky's
    "arch": (0.005, 0.003),  # how far the outer knuckles are under the middle one
    "thumb_along": (0.029, 0.006),  # wrist to the thumb's base, along each axis
    "thumb_out": (0.022, 0.003),
    "thumb_down": (0.019, 0.005),
    "thumb_1": (0.038, 0.0035),
    "thumb_2": (0.032, 0.002),
    "thumb_3": (0.026, 0.0025),
    "index": (0.087, 0.0025),  # knuckle to tip
    "middle": (0.094, 0.0025),
    "ring": (0.089, 0.003),
    "pinky": (0.070, 0.0035),
    "first_bones": (0.0, 0.002),  # added to each finger's first bone, and to its last
    "last_bones": (0.0, 0.002),
}
HAND_LENGTH_NAMES = tuple(_LENGTHS)
MEAN_HAND, HAND_SPREAD = np.array(list(_LENGTHS.values())).T
HAND_SIZE = np.isin(HAND_LENGTH_NAMES, ("palm", "width", "index", "middle", "ring")) / 1.0
HAND_SIZE /= HAND_SIZE @ MEAN_HAND
"""`lengths @ HAND_SIZE` is a hand's size over the average."""

_KNUCKLES: dict[str, Offset] = {
    "thumb": {"thumb_along": (1, 0, 0), "thumb_out": (0, -1, 0), "thumb_down": (0, 0, -1)},
    "index": {"palm": (0.995, 0, 0), "width": (0, -0.37, 0), "arch": (0, 0, -1)},
    "middle": {"palm": (1, 0, 0)},
    "ring": {"palm": (1, 0, 0), "slant": (-0.4, 0, 0), "width": (0, 0.33, 0), "arch": (0, 0, -0.3)},
    "pinky": {"palm": (0.995, 0, 0), "slant": (-1, 0, 0), "width": (0, 0.63, 0), "arch": (0, 0, -1)},
}
_SHARES = {
    "index": (0.46, 0.28, 0.26),
    "middle": (0.455, 0.295, 0.25),
    "ring": (0.44, 0.30, 0.26),
    "pinky": (0.425, 0.285, 0.29),
}
_THUMB_FRAME = rotations.frame(np.array([0.74, -0.58, -0.34]), np.array([0.45, 0.8, -0.4]))
"""Where the thumb points at rest, and where its tip goes as it curls."""
FINGER_AXES = np.array([[_THUMB_FRAME[:, 2], -_THUMB_FRAME[:, 1], _THUMB_FRAME[:, 0]], *[np.eye(3)[[1, 2, 0]]] * 4])
"""(5, 3, 3) each finger's axes of curl, spread and twist at rest. It points along the last.

A positive curl closes it. A positive spread moves a finger towards the pinky's side, and the thumb to the back.
"""


# For each bone, the least and most curl, then spread and twist where it has them, in degrees.
_THUMB_RANGES = (((-35, 65), (-45, 50), (-45, 50)), ((-30, 80), (-30, 30)), ((-35, 95),))
_FINGER_RANGES = (((-35, 100), (-30, 42), (-28, 28)), ((-5, 115),), ((-8, 90),))
_RADII = {"thumb": 0.010, "index": 0.0085, "middle": 0.0085, "ring": 0.008, "pinky": 0.0072}


def _vector(values: np.ndarray) -> Vector:
    x, y, z = values.tolist()
    return x, y, z


def _finger(finger: str, axes: np.ndarray) -> list[Bone]:
    if finger == "thumb":
        tips: list[Offset] = [{f"thumb_{k}": _vector(axes[2])} for k in (1, 2, 3)]
    else:
        first, second, third = ({finger: (share, 0.0, 0.0)} for share in _SHARES[finger])
        tips = [first | {"first_bones": (1, 0, 0)}, second, third | {"last_bones": (1, 0, 0)}]
    bones, parent, offset = [], "palm", _KNUCKLES[finger]
    for k, (tip, ranges) in enumerate(zip(tips, _THUMB_RANGES if finger == "thumb" else _FINGER_RANGES, strict=True)):
        freedoms = tuple(Freedom(_vector(axis), *span) for axis, span in zip(axes, ranges, strict=False))
        hinge, name = freedoms[0].axis if len(freedoms) == 1 else None, f"{finger}_{k + 1}"
        bones.append(Bone(name, tip, ranges[0][1], _RADII[finger], hinge, name, finger, parent, offset, freedoms))
        parent, offset = name, tip
    return bones


_BONES = (
    Bone("palm", _KNUCKLES["middle"], 720, 0.012, name="palm", group="palm"),
    *(bone for finger, axes in zip(FINGERS, FINGER_AXES, strict=True) for bone in _finger(finger, axes)),
)
_POINTS: dict[str, tuple[str, Offset]] = {
    "wrist": ("palm", {}),
    **{bone.name: (bone.name, {}) for bone in _BONES[1:]},
    **{f"{bone.group}_4": (bone.name, bone.tip) for bone in _BONES[3::3]},
}
HAND = Skeleton(_BONES, HAND_LENGTH_NAMES, _POINTS)
"""`palm`, which is the body's hand bone, and then `FINGER_BONES`. A bone starts at the point of the same name."""

FINGER_BONES = HAND.names[1:]
HAND_TIP_BASIS = np.stack([offset_basis(bone.tip, HAND_LENGTH_NAMES) for bone in HAND.bones])

_FREEDOMS = [(number, freedom) for number, bone in enumerate(HAND.bones[1:]) for freedom in bone.freedoms]
ANGLE_NAMES = tuple(
    f"{bone.name}_{kind}" for bone in HAND.bones for kind in ("curl", "spread", "twist")[: len(bone.freedoms)]
)
"""The 26 ways in which fingers turn. A bone's angles, times their axes, add up to its axis × angle."""
ANGLE_LIMITS = np.radians([(freedom.least, freedom.most) for _, freedom in _FREEDOMS]).T
"""(2, 26) the least and the most."""
ANGLE_AXES = np.array([np.outer(np.eye(len(FINGER_BONES))[bone], freedom.axis) for bone, freedom in _FREEDOMS])
"""(26, 15, 3)"""


def from_angles(angles: np.ndarray) -> np.ndarray:
    """The finger bones' rotations (..., 15, 4) for `ANGLE_NAMES` (..., 26), in radians."""
    rotvecs = angles @ ANGLE_AXES.reshape(len(ANGLE_NAMES), -1).astype(angles.dtype)
    return rotations.from_rotvec(rotvecs.reshape(*angles.shape[:-1], -1, 3))


def to_angles(wxyz: np.ndarray) -> np.ndarray:
    """The inverse of `from_angles`. It drops any turn that a joint cannot make."""
    return rotations.to_rotvec(wxyz).reshape(*wxyz.shape[:-2], -1) @ ANGLE_AXES.reshape(len(ANGLE_NAMES), -1).T


RELAXED_ANGLES = np.radians(
    [
        *(6, -10, 0, 15, 0, 12),
        *(18, -4, 0, 25, 12),
        *(22, 2, 0, 30, 15),
        *(24, 6, 0, 34, 17),
        *(24, 12, 0, 36, 18),
    ]
)
"""A hand that hangs: each finger is curled a little more than the one before."""
