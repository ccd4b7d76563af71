"""A passing copy of a rig, alone in a scene of its own, on which poses can be tried without touching the user's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import bpy
import numpy as np

from ...core.rigs.keys.channels import OBJECT, Channel
from ...core.rigs.retarget.ik_objects import ik_object_owner
from . import curves
from .excerpts import Excerpts
from .rig_reading import PoseReader, find_ik_object, ik_limits, prop_of, read_path


def copy_objects(objects: Iterable[Any]) -> dict[Any, Any]:
    """Linked duplicates that refer to each other as the originals do."""
    copies = {each: each.copy() for each in dict.fromkeys(objects)}
    for copy in copies.values():
        if copy.parent in copies:
            inverse, copy.parent = copy.matrix_parent_inverse.copy(), copies[copy.parent]
            copy.matrix_parent_inverse = inverse
        constraints = [each for bone in (copy.pose.bones if copy.pose else ()) for each in bone.constraints]
        for user, pointer in product([*copy.modifiers, *constraints], ("object", "target", "pole_target")):
            if getattr(user, pointer, None) in copies:
                setattr(user, pointer, copies[getattr(user, pointer)])
    return copies


def _machinery(obj: Any) -> list[Any]:
    """The other objects that are part of a rig: IK targets and poles, spline IK curves, and what those hang from."""
    parts = [find_ik_object(bone, is_pole) for bone in obj.pose.bones if bone.constraints for is_pole in (False, True)]
    splines = [c.target for bone in obj.pose.bones for c in bone.constraints if c.type == "SPLINE_IK" and c.target]
    parts += splines + [m.object for spline in splines for m in spline.modifiers if m.type == "HOOK"]
    for part in parts:
        if part and part.parent and part.parent in obj.children_recursive:
            parts.append(part.parent)
    return [part for part in parts if part and part != obj]


class StandIn:
    """A context manager. The copy is made when it is first needed, and plays the rig's own animation until `play`."""

    def __init__(self, original: Any, reader: PoseReader, without_limits: bool = False) -> None:
        """`without_limits` frees the controls, to see what they are for."""
        self._original, self._reader, self._without_limits = original, reader, without_limits
        self._made: list[Any] = []
        self._curves: dict[tuple[Any, str, int], tuple[Any, float]] = {}
        self._holders: dict[Any, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._made:
            bpy.data.batch_remove(self._made)

    @cached_property
    def _copies(self) -> list[Any]:
        self._made.append(scene := bpy.data.scenes.new("Pose Lift stand-in"))
        copies = [*copy_objects([self._original, *_machinery(self._original)]).values()]
        self._made += copies
        for copy in copies:
            scene.collection.objects.link(copy)
            copy.hide_viewport = False
        if copies[0].data.is_editmode or copies[0].data.pose_position == "REST":
            self._made.append(data := copies[0].data.copy())
            copies[0].data, data.pose_position = data, "POSE"
        return copies

    @property
    def obj(self) -> Any:
        return self._copies[0]

    def poses(self, frames: Iterable[int]) -> np.ndarray:
        """(F, B, 4, 4) the evaluated bones at these frames."""
        obj, scene, raw = self.obj, self._made[0], []
        for frame in frames:
            scene.frame_set(int(frame))
            raw.append(self._reader.raw(obj.evaluated_get(scene.view_layers[0].depsgraph)))
        return self._reader.poses(np.array(raw))

    def glimpses(self, frames: np.ndarray) -> np.ndarray:
        """As `poses`, for a few frames, in time and memory that do not grow with the active action's length."""
        # The armature's own drivers read the original, which is then evaluated too.
        with Excerpts([self._original, *self._copies], frames.astype(int)):
            return self.poses(frames)

    @property
    def evaluated(self) -> Any:
        """The copy as it is on the last of `poses`."""
        return self.obj.evaluated_get(self._made[0].view_layers[0].depsgraph)

    def played_channels(self, channels: Sequence[Channel], frame: int) -> list[Channel]:
        """With the values that all the rig's strips and actions give them on this frame."""
        self.poses([frame])
        depsgraph, played = self._made[0].view_layers[0].depsgraph, []
        for channel in channels:
            owner = self.obj if channel.bone == OBJECT else self._owner(channel.bone)
            values = owner.id_data.evaluated_get(depsgraph).path_resolve(owner.path_from_id(channel.attribute))
            played.append(replace(channel, values=np.array([values])))
        return played

    def play(self, channels: Sequence[Channel]) -> np.ndarray:
        """(F, B, 4, 4) the bones with these channels set, and all others as they are on the rig.

        Keys evaluate several times as fast as values that are set one frame after another.
        """
        if not self._holders:
            self._set_apart()
        count, written = len(channels[0].values), set()
        for channel in (channel for channel in channels if channel.bone != OBJECT):
            owner = self._owner(channel.bone)
            path = owner.path_from_id(channel.attribute)
            for axis in channel.free:
                if (key := (owner.id_data, path, axis)) not in self._curves:
                    curve = self._holders[owner.id_data].fcurves.new(path, index=axis)
                    self._curves[key] = curve, getattr(owner, channel.attribute)[axis]
                curves.fill(self._curves[key][0], channel.values[:, axis])
                written.add(key)
        for key in self._curves.keys() - written:
            curves.fill(self._curves[key][0], np.array([self._curves[key][1]]))
        for copy in self._copies:
            copy.animation_data.action.update_tag()
        return self.poses(range(count))

    def _owner(self, number: int) -> Any:
        if number >= 0:
            return self.obj.pose.bones[self._reader.rig.names[number]]
        bone, is_pole = ik_object_owner(number)
        return find_ik_object(self._owner(bone), bool(is_pole))

    def _set_apart(self) -> None:
        """Hold the copy still where the rig is, with nothing to move it but its own mechanism."""
        obj = self.obj
        for copy in self._copies:
            animation = copy.animation_data_create()
            animation.use_tweak_mode = animation.use_nla = False
            self._made.append(action := curves.new_action("Pose Lift trial", copy))
            curves.assign(animation, action)
            animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
            self._holders[copy] = curves.curves_of(action, animation)
        if obj.parent or obj.constraints:
            obj.constraints.clear()
            obj.parent, obj.matrix_basis = None, self._original.matrix_world
        for driver in obj.animation_data.drivers[:]:
            # Those of widgets and bendy bones cost time, and move no bone.
            if read_path(driver.data_path)[1].startswith(("bbone", "custom_shape", "hide")):
                obj.animation_data.drivers.remove(driver)
        for bone in obj.pose.bones:
            is_control = self._without_limits and not all(bone.lock_rotation[:] + bone.lock_location[:])
            for constraint in bone.constraints:
                if prop_of(constraint) or (is_control and constraint.type in ("LIMIT_ROTATION", "LIMIT_LOCATION")):
                    constraint.mute = True
            for limit in ik_limits(bone) if self._without_limits else ():
                setattr(bone, limit, False)
