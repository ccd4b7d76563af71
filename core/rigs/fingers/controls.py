"""Which bones to key so that a rig's fingers bend. On a rig with constraints it goes by what each was seen to turn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...body import rotations
from ..keys.channels import Play, rotation_channels
from ..keys.mechanism import Mechanism
from ..mapping.anatomy import angle
from ..mapping.names import mentions
from ..retarget.control_choice import MACHINERY

_TURN = 0.4  # radians: clear of rounding, and within a finger's limits
_RIGID = 0.15  # share of a trial by which a bone may stray and still count as turned with the control
_ON_JOINT = 0.1  # share of the way from the wrist to a joint within which a control sits on it


@dataclass(frozen=True)
class FingerControls:
    controls: dict[int, int]
    """By a finger's bone, the control that turns it about its joint."""
    couplings: dict[tuple[int, int], float]
    """For a bone and an earlier one, the share of that one's curl that constraints add to its own."""
    helpers: dict[str, list[int]]
    """By finger, the other controls that move it: masters, metacarpals and tweaks."""

    def hinges(self, mechanism: Mechanism) -> dict[int, np.ndarray]:
        """By bone, the one axis that its control's locks leave free, in the armature's space."""
        locks = {bone: mechanism.settings[control].locked_rotation for bone, control in self.controls.items()}
        matrices = mechanism.rig.matrices
        return {b: matrices[self.controls[b], :3, own.index(False)] for b, own in locks.items() if sum(own) == 2}


def find_controls(
    mechanism: Mechanism, fingers: Mapping[str, list[int]], body: set[int], wrists: Mapping[str, np.ndarray], play: Play
) -> FingerControls:
    """`body` are the bones that the rest of the pose depends on, and `wrists` the place of each finger's wrist."""
    rig, settings = mechanism.rig, mechanism.settings
    movers = {name: [b for b in mechanism.upstream(bones) if b not in body] for name, bones in fingers.items()}
    direct, candidates, constrained = dict[int, int](), dict[int, list[int]](), []
    for name, bones in fingers.items():
        if not any(settings[each].driven or settings[each].chains for each in movers[name]):
            direct |= {bone: bone for bone in bones if not all(settings[bone].locked_rotation)}
            continue
        constrained.append(bones)
        for bone in bones:
            reach = _ON_JOINT * rotations.norm(rig.heads[bone] - wrists[name])
            near = [each for each in movers[name] if rotations.norm(rig.heads[each] - rig.heads[bone]) < reach]
            candidates[bone] = _ranked(mechanism, bone, near)
    controls, couplings = _tried(mechanism, constrained, candidates, play)
    controls |= direct
    helpers = {
        name: [b for b in bones if b not in controls.values() and b not in fingers[name] and _is_handle(mechanism, b)]
        for name, bones in movers.items()
    }
    return FingerControls(controls, couplings, helpers)


def _is_handle(mechanism: Mechanism, bone: int) -> bool:
    settings = mechanism.settings[bone]
    return not (settings.is_locked or settings.driven or mentions(mechanism.rig.names[bone], *MACHINERY))


def _ranked(mechanism: Mechanism, bone: int, candidates: list[int]) -> list[int]:
    """The likeliest first: one that is meant for animators, and lies along this one bone as no master does.

    Where the animator has locked the likeliest, none of the others takes its place.
    """
    rig = mechanism.rig

    def rank(each: int) -> tuple[object, ...]:
        fits = rotations.norm(rig.tails[each] - rig.tails[bone]) < 0.1 * rotations.norm(
            rig.tails[bone] - rig.heads[bone]
        )
        return not mentions(rig.names[each], *MACHINERY), mechanism.settings[each].exposure > 0, fits, each

    ranked = sorted(candidates, key=rank, reverse=True)
    able = [each for each in ranked if not all(mechanism.settings[each].locked_rotation)]
    return [] if able and rank(ranked[0])[:3] > rank(able[0])[:3] and not mechanism.settings[ranked[0]].driven else able


def _tried(
    mechanism: Mechanism, fingers: list[list[int]], candidates: Mapping[int, list[int]], play: Play
) -> tuple[dict[int, int], dict[tuple[int, int], float]]:
    """Turn one candidate of each finger at a time. A bone's control turns it, and takes the later ones along."""
    trials = [[(bone, each) for bone in bones for each in candidates[bone]] for bones in fingers]
    tried = [*dict.fromkeys(each for own in trials for _, each in own)]
    if not tried:
        return {}, {}
    rotvecs = np.zeros((len(tried), 1 + max(map(len, trials)), 3))
    for own in trials:
        for row, (_, each) in enumerate(own, 1):
            # Both axes across a bone take part, since either may be the one that constraints pass on.
            free = np.where(mechanism.settings[each].locked_rotation, 0, (1, 1e-3, 0.7))
            rotvecs[tried.index(each), row] = _TURN * rotations.normalised(free)
    matrices = rotations.to_matrix(rotations.from_rotvec(rotvecs))
    poses = play(rotation_channels(tried, matrices, [mechanism.settings[each] for each in tried]))
    wxyz = rotations.from_matrix(rotations.frame(poses[..., :3, 1], poses[..., :3, 2]))
    turns = rotations.to_rotvec(rotations.multiply(wxyz, rotations.inverse(wxyz[0])))
    controls, couplings = dict[int, int](), dict[tuple[int, int], float]()
    for bones, own in zip(fingers, trials, strict=True):
        for row, (bone, each) in enumerate(own, 1):
            turn, place = turns[row, each], bones.index(bone)
            follows = rotations.norm(turn) > _TURN / 2 and rotations.norm(turns[row, bone] - turn) < _RIGID * _TURN
            # A tweak turns its own bone and leaves the next joint where it was.
            later = turns[row, bones[place + 1 :]]
            if (
                bone not in controls
                and follows
                and (angle(later, turn) < 1).all()
                and (later @ turn > 0.5 * _TURN**2).all()
            ):
                controls[bone] = each
                couplings |= _couplings(bones[place:], turns[row])
    return controls, couplings


def _couplings(bones: list[int], turns: np.ndarray) -> dict[tuple[int, int], float]:
    """How much further than the first each later bone turned, about the axis on which it did."""
    couplings = {}
    for before, bone in pairwise(bones):
        further = turns[bone] - turns[before]
        if rotations.norm(further) > _RIGID * _TURN:
            couplings[bone, bones[0]] = float(further @ further / (further @ turns[bones[0]]))
    return couplings
