"""One view of a take with its clock and its camera, and first guesses at that camera."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.frames import evenly
from ..body.landmarks import Landmarks
from ..body.motion import Motion
from ..body.views import repeated
from ..sequence.shot_by_shot import camera_at
from ..sequence.smoothing import twice_averaged
from .track import Sync, ViewTrack, landmarks_at

_MOMENTS = 360
"""The most that a camera on a tripod is guessed from."""
_TURNING_WINDOW = 45
"""The steps over which the angle between two moving cameras, as seen from the person, is averaged."""
_STEADYING = 0.02
"""How much the whole take's angle counts beside that, which bridges the person's absence."""


@dataclass(frozen=True)
class PlacedView:
    track: ViewTrack
    sync: Sync
    camera: Camera
    """From the first camera's space: one row, or one for each of `moments`."""
    is_timed: bool = False
    has_lens: bool = False
    """Whether the clock and the focal length are known, and stay."""
    moments: np.ndarray | None = None
    """The first view's seconds, where the cameras move."""

    def landmarks(self, times: np.ndarray) -> Landmarks:
        return landmarks_at(self.track.body, self.sync.own(times))

    def cameras(self, times: np.ndarray) -> Camera:
        if self.moments is None:
            return repeated(self.camera, len(times))
        return camera_at(self.camera, np.interp(times, self.moments, np.arange(len(self.moments))))


def shared_times(first: ViewTrack, other: ViewTrack, sync: Sync) -> np.ndarray:
    return first.times[first.sees(first.times) & other.sees(sync.own(first.times))]


def _shapes(poses: Motion) -> np.ndarray:
    return poses.joints() - poses.root[:, None]


def on_tripod(first: ViewTrack, other: ViewTrack, sync: Sync) -> Camera:
    """The other view's camera, such that its poses lie over the first's."""
    times = evenly(shared_times(first, other, sync), _MOMENTS)
    here, there = first.at(times)[0], other.at(sync.own(times))[0]
    rotation = rotations.procrustes(_shapes(here).reshape(-1, 3), _shapes(there).reshape(-1, 3))[0]
    translation = np.median(there.root - here.root @ rotation.T, 0)
    return replace(other.lens, rotation=rotation[None], translation=translation[None])


def in_hand(first: ViewTrack, view: PlacedView) -> PlacedView:
    """With a camera for each of the first view's steps.

    A camera's turns do not change the side that it sees the person from, so the poses are compared along their rays.
    """
    times, own = first.times, view.sync.own(first.times)
    poses = first.at(times)[0], view.track.at(own)[0]
    here, there = (rotations.swing(np.array([0.0, 0, 1]), each.root) for each in poses)
    source, target = (_shapes(each) @ ray for each, ray in zip(poses, (here, there), strict=True))
    covariance = target.swapaxes(1, 2) @ source * (first.sees(times) & view.track.sees(own))[:, None, None]
    lasting = twice_averaged(covariance, _TURNING_WINDOW) + _STEADYING * covariance.mean(0)
    rotation = there @ rotations.nearest_rotation(lasting) @ here.swapaxes(1, 2)
    translation = poses[1].root - rotations.apply(rotation, poses[0].root)
    camera = replace(repeated(view.track.lens, len(times)), rotation=rotation, translation=translation)
    return replace(view, camera=camera, moments=times)
