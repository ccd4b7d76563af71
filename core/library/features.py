"""Which landmarks a search compares, and where it centres them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..body.landmarks import Landmarks
from ..body.vocabulary import MAIN_LANDMARKS, both_sides
from ..errors import InputError
from .poses import Library

FEATURE_SETS = {
    5: ("head", *both_sides("wrist", "ankle")),
    7: ("head", *both_sides("shoulder", "wrist", "ankle")),
    9: ("head", *both_sides("elbow", "wrist", "knee", "ankle")),
    11: ("head", *both_sides("shoulder", "elbow", "wrist", "knee", "ankle")),
    14: MAIN_LANDMARKS,
}
"""Figure 2c of Yasin and Krüger, by size."""

HIPS = both_sides("hip")
# One or two points for each part: a face or a hand must not outvote the limbs.
STAND_INS = (*MAIN_LANDMARKS, "pelvis", "chest", "nose", "head_top", *both_sides("ear", "toe", "big_toe"))


def landmarks_in_use(landmarks: Landmarks, features: int) -> np.ndarray:
    """(F, N) the feature set where a row has all of it, and otherwise whatever the row has in its place."""
    if features not in FEATURE_SETS:
        raise InputError(f"there is no feature set of {features} joints; the sizes are {list(FEATURE_SETS)}")
    seen = landmarks.weights > 0
    in_set, stand_ins = (seen & np.isin(landmarks.names, names) for names in (FEATURE_SETS[features], STAND_INS))
    in_set &= in_set.sum(1, keepdims=True) == features
    for preferred in (stand_ins, in_set):
        seen = np.where(replace(landmarks, weights=preferred).solvable()[:, None], preferred, seen)
    return seen


def on_names(landmarks: Landmarks, first: tuple[str, ...], features: int) -> Landmarks:
    """`first`, then every other landmark that some row uses. A row's unused ones are hidden; its best weighs one."""
    used = landmarks_in_use(landmarks, features)
    weights = np.maximum(landmarks.weights, 1e-3) * used
    others = (name for name, column in zip(landmarks.names, used.T, strict=True) if column.any())
    names = tuple(dict.fromkeys([*first, *others]))
    return replace(landmarks, weights=weights / weights.max(1, keepdims=True)).named(names)


def unit_length(points: np.ndarray) -> np.ndarray:
    """2D poses (..., N, 2) scaled so that their squares add up to one."""
    return points / np.sqrt(np.einsum("...ni,...ni->...", points, points) + 1e-20)[..., None, None]


@dataclass(frozen=True)
class Query:
    """The rows of some landmarks that are compared on the same points."""

    rows: np.ndarray
    names: tuple[str, ...]
    on_hips: bool
    """Centred between the hips, as in the paper; without both hips, on the mean of the points."""
    points: np.ndarray
    """(F, N, 2) centred and of unit length."""


def centred_points(library: Library, names: tuple[str, ...], on_hips: bool) -> np.ndarray:
    """(3, N, P) the library's points, centred as a `Query` is."""
    columns = library.columns(names)
    return columns - (library.columns(HIPS) if on_hips else columns).mean(1, keepdims=True)


def queries(landmarks: Landmarks, features: int) -> Iterator[Query]:
    """The rows, grouped by the points that they have."""
    hips = landmarks.named(HIPS)
    kinds = np.column_stack([landmarks_in_use(landmarks, features), (hips.weights > 0).all(1)])
    distinct, kind_of_row, counts = np.unique(kinds, axis=0, return_inverse=True, return_counts=True)
    groups = np.split(np.argsort(kind_of_row.ravel(), kind="stable"), np.cumsum(counts)[:-1])
    for (*used, on_hips), rows in zip(distinct.tolist(), groups, strict=True):
        names = tuple(name for name, is_used in zip(landmarks.names, used, strict=True) if is_used)
        names = FEATURE_SETS[features] if set(names) == set(FEATURE_SETS[features]) else names
        points = landmarks[rows].named(names).points
        centre = (hips.points[rows] if on_hips else points).mean(1, keepdims=True)
        yield Query(rows, names, on_hips, unit_length(points - centre).astype(np.float32))
