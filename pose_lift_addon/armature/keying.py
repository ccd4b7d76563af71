"""Keys poses and takes on a rig without losing any animation that is already there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.takes import KeyOptions, Take
from ...core.rigs.keys.timeline import Timed, frames_to_key, on_scene_frames, together
from ...core.sequence.pinning import pin_feet
from . import curves
from .rig_handle import DEFAULT_OPTIONS, RigHandle, rig_handle

MAX_POSE_ASSETS = 2000


def key_current_frame(obj: Any, options: KeyOptions = DEFAULT_OPTIONS) -> Any:
    """Key the present pose of the rig's controls at the scene's frame, in the active action, which is returned."""
    handle = rig_handle(obj)
    handle.check_editable()
    channels = handle.current_channels(options)
    frames, at_once = np.array([bpy.context.scene.frame_current_final]), KeyOptions(name=options.name)
    handle.set_channels(_overwrite(handle, channels, frames, np.zeros(1), at_once))
    return obj.animation_data.action


def save_pose_asset(obj: Any, name: str, options: KeyOptions = DEFAULT_OPTIONS) -> Any:
    """The present pose, as an asset of this file."""
    handle = rig_handle(obj)
    asset = _pose_asset(handle, handle.current_channels(options), name)
    if not bpy.app.background:
        asset.asset_generate_preview()
    return asset


def key_takes(obj: Any, takes: Sequence[Take], options: KeyOptions = DEFAULT_OPTIONS) -> list[Any]:
    """Key the first take on the rig and each other one on a copy of it. Returns the actions."""
    scene = bpy.context.scene
    if obj is not None and obj.type == "ARMATURE":
        # Rigify's switches reach its constraints through drivers.
        obj.update_tag(refresh={"DATA"})
        bpy.context.view_layer.update()
    handle = rig_handle(obj)
    fps = options.scene_fps or scene.render.fps / scene.render.fps_base
    takes, origin = together(takes, options)
    if options.destination == "assets":
        return _pose_assets(handle, takes, options)
    timed = [on_scene_frames(take, options, fps, origin) for take in takes]
    channels = [_channels(handle, each, options, fps) for each in timed]
    if options.destination == "overwrite":
        for each, name, _ in _by_object(handle, channels[0], options.name):
            _writable_action(each, name)
    if options.scene_fps:
        set_frame_rate(scene, options.scene_fps)
    rigs = [obj, *(_copy_character(handle) for _ in takes[1:])]
    actions = [_key(rig_handle(rig), channels[n], timed[n], options) for n, rig in enumerate(rigs)]
    obj.update_tag(refresh={"TIME"})
    return actions


def set_frame_rate(scene: Any, fps: float) -> None:
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def _channels(handle: RigHandle, timed: Timed, options: KeyOptions, fps: float) -> list[Channel]:
    motion = timed.motion
    if options.pin_feet and timed.contacts is not None and timed.contacts.any():
        figure = handle.retargeter.figure
        heads = figure.leg_heads(motion)
        motion = pin_feet(motion, heads, timed.contacts, timed.shots, fps, figure.scale(motion.lengths))
    return handle.channels(motion, options)


def _key(handle: RigHandle, channels: list[Channel], timed: Timed, options: KeyOptions) -> Any:
    if options.destination == "overwrite":
        _overwrite(handle, channels, timed.frames, timed.shots, options)
        return handle.obj.animation_data.action
    actions = []
    for obj, name, own in _by_object(handle, channels, options.name):
        actions.append(action := curves.new_action(name, obj))
        _write(handle, curves.curves_of(action), own, timed.frames, timed.shots, options)
        animation = obj.animation_data_create()
        animation.use_tweak_mode = False
        if options.destination == "nla":
            _add_strip(animation, action, int(timed.frames[0]))
        else:
            _displace(animation, action)
            animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
    return actions[0]


def _by_object(handle: RigHandle, channels: list[Channel], name: str) -> list[tuple[Any, str, list[Channel]]]:
    """The armature and then each IK object, with the name of a new action for it and its channels."""
    groups: dict[Any, list[Channel]] = {handle.obj: []}
    for channel, owner in zip(channels, handle.owners(channels), strict=True):
        groups.setdefault(owner.id_data, []).append(channel)
    return [(obj, name if obj == handle.obj else f"{name} {obj.name}", own) for obj, own in groups.items()]


def _overwrite(
    handle: RigHandle, channels: list[Channel], frames: np.ndarray, shots: np.ndarray, options: KeyOptions
) -> list[Channel]:
    """Key in the active actions. Each is found fit before any key is written."""
    places = [
        (curves.curves_of(_writable_action(obj, name), obj.animation_data), own, _action_frames(obj, frames))
        for obj, name, own in _by_object(handle, channels, options.name)
    ]
    return [keyed for holder, own, times in places for keyed in _write(handle, holder, own, times, shots, options)]


def _write(
    handle: RigHandle, holder: Any, channels: list[Channel], frames: np.ndarray, shots: np.ndarray, options: KeyOptions
) -> list[Channel]:
    """Returns the channels as keyed: with the sign or turn of the keys beside them."""
    interpolation = "LINEAR" if options.tolerance else bpy.context.preferences.edit.keyframe_new_interpolation_type
    keyed = []
    for channel, owner in zip(channels, handle.owners(channels), strict=True):
        keyed.append(channel.continuous(curves.value_at(holder, owner, channel, frames[0])))
        rows = frames_to_key(keyed[-1], shots, options, handle.retargeter.anatomy.leg)
        curves.write_channel(holder, owner, keyed[-1], frames, rows, interpolation)
    return keyed


def _displace(animation: Any, action: Any) -> None:
    # An action that loses its last user would be gone after reopening.
    if (old := animation.action) and not old.library:
        old.use_fake_user = True
    curves.assign(animation, action)


def _add_strip(animation: Any, action: Any, start: int) -> None:
    """On a new top track. The active action would hide it, so that is first pushed down to a track of its own."""
    if old := animation.action:
        strip = _strip(animation, old, int(old.frame_range[0]))
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        if slot := getattr(animation, "action_slot", None):
            strip.action_slot = slot
        animation.action = None
    has_others = bool(animation.nla_tracks)
    _strip(animation, action, start).extrapolation = "NOTHING" if has_others else "HOLD"
    animation.use_nla = True


def _strip(animation: Any, action: Any, start: int) -> Any:
    track = animation.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, start, action)
    strip.frame_start_ui = action.frame_range[0]
    return strip


def _writable_action(obj: Any, name: str) -> Any:
    """The active action. One that is linked, or that something else plays too, is first replaced by a copy."""
    animation = obj.animation_data_create()
    action = animation.action
    if action is None:
        curves.assign(animation, curves.new_action(name, obj))
        return animation.action
    strips = [strip for track in animation.nla_tracks for strip in track.strips if strip.action == action]
    own_uses = 1 + action.use_fake_user + len(strips) * animation.use_tweak_mode
    if action.library or action.override_library or action.users > own_uses:
        if animation.use_tweak_mode:
            raise InputError(f"the action {action.name} is linked or shared; make it single-user, or leave tweak mode")
        copy = action.copy()
        copy.use_fake_user = False
        _displace(animation, copy)
    return animation.action


def _action_frames(obj: Any, frames: np.ndarray) -> np.ndarray:
    """In tweak mode, a strip moves and scales its action's time."""
    if not obj.animation_data.use_tweak_mode:
        return frames
    start, later = (
        obj.animation_data.nla_tweak_strip_time_to_scene(float(frames[0]) + step, invert=True) for step in (0, 1000)
    )
    if later < start:
        raise InputError("keys cannot be added to a reversed strip in tweak mode")
    return start + (frames - frames[0]) * (later - start) / 1000


def _pose_assets(handle: RigHandle, takes: Sequence[Take], options: KeyOptions) -> list[Any]:
    options = replace(options, root_motion="in_place")
    stills = [on_scene_frames(replace(take, fps=None), options, 1)[:: options.step] for take in takes]
    if sum(map(len, stills)) > MAX_POSE_ASSETS:
        raise InputError(f"{sum(map(len, stills))} pose assets are over the limit of {MAX_POSE_ASSETS}")
    assets = []
    for take, timed in zip(takes, stills, strict=True):
        channels = handle.channels(timed.motion, options)
        for number, row in enumerate(timed.rows):
            name = take.labels[row] if take.labels else f"{options.name} {take.frames[row]}"
            assets.append(
                _pose_asset(handle, [replace(c, values=c.values[number : number + 1]) for c in channels], name)
            )
    return assets


def _pose_asset(handle: RigHandle, channels: list[Channel], name: str) -> Any:
    if handle.retargeter.ik_objects:
        raise InputError(f"{handle.obj.name} has IK targets that are separate objects, which a pose asset cannot hold")
    action = curves.new_action(name, handle.obj)
    _write(handle, curves.curves_of(action), channels, np.ones(1), np.zeros(1), DEFAULT_OPTIONS)
    action.asset_mark()
    return action


def character_objects(obj: Any) -> list[Any]:
    """The armature, what hangs from it and the meshes that it deforms."""
    deformed = [
        each
        for each in bpy.context.scene.objects
        if any(m.type == "ARMATURE" and m.object == obj for m in each.modifiers)
    ]
    return list(dict.fromkeys([obj, *obj.children_recursive, *deformed]))


def _copy_character(handle: RigHandle) -> Any:
    """A linked duplicate, which shares the mesh and armature data."""
    obj, ik_objects = handle.obj, handle.ik_objects().values()
    copies = {each: each.copy() for each in dict.fromkeys([*character_objects(obj), *ik_objects])}
    for original, copy in copies.items():
        for collection in original.users_collection:
            is_editable = not (collection.library or collection.override_library)
            target = collection if is_editable else bpy.context.scene.collection
            if copy.name not in target.objects:
                target.objects.link(copy)
        if copy.parent in copies:
            inverse, copy.parent = copy.matrix_parent_inverse.copy(), copies[copy.parent]
            copy.matrix_parent_inverse = inverse
        constraints = [each for bone in (copy.pose.bones if copy.pose else ()) for each in bone.constraints]
        for user, pointer in product([*copy.modifiers, *constraints], ("object", "target", "pole_target")):
            if getattr(user, pointer, None) in copies:
                setattr(user, pointer, copies[getattr(user, pointer)])
    for animation in filter(None, (copies[each].animation_data for each in (obj, *ik_objects))):
        animation.use_tweak_mode, animation.action = False, None
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
    bpy.context.view_layer.update()
    return copies[obj]
