"""Plays a few frames of long actions. Blender evaluates a copy of a whole action, which doubles its memory."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

import bpy

from . import curves


class Excerpts:
    """A context manager, in which the objects' active actions give way to ones with only these frames of them."""

    def __init__(self, objects: Iterable[Any], frames: Iterable[float]) -> None:
        self._objects, self._frames, self._undo = [*objects], sorted(set(map(float, frames))), ExitStack()

    def __enter__(self) -> Self:
        self.begin()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def begin(self) -> None:
        for obj in self._objects:
            animation = obj.animation_data
            if animation and animation.action and not (animation.use_tweak_mode or obj.library):
                excerpt = self._excerpt(obj)
                self._undo.callback(bpy.data.actions.remove, excerpt)
                if slot := getattr(animation, "action_slot", None):
                    self._undo.callback(setattr, animation, "action_slot", slot)
                self._undo.callback(setattr, animation, "action", animation.action)
                curves.assign(animation, excerpt)

    def end(self) -> None:
        self._undo.close()

    def _excerpt(self, obj: Any) -> Any:
        action = curves.new_action("Pose Lift excerpt", obj)
        holder = curves.curves_of(action)
        for curve in curves.played_curves(obj):
            if not (curve.is_empty or curve.mute or (curve.group and curve.group.mute)):
                keys = holder.fcurves.new(curve.data_path, index=curve.array_index).keyframe_points
                keys.add(len(self._frames))
                keys.foreach_set("co", [each for frame in self._frames for each in (frame, curve.evaluate(frame))])
        return action
