"""An armature object, ready to be posed and read many times a second."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.body import rotations
from ...core.body.hands import Hands
from ...core.body.motion import Motion
from ...core.errors import InputError
from ...core.rigs.fingers.finger_rig import FingerRig
from ...core.rigs.keys.channels import (
    AXIS_ANGLE,
    EULER,
    LOCATION,
    OBJECT,
    QUATERNION,
    SCALE,
    Channel,
    rotation_attribute,
)
from ...core.rigs.keys.mechanism import Mechanism
from ...core.rigs.keys.takes import KeyOptions, RootMotion
from ...core.rigs.mapping.anatomy import MEAN_LEG
from ...core.rigs.mapping.bone_map import BoneMap
from ...core.rigs.mapping.find_bones import check_bones, find_bones
from ...core.rigs.mapping.finger_search import with_fingers
from ...core.rigs.rest_rig import RestRig, transforms
from ...core.rigs.retarget.calibration import calibrate
from ...core.rigs.retarget.capture import capture
from ...core.rigs.retarget.ik_objects import ik_object_owner
from ...core.rigs.retarget.retargeter import Plan, Retargeter, RigState
from . import curves, posed_fingers
from .actions import frames_to_play
from .bone_map_storage import stored_bone_map, stored_text
from .fingers import handle_names, read_fingers
from .rig_reading import (
    PoseReader,
    animated_bones,
    find_ik_object,
    is_selected,
    read_floats,
    read_ik_objects,
    read_matrices,
    read_rig,
    read_settings,
    read_setup,
    switch_owners,
    transform_settings,
)
from .stand_in import StandIn

DEFAULT_OPTIONS = KeyOptions()
_WIDTHS = {LOCATION: 3, QUATERNION: 4, EULER: 3, AXIS_ANGLE: 4, SCALE: 3}
# Between the largest and the smallest of the object's scales. It skews a limb by up to 1.4°.
_MOST_UNEVEN = 1.05
_FINGERS = "fingers"
_MAX_HANDLES = 16
_handles: dict[int, RigHandle] = {}


def rig_handle(obj: Any) -> RigHandle:
    """The handle for an armature object, made again whenever the rig or its bone map has changed."""
    if obj is None or obj.type != "ARMATURE":
        raise InputError("choose an armature to pose")
    handle = _handles.pop(obj.session_uid, None)
    if handle is None or not handle.fits(obj):
        try:
            handle = RigHandle(obj)
        except InputError as error:
            raise InputError(f"{obj.name}: {error}") from error
    # Undo replaces the object behind any reference that was kept.
    handle.obj = obj
    _handles[obj.session_uid] = handle
    if len(_handles) > _MAX_HANDLES:
        del _handles[next(iter(_handles))]
    return handle


def known_handle(obj: Any) -> RigHandle | None:
    """The handle, if it need not be made. Making one adds data to the file, which drawing must not."""
    handle = _handles.get(obj.session_uid)
    if handle is None or not handle.fits(obj):
        return None
    handle.obj = obj
    return handle


def forget_rigs() -> None:
    _handles.clear()


def bone_map_of(obj: Any, rig: RestRig) -> BoneMap:
    """The map that is stored on the object, or else the one that can be found."""
    if stored := stored_bone_map(obj):
        check_bones(rig, stored)
    return with_fingers(rig, stored or find_bones(rig, _in_armature(obj, 1) * -1))


def rig_signature(obj: Any) -> tuple[Any, ...]:
    """Differs whenever the bone map may."""
    bones = obj.data.bones
    shape = read_floats(bones, "matrix_local", 16).tobytes(), read_floats(bones, "head", 3).tobytes()
    return bones.keys(), obj.pose.bones.keys(), shape, stored_text(obj)


def _in_armature(obj: Any, axis: int) -> np.ndarray:
    """One of the scene's axes, in the armature's space."""
    return rotations.normalised(np.array(obj.matrix_world[axis][:3]))


class RigHandle:
    def __init__(self, obj: Any) -> None:
        self.obj, self.rig = obj, read_rig(obj)
        self.bone_map = bone_map_of(obj, self.rig)
        self._signature = rig_signature(obj)
        self.reader = PoseReader(obj, self.rig)
        self._order = self.reader.order
        with StandIn(obj, self.reader, without_limits=True) as stand_in:
            mechanism = Mechanism.of(self.rig, read_settings(obj, self.rig))
            self.retargeter = Retargeter(mechanism, self.bone_map, stand_in.play)
            calibrate(self.retargeter, self.state(), stand_in.play)
        self.lengths = self.retargeter.anatomy.lengths * MEAN_LEG / self.retargeter.anatomy.leg
        """(L,) the rig's proportions, at the size of an average adult."""
        self._switched = switch_owners(obj)
        self._setup = self._read_setup(obj)
        self._fingers: list[FingerRig] = []

    @property
    def fingers(self) -> FingerRig:
        """Measured when first asked for, once for this handle and its copies."""
        if not self._fingers:
            self._fingers.append(read_fingers(self.obj, self.retargeter, self.reader, self.evaluated_poses()))
        return self._fingers[0]

    def free_fingers(self, hands: Hands | None, for_clip: bool) -> list[str]:
        """The fingers that these hands pose: those that they know, less the ones that the animator has posed."""
        if hands is None or not (self.bone_map.fingers and hands.known.any()):
            return []
        known = self.fingers.known(hands.mirrored() if self.obj.matrix_world.is_negative else hands)
        kept = posed_fingers.animators_own(self.obj, handle_names(self.fingers, known), for_clip)
        return [finger for finger in known if finger not in kept and self.fingers.controls[finger]]

    def _read_setup(self, obj: Any) -> tuple[Any, ...]:
        """All that the measurements of the rig depend on."""
        retargeter, order = self.retargeter, np.array(self._order)
        scales = read_floats(obj.pose.bones, "scale", 3)[order[retargeter.sizing]].prod(1)
        fixed = read_floats(obj.pose.bones, "matrix_basis", 16)[order[retargeter.fixed]]
        setup = read_setup(obj, order[retargeter.involved].tolist(), self._switched)
        return setup, scales.round(3).tolist(), fixed.round(4).tolist()

    def fits(self, obj: Any) -> bool:
        return rig_signature(obj) == self._signature and self._read_setup(obj) == self._setup

    def on(self, duplicate: Any) -> RigHandle:
        """The same rig as another object, without measuring it again."""
        handle = copy(self)
        handle.obj = duplicate
        return handle

    def ik_objects(self) -> dict[int, Any]:
        """The limbs' IK targets and poles that are objects of their own, by their numbers."""
        owners = {number: ik_object_owner(number) for number in self.retargeter.ik_objects}
        bones = self.obj.pose.bones
        return {number: find_ik_object(bones[self._order[b]], bool(pole)) for number, (b, pole) in owners.items()}

    def _owners(self, numbers: Iterable[int]) -> list[Any]:
        bones, names, objects = self.obj.pose.bones, self.rig.names, {OBJECT: self.obj} | self.ik_objects()
        return [objects[number] if number < 0 else bones[names[number]] for number in numbers]

    def owners(self, channels: Iterable[Channel]) -> list[Any]:
        """The pose bone, or the object, that has each channel."""
        return self._owners(channel.bone for channel in channels)

    def state(self) -> RigState:
        obj, bases = self.obj, read_matrices(self.obj.pose.bones, "matrix_basis")[self._order]
        ik_objects = read_ik_objects(obj, self.ik_objects(), self.rig.index)
        return RigState(bases, _in_armature(obj, 2), np.array(obj.matrix_basis), transform_settings(obj), ik_objects)

    def evaluated_poses(self) -> np.ndarray | None:
        """(B, 4, 4) the bones as the scene shows them; None if it does not show their pose."""
        evaluated = self.obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        is_posed = evaluated.is_evaluated and self.obj.data.pose_position == "POSE"
        return self._poses() if is_posed else None

    def _poses(self) -> np.ndarray:
        evaluated = self.obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return self.reader.poses(self.reader.raw(evaluated)[None])[0]

    def check_editable(self) -> None:
        for obj in (self.obj, *self.ik_objects().values()):
            if obj.library or (obj.override_library and obj.override_library.is_system_override):
                raise InputError(
                    f"{obj.name} is linked from another file; make an editable library override to pose it"
                )
        if self.obj.mode == "EDIT":
            raise InputError(f"{self.obj.name} is in Edit Mode; leave it to pose the rig")

    def plan(
        self,
        motion: Motion,
        options: KeyOptions = DEFAULT_OPTIONS,
        keep_tweaks: bool = False,
        object_basis: np.ndarray | None = None,
    ) -> Plan:
        """For a motion that is already mirrored, if it is to be. Travel on the object starts from `object_basis`."""
        self.check_editable()
        largest, _, smallest = np.linalg.svd(np.array(self.obj.matrix_world)[:3, :3], compute_uv=False)
        if not largest < _MOST_UNEVEN * smallest:
            raise InputError(
                f"{self.obj.name} or its parent is scaled unevenly, which would skew the pose; make the scale the same "
                "along X, Y and Z, or apply it (Object > Apply > Scale)"
            )
        state = self.state() if object_basis is None else replace(self.state(), object_basis=object_basis)
        if not keep_tweaks and options.destination != "assets":
            state = replace(state, animated=animated_bones(self.obj, self.rig.index, options.destination != "action"))
        plan = self.retargeter.plan(self.unreflected(motion), state, options, keep_tweaks)
        fingers = self.free_fingers(motion.hands, for_clip=not keep_tweaks)
        return self.fingers.planned(plan, fingers) if fingers else plan

    def allowed(
        self, channels: list[Channel], options: KeyOptions, keep: frozenset[str] = frozenset()
    ) -> list[Channel]:
        """Without the controls that are on props, unselected, or moving with a canonical bone in `keep`."""
        retargeter = self.retargeter
        kept = {bone for bone in retargeter.controls if keep and not keep.isdisjoint(retargeter.parts(bone))}
        return [
            channel for channel in self._chosen(channels, options) if channel.bone not in kept | retargeter.on_props
        ]

    def unreflected(self, motion: Motion) -> Motion:
        """To or from the armature's space, which a negative scale turns into a mirror image of the scene."""
        return motion.mirrored() if self.obj.matrix_world.is_negative else motion

    def current_channels(self, options: KeyOptions) -> list[Channel]:
        """The present values of the channels that a pose sets."""
        retargeter, channels = self.retargeter, []
        carrier = {"root": [retargeter.root] * (retargeter.root >= 0), "object": [OBJECT]}.get(options.root_motion, [])
        # A helper that a pose has put at rest must stay there, if it has keys elsewhere.
        helpers = (
            animated_bones(self.obj, self.rig.index, True).keys() & retargeter.helpers if retargeter.helpers else ()
        )
        bones = [*retargeter.controls, *helpers, *carrier, *self._posed_finger_controls()]
        for bone, owner in zip(bones, self._owners(bones), strict=True):
            settings = transform_settings(owner) if bone < 0 else retargeter.mechanism.settings[bone]
            is_keyed = curves.has_curve(self.obj, owner.path_from_id(LOCATION))
            moves = bone in retargeter.moving or bone in carrier or any(owner.location) or is_keyed
            scales = any(chain.upper == bone for chain in retargeter.stretchy)
            for attribute in [rotation_attribute(settings)] + [LOCATION] * moves + [SCALE] * scales:
                channels.append(Channel(bone, attribute, np.array([getattr(owner, attribute)]), settings))
        return self.allowed([channel for channel in channels if channel.free], options)

    def _posed_finger_controls(self) -> list[int]:
        """Those of the fingers that Pose Lift has ever posed, with any of their helpers that is posed or has keys."""
        if not (posed := posed_fingers.remembered(self.obj).keys() & (self.bone_map.fingers or {}).keys()):
            return []
        fingers, bases, animated = self.fingers, self.state().bases, animated_bones(self.obj, self.rig.index, True)
        in_use = {*animated, *np.flatnonzero(np.abs(bases - np.eye(4)).max((1, 2)) > 1e-5).tolist()}
        return sorted({b for f in posed for b in fingers.handles(f) if b in in_use or b in fingers.controls[f]})

    def _chosen(self, channels: list[Channel], options: KeyOptions) -> list[Channel]:
        if options.selected_only:
            pairs = zip(channels, self.owners(channels), strict=True)
            channels = [
                channel for channel, owner in pairs if channel.bone != OBJECT and self._is_chosen(channel.bone, owner)
            ]
            if not channels:
                raise InputError(f"none of the bones that pose {self.obj.name} is selected")
        return channels

    def _is_chosen(self, control: int, owner: Any) -> bool:
        """Pose Mode selects no objects, so an IK object goes with the bone that aims at it."""
        return is_selected(owner if control >= 0 else self.obj.pose.bones[self._order[ik_object_owner(control)[0]]])

    def apply(self, motion: Motion, options: KeyOptions = DEFAULT_OPTIONS, keep: frozenset[str] = frozenset()) -> None:
        """Take the motion's first pose, without keys. Tweak bones, and the canonical bones in `keep`, stay as is."""
        pose = motion if len(motion) == 1 else motion[0]
        if options.root_motion == "object":
            # With no keys to hold the object's own place, moving it would add up from one pose to the next.
            options = replace(options, root_motion="hips")
        plan = self.plan(pose.mirrored() if options.mirror else pose, options, keep_tweaks=True)
        self.set_channels(self.allowed(self.retargeter.channels(plan), options, keep))
        if plan.fingers:
            posed_fingers.remember(self.obj, handle_names(self.fingers, plan.fingers))

    def set_channels(self, channels: list[Channel]) -> None:
        for channel, owner in zip(channels, self.owners(channels), strict=True):
            values = channel.values[0].tolist()
            if len(free := channel.free) < len(values):
                held = getattr(owner, channel.attribute)
                values = [value if axis in free else held[axis] for axis, value in enumerate(values)]
            setattr(owner, channel.attribute, values)

    def snapshot(self) -> dict[str, np.ndarray]:
        """For each property, a row for each pose bone and then for each IK object; and whose the fingers' poses are."""
        objects = self.ik_objects().values()
        return {_FINGERS: np.array(posed_fingers.stored_text(self.obj))} | {
            attribute: np.vstack(
                [read_floats(self.obj.pose.bones, attribute, width), *(getattr(each, attribute) for each in objects)],
                dtype=np.float32,
            )
            for attribute, width in _WIDTHS.items()
        }

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        count = len(self.obj.pose.bones)
        posed_fingers.store_text(self.obj, str(snapshot[_FINGERS]))
        for attribute in _WIDTHS:
            values = snapshot[attribute]
            self.obj.pose.bones.foreach_set(attribute, values[:count].ravel())
            for each, row in zip(self.ik_objects().values(), values[count:], strict=False):
                setattr(each, attribute, row)
        self.obj.update_tag(refresh={"DATA"})

    def _captured(
        self, poses: np.ndarray, state: RigState, aim_trunk: bool, root_motion: RootMotion = "hips"
    ) -> Motion:
        anatomy, placed = self.retargeter.anatomy, self.retargeter.placement(state, root_motion)
        to_body = np.linalg.inv(transforms(placed.rotation * placed.scale, placed.position))
        poses = transforms(anatomy.facing, np.zeros(3)) @ to_body @ poses
        poses[..., :3, :3] /= np.maximum(rotations.norm(poses[..., :3, :3].swapaxes(-1, -2)), 1e-12)[..., None, :]
        figure = None if aim_trunk else self.retargeter.figure
        return self.unreflected(capture(self.rig, anatomy, poses, MEAN_LEG / anatomy.leg, figure))

    def current_motion(self, options: KeyOptions = DEFAULT_OPTIONS) -> Motion:
        """The evaluated pose, as `apply` takes it, with `lengths`."""
        return self._captured(self._poses()[None], self.state(), False, options.root_motion)

    def played(self, frames: Iterable[int], options: KeyOptions) -> tuple[Motion, np.ndarray]:
        """What `current_motion` would be on these frames, and the object's own transforms (F, 4, 4)."""
        motions, matrices = [], []
        with StandIn(self.obj, self.reader) as stand_in:
            for frame in frames:
                poses = stand_in.poses([frame])
                bases = read_matrices(stand_in.evaluated.pose.bones, "matrix_basis")[self._order]
                motions.append(self._captured(poses, replace(self.state(), bases=bases), False, options.root_motion))
                matrices.append(np.array(stand_in.evaluated.matrix_basis))
        return Motion.concatenate(motions), np.array(matrices)

    def to_scene(self, lengths: np.ndarray | None = None, options: KeyOptions = DEFAULT_OPTIONS) -> np.ndarray:
        """(4, 4) from the world of a motion with these lengths (L,) to the scene's."""
        placed = self.retargeter.placement(self.state(), options.root_motion)
        scale = placed.scale * self.retargeter.figure.scale(self.lengths if lengths is None else lengths)
        axes = placed.rotation * scale * (-1 if self.obj.matrix_world.is_negative else 1, 1, 1)
        return np.array(self.obj.matrix_world) @ transforms(axes, placed.position)

    def capture_action(self, action: Any) -> Motion:
        """Every frame of an action, played on a passing copy of the rig, alone in a scene."""
        frames = frames_to_play(action)
        if self.retargeter.ik_objects and action != getattr(self.obj.animation_data, "action", None):
            raise InputError(
                f"{action.name} cannot be read: the IK targets of {self.obj.name} have actions of their own"
            )
        with StandIn(self.obj, self.reader) as stand_in:
            animation = stand_in.obj.animation_data_create()
            animation.use_tweak_mode = animation.use_nla = False
            curves.assign(animation, action)
            poses = stand_in.poses(frames)
        state = RigState.at_rest(len(self.rig.names), _in_armature(self.obj, 2))
        return self._captured(poses, state, aim_trunk=True)
