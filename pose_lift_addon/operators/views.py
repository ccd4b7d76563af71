"""Further views: of a reference's pose, and of the take that is keyed from a file."""

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty

from ...core.limits import MAX_VIEWS
from ..properties import Reference
from ..targets import clip_in_the_way, reference_obstacle, required_reference
from .jobs import Action
from .references import FileChoice


def _view_obstacle(context: bpy.types.Context) -> str | None:
    if reason := reference_obstacle(context) or clip_in_the_way(context):
        return reason
    reference = required_reference(context)
    if len(reference.all_views) >= MAX_VIEWS:
        return f"A pose may have {MAX_VIEWS} views"
    return None if reference.empty else "Open a picture first"


def _add_view(context: bpy.types.Context, name: str, image: bpy.types.Image | None) -> Reference:
    from ..reference import pictures, view_layout, views

    settings, last = context.scene.pose_lift, required_reference(context)
    last.pose_id = last.pose_id or max(each.pose_id for each in settings.references) + 1
    last.leads_views, place, size = True, settings.active_index, tuple(last.size)
    reference = pictures.add_reference(context, pictures.new_empty(context, name, image), size)
    reference.pose_id = settings.references[place].pose_id
    views.take_the_lead(reference)
    settings.active_index = settings.active_index  # which shows the other views' pictures again
    view_layout.stand_beside_others(context, reference)
    view_layout.look_at_all(context, reference)
    return reference


class POSE_LIFT_OT_add_view(FileChoice, Action, bpy.types.Operator):
    """Give this pose another picture, taken from another side. The markers of all its views are solved together"""

    bl_idname = "pose_lift.add_view"
    bl_label = "Add View"
    bl_options = {"UNDO"}
    obstacle = staticmethod(_view_obstacle)

    filter_image: BoolProperty(description="List pictures", default=True, options={"HIDDEN"})
    filter_glob: StringProperty(description="List these too", default="*.heic;*.heif;*.hif", options={"HIDDEN"})
    filter_folder: BoolProperty(description="List folders", default=True, options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import picture_files

        _add_view(context, self.path.stem, picture_files.load_image(self.path))


class POSE_LIFT_OT_add_sheet_view(Action, bpy.types.Operator):
    """Give this pose another view from the same picture, as on a character sheet. Drag its corners to crop it"""

    bl_idname = "pose_lift.add_sheet_view"
    bl_label = "Add View from This Picture"
    obstacle = staticmethod(_view_obstacle)

    def run(self, context: bpy.types.Context) -> None:
        from ...core.posing.picture import next_cell

        last = required_reference(context)
        cell, knows_size = next_cell(tuple(last.crop), tuple(last.size)), last.knows_size
        reference = _add_view(context, f"{last.all_views[0].name} {len(last.all_views) + 1}", last.image)
        reference.crop, reference.knows_size = cell, knows_size


class POSE_LIFT_OT_add_file_view(Action, bpy.types.Operator):
    """Add another camera's landmark file or movie of the same take"""

    bl_idname = "pose_lift.add_file_view"
    bl_label = "Add View"

    filepath: StringProperty(name="File", description="The file", subtype="FILE_PATH", options={"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        is_full = len(context.scene.pose_lift_animation.views) + 1 >= MAX_VIEWS
        return f"A take may have {MAX_VIEWS} views" if is_full else None

    def run(self, context: bpy.types.Context) -> None:
        context.scene.pose_lift_animation.views.add().path = self.filepath


class POSE_LIFT_OT_remove_file_view(Action, bpy.types.Operator):
    """Leave this view out"""

    bl_idname = "pose_lift.remove_file_view"
    bl_label = "Remove View"

    index: IntProperty(name="View", description="Which one, counted from 0", min=0)

    def run(self, context: bpy.types.Context) -> None:
        views = context.scene.pose_lift_animation.views
        if self.index < len(views):
            views.remove(self.index)


CLASSES = (
    POSE_LIFT_OT_add_view,
    POSE_LIFT_OT_add_sheet_view,
    POSE_LIFT_OT_add_file_view,
    POSE_LIFT_OT_remove_file_view,
)
