"""Finding a clip's doubts and edits, and removing edits."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..properties import Reference, active_reference, choices
from ..targets import mode_obstacle, required_reference
from .jobs import Action, redraw

if TYPE_CHECKING:
    from ...core.body.edits import Edit


def clip_obstacle(context: bpy.types.Context) -> str | None:
    reference = active_reference(context)
    return mode_obstacle(context) if reference and reference.is_clip else "Key a movie or a landmark file first"


def _has_edits(context: bpy.types.Context) -> str | None:
    return clip_obstacle(context) or (None if required_reference(context).clip.listed else "The clip has no edits")


def set_edits(context: bpy.types.Context, reference: Reference, edits: Iterable["Edit"]) -> None:
    from ..reference.clip import rekeying

    rekeying.set_edits(context.scene, reference, tuple(edits))
    redraw(context)


class POSE_LIFT_OT_jump(Action, bpy.types.Operator):
    bl_idname = "pose_lift.jump"
    bl_label = "Jump in Clip"
    bl_options = set()
    obstacle = staticmethod(clip_obstacle)

    target: EnumProperty(
        name="Target",
        description="What to look for",
        items=choices(
            ("DOUBT", "Doubt", "The worst frame of a doubtful stretch"), ("EDIT", "Edit", "An edit's first frame")
        ),
        options={"SKIP_SAVE"},
    )
    backwards: BoolProperty(name="Backwards", description="Look before the current frame", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        what = "edit" if properties.target == "EDIT" else "stretch in which the solver is in doubt"
        return f"Go to the {'previous' if properties.backwards else 'next'} {what}"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference.clip import marks

        reference, scene = required_reference(context), context.scene
        frames = marks.edit_frames(reference)[:, 0] if self.target == "EDIT" else marks.doubtful_frames(reference)
        if not len(frames):
            self.report({"INFO"}, "The clip has no edits" if self.target == "EDIT" else "No stretch is in doubt")
            return
        # Past the last one, it starts again at the other end.
        ahead = (frames - scene.frame_current) * (-1 if self.backwards else 1)
        scene.frame_set(int(frames[((ahead - 1) % (2 * abs(ahead).max() + 2)).argmin()]))
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()


class POSE_LIFT_OT_remove_clip_edit(Action, bpy.types.Operator):
    bl_idname = "pose_lift.remove_clip_edit"
    bl_label = "Remove Edit"
    bl_options = {"UNDO"}
    obstacle = staticmethod(_has_edits)

    index: IntProperty(
        name="Edit",
        description="Its place in the list; -1 for those on the current frame",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )
    everywhere: BoolProperty(name="All", description="Remove all the clip's edits", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties) -> str:
        what = "this edit" if properties.index >= 0 else "the edits on the current frame"
        return f"Remove {'all edits' if properties.everywhere else what}, and key the frames nearby again"

    def run(self, context: bpy.types.Context) -> None:
        from ...core.clips.edit_list import holds
        from ...core.errors import InputError
        from ..reference.clip import playhead, store

        reference = required_reference(context)
        edits = store.edits_of(reference)
        if self.everywhere or self.index >= 0:
            kept = [edit for at, edit in enumerate(edits) if at != self.index and not self.everywhere]
        else:
            kept = [
                edit
                for edit in edits
                if reference.clip.row < 0 or not holds(edit, *[playhead.number_of(reference)] * 2)
            ]
        if len(kept) == len(edits):
            raise InputError("There is no edit on this frame" if self.index < 0 else f"There is no edit {self.index}")
        set_edits(context, reference, kept)


CLASSES = (POSE_LIFT_OT_jump, POSE_LIFT_OT_remove_clip_edit)
