"""Fits the dictionary of `sparse` and `jsl3d`, and the autoencoder of `jsl3d`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from ..core.body.camera import orbit_rotation
from ..core.body.vocabulary import MAIN_LANDMARKS
from ..core.library.corpus import MocapClip
from ..core.library.dictionary import DICTIONARY_FILE, learn_dictionary, save_dictionary
from ..core.library.features import unit_length
from ..core.library.poses import build_library
from ..core.library.prior import DEFAULT_ATOMS
from ..core.methods.sparse.autoencoder import ENCODER_FILE, Layer, save_encoder

POSES = 12_000


def projections(poses: np.ndarray, views: int = 8) -> np.ndarray:
    """(P · views, 2N) poses (P, N, 3) from random directions, centred and of unit variance as the solver's are."""
    random = np.random.default_rng(0)
    shape = (len(poses), views)
    cameras = orbit_rotation(random.uniform(0, 2 * np.pi, shape), random.uniform(-0.3, np.pi / 2, shape))[..., :2, :]
    flat = unit_length(cameras @ (poses - poses.mean(1, keepdims=True)).swapaxes(1, 2)[:, None])
    return (flat.reshape(-1, flat[0, 0].size) * np.sqrt(flat[0, 0].size)).astype(np.float32)


def fit_autoencoder(poses_2d: np.ndarray, steps: int = 6000) -> tuple[Layer, float]:
    """The encoder of Eqs. 6 to 8 for 2D poses (M, 2N), and the autoencoder's root-mean-square error."""
    torch.manual_seed(0)
    data, width = torch.from_numpy(poses_2d), poses_2d.shape[1]
    linear, activation = torch.nn.Linear(width, width), torch.nn.PReLU(width)
    model = torch.nn.Sequential(linear, activation, torch.nn.Linear(width, width), torch.nn.PReLU(width))
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
    for _ in range(steps):
        batch = data[torch.randint(len(data), (256,))]
        optimiser.zero_grad()
        (model(batch) - batch).square().mean().backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        weights = linear.weight.reshape(width, 2, -1)
        weights = (weights - weights.mean(2, keepdim=True)).reshape(width, width)
        encoder = Layer(
            weights.numpy(), linear.bias[:, None].detach().numpy(), activation.weight[:, None].detach().numpy()
        )
        return encoder, float((model(data) - data).square().mean().sqrt())


def fit(clips: Sequence[MocapClip], output_folder: Path) -> None:
    library = build_library((clip.motion for clip in clips), POSES)
    dictionary = learn_dictionary(library, DEFAULT_ATOMS, POSES, rounds=60)
    save_dictionary(output_folder / DICTIONARY_FILE.name, dictionary)
    save_encoder(output_folder / ENCODER_FILE.name, fit_autoencoder(projections(library.points(MAIN_LANDMARKS)))[0])
