"""Finding the library poses, each under a virtual camera, that look most like 2D landmarks (section 3.3).

A 2D pose is centred and scaled to unit length, which puts it within [−1, 1]; distances between poses run from 0 to 2.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..body import rotations
from ..body.camera import orbit_rotation
from ..body.frames import Frames, chunks
from ..body.landmarks import Landmarks
from ..body.skeleton import mirrored_name
from .features import FEATURE_SETS, Query, centred_points, queries, unit_length
from .poses import Library

_SHORTLIST = 4
"""The masked search tries every view on this many poses for each neighbour asked for."""
_ROLL_WITNESSES, _ROLL_SHORTLIST = 8, 96
_UNUSUAL_GAIN = 0.6
"""A rolled or low camera is believed when it brings the nearest poses within this share of their distance."""


@dataclass(frozen=True)
class Views:
    """The virtual cameras, in degrees."""

    azimuth_step: float = 15.0
    elevation_step: float = 15.0
    lowest: float = 0.0

    @cached_property
    def angles(self) -> np.ndarray:
        """(V, 2) azimuth and elevation, in radians."""
        grid = np.meshgrid(np.arange(0, 360, self.azimuth_step), np.arange(self.lowest, 90.1, self.elevation_step))
        return np.radians(np.stack(grid, -1).reshape(-1, 2))

    @cached_property
    def rows(self) -> np.ndarray:
        """(V, 2, 3) each camera's orthographic projection."""
        return orbit_rotation(*self.angles.T)[:, :2].astype(np.float32)

    @cached_property
    def with_low_cameras(self) -> Views:
        return replace(self, lowest=-self.elevation_step * np.ceil(45 / self.elevation_step))


PAPER_VIEWS = Views()


@dataclass(frozen=True)
class Neighbours(Frames):
    """K matches for each row, the nearest first. A pose can appear under several views."""

    poses: np.ndarray
    """(F, K) rows of the library."""
    angles: np.ndarray
    """(F, K, 2) the virtual camera's azimuth and elevation, in radians."""
    distance: np.ndarray
    """(F, K)"""
    roll: np.ndarray
    """(F,) the turn of the picture, from x towards y, that was taken out before the search. Mostly 0."""

    @property
    def rotation(self) -> np.ndarray:
        """(F, K, 3, 3) from the library's world to camera space."""
        return rotations.about_z(self.roll)[:, None] @ orbit_rotation(self.angles[..., 0], self.angles[..., 1])


def _best(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest values along the last axis, in no order."""
    count = min(count, values.shape[-1])
    return np.argpartition(values, -count, -1)[..., -count:]


def _distance(cosine: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(2 - 2 * cosine, 0))


class MaskedSearch:
    """Compares 2D poses with the library on any landmarks, with no index and no stored projections.

    No view of a pose fits better than its best affine camera does, and that takes one small product to find. So it
    ranks the poses, and only the best are seen through the virtual cameras.
    """

    def __init__(self, library: Library, names: tuple[str, ...], on_hips: bool) -> None:
        basis = centred_points(library, names, on_hips)
        self.points = np.ascontiguousarray(basis.T)
        self.moments = np.ascontiguousarray(np.einsum("inp,jnp->ijp", basis, basis).T)
        for axis in range(3):
            for earlier in basis[:axis]:
                basis[axis] -= earlier * np.einsum("np,np->p", earlier, basis[axis])
            basis[axis] /= np.sqrt(np.einsum("np,np->p", basis[axis], basis[axis]) + 1e-8)
        self._basis = basis

    def shortlist(self, points: np.ndarray, count: int) -> np.ndarray:
        """(F, count) the poses that an affine camera fits best to unit-length 2D poses (F, N, 2), the best first."""
        explained = np.empty((len(points), len(self.points)), np.float32)
        for row, query in zip(explained, points, strict=True):
            parts = (query.T @ self._basis).reshape(6, -1)
            np.einsum("ap,ap->p", parts, parts, out=row)
        poses = _best(explained, count)
        return np.take_along_axis(poses, np.argsort(-np.take_along_axis(explained, poses, 1), 1), 1)

    def cosines(self, points: np.ndarray, poses: np.ndarray, views: Views) -> np.ndarray:
        """(F, M, V) between 2D poses (F, N, 2) and the projections of library poses (F, M)."""
        products = points.swapaxes(1, 2)[:, None] @ self.points[poses]
        cosines = products.reshape(-1, 6) @ views.rows.reshape(-1, 6).T
        sizes = self.moments[poses].reshape(-1, 9) @ (views.rows.swapaxes(1, 2) @ views.rows).reshape(-1, 9).T
        cosines /= np.sqrt(np.maximum(sizes, 1e-6, out=sizes), out=sizes)
        return cosines.reshape(*poses.shape, -1)

    def nearest(self, points: np.ndarray, poses: np.ndarray, views: Views, count: int) -> Neighbours:
        cosines = self.cosines(points, poses, views)
        # The best K matches come from at most K poses.
        kept = np.arange(len(poses))[:, None], _best(cosines.max(2), count)
        poses, cosines = poses[kept], cosines[kept].reshape(len(poses), -1)
        best = _best(cosines, count)
        pose, view = np.divmod(best, len(views.angles))
        distance = _distance(np.take_along_axis(cosines, best, 1))
        return _nearest_first(np.take_along_axis(poses, pose, 1), views.angles[view], distance)

    def unusual_camera(self, points: np.ndarray, poses: np.ndarray, views: Views) -> tuple[np.ndarray, np.ndarray]:
        """(F,) each: whether a rolled or low camera fits clearly better than `views` do, and its roll."""
        wide = views.with_low_cameras
        level = self.cosines(points, poses, wide)
        across = self.cosines(points[..., ::-1] * np.array([1, -1], np.float32), poses, wide)
        free = np.sqrt(level**2 + across**2)
        usual, unusual = (
            _distance(np.sort(cosines.max(2), 1)[:, -_ROLL_WITNESSES:]).mean(1)
            for cosines in (level[..., -len(views.angles) :], free)
        )
        # Among matches that are about as good, the least roll wins.
        cost = _distance(free) * (1.2 - 0.2 * level / np.maximum(free, 1e-6))
        best = np.arange(len(points)), cost.reshape(len(points), -1).argmin(1)
        roll = np.arctan2(across.reshape(len(points), -1)[best], level.reshape(len(points), -1)[best])
        return unusual < _UNUSUAL_GAIN * usual, roll


class TreeSearch:
    """The paper's kd-tree over every projection of one feature set.

    It holds half the library: a mirrored query finds the mirrored half.
    """

    def __init__(self, library: Library, names: tuple[str, ...], views: Views) -> None:
        from scipy.spatial import KDTree

        self._half, self._views = len(library) // 2, views
        self._sides = [names.index(mirrored_name(name)) for name in names]
        points = centred_points(library, names, on_hips=True).T[: self._half]

        def features(poses: np.ndarray) -> np.ndarray:
            return unit_length(np.einsum("pni,vai->pvna", poses, views.rows, optimize=True)).reshape(-1, 2 * len(names))

        # Boxes along the principal axes fit the data far more tightly than boxes along the joints' own.
        sample = features(points[:: 1 + self._half // 256]).astype(float)
        self._axes = np.linalg.eigh(sample.T @ sample)[1]
        table = np.empty((self._half, len(views.angles), 2 * len(names)))
        for rows in chunks(self._half, 128):
            table[rows] = (features(points[rows]) @ self._axes).reshape(table[rows].shape)
        self._tree: Any = KDTree(table.reshape(-1, 2 * len(names)), 64, compact_nodes=False, balanced_tree=False)
        self.nbytes = table.nbytes + self._tree.indices.nbytes

    def nearest(self, points: np.ndarray, count: int) -> Neighbours:
        both = np.stack([points, points[:, self._sides] * (-1, 1)], 1).reshape(len(points), 2, -1)
        distance, found = self._tree.query(both @ self._axes, range(1, min(count, self._tree.n) + 1))
        pose, view = np.divmod(found, len(self._views.angles))
        angles = self._views.angles[view]
        pose[:, 1] += self._half
        angles[:, 1, :, 0] = -angles[:, 1, :, 0] % (2 * np.pi)
        rows = len(points)
        return _nearest_first(pose.reshape(rows, -1), angles.reshape(rows, -1, 2), distance.reshape(rows, -1), count)


def _nearest_first(poses: np.ndarray, angles: np.ndarray, distance: np.ndarray, count: int | None = None) -> Neighbours:
    order = np.arange(len(poses))[:, None], np.argsort(distance, 1, kind="stable")[:, :count]
    return Neighbours(poses[order], angles[order], distance[order], np.zeros(len(poses)))


_masked_search = lru_cache(maxsize=2)(MaskedSearch)
_tree_search = lru_cache(maxsize=1)(TreeSearch)


def _search(
    query: Query, library: Library, count: int, views: Views, tree: bool
) -> Iterator[tuple[np.ndarray, Neighbours]]:
    masked = _masked_search(library, query.names, query.on_hips)
    count = min(count, len(library) * len(views.angles))
    for chunk in chunks(len(query.rows), 8):
        rows, points = query.rows[chunk], query.points[chunk]
        poses = masked.shortlist(points, max(_SHORTLIST * count, 4 * _ROLL_SHORTLIST))
        unusual, roll = masked.unusual_camera(points, poses[:, :_ROLL_SHORTLIST], views)
        if (usual := ~unusual).any():
            if tree:
                yield rows[usual], _tree_search(library, query.names, views).nearest(points[usual], count)
            else:
                yield rows[usual], masked.nearest(points[usual], poses[usual], views, count)
        if unusual.any():
            level = points[unusual] @ rotations.about_z(roll[unusual])[:, :2, :2].astype(np.float32)
            found = masked.nearest(level, poses[unusual], views.with_low_cameras, count)
            yield rows[unusual], replace(found, roll=roll[unusual])


def nearest_poses(
    landmarks: Landmarks,
    library: Library,
    count: int,
    features: int = 11,
    views: Views = PAPER_VIEWS,
    tree: bool = False,
) -> Neighbours:
    """The `count` best matches for each row, or all there are. `tree` asks for the kd-tree on complete rows."""
    parts: list[tuple[np.ndarray, Neighbours]] = []
    for query in queries(landmarks, features):
        is_complete = query.names == FEATURE_SETS[features] and query.on_hips
        parts += _search(query, library, count, views, tree and is_complete)
    rows, found = zip(*parts, strict=True)
    return Neighbours.concatenate(found)[np.argsort(np.concatenate(rows))]
