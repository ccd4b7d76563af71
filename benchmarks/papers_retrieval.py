"""The experiments of Yasin and Krüger 2021."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.body import rotations
from ..core.body.camera import orbit_rotation
from ..core.body.vocabulary import JOINT_NAMES
from ..core.library.features import FEATURE_SETS, queries
from ..core.library.poses import Library
from ..core.library.search import Neighbours, TreeSearch, Views, nearest_poses
from ..core.methods.retrieval.camera import voted_viewpoint
from ..core.methods.retrieval.energy import local_model
from ..core.methods.retrieval.method import lift, reconstruct
from ..core.methods.retrieval.settings import SHIPPED, RetrievalSettings
from .papers_protocol import Pictures, Poses, photograph
from .report import ResultTable, timed

PAPER = RetrievalSettings(tree=False)
_PUBLISHED_ACTIONS = ("walk", "run", "jump", "box", "climb")
_TABLE_3B = {"recon-err": (0.207, 0.331, 0.227, 0.413, 0.529), "recon-rate": (82.9, 51.7, 77.8, 39.1, 22.1)}
_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_TREE_QUERIES = 24


def _figures(errors: Sequence[np.ndarray], name: str = "") -> dict[str, Sequence[float | None]]:
    prefix = f"{name}, " if name else ""
    return {
        f"{prefix}recon-err": [part.mean() for part in errors],
        f"{prefix}recon-rate": [100 * (part < 0.3).mean() for part in errors],
    }


def _rates(errors: np.ndarray) -> list[float]:
    return [100 * (errors < threshold).mean() for threshold in _THRESHOLDS]


class RetrievalExperiments:
    """The headline table uses `count` poses, a change of settings a quarter of them, and a viewpoint fewer still."""

    def __init__(self, test: Poses, library: Library, others: Mapping[str, Library], count: int) -> None:
        self.library, self.others = library, others
        self.large, self.small = photograph(test.sample(count)), photograph(test.sample(count // 4, seed=1))
        self.few = test.sample(count // 16, seed=2)
        self.neighbours = self._search(self.small, PAPER)
        self.on_small = f"{len(self.small.truth)} poses."

    def tables(self) -> Iterator[ResultTable]:
        yield from self.by_action()
        yield from self.feature_sets()
        yield self.neighbour_count()
        yield self.joint_weights()
        yield from self.energy_weights()
        yield self.components()
        yield self.virtual_cameras()
        yield self.noise()
        yield from self.viewpoints()
        yield self.viewpoint_kernel()
        yield self.sources()

    def _search(self, pictures: Pictures, settings: RetrievalSettings) -> Neighbours:
        return nearest_poses(pictures.landmarks, self.library, settings.neighbours, settings.features, settings.views)

    def _joints(self, pictures: Pictures, neighbours: Neighbours, settings: RetrievalSettings) -> np.ndarray:
        return reconstruct(pictures.landmarks, self.library, neighbours, settings).in_view.joints()

    def _errors(self, pictures: Pictures | None = None, **changes: Any) -> np.ndarray:
        """The error of each pose under the paper's settings with these changes."""
        settings = replace(PAPER, **changes)
        is_same_search = pictures is None and not changes.keys() & {"features", "neighbours", "views"}
        pictures = pictures or self.small
        neighbours = self.neighbours if is_same_search else self._search(pictures, settings)
        return pictures.recon_errors(self._joints(pictures, neighbours, settings))

    def by_action(self) -> Iterator[ResultTable]:
        pictures, of_pose = self.large, self.large.truth.actions
        neighbours = self._search(pictures, PAPER)
        joints = {"paper's method": self._joints(pictures, neighbours, PAPER)}
        joints["camera refitted"] = self._joints(pictures, neighbours, SHIPPED)
        is_cmu = set(_PUBLISHED_ACTIONS) <= set(of_pose)
        actions = list(dict.fromkeys([*_PUBLISHED_ACTIONS * is_cmu, *of_pose.tolist()]))
        groups = {action: of_pose == action for action in actions}
        groups |= {"first five": np.isin(of_pose, _PUBLISHED_ACTIONS)} if is_cmu else {}
        groups["all"] = np.ones(len(of_pose), bool)
        rows: dict[str, Sequence[float | None]] = {}
        for name, found in joints.items():
            errors = pictures.recon_errors(found)
            rows |= _figures([errors[group] for group in groups.values()], name)
        for measure, values in _TABLE_3B.items() if is_cmu else ():
            rows[f"published, {measure}"] = [*values, *[None] * (len(actions) - 5), float(np.mean(values)), None]
        errors = pictures.mean_errors(joints["paper's method"])
        rows["paper's method, mean error (mm)"] = [errors[group].mean() for group in groups.values()]
        note = f"{len(of_pose)} poses."
        yield ResultTable(
            "By action", f"{note} Published: Table 3b.", "action", list(groups), rows, "bars", "recon-err"
        )
        distances = 1000 * pictures.distances(joints["paper's method"])
        by_joint = {"error (mm)": distances.mean(0).tolist()}
        yield ResultTable(
            "By joint", f"{note} After Figure 16.", "joint", pictures.truth.names, by_joint, "bars", "error (mm)"
        )

    def feature_sets(self) -> Iterator[ResultTable]:
        errors, costs, quality = [], [], {}
        for size, names in FEATURE_SETS.items():
            settings, count = replace(PAPER, features=size), len(self.small.truth)
            neighbours, searching = timed(partial(self._search, self.small, settings))
            joints, solving = timed(partial(self._joints, self.small, neighbours, settings))
            errors.append(self.small.recon_errors(joints))
            retrieved = self.library.points(JOINT_NAMES, neighbours.poses[:, ::4].T)
            quality[f"{size} joints, % under"] = _rates(self.small.recon_errors(retrieved))
            rows = slice(None, None, 1 + count // _TREE_QUERIES)
            points = next(queries(self.small.landmarks[rows], size)).points
            tree, building = timed(partial(TreeSearch, self.library, names, PAPER.views))
            exact, querying = timed(partial(tree.nearest, points, PAPER.neighbours))
            shared = (neighbours[rows].distance <= exact.distance[:, -1:] + 1e-4)[neighbours[rows].roll == 0].mean()
            per_pose = (1000 * querying / len(points), 1000 * searching / count, 1000 * solving / count)
            costs.append((tree.nbytes / 1e6, building, *per_pose, 100 * shared))
            del tree
        labels = ("kd-tree (MB)", "building it (s)", "kd-tree search (ms)", "masked search (ms)", "reconstruction (ms)")
        table = _figures(errors) | dict(zip((*labels, "same neighbours (%)"), zip(*costs, strict=True), strict=True))
        table["published: building (s)"] = (128.2, 160.2, 185.0, 212.4, 275.4)
        table["published: search and reconstruction (ms)"] = (530, 560, 620, 670, 960)
        note = f"{self.on_small} The tree answers {len(points)} of them. Published: Table 2, on 360,000 poses."
        yield ResultTable("Feature sets", note, "joints", list(FEATURE_SETS), table, "bars", "recon-err")
        note = (
            f"{self.on_small} The retrieved poses (every fourth) whose own error is under a threshold, after Figure 10."
        )
        yield ResultTable(
            "Quality of the neighbours", note, "recon-err", _THRESHOLDS, dict(quality), "lines", "% under"
        )

    def neighbour_count(self) -> ResultTable:
        counts = (32, 64, 128, 256, 512)
        rows = _figures([self._errors(neighbours=count) for count in counts])
        return ResultTable(
            "Neighbours", f"{self.on_small} The paper's best is 256.", "K", counts, rows, "lines", "recon-err"
        )

    def joint_weights(self) -> ResultTable:
        errors = [self._errors(joint_weights=weighted) for weighted in (True, False)]
        rows = _figures(errors) | {"rate under 0.26": [100 * (part < 0.26).mean() for part in errors]}
        return ResultTable(
            "Joint weights", f"{self.on_small} After Figure 6.", "weights", ("by freedom", "equal"), rows
        )

    def energy_weights(self) -> Iterator[ResultTable]:
        factors = (0, 0.5, 1, 2, 4)
        symbols = {"vote": "a", "camera": "b", "angle": "ω_pa", "position": "ω_pp", "projection": "ω_c"}
        rows: dict[str, Sequence[float | None]] = {}
        for term, symbol in symbols.items():
            published = getattr(PAPER, f"{term}_weight")
            errors = [self._errors(None, **{f"{term}_weight": factor * published}) for factor in factors]
            rows |= _figures(errors, f"{symbol} = {published}")
        note = f"{self.on_small} One weight changes at a time, after Figures 7 and 8."
        yield ResultTable("Energy weights", note, "times the published weight", factors, rows, "lines", "recon-err")

    def components(self) -> ResultTable:
        cases: dict[str, dict[str, Any]] = {str(count): {"components": count} for count in (5, 10, 18, 30)}
        cases |= {"99%": {}, "18, E_c alone": {"components": 18, "angle_weight": 0.0, "position_weight": 0.0}}
        errors, seconds = zip(*(timed(partial(self._errors, **changes)) for changes in cases.values()), strict=True)
        rows = _figures(errors) | {"time (ms)": [1000 * value / len(errors[0]) for value in seconds]}
        rows["published, recon-err"] = [None] * 4 + [0.274, 0.583]
        wxyz = self.library.wxyz[self.neighbours.poses[:200]]
        kept = local_model(rotations.aligned(wxyz, wxyz[:, :1]), PAPER)[1].any((2, 3)).sum(1)
        note = (
            f"{self.on_small} 99% of the variance takes {kept.min()} to {kept.max()} components here, and 14 to 20 in "
            "the paper. Published: Table 3a, with the actors seen."
        )
        return ResultTable("Fixed and dynamic PCA", note, "components", list(cases), rows, "bars", "recon-err")

    def virtual_cameras(self) -> ResultTable:
        grids = [Views(step, 15) for step in (15, 25, 35, 45, 60)] + [Views(15, step) for step in (30, 45)]
        columns = [" × ".join(str(len(np.unique(angles))) for angles in views.angles.T) for views in grids]
        rows = _figures([self._errors(views=views) for views in grids])
        note = f"{self.on_small} After Figure 9."
        return ResultTable("Virtual cameras", note, "azimuths × elevations", columns, rows, "bars", "recon-err")

    def noise(self) -> ResultTable:
        levels, poses = (0, 0.1, 0.2, 0.3, 0.4), self.small.truth
        rows = _figures([self._errors(photograph(poses, noise=level * poses.backbone)) for level in levels], "here")
        rows["published, recon-err"] = (0.271, 0.326, 0.431, 0.524, 0.617)
        rows["published, recon-rate"] = (67.3, 52.9, 38.1, 34.9, 33.8)
        note = f"{self.on_small} Published: Table 5, with the actors seen and no unit given for σ."
        return ResultTable("Noise", note, "σ in backbone lengths", levels, rows, "lines", "recon-err")

    def viewpoints(self) -> Iterator[ResultTable]:
        for swept, fixed, angles in (
            ("azimuth", "elevation", range(0, 360, 30)),
            ("elevation", "azimuth", range(0, 181, 15)),
        ):
            rows = _figures([self._errors(photograph(self.few, **{swept: angle, fixed: 30})) for angle in angles])
            note = f"{len(self.few)} poses at an {fixed} of 30°, after Figure 15."
            yield ResultTable(f"Viewpoint: {swept}", note, "degrees", angles, rows, "lines", "recon-err")

    def viewpoint_kernel(self) -> ResultTable:
        def turn(angles: np.ndarray) -> np.ndarray:
            return rotations.from_matrix(orbit_rotation(angles[:, 0], angles[:, 1]))

        voted = [voted_viewpoint(self.neighbours.angles, kernel) for kernel in (True, False)]
        misses = [np.degrees(rotations.angle_between(turn(angles), turn(self.small.viewpoints))) for angles in voted]
        rows = _figures([self._errors(vote_kernel=kernel) for kernel in (True, False)])
        rows["mean viewpoint error (°)"] = [miss.mean() for miss in misses]
        rows["median viewpoint error (°)"] = [float(np.median(miss)) for miss in misses]
        note = f"{self.on_small} After Figure 3. The mean of the azimuths is circular."
        return ResultTable("Kernel and mean viewpoint", note, "votes", ("square-root kernel", "mean"), rows)

    def sources(self) -> ResultTable:
        libraries, pictures = {"the library above": self.library, **self.others}, self.small
        found = [lift(pictures.landmarks, library, PAPER).motion.joints() for library in libraries.values()]
        rows = _figures([pictures.recon_errors(joints) for joints in found])
        rows["thousands of poses"] = [len(library) / 1000 for library in libraries.values()]
        note = f"{self.on_small} Published, with all of HDM05 as the library (Table 3c): 0.400 and 40.3%."
        return ResultTable("Other libraries", note, "library", list(libraries), rows)
