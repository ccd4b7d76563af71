"""What pressing and dragging the handles on the character does."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.body.edits import MAX_BACK, Back, Edit, OnFloor, Straight, Touch
from ...core.editing.checking import back_of
from ...core.editing.surfaces import nearest_touch
from ...core.posing import handles
from ...core.posing.edit_rules import LIMB_AT, PART_AT
from ...core.posing.figure import Figure, Viewport, drop_targets
from ...core.posing.guide import sentence
from ...core.posing.handles import Handle
from ..properties import Reference
from ..reference import anchors, edits, markers
from ..reference.posing import Change
from ..reference.pulling import Pull
from ..reference.surfaces import Hit, Surfaces
from .gesture_base import Gesture, ui_scale

_SIDE_ON = 0.5
"""The sine of the angle between the viewport's line of sight and the picture's, from which a drag is one in depth."""
_AT_FLOOR = 0.04
"""In metres. A surface that is no higher is the floor, and a seat that is dragged as low sits on it."""
_DEGREES_A_METRE = 250
"""Of the back's curve as its handle moves: about what a spine of 45 cm needs for the handle to stay on it."""


class BodyGesture(Gesture):
    """Each step starts again from what the reference said at the press."""

    def __init__(
        self,
        context: bpy.types.Context,
        reference: Reference,
        handle: Handle,
        mouse: np.ndarray,
        figure: Figure,
        sight: Viewport,
    ) -> None:
        super().__init__(context, reference, handle, mouse)
        self.figure, self.sight, self.said = figure, sight, edits.read(reference)

    def _put(self, change: Change, edit: Edit) -> None:
        self.caption = sentence(str(edit))
        change.put(edit)


class FloorGesture(BodyGesture):
    def click(self, context: bpy.types.Context) -> None:
        self._pose(context, lambda change: change.put(OnFloor(self.handle.name, not self.handle.value)))


class BackGesture(BodyGesture):
    def drag(self, context: bpy.types.Context) -> None:
        self._pose(context, self._curve)

    def _curve(self, change: Change) -> None:
        step = self.sight.step(self.figure.grips["back"], self.at - self.handle.at)
        leftwards, backwards, _ = step @ self.figure.spine_axes * _DEGREES_A_METRE
        said = ((edit.arch, edit.bend) for edit in self.said if isinstance(edit, Back))
        arch, bend = next(said, back_of(self.figure.motion)[0])
        # The middle of the back goes the other way than its top.
        curve = np.clip([arch - backwards, bend - leftwards], -MAX_BACK, MAX_BACK)
        self._put(change, Back(*curve.round(1).tolist()))


class JointGesture(BodyGesture):
    keys = (("EVENT_CTRL", "Touch or Pin"),)
    pull: Pull | None = None

    def click(self, context: bpy.types.Context) -> None:
        if limb := LIMB_AT.get(self.handle.name):
            straight = Straight(limb)
            self._pose(
                context, lambda change: change.forget(straight) if straight in self.said else change.put(straight)
            )

    def drag(self, context: bpy.types.Context) -> None:
        self._pose(context, lambda change: self._follow(context, change))

    def _follow(self, context: bpy.types.Context, change: Change) -> None:
        joint, reference = self.handle.name, self.reference
        pull = self.pull = self.pull or Pull(change, joint)
        edits.write(reference, self.said)
        markers.restore(reference, self.before.markers)
        step, part = self.sight.step(self.figure.grips[joint], self.at - self.handle.at), PART_AT.get(joint)
        if part and (edit := self._dropped(context, change, part, step)):
            self._put(change, edit)
        elif pull.axes is None:
            self.caption = ""
            pull.by(step)
        else:
            pull.by(self._held_to_picture(pull.axes))

    def _held_to_picture(self, axes: np.ndarray) -> np.ndarray:
        """The step in depth alone if the viewport shows depth, and otherwise the one across the picture."""
        slopes = self.sight.slopes(self.figure.grips[self.handle.name])
        in_depth = np.linalg.norm(slopes @ axes[2]) > _SIDE_ON * np.linalg.norm(slopes, axis=1).mean()
        free = axes[2:] if in_depth else axes[:2]
        shares = np.linalg.lstsq(slopes @ free.T, self.at - self.handle.at, rcond=None)[0]
        self.caption = f"{abs(shares[0]) * 100:.0f} cm {'further' if shares[0] > 0 else 'nearer'}" if in_depth else ""
        return shares @ free

    def _dropped(self, context: bpy.types.Context, change: Change, part: str, step: np.ndarray) -> Edit | None:
        """What the part would touch, be pinned to or rest on, if it were let go here."""
        if touch := self._on_target(context, part):
            return touch
        is_seat, figure = part == "seat", self.figure
        if not (self.snaps or is_seat):
            return None
        origin, direction = self.sight.ray(self.at)
        to_scene = Matrix(figure.to_scene)
        surfaces = Surfaces(context, change.rig, to_scene.col[2].xyz)
        ray = to_scene @ Vector(origin), (to_scene.to_3x3() @ Vector(direction)).normalized()
        hit = surfaces.seat_under(*ray) if is_seat else surfaces.under(*ray)
        place = hit and np.array(to_scene.inverted() @ hit.place)
        skin = None if is_seat else figure.skin_under(origin, direction, part)
        if skin is not None and (place is None or (skin - place) @ direction < 0):
            return nearest_touch(figure.motion, part, skin)[0]
        if hit and place is not None and (abs(place[2]) > _AT_FLOOR or (self.snaps and not is_seat)):
            return self._pin(part, hit)
        if figure.height_of(part) + step[2] < _AT_FLOOR:
            return OnFloor(part)
        if self.snaps or not self.reference.is_free:
            return self._pin(part, Hit(to_scene @ Vector(figure.middle(part) + step), Vector(), None))
        return None

    def _pin(self, part: str, hit: Hit) -> Edit:
        return anchors.attach(self.reference, self.figure.to_scene, part, *hit)

    def _on_target(self, context: bpy.types.Context, part: str) -> Touch | None:
        if self.snaps or not part.endswith(("hand", "foot")):
            self.targets = ()
            return None
        targets = self.targets or drop_targets(self.figure, self.sight, part)
        under = handles.nearest(targets, self.at.tolist(), ui_scale(context))
        self.targets = [replace(target, value=float(target is under)) for target in targets]
        return Touch(part, under.name) if under else None
