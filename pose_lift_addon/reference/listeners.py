"""The one place where a finished change of a reference is announced."""

from __future__ import annotations

from collections.abc import Callable

import bpy

from ..properties import Reference

finished: list[Callable[[bpy.types.Scene, Reference], None]] = []
"""Called once after each gesture, operator or setting that posed the rig, within its undo step. Never during a drag."""


def announce(scene: bpy.types.Scene, reference: Reference) -> None:
    for listener in finished:
        listener(scene, reference)
