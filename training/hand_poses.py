"""Many hands from a few: recorded poses are blended, their fingers exchanged, and what anatomy allows is added."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.body import rotations
from ..core.body.frames import chunks
from ..core.body.hand_skeleton import (
    ANGLE_LIMITS,
    ANGLE_NAMES,
    FINGERS,
    HAND,
    HAND_LENGTH_NAMES,
    HAND_POINTS,
    HAND_SIZE,
    HAND_SPREAD,
    MEAN_HAND,
    RELAXED_ANGLES,
    from_angles,
)
from ..core.body.motion import Motion
from ..core.fit.terms.collision import overlaps
from ..core.hands.terms import FREEDOM, HAND_SPHERES
from .hand_sources import HandSource

_AS_RECORDED = 0.3
"""The share of hands that keep the shapes and the proportions of the one source that has whole, measured hands."""
_SHARES = {"quest": 0.24, "leap": 0.12, "animated": 0.09, "invented": 0.55}
_FINGER_OF = np.array([FINGERS.index(name.split("_")[0]) for name in ANGLE_NAMES])
_IS_CURL = np.array([name.endswith("curl") for name in ANGLE_NAMES])
_THUMB = 6
_MARKED_WRIST = np.isin(HAND_LENGTH_NAMES, ("palm", "thumb_along"))
_WRIST_SHIFT = (-0.003, 0.005)
"""In metres, the mean and spread of where laboratories and detectors put the wrist along the hand."""
_DEEPEST = 0.004
"""In metres, how far a made-up hand's parts may be in each other."""


class HandPool(NamedTuple):
    angles: np.ndarray
    lengths: np.ndarray
    points: np.ndarray


def _closures(count: int, rng: np.random.Generator) -> np.ndarray:
    """(N, 4, 2) from 0 to 1, for each finger's knuckle and middle joint. Neighbours mostly move together."""
    together = rng.beta(0.75, 0.95, (count, 1, 1)) + rng.normal(0, 0.13, (count, 1, 2))
    together = np.where(rng.random((count, 1, 1)) < 0.2, rng.random((count, 1, 2)), together)
    together = together + np.linspace(-0.5, 0.5, 4)[:, None] * rng.normal(0.08, 0.16, (count, 1, 2))
    shut = np.column_stack([rng.uniform(0.3, 1, count), rng.uniform(0.7, 1, count)])[:, None]
    signs = np.where(rng.random((count, 4, 1)) < np.array([0.35, 0.5, 0.62, 0.55])[:, None], shut, 0.04)
    apart = np.where(rng.random((count, 4, 1)) < 0.25, rng.random((count, 4, 2)), together)
    kind = rng.random((count, 1, 1))
    closures = np.where(kind < 0.5, together, np.where(kind < 0.78, signs, apart))
    # The tendons of neighbours are joined at the knuckles.
    knuckles = np.pad(closures[..., 0], ((0, 0), (1, 1)), "edge")
    closures[..., 0] += rng.uniform(0, 0.2, (count, 1)) * np.diff(knuckles, 2)
    return closures.clip(0, 1)


def _invented(recorded: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Curls that anatomy allows. Spread and twist follow a knuckle's curl as they do in the recorded hands."""
    angles, closures = recorded[rng.integers(len(recorded), size=count)], _closures(count, rng)
    fingers, known = angles[:, _THUMB:].reshape(count, 4, 5), recorded[:, _THUMB:].reshape(-1, 4, 5)
    knuckles, middles = np.radians(-6 + 90 * closures[..., 0]), np.radians(-3 + 106 * closures[..., 1])
    for finger in range(4):
        slopes, offsets = np.polyfit(known[:, finger, 0], known[:, finger, 1:3], 1)
        own = fingers[:, finger, 1:3] - fingers[:, finger, :1] * slopes - offsets
        usual = offsets * rng.uniform(0.2, 1.1, (count, 1)) + knuckles[:, finger, None] * slopes
        fingers[:, finger, 1:3] = usual + own * (1.1 - 0.7 * closures[:, finger, :1])
    fan = np.radians([-7, 0, 5, 11]) * rng.normal(0, 0.7, (count, 1))
    fingers[..., 1] += fan * (1 - closures[..., 0])
    fingers[..., 0], fingers[..., 3] = knuckles, middles
    fingers[..., 4] = middles * (rng.uniform(0.35, 0.8, (count, 1)) + rng.normal(0, 0.08, (count, 4)))
    thumbs = angles[:, :_THUMB] + np.radians([10, 10, 13, 12, 4, 15]) * rng.normal(0, 1, (count, _THUMB))
    return np.hstack([thumbs, fingers.reshape(count, -1)])


def _exchanged(angles: np.ndarray, chance: float, rng: np.random.Generator) -> np.ndarray:
    is_other = (rng.random((len(angles), 1)) < chance) & (rng.random((len(angles), len(FINGERS))) < 0.3)
    return np.where(is_other[:, _FINGER_OF], rng.permutation(angles), angles)


def _shaken(angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nobody makes a shape the same way twice. A finger's joints stray together, and so do all fingers."""
    count = len(angles)
    together = 0.6 * rng.normal(0, 1, (count, len(FINGERS)))[:, _FINGER_OF] + 0.4 * rng.normal(0, 1, (count, 1))
    noise = 0.8 * FREEDOM * rng.normal(0, 1, angles.shape) + together * _IS_CURL
    return (angles + np.radians(rng.uniform(2, 10, (count, 1))) * noise).clip(*ANGLE_LIMITS)


def _drawn(sources: dict[str, HandSource], count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    quest, kept = sources["quest"], int(_AS_RECORDED * count)
    recorded = np.vstack([rng.choice(source.angles, 300) for source in (quest, *sources.values())])
    parts = [
        rng.choice(sources[name].angles, size) if name in sources else _invented(recorded, size, rng)
        for name, size in ((name, int(share * (count - kept))) for name, share in _SHARES.items())
    ]
    varied = _exchanged(np.vstack(parts), 0.2, rng)
    other = np.where(rng.random((len(varied), 1)) < 0.5, rng.permutation(varied), RELAXED_ANGLES)
    varied += (other - varied) * rng.uniform(0, 0.7, (len(varied), 1)) * (rng.random((len(varied), 1)) < 0.3)
    shapes = MEAN_HAND + HAND_SPREAD * rng.normal(0, 0.75, (len(varied), len(MEAN_HAND)))
    shapes += _MARKED_WRIST * rng.normal(*_WRIST_SHIFT, (len(varied), 1))
    rows = rng.integers(len(quest.angles), size=kept)
    own = quest.lengths[rows] + HAND_SPREAD * rng.normal(0, 0.25, (kept, len(MEAN_HAND)))
    lengths = np.vstack([own, shapes])
    angles = _shaken(np.vstack([_exchanged(quest.angles[rows], 0.15, rng), varied]), rng)
    return angles, lengths / (lengths @ HAND_SIZE)[:, None]


def hand_pool(sources: dict[str, HandSource], count: int, rng: np.random.Generator) -> HandPool:
    """About this many hands, less those that pass through themselves."""
    parts = []
    for rows in chunks(count, 20_000):
        angles, lengths = (each.astype(np.float32) for each in _drawn(sources, rows.stop - rows.start, rng))
        wxyz = np.insert(from_angles(angles), 0, rotations.IDENTITY_WXYZ, 1)
        points = Motion(np.zeros((len(angles), 3), np.float32), wxyz, lengths, HAND).marks(HAND_POINTS)
        is_possible = overlaps(points, np.ones(len(points), np.float32), HAND_SPHERES)[0].max(1) < _DEEPEST
        parts.append([each[is_possible] for each in (angles, lengths, points)])
    return HandPool(*map(np.concatenate, zip(*parts, strict=True)))
