"""Finding a clip's keys again after they were moved or scaled in time. A few of them are known by their values."""

from __future__ import annotations

import numpy as np

from ..body.frames import evenly

_PROBES = 32
_LEAST_FOUND, _STRAY_SHARE = 3, 0.25
"""A key that was edited may find its old value elsewhere by chance, so a few that stray say nothing."""
_SAME_FRAME = 0.6
"""Blender snaps scaled keys to whole frames."""


def probes_of(keys: np.ndarray) -> np.ndarray:
    """Of keys (K, 2), some that are spread over them and whose values no other has."""
    _, rows, counts = np.unique(keys[:, 1], return_index=True, return_counts=True)
    rows = np.sort(rows[counts == 1])
    return keys[evenly(rows, _PROBES)]


def is_among(probe: np.ndarray, keys: np.ndarray) -> bool:
    return bool(((np.abs(keys[:, 0] - probe[0]) < _SAME_FRAME) & (keys[:, 1] == probe[1])).any())


def retiming(probes: np.ndarray, keys: np.ndarray, last: tuple[float, float]) -> tuple[float, float] | None:
    """The scale and then the shift that take the probes' frames to where their keys are now.

    None if they disagree, as when only some keys were moved. It is still `last` if too few are found to tell.
    """
    matches = keys[:, 1] == probes[:, 1:]
    is_found = matches.sum(1) == 1
    was, now = probes[is_found, 0], keys[matches[is_found].argmax(1), 0]
    if len(was) < max(_LEAST_FOUND, _STRAY_SHARE * len(probes)):
        return last
    half = len(was) // 2
    scale = float(np.median((now[half:] - now[:-half]) / (was[half:] - was[:-half])))
    shift = float(np.median(now - scale * was))
    off = now - scale * was - shift
    stray = np.sort(off[np.abs(off) > 2 * _SAME_FRAME])
    is_torn = scale <= 0 or len(stray) > _STRAY_SHARE * len(was) or (np.diff(stray) < 2 * _SAME_FRAME).any()
    return None if is_torn else (scale, shift)
