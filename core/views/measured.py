"""A calibration's unit and world, which its file does not state, from the body that its cameras see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.camera import NEAREST_DEPTH, Camera
from ..body.landmarks import Landmarks
from ..body.placement import UP, in_other_world
from ..body.views import position
from ..errors import InputError

SLACK = 0.02
"""In metres, how far off a calibrated camera is expected to be at the body."""
_UNITS = np.array([1.0, 0.01, 0.001])
_SPREAD = 0.42
"""In metres, about the root mean square distance of an adult's landmarks from their middle, as a picture shows it."""
_DOUBT = 3.0
"""That is good to this factor, children and crouching included."""
_LEVEL, _AT_FLOOR = np.cos(np.radians(25)), 0.2
"""A world is taken to be the room's if an axis is this near to the vertical, and its origin this many metres from the
floor. Else it is a camera's own, or a board's that somebody held."""
_AXES = np.vstack([np.eye(3), -np.eye(3)])


def likely_unit(cameras: Sequence[Camera], people: Sequence[Landmarks]) -> float | None:
    """The metres in the unit of these cameras' translations: 1, 0.01 or 0.001. None if it is none of those."""
    offsets = []
    for camera, person in zip(cameras, people, strict=True):
        centre, spread = (np.median(each[person.solvable()], 0) for each in person.centre_and_spread())
        offsets.append(np.append(centre - camera.centre[0], camera.focal) * _SPREAD / spread @ camera.rotation[0])
    places, away = (
        each - each.mean(0) for each in (np.vstack([position(each) for each in cameras]), np.array(offsets))
    )
    if not places.any():
        raise InputError("its cameras all stand in one place")
    rough = np.linalg.norm(away) / np.linalg.norm(places)
    unit = float(_UNITS[np.abs(np.log(_UNITS / rough)).argmin()])
    return unit if 1 / _DOUBT < unit / rough < _DOUBT else None


def as_measured(
    found: Sequence[Camera], given: Sequence[Camera], pelvis: np.ndarray
) -> tuple[list[Camera], np.ndarray, np.ndarray]:
    """The given cameras, with lenses that see the pelvis (F, 3) as those do which a fit has shifted a little.

    Real calibrations are off by a few centimetres at the body, which would bend limbs and mislead clocks. Also gives
    the pelvis among the given cameras, and how far (V, F) each was shifted.
    """
    pelvis_there = pelvis - np.mean([position(a) - position(b) for a, b in zip(found, given, strict=True)], 0)
    cameras, shifts = [], []
    for shifted, camera in zip(found, given, strict=True):
        seen, there = shifted.view(pelvis[:, None])[:, 0], camera.view(pelvis_there[:, None])[:, 0]
        depths = np.maximum(seen[:, 2], NEAREST_DEPTH), np.maximum(there[:, 2], NEAREST_DEPTH)
        centre = camera.centre + (seen - there)[:, :2] * (camera.focal / depths[0])[:, None]
        cameras.append(replace(camera, focal=camera.focal * depths[1] / depths[0], centre=centre))
        shifts.append(rotations.norm(seen - there))
    return cameras, pelvis_there, np.array(shifts)


def in_measured_world(found: Camera, measured: Camera, pelvis: np.ndarray) -> Camera:
    """The first camera with the place and heading that a calibration gives it, over the floor that was `found`.

    Where the calibration's world is the room's, its vertical is kept too, and becomes Z. `pelvis` (F, 3) is in the
    found world.
    """
    back = measured.rotation.swapaxes(1, 2)
    up = rotations.apply(back, found.rotation @ UP)
    floor = rotations.apply(back, found.view((pelvis * (1, 1, 0))[:, None])[:, 0] - measured.translation)
    axis = _AXES[(_AXES @ up.mean(0)).argmax()]
    if np.median(up @ axis) > _LEVEL and abs(np.median(floor @ axis)) < _AT_FLOOR:
        level = in_other_world(measured, rotations.swing(axis, UP)[None])
    else:
        turn = rotations.swing(axis, UP) @ rotations.swing(up, axis)
        level = in_other_world(measured, turn, -rotations.dot(floor, up)[:, None] * UP)
    return replace(found, rotation=level.rotation, translation=level.translation)
