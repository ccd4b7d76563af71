"""The fingers' markers in a viewport. They can be dragged once their hand is shown large enough to tell them apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..body.hand_skeleton import HAND_MARKS, HAND_STICKS
from ..body.skeleton import SIDES
from ..body.solution import Solution
from .handles import Handle
from .picture import mapped

MarkerPlaces = Mapping[str, Sequence[float]]
"""By name: x, y and confidence."""
_LEAST_SPAN = 110.0
"""In pixels of the viewport. The joints of a smaller hand are nearer to each other than a handle is wide."""
_MARGIN = 1.7
"""The size of the view round a hand, over the hand's."""


class ShownHand(NamedTuple):
    side: str
    handles: list[Handle]
    sticks: np.ndarray
    """(S, 2, 2)"""
    is_guessed: np.ndarray
    """(S,)"""


def _pixels(placed: MarkerPlaces, solution: Solution | None, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(21, 2) the markers, and where the solved pose has them; NaN for none."""
    marked = np.array([placed.get(name, (np.nan,) * 3)[:2] for name in HAND_MARKS[SIDES[side]]])
    hands = solution and solution.motion.hands
    if solution is None or (hands and hands.alone[0] and not hands.known[0, side]):
        return marked, np.full_like(marked, np.nan)
    return marked, solution.camera.project(solution.motion.hand_points()[:, side])[0]


def hand_box(placed: MarkerPlaces, solution: Solution | None, side: int) -> tuple[float, ...] | None:
    """Left, top, right and bottom of the view for dragging a hand's markers. None if nothing says where it is."""
    marked, fitted = _pixels(placed, solution, side)
    points = np.where(np.isnan(marked), fitted, marked)
    if len(points := points[~np.isnan(points[:, 0])]) < 2:
        return None
    middle, half = (points.min(0) + points.max(0)) / 2, max(_MARGIN * np.ptp(points, axis=0).max() / 2, 1)
    return (*(middle - half), *(middle + half))


def lay_out(
    placed: MarkerPlaces, solution: Solution | None, wanted: str, to_view: np.ndarray, scale: float
) -> list[ShownHand]:
    """The hands that have markers, and the `wanted` side's guess even if it has none."""
    shown = []
    for side, name in enumerate(SIDES):
        names = HAND_MARKS[name]
        if not (has_markers := any(each in placed for each in names)) and name != wanted:
            continue
        marked, fitted = _pixels(placed, solution, side)
        is_guess, errors = np.isnan(marked[:, 0]), np.hypot(*(marked - fitted).T)
        at, anchors = mapped(to_view, np.where(is_guess[:, None], fitted, marked)), mapped(to_view, fitted)
        if not (is_there := ~np.isnan(at[:, 0])).any():
            continue
        is_large = np.ptp(at[is_there], axis=0).max() > _LEAST_SPAN * scale
        if not (is_large or has_markers):
            continue
        # The body's wrist is the handle for a hand's own, until that has a marker.
        rows = [row for row in np.flatnonzero(is_there & is_large) if row or not is_guess[0]]
        handles = [
            Handle("marker", names[row], at[row], at[row], placed[names[row]][2] if not is_guess[row] else 0.0)
            if np.isnan(errors[row])
            else Handle("marker", names[row], at[row], anchors[row], placed[names[row]][2], float(errors[row]))
            for row in rows
        ]
        sticks = np.array(HAND_STICKS)
        sticks = sticks[(is_there & (is_large | ~is_guess))[sticks].all(1)]
        shown.append(ShownHand(name, handles, at[sticks], is_guess[sticks].any(1)))
    return shown
