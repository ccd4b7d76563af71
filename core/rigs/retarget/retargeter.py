"""From canonical poses to the channel values of any humanoid rig."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ...body.motion import Motion
from ...body.skeleton import BONE_NAMES, HINGE_AXES
from ...errors import InputError, setting
from ..keys.channels import LOCATION, OBJECT, SCALE, Channel, Play, rotation_channels
from ..keys.heading import heading
from ..keys.loops import on_the_spot
from ..keys.mechanism import BoneSettings, Goal, Mechanism, Placed, Posing, Spaces
from ..keys.takes import KeyOptions, RootMotion
from ..mapping.anatomy import LIMBS, NECK, SPINE, Z, measure
from ..mapping.bone_map import BoneMap
from .control_choice import choose_controls
from .control_places import ControlPlaces
from .controls import control_preset, known_hinges
from .ik_objects import IkObject, ik_object_channels
from .ik_stretch import stretchy_chains
from .rig_body import RigBody
from .skin import BodyPose, Skin
from .spaces import Space

_CHUNK, _DEFAULTS = 2048, KeyOptions()
_EVEN = 0.005  # share by which a scale may be off before it is keyed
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
    animated: Mapping[int, set[str]] = field(default_factory=dict)
    """By bone, the properties with keys, which would show through new ones that left them out."""

    @classmethod
    def at_rest(cls, bones: int, up: np.ndarray = Z) -> RigState:
        return cls(np.tile(np.eye(4), (bones, 1, 1)), up, np.eye(4), BoneSettings())


@dataclass(frozen=True)
class Plan:
    """A motion as a rig is to take it."""

    motion: Motion
    state: RigState
    """With the controls that a pose puts at rest already there."""
    placement: Placed
    on_root: bool
    """Whether the root bone takes the travel."""
    extra: list[Channel]
    """The channels that need no solving."""
    fingers: tuple[str, ...] = ()
    """The fingers that `extra` poses."""
    bends: Mapping[int, np.ndarray] = field(default_factory=dict)
    """(F, 3, 3) further turns, in their own axes, of controls that are fingers cut loose from their hand."""

    @property
    def only_fingers(self) -> bool:
        """Whether the motion shows hands with no body, which then stays as it is."""
        return self.motion.hands is not None and bool(self.motion.hands.alone.all())

    def __getitem__(self, rows: slice | np.ndarray) -> Plan:
        bends = {bone: turns[rows] for bone, turns in self.bends.items()}
        return replace(self, motion=self.motion[rows], extra=[channel[rows] for channel in self.extra], bends=bends)


class Retargeter:
    """It is complete once `calibration.calibrate` has measured the rig."""

    def __init__(self, mechanism: Mechanism, bone_map: BoneMap, play: Play) -> None:
        self.mechanism, self.rig, self.bone_map = mechanism, mechanism.rig, bone_map
        self.preset = control_preset(mechanism, bone_map)
        self.anatomy = measure(self.rig, bone_map, known_hinges(mechanism, bone_map))
        stiff_neck = any(mechanism.settings[bone].driven for bone in self.anatomy.neck)
        self.figure = RigBody.of(self.rig, self.anatomy, stiff_neck)
        self.skin = Skin.of(self.rig, self.figure)
        choice = choose_controls(mechanism, self.skin, bone_map, self.preset, play)
        self.controls, self.placing = choice.controls, choice.placing
        self.helpers, self.tweaks = choice.helpers, choice.tweaks
        self.bones = [bone for bone in self.controls if bone >= 0]
        if not self.bones:
            raise InputError("none of its bones can be posed: all are locked, or held by constraints")
        self.ik_objects = [number for number in self.controls if number < 0]
        self.stretchy = stretchy_chains(mechanism, self.controls)
        root = self.rig.index.get(bone_map.bones.get("root", ""), -1)
        self.root = -1 if root in self.controls else root
        self.base = self.placing[-1] if self.placing else -1
        """The bone that carries the whole body: poses are relative to wherever the animator has put it."""
        self.involved = mechanism.upstream([*self.bones, *self.skin.bones[self.skin.bones >= 0].tolist()])
        """Every bone that the result depends on."""
        own = {*self.placing, *(chain.upper for chain in self.stretchy)}
        skeleton = {above for bone in self.skin.bones.tolist() for above in self.rig.lineage(bone)}
        self.unscaled = [bone for bone in self.bones if bone not in own | skeleton and not choice.sizes(bone)]
        """Controls whose scale would squash the body, and not size it or one of its ends. A pose resets it."""
        own |= {*self.unscaled, *self.helpers}
        self.sizing = [bone for bone in self.involved if bone not in own]
        """Of those, the ones whose scale was measured into `size`."""
        own |= {*self.controls, *self.helpers, *self.tweaks}
        self.fixed = [bone for bone in self.involved if bone not in own and not mechanism.settings[bone].driven]
        """And the ones whose pose was measured into `spaces`."""
        self.on_props = {bone for bone in own if bone >= 0 and mechanism.settings[bone].prop} - {*self.placing}
        """The controls that the user has constrained to other objects, which stay theirs."""
        self.moving = {bone for bone, control in self.controls.items() if not control.stays}
        """The controls whose location is part of a pose."""
        self.spaces: dict[int, Space] = {}
        self.size = 1.0
        """Of the body as its bones are scaled in Pose Mode, over its size at rest."""

        self._places = ControlPlaces(self.rig, self.figure, self.controls)
        steered = [control.pivot_node for control in self.controls.values() if control.anchor]
        self._ik_hinges = [lower for lower in LIMBS[:, 1] if lower in steered]
        self.in_ik = {bone for _, _, bones in mechanism.ik_chains() for bone in bones}
        anchors = {control.anchor[0] for control in self.controls.values() if control.anchor}
        self._plain_anchors = {bone for bone in anchors if not self.is_carried(bone)}

    def is_carried(self, bone: int) -> bool:
        """Whether constraints, and not only its parents, move the frame that a bone's channels count from."""
        settings = self.mechanism.settings
        for each in self.rig.lineage(bone)[1:]:
            if each in self.controls or each in self.placing:
                break
            if settings[each].driven or each in self.in_ik:
                return True
        return settings[bone].driven

    def parts(self, bone: int) -> list[str]:
        """The canonical bones that a control moves with."""
        node = self.controls[bone].node
        if node < len(BONE_NAMES):
            return [BONE_NAMES[node]]
        group = SPINE if node <= self.figure.chest else NECK
        return [BONE_NAMES[part] for part in group if self.figure.blends[node - len(BONE_NAMES), part] > 0]

    def _spaces(self, body: BodyPose | None = None) -> Spaces:
        return {bone: partial(space.frame, body=body, skin=self.skin) for bone, space in self.spaces.items()}

    def base_frame(self, bases: np.ndarray) -> Placed:
        return Posing(self.mechanism, bases, self._spaces()).place(self.base)

    def placement(self, state: RigState, root_motion: RootMotion = "hips") -> Placed:
        """From body space, counted from the floor under the pelvis, to the armature's space."""
        bases = state.bases
        if root_motion == "root" and self.root >= 0:
            bases = bases.copy()
            bases[self.root, :3] = np.eye(3, 4) * Placed.of(bases[self.root]).scale
        at_rest = Placed(self.anatomy.facing, self.anatomy.facing @ self.anatomy.origin, self.size)
        placed = Posing(self.mechanism, bases, self._spaces()).moved_from_rest(self.base).then(at_rest)
        if placed.rotation[:, 2] @ state.up < 0.5:
            # Some files leave the character lying down, to be stood up by its animation.
            placed = placed._replace(rotation=rotations.swing(placed.rotation[:, 2], state.up) @ placed.rotation)
        return placed

    def plan(self, motion: Motion, state: RigState, options: KeyOptions = _DEFAULTS, keep_tweaks: bool = False) -> Plan:
        root_motion = options.root_motion
        if {*LIMBS[:, 0]} <= {self.controls[bone].node for bone in self.on_props & self.controls.keys()}:
            prop = self.mechanism.settings[min(self.on_props)].prop
            raise InputError(f"all the rig's limbs are constrained to {prop}; pose that, or mute the constraints")
        if root_motion == "root" and self.root < 0:
            choices = setting("root_motion", "hips") + " or " + setting("root_motion", "object")
            raise InputError("the rig has no root bone for the root motion; use " + choices)
        state, extra = self.put_at_rest(self.helpers + self.tweaks * (not keep_tweaks), state, len(motion))
        state, scales = self._even_scales(state, len(motion))
        placement, extra = self.placement(state, root_motion), extra + scales
        if root_motion == "in_place":
            motion = on_the_spot(motion) if options.loop else replace(motion, root=motion.root * Z)
        elif root_motion == "object":
            # Keys among others carry on from the heading that the object has.
            motion, travel = self._onto_object(motion, state, placement, options.destination == "overwrite")
            extra += travel
        plan = Plan(motion, state, placement, root_motion == "root", extra)
        return replace(plan, extra=[]) if plan.only_fingers else plan

    def meant(self, plan: Plan) -> BodyPose:
        """The pose that the rig's deforming bones should take."""
        placement = plan.placement
        turns, positions = self.figure.pose(self._within_ik_limits(plan.motion).moved(placement.rotation))
        return BodyPose(turns, placement.scale * positions + placement.position, placement.scale)

    def channels(self, plan: Plan) -> list[Channel]:
        """What to set, frame by frame. Rotations are not yet continuous."""
        if plan.only_fingers:
            return plan.extra
        if len(plan.motion) > _CHUNK:
            parts = [self.channels(plan[rows]) for rows in chunks(len(plan.motion), _CHUNK)]
            return [*map(Channel.joined, zip(*parts, strict=True))]
        return self.channels_of(plan, self.posing(plan, self.meant(plan)))

    def channels_of(self, plan: Plan, posing: Posing) -> list[Channel]:
        state, frames, settings = plan.state, len(plan.motion), self.mechanism.settings
        bones = [bone for bone in posing.goals if bone >= 0]
        displaced = (np.abs(state.bases[bones, :3, 3]).max(1) > 1e-5 * self.anatomy.leg).tolist()
        turns = np.empty((len(bones), frames, 3, 3), np.float32)
        locations = []
        for column, (bone, is_off) in enumerate(zip(bones, displaced, strict=True)):
            turns[column] = posing.solved[bone].rotation
            if bone in plan.bends:
                turns[column] = turns[column] @ plan.bends[bone]
            if is_off or bone in self.moving or LOCATION in state.animated.get(bone, ()) or bone not in self.controls:
                values = np.empty((frames, 3), np.float32)
                values[:] = posing.solved[bone].position
                locations.append(Channel(bone, LOCATION, values, settings[bone]))
        channels = rotation_channels(bones, turns, [settings[bone] for bone in bones]) + locations
        for chain in self.stretchy:
            scales = np.repeat(chain.scale_for(plan.motion)[:, None], 3, 1)
            channels.append(Channel(chain.upper, SCALE, scales, settings[chain.upper]))
        return [
            channel for channel in channels + ik_object_channels(state.ik_objects, posing) + plan.extra if channel.free
        ]

    def _even_scales(self, state: RigState, frames: int) -> tuple[RigState, list[Channel]]:
        """A bone that is scaled more along one axis would skew the directions of all that hangs from it."""
        scales, bases = rotations.norm(state.bases[self.bones, :3, :3].swapaxes(1, 2)), state.bases.copy()
        wanted = np.where([bone in self.unscaled for bone in self.bones], 1, np.cbrt(scales.prod(1)))
        stretchy, channels = {chain.upper for chain in self.stretchy}, []
        for row in np.flatnonzero(np.abs(scales - wanted[:, None]).max(1) > _EVEN * wanted).tolist():
            if (bone := self.bones[row]) not in stretchy and not self.mechanism.settings[bone].locked_scale:
                bases[bone, :3, :3] *= wanted[row] / np.maximum(scales[row], 1e-12)
                channels.append(Channel(bone, SCALE, np.full((frames, 3), wanted[row]), self.mechanism.settings[bone]))
        return replace(state, bases=bases), channels

    def put_at_rest(self, bones: list[int], state: RigState, frames: int) -> tuple[RigState, list[Channel]]:
        """The state with these bones back at rest, and the channels that put them there."""
        is_posed = (np.abs(state.bases[bones] - np.eye(4)).max((1, 2)) > 1e-5).tolist() if bones else []
        posed = [bone for bone, off in zip(bones, is_posed, strict=True) if off or bone in state.animated]
        if not posed:
            return state, []
        bases, settings = state.bases.copy(), [self.mechanism.settings[bone] for bone in posed]
        bases[posed] = np.eye(4)
        channels = rotation_channels(posed, np.tile(np.eye(3), (len(posed), frames, 1, 1)), settings)
        for attribute, value in ((LOCATION, 0.0), (SCALE, 1.0)):
            channels += [Channel(b, attribute, np.full((frames, 3), value), self.mechanism.settings[b]) for b in posed]
        return replace(state, bases=bases), [channel for channel in channels if channel.free]

    def _ground(self, motion: Motion, placement: Placed, from_start: bool) -> tuple[np.ndarray, np.ndarray, Placed]:
        """The body's heading (F, 3, 3) and travel (F, 3) over the floor, and both as a move in the armature's space."""
        angles = heading(motion)
        turns, travel = rotations.about_z(angles - from_start * angles[0]), motion.root * (1, 1, 0)
        rotation = placement.rotation @ turns @ placement.rotation.T
        arrival = placement.point(travel * self.figure.scale(motion.lengths)[:, None])
        return turns, travel, Placed(rotation, arrival - rotation @ placement.position)

    def _onto_object(
        self, motion: Motion, state: RigState, placement: Placed, from_start: bool
    ) -> tuple[Motion, list[Channel]]:
        turns, travel, move = self._ground(motion, placement, from_start)
        moved, settings = Placed.of(state.object_basis).then(move), state.object_settings
        channels = [
            Channel(OBJECT, LOCATION, moved.position, settings),
            *rotation_channels([OBJECT], moved.rotation[None], [settings]),
        ]
        if any(settings.locked_location + settings.locked_rotation) or np.linalg.det(state.object_basis) < 0:
            raise InputError("the object is locked or mirrored, so it cannot carry the root motion")
        if any(each.carrier is None for each in state.ik_objects.values()):
            raise InputError("the object cannot carry the root motion, because an IK target is not parented to it")
        return replace(motion, root=motion.root - travel).moved(turns.swapaxes(1, 2)), channels

    def posing(
        self, plan: Plan, body: BodyPose, spaces: Spaces | None = None, others: Mapping[int, Goal] | None = None
    ) -> Posing:
        """Solve for the controls that go with this body, and for the `others`. `spaces` replace the predicted ones."""
        goals = dict(others or {})
        for bone, (rotation, head) in self._places.of(body, self.moving).items():
            anchor, node = self.controls[bone].anchor or (-1, 0)
            if head is not None and anchor in self._plain_anchors:
                goals[bone] = Goal(rotation, head - body.positions[node], anchor)
            else:
                goals[bone] = Goal(rotation, head, by_ik=bone in self.in_ik)
        bases, spaces = plan.state.bases, {**self._spaces(body), **(spaces or {})}
        if plan.on_root:
            still = Posing(self.mechanism, bases, spaces, {self.root: Goal(None, None)}).place(self.root)
            goals[self.root] = Goal(*self._ground(plan.motion, plan.placement, from_start=False)[2].then(still)[:2])
        posing = Posing(self.mechanism, bases, spaces, goals)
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
