"""The default method on a sequence: one body, one camera a shot, and feet that stay where they are put."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import chunks
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.solution import Hints, Solution
from ...body.vocabulary import both_sides
from ...library.prior import Prior
from ...sequence.grounding import grounded
from ...sequence.path import Travel
from ...sequence.shot_by_shot import solve_in_shots
from ...sequence.shots import Clock
from ...sequence.smoothing import moving_mean, smoothed, smoothed_motion
from .coding import FRAMING_WINDOWS, NOMINAL_FPS
from .layers import reach
from .proposal import Proposal, propose
from .refining import Fit
from .stills import lens

_CHUNK, _FIT_CHUNK = 1024, 256
_CORRECTION_STIFFNESS = 15.0
_NOISE_SHARE = 0.4
"""Only the lasting part of a correction is kept, which averages the landmarks' noise down to about this."""
_LENIENCY = 4.0
"""The network has marked the outliers already. Real detectors stray further from its proposal than they jitter."""
_SMOOTHING = 2.0
"""What the user's strength of 1 stands for."""


@dataclass(frozen=True)
class _Shot:
    clock: Clock
    landmarks: Landmarks
    """One row a step."""
    orders: np.ndarray
    framing: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, clock: Clock, source: Landmarks, orders: np.ndarray) -> _Shot:
        centre, spread = source.centre_and_spread()
        x, y, size = (np.interp(clock.steps, clock.places, values) for values in (*centre.T, spread))
        framing = moving_mean(np.column_stack([x, y]), FRAMING_WINDOWS[0]), moving_mean(size, FRAMING_WINDOWS[1])
        return cls(clock, clock.landmarks(source), orders[clock.rows()[0]], framing)

    def proposal(self, focal: float | None, lengths: np.ndarray | None) -> Proposal:
        """In overlapping pieces that give the same result as one pass."""
        parts, margin = [], reach("sequences") + 1
        for rows in chunks(len(self.orders), _CHUNK):
            wide = slice(max(rows.start - margin, 0), rows.stop + margin)
            focals = None if focal is None else np.full(len(self.orders[wide]), focal)
            framing = self.framing[0][wide], self.framing[1][wide]
            found = propose(self.landmarks[wide], self.orders[wide], focals, lengths, framing=framing)
            parts.append(found[rows.start - wide.start : rows.stop - wide.start])
        return Proposal.concatenate(parts)

    def fitted(self, motion: Motion, proposal: Proposal, camera: Camera, hints: Hints) -> Motion:
        """Each frame is fitted to its landmarks, and the part of the correction that lasts is kept."""
        seen = self.landmarks.without_unseen()
        hints, changes = Hints(lengths=motion.lengths[0], fidelity=hints.fidelity, smoothing=hints.smoothing), []
        for rows in chunks(len(motion), _FIT_CHUNK):
            noise = _NOISE_SHARE * proposal.noise[rows]
            fit = Fit(motion[rows], seen[rows], camera[rows], noise, self.orders[rows], hints, _LENIENCY)
            body, found, _ = fit.parameters()
            changes.append(found)
        lasting = np.concatenate(changes)
        for columns in chunks(body.size, 8):
            lasting[:, columns] = smoothed(lasting[:, columns], _CORRECTION_STIFFNESS * max(hints.smoothing, 1) ** 2)
        return Motion.concatenate(
            [
                body.apply(motion[rows], lasting[rows].clip(*body.bounds(motion[rows])))
                for rows in chunks(len(motion), _CHUNK)
            ]
        )


def solve_sequence(landmarks: Landmarks, orders: np.ndarray, hints: Hints, prior: Prior) -> Solution:
    """`orders` is the table of the hints' depth orders."""

    def solve(shots: list[tuple[Clock, np.ndarray]]) -> list[Solution]:
        laid = [_Shot.of(clock, landmarks[rows], orders[rows]) for clock, rows in shots]
        return _solve_shots(laid, landmarks.principal_point()[0], hints, prior)

    return solve_in_shots(landmarks, NOMINAL_FPS, solve)


def _solve_shots(laid: list[_Shot], centre: np.ndarray, hints: Hints, prior: Prior) -> list[Solution]:
    proposals = [shot.proposal(hints.focal, hints.lengths) for shot in laid]
    lengths = np.median(np.concatenate([proposal.lengths for proposal in proposals]), 0)
    solutions = []
    for shot in laid:
        proposal = proposals.pop(0)
        focal = hints.focal or float(np.median(lens(proposal, shot.landmarks, centre)))
        proposal = replace(proposal, lengths=np.broadcast_to(lengths, proposal.lengths.shape))
        if prior.library:
            from .style import pulled_along_time

            proposal = pulled_along_time(proposal, shot.landmarks, prior.poses())
        camera = Camera.at_origin(np.full(len(proposal), focal), centre)
        motion, from_ray = proposal.in_view(camera)
        motion = smoothed_motion(
            shot.fitted(motion, proposal, camera, hints), shot.clock.fps, _SMOOTHING * hints.smoothing
        )
        travel = Travel(motion.root, rotations.apply(from_ray, proposal.velocity), ~shot.clock.shortened)
        up = rotations.normalised(rotations.apply(from_ray, proposal.up).mean(0))
        # Feet that are hardly seen may be held still, but are never sure enough to show where the ground is.
        feet_seen = shot.landmarks.named(both_sides("ankle")).weights.max(1, keepdims=True) > 0.6
        odds = np.where(feet_seen, proposal.contacts, np.minimum(proposal.contacts, 0))
        solution = grounded(motion, camera, up, travel, odds, shot.clock.fps, hints.in_place)
        solutions.append(replace(solution, uncertainty=proposal.error))
    return solutions
