"""A motion at other times."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.frames import chunks
from ..body.motion import Motion


def resampled(
    motion: Motion, times: np.ndarray, wanted: np.ndarray, shots: np.ndarray | None = None
) -> tuple[Motion, np.ndarray]:
    """The motion at other times, never blended across a cut, and the nearest row to each."""
    place = np.interp(wanted, times, np.arange(len(times)))
    nearest, before = place.round().astype(int), place.astype(int)
    if np.abs(place - nearest).max() < 1e-3:
        return motion[nearest], nearest
    after, share = np.minimum(before + 1, len(times) - 1), place - before
    if shots is not None:
        share = np.where(shots[before] == shots[after], share, nearest - before)

    def blended(wxyz: np.ndarray) -> np.ndarray:
        flat, result = wxyz.reshape(len(wxyz), -1, 4), np.empty((len(wanted), wxyz[0].size // 4, 4))
        for rows in chunks(len(wanted), 4096):
            result[rows] = rotations.slerp(flat[before[rows]], flat[after[rows]], share[rows, None])
        return result.reshape(len(wanted), *wxyz.shape[1:])

    hands = motion.hands and replace(motion.hands[nearest], wxyz=blended(motion.hands.wxyz))
    root = motion.root[before] + share[:, None] * (motion.root[after] - motion.root[before])
    return Motion(root, blended(motion.wxyz), motion.lengths[nearest], hands=hands), nearest
