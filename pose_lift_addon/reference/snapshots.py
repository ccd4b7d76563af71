"""What Esc or a refusal restores."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...core.errors import InputError
from ..armature.rig_handle import rig_handle
from ..properties import ROLLED_BONES, Reference
from ..targets import any_rig, in_scene
from . import anchors, cameras, markers
from .quiet import quietly

_ROLLS = tuple(f"roll_{bone}" for bone in ROLLED_BONES)
_SAVED = ("record", "edits", "problem", "marking", "is_picking", "muted", "mirrored", *_ROLLS)


class Snapshot:
    """All that a change of a reference can change, for Esc. It holds no data that undo would invalidate."""

    def __init__(self, context: bpy.types.Context, reference: Reference) -> None:
        self.values = {name: getattr(reference, name) for name in _SAVED}
        self.values["horizon"] = tuple(reference.horizon)
        self.markers = markers.snapshot(reference)
        self.depths = [(depth.name, depth.order, depth.chosen) for depth in reference.depths]
        self.anchors = anchors.snapshot(reference)
        self.pose: tuple[int, Any] | None = None
        self.cameras = [cameras.snapshot(view) for view in reference.all_views]
        if rig := in_scene(context.scene, reference.rig) or any_rig(context):
            try:
                self.pose = rig.session_uid, rig_handle(rig).snapshot()
            except InputError:
                return  # nothing can pose this rig, so there is nothing to restore

    def restore(self, reference: Reference) -> None:
        with quietly():
            for name, value in self.values.items():
                setattr(reference, name, value)
        markers.restore(reference, self.markers)
        reference.depths.clear()
        for state in self.depths:
            depth = reference.depths.add()
            depth.name, depth.order, depth.chosen = state
        anchors.restore(reference, self.anchors)
        for view, camera in zip(reference.all_views, self.cameras, strict=False):
            cameras.restore(view, camera)
        if self.pose and reference.rig and reference.rig.session_uid == self.pose[0]:
            rig_handle(reference.rig).restore(self.pose[1])


@contextmanager
def undone_if_refused(context: bpy.types.Context, reference: Reference) -> Iterator[None]:
    """Blender restores nothing when an operator fails, and makes no undo step."""
    before = Snapshot(context, reference)
    try:
        yield
    except InputError:
        before.restore(reference)
        raise
