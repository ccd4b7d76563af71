"""The joints CSV: a row for each input row, in metres, in camera space."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..body.hand_skeleton import FINGER_LANDMARKS
from ..body.vocabulary import JOINT_NAMES, both_sides
from .number_text import write_numbers

_WRISTS = [JOINT_NAMES.index(name) for name in both_sides("wrist")]


def write_joints(path: Path, frames: np.ndarray, joints: np.ndarray, hands: np.ndarray | None = None) -> None:
    """Write frame numbers (R,), `JOINT_NAMES` (R, 18, 3), and perhaps hands (R, 2, 21, 3). NaN is an empty cell."""
    names = JOINT_NAMES
    if hands is not None:
        names, joints = names + FINGER_LANDMARKS, np.hstack([joints, hands[:, :, 1:].reshape(len(hands), -1, 3)])
        joints[:, _WRISTS] = np.where(np.isnan(joints[:, _WRISTS]), hands[:, :, 0], joints[:, _WRISTS])
    header = ["frame", *(f"{name}_{axis}" for name in names for axis in "xyz")]
    write_numbers(path, header, [(frames, 0), (joints, 5)])
