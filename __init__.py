"""Pose Lift: 2D landmarks in, a posed 3D character out. This file is also the Blender extension's entry point."""


def _command(arguments: list[str]) -> int:
    import bpy

    from .cli.main import run

    # After a file is opened, a command's context has no window, and the exporters need one.
    with bpy.context.temp_override(window=next(iter(bpy.context.window_manager.windows), None)):
        return run(arguments, in_blender=True)


def register() -> None:
    from . import pose_lift_addon

    pose_lift_addon.register(_command)


def unregister() -> None:
    from . import pose_lift_addon

    pose_lift_addon.unregister()
