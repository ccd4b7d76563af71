"""Pictures that disagree: exchanged sides are put back, and a picture of another pose is left out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..body.camera import Camera
from ..body.frames import Frames, replacing
from ..body.landmarks import Landmarks
from ..body.limbs import ARM_PARTS, EVERYTHING, LEG_PARTS
from ..body.solution import Hints
from ..body.swapping import exchanged
from ..body.vocabulary import SEGMENT_NAMES
from .evidence import hidden
from .still_fit import Joined, fit_together

_OUTLIER, _FARTHEST = 3.0, 8.0
"""In standard errors: where the wary fit lets go of a landmark, and beyond which one counts as no more wrong."""
_DOUBTFUL, _ANOTHER_POSE = 3.4, 5.5
"""The discord at which a second look is taken, and at which a view is left out. Views of one pose have about 1.7."""
FAR_OFF = 4.5
"""In standard errors. One landmark that misses by this calls for a second look too."""
_EXCHANGE_COST, _EXCHANGE_SHARE = 8.0, 0.75
"""Sides are exchanged only if the fit's cost falls by this much, and to this share."""
_EXCHANGES = (LEG_PARTS, ARM_PARTS, EVERYTHING)


@dataclass(frozen=True)
class Verdict(Frames):
    joined: Joined
    swaps: np.ndarray
    """(F, V, 3) which of `_EXCHANGES` were made."""
    left_out: np.ndarray
    """(F, V) where a view shows another pose."""

    @property
    def exchanged(self) -> np.ndarray:
        """(F, V) where left and right were put back."""
        return self.swaps.any(2) & ~self.left_out

    def with_rows(self, rows: np.ndarray, part: Verdict) -> Verdict:
        return Verdict.concatenate([self, part])[replacing(len(self.swaps), rows)]

    def applied(self, people: Sequence[Landmarks]) -> list[Landmarks]:
        """The same changes to landmarks that have further names, such as the fingers'."""
        results = []
        for number, person in enumerate(people):
            for parts, rows in zip(_EXCHANGES, self.swaps[:, number].T, strict=True):
                person = exchanged(person, parts, rows) if rows.any() else person
            results.append(hidden(person, ~self.joined.landmarks[number].weights.any(1, keepdims=True)))
        return results


def _costs(sigmas: np.ndarray) -> np.ndarray:
    return _OUTLIER**2 * np.log1p((sigmas / _OUTLIER) ** 2)


def discord(joined: Joined) -> np.ndarray:
    """(F, V) each view's cost a landmark. Two views share theirs, and the body's strain, as neither can be outvoted."""
    sigmas = joined.misses / joined.noise
    counts = np.stack([(view.weights > 0).sum(1) for view in joined.landmarks], 1)
    own = _costs(sigmas.clip(max=_FARTHEST)).sum(2)
    strain = np.maximum(joined.cost - _costs(sigmas).sum((1, 2)), 0)
    shared = (own.sum(1) + strain) / np.maximum(counts.sum(1) / 2, 1)
    is_pair = ((counts > 0).sum(1) == 2)[:, None]
    return np.where(is_pair, shared[:, None], own / np.maximum(counts, 1)) * (counts > 0)


def _rows_of(known: Sequence[Camera] | None, rows: np.ndarray) -> list[Camera] | None:
    return [camera[rows] for camera in known] if known else None


def _afresh(views: Sequence[Landmarks], hints: Hints, known: Sequence[Camera] | None, is_wary: bool) -> Joined:
    return fit_together(views, np.zeros((len(views[0]), len(views), len(SEGMENT_NAMES))), hints, known, is_wary)


def _needs_a_look(joined: Joined) -> np.ndarray:
    return np.flatnonzero((discord(joined).max(1) > _DOUBTFUL) | ((joined.misses / joined.noise).max((1, 2)) > FAR_OFF))


def _asked_again(joined: Joined, hints: Hints, known: Sequence[Camera] | None) -> Joined:
    """The network is told the depths that the fit found, which mends a view that it had read back to front."""
    return fit_together(joined.landmarks, joined.beliefs(), hints, known, is_wary=True)


def _with_sides_mended(joined: Joined, hints: Hints, known: Sequence[Camera] | None) -> tuple[Joined, np.ndarray]:
    """The one exchange, if any, after which the views agree far better, and (F, V, 3) which that is."""
    count, views = len(joined.cost), joined.landmarks
    # Among two, all of the first exchanged is just the mirror image of all of the second. Among many, the worst is it.
    worst = discord(joined).argmax(1)
    suspects = [worst] if len(views) > 2 else [np.ones(count, int), np.zeros(count, int)]
    trials = [(suspect, kind) for suspect in suspects for kind in range(len(_EXCHANGES))][: 2 * len(_EXCHANGES) - 1]
    tried = [
        Landmarks.concatenate([exchanged(view, _EXCHANGES[kind], suspect == number) for suspect, kind in trials])
        for number, view in enumerate(views)
    ]
    found = _afresh(tried, hints, _rows_of(known, np.tile(np.arange(count), len(trials))), is_wary=True)
    best = found.cost.reshape(-1, count).argmin(0) * count + np.arange(count)
    rows = np.flatnonzero(found.cost[best] < np.minimum(joined.cost - _EXCHANGE_COST, _EXCHANGE_SHARE * joined.cost))
    mended = np.zeros((count, len(views), len(_EXCHANGES)), bool)
    culprits, kinds = np.concatenate([each for each, _ in trials]), np.repeat([kind for _, kind in trials], count)
    mended[rows, culprits[best[rows]], kinds[best[rows]]] = True
    return joined.with_rows(rows, found[best[rows]]), mended


def judged(views: Sequence[Landmarks], hints: Hints, known: Sequence[Camera] | None) -> Verdict:
    """The views have the same `two_sided` names, and `hints` must leave the cost as it is by default.

    Only the rows on which the views disagree take more time.
    """
    joined = _afresh(views, hints, known, is_wary=False)
    left_out = np.zeros((len(joined.cost), len(views)), bool)
    swaps = np.zeros((*left_out.shape, len(_EXCHANGES)), bool)
    if (rows := _needs_a_look(joined)).size:
        joined = joined.with_rows(rows, _asked_again(joined[rows], hints, _rows_of(known, rows)))
        rows = rows[_needs_a_look(joined[rows])]
    for _ in range(len(views) - 1):
        if not rows.size:
            break
        part, mended = _with_sides_mended(joined[rows], hints, _rows_of(known, rows))
        swaps[rows] ^= mended
        scores, is_mended = discord(part), mended.any((1, 2))
        is_odd = (scores.max(1) > _ANOTHER_POSE) & (~is_mended | (len(views) == 2))
        odd = np.flatnonzero(is_odd)
        if odd.size:
            # The result follows the first view, so where that is the odd one, it is the others that go.
            out = np.arange(len(views)) == scores[odd].argmax(1)[:, None]
            out = np.where(out[:, :1], ~out, out) & (scores[odd] > 0)
            left_out[rows[odd]] |= out
            kept = [hidden(view[odd], out[:, [number]]) for number, view in enumerate(part.landmarks)]
            part = part.with_rows(odd, _afresh(kept, hints, _rows_of(known, rows[odd]), is_wary=True))
        joined = joined.with_rows(rows, part)
        rows = np.intersect1d(rows[is_odd | is_mended], rows[_needs_a_look(part)])
    return Verdict(joined, swaps, left_out)
