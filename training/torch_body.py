"""The canonical body on tensors, for whole batches on any device."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.body.kinematics import BodyPoints, body_points
from ..core.body.skeleton import HINGE_AXES, IS_MARK, LENGTH_SPREAD, MEAN_LENGTHS, PARENTS, STATURE
from ..core.body.vocabulary import JOINT_NAMES, LANDMARK_INDEX, LANDMARK_NAMES, SEGMENTS
from ..core.methods.network.coding import AXIS_ORDER, FREE_BONES, HINGE_BONES

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensor(values: Any) -> Tensor:
    array = np.asarray(values)
    return torch.as_tensor(array.astype(np.float32) if array.dtype.kind == "f" else array, device=DEVICE)


def columns(names: Any) -> Tensor:
    """Where these landmarks are in the vocabulary."""
    return tensor([LANDMARK_INDEX[name] for name in names])


MEAN, SPREAD, MARKS, SIZE = map(tensor, (MEAN_LENGTHS, LENGTH_SPREAD, IS_MARK, STATURE))
JOINTS = columns(JOINT_NAMES)
SEGMENT_STARTS, SEGMENT_ENDS = map(columns, zip(*SEGMENTS.values(), strict=True))
HINGES, AXES = tensor(HINGE_BONES), tensor(HINGE_AXES[HINGE_BONES])
_ORDER, _EYE = tensor(AXIS_ORDER), tensor(np.eye(3))
_HINGE_PARENTS = tensor(np.searchsorted(FREE_BONES, PARENTS[HINGE_BONES]))
_BONE_ORDER = tensor(np.argsort([*FREE_BONES, *HINGE_BONES]))
_POINT_TABLES: dict[str, Any] = {name: tensor(table) for name, table in vars(body_points(LANDMARK_NAMES)).items()}
POINTS: Any = BodyPoints(**_POINT_TABLES)


def compose(a: Tensor, b: Tensor) -> Tensor:
    """a @ b; batched products of 3 × 3 matrices are slow."""
    return a[..., :1] * b[..., :1, :] + a[..., 1:2] * b[..., 1:2, :] + a[..., 2:] * b[..., 2:, :]


def turn(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices * vectors[..., None, :]).sum(-1)


def unit(vectors: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vectors, dim=-1, eps=1e-6)


def cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.cross(*torch.broadcast_tensors(a, b))


def quaternion_matrix(wxyz: Tensor) -> Tensor:
    w, v = wxyz[..., :1, None], wxyz[..., 1:]
    skew = cross(_EYE, v[..., None, :])
    return (2 * w * w - 1) * _EYE + 2 * (v[..., :, None] * v[..., None, :] + w * skew)


def axis_matrix(axis: Tensor, angle: Tensor) -> Tensor:
    half = angle[..., None] / 2
    return quaternion_matrix(torch.cat([half.cos(), axis * half.sin()], -1))


def rotvec_matrix(rotvec: Tensor) -> Tensor:
    return axis_matrix(unit(rotvec), rotvec.norm(dim=-1))


def to_world(local: Tensor) -> Tensor:
    world: list[Tensor] = []
    for parent, rotation in zip(PARENTS, local.unbind(-3), strict=True):
        world.append(rotation if parent < 0 else compose(world[parent], rotation))
    return torch.stack(world, -3)


def decode_rotations(axes: Tensor, flexion: Tensor) -> Tensor:
    """World rotations (..., B, 3, 3) from a network's outputs."""
    first, second = axes.unflatten(-1, (-1, 2, 3)).unbind(-2)
    x = unit(first)
    z = unit(cross(x, second))
    free = compose(torch.stack([x, cross(z, x), z], -1), _ORDER)
    hinged = compose(free.index_select(-3, _HINGE_PARENTS), axis_matrix(AXES, flexion))
    return torch.cat([free, hinged], -3).index_select(-3, _BONE_ORDER)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return uniform(np.log(low), np.log(high), *shape).exp()


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device=DEVICE)


def chance(probability: float | Tensor, *shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) < probability


def pick(shares: Any, count: int) -> Tensor:
    """Indices drawn in proportion to `shares`."""
    return torch.multinomial(tensor(shares), count, replacement=True)


def moving_mean(values: Tensor, window: int, weights: Tensor | None = None) -> Tensor:
    """Along axis 1 of (S, T, C), over the frames that exist."""
    weights = torch.ones_like(values[..., :1]) if weights is None else weights
    stacked = torch.cat([values * weights, weights], -1).transpose(1, 2)
    pooled = torch.nn.functional.avg_pool1d(stacked, window, 1, window // 2).transpose(1, 2)
    return pooled[..., :-1] / pooled[..., -1:].clamp(min=1e-6)


def drift(count: int, frames: int, channels: int, window: int) -> Tensor:
    """(S, T, C) noise of unit variance that changes over about `window` frames."""
    if frames == 1:
        return normal(count, 1, channels)
    noise = moving_mean(moving_mean(normal(count, frames + 2 * window, channels), window), window)
    return noise[:, window:-window] * (1.5 * window) ** 0.5
