"""The joints CSV: a row for each input row, in metres, in camera space."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..body.vocabulary import JOINT_NAMES
from .number_text import write_numbers


def write_joints(path: Path, frames: np.ndarray, joints: np.ndarray) -> None:
    """Write frame numbers (R,) and `JOINT_NAMES` (R, 18, 3). NaN becomes an empty cell."""
    header = ["frame", *(f"{name}_{axis}" for name in JOINT_NAMES for axis in "xyz")]
    write_numbers(path, header, [(frames, 0), (joints, 5)])
