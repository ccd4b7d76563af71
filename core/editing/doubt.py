"""Where the solver is unsure of a clip."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from ..body.vocabulary import JOINT_NAMES, MAIN_LANDMARKS
from ..sequence.smoothing import moving_mean, odd_window

_ERRORS = (0.1, 0.26)
"""In metres, the likely error of the worst joint at which doubt begins, and at which it is whole."""
_MISFIT_SHARE, _STRAY = 0.5, 0.15
"""How much a lasting distance from a landmark adds to that, and the most that one frame's counts for in metres."""
_LASTING, _OUT_OF_SIGHT = 0.23, 2.0
"""In seconds. A joint that is not seen for that long is out of the picture, and no edit would mend it."""
_BLIND = (0.04, 0.15)
"""In seconds from the nearest frame in which the person is seen: where doubt begins, and where it is whole."""
_MAIN = [JOINT_NAMES.index(name) for name in MAIN_LANDMARKS]


def _blind_seconds(landmarks: Landmarks) -> np.ndarray:
    """(F,) how far each frame is from one that has enough landmarks."""
    times = landmarks.frames / (landmarks.fps or 1)
    seen = np.concatenate([[-np.inf], times[landmarks.solvable()], [np.inf]])
    after = seen.searchsorted(times)
    return np.minimum(seen[after] - times, times - seen[after - 1])


def doubt(solution: Solution, landmarks: Landmarks) -> np.ndarray:
    """(F,) from 0 to 1, by the network's own estimate of its error and by how far the pose is from the landmarks."""
    seen, camera, fps = landmarks.named(MAIN_LANDMARKS), solution.camera, landmarks.fps or 1
    pixels = rotations.norm(camera.project(solution.motion.marks(MAIN_LANDMARKS)) - seen.points) * seen.weights
    metres = pixels * camera.view(solution.motion.root[:, None])[..., 2] / camera.focal[:, None]
    is_in_sight = moving_mean(seen.weights, odd_window(_OUT_OF_SIGHT, fps)) > 0
    expected = 0 * metres if solution.uncertainty is None else solution.uncertainty[:, _MAIN] * is_in_sight
    errors = expected.max(1) + _MISFIT_SHARE * moving_mean(metres.clip(max=_STRAY), odd_window(_LASTING, fps)).max(1)
    of_pose = np.interp(moving_mean(errors, odd_window(_LASTING, fps)), _ERRORS, (0, 1))
    return np.maximum(of_pose, np.interp(_blind_seconds(seen), _BLIND, (0, 1)))
