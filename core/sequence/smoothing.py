"""Averages along time."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.skeleton import BODY

_ENDS = BODY.of_kind("hand", "foot")
_FLIP = np.radians([24, 30])
"""In one step, no hand or foot turns this far on its limb, but a guess at which way it faces may."""
_FLIP_WINDOW = 9


def odd_window(seconds: float, fps: float) -> int:
    return 2 * round(seconds * fps / 2) + 1


def moving_mean(values: np.ndarray, window: int) -> np.ndarray:
    """Along the first axis, over those of an odd `window` of frames that exist."""
    totals = np.concatenate([np.zeros_like(values[:1], float), np.cumsum(values, 0, float)])
    frames = np.arange(len(values))
    first, last = np.maximum(frames - window // 2, 0), np.minimum(frames + window // 2 + 1, len(values))
    return ((totals[last] - totals[first]).T / (last - first)).T


def twice_averaged(values: np.ndarray, window: int) -> np.ndarray:
    """As `moving_mean`, without the corners that it leaves at a step."""
    return moving_mean(moving_mean(values, window), window)


def envelope(values: np.ndarray, window: int) -> np.ndarray:
    """A smooth curve that is nowhere below the values."""
    highest = np.lib.stride_tricks.sliding_window_view(np.pad(values, window // 2, "edge"), window).max(1)
    return moving_mean(highest, window)


def without_flips(wxyz: np.ndarray) -> np.ndarray:
    """Local rotations (T, B, 4) in which a hand or foot that flips turns over slowly instead."""
    ends = rotations.aligned(wxyz[:, _ENDS], rotations.IDENTITY_WXYZ)
    flips = np.interp(rotations.angle_between(ends, np.concatenate([ends[:1], ends[:-1]])), _FLIP, (0, 1))
    if not flips.any():
        return wxyz
    slow = rotations.normalised(twice_averaged(ends, _FLIP_WINDOW))
    near = np.minimum(moving_mean(flips, _FLIP_WINDOW + 4) * (_FLIP_WINDOW + 4), 1)
    result = wxyz.copy()
    result[:, _ENDS] = rotations.slerp(ends, slow, moving_mean(near, 5))
    return result
