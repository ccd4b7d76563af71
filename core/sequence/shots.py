"""Cuts a sequence into shots, and lays each on an even clock."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.landmarks import Landmarks
from ..body.skeleton import mirrored_name

LONGEST_GAP = 14
"""A longer absence is shortened to this many steps on the clock, and stretched out again afterwards."""
_WITNESSES = 4
_CUT_JUMP, _CUT_CONTRAST = 0.55, 4.0
_CUT_ZOOM, _SURE, _BRISK = 1.3, 0.6, 20.0
"""A ratio of sizes that no one step gives; a mean confidence; and frames a second at which no body outruns them."""


def _jumps(landmarks: Landmarks, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The typical landmark's move between two rows, over the figure's spread; exchanged sides do not count."""
    spread = landmarks.centre_and_spread()[1]
    swapped = landmarks.named(tuple(map(mirrored_name, landmarks.names)))
    moves = []
    for other in (landmarks, swapped):
        both = (landmarks.weights[before] > 0) & (other.weights[after] > 0)
        ranked = np.sort(np.where(both, rotations.norm(landmarks.points[before] - other.points[after]), np.inf), 1)
        moves.append(ranked[np.arange(len(before)), both.sum(1) // 2])
    return np.nan_to_num(np.minimum(*moves), posinf=0) / np.minimum(spread[before], spread[after])


def _caution(pair: Landmarks) -> float:
    """A figure that keeps its place and size may only be read anew, by a detector in doubt or after a long frame."""
    centres, spreads = pair.centre_and_spread()
    if rotations.norm(centres[1] - centres[0]) > _CUT_JUMP * spreads.min() or spreads.max() > _CUT_ZOOM * spreads.min():
        return 1.0
    confidence = pair.weights.sum(1) / (pair.weights > 0).sum(1)
    return float(max(_SURE / confidence.min(), 1) * max(_BRISK / (pair.fps or _BRISK), 1))


def find_shots(landmarks: Landmarks) -> np.ndarray:
    """(F,) a number that rises wherever the figure jumps, far more than it moves before and after, and stays there."""
    rows, last = np.arange(1, len(landmarks)), len(landmarks) - 1
    jumps = _jumps(landmarks, rows - 1, rows)
    # After a gap the person may have walked there.
    speeds = jumps / np.diff(landmarks.frames)
    is_cut = np.zeros(len(landmarks), bool)
    for row in rows[speeds * np.median(np.diff(landmarks.frames)) > _CUT_JUMP] if last else ():
        around = np.delete(speeds[max(row - 1 - _WITNESSES, 0) : row + _WITNESSES], min(row - 1, _WITNESSES))
        if _WITNESSES <= row <= last + 1 - _WITNESSES and speeds[row - 1] > _CUT_CONTRAST * np.median(around):
            near = landmarks[row - _WITNESSES : row + _WITNESSES]
            earlier, later = np.divmod(np.arange(_WITNESSES**2), _WITNESSES)
            is_cut[row] = _jumps(near, earlier, later + _WITNESSES).min() > 0.8 * _CUT_JUMP * _caution(
                landmarks[row - 1 : row + 1]
            )
    return np.cumsum(is_cut)


@dataclass(frozen=True)
class Clock:
    """Even steps through one shot."""

    fps: float
    frames: np.ndarray
    """The source's frame numbers that have landmarks."""
    places: np.ndarray
    """Where each of those falls, in steps."""
    shortened: np.ndarray
    """(steps,) inside a gap that was shortened."""

    @classmethod
    def near(cls, fps: float, landmarks: Landmarks) -> Clock:
        """The clock nearest to `fps` that is a whole multiple or fraction of the source's."""
        assert landmarks.fps is not None
        ratio = fps / landmarks.fps
        steps_a_frame = round(ratio) if ratio >= 1 else 1 / round(1 / ratio)
        gaps = np.diff(landmarks.frames) * steps_a_frame
        places = np.concatenate([[0], np.minimum(gaps, LONGEST_GAP).cumsum()])
        steps = np.arange(round(places[-1]) + 1)
        shortened = np.append(gaps > LONGEST_GAP, False)[np.searchsorted(places, steps, "right") - 1]
        return cls(landmarks.fps * steps_a_frame, landmarks.frames, places, shortened)

    @property
    def steps(self) -> np.ndarray:
        return np.arange(len(self.shortened))

    def place(self, frames: np.ndarray) -> np.ndarray:
        return np.interp(frames, self.frames, self.places)

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """For each step the nearest row, and whether that row falls on the step."""
        nearest = np.interp(self.steps, self.places, np.arange(len(self.places))).round().astype(int)
        return nearest, np.abs(self.places[nearest] - self.steps) < 0.501

    def landmarks(self, source: Landmarks) -> Landmarks:
        """One row a step, with every landmark hidden in a gap."""
        rows, is_on_step = self.rows()
        chosen = source[rows]
        return replace(chosen, weights=chosen.weights * is_on_step[:, None], frames=self.steps, fps=self.fps)
