"""The vertical and the floor under a motion whose path several views have measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.horizon import horizon_of
from ..body.motion import Motion
from ..body.placement import UP, levelling_rotation, support_heights
from ..body.views import position, repeated, through
from ..fit.parameters import Scene
from ..fit.problem import fit
from ..fit.terms.level_camera import LevelCamera
from ..methods.network.levelling import levelled_camera, sampled_rows
from .fusing import common_up

_ROLL, _PITCH, _KNOWN_ROLL = np.radians([0.7, 2.5, 0.01])
"""How far off one view's vertical is, and a horizon that is given."""
_LEVEL, _BELIEVED, _ROLL_SHARE = np.radians(8), 0.4, 0.15
"""A roll under the first is mostly the network's error, and only this share of it is believed. Any roll is further off
by the last share of itself."""
_ODD = np.cos(np.radians(20))
"""A view whose vertical is further than this from the others' has no say."""
_REACH = 0.05
"""In metres, how far off the floor a support must be to rest on something else."""
_LOWEST = 0.03
"""The share of the resting moments that may be under the floor. What is over it is a step, a seat or a ladder."""


def from_view(motion: Motion, camera: Camera) -> Motion:
    """A motion in the space of a camera that stands still, in that camera's world."""
    return motion.moved(camera.rotation[0].T, position(camera)[0])


def _floor_height(motion: Motion, resting: np.ndarray) -> float:
    """The lowest level that supports (T, K) rest on."""
    heights = support_heights(motion)
    lowest = np.where(resting, heights, np.inf).min(1)[resting.any(1)] if resting.any() else heights.min(1)
    return float(np.median(lowest[lowest <= np.quantile(lowest, _LOWEST) + _REACH]))


def on_floor(first: Camera, motion: Motion, resting: np.ndarray) -> Camera:
    height = _floor_height(from_view(motion, first), resting)
    return replace(first, translation=first.translation + height * (first.rotation @ UP))


def _level(view: int, up: np.ndarray, count: int, is_known: bool) -> LevelCamera:
    """What one view's vertical says, shared out over this many frames."""
    roll = np.radians(horizon_of(up))
    believed = 0 if is_known else roll * _BELIEVED if abs(roll) < _LEVEL else roll
    error = _KNOWN_ROLL if is_known else min(_ROLL + _ROLL_SHARE * abs(roll), 2 * _PITCH)
    expected = np.tile(rotations.about_z(believed - roll) @ up, (count, 1))
    return LevelCamera(expected, np.sqrt(count) * error, np.sqrt(count) * _PITCH, view)


def first_camera(
    motion: Motion,
    resting: np.ndarray,
    balanced: np.ndarray,
    cameras: Sequence[Camera],
    ups: np.ndarray,
    is_level: bool,
) -> Camera:
    """The first camera, one row, in a world whose floor is Z = 0. `is_level` says that it has no roll.

    The motion and `cameras` are in its space, each of `ups` (V, 3) is in its own camera's, and `balanced` is (T,).
    """
    rows = sampled_rows(len(motion))
    in_first = np.array([up @ camera.rotation[0] for up, camera in zip(ups, cameras, strict=True)])
    up = common_up(in_first[:, None], np.ones((len(ups), 1)))
    heard = np.flatnonzero(in_first @ up[0] > _ODD).tolist()
    levels = [_level(view, ups[view], len(rows), is_level and view == 0) for view in heard]
    first = on_floor(replace(cameras[0], rotation=levelling_rotation(up)), motion, resting)
    start = Scene(from_view(motion[rows], first), tuple(repeated(through(each, first), len(rows)) for each in cameras))
    found = levelled_camera(start, resting[rows], balanced[rows], _REACH, levels, fit)
    return on_floor(found[0], motion, resting)
