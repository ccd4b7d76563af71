"""What a few drags in depth buy: python -m pose_lift.benchmarks.edited_stills."""

from __future__ import annotations

import numpy as np

from ..core.body.edits import Depth
from ..core.body.landmarks import Landmarks
from ..core.body.solution import Hints, Solution
from ..core.body.vocabulary import JOINT_NAMES
from ..core.lifting import solve
from .report import ResultTable
from .solver_tracks import MAIN, STILL_TRACKS, aligned_errors, pictures


def _depths(joints: np.ndarray) -> np.ndarray:
    return joints[:, MAIN, 2] - joints[:, :1, 2]


def dragged(landmarks: Landmarks, truth: np.ndarray, drags: int, is_warm: bool = False) -> list[Solution]:
    """A simulated user drags the joint whose depth is most wrong to its true depth, again and again."""
    solutions, edits = [solve(landmarks)], list[Depth]()
    for _ in range(drags):
        last = solutions[-1]
        worst = np.abs(_depths(last.joints_in_view()) - _depths(truth)).argmax(1)
        for frame, joint, depths in zip(landmarks.frames.tolist(), worst, _depths(truth), strict=True):
            edits.append(Depth(JOINT_NAMES[MAIN[joint]], depths[joint], frames=(frame, frame)))
        warm = Hints(start=last.motion, camera=last.camera, edits=tuple(edits))
        solutions.append(solve(landmarks, warm if is_warm else Hints(edits=warm.edits)))
    return solutions


def drag_table(tracks: tuple[str, ...] = STILL_TRACKS) -> ResultTable:
    rows: dict[str, list[float | None]] = {}
    for track in tracks:
        landmarks, truth = pictures(track)
        solutions = [*dragged(landmarks, truth, 3), dragged(landmarks, truth, 3, is_warm=True)[-1]]
        rows[track] = [aligned_errors(solution, truth).mean() for solution in solutions]
    columns = ("no help", "one drag", "two drags", "three drags", "three, each from the last pose")
    return ResultTable("Drags in depth", "pa_mm.", "track", columns, dict(rows))


if __name__ == "__main__":
    print(drag_table().markdown())
