"""One picture's markers with all that the animator has said about them, ready to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import lifting
from ..body.camera import Camera
from ..body.edits import OnFloor
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.parts import PART_NAMES, PART_SUPPORTS
from ..body.placement import support_heights
from ..body.skeleton import STATURE
from ..body.solution import Hints, Solution
from ..body.vocabulary import SEGMENT_NAMES, SEGMENTS
from ..library.prior import Prior
from ..methods.registry import DEFAULT_METHOD
from .adjusting import leanings, with_bones

_BELIEF = 0.95
_WIDTHS = ("shoulders", "hips")
_SQUARE_ON = (0.25, 0.5)
"""Sines of a width's angle out of the picture. Below the first, its length there says nothing of that angle; from the
second on it does."""
_DOWN, _LIFTED = 0.006, 0.07
"""In metres over the floor: a part that rests, and one that a close match shows to be in the air after all."""
_SPARE = 0.06
"""A share of the width. The close fit may see the rig this much larger, and too wide a mark does no harm."""
_STRAINED = (0.02, 0.05)
"""How much worse than a person the rig fits the markers, for each pixel that they would be widened by. Pictures of the
character itself stay under the first, and those of narrower people are over the second."""


@dataclass(frozen=True)
class Request:
    landmarks: Landmarks
    """One row, in the pixels of the whole picture, as are the cameras that come back."""
    crop: tuple[float, float, float, float]
    """The part that counts as the picture, such as one frame of a contact sheet."""
    hints: Hints
    source: Motion
    """The pose from which the locked bones are taken."""
    prior: Prior
    method: str

    def solve(self) -> list[Solution]:
        """The likeliest pose from scratch, then the alternatives that the hints ask for."""
        wide = self.widened()
        edits = () if self._outgrows_method else self.hints.edits
        best = wide._lift(replace(self.hints, locked=frozenset(), edits=edits))
        finish = wide.follow if self.hints.locked or self._outgrows_method else self._finished
        return [*map(finish, (best, *best.alternatives))]

    @property
    def _outgrows_method(self) -> bool:
        """The papers' methods take no edits, so the default one meets those, starting from their pose."""
        is_flipped = any(abs(order) == 1 for order in self.hints.depth_orders.values())
        return self.method != DEFAULT_METHOD and bool(self.hints.edits or is_flipped)

    def widened(self) -> Request:
        """With shoulders and hips that face the camera marked as far apart as the rig's.

        A rig that is broader than the person could otherwise meet their markers only by twisting, either way.
        """
        lengths, names = self.hints.lengths, self.landmarks.names
        if lengths is None or self.method != DEFAULT_METHOD:
            return self
        plain = replace(self.hints, locked=frozenset(), alternatives=0, fingers=False)
        own = self._lift(replace(plain, lengths=None))
        on_rig = replace(own.motion, lengths=lengths * (own.motion.lengths @ STATURE)[:, None] / (lengths @ STATURE))
        points = self.landmarks.points.copy()
        for width, sine in zip(_WIDTHS, leanings(own, _WIDTHS), strict=True):
            pair = [names.index(name) for name in SEGMENTS[width] if name in names]
            if np.count_nonzero(self.landmarks.weights[0, pair]) == 2:
                marked = points[0, pair] - points[0, pair].mean(0)
                needed = np.linalg.norm(np.diff(own.camera.project(on_rig.marks(SEGMENTS[width]))[0], axis=0))
                excess = max(float(needed / (np.linalg.norm(marked[1] - marked[0]) + 1e-9)) - 1, 0)
                excess += min(excess, _SPARE)
                points[0, pair] += marked * excess * np.interp(abs(sine), _SQUARE_ON, (1, 0))
        if (steps := points - self.landmarks.points).any():
            # A picture of the character itself, turned, would pass for a narrower person who faces the camera.
            strain = self._misfit(self._lift(plain)) - self._misfit(own)
            steps *= np.interp(strain / np.abs(steps).max(), _STRAINED, (0, 1))
        return replace(self, landmarks=replace(self.landmarks, points=self.landmarks.points + steps))

    def _misfit(self, solution: Solution) -> float:
        """In pixels, the root-mean-square distance from the body's markers."""
        body = self.landmarks.body()
        offsets = solution.camera.project(solution.motion.marks(body.names)) - body.points
        return float(np.sqrt((body.weights[..., None] * offsets**2).sum() / body.weights.sum()))

    def grounded(self, close: Solution) -> Request:
        """With what rests on the floor in the natural pose held there, which a close match would lift off it."""
        if not self.hints.on_floor:
            return self
        natural = self._lift(replace(self.hints, lengths=None, locked=frozenset(), alternatives=0, fidelity=0.5))
        is_down = (support_heights(natural.motion) < _DOWN)[0] & (support_heights(close.motion) < _LIFTED)[0]
        parts = (name for name, supports in zip(PART_NAMES, PART_SUPPORTS, strict=True) if is_down[supports].all())
        return replace(self, hints=replace(self.hints, edits=(*map(OnFloor, parts), *self.hints.edits)))

    def revise(self, last: Solution) -> Solution:
        """From scratch, but with the segments pointing in depth as they did, so that a chosen pose stays chosen."""
        beliefs = dict(zip(SEGMENT_NAMES, (3 * leanings(last, SEGMENT_NAMES)).clip(-_BELIEF, _BELIEF), strict=True))
        commands = {name: order for name, order in self.hints.depth_orders.items() if abs(order) == 1}
        return replace(self, hints=replace(self.hints, depth_orders=beliefs | commands)).solve()[0]

    def follow(self, start: Solution) -> Solution:
        """The pose near `start` that fits the markers."""
        if self._outgrows_method:
            return replace(self, method=DEFAULT_METHOD).follow(start)
        motion = with_bones(start.motion, self.source, self.hints.locked)
        motion = motion if self.landmarks.has_fingers else replace(motion, hands=None)
        camera = with_corner(start.camera, self.crop, -1)
        return self._finished(self._lift(replace(self.hints, start=motion, camera=camera, alternatives=0)))

    def _finished(self, solution: Solution) -> Solution:
        # The papers' methods know nothing of locks.
        return Solution(with_bones(solution.motion, self.source, self.hints.locked), solution.camera)

    def _lift(self, hints: Hints) -> Solution:
        found = lifting.solve(cropped(self.landmarks, self.crop), hints, self.prior, self.method)
        return found.each(lambda one: replace(one, camera=with_corner(one.camera, self.crop)))


def cropped(landmarks: Landmarks, crop: tuple[float, float, float, float]) -> Landmarks:
    left, top, right, bottom = crop
    size = landmarks.image_size and (round(right - left), round(bottom - top))
    return replace(
        landmarks, points=(landmarks.points - (left, top)) * (landmarks.weights[..., None] > 0), image_size=size
    )


def with_corner(camera: Camera, crop: tuple[float, float, float, float], sign: int = 1) -> Camera:
    """From a crop's pixels to the whole picture's or, with a sign of −1, back."""
    return replace(camera, centre=camera.centre + sign * np.array(crop[:2]))
