"""A clip's panel, its lanes on the timeline, and the keys that jump in it."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ...core.errors import InputError
from ..operators.clips import clip_obstacle
from ..operators.jobs import Action
from ..properties import Reference, active_reference
from ..targets import required_reference
from .panels import WithReference, wrapped
from .shortcuts import MODES, bind, has_keys, keymap

_MOST_IN_MENU = 12
_registered = ExitStack()


def _frames(item: Any) -> str:
    return f"frame {item.first}" if item.first == item.last else f"frames {item.first} to {item.last}"


class POSE_LIFT_UL_clip_edits(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        item: Any,
        icon: Any,
        active: Any,
        active_name: str,
        index: int,
    ) -> None:
        split = layout.split(factor=0.52, align=True)
        split.label(text=item.name)
        row = split.row(align=True)
        row.prop(item, "first", text="", emboss=False)
        row.prop(item, "last", text="", emboss=False)
        row.operator("pose_lift.remove_clip_edit", text="", icon="X", emboss=False).index = index

    def filter_items(self, context: Context, data: Any, name: str) -> tuple[list[int], list[int]]:
        items, helper = getattr(data, name), bpy.types.UI_UL_list
        shown = helper.filter_items_by_name(self.filter_name, self.bitflag_filter_item, items)
        return shown, helper.sort_items_helper([*enumerate(item.first for item in items)], lambda each: each[1])


class POSE_LIFT_MT_clip(bpy.types.Menu):
    bl_label = "Edits"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator("pose_lift.load_edits", text="Load Edits…", icon="IMPORT")
        layout.operator("pose_lift.save_edits", text="Save Edits…", icon="EXPORT")
        layout.separator()
        layout.operator("pose_lift.remove_clip_edit", text="Remove Edits on This Frame", icon="X")
        layout.operator("pose_lift.remove_clip_edit", text="Remove All Edits", icon="TRASH").everywhere = True


class POSE_LIFT_PT_clip(WithReference, bpy.types.Panel):
    bl_label = "Clip"
    bl_parent_id = "POSE_LIFT_PT_main"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool((reference := active_reference(context)) and reference.is_clip)

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        state = reference.clip
        row = layout.row(align=True)
        row.operator("pose_lift.jump", text="", icon="TRIA_LEFT").backwards = True
        row.operator("pose_lift.jump", text="Next Doubt")
        row.menu("POSE_LIFT_MT_clip", text="", icon="DOWNARROW_HLT")
        if state.listed:
            layout.template_list("POSE_LIFT_UL_clip_edits", "", state, "listed", state, "listed_index", rows=3)
        elif state.row >= 0:
            wrapped(layout, context, "Correct any frame, and the keys around it follow")
        row = layout.row()
        row.operator("pose_lift.key_again", icon="ACTION")
        row.operator_menu_enum("pose_lift.export_clip", "format", text="Export", icon="EXPORT")


class POSE_LIFT_OT_press_timeline(Action, bpy.types.Operator):
    """Go to the edit under the mouse or, with the right button, remove it"""

    bl_idname = "pose_lift.press_timeline"
    bl_label = "Edit on the Timeline"
    bl_options = {"INTERNAL"}
    obstacle = staticmethod(clip_obstacle)

    def invoke(self, context: Context, event: bpy.types.Event) -> set[str]:
        from ..viewport.timeline import edits_at

        reference, found = required_reference(context), []
        with suppress(InputError):  # the panel says what is wrong with the clip
            if context.region.type == "WINDOW" and context.scene.pose_lift.show_markers:
                found = edits_at(context, reference, (event.mouse_region_x, event.mouse_region_y))
        if not found:
            return {"PASS_THROUGH"}
        rows = [(at, f"Remove {item.name}, {_frames(item)}") for at in found for item in [reference.clip.listed[at]]]

        def draw(menu: Any, context: Context) -> None:
            for at, text in rows[:_MOST_IN_MENU]:
                menu.layout.operator("pose_lift.remove_clip_edit", text=text, icon="X").index = at

        if event.type == "LEFTMOUSE":
            reference.clip.listed_index = found[0]
        else:
            context.window_manager.popup_menu(draw, title="Pose Lift Edits")
        return {"FINISHED"}


def _draw_timeline() -> None:
    context = bpy.context
    reference = active_reference(context)
    if (
        reference
        and reference.is_clip
        and context.scene.pose_lift.show_markers
        and context.space_data.mode in ("TIMELINE", "DOPESHEET", "ACTION")
    ):
        from ..viewport import timeline

        with suppress(InputError):
            timeline.draw(context, reference)


CLASSES = (POSE_LIFT_UL_clip_edits, POSE_LIFT_MT_clip, POSE_LIFT_PT_clip, POSE_LIFT_OT_press_timeline)


def register() -> None:
    editor = bpy.types.SpaceDopeSheetEditor
    _registered.callback(
        editor.draw_handler_remove, editor.draw_handler_add(_draw_timeline, (), "WINDOW", "POST_PIXEL"), "WINDOW"
    )
    if not has_keys():
        return
    timeline = keymap("Dopesheet", "DOPESHEET_EDITOR")
    for button in ("LEFTMOUSE", "RIGHTMOUSE"):
        bind(timeline, "pose_lift.press_timeline", button)
    for keys in (timeline, *map(keymap, MODES)):
        for shift, alt in ((False, False), (True, False), (False, True), (True, True)):
            jump = bind(keys, "pose_lift.jump", "J", shift=shift, alt=alt)
            jump.target, jump.backwards = "EDIT" if alt else "DOUBT", shift


def unregister() -> None:
    _registered.close()
