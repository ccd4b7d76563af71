"""Which bones to key so that a rig takes a pose, and which part of its body each one moves with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ...body import rotations
from ...body.skeleton import BONE_INDEX, BONE_NAMES
from ..keys.mechanism import IkChain, Mechanism
from ..mapping.anatomy import LIMBS
from ..mapping.bone_map import BoneMap
from ..mapping.names import TWIST_WORDS, mentions
from ..mapping.presets import Preset, key_of, presets
from .helper_bones import limb_parts, nearest_parts, twins
from .rig_body import RigBody

_MACHINERY = ("MCH-", "ORG-", "DEF-")


@dataclass(frozen=True)
class Control:
    """It turns with `node`. Its head is `offset` away, in that node's axes, from a `pivot` fixed to `pivot_node`."""

    node: int
    pivot_node: int
    pivot: np.ndarray
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    moves: bool = False
    """Whether its location is set even if its parent would bring it along."""
    stays: bool = False
    """Whether it is never moved, because only its rotation means anything."""
    anchor: tuple[int, int] | None = None
    """The first bone of the IK chain that it steers, and that bone's node."""
    pole: np.ndarray | None = None
    """For a pole target: at rest in body space, the axis of the chain's first bone that Blender turns towards it."""
    twist: tuple[int, float] | None = None
    """A node whose twist against its parent this bone adds to its own turn, and the share of it."""
    axes_of: int | None = None
    """For an object of its own, which has no rest pose: the bone whose axes it takes."""


def control_preset(mechanism: Mechanism, bone_map: BoneMap) -> Preset | None:
    """The preset whose controls drive this rig's bones, if there is one."""
    rig = mechanism.rig
    if not any(mechanism.settings[bone].links for bone in bone_map.indices(rig).values()):
        return None
    names = {*map(key_of, rig.names)}
    return next((p for p in presets() if p.controls and len(names & set(p.controls)) > len(p.controls) / 2), None)


def ik_chain(mechanism: Mechanism, owner: int, chain: IkChain) -> list[int]:
    """The bones that an IK constraint turns, from the last to the first."""
    lineage = mechanism.rig.lineage(owner)[0 if chain.use_tail else 1 :]
    return lineage[: chain.length or None]


def known_hinges(mechanism: Mechanism, bone_map: BoneMap) -> np.ndarray:
    """(4, 3) the one axis that locks leave to each elbow and knee, of either sign; zero where they leave more."""
    rig, role, hinges = mechanism.rig, bone_map.indices(mechanism.rig), np.zeros((4, 3))
    for limb, (upper, lower, _) in enumerate(LIMBS):
        joint, start = rig.heads[role[BONE_NAMES[lower]]], rig.heads[role[BONE_NAMES[upper]]]
        for bone in np.flatnonzero(rotations.norm(rig.heads - joint) < 0.02 * rotations.norm(joint - start)):
            settings = mechanism.settings[bone]
            own = bone == role[BONE_NAMES[lower]]
            for locks in (
                settings.locked_rotation if own else (),
                settings.locked_ik if own or settings.chains else (),
            ):
                axis = rig.matrices[bone, :3, locks.index(False)] if sum(locks) == 2 else np.zeros(3)
                if axis.any() and abs(axis @ rotations.normalised(joint - start)) < 0.3:
                    hinges[limb] = axis
    return hinges


def find_controls(
    mechanism: Mechanism, figure: RigBody, bone_map: BoneMap, preset: Preset | None
) -> dict[int, Control]:
    finder = _Finder(mechanism, figure, bone_map)
    if preset:
        finder.add_named_controls(preset)
    else:
        finder.add_skeleton()
        finder.add_twist_bones()
        finder.add_followers()
        finder.add_strays()
        finder.add_constraint_targets()
    finder.add_ik_controls(only_known=preset is not None)
    return finder.controls


class _Finder:
    def __init__(self, mechanism: Mechanism, figure: RigBody, bone_map: BoneMap) -> None:
        self.mechanism, self.rig, self.figure = mechanism, mechanism.rig, figure
        self.joints = self.rig.heads @ figure.anatomy.facing
        self.near = 0.01 * figure.anatomy.leg
        self.skeleton = {bone: node for node, bone in enumerate(figure.bones.tolist()) if bone >= 0}
        self.role = bone_map.indices(self.rig)
        self.root = self.role.get("root", -1)
        self.carriers = {above for bone in self.skeleton for above in self.rig.lineage(bone)}
        self.controls: dict[int, Control] = {}

    def _node(self, role: str) -> int:
        return BONE_INDEX[role] if role in BONE_INDEX else self.skeleton.get(self.role.get(role, -1), -1)

    def _carry(self, bone: int, node: int) -> None:
        self.controls.setdefault(bone, Control(node, node, self.joints[bone]))

    def add_named_controls(self, preset: Preset) -> None:
        for bone, name in enumerate(self.rig.names):
            if (role := preset.controls.get(key_of(name))) and (node := self._node(role)) >= 0:
                self._carry(bone, node)
                if name in preset.turn_only:
                    self.controls[bone] = replace(self.controls[bone], stays=True)
        for bone, node in self.skeleton.items() if preset.spine_controls else ():
            name = self.rig.names[bone].replace(*preset.spine_controls)
            if name != self.rig.names[bone] and name in self.rig.index:
                self._carry(self.rig.index[name], node)

    def add_skeleton(self) -> None:
        """The mapped bones, and those between them, which would otherwise bend a limb with whatever pose they have."""
        for bone, node in self.skeleton.items():
            self._carry(bone, node)
        for bone in sorted(self.carriers):
            if parent := self.controls.get(int(self.rig.parents[bone])):
                self._carry(bone, parent.node)
        # A connected bone cannot travel, so the ones above it must, unless a constraint takes it along.
        bone, settings = self.role.get("hips", -1), self.mechanism.settings
        while (
            bone >= 0
            and all(settings[bone].locked_location)
            and not any(link.kind in ("transform", "location") for link in settings[bone].links)
        ):
            if (bone := int(self.rig.parents[bone])) >= 0:
                self._carry(bone, 0)

    def add_twist_bones(self) -> None:
        """Along a forearm they take up the hand's twist; along an upper arm they give back the shoulder's."""
        for upper, lower, end in LIMBS:
            for node, onward in ((upper, lower), (lower, end)):
                bone, start, along = (
                    self.figure.bones[node],
                    self.figure.points[node],
                    np.diff(self.figure.points[[node, onward]], axis=0)[0],
                )
                beyond = self.figure.bones[onward]
                for each in self._branches(bone, beyond):
                    place = float((self.joints[each] - start) @ along / (along @ along))
                    in_chain = each in self.carriers
                    on_axis = rotations.norm(self.joints[each] - start - place * along) < 0.1 * rotations.norm(along)
                    named = mentions(self.rig.names[each], *TWIST_WORDS)
                    if (
                        on_axis
                        and -0.05 < place < 1.05
                        and (named or in_chain)
                        and not self.mechanism.settings[each].driven
                    ):
                        share = (end, place) if node == lower else (upper, 0.0 if in_chain else 0.75 * (place - 1))
                        self.controls[each] = Control(node, node, self.joints[each], twist=share)

    def _branches(self, bone: int, stop: int) -> Iterator[int]:
        for child in self.rig.children[bone]:
            if child != stop and child not in self.skeleton:
                yield child
                yield from self._branches(child, stop)

    def add_followers(self) -> None:
        """Other bones that must move with the skeleton: a preset's, and those that lie on it but hang from elsewhere.

        These are skin bones whose constraints an export lost or, where constraints move the limbs, the controls.
        """
        rig, settings = self.rig, self.mechanism.settings
        followers = {key: role for preset in presets() for key, role in preset.followers.items()}
        limbs = self.figure.bones[LIMBS[:, :2]].ravel().tolist()
        has_controls = any(settings[bone].links for limb in limbs for bone in rig.lineage(limb) if bone != self.root)
        parts, places = limb_parts(rig, self.figure)
        alike = twins(rig, self.figure, np.inf if has_controls else 0.05)
        for bone, name in enumerate(rig.names):
            if bone in self.controls or settings[bone].driven:
                continue
            if role := followers.get(key_of(name)):
                node = self._node(role)
                self.controls[bone] = Control(node, node, self.figure.points[node], moves=True)
            elif has_controls and bone in rig.lineage(self.role.get("hips", -1)):
                if self.joints[bone, 2] > self.figure.points[LIMBS[2, 1], 2]:
                    self._carry(bone, 0)
            elif (node := int(alike[bone] if parts[bone] < 0 else parts[bone])) >= 0:
                below = rig.descendants(bone)
                holder = next((each for each in rig.lineage(bone) if each in self.controls), -1)
                is_held = holder >= 0 and self.controls[holder].node == node
                # A lone bone on a joint, such as a knee cap, is meant to stay with the part above.
                is_cap = holder in self.carriers and places[bone] < 0.05 and not mentions(name, *TWIST_WORDS)
                is_cap &= bool((parts[below] < 0).all()) and self._is_part_above(holder, node)
                is_skin = rig.deforms is not None and rig.deforms[[bone, *below]].any()
                if has_controls or (is_skin and not (is_held or is_cap or bone in self.carriers)):
                    self._carry(bone, node)

    def _is_part_above(self, bone: int, node: int) -> bool:
        return bone in self.controls and bone in self.rig.lineage(self.figure.bones[node])

    def add_strays(self) -> None:
        """An export of the deforming bones alone cuts arms, face and fingers loose. Each goes with the nearest part."""
        rig, settings = self.rig, self.mechanism.settings
        if rig.deforms is None or self.figure.bones[self.figure.chest] in rig.lineage(self.role["left_upper_arm"]):
            return
        nearest = nearest_parts(rig, self.figure)
        for bone in np.flatnonzero(rig.deforms & (nearest >= 0)).tolist():
            if bone not in self.carriers and not any(
                b in self.controls or settings[b].driven for b in rig.lineage(bone)
            ):
                self._carry(bone, int(nearest[bone]))

    def add_constraint_targets(self) -> None:
        """Whatever a controlled bone copies must be posed as well."""
        waiting = [*self.controls]
        for bone in waiting:
            for link in self.mechanism.settings[bone].links:
                is_free = link.target not in self.controls and link.target not in self.carriers
                if link.kind in ("transform", "rotation") and is_free:
                    self._carry(link.target, self.controls[bone].node)
                    waiting.append(link.target)

    def add_ik_controls(self, only_known: bool) -> None:
        facing = self.figure.anatomy.facing
        for owner, settings in enumerate(self.mechanism.settings):
            for chain in settings.chains:
                bones = ik_chain(self.mechanism, owner, chain)
                if not bones or chain.target == -1 or min(map(self._limb_node, (bones[0], bones[-1]))) < 0:
                    continue
                first, first_node = bones[-1], self._limb_node(bones[-1])
                tip = (self.rig.tails if chain.use_tail else self.rig.heads)[owner] @ facing
                at_tip = Control(first_node, self._limb_node(bones[0]), tip, anchor=(self._socket(first), first_node))
                limb = LIMBS[np.isin(LIMBS, at_tip.pivot_node).any(1)]
                end = int(limb[0, 2]) if len(limb) else at_tip.pivot_node
                if chain.target >= 0:
                    self._add_target(chain, replace(at_tip, node=end), only_known)
                elif len(limb):
                    # A hand or foot often copies the target's rotation.
                    like_end = not chain.turns and self.figure.bones[end] >= 0
                    node, bone = (end, int(self.figure.bones[end])) if like_end else (at_tip.pivot_node, bones[0])
                    self.controls[chain.target] = replace(at_tip, node=node, moves=True, axes_of=bone)
                else:
                    continue
                if chain.pole != -1 and chain.pole not in self.carriers:
                    side = self.rig.matrices[first, :3, :3] @ (np.cos(chain.pole_angle), 0, np.sin(chain.pole_angle))
                    self.controls[chain.pole] = replace(at_tip, pole=side @ facing, moves=True, axes_of=first)

    def _socket(self, bone: int) -> int:
        """The bone, or the one on the same joint above any that aim it, whose place does not depend on the target."""
        parent = int(self.rig.parents[bone])
        for above in (bone, parent):
            if above >= 0 and any(link.kind == "aim" for link in self.mechanism.settings[above].links):
                socket = int(self.rig.parents[above])
                return socket if rotations.norm(self.joints[socket] - self.joints[bone]) < self.near else bone
        return bone

    def _limb_node(self, bone: int) -> int:
        """The node that a bone of an IK chain turns with: its own, or that of the limb bone that it lies on."""
        if bone in self.controls:
            return self.controls[bone].node
        for node, onward in (*LIMBS[:, :2], *LIMBS[:, 1:]):
            ends = np.array([self.rig.heads[bone], self.rig.tails[bone]]) @ self.figure.anatomy.facing
            if rotations.norm(ends - self.figure.points[[node, onward]]).max() < 3 * self.near:
                return int(node)
        return -1

    def _add_target(self, chain: IkChain, at_tip: Control, only_known: bool) -> None:
        # The target may end a foot-roll mechanism, whose first bone is the one that animators move.
        handles = []
        for bone in self.rig.lineage(chain.target):
            is_far = rotations.norm(self.joints[bone] - self.joints[chain.target]) > 0.5 * self.figure.anatomy.leg
            if is_far or bone == self.root or (bone in self.carriers and bone != chain.target):
                break
            if bone in self.controls if only_known else not self.rig.names[bone].startswith(_MACHINERY):
                handles.append(bone)
        for bone in handles:
            offset = self.joints[bone] - self.joints[chain.target]
            self.controls[bone] = replace(at_tip, offset=offset, moves=bone == handles[-1])
