"""Finding the people in one picture."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from ..threads import mapped
from .detector import DETECTOR
from .regions import Region
from .sighting import LIMB_POINTS, Sighting

CLEAR = 0.52
"""The quality from which a figure is taken for a person. Below it, the networks also fit bodies to foliage."""

SURE = 0.7
"""The quality from which another reading of the figure is hardly ever better."""

MAX_PEOPLE = 20

_FIRST_SCORE, _RETRY_SCORE = 0.5, 0.35
_PROMISING = 0.3
_FINALISTS = 4  # readings that are settled: the sharpest at first is often not so in the end
_SMALLEST_VIEW = 160
_OUTSHINES = 1.2
"""So many times the first figure's prominence makes another the main person."""


def whole_view(picture: np.ndarray) -> Region:
    size = np.array(picture.shape[1::-1], float)
    return Region(size / 2, size.max())


def _turned(view: Region) -> Iterator[Region]:
    return (replace(view, angle=quarters * np.pi / 2) for quarters in (2, 1, 3))


def tiles(picture: np.ndarray, *shares: float) -> Iterator[Region]:
    """Overlapping squares, each such a share of the long side, from the middle outwards."""
    size = np.array(picture.shape[1::-1], float)
    for side in (share * size.max() for share in shares if share * size.max() >= _SMALLEST_VIEW):
        reach = (size - side).clip(0) / 2
        lines = [np.linspace(-half, half, 1 + int(np.ceil(2 * half / (0.7 * side) - 0.2))) for half in reach]
        offsets = np.stack(np.meshgrid(*lines), -1).reshape(-1, 2)
        yield from (Region(size / 2 + offset, side) for offset in sorted(offsets, key=np.linalg.norm))


def settled(picture: np.ndarray, figure: Sighting) -> Sighting:
    """Measure again in the figure's own frame, for as long as that makes it sharper."""
    for _ in range(3):
        if figure.quality < _PROMISING:
            break
        again = DETECTOR.measure(picture, figure.region)
        gain = again.quality - figure.quality
        figure = again if gain > 0 else figure
        if gain < 0.03:
            break
    return figure


def people_in(picture: np.ndarray, views: Iterable[Region], known: Sequence[Sighting] = ()) -> Iterator[Sighting]:
    """Each further clear person in these views, as soon as they are found, and again if a view shows them better."""
    found = list(known)
    for view in views:
        searched = -1
        while searched < len(found) < MAX_PEOPLE:
            searched = len(found)
            for region in DETECTOR.propose(picture, view, _RETRY_SCORE, found)[:3]:
                figure = settled(picture, DETECTOR.measure(picture, region))
                rivals = [other.quality + 0.03 for other in found if figure.overlaps(other)]
                if figure.quality >= max([CLEAR, *rivals]):
                    found.append(figure)
                    yield figure


def _distinct(figures: Iterable[Sighting], kept: Sequence[Sighting] = ()) -> list[Sighting]:
    """Those kept already, and the sharpest view of each other person."""
    kept = list(kept)
    for figure in sorted(figures, key=lambda figure: -figure.quality):
        if not any(map(figure.overlaps, kept)):
            kept.append(figure)
    return kept


def first_impression(picture: np.ndarray) -> Sighting | None:
    """One pass of each network."""
    regions = DETECTOR.propose(picture, whole_view(picture), _FIRST_SCORE, ())
    figure = DETECTOR.measure(picture, regions[0]) if regions else None
    return figure if figure and figure.quality > 0 else None


def reconsidered(picture: np.ndarray, figure: Sighting, views: Iterable[Region] = ()) -> Sighting:
    """The sharpest of several readings of a doubtful figure, or of whoever stands out in these views.

    A wrong region makes a wrong body, whose own region is wrong again: too large, or upright around a handstand.
    """
    if figure.quality >= SURE or (figure := settled(picture, figure)).quality >= SURE:
        return figure
    own = figure.region
    regions = [replace(own, size=own.size * scale) for scale in (0.7, 1.4)]
    regions += [replace(own, angle=own.angle + turn) for turn in (np.pi / 2, -np.pi / 2)]
    for found in mapped(lambda view: DETECTOR.propose(picture, view, _RETRY_SCORE, ()), views):
        regions += found[:1]
    readings = sorted(mapped(partial(DETECTOR.measure, picture), regions), key=lambda reading: -reading.quality)
    return max(figure, *mapped(partial(settled, picture), readings[:_FINALISTS]), key=lambda reading: reading.quality)


def main_person(picture: np.ndarray) -> Sighting | None:
    """The most prominent person. Where the first look finds none, or a doubtful one, turned and closer views follow."""
    whole, figure = whole_view(picture), first_impression(picture)
    if figure:
        figure = reconsidered(picture, figure, [replace(whole, mirrored=True), next(_turned(whole))])
        if figure.quality >= CLEAR:
            return _foremost(picture, figure)
    views = chain(_turned(whole), tiles(picture, 0.5, 0.25, 0.125))
    found = next(people_in(picture, views), None)
    return reconsidered(picture, found) if found else figure or _filling_the_page(picture)


def _foremost(picture: np.ndarray, figure: Sighting) -> Sighting:
    """The first network prefers a small bystander who faces it to a larger person in profile."""
    if _OUTSHINES * figure.height > picture.shape[0]:
        return figure
    regions = DETECTOR.propose(picture, whole_view(picture), _RETRY_SCORE, [figure])
    if not regions or regions[0].size < figure.region.size:
        return figure
    rival = settled(picture, DETECTOR.measure(picture, regions[0]))
    is_another = rival.quality >= CLEAR and not rival.overlaps(figure)
    outshines = is_another and _prominence(rival) > _OUTSHINES * _prominence(figure)
    return reconsidered(picture, rival) if outshines else figure


def _prominence(figure: Sighting) -> float:
    """What is cropped away does not count: head and shoulders give no pose, however large."""
    return figure.height * figure.quality * float(figure.inside[LIMB_POINTS].mean())


def _filling_the_page(picture: np.ndarray) -> Sighting | None:
    """A sketch has no face that the first network knows, but it often stands upright and fills its picture."""
    whole = whole_view(picture)
    figure = settled(picture, DETECTOR.measure(picture, replace(whole, size=1.2 * whole.size)))
    return figure if figure.quality >= CLEAR else None


def everyone(picture: np.ndarray) -> list[Sighting]:
    """The main person, then the others from the largest down."""
    main = main_person(picture)
    if main is None:
        return []
    whole = whole_view(picture)
    found = people_in(picture, chain([whole, next(_turned(whole))], tiles(picture, 0.5, 0.25)), [main])
    return [main, *sorted(_distinct(found, [main])[1:], key=lambda figure: -figure.height)]


def has_company(picture: np.ndarray, figure: Sighting) -> bool:
    """A quick look for anyone else."""
    return any(not other.overlaps(figure) for other in people_in(picture, [whole_view(picture)], [figure]))


def person_at(picture: np.ndarray, pixel: np.ndarray) -> Sighting | None:
    """The person under this pixel, or close to it."""
    whole = whole_view(picture)
    views = [Region(pixel, whole.size * share) for share in (1, 0.6, 0.35, 0.2, 0.1)]
    figures = _distinct(people_in(picture, chain([whole], views, _turned(views[2]))))
    near = [figure for figure in figures if figure.distance_to(pixel) < 0.25 * figure.height]
    return min(near, key=lambda figure: figure.distance_to(pixel), default=None)
