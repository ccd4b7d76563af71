"""Putting a solved pose where the character stands."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.placement import lowest_height
from ..body.solution import Solution
from ..fit.articulation import articulation
from ..fit.least_squares import Block, minimise, squared
from .settling import ANKLES, FEET, moved, with_world_rotations

Support = Literal["FLOOR", "HIPS", "FEET"]

_PLANTED_WITHIN = 0.08


def turn_to_face(solution: Solution, towards_viewer: np.ndarray) -> float:
    """The turn about Z after which a viewer in this direction from the character sees it as the picture does."""
    camera = solution.camera
    right, _, sight = camera.rotation[0]
    if camera.nominal_depth is None:
        sight = rotations.normalised(camera.view(solution.motion.root[:, None])[0, 0]) @ camera.rotation[0]
    # A camera that looks straight down has no level direction but that of its picture's sides.
    x, y, _ = -sight if abs(sight[2]) < 0.99 else np.cross(right, (0, 0, 1))
    return float(np.arctan2(towards_viewer[1], towards_viewer[0]) - np.arctan2(y, x))


def stage(solution: Solution, current: Motion, turn: float, support: Support) -> Solution:
    """The solution with the proportions of `current` and at its place, turned about Z. The camera goes with it."""
    turned = moved(replace(solution, motion=replace(solution.motion, lengths=current.lengths)), rotations.about_z(turn))
    motion = turned.motion
    shift = current.root[0] - motion.root[0]
    planted = _planted(motion, current) if support == "FEET" else []
    if planted:
        shift = (current.joints(ANKLES) - motion.joints(ANKLES))[0, planted].mean(0)
    elif support == "FLOOR":
        shift[2] = -lowest_height(motion)[0]
    staged = moved(turned, np.eye(3), shift)
    return replace(staged, motion=_keep_feet(staged.motion, current, planted)) if planted else staged


def _planted(motion: Motion, current: Motion) -> list[int]:
    """The feet that are down in both poses, or else the new pose's lower one."""
    heights = np.concatenate([pose.joints(ANKLES)[..., 2] for pose in (motion, current)])
    down = (heights < heights.min(1, keepdims=True) + _PLANTED_WITHIN).all(0)
    return np.flatnonzero(down).tolist() or [int(heights[0].argmin())]


def _keep_feet(motion: Motion, current: Motion, feet: list[int]) -> Motion:
    """Bend the legs, and move the hips if they must, until these feet are just as they are in `current`."""
    names = tuple(ANKLES[foot] for foot in feet)
    legs, targets = articulation(names, frozenset({"hips"})), current.joints(names)

    def evaluate(x: np.ndarray) -> list[Block]:
        points, jacobian = legs.linearise(motion, x)
        return [squared((points - targets).reshape(1, -1), lambda: jacobian().reshape(1, targets.size, -1))]

    stiffness = np.full(legs.size, 1e-5)
    stiffness[:3], stiffness[legs.lengths] = 1e-3, 1e6
    x, _ = minimise(evaluate, np.zeros((1, legs.size)), 8, stiffness, bounds=legs.bounds(motion))
    bent = replace(legs.apply(motion, x), lengths=motion.lengths)
    return with_world_rotations(bent, FEET[feet], current.world_rotations()[:, FEET[feet]])
