"""Writing the project's own landmarks CSV. `table_files.py` reads it, with its many relatives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...body.hand_skeleton import HAND_MARKS
from ...body.landmarks import Landmarks
from ..number_text import write_numbers


def write_landmarks(path: Path, people: Landmarks | Sequence[Landmarks]) -> None:
    """Write one or several people of one source, with all that is needed to read them back without options."""
    everyone = [people] if isinstance(people, Landmarks) else list(people)
    names = tuple(dict.fromkeys(name for person in everyone for name in person.names))
    if any(person.hand_depths is None for person in everyone):
        everyone = [replace(person, hand_depths=None) for person in everyone]
    joined = Landmarks.concatenate([person.named(names) for person in everyone])
    numbers = np.repeat(np.arange(1, len(everyone) + 1), [len(person) for person in everyone])
    order = np.argsort(joined.frames, kind="stable") if len(everyone) > 1 else slice(None)
    joined, numbers = joined[order], numbers[order]

    columns: list[tuple[list[str], np.ndarray, int]] = [(["frame"], joined.frames, 0)]
    if len(everyone) > 1:
        columns.append((["person"], numbers, 0))
    cells = np.dstack([joined.points, joined.weights.clip(min=0.001)])
    cells[joined.weights == 0] = np.nan
    columns.append(([f"{name}_{part}" for name in names for part in ("x", "y", "confidence")], cells, 3))
    if joined.hand_depths is not None:
        for side, marks in enumerate(HAND_MARKS.values()):
            if joined.hand_depths[:, side].any() and set(marks) <= set(names):
                hand = joined.named(marks)
                pixels = joined.hand_depths[:, side] * hand.centre_and_spread()[1][:, None]
                columns.append(([f"{name}_z" for name in marks], np.where(pixels.any(1)[:, None], pixels, np.nan), 3))
    facts: dict[str, float] = {"fps": joined.fps} if joined.fps else {"stills": 1}
    if joined.image_size:
        facts["image_width"], facts["image_height"] = joined.image_size
    if joined.focal:
        facts["focal_pixels"] = joined.focal
    if joined.marking != "unknown":
        facts["surface_marks"] = joined.marking == "surface"
    for name, value in facts.items():
        columns.append(([name], np.full(len(joined), float(value)), 0 if value == int(value) else 4))
    write_numbers(path, [name for header, *_ in columns for name in header], [column[1:] for column in columns])
