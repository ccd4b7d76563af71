"""What every landmark reader returns: people's points as the file has them, with no meaning attached yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ...body.landmarks import Marking
from ...body.skeleton import SIDES
from ...body.vocabulary import both_sides
from ...errors import InputError
from .hand_names import landmarks_of
from .layouts import MAX_POINTS
from .stamps import read_stamps

MAX_FRAMES = 1_000_000
MAX_VALUES = 50_000_000
"""People × points in one source, which bounds the memory that a sparse file can claim."""

ONLY_3D = "it holds only 3D points; Pose Lift needs 2D landmarks in a picture"
EXTRA_COLUMNS = {
    **{name: 21 * place + k for place, side in enumerate(SIDES) for k in range(21) for name in landmarks_of(side, k)},
    **{name: 42 + place for place, name in enumerate(both_sides("big_toe", "small_toe", "heel"))},
}
"""Some formats keep two hands and six points of the feet beside the body's points. Each landmark's place in those."""
EXTRA_POINTS = 48

Axes = Literal["y-down", "y-up", "yx"]
"""x right and y down; x right and y up; or y down first, then x right."""

_MULTIPOSE = 17 * 3 + 5
_LEAST_PERSON_SCORE = 0.15  # MoveNet fills its six places with guesses, which score less


@dataclass
class Facts:
    """What a source says, or its format implies, about itself."""

    names: tuple[str, ...] | None = None
    usual_layouts: tuple[str, ...] = ()
    """The format's own layouts, which win when a body fits several."""
    stills: bool | None = None
    clips: int = 1
    fps: float | None = None
    marking: Marking = "surface"
    focal: float | None = None
    """In pixels."""
    scored: bool = False
    """Whether the third value is known to be a confidence or a visibility flag."""
    is_own_table: bool = False
    """Whether this is the project's CSV, whose names and confidences are taken as they are."""
    is_own_format: bool = False
    """Whether it also has that format's `frame` column, so that its pixels have y down."""
    has_depth: bool = False
    has_3d: bool = False
    """Whether points that are only 3D were passed over."""
    axes: Axes | None = None
    """Where the file or its format states them."""
    units: Literal["percent", "lengths"] | None = None
    """Where they are stated, and are not pixels or fractions."""
    within_picture: bool = False
    """Whether the tool puts no point outside the picture."""
    time_unit: float | None = None
    """Of the stamps, in seconds."""
    named_people: bool = False
    """Whether identities are somebody's names for people, and not a tracker's numbers."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Detections:
    """D sightings of people in P pictures."""

    values: np.ndarray
    """(D, N, 3) x, y and a third value; NaN where the file has none."""
    picture: np.ndarray
    """(D,) the picture of each."""
    identity: np.ndarray
    """(D,) who the file says it is, or −1."""
    numbers: np.ndarray
    """(P,) the frame numbers that the file states, or NaN."""
    labels: tuple[str, ...]
    """(P,) the pictures' names, or empty."""
    sizes: np.ndarray
    """(P, 2) width and height, or NaN."""
    facts: Facts
    extras: np.ndarray | None = None
    """(D, 48, 3) by `EXTRA_COLUMNS`."""
    stamps: np.ndarray | None = None
    """(P,) the times that the file states, or NaN."""
    hand_depths: np.ndarray | None = None
    """As `Landmarks` has them."""


class Points(NamedTuple):
    """One person: (N, C) with C from 2 to 4, or the same numbers in one flat row."""

    values: np.ndarray
    names: tuple[str, ...] | None = None


@dataclass
class Picture:
    label: str = ""
    number: float | None = None
    size: tuple[float, float] = (np.nan, np.nan)
    time: Any = None
    index: int | None = None


def check_amount(people: int, points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{points} points a person is over the limit of {MAX_POINTS}")
    if people * points > MAX_VALUES:
        raise InputError(f"{people} people of {points} points is over the limit of {MAX_VALUES:,} points in all")


def stride(length: int, counts: Collection[int]) -> int | None:
    """How many numbers make a point, in a flat row that holds one of these counts of points."""
    return next((step for step in (3, 2, 4) if length % step == 0 and length // step in counts), None)


def is_multipose(rows: np.ndarray) -> bool:
    """Whether rows (..., 56) are MoveNet MultiPose's: 17 × (y, x, score), a box of fractions, and its score."""
    if rows.shape[-1:] != (_MULTIPOSE,) or (np.abs(rows - 0.5) > 1).any():
        return False
    return not (rows[..., -5:-3] > rows[..., -3:-1] + 0.02).any() and bool((rows[..., -5:-3] < rows[..., -3:-1]).any())


def _holds_scores(fourth: np.ndarray) -> bool:
    """OpenPose's fourth value numbers the points; MediaPipe's is their visibility."""
    return not (fourth > 2).any() or not ((fourth > 100).any() or (np.diff(fourth) > 0).mean() > 0.8)


def three_values(values: np.ndarray, counts: Collection[int], facts: Facts) -> np.ndarray:
    """Flat rows (D, L) or points (D, N, 2 to 4) as (D, N, 3)."""
    if values.ndim == 2 and is_multipose(values):
        facts.axes, facts.scored, facts.usual_layouts = "yx", True, ("coco17",)
        return np.where(values[:, -1:] < _LEAST_PERSON_SCORE, np.nan, values[:, :-5]).reshape(-1, 17, 3)
    if values.ndim == 2:
        length = values.shape[1]
        step = stride(length, counts) or next((step for step in (3, 2) if length % step == 0), None)
        if step is None:
            raise InputError(f"{length} numbers do not make points of x, y or of x, y, confidence")
        values = values.reshape(len(values), length // step, step)
    if values.shape[2] == 2:
        return np.dstack([values, np.full(values.shape[:2], np.nan)])
    if values.shape[2] > 3 and _holds_scores(values[..., 3]):
        facts.scored = facts.has_depth = True
        return values[..., [0, 1, 3]]
    return values[..., :3]


class Identities(dict[Hashable, int]):
    """A number for each way to say who somebody is. Small numbers stay, since they may be mere places in a list."""

    def __missing__(self, who: Hashable) -> int:
        text = str(who).strip().lower().removesuffix(".0")
        if text in ("none", "", "nan", "-1"):
            return -1
        self[who] = int(text) if text.isascii() and text.isdigit() and len(text) < 4 else 1000 + len(self)
        return self[who]

    def are_names(self) -> bool:
        return any(character.isalpha() for who in self for character in str(who))


_Block = tuple[list[int], tuple[str, ...] | None, np.ndarray]
"""Sightings of one form: their rows, their points' names, and their values."""


class Collector:
    """Gathers people one at a time, from one file or from many."""

    def __init__(self, counts: Collection[int]) -> None:
        self.counts = counts
        self.facts = Facts()
        self.pictures: list[Picture] = []
        self.known: dict[tuple[str, float | None], int] = {}
        self._groups: dict[tuple[tuple[int, ...], tuple[str, ...] | None], tuple[list[int], list[np.ndarray]]] = {}
        self._sightings: list[tuple[int, int]] = []
        self._identities = Identities()
        self._extras: dict[int, np.ndarray] = {}

    def register(self, picture: Picture) -> int:
        """Count a picture, whether or not anybody is in it. Those of one name or number are one picture."""
        if picture.index is None:
            picture.index = len(self.pictures)
            if picture.label or picture.number is not None:
                picture.index = self.known.setdefault((picture.label, picture.number), picture.index)
            if picture.index == len(self.pictures):
                self.pictures.append(picture)
            if len(self.pictures) > MAX_FRAMES:
                raise InputError(f"more frames than the limit of {MAX_FRAMES:,}")
        return picture.index

    def add(self, picture: Picture, points: Points, who: Hashable = None, extras: np.ndarray | None = None) -> None:
        rows, arrays = self._groups.setdefault((points.values.shape, points.names), ([], []))
        rows.append(len(self._sightings))
        arrays.append(points.values)
        if extras is not None:
            self._extras[len(self._sightings)] = extras
        self._sightings.append((self.register(picture), self._identities[who]))

    def _of_one_count(self, blocks: list[_Block]) -> list[_Block]:
        """Without the few people who have another number of points than the rest, in an order that nothing states."""
        people = Counter[int]()
        for rows, _, block in blocks:
            people[block.shape[1]] += len(rows)
        usual, most = people.most_common(1)[0]
        if 2 * most <= people.total():
            raise InputError(f"the people have different numbers of points: {', '.join(map(str, sorted(people)[:5]))}")
        if others := people.total() - most:
            self.facts.notes.append(f"passed over {others} of {people.total()} people, who do not have {usual} points")
        return [block for block in blocks if block[2].shape[1] == usual]

    def _values(self) -> np.ndarray:
        counts = {len(self.facts.names)} if self.facts.names else set()
        blocks = []
        for (shape, names), (rows, arrays) in self._groups.items():
            known = counts if stride(shape[0], counts) else self.counts
            blocks.append((rows, names, three_values(np.array(arrays), known, self.facts)))
        places: dict[str, int] = {}
        if not all(names for _, names, _ in blocks):
            blocks = self._of_one_count(blocks)
        if all(names for _, names, _ in blocks):
            for _, names, _ in blocks:
                places.update({name: places.setdefault(name, len(places)) for name in names or ()})
            self.facts.names = tuple(places)
        count = len(places) or blocks[0][2].shape[1]
        check_amount(len(self._sightings), count)
        values = np.full((len(self._sightings), count, 3), np.nan)
        for rows, names, block in blocks:
            values[np.ix_(rows, [places[name] for name in names] if places and names else range(count))] = block
        if self.facts.names and len(self.facts.names) != count:
            # Human-Art lists 21 names for 17 points; a list that is too short says nothing about the rest.
            self.facts.names = self.facts.names[:count] if len(self.facts.names) > count else None
        return values

    def finish(self) -> Detections:
        if not self._sightings:
            if self.facts.has_3d:
                raise InputError(ONLY_3D)
            raise InputError("there is nobody in it" if self.pictures else "no landmarks found in it")
        extras = None
        if self._extras:
            check_amount(len(self._sightings), EXTRA_POINTS)
            extras = np.full((len(self._sightings), EXTRA_POINTS, 3), np.nan)
            extras[list(self._extras)] = list(self._extras.values())
        picture, identity = np.array(self._sightings).T
        numbers = np.array([each.number for each in self.pictures], float)
        stamps, self.facts.time_unit = read_stamps([each.time for each in self.pictures], self.facts.time_unit)
        labels = tuple(each.label for each in self.pictures) if any(each.label for each in self.pictures) else ()
        self.facts.named_people |= self._identities.are_names()
        sizes = np.array([each.size for each in self.pictures], float)
        return Detections(self._values(), picture, identity, numbers, labels, sizes, self.facts, extras, stamps)
