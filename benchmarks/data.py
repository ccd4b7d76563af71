"""The motion capture, samples and ground truth that benchmarks measure on. Only the examples are the project's."""

from __future__ import annotations

import os
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "examples"


def data_path(*parts: str) -> Path:
    if not os.environ.get("POSE_LIFT_DATA"):
        raise SystemExit("set POSE_LIFT_DATA to the data folder")
    return Path(os.environ["POSE_LIFT_DATA"], *parts)
