"""Keys poses and takes on a rig without losing any animation that is already there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.blas import one_thread
from ...core.body import rotations
from ...core.body.motion import Motion
from ...core.errors import InputError
from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.joining import joined_motion, placement
from ...core.rigs.keys.loops import closed
from ...core.rigs.keys.offsets import offset_between, with_offset
from ...core.rigs.keys.placing import moved_take, placed_takes
from ...core.rigs.keys.takes import KeyOptions, Take
from ...core.rigs.keys.timeline import Timed, first_frame, frames_to_key, on_scene_frames
from ...core.rigs.retarget.contacts import Contacts, met_on_rig
from . import actions, curves, posed_fingers, seams
from .amending import spread
from .causes import Finding
from .mesh_reading import flesh_of
from .rig_handle import DEFAULT_OPTIONS, RigHandle, rig_handle
from .skin_reading import is_skinned
from .stand_in import StandIn, copy_objects
from .verifying import finger_findings, refuse_faults, verified, verify_keys

MAX_POSE_ASSETS = 2000


def key_current_frame(obj: Any, options: KeyOptions = DEFAULT_OPTIONS) -> Any:
    """Key the present pose of the rig's controls at the scene's frame. Returns the active action."""
    handle = rig_handle(obj)
    handle.check_editable()
    key_channels(handle, handle.current_channels(options), options.name)
    return obj.animation_data.action


def key_channels(
    handle: RigHandle, channels: list[Channel], name: str, strip_of: Callable[[Any], Any] | None = None
) -> None:
    """At the scene's frame. An object's keys go in its `strip_of`, or else in the active action or a new one."""
    frame, places = bpy.context.scene.frame_current_final, []
    for obj, own_name, own in by_object(handle, channels, name):
        if strip := strip_of(obj) if strip_of else actions.clip_strip(obj, frame):
            places.append((obj, strip, actions.strip_curves(obj, strip), own))
        else:
            places.append((obj, None, actions.active_curves(obj, own_name), own))
    for obj, strip, holder, own in places:
        if strip:
            _key_in_strip(handle, strip, holder, own)
        elif actions.is_blended(obj.animation_data):
            _key_in_layer(handle, holder, own)
        else:
            handle.set_channels(_key_pose(handle, holder, own, curves.action_frames(obj, np.array([frame]))[0]))


def _key_pose(handle: RigHandle, holder: Any, channels: list[Channel], frame: float) -> list[Channel]:
    """`frame` is the action's."""
    pairs, fps = zip(handle.owners(channels), channels, strict=True), frame_rate(bpy.context.scene)
    wanted = [channel for owner, channel in pairs if spread(holder, owner, channel, frame, fps)]
    return _write(handle, holder, wanted, np.array([frame]), np.zeros(1), DEFAULT_OPTIONS)


def _key_in_strip(handle: RigHandle, strip: Any, holder: Any, channels: list[Channel]) -> None:
    """Layers may lie over it, so it takes only what the pose differs by from all that plays."""
    scene, wanted = bpy.context.scene, []
    frame = actions.frame_in_strip(strip, scene.frame_current)
    with StandIn(handle.obj, handle.reader) as stand_in:
        played = stand_in.played_channels(channels, scene.frame_current)
    for owner, posed, shown in zip(handle.owners(channels), channels, played, strict=True):
        own = curves.value_at(holder, owner, posed, frame)
        wanted.append(
            posed if own is None else with_offset(replace(posed, values=own[None]), offset_between(shown, posed))
        )
    _key_pose(handle, holder, wanted, frame)


def _key_in_layer(handle: RigHandle, holder: Any, channels: list[Channel]) -> None:
    """Only Blender's own keying knows the values that give a pose once they are blended with the strips below."""
    for owner, channel in zip(handle.owners(channels), channels, strict=True):
        for axis in curves.writable_curves(holder, owner, channel):
            owner.keyframe_insert(channel.attribute, index=axis)


def wants_auto_key(scene: bpy.types.Scene, rig: bpy.types.Object) -> bool:
    tools, animation = scene.tool_settings, rig.animation_data
    if not tools.use_keyframe_insert_auto or tools.auto_keying_mode != "REPLACE_KEYS":
        return tools.use_keyframe_insert_auto
    if not (animation and animation.action):
        return False
    frame = animation.nla_tweak_strip_time_to_scene(scene.frame_current, invert=True)
    nearby = (curves.keys_round(curve, frame, frame).points[:, 0] for curve in curves.played_curves(rig))
    return any((np.abs(frames - frame) < curves.SAME_FRAME).any() for frames in nearby)


def save_pose_asset(obj: Any, name: str, options: KeyOptions = DEFAULT_OPTIONS) -> Any:
    """The present pose, as an asset of this file."""
    handle = rig_handle(obj)
    asset = _pose_asset(handle, handle.current_channels(options), name)
    if not bpy.app.background:
        asset.asset_generate_preview()
    return asset


@dataclass(frozen=True)
class Keyed:
    """Where and how a take was keyed: all that it takes to key some of its frames again."""

    rig: Any
    actions: list[Any]
    """The armature's, and then those of its IK objects."""
    take: Take
    """As it was placed."""
    options: KeyOptions
    """With a loop's frames as the range."""
    origin: int
    """The take's frame that is on the start frame."""
    fps: float
    """The scene's."""
    object_basis: np.ndarray
    left_out: frozenset[str]
    """The names of the controls that got no keys, as those that were not selected."""


@one_thread()
def key_takes(
    obj: Any,
    takes: Sequence[Take],
    options: KeyOptions = DEFAULT_OPTIONS,
    findings: list[Finding] | None = None,
    keyed: list[Keyed] | None = None,
    copy_for: Callable[[Take], Any] = lambda _: None,
) -> list[Any]:
    """Key the first take on the rig and each other one on a copy of it. Returns the actions, and adds to `keyed`.

    A rig that cannot take the poses is refused before any key is written. What is off all the same goes to `findings`.
    `copy_for` gives the copy that a take already has, if any.
    """
    findings, keyed = [] if findings is None else findings, [] if keyed is None else keyed
    scene = bpy.context.scene
    if obj is not None and obj.type == "ARMATURE":
        # Rigify's switches reach its constraints through drivers.
        obj.update_tag(refresh={"DATA"})
        bpy.context.view_layer.update()
    handle = rig_handle(obj)
    fps = options.scene_fps or frame_rate(scene)
    takes, options = placed_takes(takes, options)
    if options.destination == "assets":
        return _pose_assets(handle, takes, options, findings)
    origin, clip_fps = first_frame(takes, options), takes[0].fps and fps
    takes, timed, basis = _fitted_in(handle, takes, options, fps, origin)
    results = [
        verified(
            handle, handle.plan(motion_on_rig(handle, each, options, clip_fps), options, False, basis), each.frames
        )
        for each in timed
    ]
    # A long clip's keys need the memory of the motion as it was before.
    timed = [replace(each, motion=result.plan.motion) for each, result in zip(timed, results, strict=True)]
    findings += [finding for result in results for finding in result.findings]
    findings += finger_findings(handle, results[0].plan)
    refuse_faults([] if options.selected_only else findings, options)
    channels = [handle.allowed(result.channels, options) for result in results]
    if options.destination == "overwrite":
        for each, name, _ in by_object(handle, channels[0], options.name):
            actions.active_curves(each, name)
    if options.scene_fps:
        set_frame_rate(scene, options.scene_fps)
    rigs = [obj, *(copy_for(take) or _copy_character(handle) for take in takes[1:])]
    findings += _end_solo(handle)
    if options.loop and options.frame_range:
        findings.append(
            Finding("looped the source's frames {} to {}".format(*options.frame_range), False, is_warning=False)
        )
    made = []
    for rig, take, own, result, each in zip(rigs, takes, channels, results, timed, strict=True):
        rows = np.arange(0, len(each), options.step)
        if options.destination == "overwrite" and clip_fps:
            rows = rows[seams.unblended(handle.on(rig), each.frames, fps)[rows]]
        written = _key(handle.on(rig), own, each, options, clip_fps)
        findings += verify_keys(handle.on(rig), result, each.frames, rows, options) if len(rows) else []
        posed_fingers.forget(rig, result.plan.fingers)
        made.append(written[0])
        left_out = _names(handle.on(rig), result.channels) - _names(handle.on(rig), own)
        keyed.append(Keyed(rig, written, take, options, origin, fps, basis, left_out))
        rig.update_tag(refresh={"TIME"})
    return made


def _names(handle: RigHandle, channels: list[Channel]) -> frozenset[str]:
    return frozenset(owner.name for owner in handle.owners(channels))


def _fitted_in(
    handle: RigHandle, takes: list[Take], options: KeyOptions, fps: float, origin: int
) -> tuple[list[Take], list[Timed], np.ndarray]:
    """The takes on the scene's frames, and the object's transform. Among other keys, a clip goes on from those."""
    timed = [on_scene_frames(take, options, fps, origin) for take in takes]
    is_among_keys = options.destination == "overwrite" and takes[0].fps
    if not (found := is_among_keys and seams.read(handle, timed[0], options, fps)):
        return takes, timed, np.array(handle.obj.matrix_basis)
    if not (options.keep_view or takes[0].is_calibrated):
        angle, shift = placement(timed[0].motion, found.beside)
        side = -1 if options.mirror else 1
        takes = [moved_take(take, rotations.about_z(side * angle), shift * (side, 1, 1)) for take in takes]
        timed = [on_scene_frames(take, options, fps, origin) for take in takes]
    if found.is_close:
        motion = joined_motion(timed[0].motion, found.beside, fps, options.root_motion != "in_place")
        timed[0] = replace(timed[0], motion=motion)
    return takes, timed, found.object_basis


def frame_rate(scene: Any) -> float:
    return scene.render.fps / scene.render.fps_base


def set_frame_rate(scene: Any, fps: float) -> None:
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = scene.render.fps / fps


def motion_on_rig(handle: RigHandle, timed: Timed, options: KeyOptions, fps: float | None) -> Motion:
    """With its contacts met, and closed if it is a loop."""
    if not options.loop:
        return _on_contacts(handle, timed, options, fps)
    # The middle of three laps meets its contacts across both its seams.
    steps = len(timed) - 1
    return closed(_on_contacts(handle, timed.laps(3), options, fps)[steps : 2 * steps + 1])


def _on_contacts(handle: RigHandle, timed: Timed, options: KeyOptions, fps: float | None) -> Motion:
    """`fps` is None for stills."""
    if not options.pin_feet or timed.contacts is None:
        return timed.motion
    flesh = flesh_of(handle, timed.motion.hands)
    shots = np.split(np.arange(len(timed)), np.flatnonzero(np.diff(timed.shots)) + 1)
    parts = [timed] if len(shots) == 1 else [timed[rows] for rows in shots]
    return Motion.concatenate(
        [met_on_rig(each.motion, Contacts.of(each.motion, each.contacts, each.edits), flesh, fps) for each in parts]
    )


def _end_solo(handle: RigHandle) -> list[Finding]:
    """While an NLA track is soloed, no other keys play."""
    findings = []
    for obj in (handle.obj, *handle.ik_objects().values()):
        for track in obj.animation_data.nla_tracks if obj.animation_data else ():
            if track.is_solo and not obj.animation_data.use_tweak_mode:
                track.is_solo = False
                findings.append(
                    Finding(
                        f"{obj.name}: the NLA track {track.name} is no longer soloed, so that the new keys play", False
                    )
                )
    return findings


def _key(handle: RigHandle, channels: list[Channel], timed: Timed, options: KeyOptions, fps: float | None) -> list[Any]:
    if options.destination == "overwrite":
        _overwrite(handle, channels, timed, options, fps)
        return [obj.animation_data.action for obj, *_ in by_object(handle, channels, options.name)]
    made = []
    for obj, name, own in by_object(handle, channels, options.name):
        made.append(action := curves.new_action(name, obj))
        for channel in own:  # one at a time, as a long clip's are large
            _write(handle, curves.curves_of(action), [channel], timed.frames, timed.shots, options, bool(fps))
        if options.loop:
            curves.repeat(action)
        animation = obj.animation_data_create()
        animation.use_tweak_mode = False
        if options.destination == "nla":
            actions.add_strip(animation, action, int(timed.frames[0]))
        else:
            actions.displace(animation, action)
            animation.action_blend_type, animation.action_influence = "REPLACE", 1.0
    return made


def by_object(handle: RigHandle, channels: list[Channel], name: str) -> list[tuple[Any, str, list[Channel]]]:
    """The armature and then each IK object, with the name of a new action for it and its channels."""
    groups: dict[Any, list[Channel]] = {handle.obj: []}
    for channel, owner in zip(channels, handle.owners(channels), strict=True):
        groups.setdefault(owner.id_data, []).append(channel)
    return [(obj, name if obj == handle.obj else f"{name} {obj.name}", own) for obj, own in groups.items()]


def _overwrite(
    handle: RigHandle, channels: list[Channel], timed: Timed, options: KeyOptions, fps: float | None
) -> None:
    """Key in the active actions. Each is found fit before any key is written. `fps` is None for stills."""
    places = [
        (actions.active_curves(obj, name), own, curves.action_frames(obj, timed.frames))
        for obj, name, own in by_object(handle, channels, options.name)
    ]
    for holder, own, times in places:
        pairs, leg = zip(handle.owners(own), own, strict=True), handle.retargeter.anatomy.leg
        if len(times) == 1:
            own = [
                each for owner, each in pairs if spread(holder, owner, each, times[0], frame_rate(bpy.context.scene))
            ]
        elif fps:
            own = [seams.joined(holder, owner, each, times, fps, leg) for owner, each in pairs]
        _write(handle, holder, own, times, timed.shots, options, bool(fps))


def _write(
    handle: RigHandle,
    holder: Any,
    channels: list[Channel],
    frames: np.ndarray,
    shots: np.ndarray,
    options: KeyOptions,
    is_clip: bool = False,
) -> list[Channel]:
    """Returns the channels as keyed: with the sign or turn of the keys beside them."""
    interpolation = "LINEAR" if options.tolerance else bpy.context.preferences.edit.keyframe_new_interpolation_type
    keyed = []
    for channel, owner in zip(channels, handle.owners(channels), strict=True):
        keyed.append(channel.continuous(curves.value_at(holder, owner, channel, frames[0])))
        rows = frames_to_key(keyed[-1], shots, options, handle.retargeter.anatomy.leg)
        curves.write_channel(holder, owner, keyed[-1], frames, rows, interpolation, is_clip)
    return keyed


def _pose_assets(handle: RigHandle, takes: Sequence[Take], options: KeyOptions, findings: list[Finding]) -> list[Any]:
    options = replace(options, root_motion="in_place")
    stills = [on_scene_frames(replace(take, fps=None), options, 1)[:: options.step] for take in takes]
    if sum(map(len, stills)) > MAX_POSE_ASSETS:
        raise InputError(f"{sum(map(len, stills))} pose assets are over the limit of {MAX_POSE_ASSETS}")
    assets = []
    results = [
        verified(handle, handle.plan(_on_contacts(handle, each, options, None), options), each.rows + 1)
        for each in stills
    ]
    findings += [finding for result in results for finding in result.findings]
    refuse_faults(findings, options)
    for take, timed, result in zip(takes, stills, results, strict=True):
        channels = handle.allowed(result.channels, options)
        for number, row in enumerate(timed.rows):
            name = take.labels[row] if take.labels else f"{options.name} {take.frames[row]}"
            unseen = handle.fingers.unknown_bones(result.plan.motion[number].hands) if result.plan.fingers else ()
            own = [channel[number : number + 1] for channel in channels if channel.bone not in unseen]
            assets.append(_pose_asset(handle, own, name))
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
    deformed = [each for each in bpy.context.scene.objects if is_skinned(each, obj)]
    return list(dict.fromkeys([obj, *obj.children_recursive, *deformed]))


def _copy_character(handle: RigHandle) -> Any:
    """A linked duplicate, which shares the mesh and armature data."""
    obj, ik_objects = handle.obj, handle.ik_objects().values()
    copies = copy_objects([*character_objects(obj), *ik_objects])
    for original, copy in copies.items():
        for collection in original.users_collection:
            is_editable = not (collection.library or collection.override_library)
            target = collection if is_editable else bpy.context.scene.collection
            if copy.name not in target.objects:
                target.objects.link(copy)
    for animation in filter(None, (copies[each].animation_data for each in (obj, *ik_objects))):
        animation.use_tweak_mode, animation.action = False, None
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)
    bpy.context.view_layer.update()
    return copies[obj]
