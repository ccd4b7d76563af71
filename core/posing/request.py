"""One picture's markers with all that the animator has said about them, ready to solve."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .. import lifting
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.solution import Hints, Solution
from ..body.vocabulary import SEGMENT_NAMES
from ..library.prior import Prior
from .edits import leanings, with_bones

_BELIEF = 0.95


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
        best = self._lift(replace(self.hints, locked=frozenset()))
        return [self.follow(each) if self.hints.locked else self._finished(each) for each in (best, *best.alternatives)]

    def revise(self, last: Solution) -> Solution:
        """From scratch, but with the segments pointing in depth as they did, so that a chosen pose stays chosen."""
        beliefs = dict(zip(SEGMENT_NAMES, (3 * leanings(last, SEGMENT_NAMES)).clip(-_BELIEF, _BELIEF), strict=True))
        commands = {name: order for name, order in self.hints.depth_orders.items() if abs(order) == 1}
        return replace(self, hints=replace(self.hints, depth_orders=beliefs | commands)).solve()[0]

    def follow(self, start: Solution) -> Solution:
        """The pose near `start` that fits the markers."""
        motion = with_bones(start.motion, self.source, self.hints.locked)
        camera = replace(start.camera, centre=start.camera.centre - self.crop[:2])
        return self._finished(self._lift(replace(self.hints, start=motion, camera=camera, alternatives=0)))

    def _finished(self, solution: Solution) -> Solution:
        # The papers' methods know nothing of locks.
        return Solution(with_bones(solution.motion, self.source, self.hints.locked), solution.camera)

    def _lift(self, hints: Hints) -> Solution:
        left, top, right, bottom = self.crop
        corner, seen = np.array([left, top]), self.landmarks.weights[..., None] > 0
        size = self.landmarks.image_size and (round(right - left), round(bottom - top))
        cropped = replace(self.landmarks, points=(self.landmarks.points - corner) * seen, image_size=size)
        found = lifting.solve(cropped, hints, self.prior, self.method)
        return found.each(lambda one: replace(one, camera=replace(one.camera, centre=one.camera.centre + corner)))
