"""Photographs hands, and spoils their landmarks as people and detectors do."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ..core.hands.coding import ERROR_UNIT, UNIT, HandInput, encode, unturned
from .torch_body import (
    axis_matrix,
    chance,
    compose,
    log_uniform,
    normal,
    pick,
    quaternion_matrix,
    rotvec_matrix,
    tensor,
    uniform,
    unit,
)

_FINGER_OF = tensor([0, *np.repeat(range(1, 6), 4)])
_PLACE = tensor([0, *[1, 2, 3, 4] * 5])
_CHAINS = ((_FINGER_OF[:, None] == _FINGER_OF) & (_PLACE[:, None] >= _PLACE)) * tensor([1.3, *[0.7, 1, 0.8, 0.8] * 5])
"""(21, 21) a bone that is misread takes the rest of its finger along."""
_AXES = tensor(np.eye(3))


def _forearms(palms: Tensor) -> Tensor:
    """(S, 2, 3) the x and y of a forearm that could hold each hand, as a solved body would give them."""
    count = len(palms)
    twist, bend = uniform(-1.35, 1.35, count) + 0.2 * normal(count), (0.5 * normal(count)).clamp(-1.35, 1.35)
    # The twist of an arm that is nearly straight is hardly known.
    twist = twist + normal(count) * torch.where(chance(0.25, count), 1.0, 0.25)
    wrists = compose(axis_matrix(_AXES[0], twist), axis_matrix(_AXES[1], bend))
    wrists = compose(wrists, axis_matrix(_AXES[2], 0.2 * normal(count)))
    axes = compose(palms, wrists.mT)
    error = normal(count, 3) * log_uniform(0.06, 0.35, count, 1) * tensor([1.0, 1.0, 0.4])
    axes = compose(rotvec_matrix(error), axes).mT[:, :2]
    return torch.where(chance(0.06, count, 1, 1), axes * tensor([1.0, 1.0, -1.0]), axes)


def _shown(points: Tensor, has_arm: Tensor) -> Tensor:
    """(S, 21): all points, or all but some, whole fingers, what a picture's edge cuts off, the far side, or a few."""
    count, centred = len(points), points - points.mean(1, keepdim=True)
    beyond_edge = (centred[..., :2] * unit(normal(count, 1, 2))).sum(-1) > uniform(-0.01, 0.05, count, 1)
    kinds = [
        torch.ones_like(beyond_edge),
        ~chance(uniform(0, 0.45, count, 1), count, 21),
        ~chance(0.3, count, 6)[:, _FINGER_OF],
        ~beyond_edge,
        centred[..., 2] + 0.01 * normal(count, 21) < uniform(0, 0.03, count, 1),
        chance(0.4, count, 5)[:, _PLACE] | (_PLACE == 0),
        chance(uniform(0.05, 0.5, count, 1), count, 21) | (_PLACE == 0),
    ]
    shown = torch.stack(kinds)[pick([0.73, 0.08, 0.04, 0.03, 0.04, 0.04, 0.04], count), torch.arange(count)]
    return shown | (shown.sum(1) < torch.where(has_arm, 1, 4))[:, None]


def _faults(count: int) -> tuple[Tensor, Tensor]:
    """Errors (S, 21, 2) in metres, and the weights (S, 21) that tell of them. A person's clicks all weigh 1."""
    is_detected = chance(0.42, count, 1)
    sureness = torch.where(chance(0.65, count, 1), uniform(0.6, 1, count, 1), uniform(0.1, 0.6, count, 1))
    weights = (sureness * (0.35 * normal(count, 21) * chance(0.5, count, 1)).exp()).clamp(0.03, 0.99)
    weights = torch.where(is_detected, weights, 1.0)
    clicked = torch.where(chance(0.75, count, 1), uniform(2.5, 5.5, count, 1), log_uniform(0.4, 14, count, 1))
    size = torch.where(is_detected, 2.8 * (0.4 * normal(count, 1)).exp() / weights, clicked)[..., None] / 1000
    linked = (uniform(0.4, 0.9, count, 1) * (is_detected | chance(0.15, count, 1)))[..., None]
    errors = size * ((1 - linked**2).sqrt() * normal(count, 21, 2) + 0.75 * linked * (_CHAINS @ normal(count, 21, 2)))
    is_wild = chance(torch.where(is_detected, 0.012 / weights, 0.002), count, 21)
    is_wild[:, 0] |= chance(0.06, count)  # the body's wrist stands in for the hand's
    return errors + is_wild[..., None] * log_uniform(0.007, 0.04, count, 21, 1) * normal(count, 21, 2), weights


def _depth_guesses(points: Tensor) -> tuple[Tensor, Tensor]:
    """Depths in metres as a detector, a neighbouring frame or another view would give them, and how good they are."""
    count = len(points)
    stated = log_uniform(0.002, 0.014, count, 1)
    error = stated * (0.3 * normal(count, 1)).exp()
    tilt = (points[..., :2] * normal(count, 1, 2)).sum(-1) * 20 * error
    depths = points[..., 2] * (1 + error * (20 * normal(count, 1) - 10)) + tilt
    depths = depths + error * (normal(count, 21) @ _CHAINS.T + 0.3 * normal(count, 21))
    return torch.where(chance(4 * stated, count, 1), -depths, depths), stated[:, 0] * chance(0.35, count)


def photographed(points: Tensor) -> dict[str, Tensor]:
    """Features and targets for hands (S, 21, 3) of average size."""
    count = len(points)
    palms, has_arm = quaternion_matrix(unit(normal(count, 4))), chance(0.72, count)
    turned = (points - points.mean(1, keepdim=True)) @ palms.mT
    distance = torch.where(has_arm, log_uniform(1, 10, count), log_uniform(0.25, 2, count))[:, None, None]
    errors, weights = _faults(count)
    true = turned[..., :2] / (distance + turned[..., 2:])
    seen = true + errors / distance
    # A detector takes one finger for its neighbour.
    is_mistaken = chance(0.05 * (weights[:, :1] < 1), count, 1) & (2 + pick([1.0] * 3, count)[:, None] == _FINGER_OF)
    seen = torch.where((is_mistaken & (_PLACE > 1))[..., None], seen.roll(-4, 1), seen)
    shown = _shown(turned, has_arm)
    depths, depth_error = _depth_guesses(turned)
    # The lens, and with it the perspective, is only guessed.
    zoom = (0.45 * normal(count, 1, 1)).exp()
    told = has_arm * (distance / zoom)[:, 0, 0] * (0.11 * normal(count)).exp()
    evidence = HandInput(
        seen * zoom, weights * shown, told, _forearms(palms), depths * (zoom / distance)[:, 0], depth_error
    )
    features, framing = encode(evidence, torch)
    return {
        "features": features,
        "shown": 1.0 * shown,
        "palms": unturned(palms.mT, framing.heading, torch).mT,
        "middle": unturned(-framing.centre[:, None], framing.heading, torch)[:, 0] / framing.spread,
        "log_extent": (framing.spread * (distance / zoom)[:, 0] / UNIT).log(),
        "noise": (seen - true).norm(dim=-1) * distance[:, 0] / ERROR_UNIT,
    }
