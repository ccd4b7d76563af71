"""Zooming to a hand, copying its fingers to the other side, and giving posed fingers back to the markers."""

import bpy
from bpy.props import EnumProperty

from ...core.errors import InputError
from ..properties import Reference
from ..targets import in_scene, reference_obstacle, required_reference, rig_obstacle
from .jobs import Action, redraw

_SIDES = ("LEFT", "RIGHT")


class OnHand(Action):
    side: EnumProperty(
        name="Side",
        description="Which hand",
        items=[(side, side.title(), f"The figure's own {side.lower()} hand") for side in _SIDES],
    )

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        is_on = context.scene.pose_lift.use_fingers
        return reference_obstacle(context) or rig_obstacle(context) or (None if is_on else "Tick Fingers first")


class POSE_LIFT_OT_zoom_to_hand(OnHand, bpy.types.Operator):
    """Fill the viewport with this hand in the picture, to drag the markers of its fingers"""

    bl_idname = "pose_lift.zoom_to_hand"
    bl_label = "Zoom to Hand"
    bl_options = set()

    def run(self, context: bpy.types.Context) -> None:
        from ...core.posing import hand_handles, record
        from ..reference import markers, pictures

        reference = required_reference(context)
        stored = record.from_text(reference.record)
        solution = stored.solution if stored else None
        box = hand_handles.hand_box(markers.of_fingers(reference), solution, _SIDES.index(self.side))
        if box is None or not in_scene(context.scene, reference.empty):
            raise InputError(f"Nothing says where the {self.side.lower()} hand is; detect or pick the joints first")
        reference.zoomed_hand, context.scene.pose_lift.show_markers = self.side.lower(), True
        pictures.align_view(context, reference, box)
        redraw(context)


class POSE_LIFT_OT_copy_hand(OnHand, bpy.types.Operator):
    """Give the other hand the same fingers as this one"""

    bl_idname = "pose_lift.copy_hand"
    bl_label = "Copy to Other Hand"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import hand_shapes

        hand_shapes.copy_to_other_side(context, required_reference(context), _SIDES.index(self.side))
        redraw(context)


class POSE_LIFT_OT_release_fingers(OnHand, bpy.types.Operator):
    """Let the markers, or the chosen shape, pose the fingers that you have posed by hand"""

    bl_idname = "pose_lift.release_fingers"
    bl_label = "Release Fingers"
    bl_options = {"UNDO"}

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import hand_shapes

        hand_shapes.show(context, required_reference(context), _SIDES.index(self.side), takes_over=True)
        redraw(context)


def draw_kept(layout: bpy.types.UILayout, reference: Reference) -> None:
    """A line for each hand whose fingers did not follow."""
    for side in _SIDES:
        if count := getattr(reference, f"{side.lower()}_hand").kept:
            row = layout.row(align=True)
            row.label(text=f"Keeping {count} {on_character(reference, side)} finger{'s' * (count > 1)}", icon="LOCKED")
            row.operator("pose_lift.release_fingers", text="", icon="X").side = side


def on_character(reference: Reference, side: str) -> str:
    return "left" if (side == "LEFT") != reference.mirrored else "right"


CLASSES = (POSE_LIFT_OT_zoom_to_hand, POSE_LIFT_OT_copy_hand, POSE_LIFT_OT_release_fingers)
