"""Who in another view is the first view's person, and when."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body.camera import Camera
from ..body.limbs import EVERYTHING
from ..body.solution import Hints
from ..body.swapping import exchanged
from ..errors import setting
from ..sequence.sides import with_sides_mended
from .evidence import hidden
from .placed import PlacedView, on_tripod
from .survey import SAMPLE, STEADIER, UNSTEADY, Survey, begun, surveyed
from .timing import Comparison, Likeness
from .track import Sync, ViewTrack, seconds
from .view import Sighted

_USUAL_RATES = (24.0, 25.0, 30.0, 50.0, 60.0, 120.0)
_NTSC, _NTSC_SHOWS = 1000 / 1001, 30.0
"""The slightly slower rates, which show only in a take of this many seconds."""
SURE, _PLAUSIBLE = 2.5, 1.45
"""How many times larger the movement is than the views' difference: beyond doubt, and at least."""
_LEAST_SCORE = 6.5
"""Different takes reach 5 by chance, where a second at the end of one resembles the start of the other."""
_SLIGHT = 0.08
"""In metres. One view alone can be off by half of this, so a smaller movement may show no offset."""
_RIVALS, _RIVAL_SHARE = 3, 0.7
"""The readings that are held against the pictures, and the share of the best one's score that they need."""
_TRIAL_STEPS, _TIE, _TIE_IN_HAND = 5, 1.08, 1.3
"""Iterations for each; and the ratio of their misfits within which the pictures do not decide between them."""
_OTHER_READING = 0.9
"""The share of its score that is left to another rate, or to exchanged sides."""
_STRETCHES = ((0, 0.5), (0.25, 0.75), (0.5, 1))
_CLEARER, _SHORTEST_STRETCH = 1.5, 1.5
"""Half a view stands for it if it is this much clearer, and so many seconds long: the rest may be somebody else."""


@dataclass(frozen=True)
class Counterpart:
    track: ViewTrack
    likeness: Likeness
    person: int
    is_exchanged: bool = False
    stretch: tuple[float, float] = (0, 1)
    """As shares of the view's time, the part that was compared."""

    @property
    def score(self) -> float:
        is_as_given = not self.is_exchanged and self.likeness.sync.pace == 1
        return self.likeness.score - (0 if is_as_given else (1 - _OTHER_READING) * abs(self.likeness.score))


@dataclass(frozen=True)
class Pairing:
    placed: PlacedView
    """With just the stretch that was compared."""
    whole: ViewTrack
    candidate: Counterpart
    notes: tuple[str, ...] = ()


def own_lens(view: Sighted) -> Camera | None:
    return view.camera and Camera.at_origin(view.camera.focal, view.camera.centre)


def _offsets(
    first: ViewTrack, track: ViewTrack, offset: float | None, pace: float = 1.0, mirrored: bool = False
) -> list[Likeness]:
    comparison = Comparison.of(first, track, pace, mirrored)
    if offset is None:
        return comparison.best(_RIVALS)
    return [likeness] if (likeness := comparison.at(offset)) else []


def _other_paces(first: ViewTrack, track: ViewTrack) -> list[float]:
    assert first.landmarks.fps and track.landmarks.fps
    rates = {*_USUAL_RATES, first.landmarks.fps}
    if min(first.times[-1], track.times[-1]) > _NTSC_SHOWS:
        rates |= {rate * _NTSC for rate in _USUAL_RATES}
    return [track.landmarks.fps / rate for rate in sorted(rates) if abs(track.landmarks.fps / rate - 1) > 1e-4]


def _within(track: ViewTrack, stretch: tuple[float, float]) -> ViewTrack:
    shares = (seconds(track.landmarks) - track.times[0]) / max(track.times[-1] - track.times[0], 1e-9)
    is_outside = (shares < stretch[0]) | (shares > stretch[1])
    return track if stretch == (0, 1) else replace(track, landmarks=hidden(track.landmarks, is_outside[:, None]))


def _ranked(candidates: list[Counterpart]) -> list[Counterpart]:
    return sorted(candidates, key=lambda each: -each.score)


def _candidates(first: ViewTrack, view: Sighted, tracks: dict[int, ViewTrack]) -> list[Counterpart]:
    """The likeliest first. Other rates and parts of the view are tried only if all of it, as it stands, is in doubt."""
    found = _ranked(
        [
            Counterpart(track, each, who, mirrored)
            for who, track in tracks.items()
            for mirrored in (False, True)
            for each in _offsets(first, track, view.offset, mirrored=mirrored)
        ]
    )
    clearness = found[0].likeness.clearness if found else 0
    # In a short take, a rate that is only a little off still looks clear.
    is_in_doubt = clearness < SURE * (2 if first.times[-1] < _NTSC_SHOWS else 1)
    found += [
        Counterpart(track, each, who)
        for who, track in tracks.items()
        for pace in ([] if view.is_rate_known else _other_paces(first, track))
        if is_in_doubt or abs(pace - 1) < 0.01
        for each in _offsets(first, track, view.offset, pace)
    ]
    found = _ranked(found)
    if found and (clearness := found[0].likeness.clearness) < SURE:
        parts = [
            Counterpart(track, each, who, stretch=stretch)
            for who, track in tracks.items()
            for stretch in _STRETCHES
            if (part := _within(track, stretch)).body.solvable().sum() > 1
            for each in _offsets(first, part, view.offset)
            if each.clearness > max(SURE, _CLEARER * clearness) and each.seconds > _SHORTEST_STRETCH
        ]
        return _ranked(parts)[:1] or found
    return found


def _pairing(first: ViewTrack, candidate: Counterpart, view: Sighted, hints: Hints) -> Pairing:
    """The network reads the view again if its rate or its sides were wrong."""
    track, sync = candidate.track, candidate.likeness.sync
    if sync.pace != 1 or candidate.is_exchanged:
        assert track.landmarks.fps
        landmarks = replace(track.landmarks, fps=track.landmarks.fps / sync.pace)
        track = ViewTrack.of(exchanged(landmarks, EVERYTHING, candidate.is_exchanged), hints, own_lens(view))
    part, sync = _within(track, candidate.stretch), Sync(sync.offset)
    camera = view.camera or on_tripod(first, part, sync)
    return Pairing(
        PlacedView(part, sync, camera, view.offset is not None, bool(track.landmarks.focal)), track, candidate
    )


def _motionless(first: ViewTrack, view: Sighted, hints: Hints, tracks: dict[int, ViewTrack]) -> Pairing | None:
    """Whoever holds the most similar pose, as if the views had started together."""
    held = [
        Counterpart(track, likeness, who)
        for who, track in tracks.items()
        for likeness in _offsets(first, track, 0.0) or _offsets(first, track, None)[:1]
    ]
    itself = Comparison.of(first, first).at(0.0)
    if not held or (itself and itself.movement > _SLIGHT):
        return None
    best = _pairing(first, min(held, key=lambda each: each.likeness.posture + each.likeness.difference), view, hints)
    note = f"there is too little movement to tell when {view.name} started, so it was taken to start at "
    note += f"{best.placed.sync.offset:g} s; " + setting("offset") + " gives another time"
    return replace(best, placed=replace(best.placed, is_timed=True), notes=(note,))


def _by_the_pictures(first: PlacedView, rivals: list[Pairing], view: Sighted) -> Pairing:
    """The one whose landmarks go best with the first view's or, among equals, the likeliest."""
    trials = [begun((first, each.placed), view.camera is not None) for each in rivals]

    def misfits_of(surveys: list[Survey]) -> np.ndarray:
        return np.array([np.mean(surveyed(each, _TRIAL_STEPS, SAMPLE // 2).misfits) for each in surveys])

    misfits, tie = misfits_of(trials), _TIE
    if misfits[0] > UNSTEADY and not view.camera:  # taken for a tripod, a camera that pans fits a short overlap best
        moving = misfits_of([each.in_hand() for each in trials])
        if moving.min() < STEADIER * misfits.min():
            misfits, tie = moving, _TIE_IN_HAND
    chosen, *tied = (rivals[each] for each in np.flatnonzero(misfits <= tie * misfits.min()))
    offset = chosen.placed.sync.offset
    others = [
        f"{each.placed.sync.offset:.2f}"
        for each in tied
        if (each.candidate.person, each.candidate.is_exchanged)
        == (chosen.candidate.person, chosen.candidate.is_exchanged)
        and each.candidate.likeness.sync.pace == chosen.candidate.likeness.sync.pace
    ]
    note = (
        f"the movement repeats, so {view.name} may have started at {' or '.join(others)} s in place of {offset:.2f} s; "
    )
    return replace(chosen, notes=(note + setting("offset") + " gives the time",) * bool(others))


def paired(first: PlacedView, view: Sighted, hints: Hints) -> Pairing | None:
    """None if nobody in the view moves like the first view's person, at any time."""
    tracks = {
        number: ViewTrack.of(with_sides_mended(person)[0], hints, own_lens(view))
        for number, person in enumerate(view.people)
        if person.body().solvable().sum() > 1
    }
    if not (candidates := _candidates(first.track, view, tracks)):
        return None
    best = candidates[0].likeness
    if view.offset is None and (best.clearness < _PLAUSIBLE or best.score < _LEAST_SCORE):
        return _motionless(first.track, view, hints, tracks)
    if best.clearness < _PLAUSIBLE:
        candidates = [each for each in candidates if not each.is_exchanged][:1]
        if not candidates or best.movement > _SLIGHT:
            return None
    least = min(_RIVAL_SHARE * candidates[0].score, candidates[0].score)
    rivals = [_pairing(first.track, each, view, hints) for each in candidates[:_RIVALS] if each.score >= least]
    return _by_the_pictures(first, rivals, view) if len(rivals) > 1 else rivals[0]
