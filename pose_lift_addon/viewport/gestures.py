"""What the handles on the picture are in a viewport, and what pressing and dragging each kind does."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ...core.body.edits import Lean
from ...core.posing import handles, picture, record
from ...core.posing.carrying import CLUSTERS
from ...core.posing.guide import label, picking_order
from ...core.posing.handles import Handle
from ..properties import Reference
from ..reference import markers, pictures
from ..reference.quiet import quietly
from . import hand_overlay
from .gesture_base import Gesture, ui_scale

_DEGREES_A_PIXEL = 0.75
"""Of a segment's lean, as its handle is dragged down or up."""
_DIGITS = ("ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE")
_TYPED = {key: str(digit) for digit, name in enumerate(_DIGITS) for key in (name, f"NUMPAD_{digit}")}
_TYPED |= dict.fromkeys(("PERIOD", "COMMA", "NUMPAD_PERIOD"), ".")


def handles_of(context: bpy.types.Context, reference: Reference, to_view: np.ndarray) -> list[Handle]:
    wanted, stored = picking_order(reference.groups), record.from_text(reference.record)
    solution, offsets = (stored.solution, stored.offsets) if stored else (None, {})
    placed, hands = markers.placed(reference), hand_overlay.shown_hands(reference, to_view, ui_scale(context))
    if stored and stored.is_close_up:
        solution = None
    # The fingers' markers say more of a hand than its knuckles do.
    covered = {name for hand in hands for name in CLUSTERS[f"{hand.side}_wrist"].names}
    wanted = [name for name in wanted if name not in covered]
    placed = {name: marker for name, marker in placed.items() if name not in covered}
    found = handles.lay_out(placed, wanted, solution, offsets, reference.rolls, to_view, ui_scale(context))
    found += [handle for hand in hands for handle in hand.handles]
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


def begin(context: bpy.types.Context, reference: Reference, handle: Handle, mouse: np.ndarray) -> Gesture | None:
    if handle.kind == "flip":
        return LeanGesture(context, reference, handle, mouse)
    to_view = pictures.to_view(context, reference)
    return None if to_view is None else PictureGesture(context, reference, handle, mouse, to_view)


class LeanGesture(Gesture):
    """A click flips the segment. Its angle can be dragged, or typed while the button is down."""

    keys = (("EVENT_NINEKEY" if bpy.app.version >= (4, 3) else "SMALL_CAPS", "Type an Angle"),)
    digits, sign = "", 1

    def click(self, context: bpy.types.Context) -> None:
        self._pose(context, lambda change: change.flip(self.handle.name))

    def drag(self, context: bpy.types.Context) -> None:
        dragged = (self.handle.at - self.at)[1] / ui_scale(context) * _DEGREES_A_PIXEL
        angle = np.degrees(np.arcsin(np.clip(self.handle.value, -1, 1))) + dragged
        angle = float(np.clip(self.sign * float(f"0{self.digits}") if self.digits else round(angle), -90, 90))
        self.caption = f"{label(self.handle.name)} · {abs(angle):g}° {'towards you' if angle >= 0 else 'away'}"
        self._pose(context, lambda change: change.put(Lean(self.handle.name, angle)))

    def type(self, context: bpy.types.Context, key: str) -> None:
        if key in ("MINUS", "NUMPAD_MINUS"):
            self.sign = -self.sign
        elif key == "BACK_SPACE":
            self.digits = self.digits[:-1]
        elif key in _TYPED and (self.digits + _TYPED[key]).count(".") < 2:
            self.digits += _TYPED[key]
        if self.digits or self.is_drag:
            self.is_drag = True
            self.drag(context)


class PictureGesture(Gesture):
    def __init__(
        self, context: bpy.types.Context, reference: Reference, handle: Handle, mouse: np.ndarray, to_view: np.ndarray
    ) -> None:
        super().__init__(context, reference, handle, mouse)
        self.crop, self.to_picture, self.slack = tuple(reference.crop), np.linalg.inv(to_view), 0
        # Picking says where one joint is, and nothing of the markers round it.
        self.put = markers.place if reference.next_marker() else markers.move
        if reference.next_marker():
            markers.place(reference, handle.name, self._pixel())
            reference.is_picking = bool(reference.next_marker())
            self._pose(context, lambda change: change.solve())
            if self.change:
                self.change.start = self.change.solution

    def _pixel(self) -> tuple[float, float]:
        x, y = picture.mapped(self.to_picture, self.at)
        return x, y

    def drag(self, context: bpy.types.Context) -> None:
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

    def cancel(self, context: bpy.types.Context) -> None:
        super().cancel(context)
        if self._involved(context)[0] == self.involved[0]:
            self.reference.crop = self.crop
