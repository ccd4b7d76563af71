"""How fast the default method is through the Python API: python -m pose_lift.benchmarks.solver_speed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from ..core.body.camera import Camera
from ..core.body.landmarks import Landmarks
from ..core.body.solution import Hints
from ..core.lifting import solve
from ..core.methods.network.proposal import depth_order_table, propose
from ..core.methods.network.refining import Fit
from ..core.methods.network.stills import lens
from .report import wall_seconds
from .solver_tracks import pictures
from .workloads import long_clip


def _fit(landmarks: Landmarks) -> Fit:
    orders, centre = depth_order_table(Hints(), len(landmarks)), landmarks.principal_point()
    proposal = propose(landmarks, orders)
    camera = Camera.at_origin(lens(proposal, landmarks, centre), centre)
    return Fit(proposal.in_view(camera)[0], landmarks, camera, proposal.noise, orders, Hints())


def _with_scipy(fit: Fit) -> float:
    """One pose's cost after L-BFGS-B, given the analytic gradient, the bounds and well-scaled parameters."""
    _, evaluate, stiffness, bounds = fit.problem()
    unit = stiffness[0].astype(float) ** -0.5

    def cost(y: np.ndarray) -> tuple[float, np.ndarray]:
        blocks = evaluate((y * unit)[None])
        slope = sum(2 * block.residual[0] @ block.jacobian()[0] for block in blocks)
        return float(sum(block.cost[0] for block in blocks) + y @ y), slope * unit + 2 * y

    limits = optimize.Bounds(bounds[0][0] / unit, bounds[1][0] / unit)
    return optimize.minimize(cost, 0 * unit, jac=True, bounds=limits, tol=1e-3).fun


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
    batch, singles = _fit(landmarks[:256]), [_fit(landmarks[row]) for row in range(256)]
    ours: list[float] = []
    theirs: list[float] = []
    fast = wall_seconds(lambda: ours.extend(batch.parameters()[2]))
    slow = wall_seconds(lambda: theirs.extend(map(_with_scipy, singles)))
    costs = f"mean cost {np.mean(ours):.2f} against {np.mean(theirs):.2f}"
    print(f"the fit alone: {slow / fast:.0f} times as fast as scipy.optimize ({costs})")


if __name__ == "__main__":
    main()
