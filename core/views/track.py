"""One person in one view of a take: what the network makes of them, at any time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.solution import Hints
from ..body.views import repeated
from ..body.vocabulary import SEGMENT_NAMES
from ..methods.network.clips import Shot, likely_focal
from ..methods.network.coding import NOMINAL_FPS
from ..methods.network.proposal import Proposal, widest_lens
from ..sequence.resampling import resampled
from ..sequence.shots import Clock
from ..sequence.smoothing import moving_mean, without_flips
from ..sequence.travel import Travel
from .evidence import evened
from .fusing import turned

_LONGEST_STEP = 1.6
"""In usual steps between a view's landmarks. Nothing is interpolated across more."""
_NEAR = 0.25
"""Likewise: a landmark this near in time is taken as it is, where its other neighbour is hidden."""
_FADE = 5
"""The steps over which trust in a view comes and goes with the person."""


@dataclass(frozen=True)
class Sync:
    """A view's clock against the first's."""

    offset: float = 0.0
    """The first view's time at this one's first frame, in seconds."""
    pace: float = 1.0
    """The first view's seconds in one of this one's."""

    def own(self, times: np.ndarray) -> np.ndarray:
        return (times - self.offset) / self.pace


def seconds(landmarks: Landmarks) -> np.ndarray:
    """(F,) since the first row."""
    assert landmarks.fps
    return (landmarks.frames - landmarks.frames[0]) / landmarks.fps


def _neighbours(times: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows before and after each wanted time, and its share of the way between them."""
    place = np.interp(wanted, times, np.arange(len(times)))
    before = place.astype(int)
    return before, np.minimum(before + 1, len(times) - 1), place - before


def landmarks_at(landmarks: Landmarks, wanted: np.ndarray) -> Landmarks:
    """At these of its own seconds; hidden where the person was not seen then."""
    rows = np.flatnonzero(landmarks.weights.any(1))
    times, points, weights = seconds(landmarks)[rows], landmarks.points[rows], landmarks.weights[rows]
    step = np.median(np.diff(times)) if len(times) > 1 else 1 / NOMINAL_FPS
    before, after, share = _neighbours(times, wanted)
    nearest = np.where(share < 0.5, before, after)
    is_between = (times[after] - times[before] < _LONGEST_STEP * step) & (times[0] <= wanted) & (wanted <= times[-1])
    both = np.minimum(weights[before], weights[after]) * is_between[:, None]
    near = weights[nearest] * (np.abs(times[nearest] - wanted) < _NEAR * step)[:, None]
    mixed = points[before] + share[:, None, None] * (points[after] - points[before])
    found = np.where(both[..., None] > 0, mixed, points[nearest] * (near[..., None] > 0))
    weights = np.where(both > 0, both, near)
    return replace(landmarks[rows[nearest]], points=found, weights=weights, frames=np.arange(len(wanted)))


@dataclass(frozen=True)
class ViewTrack:
    landmarks: Landmarks
    """Every row of the source."""
    clock: Clock
    proposal: Proposal
    """A row for each step of the clock, and noise for each name of `body`."""
    lens: Camera
    """One row, at the origin."""

    @classmethod
    def of(cls, landmarks: Landmarks, hints: Hints, lens: Camera | None = None) -> ViewTrack:
        """The body must be seen in some row."""
        body = landmarks.body()
        usable = body[body.solvable()]
        clock = Clock.near(NOMINAL_FPS, usable)
        centre = lens.centre[0] if lens else body.principal_point()[0]
        focal = float(lens.focal[0]) if lens else hints.focal or landmarks.focal
        shot = Shot.of(clock, usable, np.zeros((len(usable), len(SEGMENT_NAMES))))
        shot, proposal = shot.proposed(replace(hints, focal=focal), centre)
        noise = np.ones((len(proposal), len(body.names)))
        noise[:, [body.names.index(name) for name in shot.landmarks.names]] = evened(proposal.noise, shot.landmarks)
        guessed = likely_focal(proposal, shot.landmarks, centre)
        roll = rotations.about_z(np.radians(shot.horizon))
        pelvis = (proposal.pelvis - centre) @ roll[:2, :2].T + centre
        proposal = replace(turned(proposal, roll), pelvis=pelvis, noise=noise)
        proposal = replace(proposal, wxyz=without_flips(proposal.wxyz))
        track = cls(landmarks, clock, proposal, Camera.at_origin(np.array([focal or guessed]), centre))
        return track if focal else track._with_lens_by_gait()

    def _with_lens_by_gait(self) -> ViewTrack:
        motion, proposal = self.in_view
        zoom = Travel(motion.root, proposal.velocity, ~self.clock.shortened).zoom()
        focal = max(self.lens.focal[0] * zoom, widest_lens(self.proposal, self.lens.centre).max())
        return self.with_focal(focal)

    def with_focal(self, focal: float) -> ViewTrack:
        return replace(self, lens=replace(self.lens, focal=np.array([focal], float)))

    @cached_property
    def body(self) -> Landmarks:
        return self.landmarks.body()

    @cached_property
    def _seen(self) -> np.ndarray:
        """Its own seconds at which the body is seen."""
        return seconds(self.body)[self.body.solvable()]

    @cached_property
    def times(self) -> np.ndarray:
        """(T,) of the steps, in its own seconds."""
        assert self.landmarks.fps
        frames = np.interp(self.clock.steps, self.clock.places, self.clock.frames)
        return (frames - self.landmarks.frames[0]) / self.landmarks.fps

    @cached_property
    def in_view(self) -> tuple[Motion, Proposal]:
        """The poses in camera space, and the proposal with its directions there."""
        motion, from_ray = self.proposal.in_view(repeated(self.lens, len(self.proposal)))
        return motion, turned(self.proposal, from_ray)

    def sees(self, times: np.ndarray) -> np.ndarray:
        """(T,) whether the person is in view at these of its own seconds."""
        seen = self._seen
        step = max(np.median(np.diff(seen)) if len(seen) > 1 else 0, 1 / NOMINAL_FPS)
        before, after, _ = _neighbours(seen, times)
        return np.minimum(np.abs(seen[before] - times), np.abs(seen[after] - times)) < 0.51 * step

    def trust(self, times: np.ndarray) -> np.ndarray:
        """(T,) from 0 to 1, for times that follow each other."""
        return moving_mean(self.sees(times), _FADE) ** 2

    def at(self, times: np.ndarray) -> tuple[Motion, Proposal]:
        """`in_view` at these of its own seconds."""
        motion, nearest = resampled(self.in_view[0], self.times, times)
        return motion, replace(self.in_view[1][nearest], wxyz=motion.wxyz)

    def noise(self, times: np.ndarray) -> np.ndarray:
        """(T, N) in metres."""
        return self.proposal.noise[np.interp(times, self.times, self.clock.steps).round().astype(int)]

    def pixel_speeds(self, times: np.ndarray) -> np.ndarray:
        """(T, N, 2) of the landmarks, a second. They are the proposal's, which does not jitter."""
        lens, half = repeated(self.lens, len(times)), 0.5 / self.clock.fps
        before, after = (lens.project(self.at(times + way)[0].marks(self.body.names)) for way in (-half, half))
        return (after - before) * self.clock.fps
