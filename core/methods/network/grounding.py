"""The terms of a shot's fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.placement import UP, moved, standing_height
from ...body.skeleton import BODY
from ...body.solution import Hints, Solution
from ...body.surface import IS_FOOT, RADII, SUPPORT_POINTS, support_columns
from ...body.vocabulary import both_sides
from ...fit.parameters import Limits, Scene
from ...fit.problem import Term
from ...fit.terms.camera_place import CameraPlace
from ...fit.terms.collision import Collision
from ...fit.terms.depth_order import DepthOrder
from ...fit.terms.distance import Distance
from ...fit.terms.flat import Flat
from ...fit.terms.flight import Flight
from ...fit.terms.floor import Floor
from ...fit.terms.gait import Gait
from ...fit.terms.planted import Planted
from ...fit.terms.pose_prior import PosePrior
from ...fit.terms.smoothness import Smoothness
from ...sequence.contacts import falls, steady, without_slips
from ...sequence.hanging import on_hands
from ...sequence.shots import Clock
from ...sequence.smoothing import envelope, moving_mean, odd_window, without_flips
from ...sequence.travel import kept_in_place
from .evidence import DEPTH_SHARE, Fit, commands, reprojection
from .placing import in_world, on_ground
from .proposal import Proposal

_RESTING_ODDS, _PLANTED_ODDS, _RESTING_PLANTED_ODDS = 0.0, -0.5, -3.0
"""The last is low, because a sliding foot shows more than a held one, and a foot that really moves is let go."""
_NOISE_SHARE = 0.25
"""A correction lasts, which averages the landmarks' noise down to about this."""
_LENIENCY = 4.0
"""The network has marked the outliers already. Real detectors stray further from its proposal than they jitter."""
_PRIOR = PosePrior(lasting=4.0)
_SMOOTHING = 4.0
"""What the user's strength of 1 stands for."""
_GAIT_ERROR, _GAIT_SHARE = 0.008, 0.1
"""In metres a step, and as a share of the speed."""
_FOLLOW_WINDOW, _RISE_WINDOW = 15, 7
"""The steps over which a camera's place is averaged, and over which a body rises out of the floor."""
_TRIPOD, _FOLLOWING = (0.015, 0.005), (3.0, 1.0)
"""How far a camera may seem to move on a frame: in metres, and as a share of the distance."""
_UNSEEN = (0.04, 0.05)
"""Likewise, how far a tripod can seem to have moved and still be given as standing still."""
_FLOOR_TOLERANCE, _SINKING = 0.008, 0.005
"""In metres."""
_ON_FEET, _DOWN = 1, 2
"""Iterations."""
_HIDDEN, _STANDING_SPEED = 0.3, 0.3
"""A landmark's weight, and metres a second."""
_QUIET_SECONDS = 4
"""Legs that are not seen take their mean pose over this time."""
_LEG_BONES = BODY.in_groups("left_leg", "right_leg")


def likely_contacts(
    proposal: Proposal, camera: Camera, landmarks: Landmarks, clock: Clock
) -> tuple[Proposal, np.ndarray, np.ndarray]:
    """The proposal with quiet legs where they are not seen; which supports (T, K) rest; and which keep still."""
    resting = steady(moving_mean(proposal.resting, 3) > _RESTING_ODDS)
    odds = moving_mean(proposal.planted, 3)
    planted = steady((resting & (odds > _RESTING_PLANTED_ODDS)) | (IS_FOOT & (odds > _PLANTED_ODDS)))
    # Someone who is cut off above the feet, and goes nowhere, stands still on them.
    second = odd_window(1, clock.fps)
    are_hidden = moving_mean(landmarks.named(both_sides("ankle")).weights.max(1) < _HIDDEN, second) > 0.8
    places = proposal.in_view(camera)[0].root if are_hidden.any() else 0 * proposal.velocity
    places = moving_mean(places, second)
    by_picture = np.diff(places, axis=0, prepend=places[:1])
    speeds = [rotations.norm(moving_mean(each, 2 * second + 1)) for each in (proposal.velocity, by_picture)]
    stays = np.minimum(*speeds) * clock.fps < _STANDING_SPEED
    stands = are_hidden & stays & (moving_mean(resting[:, ~IS_FOOT].any(1), second) < 0.5)
    if stands.any():
        wxyz, legs = proposal.wxyz.copy(), rotations.continuous(proposal.wxyz[:, _LEG_BONES])
        usual = rotations.normalised(
            moving_mean(legs * stands[:, None, None] + 1e-6 * legs, _QUIET_SECONDS * second + 1)
        )
        wxyz[:, _LEG_BONES] = rotations.slerp(legs, usual, moving_mean(stands, second)[:, None])
        proposal = replace(proposal, wxyz=wxyz, velocity=proposal.velocity * ~stands[:, None])
        for contacts in (resting, planted):
            contacts[:, support_columns("heel", "toe")] |= stands[:, None]
    hangs = on_hands(landmarks, clock.fps)
    resting[hangs], planted[hangs] = resting[hangs] & ~IS_FOOT, planted[hangs] & ~IS_FOOT
    planted[:, support_columns("hand")] |= hangs[:, None]
    return proposal, resting, planted & ~clock.shortened[:, None]


def bodily_terms(
    motion: Motion, resting: np.ndarray, planted: np.ndarray, ground: np.ndarray, clock: Clock, height: float | None
) -> list[Term]:
    """What holds of any body, whoever sees it. `ground` (T,) is the floor's level, and `height` the person's."""
    size = height / float(standing_height(motion.lengths[0])) if height else 1
    return [
        Floor(resting, motion.lengths @ RADII + ground[:, None], _FLOOR_TOLERANCE),
        Flat(resting),
        Planted(planted),
        Flight(falls(motion.joints(), (resting | planted).any(1) | clock.shortened, clock.fps, size)),
        Collision(),
    ]


def settled(motion: Motion, planted: np.ndarray, ground: np.ndarray) -> tuple[Motion, np.ndarray]:
    """A fitted motion without what the fit's last step may leave, and the supports (T, K) that did stay planted."""
    # A palm that comes to rest may have been turned over in a frame, and a part may be a little under the floor.
    motion = replace(motion, wxyz=without_flips(motion.wxyz))
    supports = motion.joints(SUPPORT_POINTS)
    lowest = (supports @ UP - motion.lengths @ RADII).min(1)
    rise = envelope(np.maximum(ground - lowest - _SINKING, 0), _RISE_WINDOW)[:, None] * UP
    return replace(motion, root=motion.root + rise), without_slips(planted, supports)


def grounded(
    proposal: Proposal, camera: Camera, landmarks: Landmarks, orders: np.ndarray, clock: Clock, hints: Hints, fit: Fit
) -> Solution:
    """All have a row for each step of the clock. `camera` is at the origin, with the network's lens."""
    proposal, resting, planted = likely_contacts(
        replace(proposal, wxyz=without_flips(proposal.wxyz)), camera, landmarks, clock
    )
    placed = in_world(proposal, camera, clock, planted, hints)
    placed, ground = on_ground(placed, resting, proposal.balanced, clock.fps, hints, fit)
    motion, camera, steps = placed.motion, placed.camera, placed.steps
    depth = camera.view(motion.root[:, None])[:, 0, 2]
    terms: list[Term] = [
        reprojection(landmarks, _NOISE_SHARE * proposal.noise, hints.fidelity, _LENIENCY),
        _PRIOR,
        Distance(depth, DEPTH_SHARE),
        Smoothness(_SMOOTHING * hints.smoothing, clock.fps),
        Gait(steps, ~clock.shortened / (_GAIT_ERROR + _GAIT_SHARE * rotations.norm(steps))),
        *bodily_terms(motion, resting, planted, ground, clock, hints.height),
    ]
    if (flips := commands(orders)).any():
        terms.append(DepthOrder(flips))
    if placed.tripod is None:
        terms.append(CameraPlace(moving_mean(camera.translation, _FOLLOW_WINDOW), *_FOLLOWING))
    else:
        terms.append(CameraPlace(placed.tripod, *_TRIPOD))
    limits = Limits(
        ("root", "camera_shift"), is_clip=True, iterations=_DOWN if resting[:, ~IS_FOOT].any() else _ON_FEET
    )
    scene = fit(Scene(motion, (camera,)), terms, limits).scene
    (motion, planted), camera = settled(scene.motion, planted, ground), scene.cameras[0]
    if placed.tripod is not None:
        shift = moving_mean(camera.translation - placed.tripod, _FOLLOW_WINDOW)
        unseen = np.array([_UNSEEN[0], _UNSEEN[0], _UNSEEN[1] * np.median(depth)])
        camera = replace(camera, translation=placed.tripod + shift - shift.clip(-unseen, unseen))
    solution = moved(Solution(motion, camera, proposal.error, planted), np.eye(3), -motion.root[0] * (1, 1, 0))
    return kept_in_place(solution, clock.fps) if hints.in_place else solution
