"""From solutions and a rig file to a .blend, .glb or .fbx file, for the command line."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.blas import one_thread
from ...core.errors import InputError, setting
from ...core.io.outputs import RESULTS, guarded
from ...core.rigs.keys.takes import KeyOptions, Take
from ...core.rigs.mapping.bone_map import BoneMap, load_bone_map
from ...core.rigs.retarget.contacts import Contacts
from ..armature import bone_map_storage
from ..armature.causes import Finding
from ..armature.excerpts import Excerpts
from ..armature.keying import Keyed, character_objects, key_takes
from ..armature.mannequin import add_mannequin
from ..armature.rig_handle import DEFAULT_OPTIONS, RigHandle, rig_handle
from ..armature.verifying import refuse_faults
from .engine_file import from_source, read_source
from .engines import Origin, export, frame_span, parents_of
from .files import OUTPUT_SUFFIXES, linked_files, open_empty, open_rig, quiet, save_blend
from .scene_camera import place_camera
from .view_cameras import add_view_cameras


def check_rig(rig: Path, bone_map: Path | None = None, armature: str | None = None) -> BoneMap:
    """The bones that would be posed. It replaces the open file."""
    with quiet():
        return open_character(rig, bone_map, armature).bone_map


@one_thread()
def write_scene(
    takes: Sequence[Take],
    output: Path,
    rig: Path | None = None,
    options: KeyOptions = DEFAULT_OPTIONS,
    bone_map: Path | None = None,
    armature: str | None = None,
    use_open_file: bool = False,
) -> list[str]:
    """Key the takes on the rig, or else on a mannequin with the solved lengths. Returns notes for the user.

    With `use_open_file` and no `rig`, the open file is used, and is left keyed. Otherwise it is replaced.
    """
    use_open_file = use_open_file and rig is None
    _check_output(output, options)
    is_export = output.suffix.lower() != ".blend"
    is_users_scene = rig.suffix.lower() == ".blend" if rig else use_open_file and bool(bpy.data.filepath)
    notes, origin = list[str](), Origin()
    with quiet():
        if rig and is_export and rig.suffix.lower() != ".blend":
            handle, origin = _open_for_export(rig, bone_map, armature, notes, output, options, len(takes))
        elif rig:
            handle = open_character(rig, bone_map, armature, notes, with_clips=options.destination != "action")
        elif use_open_file and (armature or _armatures()):
            handle = _choose_character(bpy.data.filepath or "the open file", bone_map, armature, notes)
        elif bone_map or armature:
            raise InputError("a bone map or an armature's name needs a rig to go with it")
        else:
            if not use_open_file:
                open_empty()
            handle = rig_handle(add_mannequin(np.median(takes[0].solution.motion.lengths, 0)))
            motion = takes[0].solution.motion
            if (
                len(takes) == 1
                and not np.ptp(motion.lengths, axis=0).any()
                and Contacts.of(motion).only_stands()
                and not takes[0].edits
            ):
                options = replace(options, pin_feet=False)  # the solver has planted these very feet
        # An import's own clips count in its scene's frames.
        has_clips = bool(rig and bpy.data.actions) and options.destination != "action" and not origin.file
        if (is_export and options.destination != "overwrite") or not (is_users_scene or has_clips):
            options = replace(options, scene_fps=options.scene_fps or takes[0].fps)
        if options.root_motion == "root" and handle.retargeter.root < 0 and handle.obj.name.lower() == "root":
            # Unreal's root bone imports as the armature object.
            options = replace(options, root_motion="object")
        inputs = [rig, bone_map, Path(bpy.data.filepath), *linked_files(rig)]
        with guarded(output, RESULTS[output.suffix.lower()], inputs) as kept:
            if is_export:
                left_out = export(
                    handle, lambda own: frame_span(_keyed(handle, takes, own, notes)), options, output, origin
                )
                notes += left_out
            else:
                _key_and_save(handle, takes, options, output, notes, is_users_scene)
    return notes + kept


def _keyed(
    handle: RigHandle, takes: Sequence[Take], options: KeyOptions, notes: list[str], keyed: list[Keyed] | None = None
) -> list[Any]:
    """No file is written for keys that play wrongly."""
    findings: list[Finding] = []
    actions = key_takes(handle.obj, takes, options, findings, keyed)
    refuse_faults(findings, options)
    notes += dict.fromkeys(finding.text for finding in findings)
    return actions


def _key_and_save(
    handle: RigHandle, takes: Sequence[Take], options: KeyOptions, output: Path, notes: list[str], is_users_scene: bool
) -> None:
    scene, to_scene = bpy.context.scene, handle.to_scene(takes[0].solution.motion.lengths[0], options)
    actions = _keyed(handle, takes, options, notes, keyed := list[Keyed]())
    if options.destination != "assets":
        _fit_frame_range(scene, actions, keep=is_users_scene)
        # A loop's last key repeats its first.
        scene.frame_end -= options.loop and not is_users_scene
    if keyed and takes[0].views and not options.mirror:
        if takes[0].image_size and not is_users_scene:
            scene.render.resolution_x, scene.render.resolution_y = takes[0].image_size
        cameras = add_view_cameras(scene, keyed[0], to_scene)
        scene.camera = scene.camera or next(iter(cameras), None)
    if not scene.camera and not options.mirror:
        _add_camera(scene, keyed[0].take if keyed else takes[0], to_scene, set_size=not is_users_scene)
    rigs = [obj for obj in scene.objects if obj.animation_data and obj.animation_data.action in actions]
    with Excerpts(rigs, [scene.frame_current]) as excerpts, ExitStack() as undo:
        # Blender evaluates the scene before and after it saves. Only the file needs the whole actions.
        for handlers, step in (
            (bpy.app.handlers.save_pre, lambda *_: excerpts.end()),
            (bpy.app.handlers.save_post, lambda *_: excerpts.begin()),
        ):
            handlers.append(step)
            undo.callback(handlers.remove, step)
        scene.frame_set(scene.frame_current)
        save_blend(output)


def _check_output(output: Path, options: KeyOptions) -> None:
    if output.suffix.lower() not in OUTPUT_SUFFIXES:
        raise InputError(f"{output}: the output must be one of {', '.join(OUTPUT_SUFFIXES)}")
    if options.destination == "assets" and output.suffix.lower() != ".blend":
        raise InputError(f"{output}: only a .blend file can hold pose assets")


def _armatures() -> list[Any]:
    return [each for each in bpy.context.scene.objects if each.type == "ARMATURE"]


def open_character(
    rig: Path,
    bone_map: Path | None = None,
    armature: str | None = None,
    notes: list[str] | None = None,
    with_clips: bool = False,
) -> RigHandle:
    """Open a rig file and choose its character. What the user should know is added to `notes`.

    A glTF file always brings its clips along, and an FBX file `with_clips`.
    """
    handle = _open(rig, bone_map, armature, [] if notes is None else notes, with_clips or rig.suffix.lower() != ".fbx")
    return handle if rig.suffix.lower() == ".blend" else _put_at_rest(handle)


def _open(rig: Path, bone_map: Path | None, armature: str | None, notes: list[str], with_clips: bool) -> RigHandle:
    bone_map_storage.register()
    open_rig(rig, with_clips)
    return _choose_character(str(rig), bone_map, armature, notes)


def _open_for_export(
    rig: Path,
    bone_map: Path | None,
    armature: str | None,
    notes: list[str],
    output: Path,
    options: KeyOptions,
    people: int,
) -> tuple[RigHandle, Origin]:
    """For a rig that is imported. Where it can, the export is the rig's own file with a clip added."""
    is_fbx, file = rig.suffix.lower() == ".fbx", None
    if people == 1 and is_fbx == (output.suffix.lower() == ".fbx"):
        handle = _open(rig, bone_map, armature, own := list[str](), with_clips=False)
        file = from_source(read_source(rig), handle.obj)
        # Travel on the object needs a node for it.
        if file and (options.root_motion != "object" or (handle.obj, "") in file.nodes):
            notes += own
            return _put_at_rest(handle), Origin(file)
    handle = open_character(rig, bone_map, armature, notes, with_clips=options.destination == "nla")
    content = read_source(rig)
    names = content.tree.names
    joints = frozenset(names[node] for node in content.joints) - {*handle.rig.names}
    return handle, Origin(None, joints, keeps_name=handle.obj.name in names)


def _choose_character(source: str, bone_map: Path | None, armature: str | None, notes: list[str]) -> RigHandle:
    """The named armature or, of the humanoid ones, the one that deforms the most."""
    candidates = [each for each in _armatures() if armature in (None, each.name)]
    if not candidates:
        names = ", ".join(each.name for each in _armatures())
        raise InputError(
            f"{source}: has no armature named {armature!r}, only {names}" if names else f"{source}: has no armature"
        )
    if bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")
    given = load_bone_map(bone_map) if bone_map else None
    usable, errors = [], []
    for obj in sorted(candidates, key=_prominence, reverse=True):
        stored = bone_map_storage.stored_text(obj)
        try:
            if given:
                bone_map_storage.store_bone_map(obj, given)
            usable.append(rig_handle(obj))
        except InputError as error:
            errors.append(error)
        if given and not obj.library and (not usable or usable[0].obj != obj):
            setattr(obj, bone_map_storage.PROPERTY, stored)
    if not usable:
        raise InputError(f"{source}: {errors[0]}")
    if len(usable) > 1:
        others = ", ".join(each.obj.name for each in usable[1:])
        notes.append(
            f"{source}: keyed the armature {usable[0].obj.name}; " + setting("armature") + f" chooses among: {others}"
        )
    if usable[0].obj.data.pose_position == "REST" and not usable[0].obj.data.library:
        usable[0].obj.data.pose_position = "POSE"
    return usable[0]


def _prominence(obj: Any) -> tuple[bool, bool, int, bool, int]:
    """An armature whose bones copy another's is not the one to key."""
    others = set(_armatures()) - {obj}
    follows = any(getattr(c, "target", None) in others for bone in obj.pose.bones for c in bone.constraints)
    vertices = sum(len(each.data.vertices) for each in character_objects(obj) if each.type == "MESH")
    return not obj.library, not follows, vertices, obj.visible_get(), len(obj.data.bones)


def _put_at_rest(handle: RigHandle) -> RigHandle:
    """An importer leaves the first frame of some clip on the rig. The bones that place it in the scene keep theirs."""
    placing = {handle.rig.names[bone] for bone in handle.rig.lineage(handle.retargeter.base)}
    for bone in handle.obj.pose.bones:
        if bone.name not in placing:
            bone.matrix_basis = np.eye(4).tolist()
    for obj in character_objects(handle.obj) + parents_of(handle.obj):
        for owner in (obj, getattr(obj.data, "shape_keys", None)):
            if owner and (animation := owner.animation_data) and animation.action:
                animation.action.use_fake_user, animation.action = True, None
    return rig_handle(handle.obj)


def _fit_frame_range(scene: Any, actions: list[Any], keep: bool) -> None:
    """With `keep`, the scene's own range only grows."""
    first, last = frame_span(actions)
    if keep:
        scene.frame_end = max(scene.frame_end, last)
    else:
        scene.frame_start, scene.frame_end, scene.frame_current = first, last, first


def _add_camera(scene: Any, take: Take, to_scene: np.ndarray, set_size: bool) -> None:
    camera = take.solution.camera
    width, height = take.image_size or (0, 0)
    scene.camera = bpy.data.objects.new("Source Camera", bpy.data.cameras.new("Source Camera"))
    scene.collection.objects.link(scene.camera)
    if not take.image_size:
        # With no picture to match, frame the body.
        points = camera.project(take.solution.motion.joints())[: None if take.fps else 1]
        low, high = points.min((0, 1)), points.max((0, 1))
        width = height = max(round(1.4 * float((high - low).max())), 1)
        camera = replace(camera, centre=camera.centre + width / 2 - (low + high) / 2)
    place_camera(scene.camera, camera, to_scene, (width, height))
    if set_size:
        scene.render.resolution_x, scene.render.resolution_y = take.image_size or (1080, 1080)
