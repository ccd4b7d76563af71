"""What the picture and the gait, held against each other, say about the camera of a shot."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.solution import Solution
from .smoothing import moving_mean, odd_window, twice_averaged

_SPAN = 20
"""The steps over which the picture's and the gait's travel are compared."""
_CREEP_WINDOW, _SURE_STEPS = 21, 1.0
"""The steps over which planted parts are watched, and how many planted steps among them count as much as the gait."""
_CREEP, _CREEP_SHARE, _CREEPING = 0.006, 0.5, 0.3
"""A camera moves if picture and gait differ by this many metres a step, beyond this share of the pelvis's own
speed, for this share of the shot."""
_ZOOMING = 0.04
"""The same in depth, as a share of the distance over a span."""
_LENS_SPAN = 45
_LENS_ERROR, _SIZE_ERROR, _GAIT_ERROR = 0.4, 0.025, 0.12
"""As shares: how far off the network's focal length is, the figure's size in the picture, and the gait's travel."""
_MOST_ZOOM = 3.0
_PAN_WINDOW = 15


@dataclass(frozen=True)
class Travel:
    """What is known of the pelvis's movement through one shot, in camera space."""

    seen: np.ndarray
    """(T, 3) where the picture puts it."""
    steps: np.ndarray
    """(T, 3) how the gait says that it moves to the next step."""
    trusted: np.ndarray
    """(T,) false where time was shortened, so that the gait says nothing."""

    def _over(self, span: int, *paths: np.ndarray) -> list[np.ndarray]:
        """How far each path goes in every span of so many steps that has no gap."""
        span, doubts = min(span, len(self.seen) - 1), np.cumsum(~self.trusted)
        starts = np.flatnonzero(doubts[span:] == doubts[: len(doubts) - span])
        return [path[starts + span] - path[starts] for path in paths]

    def walked(self) -> np.ndarray:
        return np.cumsum(self.steps, 0) - self.steps

    def zoom(self) -> float:
        """The factor on the focal length under which the figure grows and shrinks as fast as it comes and goes."""
        seen, walked = self._over(_LENS_SPAN, self.seen[:, 2], self.walked()[:, 2])
        variance = 2 * (_SIZE_ERROR * np.median(self.seen[:, 2])) ** 2 + (_GAIT_ERROR * walked) ** 2
        # Spans overlap, so a shot has only so many separate ones.
        weights = max(len(self.seen) / _LENS_SPAN, 1) / max(len(seen), 1) / variance
        ratio = (weights @ (seen * walked) + _LENS_ERROR**-2) / (weights @ walked**2 + _LENS_ERROR**-2)
        return 1 / float(np.clip(ratio, 1 / _MOST_ZOOM, _MOST_ZOOM))

    def by_planted(self, supports: np.ndarray, planted: np.ndarray) -> Travel:
        """With the steps across the line of sight under which the planted (T, K) supports (T, K, 3) keep still.

        The network takes a figure that stays in the middle of the picture to go slower than it does.
        """
        held = planted[1:] & planted[:-1] & self.trusted[1:, None]
        moves = np.diff(supports - self.seen[:, None], axis=0) + self.steps[:-1, None]
        slip = (moves * held[..., None]).sum(1) / np.maximum(held.sum(1), 1)[:, None]
        slip, share = (twice_averaged(each, _CREEP_WINDOW) for each in (slip, held.any(1)))
        slip = slip / (share[:, None] + _SURE_STEPS / _CREEP_WINDOW)
        sight = rotations.normalised(self.seen[:-1])
        across = slip - sight * rotations.dot(slip, sight)[:, None]
        return replace(self, steps=self.steps - np.vstack([across, across[-1:]])) if len(across) else self

    def camera_moves(self, stands: np.ndarray) -> bool:
        """Whether the figure crosses the picture, or grows while it `stands` (T,), as its steps cannot explain."""
        seen, walked, stood = self._over(_SPAN, self.seen, self.walked(), np.cumsum(stands))
        unexplained = np.abs(seen - walked) - _CREEP_SHARE * np.abs(seen)
        zooms = (unexplained[:, 2] > _ZOOMING * np.median(self.seen[:, 2])) & (stood == _SPAN)
        return bool(len(seen)) and bool(((unexplained[:, 0] > _CREEP * _SPAN) | zooms).mean() > _CREEPING)

    def pan(self, up: np.ndarray) -> np.ndarray:
        """(T,) how far the camera has turned about the vertical (T, 3), if turning is how it follows the person."""
        place = moving_mean(self.seen, _PAN_WINDOW)
        level = place - up * rotations.dot(place, up)[:, None]
        unexplained = self.steps - np.diff(self.seen, axis=0, append=self.seen[-1:])
        rates = rotations.dot(rotations.cross(level, unexplained), up) / rotations.dot(level, level).clip(1)
        angles = moving_mean(np.cumsum(rates * self.trusted), _PAN_WINDOW)
        return angles - angles[0]


def kept_in_place(solution: Solution, fps: float) -> Solution:
    """Without its travel over the ground, as on a treadmill. The sway stays, and the camera follows."""
    motion, camera = solution.motion, solution.camera
    ground = moving_mean(motion.root, odd_window(1, fps)) * (1, 1, 0)
    following = replace(camera, translation=camera.translation + rotations.apply(camera.rotation, ground))
    sliding = None if solution.contacts is None else np.zeros_like(solution.contacts)
    return replace(solution, motion=replace(motion, root=motion.root - ground), camera=following, contacts=sliding)
