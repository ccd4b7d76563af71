"""The values of a bone's location and rotation properties, frame by frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from . import euler
from .mechanism import BoneSettings, free_angles

LOCATION, QUATERNION, EULER, AXIS_ANGLE = "location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle"
SCALE = "scale"
OBJECT = -1


@dataclass(frozen=True)
class Channel:
    bone: int
    """`OBJECT` for the armature object itself; lower numbers are those of IK objects."""
    attribute: str
    values: np.ndarray
    """(F, 3) or (F, 4)."""
    settings: BoneSettings

    @staticmethod
    def joined(parts: Sequence[Channel]) -> Channel:
        return replace(parts[0], values=np.concatenate([part.values for part in parts]))

    @property
    def free(self) -> list[int]:
        """The components that are not locked."""
        return free_components(self.attribute, self.settings)

    def continuous(self, start: np.ndarray | None = None) -> Channel:
        """The same rotations with no jump from frame to frame, or from the value `start` to the first."""
        values = self.values
        if self.attribute == EULER and any(self.settings.locked_rotation):
            first = values[:1] if start is None else start[None]
            values = np.unwrap(np.concatenate([first, values]), axis=0)[1:]
        elif self.attribute == EULER:
            values = euler.continuous(values, self.settings.euler_order, start)
        elif self.attribute == QUATERNION:
            values = rotations.continuous(values if start is None else np.vstack([start, values]))[-len(values) :]
        elif self.attribute == AXIS_ANGLE:
            values = np.concatenate([values[:1] if start is None else start[None], values])
            axes = rotations.continuous(values[:, 1:])
            angles = np.unwrap(values[:, 0] * np.where(rotations.dot(axes, values[:, 1:]) < 0, -1, 1))
            values = np.column_stack([angles, axes])[1:]
        return replace(self, values=values)

    def __getitem__(self, rows: slice | np.ndarray) -> Channel:
        return replace(self, values=self.values[rows])


Play = Callable[[Sequence[Channel]], np.ndarray]
"""Tries channels on the real rig, and returns its evaluated bones (F, B, 4, 4) in the armature's space."""


def rotation_attribute(settings: BoneSettings) -> str:
    return {"QUATERNION": QUATERNION, "AXIS_ANGLE": AXIS_ANGLE}.get(settings.rotation_mode, EULER)


def free_components(attribute: str, settings: BoneSettings) -> list[int]:
    if attribute in (QUATERNION, AXIS_ANGLE):
        return [] if all(settings.locked_rotation) else [0, 1, 2, 3]
    if attribute == SCALE:
        return [] if settings.locked_scale else [0, 1, 2]
    locks = settings.locked_location if attribute == LOCATION else settings.locked_rotation
    return [component for component in range(3) if not locks[component]]


def rotation_channels(bones: list[int], matrices: np.ndarray, settings: list[BoneSettings]) -> list[Channel]:
    """Rotations (G, F, 3, 3), each in its bone's own mode."""
    channels = []
    for bone, own, wxyz, each in zip(bones, matrices, rotations.from_matrix(matrices), settings, strict=True):
        attribute, values = rotation_attribute(each), wxyz
        if attribute == AXIS_ANGLE:
            values = wxyz_to_axis_angle(wxyz)
        elif attribute == EULER and any(each.locked_rotation):
            values = free_angles(own, own[0], each)
        elif attribute == EULER:
            values = euler.from_matrix(own, each.euler_order)
        channels.append(Channel(bone, attribute, values, each))
    return channels


def wxyz_to_axis_angle(wxyz: np.ndarray) -> np.ndarray:
    sine = rotations.norm(wxyz[:, 1:])[:, None]
    axis = np.where(sine > 1e-9, rotations.normalised(wxyz[:, 1:]), (0, 1, 0))
    return np.hstack([2 * np.arctan2(sine, wxyz[:, :1]), axis])
