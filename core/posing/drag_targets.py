"""Where a drag aims each landmark.

A solved pose leaves a gap to each marker. Solving again from it would narrow every gap, and so move limbs that were
not touched. A drag therefore aims at the pose itself wherever a marker is still where it was.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..body.landmarks import Landmarks
from ..body.solution import Solution

Offsets = Mapping[str, Sequence[float]]
"""By landmark, the pixels from the solved skeleton's joint to the rig's own, which cannot take every pose exactly."""
Aims = Mapping[str, Sequence[float]]
"""By landmark, where its marker was (x, y) and where the solved pose had it then (x, y)."""
UNMOVED = 0.01  # pixels: markers are stored in single precision
_RUN_AWAY = 1.5
"""Times the least squared miss. Settling on the floor costs less than that."""


def aims_of(solution: Solution, landmarks: Landmarks) -> Aims:
    fitted = solution.camera.project(solution.motion.marks(landmarks.names))
    rows = zip(
        landmarks.names, np.concatenate([landmarks.points, fitted], -1)[0].tolist(), landmarks.weights[0], strict=True
    )
    return {name: row for name, row, weight in rows if weight}


def moved_markers(landmarks: Landmarks, aims: Aims) -> set[str]:
    """The markers that are new, gone or elsewhere."""
    rows = zip(landmarks.names, landmarks.points[0].tolist(), landmarks.weights[0].tolist(), strict=True)
    now = {name: complex(*point) for name, point, weight in rows if weight}
    return {name for name in now.keys() | aims.keys() if name not in now or name not in aims} | {
        name for name in now.keys() & aims.keys() if abs(now[name] - complex(*aims[name][:2])) > UNMOVED
    }


def _missed_by(solution: Solution, offsets: Offsets, landmarks: Landmarks) -> float:
    """The weighted squares of the pixels from the rig's joints to their markers."""
    joints = landmarks.named(tuple(offsets))
    shown = solution.camera.project(solution.motion.marks(joints.names)) + np.array([*offsets.values()])
    return float((joints.weights[..., None] * (shown - joints.points) ** 2).sum())


def last_close(tried: Sequence[tuple[Solution, Offsets]], landmarks: Landmarks) -> tuple[Solution, Offsets]:
    """Each correction also settles the body on the floor, but on a rig that is far from human they may run away."""
    misses = np.array([_missed_by(solution, offsets, landmarks) for solution, offsets in tried])
    return tried[np.flatnonzero(misses <= _RUN_AWAY * misses.min())[-1]]


def aimed(landmarks: Landmarks, aims: Aims, offsets: Offsets) -> Landmarks:
    """The landmarks to solve for. A marker's gap closes as it is dragged, by half of the way it has come."""
    points = landmarks.points[0]
    offset = np.array([offsets.get(name, (0, 0)) for name in landmarks.names])
    rows = np.array([aims.get(name, (0, 0, 0, 0)) for name in landmarks.names])
    gap = (rows[:, 2:] + offset - rows[:, :2]) * [[name in aims] for name in landmarks.names]
    kept = (1 - np.hypot(*(points - rows[:, :2]).T) / (2 * np.hypot(*gap.T) + 1e-9)).clip(0, 1)
    return replace(landmarks, points=(points - offset + kept[:, None] * gap) * (landmarks.weights[..., None] > 0))
