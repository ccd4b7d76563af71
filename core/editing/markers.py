"""Edits of the landmarks themselves, on just the frames that they name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body.edits import Edit, MarkerAt, Swap
from ..body.hand_skeleton import OF_HANDS
from ..body.landmarks import Landmarks
from ..body.skeleton import mirrored_name
from .table import row_finder

_LEGS = ("hip", "knee", "ankle", "heel", "toe")
_FACE = ("nose", "eye", "ear", "head_top")


def limb_of(name: str) -> str:
    """Such as `left_leg`, `head` or `trunk`."""
    side, _, part = name.partition("_")
    if name.endswith(("head", *_FACE)):
        return "head"
    if side not in ("left", "right"):
        return "trunk"
    return f"{side}_leg" if part.endswith(_LEGS) else f"{side}_arm"


def carrier_of(name: str) -> str | None:
    """The joint that carries one of the small markers of the face, hands and feet."""
    limb = limb_of(name)
    if limb == "trunk" or name.endswith(("head", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")):
        return None
    return limb.replace("_leg", "_ankle").replace("_arm", "_wrist")


def with_room(landmarks: Landmarks, edits: Sequence[Edit]) -> Landmarks:
    """A copy with a column for each marker that the edits can fill."""
    names = [*landmarks.names, *(edit.marker for edit in edits if isinstance(edit, MarkerAt))]
    depths = None if landmarks.hand_depths is None else landmarks.hand_depths.copy()
    return replace(landmarks.named(tuple(dict.fromkeys([*names, *map(mirrored_name, names)]))), hand_depths=depths)


def swapped_names(names: tuple[str, ...], limbs: str) -> list[str]:
    """Hips and shoulders are part of their limbs."""
    return [name for name in names if limbs == "all" or limb_of(name).endswith(limbs[:-1])]


def swap(landmarks: Landmarks, rows: np.ndarray, names: Sequence[str]) -> None:
    """In place."""
    own, other = (
        np.array([landmarks.names.index(change(name)) for name in names], int) for change in (str, mirrored_name)
    )
    for values in (landmarks.points, landmarks.weights):
        values[np.ix_(rows, own)] = values[np.ix_(rows, other)]
    if landmarks.hand_depths is not None and not OF_HANDS.isdisjoint(names):
        landmarks.hand_depths[:] = landmarks.hands_exchanged(rows).hand_depths


def move(landmarks: Landmarks, rows: np.ndarray, marker: str, points: np.ndarray | None) -> None:
    """In place, to points (2,) or (R, 2), with the markers that it carries. None hides them."""
    column = landmarks.names.index(marker)
    carried = np.ix_(rows, np.array([carrier_of(name) == marker for name in landmarks.names]))
    if points is None:
        landmarks.weights[carried] = landmarks.weights[rows, column] = 0
    else:
        shifts = (points - landmarks.points[rows, column]) * (landmarks.weights[rows, column, None] > 0)
        landmarks.points[carried] += shifts[:, None]
        landmarks.points[rows, column], landmarks.weights[rows, column] = points, 1
    landmarks.points[rows] *= landmarks.weights[rows, :, None] > 0


def as_edited(landmarks: Landmarks, edits: Sequence[Edit], numbers: np.ndarray) -> Landmarks:
    """Swaps first, so that a marker that was placed stays where it was put."""
    if not (edits := [edit for edit in edits if isinstance(edit, MarkerAt | Swap)]):
        return landmarks
    result, rows_of = with_room(landmarks, edits), row_finder(numbers)
    for edit in sorted(
        edits,
        key=lambda edit: (
            isinstance(edit, MarkerAt),
            isinstance(edit, MarkerAt) and carrier_of(edit.marker) is not None,
        ),
    ):
        if isinstance(edit, Swap):
            swap(result, rows_of(edit), swapped_names(result.names, edit.limbs))
        elif isinstance(edit, MarkerAt):
            move(result, rows_of(edit), edit.marker, None if edit.at is None else np.array(edit.at))
    return result
