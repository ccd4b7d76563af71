from dataclasses import replace

import numpy as np
import pytest
from poses import random_motion
from rigs import anonymous, build
from skeletons import PLACES, SKELETONS, skeleton

from pose_lift.core.body import rotations
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys.channels import LOCATION
from pose_lift.core.rigs.keys.mechanism import Mechanism, Posing
from pose_lift.core.rigs.mapping.bone_map import LIMB_PARTS
from pose_lift.core.rigs.mapping.find_bones import find_bones
from pose_lift.core.rigs.retarget.calibration import calibrate
from pose_lift.core.rigs.retarget.retargeter import Retargeter, RigState

# The part that skin at a place moves with, if not its own.
PARTS = dict.fromkeys(("jaw", "eye", "tuft", "crown"), "head") | dict.fromkeys(("thumb", "index", "pinky"), "hand")
NEED_NAMES = {"MMD", "Auto-Rig Pro deforming bones", "CloudRig export"}


def posed_heads(retargeter, pose):
    state, mechanism = RigState.at_rest(len(retargeter.rig.names)), retargeter.mechanism
    bases = state.bases.copy()
    calibrate(retargeter, state, None)
    for channel in retargeter.channels(retargeter.plan(pose, state)):
        if channel.attribute == LOCATION:
            bases[channel.bone, :3, 3] = channel.values[0]
        else:
            bases[channel.bone, :3, :3] = rotations.to_matrix(channel.values[0])
    posing = Posing(mechanism, bases, {})
    return np.array([posing.place(bone).position for bone in range(len(bases))])


def faults(name, nameless):
    table, skin = skeleton(name)
    # As an importer leaves it: tails point anywhere, and every bone counts as deforming.
    named = replace(build(table, seed=1), deforms=np.ones(len(table), bool))
    rig = anonymous(named)[0] if nameless else named
    bone_map = find_bones(rig)
    roles, found = bone_map.indices(rig), []
    places = {joints[0] for _, joints in skin.values()}
    for role in ("neck", "head", *(f"left_{part}" for part in LIMB_PARTS if part != "toe")):
        place = role.removeprefix("left_")
        if place in places and (role not in roles or not np.allclose(rig.heads[roles[role]], PLACES[place])):
            found.append(f"{role} is {named.names[roles[role]] if role in roles else None}")
    retargeter, pose = Retargeter(Mechanism.of(rig), bone_map, None), random_motion(1)
    heads, figure = posed_heads(retargeter, pose), retargeter.figure
    turns, positions = figure.pose(pose)
    for bone, (side, (place, *_)) in skin.items():
        part, index = PARTS.get(place, place), named.index[bone]
        node = BONE_INDEX.get(f"{side}_{part}", BONE_INDEX["head"] if part == "head" else None)
        if node is not None:
            wanted = positions[node, 0] + turns[node, 0] @ (rig.heads[index] - figure.points[node])
            if (miss := rotations.norm(wanted + retargeter.anatomy.origin - heads[index])) > 0.01:
                found.append(f"{bone} is {miss:.2f} off")
    for bone, (_, (place, *_)) in skin.items():
        if place in ("hips", "spine", "ribs", "chest"):
            gap = rotations.norm(heads[named.index[bone]] - heads[roles["left_thigh"]])
            if abs(gap - rotations.norm(table[bone][1] - PLACES["thigh"])) > 0.06:
                found.append(f"{bone} is left behind")
    return found


@pytest.mark.parametrize("name", SKELETONS)
def test_common_skeletons_are_mapped_and_no_skin_is_left_behind(name):
    assert not faults(name, nameless=False)


@pytest.mark.parametrize("name", sorted(SKELETONS.keys() - NEED_NAMES))
def test_they_need_no_names(name):
    assert not faults(name, nameless=True)


@pytest.mark.parametrize("name", ["MMD", "Auto-Rig Pro deforming bones"])
def test_without_names_a_doubtful_one_is_refused(name):
    with pytest.raises(InputError, match="cannot tell"):
        faults(name, nameless=True)
