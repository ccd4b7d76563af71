"""Solves a sequence shot by shot, and gives every source row a pose, also where the person was not seen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from .resampling import resampled
from .shots import Clock, find_shots

ShotSolver = Callable[[list[tuple[Clock, np.ndarray]]], list[Solution]]
"""From each shot's clock and source rows to its solution, with one row a step."""


def between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The rows at these places, which need not be whole."""
    columns = [np.interp(places, np.arange(len(values)), column) for column in values.reshape(len(values), -1).T]
    return np.column_stack(columns).reshape(len(places), *values.shape[1:])


def camera_at(camera: Camera, places: np.ndarray) -> Camera:
    found = replace(camera[places.round().astype(int)], translation=between(camera.translation, places))
    if np.ptp(camera.rotation, axis=0).any():
        axes = between(camera.rotation, places)
        found = replace(found, rotation=rotations.frame(axes[..., 0], axes[..., 1]))
    return found


def solution_at(solution: Solution, places: np.ndarray) -> Solution:
    """One shot's solution between its steps."""
    motion, nearest = resampled(solution.motion, np.arange(len(solution)), places)
    places = places.clip(0, len(solution) - 1)
    return replace(solution[nearest], motion=motion, camera=camera_at(solution.camera, places))


def solve_in_shots(landmarks: Landmarks, fps: float, solve: ShotSolver) -> Solution:
    """Each shot is solved on a clock of about `fps` steps a second."""
    usable = np.flatnonzero(landmarks.solvable())
    rows = np.split(usable, np.flatnonzero(np.diff(find_shots(landmarks[usable]))) + 1)
    shots = [(Clock.near(fps, landmarks[part]), part) for part in rows]
    bounds = pairwise([0, *(part[0] for part in rows[1:]), len(landmarks)])
    parts = []
    for number, ((clock, _), solution, (start, end)) in enumerate(zip(shots, solve(shots), bounds, strict=True)):
        part = solution_at(solution, clock.place(landmarks.frames[start:end]))
        parts.append(replace(part, shots=np.full(end - start, number)))
    return Solution.concatenate(parts)
