"""Which bones to key so that a rig takes a pose, and which part of its body each one moves with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ...body import rotations
from ...body.skeleton import BONE_INDEX, BONE_NAMES
from ..keys.mechanism import Mechanism
from ..mapping.anatomy import LIMBS, angle
from ..mapping.bone_map import BoneMap
from ..mapping.names import TWIST_WORDS, mentions
from ..mapping.presets import Preset, key_of, presets
from .helper_bones import limb_parts, nearest_parts, twins
from .rig_body import RigBody

_SET_BEND = np.radians(0.5)  # the least bend at rest that tells an IK solver which way to go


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
    hinge: np.ndarray | None = None
    """For the pole of an unkeyed chain, which Blender turns as it lies at rest and then bends: its axis."""
    twist: tuple[int, float] | None = None
    """A node whose twist against its parent this bone adds to its own turn, and the share of it."""
    axes_of: int | None = None
    """For an object of its own, which has no rest pose: the bone whose axes it takes."""


def control_preset(mechanism: Mechanism, bone_map: BoneMap) -> Preset | None:
    """The preset whose controls drive this rig's bones, if there is one."""
    rig = mechanism.rig
    if not any(mechanism.settings[bone].driven for bone in bone_map.indices(rig).values()):
        return None
    names = {*map(key_of, rig.names)}
    return next((p for p in presets() if p.controls and len(names & set(p.controls)) > len(p.controls) / 2), None)


def known_hinges(mechanism: Mechanism, bone_map: BoneMap) -> np.ndarray:
    """(4, 3) the axis that the rig leaves to each elbow and knee, of either sign; zero where it leaves more."""
    rig, role, hinges = mechanism.rig, bone_map.indices(mechanism.rig), np.zeros((4, 3))
    for limb, (upper, lower, end) in enumerate(LIMBS):
        own = role[BONE_NAMES[lower]]
        joint, start = rig.heads[own], rig.heads[role[BONE_NAMES[upper]]]
        on_joint = rotations.norm(rig.heads - joint) < 0.02 * rotations.norm(joint - start)
        for bone in filter(on_joint.__getitem__, mechanism.upstream([own, role.get(BONE_NAMES[end], own)])):
            settings, along = mechanism.settings[bone], rig.tails[bone] - joint
            if settings.chains and bone != own and not hinges[limb].any() and angle(joint - start, along) > _SET_BEND:
                # A chain that is not keyed starts from rest, and stays in the plane that it has there.
                hinges[limb] = rotations.normalised(np.cross(joint - start, along))
            for locks in (settings.locked_rotation, settings.locked_ik if bone == own or settings.chains else ()):
                axis = rig.matrices[bone, :3, locks.index(False)] if sum(locks) == 2 else np.zeros(3)
                if axis.any() and abs(axis @ rotations.normalised(joint - start)) < 0.3:
                    hinges[limb] = axis
    return hinges


class SkeletonControls:
    """Gathers the bones that are posed directly: the mapped ones and their helpers, or those that a preset names."""

    def __init__(self, mechanism: Mechanism, figure: RigBody, bone_map: BoneMap) -> None:
        self.mechanism, self.rig, self.figure = mechanism, mechanism.rig, figure
        self.joints = self.rig.heads @ figure.anatomy.facing
        self.skeleton = {bone: node for node, bone in enumerate(figure.bones.tolist()) if bone >= 0}
        self.role = bone_map.indices(self.rig)
        self.root = self.role.get("root", -1)
        self.carriers = {above for bone in self.skeleton for above in self.rig.lineage(bone)}
        self.controls: dict[int, Control] = {}

    def _node(self, role: str) -> int:
        return BONE_INDEX[role] if role in BONE_INDEX else self.skeleton.get(self.role.get(role, -1), -1)

    def carry(self, bone: int, node: int) -> None:
        self.controls.setdefault(bone, Control(node, node, self.joints[bone]))

    def add_named_controls(self, preset: Preset) -> None:
        for bone, name in enumerate(self.rig.names):
            if (role := preset.controls.get(key_of(name))) and (node := self._node(role)) >= 0:
                self.carry(bone, node)
                if name in preset.turn_only:
                    self.controls[bone] = replace(self.controls[bone], stays=True)
        for bone, node in self.skeleton.items() if preset.spine_controls else ():
            name = self.rig.names[bone].replace(*preset.spine_controls)
            if name != self.rig.names[bone] and name in self.rig.index:
                self.carry(self.rig.index[name], node)

    def add_skeleton(self) -> None:
        for bone, node in self.skeleton.items():
            self.carry(bone, node)
        # A connected bone cannot travel, so the ones above it must.
        bone = self.role.get("hips", -1)
        while bone >= 0 and all(self.mechanism.settings[bone].locked_location):
            if (bone := int(self.rig.parents[bone])) >= 0:
                self.carry(bone, 0)

    def add_links(self) -> None:
        """The bones between mapped ones, which would otherwise bend a limb with whatever pose they have."""
        linked = {bone for bone in self.skeleton if bone in self.controls}
        for bone in sorted(self.carriers - {*self.skeleton}):
            if (parent := int(self.rig.parents[bone])) in linked and not self.mechanism.settings[bone].driven:
                self.carry(bone, self.controls[parent].node)
                linked.add(bone)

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
                for each in self._branches(bone, beyond) if bone in self.controls else ():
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
        """Other bones that must move with the skeleton: a preset's, and skin bones whose constraints an export lost."""
        rig, settings = self.rig, self.mechanism.settings
        followers = {key: role for preset in presets() for key, role in preset.followers.items()}
        parts, places = limb_parts(rig, self.figure)
        alike = twins(rig, self.figure, 0.05)
        for bone, name in enumerate(rig.names):
            if bone in self.controls or settings[bone].driven:
                continue
            if role := followers.get(key_of(name)):
                node = self._node(role)
                self.controls[bone] = Control(node, node, self.figure.points[node], moves=True)
            elif (node := int(alike[bone] if parts[bone] < 0 else parts[bone])) >= 0:
                below = rig.descendants(bone)
                holder = next(
                    (each for each in rig.lineage(bone) if each in self.controls or settings[each].driven), -1
                )
                is_held = holder >= 0 and (holder not in self.controls or self.controls[holder].node == node)
                # A lone bone on a joint, such as a knee cap, is meant to stay with the part above.
                is_cap = holder in self.carriers and places[bone] < 0.05 and not mentions(name, *TWIST_WORDS)
                is_cap &= bool((parts[below] < 0).all()) and self._is_part_above(holder, node)
                is_skin = rig.deforms is not None and rig.deforms[[bone, *below]].any()
                if is_skin and not (is_held or is_cap or bone in self.carriers):
                    self.carry(bone, node)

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
                self.carry(bone, int(nearest[bone]))
