"""What hints and each part of the default method buy: python -m pose_lift.benchmarks.solver_accuracy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from ..core.body import rotations
from ..core.body.landmarks import Landmarks
from ..core.body.skeleton import ELBOWS_AND_KNEES, HINGE_AXES
from ..core.body.solution import Hints, Solution
from ..core.body.vocabulary import JOINT_NAMES, SEGMENT_NAMES, SEGMENTS
from ..core.lifting import solve
from ..core.methods.network import refining
from ..core.sequence import grounding
from .report import Table
from .solver_tracks import STILL_TRACKS, aligned_errors, pictures, scorer, video_figures

COUNT = 2400
_STARTS, _ENDS = ([JOINT_NAMES.index(pair[end]) for pair in SEGMENTS.values()] for end in (0, 1))
_HAS_MARKERS = np.array([not name.endswith("foot") for name in SEGMENT_NAMES])


def corrected(landmarks: Landmarks, truth: np.ndarray, clicks: int) -> Solution:
    """A simulated user flips the segment whose depth order is wrong by the most, again and again."""
    true_depths = truth[:, _STARTS, 2] - truth[:, _ENDS, 2]
    orders, rows, solution = np.zeros_like(true_depths), np.arange(len(truth)), solve(landmarks)
    for _ in range(clicks):
        joints = solution.joints_in_view()
        depths = joints[:, _STARTS, 2] - joints[:, _ENDS, 2]
        wrong = np.abs(depths - true_depths) * (depths * true_depths < 0) * _HAS_MARKERS
        worst = rows, wrong.argmax(1)
        orders[worst] = np.where(wrong[worst] > 0, np.sign(true_depths[worst]), orders[worst])
        solution = solve(landmarks, Hints(dict(zip(SEGMENT_NAMES, orders.T, strict=True))))
    return solution


def help_table() -> Table:
    rows: dict[str, list[float | None]] = {}
    for track in STILL_TRACKS:
        landmarks, truth = pictures(track, COUNT)
        solution = solve(landmarks, Hints(alternatives=4))
        errors = [aligned_errors(option, truth) for option in (solution, *solution.alternatives)]
        clicked = [aligned_errors(corrected(landmarks, truth, clicks), truth).mean() for clicks in (1, 2)]
        flexion = rotations.twist_angle(solution.motion.wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES])
        rows[track] = [errors[0].mean(), *clicked, np.min(errors, 0).mean(), (flexion < -1e-4).sum()]
    columns = ("no help", "one flip", "two flips", "best of five", "backward hinges")
    return Table("With help", "pa_mm, and a count.", "track", columns, dict(rows))


def _still_variants() -> Iterator[tuple[str, AbstractContextManager[Any], Hints]]:
    yield "everything", nullcontext(), Hints()
    yield "no fit", patch.object(refining, "_ITERATIONS", 0), Hints()
    yield "one noise for all landmarks", patch.object(refining.Fit, "_standard_errors", lambda _: 0.01), Hints()
    yield "no robust kernel", patch.object(refining, "_OUTLIER", 1e3), Hints()
    yield "proportions not fitted", patch.object(refining, "_LENGTH_SHARE", 1e-4), Hints()
    yield "no torso term", patch.object(refining, "_TORSO_TOLERANCE", 1e3), Hints()
    yield "fidelity 1", nullcontext(), Hints(fidelity=1)


def _with_a_wrong_landmark(landmarks: Landmarks) -> Landmarks:
    """One in each picture is off by about half the figure's spread along each axis."""
    rng, points, count = np.random.default_rng(0), landmarks.points.copy(), len(landmarks)
    slips = rng.normal(0, 0.5, (count, 2)) * landmarks.centre_and_spread()[1][:, None]
    points[np.arange(count), rng.integers(len(landmarks.names), size=count)] += slips
    return replace(landmarks, points=points)


def still_table() -> Table:
    tracks, rows = [pictures(track, COUNT) for track in STILL_TRACKS], {}
    tracks.append((_with_a_wrong_landmark(tracks[0][0]), tracks[0][1]))
    for name, change, hints in _still_variants():
        with change:
            solutions = [solve(landmarks, hints) for landmarks, _ in tracks]
        errors = [aligned_errors(found, truth).mean() for found, (_, truth) in zip(solutions, tracks, strict=True)]
        view = scorer()["pose_figures"](solutions[1].joints_in_view(), tracks[1][1])["view_mm"]
        joints = np.concatenate([found.motion.joints() for found in solutions])
        inside = refining.torso_overlap(joints, np.ones(len(joints)))[0].max(1) > 0.02
        rows[name] = [*errors, view, 100 * inside.mean()]
    columns = (*STILL_TRACKS, "paper, one landmark wrong", "photo view_mm", "% with an arm 2 cm inside the torso")
    return Table("Stills", "pa_mm unless stated.", "variant", columns, dict(rows))


def video_table() -> Table:
    variants: dict[str, tuple[AbstractContextManager[Any], Hints]] = {
        "everything": (nullcontext(), Hints()),
        "no fit": (patch.object(refining, "_ITERATIONS", 0), Hints()),
        "no smoothing": (nullcontext(), Hints(smoothing=0)),
        "smoothing 3": (nullcontext(), Hints(smoothing=3)),
        "path from the picture alone": (patch.object(grounding, "solve_path", lambda travel, *_: travel.seen), Hints()),
        "feet not pinned": (patch.object(grounding, "pin_feet", lambda motion, *_: motion), Hints()),
    }
    columns, rows = ("pa_mm", "view_mm", "accel_mm", "fast_mm", "slide_mm", "path_mm"), {}
    for name, (change, hints) in variants.items():
        with change:
            figures = video_figures(lambda landmarks, hints=hints: solve(landmarks, hints))  # type: ignore[misc]
        rows[name] = [figures[column] for column in columns]
    return Table("Sequences", "The video track.", "variant", columns, dict(rows))


if __name__ == "__main__":
    for table in (help_table, still_table, video_table):
        print(table().markdown(), end="\n\n", flush=True)
