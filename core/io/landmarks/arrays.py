"""Plain arrays of points: .npy and .npz files, and tables with no header."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tokenize import TokenError

import numpy as np

from ...errors import InputError
from ...storage import read_archive
from ..text import check_size
from .detections import MAX_FRAMES, ONLY_3D, Detections, Facts, check_amount, is_multipose, stride, three_values
from .json_files import key_role
from .stamps import read_stamps, time_unit

PICKLED = "it holds pickled Python objects, which are never loaded; save plain arrays of numbers"
_HOLISTIC_ROWS = ((33 * 4 + 42 * 3,), (33 * 4 + 468 * 3 + 42 * 3,))
"""MediaPipe Holistic in one row: the pose with its visibilities, perhaps the face, and the hands without any."""


def _frames_people_points(array: np.ndarray, counts: Collection[int]) -> np.ndarray:
    """An array with its axes in any order as (F, P, N, C), or flat rows as (F, 1, L)."""
    array, shape = array.squeeze(), array.shape
    if array.ndim <= 3 and is_multipose(array):
        has_people = array.ndim == 3 or shape[-2:-1] == (6,)
        return array.reshape(-1, array.shape[-2] if has_people else 1, shape[-1])
    axes = sorted(permutations(range(array.ndim), 2), key=lambda pair: (-sum(pair), pair[0]))
    channelled = [(points, values) for points, values in axes if 2 <= array.shape[values] <= 4]
    known = [pair for pair in channelled if array.shape[pair[0]] in counts]
    if not known and array.ndim in (1, 2) and stride(array.shape[-1], counts):
        return array.reshape(-1, 1, array.shape[-1])
    if not array.size or not channelled or array.ndim > 4:
        raise InputError(f"an array of shape {shape} does not hold points; expected (frames, points, 2 or 3)")
    array = np.moveaxis(array, (known or channelled)[0], (-2, -1))
    if array.ndim < 4:
        return array.reshape(-1, 1, *array.shape[-2:])
    return array.swapaxes(0, 1) if array.shape[0] < array.shape[1] and array.shape[0] <= 4 else array


def _holistic(rows: np.ndarray) -> np.ndarray:
    """(F, 75, 4) the pose and both hands."""
    hands = np.insert(rows[:, -126:].reshape(-1, 42, 3), 3, 1, 2)
    return np.hstack([rows[:, :132].reshape(-1, 33, 4), hands])


def from_array(array: np.ndarray, counts: Collection[int], facts: Facts | None = None) -> Detections:
    facts = facts or Facts()
    if array.dtype.kind not in "fiu":
        raise InputError(f"the array holds {array.dtype.name} values, not numbers")
    if array.ndim <= 2 and array.shape[-1:] in _HOLISTIC_ROWS:
        array, counts = _holistic(array.reshape(-1, array.shape[-1])), {75}
    array = _frames_people_points(array, counts)
    frames, people = array.shape[:2]
    if frames > MAX_FRAMES:
        raise InputError(f"{frames:,} frames is over the limit of {MAX_FRAMES:,}")
    check_amount(frames * people, array.shape[2])
    values = three_values(np.array(array, float).reshape(-1, *array.shape[2:]), counts, facts)
    picture, unknown = np.repeat(np.arange(frames), people), np.full((frames, 3), np.nan)
    return Detections(values, picture, np.full(len(values), -1), unknown[:, 0], (), unknown[:, 1:], facts)


def read_npy(path: Path, counts: Collection[int]) -> Detections:
    check_size(path)
    try:
        # Mapping checks the header against the file's length before any memory is taken.
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, TypeError, TokenError, OSError) as error:
        if isinstance(error, OSError) and error.filename:  # Windows refuses the mapping with an error that names none
            raise
        if "Python objects" in str(error):
            raise InputError(PICKLED) from error
        raise InputError("not a whole .npy array: it is cut off or something else") from error
    return from_array(array, counts)


def _points_key(arrays: dict[str, np.ndarray]) -> str:
    shaped = [key for key, array in arrays.items() if array.ndim >= 2 and key_role(key) not in ("scores", "box")]
    flat = [key for key in shaped if key_role(key) != "3d"]
    named = [key for key in flat if key_role(key) == "points"] or [key for key in flat if "2d" in key.lower()] or flat
    if shaped and not flat:
        raise InputError(ONLY_3D)
    if len(named) != 1:
        raise InputError(f"name the array of points `keypoints`; the arrays are {', '.join(arrays)[:200] or 'none'}")
    return named[0]


def read_npz(path: Path, counts: Collection[int]) -> Detections:
    try:
        arrays = read_archive(path)
    except InputError as error:
        raise InputError(PICKLED) if "allow_pickle" in str(error) else error from None
    points, facts = arrays[_points_key(arrays)], Facts()
    roles = {key_role(key): array for key, array in arrays.items() if array.dtype.kind in "fiub"}
    if (scores := roles.get("scores")) is not None and scores.shape == points.shape[:-1] and points.dtype.kind in "fiu":
        points, facts.scored = np.concatenate([points[..., :2], scores[..., None]], -1), True
    if "fps" in roles and roles["fps"].size == 1 and roles["fps"].item() > 0:
        facts.fps = float(roles["fps"].item())
    names = next((array for key, array in arrays.items() if key_role(key) == "names" and array.ndim == 1), None)
    found = from_array(points, counts if names is None else {len(names)}, facts)
    if names is not None and names.dtype.kind == "U" and len(names) == found.values.shape[1]:
        facts.names = tuple(names.tolist())
    frames = roles.get("number", roles.get("frames"))
    if frames is not None and frames.shape == found.numbers.shape:
        found.numbers[:] = frames
    size = np.concatenate([roles[key].ravel() for key in ("width", "height", "size") if key in roles] or [np.empty(0)])
    if size.size == 2:
        found.sizes[:] = size
    stamped = [key for key in arrays if key_role(key) == "time" and arrays[key].shape == found.numbers.shape]
    if not stamped:
        return found
    stamps, facts.time_unit = read_stamps(arrays[stamped[0]], time_unit(stamped[0]))
    return replace(found, stamps=stamps)
