"""The terms of the fit that meet a table of edits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.parts import PART_BONES, PARTS
from ..body.skeleton import BODY
from ..fit.problem import Term
from ..fit.terms.depth_target import DepthTarget
from ..fit.terms.facing import WORLD, Facing
from ..fit.terms.floor import Floor
from ..fit.terms.joint_angle import JointAngle
from ..fit.terms.point_target import PointTarget
from ..fit.terms.pose_prior import PosePrior
from ..fit.terms.touching import Touching
from ..sequence.contacts import spells
from .surfaces import meeting, part_numbers, part_radii, sides_of
from .table import EditTable

GIVING = PosePrior(
    tuple(np.radians(BODY.per_bone(12, hips=4, spine=3, neck=6, clavicle=4, hand=15, thigh=8, foot=10, toe=10))), 0.8
)
"""About how far the networks' bones are off, their error in depth included."""
HOLDING = replace(GIVING, spreads={"root": 0.03})
"""With no picture, limbs reach before the hips move."""
TOLERANCE, _ANY_GAP = 0.002, 1.0
"""In metres."""
_CHOSEN_PLACE, _NAMED_PLACE = 0.008, 0.1
"""In metres, how closely a touch keeps to a place that was given, and to the side that a part's name means."""
_PALM_ON_BODY, _ON_SURFACE = np.radians([8, 3])
_IS_HAND = BODY.per_bone(0, hand=1) > 0
_SLACK = BODY.per_bone(0, head=0.15, forearm=0.15, hand=0.4, shin=0.1, foot=0.25, toe=0.25)
"""In metres, how far a part may be from its pin before the whole body goes there."""


def shape_terms(table: EditTable, tolerance: float = TOLERANCE) -> list[Term]:
    """Depths and leans, which need a camera, straight limbs and the back."""
    terms: list[Term] = []
    if np.isfinite(table.depths).any() or np.isfinite(table.sines).any():
        terms.append(DepthTarget(table.depths, table.sines, tolerance))
    if np.isfinite(table.angles).any():
        terms.append(JointAngle(table.angles))
    return terms


def touch_terms(
    table: EditTable, start: Motion, reach: np.ndarray | None = None, tolerance: float = TOLERANCE
) -> list[Term]:
    """`reach` (F, T) is how far apart the parts' axes are when they touch, if not an average body's."""
    if not table.touching.any():
        return []
    pairs, is_chosen = table.pairs, table.sides.any(-1, keepdims=True)
    reach = part_radii(start, part_numbers(pairs)).sum(-1) if reach is None else reach
    named = np.array([PARTS[other].side for _, other in pairs])
    sides = np.where(is_chosen, table.sides / _CHOSEN_PLACE, named / _NAMED_PLACE)
    terms: list[Term] = [Touching(pairs, table.touching / tolerance, reach, sides, table.along)]
    bones = PART_BONES[part_numbers(pairs)]
    if (has_palm := table.touching & _IS_HAND[bones[:, 0]]).any():
        normals = with_sides(table, start).sides
        terms.append(Facing(tuple(map(tuple, bones.tolist())), normals * has_palm[..., None] / _PALM_ON_BODY))
    return terms


def with_sides(table: EditTable, motion: Motion) -> EditTable:
    """A touch that names no place gets the one that it has in this motion."""
    if (is_chosen := table.sides.any(-1)).all():
        return table
    found = meeting(motion, table.pairs)
    sides = np.where(is_chosen[..., None], table.sides, sides_of(motion, table.pairs, found.between))
    return replace(table, sides=sides, along=np.where(is_chosen, table.along, found.along))


def floor_terms(table: EditTable, radii: np.ndarray, tolerance: float = TOLERANCE) -> list[Term]:
    """For the supports that are said to rest, however far up they start."""
    return [Floor(table.floor > 0, radii, tolerance, _ANY_GAP, is_solid=False)] * bool((table.floor > 0).any())


def middles(table: EditTable, motion: Motion) -> np.ndarray:
    """(F, P, 3) where the pinned parts are."""
    return motion.joints(_middle_names(table))


def _middle_names(table: EditTable) -> tuple[str, ...]:
    return tuple(f"{part}_midway" for part in table.parts)


def with_places(table: EditTable, motion: Motion) -> EditTable:
    """A pin that names no place gets the middle one of each run of its frames."""
    if not (is_open := table.pinned & np.isnan(table.places[..., 0])).any():
        return table
    places, found = table.places.copy(), middles(table, motion)
    for column, rows in enumerate(is_open.T):
        for start, stop in spells(rows):
            places[start:stop, column] = np.median(found[start:stop, column], 0)
    return replace(table, places=places)


def pin_targets(table: EditTable, motion: Motion, radii: np.ndarray | None = None) -> np.ndarray:
    """(F, P, 3) where the middles belong. `radii` (F, P) is how high over a surface, if not an average body's."""
    radii = part_radii(motion, part_numbers(table.parts)) if radii is None else radii
    return np.nan_to_num(with_places(table, motion).places) + table.normals * radii[..., None]


def pin_terms(
    table: EditTable, start: Motion, radii: np.ndarray | None = None, tolerance: float = TOLERANCE
) -> list[Term]:
    if not table.pinned.any():
        return []
    weights = table.pinned[..., None].repeat(3, -1) / tolerance
    terms: list[Term] = [PointTarget(_middle_names(table), pin_targets(table, start, radii), weights)]
    bones = PART_BONES[part_numbers(table.parts)]
    lies_flat = np.array([part.endswith(("hand", "foot")) for part in table.parts])
    if (normals := table.normals * lies_flat[:, None]).any():
        terms.append(Facing(tuple((bone, WORLD) for bone in bones.tolist()), normals / _ON_SURFACE))
    return terms


def step_to_pins(table: EditTable, motion: Motion) -> np.ndarray:
    """(F, 3) the shift over the floor that brings each still's pins within reach of its limbs."""
    if not table.pinned.any():
        return np.zeros((len(motion), 3))
    gaps = (pin_targets(table, motion) - middles(table, motion)) * (1, 1, 0)
    slack = _SLACK[PART_BONES[part_numbers(table.parts)]]
    # What has least slack has most say.
    say = table.pinned / (slack + 0.01) ** 2
    beyond = rotations.normalised(gaps) * np.maximum(rotations.norm(gaps) - slack, 0)[..., None]
    return (say[..., None] * beyond).sum(1) / np.maximum(say.sum(1, keepdims=True), 1e-9)
