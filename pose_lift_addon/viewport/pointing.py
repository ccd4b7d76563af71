"""All the handles of a viewport, which one is under the mouse, and the gesture that a press on it starts."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ...core.body.edits import Touch
from ...core.posing import figure, handles, offers, record, thumbnails
from ...core.posing.handles import Handle
from ..properties import Reference
from ..reference import edits, markers, other_poses, pictures
from . import character, gestures, other_views
from .body_gestures import BackGesture, FloorGesture, JointGesture
from .gesture_base import Gesture, ui_scale

_ON_BODY = {"joint": JointGesture, "back": BackGesture, "floor": FloorGesture}
_ABOVE_EDGE = 16
"""In pixels, of the other poses' cards."""


def on_character(context: bpy.types.Context, reference: Reference) -> list[Handle]:
    if not (shown := character.figure_of(context, reference)):
        return []
    # Through a matched camera the markers lie on the joints, and are their handles.
    is_covered = context.scene.pose_lift.show_markers and pictures.looks_through_match(context, reference)
    joints = ("pelvis",) if is_covered else figure.JOINTS
    return figure.lay_out(shown, character.sight_of(context, shown), edits.read(reference), joints, ui_scale(context))


def on_offer(context: bpy.types.Context, reference: Reference) -> list[Handle]:
    """The touches that the picture suggests."""
    if not (context.scene.pose_lift.show_markers and reference.record) or reference.next_marker():
        return []
    if record.is_close_up(reference.record):
        return []
    if (to_view := pictures.to_view(context, reference)) is None:
        return []
    weights = {name: weight for name, (_, _, weight) in markers.placed(reference).items()}
    return offers.lay_out(reference.record, weights, edits.read(reference), to_view, ui_scale(context))


def on_cards(context: bpy.types.Context, reference: Reference) -> list[Handle]:
    if not (solutions := other_poses.on_show(reference)):
        return []
    offset, scale = pictures.free_part(context.area)[1], ui_scale(context)
    foot = np.array([context.region.width / 2 + offset[0], _ABOVE_EDGE * scale])
    return thumbnails.card_handles(len(solutions), foot, reference.alternative[0], scale)


def near(context: bpy.types.Context, reference: Reference, mouse: Sequence[float]) -> set[tuple[str, str]]:
    return handles.near(on_character(context, reference), mouse, ui_scale(context))


def handle_at(context: bpy.types.Context, reference: Reference, mouse: Sequence[float]) -> Handle | None:
    scale = ui_scale(context)
    if card := handles.nearest(on_cards(context, reference), mouse, scale):
        return card
    marker = gestures.handle_at(context, reference, mouse) if context.scene.pose_lift.show_markers else None
    of_view = other_views.handle_at(context, reference, mouse) if context.scene.pose_lift.show_markers else None
    rivals = [*filter(None, [marker, of_view]), *on_offer(context, reference), *on_character(context, reference)]
    return handles.nearest(rivals, mouse, scale)


class ChoiceGesture(Gesture):
    """A click on an offered touch or on one of the other poses."""

    def click(self, context: bpy.types.Context) -> None:
        kind, name = self.handle.kind, self.handle.name
        if kind == "offer":
            part, other = name.split()
            self._pose(context, lambda change: change.put(Touch(part, other)))
        elif kind == "close":
            other_poses.close()
        elif solutions := other_poses.on_show(self.reference):
            self._pose(context, lambda change: other_poses.choose(change, solutions, int(name)))

    def finish(self, context: bpy.types.Context) -> bool:
        solutions = other_poses.on_show(self.reference)
        has_changed = super().finish(context)
        if self.handle.kind == "pose":
            other_poses.keep_on_show(self.reference, solutions)
        return has_changed


def begin(context: bpy.types.Context, reference: Reference, event: bpy.types.Event) -> Gesture | None:
    mouse = np.array([event.mouse_region_x, event.mouse_region_y], float)
    if not (handle := handle_at(context, reference, mouse.tolist())):
        return None
    if handle.kind == other_views.KIND:
        reference, handle = other_views.take_up(context, handle)
    if handle.kind in ("offer", "pose", "close"):
        return ChoiceGesture(context, reference, handle, mouse)
    if handle.kind in _ON_BODY and (shown := character.figure_of(context, reference)):
        return _ON_BODY[handle.kind](context, reference, handle, mouse, shown, character.sight_of(context, shown))
    return gestures.begin(context, reference, handle, mouse)
