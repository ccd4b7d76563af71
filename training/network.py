"""Trains the two networks of the default method: one for stills, and one that also looks along time."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from ..core.body.motion import Motion
from ..core.methods.network.coding import MODEL_KIND, MODEL_VERSION
from ..core.storage import save_arrays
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


def _batch(corpus: PosePool, recipe: Recipe) -> dict[str, Tensor]:
    return {name: values.contiguous() for name, values in film(corpus.draw(recipe.batch, recipe.frames)).items()}


class Trainer:
    def __init__(self, recipe: Recipe, stills: Network | None = None) -> None:
        self.recipe, self.steps, self.error = recipe, 0, 0.0
        self.network = Network(recipe.width, recipe.dilations).to(DEVICE)
        if stills:
            self.network.adopt(stills)
        self.soaps = [Soap(matrices, _DECAY) for matrices in self.network.matrices()]
        groups = [{"params": self.network.vectors(), "haste": 1}, {"params": [self.network.taps], "haste": _TAP_HASTE}]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=_DECAY)

    @torch.compile(dynamic=False)
    def _loss(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return loss(self.network(batch["features"], batch["valid"]), batch)

    def step(self, batch: dict[str, Tensor], done: float) -> None:
        """The learning rate falls to zero as the share `done` nears 1."""
        self.steps += 1
        rate = self.recipe.rate * min(self.steps / _WARM_UP_STEPS, 1, (1 - done) / 0.9)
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


def train(corpus: PosePool, recipe: Recipe, seconds: float, stills: Network | None = None) -> Network:
    trainer, started, reported = Trainer(recipe, stills), time.monotonic(), 0
    while (done := (time.monotonic() - started) / seconds) < 1:
        trainer.step(_batch(corpus, recipe), done)
        if done * 10 > reported + 0.95:
            reported += 1
            error = 1000 * trainer.error
            print(f"{recipe.name}: {done:4.0%}, step {trainer.steps}, aligned error {error:.1f} mm", flush=True)
    return trainer.network


def save(network: Network, path: Path) -> None:
    save_arrays(path, MODEL_KIND, MODEL_VERSION, network.arrays())


def fit(clips: Sequence[tuple[Motion, float]], folder: Path, minutes: float) -> None:
    """Train both networks, each for this long, and write them to the folder."""
    torch.manual_seed(0)
    corpus = PosePool(clips)
    network = None
    for recipe in (STILLS, SEQUENCES):
        network = train(corpus, recipe, 60 * minutes, network)
        save(network, folder / f"{recipe.name}.npz")
