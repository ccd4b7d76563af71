"""What each of a rig's controls moves, found by turning it and shifting it, one at a time, on the rig itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ..keys.channels import LOCATION, SCALE, Channel, Play, rotation_channels
from ..keys.mechanism import Mechanism
from .skin import Skin

_TURN = 0.25  # radians: clear of rounding, and short of the reach of IK limbs
_SHIFT = 0.04  # leg lengths, for the same reasons
_FAINT = 0.05  # share of a trial under which a bone counts as unmoved
_RIGID = 0.15  # share of a trial by which a bone may stray and still count as carried


@dataclass(frozen=True)
class Effect:
    """For each bone (B,), in shares of the trial."""

    turn_miss: np.ndarray
    """How far its turn is from the control's own: 0 if it is carried, 1 if it stays behind."""
    shift_share: np.ndarray
    """How much of the control's shift it follows."""
    turned: np.ndarray
    displaced: np.ndarray
    """Whether either trial turns it, or moves its head."""

    def turns(self, bone: int) -> bool:
        return bone >= 0 and bool(self.turn_miss[bone] < _RIGID)

    def shifts(self, bone: int) -> bool:
        return bone >= 0 and bool(self.shift_share[bone] > 0.5)

    def moves(self, bones: np.ndarray | int) -> bool:
        return bool(np.any((self.turned | self.displaced)[bones]))


def try_controls(mechanism: Mechanism, skin: Skin, bones: Sequence[int], play: Play) -> dict[int, Effect]:
    """Each trial starts with all these bones at rest. One that its own constraints hold still is left out."""
    rig, anatomy, count = mechanism.rig, skin.figure.anatomy, len(bones)
    settings = [mechanism.settings[bone] for bone in bones]
    # A twist would not show on bones that only aim, so it is tried only where nothing else is free.
    axes = np.array([np.where(each.locked_rotation, 0, (1, 1e-3, 0.7)) for each in settings])
    # Towards the waist, and so within the reach of any limb.
    waist = anatomy.facing @ (skin.figure.points[0] + 0.3 * anatomy.leg * np.array([0.1, -0.3, 1]))
    inwards = _SHIFT * anatomy.leg * rotations.normalised(waist - rig.heads[bones])
    local = np.array([each.local_location for each in settings])[:, None, None]
    frames = np.where(local, rig.matrices[bones], rig.matrices[bones] @ np.linalg.inv(mechanism.offsets[bones]))
    rotvecs, shifts, each = np.zeros((count, 2 * count + 1, 3)), np.zeros((count, 2 * count + 1, 3)), np.arange(count)
    rotvecs[each, 1 + each] = _TURN * rotations.normalised(axes)
    shifts[each, 1 + count + each] = rotations.apply(frames[:, :3, :3].swapaxes(1, 2), inwards)
    channels = rotation_channels([*bones], rotations.to_matrix(rotations.from_rotvec(rotvecs)), settings)
    channels += [Channel(bone, LOCATION, *row) for bone, *row in zip(bones, shifts, settings, strict=True)]  # type: ignore[arg-type]
    channels += [Channel(bone, SCALE, np.ones_like(shifts[0]), mechanism.settings[bone]) for bone in bones]
    poses = play([channel for channel in channels if channel.free])

    wxyz = rotations.from_matrix(rotations.frame(poses[..., :3, 1], poses[..., :3, 2]))
    turns = rotations.to_rotvec(rotations.multiply(wxyz[1:], rotations.inverse(wxyz[0]))).reshape(2, count, -1, 3)
    steps = (poses[1:, :, :3, 3] - poses[0, :, :3, 3]).reshape(2, count, -1, 3)
    effects = {}
    for row, bone in enumerate(bones):
        reach = _SHIFT * anatomy.leg * float(np.abs(np.linalg.det(poses[0, bone, :3, :3]))) ** (1 / 3)
        own_turn, own_step = turns[0, row, bone], steps[1, row, bone]
        can_turn, can_shift = rotations.norm(own_turn) > _TURN / 2, rotations.norm(own_step) > _RIGID * reach
        effect = Effect(
            rotations.norm(turns[0, row] - own_turn) / _TURN + (not can_turn),
            can_shift * steps[1, row] @ own_step / max(own_step @ own_step, 1e-30),
            rotations.norm(turns[:, row]).max(0) > _FAINT * _TURN,
            rotations.norm(steps[:, row]).max(0) > _FAINT * reach,
        )
        if effect.moves(np.arange(len(rig.names))):
            effects[bone] = effect
    return effects
