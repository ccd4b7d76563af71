"""From poses in camera space to a world in which the person stands on the floor."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from . import rotations
from .camera import Camera
from .motion import Motion
from .solution import Solution
from .surface import RADII, SUPPORT_NAMES, SUPPORT_POINTS

UP = np.array([0.0, 0, 1])
_LEVEL_CAMERA, _Z_THEN_X = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), np.eye(3)[[2, 0], None]
_FROM_ABOVE = 16
"""Seen from straight above, roll means nothing. It fades with this power of the elevation's sine."""
_USUAL_HEIGHT = 0.3
"""The share of a clip's frames that may reach lower than its floor, where nothing else shows that."""


def support_heights(motion: Motion) -> np.ndarray:
    """(F, K) how far each support's surface is over the floor."""
    return motion.joints(SUPPORT_POINTS)[..., 2] - motion.lengths @ RADII


def lowest_height(motion: Motion) -> np.ndarray:
    """(F,) the height of the body's lowest surface."""
    return support_heights(motion).min(1)


def standing_height(lengths: np.ndarray) -> np.ndarray:
    """From the soles to the top of the head, for lengths (..., L)."""
    return lengths @ _heights_of_lengths()


@cache
def _heights_of_lengths() -> np.ndarray:
    units = replace(Motion.rest(len(RADII)), lengths=np.eye(len(RADII)))
    heights, head = support_heights(units), SUPPORT_NAMES.index("head")
    return heights[:, head] + 2 * RADII[:, head] - heights[:, SUPPORT_NAMES.index("left_heel")]


def at_height(solution: Solution, height: float) -> Solution:
    """The whole scene scaled so that the person is this tall. The picture stays the same."""
    motion, camera = solution.motion, solution.camera
    scale = height / standing_height(motion.lengths)[:, None]
    depth = None if camera.nominal_depth is None else camera.nominal_depth * scale[:, 0]
    return replace(
        solution,
        motion=replace(motion, root=motion.root * scale, lengths=motion.lengths * scale),
        camera=replace(camera, translation=camera.translation * scale, nominal_depth=depth),
        uncertainty=None if solution.uncertainty is None else solution.uncertainty * scale,
    )


def in_other_world(camera: Camera, rotation: np.ndarray, shift: np.ndarray | float = 0.0) -> Camera:
    """The camera that gives the same picture of a body that is turned about the origin and then shifted."""
    view = camera.rotation @ rotation.swapaxes(-1, -2)
    return replace(camera, rotation=view, translation=camera.translation - rotations.apply(view, shift * np.ones(3)))


def moved(solution: Solution, rotation: np.ndarray, shift: np.ndarray | float = 0.0) -> Solution:
    """The body and its camera together."""
    camera = in_other_world(solution.camera, rotation, shift)
    return replace(solution, motion=solution.motion.moved(rotation, shift), camera=camera)


def shifted(solution: Solution, shift: np.ndarray) -> Solution:
    """As `moved`, with no turn."""
    motion, camera = solution.motion, solution.camera
    camera = replace(camera, translation=camera.translation - rotations.apply(camera.rotation, shift))
    return replace(solution, motion=replace(motion, root=motion.root + shift), camera=camera)


def levelling_rotation(up: np.ndarray) -> np.ndarray:
    """(F, 3, 3) world to camera, given the vertical in camera space; the camera looks along +Y as far as it can."""
    elevation = np.arctan2(-up[:, 2], np.hypot(up[:, 0], up[:, 1]))
    roll = np.arctan2(up[:, 0], -up[:, 1] + 0.5 * up[:, 2] ** _FROM_ABOVE)
    about_z, about_x = rotations.to_matrix(rotations.from_rotvec(np.array([roll, elevation])[..., None] * _Z_THEN_X))
    rotation = about_z @ about_x @ _LEVEL_CAMERA
    return rotations.swing(rotation[..., 2], up) @ rotation


def stand_upright(in_view: Motion, camera: Camera, up: np.ndarray, one_world: bool = False) -> Solution:
    """Turn a camera-space motion so that `up` (F, 3) is Z, and put it on the floor over the origin.

    With `one_world`, all frames share one camera pose, which makes the first frame stand over the origin.
    """
    if one_world:
        up = np.broadcast_to(rotations.normalised(up).mean(0), up.shape)
    rotation = levelling_rotation(up)
    turned = in_view.moved(rotation.swapaxes(1, 2))
    origin = np.column_stack([turned.root[:, :2], lowest_height(turned)])
    if one_world:
        origin[:] = (*origin[0, :2], np.quantile(origin[:, 2], _USUAL_HEIGHT))
    placed = replace(camera, rotation=rotation, translation=rotations.apply(rotation, origin))
    return Solution(replace(turned, root=turned.root - origin), placed)
