"""Exchanging the left and right of landmarks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .hand_skeleton import OF_HANDS
from .landmarks import Landmarks
from .limbs import EVERYTHING
from .skeleton import mirrored_name
from .vocabulary import both_sides


def two_sided(landmarks: Landmarks, further: Iterable[str] = ()) -> Landmarks:
    """A copy with columns for both sides of its names and of any further ones. One hand may be all that was found."""
    names = [*landmarks.names, *further]
    depths = None if landmarks.hand_depths is None else landmarks.hand_depths.copy()
    return replace(landmarks.named(tuple(dict.fromkeys([*names, *map(mirrored_name, names)]))), hand_depths=depths)


def swap(landmarks: Landmarks, rows: np.ndarray, parts: Sequence[str]) -> None:
    """In place, on the rows with these numbers, for landmarks that are `two_sided`."""
    names = set(both_sides(*parts)).intersection(landmarks.names)
    own = np.array([landmarks.names.index(name) for name in names], int)
    other = np.array([landmarks.names.index(mirrored_name(name)) for name in names], int)
    for values in (landmarks.points, landmarks.weights):
        values[np.ix_(rows, own)] = values[np.ix_(rows, other)]
    if landmarks.hand_depths is not None and not OF_HANDS.isdisjoint(names):
        landmarks.hand_depths[rows] = landmarks.hand_depths[rows, ::-1]


def exchanged(landmarks: Landmarks, parts: Sequence[str], rows: np.ndarray | bool = True) -> Landmarks:
    """A `two_sided` copy with left for right in these parts, on the rows (F,) that are true."""
    result = two_sided(landmarks)
    swap(result, np.flatnonzero(np.broadcast_to(rows, len(result))), parts)
    return result


def mirror_image(landmarks: Landmarks, middle: float) -> Landmarks:
    """What a detector finds in the picture when that is flipped about this x."""
    points = (landmarks.points * (-1, 1) + (2 * middle, 0)) * (landmarks.weights > 0)[..., None]
    return exchanged(replace(landmarks, points=points), EVERYTHING)
