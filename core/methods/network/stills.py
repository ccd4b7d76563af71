"""The default method on single pictures: propose, fit, and look for other readings."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.landmarks import Landmarks
from ...body.placement import stand_upright
from ...body.skeleton import BONE_NAMES
from ...body.solution import Hints, Solution
from ...body.vocabulary import LANDMARK_NAMES, SEGMENT_NAMES
from ...library.prior import Prior
from .proposal import Proposal, propose
from .refining import CERTAIN, Fit, segment_sines
from .warm_start import Start

_FLIPPABLE = np.array([index for index, name in enumerate(SEGMENT_NAMES) if not name.endswith("foot")])
_DISTINCT = 0.08
"""Two poses differ when some joint, seen from the pelvis, is this many metres apart."""


def lens(proposal: Proposal, landmarks: Landmarks, centre: np.ndarray) -> np.ndarray:
    """(F,) the focal length that the proposal's perspective implies, kept from being a fish-eye's."""
    widest = np.maximum(0.35 * max(landmarks.image_size or (0,)), 1.26 * rotations.norm(proposal.pelvis - centre))
    return np.maximum(proposal.scale * proposal.depth, widest)


def _lift(
    landmarks: Landmarks, orders: np.ndarray, hints: Hints, prior: Prior, start: Start | None
) -> tuple[Solution, np.ndarray, np.ndarray]:
    """The solution, the log odds (F, K) that each segment points towards the camera, and the fit's cost (F,)."""
    count = len(landmarks)
    focal = None if hints.focal is None else np.full(count, hints.focal)
    centre, beliefs = landmarks.principal_point(), orders
    if start:
        focal, centre, beliefs = start.camera.focal, start.camera.centre, start.depth_orders(orders)
    stated_noise = 0.035 if hints.fidelity < 0.25 else 0.002 if hints.fidelity > 0.9 else 0.0
    proposal = propose(landmarks, beliefs, focal, hints.lengths, stated_noise)
    if prior.library:
        from .style import Matches

        matches = Matches.of(proposal, landmarks, prior.poses())
        beliefs = np.where(beliefs, beliefs, matches.depth_orders(proposal))
        proposal = matches.pulled(propose(landmarks, beliefs, focal, hints.lengths, stated_noise))
    camera = Camera.at_origin(lens(proposal, landmarks, centre) if focal is None else focal, centre)
    motion, from_ray = proposal.in_view(camera)
    if start:
        motion = start.blended(motion, orders, hints)
    motion, cost = Fit(motion, landmarks, camera, proposal.noise, orders, hints, leniency=4 if start else 1).solved()
    if start and hints.camera is not None:
        solution = start.in_its_world(motion)
    else:
        solution = stand_upright(motion, camera, rotations.apply(from_ray, proposal.up))
    return replace(solution, uncertainty=proposal.error), proposal.towards, cost


def _start(landmarks: Landmarks, orders: np.ndarray, hints: Hints, prior: Prior) -> Start | None:
    """The hints' starting pose under their camera or, if that is missing or has another lens, turned to the picture."""
    if hints.start is None:
        return None
    if hints.camera is not None and hints.camera.nominal_depth is None:
        return Start.seen(hints.start, hints.camera, landmarks, hints.focal)
    cold = _lift(landmarks, orders, replace(hints, start=None, camera=None, locked=frozenset()), prior, None)[0]
    rotation, scale, _ = rotations.procrustes(hints.start.joints(), cold.joints_in_view())
    root = cold.joints_in_view()[:, 0] / scale[:, None]
    camera = replace(cold.camera, rotation=rotation, translation=root - rotations.apply(rotation, hints.start.root))
    in_view = hints.start.moved(camera.rotation, camera.translation)
    rigid = Hints(locked=frozenset(BONE_NAMES[1:]), lengths=in_view.lengths[0], fidelity=0.7)
    placed, _ = Fit(
        in_view, landmarks, camera, np.full((len(landmarks), len(LANDMARK_NAMES)), 0.01), 0 * orders, rigid
    ).solved()
    rotation = rotations.to_matrix(rotations.multiply(placed.wxyz[:, 0], rotations.inverse(hints.start.wxyz[:, 0])))
    camera = replace(camera, rotation=rotation, translation=placed.root - rotations.apply(rotation, hints.start.root))
    return Start.seen(hints.start, camera, landmarks, None)


def solve_stills(landmarks: Landmarks, orders: np.ndarray, hints: Hints, prior: Prior) -> Solution:
    """Each row on its own. `orders` is the table of the hints' depth orders."""
    landmarks = landmarks.without_unseen()
    start = _start(landmarks, orders, hints, prior)
    best, towards, cost = _lift(landmarks, orders, hints, prior, start)
    if not hints.alternatives:
        return best
    # A candidate reverses one segment in depth, and lets the network settle the rest around it.
    count, flips = len(landmarks), len(_FLIPPABLE)
    rows = np.repeat(np.arange(count), flips)
    flipped = np.arange(len(rows)), np.tile(_FLIPPABLE, count)
    reverse = np.where(segment_sines(best.joints_in_view())[rows][flipped] > 0, -1.0, 1.0)
    tried, is_commanded = orders[rows], np.abs(orders[rows][flipped]) >= CERTAIN
    tried[flipped] = np.where(is_commanded, tried[flipped], reverse)
    candidates, _, costs = _lift(landmarks[rows], tried, hints, prior, start and start[rows])
    log_chance = -np.logaddexp(0, -reverse * towards[rows][flipped]) - np.maximum(costs - cost[rows], 0) / 10
    return replace(
        best, alternatives=_most_telling(best, candidates, log_chance.reshape(count, flips), hints.alternatives)
    )


def _most_telling(best: Solution, candidates: Solution, log_chance: np.ndarray, wanted: int) -> tuple[Solution, ...]:
    """Greedily, the candidates that are both likely and far from those chosen before."""

    def shapes(solution: Solution) -> np.ndarray:
        joints = solution.joints_in_view()
        return (joints - joints[:, :1]).reshape(len(best), -1, *joints.shape[1:])

    options, latest, rows = shapes(candidates), shapes(best), np.arange(len(best))
    farthest, mean = np.full(log_chance.shape, np.inf), np.full(log_chance.shape, np.inf)
    chosen = []
    for _ in range(min(wanted, log_chance.shape[1])):
        apart = rotations.norm(options - latest)
        farthest, mean = np.minimum(farthest, apart.max(-1)), np.minimum(mean, apart.mean(-1))
        if not (farthest > _DISTINCT).any():
            break
        pick = (log_chance + np.log(mean + 1e-9) + 100 * (farthest > _DISTINCT)).argmax(1)
        chosen.append(candidates[rows * log_chance.shape[1] + pick])
        latest = options[rows, pick][:, None]
    return tuple(chosen)
