"""Decodes the output of the networks that propose faces and palms: a guess from every cell of several grids."""

from __future__ import annotations

from functools import cache

import numpy as np

Grids = tuple[tuple[int, int], ...]
"""The cells along each grid's side, and the guesses that a cell makes."""

_SAME_OVERLAP = 0.3


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@cache
def _anchors(grids: Grids) -> np.ndarray:
    """(A, 2) the place in the unit square that each guess starts from."""
    centres = [(np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells for cells, _ in grids]
    return np.concatenate([grid.repeat(count, 0) for grid, (_, count) in zip(centres, grids, strict=True)])


def merged_boxes(output: list[np.ndarray], side: int, grids: Grids, min_score: float) -> list[np.ndarray]:
    """The likeliest first, each (2 + K, 2) in the unit square: its centre, its size, then its K points."""
    boxes, scores = output[0], sigmoid(output[1][:, 0])
    rows = np.flatnonzero(scores >= min_score)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    guesses, scores = boxes[rows].reshape(len(rows), boxes.shape[1] // 2, 2) / side, scores[rows]
    placed = guesses + _anchors(grids)[rows, None] * (np.arange(guesses.shape[1]) != 1)[:, None]
    low, high = (placed[:, 0] + sign * guesses[:, 1] / 2 for sign in (-1, 1))
    found, waiting, areas = [], np.ones(len(rows), bool), guesses[:, 1].prod(1)
    while waiting.any():
        best = waiting.argmax()
        shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(1)
        same = waiting & (shared > _SAME_OVERLAP * (areas + areas[best] - shared))
        same[best] = True
        found.append(np.average(placed[same], 0, scores[same]))
        waiting &= ~same
    return found
