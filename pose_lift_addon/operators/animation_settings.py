"""The options by which the panel solves and keys a landmark file or a movie."""

from math import pi
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ...core.limits import FRAME_RATES, HEIGHTS, MAX_SMOOTHING
from ..properties import PATH_OPTIONS, axes_property, choices, layout_property

_FIXED: dict[str, Any] = {"options": set()}


class FileView(bpy.types.PropertyGroup):
    path: StringProperty(
        name="View", description="Another camera's landmarks or movie", subtype="FILE_PATH", options=PATH_OPTIONS
    )
    use_offset: BoolProperty(
        name="Known Offset", description="Say when it started, where the motion does not", **_FIXED
    )
    offset: FloatProperty(
        name="Offset", description="The seconds by which it started after the first file", precision=3, **_FIXED
    )


class AnimationSettings(bpy.types.PropertyGroup):
    path: StringProperty(
        name="Landmarks",
        description="A landmark file, a folder with one file for each frame, or a movie",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    views: CollectionProperty(name="Views", description="Further files of the same take", type=FileView)
    calibration: StringProperty(
        name="Calibration",
        description="The cameras, as the TOML file of Pose2Sim, Anipose or FreeMoCap. Without it they are found",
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
        max=FRAME_RATES[1],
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
        max=MAX_SMOOTHING,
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
        name="Height", description="The actor's, in metres. 0 is an average adult's", min=0, max=HEIGHTS[1], **_FIXED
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


CLASSES = (FileView, AnimationSettings)


def register() -> None:
    description = "How landmark files are keyed"
    bpy.types.Scene.pose_lift_animation = PointerProperty(description=description, type=AnimationSettings)


def unregister() -> None:
    del bpy.types.Scene.pose_lift_animation
