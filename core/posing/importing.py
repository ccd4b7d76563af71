"""One picture's markers out of a landmark file."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from ..body.landmarks import Landmarks
from ..errors import InputError, settings_in
from ..reading import ReadOptions, read_people


def import_row(
    path: Path,
    options: ReadOptions,
    person: int,
    row: int,
    size: tuple[int, int] | None,
    picture_names: Collection[str],
) -> tuple[Landmarks, tuple[str, ...]]:
    """One row in the pixels of a picture of this size, and notes for the user.

    `row` counts from 1. With 0 it is the row that is labelled with one of the picture's names, or else the first.
    """
    reading = read_people(path, options)
    chosen, stems = reading.person(person), {PureWindowsPath(name).stem.casefold() for name in picture_names}
    landmarks = chosen.landmarks
    if row > len(landmarks):
        raise InputError(f"{path}: there is no frame {row}; the file has {len(landmarks)}")
    if not row:
        named, main_named = (
            [PureWindowsPath(label).stem.casefold() in stems for label in each.labels]
            for each in (chosen, reading.person(1))
        )
        if any(main_named) and not any(named):
            raise InputError(f"{path}: there is no person {person} in this picture")
        row = 1 + int(np.argmax(named if any(named) else landmarks.solvable()))
    notes = [f"took frame {row} of {len(landmarks)}"] if len(landmarks) > 1 else []
    notes += [note for note in reading.notes if "fps" not in settings_in(note)]
    landmarks = replace(landmarks[row - 1], fps=None)
    if not landmarks.weights.any():
        raise InputError(f"{path}: frame {row} has no landmarks")
    if size and landmarks.image_size:  # normalised coordinates, or those of a resized copy
        landmarks = replace(landmarks, points=landmarks.points * size / landmarks.image_size, image_size=size)
        notes = [note for note in notes if "image_size" not in settings_in(note)]
    return landmarks, tuple(notes)
