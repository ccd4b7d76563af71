"""The entry to every method."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

import numpy as np

from .body.horizon import turned_camera, turned_picture
from .body.landmarks import MIN_LANDMARKS, Landmarks
from .body.placement import at_height
from .body.solution import Hints, Solution
from .errors import InputError
from .library.prior import Prior
from .methods.registry import DEFAULT_METHOD, METHODS, MODULES
from .sequence.framewise import solve_framewise


def solve(
    landmarks: Landmarks, hints: Hints | None = None, prior: Prior | None = None, method: str = DEFAULT_METHOD
) -> Solution:
    """Lift one person's landmarks to 3D: one pose for each row. A sequence may have rows with too few landmarks."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if not (np.any if landmarks.is_sequence else np.all)(landmarks.solvable()):
        raise InputError(f"too few landmarks: a pose needs {MIN_LANDMARKS} in different places")
    hints, prior = hints or Hints(), prior or Prior()
    hints.check(len(landmarks))
    module = import_module(f".methods.{MODULES[method]}", __package__)
    if horizon := hints.horizon:
        # Every method is given the picture that a level camera would have taken.
        centre = landmarks.principal_point()
        camera = hints.camera and turned_camera(
            hints.camera[np.arange(len(centre)) % len(hints.camera)], -horizon, centre
        )
        level = solve(
            turned_picture(landmarks, -horizon, centre), replace(hints, horizon=0, camera=camera), prior, method
        )
        return level.each(lambda one: replace(one, camera=turned_camera(one.camera, horizon, centre)))
    if landmarks.is_sequence and method != DEFAULT_METHOD:
        solution = solve_framewise(landmarks, hints, lambda part: module.solve(part, hints, prior))
    else:
        solution = module.solve(landmarks, hints, prior)
    if (height := hints.height) and hints.start is None:
        return solution.each(lambda one: at_height(one, height))
    return solution
