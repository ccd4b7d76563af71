"""Label Studio's JSON and JSON-MIN exports, whose points are in percent of the picture."""

from __future__ import annotations

from typing import Any

from ..text import number
from .detections import Collector, Picture
from .json_points import records
from .marks import Mark, add_marks


def _regions(task: dict[str, Any]) -> list[dict[str, Any]]:
    """The newest finished annotation or else prediction, with each region's `value` laid flat as in JSON-MIN."""
    done = [*records(task.get("predictions")), *records(task.get("completions")), *records(task.get("annotations"))]
    results = [records(each.get("result")) for each in [task, *done] if not each.get("was_cancelled")]
    if result := next(filter(None, reversed(results)), None):
        return [region | region["value"] for region in result if isinstance(region.get("value"), dict)]
    return [region for value in task.values() for region in records(value)]


def _name(region: dict[str, Any]) -> str | None:
    is_point = "x" in region and "y" in region and "height" not in region
    labels = region.get("keypointlabels") or (region.get("labels") if "original_width" in region else None)
    return str(labels[0]) if is_point and isinstance(labels, list) and labels else None


def _tasks(document: Any) -> list[dict[str, Any]]:
    return records([document] if isinstance(document, dict) else document)


def is_label_studio(document: Any, text: str) -> bool:
    hinted = '"keypointlabels"' in text or '"original_width"' in text
    return hinted and any(_name(region) for task in _tasks(document) for region in _regions(task))


def read_label_studio(document: Any, collector: Collector) -> None:
    collector.facts.units = "percent"
    for task in _tasks(document):
        data = task["data"] if isinstance(task.get("data"), dict) else task
        picture = Picture(next((value for value in data.values() if isinstance(value, str) and "." in value), ""))
        marks = []
        for region in _regions(task):
            if name := _name(region):
                picture.size = number(region.get("original_width")), number(region.get("original_height"))
                x, y, score = (number(region.get(key, 1)) for key in ("x", "y", "score"))
                marks.append(Mark(name, x, y, score, str(region.get("parentID"))))
        add_marks(collector, picture, marks)
