"""The fit of a whole take to all its views, under the cameras that the survey found.

It is made twice. What the pictures alone say shows where the floor is, and which of the network's contacts are real.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.motion import Motion
from ..body.placement import UP, in_other_world, support_heights
from ..body.solution import Hints, Solution
from ..body.surface import IS_FOOT, SUPPORT_POINTS
from ..body.views import repeated, through
from ..fit.parameters import Limits, Scene
from ..fit.problem import Term, fit
from ..fit.terms.depth_order import DepthOrder
from ..fit.terms.pose_prior import TURN_SPREAD, PosePrior
from ..fit.terms.smoothness import Smoothness
from ..methods.network.evidence import BALANCED_ODDS, commands, sureness
from ..methods.network.grounding import bodily_terms, likely_contacts, settled
from ..sequence.contacts import along_contacts, steady
from ..sequence.shots import Clock
from ..sequence.smoothing import envelope, moving_mean, without_flips
from .evidence import seen_in
from .flooring import first_camera, from_view, on_floor
from .measured import in_measured_world
from .survey import Survey

_PRIOR = PosePrior(tuple(3 * TURN_SPREAD), spreads={"root": 0.1}, lasting=3.0)
"""Looser than for one view, since the other views say what the network has guessed of depth."""
_SMOOTHING = 4.0
"""What the user's strength of 1 stands for."""
_NOISE_SHARE, _LENIENCY = 0.6, 2.0
_SEEING, _ON_FEET, _DOWN = 2, 1, 2
"""Iterations: of the first fit, and of the second."""
_CREEP, _CREEP_WINDOW = 0.36, 5
"""In metres a second, and steps: a support that the pictures show to move faster is not planted."""
_NEAR, _GAP = 0.06, 0.03
"""In metres: a support this near the floor helps to find it, and one this near then rests on it."""
_UNEVEN, _UNEVEN_WINDOW = 0.03, 21
"""In metres and steps: by this much the floor may seem to rise and fall, which is taken out of the motion."""
_SINKING, _SINKING_WINDOW = 0.02, 7
"""Likewise. A part that the pictures put further under the floor lifts the body, in place of bending it."""


def _ground(motion: Motion, resting: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The floor's seeming height (T,), the same with room for what sinks in, and the supports (T, K) that are on it."""
    heights = support_heights(motion)
    near = resting & (np.abs(heights) < _NEAR)
    level = moving_mean(along_contacts(heights, near, _UNEVEN_WINDOW), _UNEVEN_WINDOW).clip(-_UNEVEN, _UNEVEN)
    level *= near.any()
    room = envelope(np.maximum(level - heights.min(1) - _SINKING, 0), _SINKING_WINDOW)
    return level, level - room, steady(resting & (heights - level[:, None] < _GAP))


def seen_by_all(survey: Survey, clock: Clock, times: np.ndarray, orders: np.ndarray, hints: Hints) -> list[Term]:
    terms: list[Term] = [_PRIOR, Smoothness(_SMOOTHING * hints.smoothing, clock.fps)]
    for number, view in enumerate(survey.views):
        noise = _NOISE_SHARE * survey.size * view.track.noise(view.sync.own(times))
        terms.append(seen_in(number, view.landmarks(times), noise, hints.fidelity, _LENIENCY))
    return terms + [DepthOrder(commands(orders))] * bool(commands(orders).any())


def fitted(
    survey: Survey, clock: Clock, times: np.ndarray, orders: np.ndarray, hints: Hints, measured: Camera | None
) -> Solution:
    """A row for each step of the clock, which falls at these times of the first view.

    `measured` is the first camera in a calibration's world.
    """
    views, count = survey.views, len(times)
    motion, proposal = survey.proposed(times, survey.trust(times))
    cameras = tuple(view.cameras(times) for view in views)
    ankles = [view.landmarks(times).named(("left_ankle", "right_ankle")) for view in views]
    anywhere = replace(ankles[0], weights=np.max([each.weights for each in ankles], 0))
    proposal = replace(proposal, wxyz=without_flips(proposal.wxyz))
    proposal, resting, planted = likely_contacts(proposal, cameras[0], anywhere, clock)
    terms = seen_by_all(survey, clock, times, orders, hints)
    start = Scene(replace(motion, wxyz=proposal.wxyz), cameras)
    motion = fit(start, terms, Limits(is_clip=True, iterations=_SEEING)).scene.motion

    steps = np.diff(motion.joints(SUPPORT_POINTS), axis=0, prepend=motion[:1].joints(SUPPORT_POINTS))
    planted = steady(planted & (rotations.norm(moving_mean(steps, _CREEP_WINDOW)) * clock.fps < _CREEP))
    ups = np.array([rotations.normalised(np.median(view.track.in_view[1].up, 0)) for view in views])
    balanced, lenses = sureness(proposal.balanced, BALANCED_ODDS), [view.camera for view in views]
    first = first_camera(motion, resting & planted, balanced, lenses, ups, hints.horizon is not None)
    if measured:
        pelvis = np.median(from_view(motion, first).root, 0)[None]
        first = on_floor(in_measured_world(first, measured, pelvis), motion, resting & planted)
    motion, first = from_view(motion, first), repeated(first, count)
    level, ground, resting = _ground(motion, resting)
    terms += bodily_terms(motion, resting, planted, ground, clock, hints.height)
    limits = Limits(is_clip=True, iterations=_DOWN if resting[:, ~IS_FOOT].any() else _ON_FEET)
    motion = fit(Scene(motion, tuple(through(camera, first) for camera in cameras)), terms, limits).scene.motion
    fit_root = motion.root
    motion, planted = settled(replace(motion, root=fit_root - level[:, None] * UP), planted, 0 * level)
    lowered = np.median(motion.root[:, 2] - fit_root[:, 2]) * UP  # the cameras go along with what is lasting of that
    return Solution(motion, in_other_world(first, np.eye(3)[None], lowered), proposal.error, planted)
