"""The cameras' places, lenses and clocks, and the body's lengths, from one fit to a sample of a take."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..body.camera import Camera
from ..body.frames import evenly
from ..body.motion import Motion
from ..body.skeleton import IS_MARK, STATURE
from ..body.solution import Hints
from ..body.views import relative_to
from ..fit.parameters import Group, Limits, Scene
from ..fit.problem import fit
from ..fit.terms.pose_prior import TURN_SPREAD, PosePrior
from ..fit.terms.reprojection import Reprojection
from ..methods.network.proposal import Proposal
from .evidence import mean_miss, seen_in
from .fusing import common_place, fused, measured_size, turned
from .measured import SLACK, as_measured
from .placed import PlacedView, in_hand, shared_times
from .track import Sync

SAMPLE = 72
"""The moments that the views are compared at, however long the take is."""
UNSTEADY, STEADIER = 0.018, 0.68
"""Beyond this misfit, in metres, the cameras are tried as moving, and they move if less than this share is left."""
_TURNS = 2.5 * TURN_SPREAD * np.where(np.arange(len(TURN_SPREAD)), 1, 3)
"""Looser than for one view, and looser still for the pelvis, whose turn depends on the lens that is being sought."""
HELD = 1e-5
_SPREADS: dict[Any, float] = {"root": 0.5, "camera_zoom": 0.25, "camera_clock": 0.1, "size": 0.3}
_IN_HAND: dict[Any, float] = {"root": 0.1, "camera_turn": 0.1}
"""In metres, radians, natural logarithms and seconds."""
_DRIFT = 0.003
"""What a clock's rate changes by for each unit of its parameter: its spread is then 0.03%."""
_LENGTHS = 0.5
"""In standard deviations among adults."""
_LENIENCY, _DAMPING, _ENOUGH = 1.5, 1.0, 0.003


@dataclass(frozen=True)
class Survey:
    views: tuple[PlacedView, ...]
    lengths: np.ndarray
    """(L,)"""
    size: float = 1.0
    """The body's, over that of the proposals."""
    is_measured: bool = False
    """Whether the cameras come from a calibration, and stay."""
    keeps_proportions: bool = False
    misfits: tuple[float, ...] = ()
    """By how many metres the fitted body misses each view's landmarks, on average."""
    shifts: np.ndarray | float = 0.0
    """(V,) by how many metres each calibrated camera was off at the body."""

    @property
    def moves(self) -> bool:
        return self.views[0].moments is not None

    def places(self, poses: list[Motion]) -> list[np.ndarray]:
        """Each view's pelvis (T, 3). A proposal keeps its size in the picture, so a larger body is further away."""
        return [pose.root * (self.lengths @ STATURE / (pose.lengths @ STATURE))[:, None] for pose in poses]

    def proposed(self, times: np.ndarray, trust: np.ndarray) -> tuple[Motion, Proposal]:
        """What the views, each with its trust (V, T), say together, in the first camera's space."""
        poses, proposals = zip(*(view.track.at(view.sync.own(times)) for view in self.views), strict=True)
        cameras = [view.cameras(times) for view in self.views]
        in_first = [
            turned(each, camera.rotation.swapaxes(1, 2)) for each, camera in zip(proposals, cameras, strict=True)
        ]
        common, root = fused(in_first, trust), common_place(self.places(list(poses)), cameras, trust)
        common = replace(common, lengths=np.tile(self.lengths, (len(times), 1)), velocity=self.size * common.velocity)
        return Motion(root, common.wxyz, common.lengths), common

    def trust(self, times: np.ndarray) -> np.ndarray:
        """(V, T) for times that follow each other."""
        return np.array([view.track.trust(view.sync.own(times)) for view in self.views])

    def sees(self, times: np.ndarray) -> np.ndarray:
        """(V, T)"""
        return np.array([view.track.sees(view.sync.own(times)) for view in self.views])

    def in_hand(self) -> Survey:
        """For cameras that move."""
        return replace(self, views=tuple(in_hand(self.views[0].track, view) for view in self.views))


def _sample(views: tuple[PlacedView, ...], count: int) -> np.ndarray:
    """Moments that two views see, with enough of them for one that shares little."""
    shared = [shared_times(views[0].track, view.track, view.sync) for view in views[1:]]
    times = evenly(np.unique(np.concatenate(shared)), count)
    few = [evenly(each, count // 2) for each in shared if np.isin(times, each).sum() < count // 3]
    return np.unique(np.concatenate([times, *few]))


def begun(views: tuple[PlacedView, ...], is_measured: bool, lengths: np.ndarray | None = None) -> Survey:
    """With the proposals' lengths or a rig's, at the size that measured cameras show."""
    proposed = np.mean([np.median(view.track.proposal.lengths, 0) for view in views], 0)
    proposed = proposed if lengths is None else np.where(IS_MARK, proposed, lengths)
    survey = Survey(views, proposed, 1.0, is_measured, lengths is not None)
    if not is_measured:
        return survey
    times = _sample(views, SAMPLE)
    places = [view.track.at(view.sync.own(times))[0].root for view in views]
    size = float(np.median(measured_size(places, [view.cameras(times) for view in views], survey.sees(times))))
    return replace(survey, lengths=size * proposed, size=size)


def _seen(survey: Survey, number: int, times: np.ndarray) -> Reprojection:
    view = survey.views[number]
    own, levers = view.sync.own(times), np.column_stack([np.ones(len(times)), _DRIFT * (times - times.mean())])
    term = seen_in(number, view.landmarks(times), survey.size * view.track.noise(own), Hints.fidelity, _LENIENCY)
    return replace(term, clock_slopes=view.track.pixel_speeds(own)[..., None] * levers[:, None, None])


def _unknowns(survey: Survey, iterations: int) -> tuple[PosePrior, Limits]:
    spreads = _SPREADS | (_IN_HAND if survey.moves else {}) | {("camera_turn", 0): HELD, ("camera_shift", 0): HELD}
    for number, view in enumerate(survey.views):
        spreads |= {("camera_clock", number): HELD} if view.is_timed or not number else {}
        spreads |= {("camera_zoom", number): HELD} if view.has_lens else {}
    free: tuple[Group, ...] = ("root",)
    shared: tuple[Group, ...] = ("camera_clock",) if survey.keeps_proportions else ("camera_clock", "lengths")
    if survey.moves:
        free += ("camera_turn", "camera_shift")
    elif survey.is_measured:
        shared, spreads = (
            (*shared, "size", "camera_shift"),
            spreads | {"camera_shift": SLACK, ("camera_shift", 0): SLACK},
        )
    else:
        shared += ("camera_turn", "camera_shift", "camera_zoom")
    limits = Limits(free, shared, is_clip=True, iterations=iterations, damping=_DAMPING, enough=_ENOUGH)
    return PosePrior(tuple(_TURNS), _LENGTHS, spreads), limits


def _reset(sync: Sync, change: np.ndarray, middle: float) -> Sync:
    """With its own time at each moment grown by change[0] + change[1] · `_DRIFT` · (time − middle)."""
    pace = 1 / (1 / sync.pace + change[1] * _DRIFT)
    return Sync(float(middle - pace * (sync.own(np.array(middle)) + change[0])), float(pace))


def _misfit(motion: Motion, camera: Camera, term: Reprojection, clock: np.ndarray) -> float:
    assert term.clock_slopes is not None
    landmarks = replace(term.landmarks, points=term.landmarks.points + term.clock_slopes @ clock)
    return mean_miss(motion, camera, landmarks)


def surveyed(survey: Survey, iterations: int, count: int = SAMPLE) -> Survey:
    """The same, fitted. Cameras that move are left as they were guessed."""
    views, times = survey.views, _sample(survey.views, count)
    start = Scene(survey.proposed(times, survey.sees(times))[0], tuple(view.cameras(times) for view in views))
    terms = [_seen(survey, number, times) for number in range(len(views))]
    prior, limits = _unknowns(survey, iterations)
    scene = fit(start, [*terms, prior], limits).scene
    assert scene.clocks is not None
    # Pictures cannot tell size from distance, so the fit must not be left to trade one for the other.
    grown = float(scene.motion.lengths[0] @ STATURE / (survey.lengths @ STATURE))
    scale, found = 1.0 if survey.is_measured else 1 / grown, list[PlacedView]()
    for view, camera, clock in zip(views, scene.cameras, scene.clocks[0], strict=True):
        if found and not view.is_timed:
            view = replace(view, sync=_reset(view.sync, clock, times.mean()))
        if not (survey.moves or survey.is_measured):
            own = relative_to(camera[0], scene.cameras[0][0])
            own = replace(own, translation=scale * own.translation)
            view = replace(view, track=view.track.with_focal(float(own.focal[0])), camera=own)
        found.append(view)
    if survey.is_measured:
        pelvis = scene.motion.root.mean(0, keepdims=True)
        cameras, _, shifts = as_measured([each[0] for each in scene.cameras], [view.camera for view in views], pelvis)
        found = [replace(view, camera=camera) for view, camera in zip(found, cameras, strict=True)]
        survey = replace(survey, shifts=survey.shifts + shifts[:, 0])
    misfits = tuple(_misfit(scene.motion, *each) for each in zip(scene.cameras, terms, scene.clocks[0], strict=True))
    lengths, size = scale * scene.motion.lengths[0], survey.size * grown * scale
    return replace(survey, views=tuple(found), lengths=lengths, size=size, misfits=misfits)
