"""How far along a shot an edit of depth holds."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.vocabulary import SEGMENT_ENDS, SEGMENT_STARTS
from .readings import implied_orders
from .table import EditTable

REVERSED = 0.6
"""In seconds to either side, the longest that a segment is reversed for an edit on one frame."""
_NEARER_END = 0.25
"""As a sine a second: the nearer of two places where a segment lies about level is the one where it went wrong."""
_LEAST_SINE = 0.15
"""A flip must show."""


def reversed_leans(table: EditTable, in_view: Motion, fps: float) -> np.ndarray:
    """(T, K) the sines of segments that point the wrong way, mirrored in depth; NaN elsewhere.

    A segment can only have gone wrong where it lay across the view, so it is reversed from one such place to the next.
    """
    joints = in_view.joints()
    starts, ends = joints[:, SEGMENT_STARTS], joints[:, SEGMENT_ENDS]
    directions = rotations.normalised(starts - ends)
    # Perspective makes the line of sight the axis of the mirror.
    sight = rotations.normalised(starts + ends)
    sines, along = directions[..., 2], rotations.dot(directions, sight)
    orders = implied_orders(table, table.orders, in_view)
    is_wrong, reach = orders * along < 0, round(REVERSED * fps)
    is_reversed = is_wrong.copy()
    for way in (-1, 1):
        is_last = is_wrong & ~np.roll(is_wrong, -way, 0)
        for row, segment in np.argwhere(is_last).tolist():
            lean = along[row::way, segment][: reach + 1] * np.sign(along[row, segment])
            end = int((lean.clip(min=0) + _NEARER_END * np.arange(len(lean)) / fps).argmin())
            is_reversed[row + way * np.arange(end), segment] = True
    shown = np.where(is_wrong & (table.orders != 0), -np.sign(along) * np.maximum(abs(along), _LEAST_SINE), -along)
    return np.where(
        is_reversed & (orders * along <= 0) & np.isnan(table.sines), sines + (shown - along) * sight[..., 2], np.nan
    ).clip(-1, 1)
