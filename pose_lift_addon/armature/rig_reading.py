"""Reads an armature object as the plain data that retargeting works on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ...core.body import rotations
from ...core.errors import InputError
from ...core.rigs.keys.channels import OBJECT
from ...core.rigs.keys.mechanism import BoneSettings, IkChain
from ...core.rigs.rest_rig import RestRig, transforms
from ...core.rigs.retarget.ik_objects import IkObject, ik_object_number
from . import curves

_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)
_IK_LIMITS = ("use_ik_limit_x", "use_ik_limit_y", "use_ik_limit_z")
_POSE_FLAGS = {"lock_location": 3, "lock_rotation": 3, "lock_scale": 3, "rotation_mode": 1}
_POSE_FLAGS |= dict.fromkeys(("lock_ik_x", "lock_ik_y", "lock_ik_z", *_IK_LIMITS), 1)
_BONE_FLAGS = dict.fromkeys(("use_connect", "use_inherit_rotation", "use_local_location", "use_deform"), 1)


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


class PoseReader:
    """Reads evaluated bones in the order of a `RestRig`."""

    def __init__(self, obj: Any, rig: RestRig) -> None:
        place = {name: number for number, name in enumerate(obj.pose.bones.keys())}
        self.rig, self.order = rig, [place[name] for name in rig.names]
        # A bendy bone that only aims at its tip gets its roll from its handle, as the skin then does.
        handles = {
            rig.index[each.name]: rig.index[each.bone.bbone_custom_handle_start.name]
            for each in obj.pose.bones
            if each.bone.bbone_segments > 1 and each.bone.bbone_custom_handle_start
            if {constraint.type for constraint in each.constraints} & {"STRETCH_TO", "DAMPED_TRACK"}
            if not any(constraint.type in ("COPY_TRANSFORMS", "COPY_ROTATION") for constraint in each.constraints)
        }
        self._bendy, self._handles = [*handles], [*handles.values()]

    def raw(self, evaluated: Any) -> np.ndarray:
        return read_floats(evaluated.pose.bones, "matrix", 4, 4)

    def poses(self, raw: np.ndarray) -> np.ndarray:
        """(F, B, 4, 4) in the armature's space, from a stack of `raw` readings."""
        poses, rest = raw[:, self.order].swapaxes(2, 3).astype(float, order="C"), self.rig.matrices[:, :3, :3]
        if self._bendy:
            own = poses[:, self._bendy, :3, :3]
            carried = poses[:, self._handles, :3, :3] @ (rest[self._handles].swapaxes(1, 2) @ rest[self._bendy])
            carried = rotations.frame(carried[..., 0], carried[..., 1])
            sizes = rotations.norm(own.swapaxes(2, 3))[..., None, :]
            poses[:, self._bendy, :3, :3] = rotations.swing(carried[..., 1], own[..., 1]) @ carried * sizes
        return poses


def read_path(data_path: str) -> tuple[str, str]:
    """The bone that a curve's path leads to, if any, and the rest of the path."""
    match = _BONE_PATH.fullmatch(data_path)
    return (bpy.utils.unescape_identifier(match[1]), match[2]) if match else ("", data_path)


def _drivers(obj: Any) -> Iterator[tuple[str, str, Any]]:
    for curve in obj.animation_data.drivers if obj.animation_data else ():
        if not curve.mute:
            yield *read_path(curve.data_path), curve.driver


def driven_transforms(obj: Any) -> dict[str, str]:
    """Bone: "rotation" or "location", where a driver sets that."""
    kinds = {(bone, rest.partition("_")[0]) for bone, rest, _ in _drivers(obj) if bone}
    return {bone: kind for bone, kind in sorted(kinds) if kind in ("rotation", "location")}


def _driver_sources(obj: Any) -> dict[str, list[str]]:
    """Bone: the bones whose transforms drive it or its constraints."""
    sources: dict[str, list[str]] = defaultdict(list)
    for bone, rest, driver in _drivers(obj):
        for variable in driver.variables if rest.startswith(("rotation", "location", "scale", "constraints")) else ():
            for target in (target for target in variable.targets if target.id == obj):
                source, read = (
                    read_path(target.data_path) if variable.type == "SINGLE_PROP" else (target.bone_target, "")
                )
                sources[bone] += [] if read.startswith("[") else [source]
    return sources


def animated_bones(obj: Any, index: Mapping[str, int], with_active: bool) -> dict[int, set[str]]:
    """By bone, the transform properties that have keys in a strip that plays, or in the active action."""
    animation, animated = obj.animation_data, dict[int, set[str]]()
    actions = {s.action for track in getattr(animation, "nla_tracks", ()) if not track.mute for s in track.strips}
    actions |= {animation.action} if animation and with_active else set()
    paths = {curve.data_path for action in actions if action for curve in curves.all_curves(action)}
    for bone, attribute in map(read_path, paths):
        if bone in index and attribute.startswith(("location", "rotation", "scale")):
            animated.setdefault(index[bone], set()).add(attribute)
    return animated


def ik_limits(pose_bone: Any) -> list[str]:
    return [limit for limit in _IK_LIMITS if getattr(pose_bone, limit)]


def _targets(constraint: Any) -> list[tuple[Any, str]]:
    """The objects that a constraint reads, each with a bone's name or none."""
    if constraint.type == "ARMATURE":
        return [(each.target, each.subtarget) for each in constraint.targets if each.target]
    if constraint.type == "SPLINE_IK":
        hooks = [each for each in getattr(constraint.target, "modifiers", ()) if each.type == "HOOK" and each.object]
        ends = [
            (h.object.parent, h.object.parent_bone) if h.object.parent_bone else (h.object, h.subtarget) for h in hooks
        ]
        return [end for end in ends if end[0] == constraint.id_data]
    pairs = (("target", "subtarget"), ("pole_target", "pole_subtarget"), ("space_object", "space_subtarget"))
    return [(end, getattr(constraint, bone, "")) for name, bone in pairs if (end := getattr(constraint, name, None))]


def prop_of(constraint: Any) -> Any:
    """The other object that a constraint ties its bone to, if any. A keyable IK target is part of the rig."""
    if constraint.mute or not constraint.influence or constraint.type in ("FLOOR", "SHRINKWRAP", "COPY_SCALE"):
        return None
    if constraint.type == "IK":
        targets = [] if _ik_object(constraint, False) or not constraint.target else [constraint.target]
    elif constraint.type == "ARMATURE":
        targets = [each.target for each in constraint.targets if each.target and each.weight]
    else:
        targets = [target for target, _ in _targets(constraint)[:1]]
    return next((target for target in targets if target != constraint.id_data), None)


def read_settings(obj: Any, rig: RestRig) -> list[BoneSettings]:
    driven, sources = driven_transforms(obj), _driver_sources(obj)
    return [_settings(obj.pose.bones[name], rig.index, name in driven, sources[name]) for name in rig.names]


def _settings(pose_bone: Any, index: Mapping[str, int], driven: bool, sources: list[str]) -> BoneSettings:
    obj, bone, chains, prop, limited = pose_bone.id_data, pose_bone.bone, [], "", bool(ik_limits(pose_bone))

    def number_of(constraint: Any, is_pole: bool) -> int:
        target, name = _aim(constraint, is_pole)
        if target == obj:
            return index.get(name, -1)
        return ik_object_number(index[bone.name], is_pole) if _ik_object(constraint, is_pole) else -1

    for constraint in pose_bone.constraints:
        sources = sources + [name for target, name in _targets(constraint) if target == obj]
        if other := prop_of(constraint):
            prop = other.name
        elif constraint.type == "IK":
            # A muted one counts: an IK/FK or pole switch may turn it on later.
            target, pole = number_of(constraint, False), number_of(constraint, True)
            reach = constraint.chain_count, constraint.use_tail, constraint.use_stretch and pose_bone.ik_stretch > 0
            chains.append(IkChain(target, pole, constraint.pole_angle, *reach, constraint.use_rotation))
        elif constraint.type.startswith(("LIMIT", "FLOOR")):
            limited |= constraint.type != "LIMIT_SCALE"
        else:
            driven |= constraint.type not in ("COPY_SCALE", "MAINTAIN_VOLUME")
    # Blender 5.0 moved hiding from the bone to the pose bone.
    is_hidden = getattr(pose_bone, "hide", bone.hide)
    is_shown = not is_hidden and (not bone.collections or any(each.is_visible_effectively for each in bone.collections))
    return BoneSettings(
        pose_bone.rotation_mode,
        (True, True, True) if bone.use_connect else pose_bone.lock_location[:],
        pose_bone.lock_rotation[:],
        any(pose_bone.lock_scale),
        (pose_bone.lock_ik_x, pose_bone.lock_ik_y, pose_bone.lock_ik_z),
        bone.use_inherit_rotation,
        bone.use_local_location,
        tuple(chains),
        driven,
        tuple(index[name] for name in sources if name in index),
        limited,
        prop,
        is_shown + 2 * bool(pose_bone.custom_shape),
    )


def switch_owners(obj: Any) -> list[str]:
    """The bones with properties that drivers read, such as IK/FK switches."""
    paths = {target.data_path for *_, driver in _drivers(obj) for each in driver.variables for target in each.targets}
    return sorted({bone for bone, rest in map(read_path, paths) if rest.startswith("[") and bone in obj.pose.bones})


def read_setup(obj: Any, watched: Sequence[int], switched: Sequence[str]) -> tuple[Any, ...]:
    """Differs whenever the rig may answer its controls differently. `watched` are places among the pose bones."""
    flags = []
    for bones, attributes in ((obj.pose.bones, _POSE_FLAGS), (obj.data.bones, _BONE_FLAGS)):
        for attribute, width in attributes.items():
            flags.append(np.empty(len(bones) * width, np.int32 if attribute == "rotation_mode" else bool))
            bones.foreach_get(attribute, flags[-1])
    bones = obj.pose.bones[:]
    constraints = [(place, *_constraint_setup(each)) for place in watched for each in bones[place].constraints]
    owners = (obj, obj.data, *(obj.pose.bones[name] for name in switched))
    switches = [[item for item in owner.items() if isinstance(item[1], int | float)] for owner in owners]
    drivers = obj.animation_data.drivers if obj.animation_data else []
    return b"".join(map(bytes, flags)), constraints, switches, sum(not each.mute for each in drivers)


def _constraint_setup(constraint: Any) -> tuple[Any, ...]:
    kind, target = constraint.type, getattr(constraint, "target", None)
    setup = (
        kind,
        constraint.mute,
        constraint.influence,
        target and target.session_uid,
        getattr(constraint, "subtarget", ""),
    )
    if kind == "IK":
        pole = constraint.pole_target and constraint.pole_target.session_uid, constraint.pole_subtarget
        return (
            *setup,
            *pole,
            constraint.pole_angle,
            constraint.chain_count,
            constraint.use_tail,
            constraint.use_rotation,
        )
    return (*setup, *((each.subtarget, each.weight) for each in constraint.targets)) if kind == "ARMATURE" else setup


def _aim(constraint: Any, is_pole: bool) -> tuple[Any, str]:
    return (constraint.pole_target, constraint.pole_subtarget) if is_pole else (constraint.target, constraint.subtarget)


def _ik_object(constraint: Any, is_pole: bool) -> Any:
    """The object that an IK constraint aims at, if any. One that is idle, or follows something, is a prop."""
    if constraint.type != "IK" or constraint.mute or not constraint.influence:
        return None
    target, name = _aim(constraint, is_pole)
    is_free = target and target != constraint.id_data and not target.constraints
    return target if is_free and (not name or target.type == "EMPTY") else None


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


def is_selected(pose_bone: Any) -> bool:
    """Blender 5.0 moved selection from the bone to the pose bone."""
    return bool(pose_bone.select if hasattr(pose_bone, "select") else pose_bone.bone.select)
