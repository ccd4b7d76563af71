"""What the networks read and write. Training runs `encode` on tensors, so it takes the array module as `xp`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ...body.skeleton import IS_HINGE, IS_MARK, LENGTH_NAMES, MEAN_LENGTHS, TIP_BASIS
from ...body.surface import SUPPORT_NAMES
from ...body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, SEGMENT_NAMES, STICKS

MODEL_KIND, MODEL_VERSION = "network", 3

LENGTH_UNIT = 0.03
VELOCITY_UNIT = 0.03
NOMINAL_FPS = 30.0
FRAMING_WINDOWS = (9, 31)
"""The frames over which a sequence's centre and spread are averaged."""
TAPS = 5
"""The length of each filter along time."""

FREE_BONES, HINGE_BONES = np.flatnonzero(~IS_HINGE), np.flatnonzero(IS_HINGE)
_LONG_AXES = np.abs(MEAN_LENGTHS @ TIP_BASIS + (0, 0, 1e-9)).argmax(1)
AXIS_ORDER = np.stack([np.roll(np.eye(3), _LONG_AXES[bone], 1) for bone in FREE_BONES])
"""A free bone's rotation is `frame(a, b) @ AXIS_ORDER`, so that the output a runs along the bone."""
NEARNESS_UNIT = 5.0
BODY_LENGTHS = int((~IS_MARK).sum())


@dataclass(frozen=True)
class Coding:
    """The names of what a network reads and writes. Its file holds them, so new names leave it valid."""

    landmarks: tuple[str, ...] = LANDMARK_NAMES
    stick_starts: tuple[str, ...] = tuple(start for start, _ in STICKS)
    stick_ends: tuple[str, ...] = tuple(end for _, end in STICKS)
    segments: tuple[str, ...] = SEGMENT_NAMES
    supports: tuple[str, ...] = SUPPORT_NAMES

    @cached_property
    def sticks(self) -> tuple[list[int], ...]:
        return tuple([self.landmarks.index(name) for name in end] for end in (self.stick_starts, self.stick_ends))

    @cached_property
    def outputs(self) -> dict[str, slice]:
        widths = {
            "axes": 6 * len(FREE_BONES),  # in the frame whose z is the ray through the pelvis
            "flexion": len(HINGE_BONES),
            "lengths": len(LENGTH_NAMES),  # from the mean, in LENGTH_UNIT, for a body of size 1
            "pelvis": 2,  # in the picture, from the centre, in spreads
            "log_extent": 1,  # the metres that one spread covers at the pelvis's depth
            "nearness": 1,  # NEARNESS_UNIT over the pelvis's depth
            "up": 3,
            "towards": len(self.segments),  # logits
            "log_noise": len(self.landmarks),  # how far each landmark is from its true place, in LENGTH_UNIT
            "log_error": len(JOINT_NAMES),  # how far each joint is from its true place, in LENGTH_UNIT
            "planted": len(self.supports),  # logits
            "velocity": 3,  # of the pelvis over the ground, in VELOCITY_UNIT a frame
            "resting": len(self.supports),  # logits of being on the floor
            "balanced": 1,  # the logit of the weight being over those
        }
        return {
            name: slice(end - widths[name], end) for name, end in zip(widths, accumulate(widths.values()), strict=True)
        }


NEWEST = Coding()
"""What training gives."""
OUTPUTS, OUTPUT_WIDTH = NEWEST.outputs, NEWEST.outputs["balanced"].stop


def mixed(views: Any, xp: Any = np) -> Any:
    """From a network's four views (4, ...) to their sums and differences, or back."""
    a, b, c, d = views[0] + views[1], views[0] - views[1], views[2] + views[3], views[2] - views[3]
    return xp.stack([a + c, b + d, a - c, b - d]) / 2


@dataclass(frozen=True)
class NetworkInput:
    """A network's input, for any leading axes. Zero stands for unknown in everything after `spread`."""

    points: Any
    """(..., N, 2) the coding's landmarks, in pixels."""
    weights: Any
    centre: Any
    spread: Any
    off_axis: Any
    """(..., 2) the centre's offset from the principal point, in pixels."""
    inverse_focal: Any
    surface: Any
    """1 for surface marking, −1 for joints."""
    noise: Any
    """The landmarks' standard error in metres."""
    depth_orders: Any
    lengths: Any
    """(..., L) from the mean, in LENGTH_UNIT."""


def encode(evidence: NetworkInput, xp: Any = np, sequence: bool = False, coding: Coding = NEWEST) -> Any:
    """The features (..., I). In a sequence, time is the last leading axis."""
    seen = xp.sign(evidence.weights)
    spread = evidence.spread[..., None]
    points = ((evidence.points - evidence.centre[..., None, :]) / spread[..., None]).clip(-6, 6) * seen[..., None]
    starts, ends = coding.sticks
    sticks = (points[..., ends, :] - points[..., starts, :]) * (seen[..., ends] * seen[..., starts])[..., None]
    stick_lengths = xp.sqrt((sticks * sticks).sum(-1))
    directions = sticks / (stick_lengths[..., None] + 0.03)
    lengths = evidence.lengths[..., :BODY_LENGTHS]
    parts = [
        *(pairs.reshape(*pairs.shape[:-2], -1) for pairs in (points, 2 * sticks, directions)),
        2 * stick_lengths,
        seen / 2,
        seen - evidence.weights,
        (evidence.off_axis / spread / 3).clip(-4, 4),
        (8 * spread * evidence.inverse_focal[..., None]).clip(0, 5),
        xp.sign(evidence.inverse_focal)[..., None],
        evidence.surface[..., None],
        xp.sqrt(evidence.noise / 0.01)[..., None],
        xp.sign(evidence.noise)[..., None],
        evidence.depth_orders,
        xp.arcsinh(lengths),
        xp.sign(abs(lengths).sum(-1))[..., None],
    ]
    if sequence:
        framing = xp.concatenate([evidence.centre, 3 * spread], -1)
        change = framing - xp.concatenate([framing[..., :1, :], framing[..., :-1, :]], -2)
        parts.append((10 * change / spread).clip(-5, 5))
    return xp.concatenate(parts, -1)
