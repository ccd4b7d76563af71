"""Undoes the stretch of IK chains that always start from their rest pose, as Rigify's do.

Blender's solver shortens such a chain by a few percent on the way to a near target, and so bends it too little. Scaling
the chain's first control makes up for that. How much is measured on the rig itself, in a dozen trial poses.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import HINGE_AXES
from ..keys.mechanism import Mechanism
from ..mapping.anatomy import LIMBS, REST_DIRECTIONS, Anatomy, angle
from .controls import Control

_TRIAL_FLEXIONS = np.radians([1, 1, 1, 1, 1, 12, 20, 35, 60, 90, 125, 160])
TRIAL_SCALES = np.array([0.93, 0.97, 0.983, 0.992, 1, 1, 1, 1, 1, 1, 1, 1])


@dataclass(frozen=True)
class StretchyChain:
    upper: int
    lower: int
    hinge: int
    """The canonical forearm or shin."""
    flexions: np.ndarray
    scales: np.ndarray
    """The scale of `upper` that gives each of the flexions."""

    def scale_for(self, motion: Motion) -> np.ndarray:
        """(F,)."""
        flexion = rotations.twist_angle(motion.wxyz[:, self.hinge], HINGE_AXES[self.hinge])
        return np.interp(flexion, self.flexions, self.scales)

    def measured(self, mechanism: Mechanism, poses: np.ndarray) -> StretchyChain:
        """From the bones' matrices (T, B, 4, 4) in the trial poses, with `upper` at `TRIAL_SCALES`."""
        rig = mechanism.rig
        a, b = (rotations.norm(rig.tails[bone] - rig.heads[bone]) for bone in (self.upper, self.lower))
        reached = angle(poses[:, self.upper, :3, 1], poses[:, self.lower, :3, 1])
        asked, given = (np.sqrt(a * a + b * b + 2 * a * b * np.cos(each)) for each in (_TRIAL_FLEXIONS, reached))
        if np.abs(reached - _TRIAL_FLEXIONS).max() > 0.5:
            return self
        return replace(self, flexions=np.maximum.accumulate(reached), scales=TRIAL_SCALES * given / asked)


def stretchy_chains(mechanism: Mechanism, controls: Mapping[int, Control]) -> list[StretchyChain]:
    """As yet unmeasured. A chain whose own bones are keyed starts at the solution, and needs no help."""
    found = {}
    for _, chain, bones in mechanism.ik_chains():
        if chain.stretches and len(bones) == 2 and bones[0] not in controls and bones[1] in controls:
            hinges = LIMBS[LIMBS[:, 0] == controls[bones[1]].node, 1]
            if len(hinges) and not mechanism.settings[bones[1]].locked_scale:
                found[bones[1]] = StretchyChain(bones[1], bones[0], int(hinges[0]), np.zeros(1), np.ones(1))
    return list(found.values())


def trial_poses(anatomy: Anatomy) -> Motion:
    """Each limb is twisted by a quarter turn, where the stretch is about average."""
    motion, upper, lower = Motion.rest(len(TRIAL_SCALES)), LIMBS[:, 0], LIMBS[:, 1]
    twist = rotations.from_rotvec(REST_DIRECTIONS[upper] * np.pi / 2)
    motion.wxyz[:, upper] = rotations.multiply(rotations.from_matrix(anatomy.rest[upper]), twist)
    motion.wxyz[:, lower] = rotations.from_rotvec(_TRIAL_FLEXIONS[:, None, None] * HINGE_AXES[lower])
    return motion
