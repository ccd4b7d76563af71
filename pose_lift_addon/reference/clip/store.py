"""A clip's data in the .blend, and what has been decoded of it.

The bytes of a clip or a repair never change, and each has a name that no other has. So undo cannot outdate what is
decoded, and an undo step holds only the repairs that are new in it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import bpy

from ....core.body.edits import Edit
from ....core.clips import layout, stored
from ....core.clips.clip import Clip, Repair
from ....core.clips.edit_list import along, frames_of, timeless
from ....core.clips.overview import Overview, overview
from ....core.errors import InputError
from ....core.io import edits_file
from ....core.posing.guide import sentence
from ...properties import Anchor, Reference
from ..quiet import quietly

_MOST_DECODED = 8


@dataclass
class _Decoded:
    clip: Clip
    repairs: dict[str, Repair] = field(default_factory=dict)
    overviews: dict[tuple[object, ...], Overview] = field(default_factory=dict)


class Hold(NamedTuple):
    """What a pin holds on to, as in an `Anchor`."""

    target: Any
    bone: str
    point: tuple[float, ...]
    normal: tuple[float, ...]
    path: tuple[Edit, ...] = ()
    """If that is animated, a pin for each place that it takes."""

    @classmethod
    def of(cls, anchor: Anchor, path: tuple[Edit, ...] = ()) -> Hold:
        return cls(anchor.target, anchor.bone, tuple(anchor.point), tuple(anchor.normal), path)


_decoded: dict[str, _Decoded] = {}
_parsed = lru_cache(maxsize=_MOST_DECODED)(edits_file.from_text)


def new_name() -> str:
    return os.urandom(8).hex()


def forget() -> None:
    _decoded.clear()


def _load(reference: Reference) -> _Decoded:
    data = reference.clip.store
    if not {"name", "clip", "repairs"} <= {*data.keys()}:
        raise InputError(f"{reference.name}: the stored clip is missing; remove the reference, and key the clip anew")
    found = _decoded.pop(data["name"], None) or _Decoded(stored.unpack_clip(data["clip"], reference.name))
    _decoded[data["name"]] = found
    if len(_decoded) > _MOST_DECODED:
        del _decoded[next(iter(_decoded))]
    return found


def clip_of(reference: Reference) -> Clip:
    return _load(reference).clip


def layout_of(reference: Reference) -> layout.Layout:
    return layout.from_text(reference.clip.layout)


def edits_of(reference: Reference) -> tuple[Edit, ...]:
    return _parsed(reference.clip.edits)


def holds_of(reference: Reference) -> dict[Edit, Hold]:
    """By the pin as it is listed, without its frames."""
    stored = ((anchor, _parsed(anchor.path)) for anchor in reference.clip.anchors)
    return {pins[0]: Hold.of(anchor, pins[1:]) for anchor, pins in stored}


def as_solved(edits: Iterable[Edit], holds: Mapping[Edit, Hold]) -> tuple[Edit, ...]:
    """With its path in place of each pin that has one."""
    held = ((edit, holds and holds.get(timeless(edit))) for edit in edits)
    return tuple(step for edit, hold in held for step in along(edit, hold.path if hold else ()))


def repairs_of(reference: Reference) -> dict[str, Repair]:
    known, packed = _load(reference).repairs, reference.clip.store["repairs"]
    for name in {*packed} - known.keys():
        known[name] = stored.unpack_repair(packed[name], reference.name)
    return {name: known[name] for name in packed}


def overview_of(reference: Reference) -> Overview:
    decoded = _load(reference)
    rows = layout_of(reference).keyed_rows(decoded.clip)
    if (key := (*rows, *reference.clip.store["repairs"])) not in decoded.overviews:
        decoded.overviews = {key: overview(decoded.clip, repairs_of(reference).values(), *rows)}
    return decoded.overviews[key]


def discard(reference: Reference) -> None:
    """A copy of the scene may still use the data."""
    data, reference.clip.store = reference.clip.store, None
    if data and not data.users and not data.library:
        bpy.data.texts.remove(data)


def write_clip(reference: Reference, packed: bytes) -> None:
    discard(reference)
    data = reference.clip.store = bpy.data.texts.new(f".Pose Lift {reference.name}")
    data.use_fake_user = False
    data["name"], data["clip"], data["repairs"] = new_name(), packed, {}


def write_edits(reference: Reference, edits: Sequence[Edit], repairs: Mapping[str, Repair]) -> None:
    state = reference.clip
    if state.store.users > 1 or state.store.library:
        state.store = state.store.copy()
    packed = state.store["repairs"]
    for name in {*packed} - repairs.keys():
        del packed[name]
    for name in repairs.keys() - {*packed}:
        packed[name] = stored.pack_repair(repairs[name])
    state.edits = edits_file.to_text(edits)
    list_edits(reference)


def write_holds(reference: Reference, holds: Mapping[Edit, Hold]) -> None:
    reference.clip.anchors.clear()
    for pin, hold in holds.items():
        anchor = reference.clip.anchors.add()
        anchor.target, anchor.bone, anchor.point, anchor.normal = hold.target, hold.bone, hold.point, hold.normal
        anchor.path = edits_file.to_text((pin, *hold.path))


def list_edits(reference: Reference) -> None:
    """In place, since one of the list's fields may be under the mouse."""
    listed, edits = reference.clip.listed, edits_of(reference)
    while len(listed) > len(edits):
        listed.remove(len(listed) - 1)
    while len(listed) < len(edits):
        listed.add()
    with quietly():
        for item, edit in zip(listed, edits, strict=True):
            if (item.name, item.first, item.last) != (wanted := (sentence(str(edit)), *frames_of(edit))):
                item.name, item.first, item.last = wanted
