"""Chooses the controls to key. On a rig with constraints it goes by what each one was seen to move."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...body import rotations
from ...body.skeleton import BONE_NAMES, HINGE_AXES
from ..keys.channels import Play
from ..keys.mechanism import IkChain, Mechanism
from ..mapping.anatomy import HEAD, LIMBS, TOES
from ..mapping.bone_map import BoneMap
from ..mapping.names import mentions
from ..mapping.presets import Preset
from .controls import Control, SkeletonControls
from .skin import ON_JOINT, Skin
from .trials import Effect, try_controls

MACHINERY = ("mch", "org", "def")
_LOOSELY = 0.6  # share of a turn that a part may miss, as a twist bone or an IK spine does, and still be the control's
_NEAR_TARGET = 0.5  # leg lengths from an IK target within which a bone that carries it is its handle, not a root


@dataclass(frozen=True)
class Choice:
    controls: dict[int, Control]
    placing: list[int]
    """The bones that carry the whole body and are the animator's to place, the outermost first."""
    helpers: list[int] = field(default_factory=list)
    """Other controls that move the body, such as a foot's roll. A pose puts them at rest."""
    tweaks: list[int] = field(default_factory=list)
    """Controls that move a single joint. A clip puts them at rest."""
    mover: int = -1
    """The control that takes the body's travel, on a rig with constraints."""

    def sizes(self, bone: int) -> bool:
        """Whether scaling a control makes the whole body, or only its head, a hand or a foot, larger."""
        return self.mover in (-1, bone) or self.controls[bone].node in (HEAD, *LIMBS[:, 2], *TOES)


def choose_controls(mechanism: Mechanism, skin: Skin, bone_map: BoneMap, preset: Preset | None, play: Play) -> Choice:
    upstream, settings = mechanism.upstream(skin.bones[skin.bones >= 0].tolist()), mechanism.settings
    is_locked = all(settings[bone].is_locked for bone in skin.bones[LIMBS[:, :2]].ravel())
    if not is_locked and not any(settings[bone].driven or settings[bone].chains for bone in upstream):
        direct = SkeletonControls(mechanism, skin.figure, bone_map)
        for add in (direct.add_skeleton, direct.add_links, direct.add_twist_bones, direct.add_followers):
            add()
        direct.add_strays()
        in_pelvis = [bone for bone, control in direct.controls.items() if control.node in (0, len(BONE_NAMES))]
        return Choice(direct.controls, mechanism.rig.lineage(min(in_pelvis, default=-1))[:0:-1])
    chooser = _Chooser(mechanism, skin, bone_map)
    choice = chooser.choose(upstream, preset, play, least_exposure=1)
    if not {*LIMBS[:, 1]} <= {control.pivot_node for control in choice.controls.values()}:
        # The animator may have hidden the very controls that a limb needs.
        return _Chooser(mechanism, skin, bone_map).choose(upstream, preset, play, least_exposure=0)
    return choice


class _Chooser(SkeletonControls):
    def __init__(self, mechanism: Mechanism, skin: Skin, bone_map: BoneMap) -> None:
        super().__init__(mechanism, skin.figure, bone_map)
        self.skin, self.shown = skin, skin.bones[skin.bones >= 0]
        self.on_joint = (
            rotations.norm(self.joints[:, None] - self.joints[skin.bones]) < ON_JOINT * skin.figure.anatomy.leg
        )
        """(B, N)."""
        self.in_ik = {bone for _, _, bones in mechanism.ik_chains() for bone in bones}
        self.effects: dict[int, Effect] = {}
        self.placing: list[int] = []
        self.mover = -1
        self.spine = [node for node in skin.order if len(BONE_NAMES) <= node <= skin.figure.chest]

    def choose(self, upstream: list[int], preset: Preset | None, play: Play, least_exposure: int) -> Choice:
        if preset:
            self.add_named_controls(preset)
        candidates = [bone for bone in sorted(upstream) if self._is_candidate(bone, bool(preset), least_exposure)]
        self.effects = try_controls(self.mechanism, self.skin, candidates, play) if candidates else {}
        self._add_mover()
        self._add_ik_controls(only_known=bool(preset))
        if not preset:
            self._add_turners()
            self._add_spine_handles()
            self._add_idle_controls()
            self.add_links()
            self.add_twist_bones()
            if all(bone in self.controls for bone in self.figure.bones[LIMBS[:2, :2]].ravel()):
                self.add_followers()
        for bone, control in self.controls.items():
            if bone in self.effects and not self.effects[bone].shifts(bone):
                self.controls[bone] = replace(control, stays=True)
        targets = [chain.target for _, chain, _ in self.mechanism.ik_chains() if chain.target in upstream]
        others = [bone for bone in self.effects if bone not in self.controls and bone not in self.placing]
        others = [bone for bone in others if self.effects[bone].moves(np.append(self.shown, targets).astype(int))]
        tweaks = [bone for bone in others if self._is_tweak(bone) and not self.effects[bone].displaced[targets].any()]
        named = [bone for bone, name in enumerate(self.rig.names) if preset and mentions(name, "tweak")]
        named = [bone for bone in named if bone not in tweaks and not self.rig.names[bone].startswith("MCH-")]
        helpers = [bone for bone in others if bone not in tweaks]
        return Choice(self.controls, self.placing, helpers, tweaks + named, self.mover)

    def _is_candidate(self, bone: int, only_known: bool, least_exposure: int) -> bool:
        settings = self.mechanism.settings[bone]
        if settings.is_locked or (settings.driven and self._is_machinery(bone)):
            return False
        if only_known:
            is_root = bone in self.rig.lineage(self.root) or (self.rig.parents[bone] == self.root and settings.exposure)
            return bone in self.controls or bool(is_root)
        return settings.exposure >= least_exposure or (
            bone in self.carriers and not settings.driven and not self._rides(bone)
        )

    def _rides(self, bone: int) -> bool:
        return any(self.mechanism.settings[each].driven for each in self.rig.lineage(bone))

    def _is_machinery(self, bone: int) -> bool:
        return mentions(self.rig.names[bone], *MACHINERY)

    def _is_tweak(self, bone: int) -> bool:
        return int(self.effects[bone].displaced[self.shown].sum()) <= 1

    def _standing(self, bone: int) -> tuple[bool, int]:
        """How likely an animator is to reach for it."""
        return not self._is_machinery(bone), self.mechanism.settings[bone].exposure

    def _reach(self, bone: int) -> int:
        effect = self.effects[bone]
        return int((effect.turned | effect.displaced).sum())

    def _add_mover(self) -> None:
        """Of the controls that carry the whole body, the innermost takes its travel. Those on the floor place it."""
        sockets = self.skin.bones[LIMBS[:, 0]].tolist()
        whole = [bone for bone, effect in self.effects.items() if all(map(effect.shifts, sockets))]
        knee, roots = self.figure.points[LIMBS[2, 1], 2], self.rig.lineage(self.root)
        whole.sort(key=self._reach, reverse=True)
        self.placing = [bone for bone in whole if bone in roots or self.joints[bone, 2] < knee]
        if movers := [bone for bone in whole if bone not in self.placing]:
            # Under an IK spine the hips' own control shifts the chest too, but does not turn it.
            chest = self.skin.bones[self.figure.chest]
            self.mover = max(movers[::-1], key=lambda bone: (self.effects[bone].turns(chest), self._standing(bone)))
        elif self.placing and not any(e.shifts(sockets[2]) for bone, e in self.effects.items() if bone not in whole):
            self.mover = self.placing.pop()
        if self.mover >= 0:
            self.carry(self.mover, 0)

    def _node_of(self, bone: int) -> int:
        """The part that a control turns, whatever else comes along; −1 for none."""
        effect, bones = self.effects[bone], self.skin.bones
        loose = [node for node in self.skin.order if bones[node] >= 0 and effect.turn_miss[bones[node]] < _LOOSELY]
        rigid = [node for node in loose if effect.turns(bones[node])]
        if rigid[:1] == [0] and self.figure.chest not in rigid:
            # A chain that runs from the waist down takes the pelvis along, as others do the chest.
            return max(node for node in rigid if node == 0 or node in self.spine)
        # A limb's deforming bone may hold back some of its control's twist.
        above = [node for node in loose if self.on_joint[bone, node] and node in LIMBS]
        above = [node for node in above if not rigid or self.figure.lineage[rigid[0], node]]
        return next(iter(above + rigid), min(loose, key=lambda node: effect.turn_miss[bones[node]], default=-1))

    def _free_axes(self, bone: int) -> int:
        return self.mechanism.settings[bone].locked_rotation.count(False)

    def _add_turners(self) -> None:
        nodes = {bone: self._node_of(bone) for bone in self.effects if bone not in self.placing}
        skin = np.ones(len(self.rig.names), bool) if self.rig.deforms is None else self.rig.deforms
        for node in (*self.skin.order[1:], 0):
            turning = [
                c.node for b, c in self.controls.items() if b in nodes and self.effects[b].turns(self.skin.bones[0])
            ]
            is_served = any(nodes.get(bone) == control.node == node for bone, control in self.controls.items())
            if is_served and not (node == 0 and any(turning)):
                continue
            onward = [self.skin.bones[each] for each in self.skin.order[1:] if self.figure.parents[each] == node]
            is_leaf = not onward or node in LIMBS[:, 2]
            able = [bone for bone in nodes if nodes[bone] == node and bone not in self.controls]
            able = [bone for bone in able if is_leaf or self.effects[bone].displaced[onward].any()]

            def rank(bone: int, node: int = node) -> tuple[object, ...]:
                effect, is_fk = self.effects[bone], mentions(self.rig.names[bone], "fk")
                is_free = self._free_axes(bone) >= (1 if node in (*LIMBS[:, 1], *TOES) else 2)
                carried = int((effect.turned & skin).sum())
                # One that spreads its turn over the spine does not give this part all of a larger turn.
                spine = self.skin.bones[self.spine].tolist()
                is_exact = all(effect.turns(each) or effect.turn_miss[each] > _LOOSELY for each in spine)
                return (
                    self._standing(bone),
                    is_free,
                    is_exact,
                    is_fk,
                    self.on_joint[bone, node],
                    carried,
                    -self._reach(bone),
                )

            if able:
                self.carry(max(able, key=rank), node)

    def _add_spine_handles(self) -> None:
        """A spine that is not a chain of FK controls gives the pose when every one of its handles goes with it."""
        spine, bones = self.spine, self.skin.bones
        turners = [bone for bone in self.controls if bone in self.effects and self._free_axes(bone) > 1]
        if {*spine} <= {node for bone in turners if self.effects[bone].turns(bones[node := self.controls[bone].node])}:
            return
        for bone, effect in self.effects.items():
            if bone not in self.placing and effect.moves(bones[spine]) and not self._is_tweak(bone):
                node, on = self._node_of(bone), [node for node in spine if self.on_joint[bone, node]]
                if on and not (node >= 0 and effect.turns(bones[node])):
                    node = on[0]
                elif node < 0:
                    node = [0, *spine][int((self.figure.points[spine, 2] < self.joints[bone, 2]).sum())]
                if node in (0, *spine):
                    self.carry(bone, node)

    def _add_idle_controls(self) -> None:
        """The side of an IK/FK switch that is off takes the pose as well, so that switching does not pop."""
        idle = [
            bone for bone, e in self.effects.items() if not e.displaced[self.shown].any() and self._node_of(bone) < 0
        ]
        idle = [bone for bone in idle if bone not in self.in_ik and self._standing(bone) > (True, 0)]

        def add_best(node: int, bones: list[int]) -> None:
            along = self.rig.tails - self.rig.heads
            lies_on = self.on_joint[:, node] & (along @ along[self.skin.bones[node]] > 0)
            if free := [bone for bone in bones if lies_on[bone] and bone not in self.controls]:
                self.carry(max(free, key=lambda bone: (self._standing(bone), self._reach(bone))), node)

        for upper, lower, _ in LIMBS:
            joints = [bone for bone in idle if self.on_joint[bone, lower]]
            add_best(upper, [bone for bone in idle if any(map(self.effects[bone].turns, joints))])
        for node in (node for node in (*LIMBS[:, 1:].T.ravel(), *TOES) if node in self.skin.order):
            for parent, control in [*self.controls.items()]:
                if control.node == self.figure.parents[node] and parent in self.effects:
                    add_best(node, [bone for bone in idle if self.effects[parent].turns(bone)])

    def _add_ik_controls(self, only_known: bool) -> None:
        facing = self.figure.anatomy.facing
        for owner, chain, bones in self.mechanism.ik_chains():
            tip = (self.rig.tails if chain.use_tail else self.rig.heads)[owner] @ facing
            first, (first_node, last_node) = bones[-1], self._chain_nodes(bones, tip)
            if chain.target == -1 or min(first_node, last_node) < 0:
                continue
            at_tip = Control(first_node, last_node, tip, moves=True, anchor=(first, first_node))
            limb = LIMBS[np.equal(LIMBS, last_node).any(1)]
            end = int(limb[0, 2]) if len(limb) else last_node
            if chain.target < 0 and not len(limb):
                continue
            self._add_target(chain, replace(at_tip, node=end), bones[0])
            pole = chain.pole if chain.pole < 0 else self._handle(chain.pole, (chain.target, first))
            if pole != -1 and pole not in self.skeleton:
                side = self.rig.matrices[first, :3, :3] @ (np.cos(chain.pole_angle), 0, np.sin(chain.pole_angle))
                hinge = None
                if (
                    len(limb)
                    and first_node == limb[0, 0]
                    and len(bones) > 1
                    and not set(self._started(chain, bones)) >= {first, bones[0]}
                ):
                    hinge = self.figure.anatomy.rest[first_node] @ HINGE_AXES[limb[0, 1]]
                self.controls[pole] = replace(at_tip, pole=side @ facing, hinge=hinge, axes_of=first)
            for bone in () if only_known else self._started(chain, bones):
                self.carry(bone, self.skeleton.get(bone, first_node if bone == first else last_node))

    def _started(self, chain: IkChain, bones: list[int]) -> list[int]:
        """The bones of an IK chain to key: without a pole they aim the joint, and a stretch needs a scale."""
        wanted = (bones[-1], bones[0]) if chain.pole == -1 else (bones[-1],) * chain.stretches
        shown = [b for b in wanted if self._standing(b) > (True, 0) and not self.mechanism.settings[b].driven]
        return [
            bone
            for bone in bones
            if bone in self.skeleton or (bone in shown and not self.mechanism.settings[bone].is_locked)
        ]

    def _chain_nodes(self, bones: list[int], tip: np.ndarray) -> tuple[int, int]:
        """The nodes that the first and last bones of an IK chain turn with: their own, or those that they lie on."""
        first, last = (self.skeleton.get(bone, -1) for bone in (bones[-1], bones[0]))
        for upper, lower, end in LIMBS.tolist():
            if rotations.norm(tip - self.figure.points[end]) < 2 * ON_JOINT * self.figure.anatomy.leg:
                starts = [node for node in (lower, upper, self.figure.parents[upper]) if self.on_joint[bones[-1], node]]
                return first if first >= 0 or not starts else int(starts[0]), lower if last < 0 else last
        return first, last

    def _handle(self, bone: int, apart: tuple[int, ...]) -> int:
        """The outermost control that carries a target or pole, as a foot roll's start does, but not those others."""
        near = rotations.norm(self.joints - self.joints[bone]) < _NEAR_TARGET * self.figure.anatomy.leg
        handles = [
            each
            for each, effect in self.effects.items()
            if near[each] and effect.shifts(bone) and each not in self.placing and not any(map(effect.shifts, apart))
        ]
        return max(handles, key=lambda each: (self._standing(each), self._reach(each)), default=-1)

    def _add_target(self, chain: IkChain, at_tip: Control, last: int) -> None:
        assert at_tip.anchor
        if chain.target < 0:
            # A hand or foot often copies the target's rotation.
            like_end = not chain.turns and self.figure.bones[at_tip.node] >= 0
            node, bone = (at_tip.node, int(self.figure.bones[at_tip.node])) if like_end else (at_tip.pivot_node, last)
            self.controls[chain.target] = replace(at_tip, node=node, axes_of=bone)
            return
        handle = self._handle(chain.target, (int(self.skin.bones[at_tip.anchor[1]]),))
        if handle >= 0 and not (handle in self.controls and self.controls[handle].anchor):
            self.controls[handle] = replace(at_tip, offset=self.joints[handle] - self.joints[chain.target])
