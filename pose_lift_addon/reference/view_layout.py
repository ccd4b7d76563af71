"""Where the pictures of one pose stand, and how the viewport shows them all."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Vector

from ...core.posing import picture
from ..properties import Reference
from ..targets import in_scene
from . import pictures

_GAP = 0.04
"""Between two pictures, as a share of their height."""


def _corners(reference: Reference) -> np.ndarray:
    """(4, 3) of the whole picture in the scene."""
    return picture.mapped(pictures.on_empty(reference), picture.corners((0, 0, *reference.size)))


def _shown(context: bpy.types.Context, references: list[Reference]) -> list[Reference]:
    return [each for each in references if in_scene(context.scene, each.empty)]


def stand_beside_others(context: bpy.types.Context, reference: Reference) -> None:
    """The second picture stands on the character's other side, and later ones further out on that side."""
    pictures.stand_beside_rig(context, reference)
    plane, own = pictures.on_empty(reference), _corners(reference)
    right, height = plane[:3, 0] / np.linalg.norm(plane[:3, 0]), np.linalg.norm(plane[:3, 1]) * reference.size[1]
    foot, tall, _ = pictures.body_box(reference.rig)
    edges = [(_corners(other) @ right).max() + _GAP * height for other in _shown(context, reference.other_views)]
    edge = max([np.array(foot) @ right + pictures.CLEARANCE * tall, *edges])
    reference.empty.location += Vector(right * (edge - (own @ right).min()))
    context.view_layer.update()


def look_at_all(context: bpy.types.Context, reference: Reference) -> None:
    for view in _shown(context, reference.other_views):
        view.empty.show_empty_image_perspective |= "pose_lift" in view.empty
    plane = pictures.on_empty(reference)[:3]
    corners = np.vstack([_corners(each) for each in _shown(context, reference.all_views)])
    pixels = np.linalg.lstsq(plane[:, :2], (corners - plane[:, 2]).T, rcond=None)[0].T
    pictures.align_view(context, reference, (*pixels.min(0), *pixels.max(0)))
