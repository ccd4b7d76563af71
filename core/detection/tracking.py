"""Following one person from frame to frame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from .consensus import varied
from .detector import DETECTOR
from .search import CLEAR, everyone, people_in, whole_view
from .sighting import Sighting

LOST = 0.35
_CUT_CHANGE = 35.0
_FRAMES_BETWEEN_SEARCHES = 10  # of the tracked ones: a second


def _clear_people(picture: np.ndarray) -> list[Sighting]:
    """A track never starts on a doubtful figure, which it would follow even after a real person came in."""
    return [figure for figure in everyone(picture) if figure.quality >= CLEAR]


@dataclass
class Tracker:
    """Each frame is measured where the last one left the person. Only when they are lost is there a search."""

    person: int = 1
    """Their number in the first frame of a shot that shows so many people."""
    near: np.ndarray | None = None
    """A pixel. If given, it is the person nearest to it instead."""
    people: int = 0
    """The most people that a search has found."""
    shot: int = 0
    """Rises at each cut."""
    _last: Sighting | None = None
    _others: list[Sighting] = field(default_factory=list)
    _missed: int = 0
    _thumbnail: np.ndarray | None = None

    def follow(self, picture: np.ndarray, look: int = 0) -> Sighting | None:
        thumbnail = whole_view(picture).crop(picture, 24)
        changed = self._thumbnail is not None and np.abs(thumbnail - self._thumbnail).mean() > _CUT_CHANGE
        self._thumbnail = thumbnail
        figure = self._continued(picture, self._last, look, CLEAR if changed else LOST) if self._last else None
        if figure is None and changed:
            self._last, self._missed, self.shot = None, 0, self.shot + 1
        if self._last is None:
            figure = self._chosen(picture)
        self._last, self._missed = (figure, 0) if figure else (self._last, self._missed + 1)
        return figure

    def _chosen(self, picture: np.ndarray) -> Sighting | None:
        if self._missed % _FRAMES_BETWEEN_SEARCHES and (
            self.person > 1 or not any(people_in(picture, [whole_view(picture)]))
        ):
            return None
        figures = _clear_people(picture)
        self.people = max(self.people, len(figures))
        if len(figures) < self.person:
            return None
        if (near := self.near) is not None:
            figures.sort(key=lambda figure: figure.distance_to(near))
        chosen, self.near = figures.pop(self.person - 1), None
        self._others = figures
        return chosen

    def _continued(self, picture: np.ndarray, last: Sighting, look: int, least_quality: float) -> Sighting | None:
        figure = DETECTOR.measure(picture, varied(last.region, look))
        if figure.quality >= CLEAR and not self._missed:
            return figure
        views = [replace(last.region, size=1.3 * last.region.size), whole_view(picture)]
        if self._missed % _FRAMES_BETWEEN_SEARCHES == _FRAMES_BETWEEN_SEARCHES - 1:
            candidates = _clear_people(picture)
        else:
            candidates = list(people_in(picture, views))
        if not self._missed and figure.quality >= least_quality:
            # Still in sight, but blurred: a fresh look only counts if it shows the same body better.
            same = [other for other in candidates if other.apart_from(figure) < 0.3 and self._is_ours(other, last)]
            return min(same, key=figure.apart_from, default=figure)
        candidates += [figure] * (figure.quality >= CLEAR)
        return min((other for other in candidates if self._is_ours(other, last)), key=last.apart_from, default=None)

    def _is_ours(self, figure: Sighting, last: Sighting) -> bool:
        """Whether this is likelier the followed person than one of the bystanders."""
        return all(figure.apart_from(last) < figure.apart_from(other) for other in self._others)
