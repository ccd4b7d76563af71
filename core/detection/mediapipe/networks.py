"""MediaPipe's two networks on LiteRT: one proposes where people are, the other measures one of them."""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from ...errors import InputError
from ...windows_runtime import REMEDY, runtime_is_too_old
from ..regions import Region
from ..sighting import MIRRORED_POINTS, Sighting
from .models import LANDMARK_MODEL, PERSON_MODEL, read_model

_PERSON_SIDE, _LANDMARK_SIDE, _HEATMAP_SIDE = 224, 256, 64
# The model's list of output tensors, after its length. Unlisted, the silhouette is not computed: a sixth less work.
_ALL_OUTPUTS = struct.pack("<6i", 5, 696, 701, 565, 641, 698)
_OUTPUTS_BUT_SILHOUETTE = struct.pack("<6i", 4, 696, 701, 641, 698, 0)
POINT_NUMBERS = np.array([0, 2, 5, 7, 8, *range(11, 35)])  # MediaPipe's number for each of `POINT_NAMES`
_SAME_FACE_OVERLAP = 0.3
_WINDOW = np.arange(-4, 5)
_USABLE_PEAK, _REACH = 0.3, 0.18

_STARTING = threading.Lock()
_IDLE: dict[str, list[Any]] = {PERSON_MODEL: [], LANDMARK_MODEL: []}
"""Each thread needs an interpreter of its own while it runs a model. They outlive the threads."""


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """The runtime announces itself from C++, and has no switch for that."""
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        try:
            saved = os.dup(2)
        except OSError:  # a windowed program may have no stderr
            yield
            return
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def _new_interpreter(model: str) -> Any:
    content = read_model(model)
    if model == LANDMARK_MODEL:
        content = content.replace(_ALL_OUTPUTS, _OUTPUTS_BUT_SILHOUETTE)
    if runtime_is_too_old():
        raise InputError(f"detection needs a newer C++ runtime: {REMEDY}")
    try:
        from ai_edge_litert.interpreter import Interpreter
    except (ImportError, OSError) as error:
        raise InputError(f"LiteRT cannot load ({error})" + f": {REMEDY}" * (os.name == "nt")) from error

    with _STARTING, _silenced_stderr():
        # One thread: more of them spin while they wait, which slows a batch that has a process on each core.
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    return interpreter, interpreter.get_input_details()[0]["index"], interpreter.get_output_details()


def run(model: str, image: np.ndarray) -> list[np.ndarray]:
    try:
        interpreter, entry, outputs = borrowed = _IDLE[model].pop()
    except IndexError:
        interpreter, entry, outputs = borrowed = _new_interpreter(model)
    interpreter.set_tensor(entry, np.ascontiguousarray(image)[None])
    interpreter.invoke()
    results = [interpreter.get_tensor(output["index"])[0] for output in outputs]
    _IDLE[model].append(borrowed)
    return results


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@cache
def _anchors() -> np.ndarray:
    """(2254, 2) the place in the unit square that each of the person network's guesses starts from."""
    grids = [(np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells for cells in (28, 14, 7)]
    return np.concatenate([grid.repeat(count, 0) for grid, count in zip(grids, (2, 2, 6), strict=True)])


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
    boxes, logits = run(PERSON_MODEL, image / 127.5 - 1)
    scores = _sigmoid(logits[:, 0])
    rows = np.flatnonzero(scores >= min_score)
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    # Each guess: the face's centre, the face's size, then the centre and top of the circle around the body.
    guesses, anchors, scores = boxes[rows].reshape(-1, 6, 2) / _PERSON_SIDE, _anchors()[rows], scores[rows]
    low, high = (anchors + guesses[:, 0] + sign * guesses[:, 1] / 2 for sign in (-1, 1))
    circles, areas = anchors[:, None] + guesses[:, 2:4], guesses[:, 1].prod(1)
    found, waiting = [], np.ones(len(rows), bool)
    while waiting.any():
        best = waiting.argmax()
        shared = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(1)
        same = waiting & (shared > _SAME_FACE_OVERLAP * (areas + areas[best] - shared))
        same[best] = True
        circle = np.average(circles[same], 0, scores[same])
        found.append(Region.around_body(*view.to_picture(circle)))
        waiting &= ~same
    return found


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
    return Sighting(points, _sigmoid(raw[:, 3]), sharpness, inside, float(presence[0]))


def _refined(points: np.ndarray, heatmaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points of the unit square, moved to the centre of their heatmap's peak where it is clear, and each peak."""
    cells = np.trunc(points * _HEATMAP_SIDE).astype(int)[..., None] + _WINDOW
    inside = (cells >= 0) & (cells < _HEATMAP_SIDE)
    columns, rows = cells.clip(0, _HEATMAP_SIDE - 1).swapaxes(0, 1)
    heat = _sigmoid(heatmaps[rows[:, :, None], columns[:, None], np.arange(len(points))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None] & inside[..., len(_WINDOW) // 2].all(1)[:, None, None]
    peaks = heat.max((1, 2))
    centres = np.column_stack([(heat.sum(1) * columns).sum(1), (heat.sum(2) * rows).sum(1)])
    centres /= _HEATMAP_SIDE * np.maximum(heat.sum((1, 2)), 1e-9)[:, None]
    return np.where(peaks[:, None] >= 0.5, centres, points), peaks


def _expected(points: np.ndarray, heatmaps: np.ndarray) -> np.ndarray:
    """The centre of each whole heatmap, which hedges between two likely places. Far ones are someone else's."""
    cells = np.arange(_HEATMAP_SIDE, dtype=np.float32) / _HEATMAP_SIDE
    across, down = np.exp(-0.5 * ((cells[:, None] - points.T[:, None]) / _REACH) ** 2).astype(np.float32)
    heat = np.square(np.square(_sigmoid(heatmaps.clip(-12)))) * across * down[:, None]
    columns, rows = heat.sum(0), heat.sum(1)
    return np.column_stack([cells @ columns, cells @ rows]) / np.maximum(rows.sum(0), 1e-20)[:, None]
