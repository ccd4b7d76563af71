"""A shot's landmarks once each edit of them is carried through all the frames that share its error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..body.edits import Edit, MarkerAt, Swap
from ..body.landmarks import Landmarks
from ..body.limbs import CARRIER, SWAPPED
from ..body.skeleton import mirrored_name
from ..body.swapping import swap
from ..sequence.sides import across, exchange_odds
from .faults import NEAR, LandmarkPath, Side, sides_of_error, swapped_rows
from .markers import limb_of, move, with_room

_DISTRUST = 0.5
"""The share of its weight that a landmark keeps where the detector is known to have been wrong about it."""
_ON_THE_OTHER, _APART = 0.35, 0.15
"""A marker has changed sides if it is put this share of its way from the other's, and that is this many spreads."""
_TELLING = {
    "legs": ("knee", "ankle"),
    "arms": ("elbow", "wrist"),
    "all": ("knee", "ankle", "elbow", "wrist", "shoulder"),
}
_ROOTS = {"legs": ("hip", "shoulder"), "arms": ("shoulder", "hip")}


@dataclass(frozen=True)
class _Mark:
    """A marker that was placed on some rows."""

    rows: np.ndarray
    offsets: np.ndarray
    before: Side
    after: Side

    @property
    def reach(self) -> np.ndarray:
        return np.arange(self.rows[0] - len(self.before.offsets), self.rows[-1] + 1 + len(self.after.offsets))


def _rows(edit: Edit, count: int) -> np.ndarray:
    first, last = edit.frames or (0, count)
    return np.arange(max(first, 0), min(last + 1, count))


def _implied_swap(landmarks: Landmarks, edit: MarkerAt, row: int) -> str | None:
    """The limbs that have changed sides, if this marker was put where the other side's is."""
    limbs = limb_of(edit.marker)[-3:] + "s"
    if edit.at is None or limbs not in _ROOTS or not edit.marker.endswith(_TELLING[limbs]):
        return None
    tracks = [LandmarkPath.of(landmarks, name) for name in (edit.marker, mirrored_name(edit.marker))]
    own, other = (abs(track.points[row] - complex(*edit.at)) if track.is_known[row] else np.nan for track in tracks)
    if not (other < _ON_THE_OTHER * own and own > _APART * landmarks[row].centre_and_spread()[1][0]):
        return None
    # A detector may also have lost one of two limbs that really are together.
    rows, odds = swapped_rows(landmarks, row, _TELLING[limbs]), np.pad(exchange_odds(landmarks, _TELLING[limbs]), 1)
    jumps = np.count_nonzero(odds[[rows[0], rows[-1] + 1]] > 0)
    is_lost = all(side.jump for side in _mark(landmarks, edit, np.array([row]))[1:])
    return limbs if jumps == 2 or (limbs == "legs" and (jumps or not is_lost)) else None


def _swap(landmarks: Landmarks, rows: np.ndarray, limbs: str) -> np.ndarray:
    rows = swapped_rows(landmarks, rows[0], _TELLING[limbs]) if len(rows) == 1 else rows
    parts = SWAPPED[limbs]
    if limbs in _ROOTS:
        own, other = (across(landmarks[rows], part) for part in _ROOTS[limbs])
        # Hips that face the same way as the shoulders were right all along.
        if np.nansum((own * other.conjugate()).real) > 0:
            parts = tuple(part for part in parts if part != _ROOTS[limbs][0])
    swap(landmarks, rows, parts)
    return rows


def _mark(landmarks: Landmarks, edit: MarkerAt, rows: np.ndarray) -> tuple[np.ndarray, Side, Side]:
    track = LandmarkPath.of(landmarks, edit.marker)
    if edit.at is None:
        return 0j * rows, *sides_of_error(track, rows[0], rows[-1], (None, None))  # type: ignore[return-value]
    # Where the detector saw nothing it was not wrong.
    offsets = (complex(*edit.at) - track.points[rows]) * track.is_known[rows]
    before, after = sides_of_error(track, rows[0], rows[-1], (offsets[0], offsets[-1]))
    return offsets, before, after


def _shift(landmarks: Landmarks, name: str, offsets: np.ndarray) -> None:
    column = landmarks.names.index(name)
    rows = np.flatnonzero((offsets != 0) & (landmarks.weights[:, column] > 0))
    weights = landmarks.weights[rows, column] * _DISTRUST
    move(landmarks, rows, name, landmarks.points[rows, column] + np.column_stack([offsets.real, offsets.imag])[rows])
    landmarks.weights[rows, column] = weights


def _offsets(marks: list[_Mark], count: int, fps: float) -> np.ndarray:
    """(T,) what mends one marker on every row."""
    offsets = np.zeros(count, complex)
    bounds = [-1, *(row for mark in marks for row in mark.rows[[0, -1]]), count]
    for mark, earlier, later in zip(marks, bounds[::2], bounds[3::2], strict=False):
        is_own = (earlier < mark.reach) & (mark.reach < later)  # the next edit knows better
        offsets[mark.reach[is_own]] = np.concatenate([mark.before.offsets[::-1], mark.offsets, mark.after.offsets])[
            is_own
        ]
    for one, other in pairwise(marks):
        last, first = one.rows[-1], other.rows[0]
        is_near = one.after.jump is None and other.before.jump is None and first - last <= NEAR * fps
        if is_near or (one.reach[-1] >= first and other.reach[0] <= last):
            offsets[last : first + 1] = np.linspace(one.offsets[-1], other.offsets[0], max(first + 1 - last, 0))
        elif one.after.jump and one.reach[-1] < first:
            offsets[last + 1 : one.reach[-1] + 1] = one.after.offsets
    return offsets


def _mend_limb(landmarks: Landmarks, marker: str, mark: _Mark, placed: set[str]) -> None:
    """Other joints of the limb that jumped in and out together with this one were wrong for as long."""
    rows = mark.reach
    if mark.before.jump is None or mark.after.jump is None:
        return
    for name in landmarks.names:
        if limb_of(name) == limb_of(marker) and name not in placed and name not in CARRIER:
            track, offsets = LandmarkPath.of(landmarks, name), np.zeros(len(landmarks), complex)
            ends = track.jump_before(rows[0], -1), track.jump_before(rows[-1], 1)
            if all(end or not side.jump for end, side in zip(ends, (mark.before, mark.after), strict=True)):
                level = np.linspace(track.shifts[rows[0]], track.shifts[rows[-1]], len(rows))
                level = level if all(ends) else track.shifts[rows[0] if ends[0] else rows[-1]]
                offsets[rows] = level - track.shifts[rows]
                _shift(landmarks, name, offsets)


def mended(landmarks: Landmarks, edits: Sequence[Edit]) -> tuple[Landmarks, np.ndarray]:
    """The edits' frames are rows of this shot. Also gives (T,) the rows that they reach."""
    assert landmarks.fps
    result, count = with_room(landmarks, edits), len(landmarks)
    is_reached, is_swapped = np.zeros(count, bool), {limbs: np.zeros(count, bool) for limbs in _TELLING}
    laid = [(edit, rows) for edit in edits if len(rows := _rows(edit, count))]
    for edit, rows in laid:
        if isinstance(edit, Swap) and not (len(rows) == 1 and is_swapped[edit.limbs][rows[0]]):
            is_swapped[edit.limbs][_swap(result, rows, edit.limbs)] = True
    markers = [(edit, rows) for edit, rows in laid if isinstance(edit, MarkerAt)]
    for edit, rows in markers:
        if len(rows) == 1 and (limbs := _implied_swap(result, edit, rows[0])):
            is_reached[_swap(result, rows, limbs)] = True
    placed = {edit.marker for edit, _ in markers}
    for marker in sorted(placed, key=lambda name: (name in CARRIER, name)):
        own = sorted(((edit, rows) for edit, rows in markers if edit.marker == marker), key=lambda pair: pair[1][0])
        marks = [_Mark(rows, *_mark(result, edit, rows)) for edit, rows in own]
        shown = [mark for mark, (edit, _) in zip(marks, own, strict=True) if edit.at]
        _shift(result, marker, _offsets(shown, count, landmarks.fps))
        for mark, (edit, rows) in zip(marks, own, strict=True):
            is_reached[mark.reach] = True
            if edit.at:
                _mend_limb(result, marker, mark, placed)
            move(result, rows if edit.at else mark.reach, marker, edit.at and np.array(edit.at))
    return result, is_reached | np.any(list(is_swapped.values()), 0)
