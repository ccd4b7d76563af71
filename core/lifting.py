"""The entry to every method."""

from __future__ import annotations

from importlib import import_module

import numpy as np

from .body.landmarks import MIN_LANDMARKS, Landmarks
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
    if landmarks.is_sequence and method != DEFAULT_METHOD:
        return solve_framewise(landmarks, hints, lambda part: module.solve(part, hints, prior))
    return module.solve(landmarks, hints, prior)
