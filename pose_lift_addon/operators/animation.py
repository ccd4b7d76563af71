"""Keying a whole landmark file or movie."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import degrees
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import StringProperty

from ...core.errors import InputError
from ..properties import Reference
from ..targets import any_rig, required_reference, rig_obstacle, target_rig
from .clips import clip_obstacle
from .jobs import Job, Steps

if TYPE_CHECKING:
    from ...core.body.landmarks import Landmarks
    from ...core.lifted import Lifted
    from ...core.pipeline import LiftOptions
    from ...core.rigs.keys.takes import KeyOptions, Take
    from ..armature.keying import Keyed


_SAME_RATE = 0.05
"""As a share. Film at 24 passes for 25."""


def _lift_options(scene: bpy.types.Scene, horizon: float | None = None) -> "LiftOptions":
    from ...core.pipeline import Hints, LiftOptions, ReadOptions
    from ..reference.requests import prior

    settings = scene.pose_lift_animation
    reading = ReadOptions(
        layout=settings.joint_layout or None,
        image_size=tuple(settings.image_size) if all(settings.image_size) else None,
        fps=settings.fps or None,
        stills={"AUTO": None, "SEQUENCE": False, "STILLS": True}[settings.rows],
        axes=None if settings.axes == "AUTO" else settings.axes,
        sides="picture" if settings.picture_sides else "person",
    )
    hints = Hints(
        smoothing=settings.smoothing,
        in_place=settings.moving_camera,
        horizon=degrees(settings.horizon) if settings.use_horizon else horizon,
        height=settings.height or None,
        fingers=scene.pose_lift.use_fingers,
    )
    return LiftOptions(reading, hints, prior(scene), scene.pose_lift.method)


def _with_views(options: "LiftOptions", settings: Any) -> "LiftOptions":
    from ...core.views.view import View

    views = tuple(
        View(bpy.path.abspath(view.path), view.offset if view.use_offset else None)
        for view in settings.views
        if view.path
    )
    calibration = Path(bpy.path.abspath(settings.calibration)) if views and settings.calibration else None
    return replace(options, views=views, calibration=calibration)


def _key_options(scene: bpy.types.Scene, **overrides: Any) -> "KeyOptions":
    from ...core.rigs.keys.takes import KeyOptions

    settings = scene.pose_lift_animation
    names = "root_motion", "mirror", "selected_only", "pin_feet", "start_frame", "step", "destination"
    options: dict[str, Any] = {name: getattr(settings, name) for name in (*names, "loop", "keep_view", "allow_misses")}
    options["tolerance"] = degrees(settings.tolerance)
    return KeyOptions(**options | overrides)


def _key(
    job: Job,
    rig: bpy.types.Object,
    takes: list["Take"],
    options: "KeyOptions",
    notes: Sequence[str],
    copy_for: Callable[["Take"], Any] = lambda _: None,
) -> list["Keyed"]:
    """And tell the user what was keyed, and what they should know about it."""
    from ..armature.keying import key_takes
    from ..armature.rig_handle import rig_handle
    from ..export.view_cameras import add_view_cameras

    findings: list[Any] = []
    keyed: list[Keyed] = []
    to_scene = rig_handle(rig).to_scene(takes[0].solution.motion.lengths[0], options)
    actions = key_takes(rig, takes, options, findings, keyed, copy_for)
    if keyed and not options.mirror:
        add_view_cameras(bpy.context.scene, keyed[0], to_scene)
    first, last = actions[0].frame_range
    done = (
        f'keyed "{actions[0].name}", frames {first:.0f} to {last:.0f}' if keyed else f"saved {len(actions)} pose assets"
    )
    told = [finding.text for finding in findings if not finding.is_warning]
    job.tell([done, *told, *notes], [*dict.fromkeys(finding.text for finding in findings if finding.is_warning)])
    return keyed


def _can_be_kept(lifted: "Lifted") -> bool:
    """As a clip, in a reference."""
    from ...core.clips.stored import MAX_FRAMES

    return lifted.person.landmarks.is_sequence and len(lifted.solution) <= MAX_FRAMES


def _edited(job: Job, lifted: "Lifted", reference: Reference | None) -> Steps:
    """The clip with the edits that the reference has for it."""
    from ...core.clips.edit_list import holds, within
    from ...core.clips.repairing import repairs_for, solved_clip
    from ..reference.clip import attaching, store

    person = lifted.person
    clip = solved_clip(person.landmarks, lifted.solution, person.numbers, lifted.lens)
    ends = clip.numbers[[0, -1]].tolist()
    edits, held = (
        (store.edits_of(reference), store.holds_of(reference)) if reference and reference.is_clip else ((), {})
    )
    edits = within((edit for edit in edits if holds(edit, *ends)), *ends)
    repairs = (yield from job.apart("Solving", repairs_for, clip, store.as_solved(edits, held), {})) if edits else {}
    return attaching.Edited(clip, edits, held, repairs)


def _solved_again(job: Job, reference: Reference, options: "LiftOptions") -> Steps:
    """The landmarks that a clip's reference keeps, with their numbers."""
    from ...core.pipeline import lift
    from ..reference.clip import store

    clip = store.clip_of(reference)
    lifted = yield from job.apart("Solving", lift, clip.track.landmarks, options)
    return replace(lifted, person=replace(lifted.person, source_frames=clip.numbers))


def _as_solved(reference: Reference) -> "Lifted":
    """A clip keeps only its first view's landmarks, which alone would give a worse motion."""
    from ...core.lifted import Lifted
    from ...core.reading import Person
    from ..reference.clip import store

    clip = store.clip_of(reference)
    person = replace(Person.from_landmarks(clip.track.landmarks), source_frames=clip.numbers)
    return Lifted(person, clip.track.solution, lens=clip.lens)


def _key_reference(
    job: Job,
    scene: bpy.types.Scene,
    reference: Reference,
    rig: Any,
    lifted: "Lifted",
    fps: float | None,
    **overrides: Any,
) -> Steps:
    """With the panel's options and the reference's edits. `fps` is the rate at which the landmarks' frames play."""
    from ..reference.clip import attaching

    options = _key_options(scene, **overrides)
    if not _can_be_kept(lifted):
        _key(job, rig, [replace(lifted.take(), fps=lifted.take().fps and fps)], options, lifted.notes)
        return
    edited = yield from _edited(job, lifted, reference)
    attaching.back_to_start(reference, rig)
    for keyed in _key(job, rig, [edited.take(fps)], options, lifted.notes):
        attaching.attach(scene, reference, edited, keyed)


def key_movie(
    job: Job,
    context: bpy.types.Context,
    reference: Reference,
    landmarks: "Landmarks",
    first: int,
    last: int,
    start_frame: int,
    notes: Sequence[str] = (),
    keeps_speed: bool = False,
) -> Steps:
    """Solve a reference's movie and key it from its own frame `first`, on `start_frame`, to `last`.

    That is frame for frame, unless it is to keep its speed in a scene of another rate.
    """
    from ...core.pipeline import lift
    from ..armature.keying import frame_rate
    from ..armature.rig_handle import rig_handle

    scene, rig = context.scene, target_rig(context)
    rig_handle(rig)  # so that a rig that cannot be posed is refused before the work
    lifted = yield from job.apart("Solving", lift, landmarks, _lift_options(scene, reference.horizon_angle))
    fps = scene_fps = frame_rate(scene)
    if keeps_speed and landmarks.fps and abs(scene_fps / landmarks.fps - 1) > _SAME_RATE:
        fps, notes = landmarks.fps, (f"resampled from {landmarks.fps:.4g} frames a second", *notes)
    start_frame += round((int(landmarks.frames[landmarks.frames >= first].min(initial=last)) - first) * scene_fps / fps)
    lifted = replace(lifted, notes=(*notes, *lifted.notes))
    frames = {"start_frame": start_frame, "frame_range": (first, last) if landmarks.is_sequence else None}
    yield from _key_reference(job, scene, reference, rig, lifted, fps, name=reference.name, **frames)
    reference.clip.has_views = False


class POSE_LIFT_OT_key_again(Job, bpy.types.Operator):
    """Solve the clip's landmarks with its edits, and key it with the options under Animation from File"""

    bl_idname = "pose_lift.key_again"
    bl_label = "Key Again"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return clip_obstacle(context) or rig_obstacle(context)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ..armature.rig_handle import rig_handle
        from ..reference.clip import store, times

        scene, reference, rig = context.scene, required_reference(context), target_rig(context)
        settings, layout = scene.pose_lift_animation, store.layout_of(reference)
        numbers = store.clip_of(reference).numbers
        rig_handle(rig)
        # A loop is looked for anew.
        whole = None if layout.options.loop else layout.options.frame_range
        frame_range = tuple(settings.frame_range) if settings.use_range else whole
        start = reference.frame
        if frame_range and not (settings.loop or layout.options.loop):
            row = min(numbers.searchsorted(frame_range[0]), len(numbers) - 1)
            start = round(float(times.scene_frames(reference, row)))
        if reference.clip.has_views:
            lifted = _as_solved(reference)
        else:
            lifted = yield from _solved_again(self, reference, _lift_options(scene, reference.horizon_angle))
        frames = {"start_frame": start, "frame_range": frame_range, "name": layout.options.name}
        yield from _key_reference(self, scene, reference, rig, lifted, layout.fps, **frames)


class POSE_LIFT_OT_key_file(Job, bpy.types.Operator):
    """Solve the landmark file and key the active armature with it"""

    bl_idname = "pose_lift.key_file"
    bl_label = "Solve and Key"

    filepath: StringProperty(
        name="File", description="Leave it empty for the panel's file", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )

    obstacle = staticmethod(rig_obstacle)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ...core.io.media import is_video
        from ...core.pipeline import lift, lift_all
        from ..armature.rig_handle import rig_handle
        from ..reference.clip import attaching

        scene, rig = context.scene, any_rig(context) or target_rig(context)
        settings = scene.pose_lift_animation
        if not (self.filepath or settings.path):
            raise InputError("Choose a landmark file first")
        path = Path(bpy.path.abspath(self.filepath or settings.path))
        rig_handle(rig)
        options, first = _with_views(_lift_options(scene), settings), 1 if settings.everyone else settings.person
        if settings.everyone:
            people = yield from self.apart("Solving", lift_all, path, options, progress=True)
        elif (
            is_video(path)
            and not (options.read.stills or options.views)
            and (known := attaching.with_source(scene, path, first, rig))
        ):
            people = [(yield from _solved_again(self, known, options))]
        else:
            people = [(yield from self.apart("Solving", lift, path, options, first, progress=True))]
        key_options = _key_options(
            scene, name=path.stem, frame_range=tuple(settings.frame_range) if settings.use_range else None
        )
        if not all(map(_can_be_kept, people)):
            yield 1, "Keying"
            _key(self, rig, [each.take() for each in people], key_options, people[0].notes)
            return
        clips = {}
        for number, lifted in enumerate(people, first):
            clips[number] = yield from _edited(self, lifted, attaching.with_source(scene, path, number, rig))
        yield 1, "Keying"
        attaching.back_to_start(attaching.with_source(scene, path, first, rig), rig)
        takes = [
            replace(each.take(each.clip.track.landmarks.fps), views=lifted.views)
            for each, lifted in zip(clips.values(), people, strict=True)
        ]
        copy_for = partial(attaching.copy_for, scene, path, clips, rig)
        keyed = _key(self, rig, takes, key_options, people[0].notes, copy_for)
        attaching.attach_file(context, path, clips, keyed, bool(options.views))


CLASSES = (POSE_LIFT_OT_key_file, POSE_LIFT_OT_key_again)
