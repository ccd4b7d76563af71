"""Posing with no picture: one joint goes where it is dragged, and what carries weight stays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.edits import Back, Touch
from ..body.motion import Motion
from ..body.parts import PARTS
from ..body.skeleton import ARMS, BODY, BONE_INDEX, HINGE_AXES, LEGS, LINEAGE, MAX_FLEXION, SPINE, STATURE
from ..body.surface import SUPPORT_BONES, SUPPORT_POINTS
from ..body.vocabulary import LANDMARKS, both_sides
from ..editing.checking import back_of
from ..editing.table import EditTable
from ..editing.terms import touch_terms
from ..fit.parameters import Limits, Scene
from ..fit.problem import fit
from ..fit.terms.collision import Collision, overlaps
from ..fit.terms.point_target import PointTarget
from ..fit.terms.pose_prior import PosePrior
from .edit_rules import JOINT_OF

_CHAINS = np.concatenate([ARMS, LEGS])
"""(4, 3) the upper, lower and end bone of each limb."""
_AT_EASE = np.array([(0.7, 0.25, -0.7), (-0.7, 0.25, -0.7), (0.3, -1, 0.6), (-0.3, -1, 0.6)])
"""Where each one's elbow or knee points if it can, in the axes of its one of `_TRUNKS`."""
_TRUNKS = [BONE_INDEX[name] for name in ("spine_upper", "spine_upper", "hips", "hips")]
_EASING = (0.1, 0.5)
"""In metres. A hand or foot that goes less far leaves its elbow or knee as the animator had it."""
_CLASPED = 0.33
"""In metres in front of the chest, where hands meet that cannot reach each other."""
_ACROSS_CHEST = (-0.12, -0.4, -0.35), (0.12, -0.17, 0.1)
"""In metres and the chest's axes: the box in which a wrist starts for the other arm, which comes to meet it."""
_GIVE = PosePrior(
    tuple(np.radians(BODY.per_bone(30, hips=3, spine=4, neck=5, head=3, clavicle=4, hand=5, foot=10, toe=10))),
    spreads={"root": 0.015},
)
"""Limbs give way long before the trunk does, and the back bends before the hips move."""
_REACHING = PosePrior(tuple(np.radians(BODY.per_bone(20, clavicle=5, hand=30))))
_SOLID = 0.005
"""In metres, how far an arm may sink into the trunk on its way to a touch."""
_HELD, _PULLED = 0.001, 0.004
"""In metres, the errors of what carries weight and of the dragged joint. Feet outlast a hand's pull."""
_FARTHEST_PULL = 0.6
"""In metres beyond a limb's reach. No more can be had by leaning."""
_LIMITS = Limits(iterations=6, enough=0.02)
_LAP = 0.4
"""In metres, how far the feet are in front of the seat once it has come down as far."""


def _turned_to(motion: Motion, bone: int, world: np.ndarray) -> Motion:
    """With one bone's rotation in the world set to (3, 3)."""
    parent, wxyz = motion.skeleton.parents[bone], motion.wxyz.copy()
    wxyz[0, bone] = rotations.from_matrix(motion.world_rotations()[0, parent].T @ world if parent >= 0 else world)
    return replace(motion, wxyz=wxyz)


def _aimed(motion: Motion, bone: int, follower: int, target: np.ndarray) -> Motion:
    """With a bone swung so that the head of one further down lies towards the target."""
    heads = motion.bone_heads()[0]
    swing = rotations.swing(heads[follower] - heads[bone], target - heads[bone])
    return _turned_to(motion, bone, swing @ motion.world_rotations()[0, bone])


def _flexed(motion: Motion, hinge: int, angle: float) -> Motion:
    wxyz = motion.wxyz.copy()
    wxyz[0, hinge] = rotations.from_rotvec(HINGE_AXES[hinge] * angle)
    return replace(motion, wxyz=wxyz)


def limb_reaching(motion: Motion, end: int, target: np.ndarray) -> Motion:
    """With the head of a hand or foot bone as near to the target as its own limb can bring it."""
    upper, lower, _ = _CHAINS[_CHAINS[:, 2] == end][0]
    heads = motion.bone_heads()[0]
    first, second = rotations.norm(np.diff(heads[[upper, lower, end]], axis=0))
    cosine = (np.sum((target - heads[upper]) ** 2) - first**2 - second**2) / (2 * first * second)
    return _aimed(_flexed(motion, lower, min(np.arccos(np.clip(cosine, -1, 1)), MAX_FLEXION)), upper, end, target)


def _swivelled(motion: Motion, end: int, share: float) -> Motion:
    """With a limb's elbow or knee turned this share of the way to where it is at ease. Its end stays."""
    row = _CHAINS[:, 2].tolist().index(end)
    upper, heads, world = _CHAINS[row, 0], motion.bone_heads()[0], motion.world_rotations()[0]
    axis, hinge = rotations.normalised(heads[end] - heads[upper]), world[upper] @ HINGE_AXES[_CHAINS[row, 1]]
    # The hinge tells which way the joint points, also on a straight limb.
    now, trunk = rotations.cross(axis, hinge), world[_TRUNKS[row]]
    # A limb that reaches across the body passes in front of it.
    across = max(-(axis @ trunk)[0] * np.sign(_AT_EASE[row, 0]) - 0.3, 0)
    wanted = trunk @ (_AT_EASE[row] - (0, 2 * across, 0))
    angle = np.arctan2(rotations.cross(now, wanted) @ axis, now @ wanted)
    return _turned_to(motion, upper, rotations.to_matrix(rotations.from_rotvec(share * angle * axis)) @ world[upper])


def _overlap(motion: Motion) -> float:
    return float(overlaps(motion.joints(), motion.lengths @ STATURE)[0].max())


@dataclass(frozen=True)
class Reach:
    """Changes to one pose. None depends on the one before, so a drag that comes back restores the pose."""

    start: Motion
    resting: np.ndarray
    """(K,) the supports that carry weight."""
    locked: frozenset[str] = frozenset()

    def _planted(self, motion: Motion, shift: np.ndarray | float = 0.0) -> Motion:
        """With the hands and feet that carry weight back where they were, and turned as they were."""
        heads, world = self.start.bone_heads()[0], self.start.world_rotations()[0]
        for end in _CHAINS[:, 2]:
            if LINEAGE[SUPPORT_BONES[self.resting], end].any() and BODY.names[end] not in self.locked:
                motion = _turned_to(limb_reaching(motion, end, heads[end] + shift), end, world[end])
        return motion

    def ends_to(self, targets: Mapping[str, np.ndarray]) -> Motion:
        """With wrists and ankles as near to these places as their own limbs can bring them."""
        motion, heads = self.start, self.start.bone_heads()[0]
        for joint, target in targets.items():
            if (name := LANDMARKS[joint][0]) not in self.locked:
                share = np.interp(np.linalg.norm(target - heads[end := BONE_INDEX[name]]), _EASING, (0, 1))
                motion = _swivelled(limb_reaching(motion, end, target), end, float(share))
        return motion

    def touching(self, touch: Touch, step: np.ndarray) -> Motion:
        """With a hand or foot that is about this step from a touch brought to it, round the body. Only limbs move."""
        if not (joint := JOINT_OF.get(touch.part, "")).endswith(("wrist", "ankle")):
            return self.start
        target = self.start.joints((joint,))[0, 0] + step
        own, other = PARTS[touch.part].group, PARTS[touch.other].group
        if other.endswith("arm") and own.endswith("arm") and not touch.other.endswith("hand"):
            axes, chest = self.start.world_rotations()[0, _TRUNKS[0]], self.start.joints(("chest",))[0, 0]
            target = chest + axes @ np.clip((target - chest) @ axes, *_ACROSS_CHEST)
        motion = self.ends_to({joint: target})
        if {touch.part, touch.other} == set(both_sides("hand")) and not np.allclose(
            motion.joints((joint,)), target, atol=0.05
        ):
            motion = self._clasped()
        free = {*BODY.groups[own], *BODY.groups[other] * other.endswith("arm")}
        limits = replace(_LIMITS, free=(), locked=self.locked | set(BODY.names) - free, iterations=12)
        terms = [_REACHING, Collision(_SOLID), *touch_terms(EditTable.of([touch], np.zeros(1)), motion)]
        return fit(Scene(motion), terms, limits).scene.motion

    def _clasped(self) -> Motion:
        """With the wrists side by side in front of the chest."""
        axes, wrists = self.start.world_rotations()[0, _TRUNKS[0]], both_sides("wrist")
        chest = self.start.joints(("chest",))[0, 0]
        height = ((self.start.joints(wrists)[0].mean(0) - chest) @ axes)[2].clip(-0.3, -0.1)
        places = chest + np.array([(side * 0.05, -_CLASPED, height) for side in (1, -1)]) @ axes.T
        motion = self.ends_to(dict(zip(wrists, places, strict=True)))
        for hand, side in zip(ARMS[:, 2], (1, -1), strict=True):
            # Each hand goes on from its forearm, with its palm to the other.
            along = motion.world_rotations()[0, BODY.parents[hand], :, 0]
            motion = _turned_to(motion, hand, rotations.frame(along, rotations.cross(side * axes[:, 0], along)))
        return motion

    def joint_to(self, joint: str, target: np.ndarray) -> Motion:
        if joint == "pelvis":
            return self._planted(replace(self.start, root=target[None]))
        bone, motion, resting = BONE_INDEX[LANDMARKS[joint][0]], self.start, self.resting
        resting = resting & (bone != SUPPORT_BONES)
        is_free = BODY.names[bone] not in self.locked
        if bone in _CHAINS[:, 2]:
            # The whole limb lets go of the floor.
            resting = resting & ~LINEAGE[SUPPORT_BONES, BODY.parents[bone]]
            motion = self.ends_to({joint: target})
        elif bone in _CHAINS[:, 1] and is_free:
            # An elbow or knee swings about its limb's root, and pulls no further.
            motion = _aimed(motion, BODY.parents[bone], bone, target)
            if not LINEAGE[SUPPORT_BONES[resting], bone].any():
                return motion
            target = motion.bone_heads()[0, bone]
        left = target - (at := motion.joints((joint,))[0, 0])
        gap = np.linalg.norm(left)
        if gap < _HELD and bone in _CHAINS[:, 2] and _overlap(motion) <= _overlap(self.start):
            return motion
        held = tuple(name for name, rests in zip(SUPPORT_POINTS, resting, strict=True) if rests)
        targets = self.start.joints((*held, joint))
        targets[0, -1] = at + left * _FARTHEST_PULL / max(float(gap), _FARTHEST_PULL)
        weights = np.full_like(targets, 1 / _HELD)
        weights[0, -1] = 1 / _PULLED
        terms = [_GIVE, Collision(), PointTarget((*held, joint), targets, weights)]
        return fit(Scene(motion), terms, replace(_LIMITS, locked=self.locked)).scene.motion

    def seated(self, pelvis: np.ndarray) -> Motion:
        """With the pelvis taken to a seat. The feet come along, and someone who stood puts them in front."""
        step, front = pelvis - self.start.root[0], -self.start.world_rotations()[0, 0, :, 1] * (1, 1, 0)
        shift = step * (1, 1, 0) + rotations.normalised(front) * np.clip(-step[2], 0, _LAP)
        return self._planted(replace(self.start, root=pelvis[None]), shift)

    def straightened(self, limb: str) -> Motion:
        """It keeps the direction from its root to its end."""
        upper, lower, end = next(chain for chain in _CHAINS if BODY.bones[chain[0]].group == limb)
        return _aimed(_flexed(self.start, lower, 0), upper, end, self.start.bone_heads()[0, end])

    def curved(self, back: Back) -> Motion:
        """The hips turn back by half of the change, so that the chest stays over them."""
        arch, bend = back_of(self.start)[0]
        turn = np.radians([arch - back.arch, back.bend - bend, 0])
        wxyz, world = self.start.wxyz.copy(), self.start.world_rotations()[0]
        wxyz[0, SPINE] = rotations.from_rotvec(rotations.to_rotvec(wxyz[0, SPINE]) + turn / len(SPINE))
        wxyz[0, 0] = rotations.multiply(wxyz[0, 0], rotations.from_rotvec(-turn / 2))
        motion = replace(self.start, wxyz=wxyz)
        for thigh in LEGS[:, 0]:
            motion = _turned_to(motion, thigh, world[thigh])
        # The hips stay over the feet, and neither leg has further to reach.
        drifts = (motion.bone_heads() - self.start.bone_heads())[0, LEGS[:, 0]]
        return self._planted(replace(motion, root=motion.root - (*drifts[:, :2].mean(0), drifts[:, 2].max())))


def mirrored_in_place(motion: Motion) -> Motion:
    """Left for right, with the middle of the feet where it was."""
    flipped = motion.mirrored()
    shift = (motion.bone_heads() - flipped.bone_heads())[:, LEGS[:, 2]].mean(1) * (1, 1, 0)
    return replace(flipped, root=flipped.root + shift)
