"""Keys a character and writes it, with its clips, as FBX or glTF."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.io.text import naming
from ...core.rigs.keys.takes import KeyOptions
from ...core.storage import atomic_path
from ..armature.keying import character_objects
from ..armature.rig_handle import RigHandle
from .engine_file import EngineFile, from_blender
from .sampling import override, own_clips, sample


@dataclass(frozen=True)
class Origin:
    """What is known of the file that a rig came from."""

    file: EngineFile | None = None
    """That file itself, if the clip can be added to it."""
    joints: frozenset[str] = frozenset({"root"})
    """The names under which an armature object stands for a joint. Unreal's root imports as one."""
    keeps_name: bool = False


def parents_of(obj: Any) -> list[Any]:
    return [obj.parent, *parents_of(obj.parent)] if obj.parent else []


def frame_span(actions: list[Any]) -> tuple[int, int]:
    firsts, lasts = zip(*(action.frame_range for action in actions), strict=True)
    return round(min(firsts)), round(max(lasts))


def export(
    handle: RigHandle, key: Callable[[KeyOptions], tuple[int, int]], options: KeyOptions, output: Path, origin: Origin
) -> list[str]:
    """`key` keys the rig, and returns the first and last frames. Returns notes for the user."""
    scene, obj, notes = bpy.context.scene, handle.obj, list[str]()
    keeps_clips, file = options.destination == "nla", origin.file
    deform_only = not file and handle.retargeter.preset is not None
    if options.destination != "overwrite":
        # A clip is one action, and a scene's range cannot start before frame 0.
        options = replace(options, destination="action", start_frame=max(options.start_frame, 0))
    with ExitStack() as undo:
        if deform_only and options.root_motion == "root" and handle.retargeter.root >= 0:
            # The game engine needs the bone that carries the travel.
            override(undo, obj.data.bones[handle.retargeter.root], "use_deform", True)
        others = {each for each in scene.objects if each.type == "ARMATURE"} - {obj}
        objects = [obj] if file else _shown([obj], undo, notes)
        clips = [*own_clips(handle, objects, deform_only)] if keeps_clips and not file else []
        first, last = key(options)
        scene.frame_start, scene.frame_end = first, last
        if copies := [each for each in scene.objects if each.type == "ARMATURE" and each not in {obj, *others}]:
            objects = _shown([obj, *copies], undo, [])
        clips.append(sample(options.name, objects, np.arange(first, last + 1), deform_only))
        scene.frame_set(first)
        if file is None:
            is_joint = obj.name in origin.joints
            if output.suffix.lower() == ".fbx" and not (
                is_joint or origin.keeps_name or options.root_motion == "object"
            ):
                # Under any other name, Unreal makes an extra root bone of the object.
                override(undo, obj, "name", "Armature")
            with naming(output):
                file = from_blender(output.suffix.lower(), objects, deform_only, is_joint)
        if not keeps_clips:
            file.content.drop_clips()
        for clip in clips:
            file.add(clip)
    with atomic_path(output) as scratch:
        scratch.write_bytes(file.content.to_bytes())
    return notes


def _shown(rigs: list[Any], undo: ExitStack, notes: list[str]) -> list[Any]:
    """The characters' objects, made visible for the while. Only a mesh that neither shows nor renders is left out."""
    scene, left_out, objects = bpy.context.scene, [], []
    widgets = {bone.custom_shape for rig in rigs for bone in rig.pose.bones}
    bpy.context.view_layer.update()
    for obj in dict.fromkeys([each for rig in rigs for each in character_objects(rig)] + parents_of(rigs[0])):
        renders = not (obj.hide_render or all(collection.hide_render for collection in obj.users_collection))
        if obj in widgets or obj.name not in scene.objects:
            continue
        if obj.type == "MESH" and not (renders or obj.visible_get()):
            left_out.append(obj.name)
            continue
        objects.append(obj)
        if not obj.visible_get() and obj.name not in scene.collection.objects:
            scene.collection.objects.link(obj)
            undo.callback(scene.collection.objects.unlink, obj)
        override(undo, obj, "hide_viewport", False)
        override(undo, obj, "hide_select", False)
    bpy.context.view_layer.update()
    for obj in (obj for obj in objects if obj.hide_get()):
        obj.hide_set(False)
        undo.callback(obj.hide_set, True)
    if left_out:
        notes.append(f"left out what is hidden both in the viewport and in renders: {', '.join(left_out)}")
    return objects
