"""Where a clip's pins are on each frame, if the objects that they hold on to are animated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from math import floor
from typing import Any

import bpy
import numpy as np

from ....core.body.edits import Edit, Pin
from ....core.clips.edit_list import frames_of, timeless
from ....core.errors import InputError
from ....core.io.edits_file import MAX_EDITS
from ...armature.rig_handle import rig_handle
from ...properties import Reference
from ...targets import in_scene
from .. import anchors
from ..quiet import quietly
from . import playhead, store, times
from .store import Hold


def _may_move(obj: Any) -> bool:
    return bool(obj) and bool(
        obj.animation_data or obj.constraints or obj.rigid_body or obj.pose or _may_move(obj.parent)
    )


def _traced(scene: bpy.types.Scene, reference: Reference, part: str, hold: Hold, first: int, last: int) -> Hold:
    """It plays these frames of the clip, since anything in the scene may be what moves the object."""
    clip, handle = store.clip_of(reference), rig_handle(reference.rig)
    rows = np.flatnonzero((clip.numbers >= first) & (clip.numbers <= last))
    if len(rows) >= MAX_EDITS:
        raise InputError(f"a pin follows an object over fewer than {MAX_EDITS:,} frames")
    track = clip.rows(store.repairs_of(reference).values(), rows[0], rows[-1] + 1)
    side, pins = np.diag([-1 if reference.mirrored else 1, 1, 1, 1]), []
    now = scene.frame_current, scene.frame_subframe
    with quietly():
        try:
            for row, frame in enumerate(times.scene_frames(reference, rows).tolist()):
                scene.frame_set(floor(frame), subframe=frame - floor(frame))
                to_scene = (
                    handle.to_scene(handle.lengths) @ side @ playhead.to_rig(reference, handle, track.solution[row])
                )
                pins.append(anchors.pin_on(part, hold, to_scene))
        finally:
            scene.frame_set(now[0], subframe=now[1])
    runs = groupby(zip(pins, clip.numbers[rows].tolist(), strict=True), key=lambda each: each[0])
    spans = ((pin, [number for _, number in run]) for pin, run in runs)
    return hold._replace(path=tuple(replace(pin, frames=(numbers[0], numbers[-1])) for pin, numbers in spans))


def holds_for(
    scene: bpy.types.Scene, reference: Reference, edits: Sequence[Edit], known: Mapping[Edit, Hold]
) -> dict[Edit, Hold]:
    """Those of the known ones that these edits use. A path is traced anew once its pin has frames beyond it."""
    holds = {}
    for pin, hold in known.items():
        if not (ends := [end for edit in edits if timeless(edit) == pin for end in frames_of(edit)]):
            continue
        first, last = min(ends), max(ends)
        is_traced = hold.path and frames_of(hold.path[0])[0] <= first and last <= frames_of(hold.path[-1])[1]
        may_move = anchors.is_there(hold) and _may_move(in_scene(scene, hold.target))
        if isinstance(pin, Pin) and first < last and not is_traced and may_move:
            hold = _traced(scene, reference, pin.part, hold, first, last)
        holds[pin] = hold
    return holds
