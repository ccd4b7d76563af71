"""How near the surfaces of a body's parts are to each other, and which touches a pose suggests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..body import rotations
from ..body.edits import Touch
from ..body.motion import Motion
from ..body.parts import PART_BONES, PART_NAMES, PART_RADII, PARTS, end_shares, nearest_places, part_ends
from ..body.skeleton import STATURE
from ..body.solution import Solution
from ..body.vocabulary import both_sides

_ALL_ENDS, _NUMBERS = part_ends(*PART_NAMES), {name: number for number, name in enumerate(PART_NAMES)}
_TARGETS = (
    *both_sides("hand", "forearm", "upper_arm", "shoulder", "hip", "thigh", "knee", "shin", "foot"),
    "waist",
    "chest",
    "back",
    "head",
)
_OVERLAP, _BESIDE = 0.02, 0.06
"""In metres, how far apart two parts may seem in the picture for a touch to be offered.

A hand on a hip and a sole against a leg lie side by side, and hands that meet with their fingers are twice as far.
"""
_NEAR = 0.075
"""In metres, how far apart they may be in the pose: about the error of a hand or foot that is well seen."""
_SOLE_ON_LEG, _OTHER_LEG = 0.25, 0.03
"""The same for a sole against a thigh, which is read far behind it, and for lower legs, which hide each other."""
_CLASP = 0.075
"""In metres. Hands that overlap in front of the body are likelier to touch each other than it, by this much."""


class Meeting(NamedTuple):
    """Where each pair of parts (F, T) comes nearest."""

    between: np.ndarray
    """(F, T, 3) from the second part's axis to the first's."""
    on_other: np.ndarray
    """(F, T, 3) the place on the second's axis."""
    along: np.ndarray
    reach: np.ndarray
    """The sum of their radii."""

    @property
    def gaps(self) -> np.ndarray:
        return rotations.norm(self.between) - self.reach


def part_numbers(parts: Sequence[str] | Sequence[tuple[str, str]]) -> np.ndarray:
    return np.array([_NUMBERS[p] if isinstance(p, str) else [_NUMBERS[name] for name in p] for p in parts], int)


def part_radii(motion: Motion, parts: np.ndarray) -> np.ndarray:
    """(F, ...) of the parts with these numbers."""
    return np.multiply.outer(motion.lengths @ STATURE, PART_RADII[parts])


def _meeting(ends: np.ndarray, reach: np.ndarray) -> Meeting:
    places = nearest_places(ends)
    shares = end_shares(places)[..., None] * ends
    return Meeting(shares.sum(-2), -shares[..., 2:, :].sum(-2), places[..., 1], reach)


def _all_ends(motion: Motion) -> np.ndarray:
    """(F, P, 2, 3)"""
    return motion.joints(_ALL_ENDS).reshape(len(motion), -1, 2, 3)


def meeting(motion: Motion, pairs: Sequence[tuple[str, str]]) -> Meeting:
    numbers = part_numbers(pairs)
    ends = _all_ends(motion).take(numbers, 1).reshape(len(motion), -1, 4, 3)
    return _meeting(ends, part_radii(motion, numbers).sum(-1))


def sides_of(motion: Motion, pairs: Sequence[tuple[str, str]], between: np.ndarray) -> np.ndarray:
    """(F, T, 3) these vectors as directions in the axes of each pair's second part."""
    axes = motion.world_rotations()[:, PART_BONES[part_numbers(pairs)[:, 1]]]
    sides = rotations.normalised(rotations.apply(axes.swapaxes(2, 3), between))
    # Over a hip is the inside of the waist, and under it that of the thigh. Such a place moves to the hip's outside.
    is_hip = np.array([other.endswith("hip") for _, other in pairs], bool)[:, None]
    outwards = np.reshape([PARTS[other].side for _, other in pairs], (-1, 3))
    return np.where(is_hip, rotations.normalised(sides * (1, 1, 0) + np.abs(sides[..., 2:]) * outwards), sides)


def reachable(part: str) -> list[tuple[str, str]]:
    """Its pairs with what it can rest on: all but its own limb."""
    return [(part, other) for other in _TARGETS if PARTS[other].group != PARTS[part].group]


def nearest_touch(motion: Motion, part: str, point: np.ndarray) -> tuple[Touch, float]:
    """The touch that puts a part of one pose on the surface nearest to a point, and the point's distance from that."""
    pairs = reachable(part)
    others = part_numbers(pairs)[:, 1]
    ends = _all_ends(motion)[:, others]
    found = _meeting(np.concatenate([np.broadcast_to(point, ends.shape), ends], 2), part_radii(motion, others))
    sides = sides_of(motion, pairs, found.between)[0]
    is_behind = rotations.dot(sides, np.array([PARTS[other].side for _, other in pairs])) < 0
    best = int((np.abs(found.gaps[0]) + is_behind).argmin())
    x, y, z = sides[best].round(3).tolist()
    return Touch(*pairs[best], (x, y, z), round(float(found.along[0, best]), 3)), abs(float(found.gaps[0, best]))


def _widest_gap(part: str, other: str) -> float:
    if part.endswith("hand"):
        return _NEAR
    if not PARTS[other].group.endswith("leg"):
        return -np.inf  # it is the hand that holds the foot
    return _SOLE_ON_LEG if other.endswith(("thigh", "knee")) else _OTHER_LEG


def offered_touches(solution: Solution) -> list[Touch]:
    """For each hand and foot of one pose that overlaps another part in the picture, the likeliest touch."""
    motion, camera, offers = solution.motion, solution.camera, dict[frozenset[str], Touch]()
    ends = camera.view(_all_ends(motion).reshape(1, -1, 3)).reshape(1, -1, 2, 3)
    in_picture = ends * (camera.view(motion.root[:, None])[0, 0, 2] / ends[..., 2:]) * (1, 1, 0)
    for part in both_sides("hand", "foot"):
        numbers = part_numbers(pairs := reachable(part))
        reach = part_radii(motion, numbers).sum(-1)
        gaps, seen = (_meeting(each[:, numbers].reshape(1, -1, 4, 3), reach) for each in (ends, in_picture))
        sides = sides_of(motion, pairs, gaps.between @ camera.rotation)[0]
        is_behind = rotations.dot(sides, np.array([PARTS[other].side for _, other in pairs])) < 0
        is_clasp = np.array([part.endswith("hand") and other.endswith("hand") for _, other in pairs])
        is_beside = [other.endswith(("thigh", "knee") if part.endswith("foot") else "hip") for _, other in pairs]
        overlaps = seen.gaps[0] < np.where(is_clasp, 2 * _BESIDE, np.where(is_beside, _BESIDE, _OVERLAP))
        costs = gaps.gaps[0] - _CLASP * is_clasp
        is_near = costs < [_widest_gap(*pair) for pair in pairs]
        costs = np.where(overlaps & is_near & ~is_behind, costs, np.inf)
        if costs.min() < np.inf:
            offers.setdefault(frozenset(pair := pairs[costs.argmin()]), Touch(*pair))
    return list(offers.values())
