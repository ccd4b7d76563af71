"""Keeps a user's bone map on the armature object, as JSON in a property that a library override can hold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import InputError

if TYPE_CHECKING:
    from ...core.rigs.mapping.bone_map import BoneMap

PROPERTY = "pose_lift_bone_map"


def register() -> None:
    if not hasattr(bpy.types.Object, PROPERTY):
        stored = bpy.props.StringProperty(
            name="Pose Lift Bone Map", options={"HIDDEN"}, override={"LIBRARY_OVERRIDABLE"}
        )
        setattr(bpy.types.Object, PROPERTY, stored)


def unregister() -> None:
    if hasattr(bpy.types.Object, PROPERTY):
        delattr(bpy.types.Object, PROPERTY)


def stored_text(obj: Any) -> str:
    return getattr(obj, PROPERTY, "")


def stored_bone_map(obj: Any) -> BoneMap | None:
    from ...core.rigs.mapping.bone_map import BoneMap, parse_bone_map
    from ...core.rigs.mapping.vrm import VRM_TABLE

    text = stored_text(obj)
    source = VRM_TABLE if f'"name": "{VRM_TABLE}"' in text else "your own map"
    return BoneMap(parse_bone_map(text, obj.name), source) if text else None


def store_bone_map(obj: Any, bone_map: BoneMap | None, name: str = "") -> None:
    """None goes back to finding the bones automatically."""
    from ...core.rigs.mapping.bone_map import bone_map_text

    register()
    if obj.library:
        raise InputError(f"{obj.name} is linked from another file; make a library override to change its bone map")
    setattr(obj, PROPERTY, bone_map_text(bone_map, name or obj.name) if bone_map else "")
