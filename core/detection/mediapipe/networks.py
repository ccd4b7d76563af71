"""MediaPipe's two pose networks: one proposes where people are, the other measures one of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..regions import Region
from ..sighting import MIRRORED_POINTS, Sighting
from .boxes import merged_boxes, sigmoid
from .models import LANDMARK_MODEL, PERSON_MODEL
from .runtime import run

_PERSON_SIDE, _LANDMARK_SIDE, _HEATMAP_SIDE = 224, 256, 64
POINT_NUMBERS = np.array([0, 2, 5, 7, 8, *range(11, 35)])  # MediaPipe's number for each of `POINT_NAMES`
_PERSON_GRIDS = ((28, 2), (14, 2), (7, 6))
_WINDOW = np.arange(-4, 5)
_USABLE_PEAK, _REACH = 0.3, 0.18


def _painted_out(image: np.ndarray, view: Region, figure: Sighting) -> np.ndarray:
    from PIL import Image, ImageDraw

    mask = Image.new("1", (len(image), len(image)))
    pen, radius = ImageDraw.Draw(mask), 0.05 * figure.region.size / view.size * len(image)
    for x, y in view.from_picture(figure.body_samples()) * len(image):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), 1)
    return np.where(np.asarray(mask)[..., None], np.float32(128), image)


def propose(picture: np.ndarray, view: Region, min_score: float, known: Sequence[Sighting] = ()) -> list[Region]:
    """It was trained to find the most prominent person, so those who are known already are hidden from it."""
    image = view.crop(picture, _PERSON_SIDE, black_outside=True)
    for figure in known:
        image = _painted_out(image, view, figure)
    found = merged_boxes(run(PERSON_MODEL, image / 127.5 - 1), _PERSON_SIDE, _PERSON_GRIDS, min_score)
    # After the face's box come the centre and top of the circle around the body.
    return [Region.around_body(*view.to_picture(box[2:4])) for box in found]


def measure(picture: np.ndarray, region: Region) -> Sighting:
    """The landmarks of the person who fills this region."""
    raw, presence, heatmaps, _ = run(LANDMARK_MODEL, region.crop(picture, _LANDMARK_SIDE) / 255)
    order = POINT_NUMBERS[MIRRORED_POINTS] if region.mirrored else POINT_NUMBERS
    raw, heatmaps = raw.reshape(-1, 5)[order].astype(float), heatmaps[..., order]
    regressed = raw[:, :2] / _LANDMARK_SIDE
    points, sharpness = _refined(regressed, heatmaps)
    points = np.where(sharpness[:, None] >= _USABLE_PEAK, _expected(points, heatmaps), points)
    # A heatmap can only peak on something that is shown, so it pulls a point that is cut off into the picture.
    regressed, points = pixels = region.to_picture(np.stack([regressed, points]))
    inside = ((pixels >= 0) & (pixels <= picture.shape[1::-1])).all((0, 2))
    points = np.where(inside[:, None], points, regressed)
    return Sighting(points, sigmoid(raw[:, 3]), sharpness, inside, float(presence[0]))


def _refined(points: np.ndarray, heatmaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points of the unit square, moved to the centre of their heatmap's peak where it is clear, and each peak."""
    cells = np.trunc(points * _HEATMAP_SIDE).astype(int)[..., None] + _WINDOW
    inside = (cells >= 0) & (cells < _HEATMAP_SIDE)
    columns, rows = cells.clip(0, _HEATMAP_SIDE - 1).swapaxes(0, 1)
    heat = sigmoid(heatmaps[rows[:, :, None], columns[:, None], np.arange(len(points))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None] & inside[..., len(_WINDOW) // 2].all(1)[:, None, None]
    peaks = heat.max((1, 2))
    centres = np.column_stack([(heat.sum(1) * columns).sum(1), (heat.sum(2) * rows).sum(1)])
    centres /= _HEATMAP_SIDE * np.maximum(heat.sum((1, 2)), 1e-9)[:, None]
    return np.where(peaks[:, None] >= 0.5, centres, points), peaks


def _expected(points: np.ndarray, heatmaps: np.ndarray) -> np.ndarray:
    """The centre of each whole heatmap, which hedges between two likely places. Far ones are someone else's."""
    cells = np.arange(_HEATMAP_SIDE, dtype=np.float32) / _HEATMAP_SIDE
    across, down = np.exp(-0.5 * ((cells[:, None] - points.T[:, None]) / _REACH) ** 2).astype(np.float32)
    heat = np.square(np.square(sigmoid(heatmaps.clip(-12)))) * across * down[:, None]
    columns, rows = heat.sum(0), heat.sum(1)
    return np.column_stack([cells @ columns, cells @ rows]) / np.maximum(rows.sum(0), 1e-20)[:, None]
