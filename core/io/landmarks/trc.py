"""TRC marker files that hold 2D points, as Sports2D writes them. Its header says metres even for pixels."""

from __future__ import annotations

import numpy as np

from ...errors import InputError
from ..text import number
from .detections import ONLY_3D, Detections, Facts, check_amount
from .table import Table

_HEADER_LINES = 5
_HIGHEST_SCORE = 1.5


def is_trc(text: str) -> bool:
    return text.startswith("PathFileType")


def read_trc(text: str) -> Detections:
    *lines, body = text.split("\n", _HEADER_LINES)
    head = [line.split("\t") for line in lines]
    if len(head) < _HEADER_LINES or not (names := tuple(filter(None, map(str.strip, head[3][2:])))):
        raise InputError("not a whole TRC file: its fourth line must name the markers, with tabs between them")
    titles = ["Frame#", "Time", *(f"{name} {axis}" for name in names for axis in "XYZ")]
    cells = Table([titles], body, "\t", _HEADER_LINES).columns(range(len(titles)), ())[0]
    check_amount(len(cells), len(names))
    values, stated = cells[:, 2:].reshape(len(cells), -1, 3), dict(zip(head[1], head[2], strict=False))
    facts = Facts(names, fps=number(stated.get("DataRate")), scored=True, axes="y-down", time_unit=1.0)
    facts.fps = facts.fps if facts.fps and np.isfinite(facts.fps) else None
    third, is_small = np.nan_to_num(values[..., 2]), np.abs(np.nan_to_num(values[..., :2])).max() < 100
    if third.any() and (is_small or third.min() < 0 or third.max() > _HIGHEST_SCORE):
        raise InputError(ONLY_3D)
    if is_small:  # metres in the plane of the picture
        facts.axes, facts.units = "y-up", "lengths"
    rows, sizes = np.arange(len(cells)), np.full((len(cells), 2), np.nan)
    return Detections(values, rows, np.full(len(rows), -1), cells[:, 0], (), sizes, facts, stamps=cells[:, 1])
