"""Finds two arms and two legs from a rig's hierarchy and geometry. Names only tip the balance."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, permutations
from math import dist, log
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ...errors import InputError
from ..rest_rig import RestRig
from .anatomy import angle, limb_end
from .names import TWIST_WORDS, mentions, parse

HELPER_WORDS = ("ik", "pole", "target", "ctrl", "control", "mch", *TWIST_WORDS)
_OTHER_PARTS = ("hair", "skirt", "cape", "cloth", "coat", "wing", "tail", "sleeve", "clavicle", "collar", "髪")
_LIMB_WORDS = ("arm", "leg", "thigh", "calf", "shin", "knee", "elbow", "hand", "wrist", "foot", "ankle", "upperarm")
_LONGEST_SKIP = 3
_KEPT_LIMBS, _KEPT_PAIRS = 120, 40


class Limb(NamedTuple):
    cost: float
    bones: tuple[int, int, int]
    """Upper, lower and end. The end is −1 where the rig has no bone for it."""
    points: np.ndarray
    lengths: tuple[float, float]


class _Pair(NamedTuple):
    cost: float
    limbs: tuple[Limb, Limb]
    lineage: frozenset[int]
    centre: np.ndarray
    across: np.ndarray


def find_limbs(rig: RestRig) -> tuple[tuple[Limb, Limb], tuple[Limb, Limb]] | None:
    """The arms and the legs, with the same side first in both; None if the rig has no such limbs."""
    heads = rig.heads if rig.deforms is None else rig.heads[rig.deforms]
    size = float(np.ptp(np.quantile(heads, (0.02, 0.98), axis=0), axis=0).max())
    pairs = _pairs(rig, sorted(_limbs(rig, 0.04 * size), key=lambda limb: limb.cost)[:_KEPT_LIMBS])
    bodies = [
        (arms.cost + legs.cost + cost, arms, legs)
        for arms, legs in permutations(pairs, 2)
        if _separate(arms, legs) and _height(arms, legs) > 0.3 * size and (cost := _body_cost(rig, arms, legs)) < np.inf
    ]
    if not bodies:
        return None
    cost, arms, legs = min(bodies, key=lambda body: body[0])
    for rival_cost, *rivals in bodies:
        for part, best, rival in zip(("arms", "legs"), (arms, legs), rivals, strict=True):
            elsewhere = rotations.norm(best.centre - rival.centre) > 0.1 * sum(best.limbs[0].lengths)
            # Long hair makes fine arms, but for the pair that branches off below the neck.
            is_lower = elsewhere and _fork(rig, rival) in rig.lineage(_fork(rig, best))[2:]
            if rival_cost < cost + (2.5 if is_lower else 0.3) and elsewhere and _separate(best, rival):
                names = " or ".join(repr(rig.names[pair.limbs[0].bones[0]]) for pair in (best, rival))
                raise InputError(f"cannot tell whether the {part} start at {names}; give a bone map")
    return arms.limbs, legs.limbs if arms.across @ legs.across > 0 else legs.limbs[::-1]


def _below(rig: RestRig, bone: int, skipped: tuple[int, ...] = ()) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Near descendants, each with the bones on the way to it."""
    for child in rig.children[bone]:
        yield child, skipped
        if len(skipped) < _LONGEST_SKIP:
            yield from _below(rig, child, (*skipped, child))


def _segments(rig: RestRig, heads: list[list[float]], start: int, shortest: float) -> list[tuple[int, float, float]]:
    """The likeliest next joints, each with its distance and a cost. Only bones on the line are cheap to skip."""
    segments = []
    for end, skipped in _below(rig, start):
        if (length := dist(heads[start], heads[end])) > shortest:
            detour = sum(dist(heads[start], heads[each]) + dist(heads[each], heads[end]) - length for each in skipped)
            branches = sum(len(rig.children[each]) >= 3 for each in skipped)
            segments.append((end, length, 0.4 * len(skipped) + branches + 10 * max(detour / length - 0.002, 0) ** 0.5))
    return sorted(segments, key=lambda segment: segment[2] - log(segment[1]))[:8]


def _limbs(rig: RestRig, shortest: float) -> Iterator[Limb]:
    heads = rig.heads.tolist()
    penalty = [_bone_cost(rig, bone) for bone in range(len(heads))]
    segments = [_segments(rig, heads, start, shortest) for start in range(len(heads))]
    for upper, onward in enumerate(segments):
        for lower, first, upper_cost in onward:
            ends = [(end, rig.heads[end], length, cost + penalty[end]) for end, length, cost in segments[lower]]
            if all(length < 0.7 * first for _, _, length, _ in ends):
                end, point = _loose_end(rig, upper, lower, penalty)
                ends.append((end, point, dist(heads[lower], point), 0.5 + 0.7 * (end < 0) + bool(segments[lower])))
            for end, point, second, lower_cost in ends:
                if second > 0 and (imbalance := abs(log(second / first))) < 0.85:
                    cost = upper_cost + lower_cost + penalty[upper] + penalty[lower] + 3 * max(imbalance - 0.15, 0)
                    cost -= 2 * log(first + second) + (end >= 0) * (0, 0.2, 0.2, 0.7)[min(len(rig.children[end]), 3)]
                    yield Limb(
                        cost, (upper, lower, end), np.array([heads[upper], heads[lower], point]), (first, second)
                    )


def _bone_cost(rig: RestRig, bone: int) -> float:
    name = rig.names[bone]
    idle = not rig.deforms_mesh(bone)
    return 0.5 * idle + 1.5 * mentions(name, *HELPER_WORDS, *_OTHER_PARTS) - 0.4 * mentions(name, *_LIMB_WORDS)


def _loose_end(rig: RestRig, upper: int, lower: int, penalty: list[float]) -> tuple[int, np.ndarray]:
    """A foot or hand that hangs from some other bone, such as the root, or else only the point where it would be."""
    point = limb_end(rig, upper, lower)
    reach = 0.3 * float(rotations.norm(point - rig.heads[lower]))
    misses = rotations.norm(rig.heads - point) / reach
    related = {*rig.lineage(lower), *rig.descendants(lower)}
    # Of several bones at the joint, prefer one that deforms and carries others.
    costs = {
        bone: 1.5 * misses[bone] + penalty[bone] - 0.2 * bool(rig.children[bone])
        for bone in np.flatnonzero(misses < 1)[:32].tolist()
        if bone not in related
    }
    end = min(costs, key=costs.__getitem__, default=-1)
    return end, rig.heads[end] if end >= 0 else point


def _pairs(rig: RestRig, limbs: list[Limb]) -> list[_Pair]:
    lineages = {limb.bones[0]: frozenset(rig.lineage(limb.bones[0])) for limb in limbs}
    pairs = []
    for a, b in combinations(limbs, 2):
        mismatch = sum(abs(log(one / other)) for one, other in zip(a.lengths, b.lengths, strict=True))
        if mismatch > 0.25 or a.bones[0] in lineages[b.bones[0]] or b.bones[0] in lineages[a.bones[0]]:
            continue
        across, length = a.points[0] - b.points[0], sum(a.lengths)
        sides = [parse(rig.names[limb.bones[0]])[0] for limb in (a, b)]
        if not 0.06 * length < rotations.norm(across) < 2.5 * length or (sides[0] and sides[0] == sides[1]):
            continue
        centre, normal = (a.points[0] + b.points[0]) / 2, rotations.normalised(across)
        reflected = b.points - 2 * np.outer((b.points - centre) @ normal, normal)
        asymmetry = min(float(rotations.norm(reflected - a.points).max()) / length, 0.3)
        unlike = abs(len(lineages[a.bones[0]]) - len(lineages[b.bones[0]]))
        cost = (a.cost + b.cost) / 2 + 4 * mismatch + 3 * asymmetry + unlike + _midway_cost(rig, a, b)
        pairs.append(_Pair(cost, (a, b), lineages[a.bones[0]] | lineages[b.bones[0]], centre, across))
    return sorted(pairs, key=lambda pair: pair.cost)[:_KEPT_PAIRS]


def _midway_cost(rig: RestRig, a: Limb, b: Limb) -> float:
    """A limb does not start halfway along another: below a long or parallel bone that is off to the side."""
    parents = rig.parents[[a.bones[0], b.bones[0]]]
    if parents.min() < 0 or dist(*rig.heads[parents]) < 0.6 * dist(a.points[0], b.points[0]):
        return 0.0
    above = a.points[0] - rig.heads[parents[0]]
    share = float(rotations.norm(above)) / a.lengths[0]
    return 3.0 * bool(share > 0.7 or (share > 0.3 and angle(above, a.points[1] - a.points[0]) < 0.1))


def _fork(rig: RestRig, pair: _Pair) -> int:
    return rig.common_ancestor(*(limb.bones[0] for limb in pair.limbs))


def _separate(a: _Pair, b: _Pair) -> bool:
    return not any(limb.bones[0] in other.lineage for pair, other in ((a, b), (b, a)) for limb in pair.limbs)


def _height(arms: _Pair, legs: _Pair) -> float:
    return float(rotations.norm(arms.centre - legs.centre)) + sum(legs.limbs[0].lengths)


def _body_cost(rig: RestRig, arms: _Pair, legs: _Pair) -> float:
    """How unlike a body these two pairs are; infinite for an animal on all fours."""
    down = legs.centre - arms.centre
    trunk, (arm, leg) = float(rotations.norm(down)), (sum(pair.limbs[0].lengths) for pair in (arms, legs))
    stride = np.mean([limb.points[2] for limb in legs.limbs], 0) - legs.centre
    sideways = abs(rotations.normalised(arms.across) @ rotations.normalised(legs.across))
    if not 0.15 * leg < trunk < 3.5 * leg or angle(stride, down) > 0.9 or sideways < 0.8:
        return np.inf
    if abs(rotations.normalised(arms.across) @ down) > 0.4 * trunk or rotations.norm(legs.across) > 2 * trunk:
        return np.inf
    if _midway_cost(rig, *legs.limbs) or rotations.norm(arms.across) > 2 * trunk:
        return np.inf
    narrow = max(log(0.4 * arm / rotations.norm(arms.across)), 0)
    ungainly = max(abs(log(arm / trunk / 1.1)) - 0.4, 0) + max(abs(log(leg / trunk / 1.4)) - 0.6, 0)
    chest, pelvis = _fork(rig, arms), _fork(rig, legs)
    if min(chest, pelvis) >= 0 and chest != pelvis and rotations.norm(rig.heads[chest] - arms.centre) < trunk:
        is_far = rotations.norm(rig.heads[pelvis] - legs.centre) > trunk
        back = rig.heads[pelvis] - rig.heads[chest]
        is_level = not is_far and rotations.norm(back) > 0.5 * trunk and angle(stride, back) > 0.8
        if is_level or chest in rig.lineage(pelvis):
            return np.inf
    misrooted = len(rig.lineage(chest)) <= len(rig.lineage(pelvis))
    return float(angle(stride, down)) + 2 * narrow + 3 * ungainly + misrooted
