"""Showing a figure that is too small in its picture for its handles, with the character still in sight."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core.body.landmarks import MIN_LANDMARKS
from ...core.posing import picture
from ..properties import Reference
from ..targets import in_scene
from . import markers, pictures

_BURIED_PIXELS = 200
"""At a UI scale of 1. On a figure that is smaller in the viewport, the handles of a limb run into each other."""
_FIGURE_SHARE = 0.6
"""Of the viewport, for a figure that is zoomed to. The rest is room to drag its limbs."""
_FADED = 0.55
"""The opacity of a picture that has become the character's backdrop."""
_ROOM = 0.12
"""Round a figure that stands beside the character, as a share of its size."""


def _box(reference: Reference) -> np.ndarray | None:
    """(2, 2) the least and the greatest pixel of the markers."""
    points = np.array([marker[:2] for marker in markers.placed(reference).values()])
    if len(points) < MIN_LANDMARKS or not np.ptp(points, axis=0).any():
        return None
    return np.array([points.min(0), points.max(0)])


def _is_buried(context: bpy.types.Context, reference: Reference, box: np.ndarray) -> bool:
    """A view through a camera stays as it is, so there it never is."""
    if bpy.app.background or not (area := pictures.view_area(context)):
        return False
    region, _, room = pictures.free_part(area)
    with context.temp_override(area=area, region=region):
        context.region_data.update()  # it may have been aligned since it was drawn
        matrix = None if context.region_data.view_perspective == "CAMERA" else pictures.to_view(context, reference)
    least = min(_BURIED_PIXELS * context.preferences.system.ui_scale, _FIGURE_SHARE * room.min())
    return matrix is not None and np.ptp(picture.mapped(matrix, box), axis=0).max() < least


def _may_move(context: bpy.types.Context, reference: Reference) -> bool:
    """Not a picture that the user has placed, one that serves other references, or a movie, whose figure travels."""
    others = (each.empty == reference.empty for each in context.scene.pose_lift.references if each != reference)
    is_own_still = reference.image and reference.image.source == "FILE" and not any(others)
    has_rig = in_scene(context.scene, reference.rig)
    return bool(is_own_still and has_rig and not reference.other_views and pictures.is_as_stood(reference.empty))


def stand_figure_beside_rig(context: bpy.types.Context, reference: Reference, box: np.ndarray) -> None:
    """Scale and shift the picture until this box of it is as large as the character, and stands beside it."""
    empty, (foot, height, _) = reference.empty, pictures.body_box(reference.rig)
    empty.empty_display_size *= height / np.ptp(box, axis=0).max() / np.linalg.norm(pictures.on_empty(reference)[:3, 0])
    plane = pictures.on_empty(reference)
    right, corner = Vector(plane[:3, 0]).normalized(), Vector(picture.mapped(plane, box[1]))
    empty.location += foot - pictures.CLEARANCE * height * right - corner
    # The character may now stand in it, and has to stand out.
    empty.empty_image_depth, empty.use_empty_image_alpha, empty.color[3] = "BACK", True, _FADED
    context.view_layer.update()
    pictures.note_stood(empty)


def _has_grown(reference: Reference) -> bool:
    return reference.empty.empty_image_depth == "BACK" and pictures.is_as_stood(reference.empty)


def _look_at(context: bpy.types.Context, reference: Reference, box: np.ndarray) -> None:
    size, is_beside = np.ptp(box, axis=0).max(), _has_grown(reference)
    half = np.ptp(box, axis=0) / 2 + _ROOM * size if is_beside else size / _FIGURE_SHARE / 2
    pictures.align_view(context, reference, (*(box.mean(0) - half), *(box.mean(0) + half)), with_rig=is_beside)


def look_at_picture(context: bpy.types.Context, reference: Reference) -> None:
    """At all of it, or at its figure if that would be too small."""
    pictures.align_view(context, reference)
    if (box := _box(reference)) is not None and _is_buried(context, reference, box):
        _look_at(context, reference, box)


def bring_close(context: bpy.types.Context, reference: Reference) -> None:
    """For new markers. Zooming alone would leave the character out of the view, so the picture grows if it may."""
    if (box := _box(reference)) is None or not _is_buried(context, reference, box):
        return
    if _may_move(context, reference):
        stand_figure_beside_rig(context, reference, box)
    _look_at(context, reference, box)
