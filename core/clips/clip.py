"""A clip as it was solved without edits, and the repairs that lie over it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..body.frames import Frames
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from ..io.calibration import MeasuredCamera


@dataclass(frozen=True)
class Track(Frames):
    landmarks: Landmarks
    solution: Solution
    doubt: np.ndarray
    """(F,) from 0 to 1."""


@dataclass(frozen=True)
class Repair:
    """The rows that some edits have changed."""

    start: int
    track: Track

    @property
    def stop(self) -> int:
        return self.start + len(self.track)


@dataclass(frozen=True, eq=False)
class Clip:
    track: Track
    numbers: np.ndarray
    """(F,) the input's own frame numbers, which edits use."""
    lens: MeasuredCamera | None = None
    """If it was calibrated. Landmarks and markers are as this lens gave them, and the solution has its pinhole."""

    def rows(self, repairs: Iterable[Repair], start: int, stop: int) -> Track:
        """As repaired. Repairs do not overlap."""
        near = [repair for repair in repairs if repair.start < stop and repair.stop > start]
        edges = sorted(
            {start, stop, *(min(max(edge, start), stop) for each in near for edge in (each.start, each.stop))}
        )
        parts = []
        for first, end in pairwise(edges):
            source = next((each for each in near if each.start <= first < each.stop), Repair(0, self.track))
            parts.append(source.track[first - source.start : end - source.start])
        landmarks = on_all_names([part.landmarks for part in parts])
        return Track.concatenate([replace(part, landmarks=own) for part, own in zip(parts, landmarks, strict=True)])


def on_all_names(parts: Sequence[Landmarks]) -> list[Landmarks]:
    """Each with the columns of all, so that they can be joined."""
    names = tuple(dict.fromkeys(name for part in parts for name in part.names))
    return [part if part.names == names else part.named(names) for part in parts]


def windows(repairs: Iterable[Repair], margin: int, count: int) -> list[tuple[int, int]]:
    """The rows of these repairs with a margin, out of `count`. Those that meet are one."""
    found: list[tuple[int, int]] = []
    for repair in sorted(repairs, key=lambda repair: repair.start):
        start, stop = max(repair.start - margin, 0), min(repair.stop + margin, count)
        if found and start <= found[-1][1]:
            start, stop = found[-1][0], max(stop, found.pop()[1])
        found.append((start, stop))
    return found


def joined_landmarks(parts: Sequence[Landmarks]) -> Landmarks:
    """Stretches of one movie, in the order of their frames. The first has the say on the rate and the picture."""
    joined = Landmarks.concatenate(on_all_names(parts))
    return joined[np.unique(joined.frames, return_index=True)[1]]
