"""What the hand's network reads and writes. Training runs the same code on tensors.

It sees a left hand from straight ahead, turned so that the fingers lead along +x. A right hand is mirrored first.
"""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from ..body.hand_skeleton import ANGLE_NAMES, FINGERS, HAND_LENGTH_NAMES, HAND_POINTS

MODEL_KIND, MODEL_VERSION = "hand network", 1
UNIT = 0.04
"""In metres, about how far a hand's points are from their middle in a picture."""
ERROR_UNIT = 0.005

_WIDTHS = {
    "axes": 6,  # the palm's x and y
    "angles": len(ANGLE_NAMES),
    "lengths": len(HAND_LENGTH_NAMES),  # in `HAND_SPREAD`, at the average size
    "middle": 2,  # of the 21 points, in the picture
    "log_extent": 1,  # how many `UNIT`s of an average hand the points' spread is
    "log_noise": len(HAND_POINTS),  # how far each landmark is from its true place, in `ERROR_UNIT`
    "log_error": 1 + len(FINGERS),  # of the palm's turn and of each finger's angles, in radians
}
OUTPUTS = {name: slice(*span) for name, span in zip(_WIDTHS, pairwise([0, *accumulate(_WIDTHS.values())]), strict=True)}
OUTPUT_WIDTH, INPUT_WIDTH = sum(_WIDTHS.values()), 5 * len(HAND_POINTS) + 12

_LEADING = np.array([-4, -2, -1, -0.3, 0, *[1, 0.6, 0.3, 0.2] * 4], np.float32)
"""Which way a hand points is told best by the parts that do not curl."""
_LEAST_SPREAD = 0.012
"""In metres. Where the hand's distance is known, a few points close together are not magnified further."""


class HandInput(NamedTuple):
    """Arrays or tensors, with a row a hand. Places are tangents of the angle from the line of sight."""

    points: Any
    """(F, 21, 2)"""
    weights: Any
    """(F, 21)"""
    distance: Any
    """(F,) in metres, for a hand of average size. 0 without a body, and then `forearm` is not read."""
    forearm: Any
    """(F, 2, 3) its x and y."""
    depths: Any
    """(F, 21) a guess at how far each point is beyond the others, in the units of `points`."""
    depth_error: Any
    """(F,) how far that guess is off along one bone, in metres. 0 for no guess."""


class Framing(NamedTuple):
    centre: Any
    spread: Any
    """(F, 1)"""
    heading: Any
    """(F, 2) the direction that the network sees as +x."""


def unturned(vectors: Any, heading: Any, xp: Any) -> Any:
    """Vectors (F, N, 2 or 3) in the axes whose x is `heading`."""
    cos, sin, x, y = heading[:, None, :1], heading[:, None, 1:], vectors[..., :1], vectors[..., 1:2]
    return xp.concatenate([cos * x + sin * y, cos * y - sin * x, vectors[..., 2:]], -1)


def encode(seen: HandInput, xp: Any) -> tuple[Any, Framing]:
    """The features (F, I), with NumPy or PyTorch as `xp`."""
    shown, has_arm, has_depths = 1.0 * (seen.weights > 0), 1.0 * (seen.distance > 0), 1.0 * (seen.depth_error > 0)
    share = (seen.weights / seen.weights.sum(1)[:, None].clip(1e-6))[..., None]
    centre = (share * seen.points).sum(1)
    offsets = (seen.points - centre[:, None]) * shown[..., None]
    least = has_arm * _LEAST_SPREAD / seen.distance.clip(1e-3) + 1e-9
    spread = xp.sqrt((share * offsets**2).sum((1, 2)) + least**2)[:, None]
    offsets = offsets / spread[..., None]
    heading = (share * offsets * xp.asarray(_LEADING)[:, None]).sum(1) + 1e-4
    heading = heading / xp.sqrt((heading**2).sum(1))[:, None]
    offsets = unturned(offsets, heading, xp).clip(-6, 6)
    depths = (seen.depths - seen.depths.mean(1)[:, None]) / spread
    overall = [
        has_arm,
        2 * has_arm * xp.log((spread[:, 0] * seen.distance / UNIT).clip(0.1, 4)),
        has_depths,
        has_depths * xp.log(seen.depth_error.clip(1e-3) / ERROR_UNIT),
        10 * spread[:, 0].clip(0, 0.3),
        1.0 * (seen.weights + 1 - shown < 1).any(1),
    ]
    parts = [
        offsets.reshape(len(shown), -1),
        1 - shown,
        shown * xp.log(seen.weights.clip(0.02)) / 2,
        (has_depths[:, None] * depths).clip(-6, 6),
        has_arm[:, None] * unturned(seen.forearm, heading, xp).reshape(len(shown), -1),
        xp.stack(overall, 1),
    ]
    return xp.concatenate(parts, 1), Framing(centre, spread, heading)
