"""The encoding half of JSL3D's autoencoder (Eq. 8), which is all that solving needs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...storage import PRESETS, load_arrays, save_arrays

ENCODER_FILE = PRESETS / "models" / "autoencoder.npz"
_KIND, _VERSION = "autoencoder", 1


@dataclass(frozen=True, eq=False)
class Layer:
    """PReLU(weights · x + bias), on columns x."""

    weights: np.ndarray
    """(2N, 2N). The encoder takes the x of each of `MAIN_LANDMARKS`, then the y, and ignores their mean."""
    bias: np.ndarray
    """(2N, 1)"""
    slope: np.ndarray
    """(2N, 1) of the negative side."""

    def __call__(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The output (2N, F), and the slope of the activation there."""
        sums = self.weights @ columns + self.bias
        slopes = self.slope + (1 - self.slope) * (sums > 0)
        return sums * slopes, slopes


def save_encoder(path: Path, encoder: Layer) -> None:
    save_arrays(path, _KIND, _VERSION, vars(encoder))


def load_encoder(path: Path = ENCODER_FILE) -> Layer:
    return Layer(**load_arrays(path, _KIND, _VERSION))
