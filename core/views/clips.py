"""Several views of one take, from the landmarks to the motion."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.limbs import EVERYTHING
from ..body.placement import moved
from ..body.solution import Hints, Solution
from ..body.swapping import exchanged
from ..body.views import MatchedView, repeated
from ..errors import InputError, setting
from ..methods.network.coding import NOMINAL_FPS
from ..methods.network.proposal import depth_order_table
from ..sequence.shot_by_shot import camera_at, solution_at
from ..sequence.shots import Clock
from ..sequence.travel import kept_in_place
from .clip_fit import fitted
from .clip_votes import outvoted
from .hand_held import fitted_in_hand
from .pairing import SURE, Pairing, own_lens, paired
from .placed import PlacedView, shared_times
from .survey import STEADIER, UNSTEADY, Survey, begun, surveyed
from .track import Sync, ViewTrack, landmarks_at, seconds
from .view import Matched, MismatchError, Sighted

_ROUGH, _FINE = 4, 3
"""The survey's iterations, before the views have voted and after."""
_MISFIT, _MISFIT_IN_HAND = 0.036, 0.027
"""In metres. Views of one take miss the common body by a third to two thirds of this, on average."""
_MISCALIBRATED = 0.12
"""In metres at the body."""
_KEPT = 0.8
"""Tripods must explain this share of the sightings."""
_LENIENCY = 1.3
"""On those limits, where the movements are plainly the same and so only the detector can be at fault."""
_LITTLE = 0.5
"""A view that sees less than this share of the first view's time is worth a note."""


def _refusal(views: Sequence[Sighted], odd: int, why: str) -> MismatchError:
    others = ", ".join(view.name for view in (views[:1] if odd else views[1:]))
    if views[0].camera:
        why += "; or else the " + setting("calibration") + " is not of these cameras"
    return MismatchError.of(odd, f"{views[odd].name}: it does not show the same take as {others}: " + why)


def _as_first(track: ViewTrack, hints: Hints) -> PlacedView:
    return PlacedView(track, Sync(), track.lens, has_lens=bool(hints.focal or track.landmarks.focal))


def _odd_one(views: Sequence[Sighted], pairings: list[Pairing | None], odd: int) -> int:
    """A view that goes with another, though not with the first, shows that the first is the odd one."""
    hints = Hints()
    other = next((view for number, view in enumerate(views) if number not in (0, odd)), None)
    if other is None or views[odd].offset is not None or other.people[0].body().solvable().sum() < 2:
        return odd
    first = _as_first(ViewTrack.of(other.people[0], hints), hints)
    found = paired(first, replace(views[odd], camera=None), hints)
    goes_with_other = found and found.candidate.likeness.clearness > SURE
    is_first_vouched_for = any(each and each.candidate.likeness.clearness > SURE for each in pairings)
    return 0 if goes_with_other and not is_first_vouched_for else odd


def _pairings(views: Sequence[Sighted], hints: Hints) -> tuple[PlacedView, list[Pairing], bool]:
    """And whether the first view has left for right, as most of the others then seem to."""
    plain, person = replace(hints, focal=None, horizon=None), views[0].people[0]
    for is_exchanged in (False, True):
        track = ViewTrack.of(exchanged(person, EVERYTHING) if is_exchanged else person, hints, own_lens(views[0]))
        first = _as_first(track, hints)
        tried = [paired(first, view, plain) for view in views[1:]]
        if not all(tried):
            when = "at any time" if views[tried.index(None) + 1].offset is None else "at that " + setting("offset")
            raise _refusal(views, _odd_one(views, tried, tried.index(None) + 1), "nobody moves alike in both " + when)
        pairings = [pairing for pairing in tried if pairing]
        if 2 * sum(pairing.candidate.is_exchanged for pairing in pairings) <= len(views):
            break
    return first, pairings, is_exchanged


def _timeline(survey: Survey) -> tuple[Clock, np.ndarray]:
    """Even steps through the first view's frames on which any view sees the person, and their times.

    A moving camera that has lost the person is lost itself, so then only the first view's own sightings count.
    """
    track = survey.views[0].track
    if survey.moves:
        return track.clock, track.times
    first = track.landmarks
    clock = Clock.near(NOMINAL_FPS, first[survey.sees(seconds(first)).any(0)])
    assert first.fps
    return clock, (np.interp(clock.steps, clock.places, clock.frames) - first.frames[0]) / first.fps


def _misfit(survey: Survey) -> float:
    """Two views share their misses, since neither can be outvoted."""
    return float(np.mean(survey.misfits) if len(survey.views) == 2 else max(survey.misfits))


def _voted(survey: Survey, views: Sequence[Sighted], pairings: list[Pairing], hints: Hints) -> tuple[Survey, list[str]]:
    who, placed, notes = [0, *(each.candidate.person for each in pairings)], list(survey.views), []
    for number, pairing in enumerate(pairings, 1):
        placed[number] = replace(placed[number], track=replace(pairing.whole, lens=placed[number].track.lens))
    others = [view.people[:own] + view.people[own + 1 :] for view, own in zip(views, who, strict=True)]
    for number, vote in enumerate(outvoted(replace(survey, views=tuple(placed)), _timeline(survey)[1], others)):
        name, before = views[number].name, placed[number].track
        if 2 * vote.landmarks.body().solvable().sum() < before.body.solvable().sum():
            raise _refusal(views, number, "for most of the time, the people stand or move differently")
        if vote.is_changed:
            own = replace(hints, horizon=None) if number else hints
            placed[number] = replace(placed[number], track=ViewTrack.of(vote.landmarks, own, before.lens))
        if vote.exchanged:
            notes.append(f"{name} has left for right in {vote.exchanged} frames, and was outvoted")
        if vote.strayed:
            notes.append(f"{name} follows somebody else in {vote.strayed} frames, and was outvoted")
    survey = replace(survey, views=tuple(placed))
    for number, view in enumerate(placed[1:], 1):
        if len(shared_times(placed[0].track, view.track, view.sync)) < 2:
            raise _refusal(views, number, "they never see the same person at the same time")
    return survey.in_hand() if survey.moves else survey, notes


def _settled(
    rough: Survey, views: Sequence[Sighted], pairings: list[Pairing], hints: Hints
) -> tuple[Survey, list[str]]:
    """After the views' votes, and the notes on those."""
    survey, notes = _voted(rough, views, pairings, hints)
    survey = surveyed(survey, _FINE)
    limit = _MISFIT_IN_HAND if survey.moves else _MISFIT
    if min(pairing.candidate.likeness.clearness for pairing in pairings) > 1.5 * SURE and not survey.is_measured:
        limit *= _LENIENCY
    if (shift := np.max(survey.shifts)) > _MISCALIBRATED:
        odd = int(np.argmax(survey.shifts)) if len(views) > 2 else 1
        wrong = (
            f"{views[odd].name}: its camera in the " + setting("calibration") + f" misses the person by {shift:.1f} m"
        )
        raise MismatchError.of(odd, wrong + "; has it been moved, or are the cameras in another order?")
    if not _misfit(survey) < limit:
        why = f"no one body fits both, by {100 * _misfit(survey):.0f} cm on average"
        odd = 1 if len(views) == 2 else int(np.argmax(survey.misfits))
        raise _refusal(views, odd and _odd_one(views, list(pairings), odd), why)
    return survey, notes


def _surveyed(
    start: Survey, views: Sequence[Sighted], pairings: list[Pairing], hints: Hints
) -> tuple[Survey, list[str]]:
    """With the cameras on tripods unless they clearly move. A view that strays to somebody else can look like that."""
    still = surveyed(start, _ROUGH)
    moving = None if start.is_measured or _misfit(still) < UNSTEADY else surveyed(start.in_hand(), _ROUGH)
    if moving is None or np.mean(moving.misfits) > STEADIER * np.mean(still.misfits):
        return _settled(still, views, pairings, hints)
    with suppress(MismatchError):
        survey, notes = _settled(still, views, pairings, hints)
        is_whole = (
            survey.sees(start.views[0].track.times).mean() > _KEPT * start.sees(start.views[0].track.times).mean()
        )
        if is_whole and STEADIER * np.mean(survey.misfits) < np.mean(moving.misfits):
            return survey, notes
    return _settled(moving.in_hand(), views, pairings, hints)


def _described(pairing: Pairing, placed: PlacedView, view: Sighted, first: ViewTrack) -> list[str]:
    """What was found of one further view."""
    notes, offset, fps = list(pairing.notes), placed.sync.offset, placed.track.landmarks.fps
    if not placed.is_timed:
        notes.insert(0, f"{view.name} started {abs(offset):.3f} s {'after' if offset >= 0 else 'before'} it")
    if fps != view.people[0].fps:
        notes.append(f"{view.name} moves as at {fps:.5g} frames a second, and was taken so")
    if pairing.candidate.person:
        notes.append(f"in {view.name}, this is person {pairing.candidate.person + 1}")
    if pairing.candidate.is_exchanged:
        notes.append(f"{view.name} has left for right throughout, and was outvoted")
    if (share := placed.track.sees(placed.sync.own(first.times)).mean()) < _LITTLE:
        notes.append(f"{view.name} sees only {share:.0%} of this take")
    return notes


def _in_step(placed: PlacedView, camera: Camera, first: Landmarks) -> MatchedView:
    own = placed.track.landmarks
    assert own.fps
    in_step = own if own is first else landmarks_at(own, placed.sync.own(seconds(first)))
    in_step = replace(in_step, frames=first.frames, fps=first.fps)
    return MatchedView(camera, in_step, placed.sync.offset, own.fps / placed.sync.pace)


def _solved(survey: Survey, hints: Hints, measured: Camera | None) -> tuple[Solution, tuple[MatchedView, ...]]:
    landmarks, (clock, times) = survey.views[0].track.landmarks, _timeline(survey)
    orders = depth_order_table(hints, len(landmarks))[landmarks.frames.searchsorted(clock.frames[clock.rows()[0]])]
    places = clock.place(landmarks.frames).clip(max=len(times) - 1)
    if survey.moves:
        solution, cameras = fitted_in_hand(survey, clock, times, orders, hints)
        cameras = [camera_at(camera, places) for camera in cameras]
    else:
        solution = fitted(survey, clock, times, orders, hints, measured)
        solution = solution if measured else moved(solution, np.eye(3), -solution.motion.root[0] * (1, 1, 0))
        solution = kept_in_place(solution, clock.fps) if hints.in_place else solution
        cameras = [repeated(view.camera, len(landmarks)) for view in survey.views]
    views = tuple(_in_step(*each, landmarks) for each in zip(survey.views, cameras, strict=True))
    return replace(solution_at(solution, places), shots=np.zeros(len(landmarks), int)), views


@dataclass(frozen=True)
class _Reading:
    """One way to take the views, and the cameras and clocks that it gives."""

    survey: Survey
    notes: list[str]
    mirrored: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls, views: Sequence[Sighted], first: PlacedView, pairings: list[Pairing], is_exchanged: bool, hints: Hints
    ) -> _Reading:
        rough = begun((first, *(pairing.placed for pairing in pairings)), views[0].camera is not None, hints.lengths)
        survey, votes = _surveyed(rough, views, pairings, hints)
        found = zip(pairings, survey.views[1:], views[1:], strict=True)
        notes = [note for each in found for note in _described(*each, first.track)]
        notes += [f"{views[0].name} has left for right throughout, and was outvoted"] * is_exchanged + votes
        return cls(survey, notes + ["a camera moves, so the path over the ground comes from the gait"] * survey.moves)


def _in_mirrors(views: Sequence[Sighted], mirrored: frozenset[int], hints: Hints) -> _Reading | None:
    flipped = [view.flipped() if number in mirrored else view for number, view in enumerate(views)]
    try:
        found = _Reading.of(flipped, *_pairings(flipped, hints), hints)
    except MismatchError:
        return None
    notes = [
        f"{views[number].name} is a mirror image beside {views[0].name}, and was flipped" for number in sorted(mirrored)
    ]
    return _Reading(found.survey, [*found.notes, *notes], mirrored)


def _likeliest(views: Sequence[Sighted], hints: Hints) -> _Reading:
    """A view with left for right throughout may be a mirror image. Only its perspective tells which."""
    first, pairings, is_exchanged = _pairings(views, hints)
    odd = frozenset(number for number, each in enumerate(pairings, 1) if each.candidate.is_exchanged != is_exchanged)
    flipped = _in_mirrors(views, odd, hints) if odd and not views[0].camera else None
    try:
        plain = _Reading.of(views, first, pairings, is_exchanged, hints)
    except MismatchError:
        if flipped is None:
            raise
        return flipped
    return flipped if flipped and _misfit(flipped.survey) < _misfit(plain.survey) else plain


def solve_clips(views: Sequence[Sighted], hints: Hints, measured: Camera | None) -> Matched:
    """`measured` is the first camera in a calibration's world."""
    if views[0].people[0].body().solvable().sum() < 2:
        raise InputError(f"{views[0].name}: the person is seen in too few frames to match another view to")
    reading = _likeliest(views, hints)
    solution, found = _solved(reading.survey, hints, measured)
    marked = tuple(replace(view, is_mirrored=number in reading.mirrored) for number, view in enumerate(found))
    return Matched(solution, marked, tuple(reading.notes))
