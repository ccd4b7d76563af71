"""What the timeline shows of a whole clip."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..body.surface import IS_FOOT, SUPPORT_NAMES
from ..sequence.contacts import spells
from .clip import Clip, Repair, Track

DOUBTFUL, GRAVE = 0.5, 0.9
_BRIDGED = 0.15
"""In seconds. Doubts that are as near to each other are one stretch."""
_IS_LEFT = np.char.startswith(SUPPORT_NAMES, "left")
CONTACTS = {"left": IS_FOOT & _IS_LEFT, "right": IS_FOOT & ~_IS_LEFT, "other": ~IS_FOOT}
"""The supports of each lane: the feet, and then all else."""


@dataclass(frozen=True)
class Overview:
    doubt: np.ndarray
    """(F,)"""
    stretches: np.ndarray
    """(K, 2) the rows at which each doubtful stretch starts and stops."""
    grave: np.ndarray
    """The same for the worst of the doubts."""
    contacts: dict[str, np.ndarray]
    """The same for each of `CONTACTS`."""

    def worst_rows(self) -> np.ndarray:
        """(K,) one in each doubtful stretch."""
        return np.array([start + self.doubt[start:stop].argmax() for start, stop in self.stretches], int)


def _lanes(track: Track) -> np.ndarray:
    contacts = track.solution.contacts
    planted = np.zeros((len(track), len(SUPPORT_NAMES))) if contacts is None else contacts
    return np.column_stack([track.doubt, *(planted[:, columns].any(1) for columns in CONTACTS.values())])


def overview(clip: Clip, repairs: Iterable[Repair], start: int, stop: int) -> Overview:
    """Of the rows from `start` to `stop`, which keep their numbers."""
    lanes = _lanes(clip.track)
    for repair in repairs:
        lanes[repair.start : repair.stop] = _lanes(repair.track)
    lanes[:start] = lanes[stop:] = 0
    edges = spells(lanes[:, 0] >= DOUBTFUL).ravel()
    gaps = edges[1:-1].reshape(-1, 2)
    wide = gaps[gaps[:, 1] - gaps[:, 0] > _BRIDGED * (clip.track.landmarks.fps or 0)]
    stretches = np.concatenate([edges[:1], wide.ravel(), edges[-1:]]).reshape(-1, 2)
    contacts = {name: spells(lane > 0) for name, lane in zip(CONTACTS, lanes.T[1:], strict=True)}
    return Overview(lanes[:, 0], stretches, spells(lanes[:, 0] >= GRAVE), contacts)
