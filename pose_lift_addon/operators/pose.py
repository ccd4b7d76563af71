"""Solving, correcting, matching a camera, and keeping the pose."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ...core.errors import InputError
from ...core.methods.registry import DEFAULT_METHOD
from ...core.posing.guide import label
from ..properties import active_reference
from ..targets import (
    active_rig,
    clip_in_the_way,
    in_scene,
    reference_obstacle,
    required_reference,
    rig_obstacle,
    target_rig,
)
from .jobs import Action, Job, Steps, redraw

ALTERNATIVES = 4
LIMB_SEGMENTS = tuple(
    f"{side}_{part}" for part in ("upper_arm", "forearm", "thigh", "shin") for side in ("left", "right")
)


def _solvable(context: bpy.types.Context) -> str | None:
    if reason := reference_obstacle(context):
        return reason
    from ..reference import posing

    return posing.obstacle(context, required_reference(context))


def _solved(context: bpy.types.Context) -> str | None:
    return _solvable(context) or (None if required_reference(context).record else "Solve first")


class Solving(Job):
    """The default method answers at once; the others, and libraries, may need seconds to start."""

    obstacle = staticmethod(_solvable)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        settings = context.scene.pose_lift
        return (
            self.execute(context) if settings.method == DEFAULT_METHOD and not settings.library else self.start(context)
        )


class POSE_LIFT_OT_solve(Solving, bpy.types.Operator):
    """Pose the rig from the markers afresh, keeping your edits, locks and the bones that you adjusted"""

    bl_idname = "pose_lift.solve"
    bl_label = "Solve"

    use_active: BoolProperty(
        name="Active Armature",
        description="Pose the active armature, if there is one, and not the reference's own rig",
        default=True,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def steps(self, context: bpy.types.Context) -> Steps:
        from ..reference import changes

        reference = required_reference(context)
        with changes.begin(context, reference, active_rig(context) if self.use_active else None) as change:
            solutions = yield from self.apart("Solving", change.request().solve)
            reference.alternative = (0, 0)
            change.adopt(solutions[0])
        redraw(context)


class POSE_LIFT_OT_alternative(Solving, bpy.types.Operator):
    """Show the other poses that fit the same markers side by side in the viewport. Click one to take it"""

    bl_idname = "pose_lift.alternative"
    bl_label = "Other Poses"

    step: IntProperty(name="Step", description="1 for the next pose, -1 for the one before, 0 to stay", default=1)

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return clip_in_the_way(context) or _solvable(context)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ..reference import changes, other_poses

        reference = required_reference(context)
        with changes.begin(context, reference) as change:
            solutions = yield from self.apart("Solving", change.request(ALTERNATIVES).solve)
            if self.step or not change.start:
                other_poses.choose(change, solutions, (reference.alternative[0] + self.step) % len(solutions))
            else:
                solutions = other_poses.with_own(change, change.start, solutions)
        other_poses.keep_on_show(reference, solutions if len(solutions) > 1 else ())
        if len(solutions) == 1:
            self.report({"INFO"}, "No other distinct pose was found")
        redraw(context)


class Correcting(Action):
    obstacle = staticmethod(_solved)

    def correct(self, change: Any) -> None:
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import changes, snapshots

        reference = required_reference(context)
        with snapshots.undone_if_refused(context, reference), changes.begin(context, reference) as change:
            self.correct(change)
        redraw(context)


class POSE_LIFT_OT_flip(Correcting, bpy.types.Operator):
    """Point this part the other way, towards or away from the camera. The rest of the pose adapts"""

    bl_idname = "pose_lift.flip"
    bl_label = "Flip Depth"
    bl_options = {"UNDO"}

    segment: EnumProperty(
        name="Segment",
        description="The part to flip",
        items=[(name, label(name), f"Flip the {label(name).lower()}") for name in ("torso", *LIMB_SEGMENTS)],
    )

    def correct(self, change: Any) -> None:
        change.flip(self.segment)


class POSE_LIFT_OT_release_adjusted(Correcting, bpy.types.Operator):
    """Let the solver pose the bones that you adjusted by hand again"""

    bl_idname = "pose_lift.release_adjusted"
    bl_label = "Release Adjusted Bones"

    def correct(self, change: Any) -> None:
        change.adjusted = frozenset()
        change.solve()


class POSE_LIFT_OT_recall(Correcting, bpy.types.Operator):
    """Put the rig back in the pose that was last solved for this reference"""

    bl_idname = "pose_lift.recall"
    bl_label = "Recall Pose"

    def correct(self, change: Any) -> None:
        change.show()


class POSE_LIFT_OT_match_camera(Action, bpy.types.Operator):
    """Refit the pose on the rig's own proportions, and look through a camera that lays it over the picture"""

    bl_idname = "pose_lift.match_camera"
    bl_label = "Match Camera"
    obstacle = staticmethod(_solvable)

    set_active: BoolProperty(name="Make Scene Camera", description="Render through it", options={"SKIP_SAVE"})
    set_resolution: BoolProperty(
        name="Set Resolution", description="Give the scene the picture's resolution", options={"SKIP_SAVE"}
    )

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import cameras, changes, pictures

        reference, scene = required_reference(context), context.scene
        with changes.begin(context, reference) as change:
            if reference.mirrored:
                raise InputError("A mirrored pose cannot lie over its picture; mirror it back first")
            solution = change.refit_on_rig()
            cameras.ensure(context, reference)
            if self.set_resolution:
                scene.render.resolution_x, scene.render.resolution_y = reference.size
                scene.render.pixel_aspect_x = scene.render.pixel_aspect_y = 1
            change.adopt(solution)
        if self.set_active:
            scene.camera = reference.camera
        if not bpy.app.background and (area := pictures.view_area(context)):
            cameras.look_through(context, area, reference)
        redraw(context)


class POSE_LIFT_OT_view_camera(Action, bpy.types.Operator):
    """Look through the matched camera, in this viewport only"""

    bl_idname = "pose_lift.view_camera"
    bl_label = "View Matched Camera"
    bl_options = set()

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        reference = active_reference(context)
        return None if reference and in_scene(context.scene, reference.camera) else "Match a camera first"

    def run(self, context: bpy.types.Context) -> None:
        from ..reference import cameras, pictures

        if not (area := pictures.view_area(context)):
            raise InputError("There is no 3D viewport")
        cameras.look_through(context, area, required_reference(context))


class POSE_LIFT_OT_key_pose(Action, bpy.types.Operator):
    """Key the rig's pose at the current frame. A reference that has no keys yet moves to this frame"""

    bl_idname = "pose_lift.key_pose"
    bl_label = "Key Pose"
    obstacle = staticmethod(rig_obstacle)

    def run(self, context: bpy.types.Context) -> None:
        from ..armature.keying import key_current_frame
        from ..reference import timing, views

        timing.follow_keys(context.scene)
        reference = active_reference(context)
        is_hold = reference and timing.is_keyed(reference)
        key_current_frame(target_rig(context))
        if reference and not is_hold:
            reference.frame = context.scene.frame_current
            timing.tie(reference)
            views.share(reference)
        timing.follow_keys(context.scene)
        for area in context.screen.areas if context.screen else ():
            area.tag_redraw()


class POSE_LIFT_OT_save_pose_asset(Action, bpy.types.Operator):
    """Save the rig's pose in this file, for the Asset Browser and the pose library"""

    bl_idname = "pose_lift.save_pose_asset"
    bl_label = "Save Pose Asset"
    obstacle = staticmethod(rig_obstacle)

    name: StringProperty(name="Name", description="Leave it empty for the reference's name", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        from ..armature.keying import save_pose_asset

        reference = active_reference(context)
        action = save_pose_asset(target_rig(context), self.name or (reference.name if reference else "Pose"))
        self.report({"INFO"}, f'Saved the pose asset "{action.name}"')


CLASSES = (
    POSE_LIFT_OT_solve,
    POSE_LIFT_OT_alternative,
    POSE_LIFT_OT_flip,
    POSE_LIFT_OT_release_adjusted,
    POSE_LIFT_OT_recall,
    POSE_LIFT_OT_match_camera,
    POSE_LIFT_OT_view_camera,
    POSE_LIFT_OT_key_pose,
    POSE_LIFT_OT_save_pose_asset,
)
