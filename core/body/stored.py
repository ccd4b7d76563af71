"""Poses as files hold them: with the names of their bones and lengths, so that new ones invalidate nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .rotations import IDENTITY_WXYZ
from .skeleton import BONE_NAMES, LENGTH_NAMES, MEAN_LENGTHS
from .vocabulary import both_sides

NAMES = {"bone_names": BONE_NAMES, "length_names": LENGTH_NAMES}
"""What to store beside rotations and lengths."""

_UNNAMED = {
    "bone_names": (
        *("hips", "spine_lower", "spine_middle", "spine_upper", "neck_lower", "neck_upper", "head"),
        *both_sides("clavicle", "upper_arm", "forearm", "hand"),
        *both_sides("thigh", "shin", "foot", "toe"),
    ),
    "length_names": (
        *("spine", "neck", "head", "skull", "shoulder_out", "shoulder_up", "shoulder_back", "upper_arm", "forearm"),
        *("hand", "hip_out", "hip_down", "hip_forward", "thigh", "shin", "foot"),
        *("hip_mark_out", "hip_mark_up", "head_mark_up"),
    ),
}
"""Those of files from before 0.3."""


def _by_name(values: np.ndarray, file: Mapping[str, Any], key: str, defaults: np.ndarray) -> np.ndarray:
    """Rearranges the axis of `values` that the first axis of `defaults` lines up with."""
    names: Sequence[str] = np.ravel(file.get(key, _UNNAMED[key])).tolist()
    if values.shape[-defaults.ndim :] != (len(names), *defaults.shape[1:]):
        raise ValueError(f"its poses do not match its {key.replace('_', ' ')}")
    defaults = np.broadcast_to(defaults, values.shape[: -defaults.ndim] + defaults.shape).astype(values.dtype)
    axis = values.ndim - (1 if key == "length_names" else 2)
    places = [names.index(name) if name in names else len(names) + at for at, name in enumerate(NAMES[key])]
    return np.concatenate([values, defaults], axis).take(places, axis)


def stored_rotations(wxyz: np.ndarray, file: Mapping[str, Any]) -> np.ndarray:
    """(..., B, 4) on today's skeleton. A bone that the file lacks is at rest."""
    return _by_name(wxyz, file, "bone_names", np.tile(IDENTITY_WXYZ, (len(BONE_NAMES), 1)))


def stored_lengths(lengths: np.ndarray, file: Mapping[str, Any]) -> np.ndarray:
    """(..., L) likewise. A length that it lacks is the average."""
    return _by_name(lengths, file, "length_names", MEAN_LENGTHS)
