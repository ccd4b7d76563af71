"""A clip's edits, to and from the file that `--edits` takes."""

from __future__ import annotations

from pathlib import Path

import bpy

from ....core.clips.edit_list import within
from ....core.errors import InputError
from ....core.io.edits_file import read_edits, write_edits
from ....core.io.text import naming
from ...properties import Reference
from . import attaching, rekeying, store


def save(reference: Reference, path: Path) -> None:
    if reference.clip.source.rpartition("|")[0] == attaching.source_name(path, 1).rpartition("|")[0]:
        raise InputError(f"{path}: that is the clip's landmark file; choose another name")
    write_edits(path, store.as_solved(store.edits_of(reference), store.holds_of(reference)))


def load(context: bpy.types.Context, reference: Reference, path: Path) -> list[str]:
    """They join those that it has. Returns notes for the user."""
    loaded = read_edits(path)
    with naming(path):
        loaded = within(loaded, *store.clip_of(reference).numbers[[0, -1]].tolist())
    again = set(loaded)
    rekeying.set_edits(
        context.scene, reference, [*(edit for edit in store.edits_of(reference) if edit not in again), *loaded]
    )
    return [f"loaded {len(loaded)} edit{'s' * (len(loaded) != 1)}"]
