"""What every press on a handle shares: the mouse, the change that it makes, and Esc."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.posing.handles import Handle
from ..properties import Reference, active_reference
from ..reference import changes, posing
from ..reference.snapshots import Snapshot

_PRECISE = 0.1


def ui_scale(context: bpy.types.Context) -> float:
    return context.preferences.system.ui_scale or 1.0


class Gesture:
    """From a press on a handle to its release."""

    keys: tuple[tuple[str, str], ...] = ()
    """For the status bar: the icon of each key that does something besides Shift and Esc, and what."""

    def __init__(self, context: bpy.types.Context, reference: Reference, handle: Handle, mouse: np.ndarray) -> None:
        self.reference, self.handle, self.mouse, self.at = reference, handle, mouse, handle.at
        self.region = context.region.as_pointer()
        self.before = Snapshot(context, reference)
        self.change: posing.Change | None = None
        self.has_changed = self.is_drag = self.snaps = False
        self.slack = context.preferences.inputs.drag_threshold_mouse * ui_scale(context)
        """In pixels, how far the mouse may slip during a click."""
        self.caption = ""
        """What a release would do now."""
        self.targets: Sequence[Handle] = ()
        """What the handle can be dropped on. The value of the one that it is over is 1."""
        self.involved = self._involved(context)

    def _involved(self, context: bpy.types.Context) -> tuple[object, ...]:
        reference = active_reference(context)
        objects = (reference.rig, reference.empty) if reference else ()
        return reference and reference.as_pointer(), *(each and each.name in context.scene.objects for each in objects)

    def is_intact(self, context: bpy.types.Context) -> bool:
        """False once a script has removed the reference, its rig or its picture."""
        return self._involved(context) == self.involved

    def _pose(self, context: bpy.types.Context, step: Callable[[posing.Change], None]) -> None:
        self.has_changed = True
        if not posing.obstacle(context, self.reference):
            try:
                self.change = self.change or changes.begin(context, self.reference)
                self.change.is_dragged = self.is_drag
                step(self.change)
            except InputError as error:
                self.reference.problem = str(error)
        self.involved = self._involved(context)

    def move(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        mouse = np.array([event.mouse_region_x, event.mouse_region_y], float)
        if (mouse == self.mouse).all() and event.ctrl == self.snaps:
            return
        self.at = self.at + (mouse - self.mouse) * (_PRECISE if event.shift else 1)
        self.mouse, self.snaps = mouse, event.ctrl
        self.is_drag |= bool(np.hypot(*(self.at - self.handle.at)) > self.slack * (_PRECISE if event.shift else 1))
        if self.is_drag:
            self.drag(context)

    def drag(self, context: bpy.types.Context) -> None:
        """Bring the handle to `at`."""

    def click(self, context: bpy.types.Context) -> None:
        """A release with no drag."""

    def type(self, context: bpy.types.Context, key: str) -> None:
        """A key was pressed, with the button still down."""

    def finish(self, context: bpy.types.Context) -> bool:
        """Whether there is anything to undo."""
        if not self.is_drag:
            self.click(context)
        if self.change:
            self.change.finish()
        return self.has_changed

    def cancel(self, context: bpy.types.Context) -> None:
        if self._involved(context)[0] == self.involved[0]:
            self.before.restore(self.reference)
