"""What every landmark reader returns: people's points as the file has them, with no meaning attached yet."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...body.landmarks import Marking
from ...body.vocabulary import both_sides
from ...errors import InputError
from .layouts import MAX_POINTS

MAX_FRAMES = 1_000_000
MAX_VALUES = 50_000_000
"""People × points in one source, which bounds the memory that a sparse file can claim."""

ONLY_3D = "it holds only 3D points; Pose Lift needs 2D landmarks in a picture"
EXTRA_NAMES = (*both_sides("thumb", "index", "middle", "pinky"), *both_sides("big_toe", "small_toe", "heel"))
"""Landmarks that some formats keep beside the body's points."""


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
    scored: bool = False
    """Whether the third value is known to be a confidence or a visibility flag."""
    is_own_table: bool = False
    """Whether this is the project's CSV, whose names and confidences are taken as they are."""
    has_depth: bool = False
    has_3d: bool = False
    """Whether points that are only 3D were passed over."""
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
    """(D, 14, 3) `EXTRA_NAMES`."""


class Points(NamedTuple):
    """One person: (N, C) with C from 2 to 4, or the same numbers in one flat row."""

    values: np.ndarray
    names: tuple[str, ...] | None = None


@dataclass
class Picture:
    label: str = ""
    number: float | None = None
    size: tuple[float, float] = (np.nan, np.nan)
    time: float | None = None
    index: int | None = None


def check_amount(people: int, points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{points} points a person is over the limit of {MAX_POINTS}")
    if people * points > MAX_VALUES:
        raise InputError(f"{people} people of {points} points is over the limit of {MAX_VALUES:,} points in all")


def timed_frames(times: np.ndarray, frames: np.ndarray | None, facts: Facts) -> np.ndarray | None:
    """Take the frame rate from time stamps, and the frame numbers too if there are none."""
    if not np.isfinite(times).all() or not (steps := np.diff(np.unique(times))).size:
        return frames
    step = steps[steps < 1.5 * np.median(steps)].mean() if frames is None else np.ptp(times) / max(np.ptp(frames), 1)
    fps = (1000 if step > 2 else 1) / step  # no clip has frames two seconds apart, so those are milliseconds
    if not 0.5 <= fps <= 1000:
        return frames
    facts.fps = facts.fps or round(float(fps), 2)
    if frames is not None:
        return frames
    moments, moment = np.unique(times, return_inverse=True)
    return np.cumsum(np.rint(np.diff(moments, prepend=moments[0]) / step).clip(min=1))[moment]


def stride(length: int, counts: Collection[int]) -> int | None:
    """How many numbers make a point, in a flat row that holds one of these counts of points."""
    return next((step for step in (3, 2, 4) if length % step == 0 and length // step in counts), None)


def three_values(values: np.ndarray, counts: Collection[int], facts: Facts) -> np.ndarray:
    """Flat rows (D, L) or points (D, N, 2 to 4) as (D, N, 3)."""
    if values.ndim == 2:
        length = values.shape[1]
        step = stride(length, counts) or next((step for step in (3, 2) if length % step == 0), None)
        if step is None:
            raise InputError(f"{length} numbers do not make points of x, y or of x, y, confidence")
        values = values.reshape(len(values), length // step, step)
    if values.shape[2] == 2:
        return np.dstack([values, np.full(values.shape[:2], np.nan)])
    if values.shape[2] > 3 and not (values[..., 3] > 2).any():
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

    def _values(self) -> np.ndarray:
        counts = {len(self.facts.names)} if self.facts.names else set()
        blocks = []
        for (shape, names), (rows, arrays) in self._groups.items():
            known = counts if stride(shape[0], counts) else self.counts
            blocks.append((rows, names, three_values(np.array(arrays), known, self.facts)))
        places: dict[str, int] = {}
        if all(names for _, names, _ in blocks):
            for _, names, _ in blocks:
                places.update({name: places.setdefault(name, len(places)) for name in names or ()})
            self.facts.names = tuple(places)
        elif len(counts := {block.shape[1] for *_, block in blocks}) > 1:
            raise InputError(f"the people have different numbers of points: {', '.join(map(str, sorted(counts)[:5]))}")
        count = len(places) or counts.pop()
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
            extras = np.full((len(self._sightings), len(EXTRA_NAMES), 3), np.nan)
            extras[list(self._extras)] = list(self._extras.values())
        picture, identity = np.array(self._sightings).T
        numbers = np.array([each.number for each in self.pictures], float)
        times = np.array([each.time for each in self.pictures], float)
        if (timed := timed_frames(times, numbers if np.isfinite(numbers).all() else None, self.facts)) is not None:
            numbers = timed
        labels = tuple(each.label for each in self.pictures)
        sizes = np.array([each.size for each in self.pictures], float)
        return Detections(
            self._values(), picture, identity, numbers, labels if any(labels) else (), sizes, self.facts, extras
        )
