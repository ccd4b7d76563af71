"""The touches that a picture suggests, as handles on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..body.edits import Edit, Touch
from ..body.parts import part_ends
from ..editing.surfaces import offered_touches
from . import record
from .edit_rules import JOINT_OF, held_part
from .handles import Handle
from .picture import mapped

_ASIDE = np.array([24.0, -24.0])
"""In pixels from the hand or foot, clear of its markers and its roll."""
_WELL_SEEN = 0.5
"""A marker's confidence."""


@lru_cache(maxsize=2)
def _offered(record_text: str) -> list[tuple[Touch, np.ndarray]]:
    """Each with its part's place in the picture."""
    if not (stored := record.from_text(record_text)):
        return []
    motion, camera = stored.solution.motion, stored.solution.camera
    touches = offered_touches(stored.solution)
    return [(touch, camera.project(motion.joints(part_ends(touch.part)))[0].mean(0)) for touch in touches]


def is_well_seen(touch: Touch, weights: Mapping[str, float]) -> bool:
    """The overlap of a hand or foot that is hidden, and so mostly guessed, says nothing."""
    ends = (part for part in (touch.part, touch.other) if part.endswith(("hand", "foot")))
    return all(weights.get(JOINT_OF[part], 0) >= _WELL_SEEN for part in ends)


def lay_out(
    record_text: str, weights: Mapping[str, float], edits: Sequence[Edit], to_view: np.ndarray, scale: float
) -> list[Handle]:
    """For the parts that nothing holds yet. A handle's name is the two parts, with a space between."""
    held = {*map(held_part, edits)}
    met = {(edit.other, edit.part) for edit in edits if isinstance(edit, Touch)}
    return [
        Handle("offer", f"{touch.part} {touch.other}", mapped(to_view, at) + _ASIDE * scale, mapped(to_view, at))
        for touch, at in _offered(record_text)
        if touch.part not in held and (touch.part, touch.other) not in met and is_well_seen(touch, weights)
    ]
