"""The default method on a sequence: one body, one camera a shot, and feet that stay where they are put."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import chunks
from ...body.horizon import horizon_of, turned_camera, turned_picture, without_roll
from ...body.landmarks import Landmarks
from ...body.solution import Hints, Solution
from ...library.prior import Prior
from ...sequence.shot_by_shot import solve_in_shots
from ...sequence.shots import Clock
from ...sequence.smoothing import moving_mean
from ...threads import mapped
from .coding import FRAMING_WINDOWS, NOMINAL_FPS
from .evidence import Fit
from .grounding import grounded
from .layers import reach
from .proposal import Proposal, lens, propose

_CHUNK = 1024
_USUAL_LENS, _USUAL_SHARE = 0.8, 0.15
"""A phone's focal length over the picture's longer side, and how much that counts beside the body's perspective."""
_ROLLED, _MOVING = 8.0, 0.15
"""In degrees, and as a share of the figure's spread."""


@dataclass(frozen=True)
class Shot:
    clock: Clock
    landmarks: Landmarks
    """One row a step."""
    orders: np.ndarray
    framing: tuple[np.ndarray, np.ndarray]
    horizon: float = 0.0
    """The roll that has been taken out of the landmarks."""

    @classmethod
    def of(cls, clock: Clock, source: Landmarks, orders: np.ndarray) -> Shot:
        centre, spread = source.centre_and_spread()
        x, y, size = (np.interp(clock.steps, clock.places, values) for values in (*centre.T, spread))
        framing = moving_mean(np.column_stack([x, y]), FRAMING_WINDOWS[0]), moving_mean(size, FRAMING_WINDOWS[1])
        return cls(clock, clock.landmarks(source).without_unseen(), orders[clock.rows()[0]], framing)

    def proposed(self, hints: Hints, centre: np.ndarray) -> tuple[Shot, Proposal]:
        """A shot from a rolled camera is turned level and proposed again, as the network knows level ones best."""
        proposal = self._proposal(hints.focal, hints.lengths)
        up = rotations.normalised(proposal.up.mean(0))
        horizon = float(horizon_of(up))
        if hints.horizon is not None or abs(horizon) * np.hypot(*up[:2]) < _ROLLED:
            return self, proposal
        if not self._moves():
            return self, replace(proposal, up=without_roll(proposal.up))
        centres = np.broadcast_to(centre, (len(self.orders), 2))
        middle = (self.framing[0] - centre) @ rotations.about_z(np.radians(horizon))[:2, :2] + centre
        landmarks = turned_picture(self.landmarks, -horizon, centres)
        level = replace(self, landmarks=landmarks, framing=(middle, self.framing[1]), horizon=horizon)
        return level, level._proposal(hints.focal, hints.lengths)

    def _moves(self) -> bool:
        """A pose that is only held shows no roll, however odd it looks."""
        seen = self.landmarks.weights[..., None] > 0
        places: np.ndarray = np.ma.masked_array(self.landmarks.points, ~np.repeat(seen, 2, -1))
        return bool(places.std(0).max() > _MOVING * np.median(self.framing[1]))

    def _proposal(self, focal: float | None, lengths: np.ndarray | None) -> Proposal:
        """In overlapping pieces that give the same result as one pass."""
        margin = reach("sequences") + 1

        def piece(rows: slice) -> Proposal:
            wide = slice(max(rows.start - margin, 0), rows.stop + margin)
            focals = None if focal is None else np.full(len(self.orders[wide]), focal)
            framing = self.framing[0][wide], self.framing[1][wide]
            found = propose(self.landmarks[wide], self.orders[wide], focals, lengths, framing=framing)
            return found[rows.start - wide.start : rows.stop - wide.start]

        # Each is copied as it comes: memory that another thread took would serve nothing else afterwards.
        pieces = mapped(piece, chunks(len(self.orders), _CHUNK), 4)
        return Proposal.concatenate([each[np.arange(len(each))] for each in pieces])


def solve_sequence(landmarks: Landmarks, orders: np.ndarray, hints: Hints, prior: Prior, fit: Fit) -> Solution:
    """`orders` is the table of the hints' depth orders."""

    def solve(shots: list[tuple[Clock, np.ndarray]]) -> list[Solution]:
        laid = [Shot.of(clock, landmarks[rows], orders[rows]) for clock, rows in shots]
        return _solve_shots(laid, landmarks.principal_point()[0], hints, prior, fit)

    return solve_in_shots(landmarks, NOMINAL_FPS, solve)


def likely_focal(proposal: Proposal, landmarks: Landmarks, centre: np.ndarray) -> float:
    found = float(np.median(lens(proposal, landmarks, centre)))
    usual = _USUAL_LENS * max(landmarks.image_size) if landmarks.image_size else found
    return found * (usual / found) ** _USUAL_SHARE


def _solve_shots(laid: list[Shot], centre: np.ndarray, hints: Hints, prior: Prior, fit: Fit) -> list[Solution]:
    proposed = [shot.proposed(hints, centre) for shot in laid]
    lengths = np.median(np.concatenate([proposal.lengths for _, proposal in proposed]), 0)
    solutions = []
    while proposed:
        shot, proposal = proposed.pop(0)
        focal = hints.focal or likely_focal(proposal, shot.landmarks, centre)
        proposal = replace(proposal, lengths=np.broadcast_to(lengths, proposal.lengths.shape))
        if prior.library:
            from .style import pulled_along_time

            proposal = pulled_along_time(proposal, shot.landmarks, prior.poses())
        camera = Camera.at_origin(np.full(len(proposal), focal), centre)
        solution = grounded(proposal, camera, shot.landmarks, shot.orders, shot.clock, hints, fit)
        solutions.append(replace(solution, camera=turned_camera(solution.camera, shot.horizon, centre)))
    return solutions
