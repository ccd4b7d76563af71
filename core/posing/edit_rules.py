"""How the panel's edits bear on each other: which ones a new edit overrules, and each one's mirror image."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..body.edits import Back, Depth, Edit, Flip, Lean, OnFloor, Pin, Straight, Touch
from ..body.skeleton import SIDES, mirrored_name
from ..body.vocabulary import SEGMENTS

PART_AT = {
    "pelvis": "seat",
    "head": "head",
    **{
        f"{side}_{joint}": f"{side}_{part}"
        for side in SIDES
        for joint, part in (("wrist", "hand"), ("ankle", "foot"), *((same, same) for same in ("elbow", "knee")))
    },
}
"""By joint, the part that its handle stands for."""
JOINT_OF = {part: joint for joint, part in PART_AT.items()}
LIMB_AT = {f"{side}_{joint}": f"{side}_{limb}" for side in SIDES for joint, limb in (("elbow", "arm"), ("knee", "leg"))}
"""By joint, the limb that bends there."""


def held_part(edit: Edit) -> str | None:
    """The part that an edit keeps in place."""
    return edit.part if isinstance(edit, Touch | Pin) or (isinstance(edit, OnFloor) and edit.rests) else None


def _depth_of(edit: Edit) -> str | None:
    """The joint whose depth an edit decides."""
    if isinstance(edit, Flip | Lean):
        return SEGMENTS[edit.segment][1]
    return edit.joint if isinstance(edit, Depth) else None


def _bent_limb(edit: Edit) -> str | None:
    """The limb that could hardly stay straight under an edit."""
    if isinstance(edit, Flip | Lean):
        return LIMB_AT.get(SEGMENTS[edit.segment][0])
    return LIMB_AT.get(edit.joint) if isinstance(edit, Depth) else None


def _clash(one: Edit, other: Edit) -> bool:
    joint, part = _depth_of(one), held_part(one)
    if joint:
        # Elbows and knees rest on things at any depth.
        return joint == _depth_of(other) or (joint not in LIMB_AT and PART_AT.get(joint, "") == held_part(other))
    if isinstance(one, Straight):
        return one.limb == _bent_limb(other)
    if isinstance(one, Touch) and isinstance(other, OnFloor):
        return False
    if isinstance(one, OnFloor) and isinstance(other, Touch):
        return False
    return part is not None and (part == held_part(other) or (isinstance(other, OnFloor) and part == other.part))


def with_edit(edits: Iterable[Edit], new: Edit) -> tuple[Edit, ...]:
    """The last word counts: without those that say the same thing, or that could not hold beside the new one."""
    kept = (old for old in edits if old.subject != new.subject and not (_clash(old, new) or _clash(new, old)))
    return *kept, new


def other_side(edit: Edit) -> Edit:
    """The same about the body's other side. A pin stays where it is."""
    match edit:
        case Flip(segment="shoulders" | "hips"):
            return replace(edit, towards=not edit.towards)
        case Lean(segment="shoulders" | "hips"):
            return replace(edit, degrees=-edit.degrees)
        case Back():
            return replace(edit, bend=-edit.bend)
        case Touch(side=(x, y, z)):
            edit = replace(edit, side=(-x, y, z))
    names: dict[str, Any] = {key: mirrored_name(name) for key, name in vars(edit).items() if isinstance(name, str)}
    return replace(edit, **names)
