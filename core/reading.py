"""From any landmark file to people whose landmarks are ready to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import gcd
from pathlib import Path
from typing import Literal

import numpy as np

from .body.landmarks import MAX_COORDINATE, MIN_LANDMARKS, Landmarks
from .body.skeleton import mirrored_name
from .errors import InputError, setting
from .io.landmarks.containers import read_container
from .io.landmarks.detections import EXTRA_NAMES, Detections
from .io.landmarks.layouts import Layout, known_layouts, layout_path, read_layout
from .io.landmarks.point_names import landmark_columns
from .io.landmarks.timeline import Timeline, find_timeline
from .io.landmarks.values import MIN_CONFIDENCE, are_normalised, weigh
from .io.text import naming
from .recognition import Candidate, candidates, choose_layout, estimate_size, sample_rows
from .sequence.people import follow_on, follow_people, rank_people

_CENTRED = np.array([1, 1, 0])
_OFF_PICTURE_CONFIDENCE = 0.5
_KNUCKLE_CONFIDENCE = 0.25
_TOO_FEW = f"too few landmarks: a pose needs {MIN_LANDMARKS} in different places"


@dataclass(frozen=True)
class ReadOptions:
    """What the user knows about a file. None leaves it to the file."""

    layout: str | None = None
    """A layout's name, or the path of a layout file."""
    image_size: tuple[int, int] | None = None
    fps: float | None = None
    stills: bool | None = None
    sides: Literal["person", "picture"] = "person"
    """Whose left and right the file means."""
    min_confidence: float | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not 0.1 <= self.fps <= 10_000:
            raise InputError("the frame rate must be from 0.1 to 10,000")
        if self.image_size is not None and not all(1 <= side <= MAX_COORDINATE for side in self.image_size):
            raise InputError(f"the image's width and height must be from 1 to {MAX_COORDINATE:,.0f}")
        if self.sides not in ("person", "picture"):
            raise InputError('sides is "person" or "picture"')
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError("the least confidence must be from 0 to 1")


@dataclass(frozen=True)
class Person:
    landmarks: Landmarks
    """Ready to solve. Stills that have too few landmarks are left out."""
    labels: tuple[str, ...]
    """For stills, the name of each row's picture or pose, if the file has any."""
    source_frames: np.ndarray
    """(R,) the frame number of every row of the source."""
    rows: np.ndarray
    """(F,) where each row of `landmarks` stands among those."""

    @classmethod
    def from_landmarks(cls, landmarks: Landmarks, labels: tuple[str, ...] = ()) -> Person:
        """A row for each of these, of which some may be empty."""
        rows = np.flatnonzero(landmarks.solvable())
        if not rows.size:
            raise InputError(_TOO_FEW)
        if landmarks.is_sequence:
            return cls(landmarks, (), landmarks.frames, np.arange(len(landmarks)))
        stills = replace(landmarks[rows], frames=np.arange(1, len(rows) + 1), fps=None)
        return cls(stills, tuple(labels[row] for row in rows) if labels else (), landmarks.frames, rows)


@dataclass(frozen=True)
class Reading:
    path: Path
    notes: tuple[str, ...]
    """What was assumed or left out, a line each, for the user."""
    _sightings: Landmarks
    _picture: np.ndarray
    _people: list[np.ndarray]
    _timeline: Timeline

    @property
    def count(self) -> int:
        """How many people there are; for stills, in the fullest picture."""
        return len(self._people)

    def person(self, number: int = 1) -> Person:
        """Number 1 is the main person or, for stills, the main one of each picture."""
        if not 1 <= number <= self.count:
            raise InputError(f"{self.path}: there is no person {number}; it holds {self.count}")
        own, line = self._people[number - 1], self._timeline
        own = own[np.argsort(self._picture[own], kind="stable")]
        seen, rows = self._sightings[own], self._picture[own]
        if line.fps is None:
            labels = tuple(line.labels[row] for row in rows) if line.labels else ()
            return Person(replace(seen, frames=np.arange(1, len(rows) + 1)), labels, line.frames, rows)
        span = np.arange(len(line.frames)) if number == 1 else np.arange(rows[0], rows[-1] + 1)
        points, weights = np.zeros((len(span), *seen.points.shape[1:])), np.zeros((len(span), len(seen.names)))
        points[rows - span[0]], weights[rows - span[0]] = seen.points, seen.weights
        landmarks = replace(seen, points=points, weights=weights, frames=line.frames[span], fps=line.fps)
        return Person(landmarks, (), line.frames, span)


def _figures(found: Detections, weights: np.ndarray, way: Candidate, rows: np.ndarray | slice) -> Landmarks:
    """These sightings under one layout, in the file's own units."""
    names, columns = tuple(way.columns), list(way.columns.values())
    return Landmarks.from_points(names, found.values[rows, :, :2][:, columns], weights[rows][:, columns], None)


def _with_extras(figures: Landmarks, found: Detections) -> Landmarks:
    if found.extras is None:
        return figures
    weights = weigh(found.extras, replace(found.facts, scored=True, has_depth=False))
    weights[weights < _KNUCKLE_CONFIDENCE] = 0
    new = [place for place, name in enumerate(EXTRA_NAMES) if name not in figures.names and weights[:, place].any()]
    names = (*figures.names, *(EXTRA_NAMES[place] for place in new))
    points = np.hstack([figures.points, found.extras[:, new, :2]])
    return Landmarks.from_points(names, points, np.hstack([figures.weights, weights[:, new]]))


def _stated_sizes(found: Detections, options: ReadOptions) -> np.ndarray | None:
    """(D, 2) or (1, 2) the size of each sighting's picture, if all are known."""
    if options.image_size:
        return np.array([options.image_size], float)
    known = ((found.sizes >= 1) & (found.sizes <= MAX_COORDINATE)).all(1)
    if known.any() and (found.sizes[known] == found.sizes[known][0]).all():
        return found.sizes[known][:1]
    return found.sizes[found.picture] if known[found.picture].all() else None


def _sightings(
    found: Detections, layouts: list[Layout], chosen: Layout | None, options: ReadOptions, notes: list[str]
) -> Landmarks:
    """Every sighting of anybody, as a row of named points in pixels."""
    facts = found.facts
    ways = candidates(facts, found.values.shape[1], layouts, chosen)
    weights = weigh(found.values, facts)
    least = options.min_confidence
    weights[weights < (least if least is not None else 0 if facts.is_own_table else MIN_CONFIDENCE)] = 0
    if not weights.any():
        raise InputError("there is nobody in it: every landmark is missing")
    sample, sizes = sample_rows(weights), _stated_sizes(found, options)
    sampled = found.values[sample][weights[sample] > 0][:, :2]
    normalised = are_normalised(sampled) and np.abs(sampled).max() < 20
    if normalised and (sampled < 0).mean() > 0.25:  # from −1 to 1, as OpenPose can write them
        notes.append("the coordinates were taken to run from -1 to 1 across the picture, both ways")
        extras = None if found.extras is None else (found.extras + _CENTRED) / (1 + _CENTRED)
        found = replace(found, values=(found.values + _CENTRED) / (1 + _CENTRED), extras=extras)
    scale = sizes if normalised and sizes is not None else np.ones((1, 2))

    def sampled_figures(way: Candidate) -> Landmarks:
        figures = _figures(found, weights, way, sample)
        factor = scale[sample] if len(scale) > 1 else scale
        return replace(figures, points=figures.points * factor[:, None], marking=way.marking)

    shape_unknown = normalised and sizes is None
    usual = ("mediapipe33",) if facts.has_depth else facts.usual_layouts
    way = choose_layout(ways, sampled_figures, usual, shape_unknown)
    if way.name:
        notes.append(f"layout {way.name}" + (", which a body fits best" if len(ways) > 1 else ""))
    if shape_unknown:
        width, height = estimate_size(sampled_figures(way))
        sizes = scale = np.array([[width, height]], float)
        ratio = f"{width // gcd(width, height)}:{height // gcd(width, height)}"
        notes.append(f"the picture's shape was estimated as {ratio}; " + setting("image_size") + " gives the true one")
    if facts.is_own_table and (unused := [n for k, n in enumerate(facts.names or ()) if k not in way.columns.values()]):
        notes.append(f"not landmarks that Pose Lift knows: {', '.join(unused[:8]):.200}")

    figures = _with_extras(_figures(found, weights, way, slice(None)), found)
    points, weights = figures.points * scale[:, None], figures.weights
    if sizes is not None and not facts.is_own_table:
        outside = ((points < 0) | (points > sizes[:, None])).any(-1)
        weights = np.where(outside & (weights < _OFF_PICTURE_CONFIDENCE), 0, weights)
    names = tuple(map(mirrored_name, figures.names)) if options.sides == "picture" else figures.names
    size = (round(sizes[0, 0]), round(sizes[0, 1])) if sizes is not None and len(sizes) == 1 else None
    return Landmarks.from_points(names, points, weights, image_size=size, marking=way.marking)


def _sides_in_doubt(sightings: Landmarks, found: Detections) -> bool:
    """Whether hand-made names may mean the picture's left: with no face, that looks just like a view from behind."""
    if found.facts.is_own_table or len(landmark_columns(found.facts.names or ())) < MIN_LANDMARKS:
        return False
    marks = sightings.named(("left_shoulder", "right_shoulder", "nose", "left_eye", "right_eye"))
    both = (marks.weights[:, :2] > 0).all(1)
    from_behind = marks.points[both, 0, 0] < marks.points[both, 1, 0]
    return bool(both.any() and from_behind.mean() > 0.9 and not marks.weights[:, 2:].any())


def _read(path: Path, options: ReadOptions, chosen: Layout | None) -> Reading:
    layouts = known_layouts()
    found = read_container(path, {len(each) for each in ([chosen] if chosen else layouts)}, options.stills)
    notes = list(found.facts.notes)
    sightings = _sightings(found, layouts, chosen, options, notes)
    if options.sides == "person" and _sides_in_doubt(sightings, found):
        notes.append("this is somebody seen from behind; if they face the camera, use " + setting("sides", "picture"))
    solvable = sightings.solvable()
    if not solvable.any():
        raise InputError(_TOO_FEW)

    def looks_like_film(places: np.ndarray) -> bool:
        return follow_on(sightings[solvable], places[found.picture[solvable]])

    line = find_timeline(found, looks_like_film, options.stills, options.fps, notes)
    picture = line.row_of_picture[found.picture]
    # A glimpse of the only person still helps a sequence; among several, nobody can say whose it is.
    alone = np.bincount(picture[sightings.weights.any(1)]).max() == 1
    kept = sightings.weights.any(1) if line.fps and alone else solvable
    sightings, picture = sightings[kept], picture[kept]
    if line.fps:
        people = follow_people(sightings, picture, line.frames[picture] / line.fps, found.identity[kept])
    else:
        people = rank_people(sightings, picture)
    if len(people) > 1:
        where = "in a picture; number 1 is the main one of each" if len(line.frames) > 1 and not line.fps else ""
        notes.append(
            f"{len(people)} people {where or 'found; number 1 is the main one'}; " + setting("person") + " chooses"
        )
    if missing := len(line.frames) - int(solvable[kept][people[0]].sum()):
        outcome = "their poses are bridged" if line.fps else "they get no pose"
        notes.append(f"too few landmarks in {missing} of {len(line.frames)} frames; {outcome}")
    return Reading(path, tuple(notes), sightings, picture, people, line)


def read_people(path: Path, options: ReadOptions | None = None) -> Reading:
    """Read a landmark file, a folder with a file a frame, or the files of a pattern such as `walk_*.json`."""
    path, options = Path(path), options or ReadOptions()
    chosen = read_layout(layout_path(options.layout)) if options.layout else None
    with naming(path), np.errstate(over="ignore", invalid="ignore"):
        return _read(path, options, chosen)
