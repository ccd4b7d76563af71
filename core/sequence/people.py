"""Telling people apart: following each through a sequence, and ranking those of a picture."""

from __future__ import annotations

import numpy as np

from ..body.landmarks import Landmarks
from ..errors import InputError, setting

MAX_CROWD = 200
"""People in one frame."""

_REACH, _REACH_PER_SECOND, _FURTHEST = 1.0, 3.0, 2.5  # how far a person can have gone, in spreads of their figure
_UNMATCHED = _FURTHEST + 0.3  # the cost of a new track: no allowed pair costs more
_SHORTEST_TRACK = 5
_FOLLOWS_ON = 0.35


def occurrence(keys: np.ndarray) -> np.ndarray:
    """For each key, how many earlier ones are equal to it."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), int)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def prominence(sightings: Landmarks) -> np.ndarray:
    """(D,) larger for people who are big, whole and clearly seen."""
    return sightings.centre_and_spread()[1] * np.sqrt(sightings.weights.sum(1))


def _distances(first: np.ndarray, second: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """(A, B) the mean distance between figures (A, N) and (B, N) of complex points, NaN where hidden, in spreads."""
    gaps = np.abs(first[:, None] - second) / spread
    shared = gaps == gaps
    count = shared.sum(-1)
    total = np.where(shared, np.minimum(gaps, 2 * _FURTHEST), 0).sum(-1)
    return np.where(count > 1, total / np.maximum(count, 1), _FURTHEST)


def _complex(sightings: Landmarks) -> np.ndarray:
    return np.where(sightings.weights > 0, sightings.points[..., 0] + 1j * sightings.points[..., 1], np.nan)


def _by_picture(picture: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(picture, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(picture[order])) + 1)


def follow_on(sightings: Landmarks, picture: np.ndarray) -> bool:
    """Whether pictures, in the order of their numbers, look like a film: somebody is much where they just were."""
    order = np.argsort(picture, kind="stable")
    starts = np.append(np.flatnonzero(np.diff(picture[order], prepend=-1)), len(order))
    steps = []
    for place in np.unique(np.linspace(0, len(starts) - 3, 40).astype(int)) if len(starts) > 2 else ():
        before, after = (sightings[order[starts[k] : starts[k + 1]][:20]] for k in (place, place + 1))
        steps.append(_distances(_complex(before), _complex(after), after.centre_and_spread()[1][:, None]).min())
    return not steps or bool(np.median(steps) < _FOLLOWS_ON)


def _by_continuity(sightings: Landmarks, times: np.ndarray, identity: np.ndarray) -> np.ndarray:
    """(D,) a track for each: frame by frame, expected and seen figures are paired at the least total distance."""
    from scipy.optimize import linear_sum_assignment

    points, (centres, spreads) = _complex(sightings), sightings.centre_and_spread()
    centres = centres[:, 0] + 1j * centres[:, 1]
    track, count = np.full(len(points), -1), 0
    latest, speed = np.empty(0, int), np.empty(0, complex)  # of each open track: its last sighting, pixels a second
    for rows in _by_picture(times):
        if len(rows) > MAX_CROWD:
            raise InputError(
                f"{len(rows)} people in a frame is over the limit of {MAX_CROWD}; try " + setting("stills")
            )
        gap = times[rows[0]] - times[latest]
        expected = points[latest] + (speed * np.minimum(gap, 0.5))[:, None]
        cost = _distances(expected, points[rows], ((spreads[latest, None] + spreads[rows]) / 2)[..., None])
        cost += 0.5 * np.abs(np.log(spreads[latest, None] / spreads[rows]))
        cost[cost > np.minimum(_REACH + _REACH_PER_SECOND * gap, _FURTHEST)[:, None]] = np.inf
        cost += np.minimum(gap, 0.3)[:, None] - 0.1 * (
            (identity[latest, None] == identity[rows]) & (identity[rows] >= 0)
        )
        for old, new in zip(*linear_sum_assignment(cost.clip(max=_UNMATCHED)), strict=True):
            if cost[old, new] == np.inf:
                continue
            before, row = latest[old], rows[new]
            moves = points[row] - points[before]
            moves = moves[moves == moves]
            move = moves.sum() / len(moves) if len(moves) else centres[row] - centres[before]
            speed[old] += 0.3 * (move / gap[old] - speed[old])
            track[row], latest[old] = track[before], row
        if len(fresh := rows[track[rows] < 0]):
            track[fresh], count = count + np.arange(len(fresh)), count + len(fresh)
            recent = np.argsort(-times[latest], kind="stable")[: 16 + 2 * len(rows)]
            latest, speed = np.append(latest[recent], fresh), np.append(speed[recent], np.zeros(len(fresh)))
    return track


def _are_identities(sightings: Landmarks, picture: np.ndarray, identity: np.ndarray) -> bool:
    """False where a file has none, gives everybody the same, or only numbers the people of each frame in turn."""
    if (identity < 0).any() or occurrence(picture * (identity.max() + 1) + identity).any():
        return False
    if (identity >= np.bincount(picture)[picture] + min(identity.min(), 1)).any():
        return True
    order = np.lexsort((picture, identity))
    centres, spreads = sightings[order].centre_and_spread()
    jumps = np.linalg.norm(np.diff(centres, axis=0), axis=1) > 0.5 * spreads[1:]
    return not (jumps & (np.diff(identity[order]) == 0)).any()


def _one_at_a_time(sightings: Landmarks, times: np.ndarray, identity: np.ndarray, are_named: bool) -> np.ndarray:
    """(D,) a track for each, where no two are seen together. A tracker's new number may be the same person."""
    order = np.argsort(times, kind="stable")
    stated = order[(identity[order] >= 0) & sightings.solvable()[order]]
    changes = np.flatnonzero(np.diff(identity[stated]))
    if not changes.size or len(stated) < 2 * len(np.unique(identity[stated])):  # these count sightings, not people
        return np.zeros(len(times), int)
    owner = {int(identity[stated[0]]): 0}
    for before, after in zip(stated[changes], stated[changes + 1], strict=True):
        old, new = sightings[before], sightings[after]
        apart = _distances(_complex(old), _complex(new), new.centre_and_spread()[1])[0, 0]
        goes_on = not are_named and apart < min(
            2 * _FOLLOWS_ON + _REACH_PER_SECOND * (times[after] - times[before]), _REACH
        )
        owner.setdefault(int(identity[after]), owner[int(identity[before])] if goes_on else len(owner))
    latest = np.searchsorted(times[stated], times, "right").clip(min=1) - 1
    return np.array([owner[who] for who in identity[stated].tolist()])[latest]


def follow_people(
    sightings: Landmarks, picture: np.ndarray, times: np.ndarray, identity: np.ndarray, are_named: bool = False
) -> list[np.ndarray]:
    """Each person's rows, the main person first, from each row's picture, its time in seconds and stated identity.

    `are_named` says that the identities are somebody's names for people, not a tracker's numbers.
    """
    crowded = np.bincount(picture) > 1
    if stated := not crowded.any():
        track = _one_at_a_time(sightings, times, identity, are_named)
    elif stated := _are_identities(sightings, picture, identity):
        track = identity
    else:
        track = _by_continuity(sightings, times, identity)
    weight = prominence(sightings)
    people = sorted(_by_picture(track), key=lambda rows: -weight[rows].sum())
    if not stated and crowded.sum() < 0.05 * len(np.unique(picture)):
        # One person, with stray second sightings: what looks like somebody else is a cut or a quick move.
        taken, kept = np.zeros(len(crowded), bool), []
        for rows in people:
            kept.append(rows[~taken[picture[rows]]])
            taken[picture[rows]] = True
        others = [np.setdiff1d(rows, main) for rows, main in zip(people[1:], kept[1:], strict=True)]
        people = [np.concatenate(kept), *others]
    shortest = min(_SHORTEST_TRACK, len(people[0]) / 2)
    return [rows for rows in people if len(rows) >= shortest and weight[rows].any()]


def rank_people(sightings: Landmarks, picture: np.ndarray) -> list[np.ndarray]:
    """For unrelated pictures: the rows of each picture's main person, then those of the second, and so on."""
    if np.bincount(picture).max() == 1:
        return [np.arange(len(picture))]
    order = np.argsort(-prominence(sightings), kind="stable")
    return [order[rows] for rows in _by_picture(occurrence(picture[order]))]
