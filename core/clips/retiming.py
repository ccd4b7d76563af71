"""Finding a clip's keys again after they were moved or scaled in time. A few of them are known by their values."""

from __future__ import annotations

import numpy as np

_PROBES = 9
_SAME_FRAME = 0.6
"""Blender snaps scaled keys to whole frames."""


def probes_of(keys: np.ndarray) -> np.ndarray:
    """Of keys (K, 2), some that are spread over them and whose values no other has."""
    _, rows, counts = np.unique(keys[:, 1], return_index=True, return_counts=True)
    rows = np.sort(rows[counts == 1])
    return keys[rows[np.unique(np.linspace(0, len(rows) - 1, min(_PROBES, len(rows))).round().astype(int))]]


def is_among(probe: np.ndarray, keys: np.ndarray) -> bool:
    return bool(((np.abs(keys[:, 0] - probe[0]) < _SAME_FRAME) & (keys[:, 1] == probe[1])).any())


def retiming(probes: np.ndarray, keys: np.ndarray) -> tuple[float, float] | None:
    """The scale and then the shift that take the probes' frames to where their keys are now, if all agree on one."""
    matches = keys[:, 1] == probes[:, 1:]
    is_found = matches.sum(1) == 1
    if is_found.sum() < 2:
        return None
    was, now = probes[is_found, 0], keys[matches[is_found].argmax(1), 0]
    scale = 1.0 if np.ptp(now - was) < _SAME_FRAME else float(np.ptp(now) / np.ptp(was))
    shift = float(np.median(now - scale * was))
    return (scale, shift) if scale > 0 and np.abs(scale * was + shift - now).max() < 2 * _SAME_FRAME else None
