"""What people call the 21 points of a hand."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from ...body.hand_skeleton import FINGERS, HAND_MARKS

_FINGERS = {finger: finger for finger in FINGERS} | {"fore": "index", "little": "pinky", "pinkie": "pinky"}
_PLACES = {"mcp": 1, "pip": 2, "dip": 3, "tip": 4} | {str(place): place for place in (1, 2, 3, 4)}
_THUMB_PLACES = _PLACES | {"cmc": 1, "mcp": 2, "mp": 2, "ip": 3}
_SIDE = "(left_|right_|lefthand|righthand|handleft|handright|lh|rh)(?:hand)?"
_NAMED = re.compile(rf"{_SIDE}({'|'.join(_FINGERS)})(?:finger)?({'|'.join(_THUMB_PLACES)})")
_ROOT = re.compile("(left_hand|right_hand|lh|rh)(?:root|wrist)")
_NUMBERED = re.compile(r"(left_hand|right_hand|handleft|handright|lh|rh)(\d\d?)")
KNUCKLES = {"thumb": 2, "index": 5, "middle": 9, "pinky": 17}
"""The body's own landmarks among a hand's points."""


def _side(word: str) -> str:
    return "left" if "left" in word or word == "lh" else "right"


@lru_cache(maxsize=4096)
def _named_point(name: str) -> tuple[str, int] | None:
    if root := _ROOT.fullmatch(name):
        return _side(root[1]), 0
    if named := _NAMED.fullmatch(name):
        finger = FINGERS.index(_FINGERS[named[2]])
        place = (_PLACES if finger else _THUMB_PLACES).get(named[3])
        return (_side(named[1]), 4 * finger + place) if place else None
    return None


def landmarks_of(side: str, point: int) -> list[str]:
    """What one of a hand's points is: its own landmark, and perhaps a knuckle of the body's."""
    return [HAND_MARKS[side][point], *(f"{side}_{name}" for name, number in KNUCKLES.items() if number == point)]


def hand_columns(plain_names: Iterable[str]) -> dict[str, int]:
    """Each landmark's place, for names such as `left_index1`, `right_thumbtip`, `left_forefinger2` and `lh12`."""
    names = list(plain_names)
    points = {place: point for place, name in enumerate(names) if (point := _named_point(name))}
    numbered = {place: (_side(m[1]), int(m[2])) for place, name in enumerate(names) if (m := _NUMBERED.fullmatch(name))}
    numbers = {number for _, number in numbered.values()}
    first = 21 in numbers and 0 not in numbers
    if len(numbers) > 4:  # fewer are markers on the back of a hand
        points |= {place: (side, number - first) for place, (side, number) in numbered.items() if number - first < 21}
    return {name: place for place, point in points.items() for name in landmarks_of(*point)}
