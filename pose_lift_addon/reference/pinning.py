"""A pin that is asked for by names, from a dialog or a script."""

from __future__ import annotations

from typing import Any

import bpy
from mathutils import Matrix, Vector

from ...core.body.edits import Pin
from ...core.errors import InputError
from ...core.posing.figure import Figure
from . import anchors
from .posing import Change
from .surfaces import Hit, Surfaces, belongs_to


def _target(scene: bpy.types.Scene, rig: Any, name: str, bone: str) -> Any:
    if not name:
        return None
    if not (target := scene.objects.get(name)):
        raise InputError(f"The scene has no object named {name}")
    if belongs_to(target, rig):
        raise InputError(f"{name} moves with the character itself; use Touch for that")
    if bone and not (target.pose and bone in target.pose.bones):
        raise InputError(f"{name} has no bone named {bone}")
    return target


def pin(
    context: bpy.types.Context,
    change: Change,
    part: str,
    name: str,
    bone: str,
    on_top: bool,
    at: Vector | None,
    normal: Vector,
) -> None:
    """Without `at`, it is on top of the named object, at that or its bone, or else where the part is."""
    Pin(part)  # refuses an unknown one
    target, to_scene = _target(context.scene, change.rig, name, bone), Matrix(change.to_scene)
    hit: Hit | None
    if at is not None:
        hit = Hit(at, normal, target, bone)
    elif target is None:
        hit = Hit(
            to_scene @ Vector(Figure.of(change.found, change.flesh, change.to_scene).middle(part)), Vector(), None
        )
    elif on_top or (part == "seat" and target.type == "MESH"):
        hit = Surfaces(context, change.rig, to_scene.col[2].xyz).top_of(target)
    else:
        hit = Hit(target.matrix_world @ (target.pose.bones[bone].center if bone else Vector()), normal, target, bone)
    if hit is None:
        raise InputError(f"{name} has no surface over its middle")
    change.put(anchors.attach(change.reference, change.to_scene, part, *hit))
