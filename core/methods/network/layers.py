"""Runs a trained network in NumPy. `training/model.py` explains its four views."""

from __future__ import annotations

from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from ...blas import product
from ...body.frames import chunks
from ...storage import PRESETS, load_arrays
from .coding import MODEL_KIND, MODEL_VERSION, TAPS, Coding, mixed

Weights = dict[str, np.ndarray]
_MIXING = mixed(np.eye(4, dtype=np.float32))
_RUN = 256
"""Frames that go through half a block at once: they stay in the cache, and need no new pages of memory."""


def load_weights(path: Path, kind: str = MODEL_KIND, version: int = MODEL_VERSION) -> Weights:
    stored = load_arrays(path, kind, version)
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


def _along_time(padded: np.ndarray, run: slice, taps: np.ndarray, dilation: int) -> np.ndarray:
    """These rows of values that have rows of zeros at both ends, filtered."""
    if not dilation:
        return padded[:, run]
    margin = dilation * (TAPS // 2)
    wide = padded[:, run.start - margin : run.stop + margin]
    windows = np.lib.stride_tricks.sliding_window_view(wide, 2 * margin + 1, 1)[..., ::dilation]
    filters = taps + np.eye(TAPS, dtype=np.float32)[TAPS // 2, :, None, None]
    filtered = np.empty(windows.shape[:3], np.float32)
    for view in range(4):  # twice as fast as one call, in NumPy 1
        np.einsum("fwt,tw->fw", windows[view], filters[:, view], out=filtered[view])
    return filtered


def _activated(hidden: np.ndarray, bias: np.ndarray, gain: np.ndarray) -> np.ndarray:
    hidden = _mixed(hidden)
    hidden += bias
    hidden /= 1 + np.exp(-np.maximum(hidden, -60))
    hidden *= gain
    return _mixed(hidden)


def forward(weights: Weights, features: np.ndarray) -> np.ndarray:
    """Outputs (F, O) for features (F, I)."""
    count, margin = len(features), int(weights["dilations"].max()) * (TAPS // 2)
    runs = [slice(run.start + margin, run.stop + margin) for run in chunks(count, _RUN)]
    state, filtered, hidden = np.zeros((3, 4, count + 2 * margin, weights["entry"].shape[2]), np.float32)
    inner = state[:, margin : margin + count]
    np.add(product(features.astype(np.float32), weights["entry"]), weights["entry_bias"], out=inner)
    blocks = (weights[name] for name in ("first", "second", "bias", "gain", "taps", "dilations"))
    for first, second, bias, gain, taps, dilation in zip(*blocks, strict=True):
        for run in runs:
            filtered[:, run] = _along_time(state, run, taps[0], dilation)
            hidden[:, run] = product(_normalised(filtered[:, run]), first)
        for run in runs:
            change = product(_activated(_along_time(hidden, run, taps[1], dilation), bias, gain), second)
            np.add(filtered[:, run], change, out=state[:, run])
    return product(_normalised(inner), weights["exit"]).sum(0) + weights["exit_bias"]
