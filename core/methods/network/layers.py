"""Runs a trained network in NumPy. `training/model.py` explains its four views."""

from __future__ import annotations

from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from ...blas import product
from ...storage import PRESETS, load_arrays
from .coding import MODEL_KIND, MODEL_VERSION, TAPS, Coding, mixed

Weights = dict[str, np.ndarray]
_MIXING = mixed(np.eye(4, dtype=np.float32))


def load_weights(path: Path) -> Weights:
    stored = load_arrays(path, MODEL_KIND, MODEL_VERSION)
    for layer in ("first", "second"):
        stored[layer] = stored[layer] * stored.pop(f"{layer}_scale")
    for layer in ("entry", "exit"):
        stored[layer] = stored[layer].astype(np.float32)
    return stored


@cache
def shipped_weights(name: str) -> Weights:
    return load_weights(PRESETS / "models" / f"{name}.npz")


@cache
def shipped_coding(name: str) -> Coding:
    return Coding(**{field.name: tuple(shipped_weights(name)[field.name].tolist()) for field in fields(Coding)})


def reach(name: str) -> int:
    """How many steps before and after a frame can change its result."""
    return int(shipped_weights(name)["dilations"].sum()) * 2 * (TAPS // 2)


def _normalised(state: np.ndarray) -> np.ndarray:
    mean_square = np.einsum("vfw,vfw->f", state, state) / (4 * state.shape[2])
    return state * (mean_square + np.float32(1e-5))[:, None] ** -0.5


def _mixed(views: np.ndarray) -> np.ndarray:
    return product(_MIXING, views.reshape(4, -1)).reshape(views.shape)


def _along_time(values: np.ndarray, taps: np.ndarray, dilation: int) -> np.ndarray:
    if not dilation:
        return values
    margin = dilation * (TAPS // 2)
    padded = np.pad(values, ((0, 0), (margin, margin), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * margin + 1, 1)[..., ::dilation]
    filters, filtered = taps + np.eye(TAPS, dtype=np.float32)[TAPS // 2, :, None, None], np.empty_like(values)
    for view in range(4):  # twice as fast as one call, in NumPy 1
        np.einsum("fwt,tw->fw", windows[view], filters[:, view], out=filtered[view])
    return filtered


def forward(weights: Weights, features: np.ndarray) -> np.ndarray:
    """Outputs (F, O) for features (F, I)."""
    state = product(features.astype(np.float32), weights["entry"]) + weights["entry_bias"]
    blocks = (weights[name] for name in ("first", "second", "bias", "gain", "taps", "dilations"))
    for first, second, bias, gain, taps, dilation in zip(*blocks, strict=True):
        state = _along_time(state, taps[0], dilation)
        hidden = _mixed(_along_time(product(_normalised(state), first), taps[1], dilation))
        hidden += bias
        hidden /= 1 + np.exp(-np.maximum(hidden, -60))
        hidden *= gain
        state += product(_mixed(hidden), second)
    return product(_normalised(state), weights["exit"]).sum(0) + weights["exit_bias"]
