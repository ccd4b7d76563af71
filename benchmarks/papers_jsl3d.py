"""The experiments of Jiang et al. 2022 on CMU motion capture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.body.vocabulary import JOINT_NAMES
from ..core.library.dictionary import Dictionary
from ..core.methods.sparse import jsl3d
from ..core.methods.sparse.autoencoder import load_encoder
from ..core.methods.sparse.method import SparseSettings, best_start, estimate, lift, pose_problem
from ..core.methods.sparse.solver import Iterate, alternate
from .papers_protocol import Pictures, Poses, photograph
from .report import ResultTable, timed

Rows = dict[str, Sequence[float | None]]

_METHODS = {"base": SparseSettings(), "JSL3D": jsl3d.SHIPPED}
_TABLE_6 = {
    "pelvis": (40.0, 36.7),
    "chest": (41.6, 38.5),
    "neck": (29.0, 24.6),
    "head": (46.6, 40.7),
    "left_shoulder": (46.8, 43.1),
    "left_elbow": (64.3, 54.2),
    "left_wrist": (88.8, 75.2),
    "right_elbow": (56.6, 54.5),
    "right_wrist": (89.8, 77.1),
    "left_hip": (48.2, 44.2),
    "left_knee": (61.9, 55.3),
    "left_ankle": (74.9, 72.2),
    "right_hip": (48.4, 45.4),
    "right_knee": (59.8, 52.4),
    "right_ankle": (69.5, 67.7),
}
_PUBLISHED_MEAN = {"base": 57.8, "JSL3D": 52.1}


class Jsl3dExperiments:
    """Errors are of the paper's own result, B c, unless a row says that the kinematic fit follows."""

    def __init__(self, test: Poses, dictionary: Dictionary, count: int) -> None:
        self.dictionary, self.encoder = dictionary, load_encoder()
        self.large, self.small = photograph(test.sample(count)), photograph(test.sample(count // 4, seed=1))
        self.on_small = f"{len(self.small.truth)} poses."

    def tables(self) -> Iterator[ResultTable]:
        found = {name: self._joints(self.large, settings) for name, settings in _METHODS.items()}
        yield self.by_action("By action", self.large, "")
        yield self.by_joint(found)
        yield self.distribution(found)
        yield self.noise()
        yield self.sparsity()
        yield self.convergence()
        yield self.schedules()

    def _joints(self, pictures: Pictures, settings: SparseSettings) -> np.ndarray:
        found = estimate(pictures.landmarks, self.dictionary, settings, self.encoder if settings.penalty else None)
        return found.combine(self.dictionary.shapes(JOINT_NAMES))

    def _error(self, pictures: Pictures, settings: SparseSettings) -> float:
        return pictures.mean_errors(self._joints(pictures, settings)).mean()

    def by_action(self, title: str, pictures: Pictures, note: str) -> ResultTable:
        actions = np.unique(pictures.truth.actions).tolist()
        rows: Rows = {}
        for name, settings in _METHODS.items():
            solution = lift(pictures.landmarks, self.dictionary, settings, self.encoder if settings.penalty else None)
            for label, joints in (
                (name, self._joints(pictures, settings)),
                (f"{name} and fit", solution.motion.joints()),
            ):
                errors = pictures.mean_errors(joints)
                rows[f"{label}, error (mm)"] = [
                    *(errors[pictures.truth.actions == a].mean() for a in actions),
                    errors.mean(),
                ]
        rows |= {f"published {name}": [*[None] * len(actions), value] for name, value in _PUBLISHED_MEAN.items()}
        note = f"{len(pictures.truth)} poses. {note}After Figure 3a; the published means are from Table 6."
        return ResultTable(title, note, "action", [*actions, "all"], rows, "bars", "error (mm)")

    def by_joint(self, found: dict[str, np.ndarray]) -> ResultTable:
        names = tuple(name for name in self.large.truth.names if "toe" not in name)
        rows: Rows = {}
        for column, (name, joints) in enumerate(found.items()):
            rows[f"{name}, error (mm)"] = (1000 * self.large.distances(joints, names).mean(0)).tolist()
            rows[f"published {name}, error (mm)"] = [_TABLE_6.get(joint, (None, None))[column] for joint in names]
        note = f"{len(self.large.truth)} poses. Published: Table 6, whose spine stands under chest."
        return ResultTable("By joint", note, "joint", names, rows, "bars", "error (mm)")

    def distribution(self, found: dict[str, np.ndarray]) -> ResultTable:
        limits = (20, 30, 40, 50, 60, 70, 80, 90, 100)
        errors = {name: self.large.mean_errors(joints) for name, joints in found.items()}
        rows: Rows = {f"{name}, % under": [100 * (e < limit).mean() for limit in limits] for name, e in errors.items()}
        note = f"{len(self.large.truth)} poses. Published (Figure 3b): 60% of JSL3D under 50 mm, 42% of others."
        return ResultTable("Distribution of errors", note, "error (mm)", limits, rows, "lines", "% under")

    def noise(self) -> ResultTable:
        levels = (0, 10, 20, 30, 40, 50)
        noisy = [photograph(self.small.truth, noise=level / 1000) for level in levels]
        rows: Rows = {
            f"{name}, error (mm)": [self._error(p, settings) for p in noisy] for name, settings in _METHODS.items()
        }
        return ResultTable("Noise", f"{self.on_small} After Figure 3c.", "σ (mm)", levels, rows, "lines", "error (mm)")

    def sparsity(self) -> ResultTable:
        values = (0, 0.01, 0.02, 0.05, 0.1, 0.3, 1, 5)
        rows: Rows = {
            f"{name}, error (mm)": [self._error(self.small, replace(settings, sparsity=value)) for value in values]
            for name, settings in _METHODS.items()
        }
        return ResultTable("Sparsity", f"{self.on_small} After Figure 5.", "λ", values, rows, "lines", "error (mm)")

    def convergence(self) -> ResultTable:
        marks = (1, 2, 5, 10, 20, 40, 60, 120, 240)
        rows: Rows = {}
        for name, settings in {**_METHODS, "base at JSL3D's λ": replace(jsl3d.SHIPPED, penalty=0.0)}.items():
            encoder = self.encoder if settings.penalty else None
            problem, _ = pose_problem(self.small.landmarks, self.dictionary, settings, encoder)
            trace: list[Iterate] = []
            alternate(problem, best_start(problem, settings), marks[-1], settings.steps, 0.0, trace)
            gaps = [problem.shortfall(problem.in_view(trace[n - 1].codes, trace[n - 1].rotation[:2])) for n in marks]
            rows[f"{name}, 2D RMSE (%)"] = [100 * np.sqrt((gap**2).mean((0, 1))).mean() for gap in gaps]
        note = f"{self.on_small} In percent of the 2D pose's standard deviation, after Figure 6."
        return ResultTable("Convergence", note, "iteration", marks, rows, "lines", "2D RMSE (%)")

    def schedules(self) -> ResultTable:
        cases = {"base": SparseSettings(), "JSL3D": jsl3d.SHIPPED}
        cases["base, λ = 0.1, 1000 iterations"] = replace(jsl3d.PUBLISHED, penalty=0.0)
        cases["JSL3D, published λ, μ and limit"] = jsl3d.PUBLISHED
        errors, seconds = zip(*(timed(partial(self._error, self.small, case)) for case in cases.values()), strict=True)
        rows: Rows = {"error (mm)": errors, "time (ms)": [1000 * value / len(self.small.truth) for value in seconds]}
        rows["published time (ms)"] = (None, None, 22.8, 585.9)
        note = f"{self.on_small} A pose's share of a batch, without the kinematic fit. Published: Table 7."
        return ResultTable("Time, and the published constants", note, "method", list(cases), rows)
