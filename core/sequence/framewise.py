"""Makes motion with a method that knows nothing of time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..body.landmarks import Landmarks
from ..body.solution import Hints, Solution
from ..fit.parameters import Limits, Scene
from ..fit.problem import fit
from ..fit.terms.pose_prior import PosePrior
from ..fit.terms.smoothness import MOVE_SPREAD, Smoothness
from .resampling import resampled
from .shot_by_shot import solve_in_shots
from .shots import Clock
from .travel import kept_in_place

_SMOOTHING = 3.0
"""Frames that were solved apart jitter, so the user's strength counts for this much."""


def solve_framewise(landmarks: Landmarks, hints: Hints, solve: Callable[[Landmarks], Solution]) -> Solution:
    """Solve the frames that can be solved, bridge the others, and smooth."""

    def solve_shot(clock: Clock, rows: np.ndarray) -> Solution:
        found = solve(landmarks[rows])
        motion, nearest = resampled(found.motion, clock.places, clock.steps)
        motion = replace(motion, lengths=np.broadcast_to(np.median(motion.lengths, 0), motion.lengths.shape))
        terms = [PosePrior(spreads={"root": MOVE_SPREAD}), Smoothness(_SMOOTHING * hints.smoothing, clock.fps)]
        motion, camera = (
            fit(Scene(motion), terms, Limits(is_clip=True, iterations=3)).scene.motion,
            found.camera[nearest],
        )
        if camera.nominal_depth is not None:
            camera = replace(camera, nominal_depth=camera.view(motion.root[:, None])[:, 0, 2])
        solution = Solution(motion, camera)
        return kept_in_place(solution, clock.fps) if hints.in_place else solution

    assert landmarks.fps is not None
    return solve_in_shots(landmarks, landmarks.fps, lambda shots: [solve_shot(*shot) for shot in shots])
