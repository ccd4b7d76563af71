"""Building a pose library, which then becomes the scene's."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty

from ...core.errors import InputError
from ..targets import rig_obstacle, target_rig
from .jobs import Job, Steps


def _new_library(name: str) -> Path:
    """A free name in the user's own Blender folder, which an upgrade of the extension leaves alone."""
    folder = Path(bpy.utils.user_resource("DATAFILES", path="pose_lift_libraries"))
    stem = bpy.path.clean_name(name) or "library"
    candidates = (folder / f"{stem}{f'_{number}' * (number > 1)}.npz" for number in range(1, 10**6))
    return next(path for path in candidates if not path.exists())


class BuildLibrary(Job):
    output: StringProperty(
        name="Library File",
        description="Where to write it. Leave it empty for a new file in your Blender folder",
        options={"SKIP_SAVE"},
    )

    def output_path(self, name: str) -> Path:
        return Path(bpy.path.abspath(self.output)) if self.output else _new_library(name)


class POSE_LIFT_OT_library_from_folder(BuildLibrary, bpy.types.Operator):
    """Build a pose library from a folder of motion capture (BVH, or ASF and AMC), and use it"""

    bl_idname = "pose_lift.library_from_folder"
    bl_label = "Build from Mocap Folder"

    directory: StringProperty(
        name="Folder", description="The motion capture", subtype="DIR_PATH", options={"SKIP_SAVE"}
    )
    from_browser: BoolProperty(description="Run with a progress bar", options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if self.directory:
            return self.start(context)
        self.from_browser = True
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[str]:
        if not self.from_browser:
            return super().execute(context)
        # The file browser frees its operator after this call, so the job needs one of its own.
        bpy.ops.pose_lift.library_from_folder("INVOKE_DEFAULT", True, directory=self.directory, output=self.output)
        return {"CANCELLED"}

    def steps(self, context: bpy.types.Context) -> Steps:
        from ...core.library.poses import build_library_file

        folder = Path(bpy.path.abspath(self.directory))
        output = self.output_path(folder.name)
        report = yield from self.apart("Building the library", build_library_file, folder, output, progress=True)
        context.scene.pose_lift.library = str(output)
        for line in report.skipped:
            self.report({"WARNING"}, f"Skipped {line}")
        skipped = f"; {len(report.skipped)} skipped, see the Info editor" * bool(report.skipped)
        self.tell([f"{report.poses:,} poses from {report.clips:,} clips{skipped}"])


class POSE_LIFT_OT_library_from_actions(BuildLibrary, bpy.types.Operator):
    """Build a pose library from this file's actions that move the rig, and use it"""

    bl_idname = "pose_lift.library_from_actions"
    bl_label = "Build from Actions"
    obstacle = staticmethod(rig_obstacle)

    def steps(self, context: bpy.types.Context) -> Steps:
        from ...core.library.poses import build_library, save_library
        from ..armature.rig_handle import rig_handle

        rig = target_rig(context)
        handle, motions = rig_handle(rig), []
        actions = [action for action in bpy.data.actions if _moves(action, rig)]
        if not actions:
            raise InputError(f"No action in this file moves the bones of {rig.name}")
        for done, action in enumerate(actions):
            yield done / len(actions), "Reading actions"
            motions.append(handle.capture_action(action))
        library = yield from self.apart("Building the library", build_library, motions, progress=True)
        output = self.output_path(Path(bpy.data.filepath).stem or rig.name)
        save_library(output, library)
        context.scene.pose_lift.library = str(output)
        self.tell([f"{len(library):,} poses from {len(actions):,} actions"])


def _moves(action: bpy.types.Action, rig: bpy.types.Object) -> bool:
    from ..armature.curves import all_curves

    bones = {bone.path_from_id() for bone in rig.pose.bones}
    return any(curve.data_path.rpartition(".")[0] in bones for curve in all_curves(action))


CLASSES = (POSE_LIFT_OT_library_from_folder, POSE_LIFT_OT_library_from_actions)
