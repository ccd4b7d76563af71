"""The Blender layer. The modules that are registered import nothing heavy until one of their operators runs."""

from __future__ import annotations

from contextlib import ExitStack
from importlib import import_module

MODULES = (
    "operators.jobs",
    "properties",
    "operators.references",
    "operators.markers",
    "operators.dragging",
    "operators.pose",
    "operators.animation",
    "operators.library",
    "operators.detect",
    "viewport.gizmo",
    "ui.panels",
    "armature.bone_map_storage",
    "ui.bone_map_panel",
    "handlers",
)
"""Each may have `CLASSES`, `register` and `unregister`."""

_registered = ExitStack()


def _command(arguments: list[str]) -> int:
    import bpy

    from ..cli.main import run

    # After a file is opened, a command's context has no window, and the exporters need one.
    with bpy.context.temp_override(window=next(iter(bpy.context.window_manager.windows), None)):
        return run(arguments, in_blender=True)


def register() -> None:
    import bpy

    with ExitStack() as undo:
        for name in MODULES:
            module = import_module(f".{name}", __name__)
            for cls in getattr(module, "CLASSES", ()):
                bpy.utils.register_class(cls)
                undo.callback(bpy.utils.unregister_class, cls)
            if hasattr(module, "register"):
                module.register()
            if hasattr(module, "unregister"):
                undo.callback(module.unregister)
        undo.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("pose_lift", _command))
        _registered.push(undo.pop_all())


def unregister() -> None:
    _registered.close()
