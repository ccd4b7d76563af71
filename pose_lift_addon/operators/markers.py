"""Picking, changing, importing and exporting markers."""

from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty, StringProperty

from ...core.posing.guide import SWAPPED_PARTS, picking_order
from ..properties import Reference, active_reference, axes_property, layout_property
from ..targets import clip_in_the_way, in_scene, mode_obstacle, reference_obstacle, required_reference
from . import dragging
from .jobs import Action, redraw
from .references import FileChoice, FileToWrite, OnReference

_before_picking: dict[tuple[int, str], Any] = {}


class ChangeMarkers(OnReference):
    """An operator after whose `change` the rig is posed afresh."""

    keeps_depths = False

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import changes

        reference = required_reference(context)
        self.change(context, reference)
        reference.is_picking = bool(reference.next_marker())
        context.scene.pose_lift.show_markers = True
        changes.solve_if_ready(context, reference, self.keeps_depths and not reference.is_picking)
        redraw(context)


def _has_markers(context: bpy.types.Context) -> str | None:
    return reference_obstacle(context) or (None if required_reference(context).markers else "There are no markers yet")


def _has_picture(context: bpy.types.Context) -> str | None:
    if reason := reference_obstacle(context) or clip_in_the_way(context):
        return reason
    return None if in_scene(context.scene, required_reference(context).empty) else "The picture was deleted"


def _key(reference: Reference) -> tuple[int, str]:
    return reference.id_data.session_uid, reference.name


class POSE_LIFT_OT_pick(Action, bpy.types.Operator):
    """Click the joints one after another: those still missing, or all again if none is"""

    bl_idname = "pose_lift.pick"
    bl_label = "Pick Joints"
    bl_options = {"UNDO"}
    obstacle = staticmethod(_has_picture)

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import markers, pictures, snapshots

        reference = required_reference(context)
        _before_picking.clear()
        _before_picking[_key(reference)] = snapshots.Snapshot(context, reference)
        if all(name in reference.markers for name in picking_order(reference.extras)):
            markers.clear(reference)
        reference.is_picking = context.scene.pose_lift.show_markers = True
        if area := pictures.view_area(context):
            area.spaces.active.show_gizmo = True
            with context.temp_override(area=area, region=pictures.free_part(area)[0]):
                if pictures.to_view(context, reference) is None:
                    pictures.align_view(context, reference)
        redraw(context)


class POSE_LIFT_OT_pick_step(ChangeMarkers, bpy.types.Operator):
    bl_idname = "pose_lift.pick_step"
    bl_label = "Pick Joints"
    bl_options = {"UNDO", "INTERNAL"}

    _STEPS = (
        ("SKIP", "Skip", "This joint cannot be seen: let it be guessed"),
        ("BACK", "Back", "Pick the last joint again"),
        ("FINISH", "Finish", "Stop picking, and let the other joints be guessed"),
        ("CANCEL", "Cancel", "Stop picking, and restore the markers and the pose"),
    )
    step: EnumProperty(name="Step", description="What to do in place of a click", items=_STEPS)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return next(text for step, _, text in cls._STEPS if step == properties.step)

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return reference_obstacle(context) or (None if required_reference(context).next_marker() else "Not picking")

    def run(self, context: bpy.types.Context) -> None:
        reference = required_reference(context)
        if self.step == "CANCEL" and (before := _before_picking.pop(_key(reference), None)):
            before.restore(reference)
            reference.is_picking = False
            redraw(context)
        else:
            super().run(context)

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        from ..reference import markers

        name, order = reference.next_marker(), picking_order(reference.extras)
        if self.step == "SKIP":
            markers.hide(reference, name)
        elif self.step != "BACK":
            reference.is_picking = False
        elif name != order[0]:
            reference.markers.remove(reference.markers.find(order[order.index(name) - 1]))


class POSE_LIFT_OT_drop_figure(ChangeMarkers, bpy.types.Operator):
    """Replace the markers with a standing stick figure, to drag into shape"""

    bl_idname = "pose_lift.drop_figure"
    bl_label = "Drop Figure"
    obstacle = staticmethod(_has_picture)

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        from ..reference import markers

        markers.drop_figure(reference)


class POSE_LIFT_OT_clear_markers(ChangeMarkers, bpy.types.Operator):
    """Remove all markers, edits and rolls. The rig keeps its pose"""

    bl_idname = "pose_lift.clear_markers"
    bl_label = "Clear Markers"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return clip_in_the_way(context) or _has_markers(context)

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        from ..reference import markers

        markers.clear(reference)


class POSE_LIFT_OT_swap_sides(ChangeMarkers, bpy.types.Operator):
    """Swap the left and right markers, as for a figure that is seen from behind"""

    bl_idname = "pose_lift.swap_sides"
    bl_label = "Swap Sides"
    obstacle = staticmethod(_has_markers)

    part: EnumProperty(
        name="Part",
        description="Which markers to swap",
        items=[("ALL", "All", "Every marker"), ("ARMS", "Arms", "The arms only"), ("LEGS", "Legs", "The legs only")],
        options={"SKIP_SAVE"},
    )

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        from ...core.body.edits import Swap
        from ..reference import edits, markers

        if not reference.is_clip:
            markers.swap_sides(reference, SWAPPED_PARTS.get(self.part.lower()))
        elif (swap := Swap(self.part.lower())) in edits.read(reference):
            edits.remove(reference, lambda edit: edit == swap)
        else:
            edits.put(reference, swap)


class POSE_LIFT_OT_hide_marker(ChangeMarkers, bpy.types.Operator):
    """Let the joint be guessed, because it cannot be seen. Drag the guess to place it again"""

    bl_idname = "pose_lift.hide_marker"
    bl_label = "Hide Marker"
    keeps_depths = True
    bl_options = {"UNDO", "INTERNAL"}

    marker: StringProperty(name="Marker", description="Empty for the one under the mouse", options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return reference_obstacle(context) or ("There are no markers" if required_reference(context).is_free else None)

    def change(self, context: bpy.types.Context, reference: Reference) -> None:
        from ...core.body.edits import MarkerAt
        from ..reference import markers

        kind, name = dragging.hovered
        if name := self.marker or reference.next_marker() or (name if kind == "marker" else ""):
            MarkerAt(name, None)  # refuses an unknown one
            markers.hide(reference, name)


class POSE_LIFT_OT_import_landmarks(FileChoice, Action, bpy.types.Operator):
    """Take the markers from a detector's or data set's file"""

    bl_idname = "pose_lift.import_landmarks"
    bl_label = "Import Markers"
    obstacle = staticmethod(mode_obstacle)

    person: IntProperty(name="Person", description="Which person to take; 1 is the main one", default=1, min=1)
    row: IntProperty(
        name="Frame",
        description="Which of the file's frames or pictures. 0 takes the one named like the picture, or the first",
        min=0,
        options={"SKIP_SAVE"},
    )
    joint_layout: layout_property()
    axes: axes_property()

    def run(self, context: bpy.types.Context) -> None:
        from ...core.posing.importing import import_row
        from ...core.reading import ReadOptions
        from ..reference import changes, markers, pictures, small_figures

        reference = active_reference(context)
        image = reference.image if reference and not reference.is_clip else None
        size = tuple(reference.size) if reference and image else None
        names = (image.name, bpy.path.basename(image.filepath)) if image else ()
        options = ReadOptions(layout=self.joint_layout or None, axes=None if self.axes == "AUTO" else self.axes)
        landmarks, notes = import_row(self.path, options, self.person, self.row, size, names)
        if not (reference and image):
            reference = pictures.blank_reference(context, self.path.stem, landmarks)
        markers.write(reference, landmarks, keep_moved=False)
        small_figures.bring_close(context, reference)
        self.tell(notes)
        if not bpy.app.background:  # a script says when to solve
            changes.solve_if_ready(context, reference)
        redraw(context)


class POSE_LIFT_OT_export_landmarks(FileToWrite, Action, bpy.types.Operator):
    """Write the markers as a CSV file, which the command line reads too"""

    bl_idname = "pose_lift.export_landmarks"
    bl_label = "Export Markers"
    bl_options = set()
    obstacle = staticmethod(_has_markers)
    suffix = ".csv"

    filter_glob: StringProperty(description="The files to list", default="*.csv", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        from ...core.io.landmarks.csv_writer import write_landmarks
        from ..reference import markers

        self.check(context)
        write_landmarks(self.path, markers.read(required_reference(context)))
        self.report({"INFO"}, f"Wrote {self.path}")


CLASSES = (
    POSE_LIFT_OT_pick,
    POSE_LIFT_OT_pick_step,
    POSE_LIFT_OT_drop_figure,
    POSE_LIFT_OT_clear_markers,
    POSE_LIFT_OT_swap_sides,
    POSE_LIFT_OT_hide_marker,
    POSE_LIFT_OT_import_landmarks,
    POSE_LIFT_OT_export_landmarks,
)
