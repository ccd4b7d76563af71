"""Kinovea's JSON export: tracked or placed points, with y up, in the units of its calibration."""

from __future__ import annotations

from typing import Any

from ...errors import InputError
from ..text import number, numbers
from .detections import Collector, Picture
from .json_points import records
from .marks import Mark, add_marks
from .point_names import kinovea_name
from .stamps import time_unit


def is_kinovea(document: Any) -> bool:
    parts = [document.get(key) for key in ("metadata", "data")] if isinstance(document, dict) else [None]
    return all(isinstance(part, dict) for part in parts) and "kinovea" in str(document["metadata"]).lower()


def read_kinovea(document: dict[str, Any], collector: Collector) -> None:
    facts, moments = collector.facts, dict[float, list[Mark]]()
    facts.axes, facts.units = "y-up", "lengths"
    tracks = [each for each in records(document["data"].get("timeseries")) if isinstance(each.get("data"), dict)]
    placed: list[dict[str, Any]] = [
        each | {"time": [each.get("time")], "data": {"0": [each.get("value")]}}
        for each in records(document["data"].get("positions"))
    ]
    for drawing in tracks or placed:
        facts.time_unit, times = time_unit(str(drawing.get("timeUnit"))), numbers(drawing.get("time")).ravel()
        for key, samples in drawing["data"].items():
            if (points := numbers(samples)).shape != (len(times), 2):
                raise InputError(f"{drawing.get('name')!r:.40} does not have one x and one y for each of its times")
            name = kinovea_name(str(drawing.get("name")), key)
            for time, (x, y) in zip(times, points, strict=True):
                moments.setdefault(number(time), []).append(Mark(name, x, y))
    for time, marks in sorted(moments.items()):
        add_marks(collector, Picture(time=time), marks)
