"""Given the limbs, finds the rest of the body in the hierarchy."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...body import rotations
from ...body.skeleton import SIDES
from ..rest_rig import RestRig
from .anatomy import LIMB_ROLES, find_facing
from .limb_search import HELPER_WORDS
from .names import HEEL_WORDS, mentions

_TIP_WORDS = ("end", "top", "tip", "nub", "leaf", "hair", "hat", "先")


def complete(rig: RestRig, known: Mapping[str, int]) -> dict[str, int]:
    """The known roles, and those others that the rig has."""
    roles = dict(known)
    arms, legs = ([roles[f"{side}_{part}"] for side in SIDES] for part in ("upper_arm", "thigh"))
    # In body space, from between the hips, with the shoulders at a height of 1.
    points = (rig.heads - rig.heads[legs].mean(0)) @ find_facing(rig, roles, snap=False)
    points /= points[arms, 2].mean()

    if "hips" in roles:
        # One rig's "root" or "spine" is its hips; another's lies on the floor, or stands on the hips.
        pelvis, is_near = rig.common_ancestor(*legs), rotations.norm(points) < 0.7
        is_above = pelvis in rig.lineage(roles["hips"])[1:] and is_near[pelvis] and rig.deforms_mesh(pelvis)
        if is_above or not is_near[roles["hips"]]:
            del roles["hips"]

    def offer(role: str, bone: int) -> None:
        if bone >= 0 and role not in roles and (bone not in roles.values() or role == "chest"):
            roles[role] = bone

    fork = _fork(rig, points, arms)
    column = rig.chain(fork, roles["head"])[1:] if "head" in roles else _neck_and_head(rig, points, fork, roles)
    offer("head", column[-1] if column else -1)
    # Some rigs hang the clavicles from the neck.
    neck_forks = len(column) == 1 and points[fork, 2] > 0.97 and points[rig.parents[fork], 2] > 0.3
    offer("neck", fork if neck_forks else column[0] if len(column) > 1 else -1)
    chest = int(rig.parents[roles["neck"]]) if "neck" in roles else fork
    while "neck" in roles and chest > 0 and _is_control_of(rig, points, chest, roles["neck"]):
        chest = int(rig.parents[chest])
    hips = _hips(rig, points, legs, roles.get("chest", chest))
    if "hips" not in roles and hips == roles.get("spine") != roles.get("chest"):
        # What a preset calls the first bone of the back lies among the hip joints.
        del roles["spine"]
    offer("hips", hips)
    below = set(rig.lineage(roles.get("hips", -1)))
    if back := [
        bone for bone in rig.lineage(roles.get("chest", chest)) if bone not in below and points[bone, 2] > -0.3
    ]:
        offer("spine", back[-1])
        offer("chest", back[0])
    above = rig.lineage(roles.get("hips", roles.get("spine", -1)))[1:]
    knee = points[roles["left_shin"], 2]
    offer("root", next((bone for bone in above[::-1] if points[bone, 2] < knee), -1))
    for number, (side, arm) in enumerate(zip(SIDES, arms, strict=True)):
        girdle = [bone for bone in _path(rig, fork, arm) if rotations.norm(points[bone] - points[arm]) > 0.03]
        offer(f"{side}_clavicle", girdle[-1] if girdle else -1)
        for limb in LIMB_ROLES[number::2]:
            upper, lower = roles[limb[0]], roles[limb[1]]
            reach = 0.6 * rotations.norm(points[lower] - points[upper])
            ends = [bone for bone in rig.children[lower] if rotations.norm(points[bone] - points[lower]) > reach]
            ends = [bone for bone in ends if not mentions(rig.names[bone], *HELPER_WORDS, *_TIP_WORDS)]
            # Of several, the wrist or ankle is the nearest that carries others.
            ends = ends if len(ends) == 1 else [bone for bone in ends if rig.children[bone]]
            offer(limb[2], min(ends, key=lambda b: rotations.norm(points[b] - points[lower]), default=-1))
        if (foot := roles.get(f"{side}_foot", -1)) >= 0:
            ahead = [bone for bone in rig.descendants(foot) if points[bone, 1] < points[foot, 1] - 0.05]
            toes = [bone for bone in ahead if not mentions(rig.names[bone], *HELPER_WORDS, *HEEL_WORDS, "share")]
            offer(f"{side}_toe", max(toes, key=lambda bone: len(rig.descendants(bone)), default=-1))
    return roles


def _is_control_of(rig: RestRig, points: np.ndarray, bone: int, child: int) -> bool:
    """Whether it deforms nothing and lies on its child."""
    is_on = rotations.norm(points[bone] - points[child]) < 0.01
    return bool(is_on and not rig.deforms_mesh(bone))


def _fork(rig: RestRig, points: np.ndarray, arms: list[int]) -> int:
    """The bone of the back that carries the arms or, where an export has cut them loose, the one that should."""
    fork = rig.common_ancestor(*arms)
    if fork >= 0 and points[fork, 2] > -0.3:
        return fork
    back = np.flatnonzero(
        (np.abs(points[:, 0]) < 0.01) & (points[:, 2] < 0.97) & (points[:, 2] > 0) & (rig.parents >= 0)
    )
    return int(back[points[back, 2].argmax()]) if len(back) else fork


def _path(rig: RestRig, fork: int, arm: int) -> list[int]:
    """The bones between the back and an upper arm, the nearest to the back first."""
    return sorted(set(rig.lineage(arm)[1:]) - set(rig.lineage(fork)))


def _hips(rig: RestRig, points: np.ndarray, legs: list[int], chest: int) -> int:
    """The bone near the hip joints that carries the legs, and if possible the back too."""
    pelvis = rig.common_ancestor(*legs)
    if pelvis < 0 or points[pelvis, 2] < -0.55:
        # The legs hang loose, so the lowest bone of the back serves, if it starts among them.
        pelvis = next((bone for bone in rig.lineage(chest) if points[bone, 2] < 0.18), -1)
    near = [bone for bone in rig.lineage(pelvis) if rotations.norm(points[bone]) < 0.55]
    carrying = [bone for bone in near if bone in rig.lineage(chest)] or near
    return min(carrying, key=lambda bone: round(float(rotations.norm(points[bone])), 1), default=-1)


def _loose_neck_and_head(rig: RestRig, points: np.ndarray, fork: int) -> list[int]:
    """Where an export has cut them loose: the lowest bone above the back, and the next if that is only a neck."""
    central = (np.abs(points[:, 0]) < 0.01) & (np.abs(points[:, 1] - points[fork, 1]) < 0.1) & (points[:, 2] > 0.97)
    above = sorted(filter(rig.deforms_mesh, np.flatnonzero(central).tolist()), key=lambda bone: points[bone, 2])
    named = [bone for bone in above if mentions(rig.names[bone], "head")]
    return list(dict.fromkeys(above[:1] + (named or above[1:2])[:1]))


def _neck_and_head(rig: RestRig, points: np.ndarray, fork: int, roles: Mapping[str, int]) -> list[int]:
    """The bones that rise from where the arms fork, as far as the head."""
    if fork < 0:
        return []
    in_arms = {bone for side in SIDES for bone in rig.lineage(roles[f"{side}_upper_arm"])}

    def is_central(bone: int) -> bool:
        siblings = [each for each in rig.children[rig.parents[bone]] if each != bone]
        is_paired = (rotations.norm(points[siblings] - points[bone] * (-1, 1, 1)) < abs(points[bone, 0]) - 0.01).any()
        return bool(abs(points[bone, 0]) < 0.15 and not is_paired)

    column: list[int] = []
    bone = fork
    while rising := [
        child
        for child in rig.children[bone]
        if child not in in_arms and points[child, 2] > points[bone, 2] - 0.02 and is_central(child)
    ]:
        bone = max(rising, key=lambda child: points[[child, *rig.descendants(child)], 2].max())
        column.append(bone)
        if mentions(rig.names[bone], "head", "頭") and not mentions(rig.names[bone], "neck"):
            return column
        if len(rig.children[bone]) >= 3 and points[bone, 2] > 1.05:
            break
    if not column or points[column[-1], 2] < 0.9:
        return _loose_neck_and_head(rig, points, fork)

    # A rig that ends its toes with a leaf bone ends its head with one too.
    toes = rig.descendants(roles["left_foot"]) if "left_foot" in roles else []
    has_leaves = len(toes) == 2 and rig.parents[toes[1]] == toes[0]

    def is_beyond_head(bone: int, parent: int) -> bool:
        step = points[bone] - points[parent]
        is_tip = mentions(rig.names[bone], *_TIP_WORDS) or (
            rig.deforms is not None and rig.deforms[parent] > rig.deforms[bone]
        )
        is_leaf = has_leaves and len(column) > 2 and not rig.children[bone]
        in_skull = points[parent, 2] > (1.1 if len(column) > 2 else 1.25) and (step[2] > 0.27 or abs(step[1]) > step[2])
        return bool(is_tip or is_leaf or in_skull or rotations.norm(step) < 0.01)

    while len(column) > 1 and is_beyond_head(column[-1], column[-2]):
        column.pop()
    return column
