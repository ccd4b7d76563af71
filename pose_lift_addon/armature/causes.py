"""Says in plain words which parts of a rig are off a pose, and why."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.mechanism import Posing
from ...core.rigs.mapping.anatomy import LIMBS
from ...core.rigs.retarget.retargeter import Plan, Retargeter
from ...core.rigs.retarget.skin import BodyPose
from ...core.rigs.retarget.verify_pose import Miss
from .rig_reading import driven_transforms, ik_limits
from .stand_in import StandIn

_MOST_SUSPECTS = 24  # limits that are tried for one part, the nearest first
_RELIEF = 0.7  # share of a miss that is left, at most, once its cause is lifted


class Finding(NamedTuple):
    text: str
    is_fault: bool
    """Whether the result is of no use, and not by the user's own choice."""
    is_warning: bool = True


def described(
    obj: Any, misses: Sequence[Miss], causes: Sequence[tuple[str, bool]], frames: np.ndarray | None
) -> list[Finding]:
    """One finding for each cause. A cause has its words, and whether it is the user's own choice."""
    findings = []
    for cause in dict.fromkeys(causes):
        own = [miss for miss, each in zip(misses, causes, strict=True) if each == cause]
        *parts, last = dict.fromkeys(miss.part for miss in sorted(own, key=lambda each: each.column))
        subject = f"{', '.join(parts)} and {last} are up to" if parts else f"{last} {'are' if last == 'hips' else 'is'}"
        when = "" if frames is None else f" at frame {frames[own[0].row]}"
        text = f"{obj.name}: the {subject} {own[0].size} off the pose{when}, because {cause[0]}"
        findings.append(Finding(text, own[0].is_wrong and not cause[1]))
    return findings


def movers_of(retargeter: Retargeter, miss: Miss) -> list[int]:
    """The bones that can move a part, the nearest first."""
    skin, onward = retargeter.skin, LIMBS[:, 1:][LIMBS[:, :2] == miss.node]
    own = [bone for bone in retargeter.bones if retargeter.controls[bone].node == miss.node]
    shown = skin.bones[[miss.node, *onward, *LIMBS[2:, 0] * (miss.node == 0)]]
    return retargeter.mechanism.upstream([*own, *shown[shown >= 0].tolist()])


def mechanical_causes(
    retargeter: Retargeter, stand_in: StandIn, misses: Sequence[Miss], plan: Plan, channels: list[Channel]
) -> list[tuple[str, bool]]:
    """What in the rig keeps each part from following the plan, which gave these channels."""
    if not misses:
        return []
    skin, meant, causes = retargeter.skin, retargeter.meant(plan), dict[int, str]()
    posing = retargeter.posing(plan, meant)

    def miss_now(miss: Miss) -> float:
        row = slice(miss.row, miss.row + 1)
        pose = BodyPose(meant.turns[:, row], meant.positions[:, row], meant.scale)
        return float(skin.misses(skin.read(stand_in.play([c[row] for c in channels]), pose), pose)[miss.column, 0])

    for miss in sorted(misses, key=lambda each: retargeter.figure.lineage[each.node].sum()):
        above = [causes[each.column] for each in misses if each.column in causes and _carries(retargeter, each, miss)]
        limit = _limit(retargeter, stand_in.obj, miss, miss_now)
        causes[miss.column] = limit or next(iter(above), "") or _obstacle(retargeter, stand_in.obj, miss, posing)
    return [(causes[miss.column], False) for miss in misses]


def _carries(retargeter: Retargeter, above: Miss, miss: Miss) -> bool:
    """Whether one part's miss would take the other along."""
    is_large = above.amount > (1 - _RELIEF) * miss.amount and above.is_place == miss.is_place
    return is_large and bool(retargeter.figure.lineage[miss.node, above.node])


def _limits(bone: Any) -> Iterator[tuple[str, Any, list[str], bool]]:
    """Each limit on a bone: its words, and the properties and their value that lift it."""
    for constraint in bone.constraints:
        if constraint.type.startswith(("LIMIT", "FLOOR")) and not constraint.mute and constraint.influence:
            kind = constraint.bl_rna.name.removesuffix(" Constraint")
            yield f"a {kind} constraint on {bone.name} holds it back", constraint, ["mute"], True
    if limits := ik_limits(bone):
        yield f"the IK limits of {bone.name} hold it back", bone, limits, False


def _limit(retargeter: Retargeter, obj: Any, miss: Miss, miss_now: Callable[[Miss], float]) -> str:
    """The limit without which the part comes nearest, if that helps."""
    suspects = [
        each for bone in movers_of(retargeter, miss) for each in _limits(obj.pose.bones[retargeter.rig.names[bone]])
    ]
    best, least = "", _RELIEF * miss.amount
    for words, owner, properties, lifted in suspects[:_MOST_SUSPECTS]:
        for name in properties:
            setattr(owner, name, lifted)
        if (left := miss_now(miss)) < least:
            best, least = words, left
        for name in properties:
            setattr(owner, name, not lifted)
    return best


def _obstacle(retargeter: Retargeter, obj: Any, miss: Miss, posing: Posing) -> str:
    names, settings, driven = retargeter.rig.names, retargeter.mechanism.settings, driven_transforms(obj)
    controls = [bone for bone in retargeter.bones if retargeter.controls[bone].node == miss.node]
    others = [b for b in movers_of(retargeter, miss) if b not in retargeter.controls and b not in retargeter.placing]
    kind = "location" if miss.is_place else "rotation"
    for bone in controls + others:
        if names[bone] in driven:
            return f"a driver sets the {driven[names[bone]]} of {names[bone]}"
    for bone in controls:
        goal, placed = posing.goals[bone], posing.placed[bone]
        is_short = goal.rotation is not None and np.abs(goal.rotation - placed.rotation).max() > miss.amount / 4
        if any(settings[bone].locked_location) if miss.is_place else is_short:
            return f"the {kind} of {names[bone]} is locked"
    for bone in [bone for bone in controls if bone == retargeter.skin.bones[miss.node]] if controls else others[:1]:
        if constraints := [each.name for each in obj.pose.bones[names[bone]].constraints if not each.mute]:
            return f"the constraint {constraints[-1]} on {names[bone]} holds it, and no control steers that"
        if all(settings[bone].locked_rotation):
            return f"the {kind} of {names[bone]} is locked"
    return "the rig's controls and constraints do not let it get there" if controls else "no control moves it"
