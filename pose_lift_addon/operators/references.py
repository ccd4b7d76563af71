"""Adding, removing and looking at references."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty

from ..properties import active_reference
from ..targets import in_scene, mode_obstacle, reference_obstacle, required_reference
from .jobs import Action, redraw

_CELL_FRAMES = 10


class FileChoice:
    """Opens the file browser, unless the call names a file."""

    filepath: StringProperty(name="File", description="The file", subtype="FILE_PATH", options={"SKIP_SAVE"})

    @property
    def path(self) -> Path:
        return Path(bpy.path.abspath(self.filepath))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.filepath:
            return self.execute(context)  # type: ignore[attr-defined]
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class FileToWrite(FileChoice):
    suffix = ""

    check_existing: BoolProperty(description="Warn before overwriting", default=True, options={"HIDDEN"})

    def check(self, context: bpy.types.Context) -> bool:
        typed, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, self.suffix)
        return typed != self.filepath


class OnReference(Action):
    obstacle = staticmethod(reference_obstacle)


class POSE_LIFT_OT_load_reference(FileChoice, Action, bpy.types.Operator):
    """Stand a photo, sketch or movie beside the character, as a reference for the current frame"""

    bl_idname = "pose_lift.load_reference"
    bl_label = "Open Picture"
    bl_options = {"UNDO"}
    obstacle = staticmethod(mode_obstacle)

    filter_image: BoolProperty(description="List pictures", default=True, options={"HIDDEN"})
    filter_movie: BoolProperty(description="List movies", default=True, options={"HIDDEN"})
    filter_glob: StringProperty(description="List these too", default="*.heic;*.heif;*.hif", options={"HIDDEN"})
    filter_folder: BoolProperty(description="List folders", default=True, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import picture_files, pictures

        image = picture_files.load_image(self.path)
        reference = pictures.add_reference(context, pictures.new_empty(context, self.path.stem, image))
        pictures.stand_beside_rig(context, reference)
        pictures.align_view(context, reference)
        if self.options.is_invoke:
            self.tell(picture_files.take_movies_time(context.scene, reference))


def selected_picture(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active image empty, if it is not a reference yet."""
    active = context.view_layer.objects.active
    is_picture = active and active.type == "EMPTY" and active.empty_display_type == "IMAGE" and active.data
    return active if is_picture and all(each.empty != active for each in context.scene.pose_lift.references) else None


class POSE_LIFT_OT_adopt_reference(Action, bpy.types.Operator):
    """Use the selected image empty, where it is, as a reference for the current frame"""

    bl_idname = "pose_lift.adopt_reference"
    bl_label = "Use Selected Image"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        if not (empty := selected_picture(context)):
            return "Select an image empty that is not a reference yet"
        return mode_obstacle(context) if all(empty.data.size) else "The image's file is missing"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import pictures

        reference = pictures.add_reference(context, selected_picture(context))
        pictures.turn_upright(context, reference)
        pictures.align_view(context, reference)


class POSE_LIFT_OT_add_crop(OnReference, bpy.types.Operator):
    """Add a reference on the same picture, for another person or the next cell of a contact sheet. \
Drag the corners of its frame to crop it"""

    bl_idname = "pose_lift.add_crop"
    bl_label = "Add Crop of This Picture"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return reference_obstacle(context) or (None if required_reference(context).empty else "The picture was deleted")

    def run(self, context: bpy.types.Context) -> None:
        from ...core.posing.picture import next_cell
        from ..reference import pictures

        last = required_reference(context)
        crop, size, rig, was_shown = (
            tuple(last.crop),
            tuple(last.size),
            last.rig,
            last.frame == context.scene.frame_current,
        )
        cell = next_cell(crop, size)
        if was_shown and tuple(cell) != crop:
            context.scene.frame_set(context.scene.frame_current + _CELL_FRAMES)
        reference = pictures.add_reference(context, last.empty, size)
        reference.crop, reference.rig = cell, rig
        reference.name += f" {sum(each.empty == reference.empty for each in context.scene.pose_lift.references)}"


def _remove_picture(scene: bpy.types.Scene, empty: bpy.types.Object) -> None:
    """A copy of the scene may still use it."""
    if all(each.empty != empty for other in bpy.data.scenes for each in other.pose_lift.references):
        bpy.data.objects.remove(empty)
    elif empty.name in scene.collection.objects:
        scene.collection.objects.unlink(empty)


class POSE_LIFT_OT_remove_reference(OnReference, bpy.types.Operator):
    """Remove the reference and its markers, its camera unless that is in use, and the picture if Pose Lift added it. \
The rig and its keys stay"""

    bl_idname = "pose_lift.remove_reference"
    bl_label = "Remove Reference"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import cameras, views
        from ..reference.clip import store

        settings, reference = context.scene.pose_lift, required_reference(context)
        empty = reference.empty
        views.leave(reference)
        cameras.discard(reference)
        store.discard(reference)
        settings.references.remove(settings.active_index)
        if empty and empty.get("pose_lift") and all(each.empty != empty for each in settings.references):
            _remove_picture(context.scene, empty)
        settings.active_index = max(settings.active_index - 1, 0)


class POSE_LIFT_OT_view_reference(OnReference, bpy.types.Operator):
    """Look straight at the picture, with the character beside it"""

    bl_idname = "pose_lift.view_reference"
    bl_label = "View Picture"
    bl_options = set()

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        reference = active_reference(context)
        return None if reference and in_scene(context.scene, reference.empty) else "There is no picture in the scene"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import small_figures, view_layout

        reference = required_reference(context)
        (view_layout.look_at_all if reference.other_views else small_figures.look_at_picture)(context, reference)
        redraw(context)


class POSE_LIFT_OT_add_mannequin(Action, bpy.types.Operator):
    """Add a simple rigged figure to pose"""

    bl_idname = "pose_lift.add_mannequin"
    bl_label = "Add Mannequin"
    obstacle = staticmethod(mode_obstacle)

    def run(self, context: bpy.types.Context) -> None:
        from ..armature.mannequin import add_mannequin
        from ..reference import changes

        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        rig = add_mannequin()
        reference = active_reference(context)
        if reference and not reference.is_clip:
            reference.rig = rig
            changes.solve_if_ready(context, reference)
        elif reference and not in_scene(context.scene, reference.rig):  # a clip stays with the rig that has its keys
            reference.rig = rig


CLASSES = (
    POSE_LIFT_OT_load_reference,
    POSE_LIFT_OT_adopt_reference,
    POSE_LIFT_OT_add_crop,
    POSE_LIFT_OT_remove_reference,
    POSE_LIFT_OT_view_reference,
    POSE_LIFT_OT_add_mannequin,
)
