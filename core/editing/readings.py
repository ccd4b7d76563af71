"""Which segments an edit says point the other way in depth. The fit cannot find that out by small steps."""

from __future__ import annotations

from itertools import compress, product

import numpy as np

from ..body.motion import Motion
from ..body.parts import PART_BONES
from ..body.skeleton import BODY, SIDES
from ..body.vocabulary import JOINT_NAMES, LANDMARKS, SEGMENT_ENDS, SEGMENT_NAMES, SEGMENT_STARTS, SEGMENTS
from .surfaces import meeting, part_numbers
from .table import EditTable

_GROUPS = [
    ("torso",),
    ("head",),
    *(
        (f"{side}_{upper}", f"{side}_{lower}")
        for side in SIDES
        for upper, lower in (("upper_arm", "forearm"), ("thigh", "shin"))
    ),
]
_TRIED = [SEGMENT_NAMES.index(name) for group in _GROUPS for name in group]
_REVERSALS = [
    np.array([np.isin(SEGMENT_NAMES, [*compress(group, flags)]) for flags in product((0, 1), repeat=len(group))])
    for group in _GROUPS
]
"""For each group, every way (O, K) to reverse some of its segments. The last reverses all."""
_FIRST_BONES = [BODY.index.get({"torso": "spine_lower"}.get(name, name), 0) for name in SEGMENT_NAMES]
_CARRIES = BODY.lineage[:, _FIRST_BONES] * np.isin(range(len(SEGMENTS)), _TRIED)
"""(B, K) the segments that a bone is in or beyond."""
_BEYOND = _CARRIES[[BODY.index[LANDMARKS[name][0]] for name in JOINT_NAMES]] * np.not_equal.outer(
    range(len(JOINT_NAMES)), SEGMENT_STARTS
)
"""(18, K) the segments on the way to each joint."""
_SPREAD = 0.07
"""In metres, how far a joint moves in depth with no segment reversed."""
_LEAST_LEAN = 0.1
"""As a sine. A segment that is nearer to the picture's plane points neither way."""
_SUREST = 3.0
"""In log odds. An edit has shown that the network is wrong about something."""


def implied_orders(
    table: EditTable, orders: np.ndarray, in_view: Motion, towards: np.ndarray | None = None
) -> np.ndarray:
    """(F, K) these depth orders, and those that the table's leans, depths and touches call for.

    `towards` (F, K) is the network's log odds for each segment, if `in_view` is its proposal.
    """
    orders = np.where(np.abs(table.sines) > _LEAST_LEAN, np.sign(table.sines), orders)
    if not (np.isfinite(table.depths).any() or table.touching.any()):
        return orders
    depths = in_view.joints()[..., 2]
    spans, misses, moves = (
        depths[:, SEGMENT_ENDS] - depths[:, SEGMENT_STARTS],
        depths - depths[:, :1] - table.depths,
        _BEYOND * 1.0,
    )
    slack = np.zeros_like(misses)
    if table.pairs:
        bones = PART_BONES[part_numbers(table.pairs)]
        found, carried = meeting(in_view, table.pairs), _CARRIES[bones] * 1.0
        # A part lies about half way along its own segment.
        carried[np.equal.outer(bones, _FIRST_BONES)] /= 2
        misses = np.hstack([misses, np.where(table.touching, found.between[..., 2], np.nan)])
        moves, slack = np.vstack([moves, carried[:, 0] - carried[:, 1]]), np.hstack([slack, found.reach])
    misses = np.where(is_said := np.isfinite(misses), misses, 0)
    if (np.abs(misses) - slack).max() < _SPREAD / 2:
        return orders
    doubts = np.abs(spans) / _SPREAD if towards is None else -np.sign(spans) * towards
    prices, is_reversed = doubts.clip(0, _SUREST), (np.abs(orders) == 1) & (orders * spans > 0)
    is_open, matters = np.abs(orders[:, None]) != 1, (is_said @ np.abs(moves)).any(0)
    for reversals in _REVERSALS:
        # Reversing a segment that moves nothing of note has only a price.
        if not matters[reversals[-1]].any():
            continue
        options = np.where(reversals[-1] & is_open, reversals, is_reversed[:, None])
        left = np.maximum(np.abs(misses[:, None] - 2 * (options * spans[:, None]) @ moves.T) - slack[:, None], 0)
        costs = (is_said[:, None] * left**2).sum(-1) / (2 * _SPREAD**2) + (options * prices[:, None]).sum(-1)
        is_reversed = options[np.arange(len(options)), costs.argmin(1)]
    return np.where(is_reversed, np.sign(spans), orders)
