"""How fast the default method is through the Python API: python -m pose_lift.benchmarks.solver_speed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from ..core.body.landmarks import Landmarks
from ..core.body.solution import Hints
from ..core.fit.linear import Stencil
from ..core.fit.parameters import Limits, Scene
from ..core.fit.problem import Fitted, Problem, Term, fit
from ..core.library.prior import Prior
from ..core.lifting import solve
from ..core.methods.network import method
from .report import wall_seconds
from .solver_tracks import pictures
from .workloads import long_clip


def _problems(landmarks: Landmarks) -> list[Problem]:
    """What the method asks of the fit."""
    problems = []

    def noted(start: Scene, terms: Sequence[Term], limits: Limits) -> Fitted:
        problems.append(Problem(start, terms, limits))
        return fit(start, terms, limits)

    method.solve(landmarks, Hints(), Prior(), noted)
    return problems


def _with_scipy(problem: Problem) -> float:
    """One pose's cost after L-BFGS-B, given the analytic gradient, the bounds and well-scaled parameters."""
    unit, (lower, upper) = 0.03, problem.parameters.bounds(problem.first.motion)

    def cost(y: np.ndarray) -> tuple[float, np.ndarray]:
        blocks, slope = problem.blocks((y * unit)[None]), np.zeros(len(y))
        for block in blocks:
            part = block.jacobian()
            slope += 2 * (
                block.residual[0] * part.weights[0] if isinstance(part, Stencil) else block.residual[0] @ part[0]
            )
        return float(sum(block.cost[0] for block in blocks)), slope * unit

    limits = optimize.Bounds(lower[0] / unit, upper[0] / unit)
    return optimize.minimize(cost, np.zeros(lower.shape[1]), jac=True, bounds=limits, tol=1e-3).fun


def main() -> None:
    landmarks, _ = pictures("photo", 10_000, seed=1)
    one = landmarks[0]
    first = solve(one)
    warm = Hints(start=first.motion, camera=first.camera)
    drags = [replace(one, points=one.points + np.eye(14)[4][:, None] * step) for step in range(100)]
    print(f"warm re-solve: {1000 * np.median([wall_seconds(partial(solve, drag, warm)) for drag in drags]):.1f} ms")
    print(f"stills: {len(landmarks) / wall_seconds(lambda: solve(landmarks)):.0f} a second")
    for frames in (1000, 10_000):
        clip = long_clip(frames)
        solve(clip[:50])
        print(f"sequence of {frames}: {frames / wall_seconds(partial(solve, clip)):.0f} frames a second")
    batch, singles = _problems(landmarks[:256]), [_problems(landmarks[row])[0] for row in range(256)]
    ours: list[float] = []
    theirs: list[float] = []
    fast = wall_seconds(lambda: ours.extend(np.concatenate([problem.solved()[1] for problem in batch])))
    slow = wall_seconds(lambda: theirs.extend(map(_with_scipy, singles)))
    costs = f"mean cost {np.mean(ours):.2f} against {np.mean(theirs):.2f}"
    print(f"the fit alone: {slow / fast:.0f} times as fast as scipy.optimize ({costs})")


if __name__ == "__main__":
    main()
