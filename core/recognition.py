"""What a file leaves unsaid, found by how well a body fits: its joint layout and its picture's shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from .body.frames import evenly
from .body.landmarks import MIN_LANDMARKS, Landmarks, Marking
from .body.vocabulary import MAIN_LANDMARKS, both_sides
from .errors import InputError, setting
from .io.landmarks.detections import Facts
from .io.landmarks.hand_names import hand_columns
from .io.landmarks.layouts import Layout
from .io.landmarks.point_names import animal_part, landmark_columns, numbered_columns, plain

PICTURE_SIZES = ((1080, 1920), (1080, 1440), (1080, 1080), (1440, 1080), (1620, 1080), (1920, 1080))
"""The shapes that a picture is taken to have: 9:16, 3:4, 1:1, 4:3, 3:2 and 16:9."""

_SIZE_RARITY = np.array([0.0, 0.02, 0.04, 0.01, 0.03, 0.0])
_LIMBS = both_sides("elbow", "wrist", "knee", "ankle")
_OWN_LAYOUT = setting("layout", "FILE") + " can say which point is which"
_SAMPLE = 24
_NO_BODY = 0.6
"""The misfit past which points are no person. Cartoons stay well under it; points out of order pass it."""

_DECISIVE = 1.3
"""How many times worse than the best layout's the next one's fit must be."""


@dataclass(frozen=True)
class Candidate:
    """One way to read a file's points."""

    name: str
    """The layout's, or empty if the file's own names or the user have settled it."""
    columns: dict[str, int]
    marking: Marking


def _by_position(layout: Layout, numbered: dict[int, int], hands: dict[str, int]) -> Candidate:
    first = 1 if min(numbered) == 1 and max(numbered) == len(layout) else 0
    columns = {name: numbered[place + first] for name, place in layout.columns.items() if place + first in numbered}
    return Candidate(
        layout.name, columns | {name: at for name, at in hands.items() if name not in columns}, layout.marking
    )


def _by_name(names: tuple[str, ...], layouts: Sequence[Layout], facts: Facts) -> Candidate:
    """A tool's own layout says what its "Neck" or "Head" is; other names are taken at their word."""
    spelled = {plain(name) for name in names}
    for layout in () if facts.is_own_table else layouts:
        columns = layout.columns_among(names)
        if len(columns) == len(layout.columns) and len(spelled) == len(layout):
            return Candidate("", columns, layout.marking)
    return Candidate("", landmark_columns(names), facts.marking)


def candidates(facts: Facts, count: int, layouts: Sequence[Layout], chosen: Layout | None) -> list[Candidate]:
    """The ways to read `count` points: by their names if they have any, else by each layout of that many."""
    names = facts.names or ()
    hands = hand_columns(map(plain, names))
    numbered = numbered_columns(names) if names else dict(enumerate(range(count)))
    if chosen:
        if len(columns := chosen.columns_among(names)) >= MIN_LANDMARKS:
            return [Candidate("", columns, chosen.marking)]
        numbered = numbered if len(numbered) >= MIN_LANDMARKS else dict(enumerate(range(count)))
        if max(numbered) > len(chosen) or (not names and count != len(chosen)):
            raise InputError(f"the layout {chosen.name} has {len(chosen)} points, and this file has {count}")
        return [replace(_by_position(chosen, numbered, hands), name="")]
    if part := animal_part(names):
        raise InputError(f"it holds animal poses (a point is called {part!r:.40}); Pose Lift lifts people only")
    # Hands may have names beside a body that has only numbers.
    aside = hands.keys() if len(numbered) >= MIN_LANDMARKS else set()
    if names and len((named := _by_name(names, layouts, facts)).columns.keys() - aside) >= MIN_LANDMARKS:
        return [named]
    if len(numbered) < MIN_LANDMARKS:
        known = (
            f"{len(named.columns)} of its {count} points ({', '.join(names[:8]):.200})" if names else f"{count} points"
        )
        raise InputError(
            f"too few landmarks: a pose needs {MIN_LANDMARKS}, and only {known} are known parts of a human body; "
            + _OWN_LAYOUT
        )
    first, last = min(numbered), max(numbered)
    if first > 1 or last - first >= len(numbered):  # a script kept only some points, under their old numbers
        whole = [each for each in layouts if len(each) > last]
    else:
        # Only MediaPipe gives depths, and its legs, which come last, are often left out.
        cut_short = {"mediapipe33"} if facts.has_depth and 22 < len(numbered) < 33 else set()
        whole = [each for each in layouts if len(each) == len(numbered) or each.name in cut_short]
    ways = [way for each in whole if (way := _by_position(each, numbered, hands)).columns.keys() - hands.keys()]
    if not ways:
        known = ", ".join(f"{each.name} ({len(each)})" for each in layouts)
        raise InputError(f"no layout has {len(numbered)} points; " + _OWN_LAYOUT + f". Known: {known}")
    return ways


def sample_rows(weights: np.ndarray) -> np.ndarray:
    """A few rows from all over the file, among those with the most points seen."""
    seen = weights.sum(1)
    rows = np.flatnonzero(seen >= 0.8 * np.quantile(seen[seen > 0], 0.75))
    return evenly(rows, _SAMPLE)


def _misfits(figures: Landmarks) -> np.ndarray:
    """(F,) NaN where there is too little to judge."""
    from .methods.network.method import misfit

    found, solvable = np.full(len(figures), np.nan), figures.solvable()
    if solvable.any():
        found[solvable] = misfit(figures[solvable])
    return found


def _typical(misfits: np.ndarray) -> float:
    """The geometric mean, which one wild frame does not sway."""
    judged = misfits[np.isfinite(misfits)]
    return float(np.exp(np.log(judged + 0.005).mean())) if judged.size else np.inf


def _seen_columns(option: Candidate, sample: Landmarks) -> frozenset[tuple[str, int]]:
    return (
        frozenset((name, option.columns[name]) for name in sample.without_unseen().names)
        if sample.weights.any()
        else frozenset()
    )


def _near_best(samples: dict[str, Landmarks], normalised: bool) -> dict[str, float]:
    """The layouts under which a body fits about as well as under the best, which comes first, with their misfits."""
    stretches = ((0.6, 1), (1, 1), (1.7, 1)) if normalised else ((1, 1),)
    costs = {
        name: min(_typical(_misfits(replace(sample, points=sample.points * stretch))) for stretch in stretches)
        for name, sample in samples.items()
    }
    ranked = sorted(costs.items(), key=lambda pair: pair[1])
    return {name: cost for name, cost in ranked if cost <= _DECISIVE * ranked[0][1]}


def _shows_enough(sample: Landmarks) -> bool:
    """Whether a bad fit says anything: a close-up of head and shoulders can fit badly under the right layout."""
    return bool(sample.solvable().any() and np.median((sample.named(MAIN_LANDMARKS).weights > 0).sum(1)) >= 9)


def choose_layout(
    options: Sequence[Candidate], figures: Callable[[Candidate], Landmarks], usual: Sequence[str], normalised: bool
) -> Candidate:
    """The layout under which a body fits clearly best. Among near equals, the format's usual one; else ask."""
    if not options[0].name:
        return options[0]
    by_name = {option.name: option for option in options}
    samples = {option.name: figures(option) for option in options}
    costs = _near_best(samples, normalised)
    close = list(costs)
    if costs[close[0]] > _NO_BODY and _shows_enough(samples[close[0]]):
        cause = "no human body fits these points under any known layout: is it an animal, or in another order? "
        raise InputError(cause + _OWN_LAYOUT + ", and " + setting("layout", close[0]) + " lifts it as it is")
    if own := [name for name in close if name in usual]:
        return by_name[own[0]]
    seen = [_seen_columns(by_name[name], samples[name]) for name in close]
    if len(set(seen)) > 1 and samples[close[0]].solvable().any():
        # Layouts that differ in a point or two are judged again without the limbs on which they agree.
        agreed = {name for name, _ in frozenset.intersection(*seen)}.intersection(_LIMBS)
        trunks = {name: samples[name].named(tuple(n for n in samples[name].names if n not in agreed)) for name in close}
        if len(close := list(_near_best(trunks, normalised))) > 1:
            listed = reduce(lambda one, other: one + " or " + other, (setting("layout", name) for name in close))
            raise InputError(f"a body fits its points about as well under {len(close)} layouts; use " + listed)
    return by_name[close[0]]


def estimate_size(figures: Landmarks) -> tuple[int, int]:
    """The picture's shape under which a body best fits points that are given as fractions of width and height."""
    costs = [
        _typical(_misfits(replace(figures, points=figures.points * size, image_size=size))) for size in PICTURE_SIZES
    ]
    return PICTURE_SIZES[int(np.argmin(np.log(costs) + _SIZE_RARITY))]
