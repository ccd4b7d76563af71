"""The difference between two values of a channel, as a vector that can be faded and added to a third."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from . import euler
from .channels import AXIS_ANGLE, EULER, LOCATION, QUATERNION, Channel, wxyz_to_axis_angle


def fade(distance: np.ndarray, reach: float) -> np.ndarray:
    """From 1 at no distance to 0 at `reach`, level at both ends."""
    share = np.minimum(np.abs(distance) / reach, 1)
    return 1 - share**2 * (3 - 2 * share)


def turn_in_parent(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The rotation vector, in the parent's axes, from one quaternion to another."""
    return rotations.to_rotvec(rotations.normalised(rotations.multiply(end, rotations.inverse(start))))


def turned(wxyz: np.ndarray, rotvec: np.ndarray) -> np.ndarray:
    return rotations.multiply(rotations.from_rotvec(rotvec), wxyz)


def _quaternions(channel: Channel) -> np.ndarray | None:
    """None where the values simply add. Euler angles with a lock do, so that the locked one stays."""
    values = channel.values.astype(float)
    if channel.attribute == AXIS_ANGLE:
        return rotations.from_rotvec(values[:, :1] * rotations.normalised(values[:, 1:]))
    if channel.attribute == EULER and not any(channel.settings.locked_rotation):
        return rotations.from_matrix(euler.to_matrix(values, channel.settings.euler_order))
    return values if channel.attribute == QUATERNION else None


def offset_between(start: Channel, end: Channel) -> np.ndarray:
    """(F, 3) in radians, or in the channel's own unit."""
    first, second = _quaternions(start), _quaternions(end)
    if first is not None and second is not None:
        return turn_in_parent(first, second)
    difference = end.values.astype(float) - start.values
    return np.angle(np.exp(1j * difference)) if start.attribute == EULER else difference


def with_offset(channel: Channel, offset: np.ndarray) -> Channel:
    """Each rotation in the form that is nearest to the one it had, so that it suits the keys around it."""
    wxyz, had = _quaternions(channel), channel.values
    if wxyz is None:
        return replace(channel, values=had + offset)
    values = turned(wxyz, offset)
    if channel.attribute == EULER:
        order = channel.settings.euler_order
        values = euler.continuous(euler.from_matrix(rotations.to_matrix(values), order)[None], order, had)[0]
    elif channel.attribute == AXIS_ANGLE:
        values = wxyz_to_axis_angle(values)
        values *= np.where(rotations.dot(values[:, 1:], had[:, 1:]) < 0, -1, 1)[:, None]
        values[:, 0] += 2 * np.pi * np.round((had[:, 0] - values[:, 0]) / (2 * np.pi))
    return replace(channel, values=np.where(offset.any(1)[:, None], values, had))


def in_radians(channel: Channel, offset: np.ndarray, leg: float) -> np.ndarray:
    """A shift counts as the swing of a leg that would make it."""
    return offset / leg if channel.attribute == LOCATION else offset
