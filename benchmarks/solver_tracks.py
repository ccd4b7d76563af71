"""Runs the accuracy benchmarks' tracks in this process, so that hints can be given and terms left out."""

from __future__ import annotations

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any
from unittest.mock import patch

import numpy as np

from ..core.body.landmarks import Landmarks
from ..core.body.solution import Solution
from ..core.body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS
from .data import data_path

STILL_TRACKS = ("paper", "photo", "partial", "detector")
WORLD_TRACKS = ("stills", "video", "pan")
MAIN = [JOINT_NAMES.index(name) for name in MAIN_LANDMARKS]
COUNT, CLIPS = 2400, 24
"""The scorer's defaults."""

Solver = Callable[[Landmarks], Solution]


@cache
def scorer(name: str = "score") -> Any:
    """One of the benchmark's own scripts, as a module."""
    spec = spec_from_file_location(name, data_path("bench", f"{name}.py"))
    assert spec and spec.loader
    with patch.dict(sys.modules, {} if name == "score" else {"score": scorer()}):
        spec.loader.exec_module(module := module_from_spec(spec))
    return module


@cache
def _clips(truth: str) -> dict[str, np.ndarray]:
    return dict(np.load(data_path("bench", f"{truth}.npz")))


def true_clips(truth: str) -> list[np.ndarray]:
    """The joints (F, 18, 3) of each, with Y up."""
    return np.split(_clips(truth)["joints"], _clips(truth)["length"].cumsum()[:-1])


def _landmarks(pixels: np.ndarray, options: list[str]) -> Landmarks:
    fps = None if "--stills" in options else 30.0
    return Landmarks.from_points(MAIN_LANDMARKS, pixels[:, MAIN].round(2), fps=fps, image_size=(1920, 1080))


def pictures(track: str, count: int = COUNT, seed: int = 0) -> tuple[Landmarks, np.ndarray]:
    """A still track's landmarks and camera-space truth, with the actions equally weighted."""
    views = []

    def keep(options: list[str], seen: list[Any]) -> tuple[np.ndarray, float]:
        views.extend(seen)
        return seen[0].truth, 1.0

    with redirect_stdout(io.StringIO()):
        scorer().score_stills(_clips("dev"), track, count, 1, np.random.default_rng(seed), keep)
    return _landmarks(views[0].pixels, ["--stills"]), views[0].truth


def aligned_errors(solution: Solution, truth: np.ndarray) -> np.ndarray:
    """(F,) pa_mm of each pose."""
    return 1000 * scorer().aligned_error(solution.joints_in_view()[:, MAIN], truth[:, MAIN]).mean(1)


def track_figures(solve: Solver, track: str, truth: str = "dev") -> dict[str, float]:
    """What `score.py` prints last."""

    def run(options: list[str], views: list[Any]) -> tuple[np.ndarray, float]:
        return solve(_landmarks(views[0].pixels, options)).joints_in_view(), 1.0

    rng = np.random.default_rng(0)
    with redirect_stdout(io.StringIO()):
        if track == "video":
            return scorer().score_video(_clips(truth), CLIPS, 1, rng, run)
        return scorer().score_stills(_clips(truth), track, COUNT, 1, rng, run)


def world_figures(solve: Solver, track: str) -> dict[str, float]:
    """What `world.py` prints last."""
    world = scorer("world")

    def lift(command: list[str], options: list[str], pixels: np.ndarray) -> np.ndarray:
        return solve(_landmarks(pixels, options)).motion.joints()[:, world.SCORED][..., [0, 2, 1]] * (1, 1, -1)

    with (
        patch.object(world, "lift", lift),
        patch.object(sys, "argv", ["", track]),
        redirect_stdout(io.StringIO()) as out,
    ):
        world.main()
    return json.loads(out.getvalue().splitlines()[-1])
