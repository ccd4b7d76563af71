"""Touches, pins and the other edits, for menus and scripts. The handles on the character make the same ones."""

from math import degrees, radians
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty

from ...core.errors import InputError
from ..targets import any_rig, mode_obstacle, required_reference, target_rig
from .jobs import Action, redraw
from .pose import Correcting
from .references import FileChoice, FileToWrite, OnReference


def _part_names(owner: Any, context: bpy.types.Context, typed: str) -> tuple[str, ...]:
    from ...core.body.parts import PART_NAMES

    return PART_NAMES


def _part(name: str = "Part") -> Any:
    return StringProperty(name=name, description="A part of the body, such as left_hand or seat", search=_part_names)


def _vector(name: str, description: str) -> Any:
    return FloatVectorProperty(name=name, description=description, subtype="XYZ", options={"SKIP_SAVE"})


def _angle(name: str, description: str, most: float) -> Any:
    limit = radians(most)
    return FloatProperty(name=name, description=description, subtype="ANGLE", min=-limit, max=limit, step=100)


class Editing(Correcting):
    """From a menu, one that has `asked` properties shows them first."""

    bl_options = {"UNDO"}
    asked: tuple[str, ...] = ()

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        return context.window_manager.invoke_props_dialog(self) if self.asked else self.execute(context)

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout  # type: ignore[attr-defined]
        layout.use_property_split, layout.activate_init = True, len(self.asked) == 1
        for name in self.asked:
            layout.prop(self, name)


class POSE_LIFT_OT_touch(Editing, bpy.types.Operator):
    """Rest one part on the surface of another"""

    bl_idname = "pose_lift.touch"
    bl_label = "Touch"
    asked = ("part", "other")

    part: _part()
    other: _part("On")

    def correct(self, change: Any) -> None:
        from ...core.body.edits import Touch

        change.put(Touch(self.part, self.other))


class POSE_LIFT_OT_on_floor(Editing, bpy.types.Operator):
    """Rest a part on the floor, or let go of it"""

    bl_idname = "pose_lift.on_floor"
    bl_label = "Rest on Floor"

    part: _part()
    rests: BoolProperty(name="Rests", description="Off lets go of a contact", default=True, options={"SKIP_SAVE"})

    def correct(self, change: Any) -> None:
        from ...core.body.edits import OnFloor

        change.put(OnFloor(self.part, self.rests))


class POSE_LIFT_OT_pin(Editing, bpy.types.Operator):
    """Hold a part at an object, on top of it, or with no object where the part is now"""

    bl_idname = "pose_lift.pin"
    bl_label = "Pin"
    asked = ("target",)

    part: _part()
    target: StringProperty(name="Object", description="What the pin moves with", options={"SKIP_SAVE"})
    bone: StringProperty(name="Bone", description="The object's bone that it moves with", options={"SKIP_SAVE"})
    on_top: BoolProperty(name="On Top", description="Rest on the top of the object", options={"SKIP_SAVE"})
    at: _vector("Place", "Where in the scene. By default at the object's origin or the bone's middle")
    normal: _vector("Normal", "If given, the place is on a surface that faces this way")

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop_search(self, "target", context.scene, "objects")
        if (target := context.scene.objects.get(self.target)) and target.pose:
            self.layout.prop_search(self, "bone", target.pose, "bones")
        elif target and target.type == "MESH":
            self.layout.prop(self, "on_top")

    def correct(self, change: Any) -> None:
        from ..reference import pinning

        at = self.at.copy() if self.properties.is_property_set("at") else None
        pinning.pin(bpy.context, change, self.part, self.target, self.bone, self.on_top, at, self.normal.copy())


class POSE_LIFT_OT_lean(Editing, bpy.types.Operator):
    """Type the angle at which this part leans out of the picture"""

    bl_idname = "pose_lift.lean"
    bl_label = "Set Angle"
    asked = ("angle",)

    segment: StringProperty(name="Segment", description="Such as left_forearm or torso")
    angle: _angle("Towards You", "Out of the picture's plane. A negative angle points away", 90)

    def correct(self, change: Any) -> None:
        from ...core.body.edits import Lean

        change.put(Lean(self.segment, round(degrees(self.angle), 1)))


class POSE_LIFT_OT_straighten(Editing, bpy.types.Operator):
    """Straighten an arm or a leg"""

    bl_idname = "pose_lift.straighten"
    bl_label = "Straighten"

    limb: StringProperty(name="Limb", description="Such as left_arm or right_leg")

    def correct(self, change: Any) -> None:
        from ...core.body.edits import Straight

        change.put(Straight(self.limb))


class POSE_LIFT_OT_curve_back(Editing, bpy.types.Operator):
    """Type how far the whole spine is arched and bent"""

    bl_idname = "pose_lift.curve_back"
    bl_label = "Curve Back"
    asked = ("arch", "bend")

    arch: _angle("Arch", "Backwards. A negative angle slouches", 120)
    bend: _angle("Bend", "To the figure's own left", 120)

    def correct(self, change: Any) -> None:
        from ...core.body.edits import Back

        change.put(Back(round(degrees(self.arch), 1), round(degrees(self.bend), 1)))


class POSE_LIFT_OT_move_joint(Editing, bpy.types.Operator):
    """Move a joint in 3D, as dragging its handle does"""

    bl_idname = "pose_lift.move_joint"
    bl_label = "Move Joint"

    joint: StringProperty(name="Joint", description="Such as left_wrist or right_knee")
    offset: _vector("Offset", "How far, in the scene")

    def correct(self, change: Any) -> None:
        from ..reference import pulling

        pulling.move_joint(change, self.joint, self.offset)


class POSE_LIFT_OT_mirror(Editing, bpy.types.Operator):
    """Give the character the pose's mirror image. Pins on its arms and legs let go"""

    bl_idname = "pose_lift.mirror"
    bl_label = "Mirror Pose"

    def correct(self, change: Any) -> None:
        change.mirror()


class POSE_LIFT_OT_remove_edit(OnReference, bpy.types.Operator):
    """Take this back, and let the solver choose again"""

    bl_idname = "pose_lift.remove_edit"
    bl_label = "Remove Edit"
    bl_options = {"UNDO"}

    index: IntProperty(name="Edit", description="Its place in the list, from 0", min=0, options={"SKIP_SAVE"})
    all: BoolProperty(name="All", description="Remove every edit", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import anchors, changes, edits, posing, snapshots

        reference = required_reference(context)
        said = edits.read(reference)
        if not self.all and self.index >= len(said):
            raise InputError(f"There is no edit {self.index}: the reference has {len(said)}")
        unwanted = said if self.all else said[self.index : self.index + 1]
        if posing.obstacle(context, reference):
            edits.remove(reference, unwanted.__contains__)
            anchors.prune(reference)
        else:
            with snapshots.undone_if_refused(context, reference), changes.begin(context, reference) as change:
                change.forget(*unwanted)
        redraw(context)


def _edit_files(reference: Any) -> Any:
    from ..reference import edit_files
    from ..reference.clip import edit_files as clip_edit_files

    return clip_edit_files if reference.is_clip else edit_files


class POSE_LIFT_OT_load_edits(FileChoice, OnReference, bpy.types.Operator):
    """Add the edits of a file, such as the command line takes, to this reference"""

    bl_idname = "pose_lift.load_edits"
    bl_label = "Load Edits"
    bl_options = {"UNDO"}

    filter_glob: StringProperty(description="The files to list", default="*.json", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        reference = required_reference(context)
        self.tell(_edit_files(reference).load(context, reference, self.path))
        redraw(context)


class POSE_LIFT_OT_save_edits(FileToWrite, OnReference, bpy.types.Operator):
    """Write this reference's edits and the markers that you placed, for the command line's --edits"""

    bl_idname = "pose_lift.save_edits"
    bl_label = "Save Edits"
    bl_options = set()
    suffix = ".json"

    filter_glob: StringProperty(description="The files to list", default="*.json", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> None:
        self.check(context)
        reference = required_reference(context)
        _edit_files(reference).save(reference, self.path)
        self.report({"INFO"}, f"Wrote {self.path}")


class POSE_LIFT_OT_pose_freely(Action, bpy.types.Operator):
    """Pose the character by the handles on it, starting from the pose that it has"""

    bl_idname = "pose_lift.pose_freely"
    bl_label = "Pose Without Picture"
    bl_options = {"UNDO"}

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        has_rig = any_rig(context) or target_rig(context)
        return mode_obstacle(context) if has_rig else "Select a character, or add the mannequin"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import freehand

        freehand.add_reference(context, any_rig(context) or target_rig(context))
        redraw(context)


CLASSES = (
    POSE_LIFT_OT_touch,
    POSE_LIFT_OT_on_floor,
    POSE_LIFT_OT_pin,
    POSE_LIFT_OT_lean,
    POSE_LIFT_OT_straighten,
    POSE_LIFT_OT_curve_back,
    POSE_LIFT_OT_move_joint,
    POSE_LIFT_OT_mirror,
    POSE_LIFT_OT_remove_edit,
    POSE_LIFT_OT_load_edits,
    POSE_LIFT_OT_save_edits,
    POSE_LIFT_OT_pose_freely,
)
