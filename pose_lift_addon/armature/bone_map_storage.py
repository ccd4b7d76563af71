"""Keeps a user's bone map on the armature object, as JSON in a property that a library override can hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import InputError

if TYPE_CHECKING:
    from ...core.rigs.mapping.bone_map import BoneMap

PROPERTY = "pose_lift_bone_map"
FINGERS_PROPERTY = "pose_lift_fingers"
"""How Pose Lift last left the fingers, which is kept in the same way."""
_LABELS = {PROPERTY: "Pose Lift Bone Map", FINGERS_PROPERTY: "Pose Lift Fingers"}


def register() -> None:
    for name, label in _LABELS.items():
        if not hasattr(bpy.types.Object, name):
            stored = bpy.props.StringProperty(name=label, options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"})
            setattr(bpy.types.Object, name, stored)


def unregister() -> None:
    for name in _LABELS:
        if hasattr(bpy.types.Object, name):
            delattr(bpy.types.Object, name)


def stored_text(obj: Any) -> str:
    return getattr(obj, PROPERTY, "")


def stored_bone_map(obj: Any) -> BoneMap | None:
    from ...core.rigs.mapping.bone_map import parse_bone_map
    from ...core.rigs.mapping.vrm import VRM_TABLE

    text = stored_text(obj)
    source = VRM_TABLE if f'"name": "{VRM_TABLE}"' in text else "your own map"
    return parse_bone_map(text, obj.name, source) if text else None


def store_bone_map(obj: Any, bone_map: BoneMap | None, name: str = "") -> None:
    """None goes back to finding the bones automatically."""
    from ...core.rigs.mapping.bone_map import bone_map_text

    register()
    if obj.library:
        raise InputError(f"{obj.name} is linked from another file; make a library override to change its bone map")
    setattr(obj, PROPERTY, bone_map_text(bone_map, name or obj.name) if bone_map else "")
