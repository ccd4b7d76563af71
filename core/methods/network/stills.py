"""The default method on single pictures: propose, fit, and look for other readings."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.placement import UP, lowest_height, shifted, stand_upright
from ...body.skeleton import BONE_NAMES
from ...body.solution import Hints, Solution
from ...editing.readings import implied_orders
from ...editing.table import EditTable
from ...fit.parameters import Limits, Scene
from ...fit.terms.depth_order import segment_sines
from ...library.prior import Prior
from .alternatives import most_telling, reversals
from .evidence import CERTAIN, RESTING, Fit, reprojection
from .proposal import lens, propose
from .refining import Guess, refined
from .sitting import seated
from .warm_start import Start

_STATED_NOISE = (0.035, 0.002)
"""In metres, what the network is told of the landmarks at the lowest fidelities and at the highest."""
_ALIGNING = Limits(("camera_turn", "camera_shift"), locked=frozenset(BONE_NAMES), iterations=5)


def in_world_of(start: Start, in_view: Motion, edits: EditTable | None, hints: Hints) -> Solution:
    solution = start.in_its_world(in_view)
    if not (edits and hints.on_floor):
        return solution
    # The fit may have met an edit by moving the floor.
    return shifted(solution, -(lowest_height(solution.motion) * edits.shapes())[:, None] * UP)


@dataclass(frozen=True)
class Stills:
    hints: Hints
    prior: Prior
    fit: Fit

    def solve(self, landmarks: Landmarks, orders: np.ndarray, edits: EditTable | None = None) -> Solution:
        """Each row on its own. `orders` is the table of the depth orders that the hints and edits give."""
        landmarks = landmarks.without_unseen()
        start = self._start(landmarks, orders)
        best, towards, cost = self._lift(landmarks, orders, start, edits)
        if not self.hints.alternatives:
            return best
        # A candidate reverses some segments in depth, and lets the network settle the rest around them.
        reverse = np.where(segment_sines(best.joints_in_view()) > 0, -1.0, 1.0)
        prices = np.logaddexp(0, -reverse * towards)
        chosen = reversals(prices) & (np.abs(orders) < CERTAIN)[:, None]
        rows = np.repeat(np.arange(len(landmarks)), chosen.shape[1])
        tried = np.where(chosen, reverse[:, None], orders[:, None]).reshape(len(rows), -1)
        candidates, _, costs = self._lift(landmarks[rows], tried, start and start[rows], edits and edits[rows])
        misfits = (costs - cost[rows]).reshape(chosen.shape[:2])
        others = most_telling(best, candidates, (chosen * prices[:, None]).sum(2), misfits, self.hints.alternatives)
        return replace(best, alternatives=others)

    def _lift(
        self, landmarks: Landmarks, orders: np.ndarray, start: Start | None, edits: EditTable | None = None
    ) -> tuple[Solution, np.ndarray, np.ndarray]:
        """The solution, the log odds (F, K) that each segment points towards the camera, and the fit's cost (F,)."""
        hints = self.hints
        focal = None if hints.focal is None else np.full(len(landmarks), hints.focal)
        centre, beliefs, read = landmarks.principal_point(), orders, orders
        if start:
            read = implied_orders(edits, orders, start.in_view) if edits else orders
            focal, centre, beliefs = start.camera.focal, start.camera.centre, start.depth_orders(read)
        stated_noise = _STATED_NOISE[0] if hints.fidelity < 0.25 else _STATED_NOISE[1] if hints.fidelity > 0.9 else 0.0
        proposal = propose(landmarks, beliefs, focal, hints.lengths, stated_noise)
        if edits and not start:
            seen = proposal.in_view(Camera.at_origin(lens(proposal, landmarks, centre), centre))[0]
            if ((beliefs := implied_orders(edits, orders, seen, proposal.towards)) != orders).any():
                proposal = propose(landmarks, beliefs, focal, hints.lengths, stated_noise)
        if self.prior.library:
            from .style import Matches

            matches = Matches.of(proposal, landmarks, self.prior.poses())
            beliefs = np.where(beliefs, beliefs, matches.depth_orders(proposal))
            proposal = matches.pulled(propose(landmarks, beliefs, focal, hints.lengths, stated_noise))
        camera = Camera.at_origin(lens(proposal, landmarks, centre) if focal is None else focal, centre)
        guess = Guess.of(proposal, camera, hints)
        if start:
            guess = start.blended(guess, read, hints)
        if edits and hints.on_floor:
            guess, landmarks = seated(guess, landmarks, edits, hints.locked)
        if edits:
            guess = replace(guess, resting=edits.resting(guess.resting))
        in_view, up, cost = refined(guess, landmarks, camera, orders, hints, self.fit, edits)
        contacts = (guess.resting > RESTING) & hints.on_floor
        keeps_world = start and hints.camera is not None
        solution = (
            in_world_of(start, in_view, edits, hints) if start and keeps_world else stand_upright(in_view, camera, up)
        )
        return replace(solution, uncertainty=proposal.error, contacts=contacts), proposal.towards, cost

    def _start(self, landmarks: Landmarks, orders: np.ndarray) -> Start | None:
        """The hints' starting pose under their camera or, if there is no such pinhole, turned to the picture."""
        hints, motion = self.hints, self.hints.start
        if motion is None:
            return None
        if hints.camera is not None and hints.camera.nominal_depth is None:
            return Start.seen(motion, hints.camera, landmarks, hints.focal)
        cold = replace(self, hints=replace(hints, start=None, camera=None, locked=frozenset()))
        found = cold._lift(landmarks, orders, None)[0]
        rotation, scale, _ = rotations.procrustes(motion.joints(), found.joints_in_view())
        root = found.joints_in_view()[:, 0] / scale[:, None]
        camera = replace(found.camera, rotation=rotation, translation=root - rotations.apply(rotation, motion.root))
        seen = reprojection(landmarks, np.full(landmarks.weights.shape, 0.01), fidelity=0.7, leniency=1)
        return Start.seen(
            motion, self.fit(Scene(motion, (camera,)), [seen], _ALIGNING).scene.cameras[0], landmarks, None
        )
