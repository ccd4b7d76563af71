"""Finds the bones of a rig's fingers: by their names where those say which finger they are, otherwise by structure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.hand_skeleton import FINGERS
from ...body.skeleton import SIDES
from ..rest_rig import RestRig
from .anatomy import angle, find_facing
from .bone_map import BoneMap
from .names import TWIST_WORDS, mentions, parse

# The middle finger is last, since any finger has a middle bone.
_NAMES = {
    "thumb": re.compile("thumb|pollex|親指"),
    "index": re.compile("index|pointer|forefinger|人指|人差"),
    "pinky": re.compile("pinky|pinkie|little|smallfinger|小指"),
    "ring": re.compile("(?<!sp)(?<!st)ring|薬指"),
    "middle": re.compile(r"middle|mid(\d|finger|$)|中指"),
}
_HELD_WORDS = ("weapon", "slot", "socket", "attach", "prop", "item", "sword", "shield", "gun", "dummy", "ダミー")
_NO_FINGER_WORDS = (*_HELD_WORDS, *TWIST_WORDS, "ik", "pole", "target", "sleeve", "cuff", "toe")
_FINGER_WORDS = ("finger", "mitten", "指")
_END_WORDS = ("end", "nub", "leaf", "null", "先")
_PALM_WORDS = ("carpal", "palm", "meta", "inhand")
_REACH = 2.0  # forearm lengths from the wrist, for the hands of cartoons
_BACKWARDS = 2.0  # radians: further round than any knuckle or wrist turns
_SAME_JOINT = 0.015  # forearm lengths
_IN_PALM, _DEEP_IN_PALM = 0.55, 0.45
"""A metacarpal starts at under this share of its knuckle's distance from the wrist. The second is for short chains."""
_THUMB_APART = 1.25  # how many times as far from the wrist a finger starts than a thumb does, at the least

Chain = list[int]


def with_fingers(rig: RestRig, bone_map: BoneMap) -> BoneMap:
    """The map with the fingers that can be found, unless it lists its own."""
    if bone_map.fingers is not None:
        return bone_map
    roles, fingers = bone_map.indices(rig), dict[str, tuple[str, ...]]()
    for side in (side for side in SIDES if f"{side}_hand" in roles):
        found = _Hand(rig, roles, side).fingers()
        fingers |= {f"{side}_{f}": tuple(rig.names[bone] for bone in found[f]) for f in FINGERS if found.get(f)}
    return replace(bone_map, fingers=fingers)


def finger_from(rig: RestRig, bone_map: BoneMap, side: str, first: str) -> tuple[str, ...]:
    """The bones of the finger that starts with this one."""
    hand, bone = _Hand(rig, bone_map.indices(rig), side), rig.index[first]
    onward = [each for each in rig.descendants(bone) if rig.deforms_mesh(each) or not rig.deforms_mesh(bone)]
    return tuple(rig.names[each] for each in hand.without_end(hand.longest([bone, *onward]))[:3] or [bone])


def _named_finger(name: str) -> str:
    spelled = "".join(parse(name)[1])
    return next((finger for finger, pattern in _NAMES.items() if pattern.search(spelled)), "")


class _Hand:
    def __init__(self, rig: RestRig, roles: Mapping[str, int], side: str) -> None:
        self.rig, self.roles, self.side, self.bone = rig, roles, side, roles[f"{side}_hand"]
        self.offsets = rig.heads - rig.heads[self.bone]
        self.distances = rotations.norm(self.offsets)
        self.forearm = float(self.distances[roles[f"{side}_forearm"]])

    def fingers(self) -> dict[str, Chain]:
        pool = self._candidates()
        labels = {bone: _named_finger(self.rig.names[bone]) for bone in pool}
        named = {f: self.longest([bone for bone in pool if labels[bone] == f]) for f in {*labels.values()} - {""}}
        if len(others := named.keys() - {"thumb"}) < 2:
            thumb = named.get("thumb", [])
            taken = {bone for first in thumb[:1] for bone in (first, *self.rig.descendants(first))}
            found = self._labelled(self._branches([bone for bone in pool if bone not in taken]), bool(thumb))
            # One such name among nameless fingers is a ring that is worn, or a finger's middle bone.
            if len(found.keys() - {"thumb"}) > len(others):
                named = found | ({"thumb": thumb} if thumb else {})
        return {finger: self._phalanges(chain, finger == "thumb") for finger, chain in named.items()}

    def _candidates(self) -> list[int]:
        """The deforming bones that hang from the wrist, and those near it that are named as fingers."""
        rig, mapped = self.rig, {*self.roles.values()}
        at_wrist = np.flatnonzero(self.distances < _SAME_JOINT * self.forearm).tolist()
        hanging = {bone for above in at_wrist for bone in rig.descendants(above)}
        other = self.roles.get(f"{SIDES[self.side == 'left']}_hand", self.bone)
        is_near = self.distances <= np.minimum(_REACH * self.forearm, rotations.norm(rig.heads - rig.heads[other]))
        pool, held = [], set()
        for bone in np.flatnonzero(is_near).tolist():
            name = rig.names[bone]
            if bone in hanging and (mentions(name, *_HELD_WORDS) or rig.parents[bone] in held):
                held.add(bone)
            elif rig.deforms_mesh(bone) and bone not in mapped and not mentions(name, *_NO_FINGER_WORDS):
                is_finger = mentions(name, *_FINGER_WORDS) or _named_finger(name)
                if bone in hanging or (is_finger and self._is_loose(bone)):
                    pool.append(bone)
        # A thumb may start at the wrist itself.
        return [bone for bone in pool if bone not in at_wrist or _named_finger(rig.names[bone])]

    def _is_loose(self, bone: int) -> bool:
        """Whether no other part of the body carries it, as a thigh does a skirt's middle."""
        parts = {bone: role for role, bone in self.roles.items()}
        carrier = next((parts[each] for each in self.rig.lineage(bone) if each in parts), "root")
        return carrier in ("root", f"{self.side}_forearm")

    def _paths(self, bones: Iterable[int]) -> dict[int, Chain]:
        """For each of these bones, the way to it through the others. Of several on one joint the first counts."""
        paths: dict[int, Chain] = {}
        for bone in sorted(bones):
            above = next((paths[each] for each in self.rig.lineage(bone) if each in paths), [])
            is_twin = (
                above and rotations.norm(self.offsets[bone] - self.offsets[above[-1]]) < _SAME_JOINT * self.forearm
            )
            paths[bone] = above if is_twin else [*above, bone]
        return paths

    def _merit(self, path: Chain) -> tuple[float, int]:
        """Its length, without steps backwards, as those to a knuckle's helper bones may be."""
        steps = np.diff(self.offsets[path], axis=0, prepend=np.zeros((1, 3)))
        onward = np.where(angle(steps[1:], steps[:-1]) < _BACKWARDS, rotations.norm(steps[1:]), 0)
        return float(self.distances[path[0]] + onward.sum()), len(path)

    def longest(self, bones: Iterable[int]) -> Chain:
        return max(self._paths(bones).values(), key=lambda path: (min(len(path), 3), self._merit(path)))

    def _branches(self, pool: list[int]) -> list[Chain]:
        """The chains that fan out from the hand, without the bones of the palm that they share."""
        waiting, found = sorted(self._paths(pool).values(), key=self._merit, reverse=True), list[Chain]()
        for path in waiting:
            shared = max((len({*path} & {*other}) for other in found), default=0)
            if len(path) - shared >= (2 if shared else 1) and shared <= 2:
                found.append(path)
        chains = [[b for b in path if sum(b in other for other in found) == 1] for path in found]
        most = max(map(len, chains), default=0)
        chains = [chain for chain in chains if self._is_finger(chain, may_be_one_bone=most <= 2)]
        if len(chains) == 1 == len(chains[0]) and not mentions(self.rig.names[chains[0][0]], *_FINGER_WORDS):
            return []  # a lone bone is more often a hand's tip, or there to hold things, than a mitten
        return sorted(chains, key=lambda chain: (-min(len(chain), 3), -self._merit(chain)[0]))[: len(FINGERS)]

    def _is_finger(self, chain: Chain, may_be_one_bone: bool) -> bool:
        """Beside whole fingers, a single bone is part of the palm."""
        along = -self.offsets[self.roles[f"{self.side}_forearm"]]
        if not self.without_end(chain) or (len(chain) == 1 and not may_be_one_bone):
            return False
        return bool(angle(self.offsets[chain[-1]], along) < _BACKWARDS)

    def _labelled(self, chains: list[Chain], has_thumb: bool) -> dict[str, Chain]:
        """The thumb is the chain that stands apart, and the others follow in their order across the hand."""
        if not chains:
            return {}
        knuckles = self.offsets[[(self._phalanges(chain, False) or chain)[0] for chain in chains]]
        thumb = -1 if has_thumb else self._thumb(chains, knuckles)
        others = [number for number in range(len(chains)) if number != thumb][: len(FINGERS) - 1]
        if thumb >= 0:
            side = knuckles[thumb]
        else:
            named = [bone for bone in self._candidates() if _named_finger(self.rig.names[bone]) == "thumb"]
            side = self.offsets[named[-1]] if named else -find_facing(self.rig, self.roles)[:, 1]
        middle = knuckles[others].mean(0)
        across = np.linalg.svd(knuckles[others] - middle)[2][0]
        along = rotations.normalised(middle)
        across = across * np.copysign(1, across @ (side - along * (side @ along)))
        others.sort(key=lambda number: -knuckles[number] @ across)
        labelled = dict(zip(FINGERS[1:], (chains[number] for number in others), strict=False))
        return labelled | ({"thumb": chains[thumb]} if thumb >= 0 else {})

    def _thumb(self, chains: list[Chain], knuckles: np.ndarray) -> int:
        """Its number among the chains, or −1."""
        if len(chains) < 2:
            return -1
        reaches = rotations.norm(knuckles)
        nearest = int(reaches.argmin())
        is_nearer = np.median(np.delete(reaches, nearest)) > _THUMB_APART * reaches[nearest]
        if len(chains) == 2 or (is_nearer and len(chains) < len(FINGERS)):
            return nearest
        ends = self.offsets[[chain[-1] for chain in chains]]
        gaps = np.sort(rotations.norm(knuckles[:, None] - knuckles) + rotations.norm(ends[:, None] - ends), 1)[:, 1]
        apart = int(gaps.argmax())
        is_clear = len(chains) == len(FINGERS) or gaps[apart] > _THUMB_APART * np.delete(gaps, apart).max()
        return apart if is_clear else -1

    def without_end(self, chain: Chain) -> Chain:
        return chain[:-1] if chain and mentions(self.rig.names[chain[-1]], *_END_WORDS) else chain

    def _phalanges(self, chain: Chain, is_thumb: bool) -> Chain:
        """Without a finger's metacarpal, or the bone that only marks its tip. A thumb's metacarpal is its first."""
        while len(chain) > 1 and not is_thumb and self._is_metacarpal(chain):
            chain = chain[1:]
        return self.without_end(chain)[:3]

    def _is_metacarpal(self, chain: Chain) -> bool:
        share = _IN_PALM if len(chain) > 3 else _DEEP_IN_PALM
        is_named = mentions(self.rig.names[chain[0]], *_PALM_WORDS) and len(chain) > 3
        return is_named or bool(self.distances[chain[0]] < share * self.distances[chain[1]])
