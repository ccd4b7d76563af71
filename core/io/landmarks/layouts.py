"""Joint layouts: which landmark each point of a file is. They are JSON files, shipped or the user's own."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, get_args

from ...body.landmarks import KNOWN_NAMES, MIN_LANDMARKS, NAMES_IN_WORDS, Marking
from ...errors import InputError
from ...storage import PRESETS
from ..text import naming, read_json
from .hand_names import landmarks_of
from .point_names import plain

LAYOUT_VERSION = 2
MAX_POINTS = 1000
_FINGER_WORDS = ("thumb", "forefinger", "middle_finger", "ring_finger", "pinky_finger")
_HAND_WORDS = ("hand_root", *(f"{finger}{k}" for finger in _FINGER_WORDS for k in (1, 2, 3, 4)))
"""What COCO-WholeBody and MMPose call a hand's points."""


@dataclass(frozen=True)
class Layout:
    name: str
    columns: dict[str, int]
    """Each landmark's place among a person's points."""
    own_names: tuple[str, ...]
    """What the tool calls each point; empty where it does not matter."""
    marking: Marking
    description: str = ""

    def __len__(self) -> int:
        return len(self.own_names)

    def columns_among(self, names: tuple[str, ...]) -> dict[str, int]:
        """Each landmark's place in a file that names its points, in any order."""
        places = {plain(name): place for place, name in enumerate(names)}
        wanted = {landmark: plain(self.own_names[column]) for landmark, column in self.columns.items()}
        return {landmark: places[name] for landmark, name in wanted.items() if name in places}


def _points(entry: Any) -> list[tuple[str, list[str]]]:
    """Each point's own name, and the landmarks that it is."""
    match entry:
        case None:
            return [("", [])]
        case str(landmark):
            return [(landmark, [landmark])]
        case {"name": str(name), "is": str(landmark)}:
            return [(name, [landmark])]
        case {"skip": int(count)} if 0 < count <= MAX_POINTS:
            return [("", [])] * count
        case {"hand": "left" | "right" as side} | {"fingers": "left" | "right" as side}:
            hand = [(f"{side}_{word}", landmarks_of(side, point)) for point, word in enumerate(_HAND_WORDS)]
            return hand if "hand" in entry else hand[1:]
    forms = '{"name": …, "is": …}, {"skip": N}, {"hand": SIDE} or {"fingers": SIDE}'
    raise InputError(f"a point is a landmark, null, {forms}, not {entry!r:.40}")


def read_layout(path: Path) -> Layout:
    with naming(path):
        stored = read_json(path)
        if not isinstance(stored, dict) or not isinstance(stored.get("points"), list):
            raise InputError('not a layout: it needs a list of "points"')
        if stored.get("version", LAYOUT_VERSION) not in (1, LAYOUT_VERSION):
            raise InputError(f"this layout has format version {stored['version']!r:.20} and needs a newer Pose Lift")
        if (marking := stored.get("marking", "surface")) not in get_args(Marking):
            raise InputError(f'"marking" is one of {", ".join(get_args(Marking))}')
        points = [point for entry in stored["points"][: MAX_POINTS + 1] for point in _points(entry)]
        if len(points) > MAX_POINTS:
            raise InputError(f"a layout has at most {MAX_POINTS} points")
        columns: dict[str, int] = {}
        for column, landmark in ((column, names[0]) for column, (_, names) in enumerate(points) if names):
            if landmark not in KNOWN_NAMES:
                raise InputError(f"unknown landmark {landmark!r:.40}; the names are {NAMES_IN_WORDS}")
            if columns.setdefault(landmark, column) != column:
                raise InputError(f"{landmark!r} is given twice")
        for column, (_, names) in enumerate(points):
            columns |= {knuckle: column for knuckle in names[1:] if knuckle not in columns}
        if len(columns) < MIN_LANDMARKS:
            raise InputError(f"a layout needs at least {MIN_LANDMARKS} landmarks")
        return Layout(
            path.stem, columns, tuple(name for name, _ in points), marking, str(stored.get("description", ""))
        )


def layout_files() -> dict[str, Path]:
    """The shipped layouts by name, then those in the folder that POSE_LIFT_LAYOUTS names."""
    folders = [PRESETS / "landmarks", *([Path(own)] if (own := os.environ.get("POSE_LIFT_LAYOUTS")) else [])]
    return {path.stem.lower(): path for folder in folders for path in sorted(folder.glob("*.json"))}


def layout_names() -> tuple[str, ...]:
    return tuple(layout_files())


_shipped_layout = cache(read_layout)


def known_layouts() -> list[Layout]:
    return [(_shipped_layout if PRESETS in path.parents else read_layout)(path) for path in layout_files().values()]


def layout_path(name_or_path: str) -> Path:
    """The file of a layout, given its name in any style (`BODY_25`, `body25`) or its path."""
    for name, path in layout_files().items():
        if "".join(filter(str.isalnum, name)) == "".join(filter(str.isalnum, name_or_path.lower())):
            return path
    if not Path(name_or_path).is_file():
        raise InputError(f"unknown layout {name_or_path!r}; give a JSON file or one of {', '.join(layout_names())}")
    return Path(name_or_path)
