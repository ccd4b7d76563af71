"""Stretches of a take in which one view has the wrong person, no person, or left for right."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..body import rotations
from ..body.camera import NEAREST_DEPTH, Camera
from ..body.landmarks import Landmarks
from ..body.limbs import ARM_PARTS, LEG_PARTS
from ..body.swapping import exchanged, two_sided
from ..body.views import position
from ..sequence.contacts import spells
from ..sequence.smoothing import moving_mean
from .evidence import hidden, typical
from .fusing import FARTHEST, common_place
from .placed import PlacedView
from .survey import Survey
from .track import seconds

_GROUPS = {LEG_PARTS: ("knee", "ankle", "small_toe"), ("hip",): ("hip",), ARM_PARTS: ("elbow", "wrist", "shoulder")}
"""What is exchanged together, and its parts that are evidence."""
_SIDE_ERROR = 0.08
"""In metres, how far off the other views put a part's left from its right."""
_SIDE_WINDOW, _LEAST_GAIN, _LEAST_TOTAL = 5, 1.0, 12.0
"""In steps; and in log odds, for a step on average and for a whole stretch."""
_ACROSS, _ALONG, _APART = 0.1, 0.08, 4.5
"""How far off a view puts the pelvis, in metres and as a share of the distance; and the standard errors from which on
two views see different people."""
_OTHER_SHAPE, _STRAY_WINDOW = 0.2, 9
"""Likewise in metres for most of their landmarks; and the steps that it must last."""
_SAME_PLACE, _SAME_SHAPE = 0.6, 0.2
"""In metres: how near to the expected body somebody must be, and how like it, to be taken for it."""
_OUTDONE = 2.0
"""A view's own person gives way to somebody who is this many times nearer to that."""


@dataclass(frozen=True)
class Outvoted:
    """One view after the vote."""

    landmarks: Landmarks
    exchanged: int
    strayed: int
    """Numbers of frames."""
    is_changed: bool


@dataclass(frozen=True)
class _Opinions:
    """What each view says alone."""

    survey: Survey
    cameras: list[Camera]
    sees: np.ndarray
    """(V, T)"""
    names: tuple[str, ...]
    places: list[np.ndarray]
    """(T, 3) the pelvis, in each view's own space."""
    shapes: np.ndarray
    """(V, T, N, 3) the landmarks from the pelvis, in the first camera's axes."""

    @classmethod
    def of(cls, survey: Survey, times: np.ndarray) -> _Opinions:
        names = tuple(dict.fromkeys(name for view in survey.views for name in view.track.body.names))
        poses = [view.track.at(view.sync.own(times))[0] for view in survey.views]
        cameras = [view.cameras(times) for view in survey.views]
        shapes = [
            survey.size * (pose.marks(names) - pose.root[:, None]) @ camera.rotation
            for pose, camera in zip(poses, cameras, strict=True)
        ]
        return cls(survey, cameras, survey.sees(times), names, survey.places(poses), np.array(shapes))

    def expected(self, number: int, trust: np.ndarray) -> tuple[Landmarks, np.ndarray]:
        """The landmarks that the trusted (V, T) views expect in one, and the pixels (T,) in a metre there."""
        camera, root = self.cameras[number], common_place(self.places, self.cameras, trust)
        shape = np.einsum("vt,vtni->tni", trust / np.maximum(trust.sum(0), 1), self.shapes)
        depth = camera.view(root[:, None])[:, 0, 2]
        weights = np.repeat((trust.any(0) & (depth > 0))[:, None], len(self.names), 1).astype(float)
        found = Landmarks(self.names, camera.project(root[:, None] + shape), weights, np.arange(len(root)))
        return found, camera.focal / np.maximum(depth, NEAREST_DEPTH)

    def _agree(self, one: int, other: int) -> np.ndarray:
        """(T,) whether two views may be seeing the same person."""
        gap, spread = 0.0, 2 * (self.survey.size * _ACROSS) ** 2 * np.eye(3)
        for sign, view in ((1, one), (-1, other)):
            offset = rotations.apply(self.cameras[view].rotation.swapaxes(1, 2), self.places[view])
            gap = gap + sign * (position(self.cameras[view]) + offset)
            along = _ALONG * rotations.normalised(offset) * rotations.norm(offset).clip(max=FARTHEST)[:, None]
            spread = spread + along[:, :, None] * along[:, None]
        apart = rotations.dot(np.asarray(gap), np.linalg.solve(spread, np.asarray(gap)[..., None])[..., 0])
        unlike = rotations.norm(self.shapes[one] - self.shapes[other]) / self.survey.size
        return (apart < _APART**2) & (np.median(unlike, 1) < _OTHER_SHAPE)

    def strays(self) -> np.ndarray:
        """(V, T) where a view's person is not that of most views, or among equals not the first view's."""
        count = len(self.places)
        agree = np.ones((count, *self.sees.shape), bool)
        for one, other in combinations(range(count), 2):
            agree[one, other] = agree[other, one] = self._agree(one, other)
        support = (agree * self.sees).sum(1) * self.sees - np.arange(count)[:, None] / count
        is_odd = self.sees & ~agree[:, support.argmax(0), np.arange(support.shape[1])]
        lasting = moving_mean(moving_mean(is_odd.T, _STRAY_WINDOW) > 0.5, _STRAY_WINDOW) > 0
        return lasting.T & self.sees

    def side_odds(self, number: int, seen: Landmarks, trust: np.ndarray) -> np.ndarray:
        """(T, groups) the log odds that a view has left for right, by the middle one of the other views' opinions."""
        others = [other for other in range(len(trust)) if other != number]
        odds = np.array(
            [
                _gains(seen, *self.expected(number, trust & (np.arange(len(trust)) == other)[:, None]))
                for other in others
            ]
        )
        is_heard = np.broadcast_to(trust[others][..., None], odds.shape)
        return -typical(np.moveaxis(-odds, 0, -1), np.moveaxis(is_heard, 0, -1)) * trust[number, :, None]


def _across(landmarks: Landmarks, parts: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(T, P, 2) from each part's right to its left, and (T, P) whether both are seen."""
    left, right = (landmarks.named(tuple(f"{side}_{part}" for part in parts)) for side in ("left", "right"))
    return left.points - right.points, (left.weights > 0) & (right.weights > 0)


def _gains(seen: Landmarks, expected: Landmarks, per_metre: np.ndarray) -> np.ndarray:
    """(T, groups) the log odds that a group's sides are exchanged."""
    gains = []
    for parts in _GROUPS.values():
        (own, is_seen), (theirs, is_expected) = _across(seen, parts), _across(expected, parts)
        kept, swapped = (rotations.norm(own - sign * theirs) / per_metre[:, None] / _SIDE_ERROR for sign in (1, -1))
        # A limb that is merely mislaid fits neither way, so the exchanged one must fit well, not just better.
        gains.append(((2 * np.log1p(kept**2) - 3 * np.log1p(swapped**2)) * is_seen * is_expected).sum(1))
    return np.column_stack(gains)


def _exchanges(gains: np.ndarray, sees: np.ndarray) -> np.ndarray:
    """(V, T, groups) from such gains. Where views only disagree with each other, the likeliest culprit is taken."""
    found = np.zeros(gains.shape, bool)
    for group in range(gains.shape[2]):
        own = gains[..., group]
        smooth = moving_mean(own.T, _SIDE_WINDOW).T
        stretches = [
            (own[view, a:b].sum(), view, a, b) for view in range(len(own)) for a, b in spells(smooth[view] > 0)
        ]
        for total, view, start, stop in sorted(stretches, reverse=True):
            has_majority = 2 * (found[:, start:stop, group].sum(0) + 1) <= sees[:, start:stop].sum(0)
            if total > max(_LEAST_TOTAL, _LEAST_GAIN * (stop - start)) and has_majority.mean() > 0.5:
                found[view, start:stop, group] = True
    return found


def _rows(view: PlacedView, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of a view's source, the nearest of the times, and whether that is near."""
    own, wanted = view.sync.own(times), seconds(view.track.landmarks)
    nearest = np.interp(wanted, own, np.arange(len(own))).round().astype(int)
    return nearest, np.abs(own[nearest] - wanted) < 1 / view.track.clock.fps


def _unlike(person: Landmarks, expected: Landmarks, per_metre: np.ndarray) -> np.ndarray:
    """(F,) under 1 where somebody stands about where, and as, the other views expect. Infinite where unknown."""
    own = person.named(expected.names)
    both = (own.weights > 0) & (expected.weights > 0)
    gaps = (own.points - expected.points) / per_metre[:, None, None]
    shift = (gaps * both[..., None]).sum(1) / np.maximum(both.sum(1), 1)[:, None]
    shape = typical(rotations.norm(gaps - shift[:, None]), both)
    unlike = np.maximum(rotations.norm(shift) / _SAME_PLACE, shape / _SAME_SHAPE)
    return np.where(both.any(1) & own.solvable(), unlike, np.inf)


def _followed(
    own: Landmarks, is_stray: np.ndarray, others: tuple[Landmarks, ...], expected: Landmarks, per_metre: np.ndarray
) -> tuple[Landmarks, np.ndarray]:
    """With whoever is where expected, on the rows that lack the person or have somebody else, and the latter (F,)."""
    unlike = np.array([_unlike(person, expected, per_metre) for person in (own, *others)])
    best, is_seen = unlike.argmin(0), own.body().solvable()
    is_found = unlike.min(0) < 1
    is_outdone = is_seen & is_found & (unlike[0] > _OUTDONE * np.maximum(unlike.min(0), 1 / _OUTDONE**0.5))
    is_stray = (is_stray & ~(is_found & (best == 0))) | is_outdone
    rows = np.arange(len(own)) + len(own) * best * (is_found & (is_stray | ~is_seen))
    chosen = Landmarks.concatenate([own, *(person.named(own.names) for person in others)])[rows]
    return hidden(chosen, (is_stray & ~is_found)[:, None]), is_stray


def outvoted(survey: Survey, times: np.ndarray, people: list[tuple[Landmarks, ...]]) -> list[Outvoted]:
    """Each view's landmarks, mended where the others know better. `people` are the others that each view saw."""
    opinions = _Opinions.of(survey, times)
    strays = opinions.strays()
    trust = opinions.sees & ~strays
    odds = [opinions.side_odds(number, view.landmarks(times), trust) for number, view in enumerate(survey.views)]
    exchanges = _exchanges(np.array(odds), trust)
    results = []
    for number, view in enumerate(survey.views):
        steps, is_near = _rows(view, times)
        landmarks = given = two_sided(view.track.landmarks)
        is_seen = landmarks.weights.any(1)
        swaps, is_stray = exchanges[number, steps] & is_near[:, None], strays[number, steps] & is_near
        for group, rows in zip(_GROUPS, swaps.T, strict=True):
            landmarks = exchanged(landmarks, group, rows) if rows.any() else landmarks
        if people[number] or is_stray.any():
            marks, per_metre = opinions.expected(number, trust & (np.arange(len(trust)) != number)[:, None])
            # Between two views, who the person is stays the first one's word.
            is_heard = is_near & (bool(number) | ~trust[0, steps] | (trust.sum(0)[steps] > 2))
            expected = hidden(marks[steps], ~is_heard[:, None])
            landmarks, is_stray = _followed(landmarks, is_stray, people[number], expected, per_metre[steps])
        is_moved = (landmarks.points != given.points).any((1, 2))
        swapped, strayed = (int((rows & is_seen & is_moved).sum()) for rows in (swaps.any(1), is_stray))
        results.append(Outvoted(landmarks, swapped, strayed, bool(is_moved.any())))
    return results
