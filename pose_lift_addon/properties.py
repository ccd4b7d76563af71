"""What is saved in the .blend. Names, and the numbers of enum items, must keep their meaning in later releases."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from ..core.methods.registry import DEFAULT_METHOD, METHODS
from ..core.posing.carrying import GROUP_OF
from ..core.posing.guide import horizon_angle, picking_order

VERSION = 2
"""Version 1 had no `key_trail`."""
ROLLED_BONES = ("head", "left_hand", "right_hand")
# Blender 4.5 began to warn of paths relative to the .blend in properties without this flag.
PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
_GROUPS = [
    ("FACE", "Face", "Nose and ears, which turn the head", 1),
    ("HANDS", "Hands", "Knuckles, which turn the hands, and fingers", 2),
    ("FEET", "Feet", "Heels and toes, which turn the feet", 4),
]
observers: dict[str, Callable[..., None]] = {}
"""What follows when the user changes a setting. `handlers` supplies it, as that work builds on this module."""


def _then(step: str) -> Callable[["Reference", bpy.types.Context], None]:
    return lambda reference, context: observers["reference"](context, reference, step)


def _chosen(settings: "Settings", context: bpy.types.Context) -> None:
    observers["choice"](settings.id_data)


def _switched(settings: "Settings", context: bpy.types.Context) -> None:
    if (reference := active_reference(context)) and not reference.is_clip:
        observers["reference"](context, reference, "revise")


def _marked_groups(reference: "Reference") -> set[str]:
    return {GROUP_OF[marker.name] for marker in reference.markers if marker.name in GROUP_OF and not marker.hidden}


def _get_groups(reference: "Reference") -> int:
    used = reference.extras | (_marked_groups(reference) - reference.muted)
    return sum(bit for group, *_, bit in _GROUPS if group in used)


def _set_groups(reference: "Reference", bits: int) -> None:
    before, marked = reference.groups, _marked_groups(reference)
    used = {group for group, *_, bit in _GROUPS if bits & bit}
    reference.extras, reference.muted = used - (before - reference.extras), marked - used
    if marked & (before ^ used):
        observers["reference"](bpy.context, reference, "revise")


def choices(*items: tuple[str, str, str]) -> list[tuple[str, str, str, int]]:
    """Add new items at the end only: a .blend stores their numbers."""
    return [(*item, number) for number, item in enumerate(items)]


def layout_names(owner: Any, context: bpy.types.Context, typed: str) -> tuple[str, ...]:
    from ..core.io.landmarks import layouts

    return layouts.layout_names()


def layout_property() -> Any:
    description = (
        "The order of the file's joints: a name, or the path of your own layout. Leave it empty to have it found"
    )
    return StringProperty(name="Layout", description=description, search=layout_names)


def axes_property() -> Any:
    items = choices(
        ("AUTO", "Automatic", "As the file says, or else as puts the person on a floor"),
        ("y-down", "Y Down", "x points right and y down"),
        ("y-up", "Y Up", "x points right and y up"),
        ("yx", "Y Before X", "The first number is y, pointing down, and the second is x"),
    )
    return EnumProperty(name="Axes", description="Which way the file's coordinates run", items=items, options=set())


def _roll(name: str) -> Any:
    description = f"Turn the {name.lower()} about its own length"
    return FloatProperty(name=name, description=description, subtype="ANGLE", options=set(), update=_then("show"))


class Marker(bpy.types.PropertyGroup):
    co: FloatVectorProperty(name="Position", description="Pixels from the top left of the upright picture", size=2)
    confidence: FloatProperty(name="Confidence", description="How far to trust the marker", default=1, min=0, max=1)
    hidden: BoolProperty(name="Hidden", description="The joint cannot be seen, so its place is guessed")
    moved: BoolProperty(name="Moved", description="Set by hand, so that Detect leaves it alone")
    depth: FloatProperty(name="Depth", description="For a finger, how far beyond the rest of its hand it was detected")


class DepthOrder(bpy.types.PropertyGroup):
    order: FloatProperty(name="Order", description="1 points towards the camera, -1 away, and between is a belief")
    chosen: BoolProperty(name="Chosen", description="Flipped by hand, in a file from before flips were edits")


class Anchor(bpy.types.PropertyGroup):
    target: PointerProperty(name="Object", description="What the pin moves with", type=bpy.types.Object)
    bone: StringProperty(name="Bone", description="The object's bone that the pin moves with")
    point: FloatVectorProperty(name="Point", description="The pin, in the axes of its object or bone")
    normal: FloatVectorProperty(name="Normal", description="Of its surface in those axes, or zero for a point")
    place: FloatVectorProperty(name="Place", description="Where it last was in the scene")
    at: FloatVectorProperty(name="Pin", description="Where it last was in the rig's own world")
    path: StringProperty(name="Path", description="On a clip: its pin, and then a pin for each place that it takes")


class Reference(bpy.types.PropertyGroup):
    version: IntProperty(name="Version", description="The format in which this reference is stored")
    empty: PointerProperty(name="Picture", description="The image empty that shows the picture", type=bpy.types.Object)
    rig: PointerProperty(
        name="Rig",
        description="The armature that this reference poses",
        type=bpy.types.Object,
        poll=lambda _, candidate: candidate.type == "ARMATURE",
    )
    camera: PointerProperty(name="Camera", description="The camera made by Match Camera", type=bpy.types.Object)
    frame: IntProperty(name="Frame", description="The frame from which this reference is shown", options=set())
    key_trail: StringProperty(name="Keys", description="The keys of its pose, which its frame follows")
    size: IntVectorProperty(name="Size", description="Pixels of the upright picture", size=2, default=(1, 1), min=1)
    knows_size: BoolProperty(
        name="Size Known", description="Off for landmarks of a picture of unknown size", default=True
    )
    orientation: IntProperty(name="Orientation", description="The picture's EXIF orientation", default=1, min=1, max=8)
    crop: FloatVectorProperty(name="Crop", description="The part in use: left, top, right and bottom in pixels", size=4)
    markers: CollectionProperty(name="Markers", description="The joints marked on the picture", type=Marker)
    marking: StringProperty(name="Marking", description="Where hips and head are marked", default="unknown")
    depths: CollectionProperty(name="Depths", description="Which way the segments point", type=DepthOrder)
    is_picking: BoolProperty(name="Picking", description="Each click places the next marker")
    extras: EnumProperty(
        name="Extra Markers", description="Further markers to pick and show", items=_GROUPS, options={"ENUM_FLAG"}
    )
    muted: EnumProperty(
        name="Muted Markers", description="Markers that are kept but not used", items=_GROUPS, options={"ENUM_FLAG"}
    )
    groups: EnumProperty(
        name="Markers in Use",
        description="Further markers that are shown and steer the pose",
        items=_GROUPS,
        options={"ENUM_FLAG"},
        get=_get_groups,
        set=_set_groups,
    )
    edits: StringProperty(name="Edits", description="Touches, pins and other corrections, as in an edits file")
    anchors: CollectionProperty(name="Anchors", description="What each pinned part holds on to", type=Anchor)
    mirrored: BoolProperty(name="Mirrored", description="The character takes the mirror image of the picture's pose")
    record: StringProperty(name="Solved Pose", description="The solved pose and its camera")
    problem: StringProperty(name="Problem", description="Why the rig did not follow the last change")
    alternative: IntVectorProperty(name="Alternative", description="Which pose is shown, and of how many", size=2)
    locks: EnumProperty(
        name="Locks",
        description="Limbs that keep the pose they have",
        items=[
            (limb, limb.replace("_", " ").title(), f"Keep the pose of the {limb.replace('_', ' ')}", 1 << bit)
            for bit, limb in enumerate(("torso", "head", "left_arm", "right_arm", "left_leg", "right_leg"))
        ],
        options={"ENUM_FLAG"},
    )
    naturalness: FloatProperty(
        name="Natural Pose",
        description="From matching the markers (0) to the most natural pose (1). Raise it for a loose sketch",
        default=0.5,
        min=0,
        max=1,
        subtype="FACTOR",
        options=set(),
        update=_then("revise"),
    )
    roll_head: _roll("Head")
    roll_left_hand: _roll("Left Hand")
    roll_right_hand: _roll("Right Hand")
    facing: EnumProperty(
        name="Facing",
        description="Which way the character is turned",
        items=choices(
            ("PICTURE", "Like the Picture", "Seen from in front of the picture, the character looks as it does there"),
            ("KEEP", "Keep", "The hips keep the heading they have"),
            ("CAMERA", "To Scene Camera", "The scene's camera sees the character as the picture does"),
        ),
        options=set(),
        update=_then("face"),
    )
    support: EnumProperty(
        name="Support",
        description="What holds the character in place",
        items=choices(
            ("FLOOR", "On the Floor", "The lowest part of the body rests on the rig's floor"),
            ("HIPS", "Keep Hips", "The hips stay where they are, for a pose in the air"),
            ("FEET", "Keep Feet", "The feet that are down stay where they are, and the legs bend to suit"),
        ),
        options=set(),
        update=_then("support"),
    )
    fits_rig: BoolProperty(
        name="Rig's Proportions",
        description="Fit the rig's own limb lengths to the markers, so that a hand on the hip stays on the hip",
        options=set(),
        update=_then("revise"),
    )
    lens_source: EnumProperty(
        name="Lens",
        description="Where the picture's focal length comes from",
        items=choices(
            ("ESTIMATE", "Estimate", "Estimate it from the body"),
            ("EXIF", "From Photo", "Use the one in the photo's EXIF data, or estimate it if there is none"),
            ("TYPED", "Custom", "Type it"),
        ),
        options=set(),
        update=_then("revise"),
    )
    lens: FloatProperty(
        name="Focal Length",
        description="On a sensor whose longer side is 36 mm",
        default=50,
        min=8,
        max=2000,
        unit="CAMERA",
        options=set(),
        update=_then("revise"),
    )
    use_horizon: BoolProperty(
        name="Horizon",
        description="Show a line to lay along the horizon, for a picture that is not level",
        options=set(),
        update=_then("revise"),
    )
    horizon: FloatVectorProperty(
        name="Horizon Line",
        description="Its two ends, as shares of the picture's width and height from the top left",
        size=4,
        default=(0.1, 0.5, 0.9, 0.5),
        options=set(),
        update=_then("revise"),
    )
    pose_id: IntProperty(name="Pose", description="References with the same number, unless 0, are views of one pose")
    leads_views: BoolProperty(name="Leads", description="It was the last of its pose's views in use")
    exif_focal: FloatProperty(name="EXIF Focal Length", description="In pixels, or 0 if the photo has none")

    @property
    def is_clip(self) -> bool:
        """It shows one frame after another of a clip that was keyed. `reference.clip.properties` adds `clip`."""
        return self.clip.store is not None

    @property
    def all_views(self) -> list["Reference"]:
        """The references that show the same pose, this one included. The main one is first."""
        references = self.id_data.pose_lift.references
        return [each for each in references if each.pose_id == self.pose_id] if self.pose_id else [self]

    @property
    def other_views(self) -> list["Reference"]:
        return [each for each in self.all_views if each != self]

    @property
    def image(self) -> Any:
        return self.empty.data if self.empty else None

    @property
    def is_free(self) -> bool:
        """It has no picture, and is posed from the handles on the character."""
        return not (self.empty or self.markers or self.is_clip or self.other_views)

    @property
    def rolls(self) -> dict[str, float]:
        return {bone: getattr(self, f"roll_{bone}") for bone in ROLLED_BONES}

    @property
    def horizon_line(self) -> list[float]:
        """In pixels."""
        return [share * self.size[axis % 2] for axis, share in enumerate(self.horizon)]

    @property
    def horizon_angle(self) -> float | None:
        return horizon_angle(self.horizon_line) if self.use_horizon else None

    def next_marker(self) -> str:
        """The marker that a click would place; empty unless picking."""
        order = picking_order(self.extras) if self.is_picking else []
        return next((name for name in order if name not in self.markers), "")


class Settings(bpy.types.PropertyGroup):
    references: CollectionProperty(name="References", description="The scene's pictures", type=Reference)
    active_index: IntProperty(name="Reference", description="The reference in use", options=set(), update=_chosen)
    show_markers: BoolProperty(name="Show Markers", description="Draw the markers in the viewport", default=True)
    show_handles: BoolProperty(
        name="Show Handles", description="Show handles on the character, near the mouse", default=True
    )
    use_fingers: BoolProperty(
        name="Fingers",
        description="Detect, pose and key the fingers. Off leaves them alone, also in clips",
        default=True,
        options=set(),
        update=_switched,
    )
    method: EnumProperty(
        name="Method",
        description="How landmarks are lifted to 3D",
        items=choices(*((name, "JSL3D" if name == "jsl3d" else name.title(), text) for name, text in METHODS.items())),
        default=DEFAULT_METHOD,
        options=set(),
    )
    library: StringProperty(
        name="Library",
        description="A pose library that pulls results towards its style. Leave it empty for the built-in models",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )


def active_reference(context: bpy.types.Context) -> Reference | None:
    settings = context.scene.pose_lift
    return settings.references[settings.active_index] if 0 <= settings.active_index < len(settings.references) else None


CLASSES = (Marker, DepthOrder, Anchor, Reference, Settings)


def register() -> None:
    bpy.types.Scene.pose_lift = PointerProperty(name="Pose Lift", description="References and options", type=Settings)


def unregister() -> None:
    del bpy.types.Scene.pose_lift
