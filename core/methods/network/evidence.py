"""How far the fit trusts the landmarks, the user's flips and the network's odds."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...body.landmarks import Landmarks
from ...fit.parameters import Limits, Scene
from ...fit.problem import Fitted, Term
from ...fit.terms.reprojection import Reprojection

Fit = Callable[[Scene, Sequence[Term], Limits], Fitted]
"""`fit`, or a function that changes its terms first."""

CERTAIN = 0.99
"""A depth order this strong is a command, not a belief."""
BALANCED_ODDS = (0.0, 2.0)
"""The log odds between which a body comes to count as balanced."""
RESTING = 0.02
"""Even so small a weight brings a support to the floor."""
DEPTH_SHARE = 0.015
"""How far off the distance is that the figure's size gives, as a share of it."""

_FAINT = 0.01
"""A weight that is not worth a row of the fit."""
_OUTLIER = 3.0
"""In standard errors."""
_USUAL_NOISE, _LEAST_ERROR, _CLOSEST_ERROR = 0.015, 0.001, 0.002
"""In metres: a click's error; what even exact landmarks are given; and what a fidelity of 1 asks for."""
_CAUTION = 1.3
"""The proposal has seen the landmarks already, so noisy ones count for less than their noise alone would say."""
_LOOSEST, _MOST_LENIENT = 30, 300
"""Factors on the errors at a fidelity of 0, and on the outliers' distance at 1."""


def commands(depth_orders: np.ndarray) -> np.ndarray:
    return np.sign(depth_orders) * (np.abs(depth_orders) >= CERTAIN)


def reprojection(landmarks: Landmarks, noise: np.ndarray, fidelity: float, leniency: float) -> Reprojection:
    """`noise` (F, N) is each landmark's expected error in metres. `leniency` widens what counts as no outlier."""
    cautious, closeness = _CAUTION * noise * np.sqrt(noise / _USUAL_NOISE) + _LEAST_ERROR, 2 * fidelity - 1
    if closeness <= 0:
        return Reprojection(landmarks, cautious * _LOOSEST**-closeness, _OUTLIER * leniency)
    errors = cautious ** (1 - closeness) * _CLOSEST_ERROR**closeness
    return Reprojection(landmarks, errors, _OUTLIER * leniency * _MOST_LENIENT**closeness)


def sureness(odds: np.ndarray, between: tuple[float, float]) -> np.ndarray:
    """From 0 to 1 as log odds pass between two values. It starts slowly, since even a small weight pulls hard."""
    return np.maximum(np.interp(odds, between, (0, 1)) ** 3 - _FAINT, 0) / (1 - _FAINT)
