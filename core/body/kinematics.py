"""Forward kinematics, on any tree and on the canonical skeleton."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .parts import PART_POINTS
from .skeleton import BODY, PARENTS, Skeleton, offset_basis
from .surface import SUPPORT_POINTS, SUPPORTS
from .vocabulary import LANDMARKS

_POINTS = (
    LANDMARKS
    | PART_POINTS
    | {name: (each.bone, each.centre) for name, each in zip(SUPPORT_POINTS, SUPPORTS.values(), strict=True)}
)


@lru_cache(maxsize=16)
def _leaps(parents: tuple[int, ...]) -> list[np.ndarray]:
    """Each bone's parent, then its ancestor two up, four up and so on. Above the roots is one more bone, at −1."""
    leaps, above = [], np.array([*parents, -1])
    while (above >= 0).any():
        leaps.append(above)
        above = above[above]
    return leaps


def _one_to_world(local: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """For one pose, where the number of calls is all the cost: each product doubles the chains that are done."""
    world = np.concatenate([local, np.eye(local.shape[-1], dtype=local.dtype)[None]])
    for above in _leaps(tuple(parents.tolist())):
        world = world.take(above, 0) @ world
    return world[:-1]


def to_world(local: np.ndarray, parents: np.ndarray = PARENTS) -> np.ndarray:
    """Chain matrices (..., B, n, n) down a tree whose parents (−1 for none) come before their children.

    With 3 × 3 matrices this gives rotations; with 4 × 4 ones, positions too.
    """
    if local.size == len(parents) * local.shape[-1] ** 2:
        return _one_to_world(local.reshape(local.shape[-3:]), parents).reshape(local.shape)
    world = local.copy()
    for bone, parent in enumerate(parents.tolist()):
        if parent >= 0:
            np.matmul(world[..., parent, :, :], local[..., bone, :, :], out=world[..., bone, :, :])
    return world


def to_local(world: np.ndarray, parents: np.ndarray = PARENTS) -> np.ndarray:
    """The inverse of `to_world`, for rotations (..., B, 3, 3)."""
    local = np.ascontiguousarray(world[..., parents, :, :].swapaxes(-1, -2)) @ world
    local[..., parents < 0, :, :] = world[..., parents < 0, :, :]
    return local


@dataclass(frozen=True)
class BodyPoints:
    """Points fixed to bones.

    Each point is the root plus a sum of terms, `lengths[l] · world[b] @ vector`, one for each offset on the way to it.
    """

    bones: np.ndarray
    """(N,) the bone that carries each point."""
    term_bones: np.ndarray
    term_lengths: np.ndarray
    membership: np.ndarray
    """(N, T): 1 where a term is part of a point."""
    vectors: np.ndarray
    """(T, 3) at rest."""

    @classmethod
    def fixed_to(cls, skeleton: Skeleton, bones: np.ndarray, bases: np.ndarray) -> BodyPoints:
        """From each point's bone (N,) and its offset as a linear map of the lengths (N, L, 3)."""
        terms: dict[tuple[int, int, tuple[float, ...]], set[int]] = {}
        for point, (bone, basis) in enumerate(zip(bones, bases, strict=True)):
            path = [
                (skeleton.parents[link], skeleton.offset_basis[link]) for link in np.flatnonzero(skeleton.lineage[bone])
            ]
            for carrier, offset in [*path, (bone, basis)]:
                for length in np.flatnonzero(offset.any(1)):
                    terms.setdefault((carrier, length, tuple(offset[length])), set()).add(point)
        term_bones, term_lengths = (np.array([term[part] for term in terms], int) for part in (0, 1))
        vectors = np.array([term[2] for term in terms], np.float32).reshape(-1, 3)
        membership = np.zeros((len(bones), len(terms)), np.float32)
        for term, points in enumerate(terms.values()):
            membership[list(points), term] = 1
        return cls(bones, term_bones, term_lengths, membership, vectors)

    def turned_vectors(self, world: np.ndarray) -> np.ndarray:
        """(..., T, 3): each term for a length of one."""
        count, poses = len(self.vectors), world.reshape(-1, *world.shape[-3:])
        rows = poses.swapaxes(0, 1)[self.term_bones].reshape(count, 3 * len(poses), 3)  # training passes tensors
        turned = (rows @ self.vectors[..., None]).reshape(count, len(poses), 3)
        return turned.swapaxes(0, 1).reshape(*world.shape[:-3], count, 3)

    def positions(self, world: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """(..., N, 3) from the root, given world rotations (..., B, 3, 3) and lengths (..., L)."""
        return self.membership @ (self.turned_vectors(world) * lengths[..., self.term_lengths, None])


@lru_cache(maxsize=128)
def body_points(names: tuple[str, ...], skeleton: Skeleton = BODY, with_heads: bool = False) -> BodyPoints:
    """The named landmarks, centres of supports and ends of parts, and then perhaps every bone's head."""
    points = [(skeleton.points or _POINTS)[name] for name in names]
    points += [(bone, {}) for bone in skeleton.names * with_heads]
    bones = np.array([skeleton.index[bone] for bone, _ in points])
    bases = np.stack([offset_basis(offset, skeleton.length_names) for _, offset in points])
    return BodyPoints.fixed_to(skeleton, bones, bases)
