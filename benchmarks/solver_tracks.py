"""Runs the accuracy benchmark's tracks in this process, so that hints can be given and parts switched off."""

from __future__ import annotations

import io
import runpy
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np

from ..core.body.landmarks import Landmarks
from ..core.body.solution import Solution
from ..core.body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS
from .data import data_path

STILL_TRACKS = ("paper", "photo", "partial", "detector")
MAIN = [JOINT_NAMES.index(name) for name in MAIN_LANDMARKS]


@cache
def scorer() -> dict[str, Any]:
    """The benchmark's own functions."""
    return runpy.run_path(str(data_path("bench", "score.py")))


@cache
def _clips() -> dict[str, np.ndarray]:
    return dict(np.load(data_path("bench", "dev.npz")))


def _landmarks(pixels: np.ndarray, fps: float | None) -> Landmarks:
    return Landmarks.from_points(MAIN_LANDMARKS, pixels[:, MAIN], fps=fps, image_size=(1920, 1080))


def pictures(track: str, count: int, seed: int = 0) -> tuple[Landmarks, np.ndarray]:
    """A still track's landmarks and camera-space truth, with the actions equally weighted."""
    clips, rng = _clips(), np.random.default_rng(seed)
    of_frame, actions = np.repeat(clips["action"], clips["length"]), np.unique(clips["action"])
    picked = np.concatenate([rng.choice(np.flatnonzero(of_frame == name), count // len(actions)) for name in actions])
    rng.shuffle(picked)
    truth, pixels = scorer()["stills"](clips["joints"][picked].astype(float), track, rng)
    return _landmarks(pixels, None), truth


def aligned_errors(solution: Solution, truth: np.ndarray) -> np.ndarray:
    """(F,) pa_mm of each pose."""
    return 1000 * scorer()["aligned_error"](solution.joints_in_view()[:, MAIN], truth[:, MAIN]).mean(1)


def video_figures(solve: Callable[[Landmarks], Solution]) -> dict[str, float]:
    def run(_options: list[str], pixels: np.ndarray) -> tuple[np.ndarray, float]:
        return solve(_landmarks(pixels, 30.0)).joints_in_view(), 1.0

    with redirect_stdout(io.StringIO()):
        return scorer()["score_video"](_clips(), 24, np.random.default_rng(0), run)
