"""The SOAP optimiser (Vyas et al. 2024): Adam in the eigenbases of each matrix's gradient covariances."""

from __future__ import annotations

import torch
from torch import Tensor

_MOMENTUM, _SQUARE_MOMENTUM, _COVARIANCE_MOMENTUM = 0.93, 0.99, 0.95
_STEPS_A_COVARIANCE, _STEPS_A_BASIS = 2, 20
_EARLY_STEPS = 20


class Soap:
    def __init__(self, weights: Tensor, decay: float) -> None:
        """`weights` is a matrix, or a stack of them."""
        self.weights, self.decay, self.steps = weights, decay, 0
        self.mean, self.square = torch.zeros_like(weights), torch.zeros_like(weights)
        self.bases = [torch.eye(size).to(weights).repeat(*weights.shape[:-2], 1, 1) for size in weights.shape[-2:]]
        self.covariances = [1e-20 * basis for basis in self.bases]

    def _refresh_bases(self) -> None:
        """One power iteration; Adam's averages follow their directions."""
        left, right = self.bases
        mean = left @ self.mean @ right.mT
        for side, (covariance, basis) in enumerate(zip(self.covariances, self.bases, strict=True)):
            image = covariance @ basis
            order = (image * basis).sum(-2).argsort(-1, descending=True)
            self.square = self.square.take_along_dim(order.unsqueeze(-1 - side), side - 2)
            self.bases[side] = torch.linalg.qr(image.take_along_dim(order.unsqueeze(-2), -1)).Q
        self.mean = self.bases[0].mT @ mean @ self.bases[1]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradient = self.weights.grad
        assert gradient is not None
        self.steps += 1
        left, right = self.bases
        turned = left.mT @ gradient @ right
        self.mean.lerp_(turned, 1 - _MOMENTUM)
        self.square.lerp_(turned.square_(), max(1 - _SQUARE_MOMENTUM, 1 / self.steps))
        update = left @ (self.mean / self.square.sqrt().add_(1e-12)) @ right.mT
        self.weights.mul_(1 - rate * self.decay).sub_(update, alpha=rate)
        is_early = self.steps <= _EARLY_STEPS
        if is_early or self.steps % _STEPS_A_COVARIANCE == 0:
            for covariance, rows in zip(self.covariances, (gradient, gradient.mT), strict=True):
                covariance.lerp_(rows @ rows.mT, 1 - _COVARIANCE_MOMENTUM)
        if self.steps % (4 if is_early else _STEPS_A_BASIS) == 0:
            self._refresh_bases()
