"""The motion capture, samples and ground truth that benchmarks measure on, which are not part of the project."""

from __future__ import annotations

import os
from pathlib import Path


def data_path(*parts: str) -> Path:
    if not os.environ.get("POSE_LIFT_DATA"):
        raise SystemExit("set POSE_LIFT_DATA to the data folder")
    return Path(os.environ["POSE_LIFT_DATA"], *parts)
