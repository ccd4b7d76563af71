"""Finds the bones of a humanoid rig: by a preset's names where they fit the hierarchy, otherwise by structure."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from ...body import rotations
from ...body.skeleton import SIDES, mirrored_name
from ...errors import InputError
from ..rest_rig import RestRig
from .anatomy import LIMB_ROLES, angle, find_facing
from .bone_map import REQUIRED_ROLES, ROLES, BoneMap, spelled
from .limb_search import find_limbs
from .names import HEEL_WORDS, TWIST_WORDS, mentions, parse
from .presets import Preset, matches
from .trunk_search import complete

_CLEAR_LEAD = 0.03  # shin lengths that a toe must be off the ankle to show which way the foot points
_TOE_WORDS = ("toe", "toes", "ball", "つま先", "足先")
_UPPER_WORDS = ("arm", "upperarm", "leg", "upperleg", "upleg", "thigh")


def find_bones(rig: RestRig, forward: np.ndarray | None = None) -> BoneMap:
    """`forward` is how characters usually face, in the armature's space: the last resort for left and right."""
    if bone_map := find_named_bones(rig):
        return bone_map
    if not rig.names or not (limbs := find_limbs(rig)):
        fault = _fault(rig, named_bones(rig).indices(rig)) or "its feet point backwards"
        raise InputError(f"not a humanoid rig: {fault}")
    found = [bone for pair in limbs for limb in pair for bone in limb.bones]
    roles = {role: bone for role, bone in zip(np.ravel(LIMB_ROLES).tolist(), found, strict=True) if bone >= 0}
    _check_legs_are_whole(rig, roles)
    if not _sides_are_right(rig, roles, forward):
        roles = {mirrored_name(role): bone for role, bone in roles.items()}
    bone_map = _bone_map(rig, complete(rig, roles), "structure")
    check_bones(rig, bone_map)
    return bone_map


def find_named_bones(rig: RestRig) -> BoneMap | None:
    """The first preset whose names make a body of this rig."""
    for preset, named in matches(rig):
        roles = named | _marked(rig, preset, named) | _limb_starts(rig, named)
        is_body = not _fault(rig, roles) and _toes_lead(rig, roles, only_named=True) > -_CLEAR_LEAD
        if is_body and (bone_map := completed_bones(rig, roles, f"{preset.name} names")):
            return bone_map
    return None


def completed_bones(rig: RestRig, roles: Mapping[str, int], source: str) -> BoneMap | None:
    """These roles with those others that the rig has, if they make a body."""
    if _fault(rig, roles) or _fault(rig, roles := complete(rig, roles)):
        return None
    return _bone_map(rig, roles, source)


def named_bones(rig: RestRig) -> BoneMap:
    """What the likeliest preset names, however little: a start for a map made by hand."""
    named = matches(rig)
    return _bone_map(rig, named[0][1] if named else {}, "names")


def check_bones(rig: RestRig, bone_map: BoneMap) -> None:
    """Refuse a map that cannot be a body."""
    if fault := _fault(rig, bone_map.indices(rig)) or finger_fault(rig, bone_map):
        raise InputError(f"the bone map cannot be used: {fault}")


def finger_fault(rig: RestRig, bone_map: BoneMap) -> str:
    players = {bone: role for role, bone in bone_map.indices(rig).items()}
    for role, bones in bone_map.finger_indices(rig).items():
        if f"{role.partition('_')[0]}_hand" not in bone_map.bones:
            return f"it has a {spelled(role)}, but no hand for it"
        for bone in bones:
            if bone in players:
                return f"{rig.names[bone]!r} is both {spelled(players[bone])} and {spelled(role)}"
            players[bone] = role
        for start, end in pairwise(bones):
            if start not in rig.lineage(end) or np.allclose(rig.heads[start], rig.heads[end], rtol=1e-7, atol=0):
                return f"in the {spelled(role)}, {rig.names[end]!r} does not follow on from {rig.names[start]!r}"
    return ""


def _bone_map(rig: RestRig, roles: Mapping[str, int], source: str) -> BoneMap:
    return BoneMap({role: rig.names[roles[role]] for role in ROLES if role in roles}, source)


def _marked(rig: RestRig, preset: Preset, roles: Mapping[str, int]) -> dict[str, int]:
    marked = {}
    below = rig.descendants(roles["hips"]) if preset.markers and "hips" in roles else []
    for role, name in preset.markers.items():
        if below and name in rig.index:
            marked[role] = below[int(rotations.norm(rig.heads[below] - rig.heads[rig.index[name]]).argmin())]
    return marked


def _limb_starts(rig: RestRig, roles: Mapping[str, int]) -> dict[str, int]:
    """The upper arms and thighs that start at some other bone than the one that a preset names."""
    starts = {}
    for chain in (chain for chain in LIMB_ROLES if chain[0] in roles and chain[1] in roles):
        # One rig's "shoulder" and "hip" are the limbs' first bones; another's only carry them.
        names = {bone: rig.names[bone] for bone in rig.chain(roles[chain[0]], roles[chain[1]])[:-1]}
        limbs = [b for b, name in names.items() if mentions(name, *_UPPER_WORDS) and not mentions(name, *TWIST_WORDS)]
        if limbs:
            starts[chain[0]] = limbs[0]
        # In Auto-Rig Pro the named bone may be only the lower half, and a twist bone the upper.
        upper, joint, end = rig.heads[[roles.get(role, roles[chain[1]]) for role in chain]]
        reaches, (half, lower) = rotations.norm(rig.heads - joint), rotations.norm(np.array([upper, end]) - joint)
        behind = [bone for bone in _behind(rig, upper, joint) if reaches[bone] < 1.5 * lower]
        if half < 0.8 * lower and (twists := [bone for bone in behind if mentions(rig.names[bone], *TWIST_WORDS)]):
            starts[chain[0]] = max(twists, key=lambda b: (round(reaches[b] / half, 1), rig.deforms_mesh(b)))
    return starts


def _behind(rig: RestRig, start: np.ndarray, joint: np.ndarray, within: float = 0.05) -> list[int]:
    """The bones on the line of a limb's first part, well before its start."""
    lengths = rotations.norm(rig.heads - joint) / max(float(rotations.norm(start - joint)), 1e-12)
    return np.flatnonzero((angle(rig.heads - joint, start - joint) < within) & (lengths > 1.3) & (lengths < 5)).tolist()


def _check_legs_are_whole(rig: RestRig, roles: Mapping[str, int]) -> None:
    """In a rig that is cut into loose pieces, a shin and its twist bone can pass for a leg."""
    thighs, knees = ([roles[f"{side}_{part}"] for side in SIDES] for part in ("thigh", "shin"))
    pelvis = rig.common_ancestor(*thighs)
    from_hips = rotations.norm(rig.heads - rig.heads[thighs].mean(0))
    loose = (rig.parents == pelvis) & (from_hips < 0.6 * from_hips[roles["left_upper_arm"]])
    higher = [
        [bone for bone in _behind(rig, rig.heads[thigh], rig.heads[knee], 0.12) if loose[bone]]
        for thigh, knee in zip(thighs, knees, strict=True)
    ]
    if all(higher) and set(higher[0]).isdisjoint(higher[1]):
        names = " or ".join(repr(rig.names[bone]) for bone in (thighs[0], higher[0][0]))
        raise InputError(f"cannot tell whether the legs start at {names}; give a bone map")


def _fault(rig: RestRig, roles: Mapping[str, int]) -> str:
    if missing := [role for role in REQUIRED_ROLES if role not in roles]:
        return f"it has no {spelled(*missing)}"
    players: dict[int, str] = {}
    for role, bone in roles.items():
        if (other := players.setdefault(bone, role)) != role and {other, role} != {"spine", "chest"}:
            return f"{rig.names[bone]!r} is both {spelled(other)} and {spelled(role)}"
    head = {role: rig.heads[bone] for role, bone in roles.items()}
    down = head["left_thigh"] + head["right_thigh"] - head["left_upper_arm"] - head["right_upper_arm"]
    for chain in LIMB_ROLES:
        for start, end in pairwise(role for role in chain if role in roles):
            if rotations.norm(head[end] - head[start]) <= 0.02 * rotations.norm(down):
                return f"{spelled(start)} and {spelled(end)} start at the same place"
            if roles[end] in rig.lineage(roles[start]):
                return f"{spelled(start)} hangs from {spelled(end)}"
    shoulders, hips = (head[f"left_{part}"] - head[f"right_{part}"] for part in ("upper_arm", "thigh"))
    if not shoulders @ hips > 0:
        return "the left arm and the left leg are not on the same side"
    knees = head["left_shin"] + head["right_shin"] - head["left_thigh"] - head["right_thigh"]
    ankles = [head[f"{side}_foot"] - head[f"{side}_thigh"] for side in SIDES if f"{side}_foot" in head]
    if not down.any() or min(angle(knees, down), angle(sum(ankles, knees * (not ankles)), down)) > 1.05:
        return "the legs do not stand in line with the spine, as a person's do"
    return ""


def _toes_lead(rig: RestRig, roles: Mapping[str, int], only_named: bool) -> float:
    """How far ahead of the ankles the feet reach, in shin lengths, if these sides are right."""
    ahead, leads = -find_facing(rig, roles)[:, 1], []
    for side in SIDES:
        below = rig.descendants(foot) if (foot := roles.get(f"{side}_foot", -1)) >= 0 else []
        toes = [bone for bone in below if not mentions(rig.names[bone], *HEEL_WORDS)]
        if only_named:
            toes = [bone for bone in toes if bone == roles.get(f"{side}_toe") or mentions(rig.names[bone], *_TOE_WORDS)]
        # A pivot behind the ankle deforms nothing.
        if toes := [*filter(rig.deforms_mesh, toes)] or toes:
            reach = (rig.heads[toes] - rig.heads[foot]) @ ahead
            shin = rotations.norm(rig.heads[foot] - rig.heads[roles[f"{side}_shin"]])
            leads.append((reach.max() + min(reach.min(), 0)) / shin)
    return float(np.mean(leads)) if leads else 0.0


def _sides_are_right(rig: RestRig, roles: Mapping[str, int], forward: np.ndarray | None) -> bool:
    """Names say which way a body faces, toes before sides; then feet, knees and at last convention."""
    if abs(lead := _toes_lead(rig, roles, only_named=True)) > _CLEAR_LEAD:
        return lead > 0
    sides = [
        parse(rig.names[bone])[0] == role.partition("_")[0] for role, bone in roles.items() if parse(rig.names[bone])[0]
    ]
    if sides and len({*sides}) == 1:
        return sides[0]
    if abs(lead := _toes_lead(rig, roles, only_named=False)) > _CLEAR_LEAD:
        return lead > 0
    ahead = -find_facing(rig, roles)[:, 1]
    if "left_foot" in roles:
        hip, knee, ankle = rig.heads[[roles[role] for role in LIMB_ROLES[2]]]
        shin, foot = rotations.normalised(ankle - knee), rotations.normalised(rig.tails[roles["left_foot"]] - ankle)
        tails_are_true = angle(rig.tails[roles["left_shin"]] - knee, shin) < 0.05
        if tails_are_true and abs(foot @ ahead) > 0.5:
            return bool(foot @ ahead > 0)
        if abs(bend := (rotations.normalised(knee - hip) - shin) @ ahead) > 0.04:
            return bool(bend > 0)
    usual = np.array([0, -1, 1]) if forward is None else forward
    if abs(usual @ ahead) < 0.5:
        raise InputError("cannot tell which way the rig faces, so which side is left; give a bone map")
    return bool(usual @ ahead > 0)
