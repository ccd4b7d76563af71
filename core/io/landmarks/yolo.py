"""YOLO-pose labels and predictions: a line a person, of class, box, points, then perhaps a score and a track."""

from __future__ import annotations

import io
import re
from collections.abc import Collection

from ...errors import InputError, setting
from ..text import numbers
from .detections import Collector, Picture, Points

_LEADING = 5


def _shape(length: int, counts: Collection[int]) -> tuple[int, int] | None:
    """The points and the values of each on a line of this length."""
    shapes = [
        ((length - _LEADING - trailing) // step, step)
        for trailing in (0, 1, 2)
        for step in (3, 2)
        if (length - _LEADING - trailing) % step == 0
    ]
    known = [shape for shape in shapes if shape[0] in counts]
    return next((shape for shape in known if shape[0] == 17), known[0] if known else None)


def is_yolo(text: str) -> bool:
    cells = text[:100_000].lstrip().partition("\n")[0].split()
    is_box = all(re.fullmatch(r"-?[01](\.\d*)?|[\d.]+e-\d+|1\.0*e\+0+", cell) for cell in cells[1:_LEADING])
    return len(cells) >= _LEADING and cells[0].removesuffix(".0").isdigit() and is_box


def read_yolo(text: str, collector: Collector) -> None:
    picture = Picture()
    collector.facts.usual_layouts, collector.facts.scored = ("coco17",), True
    collector.facts.axes = "y-down"
    for line_number, line in enumerate(io.StringIO(text), 1):
        if not (cells := line.split()):
            continue
        if not (shape := _shape(len(cells), collector.counts)):
            if len(cells) <= _LEADING + 2:
                raise InputError(f"line {line_number} is a YOLO box with no landmarks; export from a pose model")
            raise InputError(
                f"line {line_number} has {len(cells)} numbers, which fit no layout; see " + setting("layout")
            )
        end = _LEADING + shape[0] * shape[1]
        track = cells[-1] if len(cells) > end and cells[-1].isdigit() else None
        collector.add(picture, Points(numbers(cells[_LEADING:end]).reshape(shape)), track)
