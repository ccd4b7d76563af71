"""Mends stretches of a clip in which a detector exchanged left and right.

An exchange shows as a jump that vanishes when the sides are exchanged back. Which stretches to exchange is chosen for
the whole clip at once, so that it moves smoothly, the body is not twisted, and most of it stays as it was labelled.
"""

from __future__ import annotations

from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..body.landmarks import Landmarks
from ..body.limbs import ARM_PARTS, FACE_PARTS, LEG_PARTS
from ..body.swapping import swap, two_sided

_GROUPS = (LEG_PARTS, ("hip",), ARM_PARTS, FACE_PARTS)
"""What is exchanged together, from the feet up. The first three of each are evidence; the others only repeat it."""
_STATES = np.array(list(product((False, True), repeat=len(_GROUPS))))
_CHANGED = _STATES[:, None] != _STATES
_LONGEST_STEP = 0.15  # seconds: over a longer gap the limbs may really have changed places
_LEAST_JITTER = 0.03  # spreads of the figure
_FAST = 0.6  # spreads a frame of the quickest part: at this, limbs blur and are mislaid, and a jump counts half
_WIDE = 0.2  # spreads: sides that are this far apart show which way a part faces
# Costs in log odds: of any exchange beginning or ending; of a second of one group being exchanged; and of a second in
# which the left of one group lies on the right of the next.
_CHANGE_COST, _COST_A_SECOND, _TWIST_A_SECOND = 5.0, 3.0, 20.0
_UNTWISTING = np.array([0, 0.3, 0.3])
"""The share of that which is gained by undoing a twist that the labels have. Knees do cross, and dancers twist."""
_SUREST = 5.0
"""The most that one part's jump counts. Detectors jump for other reasons too, so both ends need evidence."""
_REACH = 5.0  # seconds from a clear jump within which its other end is looked for


def across(landmarks: Landmarks, part: str) -> np.ndarray:
    """(F,) from a part's right to its left, as complex numbers. NaN where either is hidden."""
    pair = landmarks.named((f"left_{part}", f"right_{part}"))
    return np.where(pair.weights.all(1), (pair.points[:, 0] - pair.points[:, 1]) @ (1, 1j), np.nan)


def _local_moves(across: np.ndarray) -> np.ndarray:
    """(F − 1,) the usual change from frame to frame around each step, exchanges aside."""
    moves = np.nan_to_num(np.minimum(np.abs(np.diff(across)), np.abs(across[1:] + across[:-1])))
    return sliding_window_view(np.pad(moves, 3, "reflect"), 7).mean(1)


def _evidence(across: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(F − 1,) the log odds that a part's sides are exchanged between each frame and the next."""
    seen, odds = np.flatnonzero(np.isfinite(across)), np.zeros(len(across) - 1)
    if len(seen) < 3:
        return odds
    across, steps = across[seen], np.diff(times[seen])
    speeds = np.pad(np.diff(across) / steps, 1)
    misses = []
    for sign in (1, -1):
        # The speeds before and after may themselves be exchanges, so standing still is tried too.
        jump, expected = sign * across[1:] - across[:-1], steps * (speeds[:-2] + sign * speeds[2:]) / 2
        misses.append(np.minimum(np.abs(jump), np.abs(jump - expected)))
    jitter = np.maximum(_local_moves(across), _LEAST_JITTER)
    found = 2 * np.log((jitter**2 + misses[0] ** 2) / (jitter**2 + misses[1] ** 2))
    odds[seen[1:] - 1] = np.minimum(found, _SUREST) * (steps <= _LONGEST_STEP)
    return odds


def exchange_odds(landmarks: Landmarks, parts: tuple[str, ...]) -> np.ndarray:
    """(F − 1,) the log odds that these parts change sides between each frame and the next."""
    size, times = np.median(landmarks.centre_and_spread()[1]) or 1, landmarks.frames / (landmarks.fps or 1)
    return np.sum([_evidence(across(landmarks, part) / size, times) for part in parts], 0)


def _costs_a_second(firsts: np.ndarray) -> np.ndarray:
    """(F, states) from the direction across each group's first part (F, groups)."""
    facing = np.nan_to_num(firsts) / np.fmax(np.abs(firsts), _WIDE)
    agreement = (facing[:, :-1] * facing[:, 1:].conj()).real
    agreement = np.maximum(agreement, agreement * _UNTWISTING)
    twisted = _STATES[:, :-1] != _STATES[:, 1:]
    return _COST_A_SECOND * _STATES.sum(1) + _TWIST_A_SECOND * agreement @ twisted.T


def _cheapest_states(evidence: np.ndarray, staying: np.ndarray) -> np.ndarray:
    """(C + 1, groups) what is exchanged before, between and after C possible changes, given each stretch's costs."""
    at_the_ends = _CHANGE_COST * _STATES.any(1)
    total, sources, changing = staying[0] + at_the_ends, [], _CHANGE_COST * _CHANGED.any(-1)
    for odds, stay in zip(evidence, staying[1:], strict=True):
        costs = total[:, None] + changing - _CHANGED @ odds
        sources.append(costs.argmin(0))
        total = costs.min(0) + stay
    total += at_the_ends
    path = [int(total.argmin())]
    for source in reversed(sources):
        path.append(source[path[-1]])
    return _STATES[path[::-1]]


def with_sides_mended(landmarks: Landmarks) -> tuple[Landmarks, int]:
    """One person's sequence, and the number of frames in which something was exchanged back."""
    if not landmarks.fps or (solvable := landmarks.solvable()).sum() < 3:
        return landmarks, 0
    size, times = float(np.median(landmarks.centre_and_spread()[1][solvable])), landmarks.frames / landmarks.fps
    spans = [[across(landmarks, part) / size for part in group[:3]] for group in _GROUPS]
    evidence = np.column_stack([sum(_evidence(part, times) for part in group) for group in spans])
    moves = np.max([_local_moves(part) for group in spans for part in group], 0)
    evidence /= 1 + (moves[:, None] / _FAST) ** 2
    jumps = times[1:][evidence.clip(min=0).sum(1) > _CHANGE_COST]
    if not jumps.size:
        return landmarks, 0
    is_near = np.searchsorted(jumps, times[1:] - _REACH) < np.searchsorted(jumps, times[1:] + _REACH)
    changes = 1 + np.flatnonzero(is_near & (evidence.max(1) > 0))
    lasts = np.gradient(times).clip(max=_LONGEST_STEP)
    staying = _costs_a_second(np.column_stack([group[0] for group in spans])) * lasts[:, None]
    states = _cheapest_states(evidence[changes - 1], np.add.reduceat(staying, [0, *changes]))
    exchanged = states[np.searchsorted(changes, np.arange(len(times)), "right")]
    if not exchanged.any():
        return landmarks, 0
    mended = two_sided(landmarks)
    for group, rows in zip(_GROUPS, exchanged.T, strict=True):
        swap(mended, np.flatnonzero(rows), group)
    return mended, int(exchanged.any(1).sum())
