"""What follows, for a clip, a change of the frame, of its keys, or in its list of edits."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..core.errors import InputError
from .operators import dragging
from .operators.clips import set_edits
from .properties import Reference, observers


def _owner(part: Any) -> Reference:
    return part.id_data.path_resolve(part.path_from_id().partition(".clip")[0])


def _hold(context: bpy.types.Context, item: Any) -> None:
    """Give an edit the frames that were typed in the list. Each end pushes the other along."""
    from .reference import quiet
    from .reference.clip import store

    if quiet.is_busy():
        return
    reference = _owner(item)
    try:
        edits, at = [*store.edits_of(reference)], reference.clip.listed[:].index(item)
        low, high = store.clip_of(reference).numbers[[0, -1]].tolist()
        first, last = (min(max(end, low), high) for end in (item.first, item.last))
        if first > last:
            first = last = last if edits[at].frames and first == edits[at].frames[0] else first
        edits[at] = replace(edits[at], frames=(first, last))
        set_edits(context, reference, edits)
    except InputError as error:
        reference.problem = str(error)
    store.list_edits(reference)


def _go_to_edit(context: bpy.types.Context, state: Any) -> None:
    from .reference.clip import marks

    if 0 <= state.listed_index < len(state.listed):
        with suppress(InputError):  # the panel says what is wrong with the clip
            state.id_data.frame_current = int(marks.edit_frames(_owner(state))[state.listed_index, 0])


@persistent
def _follow(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    clips = [(at, reference) for at, reference in enumerate(scene.pose_lift.references) if reference.is_clip]
    if not clips or dragging.gesture or scene.library or bpy.app.is_job_running("RENDER"):
        return
    from .reference import quiet
    from .reference.clip import playhead, times

    for at, reference in clips:
        try:
            if depsgraph and depsgraph.id_type_updated("ACTION"):
                times.follow_keys(reference)
                times.start_with_keys(reference)
            if at == scene.pose_lift.active_index and not quiet.is_busy():
                playhead.follow(scene, reference)
        except InputError as error:
            if reference.problem != str(error):
                reference.problem = str(error)


@persistent
def _forget(*_: Any) -> None:
    if store := sys.modules.get(f"{__package__}.reference.clip.store"):
        store.forget()


HANDLERS = {"frame_change_post": _follow, "depsgraph_update_post": _follow, "load_pre": _forget}


def register() -> None:
    observers.update(clip_range=_hold, clip_edit=_go_to_edit)


def unregister() -> None:
    _forget()
