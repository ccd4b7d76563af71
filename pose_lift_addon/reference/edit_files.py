"""A still reference's edits, to and from the file that `--edits` takes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import bpy

from ...core.body.edits import Edit, MarkerAt, OnFloor, Pin, Swap, Touch
from ...core.io.edits_file import read_edits, write_edits
from ...core.posing.guide import SWAPPED_PARTS
from ..properties import Reference
from . import changes, edits, markers
from .snapshots import undone_if_refused


def save(reference: Reference, path: Path) -> None:
    placed = (
        MarkerAt(marker.name, None if marker.hidden else (round(marker.co[0], 2), round(marker.co[1], 2)))
        for marker in reference.markers
        if marker.moved
    )
    write_edits(path, [*placed, *edits.read(reference)])


def _holds(edit: Edit, reference: Reference) -> bool:
    """On a still's one frame, which landmark files number 0 or 1."""
    if reference.is_free and not isinstance(edit, Touch | Pin | OnFloor):
        return False
    return edit.frames is None or (edit.frames[0] <= 1 and edit.frames[1] >= 0)


def load(context: bpy.types.Context, reference: Reference, path: Path) -> list[str]:
    """Returns notes for the user."""
    found = read_edits(path)
    used = [replace(edit, frames=None) for edit in found if _holds(edit, reference)]
    with undone_if_refused(context, reference):
        _add(reference, used)
        changes.solve_if_ready(context, reference)
    left_out = len(found) - len(used)
    cause = "are for other frames" + " or need a picture" * reference.is_free
    return [f"{left_out} of the {len(found)} edits {cause}, and were left out"] if left_out else []


def _add(reference: Reference, used: list[Edit]) -> None:
    # As on the command line, a marker that was placed stays where it was put.
    for edit in used:
        if isinstance(edit, Swap):
            markers.swap_sides(reference, SWAPPED_PARTS.get(edit.limbs))
    for edit in used:
        if isinstance(edit, MarkerAt):
            markers.move(reference, edit.marker, edit.at) if edit.at else markers.hide(reference, edit.marker)
    latest = {edit.subject: edit for edit in (*edits.read(reference), *used) if not isinstance(edit, MarkerAt | Swap)}
    edits.write(reference, latest.values())
