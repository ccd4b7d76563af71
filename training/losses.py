"""What the networks are asked to get right. Distances are not squared, which favours a pose's likelier reading."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ..core.methods.network.coding import LENGTH_UNIT, OUTPUTS
from . import torch_body as tb

_EYE = torch.eye(3, device=tb.DEVICE)


def _distance(offsets: Tensor, floor: float = 1e-3) -> Tensor:
    return ((offsets * offsets).sum(-1) + floor**2).sqrt()


def _aligned(found: Tensor, truth: Tensor) -> Tensor:
    """Centred points after one linearised step of similarity alignment, which is cheaper than an SVD."""
    with torch.no_grad():
        energy = (found * found).sum((-1, -2))[..., None, None]
        inertia = 1.002 * energy * _EYE - (found[..., :, None] * found[..., None, :]).sum(-3)
        adjugate = tb.cross(inertia.roll(-1, -2), inertia.roll(-2, -2))
        determinant = (adjugate[..., 0, :] * inertia[..., 0, :]).sum(-1, keepdim=True)
        rotation = tb.rotvec_matrix(tb.turn(adjugate, tb.cross(found, truth).sum(-2)) / determinant)
    turned = tb.turn(rotation[..., None, :, :], found)
    return turned * ((turned * truth).sum((-1, -2))[..., None, None] / energy).detach().clamp(0.7, 1.4)


def _scale_loss(log_scale: Tensor, size: Tensor) -> Tensor:
    """Least when exp(log_scale) is the mean size."""
    log_scale = log_scale.clamp(-6, 6)
    return log_scale + size.detach() * (-log_scale).exp()


def loss(output: Tensor, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The loss, and the aligned joint error within it, both in metres."""
    out = {name: output[..., part] for name, part in OUTPUTS.items()}
    world = tb.decode_rotations(out["axes"], out["flexion"])
    points = tb.POINTS.positions(world, (tb.MEAN + LENGTH_UNIT * out["lengths"]) * ~tb.MARKS)
    found, truth = (x.index_select(-2, tb.JOINTS) for x in (points, batch["joints"]))
    found, truth = found - found.mean(-2, keepdim=True), truth - truth.mean(-2, keepdim=True)
    error = _distance(found - truth)
    aligned_error = _distance(_aligned(found, truth) - truth)

    def miss(name: str) -> Tensor:
        return _distance(out[name] - batch[name])

    def surprise(name: str) -> Tensor:
        return cross_entropy(out[name], batch[name], reduction="none").mean(-1)

    per_frame = (
        0.5 * error.mean(-1)
        + aligned_error.mean(-1)
        + 0.1 * aligned_error.amax(-1)
        + 0.08 * _distance((world - batch["world"]).flatten(-2), 0.02).mean(-1)
        + 0.01 * ((out["axes"].unflatten(-1, (-1, 3)).square().sum(-1) - 1) ** 2).clamp(max=4).mean(-1)
        + 0.02 * (out["flexion"] - batch["flexion"]).abs().mean(-1)
        + 0.008 * (out["lengths"] - batch["lengths"]).abs().mean(-1)
        + 0.04 * (miss("pelvis") + miss("log_extent"))
        + 0.003 * miss("nearness")
        + 0.05 * miss("up")
        + 0.05 * surprise("resting")
        + 0.002 * surprise("balanced")
        + 0.01 * surprise("towards")
        + 0.004 * (_scale_loss(out["log_noise"], batch["noise"]) * batch["seen"]).sum(-1) / 14
        + 0.003 * _scale_loss(out["log_error"], error / LENGTH_UNIT).mean(-1)
    )
    valid = batch["valid"]
    total = (per_frame * valid).sum()
    if valid.shape[1] > 1:
        total = total + ((0.08 * surprise("planted") + 0.02 * miss("velocity")) * valid).sum()
        offset, smooth = points.index_select(-2, tb.JOINTS) - batch["joints"].index_select(-2, tb.JOINTS), valid
        for _ in ("velocity", "acceleration"):
            offset, smooth = offset.diff(dim=1), smooth[:, 1:] * smooth[:, :-1]
            total = total + 0.7 * (_distance(offset).mean(-1) * smooth).sum()
    return total / valid.sum(), (aligned_error.mean(-1) * valid).sum().detach() / valid.sum()
