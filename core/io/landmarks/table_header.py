"""What the columns of a landmark table hold, judging by their titles."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from ...errors import InputError
from .json_files import PICTURE_KEYS
from .json_points import SCORE_WORDS, squeezed
from .point_names import kinovea_name, landmark_columns, words

_TITLES = PICTURE_KEYS | {
    "number": PICTURE_KEYS["number"] + " frames framecount",
    "date": "date",
    "stills": "stills",
    "surface": "surfacemarks",
    "focal": "focalpixels",
    "point": "landmark landmarkid landmarkindex landmarkidx landmarkname keypoint keypointid keypointindex "
    "keypointname joint jointid jointname jointindex bodypart part node point pointid",
    "loose": "id index idx name label position",
    "kind": "type landmarktype",
    "clip": "video videoname videoid videofile videopath clip clipid clipname",
}
_ROLES = {title: role for role, titles in _TITLES.items() for title in titles.split()}
_CHANNELS = ("x", "y", "z", *SCORE_WORDS)
_PIXELS = {"px", "pixel", "pixels"}
_PERCENT = {"percent", "pct", "percentage"}
_LENGTHS = {"m", "cm", "mm"}
_UNITS = _PIXELS | _PERCENT | _LENGTHS | {"norm", "normalized", "normalised", "coord", "coordinate", "pos", "position"}
_KINOVEA = re.compile(r"([^/]+)/([^/]+)/([XY])")
_NOT_BODY = {"box", "bbox", "instance", "world"}


def _point_column(title: str) -> tuple[str, str] | None:
    """The point that a column is about (empty in a long table), and which of its values it holds."""
    if kinovea := _KINOVEA.fullmatch(title.strip()):
        title = f"{kinovea_name(kinovea[1], kinovea[2])} {kinovea[3]}"
    first, *rest = words(title) or ("",)
    parts = [word for word in (first, *rest) if word not in _UNITS or (word == first == "m")]  # as in MHip
    for place in (-1, 0, -2) if len(parts) > 2 and parts[-1].isdigit() else (-1, 0):
        if parts and parts[place] in _CHANNELS and not _NOT_BODY.intersection(parts):
            channel = parts.pop(place)
            return "_".join(parts), channel
    return None


def header_merit(row: list[str]) -> int:
    """How many points a row would name, were it the header."""
    channels = [found[1] for title in row if len(title) < 200 and (found := _point_column(title))]
    return min(channels.count("x"), channels.count("y"))


@dataclass
class Header:
    points: dict[tuple[str, str], dict[str, int]] = field(default_factory=dict)
    """By individual and point, the column of each channel."""
    roles: dict[str, list[int]] = field(default_factory=dict)
    stacked: bool = False
    """Whether the points' names stand in a row above x and y, as DeepLabCut has them."""
    units: Literal["percent", "lengths"] | None = None
    from_kinovea: bool = False


def read_header(head: list[list[str]]) -> Header:
    head = [row for row in head if any(map(str.strip, row))]
    titles, header = head[-1], Header()
    header.stacked = len(head) > 1 and [squeezed(title) for title in titles].count("x") > 1
    above = [[*row, *[""] * len(titles)] for row in ([], [], *head[:-1])]
    individuals = above[-2] if header.stacked and "individuals" in map(squeezed, above[-2]) else above[0]
    name = ""
    for column, title in enumerate(titles):
        name = above[-1][column].strip() or name
        role = _ROLES.get(squeezed(title)) or (_ROLES.get(squeezed(name)) if header.stacked and not title else None)
        if role:
            header.roles.setdefault(role, []).append(column)
        elif found := _point_column(title):
            point = name if header.stacked else found[0]
            channels = header.points.setdefault((individuals[column].strip(), point), {})
            earlier = channels.setdefault(found[1], column)
            if earlier != column and squeezed(titles[earlier]) == squeezed(title):
                raise InputError(f"two columns hold {point:.40} {found[1]}")
            if _PIXELS.intersection(words(title)):  # where fractions stand beside them, pixels say more
                channels[found[1]] = column
    for (_, point), channels in list(header.points.items()):
        if ("x" in channels) != ("y" in channels) and landmark_columns((point,)):
            raise InputError(f"{point} has no {'y' if 'x' in channels else 'x'} column")
    header.points = {key: found for key, found in header.points.items() if "x" in found and "y" in found}
    if x_title := next((titles[found["x"]] for found in header.points.values()), ""):
        header.from_kinovea = bool(_KINOVEA.fullmatch(x_title.strip()))
        if "%" in x_title or _PERCENT.intersection(words(x_title)):
            header.units = "percent"
        elif header.from_kinovea or words(x_title)[-1] in _LENGTHS:
            header.units = "lengths"
    if "date" in header.roles:
        header.roles.setdefault("time", header.roles.pop("date"))
    if ("", "") in header.points and "loose" in header.roles:  # a point's name stands just before its x
        header.roles["loose"].sort(key=lambda column: (header.points["", ""]["x"] - column) % len(titles))
    if header.stacked and not {"number", "label"}.intersection(header.roles):
        # DeepLabCut's index: a frame number, a picture's path, or that path's three parts.
        index = [column for column, title in enumerate(titles) if squeezed(title) == "coords"] or [0]
        while index[0] + 1 < len(titles) and not titles[index[0] + 1].strip():
            index[0] += 1
        if not _point_column(titles[index[0]]):
            header.roles["number"] = index[:1]
    return header
