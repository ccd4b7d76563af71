"""What the solver is told of a figure: landmarks, how far to trust each, and which way each segment points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body import rotations
from ..body.frames import Frames
from ..body.landmarks import Landmarks
from ..body.vocabulary import LANDMARK_NAMES, SEGMENT_NAMES, SEGMENTS
from .sighting import POINT_INDEX, POINT_NAMES, Sighting

NAMES = tuple(name for name in POINT_NAMES if name in LANDMARK_NAMES)
_COLUMNS = [POINT_INDEX[name] for name in NAMES]
_STAND_INS = {
    "pelvis": ("left_hip", "right_hip"),
    "chest": ("left_shoulder", "right_shoulder"),
    "neck": ("left_shoulder", "right_shoulder"),
    "head": ("left_ear", "right_ear"),
    "left_toe": ("left_big_toe",) * 2,
    "right_toe": ("right_big_toe",) * 2,
}
_ENDS = np.array([[[POINT_INDEX[n] for n in _STAND_INS.get(end, (end, end))] for end in s] for s in SEGMENTS.values()])

# How far the network's sine of each segment overstates the true one on renders, and the gain that makes it a belief.
# The gains are low because the network reads depth mostly from the same 2D points that the solver sees.
_READINGS = {
    "torso": (-0.04, 4.2),
    "head": (-0.07, 2.4),
    "shoulders": (0, 1.8),
    "hips": (0, 1.8),
    "upper_arm": (0.1, 0.65),
    "forearm": (0.11, 0.5),
    "thigh": (0.05, 1.0),
    "shin": (-0.04, 1.0),
    "foot": (0.38, 0.35),
}
_BIAS, _GAIN = np.array([_READINGS[name.removeprefix("left_").removeprefix("right_")] for name in SEGMENTS]).T
_SUREST = 0.95
_ERROR_AT_FULL_WEIGHT = 1.9


@dataclass(frozen=True)
class Detected(Frames):
    landmarks: Landmarks
    """A row for every picture or frame. Where nobody was found, all its weights are 0."""
    beliefs: np.ndarray
    """(F, S) for each of `SEGMENTS`, 2 · P(it points towards the camera) − 1."""
    focal: float | None = None
    """In pixels, if the picture's EXIF gives it."""
    labels: tuple[str, ...] = ()
    """For a folder of stills, each file's stem."""
    notes: tuple[str, ...] = ()
    """Lines to show the user."""

    @property
    def depth_orders(self) -> dict[str, np.ndarray]:
        """For `Hints`."""
        return dict(zip(SEGMENT_NAMES, self.beliefs.T, strict=True))


def _beliefs(figure: Sighting) -> np.ndarray:
    start, end = figure.world[_ENDS].mean(2).swapaxes(0, 1)
    seen = figure.inside[_ENDS].all((1, 2))
    return seen * np.tanh(_GAIN * (rotations.normalised(start - end)[:, 2] - _BIAS)).clip(-_SUREST, _SUREST)


def _weights(figure: Sighting) -> np.ndarray:
    """The solver's unit of error over each point's own."""
    # Regressed on renders: the median distance from the true joint, in centimetres.
    error = np.exp(3.65 - 2.34 * figure.sharpness - 0.49 * figure.visibility) - 1
    return np.minimum(_ERROR_AT_FULL_WEIGHT / error, figure.visibility.clip(0.3)) * figure.inside


def evidence(figure: Sighting | None) -> np.ndarray:
    """One compact row: x, y and weight of each of `NAMES`, then the beliefs."""
    if figure is None:
        return np.zeros(3 * len(NAMES) + len(SEGMENTS), np.float32)
    marks = np.column_stack([figure.points, _weights(figure)])
    return np.append(marks[_COLUMNS], _beliefs(figure)).astype(np.float32)


def assembled(
    rows: Sequence[np.ndarray], size: tuple[int, int] | None, frames: Sequence[int] = (1,), fps: float | None = None
) -> Detected:
    """From rows of `evidence`."""
    marks, beliefs = np.split(np.array(rows, float), [3 * len(NAMES)], 1)
    marks = marks.reshape(len(rows), -1, 3)
    landmarks = Landmarks.from_points(NAMES, marks[..., :2], marks[..., 2], np.array(frames), fps, size, "surface")
    return Detected(landmarks, beliefs)
