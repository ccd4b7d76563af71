"""Puts a Blender camera where a solution's camera was."""

from __future__ import annotations

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.body.camera import FULL_FRAME_MM, Camera
from ...core.errors import InputError
from ...core.io.media import video_orientation
from ...core.io.orientation import EXIF_TURNS, of_picture, turned_size
from ...core.rigs.rest_rig import transforms


def place_camera(obj: Any, camera: Camera, to_scene: np.ndarray, image_size: tuple[int, int]) -> None:
    """Match the camera's first row, for a render of this shape. `to_scene` (4, 4) starts from the solution's world."""
    rotation, scale = camera.rotation[0], float(np.linalg.norm(to_scene[:3, 0]))
    # Blender's cameras look along −Z, with Y up.
    matrix = to_scene @ transforms(rotation.T * (1, -1, -1) / scale, -rotation.T @ camera.translation[0])
    obj.matrix_world = matrix.T.tolist()
    data, longest, focal = obj.data, max(image_size), float(camera.focal[0])
    data.sensor_fit, data.sensor_width = "AUTO", FULL_FRAME_MM
    data.shift_x, data.shift_y = ((np.array(image_size) / 2 - camera.centre[0]) * (1, -1) / longest).tolist()
    if camera.nominal_depth is None:
        data.type, data.lens = "PERSP", FULL_FRAME_MM * focal / longest
    else:
        data.type, data.ortho_scale = "ORTHO", scale * longest * float(camera.nominal_depth[0]) / focal
    data.clip_start, data.clip_end = 0.05 * scale, scale * (100 + 2 * float(np.linalg.norm(camera.translation[0])))


def frame_size(scene: Any, size: tuple[int, int]) -> np.ndarray:
    """The smallest frame of the scene's shape that holds a picture, in the picture's pixels."""
    render = scene.render
    frame = np.array([render.resolution_x * render.pixel_aspect_x, render.resolution_y * render.pixel_aspect_y])
    return frame * (np.array(size) / frame).max()


def shown_orientation(path: Path | None, is_movie: bool, packed: bytes | None = None) -> int:
    """The EXIF orientation of what Blender shows of a file. It never turns a picture, and movies from 4.4 on."""
    if not is_movie:
        return of_picture(path if path and not packed else io.BytesIO(packed or b""))
    with suppress(InputError):
        return video_orientation(path) if path and bpy.app.version < (4, 4) else 1
    return 1


def turn_background(background: Any, orientation: int, is_mirrored: bool = False) -> None:
    """Upright, from this EXIF orientation. Blender flips a background before it turns it."""
    is_flipped, turns = EXIF_TURNS[orientation]
    background.use_flip_x = is_flipped != is_mirrored
    background.rotation = (-turns if is_mirrored else turns) * np.pi / 2


def place_over_picture(
    scene: Any, obj: Any, camera: Camera, to_scene: np.ndarray, size: tuple[int, int], orientation: int
) -> None:
    """For a picture of any shape, which is the camera's background and has this EXIF orientation."""
    frame = frame_size(scene, size)
    place_camera(obj, replace(camera, centre=camera.centre + (frame - size) / 2), to_scene, tuple(frame))
    for background in obj.data.background_images[:1]:
        background.scale = (turned_size(size, orientation) / frame).max()
