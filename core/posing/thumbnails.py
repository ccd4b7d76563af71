"""Other poses side by side, each seen from where they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.solution import Solution
from .figure import Figure, Viewport
from .handles import Handle

CARD = np.array([104.0, 132.0])
"""In pixels."""
_GAP, _MARGIN = 6.0, 15.0
_SIDE_ON, _TURN = np.radians([35, 70])
"""A viewport that is nearer than the first to the picture's line of sight shows the poses alike, so cards turn."""
_CHANGED = 0.08
"""In metres from the pose that the rig has."""


def card_handles(count: int, foot: np.ndarray, chosen: int, scale: float) -> list[Handle]:
    """A row of cards that stands on a point, and one more handle to close it."""
    pitch = (CARD[0] + _GAP) * scale
    middles = [foot + np.array([(index - (count - 1) / 2) * pitch, CARD[1] / 2 * scale]) for index in range(count)]
    corner = middles[-1] + (CARD / 2 + (14, -9)) * scale
    cards = [Handle("pose", str(index), at, at, float(index == chosen)) for index, at in enumerate(middles)]
    return [*cards, Handle("close", "poses", corner, corner)]


@dataclass(frozen=True)
class Ghosts:
    """The poses where the character stands."""

    joints: np.ndarray
    """(N, 18, 3) in the figure's world."""
    changed: np.ndarray
    """(N, 18)"""
    line_of_sight: np.ndarray
    """The picture's, in the figure's world."""

    @classmethod
    def of(cls, solutions: Sequence[Solution], chosen: int, figure: Figure) -> Ghosts:
        on_rig = [
            replace(each.motion, lengths=figure.motion.lengths, skeleton=figure.motion.skeleton) for each in solutions
        ]
        seen = np.array([each.camera.view(body.joints())[0] for each, body in zip(solutions, on_rig, strict=True)])
        seen, own = seen - seen[:, :1], figure.motion.joints()[0]
        to_figure = rotations.procrustes(seen[chosen], own)[0]
        return cls(seen @ to_figure.T + own[0], rotations.norm(seen - seen[chosen]) > _CHANGED, to_figure[:, 2])

    def on_cards(self, sight: Viewport, scale: float) -> np.ndarray:
        """(N, 18, 2) in pixels from each card's middle: as the viewport sees them, but never from in front."""
        right, up = rotations.normalised(sight.slopes(self.joints[0, 0]))
        if abs(np.cross(right, up) @ self.line_of_sight) > np.cos(_SIDE_ON):
            # Of the two sides, the one from which fewer limbs hide each other.
            sides = rotations.to_matrix(rotations.from_rotvec(np.outer((-_TURN, _TURN), up))) @ right
            right = sides[(self.joints @ sides.T).std(1).sum(0).argmax()]
        flat = self.joints @ np.array([right, up]).T
        low, high = flat.min(1, keepdims=True), flat.max(1, keepdims=True)
        return (flat - (low + high) / 2) * ((CARD - 2 * _MARGIN) * scale / (high - low + 1e-6)).min()
