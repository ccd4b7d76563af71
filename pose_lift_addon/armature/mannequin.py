"""Builds the mannequin in the open file."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.body.skeleton import MEAN_LENGTHS
from ...core.rigs.mannequin import COLOURS, DEFORMING_NAMES, mannequin_body, mannequin_rig
from ...core.rigs.mannequin_hands import FINGER_NAMES
from ...core.rigs.rest_rig import RestRig


def add_mannequin(lengths: np.ndarray = MEAN_LENGTHS, name: str = "Mannequin") -> Any:
    """A rigged body with these lengths (L,) at the origin. Returns its armature, which is now the active object."""
    obj = add_armature(mannequin_rig(lengths), name)
    obj.data.display_type, obj.show_in_front = "STICK", True  # the body would hide its bones
    body_bones, finger_bones = (obj.data.collections.new(each) for each in ("Body", "Fingers"))
    for bone in obj.data.bones:
        (finger_bones if bone.name in FINGER_NAMES else body_bones).assign(bone)
    body, mesh = mannequin_body(lengths), bpy.data.meshes.new(f"{name} Body")
    mesh.from_pydata(np.array(body.vertices).tolist(), [], body.faces)
    mesh.polygons.foreach_set("material_index", [*map(list(COLOURS).index, body.colours)])
    mesh.shade_smooth()
    for part, colour in COLOURS.items():
        mesh.materials.append(_material(f"Mannequin {part}", (*colour, 1)))
    skin = bpy.data.objects.new(mesh.name, mesh)
    obj.users_collection[0].objects.link(skin)
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = obj
    for bone, weights in zip(DEFORMING_NAMES, np.array(body.weights).T, strict=True):
        group = skin.vertex_groups.new(name=bone)
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), weight, "REPLACE")
    return obj


def add_armature(rig: RestRig, name: str) -> Any:
    context = bpy.context
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.view_layer.objects.selected[:]:
        other.select_set(False)
    obj = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    collection = context.collection
    is_usable = not (collection.library or collection.override_library) and context.layer_collection.is_visible
    (collection if is_usable else context.scene.collection).objects.link(obj)
    context.view_layer.objects.active = obj
    obj.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [obj.data.edit_bones.new(bone) for bone in rig.names]
    for index, bone in enumerate(bones):
        bone.head, bone.tail = rig.heads[index], rig.tails[index]
        bone.align_roll(rig.matrices[index, :3, 2])
        bone.parent = bones[rig.parents[index]] if rig.parents[index] >= 0 else None
        bone.use_deform = rig.deforms is None or bool(rig.deforms[index])
    bpy.ops.object.mode_set(mode="OBJECT")
    return obj


def _material(name: str, colour: tuple[float, ...]) -> Any:
    if material := bpy.data.materials.get(name):
        return material
    material = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = colour, 0.7
    if not material.node_tree:
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Base Color"].default_value, shader.inputs["Roughness"].default_value = colour, 0.7
    return material
