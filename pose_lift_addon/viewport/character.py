"""Reading the character for its handles, which drawing must be able to do at any moment."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.posing import record
from ...core.posing.figure import Figure, Viewport
from ..armature.mesh_reading import flesh_of
from ..armature.rig_handle import known_handle, rig_handle, rig_signature
from ..armature.rig_reading import read_floats
from ..properties import Reference, active_reference
from ..reference.posing import read_pose
from ..targets import in_scene

_last: dict[tuple[Any, ...], Figure] = {}
_refused: list[Any] = []
"""The signature of the rig that could not be measured, which is not tried again at each redraw."""


def _measure() -> None:
    reference = active_reference(bpy.context)
    if reference and (rig := in_scene(bpy.context.scene, reference.rig)) and rig.mode != "EDIT":
        _refused[:] = [rig_signature(rig)]
        with suppress(InputError):  # the panel says why at the next change
            rig_handle(rig)
            _refused.clear()


def figure_of(context: bpy.types.Context, reference: Reference, is_wanted: bool = False) -> Figure | None:
    """The pose that the rig shows now. None if it has no handles, or has yet to be measured."""
    rig = in_scene(context.scene, reference.rig)
    if (
        not (rig and reference.record and (is_wanted or context.scene.pose_lift.show_handles))
        or reference.next_marker()
    ):
        return None
    if context.screen.is_animation_playing or record.is_close_up(reference.record):
        return None
    pose = read_floats(rig.pose.bones, "matrix", 16).tobytes()
    key = (rig.session_uid, pose, np.array(rig.matrix_world).tobytes(), reference.mirrored)
    if key not in _last:
        if not (handle := known_handle(rig)):
            if not bpy.app.timers.is_registered(_measure) and [rig_signature(rig)] != _refused:
                bpy.app.timers.register(_measure)
            return None
        motion, to_scene = read_pose(handle, reference.mirrored)
        _last.clear()
        _last[key] = Figure.of(motion, flesh_of(handle), to_scene)
    return _last[key]


def sight_of(context: bpy.types.Context, figure: Figure) -> Viewport:
    to_pixels = np.diag([context.region.width / 2, context.region.height / 2, 1, 1])
    to_pixels[:2, 3] = to_pixels.diagonal()[:2]
    return Viewport(to_pixels @ np.array(context.region_data.perspective_matrix) @ figure.to_scene)
