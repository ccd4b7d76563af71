"""A motion as a function of a parameter vector, with the analytic Jacobian of its landmarks."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from ..blas import product
from ..body import rotations
from ..body.kinematics import BodyPoints, landmark_points, to_world
from ..body.motion import Motion
from ..body.skeleton import BONE_NAMES, ELBOWS_AND_KNEES, HINGE_AXES, IS_HINGE, LENGTH_NAMES, LINEAGE, MAX_FLEXION


class Articulation:
    """The changes to a pose that move the named landmarks.

    The parameters are a shift of the root (3), one turn for each free axis, then a change to each length (L). A
    bone's turn θ multiplies its local rotation by the quaternion along (1, θ / 2), which is θ radians when small.
    """

    def __init__(self, names: tuple[str, ...], locked: frozenset[str] = frozenset()) -> None:
        self.points: BodyPoints = landmark_points(names)
        free = [bone for bone in np.unique(self.points.term_bones) if BONE_NAMES[bone] not in locked]
        # The pelvis has no length of its own, yet it turns everything.
        free = sorted({*free, *([] if "hips" in locked else [0])})
        turns = [(bone, axis) for bone in free for axis in ([HINGE_AXES[bone]] if IS_HINGE[bone] else np.eye(3))]
        self.turn_bones = np.array([bone for bone, _ in turns], int)
        self.turn_axes = np.array([axis for _, axis in turns], np.float32).reshape(-1, 3)
        self.turns = slice(3, 3 + len(turns))
        self.lengths = slice(self.turns.stop, self.turns.stop + len(LENGTH_NAMES))
        self.size = self.lengths.stop
        half_turns = np.zeros((len(turns), len(BONE_NAMES), 3), np.float32)
        half_turns[range(len(turns)), self.turn_bones] = self.turn_axes / 2
        self._half_turns = half_turns.reshape(len(turns), len(BONE_NAMES) * 3)
        # A point's lever about a bone is the sum of its terms on that bone and the bones below it.
        below = LINEAGE[self.points.term_bones][:, self.turn_bones]
        self._levers = self._summing(below)
        self._stretches = self._summing(self.points.term_lengths[:, None] == np.arange(len(LENGTH_NAMES)))

    def _summing(self, belongs: np.ndarray) -> np.ndarray:
        """(T, N · K): adds up, for each point and each of K parameters, the terms (T, K) that belong to both."""
        return (self.points.membership.T[:, :, None] * belongs[:, None, :]).reshape(len(belongs), -1)

    def _gibbs(self, x: np.ndarray) -> np.ndarray:
        return (x[:, self.turns] @ self._half_turns).reshape(len(x), -1, 3)

    def apply(self, start: Motion, x: np.ndarray) -> Motion:
        """`start` changed by the parameters x (F, D)."""
        gibbs = self._gibbs(x)
        turn = rotations.normalised(np.concatenate([np.ones_like(gibbs[..., :1]), gibbs], -1))
        return Motion(start.root + x[:, :3], rotations.multiply(start.wxyz, turn), start.lengths + x[:, self.lengths])

    def linearise(self, start: Motion, x: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
        """The landmarks (F, N, 3) at x, and a function that gives their Jacobian (F, N, 3, D)."""
        motion = self.apply(start, x)
        world = to_world(rotations.to_matrix(motion.wxyz))
        vectors = self.points.turned_vectors(world)
        terms = vectors * motion.lengths[:, self.points.term_lengths, None]
        positions = motion.root[:, None] + self.points.membership @ terms

        def summed(values: np.ndarray, table: np.ndarray) -> np.ndarray:
            rows = values.transpose(2, 0, 1).reshape(-1, len(table))
            return product(rows, table).reshape(3, *positions.shape[:2], -1)

        @cache
        def jacobian() -> np.ndarray:
            gibbs = self._gibbs(x)[:, self.turn_bones]
            local = self.turn_axes - rotations.apply(rotations.skew(gibbs), self.turn_axes)
            axes = rotations.apply(world[:, self.turn_bones], local / (1 + rotations.dot(gibbs, gibbs))[..., None])
            axes = np.ascontiguousarray(axes.transpose(2, 0, 1))[:, :, None]
            levers = summed(terms, self._levers)
            result = np.empty((3, *positions.shape[:2], self.size), positions.dtype)
            result[..., :3] = np.eye(3)[:, None, None]
            for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
                np.subtract(axes[j] * levers[k], axes[k] * levers[j], out=result[i, ..., self.turns])
            result[..., self.lengths] = summed(vectors, self._stretches)
            return result.transpose(1, 2, 0, 3)

        return positions, jacobian

    def bounds(self, start: Motion) -> tuple[np.ndarray, np.ndarray]:
        """Lowest and highest parameters (F, D): elbows and knees flex one way only, and no length halves."""
        lower = np.full((len(start), self.size), -np.inf, start.wxyz.dtype)
        upper = -lower
        columns = np.flatnonzero(np.isin(self.turn_bones, ELBOWS_AND_KNEES))
        flexion = rotations.twist_angle(start.wxyz[:, self.turn_bones[columns]], self.turn_axes[columns])
        lower[:, 3 + columns] = 2 * np.tan(-flexion.clip(max=3) / 2)
        upper[:, 3 + columns] = 2 * np.tan((MAX_FLEXION - flexion).clip(max=3) / 2)
        lower[:, self.lengths] = -np.maximum(start.lengths / 2, 0.04)
        return lower, upper


@lru_cache(maxsize=64)
def articulation(names: tuple[str, ...], locked: frozenset[str] = frozenset()) -> Articulation:
    """A shared `Articulation`, since building one takes longer than a solve."""
    return Articulation(names, locked)
