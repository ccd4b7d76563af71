"""A camera for every view of a take, each with its picture or movie behind it, in step with the keys."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.body.views import MatchedView, through
from ...core.io import media
from ...core.rigs.keys.placing import in_range
from ...core.storage import blender_text
from ..armature.curves import all_curves
from ..armature.keying import Keyed
from ..paths import VIEW_FILE, as_stored
from .scene_camera import place_over_picture, shown_orientation, turn_background

_DRAWN_SIZE = 0.25
"""In the character's metres, so that the cameras do not hide it."""


def _camera_for(scene: Any, view: MatchedView, number: int) -> Any:
    mark = blender_text(str(view.source.resolve())) if view.source else f"view {number}"
    for obj in scene.objects:
        if obj.type == "CAMERA" and obj.get(VIEW_FILE) == mark and not obj.library:
            return obj
    name = f"{blender_text(view.source.stem) if view.source else f'View {number}'} Camera"
    obj = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    obj[VIEW_FILE] = mark
    scene.collection.objects.link(obj)
    return obj


def _show_footage(lens: Any, path: Path) -> Any:
    """The background, or None for a file that Blender cannot read."""
    try:
        image = bpy.data.images.load(as_stored(path), check_existing=True)
    except RuntimeError:
        return None
    background = lens.background_images[0] if lens.background_images else lens.background_images.new()
    background.image, background.alpha, background.frame_method = image, 1, "FIT"
    lens.show_background_images = True
    return background


def _play_in_step(lens: Any, view: MatchedView, keyed: Keyed) -> None:
    """Blender plays a movie frame for frame, so for another rate the movie's offset is keyed."""
    take, user = keyed.take, lens.background_images[0].image_user
    assert take.fps and view.fps
    start, last = keyed.options.start_frame, take.frames[in_range(take, keyed.options)[-1]]
    length = max(round((last - keyed.origin) / take.fps * keyed.fps), 1)
    at_start = ((keyed.origin - view.landmarks.frames[0]) / take.fps - view.offset) * view.fps
    at_end = at_start + length * (view.fps / keyed.fps - 1)
    user.frame_start, user.frame_duration, user.use_auto_refresh = start, length + 1, True
    user.frame_offset = round(at_start)
    curves = all_curves(lens.animation_data.action) if lens.animation_data and lens.animation_data.action else []
    path = "background_images[0].image_user.frame_offset"
    for curve in (curve for curve in curves if curve.data_path == path):
        curve.keyframe_points.clear()
    if round(at_end) != round(at_start) or curves:
        for frame in (start, start + length):
            lens.keyframe_insert(path, frame=frame)
        (curve,) = (curve for curve in all_curves(lens.animation_data.action) if curve.data_path == path)
        for key, value in zip(curve.keyframe_points, (at_start, at_end), strict=True):
            key.co.y, key.interpolation = value, "LINEAR"
        curve.update()


def add_view_cameras(scene: Any, keyed: Keyed, to_scene: np.ndarray) -> list[Any]:
    """Cameras that move, and those of stills, stand as on the first frame. `to_scene` starts from the take's world."""
    take, objects = keyed.take, []
    row = in_range(take, keyed.options)[:1]
    for number, view in enumerate(take.views, 1):
        obj, camera = _camera_for(scene, view, number), through(view.camera[row], take.solution.camera[row])
        background = _show_footage(obj.data, view.footage) if view.footage else None
        width, height = view.landmarks.image_size or np.maximum(2 * camera.centre[0], 1).round().tolist()
        orientation = (
            shown_orientation(view.footage, media.is_video(view.footage)) if view.footage and background else 1
        )
        place_over_picture(scene, obj, camera, to_scene, (width, height), orientation)
        obj.data.display_size = _DRAWN_SIZE * np.linalg.norm(to_scene[:3, 0])
        if background:
            turn_background(background, orientation, view.is_mirrored)
            if background.image.source == "MOVIE" and take.fps:
                _play_in_step(obj.data, view, keyed)
        objects.append(obj)
    return objects
