"""Showing the current frame's reference, and letting go of data that undo or another file replaces."""

from __future__ import annotations

import sys
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .operators import dragging


def show_active(scene: bpy.types.Scene) -> None:
    """Of the references' pictures, show only the active one's."""
    references, index = scene.pose_lift.references, scene.pose_lift.active_index
    if not 0 <= index < len(references):
        return
    for reference in references:
        empty = reference.empty
        if empty and not empty.library and empty.hide_viewport == (empty == references[index].empty):
            empty.hide_viewport = not empty.hide_viewport


def go_to_active(scene: bpy.types.Scene) -> None:
    references, index = scene.pose_lift.references, scene.pose_lift.active_index
    show_active(scene)
    if 0 <= index < len(references) and references[index].frame != _frame_shown(scene):
        scene.frame_current = references[index].frame


def _frame_shown(scene: bpy.types.Scene) -> int:
    """The frame of the last reference that has begun, or of the first."""
    frames = [reference.frame for reference in scene.pose_lift.references]
    return max((frame for frame in frames if frame <= scene.frame_current), default=min(frames))


@persistent
def _follow_frame(scene: bpy.types.Scene, *_: Any) -> None:
    settings = scene.pose_lift
    if len(settings.references) < 2 or scene.library or bpy.app.is_job_running("RENDER"):
        return
    frame = _frame_shown(scene)
    due = [index for index, reference in enumerate(settings.references) if reference.frame == frame]
    if settings.active_index not in due:
        settings.active_index = due[0]


@persistent
def _let_go(*_: Any) -> None:
    dragging.abandon()


@persistent
def _forget_file(*_: Any) -> None:
    dragging.abandon()
    if rigs := sys.modules.get(f"{__package__}.armature.rig_handle"):
        rigs.forget_rigs()


_HANDLERS = {"frame_change_post": _follow_frame, "load_pre": _forget_file, "undo_pre": _let_go, "redo_pre": _let_go}


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).append(handler)


def unregister() -> None:
    _forget_file()
    for event, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, event).remove(handler)
