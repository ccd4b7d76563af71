"""What the handles are in a viewport, and what pressing and dragging each kind does."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.posing import handles, picture, record
from ...core.posing.guide import picking_order
from ...core.posing.handles import Handle
from ..properties import Reference, active_reference
from ..reference import changes, markers, pictures, posing
from ..reference.quiet import quietly
from ..reference.snapshots import Snapshot

_PRECISE = 0.1


def ui_scale(context: bpy.types.Context) -> float:
    return context.preferences.system.ui_scale or 1.0


def handles_of(context: bpy.types.Context, reference: Reference, to_view: np.ndarray) -> list[Handle]:
    wanted, stored = picking_order(reference.groups), record.from_text(reference.record)
    solution, offsets = (stored.solution, stored.offsets) if stored else (None, {})
    found = handles.lay_out(
        markers.placed(reference), wanted, solution, offsets, reference.rolls, to_view, ui_scale(context)
    )
    if reference.next_marker():
        return [handle for handle in found if handle.kind == "marker"]
    if reference.use_horizon:
        found += handles.horizon_handles(reference.horizon_line, to_view)
    return found + handles.crop_handles(tuple(reference.crop), to_view)


def handle_at(context: bpy.types.Context, reference: Reference, mouse: Sequence[float]) -> Handle | None:
    """While picking, the whole picture is the next marker's handle."""
    to_view = pictures.to_view(context, reference)
    if to_view is None:
        return None
    if name := reference.next_marker():
        at = np.array(mouse, float)
        share = picture.mapped(np.linalg.inv(to_view), at) / reference.size
        return Handle("marker", name, at, at) if (abs(share - 0.5) < 0.55).all() else None
    return handles.nearest(handles_of(context, reference, to_view), mouse, ui_scale(context))


def begin(context: bpy.types.Context, reference: Reference, event: bpy.types.Event) -> Gesture | None:
    mouse, to_view = (event.mouse_region_x, event.mouse_region_y), pictures.to_view(context, reference)
    handle = handle_at(context, reference, mouse)
    return (
        Gesture(context, reference, handle, np.array(mouse, float), to_view) if handle and to_view is not None else None
    )


class Gesture:
    """From a press on a handle to its release."""

    def __init__(
        self, context: bpy.types.Context, reference: Reference, handle: Handle, mouse: np.ndarray, to_view: np.ndarray
    ) -> None:
        self.reference, self.handle, self.mouse, self.at = reference, handle, mouse, handle.at
        self.before, self.crop = Snapshot(context, reference), tuple(reference.crop)
        self.to_picture = np.linalg.inv(to_view)
        self.change: posing.Change | None = None
        self.has_changed = False
        # Picking says where one joint is, and nothing of the markers round it.
        self.put = markers.place if reference.next_marker() else markers.move
        if reference.next_marker():
            markers.place(reference, handle.name, self._pixel())
            reference.is_picking = bool(reference.next_marker())
            self._pose(context, lambda change: change.solve())
            if self.change:
                self.change.start = self.change.solution
        elif handle.kind == "flip":
            self._pose(context, lambda change: change.flip(handle.name))
        self.involved = self._involved(context)

    def _involved(self, context: bpy.types.Context) -> tuple[object, ...]:
        reference = active_reference(context)
        objects = (reference.rig, reference.empty) if reference else ()
        return reference and reference.as_pointer(), *(each and each.name in context.scene.objects for each in objects)

    def is_intact(self, context: bpy.types.Context) -> bool:
        """False once a script has removed the reference, its rig or its picture."""
        return self._involved(context) == self.involved

    def _pixel(self) -> tuple[float, float]:
        x, y = picture.mapped(self.to_picture, self.at)
        return x, y

    def _pose(self, context: bpy.types.Context, step: Callable[[posing.Change], None]) -> None:
        self.has_changed = True
        if not posing.obstacle(context, self.reference):
            try:
                self.change = self.change or changes.begin(context, self.reference)
                step(self.change)
            except InputError as error:
                self.reference.problem = str(error)
        self.involved = self._involved(context)

    def move(self, context: bpy.types.Context, event: bpy.types.Event) -> None:
        mouse = np.array([event.mouse_region_x, event.mouse_region_y], float)
        if (mouse != self.mouse).any():
            self.at, self.mouse = self.at + (mouse - self.mouse) * (_PRECISE if event.shift else 1), mouse
            self.drag(context)

    def drag(self, context: bpy.types.Context) -> None:
        """Bring the handle to `at`."""
        reference, handle = self.reference, self.handle
        if handle.kind == "marker":
            self.put(reference, handle.name, self._pixel())
            self._pose(context, lambda change: change.follow())
        elif handle.kind == "corner":
            reference.crop = picture.with_corner(tuple(reference.crop), int(handle.name), self._pixel(), reference.size)
            self.has_changed = True
        elif handle.kind == "horizon":
            end = 2 * int(handle.name)
            with quietly():
                reference.horizon[end : end + 2] = np.divide(self._pixel(), reference.size).tolist()
            self._pose(context, lambda change: change.revise())
        elif handle.kind == "roll":
            was, now = (complex(*(point - handle.anchor)) for point in (handle.at, self.at))
            with quietly():
                setattr(reference, f"roll_{handle.name}", np.angle(now / was * np.exp(1j * handle.value)))
            self._pose(context, lambda change: change.show())

    def finish(self) -> bool:
        if self.change:
            self.change.finish()
        return self.has_changed

    def cancel(self, context: bpy.types.Context) -> None:
        if self._involved(context)[0] == self.involved[0]:
            self.before.restore(self.reference)
            self.reference.crop = self.crop
