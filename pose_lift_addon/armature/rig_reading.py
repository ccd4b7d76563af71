"""Reads an armature object as the plain data that retargeting works on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...core.body import rotations
from ...core.errors import InputError
from ...core.rigs.keys.channels import OBJECT
from ...core.rigs.keys.mechanism import BoneSettings, IkChain, Link
from ...core.rigs.rest_rig import RestRig, transforms
from ...core.rigs.retarget.ik_objects import IkObject, ik_object_number

_LINK_KINDS: dict[str, Any] = {
    "COPY_TRANSFORMS": "transform",
    "COPY_ROTATION": "rotation",
    "COPY_LOCATION": "location",
    "DAMPED_TRACK": "aim",
    "STRETCH_TO": "aim",
    "CHILD_OF": "carry",
}


def read_floats(collection: Any, attribute: str, *shape: int) -> np.ndarray:
    values = np.empty((len(collection), *shape), np.float32)
    collection.foreach_get(attribute, values.ravel())
    return values


def read_matrices(collection: Any, attribute: str) -> np.ndarray:
    """(N, 4, 4). Blender stores them by column."""
    return read_floats(collection, attribute, 4, 4).swapaxes(1, 2).astype(float, order="C")


def read_rig(obj: Any) -> RestRig:
    if obj is None or obj.type != "ARMATURE":
        raise InputError("choose an armature to pose")
    bones = obj.data.bones
    index = {name: number for number, name in enumerate(bones.keys())}
    parents = np.array([index[bone.parent.name] if bone.parent else -1 for bone in bones], int)
    deforms = np.array([bone.use_deform for bone in bones], bool)
    matrices, tails = read_matrices(bones, "matrix_local"), read_floats(bones, "tail_local", 3).astype(float)
    # Single precision leaves the axes slightly skewed, which adds up along a chain.
    matrices[:, :3, :3] = rotations.frame(matrices[:, :3, 0], matrices[:, :3, 1])
    return RestRig(tuple(index), parents, matrices, tails, deforms if deforms.any() else None)


def transform_settings(owner: Any) -> BoneSettings:
    """The rotation mode and locks of an object or a pose bone."""
    return BoneSettings(owner.rotation_mode, owner.lock_location[:], owner.lock_rotation[:])


def read_settings(obj: Any, pose_bone: Any, index: Mapping[str, int]) -> BoneSettings:
    bone, chains = pose_bone.bone, []
    links: list[Link] = []
    driven = False

    def number_of(constraint: Any, is_pole: bool) -> int:
        target, name = _aim(constraint, is_pole)
        if target == obj:
            return index.get(name, -1)
        return ik_object_number(index[bone.name], is_pole) if _ik_object(constraint, is_pole) else -1

    for constraint in pose_bone.constraints:
        if constraint.type == "IK":
            # A muted one counts: an IK/FK or pole switch may turn it on later.
            target, pole = number_of(constraint, False), number_of(constraint, True)
            reach = constraint.chain_count, constraint.use_tail, constraint.use_stretch and pose_bone.ik_stretch > 0
            chains.append(IkChain(target, pole, constraint.pole_angle, *reach, constraint.use_rotation))
        elif not constraint.type.startswith("LIMIT"):
            links += _links(obj, constraint, index)
            driven |= constraint.type not in ("COPY_SCALE", "MAINTAIN_VOLUME")
    return BoneSettings(
        pose_bone.rotation_mode,
        (True, True, True) if bone.use_connect else pose_bone.lock_location[:],
        pose_bone.lock_rotation[:],
        any(pose_bone.lock_scale),
        (pose_bone.lock_ik_x, pose_bone.lock_ik_y, pose_bone.lock_ik_z),
        bone.use_connect,
        bone.use_inherit_rotation,
        bone.use_local_location,
        tuple(links),
        tuple(chains),
        driven,
    )


def _aim(constraint: Any, is_pole: bool) -> tuple[Any, str]:
    return (constraint.pole_target, constraint.pole_subtarget) if is_pole else (constraint.target, constraint.subtarget)


def _ik_object(constraint: Any, is_pole: bool) -> Any:
    """The object that an IK constraint aims at, if any. That of an idle one may be a prop, and is left alone."""
    if constraint.type != "IK" or constraint.mute or not constraint.influence:
        return None
    target, name = _aim(constraint, is_pole)
    return target if target and target != constraint.id_data and (not name or target.type == "EMPTY") else None


def find_ik_object(pose_bone: Any, is_pole: bool) -> Any:
    return next(filter(None, (_ik_object(constraint, is_pole) for constraint in pose_bone.constraints)), None)


def read_ik_objects(obj: Any, objects: Mapping[int, Any], index: Mapping[str, int]) -> dict[int, IkObject]:
    numbers = {each: number for number, each in objects.items()} | {obj: OBJECT}

    def hanging(each: Any) -> tuple[int | None, np.ndarray]:
        parent, inverse = each.parent, np.array(each.matrix_parent_inverse)
        if parent is None:
            return None, np.array(obj.matrix_world.inverted_safe())
        if parent == obj and each.parent_type == "BONE" and each.parent_bone in index:
            tail = np.array([0, obj.data.bones[each.parent_bone].length, 0])
            return index[each.parent_bone], transforms(np.eye(3), tail) @ inverse
        if parent in numbers:
            return numbers[parent], inverse
        carrier, space = hanging(parent)
        return carrier, space @ np.array(parent.matrix_basis) @ inverse

    return {
        number: IkObject(*hanging(each), np.array(each.matrix_basis), transform_settings(each))
        for number, each in objects.items()
    }


def _links(obj: Any, constraint: Any, index: Mapping[str, int]) -> Iterator[Link]:
    influence = 0.0 if constraint.mute else constraint.influence
    if constraint.type == "ARMATURE":
        own = [
            each for each in constraint.targets if each.weight > 0 and each.target == obj and each.subtarget in index
        ]
        if own:
            yield Link("carry", index[max(own, key=lambda each: each.weight).subtarget], influence)
    elif (kind := _LINK_KINDS.get(constraint.type)) and constraint.target == obj and constraint.subtarget in index:
        whole = kind not in ("rotation", "location") or (constraint.use_x and constraint.use_y and constraint.use_z)
        replaces = getattr(constraint, "mix_mode", "REPLACE") == "REPLACE"
        if whole and replaces and getattr(constraint, "track_axis", "TRACK_Y") == "TRACK_Y":
            along = getattr(constraint, "head_tail", 0.0)
            reach = along and along * obj.data.bones[constraint.subtarget].length
            yield Link(kind, index[constraint.subtarget], influence, constraint.owner_space == "LOCAL", reach)


def is_selected(pose_bone: Any) -> bool:
    """Blender 5.0 moved selection from the bone to the pose bone."""
    return bool(pose_bone.select if hasattr(pose_bone, "select") else pose_bone.bone.select)
