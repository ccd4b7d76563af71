"""From a clip in the panel to a file for an engine."""

from contextlib import ExitStack

import bpy
from bpy.props import EnumProperty, StringProperty

from ...core.errors import InputError
from ..properties import Reference, choices
from ..targets import in_scene, required_reference
from .clips import clip_obstacle
from .jobs import Action
from .references import FileToWrite

_FORMATS = choices(("glb", "glTF (.glb)", "For Godot and the web"), ("fbx", "FBX (.fbx)", "For Unity and Unreal"))


def _mute_other_clips(undo: ExitStack, reference: Reference, obj: bpy.types.Object) -> None:
    """The animator's own layers go on playing."""
    from ..armature.actions import strips_of
    from ..export.sampling import override
    from ..reference.clip import times

    if not (found := times.find(reference, obj)):
        return
    animation = obj.animation_data
    for player in (animation, *strips_of(animation)):
        if player.action and player.action != found[0] and times.marks_of(player.action):
            override(undo, player, *(("action_influence", 0) if player == animation else ("mute", True)))


class POSE_LIFT_OT_export_clip(FileToWrite, Action, bpy.types.Operator):
    """Write the character with this clip alone, as it plays now, for a game engine"""

    bl_idname = "pose_lift.export_clip"
    bl_label = "Export Clip"
    bl_options = set()
    obstacle = staticmethod(clip_obstacle)

    format: EnumProperty(
        name="Format", description="For a file name that does not say", items=_FORMATS, options={"HIDDEN"}
    )
    filter_glob: StringProperty(description="The files to list", default="*.glb;*.fbx", options={"HIDDEN"})

    @property
    def suffix(self) -> str:  # type: ignore[override]
        typed = self.path.suffix.lower()
        return typed if typed in (".glb", ".fbx") else f".{self.format}"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.filepath:
            return self.execute(context)
        self.filepath = f"{bpy.path.clean_name(required_reference(context).name)}.{self.format}"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: bpy.types.Context) -> None:
        from ..armature.rig_handle import rig_handle
        from ..export.open_file import export_frames
        from ..reference.clip import store, times
        from ..reference.quiet import quietly

        if not self.path.stem or self.path.is_dir():
            raise InputError("Give the file a name")
        self.check(context)
        reference = required_reference(context)
        rig = in_scene(context.scene, reference.rig)
        if not ((found := times.find(reference, rig)) and times.plays(reference, rig)):
            raise InputError("No rig plays the clip's keys. Choose their action, or press Key Again")
        action, strip = found
        first, last = map(round, (strip.frame_start, strip.frame_end) if strip else action.frame_range)
        travel, handle = store.layout_of(reference).options.root_motion, rig_handle(rig)
        with quietly(), ExitStack() as undo:
            for obj in (handle.obj, *handle.ik_objects().values()):
                _mute_other_clips(undo, reference, obj)
            notes = export_frames(handle, (first, last), travel, self.path)
        self.tell([f"wrote frames {first} to {last} to {self.path}", *notes])


CLASSES = (POSE_LIFT_OT_export_clip,)
