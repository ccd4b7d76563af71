"""Puts a Blender camera where a solution's camera was."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.body.camera import FULL_FRAME_MM, Camera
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
