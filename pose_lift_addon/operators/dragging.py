"""A press on a handle. The operator is modal only until the release, because autosave waits for modal operators."""

from __future__ import annotations

from typing import TYPE_CHECKING

import bpy

from ..targets import reference_obstacle, required_reference
from .jobs import Action, redraw

if TYPE_CHECKING:
    from ..viewport.gesture_base import Gesture

hovered = ("", "")
"""The kind and name of the handle under the mouse."""
near: set[tuple[str, str]] = set()
"""The same of the character's handles round the mouse, which are shown."""
gesture: Gesture | None = None
"""The drag under way."""


def abandon() -> None:
    """Forget the drag, whose data is about to be replaced. Its operator ends at its next event."""
    global gesture
    gesture = None


class POSE_LIFT_OT_drag(Action, bpy.types.Operator):
    """Click or drag a handle on the picture or on the character"""

    bl_idname = "pose_lift.drag"
    bl_label = "Pose"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}
    obstacle = staticmethod(reference_obstacle)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        global gesture
        from ..viewport.pointing import begin

        gesture = begin(context, required_reference(context), event)
        if gesture is None:
            return {"PASS_THROUGH"}
        context.window_manager.modal_handler_add(self)
        redraw(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        result = {"CANCELLED"}
        try:
            result = self.reported(lambda: self._handle(context, event))
        finally:
            if result != {"RUNNING_MODAL"}:
                abandon()
            redraw(context)
        return result

    def _handle(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if gesture is None:
            return {"CANCELLED"}
        if event.type in ("ESC", "RIGHTMOUSE", "WINDOW_DEACTIVATE") or not gesture.is_intact(context):
            gesture.cancel(context)
            return {"CANCELLED"}
        if event.type in ("MOUSEMOVE", "LEFT_CTRL", "RIGHT_CTRL"):
            gesture.move(context, event)
        elif event.type == "LEFTMOUSE" and event.value == "RELEASE":
            return {"FINISHED"} if gesture.finish(context) else {"CANCELLED"}
        elif event.value == "PRESS":
            gesture.type(context, event.type)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        abandon()


CLASSES = (POSE_LIFT_OT_drag,)
