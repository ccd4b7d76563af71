"""Where a character's bones, objects and shape keys are on each frame of a clip."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.body.frames import chunks
from ..armature import curves
from ..armature.actions import frames_to_play
from ..armature.keying import character_objects, frame_rate
from ..armature.rig_handle import RigHandle
from ..armature.rig_reading import PoseReader, read_floats, read_path, read_rig

Part = tuple[Any, str]
"""An object, and one of its bones or ""."""
_RUN = 32
"""Frames that are read before their matrices are worked out together."""


@dataclass(frozen=True)
class Samples:
    name: str
    frames: np.ndarray
    fps: float
    matrices: Mapping[Part, np.ndarray]
    """(F, 4, 4) in the scene."""
    shapes: Mapping[Any, Mapping[str, np.ndarray]]


def override(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set a property until `undo` closes."""
    if (held := getattr(owner, name)) != value:
        undo.callback(setattr, owner, name, held)
        setattr(owner, name, value)


def exported_bones(obj: Any, deform_only: bool) -> list[str]:
    """With `deform_only`, the deforming bones and what they hang from."""
    kept = {each for bone in obj.data.bones if bone.use_deform for each in (bone, *bone.parent_recursive)}
    return [bone.name for bone in obj.data.bones if bone in kept or not deform_only]


def sample(name: str, objects: Sequence[Any], frames: np.ndarray | None, deform_only: bool = False) -> Samples:
    """Without `frames`, the scene as it is."""
    scene, count = bpy.context.scene, 1 if frames is None else len(frames)
    readers = {obj: PoseReader(obj, read_rig(obj)) for obj in objects if obj.type == "ARMATURE"}
    names = {obj: exported_bones(obj, deform_only) for obj in readers}
    bones = {obj: np.empty((len(names[obj]), count, 4, 4), np.float32) for obj in readers}
    rows = {obj: [reader.rig.index[name] for name in names[obj]] for obj, reader in readers.items()}
    keyed = [obj for obj in objects if obj.type == "MESH" and getattr(obj.data.shape_keys, "animation_data", None)]
    worlds, weights = np.empty((count, len(objects), 4, 4)), {obj: list[np.ndarray]() for obj in keyed}
    with ExitStack() as undo:
        skins = {*objects, *(each for obj in readers for each in character_objects(obj))} if frames is not None else ()
        for modifier in (modifier for obj in skins for modifier in obj.modifiers):
            override(undo, modifier, "show_viewport", False)  # the skin takes longer to evaluate than all its bones
        graph = bpy.context.evaluated_depsgraph_get()
        for run in chunks(count, _RUN):
            raw = {obj: list[np.ndarray]() for obj in readers}
            for row in range(run.start, run.stop):
                if frames is not None:
                    scene.frame_set(int(frames[row]))
                worlds[row] = [obj.evaluated_get(graph).matrix_world for obj in objects]
                for obj, reader in readers.items():
                    raw[obj].append(reader.raw(obj.evaluated_get(graph)))
                for obj in keyed:
                    weights[obj].append(read_floats(obj.data.shape_keys.evaluated_get(graph).key_blocks, "value"))
            for obj, reader in readers.items():
                poses = reader.poses(np.array(raw[obj]))[:, rows[obj]]
                bones[obj][:, run] = worlds[run, objects.index(obj)] @ poses.swapaxes(0, 1)
    matrices: dict[Part, np.ndarray] = {(obj, ""): worlds[:, column] for column, obj in enumerate(objects)}
    for obj in readers:
        matrices |= {(obj, name): poses for name, poses in zip(names[obj], bones[obj], strict=True)}
    shapes = {
        obj: dict(zip(obj.data.shape_keys.key_blocks.keys(), np.transpose(weights[obj]), strict=True)) for obj in keyed
    }
    fps = round(frame_rate(scene), 5)  # the base has single precision
    return Samples(name, np.zeros(1) if frames is None else frames, fps, matrices, shapes)


def own_clips(handle: RigHandle, objects: Sequence[Any], deform_only: bool) -> Iterator[Samples]:
    """The rig's actions, each played alone: the active one, those in its strips, and unused ones that fit it."""
    obj, scene = handle.obj, bpy.context.scene
    animation, pose, place = obj.animation_data_create(), handle.snapshot(), obj.matrix_basis.copy()
    animation.use_tweak_mode = False
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    for action in bpy.data.actions:
        bones = {read_path(curve.data_path)[0] for curve in curves.all_curves(action)} - {""}
        if (
            bones
            and bones <= handle.rig.index.keys()
            and action.users == action.use_fake_user
            and not action.asset_data
        ):
            actions.append(action)
    active, slot, frame = animation.action, getattr(animation, "action_slot", None), scene.frame_current
    with ExitStack() as undo:
        override(undo, animation, "use_nla", False)
        try:
            for action in filter(None, dict.fromkeys(actions)):
                frames = np.array(frames_to_play(action))
                curves.assign(animation, action)
                # The FBX importer names an action "object|take|layer".
                name = "|".join(action.name.split("|")[1:-1]) if action.name.startswith(f"{obj.name}|") else ""
                yield sample(name or action.name.removeprefix(f"{obj.name}|"), objects, frames, deform_only)
                animation.action, obj.matrix_basis = None, place
                handle.restore(pose)
        finally:
            animation.action = active
            if slot:
                animation.action_slot = slot
    scene.frame_set(frame)
