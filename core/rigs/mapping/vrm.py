"""A VRM file's own table of human bones, as a bone map."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from ...body.skeleton import SIDES
from ..rest_rig import RestRig
from .bone_map import LIMB_PARTS, BoneMap
from .find_bones import completed_bones

VRM_TABLE = "the VRM file's own table"
_LIMB_BONES = ("Shoulder", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes")
_ROLES = [("hips", "hips"), ("spine", "spine"), ("neck", "neck"), ("head", "head")]
_ROLES += [("chest", bone) for bone in ("spine", "chest", "upperChest")]  # the highest that there is
_ROLES += [
    (f"{side}_{part}", side + bone) for side in SIDES for part, bone in zip(LIMB_PARTS, _LIMB_BONES, strict=True)
]


def vrm_bones(rig: RestRig, table: Mapping[str, int], node_names: Sequence[str]) -> BoneMap | None:
    """`table` gives each human bone's node. None if they make no body of this rig."""
    counts = Counter(node_names)
    # An importer numbers nodes of one name as it likes, so those are left to the search.
    named = {bone: node_names[node] for bone, node in table.items() if counts[node_names[node]] == 1}
    roles = {role: rig.index[named[bone]] for role, bone in _ROLES if named.get(bone) in rig.index}
    return completed_bones(rig, roles, VRM_TABLE)
