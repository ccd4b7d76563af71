"""Edits of the landmarks themselves, on just the frames that they name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..body.edits import Edit, MarkerAt, Swap
from ..body.landmarks import Landmarks
from ..body.limbs import CARRIER, SWAPPED
from ..body.swapping import swap, two_sided
from .table import row_finder


def limb_of(name: str) -> str:
    """Such as `left_leg`, `head` or `trunk`."""
    side, _, part = name.partition("_")
    if CARRIER.get(name, name) == "head":
        return "head"
    if side not in ("left", "right"):
        return "trunk"
    return f"{side}_leg" if part in SWAPPED["legs"] else f"{side}_arm"


def with_room(landmarks: Landmarks, edits: Sequence[Edit]) -> Landmarks:
    """A copy with a column for each marker that the edits can fill."""
    return two_sided(landmarks, (edit.marker for edit in edits if isinstance(edit, MarkerAt)))


def move(landmarks: Landmarks, rows: np.ndarray, marker: str, points: np.ndarray | None) -> None:
    """In place, to points (2,) or (R, 2), with the markers that it carries. None hides them."""
    column = landmarks.names.index(marker)
    carried = np.ix_(rows, np.array([CARRIER.get(name) == marker for name in landmarks.names]))
    if points is None:
        landmarks.weights[carried] = landmarks.weights[rows, column] = 0
    else:
        shifts = (points - landmarks.points[rows, column]) * (landmarks.weights[rows, column, None] > 0)
        landmarks.points[carried] += shifts[:, None]
        landmarks.points[rows, column], landmarks.weights[rows, column] = points, 1
    landmarks.points[rows] *= landmarks.weights[rows, :, None] > 0


def as_edited(landmarks: Landmarks, edits: Sequence[Edit], numbers: np.ndarray) -> Landmarks:
    """Swaps first, then joints, then what they carry, so that a marker that was placed stays where it was put."""
    if not (edits := [edit for edit in edits if isinstance(edit, MarkerAt | Swap)]):
        return landmarks
    result, rows_of = with_room(landmarks, edits), row_finder(numbers)
    for edit in sorted(edits, key=lambda edit: 1 + (edit.marker in CARRIER) if isinstance(edit, MarkerAt) else 0):
        if isinstance(edit, Swap):
            swap(result, rows_of(edit), SWAPPED[edit.limbs])
        elif isinstance(edit, MarkerAt):
            move(result, rows_of(edit), edit.marker, None if edit.at is None else np.array(edit.at))
    return result
