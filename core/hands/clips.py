"""A hand along time: it moves smoothly, is bridged where it is lost for a moment, and relaxes where it stays lost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..body import rotations
from ..body.hand_skeleton import HAND, HAND_POINTS
from ..body.solution import Hints
from ..fit.terms.smoothness import Smoothness
from ..sequence.shot_by_shot import between
from ..sequence.shots import Clock
from ..sequence.smoothing import envelope, moving_mean, odd_window, twice_averaged
from .network import Shape
from .shaping import HandReading, agreed, fitted
from .sights import Arms, Sight
from .trust import Held, trust

_FPS = 30.0
_WORTH_KEEPING = 0.3
"""A frame in which nothing is trusted this much is bridged."""
_NEIGHBOURS, _FROM_NEIGHBOURS, _NEAR = 5, 0.005, 0.35
"""How many frames vote on each one's depths; how far a bone may be from that, in metres; and over what seconds."""
_VOTERS, _QUORUM = 6, 0.45
"""The frames on each side that judge a hand's turn, and the share of their weight that must agree with it."""
_MISREAD, _USUAL_SPEED = np.radians([50, 240])
"""They agree within this angle, and this much more for each second between them."""
_FASTEST, _SLOWED = np.radians([600, 750]), 0.25
"""A second: a wrist's speed becomes a misreading between these. It then takes about this many seconds."""
_STRAYING = 0.008
"""In metres. A frame that is nearer than this to that vote is not read again."""
_ACCELERATIONS = tuple(HAND.per_bone(0.022, palm=0.0025))
"""What costs 1, in radians a frame squared."""
_FADING = (0.15, 0.7)
"""In seconds from the nearest frame that shows it: a hand begins to relax, and it has."""
_WITNESSES = (1, 3)
"""A detector's hand counts as the frames that show it within `_FADING` rise from the one number to the other."""
_CALMING, _STEADYING = 0.3, 9
"""The share of each neighbour in a frame of the fit's start, and the frames over which trust is averaged."""


class Followed(NamedTuple):
    rows: np.ndarray
    """The frames that were solved."""
    shape: Shape
    readings: list[HandReading]


def _on_clock(sight: Sight, rows: np.ndarray) -> tuple[Clock, np.ndarray]:
    """An even clock through these rows, and the steps that one of them falls on."""
    assert sight.landmarks.fps
    clock = Clock.near(min(_FPS, sight.landmarks.fps), sight.landmarks[rows])
    nearest, is_on_step = clock.rows()
    steps = np.flatnonzero(is_on_step)
    return clock, steps[np.unique(nearest[steps], return_index=True)[1]]


def _interpolated(wxyz: np.ndarray, places: np.ndarray) -> np.ndarray:
    before = places.astype(int)
    return rotations.slerp(wxyz[before], wxyz[np.minimum(before + 1, len(wxyz) - 1)], places - before)


def _turned_like_neighbours(shape: Shape, sight: Sight) -> np.ndarray:
    """(F,) false where a hand is turned further from the frames around it than a wrist could go in that time.

    A detector takes the back of a blurred hand for its palm.
    """
    assert sight.landmarks.fps
    turns, times = shape.palms, sight.landmarks.frames / sight.landmarks.fps
    if sight.distance.any():
        turns = rotations.multiply(rotations.inverse(rotations.from_matrix(sight.forearms)), turns)
    others = np.arange(len(shape))[:, None] + np.arange(-_VOTERS, _VOTERS + 1)
    exists, others = (others >= 0) & (others < len(shape)), others.clip(0, len(shape) - 1)
    apart = np.abs(times[others] - times[:, None])
    votes = exists * (apart < _NEAR) / shape.errors[others, 0]
    agrees = np.abs(rotations.dot(turns[others], turns[:, None])) > np.cos((_MISREAD + _USUAL_SPEED * apart) / 2)
    return (votes * agrees).sum(1) > _QUORUM * votes.sum(1)


def _unhurried(turns: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Rotation vectors, with any change that is too quick for a wrist spread over a longer time."""
    speeds = np.append(rotations.norm(np.diff(turns, axis=0)) / np.diff(times), 0)
    if not (haste := np.interp(speeds, _FASTEST, (0, 1))).any():
        return turns
    window = odd_window(_SLOWED, 1 / np.median(np.diff(times)))
    slow = twice_averaged(turns, window)
    return turns + (slow - turns) * envelope(envelope(haste, window), window)[:, None]


def _calmed(values: np.ndarray, hints: Hints) -> np.ndarray:
    """A little smoother, since the fit's first step takes jitter in its start for sudden movement."""
    if len(values) < 3:
        return values
    return values + np.pad(np.diff(values, 2, axis=0), ((1, 1), (0, 0))) * _CALMING * min(hints.smoothing, 1)


def followed(sights: Sequence[Sight], hints: Hints) -> Followed | None:
    """One hand through one shot. None if it is never clear."""
    rows = np.flatnonzero(np.any([sight.is_seen() for sight in sights], 0))
    if not len(rows):
        return None
    clock, steps = _on_clock(sights[0], rows)
    rows = rows[clock.rows()[0][steps]]
    readings = [HandReading.of(sight[rows]) for sight in sights]
    first = agreed(readings)
    is_clear = trust(first, readings).max(1) > _WORTH_KEEPING
    if is_clear.any():
        is_clear[is_clear] = _turned_like_neighbours(first[is_clear], readings[0].sight[is_clear])
    if not is_clear.any():
        return None
    clock, steps = _on_clock(sights[0], rows[is_clear])
    kept = np.flatnonzero(is_clear)[clock.rows()[0][steps]]
    rows, points, readings = rows[kept], first[kept].points(), [each[kept] for each in readings]

    # A picture often leaves open which way a hand tilts. The middle one of its neighbours' answers settles that.
    def windows(values: np.ndarray) -> np.ndarray:
        return sliding_window_view(values[np.pad(np.arange(len(rows)), _NEIGHBOURS // 2, "edge")], _NEIGHBOURS, 0)

    like = np.sort(windows(points.astype(np.float32)), -1)[..., _NEIGHBOURS // 2]
    within = _FROM_NEIGHBOURS * (np.ptp(windows(steps), axis=1) < _NEAR * clock.fps)
    strays = np.flatnonzero((rotations.norm(points - like).mean(1) > _STRAYING) | (len(sights) > 1))
    readings = [each.again(strays, like[strays], within[strays]) for each in readings]
    shape, places = agreed(readings), np.interp(clock.steps, steps, np.arange(len(rows)))
    nearest, is_seen = places.round().astype(int), np.isin(clock.steps, steps)[:, None]
    lengths = np.tile(np.median(shape.lengths, 0), (len(places), 1))
    errors = np.where(is_seen, shape.errors[nearest], 1)
    palms, angles = rotations.continuous(_interpolated(shape.palms, places)), between(shape.angles, places)
    start = Shape(rotations.normalised(_calmed(palms, hints)), _calmed(angles, hints), lengths, errors)
    smooth = Smoothness(hints.smoothing, clock.fps, HAND_POINTS, _ACCELERATIONS)
    on_clock = [each[nearest].masked(is_seen) for each in readings]
    return Followed(rows, fitted(start, on_clock, hints.fidelity, [smooth], is_clip=True)[0][steps], readings)


def bridged(held: Held, found: Followed, sight: Sight) -> Held:
    """For every frame of the sight, from those that were solved."""
    assert sight.landmarks.fps
    times = sight.landmarks.frames / sight.landmarks.fps
    known = times[found.rows]
    places = np.interp(times, known, np.arange(len(known)))
    company = np.searchsorted(known, known + _FADING[1]) - np.searchsorted(known, known - _FADING[1])
    is_marked = np.any([(each.sight.landmarks.weights[:, 1:] == 1).any(1) for each in found.readings], 0)
    witnessed = np.where(is_marked | (len(times) < _STEADYING), 1, np.interp(company, _WITNESSES, (0, 1)))
    steady = between(moving_mean(held.trust, _STEADYING) * witnessed[:, None], places)
    fade = np.interp(np.abs(times - known[places.round().astype(int)]), _FADING, (1, 0))
    lengths = np.tile(np.median(held.lengths, 0), (len(times), 1))
    # Half a turn of the wrist must not go the way round that no wrist can.
    turns = between(rotations.to_rotvec(held.turns), places)
    turns = rotations.from_rotvec(_unhurried(turns, times))
    return Held(turns, between(held.angles, places), lengths, steady * (fade**2 * (3 - 2 * fade))[:, None])


def along_shot(arms: Arms, sights: Sequence[Sight], hints: Hints) -> Held:
    found = followed(sights, hints)
    if found is None:
        return Held.nowhere(len(arms))
    return bridged(Held.on(arms[found.rows], found.shape, found.readings), found, sights[0])
