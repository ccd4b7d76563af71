"""The camera through which the rig lies over the person in the picture."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.body.camera import Camera
from ..export.scene_camera import frame_size, place_over_picture, turn_background
from ..properties import Reference
from ..targets import in_scene
from .pictures import free_part

_LENS = ("type", "lens", "ortho_scale", "shift_x", "shift_y")


def ensure(context: bpy.types.Context, reference: Reference) -> None:
    """Give the reference a camera of its own, with the picture as its background."""
    if in_scene(context.scene, reference.camera):
        return
    name = f"{reference.name} Camera"
    reference.camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    context.scene.collection.objects.link(reference.camera)
    lens = reference.camera.data
    lens.show_background_images = True
    background = lens.background_images.new()
    background.image, background.alpha, background.frame_method = reference.image, 1, "FIT"
    turn_background(background, reference.orientation)
    for name in ("frame_start", "frame_offset", "frame_duration", "use_auto_refresh"):
        setattr(background.image_user, name, getattr(reference.empty.image_user, name) if reference.empty else 1)


def discard(reference: Reference) -> None:
    """Delete the reference's camera, unless the user has put it to work: to render, with keys, or as a parent."""
    camera = reference.camera
    if not camera or camera.library or camera.children or camera.animation_data or camera.data.animation_data:
        return
    for each in bpy.data.scenes:
        others = (other for other in each.pose_lift.references if other != reference)
        if any(user.camera == camera for user in (each, *each.timeline_markers, *others)):
            return
    for space in (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces):
        if space.type == "VIEW_3D" and space.use_local_camera and space.camera == camera:
            space.use_local_camera = False
            if space.region_3d.view_perspective == "CAMERA":
                space.region_3d.view_perspective = "PERSP"
    lens = camera.data
    bpy.data.objects.remove(camera)
    if not lens.users:
        bpy.data.cameras.remove(lens)


def place(scene: bpy.types.Scene, reference: Reference, camera: Camera, to_scene: np.ndarray) -> None:
    place_over_picture(scene, reference.camera, camera, to_scene, tuple(reference.size), reference.orientation)
    reference.camera.data.display_size = 0.1 * np.linalg.norm(to_scene[:3, 0])  # it stands in front of the character


def look_through(context: bpy.types.Context, area: bpy.types.Area, reference: Reference) -> None:
    """Show the camera in one viewport, with the picture filling it. The scene's own camera stays as it is."""
    for empty in (view.empty for view in reference.all_views):
        if empty and "pose_lift" in empty:
            empty.show_empty_image_perspective = False  # it would stand in the shot
    space = area.spaces.active
    space.use_local_camera = context.scene.camera != reference.camera
    space.camera = reference.camera
    region, offset, room = free_part(area)
    frame, extent = frame_size(context.scene, tuple(reference.size)), np.array([region.width, region.height])
    crop = np.reshape(reference.crop, (2, 2))
    per_pixel = 0.94 * (room / (crop[1] - crop[0])).min()
    # At a zoom factor of 1 the frame's longer side spans the region's; Blender stores the factor's root.
    factor = per_pixel * frame.max() / extent.max()
    middle = (crop.mean(0) - np.array(reference.size) / 2) * (1, -1) * per_pixel
    view = space.region_3d
    view.view_perspective, view.view_camera_zoom = "CAMERA", 50 * (2 * np.sqrt(factor) - np.sqrt(2))
    view.view_camera_offset = (middle - offset) / extent / (2 * factor)


def snapshot(reference: Reference) -> dict[str, Any] | None:
    camera = reference.camera
    return camera and {"matrix": camera.matrix_basis.copy(), **{name: getattr(camera.data, name) for name in _LENS}}


def restore(reference: Reference, state: dict[str, Any] | None) -> None:
    if state and reference.camera:
        reference.camera.matrix_basis = state["matrix"]
        for name in _LENS:
            setattr(reference.camera.data, name, state[name])
