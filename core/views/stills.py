"""Several pictures of each pose, from the landmarks to the poses. Each row has its own cameras."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body.camera import Camera
from ..body.landmarks import MIN_LANDMARKS, Landmarks
from ..body.skeleton import mirrored_name
from ..body.solution import Hints
from ..body.views import MatchedView, repeated
from ..body.vocabulary import SEGMENT_NAMES
from ..editing.readings import implied_orders
from ..editing.table import EditTable
from ..errors import InputError, listed, setting
from ..library.prior import Prior
from ..methods.network import method
from ..methods.network.proposal import depth_order_table
from ..threads import in_chunks
from .evidence import hidden
from .still_fit import Joined, fit_together
from .still_votes import FAR_OFF, Verdict, discord, judged
from .view import Matched, MismatchError, Sighted

_CHUNK = 512
_POOR = 4.5
"""The discord that one real picture in ten has with another."""


def _on_common_names(people: Sequence[Landmarks]) -> list[Landmarks]:
    bodies = [person.body() for person in people]
    seen = [name for body in bodies for name in body.without_unseen().names]
    names = tuple(dict.fromkeys([*seen, *map(mirrored_name, seen)]))  # with room for sides to be exchanged
    return [hidden(body.named(names), ~body.solvable()[:, None]) for body in bodies]


def _cameras(views: Sequence[Sighted], count: int) -> list[Camera] | None:
    cameras = [repeated(view.camera, count) for view in views if view.camera]
    return cameras if len(cameras) == len(views) else None


def _plain(hints: Hints) -> Hints:
    return Hints(focal=hints.focal, horizon=hints.horizon, on_floor=hints.on_floor)


def _verdict(views: Sequence[Sighted], hints: Hints) -> tuple[Verdict, list[Landmarks]]:
    """And the people that it is about: in each view the main one, unless another fits and that one does not."""
    people, count = [view.people[0] for view in views], len(views[0].people[0])
    known = _cameras(views, count)
    verdict = judged(_on_common_names(people), _plain(hints), known)
    for number, view in enumerate(views[1:], 1):
        for person in view.people[1:]:
            rows = np.flatnonzero(verdict.left_out[:, number] & person.solvable())
            if rows.size:
                tried = [(person if place == number else each)[rows] for place, each in enumerate(people)]
                tried = [each.named(verdict.joined.landmarks[0].names) for each in _on_common_names(tried)]
                found = judged(tried, _plain(hints), known and [camera[rows] for camera in known])
                fits = np.flatnonzero(~found.left_out[:, number])
                verdict, taken = verdict.with_rows(rows[fits], found[fits]), np.isin(np.arange(count), rows[fits])
                both = Landmarks.concatenate([people[number], person.named(people[number].names)])
                people[number] = both[np.arange(count) + count * taken]
    return verdict, people


def _as_hinted(joined: Joined, views: Sequence[Sighted], orders: np.ndarray, hints: Hints) -> Joined:
    """The views have voted on a plain fit. What else the user has said takes another."""
    edits = EditTable.of(hints.edits, joined.landmarks[0].frames) if hints.edits else None
    if not (edits or orders.any() or hints.lengths is not None or hints.fidelity != Hints.fidelity):
        return joined
    beliefs, camera, told = joined.beliefs(), joined.solution.camera, orders
    if edits:
        orders = edits.ordered(orders)
        told = implied_orders(edits, orders, joined.solution.motion.moved(camera.rotation, camera.translation))
    beliefs[:, 0] = np.where(told, told, beliefs[:, 0])
    return fit_together(joined.landmarks, beliefs, hints, _cameras(views, len(orders)), edits=edits, orders=orders)


def _notes(verdict: Verdict, views: Sequence[Sighted], people: Sequence[Landmarks]) -> list[str]:
    notes, joined, frames = [], verdict.joined, people[0].frames

    def where(rows: np.ndarray) -> str:
        return f" in row{'s' * bool(rows.sum() > 1)} {listed(frames[rows].tolist())}" * (len(rows) > 1)

    for number, (view, person) in enumerate(zip(views, people, strict=True)):
        if (rows := verdict.left_out[:, number]).any():
            notes.append(f"{view.name} shows another pose{where(rows)}, and was left out there")
        if (rows := verdict.exchanged[:, number]).any():
            notes.append(f"{view.name} has left for right{where(rows)}, and was outvoted")
        if (rows := ~person.body().solvable()).any():
            notes.append(f"{view.name} has fewer than {MIN_LANDMARKS} landmarks{where(rows)}, and was left out")
    if len(frames) == 1 and (odd := (joined.misses > FAR_OFF * joined.noise).any((0, 1))).any():
        notes.append(f"the views disagree about {listed(np.array(joined.landmarks[0].names)[odd].tolist())}")
    elif len(frames) == 1 and discord(joined).max() > _POOR:
        notes.append("the views agree poorly, so this is a compromise; check that they show one pose")
    return notes


def _refuse_other_poses(verdict: Verdict, views: Sequence[Sighted], people: Sequence[Landmarks]) -> None:
    """A view that mostly shows other poses is the wrong file."""
    seen = np.array([person.body().solvable().sum() for person in people])
    if not len(odd := np.flatnonzero(2 * verdict.left_out.sum(0) > seen)):
        return
    number, others = (0, views[1:]) if len(odd) == len(views) - 1 > 1 else (int(odd[0]), views[:1])
    message = f"{views[number].name}: it does not show the same pose as {', '.join(each.name for each in others)}"
    if views[0].camera:
        message += "; or else the " + setting("calibration") + " is not of these cameras"
    raise MismatchError.of(number, message)


def _matched(joined: Joined, people: Sequence[Landmarks], notes: Sequence[str] = ()) -> Matched:
    views = tuple(MatchedView(*each) for each in zip(joined.cameras, people, strict=True))
    return Matched(joined.solution, views, tuple(notes))


def _followed(views: Sequence[Sighted], hints: Hints) -> Matched:
    """From the last pose and cameras. What is being dragged is not judged."""
    people, count = [view.people[0] for view in views], len(views[0].people[0])
    hints, orders = hints.of_rows(slice(count)), depth_order_table(hints, count)
    edits = EditTable.of(hints.edits, people[0].frames) if hints.edits else None
    beliefs = np.zeros((count, len(views), orders.shape[1]))
    beliefs[:, 0] = orders = edits.ordered(orders) if edits else orders
    known = _cameras(views, count)
    return _matched(fit_together(_on_common_names(people), beliefs, hints, known, edits=edits, orders=orders), people)


def solve_stills(views: Sequence[Sighted], hints: Hints, prior: Prior) -> Matched:
    """All views have the same rows."""
    if hints.start is not None:
        if not (hints.camera and all(view.camera for view in views)):
            raise InputError("with several views, a starting pose needs every view's camera")
        return _followed(views, hints)

    def judged_on(rows: slice) -> tuple[Verdict, list[Landmarks]]:
        return _verdict([replace(view, people=tuple(each[rows] for each in view.people)) for view in views], hints)

    count = len(views[0].people[0])
    verdicts, chosen = zip(*in_chunks(judged_on, count, _CHUNK), strict=True)
    verdict, people = Verdict.concatenate(verdicts), list(map(Landmarks.concatenate, zip(*chosen, strict=True)))
    _refuse_other_poses(verdict, views, people)
    orders = depth_order_table(hints, count)
    joined = _as_hinted(verdict.joined, views, orders, hints)
    # A row that only the first view has a say in is solved as any single picture is.
    if (rows := np.flatnonzero(~np.any([view.weights.any(1) for view in joined.landmarks[1:]], 0))).size:
        own = {name: orders[rows, column] for column, name in enumerate(SEGMENT_NAMES) if orders[rows, column].any()}
        alone = method.solve(joined.landmarks[0][rows], replace(hints, depth_orders=own, alternatives=0), prior)
        joined = joined.with_rows(rows, replace(joined[rows], solution=alone))
    return _matched(joined, verdict.applied(people), _notes(verdict, views, people))
