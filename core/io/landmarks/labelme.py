"""LabelMe's JSON, a file a picture. X-AnyLabeling writes it too."""

from __future__ import annotations

from typing import Any

from ...errors import InputError
from ..text import number, numbers
from .detections import Collector, Picture
from .json_points import records
from .marks import Mark, add_marks


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list) and "imagePath" in document


def read_labelme(document: dict[str, Any], collector: Collector) -> None:
    marks = []
    for shape in records(document["shapes"]):
        if shape.get("shape_type") == "point":
            if (point := numbers(shape.get("points")).ravel()).size != 2:
                raise InputError(f"the point {shape.get('label')!r:.40} does not have one x and one y")
            marks.append(Mark(str(shape.get("label")), point[0], point[1], group=str(shape.get("group_id"))))
    size = number(document.get("imageWidth")), number(document.get("imageHeight"))
    add_marks(collector, Picture(str(document["imagePath"]), size=size), marks)
