"""The many ways in which JSON holds one person's points."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

import numpy as np

from ...body.landmarks import MIN_LANDMARKS
from ...errors import InputError
from ..text import numbers
from .detections import EXTRA_POINTS, Facts, Points
from .point_names import words

SCORE_WORDS: tuple[str, ...] = ("confidence", "conf", "score", "likelihood", "visibility", "visible", "vis")
SCORE_WORDS += ("prob", "probability", "c", "v", "p", "s", "presence")
"""What a confidence is called, the most telling first."""

_NAME_WORDS: tuple[str, ...] = ("name", "part", "landmarkname", "label", "joint", "keypoint", "bodypart")
_NAME_WORDS += ("jointname", "keypointname", "classname", "class", "classid")
_NAME_WORDS += ("landmark", "type", "id", "index", "idx", "landmarkid", "landmarkindex")
_NUMBER = re.compile(r"[ ']-?[0-9.]+[',]")


@lru_cache(maxsize=4096)
def squeezed(key: str) -> str:
    """A key without its style: `pose_landmarks`, `poseLandmarks` and `Pose Landmarks` are one."""
    return "".join(words(key))


def records(listed: Any) -> list[dict[str, Any]]:
    """The objects of what should be a list of them."""
    return [record for record in listed if isinstance(record, dict)] if isinstance(listed, list) else []


@lru_cache(maxsize=256)
def _fields(keys: tuple[str, ...]) -> tuple[str, str, str | None, str | None, bool] | None:
    """The keys of a point's x, y, score and name, and whether it has a depth."""
    known = {squeezed(key): key for key in keys}
    for x, y in (("x", "y"), ("xpx", "ypx"), ("xnorm", "ynorm"), ("pixelx", "pixely")):
        if x in known and y in known:
            score, name = (next((known[w] for w in group if w in known), None) for group in (SCORE_WORDS, _NAME_WORDS))
            return known[x], known[y], score, name, "z" in known
    return None


def _flattened(point: dict[str, Any]) -> dict[str, Any]:
    place = point.get("position", point.get("location"))
    place = dict(zip("xyz", place, strict=False)) if isinstance(place, list) else place
    return point | place if isinstance(place, dict) else point


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)


def _is_point(value: Any) -> bool:
    if isinstance(value, dict):
        fields = _fields(tuple(point := _flattened(value)))
        first = point[fields[0]] if fields else []
        return fields is not None and (_is_scalar(first) or (isinstance(first, list) and len(first) == 1))
    return isinstance(value, list) and 2 <= len(value) <= 5 and all(map(_is_scalar, value))


def _from_records(listed: list[Any], example: dict[str, Any], facts: Facts) -> Points:
    if "position" in example or "location" in example:
        example, listed = _flattened(example), [_flattened(r) if isinstance(r, dict) else r for r in listed]
    x, y, score, name, has_depth = _fields(tuple(example)) or ("x", "y", None, None, False)
    listed = [record if isinstance(record, dict) else {} for record in listed]
    keys = (x, y, score) if score else (x, y)
    values = numbers([[record.get(key) for record in listed] for key in keys])
    facts.scored, facts.has_depth = True, facts.has_depth or has_depth
    names = None
    if name and squeezed(name).startswith("class"):  # Roboflow
        facts.axes = facts.axes or "y-down"
    if name and all(name in record for record in listed):
        names = tuple([str(record[name]).strip("[]") for record in listed])
    if values.size != len(keys) * len(listed):
        raise InputError("a point's x and y must be single numbers")
    return Points(values.reshape(len(keys), -1).T, names if names and len(set(names)) == len(names) else None)


def _from_list(points: list[Any], facts: Facts) -> Points | None:
    example = next((point for point in points if point or point == 0), None)
    if len(points) < MIN_LANDMARKS or example is None:
        return None
    if _is_scalar(example):
        if len(points) < 2 * MIN_LANDMARKS or (isinstance(example, str) and not _NUMBER.search(repr(points[:9]))):
            return None
        if (values := numbers(points)).ndim != 1:
            raise InputError("numbers and lists are mixed among a person's points")
        return Points(values)
    if not _is_point(example):
        return None
    if isinstance(example, dict):
        return _from_records(points, example, facts)
    values = numbers([point or [None] * len(example) for point in points])
    if values.ndim != 2:
        raise InputError("the points do not all have the same number of values")
    return Points(values)


def read_points(node: Any, facts: Facts) -> Points | None:
    """One person's points, or None if the node is something else."""
    if isinstance(node, list):
        return _from_list(node, facts)
    if not isinstance(node, dict):
        return None
    if (fields := _fields(tuple(node))) and isinstance(node[fields[0]], list):
        columns = numbers([node[key] for key in fields[:3] if key and isinstance(node[key], list)])
        facts.scored = True
        return Points(columns.T) if columns.ndim == 2 and len(columns) > 1 else None
    named = {key: value for key, value in node.items() if _is_point(value) and "box" not in key and "size" not in key}
    points = _from_list(list(named.values()), facts)
    return points and Points(points.values, tuple(named))


def with_scores(points: Points, scores: Any, facts: Facts) -> Points:
    """Join the confidences that a format keeps in a list of their own, if they are one for each point."""
    if not isinstance(scores, list) or not scores:
        return points
    column, values = numbers(scores), points.values
    column = column[:, 0] if column.ndim == 2 and column.shape[0] > 1 and column.size else column.ravel()
    if values.ndim == 1 and len(values) in (2 * len(column), 3 * len(column)):
        values = values.reshape(len(column), -1)
    elif values.ndim == 1 or len(values) != len(column):
        return points
    if values.shape[1] > 2 and not np.isin(values[:, 2], (0, 1, 2)).all() and np.ptp(values[:, 2] - column) > 0.01:
        facts.has_depth = True
    facts.scored = True
    return Points(np.column_stack([values[:, :2], column]), points.names)


def _part(node: Any, count: int) -> np.ndarray | None:
    """(count, 3) from a flat row of x, y and confidence, or from points as MediaPipe's scripts write them."""
    if isinstance(node, list) and len(node) == 3 * count and all(map(_is_scalar, node[:3])):
        values = numbers(node)
        return values.reshape(count, 3) if values.ndim == 1 else None
    while isinstance(node, dict | list) and len(node) == 1:
        node = next(iter(node.values() if isinstance(node, dict) else node))
    if not (points := read_points(node, facts := Facts())) or points.values.size < 2 * count:
        return None
    values = points.values.reshape(count, -1) if points.values.shape == (2 * count,) else points.values
    if values.ndim != 2 or len(values) != count:
        return None
    # MediaPipe's third value is a depth, and it leaves a hand's visibility at 0.
    is_scored = values.shape[1] == 3 and (values[:, 2] > 0).any() and (facts.scored or not (values[:, 2] < 0).any())
    return values if is_scored else np.column_stack([values[:, :2], np.ones(count)])


def hands_and_feet(left_hand: Any, right_hand: Any, feet: Any) -> np.ndarray | None:
    """(48, 3) by `EXTRA_COLUMNS`, from hands of 21 points and COCO-WholeBody's six foot points."""
    extras = None
    for node, count, start in ((left_hand, 21, 0), (right_hand, 21, 21), (feet, 6, 42)):
        if node and (values := _part(node, count)) is not None:
            extras = np.full((EXTRA_POINTS, 3), np.nan) if extras is None else extras
            extras[start : start + count] = values
    return extras
