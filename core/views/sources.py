"""The files of further views, read and made ready to match."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.views import relative_to
from ..errors import InputError, settings_in
from ..io.calibration import MeasuredCamera, cameras_of, read_calibration
from ..io.sources import is_footage
from ..io.text import naming
from ..progress import Progress
from ..reading import Person, ReadOptions, read_people
from .evidence import hidden
from .lenses import at_size, pinhole, undistorted
from .measured import likely_unit
from .view import Sighted, View

MOST_PEOPLE = 8
"""Of each view, only so many of the most prominent are tried."""
_OF_READING = {"sides", "axes", "layout", "image_size", "min_confidence"}
"""Notes that name these settings hold for a further view too. Its people, rate and gaps are the matching's to tell."""


@dataclass(frozen=True)
class Opened:
    """One input, and the people that have been read from it so far."""

    view: View
    name: str
    options: ReadOptions
    people: tuple[Person, ...]
    notes: tuple[str, ...] = ()
    is_rate_known: bool = True
    fingers: bool = True
    may_hold_more: bool = False
    """In footage each further person takes as long as the first, so they are looked for only when that one is wrong."""

    @classmethod
    def of(
        cls, view: View, number: int, first: Landmarks, read: ReadOptions, fingers: bool, progress: Progress | None
    ) -> Opened:
        fps, size = view.fps or read.fps, view.image_size or read.image_size
        options = replace(read, stills=not first.is_sequence, fps=fps, image_size=size)
        if isinstance(view.source, Landmarks):
            own = replace(view.source, fps=(fps or view.source.fps) if first.is_sequence else None)
            own = replace(own, image_size=view.image_size or own.image_size)
            with naming(Path(f"view {number}")):
                return cls(view, f"view {number}", options, (Person.from_landmarks(own),))
        path = Path(view.source)
        if is_footage(path):
            opened = cls(view, str(path), options, (), (), bool(view.fps or not read.fps), fingers, view.person is None)
            return opened.with_next_person(progress)
        reading = read_people(path, options)
        numbers = [view.person] if view.person else range(1, min(reading.count, MOST_PEOPLE) + 1)
        is_assumed = read.fps or any("fps" in settings_in(note) for note in reading.notes)
        notes = tuple(f"{path}: " + note for note in reading.notes if settings_in(note) & _OF_READING)
        people = tuple(map(reading.person, numbers))
        return cls(view, str(path), options, people, notes, bool(view.fps or not is_assumed))

    def with_next_person(self, progress: Progress | None) -> Opened:
        from ..detection.detect import detect

        number, options = self.view.person or len(self.people) + 1, self.options
        assert self.view.path
        with naming(self.view.path):
            found = detect(
                self.view.path,
                number,
                stills=options.stills,
                fps=options.fps,
                every_frame=False,
                fingers=self.fingers,
                progress=progress,
            )
            return replace(self, people=(*self.people, Person.from_landmarks(found.landmarks, found.labels)))

    def with_more_people(self, progress: Progress | None) -> Opened | None:
        """None if there is nobody else to try."""
        if not self.may_hold_more or len(self.people) >= MOST_PEOPLE:
            return None
        try:
            return self.with_next_person(progress)
        except InputError:
            return None


def _on_rows(landmarks: Landmarks, keys: np.ndarray, wanted: np.ndarray) -> Landmarks:
    """A row for each wanted key, hidden where the landmarks' own keys lack it."""
    order = np.argsort(keys, kind="stable")
    rows = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return hidden(landmarks[rows], (keys[rows] != wanted)[:, None])


def _as_stills(person: Person, main: Person, name: str) -> Landmarks:
    """Rows go together by their numbers if those are the same or some are missing, and else by their order."""
    own, theirs = person.source_frames, main.source_frames
    is_unique = len(np.unique(own)) == len(own) and len(np.unique(theirs)) == len(theirs)
    by_number = (
        is_unique and min(len(own), len(theirs)) > 1 and (np.isin(own, theirs).all() or np.isin(theirs, own).all())
    )
    if not by_number and len(own) != len(theirs):
        raise InputError(f"{name}: it has {len(own):,} pictures, and the first input {len(theirs):,}")
    keys, wanted = (own[person.rows], theirs[main.rows]) if by_number else (person.rows, main.rows)
    return replace(_on_rows(person.landmarks, keys, wanted), frames=main.landmarks.frames, fps=None)


def sighted(opened: Opened, main: Person) -> Sighted:
    """`main` is the first input's person, whose rows those of stills must have."""
    people = opened.people
    if not main.landmarks.is_sequence:
        rows = tuple(main.landmarks if person is main else _as_stills(person, main, opened.name) for person in people)
        return Sighted(opened.name, rows)
    if not people[0].landmarks.is_sequence:
        raise InputError(f"{opened.name}: it is a single picture, and the first input is a clip")
    frames = people[0].landmarks.frames
    rows = tuple(replace(_on_rows(each.landmarks, each.landmarks.frames, frames), frames=frames) for each in people)
    return Sighted(opened.name, rows, None, opened.view.offset, opened.is_rate_known)


@dataclass(frozen=True)
class Calibration:
    path: Path
    cameras: tuple[MeasuredCamera, ...]
    """One for each input."""

    @classmethod
    def of(cls, path: Path, sources: Sequence[Path | None]) -> Calibration:
        with naming(path):
            return cls(path, tuple(cameras_of(read_calibration(path), sources)))

    def straightened(self, views: Sequence[Sighted]) -> tuple[list[Sighted], list[MeasuredCamera]]:
        """The views as pinholes would have seen them, and the cameras for the size of their pictures."""
        results, cameras = [], []
        for view, camera in zip(views, self.cameras, strict=True):
            with naming(Path(view.name)):
                cameras.append(at_size(camera, view.people[0].image_size))
                results.append(replace(view, people=tuple(undistorted(each, cameras[-1]) for each in view.people)))
                if not results[-1].people[0].body().solvable().any():
                    raise InputError(f"its landmarks lie outside of what camera {camera.name!r:.40} can see")
        return results, cameras

    def applied(self, views: Sequence[Sighted]) -> tuple[list[Sighted], Camera]:
        """The views with their cameras, and the first camera in the calibration's world, in metres."""
        views, cameras = self.straightened(views)
        with naming(self.path):
            unit = likely_unit([pinhole(each) for each in cameras], [view.people[0].body() for view in views])
            if unit is None:
                raise InputError("its lengths are not in metres, centimetres or millimetres, or it is of other cameras")
        first = pinhole(cameras[0], unit)
        placed = [relative_to(pinhole(camera, unit), first) for camera in cameras]
        return [replace(view, camera=camera) for view, camera in zip(views, placed, strict=True)], first
