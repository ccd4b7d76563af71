"""From canonical hands to the channel values of a rig's fingers, and back from its evaluated bones."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ...body.hand_skeleton import to_angles
from ...body.hands import MIRRORS, Hands
from ...body.motion import Motion
from ...body.skeleton import ARMS
from ..keys import euler
from ..keys.channels import LOCATION, SCALE, Channel, Play, rotation_channels
from ..keys.mechanism import Placed, free_angles
from ..mapping.bone_map import FINGER_ROLES
from ..retarget.flesh import Mesh
from ..retarget.retargeter import Plan, Retargeter, RigState
from . import bending, shapes
from .controls import find_controls
from .rig_hands import CURL, measure_hands

_CHUNK = 128  # frames: their arrays stay in the cache

Turns = dict[int, np.ndarray]
"""By control, its rotation (F, 3, 3) in its own axes."""


def side_of(finger: str) -> int:
    return FINGER_ROLES.index(finger) // 5


class FingerRig:
    def __init__(self, retargeter: Retargeter, play: Play, read_skin: Callable[[], Mesh | None]) -> None:
        self.retargeter, self.rig, mechanism = retargeter, retargeter.rig, retargeter.mechanism
        anatomy, shown = retargeter.anatomy, retargeter.skin.bones
        self.bones = retargeter.bone_map.finger_indices(self.rig)
        wrists = {finger: anatomy.facing @ anatomy.heads[ARMS[side_of(finger), 2]] for finger in self.bones}
        body = {*mechanism.upstream(shown[shown >= 0].tolist())}
        self._found = found = find_controls(mechanism, self.bones, body, wrists, play)
        self.hands = measure_hands(self.rig, anatomy, retargeter.bone_map, found.hinges(mechanism), read_skin())
        free = {bone: each for bone, each in found.controls.items() if not mechanism.settings[each].prop}
        self.controls = {finger: [free[b] for b in bones if b in free] for finger, bones in self.bones.items()}
        """By finger. It is empty for one that is locked or held by constraints."""
        self.helpers = {f: [b for b in bones if b not in retargeter.controls] for f, bones in found.helpers.items()}
        self._last = b"", np.zeros(0)

    def handles(self, finger: str) -> list[int]:
        """All that an animator may pose the finger with."""
        return sorted({*self.controls[finger], *self.helpers[finger]} - self.retargeter.controls.keys())

    def known(self, hands: Hands | None) -> list[str]:
        """The rig's fingers of which these hands say anything."""
        return [finger for finger in self.bones if hands is not None and hands.known[:, side_of(finger)].any()]

    def unknown_bones(self, hands: Hands | None) -> set[int]:
        """All that poses the other fingers."""
        return {bone for finger in self.bones.keys() - self.known(hands) for bone in self.handles(finger)}

    def frames(self, motion: Motion) -> np.ndarray:
        """(F, 2, 5, 3, 3, 3) the frames that the rig's phalanges are to have."""
        assert motion.hands is not None
        weight = shapes.weight_on_palms(motion, self.retargeter.figure) * ~motion.hands.alone[:, None]
        hands = shapes.flattened(motion.hands, weight)
        # Most steps of a drag leave the fingers as they were.
        key = hands.wxyz.tobytes() + hands.lengths.tobytes() if len(hands) == 1 else None
        if key == self._last[0]:
            return self._last[1]
        parts = [replace(hands[rows], apart=None) for rows in chunks(len(hands), _CHUNK)]
        frames = np.concatenate(
            [bending.retargeted(self.hands, to_angles(each.wxyz), each.points() * MIRRORS[:, None]) for each in parts]
        )
        self._last = (key, frames) if key else self._last
        return frames

    def planned(self, plan: Plan, fingers: Collection[str]) -> Plan:
        """The plan with these fingers posed as its motion's are."""
        turns = self.turns(self.frames(plan.motion), fingers)
        bends = {bone: turns.pop(bone) for bone in turns.keys() & self.retargeter.controls.keys()}
        channels = self.channels(turns, fingers, plan.state, len(plan.motion))
        return replace(plan, extra=plan.extra + channels, fingers=tuple(fingers), bends=bends)

    def turns(self, frames: np.ndarray, fingers: Collection[str]) -> Turns:
        hands, controls, turns = self.hands, self._found.controls, Turns()
        moves = frames @ hands.frames.swapaxes(-1, -2)
        moves[:, :, :, 1:] = moves[:, :, :, :-1].swapaxes(-1, -2) @ moves[:, :, :, 1:]
        curls: dict[int, np.ndarray] = {}
        for finger in fingers:
            side, number = divmod(FINGER_ROLES.index(finger), 5)
            for place, bone in enumerate(hands.bones[side, number].tolist()):
                if controls.get(bone) not in self.controls[finger]:
                    continue
                move, hinge = moves[:, side, number, place], hands.frames[side, number, place, :, CURL]
                if self._found.couplings:
                    move = self._uncoupled(bone, move, hinge, curls)
                axes = hands.axes[side].T @ self.rig.matrices[controls[bone], :3, :3]
                turns[controls[bone]] = axes.T @ move @ axes
        return turns

    def _uncoupled(self, bone: int, move: np.ndarray, hinge: np.ndarray, curls: dict[int, np.ndarray]) -> np.ndarray:
        """Less the curl that constraints hand on from earlier joints. This one's own is added to `curls`."""
        handed_on = np.zeros(len(move))
        for earlier, curl in curls.items():
            handed_on += self._found.couplings.get((bone, earlier), 0) * curl
        move = rotations.to_matrix(rotations.from_rotvec(-handed_on[:, None] * hinge)) @ move
        curls[bone] = rotations.twist_angle(rotations.from_matrix(move), hinge)
        return move

    def channels(self, turns: Turns, fingers: Collection[str], state: RigState, count: int) -> list[Channel]:
        """These turns, and whatever else puts the fingers' controls and helpers at rest."""
        settings, bones = self.retargeter.mechanism.settings, [*turns]
        matrices = np.array([*turns.values()]).reshape(len(bones), count, 3, 3)
        for row, bone in enumerate(bones):
            if any(settings[bone].locked_rotation):
                angles = free_angles(matrices[row], Placed.of(state.bases[bone]).rotation, settings[bone])
                matrices[row] = euler.to_matrix(angles, settings[bone].euler_order)
        channels = rotation_channels(bones, matrices, [settings[bone] for bone in bones])
        is_shifted = np.abs(state.bases[bones, :3, 3]).max(1, initial=0) > 1e-5 * self.retargeter.anatomy.leg
        is_scaled = np.abs(rotations.norm(state.bases[bones, :3, :3].swapaxes(1, 2)) - 1).max(1, initial=0) > 1e-3
        for attribute, value, is_off in ((LOCATION, 0.0, is_shifted), (SCALE, 1.0, is_scaled)):
            off = [b for b, flag in zip(bones, is_off, strict=True) if flag or attribute in state.animated.get(b, ())]
            channels += [Channel(bone, attribute, np.full((count, 3), value), settings[bone]) for bone in off]
        # A palm's control may also move a finger that is to stay.
        staying = {bone for finger, helpers in self.helpers.items() if finger not in fingers for bone in helpers}
        helpers = sorted({bone for finger in fingers for bone in self.helpers[finger]} - staying)
        return [channel for channel in channels if channel.free] + self.retargeter.put_at_rest(helpers, state, count)[1]

    def shown_frames(self, poses: np.ndarray) -> np.ndarray:
        """(F, 2, 5, 3, 3, 3) the phalanges' frames in the evaluated bones (F, B, 4, 4)."""
        hands, rest = self.hands, self.rig.matrices[:, :3, :3]
        palms = self.retargeter.anatomy.bones[ARMS[:, 2]]
        # A stiff joint's phalanx goes with the bone before it.
        bones = np.take_along_axis(hands.bones, np.maximum.accumulate((hands.bones >= 0) * np.arange(3), 2), 2)
        bones = np.where(bones < 0, palms[:, None, None], bones)
        moves = rotations.frame(poses[..., :3, 1], poses[..., :3, 2])[..., [2, 0, 1]] @ rest.swapaxes(1, 2)
        in_palm = moves[:, palms, None, None].swapaxes(-1, -2) @ moves[:, bones]
        axes = hands.axes[:, None, None]
        return axes.swapaxes(-1, -2) @ in_palm @ axes @ hands.frames

    def other_side(self, frames: np.ndarray) -> np.ndarray:
        """The frames (F, 2, ...) with each hand bent as the other one is."""
        joints = [bending.unbent(self.hands[side], frames[:, side]) for side in (1, 0)]
        return np.stack([bending.bent(self.hands[side], joints[side]) for side in (0, 1)], 1)

    def flat_frames(self) -> np.ndarray:
        """(2, 5, 3, 3, 3) of hands that lie on the floor."""
        joints = [bending.rig_angles(self.hands[side], shapes.SHAPES["flat"][None]) for side in (0, 1)]
        return bending.bent(self.hands, np.concatenate(joints))

    def posed_skin(self, mesh: Mesh, sides: tuple[bool, ...], frames: np.ndarray) -> Mesh:
        """With the phalanges of these sides in these frames (2, 5, 3, 3, 3)."""
        hands, rig = self.hands, self.rig
        moves = frames @ hands.frames.swapaxes(-1, -2)
        turns, heads = np.tile(np.eye(3), (len(rig.names), 1, 1)), rig.heads.copy()
        for side, finger, place in np.argwhere((hands.bones >= 0) & np.reshape(sides, (2, 1, 1))):
            bone, axes = hands.bones[side, finger, place], hands.axes[side]
            carried = [bone, *rig.descendants(bone)]
            turns[carried] = axes @ moves[side, finger, place] @ axes.T
            heads[carried] = heads[bone] + (rig.heads[carried] - rig.heads[bone]) @ turns[bone].T
        shifts = heads - rotations.apply(turns, rig.heads)
        points = rotations.apply(np.tensordot(mesh.weights, turns, 1), mesh.points) + mesh.weights @ shifts
        return replace(mesh, points=points)
