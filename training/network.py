"""Trains the two networks of the default method: one for stills, and one that also looks along time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from ..core.methods.network.coding import MODEL_KIND, MODEL_VERSION
from ..core.methods.network.layers import load_weights
from ..core.storage import atomic_path, save_arrays
from .bodies import PosePool
from .losses import loss
from .model import Network
from .scenes import film
from .soap import Soap
from .torch_body import DEVICE

_DECAY = 0.01
_WARM_UP_STEPS = 100
_TAP_HASTE = 6
"""The filters along time start from nothing, so they learn this many times as fast."""
_CONTINUING = 0.5
"""The share of the learning rate for a network that has been trained before."""
_CHECKPOINT_SECONDS = 180


@dataclass(frozen=True)
class Recipe:
    name: str
    width: int
    dilations: tuple[int, ...]
    """One a residual block: the frames between the taps of its filters along time. All 0 for stills."""
    frames: int
    batch: int
    rate: float


STILLS = Recipe("stills", width=224, dilations=(0,) * 6, frames=1, batch=4096, rate=0.003)
SEQUENCES = Recipe("sequences", width=224, dilations=(1, 1, 2, 3, 4, 1), frames=48, batch=64, rate=0.0016)


class Trainer:
    def __init__(self, recipe: Recipe, start: Network | Path | None = None) -> None:
        """`start` is the network for stills, or the file of an earlier network of this recipe."""
        self.recipe, self.steps, self.error, self.rate = recipe, 0, 0.0, recipe.rate
        self.network = Network(recipe.width, recipe.dilations).to(DEVICE)
        if isinstance(start, Path):
            self.network.continue_from(load_weights(start))
            self.rate *= _CONTINUING
        elif start:
            self.network.adopt(start)
        self.soaps = [Soap(matrices, _DECAY) for matrices in self.network.matrices()]
        groups = [{"params": self.network.vectors(), "haste": 1}, {"params": [self.network.taps], "haste": _TAP_HASTE}]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=_DECAY)

    @torch.compile(dynamic=False)
    def _loss(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return loss(self.network(batch["features"], batch["valid"]), batch)

    def step(self, batch: dict[str, Tensor], done: float) -> None:
        """The learning rate falls to zero as the share `done` nears 1."""
        self.steps += 1
        rate = self.rate * min(self.steps / _WARM_UP_STEPS, 1, (1 - done) / 0.9)
        self.network.zero_grad()
        total, aligned_error = self._loss(batch)
        total.backward()
        if nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            for group in self.adam.param_groups:
                group["lr"] = rate * group["haste"]
            self.adam.step()
            for soap in self.soaps:
                soap.step(rate)
            self.error += max(1 / self.steps, 0.01) * (aligned_error.item() - self.error)

    def checkpoint(self, path: Path) -> None:
        soaps = [{name: value for name, value in vars(soap).items() if name != "weights"} for soap in self.soaps]
        parts = {"network": self.network.state_dict(), "adam": self.adam.state_dict(), "soaps": soaps}
        with atomic_path(path) as scratch:
            torch.save({"steps": self.steps, "error": self.error, **parts}, scratch)

    def resume(self, path: Path) -> None:
        stored = torch.load(path, DEVICE, weights_only=True)
        self.steps, self.error = stored["steps"], stored["error"]
        self.network.load_state_dict(stored["network"])
        self.adam.load_state_dict(stored["adam"])
        for soap, state in zip(self.soaps, stored["soaps"], strict=True):
            vars(soap).update(state)


def save(network: Network, path: Path) -> None:
    save_arrays(path, MODEL_KIND, MODEL_VERSION, network.arrays())


def train(pool: PosePool, trainer: Trainer, steps: int, folder: Path, checkpoints: Path) -> Network:
    """Goes on from the checkpoint if there is one. The network is written to `folder` with each checkpoint."""
    recipe, saved = trainer.recipe, time.monotonic()
    if (checkpoint := checkpoints / f"{recipe.name}.pt").exists():
        trainer.resume(checkpoint)
    while trainer.steps < steps:
        torch.manual_seed(trainer.steps)
        batch = film(pool.draw(recipe.batch, recipe.frames))
        trainer.step({name: values.contiguous() for name, values in batch.items()}, trainer.steps / steps)
        if time.monotonic() > saved + _CHECKPOINT_SECONDS or trainer.steps == steps:
            trainer.checkpoint(checkpoint)
            save(trainer.network, folder / f"{recipe.name}.npz")
            saved, error = time.monotonic(), 1000 * trainer.error
            print(f"{recipe.name}: step {trainer.steps} of {steps}, aligned error {error:.1f} mm", flush=True)
    return trainer.network
