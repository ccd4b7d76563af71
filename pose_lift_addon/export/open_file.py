"""Writes what a character plays in the user's own file as FBX or glTF, and leaves that file as it was."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path

import bpy

from ...core.io.outputs import RESULTS, guarded
from ...core.rigs.keys.takes import KeyOptions, RootMotion
from ..armature.rig_handle import RigHandle
from .engines import Origin, export
from .files import linked_files
from .sampling import override


def _restore_afterwards(undo: ExitStack) -> None:
    scene, objects = bpy.context.scene, bpy.context.view_layer.objects
    if objects.active and (mode := objects.active.mode) != "OBJECT":
        undo.callback(bpy.ops.object.mode_set, mode=mode)
    undo.callback(setattr, objects, "active", objects.active)
    for each in objects:
        undo.callback(each.select_set, each.select_get())
    undo.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    for name in ("frame_start", "frame_end"):
        undo.callback(setattr, scene, name, getattr(scene, name))


def export_frames(handle: RigHandle, frames: tuple[int, int], root_motion: RootMotion, output: Path) -> list[str]:
    """The scene's frames from the first to the last, as one clip with the output's name. Returns notes for the user."""
    # Taking the name that Unreal wants would rename the object that has it.
    origin = Origin(keeps_name="Armature" in bpy.data.objects)
    with guarded(output, RESULTS[output.suffix.lower()], linked_files(None)) as kept, ExitStack() as undo:
        _restore_afterwards(undo)
        override(undo, handle.obj.data, "pose_position", "POSE")
        return export(handle, lambda _: frames, KeyOptions(root_motion, name=output.stem), output, origin) + kept
