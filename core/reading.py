"""From any landmark file to people whose landmarks are ready to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .axes import FigureSample, judge_axes
from .body.landmarks import MIN_LANDMARKS, TOO_FEW, Landmarks
from .errors import InputError, setting
from .io.landmarks.containers import read_container
from .io.landmarks.detections import Axes, Detections
from .io.landmarks.layouts import Layout, known_layouts, layout_path, read_layout
from .io.landmarks.point_names import are_apples, landmark_columns
from .io.landmarks.timeline import Timeline, find_timeline
from .io.text import naming
from .io.video_beside import video_beside
from .limits import DEFAULT_FPS
from .sequence.people import follow_on, follow_people, rank_people
from .sightings import ReadOptions, Sightings, read_sightings

__all__ = ["Person", "ReadOptions", "Reading", "read_people"]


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

    @property
    def numbers(self) -> np.ndarray:
        """(F,) the source's frame number of each row of `landmarks`."""
        return self.source_frames[self.rows]

    @classmethod
    def from_landmarks(cls, landmarks: Landmarks, labels: tuple[str, ...] = ()) -> Person:
        """A row for each of these, of which some may be empty."""
        rows = np.flatnonzero(landmarks.solvable())
        if not rows.size:
            raise InputError(TOO_FEW)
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
        landmarks = replace(seen, points=points, weights=weights, frames=line.ticks[span], fps=line.fps)
        if seen.hand_depths is not None:
            depths = np.zeros((len(span), *seen.hand_depths.shape[1:]))
            depths[rows - span[0]] = seen.hand_depths
            landmarks = replace(landmarks, hand_depths=depths)
        return Person(landmarks, (), line.frames, span)


def _sides_in_doubt(sightings: Landmarks, found: Detections) -> bool:
    """Whether hand-made names may mean the picture's left: with no face, that looks just like a view from behind."""
    if found.facts.is_own_table or len(landmark_columns(found.facts.names or ())) < MIN_LANDMARKS:
        return False
    marks = sightings.named(("left_shoulder", "right_shoulder", "nose", "left_eye", "right_eye"))
    both = (marks.weights[:, :2] > 0).all(1)
    from_behind = marks.points[both, 0, 0] < marks.points[both, 1, 0]
    return bool(both.any() and from_behind.mean() > 0.9 and not marks.weights[:, 2:].any())


def _with_rate(line: Timeline, path: Path, notes: list[str]) -> Timeline:
    if line.fps or not line.is_sequence:
        return line
    if video := video_beside(path):
        taken = f"the frame rate, {video.fps:.5g} a second, is that of {video.name}; "
    else:
        taken = f"it states no frame rate, so {DEFAULT_FPS:g} a second was assumed; "
    notes.append(taken + setting("fps") + " gives another")
    return replace(line, fps=video.fps if video else DEFAULT_FPS)


def _people(path: Path, found: Detections, sightings: Sightings, options: ReadOptions) -> Reading:
    seen, notes = replace(sightings.landmarks, focal=found.facts.focal), [*found.facts.notes, *sightings.notes]
    if options.sides == "person" and _sides_in_doubt(seen, found):
        notes.append("this is somebody seen from behind; if they face the camera, use " + setting("sides", "picture"))
    solvable = seen.solvable()
    if not solvable.any():
        raise InputError(TOO_FEW)
    # Fingers would outvote the body in telling people apart.
    figures = body if (body := seen.body()).solvable()[solvable].all() else seen

    def looks_like_film(places: np.ndarray) -> bool:
        return follow_on(figures[solvable], places[found.picture[solvable]])

    line = _with_rate(find_timeline(found, looks_like_film, options.stills, options.fps, notes), path, notes)
    picture = line.row_of_picture[found.picture]
    # A glimpse of the only person still helps a sequence; among several, nobody can say whose it is.
    alone = np.bincount(picture[seen.weights.any(1)]).max() == 1
    kept = seen.weights.any(1) if line.fps and alone else solvable
    seen, figures, picture = seen[kept], figures[kept], picture[kept]
    if line.fps:
        ticks = line.ticks[picture]
        people = follow_people(figures, picture, ticks / line.fps, found.identity[kept], found.facts.named_people)
    else:
        people = rank_people(figures, picture)
    if len(people) > 1:
        where = "in a picture; number 1 is the main one of each" if len(line.frames) > 1 and not line.fps else ""
        notes.append(
            f"{len(people)} people {where or 'found; number 1 is the main one'}; " + setting("person") + " chooses"
        )
    if missing := len(line.frames) - int(solvable[kept][people[0]].sum()):
        outcome = "their poses are bridged" if line.fps else "they get no pose"
        notes.append(f"too few landmarks in {missing} of {len(line.frames)} frames; {outcome}")
    return Reading(path, tuple(notes), seen, picture, people, line)


def _read(path: Path, options: ReadOptions, chosen: Layout | None) -> Reading:
    layouts = known_layouts()
    found = read_container(path, {len(each) for each in ([chosen] if chosen else layouts)}, options.stills)
    facts = found.facts

    def read_as(axes: Axes) -> tuple[Sightings, Reading]:
        sightings = read_sightings(found, layouts, chosen, options, axes, path)
        return sightings, _people(path, found, sightings, options)

    stated = options.axes or facts.axes
    sightings, reading = read_as(stated or "y-down")
    if stated:
        return reading
    # Apple's own fractions count up from the bottom. Scripts that make pixels of them mostly turn that round.
    usual: Axes = "y-up" if sightings.are_fractions and are_apples(facts.names or ()) else "y-down"
    is_mediapipes = facts.has_depth and sightings.are_fractions
    is_known = is_mediapipes or (facts.is_own_format and not sightings.are_fractions)
    notes: list[str] = []
    axes = judge_axes(FigureSample.of(reading.person().landmarks.body(), sightings.stretch), usual, not is_known, notes)
    reading = reading if axes == "y-down" else read_as(axes)[1]
    return replace(reading, notes=(*reading.notes, *notes))


def read_people(path: Path, options: ReadOptions | None = None) -> Reading:
    """Read a landmark file, a folder with a file a frame, or the files of a pattern such as `walk_*.json`."""
    path, options = Path(path), options or ReadOptions()
    chosen = read_layout(layout_path(options.layout)) if options.layout else None
    with naming(path), np.errstate(over="ignore", invalid="ignore"):
        return _read(path, options, chosen)
