"""The default method: a network proposes each pose, and a kinematic fit refines it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import chunks
from ...body.landmarks import Landmarks
from ...body.solution import Hints, Solution
from ...editing.table import EditTable
from ...fit import problem
from ...library.prior import Prior
from ...threads import in_chunks
from .evidence import Fit
from .proposal import depth_order_table, lens, propose
from .stills import Stills

_CHUNK, _CHUNK_WITH_OTHERS = 512, 256


def solve(landmarks: Landmarks, hints: Hints, prior: Prior, fit: Fit = problem.fit) -> Solution:
    """Lift stills one by one, or a sequence as a whole."""
    orders = depth_order_table(hints, len(landmarks))
    if landmarks.is_sequence:
        from .clips import solve_sequence

        return solve_sequence(landmarks, orders, hints, prior, fit)

    def stills(rows: slice) -> Solution:
        edits = EditTable.of(hints.edits, landmarks.frames[rows]) if hints.edits else None
        solver = Stills(hints.of_rows(rows), prior, fit)
        return solver.solve(landmarks[rows], edits.ordered(orders[rows]) if edits else orders[rows], edits)

    parts = in_chunks(stills, len(landmarks), _CHUNK_WITH_OTHERS if hints.alternatives else _CHUNK)
    if len(parts) == 1:
        return parts[0]
    others = zip(*(part.alternatives for part in parts), strict=False)
    return replace(Solution.concatenate(parts), alternatives=tuple(map(Solution.concatenate, others)))


def misfit(landmarks: Landmarks) -> np.ndarray:
    """(F,) how far the landmarks are from the picture of the likeliest body: rms distance over their spread."""
    result = np.empty(len(landmarks))
    for rows in chunks(len(landmarks), _CHUNK):
        part = replace(landmarks[rows], fps=None)
        proposal = propose(part, depth_order_table(Hints(), len(part)))
        centre = part.principal_point()
        camera = Camera.at_origin(lens(proposal, part, centre), centre)
        offsets = camera.project(proposal.in_view(camera)[0].marks(part.names)) - part.points
        mean_square = rotations.dot(part.weights, rotations.dot(offsets, offsets)) / part.weights.sum(1)
        result[rows] = np.sqrt(mean_square) / part.centre_and_spread()[1]
    return result
