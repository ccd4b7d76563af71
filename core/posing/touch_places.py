"""Where on the other part a touch is. Left open, that would be found afresh by every drag, and the hand would creep."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ..body.edits import Edit, Touch
from ..body.motion import Motion
from ..editing.surfaces import meeting, sides_of
from .edit_rules import JOINT_OF

_MET = 0.03
"""In metres. A touch that is further from being met has no place yet."""


def placed(edit: Edit, motion: Motion, dragged: Collection[str] = ()) -> Edit:
    """A touch with its place in this pose, or with none if its own marker slides it. Clasped hands move together."""
    if not isinstance(edit, Touch):
        return edit
    if JOINT_OF.get(edit.part) in dragged and not edit.other.endswith("hand"):
        return replace(edit, side=None, along=None)
    if edit.side:
        return edit
    found = meeting(motion, pairs := [(edit.part, edit.other)])
    if abs(found.gaps[0, 0]) > _MET:
        return edit
    x, y, z = sides_of(motion, pairs, found.between)[0, 0].round(3).tolist()
    return replace(edit, side=(x, y, z), along=round(float(found.along[0, 0]), 3))
