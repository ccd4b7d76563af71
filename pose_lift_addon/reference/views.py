"""References that are views of one pose. Each keeps its own picture, markers and lens, and they share the rest."""

from __future__ import annotations

from ...core.body.edits import Depth, Edit, Flip, Lean
from ..properties import Reference
from . import anchors, edits, hand_properties
from .quiet import quietly

_SHARED = (
    "rig",
    "frame",
    "key_trail",
    "mirrored",
    "locks",
    "naturalness",
    "roll_head",
    "roll_left_hand",
    "roll_right_hand",
    "facing",
    "support",
    "fits_rig",
)


def _is_of_one_picture(edit: Edit) -> bool:
    return isinstance(edit, Flip | Lean | Depth)


def copy_shared(source: Reference, target: Reference) -> None:
    with quietly():
        for name in _SHARED:
            if getattr(target, name) != getattr(source, name):
                setattr(target, name, getattr(source, name))
        for hand in ("left_hand", "right_hand"):
            for name in hand_properties.SETTINGS:
                setattr(getattr(target, hand), name, getattr(getattr(source, hand), name))
    shared = (edit for edit in edits.read(source) if not _is_of_one_picture(edit))
    edits.write(target, (*filter(_is_of_one_picture, edits.read(target)), *shared))
    anchors.restore(target, anchors.snapshot(source))


def share(reference: Reference) -> None:
    """Give its settings to the other views."""
    for other in reference.other_views:
        copy_shared(reference, other)


def leave(reference: Reference) -> None:
    """It is no longer a view of its pose, whose other views keep its settings."""
    share(reference)
    for other in reference.other_views[:1]:
        other.leads_views = True
    reference.pose_id, reference.leads_views = 0, False


def take_the_lead(reference: Reference) -> None:
    """The view that was last in use has the settings that count. From now on this one has."""
    for other in reference.other_views:
        if other.leads_views:
            copy_shared(other, reference)
            other.leads_views = False
    if reference.other_views and not reference.leads_views:
        reference.leads_views = True
