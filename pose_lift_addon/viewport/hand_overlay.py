"""The fingers' markers on the picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.posing import hand_handles, record
from ...core.posing.hand_handles import ShownHand
from ..properties import Reference
from ..reference import markers
from .pen import SHADOW, SIDES, Pen, faded


def shown_hands(reference: Reference, to_view: np.ndarray, scale: float) -> list[ShownHand]:
    placed = markers.of_fingers(reference)
    if not (reference.id_data.pose_lift.use_fingers and (placed or reference.zoomed_hand)) or reference.next_marker():
        return []
    stored = record.from_text(reference.record)
    wanted = "" if reference.is_clip else reference.zoomed_hand
    return hand_handles.lay_out(placed, stored.solution if stored else None, wanted, to_view, scale)


def draw_sticks(pen: Pen, hands: Sequence[ShownHand]) -> None:
    for hand in hands:
        pairs = zip(hand.sticks, hand.is_guessed, strict=True)
        ends = [point for stick, is_guessed in pairs for point in (pen.dashes(*stick) if is_guessed else stick)]
        width = 1.5 if hand.handles else 1.0
        pen.lines(ends, faded(SHADOW, 0.7), width + 1.5)
        pen.lines(ends, SIDES[hand.side][0], width)
