"""What the solver is told of a figure: landmarks, and how far to trust each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body.frames import Frames
from ..body.landmarks import Landmarks
from .sighting import NAMES, Sighting

_ERROR_AT_FULL_WEIGHT = 1.9


@dataclass(frozen=True)
class Detected(Frames):
    landmarks: Landmarks
    """A row for every picture or frame. Where nobody was found, all its weights are 0."""
    focal: float | None = None
    """In pixels, if the picture's EXIF gives it."""
    labels: tuple[str, ...] = ()
    """For a folder of stills, each file's stem."""
    notes: tuple[str, ...] = ()
    """Lines to show the user."""


def _weights(figure: Sighting) -> np.ndarray:
    """The solver's unit of error over each point's own."""
    # Regressed on renders: the median distance from the true joint, in centimetres.
    error = np.exp(3.65 - 2.34 * figure.sharpness - 0.49 * figure.visibility) - 1
    return np.minimum(_ERROR_AT_FULL_WEIGHT / error, figure.visibility.clip(0.3)) * figure.inside


def evidence(figure: Sighting | None) -> np.ndarray:
    """(N, 3) x, y and weight of each of `NAMES`."""
    marks = np.column_stack([figure.points, _weights(figure)]) if figure else np.zeros((len(NAMES), 3))
    return marks[: len(NAMES)].astype(np.float32)


def assembled(
    rows: Sequence[np.ndarray], size: tuple[int, int] | None, frames: Sequence[int] = (1,), fps: float | None = None
) -> Detected:
    """From rows of `evidence`."""
    marks = np.array(rows, float)
    landmarks = Landmarks.from_points(NAMES, marks[..., :2], marks[..., 2], np.array(frames), fps, size, "surface")
    return Detected(landmarks)
