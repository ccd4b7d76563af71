"""How thick a rig's mesh is where its parts touch each other, or rest on something."""

from __future__ import annotations

import numpy as np

from ...blas import product
from ...body import rotations
from ...body.frames import chunks
from ...body.motion import Motion
from ...body.parts import PART_BONES
from ...body.skeleton import BODY, LINEAGE, PARENTS, SIDES, mirrored_name
from ...editing.surfaces import Meeting, meeting, part_numbers, part_radii
from ...editing.table import EditTable
from ...editing.terms import TOLERANCE, middles
from ...fit.terms.touching import Touching
from .flesh import Flesh

_NEAREST = 320
"""So many points of the skin that is touched are compared."""
_THICKEST = 0.1
"""In metres beyond an average body's surface. Skin that is further out is another part's."""
_ROUNDNESS = 0.02
"""In metres. Each point stands for a dome of this radius, which about bridges the gap to the next."""
_UNDER = 0.12
"""In metres. Skin that is further than this to the side of a pin does not rest on its surface."""
_IN_PLACE = np.cos(np.radians(25))
_GROUPS = np.array([bone.group.replace("pelvis", "torso") for bone in BODY.bones])
_IS_END = np.isin(np.arange(len(_GROUPS)), BODY.of_kind("hand", "foot", "head"))
_IS_LEG = BODY.in_groups("left_leg", "right_leg")
_ADJACENT = np.equal.outer(PARENTS, np.arange(len(PARENTS)))
_ALONE = np.where(_IS_END[:, None], LINEAGE.T, np.eye(len(PARENTS), dtype=bool))
_OWN = _ALONE | (_ADJACENT | _ADJACENT.T) & ~_IS_END[:, None]
"""(B, B) the bones whose skin can be that of a part on each bone."""
_AROUND = _OWN | _ADJACENT | (_GROUPS[:, None] == _GROUPS) & (_GROUPS == "torso")
"""Likewise what a hand that rests there may reach."""
_SOLID = np.where((_GROUPS == "torso")[:, None], _GROUPS == "torso", _ALONE)
"""And what an arm that passes there is kept out of."""
_GIVE = {"hand": 0.005, "forearm": 0.015}
"""The parts that are kept out of the body, and how many metres they may press into it."""
_TRUNK = ("seat", "waist", "chest")
_BULK = (*_TRUNK, "left_thigh", "right_thigh", "head")

Skins = tuple[np.ndarray, np.ndarray]
"""(B,) the bones that carry a part's skin, and those that carry what it meets."""


def _moves(motion: Motion, scale: np.ndarray) -> np.ndarray:
    """(F, 3, C · 4) what takes a `Flesh.surface` to this pose, counted from the pelvis."""
    heads = motion.bone_heads() - motion.root[:, None]
    moves = np.concatenate([motion.world_rotations() / scale[:, None, None, None], heads[..., None]], -1)
    return moves.swapaxes(1, 2).reshape(len(motion), 3, -1).astype(np.float32)


def _skin(flesh: Flesh, bones: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(F, V, 3) the posed points that these bones (B,) carry."""
    return product(moves.reshape(3 * len(moves), -1), flesh.surface_of(bones)).reshape(len(moves), 3, -1).swapaxes(1, 2)


def _lifted(points: np.ndarray, normal: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points' heights along the normal, their offsets across it, and their own share of `_reach`'s sum."""
    heights = rotations.dot(points, normal[:, None])
    aside = points - heights[..., None] * normal[:, None]
    return heights, aside, sign * heights - rotations.dot(aside, aside) / (2 * _ROUNDNESS)


def _reach(own: np.ndarray, other: np.ndarray, normal: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(F,) how far the first skin (F, V, 3) must go along the normal to rest on the second. Both are about 0.

    That is the most, over all pairs of points, of their difference in height less their offset² / 2 · `_ROUNDNESS`.
    """
    (_, own_aside, own_share), (heights, aside, share) = _lifted(own, normal, -1), _lifted(other, normal, 1)
    is_over = heights > usual[:, None] + _THICKEST
    distances = rotations.norm(aside - own_aside.mean(1, keepdims=True)) + np.maximum(-heights, 0) + is_over
    near = np.arange(len(own))[:, None], np.argpartition(distances, min(_NEAREST, len(other[0])) - 1, 1)[:, :_NEAREST]
    sums = product(own_aside / _ROUNDNESS, aside[near].swapaxes(1, 2))
    sums += (share - is_over)[near][:, None]
    return (sums.max(2) + own_share).max(1)


def _skin_reach(
    found: Meeting,
    normals: np.ndarray,
    skins: list[Skins],
    is_wanted: np.ndarray,
    motion: Motion,
    flesh: Flesh,
    scale: np.ndarray,
) -> np.ndarray:
    """(F, T) how far apart the wanted pairs' axes are along these normals when their skins meet; otherwise 0."""
    reach = np.zeros_like(found.reach)
    for column, pair in enumerate(skins):
        wanted = np.flatnonzero(is_wanted[:, column] & all(flesh.surface_of(each).size for each in pair))
        for rows in (wanted[part] for part in chunks(len(wanted), 32)):
            centre, moves = found.on_other[rows, column] - motion.root[rows], _moves(motion[rows], scale[rows])
            own, rest = (_skin(flesh, each, moves) - centre[:, None].astype(np.float32) for each in pair)
            own -= found.between[rows, column, None]
            reach[rows, column] = _reach(own, rest, normals[rows, column].astype(np.float32), found.reach[rows, column])
    return reach


def _skins(bone: int, other: int) -> Skins:
    # A heel passes under the pelvis on its way to the other thigh.
    is_rival = _GROUPS[other] == _GROUPS if _IS_LEG[[bone, other]].all() else _GROUPS[bone] != _GROUPS
    return _OWN[bone] & (_GROUPS[bone] == _GROUPS), _AROUND[other] & is_rival


def touching_reach(table: EditTable, motion: Motion, flesh: Flesh, scale: np.ndarray) -> np.ndarray:
    """(F, T) how far apart each pair's axes are when, turned as they are and in their place, their skins meet."""
    found, bones = meeting(motion, table.pairs), PART_BONES[part_numbers(table.pairs)]
    normals = rotations.apply(motion.world_rotations()[:, bones[:, 1]], table.sides)
    # Once the part is about in its place, the way that it really lies counts.
    is_there = rotations.dot(normals, found.between) >= _IN_PLACE * rotations.norm(found.between) * normals.any(-1)
    normals = np.where(is_there[..., None], rotations.normalised(found.between), normals)
    reach = _skin_reach(found, normals, [_skins(*pair) for pair in bones], table.touching, motion, flesh, scale)
    return np.where(reach > 0, reach, found.reach)


def _near_the_body(table: EditTable, motion: Motion) -> dict[tuple[str, str], np.ndarray]:
    """The frames (F,) on which a hand that touches something, or its forearm, is near the body or the other forearm."""
    found: dict[tuple[str, str], np.ndarray] = {}
    for side in SIDES:
        is_held = table.touching[:, [f"{side}_hand" in pair for pair in table.pairs]].any(1)
        for part in _GIVE if is_held.any() else ():
            pairs = [(f"{side}_{part}", other) for other in (*_BULK, mirrored_name(f"{side}_forearm"))]
            gaps = meeting(motion, pairs).gaps
            # The trunk's skin is one, so the nearest of its parts stands for it.
            trunk = gaps[:, : len(_TRUNK)]
            trunk[trunk > trunk.min(1, keepdims=True)] = np.inf
            found |= dict(zip(pairs, (gaps < _THICKEST).T & is_held, strict=True))
    return {pair: rows for pair, rows in found.items() if rows.any()}


def clearance(table: EditTable, motion: Motion, flesh: Flesh, scale: np.ndarray) -> Touching | None:
    """What keeps the arms that touch something out of a body that is stouter than the solved one."""
    if not (near := _near_the_body(table, motion)):
        return None
    pairs, is_near = tuple(near), np.column_stack([*near.values()])
    found = meeting(motion, pairs)
    skins = [(_ALONE[bone], _SOLID[other]) for bone, other in PART_BONES[part_numbers(pairs)]]
    reach = _skin_reach(found, rotations.normalised(found.between), skins, is_near, motion, flesh, scale)
    reach -= [_GIVE[part.partition("_")[2]] for part, _ in pairs]
    return Touching(pairs, is_near / TOLERANCE, reach, 0 * found.between, np.full(reach.shape, np.nan), may_part=True)


def resting_radii(table: EditTable, motion: Motion, flesh: Flesh, scale: np.ndarray) -> np.ndarray:
    """(F, P) how far each pinned part's middle is over a surface that its skin rests on."""
    numbers = part_numbers(table.parts)
    radii, centres = part_radii(motion, numbers), middles(table, motion) - motion.root[:, None]
    for column, bone in enumerate(PART_BONES[numbers].tolist()):
        resting = np.flatnonzero(table.normals[:, column].any(1) & _OWN[bone][flesh.carriers].any())
        for rows in (resting[part] for part in chunks(len(resting), 256)):
            skin = _skin(flesh, _OWN[bone], _moves(motion[rows], scale[rows])) - centres[rows, column, None]
            depths = -rotations.dot(skin, table.normals[rows, column, None])
            is_over = (rotations.dot(skin, skin) - depths**2 < _UNDER**2) & (depths < 2 * _UNDER) | _IS_END[bone]
            radii[rows, column] = np.where(
                is_over.any(1), np.where(is_over, depths, -np.inf).max(1), radii[rows, column]
            )
    return radii
