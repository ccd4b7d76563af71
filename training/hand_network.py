"""Trains the network that proposes a hand. `core/hands/network.py` runs it."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.body.hand_skeleton import ANGLE_AXES, HAND, HAND_SPREAD, HAND_TIP_BASIS, MEAN_HAND, RELAXED_ANGLES
from ..core.hands.coding import ERROR_UNIT, INPUT_WIDTH, MODEL_KIND, MODEL_VERSION, OUTPUT_WIDTH, OUTPUTS
from ..core.methods.network.layers import load_weights
from ..core.storage import save_arrays
from .hand_poses import HandPool, hand_pool
from .hand_scenes import photographed
from .hand_sources import read_hand_sources
from .model import as_bytes, rough_product
from .soap import Soap
from .torch_body import DEVICE, cross, rotvec_matrix, tensor, turn, unit

_WIDTH, _BLOCKS, _BATCH, _POOL = 320, 5, 4096, 1_000_000
_RATE, _DECAY, _WARM_UP_STEPS = 0.004, 0.01, 60
_CONTINUING = 0.4
"""The share of the learning rate for a network that has been trained before."""
_AXES, _MEAN, _SPREAD = tensor(ANGLE_AXES.reshape(len(ANGLE_AXES), -1)), tensor(MEAN_HAND), tensor(HAND_SPREAD)
_KNUCKLES, _TIPS = (
    tensor(basis.swapaxes(0, 1).reshape(len(MEAN_HAND), -1)) for basis in (HAND.offset_basis[1::3], HAND_TIP_BASIS[1:])
)
_OF_FINGER = tensor(np.abs(ANGLE_AXES).sum(2).reshape(-1, 5, 3).any(2) / 5.0)
_TOTAL_CURL = tensor(ANGLE_AXES[..., 1].reshape(-1, 5, 3).sum(2)[:, 1:])


class HandNetwork(nn.Module):
    """Residual blocks of two layers."""

    def __init__(self, width: int = _WIDTH, blocks: int = _BLOCKS) -> None:
        super().__init__()
        self.entry = nn.Parameter(torch.randn(INPUT_WIDTH, width) / INPUT_WIDTH**0.5)
        self.first = nn.Parameter(torch.randn(blocks, width, width) / width**0.5)
        self.second = nn.Parameter(torch.randn(blocks, width, width) * 0.1 / width**0.5)
        self.exit = nn.Parameter(torch.randn(width, OUTPUT_WIDTH) * 0.1 / width**0.5)
        self.entry_bias, self.bias = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(blocks, width))
        self.exit_bias = nn.Parameter(torch.zeros(OUTPUT_WIDTH))
        with torch.no_grad():
            self.exit_bias[OUTPUTS["axes"]] = torch.eye(3)[:2].ravel()
            self.exit_bias[OUTPUTS["angles"]] = torch.as_tensor(RELAXED_ANGLES)

    def forward(self, features: Tensor) -> Tensor:
        def normalised(state: Tensor) -> Tensor:
            return state * (state.square().mean(1, keepdim=True) + 1e-5).rsqrt()

        state = rough_product(features, self.entry) + self.entry_bias
        for first, second, bias in zip(self.first, self.second, self.bias, strict=True):
            state = state + rough_product(functional.silu(rough_product(normalised(state), first) + bias), second)
        return rough_product(normalised(state), self.exit) + self.exit_bias

    def arrays(self) -> dict[str, np.ndarray]:
        return as_bytes({name: values.detach().cpu().numpy() for name, values in self.named_parameters()})


def hand_points(angles: Tensor, lengths: Tensor) -> Tensor:
    """(S, 21, 3) in the palm's axes."""
    first, second, third = rotvec_matrix((angles @ _AXES).unflatten(1, (5, 3, 3))).unbind(2)
    bones = (lengths @ _TIPS).unflatten(1, (5, 3, 3)).unbind(2)
    steps = [bones[0], turn(second, bones[1]), turn(second, turn(third, bones[2]))]
    chains = torch.stack([(lengths @ _KNUCKLES).unflatten(1, (5, 3)), *(turn(first, step) for step in steps)], 2)
    return functional.pad(chains.cumsum(2).flatten(1, 2), (0, 0, 1, 0))


def _length(vectors: Tensor, softness: float) -> Tensor:
    return (vectors.square().sum(-1) + softness**2).sqrt()


def _aligned(found: Tensor, true: Tensor) -> Tensor:
    """Centred points turned and scaled onto others that they nearly match: one Newton step on each axis.

    The gradient must pass through the turn. It is not the best one for the loss, so fingers would drift after it.
    """
    inertia = found.square().sum((1, 2))[:, None] - found.square().sum(1)
    turned = turn(rotvec_matrix(cross(found, true).sum(1) / inertia)[:, None], found)
    return turned * ((turned * true).sum((1, 2)) / turned.square().sum((1, 2)))[:, None, None]


def loss(output: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """What is minimised, and the mean error of the points after alignment, in metres."""
    out = {name: output[:, part] for name, part in OUTPUTS.items()}
    x = unit(out["axes"][:, :3])
    z = unit(cross(x, out["axes"][:, 3:]))
    palms = torch.stack([x, cross(z, x), z], -1)
    found, true = hand_points(out["angles"], _MEAN + _SPREAD * out["lengths"]), batch["points"]
    found, true = found - found.mean(1, keepdim=True), true - true.mean(1, keepdim=True)
    aligned = _length(_aligned(found, true) - true, 2e-4).mean(1)
    in_view = _length(turn(palms[:, None], found) - turn(batch["palms"][:, None], true), 2e-4).mean(1)
    palm = _length((palms - batch["palms"]).flatten(1), 0.01) / 2**0.5
    angles = out["angles"] - batch["angles"]
    # In metres. A radian of the palm counts as 20 mm, and of a finger's whole curl as 9 mm.
    pose = aligned + 0.3 * in_view + 0.02 * palm + 0.009 * (angles @ _TOTAL_CURL).abs().mean(1)
    pose = (
        pose + 0.012 * angles.abs().mean(1) + 0.4 * (_MEAN + _SPREAD * out["lengths"] - batch["lengths"]).abs().mean(1)
    )
    place = _length(out["middle"] - batch["middle"], 0.01) + (out["log_extent"] - batch["log_extent"]).abs()[:, 0]
    errors = torch.cat([palm[:, None], angles.abs() @ _OF_FINGER], 1).detach()
    of_errors = (out["log_error"] + errors * (-out["log_error"]).exp()).mean(1)
    of_noise = ((out["log_noise"] + (batch["noise"] + 0.05) * (-out["log_noise"]).exp()) * batch["shown"]).mean(1)
    # The logarithm keeps hopeless pictures from using up the network.
    total = (pose + 0.004 * place + 2 * ERROR_UNIT).log() + 0.04 * of_errors + 0.05 * of_noise
    return total.mean(), aligned.mean().detach()


def trained(
    pool: HandPool, steps: int, network: HandNetwork, most: float = _RATE, batch_size: int = _BATCH
) -> HandNetwork:
    matrices, vectors = (
        [each for name, each in network.named_parameters() if ("bias" in name) == kind] for kind in (0, 1)
    )
    soaps, adam = [Soap(each, _DECAY) for each in matrices], torch.optim.Adam(vectors, betas=(0.9, 0.98))
    tables, error, began = {name: tensor(table) for name, table in pool._asdict().items()}, 0.0, time.process_time()
    measured = torch.compile(lambda batch: loss(network(batch["features"]), batch), dynamic=False)
    for step in range(1, steps + 1):
        rows = torch.randint(len(pool.points), (batch_size,))
        batch = {name: table[rows] for name, table in tables.items()}
        batch |= {name: values.contiguous() for name, values in photographed(batch["points"]).items()}
        network.zero_grad()
        total, aligned = measured(batch)
        total.backward()
        if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            adam.param_groups[0]["lr"] = rate = most * min(step / _WARM_UP_STEPS, 1, (1 - step / steps) / 0.9)
            adam.step()
            for soap in soaps:
                soap.step(rate)
            error += max(1 / step, 0.03) * (aligned.item() - error)
        if step % 100 == 0:
            seconds = time.process_time() - began
            print(f"hands: step {step} of {steps}, {seconds:.0f} s, aligned error {1000 * error:.2f} mm", flush=True)
    return network


def fit(mocap: Path, folder: Path, steps: int, start: Path | None = None) -> None:
    """`start` is a folder with an earlier network to go on from."""
    torch.manual_seed(0)
    pool = hand_pool(read_hand_sources(mocap), _POOL, np.random.default_rng(0))
    network = HandNetwork().to(DEVICE)
    if start:
        stored = load_weights(start / "hands.npz", MODEL_KIND, MODEL_VERSION)
        network.load_state_dict({name: tensor(values) for name, values in stored.items()})
    trained(pool, steps, network, _RATE * (_CONTINUING if start else 1))
    save_arrays(folder / "hands.npz", MODEL_KIND, MODEL_VERSION, network.arrays())
