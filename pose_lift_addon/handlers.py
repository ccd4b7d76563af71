"""What follows a change: of a setting, of the frame, of keys, or of all the data, by undo or another file."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..core.errors import InputError
from .operators import dragging
from .properties import VERSION, Reference, active_reference, observers
from .targets import rig_obstacle


def _pose_again(context: bpy.types.Context, reference: Reference, step: str) -> None:
    """Take this step of `posing.Change`, if the reference has been solved."""
    from .reference import changes, posing, quiet

    if reference.record and not quiet.is_busy() and not posing.obstacle(context, reference):
        try:
            with quiet.quietly():  # reading the rig can bring this about again
                change = changes.begin(context, reference)
            with change:
                getattr(change, step)()
        except InputError as error:
            reference.problem = str(error)


def _shape_hand(context: bpy.types.Context, hand: Any, takes_over: bool) -> None:
    from .reference import hand_shapes, quiet

    path, _, name = hand.path_from_id().rpartition(".")
    reference = hand.id_data.path_resolve(path)
    if not (quiet.is_busy() or rig_obstacle(context)) and context.scene.pose_lift.use_fingers:
        try:
            hand_shapes.show(context, reference, side := int(name == "right_hand"), takes_over)
        except InputError as error:
            reference.problem = str(error)
        else:
            if hand_shapes.rest_on_something(reference)[side] and not reference.is_clip:
                _pose_again(context, reference, "hold_again")  # the hand is now thicker, or thinner


def _go_to_active(scene: bpy.types.Scene) -> None:
    """Of the references' pictures, show only the active one's and its other views', and go to its frame."""
    references, index = scene.pose_lift.references, scene.pose_lift.active_index
    if not 0 <= index < len(references):
        return
    if len(views := references[index].all_views) > 1:
        from .reference.views import take_the_lead

        take_the_lead(references[index])
    shown = [view.empty for view in views]
    for reference in references:
        empty = reference.empty
        if empty and not empty.library and empty.hide_viewport == (empty in shown):
            empty.hide_viewport = not empty.hide_viewport
    if references[index].frame != _frame_shown(scene) and not _is_playing(scene, references[index]):
        scene.frame_current = references[index].frame


def _is_playing(scene: bpy.types.Scene, reference: Reference) -> bool:
    """Whether it is a clip that has the current frame."""
    if not reference.is_clip:
        return False
    from .reference.clip import times

    with suppress(InputError):
        return times.row_at(reference, scene.frame_current) is not None
    return False


def _frame_shown(scene: bpy.types.Scene) -> int:
    """The frame of the last reference that has begun, or of the first."""
    frames = [reference.frame for reference in scene.pose_lift.references]
    return max((frame for frame in frames if frame <= scene.frame_current), default=min(frames))


def _follow_keys(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None) -> bool:
    """Whether a reference has moved."""
    references = scene.pose_lift.references
    if not (references and depsgraph and depsgraph.id_type_updated("ACTION")):
        return False
    if scene.library or bpy.app.is_job_running("RENDER"):
        return False
    from .reference import timing

    before = [reference.frame for reference in references]
    timing.follow_keys(scene)
    return before != [reference.frame for reference in references]


def _follow_anchors(scene: bpy.types.Scene) -> None:
    """Pinned parts go with their objects, as long as the rig shows the active reference's pose on its frame."""
    context = bpy.context
    reference = active_reference(context) if scene == context.scene else None
    if not (reference and reference.anchors and reference.frame == scene.frame_current):
        return
    if scene.library or dragging.gesture or bpy.app.is_job_running("RENDER"):
        return
    from .reference import anchors

    if anchors.has_moved(reference):
        _pose_again(context, reference, "hold_again")


@persistent
def _after_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    if _follow_keys(scene, depsgraph):
        _follow_frame(scene)
    _follow_anchors(scene)


@persistent
def _upgrade(*_: Any) -> None:
    for scene in bpy.data.scenes:
        for reference in () if scene.library else scene.pose_lift.references:
            if reference.version < VERSION:
                from .reference import timing

                timing.tie(reference)
                reference.version = VERSION


@persistent
def _follow_frame(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
    _follow_keys(scene, depsgraph)
    settings = scene.pose_lift
    if len(settings.references) < 2 or scene.library or bpy.app.is_job_running("RENDER"):
        return
    from .reference import quiet

    if quiet.is_busy():  # the frames are only being read
        return
    frame = _frame_shown(scene)
    due = [index for index, reference in enumerate(settings.references) if reference.frame == frame]
    active = settings.references[settings.active_index : settings.active_index + 1]
    if settings.active_index not in due and not any(_is_playing(scene, each) for each in active):
        settings.active_index = due[0]


@persistent
def _let_go(*_: Any) -> None:
    dragging.abandon()


@persistent
def _forget_file(*_: Any) -> None:
    dragging.abandon()
    if rigs := sys.modules.get(f"{__package__}.armature.rig_handle"):
        rigs.forget_rigs()


HANDLERS = {
    "frame_change_post": _follow_frame,
    "depsgraph_update_post": _after_update,
    "load_post": _upgrade,
    "load_pre": _forget_file,
    "undo_pre": _let_go,
    "redo_pre": _let_go,
}


def register() -> None:
    observers.update(reference=_pose_again, hand=_shape_hand, choice=_go_to_active)


def unregister() -> None:
    _forget_file()
