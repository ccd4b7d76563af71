"""Keying a whole landmark file."""

from math import degrees, pi
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...core.errors import InputError
from ..properties import PATH_OPTIONS, any_rig, axes_property, choices, layout_property, rig_obstacle, target_rig
from .jobs import Job, Steps

if TYPE_CHECKING:
    from ...core.body.landmarks import Landmarks
    from ...core.pipeline import LiftOptions

_FIXED: dict[str, Any] = {"options": set()}


class AnimationSettings(bpy.types.PropertyGroup):
    path: StringProperty(
        name="Landmarks",
        description="A landmark file, or a folder with one file for each frame",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    person: IntProperty(name="Person", description="Which person to key; 1 is the main one", default=1, min=1, **_FIXED)
    everyone: BoolProperty(name="Everyone", description="Key the other people too, on copies of the rig", **_FIXED)
    joint_layout: layout_property()
    rows: EnumProperty(
        name="Rows",
        description="What the file's rows are",
        items=choices(
            ("AUTO", "Automatic", "Tell from the file"),
            ("SEQUENCE", "Sequence", "The frames of one film"),
            ("STILLS", "Stills", "Unrelated pictures"),
        ),
        **_FIXED,
    )
    image_size: IntVectorProperty(
        name="Image Size",
        description="Of the filmed picture, in pixels. 0 takes it from the file",
        size=2,
        min=0,
        **_FIXED,
    )
    fps: FloatProperty(
        name="Frame Rate",
        description="Of the landmarks. 0 takes it from the file, or else 30",
        min=0,
        max=10_000,
        **_FIXED,
    )
    axes: axes_property()
    picture_sides: BoolProperty(
        name="Sides as in Picture", description="The file's left is the picture's left, not the person's", **_FIXED
    )
    use_range: BoolProperty(name="Limit Range", description="Key only some of the file's frames", **_FIXED)
    frame_range: IntVectorProperty(
        name="Range", description="The first and last of the file's frame numbers", size=2, default=(1, 250), **_FIXED
    )
    smoothing: FloatProperty(
        name="Smoothing",
        description="0 is none; more is smoother, without lag",
        default=1,
        min=0,
        soft_max=4,
        max=100,
        **_FIXED,
    )
    moving_camera: BoolProperty(
        name="Moving Camera", description="Recover no path over the ground, however the camera moved", **_FIXED
    )
    use_horizon: BoolProperty(name="Known Horizon", description="Say how the camera was rolled", **_FIXED)
    horizon: FloatProperty(
        name="Horizon",
        description="How far it is turned clockwise in the picture",
        subtype="ANGLE",
        min=-pi,
        max=pi,
        **_FIXED,
    )
    height: FloatProperty(
        name="Height", description="The actor's, in metres. 0 is an average adult's", min=0, max=3, **_FIXED
    )
    pin_feet: BoolProperty(
        name="Pin Feet", description="Meet the contacts again with the rig's own limbs and mesh", default=True, **_FIXED
    )
    loop: BoolProperty(
        name="Loop", description="Key only the best cycle in the range, closed so that it repeats", **_FIXED
    )
    keep_view: BoolProperty(
        name="Keep Camera's View",
        description="Leave a new clip as the camera saw it, and do not start it where the rig stands, facing forward",
        **_FIXED,
    )
    allow_misses: BoolProperty(
        name="Allow Misses",
        description="Key the rig even where a limit, lock or driver keeps it from the pose",
        **_FIXED,
    )
    mirror: BoolProperty(name="Mirror", description="Swap left and right", **_FIXED)
    selected_only: BoolProperty(name="Selected Bones", description="Key only the selected bones", **_FIXED)
    root_motion: EnumProperty(
        name="Travel",
        description="What carries the character over the ground",
        items=choices(
            ("hips", "Hips", "The hips move"),
            ("in_place", "In Place", "Nothing: the character stays on the spot"),
            ("root", "Root Bone", "The root bone takes the travel and the heading"),
            ("object", "Object", "The armature object takes the travel and the heading"),
        ),
        **_FIXED,
    )
    destination: EnumProperty(
        name="Result",
        description="Where the keys go",
        items=choices(
            ("action", "New Action", "A new action; the one that it displaces is kept"),
            ("nla", "NLA Strip", "A new strip on a new track"),
            ("overwrite", "Overwrite Keys", "Replace the active action's keys in the range"),
            ("assets", "Pose Assets", "One pose asset for each row"),
        ),
        **_FIXED,
    )
    start_frame: IntProperty(name="Start Frame", description="The frame of the first key", default=1, **_FIXED)
    step: IntProperty(name="Key Every", description="Key every Nth frame, and the last", default=1, min=1, **_FIXED)
    tolerance: FloatProperty(
        name="Tolerance",
        description="Above 0, use the fewest keys that stay this near to every frame",
        subtype="ANGLE",
        min=0,
        soft_max=0.2,
        max=3,
        **_FIXED,
    )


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
    )
    return LiftOptions(reading, hints, prior(scene), scene.pose_lift.method)


def _key(scene: bpy.types.Scene, rig: bpy.types.Object, takes: list[Any], **overrides: Any) -> tuple[str, list[str]]:
    """What was keyed, and what the user should know about it."""
    from ...core.rigs.keys.takes import KeyOptions
    from ..armature.keying import key_takes

    settings = scene.pose_lift_animation
    names: tuple[str, ...] = (
        "root_motion",
        "mirror",
        "selected_only",
        "pin_feet",
        "start_frame",
        "step",
        "destination",
    )
    names += ("loop", "keep_view", "allow_misses")
    options: dict[str, Any] = {name: getattr(settings, name) for name in names} | {
        "tolerance": degrees(settings.tolerance)
    }
    findings: list[Any] = []
    actions = key_takes(rig, takes, KeyOptions(**options | overrides), findings)
    notes = [*dict.fromkeys(finding.text for finding in findings)]
    if settings.destination == "assets":
        return f"saved {len(actions)} pose assets", notes
    return (
        f'keyed "{actions[0].name}", frames {actions[0].frame_range[0]:.0f} to {actions[0].frame_range[1]:.0f}',
        notes,
    )


def key_landmarks(
    job: Job,
    context: bpy.types.Context,
    landmarks: "Landmarks",
    rig: bpy.types.Object,
    first_frame: int,
    horizon: float | None,
) -> Steps:
    """Solve a reference's movie and key it frame for frame, with the panel's options."""
    from dataclasses import replace

    from ...core.pipeline import lift
    from ..armature.rig_handle import rig_handle

    scene = context.scene
    rig_handle(rig)  # so that a rig that cannot be posed is refused before the work
    lifted = yield from job.apart("Solving", lift, landmarks, _lift_options(scene, horizon))
    take = replace(lifted.take(), fps=landmarks.fps and scene.render.fps / scene.render.fps_base)
    keyed, warnings = _key(scene, rig, [take], start_frame=first_frame)
    job.tell([keyed, *lifted.notes], warnings)


class POSE_LIFT_OT_key_file(Job, bpy.types.Operator):
    """Solve the landmark file and key the active armature with it"""

    bl_idname = "pose_lift.key_file"
    bl_label = "Solve and Key"

    filepath: StringProperty(
        name="File", description="Leave it empty for the panel's file", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )

    obstacle = staticmethod(rig_obstacle)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ...core.pipeline import lift, lift_all
        from ..armature.rig_handle import rig_handle

        scene, rig = context.scene, any_rig(context) or target_rig(context)
        settings = scene.pose_lift_animation
        if not (self.filepath or settings.path):
            raise InputError("Choose a landmark file first")
        path = Path(bpy.path.abspath(self.filepath or settings.path))
        rig_handle(rig)
        options = _lift_options(scene)
        if settings.everyone:
            people = yield from self.apart("Solving", lift_all, path, options, progress=True)
        else:
            people = [(yield from self.apart("Solving", lift, path, options, settings.person, progress=True))]
        yield 1, "Keying"
        frame_range = tuple(settings.frame_range) if settings.use_range else None
        keyed, warnings = _key(scene, rig, [each.take() for each in people], name=path.stem, frame_range=frame_range)
        self.tell([keyed, *people[0].notes], warnings)


CLASSES = (AnimationSettings, POSE_LIFT_OT_key_file)


def register() -> None:
    description = "How landmark files are keyed"
    bpy.types.Scene.pose_lift_animation = PointerProperty(description=description, type=AnimationSettings)


def unregister() -> None:
    del bpy.types.Scene.pose_lift_animation
