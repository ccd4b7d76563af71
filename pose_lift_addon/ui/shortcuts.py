"""The add-on's keys, which go when it is disabled."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import bpy

MODES = ("Object Mode", "Pose")
_bound = ExitStack()


def has_keys() -> bool:
    """Blender in the background may have none."""
    return bpy.context.window_manager.keyconfigs.addon is not None


def keymap(name: str, space_type: str = "EMPTY") -> bpy.types.KeyMap:
    return bpy.context.window_manager.keyconfigs.addon.keymaps.new(name=name, space_type=space_type)


def bind(keys: bpy.types.KeyMap, operator: str, key: str, **modifiers: Any) -> Any:
    """Returns the operator's properties. A modifier of −1 is with or without it."""
    item = keys.keymap_items.new(operator, key, "PRESS", **modifiers)
    _bound.callback(keys.keymap_items.remove, item)
    return item.properties


def unregister() -> None:
    _bound.close()
