"""All the inputs of one pose or take, from which one person after another is lifted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from .. import lifting
from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.solution import Hints
from ..body.views import MatchedView
from ..errors import InputError, setting
from ..io.calibration import MeasuredCamera
from ..io.sources import is_footage
from ..io.video_beside import find_video
from ..library.prior import Prior
from ..progress import Progress
from ..reading import Person, Reading, ReadOptions
from .lenses import at_size, with_markers
from .matching import solve_views
from .sources import MOST_PEOPLE, Calibration, Opened, sighted
from .view import Matched, MismatchError, Sighted, View, check_count


def _with_files(view: MatchedView, source: Path | None) -> MatchedView:
    footage = source and (source if is_footage(source) else find_video(source))
    return replace(view, source=source, footage=footage if footage and footage.is_file() else None)


@dataclass
class Inputs:
    first: Path | None
    views: Sequence[View]
    read: ReadOptions
    calibration: Calibration | None
    progress: Progress | None
    _opened: list[Opened] = field(default_factory=list)
    _company: tuple[Person, ...] = ()
    _main: Matched | None = None

    @classmethod
    def of(
        cls,
        first: Path | None,
        views: Sequence[View],
        read: ReadOptions,
        calibration: Path | None,
        progress: Progress | None,
    ) -> Inputs:
        """What can be refused without reading any view is refused here."""
        check_count(first or "view 1", len(views) + 1)
        paths, known = [first, *(view.path for view in views)], set[Path]()
        for path in filter(None, paths):
            if path.resolve() in known and not any(view.person for view in views):
                raise InputError(f"{path}: it is given twice; each view needs a camera of its own")
            known.add(path.resolve())
        return cls(first, views, read, Calibration.of(Path(calibration), paths) if calibration else None, progress)

    def add_company(self, reading: Reading, main: int) -> None:
        """The first input's other people, one of whom may be the main one after its tracker has lost them."""
        numbers = range(1, min(reading.count, MOST_PEOPLE) + 1)
        self._company = tuple(reading.person(number) for number in numbers if number != main)

    def _sighted(self, person: Person) -> list[Sighted]:
        first = Opened(
            View(person.landmarks), str(self.first or "view 1"), self.read, (person, *self._company * (not self._main))
        )
        return [sighted(each, person) for each in (first, *self._opened)]

    def _through_lens(self, person: Person, hints: Hints, prior: Prior) -> Matched:
        assert self.calibration
        (view,), (camera,) = self.calibration.straightened(self._sighted(person))
        own = view.people[0]
        shift = camera.matrix[:2, 2] - np.array(own.image_size) / 2 if own.image_size else np.zeros(2)

        def centred(seen: Landmarks) -> Landmarks:
            return replace(seen, points=(seen.points - shift) * (seen.weights > 0)[..., None])

        hints = replace(hints, focal=own.focal, edits=with_markers(hints.edits, centred))
        found = lifting.solve_as_given(centred(own), hints, prior, numbers=person.numbers)
        found = found.each(lambda one: replace(one, camera=replace(one.camera, centre=one.camera.centre + shift)))
        note = "with a single view only the lens is taken from the " + setting("calibration")
        return Matched(found, (), (note,))

    def _as_for_main(self, views: list[Sighted], main: Matched) -> tuple[list[Sighted], Camera]:
        """A further person is seen through the cameras that the main one has shown."""
        views = [view.flipped() if found.is_mirrored else view for view, found in zip(views, main.views, strict=True)]
        known = [
            replace(
                view,
                people=tuple(replace(each, fps=found.fps) for each in view.people),
                camera=found.camera[0],
                offset=found.offset
                - (views[0].people[0].frames[0] - found.landmarks.frames[0]) / (main.views[0].fps or 1),
                is_rate_known=True,
            )
            for view, found in zip(views, main.views, strict=True)
        ]
        return known, main.solution.camera[0]

    def _solved(self, person: Person, hints: Hints, prior: Prior) -> Matched:
        views, measured = self._sighted(person), None
        if self.calibration:
            views, measured = self.calibration.applied(views)
        if self._main and (person.landmarks.is_sequence or len(person.source_frames) == 1):
            (views, measured), hints = self._as_for_main(views, self._main), replace(hints, height=None)
        return solve_views(views, hints, prior, measured, person.numbers)

    def lens(self, person: Person) -> MeasuredCamera | None:
        """The first input's, if it was measured."""
        return at_size(self.calibration.cameras[0], person.landmarks.image_size) if self.calibration else None

    def matched(self, person: Person, hints: Hints, prior: Prior) -> Matched | None:
        """A person of the first input, the main one first. None for a later one whom some view does not show.

        The hints' edits are `straightened` through its `lens`.
        """
        if not self.views:
            return self._through_lens(person, hints, prior)
        self._opened = self._opened or [
            Opened.of(view, number, person.landmarks, self.read, hints.fingers, self.progress)
            for number, view in enumerate(self.views, 2)
        ]
        while True:
            try:
                found = self._solved(person, hints, prior)
                break
            except MismatchError as error:
                if more := error.view and self._opened[error.view - 1].with_more_people(self.progress):
                    self._opened[error.view - 1] = more
                elif self._main:
                    return None
                else:
                    raise
        sources = [self.first, *(view.path for view in self.views)]
        notes = () if self._main else (*(note for each in self._opened for note in each.notes), *found.notes)
        found = Matched(found.solution, tuple(map(_with_files, found.views, sources)), notes)
        self._main = self._main or found
        return found
