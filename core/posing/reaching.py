"""Posing with no picture: one joint goes where it is dragged, and what carries weight stays."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.edits import Back
from ..body.motion import Motion
from ..body.skeleton import ARMS, BODY, BONE_INDEX, HINGE_AXES, LEGS, LINEAGE, MAX_FLEXION
from ..body.surface import SUPPORT_BONES, SUPPORT_POINTS
from ..body.vocabulary import LANDMARKS
from ..editing.checking import back_of
from ..fit.parameters import Limits, Scene
from ..fit.problem import fit
from ..fit.terms.point_target import PointTarget
from ..fit.terms.pose_prior import PosePrior

_CHAINS = np.concatenate([ARMS, LEGS])
"""(4, 3) the upper, lower and end bone of each limb."""
_SPINE = BODY.of_kind("spine")
_GIVE = PosePrior(
    tuple(np.radians(BODY.per_bone(30, hips=3, spine=4, neck=5, head=3, clavicle=4, hand=5, foot=10, toe=10))),
    spreads={"root": 0.015},
)
"""Limbs give way long before the trunk does, and the back bends before the hips move."""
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

    def joint_to(self, joint: str, target: np.ndarray) -> Motion:
        if joint == "pelvis":
            return self._planted(replace(self.start, root=target[None]))
        bone, motion, resting = BONE_INDEX[LANDMARKS[joint][0]], self.start, self.resting
        resting = resting & (bone != SUPPORT_BONES)
        is_free = BODY.names[bone] not in self.locked
        if bone in _CHAINS[:, 2]:
            # The whole limb lets go of the floor.
            resting = resting & ~LINEAGE[SUPPORT_BONES, BODY.parents[bone]]
            motion = limb_reaching(motion, bone, target) if is_free else motion
        elif bone in _CHAINS[:, 1] and is_free:
            # An elbow or knee swings about its limb's root, and pulls no further.
            motion = _aimed(motion, BODY.parents[bone], bone, target)
            if not LINEAGE[SUPPORT_BONES[resting], bone].any():
                return motion
            target = motion.bone_heads()[0, bone]
        left = target - (at := motion.joints((joint,))[0, 0])
        if (gap := np.linalg.norm(left)) < _HELD and bone in _CHAINS[:, 2]:
            return motion
        held = tuple(name for name, rests in zip(SUPPORT_POINTS, resting, strict=True) if rests)
        targets = self.start.joints((*held, joint))
        targets[0, -1] = at + left * _FARTHEST_PULL / max(float(gap), _FARTHEST_PULL)
        weights = np.full_like(targets, 1 / _HELD)
        weights[0, -1] = 1 / _PULLED
        terms = [_GIVE, PointTarget((*held, joint), targets, weights)]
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
        wxyz[0, _SPINE] = rotations.from_rotvec(rotations.to_rotvec(wxyz[0, _SPINE]) + turn / len(_SPINE))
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
