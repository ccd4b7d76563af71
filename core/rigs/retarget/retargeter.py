"""From canonical poses to the channel values of any humanoid rig."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, HINGE_AXES, IS_HINGE
from ...errors import InputError
from ..keys import euler
from ..keys.channels import LOCATION, OBJECT, SCALE, Channel, rotation_channels
from ..keys.mechanism import BoneSettings, Goal, Mechanism, Placed, Posing
from ..keys.takes import RootMotion
from ..mapping.anatomy import LIMBS, NECK, SPINE, Z, measure
from ..mapping.bone_map import BoneMap
from ..mapping.names import mentions
from .controls import Control, control_preset, find_controls, ik_chain, known_hinges
from .ik_objects import IkObject, ik_object_channels
from .ik_stretch import stretchy_chains
from .rig_body import RigBody

_CHUNK = 2048
_LEAST_IK_FLEXION = np.radians(1)


@dataclass(frozen=True)
class RigState:
    """What an animator can change without editing the rig."""

    bases: np.ndarray
    """(B, 4, 4) the current values of each bone's channels."""
    up: np.ndarray
    """(3,) the scene's vertical in the armature's space."""
    object_basis: np.ndarray
    """(4, 4)."""
    object_settings: BoneSettings
    ik_objects: Mapping[int, IkObject] = field(default_factory=dict)

    @classmethod
    def at_rest(cls, bones: int, up: np.ndarray = Z) -> RigState:
        return cls(np.tile(np.eye(4), (bones, 1, 1)), up, np.eye(4), BoneSettings())


class Retargeter:
    def __init__(self, mechanism: Mechanism, bone_map: BoneMap) -> None:
        self.mechanism, self.rig, self.bone_map = mechanism, mechanism.rig, bone_map
        self.preset = control_preset(mechanism, bone_map)
        self.anatomy = measure(self.rig, bone_map, known_hinges(mechanism, bone_map))
        self.figure = RigBody.of(self.rig, self.anatomy, stiff_neck=self.preset is not None)
        self.controls = find_controls(mechanism, self.figure, bone_map, self.preset)
        self.bones = [bone for bone in self.controls if bone >= 0]
        self.ik_objects = [number for number in self.controls if number < 0]
        self.tweaks = [bone for bone, name in enumerate(self.rig.names) if self.preset and mentions(name, "tweak")]
        self.stretchy = stretchy_chains(mechanism, self.controls)
        root = self.rig.index.get(bone_map.bones.get("root", ""), -1)
        self.root = -1 if root in self.controls else root
        in_pelvis = [bone for bone in self.bones if self.controls[bone].node in (0, len(BONE_NAMES))]
        self.base = int(self.rig.parents[min(in_pelvis)]) if in_pelvis else -1
        """The bone that carries the whole body: poses are relative to wherever the animator has put it."""

        axes = [bone if control.axes_of is None else control.axes_of for bone, control in self.controls.items()]
        self._rest = self.anatomy.facing.T @ self.rig.matrices[axes, :3, :3]
        steered = [control.pivot_node for control in self.controls.values() if control.anchor]
        self._ik_hinges = [lower for lower in LIMBS[:, 1] if lower in steered]
        chains = [(owner, chain) for owner, each in enumerate(mechanism.settings) for chain in each.chains]
        self._in_ik = {bone for owner, chain in chains for bone in ik_chain(mechanism, owner, chain)}
        self.moving = {bone for bone, control in self.controls.items() if not control.stays}
        """The controls whose location is part of a pose."""
        self.moving, self.involved = self._probe()

    def parts(self, bone: int) -> list[str]:
        """The canonical bones that a control moves with."""
        node = self.controls[bone].node
        if node < len(BONE_NAMES):
            return [BONE_NAMES[node]]
        group = SPINE if node <= self.figure.chest else NECK
        return [BONE_NAMES[part] for part in group if self.figure.blends[node - len(BONE_NAMES), part] > 0]

    def _probe(self) -> tuple[set[int], list[int]]:
        """Which controls their parents do not bring along, and every bone that the result depends on."""
        state = RigState.at_rest(len(self.rig.names), self.anatomy.facing[:, 2])
        posing = self._posing(probe_pose(), state, self.placement(state), "hips")
        slack = 1e-4 * self.anatomy.leg
        moving = {
            bone for bone, c in self.controls.items() if c.moves or np.abs(posing.solved[bone].position).max() > slack
        }
        return moving, [bone for bone in posing.placed if bone >= 0]

    def placement(self, state: RigState, root_motion: RootMotion = "hips") -> Placed:
        """From body space, counted from the floor under the pelvis, to the armature's space."""
        bases = state.bases
        if root_motion == "root" and self.root >= 0:
            bases = bases.copy()
            bases[self.root, :3] = np.eye(3, 4) * Placed.of(bases[self.root]).scale
        at_rest = Placed(self.anatomy.facing, self.anatomy.facing @ self.anatomy.origin)
        placed = Posing(self.mechanism, bases).moved_from_rest(self.base).then(at_rest)
        if placed.rotation[:, 2] @ state.up < 0.5:
            # Some files leave the character lying down, to be stood up by its animation.
            placed = placed._replace(rotation=rotations.swing(placed.rotation[:, 2], state.up) @ placed.rotation)
        return placed

    def channels(self, motion: Motion, state: RigState, root_motion: RootMotion = "hips") -> list[Channel]:
        """What to set, frame by frame. Rotations are not yet continuous."""
        if root_motion == "root" and self.root < 0:
            raise InputError("the rig has no root bone for the root motion; put it on the hips or the object")
        placement, extra = self.placement(state, root_motion), self._even_scales(state, len(motion))
        if root_motion == "in_place":
            motion = replace(motion, root=motion.root * Z)
        elif root_motion == "object":
            motion, travel = self._onto_object(motion, state, placement)
            extra += travel
        bones = self.bones + [self.root] * (root_motion == "root")
        settings = [self.mechanism.settings[bone] for bone in bones]
        displaced = (np.abs(state.bases[bones, :3, 3]).max(1) > 1e-5 * self.anatomy.leg).tolist()
        placed = [
            bone for bone, off in zip(bones, displaced, strict=True) if off or bone in self.moving or bone == self.root
        ]
        parts = []
        for rows in chunks(len(motion), _CHUNK):
            part = motion if len(motion) <= _CHUNK else motion[rows]
            posing = self._posing(part, state, placement, root_motion)
            solved = posing.solved
            turns = np.empty((len(bones), len(part), 3, 3), np.float32)
            locations = np.empty((len(placed), len(part), 3), np.float32)
            for column, bone in enumerate(bones):
                turns[column] = solved[bone].rotation
            for column, bone in enumerate(placed):
                locations[column] = solved[bone].position
            moves = zip(placed, locations, strict=True)
            parts.append(rotation_channels(bones, turns, settings) + ik_object_channels(state.ik_objects, posing))
            parts[-1] += [Channel(bone, LOCATION, values, self.mechanism.settings[bone]) for bone, values in moves]
        channels = parts[0] if len(parts) == 1 else [*map(Channel.joined, zip(*parts, strict=True))]
        for chain in self.stretchy:
            scales = np.repeat(chain.scale_for(motion)[:, None], 3, 1)
            channels.append(Channel(chain.upper, SCALE, scales, self.mechanism.settings[chain.upper]))
        return [channel for channel in channels + extra if channel.free]

    def _even_scales(self, state: RigState, frames: int) -> list[Channel]:
        """A bone that is scaled more along one axis would skew the directions of all that hangs from it."""
        scales = rotations.norm(state.bases[self.bones, :3, :3].swapaxes(1, 2))
        uneven = {self.bones[row] for row in np.flatnonzero(scales.max(1) > 1.01 * scales.min(1))}
        return [
            Channel(
                bone, SCALE, np.full((frames, 3), Placed.of(state.bases[bone]).scale), self.mechanism.settings[bone]
            )
            for bone in uneven - {chain.upper for chain in self.stretchy}
        ]

    def without_tweaks(self, state: RigState, frames: int) -> tuple[RigState, list[Channel]]:
        """The state with a control rig's tweak bones back at rest, and the channels that put them there."""
        posed = [bone for bone in self.tweaks if not np.allclose(state.bases[bone], np.eye(4), atol=1e-5)]
        bases, settings = state.bases.copy(), [self.mechanism.settings[bone] for bone in posed]
        bases[posed] = np.eye(4)
        channels = rotation_channels(posed, np.tile(np.eye(3), (len(posed), frames, 1, 1)), settings)
        for attribute, value in ((LOCATION, 0.0), (SCALE, 1.0)):
            channels += [Channel(b, attribute, np.full((frames, 3), value), self.mechanism.settings[b]) for b in posed]
        return replace(state, bases=bases), [channel for channel in channels if channel.free]

    def _ground(self, motion: Motion, placement: Placed, from_start: bool) -> tuple[np.ndarray, np.ndarray, Placed]:
        """The body's heading (F, 3, 3) and travel (F, 3) over the floor, and both as a move in the armature's space."""
        hips = rotations.to_matrix(motion.wxyz[:, 0])
        # The line of the hips stays level in a somersault, so it counts for more than the way they face.
        angles = np.arctan2(2 * hips[:, 1, 0] - hips[:, 0, 1], 2 * hips[:, 0, 0] + hips[:, 1, 1])
        heading, travel = euler.about_axis(2, angles - from_start * angles[0]), motion.root * (1, 1, 0)
        rotation = placement.rotation @ heading @ placement.rotation.T
        arrival = placement.point(travel * self.figure.scale(motion.lengths)[:, None])
        return heading, travel, Placed(rotation, arrival - rotation @ placement.position)

    def _onto_object(self, motion: Motion, state: RigState, placement: Placed) -> tuple[Motion, list[Channel]]:
        heading, travel, move = self._ground(motion, placement, from_start=True)
        moved, settings = Placed.of(state.object_basis).then(move), state.object_settings
        channels = [
            Channel(OBJECT, LOCATION, moved.position, settings),
            *rotation_channels([OBJECT], moved.rotation[None], [settings]),
        ]
        if any(settings.locked_location + settings.locked_rotation) or np.linalg.det(state.object_basis) < 0:
            raise InputError("the object is locked or mirrored, so it cannot carry the root motion")
        if any(each.carrier is None for each in state.ik_objects.values()):
            raise InputError("the object cannot carry the root motion, because an IK target is not parented to it")
        return replace(motion, root=motion.root - travel).moved(heading.swapaxes(1, 2)), channels

    def _posing(self, motion: Motion, state: RigState, placement: Placed, root_motion: RootMotion) -> Posing:
        # Everything is worked out along the armature's axes, from the floor under the pelvis.
        turns, positions = self.figure.pose(self._within_ik_limits(motion).moved(placement.rotation))
        goals = {}
        for (bone, control), rest in zip(self.controls.items(), self._rest, strict=True):
            turn = turns[control.node] @ self._twist(control, turns) if control.twist else turns[control.node]
            rotation = (turn.reshape(-1, 3) @ rest).reshape(turn.shape) if control.pole is None else None
            if bone not in self.moving:
                goals[bone] = Goal(rotation, None, by_ik=bone in self._in_ik)
                continue
            pivot = turns[control.pivot_node] @ (control.pivot - self.figure.points[control.pivot_node])
            head = positions[control.pivot_node] + pivot + turn @ control.offset
            if not control.anchor:
                goals[bone] = Goal(rotation, placement.scale * head + placement.position, by_ik=bone in self._in_ik)
                continue
            head -= positions[control.anchor[1]]
            head = head if control.pole is None else self._pole(head, turn @ control.pole)
            goals[bone] = Goal(rotation, placement.scale * head, control.anchor[0])
        if root_motion == "root":
            still = Posing(self.mechanism, state.bases, {self.root: Goal(None, None)}).place(self.root)
            goals[self.root] = Goal(*self._ground(motion, placement, from_start=False)[2].then(still)[:2])
        posing = Posing(self.mechanism, state.bases, goals)
        for bone in goals:
            if bone >= 0:
                posing.place(bone)
        return posing

    def _within_ik_limits(self, motion: Motion) -> Motion:
        """A straight IK chain does not know which way to bend."""
        if not self._ik_hinges:
            return motion
        wxyz, axes = motion.wxyz.copy(), HINGE_AXES[self._ik_hinges]
        flexion = np.maximum(rotations.twist_angle(wxyz[:, self._ik_hinges], axes), _LEAST_IK_FLEXION)
        wxyz[:, self._ik_hinges] = rotations.from_rotvec(flexion[..., None] * axes)
        return replace(motion, wxyz=wxyz)

    def _twist(self, control: Control, turns: np.ndarray) -> np.ndarray:
        assert control.twist
        node, share = control.twist
        axis = rotations.normalised(self.figure.points[control.node + 1] - self.figure.points[control.node])
        relative = rotations.from_matrix(turns[self.figure.parents[node]].swapaxes(1, 2) @ turns[node])
        return rotations.to_matrix(rotations.from_rotvec(share * rotations.twist_angle(relative, axis)[:, None] * axis))

    def _pole(self, to_tip: np.ndarray, side: np.ndarray) -> np.ndarray:
        """From the chain's first joint, a place for the pole that leaves the chain turned as it is."""
        return to_tip / 2 + 0.6 * self.anatomy.leg * rotations.frame(to_tip, side)[..., 1]


def probe_pose(strength: float = 1.0) -> Motion:
    """A pose, mild by default, in which every bone is turned, each in its own way."""
    rotvec = 0.3 * strength * np.sin(np.arange(len(BONE_NAMES) * 3).reshape(-1, 3) * 2.0 + 1)
    rotvec[IS_HINGE] = 0.7 * abs(strength) * HINGE_AXES[IS_HINGE]
    return replace(Motion.rest(), root=np.array([[0.1, 0.1, 0.9]]), wxyz=rotations.from_rotvec(rotvec)[None])
