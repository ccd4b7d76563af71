"""What a method is told besides the landmarks, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..limits import HEIGHTS, MAX_SMOOTHING
from .camera import Camera
from .edits import Edit
from .frames import Frames
from .hand_skeleton import HAND_POINTS
from .motion import Motion
from .skeleton import BONE_NAMES, MEAN_LENGTHS
from .vocabulary import SEGMENT_NAMES


@dataclass(frozen=True)
class Hints:
    """What the user knows.

    The papers' methods use only `smoothing`, `in_place`, `horizon`, `height`, `fingers` and edits of the landmarks.
    """

    depth_orders: Mapping[str, float | np.ndarray] = field(default_factory=dict)
    """By name in `SEGMENTS`, one value or one a frame: 1 points towards the camera, −1 away; between is a belief."""
    start: Motion | None = None
    """The pose to stay near, so that a small change of the landmarks gives a small change of the result."""
    camera: Camera | None = None
    """The camera that sees `start`. With both, the result stays in their world."""
    locked: frozenset[str] = frozenset()
    """Canonical bones that keep the local rotation they have in `start`."""
    lengths: np.ndarray | None = None
    """(L,) a rig's proportions, to solve with in place of estimated ones."""
    focal: float | None = None
    """The focal length in pixels."""
    fidelity: float = 0.5
    """From 0, the most natural pose, to 1, the closest match to the landmarks."""
    alternatives: int = 0
    """How many other distinct poses to look for."""
    smoothing: float = 1.0
    """For sequences: 0 is none, and more is smoother."""
    in_place: bool = False
    """For sequences from a moving camera: recover no path over the ground."""
    horizon: float | None = None
    """How far the horizon is turned clockwise in the picture, in degrees. By default the camera is nearly level."""
    height: float | None = None
    """The person's standing height in metres. By default an average adult's."""
    on_floor: bool = True
    """For stills: false for a body in the air, of which nothing is put on the floor."""
    edits: tuple[Edit, ...] = ()
    """Their frames are numbered as `Landmarks.frames` are."""
    fingers: bool = True
    """False leaves them out, even where they have landmarks."""

    def check(self, frames: int) -> None:
        """Refuse hints that make no sense for this many frames."""
        for kind, names, known in (("segment", self.depth_orders, SEGMENT_NAMES), ("bone", self.locked, BONE_NAMES)):
            if unknown := sorted(set(names) - set(known)):
                raise InputError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(known)}")
        counts = {np.size(order) for order in self.depth_orders.values()}
        counts |= {len(part) for part in (self.start, self.camera) if part is not None}
        if counts - {1, frames}:
            raise InputError(f"a hint must be given once, or for each of the {frames} frames")
        if self.start is None and (self.locked or self.camera is not None):
            raise InputError("locked bones and a camera need a starting pose")
        if self.lengths is not None and not (
            np.shape(self.lengths) == MEAN_LENGTHS.shape and np.isfinite(self.lengths).all()
        ):
            raise InputError(f"proportions are {len(MEAN_LENGTHS)} finite lengths")
        if self.focal is not None and not 0 < self.focal < np.inf:
            raise InputError("the focal length must be positive")
        if self.horizon is not None and not abs(self.horizon) <= 360:
            raise InputError("the horizon's angle runs from -360 to 360 degrees")
        if self.height is not None and not HEIGHTS[0] <= self.height <= HEIGHTS[1]:
            raise InputError(f"a height is in metres, from {HEIGHTS[0]} to {HEIGHTS[1]}, not {self.height:g}")
        if not (0 <= self.fidelity <= 1 and 0 <= self.smoothing <= MAX_SMOOTHING):
            raise InputError(f"fidelity runs from 0 to 1, and smoothing from 0 to {MAX_SMOOTHING:g}")

    def of_rows(self, rows: np.ndarray | slice) -> Hints:
        """Those for some of the rows. What was given once is repeated for each."""
        chosen, start, camera = np.r_[rows], self.start, self.camera
        orders = {name: np.ravel(order)[chosen % np.size(order)] for name, order in self.depth_orders.items()}
        start, camera = start and start[chosen % len(start)], camera and camera[chosen % len(camera)]
        return replace(self, depth_orders=orders, start=start, camera=camera)


@dataclass(frozen=True)
class Solution(Frames):
    """One row for each row of the landmarks. The floor is Z = 0, and the camera looks along +Y, tilt aside."""

    motion: Motion
    camera: Camera
    uncertainty: np.ndarray | None = None
    """(F, 18) the expected error of each of `JOINT_NAMES`, in metres."""
    contacts: np.ndarray | None = None
    """(F, K) which of `SUPPORT_NAMES` are planted or, in a still, on the floor. None if the method cannot tell."""
    shots: np.ndarray | None = None
    """(F,) for a sequence, a number that rises at each cut."""
    alternatives: tuple[Solution, ...] = ()
    """Other distinct results, the likeliest first. Indexing and joining do not follow them."""

    def each(self, change: Callable[[Solution], Solution]) -> Solution:
        """The same change to this and to its alternatives."""
        return replace(change(self), alternatives=tuple(map(change, self.alternatives)))

    def filled_like(self, other: Solution) -> Solution:
        """So that it can be joined to the other: with zeros for what only that one has, and its kind of camera."""
        lacking = {name: getattr(other, name) for name in other._per_frame().keys() - self._per_frame().keys()}
        zeros: dict[str, Any] = {
            name: np.zeros((len(self), *each.shape[1:]), each.dtype) for name, each in lacking.items()
        }
        depth = None if other.camera.nominal_depth is None else np.nanmax(self.hands_in_view()[:, :, 0, 2], 1)
        return replace(self, camera=replace(self.camera, nominal_depth=depth), **zeros)

    def hands_in_view(self) -> np.ndarray:
        """(F, 2, 21, 3) `HAND_POINTS` of the left hand and the right in camera space. NaN where one is not known."""
        if self.motion.hands is None:
            return np.full((len(self), 2, len(HAND_POINTS), 3), np.nan)
        points = self.motion.hand_points()
        in_view = self.camera.view(points.reshape(len(self), -1, 3)).reshape(points.shape)
        return np.where(self.motion.hands.known[..., None, None], in_view, np.nan)

    def joints_in_view(self) -> np.ndarray:
        """(F, 18, 3) `JOINT_NAMES` in camera space."""
        return self.camera.view(self.motion.joints())
