"""The sidebar, in the order of the job: picture, markers, pose, camera, key."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, UILayout

from ...core.methods.registry import DEFAULT_METHOD
from ...core.posing.guide import label
from ..operators import detect, hands, jobs
from ..operators.references import selected_picture
from ..properties import Reference, active_reference
from ..targets import any_rig, in_scene, required_reference, target_rig
from .edit_lists import draw_edits
from .view_lists import draw_add_view, draw_file_views


def wrapped(layout: UILayout, context: Context, text: str, icon: str = "INFO") -> None:
    column = layout.column(align=True)
    column.scale_y = 0.8
    letters = max(int(context.region.width / (context.preferences.system.ui_scale or 1) / 6.2) - 14, 12)
    for number, line in enumerate(textwrap.wrap(text, letters)):
        column.label(text=line, icon="BLANK1" if number else icon)


def _split(layout: UILayout) -> UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def _large(layout: UILayout) -> UILayout:
    row = layout.row(align=True)
    row.scale_y = 1.3
    return row


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Pose Lift"
    if TYPE_CHECKING:
        layout: UILayout
        names: tuple[str, ...]


class WithReference(Sidebar):
    @classmethod
    def poll(cls, context: Context) -> bool:
        return active_reference(context) is not None

    def draw(self, context: Context) -> None:
        self.draw_for(self.layout, context, required_reference(context))

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        raise NotImplementedError


class WithPicture(WithReference):
    @classmethod
    def poll(cls, context: Context) -> bool:
        reference = active_reference(context)
        return reference is not None and not reference.is_free


class POSE_LIFT_UL_references(bpy.types.UIList):
    def draw_item(
        self, context: Context, layout: UILayout, data: Any, item: Reference, icon: Any, active: Any, active_name: str
    ) -> None:
        row = layout.split(factor=0.75)
        icon = "IMAGE_REFERENCE" if in_scene(context.scene, item.empty) else "LIBRARY_DATA_BROKEN"
        icon = "SEQUENCE" if item.is_clip else "POSE_HLT" if item.is_free else icon
        row.prop(item, "name", text="", emboss=False, icon=icon if item.all_views[0] == item else "CAMERA_STEREO")
        frame = row.row()
        # A clip goes where its keys go, and a pose's views where the one in use goes.
        frame.enabled = not item.is_clip and (item.leads_views or not item.other_views)
        frame.prop(item, "frame", text="", emboss=False)


class POSE_LIFT_MT_references(bpy.types.Menu):
    bl_label = "References"

    def draw(self, context: Context) -> None:
        self.layout.operator("pose_lift.adopt_reference", icon="OUTLINER_OB_IMAGE")
        self.layout.operator("pose_lift.add_crop", icon="SELECT_SET")
        self.layout.operator("pose_lift.pose_freely", icon="POSE_HLT")
        self.layout.separator()
        self.layout.operator("pose_lift.add_mannequin", icon="OUTLINER_OB_ARMATURE")


class POSE_LIFT_MT_markers(bpy.types.Menu):
    bl_label = "Markers"

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.operator_menu_enum("pose_lift.swap_sides", "part", icon="ARROW_LEFTRIGHT")
        layout.operator("pose_lift.clear_markers", icon="X")
        layout.separator()
        layout.operator("pose_lift.import_landmarks", text="Import…", icon="IMPORT")
        layout.operator("pose_lift.export_landmarks", text="Export…", icon="EXPORT")


class POSE_LIFT_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Reference"

    def draw(self, context: Context) -> None:
        layout, settings, reference = self.layout, context.scene.pose_lift, active_reference(context)
        if jobs.running:
            jobs.draw_progress(layout.column())
        if reference:
            row = layout.row()
            row.template_list("POSE_LIFT_UL_references", "", settings, "references", settings, "active_index", rows=2)
            buttons = row.column(align=True)
            buttons.operator("pose_lift.load_reference", text="", icon="ADD")
            buttons.operator("pose_lift.remove_reference", text="", icon="REMOVE")
            buttons.menu("POSE_LIFT_MT_references", text="", icon="DOWNARROW_HLT")
        else:
            _large(layout).operator("pose_lift.load_reference", text="Open Picture…", icon="FILE_IMAGE")
            layout.operator("pose_lift.import_landmarks", text="Import Markers…", icon="IMPORT")
            layout.operator("pose_lift.pose_freely", icon="POSE_HLT")
        if selected_picture(context):
            layout.operator("pose_lift.adopt_reference", icon="OUTLINER_OB_IMAGE")
        if reference:
            row = layout.row(align=True)
            row.prop(reference, "rig", text="", icon="OUTLINER_OB_ARMATURE", placeholder="Rig")
            row.operator("pose_lift.view_reference", text="", icon="ZOOM_ALL")
            draw_add_view(layout, reference)
        if not target_rig(context):
            layout.operator("pose_lift.add_mannequin", icon="OUTLINER_OB_ARMATURE")


class POSE_LIFT_PT_markers(WithPicture, bpy.types.Panel):
    bl_label = "Markers"

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.pose_lift, "show_markers", text="")

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        if name := reference.next_marker():
            _large(layout.box()).label(text=f"Click the {label(name).lower()}", icon="RESTRICT_SELECT_OFF")
            row = layout.row(align=True)
            for step in ("SKIP", "BACK", "FINISH", "CANCEL"):
                row.operator("pose_lift.pick_step", text=step.title()).step = step
            return
        detect.draw(layout, context)
        if reference.is_clip:
            layout.operator_menu_enum("pose_lift.swap_sides", "part", icon="ARROW_LEFTRIGHT")
        else:
            row = layout.row(align=True)
            row.operator("pose_lift.pick", icon="RESTRICT_SELECT_OFF")
            row.operator("pose_lift.drop_figure", text="", icon="ARMATURE_DATA")
            row.menu("POSE_LIFT_MT_markers", text="", icon="DOWNARROW_HLT")
        layout.row(align=True).prop(reference, "groups")


class POSE_LIFT_PT_pose(WithReference, bpy.types.Panel):
    bl_label = "Pose"

    def draw_header(self, context: Context) -> None:
        self.layout.prop(context.scene.pose_lift, "show_handles", text="")

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        if reference.problem:
            wrapped(layout, context, reference.problem, "ERROR")
        if not reference.is_clip:
            self._draw_solving(layout, reference)
        hands.draw_kept(layout, reference)
        row = _large(layout)
        row.operator("pose_lift.key_pose", icon="KEY_HLT")
        row.operator("pose_lift.save_pose_asset", text="", icon="ASSET_MANAGER")

    def _draw_solving(self, layout: UILayout, reference: Reference) -> None:
        column = layout.column(align=True)
        row = column.row(align=True)
        if reference.is_free:
            row.operator("pose_lift.mirror", icon="MOD_MIRROR")
        else:
            row.operator("pose_lift.solve", icon="POSE_HLT").use_active = False
        row.operator("pose_lift.recall", text="", icon="LOOP_BACK")
        row.menu("POSE_LIFT_MT_edits", text="", icon="DOWNARROW_HLT")
        if not reference.is_free:
            column.operator("pose_lift.alternative", icon="MOD_ARRAY").step = 0
            layout.prop(reference, "naturalness", text="Markers ↔ Natural")
        draw_edits(layout, reference)
        if reference.record:
            from ...core.posing.record import from_text

            if adjusted := getattr(from_text(reference.record), "adjusted", ()):
                row = layout.row(align=True)
                row.label(
                    text=f"Keeping {label(min(adjusted)) if len(adjusted) == 1 else f'{len(adjusted)} adjustments'}",
                    icon="LOCKED",
                )
                row.operator("pose_lift.release_adjusted", text="", icon="X")


class Detail(WithPicture):
    bl_parent_id = "POSE_LIFT_PT_pose"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and not required_reference(context).is_clip


class POSE_LIFT_PT_locks(Detail, bpy.types.Panel):
    bl_label = "Lock"

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for limb in reference.bl_rna.properties["locks"].enum_items.keys():  # noqa: SIM118
            grid.prop_enum(reference, "locks", limb, icon="LOCKED" if limb in reference.locks else "UNLOCKED")


class POSE_LIFT_PT_placement(Detail, bpy.types.Panel):
    bl_label = "Placement"

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        column = _split(layout)
        column.prop(reference, "facing")
        column.prop(reference, "support")
        if reference.facing == "CAMERA" and not context.scene.camera:
            wrapped(layout, context, "The scene has no camera, so the heading is kept")


class POSE_LIFT_PT_camera(WithPicture, bpy.types.Panel):
    bl_label = "Camera"

    def draw_for(self, layout: UILayout, context: Context, reference: Reference) -> None:
        row = layout.row(align=True)
        row.operator("pose_lift.match_camera", icon="CAMERA_DATA")
        row.operator("pose_lift.view_camera", text="", icon="VIEW_CAMERA")
        if reference.is_clip:
            layout.prop(reference, "use_horizon")
            return
        column = _split(layout)
        column.prop(reference, "lens_source")
        if reference.lens_source == "TYPED":
            column.prop(reference, "lens")
        elif reference.lens_source == "EXIF" and not reference.exif_focal:
            wrapped(layout, context, "The picture records none, so it is estimated")
        layout.prop(reference, "use_horizon")
        layout.prop(reference, "fits_rig")


class OfAnimation(Sidebar):
    bl_options = {"DEFAULT_CLOSED"}
    bl_parent_id = "POSE_LIFT_PT_animation"

    def draw(self, context: Context) -> None:
        column, settings = _split(self.layout), context.scene.pose_lift_animation
        for name in self.names:
            if {"frame_range": settings.use_range, "horizon": settings.use_horizon}.get(name, True):
                column.prop(settings, name)


class POSE_LIFT_PT_animation(Sidebar, bpy.types.Panel):
    bl_label = "Animation from File"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.pose_lift_animation
        layout.prop(settings, "path", text="", placeholder="Landmark file or folder")
        draw_file_views(layout, settings)
        column = _split(layout)
        person = column.row()
        person.active = not settings.everyone
        person.prop(settings, "person")
        for name in ("everyone", "smoothing", "destination"):
            column.prop(settings, name)
        rig = any_rig(context) or target_rig(context)
        _large(layout).operator("pose_lift.key_file", text=f"Key {rig.name}" if rig else "Solve and Key", icon="ACTION")


class POSE_LIFT_PT_source(OfAnimation, bpy.types.Panel):
    bl_label = "Source"
    names = (
        "joint_layout",
        "axes",
        "rows",
        "fps",
        "image_size",
        "picture_sides",
        "moving_camera",
        "use_horizon",
        "horizon",
        "height",
        "use_range",
        "frame_range",
    )


class POSE_LIFT_PT_keys(OfAnimation, bpy.types.Panel):
    bl_label = "Keys"
    names = (
        "start_frame",
        "step",
        "tolerance",
        "root_motion",
        "loop",
        "keep_view",
        "pin_feet",
        "mirror",
        "selected_only",
        "allow_misses",
    )


class POSE_LIFT_PT_advanced(Sidebar, bpy.types.Panel):
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.pose_lift
        column = _split(layout)
        column.prop(settings, "method")
        if settings.method != DEFAULT_METHOD:
            wrapped(
                column,
                context,
                "Until you make an edit, this method ignores the slider, the lens and the rig's proportions",
            )
        column.prop(settings, "library", placeholder="Built-in")
        column = layout.column(align=True)
        column.operator("pose_lift.library_from_folder", text="Build from Mocap Folder…", icon="FILE_FOLDER")
        column.operator("pose_lift.library_from_actions", icon="ACTION")


CLASSES = (
    POSE_LIFT_UL_references,
    POSE_LIFT_MT_references,
    POSE_LIFT_MT_markers,
    POSE_LIFT_PT_main,
    POSE_LIFT_PT_markers,
    POSE_LIFT_PT_pose,
    POSE_LIFT_PT_locks,
    POSE_LIFT_PT_placement,
    POSE_LIFT_PT_camera,
    POSE_LIFT_PT_animation,
    POSE_LIFT_PT_source,
    POSE_LIFT_PT_keys,
    POSE_LIFT_PT_advanced,
)
