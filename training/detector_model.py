"""The built-in detector as a random process: from the true body to its errors and weights.

`detector_survey` fits the parameters. A point's *doubt* is the log of the error, in metres, that the detector expects
of it. Doubt grows where the body hides the point. The error is that large, with heavy tails; it is shared along a limb,
shortens a doubtful limb, and now and then lays that limb onto the other side's.
"""

from __future__ import annotations

import torch
from torch import Tensor

from ..core.detection.evidence import ERROR_AT_FULL_WEIGHT
from ..core.detection.sighting import MIRRORED_POINTS, NAMES, POINT_INDEX
from . import torch_body as tb
from .torch_body import drift, normal, tensor

COLUMNS = tb.columns(NAMES)
"""Where the detector's points are in the vocabulary. The arrays here hold only these."""
MIRRORED = tensor(MIRRORED_POINTS[: len(NAMES)])
WINDOWS = (5, 15)
"""Frames. A random part of the process is new on each frame, drifts over each of these, or lasts."""

_BEYOND_ROOT = {"shoulder": ("elbow", "wrist", "pinky", "index", "thumb"), "hip": ("knee", "ankle", "heel", "big_toe")}
_LIMBS = [(side, root, parts) for root, parts in _BEYOND_ROOT.items() for side in ("left", "right")]
LIMBS = tensor([[float(name in [f"{side}_{part}" for part in parts]) for name in NAMES] for side, _, parts in _LIMBS])
"""(4, N) the points of each arm and leg, past the shoulder or hip."""
PARTS = torch.cat([LIMBS, 1 - LIMBS.sum(0, keepdim=True)])
"""(5, N) the limbs, and the trunk with the head."""
LIMB_MEANS = (LIMBS / LIMBS.sum(1, keepdim=True)).T
_ROOTS = tensor([POINT_INDEX[f"{side}_{root}"] for side, root, _ in _LIMBS])
_IS_LEG = tensor([float(root == "hip") for _, root, _ in _LIMBS])
_TRUNK_RADIUS, _LIMB_RADIUS = 0.15, 0.1  # metres: how near in the picture something must be to hide a point
_EDGE, _DEPTH_STEP = 0.04, 0.1  # metres over which hiding sets in: across the picture, and in depth


def flattened(places: Tensor) -> Tensor:
    """Camera-space points (..., N, 3) as the picture shows them, in metres at the hips' depth."""
    depth = places[..., _ROOTS[2:], 2:].mean(-2, keepdim=True)
    return places[..., :2] / places[..., 2:].clamp(min=0.3) * depth


def hardships(flat: Tensor, depth: Tensor) -> Tensor:
    """(..., N, 7) what makes each point hard to place, from its place in the picture and its depth (..., N)."""
    roots, root_depths = flat[..., _ROOTS, :], depth[..., _ROOTS]
    hips = roots[..., 2:, :].mean(-2, keepdim=True)
    spine = roots[..., :2, :].mean(-2, keepdim=True) - hips
    length = spine.norm(dim=-1)
    along = (((flat - hips) * spine).sum(-1) / (length**2 + 1e-4)).clamp(-0.2, 1.4)
    off_spine = (flat - hips - along[..., None] * spine).norm(dim=-1)
    hip_depth, shoulder_depth = (pair.mean(-1, keepdim=True) for pair in root_depths.chunk(2, -1)[::-1])
    over_trunk = ((_TRUNK_RADIUS - off_spine) / _EDGE).sigmoid()
    behind_trunk = ((depth - torch.lerp(hip_depth, shoulder_depth, along)) / _DEPTH_STEP).sigmoid()
    far = ((depth - depth[..., MIRRORED]) / _DEPTH_STEP / 2).tanh()
    over_twin = ((_LIMB_RADIUS - (flat - flat[..., MIRRORED, :]).norm(dim=-1)) / _EDGE).sigmoid()
    spread = (flat - flat.mean(-2, keepdim=True)).norm(dim=-1).mean(-1, keepdim=True)
    parts = over_trunk, over_trunk * behind_trunk, far, far * over_twin, length, spread, torch.ones_like(far)
    return torch.stack(torch.broadcast_tensors(*parts), -1)


def shortening(flat: Tensor) -> Tensor:
    """(..., N, 2) from each point of a limb to its shoulder or hip; zero for the others."""
    return LIMBS.T @ flat[..., _ROOTS, :] - flat * LIMBS.sum(0)[:, None]


def confusion_inputs(doubt: Tensor, hardship: Tensor) -> Tensor:
    """(..., 4, 4) what tells whether a limb is taken for the other side's: its doubt, being far, being a leg."""
    doubts, far = doubt @ LIMB_MEANS, hardship[..., 2] @ LIMB_MEANS
    return torch.stack([doubts, far, _IS_LEG.expand_as(far), torch.ones_like(far)], -1)


def _noise(count: int, frames: int, channels: int, shares: Tensor) -> Tensor:
    """(S, T, C) of unit variance, of which these shares are new on each frame, drift over `WINDOWS`, and last."""
    if frames == 1:
        return normal(count, 1, channels)
    parts = normal(count, frames, channels), *(drift(count, frames, channels, window) for window in WINDOWS)
    noise = normal(count, 1, channels) * shares[-1].sqrt()
    for part, share in zip(parts, shares[:-1], strict=True):
        noise = noise + part * share.sqrt()
    return noise


def draw(places: Tensor, fitted: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """The errors in metres (S, T, N, 2) and the weights (S, T, N) for the true places (S, T, N, 3) in camera space."""
    count, frames, points = places.shape[:3]
    flat = flattened(places)
    hardship = hardships(flat, places[..., 2])
    luck = _noise(count, frames, points, fitted["doubt_lasting"]) @ fitted["doubt_mixing"]
    doubt = (hardship * fitted["doubt_slopes"]).sum(-1) + luck
    doubt = doubt + fitted["doubt_skew"] * (luck**2 - fitted["doubt_mixing"].square().sum(0))
    doubt = doubt.clamp(fitted["doubt_range"][0], fitted["doubt_range"][1])
    noise = _noise(count, frames, 2 * points + len(PARTS) + len(LIMBS), fitted["error_lasting"])
    scatter, tails, dice = noise.split([2 * points, len(PARTS), len(LIMBS)], -1)
    scatter = (scatter.unflatten(-1, (2, points)) @ fitted["error_mixing"]).mT
    scatter = scatter * (tails @ PARTS * fitted["error_tails"]).exp()[..., None]
    error = (scatter + shortening(flat) * fitted["shortening"][:, None]) * doubt.exp()[..., None]
    confused = (dice < confusion_inputs(doubt, hardship) @ fitted["confusion"]).float() @ LIMBS
    error = error + confused[..., None] * (flat[..., MIRRORED, :] - flat)
    return error, (ERROR_AT_FULL_WEIGHT / doubt.exp()).clamp(max=1)
