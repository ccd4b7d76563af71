"""Landmark tables: the project's CSV, MediaPipe's (wide or long), DeepLabCut's, SLEAP's and their like."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...body.hand_skeleton import HAND_MARKS
from ...body.landmarks import MAX_COORDINATE, Landmarks
from ...errors import InputError
from ...sequence.people import occurrence
from ..text import numbers
from .arrays import from_array
from .detections import MAX_FRAMES, ONLY_3D, Detections, Facts, Identities, check_amount, stride
from .hand_names import hand_columns
from .json_points import SCORE_WORDS, squeezed
from .point_names import is_own_name, landmark_columns, plain
from .stamps import read_stamps, time_unit
from .table import Table, find_table, headerless_table
from .table_header import Header, header_merit, read_header

_NUMERIC_ROLES = ("width", "height", "fps", "stills", "surface", "focal")
_DEEPEST = 10.0  # spreads of a hand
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


def _frame_numbers(cells: dict[str, np.ndarray]) -> np.ndarray | None:
    """Each row's frame, or NaN. A frame column of file names becomes the labels."""
    if "number" not in cells or all(cell.strip() in ("", "nan") for cell in cells["number"]):
        return None
    texts = [cell.replace(",", ".") for cell in cells["number"]]
    try:
        frames = numbers(texts)
    except InputError as error:
        if not any(map(str.isalpha, texts[0])):
            raise InputError(f"frame {error}") from error
        cells["label"] = cells["number"]
        return None
    if (frames % 1 > 0).any() and all(re.fullmatch(r"\d{1,3}(\.\d{3})*", text.strip()) for text in texts):
        return numbers([text.replace(".", "") for text in texts]) if frames[0] >= 1 or "." not in texts[0] else frames
    return _counted_on(frames)


def _counted_on(frames: np.ndarray) -> np.ndarray:
    """With the missing numbers filled in, if all the others count the rows."""
    offsets = (frames - np.arange(len(frames)))[np.isfinite(frames)]
    return offsets[0] + np.arange(len(frames)) if len(offsets) > 1 and not np.ptp(offsets) else frames


def _are_grouped(points: np.ndarray) -> bool:
    """Whether `1.015` means 1015: all coordinates are whole pixels, but for some that are tiny and have decimals."""
    whole = np.isfinite(points) & (points % 1 == 0)
    broken = points[np.isfinite(points) & ~whole]
    return bool(broken.size and broken.min() > 1 and broken.max() < 20 and (points[whole] >= 100).any())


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
    places = [place for place, slot in enumerate(slots) if slot[1] < 2]
    sides = [len(slots) + place for place, role in enumerate(numeric) if role in ("width", "height")]
    if table.separator != "," and (_are_grouped(floats[:, places]) or (floats[:, sides] % 1 > 0).any()):
        places = (places if _are_grouped(floats[:, places]) else []) + sides
        floats[:, places] = table.ungrouped().columns([wanted[place] for place in places], ())[0]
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


def _facts(header: Header, titles: set[str], cells: dict[str, np.ndarray]) -> Facts:
    facts = Facts(fps=_first(cells.get("fps")), scored=True)
    names = tuple(name for _, name in header.points)
    of_hands = set(hand_columns(map(plain, names)).values())
    # Only a hand's z is put to use.
    kinds = [set(each) - {"z"} if place in of_hands else set(each) for place, each in enumerate(header.points.values())]
    facts.has_depth = any("z" in channels for channels in kinds)
    is_training_data = header.stacked and all(len(channels) == 2 for channels in header.points.values())
    if _first(cells.get("stills")) or (is_training_data and "label" in cells):
        facts.stills = True
    named = [names[column] for column in landmark_columns(names).values()]
    own_channels = all(channels <= {"x", "y", "confidence"} for channels in kinds)
    facts.units, facts.named_people = header.units, len({individual for individual, _ in header.points}) > 1
    if header.from_kinovea:
        facts.axes = "y-up"
    elif header.stacked or {"frameidx", "instancescore"} <= titles:  # DeepLabCut and SLEAP
        facts.axes = "y-down"
    elif named and own_channels and all(map(is_own_name, named)):
        facts.is_own_table = facts.named_people = True
        facts.is_own_format = "frame" in titles and not header.units
        marks, focal = _first(cells.get("surface")), _first(cells.get("focal"))
        facts.focal = focal if focal and 1 <= focal < MAX_COORDINATE else None
        facts.axes = None if marks is None else "y-down"  # only Pose Lift writes that column
        facts.marking = "unknown" if marks is None else "surface" if marks else "joints"
    return facts


def _body_and_hands(values: np.ndarray, cells: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """MediaPipe Holistic lists the face too, and numbers each part's points from 0."""
    kind, kinds = _codes(cells["kind"])
    parts = np.array([plain(name) for name in kinds])[kind]
    body, names = np.isin(parts, ("", "pose")) & (np.array(kinds)[kind] != ""), "point" if "point" in cells else "loose"
    if not body.any():
        return values, cells
    hands = np.isin(parts, ("left_hand", "right_hand")) & (names in cells)
    if hands.any():
        cells[names] = np.where(hands, parts.astype(object) + " " + cells[names].astype(object), cells[names])
    return values[body | hands], {role: column[body | hands] for role, column in cells.items()}


def _hand_depths(table: Table, header: Header, values: np.ndarray) -> np.ndarray | None:
    """(R, 2, 21) from the project's own table, in which a hand's z is in the unit of its x and y."""
    names, points = tuple(name for _, name in header.points), list(header.points.values())
    columns, depths = landmark_columns(names), np.zeros((len(values), 2, 21))
    for side, marks in enumerate(HAND_MARKS.values()):
        if all(name in columns and "z" in points[columns[name]] for name in marks):
            own = [columns[name] for name in marks]
            spread = Landmarks.from_points(marks, values[:, own, :2]).centre_and_spread()[1][:, None]
            depths[:, side] = table.columns([points[place]["z"] for place in own], ())[0] / np.maximum(spread, 1e-9)
    depths = np.nan_to_num(depths).clip(-_DEEPEST, _DEEPEST)
    return depths if depths.any() else None


def _from_table(table: Table) -> Detections:
    header = read_header(table.head)
    if not header.points:
        raise InputError(_NO_COLUMNS)
    if is_long := ("", "") in header.points and (len(header.points) < 4 or "point" in header.roles):
        header.points = {("", ""): header.points["", ""]}
    values, cells = _read(table, header)
    every_row = values
    if is_long and "kind" in cells:
        values, cells = _body_and_hands(values, cells)
    if (frames := _frame_numbers(cells)) is not None and (unnumbered := ~np.isfinite(frames)).any():
        if (faulty := unnumbered & np.isfinite(values).any((1, 2))).any() or unnumbered.all():
            raise InputError(f"row {faulty.argmax() + 1} below the header has no frame number")
        values, frames = values[~unnumbered], frames[~unnumbered]
        cells = {role: column[~unnumbered] for role, column in cells.items()}
    facts = _facts(header, set(map(squeezed, table.head[-1])), cells)
    stamps = None
    if "time" in cells:
        stamps, facts.time_unit = read_stamps(cells["time"], time_unit(table.head[-1][header.roles["time"][0]]))

    who, people = _codes(cells["who"]) if "who" in cells else (np.zeros(len(values), int), [""])
    identities = Identities()
    who = np.array([identities[person] for person in people])[who]
    facts.named_people |= identities.are_names()
    picture, labels = _codes(cells["label"]) if "label" in cells else (None, [])
    if len(labels) < min(2, len(values)):
        picture, labels = None, []
    clip, clips = _codes(cells["clip"]) if "clip" in cells else (0, [])
    by_stamps = frames is None and stamps is not None and np.isfinite(stamps).all() and np.ptp(stamps) > 0
    if (moments := stamps if by_stamps else frames) is not None:
        moment = _in_turn(moments)
        if picture is not None and (moment[_firsts(picture)][picture] != moment).any():
            clip, clips, picture, labels = picture, labels, None, []
        if picture is None and (is_long or len(people) > 1):
            picture = _in_turn(clip * len(moment) + moment)
    facts.clips = max(len(clips), 1)
    if is_long:
        found = _long(values, cells.get("point", cells.get("loose")), picture, who)
    else:
        found = _wide(values, header, picture, who)
    if by_stamps and not labels:  # somebody who comes twice under one stamp may be in the next frame
        again = occurrence(found.picture * (found.identity.max() + 2) + found.identity + 1)
        found = found._replace(picture=_in_turn(found.picture * (again.max() + 1) + again))

    rows = found.rows[_firsts(found.picture)]
    if len(rows) > MAX_FRAMES:
        raise InputError(f"{len(rows):,} frames is over the limit of {MAX_FRAMES:,}")
    facts.names = tuple(found.names) or None
    unknown = np.full(len(values), np.nan)
    sizes = np.column_stack([cells.get("width", unknown), cells.get("height", unknown)])
    stated = (unknown if frames is None else frames)[rows]
    stamps = None if stamps is None else stamps[rows]
    is_as_written = facts.is_own_table and found.values is every_row
    depths = _hand_depths(table, header, values) if is_as_written else None
    return Detections(
        found.values, found.picture, found.identity, stated, tuple(labels), sizes[rows], facts, None, stamps, depths
    )


def _in_turn(keys: np.ndarray) -> np.ndarray:
    """A number for each distinct key, in order of appearance."""
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[codes]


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
