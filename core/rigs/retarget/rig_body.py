"""A rig's body, with its own proportions, put into canonical poses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...body import rotations
from ...body.kinematics import BodyPoints
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, OFFSET_BASIS, PARENTS
from ..mapping.anatomy import ARMS, CLAVICLES, HEAD, LEGS, NECK, SPINE, Anatomy, leg_length
from ..rest_rig import RestRig

HIP_CENTRE = OFFSET_BASIS[LEGS[:, 0]].mean(0)


@dataclass(frozen=True, eq=False)
class RigBody:
    """A tree of nodes in body space: the canonical bones, then the bones of the rig's own spine and neck."""

    anatomy: Anatomy
    bones: np.ndarray
    """(N,) the rig's bone for each node, or −1."""
    parents: np.ndarray
    points: np.ndarray
    """(N, 3) at rest."""
    blends: np.ndarray
    """(N − C, C) the share of each canonical bone in the turn of a spine or neck node."""
    lineage: np.ndarray
    """(N, N): 1 where the second node is the first or an ancestor."""

    @classmethod
    def of(cls, rig: RestRig, anatomy: Anatomy, stiff_neck: bool = False) -> RigBody:
        """With `stiff_neck`, the whole neck turns as one, for a rig that has one control for it."""
        count, spine, neck = len(BONE_NAMES), len(anatomy.spine), len(anatomy.neck)
        bones = np.array([*anatomy.bones, *anatomy.spine, *anatomy.neck], int)
        column = [0, *range(count, len(bones))]
        parents = np.array([*PARENTS, *column[:-1]], int)
        parents[CLAVICLES], parents[HEAD] = column[spine], column[-1]
        for clavicle, arm in zip(CLAVICLES, ARMS[:, 0], strict=True):
            parents[arm] = clavicle if bones[clavicle] >= 0 else column[spine]
        points = np.concatenate([anatomy.heads, np.zeros((spine + neck, 3))])
        points[bones >= 0] = rig.heads[bones[bones >= 0]] @ anatomy.facing
        points[0] = anatomy.heads[LEGS[:, 0]].mean(0)

        # Places along the canonical column: 0 is the hips, 3 the chest and 6 the head.
        in_neck = np.full(neck, 0.5) if stiff_neck else (np.arange(neck) + 0.5) / max(neck, 1)
        pelvis, chest = anatomy.heads[[0, NECK[0]], 2]
        heights = (points[count : count + spine, 2] - pelvis) / (chest - pelvis)
        in_spine = np.append(0.5 + 1.5 * (heights[:-1] + heights[1:]), 3)[:spine].round(2)
        in_spine = in_spine.clip(0, np.linspace(1.5, 3, spine + 1)[1:])
        places = np.concatenate([in_spine, 3.5 + 2 * in_neck])
        blends = np.zeros((len(places), count))
        blends[:, [0, *SPINE, *NECK, HEAD]] = np.maximum(1 - np.abs(places[:, None] - np.arange(7)), 0)

        lineage = np.eye(len(bones))
        for node in (*range(count, len(bones)), *range(1, count)):
            lineage[node] += lineage[parents[node]]
        return cls(anatomy, bones, np.maximum(parents, 0), points, blends, lineage)

    @property
    def chest(self) -> int:
        return int(self.parents[CLAVICLES[0]])

    def scale(self, lengths: np.ndarray) -> np.ndarray:
        """The rig's units to a metre of a body with these lengths (..., L)."""
        return self.anatomy.leg / leg_length(lengths)

    def pose(self, motion: Motion) -> tuple[np.ndarray, np.ndarray]:
        """Each node's turn from rest (N, F, 3, 3) and its position (N, F, 3), from the floor under the pelvis."""
        world = motion.world_rotations().swapaxes(0, 1)
        count, frames = world.shape[:2]
        turns = np.empty((len(self.bones), frames, 3, 3))
        turns[:count] = (world.reshape(count, -1, 3) @ self.anatomy.rest.swapaxes(1, 2)).reshape(world.shape)
        blended = (self.blends @ world.reshape(count, -1)).reshape(-1, frames, 3, 3)
        turns[count:] = rotations.frame(blended[..., 0], blended[..., 1])
        hip_centre = motion.root + rotations.apply(world[0], motion.lengths @ HIP_CENTRE)
        offsets = self._nodes.positions(turns.swapaxes(0, 1), np.ones(1)).swapaxes(0, 1)
        return turns, offsets + hip_centre * self.scale(motion.lengths)[:, None]

    @cached_property
    def _nodes(self) -> BodyPoints:
        steps, count = self.points - self.points[self.parents], len(self.bones)
        return BodyPoints(np.arange(count), self.parents, np.zeros(count, int), self.lineage, steps)

    def canonical_spine(self, world: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """(F, 3, 3, 3) the spine nearest to that in `world` (F, C, 3, 3) that turns the rig's so (F, S, 3, 3)."""
        blends, world = self.blends[: turns.shape[1]], world.copy()
        for _ in range(4 * bool(len(blends))):
            blended = np.einsum("sc,fcij->fsij", blends, world)
            misses = turns - rotations.frame(blended[..., 0], blended[..., 1])
            spine = world[:, SPINE] + np.einsum("cs,fsij->fcij", np.linalg.pinv(blends[:, SPINE], 0.1), misses)
            world[:, SPINE] = rotations.frame(spine[..., 0], spine[..., 1])
        return world[:, SPINE]
