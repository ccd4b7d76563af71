"""Smoothing without lag: a penalty on acceleration that gives way where a movement is truly sudden."""

from __future__ import annotations

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..fit.least_squares import Block, minimise, solve_banded

_SUDDEN_TURN, _SUDDEN_MOVE = 0.02, 0.006  # quaternion units and metres, a frame squared at 30 frames a second


def differences(values: np.ndarray, stencil: tuple[float, ...], weights: np.ndarray, cost: np.ndarray) -> Block:
    """A block for the banded solver: the weighted differences `values` (F, T) that `stencil` takes along time."""
    columns = np.arange(values.shape[1])[:, None] + np.arange(len(stencil))
    return Block(cost, values * weights, lambda: (weights[..., None] * stencil, columns))


def smoothed(values: np.ndarray, stiffness: float, sudden: float = np.inf) -> np.ndarray:
    """The curve (T, C) nearest to `values` with the least acceleration. Past `sudden` that costs linearly."""
    if len(values) < 3 or not stiffness:
        return values

    def evaluate(change: np.ndarray) -> list[Block]:
        acceleration = np.diff(values.T + change, 2)
        size = (acceleration**2).sum(0)
        yielding = np.sqrt(1 + size / sudden**2)
        weights = np.broadcast_to(np.sqrt(stiffness / yielding), acceleration.shape)
        # The channels share their weights, so each carries an equal part of the whole cost.
        total = (2 * stiffness * size / (1 + yielding)).sum() + (change**2).sum()
        return [differences(acceleration, (1, -2, 1), weights, total - rotations.dot(change, change))]

    iterations = 1 if np.isinf(sudden) else 3
    return values + minimise(evaluate, np.zeros(values.T.shape), iterations, 1.0, 1e-9, solve=solve_banded)[0].T


def smoothed_motion(motion: Motion, fps: float, strength: float) -> Motion:
    """Evenly spaced frames, smoothed. A strength of 1 halves what is faster than about 5 Hz; 0 does nothing."""
    stiffness, per_frame = strength**2 * (fps / 30) ** 4, (30 / fps) ** 2
    turns = rotations.continuous(motion.wxyz).swapaxes(0, 1)
    wxyz = np.stack([smoothed(bone, stiffness, _SUDDEN_TURN * per_frame) for bone in turns], 1)
    root = smoothed(motion.root, stiffness, _SUDDEN_MOVE * per_frame)
    return Motion(root, rotations.normalised(wxyz), motion.lengths)


def moving_mean(values: np.ndarray, window: int) -> np.ndarray:
    """Along the first axis, over those of an odd `window` of frames that exist."""
    totals = np.concatenate([np.zeros_like(values[:1], float), np.cumsum(values, 0, float)])
    frames = np.arange(len(values))
    first, last = np.maximum(frames - window // 2, 0), np.minimum(frames + window // 2 + 1, len(values))
    return ((totals[last] - totals[first]).T / (last - first)).T


def envelope(values: np.ndarray, radius: int) -> np.ndarray:
    """A smooth curve that is nowhere below the values."""
    windows = np.lib.stride_tricks.sliding_window_view
    highest = windows(np.pad(values, radius, "edge"), 2 * radius + 1).max(1)
    return windows(np.pad(highest, radius, "edge"), 2 * radius + 1).mean(1)
