"""The reference and rig that a command acts on, and why it cannot yet."""

from typing import Any

import bpy

from ..core.errors import InputError
from .properties import Reference, active_reference

_NO_REFERENCE = "Open a picture first"


def in_scene(scene: bpy.types.Scene, candidate: bpy.types.Object | None) -> bpy.types.Object | None:
    """The object, unless it was deleted: a pointer to it keeps it in the file."""
    return candidate if candidate and scene.objects.get(candidate.name) == candidate else None


def required_reference(context: bpy.types.Context) -> Reference:
    if reference := active_reference(context):
        return reference
    raise InputError(_NO_REFERENCE)


def active_rig(context: bpy.types.Context) -> bpy.types.Object | None:
    """The active armature, or the one that deforms the active mesh."""
    active = context.view_layer.objects.active
    return active and (active if active.type == "ARMATURE" else active.find_armature())


def any_rig(context: bpy.types.Context) -> Any:
    """The active armature, or else the only visible one."""
    if rig := active_rig(context):
        return rig
    rigs = [each for each in context.view_layer.objects if each and each.type == "ARMATURE" and each.visible_get()]
    return rigs[0] if len(rigs) == 1 else None


def target_rig(context: bpy.types.Context) -> Any:
    """The armature that the markers pose, or None."""
    reference = active_reference(context)
    return (reference and in_scene(context.scene, reference.rig)) or any_rig(context)


def mode_obstacle(context: bpy.types.Context) -> str | None:
    return None if context.mode in ("OBJECT", "POSE") else "Switch to Object Mode or Pose Mode"


def reference_obstacle(context: bpy.types.Context) -> str | None:
    return mode_obstacle(context) if active_reference(context) else _NO_REFERENCE


def clip_in_the_way(context: bpy.types.Context) -> str | None:
    """Why something that is only for stills cannot be done."""
    reference = active_reference(context)
    return (
        "That is for a still. On a clip, correct the frame by its handles" if reference and reference.is_clip else None
    )


def rig_obstacle(context: bpy.types.Context) -> str | None:
    return mode_obstacle(context) if target_rig(context) else "Choose a rig, or add the mannequin"
