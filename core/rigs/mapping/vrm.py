"""A VRM file's own table of human bones, as a bone map."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from ...body.skeleton import SIDES
from ..rest_rig import RestRig
from .bone_map import FINGER_ROLES, LIMB_PARTS, BoneMap
from .find_bones import completed_bones, finger_fault
from .finger_search import with_fingers

VRM_TABLE = "the VRM file's own table"
_LIMB_BONES = ("Shoulder", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes")
_ROLES = [("hips", "hips"), ("spine", "spine"), ("neck", "neck"), ("head", "head")]
_ROLES += [("chest", bone) for bone in ("spine", "chest", "upperChest")]  # the highest that there is
_ROLES += [
    (f"{side}_{part}", side + bone) for side in SIDES for part, bone in zip(LIMB_PARTS, _LIMB_BONES, strict=True)
]
_FINGERS = dict(
    zip(FINGER_ROLES, map("".join, product(SIDES, ("Thumb", "Index", "Middle", "Ring", "Little"))), strict=True)
)
_PHALANGES = ("Metacarpal", "Proximal", "Intermediate", "Distal")  # a thumb has the first in VRM 1, the third in VRM 0


def vrm_bones(rig: RestRig, table: Mapping[str, int], node_names: Sequence[str]) -> BoneMap | None:
    """`table` gives each human bone's node. None if they make no body of this rig."""
    counts = Counter(node_names)
    # An importer numbers nodes of one name as it likes, so those are left to the search.
    named = {bone: node_names[node] for bone, node in table.items() if counts[node_names[node]] == 1}
    roles = {role: rig.index[named[bone]] for role, bone in _ROLES if named.get(bone) in rig.index}
    if not (bone_map := completed_bones(rig, roles, VRM_TABLE)):
        return None
    listed = {role: [named.get(finger + part) for part in _PHALANGES] for role, finger in _FINGERS.items()}
    fingers = {role: tuple(name for name in names if name and name in rig.index)[:3] for role, names in listed.items()}
    fingers = {role: names for role, names in fingers.items() if names}
    # Tables often leave out a thumb, or a last joint, that the rig has.
    for role, names in (with_fingers(rig, bone_map).fingers or {}).items():
        elsewhere = {name for other, own in fingers.items() if other != role for name in own}
        if {*names} >= {*fingers.get(role, ())} and elsewhere.isdisjoint(names):
            fingers[role] = names
    whole = replace(bone_map, fingers=fingers)
    return bone_map if finger_fault(rig, whole) else whole
