"""Finds two arms and two legs from a rig's hierarchy and geometry. Names only tip the balance."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import combinations, permutations
from math import dist, log
from operator import eq
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ...body.skeleton import ARMS, BODY, LEGS
from ...errors import InputError
from ..rest_rig import RestRig
from .anatomy import angle, limb_end
from .names import TWIST_WORDS, mentions, named_kind, parse

HELPER_WORDS = ("ik", "pole", "target", "ctrl", "control", "mch", *TWIST_WORDS)
_OTHER_PARTS = ("hair", "skirt", "cape", "cloth", "coat", "wing", "tail", "sleeve", "clavicle", "collar", "髪")
_LIMB_WORDS = ("arm", "leg", "thigh", "calf", "shin", "knee", "elbow", "hand", "wrist", "foot", "ankle", "upperarm")
_CHAINS = [[BODY.bones[bone].kind for bone in limbs[0]] for limbs in (ARMS, LEGS)]
_LONGEST_SKIP = 3  # bones between two joints: twist chains have no more
_KEPT_SEGMENTS, _KEPT_ENDS, _KEPT_LIMBS, _KEPT_PAIRS = 8, 32, 120, 40  # candidates; they bound the time on a huge rig
_STRAYS = 0.02  # share of the bones, at each end of an axis, that do not count towards the rig's size: props, poles
_SHORTEST_SEGMENT, _LEAST_HEIGHT = 0.04, 0.3  # of that size; they rule out fingers, and a body found inside the face
_BRANCHING = 3  # children that make a bone a hand or a chest, and no link in a limb
_STUB, _LOOSE_REACH = 0.7, 0.3  # of the part above: a shorter child is no wrist; a loose wrist starts this near
_EVEN, _MOST_UNEVEN, _MOST_UNLIKE = 0.15, 0.85, 0.25  # log length ratios: between a limb's halves, and between sides
_PAIR_WIDTH, _MOST_ASYMMETRY, _ELSEWHERE = (0.06, 2.5), 0.3, 0.1  # limb lengths; a rig may rest in an uneven stance
_OFF_CENTRE = 0.6  # of the gap between two limbs: parents as far apart are limb bones too, or clavicles
_LONG_PARENT, _IN_LINE_PARENT = 0.7, 0.3  # of the upper part: no clavicle is as long, or as long and in line with it
_IN_LINE, _LEGS_ASTRAY, _BACK_LEVEL = 0.1, 0.9, 0.8  # radians; legs at such an angle to the trunk are an animal's
_TRUNK_IN_LEGS, _PARALLEL = (0.15, 3.5), 0.8  # stilts to toys; the least cosine between the shoulders' and hips' lines
_LOPSIDED, _WIDEST, _LONG_BACK = 0.4, 2, 0.5  # trunk lengths: its sideways lean, a pair's width, from chest to pelvis
_NARROW = 0.4  # arm lengths between the shoulders, under which the pair is likelier to be hair
_USUAL_ARM, _USUAL_LEG = (1.1, 0.4), (1.4, 0.6)  # trunk lengths, and the log ratio by which stylised rigs stray

# Costs. One is what a limb gains by being 65% longer, since the longest chains are the limbs.
_LENGTH_GAIN, _SKIP_COST, _UNEVEN_COST = 2, 0.4, 3  # for each log ratio, skipped bone and log ratio
_DETOUR_COST, _ON_LINE = 10, 0.002  # for the root of a detour, in segment lengths, past what rounding gives
_IDLE_COST, _OTHER_NAME_COST, _LIMB_NAME_GAIN = 0.5, 1.5, 0.4  # deforming nothing; what its name suggests
_LOOSE_END_COST, _NO_END_COST, _MISS_COST, _CARRIER_GAIN = 0.5, 0.7, 1.5, 0.2  # a wrist that is no child is a guess
_END_GAINS = (0, 0.2, 0.2, 0.7)  # by the end's children: toes and fingers mark it
_UNLIKE_COST, _ASYMMETRY_COST, _MIDWAY_COST, _NARROW_COST, _UNGAINLY_COST = 4, 3, 3.0, 2, 3  # for each unit, as above
_MISNAMED_COST, _NAMED_GAIN = 5, 1.0  # a name that says what a bone is outranks any proportion that a body can have
_RIVAL_MARGIN, _LOWER_RIVAL_MARGIN = 0.3, 2.5  # a second body within this cost makes the choice a guess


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
    size = float(np.ptp(np.quantile(heads, (_STRAYS, 1 - _STRAYS), axis=0), axis=0).max())
    pairs = _pairs(rig, sorted(_limbs(rig, _SHORTEST_SEGMENT * size), key=lambda limb: limb.cost)[:_KEPT_LIMBS])
    bodies = [
        (arms.cost + legs.cost + cost, arms, legs)
        for arms, legs in permutations(pairs, 2)
        if _separate(arms, legs) and _is_tall(arms, legs, size) and (cost := _body_cost(rig, arms, legs)) < np.inf
    ]
    if not bodies:
        return None
    cost, arms, legs = min(bodies, key=lambda body: body[0])
    for rival_cost, *rivals in bodies:
        for part, best, rival in zip(("arms", "legs"), (arms, legs), rivals, strict=True):
            elsewhere = rotations.norm(best.centre - rival.centre) > _ELSEWHERE * sum(best.limbs[0].lengths)
            # Long hair makes fine arms, but for the pair that branches off below the neck.
            is_lower = elsewhere and _fork(rig, rival) in rig.lineage(_fork(rig, best))[2:]
            is_close = rival_cost < cost + (_LOWER_RIVAL_MARGIN if is_lower else _RIVAL_MARGIN)
            if is_close and elsewhere and _separate(best, rival):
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
            branches = sum(len(rig.children[each]) >= _BRANCHING for each in skipped)
            cost = _SKIP_COST * len(skipped) + branches + _DETOUR_COST * max(detour / length - _ON_LINE, 0) ** 0.5
            segments.append((end, length, cost))
    return sorted(segments, key=lambda segment: segment[2] - log(segment[1]))[:_KEPT_SEGMENTS]


def _limbs(rig: RestRig, shortest: float) -> Iterator[Limb]:
    heads = rig.heads.tolist()
    penalty = [_bone_cost(rig, bone) for bone in range(len(heads))]
    kinds = [*map(named_kind, rig.names), ""]
    segments = [_segments(rig, heads, start, shortest) for start in range(len(heads))]
    for upper, onward in enumerate(segments):
        for lower, first, upper_cost in onward:
            ends = [(end, rig.heads[end], length, cost + penalty[end]) for end, length, cost in segments[lower]]
            if all(length < _STUB * first for _, _, length, _ in ends):
                end, point = _loose_end(rig, upper, lower, penalty)
                cost = _LOOSE_END_COST + _NO_END_COST * (end < 0) + bool(segments[lower])
                ends.append((end, point, dist(heads[lower], point), cost))
            for end, point, second, lower_cost in ends:
                agreed, misnamed = _naming(kinds[upper], kinds[lower], kinds[end])
                is_named = agreed >= 2 and not misnamed
                if second > 0 and ((imbalance := abs(log(second / first))) < _MOST_UNEVEN or is_named):
                    cost = upper_cost + lower_cost + penalty[upper] + penalty[lower]
                    cost += _UNEVEN_COST * max(imbalance - _EVEN, 0) * (not is_named)
                    cost += _MISNAMED_COST * misnamed - _NAMED_GAIN * is_named - _LENGTH_GAIN * log(first + second)
                    cost -= (end >= 0) * _END_GAINS[min(len(rig.children[end]), _BRANCHING)]
                    points = np.array([heads[upper], heads[lower], point])
                    yield Limb(cost, (upper, lower, end), points, (first, second))


@cache
def _naming(*kinds: str) -> tuple[int, int]:
    """How many of a limb's three bones are named as what they would be, and how many as something else."""
    agreed = max(sum(map(eq, kinds, chain)) for chain in _CHAINS)
    return agreed, sum(map(bool, kinds)) - agreed


def _bone_cost(rig: RestRig, bone: int) -> float:
    is_other, is_limb = (mentions(rig.names[bone], *words) for words in (HELPER_WORDS + _OTHER_PARTS, _LIMB_WORDS))
    return _IDLE_COST * (not rig.deforms_mesh(bone)) + _OTHER_NAME_COST * is_other - _LIMB_NAME_GAIN * is_limb


def _loose_end(rig: RestRig, upper: int, lower: int, penalty: list[float]) -> tuple[int, np.ndarray]:
    """A foot or hand that hangs from some other bone, such as the root, or else only the point where it would be."""
    point = limb_end(rig, upper, lower)
    reach = _LOOSE_REACH * float(rotations.norm(point - rig.heads[lower]))
    misses = rotations.norm(rig.heads - point) / reach
    related = {*rig.lineage(lower), *rig.descendants(lower)}
    # Of several bones at the joint, prefer one that deforms and carries others.
    costs = {
        bone: _MISS_COST * misses[bone] + penalty[bone] - _CARRIER_GAIN * bool(rig.children[bone])
        for bone in np.flatnonzero(misses < 1)[:_KEPT_ENDS].tolist()
        if bone not in related
    }
    end = min(costs, key=costs.__getitem__, default=-1)
    return end, rig.heads[end] if end >= 0 else point


def _pairs(rig: RestRig, limbs: list[Limb]) -> list[_Pair]:
    lineages = {limb.bones[0]: frozenset(rig.lineage(limb.bones[0])) for limb in limbs}
    pairs = []
    for a, b in combinations(limbs, 2):
        mismatch = sum(abs(log(one / other)) for one, other in zip(a.lengths, b.lengths, strict=True))
        if mismatch > _MOST_UNLIKE or a.bones[0] in lineages[b.bones[0]] or b.bones[0] in lineages[a.bones[0]]:
            continue
        across, length = a.points[0] - b.points[0], sum(a.lengths)
        sides = [parse(rig.names[limb.bones[0]])[0] for limb in (a, b)]
        if not _PAIR_WIDTH[0] < rotations.norm(across) / length < _PAIR_WIDTH[1] or (sides[0] and sides[0] == sides[1]):
            continue
        centre, normal = (a.points[0] + b.points[0]) / 2, rotations.normalised(across)
        reflected = b.points - 2 * np.outer((b.points - centre) @ normal, normal)
        asymmetry = min(float(rotations.norm(reflected - a.points).max()) / length, _MOST_ASYMMETRY)
        unlike = abs(len(lineages[a.bones[0]]) - len(lineages[b.bones[0]]))
        cost = (a.cost + b.cost) / 2 + _UNLIKE_COST * mismatch + _ASYMMETRY_COST * asymmetry + unlike
        cost += _MIDWAY_COST * _starts_midway(rig, a, b)
        pairs.append(_Pair(cost, (a, b), lineages[a.bones[0]] | lineages[b.bones[0]], centre, across))
    return sorted(pairs, key=lambda pair: pair.cost)[:_KEPT_PAIRS]


def _starts_midway(rig: RestRig, a: Limb, b: Limb) -> bool:
    """A limb does not start halfway along another: below a long or parallel bone that is off to the side."""
    parents = rig.parents[[a.bones[0], b.bones[0]]]
    if parents.min() < 0 or dist(*rig.heads[parents]) < _OFF_CENTRE * dist(a.points[0], b.points[0]):
        return False
    above = a.points[0] - rig.heads[parents[0]]
    share = float(rotations.norm(above)) / a.lengths[0]
    return share > (_IN_LINE_PARENT if angle(above, a.points[1] - a.points[0]) < _IN_LINE else _LONG_PARENT)


def _fork(rig: RestRig, pair: _Pair) -> int:
    return rig.common_ancestor(*(limb.bones[0] for limb in pair.limbs))


def _separate(a: _Pair, b: _Pair) -> bool:
    return not any(limb.bones[0] in other.lineage for pair, other in ((a, b), (b, a)) for limb in pair.limbs)


def _is_tall(arms: _Pair, legs: _Pair, size: float) -> bool:
    return float(rotations.norm(arms.centre - legs.centre)) + sum(legs.limbs[0].lengths) > _LEAST_HEIGHT * size


def _body_cost(rig: RestRig, arms: _Pair, legs: _Pair) -> float:
    """How unlike a body these two pairs are; infinite for an animal on all fours."""
    down = legs.centre - arms.centre
    trunk, (arm, leg) = float(rotations.norm(down)), (sum(pair.limbs[0].lengths) for pair in (arms, legs))
    stride = np.mean([limb.points[2] for limb in legs.limbs], 0) - legs.centre
    sideways = abs(rotations.normalised(arms.across) @ rotations.normalised(legs.across))
    if not _TRUNK_IN_LEGS[0] < trunk / leg < _TRUNK_IN_LEGS[1] or angle(stride, down) > _LEGS_ASTRAY:
        return np.inf
    if abs(rotations.normalised(arms.across) @ down) > _LOPSIDED * trunk or sideways < _PARALLEL:
        return np.inf
    if _starts_midway(rig, *legs.limbs) or rotations.norm(np.array([arms.across, legs.across])).max() > _WIDEST * trunk:
        return np.inf
    narrow = max(log(_NARROW * arm / rotations.norm(arms.across)), 0)
    builds = (arm, *_USUAL_ARM), (leg, *_USUAL_LEG)
    ungainly = sum(max(abs(log(own / trunk / usual)) - free, 0) for own, usual, free in builds)
    chest, pelvis = _fork(rig, arms), _fork(rig, legs)
    if min(chest, pelvis) >= 0 and chest != pelvis and rotations.norm(rig.heads[chest] - arms.centre) < trunk:
        is_far = rotations.norm(rig.heads[pelvis] - legs.centre) > trunk
        back = rig.heads[pelvis] - rig.heads[chest]
        is_level = not is_far and rotations.norm(back) > _LONG_BACK * trunk and angle(stride, back) > _BACK_LEVEL
        if is_level or chest in rig.lineage(pelvis):
            return np.inf
    misrooted = len(rig.lineage(chest)) <= len(rig.lineage(pelvis))
    return float(angle(stride, down)) + _NARROW_COST * narrow + _UNGAINLY_COST * ungainly + misrooted
