"""The handles as a gizmo, so that nothing modal runs between drags; their keys, menu and status bar."""

from __future__ import annotations

import bpy

from ...core.posing.guide import advice, label
from ..operators import dragging, jobs
from ..properties import active_reference
from ..targets import reference_obstacle, required_reference
from .edit_lists import draw_for_handle
from .shortcuts import MODES, bind, has_keys, keymap

_PICKING_KEYS = (
    ("SPACE", "SKIP", "EVENT_SPACEKEY"),
    ("BACK_SPACE", "BACK", "EVENT_BACKSPACE" if bpy.app.version >= (4, 3) else "BACK"),
    ("RET", "FINISH", "EVENT_RETURN"),
    ("ESC", "CANCEL", "EVENT_ESC"),
)
_LIMBS = {"shoulder": "arm", "elbow": "arm", "wrist": "arm", "arm": "arm", "forearm": "arm", "hand": "arm"}
_LIMBS |= dict.fromkeys(("hip", "knee", "ankle", "heel", "toe", "foot", "thigh", "shin"), "leg")
_HOVER_KEYMAP = "Pose Lift Markers"


class POSE_LIFT_GT_markers(bpy.types.Gizmo):
    bl_idname = "POSE_LIFT_GT_markers"

    def draw(self, context: bpy.types.Context) -> None:
        from ..viewport import body_overlay, other_views, overlay

        if not (reference := active_reference(context)):
            return
        gesture = dragging.gesture
        hovered = dragging.hovered if self.is_highlight or gesture else ("", "")
        if context.scene.pose_lift.show_markers:
            overlay.draw(context, reference, ("", "") if gesture and gesture.caption else hovered)
            other_views.draw(context, reference, gesture.handle.key if gesture else hovered)
        if not gesture or gesture.handle.kind in ("pose", "close"):
            body_overlay.draw(context, reference, hovered, dragging.near)
        elif gesture.region == context.region.as_pointer():
            body_overlay.draw_gesture(context, gesture)

    def test_select(self, context: bpy.types.Context, location: tuple[int, int]) -> int:
        from ..viewport import pointing

        reference = active_reference(context)
        handle = reference and pointing.handle_at(context, reference, location)
        dragging.hovered = handle.key if handle else ("", "")
        if reference and (near := pointing.near(context, reference, location)) != dragging.near:
            dragging.near = near
            context.region.tag_redraw()
        # Blender redraws when the part's number changes.
        return hash(dragging.hovered) % 2**30 if handle else -1


class POSE_LIFT_GGT_markers(bpy.types.GizmoGroup):
    bl_idname = "POSE_LIFT_GGT_markers"
    bl_label = "Pose Lift Markers"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"PERSISTENT", "SCALE"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        settings = context.scene.pose_lift
        return (settings.show_markers or settings.show_handles) and not reference_obstacle(context)

    @classmethod
    def setup_keymap(cls, keyconfig: bpy.types.KeyConfig) -> bpy.types.KeyMap:
        return keymap(_HOVER_KEYMAP, "VIEW_3D")

    def setup(self, context: bpy.types.Context) -> None:
        self.gizmos.new(POSE_LIFT_GT_markers.bl_idname).use_tooltip = False


class POSE_LIFT_MT_handle(bpy.types.Menu):
    bl_label = "Handle"

    def draw(self, context: bpy.types.Context) -> None:
        layout, reference, (kind, name) = self.layout, required_reference(context), dragging.hovered
        if kind == "view":
            layout.label(text="Click a marker to work in its view")
            return
        if kind == "marker":
            layout.operator("pose_lift.hide_marker", text=f"Hide {label(name)}", icon="HIDE_ON").marker = name
        elif kind == "flip":
            layout.operator("pose_lift.flip", text=f"Flip {label(name)}", icon="UV_SYNC_SELECT").segment = name
        elif kind == "roll":
            layout.prop(reference, f"roll_{name}", text="Roll")
        draw_for_handle(layout, reference, kind, name)
        side, part = name.split("_")[0], None if kind == "offer" else _LIMBS.get(name.split("_")[-1])
        if limb := f"{side}_{part}" if part else {"torso": "torso", "head": "head", "neck": "head"}.get(name):
            layout.prop_enum(reference, "locks", limb, text=f"Lock {label(limb)}")
        layout.separator()
        for swapped in ("ARMS", "LEGS", "ALL") if reference.markers else ():
            layout.operator("pose_lift.swap_sides", text=f"Swap Sides: {swapped.title()}").part = swapped


def _draw_status(header: bpy.types.Header, context: bpy.types.Context) -> None:
    reference = None if reference_obstacle(context) else active_reference(context)
    name = reference and reference.next_marker()
    if not (jobs.running or dragging.gesture or name):
        return
    row = header.layout.row(align=True)
    if jobs.running:
        jobs.draw_progress(row)
    elif dragging.gesture:
        for icon, text in dragging.gesture.keys:
            row.label(text=text, icon=icon)
        row.label(text="Precision", icon="EVENT_SHIFT")
        row.label(text="Cancel", icon="EVENT_ESC")
    elif name:
        row.label(text=" · ".join(filter(None, (label(name), advice(name)))), icon="MOUSE_LMB")
        for _, step, icon in _PICKING_KEYS:
            row.separator(factor=2)
            row.label(text="", icon=icon)
            row.separator(factor=3.5 if step == "SKIP" else 1.5)  # the icon of the space bar is wide
            row.label(text=step.title())
    header.layout.separator_spacer()


CLASSES = (POSE_LIFT_GT_markers, POSE_LIFT_GGT_markers, POSE_LIFT_MT_handle)


def register() -> None:
    bpy.types.STATUSBAR_HT_header.prepend(_draw_status)
    if not has_keys():
        return
    hover = keymap(_HOVER_KEYMAP, "VIEW_3D")
    bind(hover, "pose_lift.drag", "LEFTMOUSE", ctrl=-1)
    bind(hover, "pose_lift.hide_marker", "H")
    bind(hover, "wm.call_menu", "RIGHTMOUSE").name = "POSE_LIFT_MT_handle"
    # These keys keep their usual meaning except while picking, when the operator's poll lets it take them.
    for mode in MODES:
        for key, step, _ in (*_PICKING_KEYS, ("NUMPAD_ENTER", "FINISH", "")):
            bind(keymap(mode), "pose_lift.pick_step", key).step = step


def unregister() -> None:
    bpy.types.STATUSBAR_HT_header.remove(_draw_status)
