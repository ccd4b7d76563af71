"""Whether a file's coordinates are pixels, fractions of the picture, percent or lengths, and where they count from."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...errors import setting
from .detections import Axes, Detections
from .values import are_normalised

_LARGEST_FRACTION, _LARGEST_PERCENT = 20, 115
"""Points that are guessed beyond the picture's edge pass 1 and 100."""
_SMALL_PICTURE = 250  # pixels: only in a larger one does a figure within 100 of the corner speak of percent
_FIGURE_PIXELS = 1000.0  # what lengths are scaled to


def _moved(found: Detections, factor: float | np.ndarray, shift: float | np.ndarray = 0.0) -> Detections:
    def move(values: np.ndarray) -> np.ndarray:
        return np.dstack([values[..., :2] * factor + shift, values[..., 2]])

    return replace(found, values=move(found.values), extras=None if found.extras is None else move(found.extras))


def _are_centred(found: Detections, seen: np.ndarray) -> bool:
    """From −1 to 1. OpenPose puts no point outside the picture, and then writes a missing one as (−1, −1)."""
    if found.facts.within_picture:
        return bool((found.values[..., :2] < -0.02).any())
    return not found.facts.has_depth and bool((seen < 0).mean() > 0.25 or (seen < -0.1).mean(0).max() > 0.5)


def _are_percent(found: Detections, seen: np.ndarray, sizes: np.ndarray | None) -> bool:
    if found.facts.axes or np.abs(np.quantile(seen, [0.01, 0.99]) - 50).max() > _LARGEST_PERCENT - 50:
        return False
    if sizes is not None:
        return bool(sizes.min() > _SMALL_PICTURE)
    is_written_by_us = found.facts.is_own_format and (found.facts.fps or found.facts.stills)
    return not is_written_by_us and bool((seen != seen.round()).any())


def in_known_units(
    found: Detections, weights: np.ndarray, sizes: np.ndarray | None, notes: list[str]
) -> tuple[Detections, bool]:
    """The points as pixels or as fractions from 0 to 1, and whether they are fractions."""
    every = max(1, len(weights) // 2000)
    seen = found.values[::every][weights[::every] > 0][:, :2]
    seen = seen if seen.size else found.values[weights > 0][:, :2]
    if found.facts.units == "lengths":
        return _moved(found, _FIGURE_PIXELS / max(np.ptp(seen, axis=0).max(), 1e-9)), False
    if found.facts.units == "percent":
        return _moved(found, 0.01), True
    if are_normalised(seen) and np.quantile(np.abs(seen), 0.999) < _LARGEST_FRACTION:
        if not _are_centred(found, seen):
            return found, True
        notes.append("the coordinates were taken to run from -1 to 1 across the picture, both ways")
        return _moved(found, 0.5, 0.5), True
    if _are_percent(found, seen, sizes):
        pixels = setting("image_size") + " of a small picture makes them pixels"
        notes.append("the coordinates were taken for percent of the picture; " + pixels)
        return _moved(found, 0.01), True
    return found, False


def with_y_down(points: np.ndarray, axes: Axes, height: float | np.ndarray) -> np.ndarray:
    """Points (..., 2) of these axes with x right and y down. With y up, `height` is where the top is."""
    if axes == "y-up":
        return np.stack([points[..., 0], height - points[..., 1]], -1)
    return points[..., ::-1] if axes == "yx" else points
