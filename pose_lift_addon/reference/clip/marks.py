"""Where on the scene's frames a clip has its edits, contacts and doubts."""

from __future__ import annotations

import numpy as np

from ...properties import Reference
from . import store, times


def _frames(reference: Reference, rows: np.ndarray) -> np.ndarray:
    return times.scene_frames(reference, rows).round()


def spans(reference: Reference, runs: np.ndarray) -> np.ndarray:
    """(K, 2) first and last frames, for rows that start and stop so."""
    return _frames(reference, runs - (0, 1))


def edit_frames(reference: Reference) -> np.ndarray:
    """(E, 2) the first and last of each edit."""
    listed, numbers = reference.clip.listed, store.clip_of(reference).numbers
    ends = np.empty((2, len(listed)), np.int32)
    for name, row in zip(("first", "last"), ends, strict=True):
        listed.foreach_get(name, row)
    return _frames(reference, np.searchsorted(numbers, ends.T).clip(max=len(numbers) - 1))


def doubtful_frames(reference: Reference) -> np.ndarray:
    """The worst of each doubtful stretch."""
    return _frames(reference, store.overview_of(reference).worst_rows())
