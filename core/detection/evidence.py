"""What the solver is told of a figure: landmarks, and how far to trust each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..body.frames import Frames
from ..body.landmarks import Landmarks
from ..storage import PRESETS, load_arrays
from .hand_evidence import with_hand_evidence
from .sighting import MIRRORED_POINTS, NAMES, Sighting

ERROR_AT_FULL_WEIGHT = 0.019
"""Metres. A point's weight is this over its typical error, and at most 1. The lifter's networks are trained on that."""
ERRORS_FILE, ERRORS_KIND, ERRORS_VERSION = PRESETS / "models" / "detector_errors.npz", "model of the detector", 1
_WHICH = np.maximum(np.eye(len(NAMES)), np.eye(len(NAMES))[MIRRORED_POINTS[: len(NAMES)]])  # both sides alike


@dataclass(frozen=True)
class Detected(Frames):
    landmarks: Landmarks
    """A row for every picture or frame. Where nobody was found, all its weights are 0."""
    labels: tuple[str, ...] = ()
    """For a folder of stills, each file's stem."""
    notes: tuple[str, ...] = ()
    """Lines to show the user."""


@cache
def fitted_errors() -> dict[str, np.ndarray]:
    """What training has measured of the detector."""
    return load_arrays(ERRORS_FILE, ERRORS_KIND, ERRORS_VERSION)


def clues(figure: Sighting) -> np.ndarray:
    """(N, 2 + N) what tells the log of each point's error: its sharpness, its visibility, and which point it is."""
    return np.column_stack([figure.sharpness[: len(NAMES)], figure.visibility[: len(NAMES)], _WHICH])


def evidence(figure: Sighting | None) -> np.ndarray:
    """(N, 3) x, y and weight of each of `NAMES`."""
    if figure is None:
        return np.zeros((len(NAMES), 3), np.float32)
    error = np.exp(clues(figure) @ fitted_errors()["calibration"])
    weights = np.minimum(ERROR_AT_FULL_WEIGHT / error, 1) * figure.inside[: len(NAMES)]
    return np.column_stack([figure.points[: len(NAMES)], weights]).astype(np.float32)


def assembled(
    rows: Sequence[np.ndarray],
    size: tuple[int, int] | None,
    frames: Sequence[int] = (1,),
    fps: float | None = None,
    hands: Sequence[np.ndarray] = (),
) -> Detected:
    """From rows of `evidence`, and of `hand_evidence`."""
    marks = np.array(rows, float)
    landmarks = Landmarks.from_points(NAMES, marks[..., :2], marks[..., 2], np.array(frames), fps, size, "surface")
    return Detected(with_hand_evidence(landmarks, np.array(hands)) if hands else landmarks)
