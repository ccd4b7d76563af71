"""CVAT's XML, for images and for video: skeletons, single named points, or one shape of a person's points."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...body.landmarks import MIN_LANDMARKS
from ...errors import InputError
from ..text import MAX_ITEMS, number, numbers
from .detections import Collector, Picture, Points
from .marks import Mark, add_marks
from .values import OCCLUDED_WEIGHT

_Shape = tuple[ElementTree.Element, ElementTree.Element]
"""A shape, and the element that has its label and group: itself or its track."""


def is_cvat(path: Path) -> bool:
    """Cameras and other annotation tools leave XML beside pictures too."""
    with suppress(OSError), path.open("rb") as file:
        return b"<annotations" in file.read(1000)
    return False


def _parsed(text: str) -> ElementTree.Element:
    if "<!DOCTYPE" in text:  # its entities could expand without end
        raise InputError("not CVAT's XML: it has a DOCTYPE")
    if text.count("<") > MAX_ITEMS:
        raise InputError(f"the XML has more tags than the limit of {MAX_ITEMS:,}")
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from error
    if root.tag != "annotations":
        raise InputError(f"not CVAT's XML: it starts with <{root.tag:.40}>, not <annotations>")
    return root


def _values(shape: ElementTree.Element) -> np.ndarray:
    """(N, 3) x, y and a weight."""
    points = numbers([point.split(",") for point in shape.get("points", "").split(";")])
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"the points {shape.get('points')!r:.40} are not pairs of x and y")
    weight = OCCLUDED_WEIGHT if shape.get("occluded") == "1" else 1.0
    return np.column_stack([points, np.full(len(points), weight)])


def _marks(shapes: list[_Shape], collector: Collector, picture: Picture) -> Iterator[Mark]:
    for place, (shape, owner) in enumerate(shapes):
        who = owner.get("id", f"shape {place}")
        if shape.get("outside") == "1":
            continue
        if shape.tag == "skeleton":
            for point in shape.iterfind("points"):
                if point.get("outside") != "1" and point.get("points"):
                    x, y, weight = _values(point)[0]
                    yield Mark(point.get("label", ""), x, y, weight, who)
        elif shape.tag == "points" and len(values := _values(shape)) == 1:
            x, y, weight = values[0]
            yield Mark(owner.get("label", ""), x, y, weight, f"group {owner.get('group_id', 0)}")
        elif shape.tag == "points" and len(values) >= MIN_LANDMARKS:
            collector.add(picture, Points(values), owner.get("id"))


def read_cvat(text: str, collector: Collector) -> None:
    root = _parsed(text)
    for image in root.iterfind("image"):
        picture = Picture(image.get("name", ""), size=(number(image.get("width")), number(image.get("height"))))
        add_marks(collector, picture, _marks([(shape, shape) for shape in image], collector, picture))
    frames: dict[float, list[_Shape]] = {}
    for track in root.iterfind("track"):
        for shape in track.iterfind("*[@frame]"):
            if shape.tag in ("skeleton", "points") and shape.get("outside") != "1":
                frames.setdefault(number(shape.get("frame")), []).append((shape, track))
    width, height = (number(root.findtext(f"meta//original_size/{side}")) for side in ("width", "height"))
    for frame, shapes in sorted(frames.items()):
        picture = Picture(number=frame, size=(width, height))
        add_marks(collector, picture, _marks(shapes, collector, picture), are_tracks=True)
