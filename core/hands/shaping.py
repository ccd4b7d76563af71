"""From sights of hands to their shapes: propose in each view, agree, and fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ..body import rotations
from ..body.frames import Frames, replacing
from ..body.hand_skeleton import ANGLE_NAMES, FINGERS, to_angles
from ..fit.parameters import Group, Limits, Scene
from ..fit.problem import Term, fit
from ..fit.terms.collision import Collision
from ..methods.network.evidence import reprojection
from .network import HandProposal, Shape, propose
from .sights import Sight
from .terms import HAND_SPHERES, HandPrior

PART_OF_ANGLE = np.array([1 + FINGERS.index(name.split("_")[0]) for name in ANGLE_NAMES])
_PART_OF_BONE = np.array([0, *np.repeat(range(1, 6), 3)])
"""The column of `Shape.errors` that each belongs to."""

_SMALLER = 3.0
"""A hand's landmarks are about this many times as exact as a body's, in metres."""
_ALREADY_SEEN = np.array([0.1, *[1.0] * 15])
"""For each bone, the share of the network's expected error that the fit may mend. It has seen the landmarks too."""
_FROM_OTHER_VIEWS, _FROM_START = 0.004, 0.005
"""In metres, how far a bone's depth may be from what the views agree on, or from the last pose's."""
_RELEASE = (0.004, 0.02)
"""As a finger's landmarks move this many metres from the start, it passes from there to the new proposal."""
_DRAGGED, _DRAGGED_NOISE, _GIVING_WAY = 0.002, 0.0012, 3.0
"""A marker that is this many metres further off than the rest was dragged; its error; how its finger loosens."""
_LENIENT = 6.0
_UNSEEN = 1e3
_TOUCHING = Collision(0.002, HAND_SPHERES)


@dataclass(frozen=True)
class HandReading(Frames):
    """One view of some hands, and what the network made of it."""

    sight: Sight
    proposal: HandProposal
    leniency: float = 1.5
    """Widens what counts as no outlier."""

    @classmethod
    def of(cls, sight: Sight, like: np.ndarray | None = None, within: np.ndarray | float = 0.0) -> HandReading:
        proposal = propose(sight, like, within)
        errors = np.where(sight.is_seen()[:, None], proposal.shape.errors, _UNSEEN)
        return cls(sight, replace(proposal, shape=replace(proposal.shape, errors=errors)))

    def again(self, rows: np.ndarray, like: np.ndarray, within: np.ndarray) -> HandReading:
        """With these rows read anew, near other depths."""
        if not len(rows):
            return self
        anew = HandReading.of(self.sight[rows], like, within).proposal
        return replace(self, proposal=HandProposal.concatenate([self.proposal, anew])[replacing(len(self), rows)])

    def masked(self, is_kept: np.ndarray) -> HandReading:
        return replace(self, sight=self.sight.masked(is_kept))

    def sure_of(self, is_exact: np.ndarray) -> HandReading:
        noise = np.where(is_exact, _DRAGGED_NOISE, self.proposal.noise)
        return replace(self, proposal=replace(self.proposal, noise=noise), leniency=_LENIENT)

    def distance(self) -> np.ndarray:
        """(F,) of a hand of average size: the body's word, or without one the network's."""
        return np.where(self.sight.distance > 0, self.sight.distance, self.proposal.middle[:, 2])


def blended(one: Shape, other: Shape, shares: np.ndarray) -> Shape:
    """From one (0) to the other (1), with a share (F, 6) for the palm and for each finger."""
    return replace(
        other,
        palms=rotations.slerp(one.palms, other.palms, shares[:, 0]),
        angles=one.angles + (other.angles - one.angles) * shares[:, PART_OF_ANGLE],
        lengths=one.lengths + (other.lengths - one.lengths) * shares[:, :1],
    )


def agreed(readings: Sequence[HandReading]) -> Shape:
    """The views' mean, in which a sure one counts most."""

    def joined(one: Shape, other: Shape) -> Shape:
        precision = one.errors**-2 + other.errors**-2
        return replace(blended(one, other, other.errors**-2 / precision), errors=precision**-0.5)

    return reduce(joined, (reading.proposal.shape for reading in readings))


def read_together(sights: Sequence[Sight]) -> list[HandReading]:
    """With several views, each is read again with the depths that the others see sideways."""
    readings = [HandReading.of(sight) for sight in sights]
    if len(sights) == 1:
        return readings
    like, is_shared = agreed(readings).points(), sum(sight.is_seen() for sight in sights) > 1
    return [HandReading.of(sight, like, _FROM_OTHER_VIEWS * is_shared) for sight in sights]


def read_near(sights: Sequence[Sight], start: Shape, has_start: np.ndarray) -> tuple[list[HandReading], Shape]:
    """The readings, and the start where its landmarks have stayed and their mean where they have moved."""
    points = start.points()
    readings = [HandReading.of(sight, points, _FROM_START * has_start) for sight in sights]
    moved = np.zeros(points.shape[:2])
    for each in readings:
        camera, landmarks = each.proposal.camera(each.sight, points), each.sight.landmarks
        metres = (camera.project(points) - landmarks.points) * (each.proposal.middle[:, 2] / camera.focal)[
            :, None, None
        ]
        seen = (landmarks.weights > 0)[..., None]
        overall = (metres * seen).sum(1, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)
        moved = np.maximum(moved, rotations.norm((metres - overall) * seen))
    by_part = np.column_stack([1.5 * moved.mean(1), moved[:, 1:].reshape(-1, 5, 4).max(2)])
    is_dragged = has_start[:, None] & (moved > _DRAGGED + 2 * np.median(moved, 1, keepdims=True))
    readings = [each.sure_of(is_dragged & (each.sight.landmarks.weights == 1)) for each in readings]
    shares = np.interp(np.maximum(by_part, by_part[:, :1]), _RELEASE, (0, 1))
    shape = blended(start, agreed(readings), np.where(has_start[:, None], shares, 1))
    is_loose = np.insert(is_dragged[:, 1:].reshape(-1, 5, 4).any(2), 0, False, 1)
    return readings, replace(shape, give=np.where(is_loose, _GIVING_WAY, 1))


def fitted(
    start: Shape, readings: Sequence[HandReading], fidelity: float, further: Sequence[Term] = (), is_clip: bool = False
) -> tuple[Shape, np.ndarray]:
    """The shape that meets the landmarks, and where its wrist is (F, 3) in the first camera's space."""
    motion, points, is_one_view = start.motion(), start.points(), len(readings) == 1
    # Each camera moves freely, so that neither an error of the body nor of a calibration bends the fingers.
    cameras = tuple(each.proposal.camera(each.sight, points) for each in readings)
    spreads = (np.minimum(start.errors, 1) * start.give)[:, _PART_OF_BONE] * _ALREADY_SEEN * (1 if is_one_view else 3)
    terms = [HandPrior(spreads), _TOUCHING, *further]
    for view, each in enumerate(readings):
        seen = reprojection(each.sight.landmarks, _SMALLER * each.proposal.noise, fidelity, each.leniency)
        terms.append(replace(seen, errors=seen.errors / _SMALLER, view=view))
    free: tuple[Group, ...] = ("camera_shift",) if is_clip or is_one_view else ("camera_shift", "lengths")
    iterations = 1 + (fidelity > 0.5 or not is_one_view)
    scene = fit(Scene(motion, cameras), terms, Limits(free, is_clip=is_clip, iterations=iterations)).scene
    found = scene.motion
    shape = replace(start, palms=found.wxyz[:, 0], angles=to_angles(found.wxyz[:, 1:]), lengths=found.lengths)
    return shape, scene.cameras[0].translation
