"""The papers' methods in a batch, against the same work done pose by pose. CPU time on one thread."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from ..core import lifting
from ..core.body import rotations
from ..core.body.frames import chunks
from ..core.body.landmarks import Landmarks
from ..core.body.vocabulary import JOINT_NAMES
from ..core.fit.least_squares import minimise
from ..core.io.landmarks.csv_writer import write_landmarks
from ..core.library.mixture import load_mixture
from ..core.library.poses import Library
from ..core.library.prior import Prior
from ..core.library.search import nearest_poses
from ..core.methods.retrieval.energy import Energy
from ..core.methods.retrieval.method import gather_evidence
from ..core.methods.retrieval.settings import SHIPPED
from ..core.methods.sparse import jsl3d
from ..core.methods.sparse import method as sparse
from ..core.methods.sparse.autoencoder import load_encoder
from .papers_protocol import Poses, photograph
from .report import ResultTable, timed

_BATCH, _SINGLES = 1024, 8
_METHODS = ("retrieval", "sparse", "jsl3d")


def _with_scipy(energy: Energy, analytic: bool) -> float:
    """The least energy that L-BFGS finds for one pose."""

    def cost(x: np.ndarray) -> float | tuple[float, np.ndarray]:
        blocks = energy.blocks(x[None])
        value = float(sum(block.cost[0] for block in blocks))
        return (value, 2 * np.sum([b.residual[0] @ b.jacobian()[0] for b in blocks], 0)) if analytic else value

    return minimize(cost, energy.start[0].astype(float), method="L-BFGS-B", jac=analytic, options={"ftol": 1e-5}).fun


def retrieval_against_scipy(landmarks: Landmarks) -> ResultTable:
    library = Prior().poses()
    neighbours = nearest_poses(landmarks, library, SHIPPED.neighbours)

    def energy(rows: slice) -> Energy:
        return Energy(gather_evidence(landmarks[rows], library, neighbours[rows], SHIPPED)[0], SHIPPED)

    batches, singles = [*map(energy, chunks(len(landmarks), 32))], [*map(energy, chunks(_SINGLES, 1))]
    costs, seconds = timed(
        lambda: np.concatenate([minimise(e.blocks, e.start, SHIPPED.iterations)[1] for e in batches])
    )
    runs = [(costs[:_SINGLES], seconds / len(landmarks))]
    for analytic in (False, True):
        found, times = zip(*(timed(partial(_with_scipy, single, analytic)) for single in singles), strict=True)
        runs.append((np.array(found), sum(times) / _SINGLES))
    rows = {
        "ms a pose": [1000 * seconds for _, seconds in runs],
        "times the batch's": [seconds / runs[0][1] for _, seconds in runs],
        "energy reached": [costs.mean() for costs, _ in runs],
    }
    columns = ("batch", "scipy.optimize", "scipy.optimize, given the gradient")
    return ResultTable(
        "retrieval: minimising Eq. 15", "The same energies from the same start.", "", columns, dict(rows)
    )


def jsl3d_against_singles(landmarks: Landmarks) -> ResultTable:
    lift = partial(sparse.lift, dictionary=Prior().dictionary(), encoder=load_encoder())
    seconds = [
        timed(lambda: lift(landmarks, settings=jsl3d.SHIPPED))[1] / len(landmarks),
        timed(lambda: lift(landmarks[:200], settings=jsl3d.PUBLISHED))[1] / 200,
        timed(lambda: [lift(landmarks[row], settings=jsl3d.PUBLISHED) for row in range(_SINGLES)])[1] / _SINGLES,
    ]
    rows = {"ms a pose": [1000 * value for value in seconds], "speed-up": [seconds[-1] / value for value in seconds]}
    columns = ("batch", "batch, the paper's limit", "pose by pose, the paper's limit")
    return ResultTable("jsl3d", "With the kinematic fit.", "", columns, dict(rows))


def _cold_start(landmarks: Landmarks, method: str) -> float:
    """Seconds on the clock for the command to lift these landmarks with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        write_landmarks(Path(folder, "in.csv"), landmarks)
        program = "import sys; from pose_lift.cli.main import main; sys.exit(main())"
        command = [sys.executable, "-c", program, "lift", "in.csv", "-o", "out.csv", "--method", method]
        start = time.perf_counter()
        subprocess.run(
            command, cwd=folder, env={**os.environ, "POSE_LIFT_CACHE": folder}, check=True, capture_output=True
        )
        return time.perf_counter() - start


def throughput(landmarks: Landmarks) -> ResultTable:
    rates = []
    for method in _METHODS:
        lifting.solve(landmarks[0], method=method)
        rates.append(len(landmarks) / timed(partial(lifting.solve, landmarks, method=method))[1])
    rows = {"poses a second": rates, "cold start (s)": [_cold_start(landmarks[0], method) for method in _METHODS]}
    return ResultTable("Whole methods", f"{len(landmarks)} stills.", "", _METHODS, dict(rows))


def main() -> None:
    drawn = rotations.normalised(load_mixture().draw(_BATCH, seed=1))
    joints = Library.with_mirror_images(drawn).points(JOINT_NAMES)
    landmarks = photograph(Poses(joints, np.zeros(len(joints))).sample(_BATCH)).landmarks
    with threadpool_limits(1):
        for experiment in (throughput, retrieval_against_scipy, jsl3d_against_singles):
            print(experiment(landmarks).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
