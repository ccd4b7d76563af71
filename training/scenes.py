"""Films the drawn bodies with simulated cameras, and makes a network's inputs and targets."""

from __future__ import annotations

from math import pi

import torch
from torch import Tensor

from ..core.body.skeleton import BONES
from ..core.body.surface import IS_FOOT
from ..core.methods.network.coding import (
    FRAMING_WINDOWS,
    LENGTH_UNIT,
    NEARNESS_UNIT,
    VELOCITY_UNIT,
    NetworkInput,
    encode,
)
from . import labelling
from . import torch_body as tb
from .bodies import Bodies
from .torch_body import chance, drift, log_uniform, normal, pick, tensor, uniform

_NO_FOOT = tensor(~IS_FOOT)
PROJECTED_SHARES = 0.08, 0.38
"""Stills that come from a 3D program, of bodies that are down and of the others: exact points, a level camera from any
height, often orthographic."""
_ASYMMETRY = 0.022
"""How far one bone's length differs from the body's proportions, as among the corpus's actors who have their own."""

_X, _Z = tensor([[1.0, 0, 0], [0, 0, 1]])


def _cameras(root: Tensor, projected: Tensor, nearest: Tensor, is_down: Tensor) -> tuple[Tensor, Tensor]:
    """The world-to-camera rotation (S, T, 3, 3) and the pelvis in camera space (S, T, 3)."""
    count, frames = root.shape[:2]
    elevations = torch.stack(
        [5 + 12 * normal(count), uniform(-22, 47, count), uniform(-3, 90, count), uniform(-85, 0, count)]
    )
    shares = [0.3, 0.55, 0.09, 0.06] if frames == 1 else [0.65, 0.29, 0.04, 0.02]
    elevation = elevations.gather(0, torch.where(projected, 2, pick(shares, count))[None])[0].deg2rad()
    # Whoever films a body on the floor stands over that floor.
    elevation = torch.where(is_down, (elevation + 0.03).abs() - 0.03, elevation)
    # People hold cameras level. Only a clip's movement can show that one was not.
    rolls = torch.stack([0.02 * normal(count), 0.09 * normal(count), 0.35 * normal(count), uniform(-pi, pi, count)])
    roll = rolls.gather(0, pick([0.45, 0.55, 0, 0] if frames == 1 else [0.73, 0.17, 0.08, 0.02], count)[None])[0]
    rotation = tb.compose(tb.axis_matrix(_X, pi / 2 + elevation), tb.axis_matrix(_Z, uniform(-pi, pi, count)))
    rotation = tb.compose(tb.axis_matrix(_Z, roll * ~projected), rotation)[:, None]
    centred = root - root.mean(1, keepdim=True)
    distance = nearest * log_uniform(1, 8, count) + centred.norm(dim=-1).amax(1)
    distance = torch.where(chance(torch.where(projected, 0.75, 0.05), count), 300, distance)
    reach = (0.3 * distance).clamp(max=3) * uniform(0, 1, count) ** 1.5 * ~projected
    aside = normal(count, 2) * tensor([0.9, 0.5]) * reach[:, None]
    pelvis = tb.turn(rotation, centred) + torch.cat([aside, distance[:, None]], -1)[:, None]
    if frames > 1:
        # A hand-held camera follows the person, mostly all the way, by turning or by moving along. It also shakes.
        moving, turns = chance(0.42, count, 1, 1), chance(0.7, count, 1, 1)
        keeping_up = uniform(0.2, 2.5, count, 1, 1).clamp(max=1) * moving
        aim = tb.moving_mean(pelvis, 7).lerp(tb.moving_mean(pelvis, 21), uniform(0, 1, count, 1, 1) ** 2)
        middle = pelvis.mean(1, keepdim=True)
        pelvis = pelvis - (aim - middle) * keeping_up * ~turns
        follow = tb.cross(tb.unit(aim), tb.unit(middle)) * keeping_up * turns
        pan = tb.rotvec_matrix((follow + drift(count, frames, 3, 15) * uniform(0, 0.015, count, 1, 1)) * moving)
        return tb.compose(pan, rotation), tb.turn(pan, pelvis)
    return rotation, pelvis


def _depth_orders(depth: Tensor) -> Tensor:
    """What a user says, given the sine (S, T, K) of each segment's angle towards the camera."""
    count, frames, segments = depth.shape
    kind = pick([0.66, 0.25, 0.09] if frames == 1 else [0.95, 0, 0.05], count)[:, None, None]
    told = chance(log_uniform(0.15, 3, count, 1, 1) * depth.abs(), *depth.shape)
    blur = log_uniform(0.25, 0.8, count, 1, 1)
    belief = torch.tanh(0.7 * (depth + blur * drift(count, frames, segments, 15)) / blur) * 0.95
    belief = belief * chance(uniform(0.6, 1.3, count, 1, 1), count, 1, segments)
    return (kind == 1) * told * depth.sign() + (kind == 2) * belief


def _framing(pixels: Tensor, seen: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    share = (seen / seen.sum(-1, keepdim=True))[..., None]
    centre = (share * pixels).sum(-2)
    spread = (share * (pixels - centre[..., None, :]) ** 2).sum((-1, -2)).sqrt()[..., None]
    if pixels.shape[1] > 1:
        weights = valid[..., None] + 1e-3
        centre, spread = (tb.moving_mean(x, w, weights) for x, w in zip((centre, spread), FRAMING_WINDOWS, strict=True))
    return centre, spread[..., 0]


def film(bodies: Bodies) -> dict[str, Tensor]:
    """Features and targets, through cameras with a focal length of 1."""
    count, frames = bodies.root.shape[:2]
    is_still = frames == 1
    present, surface, detected = labelling.layouts(count)
    is_down = bodies.resting[..., _NO_FOOT].amax((1, 2)) > 0.5
    projected = chance(torch.where(is_down, *PROJECTED_SHARES) * is_still, count) & ~bodies.stylised & ~detected
    surface &= ~projected
    lengths = bodies.lengths + labelling.mark_lengths(surface, detected)
    seen = labelling.visibility(present, frames)
    rotation, pelvis = _cameras(bodies.root, projected, labelling.nearest_distance(seen), is_down)
    to_ray = tb.quaternion_matrix(tb.unit(torch.cat([1 + tb.unit(pelvis)[..., 2:], tb.cross(tb.unit(pelvis), _Z)], -1)))
    world = tb.compose(rotation[:, :, None], bodies.world)
    stretch = 1 + _ASYMMETRY * uniform(-0.4, 1.6, count, 1, 1, 1, 1).clamp(min=0) * normal(count, 1, len(BONES), 1, 1)
    marks = tb.POINTS.positions(world * stretch, lengths) + pelvis[:, :, None]

    def project(points: Tensor) -> Tensor:
        return points[..., :2] / points[..., 2:].clamp(min=0.3)

    noise = torch.where(chance(0.8, count), 0.014 * (0.4 * normal(count)).exp(), log_uniform(0.002, 0.012, count))
    noise = torch.where(projected, 0.002, noise * (1 + bodies.stylised + uniform(0.1, 1.3, count) * detected))
    error, confidence = labelling.errors(noise, ~projected, detected, marks)
    habits = labelling.habitual_offsets(world, surface & (detected | chance(0.6, count)), detected)
    pixels = project(marks + habits) + error / pelvis[:, :, None, 2:]
    pixels = pixels if is_still else labelling.swapped(pixels, ~projected)
    centre, spread = _framing(pixels, seen, bodies.valid)
    seen = seen if is_still else seen & ~labelling.whole_frame_gaps(count, frames)

    world = tb.compose(to_ray[:, :, None], world)
    joints = tb.POINTS.positions(world * stretch, bodies.lengths)
    towards = tb.unit(joints[:, :, tb.SEGMENT_STARTS] - joints[:, :, tb.SEGMENT_ENDS])[..., 2]

    def sometimes(values: Tensor, share: float) -> Tensor:
        told = chance(share, count).view(-1, *[1] * (values.dim() - 1))
        return (values * told).expand(count, frames, *values.shape[2:])

    cropped = 2 * normal(count, 1, 2) * spread.mean(1)[:, None, None] * chance(0.12, count, 1, 1)
    evidence = NetworkInput(
        pixels,
        seen * confidence,
        centre,
        spread,
        off_axis=sometimes(centre + cropped, 0.8),
        inverse_focal=sometimes((0.12 * normal(count, 1)).exp(), 0.15 if is_still else 0.5),
        surface=sometimes(2.0 * surface[:, None] - 1, 0.35),
        noise=sometimes(noise[:, None], 0.15),
        depth_orders=_depth_orders(towards),
        lengths=sometimes((bodies.lengths - tb.MEAN + 0.004 * normal(count, 1, len(tb.MEAN))) / LENGTH_UNIT, 0.12),
    )
    to_ray = tb.compose(to_ray, rotation)
    step = torch.zeros_like(pelvis) if is_still else torch.gradient(bodies.root, dim=1)[0]
    return {
        "features": encode(evidence, torch, sequence=not is_still),
        "valid": bodies.valid.float(),
        "seen": seen.float(),
        "world": world,
        "joints": joints,
        "flexion": bodies.flexion,
        "lengths": (lengths - tb.MEAN) / LENGTH_UNIT,
        "pelvis": (project(pelvis) - centre) / spread[..., None],
        "log_extent": (spread * pelvis[..., 2]).log()[..., None],
        "nearness": NEARNESS_UNIT / pelvis[..., 2:],
        "up": to_ray[..., 2],
        "towards": (towards > 0).float(),
        "noise": (pixels - project(marks)).norm(dim=-1) * pelvis[..., 2:] / LENGTH_UNIT,
        "resting": bodies.resting,
        "planted": bodies.planted,
        "balanced": bodies.balanced,
        "velocity": tb.turn(to_ray, step) / VELOCITY_UNIT,
    }
