"""From a source to people in 3D: reading or detecting, then solving. The API and the panel both call this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from .body.camera import FULL_FRAME_MM
from .body.horizon import horizon_of
from .body.landmarks import Landmarks
from .body.solution import Hints, Solution
from .editing.checking import check_frames, unmet_note
from .errors import InputError, setting
from .io.edits_file import read_edits
from .io.sources import edits_for, is_footage
from .io.text import naming
from .library.prior import Prior
from .lifted import FilePath, Lifted
from .lifting import solve_as_given
from .methods.registry import DEFAULT_METHOD
from .progress import Progress
from .reading import Person, ReadOptions, read_people
from .sequence.sides import with_sides_mended
from .views.view import Matched, View

if TYPE_CHECKING:
    from .views.inputs import Inputs

_LEVEL = 8.0
"""In degrees, how far a camera that is meant to be level may seem rolled."""


@dataclass(frozen=True)
class LiftOptions:
    read: ReadOptions = field(default_factory=ReadOptions)
    hints: Hints = field(default_factory=Hints)
    prior: Prior = field(default_factory=Prior)
    method: str = DEFAULT_METHOD
    lens_mm: float | None = None
    """The full-frame equivalent focal length, in place of `Hints.focal`. It needs the picture's size."""
    edits_file: Path | None = None
    """Edits to add to `Hints.edits`, or a folder in which each source may have such a file under its own name."""
    views: tuple[View, ...] = ()
    """Further pictures of the pose, or films of the take."""
    calibration: Path | None = None
    """The TOML file with their cameras, and the first input's."""


def _sides_mended(person: Person) -> tuple[Person, tuple[str, ...]]:
    landmarks, count = with_sides_mended(person.landmarks)
    note = f"left and right were exchanged in {count} frames, and were put back"
    return replace(person, landmarks=landmarks), (note,) * bool(count)


def _for_person(person: Person, hints: Hints, options: LiftOptions) -> Hints:
    hints = replace(hints, focal=hints.focal or person.landmarks.focal)
    if options.lens_mm:
        if not person.landmarks.image_size:
            raise InputError("a lens in millimetres needs the picture's size; give " + setting("image_size"))
        hints = replace(hints, focal=options.lens_mm / FULL_FRAME_MM * max(person.landmarks.image_size))
    if options.edits_file:
        with naming(options.edits_file):
            check_frames(hints.edits, person.numbers)
    return hints


def _inputs(path: Path | None, options: LiftOptions, progress: Progress | None) -> Inputs | None:
    if not (options.views or options.calibration):
        return None
    if options.method != DEFAULT_METHOD:
        raise InputError("a calibration and several views need " + setting("method", DEFAULT_METHOD))
    from .views.inputs import Inputs

    calibration = Path(options.calibration) if options.calibration else None
    return Inputs.of(path, options.views, options.read, calibration, progress)


def _beside(main: Lifted, person: Person, options: LiftOptions) -> tuple[Person, Hints]:
    """Through the main person's camera, so that people stand to each other as they do in the picture."""
    landmarks, hints, camera = person.landmarks, options.hints, main.solution.camera
    if not (landmarks.fps or len(person.source_frames) == 1):
        return person, hints
    width, height = np.rint(2 * np.median(camera.centre, axis=0)).clip(min=1).astype(int).tolist()
    person = replace(person, landmarks=replace(landmarks, image_size=landmarks.image_size or (width, height)))
    return person, replace(hints, focal=float(np.median(camera.focal)), horizon=_roll(main.solution) or hints.horizon)


def _roll(solution: Solution) -> float:
    """The horizon's angle, if that is the same throughout and more than a level camera's."""
    horizons = horizon_of(solution.camera.rotation[..., 2])
    return float(np.median(horizons)) if np.abs(horizons).min() > _LEVEL and np.ptp(horizons) < _LEVEL else 0.0


def _in_all_views(person: Person, options: LiftOptions, inputs: Inputs) -> Matched | None:
    from .views.lenses import straightened

    hints = _for_person(person, options.hints, options)
    edits = straightened(hints.edits, inputs.lens(person)) if hints.edits else ()
    found = inputs.matched(person, replace(hints, edits=edits), options.prior)
    return found and replace(found, notes=found.notes + unmet_note(found.solution, edits, person.numbers))


def _lifted(
    people: Iterable[tuple[Person, tuple[str, ...]]], options: LiftOptions, path: Path | None, inputs: Inputs | None
) -> list[Lifted]:
    """From each person with the notes of their reading, the main one first."""
    results: list[Lifted] = []
    for person, notes in people:
        person, mended = _sides_mended(person)
        if results:  # edits speak of one person
            options = replace(options, hints=replace(options.hints, edits=()))
        if inputs and (found := _in_all_views(person, options, inputs)):
            edits, lens = options.hints.edits, inputs.lens(person)
            notes += mended + found.notes
            notes += ("with several views, the library is not used",) * bool(options.prior.library)
            results.append(Lifted(person, found.solution, notes, path, edits, found.views, lens))
            continue
        mended += (f"person {len(results) + 1} is not found in every view, and is lifted from this one",) * bool(inputs)
        solved, hints = _beside(results[0], person, options) if results else (person, options.hints)
        hints = _for_person(solved, hints, options)
        solution = solve_as_given(solved.landmarks, hints, options.prior, options.method, person.numbers)
        mended += unmet_note(solution, hints.edits, person.numbers)
        if hints.horizon is None and person.landmarks.is_sequence and (roll := _roll(solution)):
            seen = f"the movement shows a camera rolled so that the horizon is turned by {roll:.0f}°; if it was level, "
            mended += (seen + "give " + setting("horizon", "0"),)
        results.append(Lifted(person, solution, notes + mended, path, hints.edits))
    return results


def _detected(
    path: Path, number: int, options: LiftOptions, progress: Progress | None
) -> tuple[Person, tuple[str, ...]]:
    from .detection.detect import detect

    read, every_frame = options.read, options.method != DEFAULT_METHOD
    found = detect(
        path,
        number,
        stills=read.stills,
        fps=read.fps,
        every_frame=every_frame,
        progress=progress,
        fingers=options.hints.fingers,
    )
    return Person.from_landmarks(found.landmarks, found.labels), found.notes


def _with_edits(options: LiftOptions, source: Path | None) -> LiftOptions:
    """With the edits of the file, or of the source's own in a folder, among the hints."""
    path = edits_for(source, Path(options.edits_file) if options.edits_file else None)
    edits = (*options.hints.edits, *(read_edits(path) if path else ()))
    return replace(options, hints=replace(options.hints, edits=edits), edits_file=path)


def _lift_file(path: Path, who: int | Literal["all"], options: LiftOptions, progress: Progress | None) -> list[Lifted]:
    options = _with_edits(options, path)
    if options.prior.library:
        options.prior.poses()  # a wrong library is named, and found before any work is done
    inputs = _inputs(path, options, progress)
    others = [view.path for view in options.views] + [Path(options.calibration or path)]
    with naming(path, *others):
        if is_footage(path):
            from .detection.detect import count_people

            numbers = range(1, max(count_people(path), 1) + 1) if who == "all" else [who]
            return _lifted((_detected(path, number, options, progress) for number in numbers), options, path, inputs)
    reading = read_people(path, options.read)
    numbers = range(1, reading.count + 1) if who == "all" else [who]
    people = [(reading.person(number), reading.notes) for number in numbers]
    if inputs:
        inputs.add_company(reading, numbers[0])
    with naming(path, *others):
        return _lifted(people, options, path, inputs)


def lift(
    source: FilePath | Landmarks, options: LiftOptions | None = None, person: int = 1, progress: Progress | None = None
) -> Lifted:
    """Lift one person of a landmark file or folder, a picture, a video, or your own `Landmarks`.

    Person 1 is the main one. `progress(done, total)` follows detection in pictures.
    """
    options = options or LiftOptions()
    if isinstance(source, Landmarks):
        return _lifted(
            [(Person.from_landmarks(source), ())], _with_edits(options, None), None, _inputs(None, options, progress)
        )[0]
    return _lift_file(Path(source), person, options, progress)[0]


def lift_all(source: FilePath, options: LiftOptions | None = None, progress: Progress | None = None) -> list[Lifted]:
    """Lift everybody in a source, the main person first."""
    return _lift_file(Path(source), "all", options or LiftOptions(), progress)
