"""What hints and each part of the default method buy: python -m pose_lift.benchmarks.solver_accuracy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.body import rotations
from ..core.body.landmarks import Landmarks
from ..core.body.skeleton import ELBOWS_AND_KNEES, HINGE_AXES
from ..core.body.solution import Hints, Solution
from ..core.body.vocabulary import JOINT_NAMES, SEGMENT_NAMES, SEGMENTS
from ..core.fit.parameters import Limits, Scene
from ..core.fit.problem import Fitted, Term, fit
from ..core.fit.terms.balance import Balance
from ..core.fit.terms.collision import Collision, overlaps
from ..core.fit.terms.flat import Flat
from ..core.fit.terms.flight import Flight
from ..core.fit.terms.floor import Floor
from ..core.fit.terms.gait import Gait
from ..core.fit.terms.planted import Planted
from ..core.fit.terms.reprojection import Reprojection
from ..core.fit.terms.smoothness import Smoothness
from ..core.library.prior import Prior
from ..core.lifting import solve
from ..core.methods.network import method
from ..core.sequence.sides import with_sides_mended
from .report import ResultTable
from .solver_tracks import STILL_TRACKS, WORLD_TRACKS, Solver, aligned_errors, pictures, track_figures, world_figures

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


def _apart(solution: Solution) -> float:
    """In millimetres, the joints' mean distance from each of the offered poses to the nearest other."""
    joints = np.array([each.joints_in_view() for each in (solution, *solution.alternatives)])
    shapes = joints - joints[:, :, :1]
    return 1000 * float(np.sort(rotations.norm(shapes[:, None] - shapes).mean(-1), 1)[:, 1].mean())


def help_table() -> ResultTable:
    rows: dict[str, list[float | None]] = {}
    for track in STILL_TRACKS:
        landmarks, truth = pictures(track)
        solution = solve(landmarks, Hints(alternatives=4))
        errors = [aligned_errors(option, truth) for option in (solution, *solution.alternatives)]
        clicked = [aligned_errors(corrected(landmarks, truth, clicks), truth).mean() for clicks in (1, 2)]
        flexion = rotations.twist_angle(solution.motion.wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES])
        rows[track] = [errors[0].mean(), *clicked, np.min(errors, 0).mean(), _apart(solution), (flexion < -1e-4).sum()]
    columns = ("no help", "one flip", "two flips", "best of five", "mm to the nearest of them", "backward hinges")
    return ResultTable("With help", "pa_mm, and a count.", "track", columns, dict(rows))


def without(*kinds: type[Term]) -> Solver:
    """The default method with these terms left out."""

    def partly(start: Scene, terms: Sequence[Term], limits: Limits) -> Fitted:
        return fit(start, [term for term in terms if not isinstance(term, kinds)], limits)

    return lambda landmarks: method.solve(with_sides_mended(landmarks)[0], Hints(), Prior(), partly)


def track_table() -> ResultTable:
    tracks = [(track, "dev") for track in (*STILL_TRACKS, "video")] + [("photo", "wide"), ("video", "wide")]
    figures = {f"{track} on {truth}": track_figures(solve, track, truth) for track, truth in tracks}
    columns = [name for name in figures["video on dev"] if name != "poses_per_s"]
    return ResultTable(
        "Tracks", "", "track", tuple(columns), {name: [*map(row.get, columns)] for name, row in figures.items()}
    )


def world_table() -> ResultTable:
    figures = {track: world_figures(solve, track) for track in WORLD_TRACKS}
    columns = tuple(figures["video"])
    return ResultTable(
        "In the world", "", "track", columns, {name: [*map(row.get, columns)] for name, row in figures.items()}
    )


def still_table() -> ResultTable:
    variants: dict[str, Solver] = {
        "everything": solve,
        "no reprojection": without(Reprojection),
        "no floor": without(Floor, Flat, Balance),
        "no balance": without(Balance),
        "no collision": without(Collision),
        "fidelity 1": lambda landmarks: solve(landmarks, Hints(fidelity=1)),
    }
    tracks, rows = [pictures(track) for track in ("paper", "photo")], {}
    for name, solver in variants.items():
        solutions, world = [solver(landmarks) for landmarks, _ in tracks], world_figures(solver, "stills")
        errors = [aligned_errors(found, truth).mean() for found, (_, truth) in zip(solutions, tracks, strict=True)]
        joints = np.concatenate([found.motion.joints() for found in solutions])
        inside = overlaps(joints, np.ones(len(joints)))[0].max(1) > 0.02
        rows[name] = [*errors, world["world_mm"], world["resting_mm"], 100 * inside.mean()]
    columns = ("paper", "photo", "world_mm", "resting_mm", "% with a part 2 cm inside another")
    return ResultTable("Stills", "pa_mm unless stated.", "variant", columns, dict(rows))


def video_table() -> ResultTable:
    kinds = {"reprojection": (Reprojection,), "smoothness": (Smoothness,), "gait": (Gait,), "flight": (Flight,)}
    variants = {"everything": without()} | {f"no {name}": without(*each) for name, each in kinds.items()}
    variants |= {"no floor": without(Floor, Flat), "nothing planted": without(Planted)}
    columns, rows = ("pa_mm", "accel_mm", "fast_mm", "slide_mm", "path_mm", "world_mm", "resting_mm"), {}
    for name, solver in variants.items():
        figures = track_figures(solver, "video") | world_figures(solver, "video")
        rows[name] = [figures[column] for column in columns]
    return ResultTable("Sequences", "The video tracks.", "variant", columns, dict(rows))


if __name__ == "__main__":
    for table in (track_table, world_table, help_table, still_table, video_table):
        print(table().markdown(), end="\n\n", flush=True)
