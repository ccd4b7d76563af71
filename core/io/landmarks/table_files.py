"""Landmark tables: the project's CSV, MediaPipe's (wide or long), DeepLabCut's, SLEAP's and their like."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...sequence.people import occurrence
from ..text import numbers
from .arrays import from_array
from .detections import MAX_FRAMES, ONLY_3D, Detections, Facts, Identities, check_amount, stride, timed_frames
from .json_points import SCORE_WORDS, squeezed
from .point_names import is_own_name, landmark_columns
from .table import Table, find_table, headerless_table
from .table_header import Header, header_merit, read_header

_NUMERIC_ROLES = ("width", "height", "fps", "stills", "surface")
_NO_COLUMNS = "no landmark columns found; expected a header such as frame,left_knee_x,left_knee_y"


class _Sightings(NamedTuple):
    values: np.ndarray
    names: list[str]
    rows: np.ndarray
    """(D,) the first row of each."""
    picture: np.ndarray
    identity: np.ndarray


def _codes(cells: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A number for each distinct text, in order of appearance, and the texts."""
    places: dict[str, int] = {}
    return np.array([places.setdefault(cell.strip(), len(places)) for cell in cells], int), list(places)


def _decimals(cells: np.ndarray) -> np.ndarray:
    return numbers([cell.replace(",", ".") for cell in cells])


def _frame_numbers(cells: dict[str, np.ndarray], facts: Facts) -> np.ndarray | None:
    """Each row's frame from the frame or time column. A frame column of file names becomes the labels."""
    frames = times = None
    if "number" in cells and any(cell.strip() not in ("", "nan") for cell in cells["number"]):
        try:
            frames = _decimals(cells["number"])
        except InputError as error:
            if not any(map(str.isalpha, cells["number"][0])):
                raise InputError(f"frame {error}") from error
            cells["label"] = cells["number"]
        if frames is not None and not np.isfinite(frames).all():
            raise InputError(f"row {np.argmin(np.isfinite(frames)) + 1} below the header has no frame number")
    if "time" in cells:
        with suppress(InputError):  # dates and clock times say nothing that the order of the rows does not
            times = _decimals(cells["time"])
    return frames if times is None else timed_frames(times, frames, facts)


def _first(column: np.ndarray | None) -> float | None:
    given = column[np.isfinite(column)] if column is not None else np.empty(0)
    return float(given[0]) if given.size else None


def _read(table: Table, header: Header) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """(R, points, 3) values, and the other columns by role."""
    slots = [
        (point, slot, channels[word])
        for point, channels in enumerate(header.points.values())
        for slot, word in enumerate(("x", "y", next((word for word in SCORE_WORDS if word in channels), "")))
        if word
    ]
    numeric = [role for role in _NUMERIC_ROLES if role in header.roles]
    textual = [role for role in header.roles if role not in numeric]
    wanted = [column for *_, column in slots] + [header.roles[role][0] for role in numeric]
    floats, texts = table.columns(wanted, [header.roles[role][0] for role in textual])
    check_amount(len(floats), len(header.points))
    values = np.full((len(floats), len(header.points), 3), np.nan)
    values[:, [slot[0] for slot in slots], [slot[1] for slot in slots]] = floats[:, : len(slots)]
    return values, dict(zip(numeric + textual, [*floats[:, len(slots) :].T, *texts.T], strict=True))


def _gathered(values: np.ndarray, sighting: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Single points (R, 3) as (D, N, 3)."""
    check_amount(int(sighting.max()) + 1, int(point.max()) + 1)
    gathered = np.full((sighting.max() + 1, point.max() + 1, 3), np.nan)
    gathered[sighting, point] = values
    return gathered


def _long(values: np.ndarray, names: np.ndarray | None, picture: np.ndarray | None, who: np.ndarray) -> _Sightings:
    """A row a point. A point that comes again starts another person or, with no frame column, another frame."""
    group = who + 1 if picture is None else picture * (who.max() + 2) + who + 1
    point, found = (occurrence(group), []) if names is None else _codes(names)
    repeat = occurrence(group * (point.max() + 1) + point)
    _, rows, sighting = np.unique(group * (repeat.max() + 1) + repeat, return_index=True, return_inverse=True)
    gathered = _gathered(values[:, 0], sighting, point)
    return _Sightings(gathered, found, rows, (repeat if picture is None else picture)[rows], who[rows])


def _wide(values: np.ndarray, header: Header, picture: np.ndarray | None, who: np.ndarray) -> _Sightings:
    """A row a person or, where the header names individuals, a row a frame."""
    rows, picture = np.arange(len(values)), occurrence(who) if picture is None else picture
    (individual, everyone), (point, names) = (_codes(np.array(part)) for part in zip(*header.points, strict=True))
    if (count := len(everyone)) == 1:
        return _Sightings(values, names, rows, picture, who)
    sighting = (rows[:, None] * count + individual).ravel()
    values = _gathered(values.reshape(-1, 3), sighting, np.tile(point, len(rows)))
    return _Sightings(values, names, rows.repeat(count), picture.repeat(count), np.tile(np.arange(count), len(rows)))


def _facts(header: Header, cells: dict[str, np.ndarray]) -> Facts:
    facts = Facts(fps=_first(cells.get("fps")), scored=True)
    facts.has_depth = any("z" in channels for channels in header.points.values())
    is_training_data = header.stacked and all(len(channels) == 2 for channels in header.points.values())
    if _first(cells.get("stills")) or (is_training_data and "label" in cells):
        facts.stills = True
    names = tuple(name for _, name in header.points)
    named = [names[column] for column in landmark_columns(names).values()]
    own_channels = all(set(channels) <= {"x", "y", "confidence"} for channels in header.points.values())
    if named and own_channels and not header.stacked and all(map(is_own_name, named)):
        facts.is_own_table = True
        marks = _first(cells.get("surface"))
        facts.marking = "unknown" if marks is None else "surface" if marks else "joints"
    return facts


def _from_table(table: Table) -> Detections:
    header = read_header(table.head)
    if not header.points:
        raise InputError(_NO_COLUMNS)
    if is_long := ("", "") in header.points and (len(header.points) < 4 or "point" in header.roles):
        header.points = {("", ""): header.points["", ""]}
    values, cells = _read(table, header)
    if is_long and "kind" in cells:  # MediaPipe Holistic lists the face and hands too
        body = np.array([squeezed(cell) in ("pose", "body", "poselandmark", "poselandmarks") for cell in cells["kind"]])
        if body.any():
            values, cells = values[body], {role: column[body] for role, column in cells.items()}
    timing = Facts()
    frames = _frame_numbers(cells, timing)
    facts = _facts(header, cells)
    facts.fps = facts.fps or timing.fps

    who, people = _codes(cells["who"]) if "who" in cells else (np.zeros(len(values), int), [""])
    who = np.array(list(map(Identities().__getitem__, people)))[who]
    picture, labels = _codes(cells["label"]) if "label" in cells else (None, [])
    if len(labels) < min(2, len(values)):
        picture, labels = None, []
    clip, clips = _codes(cells["clip"]) if "clip" in cells else (0, [])
    if frames is not None:
        moment = np.unique(frames, return_inverse=True)[1]
        if picture is not None and (moment[_firsts(picture)][picture] != moment).any():
            clip, clips, picture, labels = picture, labels, None, []
        if picture is None and (is_long or len(people) > 1):
            picture = np.unique(clip * len(moment) + moment, return_inverse=True)[1]
    facts.clips = max(len(clips), 1)
    if is_long:
        found = _long(values, cells.get("point", cells.get("loose")), picture, who)
    else:
        found = _wide(values, header, picture, who)

    rows = found.rows[_firsts(found.picture)]
    if len(rows) > MAX_FRAMES:
        raise InputError(f"{len(rows):,} frames is over the limit of {MAX_FRAMES:,}")
    facts.names = tuple(found.names) or None
    unknown = np.full(len(values), np.nan)
    sizes = np.column_stack([cells.get("width", unknown), cells.get("height", unknown)])
    stated = (unknown if frames is None else frames)[rows]
    return Detections(found.values, found.picture, found.identity, stated, tuple(labels), sizes[rows], facts)


def _firsts(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_index=True)[1]


def read_table(text: str, counts: Collection[int]) -> Detections:
    if table := find_table(text, header_merit):
        return _from_table(table)
    if (headerless := headerless_table(text)) is None:
        raise InputError(ONLY_3D if "world" in text[:1000].lower() else _NO_COLUMNS)
    bare, has_labels = headerless
    if has_labels:  # as MediaPipe's pose classifier keeps its samples
        return from_array(bare, counts, Facts(stills=True))
    first = bare[:, 0]
    counted = len(bare) > 1 and (np.diff(first) == 1).all() and (first == first.round()).all()
    if counted and stride(bare.shape[1] - 1, counts):
        found = from_array(bare[:, 1:], counts)
        found.numbers[:] = first
        return found
    return from_array(bare[:, 1:] if counted and bare.shape[1] in (3, 4, 5) else bare, counts)
