"""Between a reference's markers and `Landmarks`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.body.landmarks import Landmarks
from ...core.body.skeleton import mirrored_name
from ...core.body.vocabulary import LANDMARK_INDEX, MAIN_LANDMARKS
from ...core.posing.guide import DIAGRAM, picking_order
from ..properties import ROLLED_BONES, Reference

_STORED = ("name", "confidence", "hidden", "moved")


def placed(reference: Reference) -> dict[str, tuple[float, float, float]]:
    """Name: x, y and confidence, of the markers that are not hidden."""
    seen = (marker for marker in reference.markers if not marker.hidden and marker.confidence > 0)
    return {marker.name: (*marker.co, marker.confidence) for marker in seen if marker.name in LANDMARK_INDEX}


def read(reference: Reference) -> Landmarks:
    """One row, in the pixels of the whole picture."""
    seen = placed(reference)
    names = tuple(dict.fromkeys((*MAIN_LANDMARKS, *seen)))
    values = np.array([seen.get(name, (0, 0, 0)) for name in names])
    size = tuple(reference.size) if reference.knows_size else None
    return Landmarks.from_points(names, values[:, :2], values[:, 2], image_size=size, marking=reference.marking)


def _marker(reference: Reference, name: str) -> Any:
    marker = reference.markers.get(name) or reference.markers.add()
    marker.name = name
    return marker


def place(reference: Reference, name: str, position: tuple[float, float]) -> None:
    """Set a marker by hand."""
    marker = _marker(reference, name)
    marker.co, marker.confidence, marker.hidden, marker.moved = position, 1, False, True


def hide(reference: Reference, name: str) -> None:
    marker = _marker(reference, name)
    marker.hidden = marker.moved = True


def write(reference: Reference, landmarks: Landmarks, keep_moved: bool = True) -> None:
    """Replace the markers with the first row. Of the depth orders, only the user's flips stay."""
    kept = [state for state in snapshot(reference) if keep_moved and state["moved"]]
    if not keep_moved:
        clear(reference)
    restore(reference, kept)
    for name, point, weight in zip(landmarks.names, landmarks.points[0], landmarks.weights[0], strict=True):
        if weight > 0 and name not in reference.markers:
            marker = _marker(reference, name)
            marker.co, marker.confidence = point, weight
    reference.marking, reference.is_picking = landmarks.marking, False
    set_depths(reference, chosen_depths(reference), chosen=set(chosen_depths(reference)))


def chosen_depths(reference: Reference) -> dict[str, float]:
    return {depth.name: depth.order for depth in reference.depths if depth.chosen}


def set_depths(reference: Reference, orders: Mapping[str, float], chosen: set[str]) -> None:
    reference.depths.clear()
    for name, order in orders.items():
        depth = reference.depths.add()
        depth.name, depth.order, depth.chosen = name, order, name in chosen


def clear(reference: Reference) -> None:
    """Remove the markers, and all that was solved from them."""
    reference.record = reference.problem = ""  # first, so that no update below solves again
    reference.markers.clear()
    reference.depths.clear()
    reference.marking, reference.is_picking, reference.alternative = "unknown", False, (0, 0)
    for bone in ROLLED_BONES:
        setattr(reference, f"roll_{bone}", 0)


def drop_figure(reference: Reference) -> None:
    """A standing figure in the middle of the picture."""
    left, top, right, bottom = reference.crop
    height = 0.85 * min(bottom - top, (right - left) / 0.6)
    clear(reference)
    for name in picking_order(reference.extras):
        x, y = DIAGRAM[name]
        _marker(reference, name).co = ((left + right) / 2 + x * height, (top + bottom) / 2 + (y - 0.5) * height)


def swap_sides(reference: Reference, parts: tuple[str, ...] | None = None) -> None:
    """Left for right: every marker, or those that end in one of `parts`."""
    for marker in reference.markers:
        if parts is None or marker.name.endswith(parts):
            marker.name, marker.moved = (
                mirrored_name(marker.name),
                marker.moved or mirrored_name(marker.name) != marker.name,
            )
    for depth in reference.depths:
        if parts is None or depth.name.endswith(parts):
            depth.order *= -1 if depth.name in ("shoulders", "hips") else 1
            depth.name = mirrored_name(depth.name)


def snapshot(reference: Reference) -> list[dict[str, Any]]:
    return [{"co": tuple(marker.co), **{key: getattr(marker, key) for key in _STORED}} for marker in reference.markers]


def restore(reference: Reference, states: list[dict[str, Any]]) -> None:
    reference.markers.clear()
    for state in states:
        marker = reference.markers.add()
        for key, value in state.items():
            setattr(marker, key, value)
