"""Numbered names, such as `walk_000012_keypoints.json`, and the series that they form."""

from __future__ import annotations

import re
from collections.abc import Iterable

WILDCARD = "*"
_DIGITS = re.compile("([0-9]{1,18})")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ogv", ".wmv", ".gif")


def natural_order(name: str) -> list[str | int]:
    """A sort key under which 2 comes before 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name))]


def find_series(names: Iterable[str]) -> dict[str, dict[str, int]]:
    """By pattern, with `*` where the frame number stands, each name's number. Names with no number are left out."""
    shapes: dict[tuple[str, ...], list[list[str]]] = {}
    for name in names:
        if len(parts := _DIGITS.split(name)) > 1:
            shapes.setdefault(tuple(parts[::2]), []).append(parts)
    series: dict[str, dict[str, int]] = {}
    for shape, members in shapes.items():
        fields = range(2 * len(shape) - 3, 0, -2)
        # The frame is the last number that varies: a camera's or a take's comes before it.
        field = next((field for field in fields if len({parts[field] for parts in members}) > 1), fields[0])
        for parts in members:
            pattern = "".join([*parts[:field], WILDCARD, *parts[field + 1 :]])
            series.setdefault(pattern, {})["".join(parts)] = int(parts[field])
    return series
