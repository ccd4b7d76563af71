"""The Blender layer. The modules that are registered import nothing heavy until one of their operators runs."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module

MODULES = (
    "operators.jobs",
    "properties",
    "reference.clip.properties",
    "reference.hand_properties",
    "operators.references",
    "operators.views",
    "operators.markers",
    "operators.dragging",
    "operators.pose",
    "operators.edits",
    "operators.hands",
    "operators.animation_settings",
    "operators.animation",
    "operators.clips",
    "operators.exporting",
    "operators.library",
    "operators.detect",
    "ui.edit_lists",
    "ui.gizmo",
    "ui.panels",
    "ui.hand_panel",
    "ui.clip_panel",
    "ui.shortcuts",
    "armature.bone_map_storage",
    "ui.bone_map_panel",
    "handlers",
    "clip_handlers",
    "move_handlers",
)
"""Each may have `CLASSES`, `HANDLERS` by event, `register` and `unregister`."""

_registered = ExitStack()


def register(command: Callable[[list[str]], int]) -> None:
    """`command` answers `blender --command pose_lift`."""
    import bpy

    with ExitStack() as undo:
        if __name__.startswith("bl_ext.") and "POSE_LIFT_CACHE" not in os.environ:
            # An upgrade leaves this folder, and uninstalling removes it. Child processes inherit the variable.
            os.environ["POSE_LIFT_CACHE"] = bpy.utils.extension_path_user(__name__.rpartition(".")[0], path="cache")
            undo.callback(os.environ.pop, "POSE_LIFT_CACHE", None)
        for name in MODULES:
            module = import_module(f".{name}", __name__)
            for cls in getattr(module, "CLASSES", ()):
                bpy.utils.register_class(cls)
                undo.callback(bpy.utils.unregister_class, cls)
            for event, handler in getattr(module, "HANDLERS", {}).items():
                getattr(bpy.app.handlers, event).append(handler)
                undo.callback(getattr(bpy.app.handlers, event).remove, handler)
            if hasattr(module, "register"):
                module.register()
            if hasattr(module, "unregister"):
                undo.callback(module.unregister)
        undo.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("pose_lift", command))
        _registered.push(undo.pop_all())


def unregister() -> None:
    _registered.close()
