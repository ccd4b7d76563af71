"""IK targets and poles that are objects of their own, such as empties."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ..keys.channels import LOCATION, OBJECT, Channel, rotation_channels
from ..keys.mechanism import BoneSettings, Goal, Posing
from ..rest_rig import transforms


class IkObject(NamedTuple):
    carrier: int | None
    """The bone or other IK object that it hangs from, `OBJECT` for the armature, or None for the scene."""
    space: np.ndarray
    """(4, 4) what its transform counts from, in the carrier's axes; in the armature's if the scene carries it."""
    basis: np.ndarray
    """(4, 4) its present transform."""
    settings: BoneSettings


def ik_object_number(owner: int, is_pole: bool) -> int:
    """What stands for such an object where a bone's number would. All are below `OBJECT`."""
    return OBJECT - 1 - 2 * owner - is_pole


def ik_object_owner(number: int) -> tuple[int, int]:
    """The bone with the constraint, and 1 if the object is its pole."""
    return divmod(OBJECT - 1 - number, 2)


def ik_object_channels(objects: Mapping[int, IkObject], posing: Posing) -> list[Channel]:
    """What takes each object to its goal."""
    channels: list[Channel] = []
    matrices: dict[int, np.ndarray] = {}

    def matrix(number: int) -> np.ndarray:
        if number >= OBJECT:
            placed = posing.place(number)
            return transforms(placed.rotation * placed.scale, placed.position)
        if number not in matrices:
            each = objects[number]
            space = each.space if each.carrier is None else matrix(each.carrier) @ each.space
            matrices[number] = space @ basis(number, posing.goals[number], np.linalg.inv(space))
        return matrices[number]

    def basis(number: int, goal: Goal, inverse: np.ndarray) -> np.ndarray:
        assert goal.position is not None
        axes, settings = objects[number].basis[:3, :3], objects[number].settings
        head = goal.position + posing.place(goal.anchor).position
        location = rotations.apply(inverse[..., :3, :3], head) + inverse[..., :3, 3]
        channels.append(Channel(number, LOCATION, location, settings))
        if goal.rotation is not None and not any(settings.locked_rotation):
            skewed = inverse[..., :3, :3] @ goal.rotation
            turn = rotations.frame(skewed[..., 0], skewed[..., 1])
            channels.extend(rotation_channels([number], turn[None], [settings]))
            axes = turn * rotations.norm(axes.T)
        return transforms(axes, location)

    for number in objects:
        matrix(number)
    return channels
