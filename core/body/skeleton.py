"""The canonical skeleton that every model is trained on.

Metres, Z up, facing −Y, the person's left at +X. At rest every bone's axes are the world's: a T-pose with
straight legs, flat feet and palms down. A bone's rotation turns it about its own head.

A body's proportions are a vector of `lengths`, in the order of `LENGTH_NAMES` and equal on both sides. Every
offset is linear in that vector.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]
Offset = Mapping[str, Vector]
"""A position in a bone's axes: the sum of each named length times its vector."""

SIDES = ("left", "right")

# Name: the average adult's value, and its standard deviation among adults of one height.
_LENGTHS = {
    "spine": (0.359, 0.018),  # pelvis to chest
    "neck": (0.190, 0.016),  # chest to the head's pivot
    "head": (0.097, 0.009),  # the head's pivot to the `head` landmark
    "skull": (0.150, 0.012),  # ear to ear; it scales the face
    "shoulder_out": (0.187, 0.013),  # chest to shoulder, along each axis
    "shoulder_up": (0.053, 0.018),
    "shoulder_back": (0.007, 0.012),
    "upper_arm": (0.300, 0.018),
    "forearm": (0.272, 0.028),
    "hand": (0.090, 0.008),  # wrist to knuckles
    "hip_out": (0.090, 0.008),  # pelvis to hip, along each axis
    "hip_down": (0.103, 0.006),
    "hip_forward": (0.038, 0.008),
    "thigh": (0.413, 0.022),
    "shin": (0.436, 0.022),
    "foot": (0.122, 0.011),  # ankle to the ball of the foot
    # These move landmarks, not bones: people and detectors mark hips and head away from the joints.
    "hip_mark_out": (0.0, 0.020),
    "hip_mark_up": (0.0, 0.030),
    "head_mark_up": (0.0, 0.030),
}
LENGTH_NAMES = tuple(_LENGTHS)
MEAN_LENGTHS, LENGTH_SPREAD = np.array(list(_LENGTHS.values())).T


class Freedom(NamedTuple):
    """An axis that a bone turns about, and how far from rest, in degrees."""

    axis: Vector
    least: float
    most: float


@dataclass(frozen=True)
class Bone:
    kind: str
    """What it is on either side, such as `forearm`."""
    tip: Offset
    """Where the bone points, in its own axes."""
    limit: float
    """How far it can turn from rest about any one axis, in degrees."""
    thickness: float
    """The radius, in metres for an average adult, that no other part can come within."""
    hinge: Vector | None = None
    """The only axis it turns about. A positive angle flexes an elbow or knee, and curls a toe down."""
    name: str = ""
    group: str = ""
    parent: str | None = None
    offset: Offset | None = None
    """The bone's head, in its parent's axes."""
    freedoms: tuple[Freedom, ...] = ()
    """For a bone whose `limit` is not the same every way."""


def mirrored_name(name: str) -> str:
    side, _, rest = name.partition("_")
    return f"{SIDES[1 - SIDES.index(side)]}_{rest}" if side in SIDES else name


def mirrored_offset(offset: Offset) -> Offset:
    return {length: (-x, y, z) for length, (x, y, z) in offset.items()}


def offset_basis(offset: Offset, length_names: tuple[str, ...] = LENGTH_NAMES) -> np.ndarray:
    """The matrix (L, 3) that turns `lengths` into this offset."""
    return np.array([offset.get(name, (0, 0, 0)) for name in length_names], float)


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of bones, in which parents come before their children, and tables of it for whole arrays."""

    bones: tuple[Bone, ...]
    length_names: tuple[str, ...] = LENGTH_NAMES
    points: Mapping[str, tuple[str, Offset]] | None = None
    """Name: the bone that carries it, and its offset. By default a body's landmarks and supports."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(bone.name for bone in self.bones)

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """The bones of the pelvis, torso, head, and each arm and leg."""
        groups = dict.fromkeys(bone.group for bone in self.bones)
        return {group: tuple(bone.name for bone in self.bones if bone.group == group) for group in groups}

    @cached_property
    def parents(self) -> np.ndarray:
        return np.array([self.index.get(bone.parent or "", -1) for bone in self.bones])

    @cached_property
    def lineage(self) -> np.ndarray:
        """(B, B): `lineage[b, a]` says that a is b or one of its ancestors."""
        moves = np.eye(len(self.bones), dtype=bool)
        for bone in range(1, len(self.bones)):
            moves[bone] |= moves[self.parents[bone]]
        return moves

    @cached_property
    def is_mark(self) -> np.ndarray:
        """(L,) the lengths that move landmarks, not bones."""
        return np.array(["_mark_" in name for name in self.length_names])

    @cached_property
    def hinge_axes(self) -> np.ndarray:
        return np.array([bone.hinge or (0, 0, 0) for bone in self.bones], float)

    @cached_property
    def offset_basis(self) -> np.ndarray:
        return np.stack([offset_basis(bone.offset or {}, self.length_names) for bone in self.bones])

    def of_kind(self, *kinds: str) -> np.ndarray:
        """The numbers of these bones, from the trunk outwards and the left before the right."""
        return np.array([number for number, bone in enumerate(self.bones) if bone.kind in kinds], int)

    def per_bone(self, default: float = 0.0, **by_kind: float) -> np.ndarray:
        return np.array([by_kind.get(bone.kind, default) for bone in self.bones], float)

    def in_groups(self, *groups: str) -> np.ndarray:
        """(B,) which bones belong to these groups."""
        return np.array([bone.group in groups for bone in self.bones])


def _chain(group: str, parent: Bone | None, *links: Bone, offset: Offset | None = None) -> list[Bone]:
    """Bones that each start at the tip of the one before. A group with a side gives it to its bones' names."""
    side, bones = "left_" * group.startswith("left_"), []
    for link in links:
        name, offset = link.name or side + link.kind, offset or (parent.tip if parent else {})
        parent = replace(link, name=name, group=group, parent=parent.name if parent else None, offset=offset)
        bones.append(parent)
        offset = None
    return bones


def _with_right_side(left: list[Bone]) -> list[Bone]:
    return left + [
        replace(
            bone,
            tip=mirrored_offset(bone.tip),
            hinge=bone.hinge and (bone.hinge[0], -bone.hinge[1], -bone.hinge[2]),
            name=mirrored_name(bone.name),
            group=mirrored_name(bone.group),
            parent=mirrored_name(bone.parent or ""),
            offset=mirrored_offset(bone.offset or {}),
        )
        for bone in left
    ]


_FREE = 720
_PELVIS = _chain("pelvis", None, Bone("hips", {}, _FREE, 0.085))
_TORSO = _chain(
    "torso",
    _PELVIS[0],
    Bone("spine", {"spine": (0, 0.0125, 0.3326)}, 45, 0.085, name="spine_lower"),
    Bone("spine", {"spine": (0, 0.0053, 0.3332)}, 45, 0.085, name="spine_middle"),
    Bone("spine", {"spine": (0, 0, 0.3338)}, 45, 0.085, name="spine_upper"),
)
_HEAD = _chain(
    "head",
    _TORSO[-1],
    Bone("neck", {"neck": (0, -0.0316, 0.502)}, 55, 0.04, name="neck_lower"),
    Bone("neck", {"neck": (0, 0.102, 0.487)}, 55, 0.04, name="neck_upper"),
    Bone("head", {"head": (0, 0.0765, 0.997)}, 55, 0.065),
)
_ARM = _chain(
    "left_arm",
    _TORSO[-1],
    Bone("clavicle", {"shoulder_out": (1, 0, 0), "shoulder_back": (0, 1, 0), "shoulder_up": (0, 0, 1)}, 40, 0.04),
    Bone("upper_arm", {"upper_arm": (1, 0, 0)}, _FREE, 0.03),
    Bone("forearm", {"forearm": (1, 0, 0)}, 160, 0.02, (0, 0, -1)),
    Bone("hand", {"hand": (1, 0, 0)}, 115, 0.012),
)
_LEG = _chain(
    "left_leg",
    _PELVIS[0],
    Bone("thigh", {"thigh": (0, 0, -1)}, _FREE, 0.052),
    Bone("shin", {"shin": (0, 0, -1)}, 160, 0.036, (1, 0, 0)),
    Bone("foot", {"foot": (0, -0.9717, -0.2369)}, 75, 0.03),
    Bone("toe", {"foot": (0, -0.5, 0)}, 80, 0.015, (1, 0, 0)),
    offset={"hip_out": (1, 0, 0), "hip_forward": (0, -1, 0), "hip_down": (0, 0, -1)},
)
BODY = Skeleton((*_PELVIS, *_TORSO, *_HEAD, *_with_right_side(_ARM), *_with_right_side(_LEG)))
"""The hand carries the forearm's twist; `hips` has no length."""

BONES, BONE_NAMES, BONE_INDEX, PARENTS = BODY.bones, BODY.names, BODY.index, BODY.parents
HINGE_AXES, OFFSET_BASIS, LINEAGE, IS_MARK = BODY.hinge_axes, BODY.offset_basis, BODY.lineage, BODY.is_mark
TIP_BASIS = np.stack([offset_basis(bone.tip) for bone in BONES])
MIRRORED_BONES = np.array([BONE_INDEX[mirrored_name(name)] for name in BONE_NAMES])
IS_HINGE = HINGE_AXES.any(1)
ELBOWS_AND_KNEES = BODY.of_kind("forearm", "shin")
"""These flex one way only, from straight to their limit."""
MAX_FLEXION = np.radians(BONES[ELBOWS_AND_KNEES[0]].limit)
ARMS, LEGS = (
    BODY.of_kind(*kinds).reshape(2, 3) for kinds in (("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot"))
)
"""(2, 3) the upper, lower and end bones of the left limb and of the right."""

SPINE = BODY.of_kind("spine")
_LIMBS = np.array([bone.group.replace("pelvis", "torso") for bone in BONES])
SAME_LIMB = _LIMBS[:, None] == _LIMBS
"""(B, B) whether two bones are of one arm or leg, of the head, or of the trunk, which includes the pelvis."""
STATURE = np.isin(LENGTH_NAMES, ("spine", "neck", "head", "thigh", "shin")) / 1.0
STATURE /= STATURE @ MEAN_LENGTHS
"""`lengths @ STATURE` is a body's size over the average."""
