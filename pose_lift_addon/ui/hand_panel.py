"""The sub-panel for the fingers: a shape, two sliders and two buttons for each hand."""

from __future__ import annotations

import bpy
from bpy.types import Context, UILayout

from ..operators.hands import on_character
from ..properties import Reference
from .panels import WithReference


class POSE_LIFT_PT_fingers(WithReference, bpy.types.Panel):
    bl_label, bl_parent_id = "Fingers", "POSE_LIFT_PT_pose"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.pose_lift, "use_fingers", text="")

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        layout.enabled = context.scene.pose_lift.use_fingers
        for side in ("LEFT", "RIGHT")[:: -1 if reference.mirrored else 1]:
            hand, column = getattr(reference, f"{side.lower()}_hand"), layout.column(align=True)
            split = column.split(factor=0.25, align=True)
            split.label(text=on_character(reference, side).title())
            row = split.row(align=True)
            row.prop(hand, "shape", text="")
            if not reference.is_free:
                row.operator("pose_lift.zoom_to_hand", text="", icon="VIEWZOOM").side = side
            row.operator("pose_lift.copy_hand", text="", icon="MOD_MIRROR").side = side
            row = column.row(align=True)
            row.prop(hand, "curl", slider=True)
            row.prop(hand, "spread", slider=True)


CLASSES = (POSE_LIFT_PT_fingers,)
