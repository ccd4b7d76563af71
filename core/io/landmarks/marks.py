"""Loose named points, as annotation tools keep them, gathered into people."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from ...body.landmarks import MIN_LANDMARKS
from ...errors import InputError
from .detections import Collector, Picture, Points

_UNGROUPED = "the points of several people are not grouped; they were taken to be marked one person after another"


class Mark(NamedTuple):
    name: str
    x: float
    y: float
    score: float = 1.0
    group: Hashable = None
    """Marks of one group are one person."""


def add_marks(collector: Collector, picture: Picture, marks: Iterable[Mark], are_tracks: bool = False) -> None:
    """With `are_tracks`, a group is the same person in every picture."""
    groups: dict[Hashable, list[dict[str, Mark]]] = {}
    for mark in marks:
        people = groups.setdefault(mark.group, [{}])
        if mark.name in people[-1]:
            people.append({})
        people[-1][mark.name] = mark
    collector.register(picture)
    collector.facts.axes, collector.facts.scored = collector.facts.axes or "y-down", True
    for group, people in groups.items():
        if len(people) > 1:
            if min(map(len, people)) < MIN_LANDMARKS:
                twice, where = next(iter(people[1])), f" in {picture.label:.80}" * bool(picture.label)
                raise InputError(f"{twice!r:.40} is marked twice{where}; put each person's points in a group")
            if _UNGROUPED not in collector.facts.notes:
                collector.facts.notes.append(_UNGROUPED)
        for person in people:
            values = np.array([(mark.x, mark.y, mark.score) for mark in person.values()], float)
            collector.add(picture, Points(values, tuple(person)), group if are_tracks and len(people) == 1 else None)
