"""The one way to a reference's edits, which it stores as the text of an edits file. None of them has frames."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache

from ...core.body.edits import Edit, Flip, OnFloor, Pin, Touch
from ...core.io import edits_file
from ...core.posing.edit_rules import with_edit
from ..properties import Reference

_parsed = lru_cache(maxsize=8)(edits_file.from_text)


def read(reference: Reference) -> tuple[Edit, ...]:
    # A reference that 0.2.0 saved has its flips among its depths.
    flips = (Flip(depth.name, depth.order > 0) for depth in reference.depths if depth.chosen)
    return *flips, *_parsed(reference.edits)


def write(reference: Reference, edits: Iterable[Edit]) -> None:
    edits = tuple(edits)
    for name in [depth.name for depth in reference.depths if depth.chosen]:
        reference.depths.remove(reference.depths.find(name))
    reference.edits = edits_file.to_text(edits) if edits else ""


def put(reference: Reference, edit: Edit) -> None:
    """Add it in place of those that it overrules."""
    write(reference, with_edit(read(reference), edit))


def remove(reference: Reference, is_meant: Callable[[Edit], bool]) -> None:
    write(reference, (edit for edit in read(reference) if not is_meant(edit)))


def held(reference: Reference) -> tuple[Edit, ...]:
    """Those that are met again on the rig's own proportions."""
    return tuple(edit for edit in read(reference) if isinstance(edit, Touch | Pin | OnFloor))


def flips(reference: Reference) -> dict[str, float]:
    """By segment, 1 for towards the camera and −1 for away."""
    return {edit.segment: 1 if edit.towards else -1 for edit in read(reference) if isinstance(edit, Flip)}
