"""Finding a rig's fingers, and the bone map that holds them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import damaged
from finger_rigs import handed
from hypothesis import given
from hypothesis import strategies as st
from rigs import anonymous, build, joints, reparented

from pose_lift.core.body.hand_skeleton import FINGERS
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.mannequin import mannequin_rig
from pose_lift.core.rigs.mapping.bone_map import (
    FINGER_ROLES,
    ROLES,
    BoneMap,
    bone_map_text,
    load_bone_map,
    parse_bone_map,
)
from pose_lift.core.rigs.mapping.find_bones import check_bones, find_bones
from pose_lift.core.rigs.mapping.finger_search import with_fingers
from pose_lift.core.rigs.mapping.vrm import vrm_bones

SIDES = ("left", "right")
FIXTURE = Path(__file__).parent / "fixtures" / "bone_map_with_fingers.json"


def found(table, rig=None, names=None):
    rig = rig or build(table)
    known = {old: new for new, old in (names or {name: name for name in rig.names}).items()}
    bone_map = with_fingers(rig, BoneMap({role: known[role] for role in ROLES if role in table}))
    check_bones(rig, bone_map)
    return {finger: tuple((names or known)[bone] for bone in bones) for finger, bones in bone_map.fingers.items()}


def expected(fingers=FINGERS, bones=3, name="{}_{}_{}"):
    return {f"{s}_{f}": tuple(name.format(s, f, k + 1) for k in range(bones)) for s in SIDES for f in fingers}


@given(st.integers(3, 5), st.booleans(), st.booleans(), st.floats(0, 1), st.floats(-3, 3), st.integers(0, 999))
def test_nameless_fingers_are_found_in_any_rest_pose(count, metacarpals, ends, curl, roll, seed):
    table = handed(FINGERS[:count], 3, metacarpals, ends, curl, roll, seed)
    assert found(table, *anonymous(build(table, seed), seed)) == expected(FINGERS[:count])


@pytest.mark.parametrize("name", ["{}_{}_{}", "mixamorig:{}Hand{}{}", "DEF-f_{1}.{2}.{0}", "CC_Base_{}_{}{}"])
@pytest.mark.parametrize("fingers", [FINGERS, ("thumb", "index"), ("thumb", "index", "pinky"), FINGERS[1:]])
def test_names_say_which_fingers_there_are(name, fingers):
    assert found(handed(fingers, metacarpals=True, ends=True, name=name)) == expected(fingers, name=name)


@pytest.mark.parametrize(
    ("fingers", "parts"),
    [
        (("親指", "人指", "中指", "薬指", "小指"), ("掌", "1", "2", "3", "先")),
        (("Thumb", "Index", "Mid", "Ring", "Pinky"), ("Metacarpal", "1", "2", "3", "Nub")),
        (("Thumb", "Index", "Middle", "Ring", "Little"), ("Base", "Proximal", "Intermediate", "Distal", "Tip")),
        (("finger1", "finger2", "finger3", "finger4", "finger5"), ("-0", "-1", "-2", "-3", "-4")),
        (("Finger0", "Finger1", "Finger2", "Finger3", "Finger4"), ("Palm", "Root", "Middle", "Top", "End")),
    ],
)
def test_other_ways_of_naming_fingers(fingers, parts):
    rig = build(table := handed(metacarpals=True, ends=True))
    spelled = dict(zip(FINGERS, fingers, strict=True)) | dict(zip(("metacarpal", *"123", "end"), parts, strict=True))
    names = {"_".join(spelled.get(word, word) for word in name.split("_")): name for name in rig.names}
    assert found(table, replace(rig, names=tuple(names)), names) == expected()


def test_two_bones_and_their_end_are_a_finger_of_two_bones():
    assert found(handed(bones=2, ends=True)) == expected(bones=2)


def test_helpers_props_and_loose_fingers():
    table = handed(metacarpals=True)
    for side in SIDES:
        knuckle, wrist = table[f"{side}_index_1"][1], table[f"{side}_hand"][1]
        table[f"{side}_index_1_half"] = f"{side}_index_1", knuckle
        table[f"{side}_index_1_bulge"] = f"{side}_index_1_half", np.add(knuckle, (0, 0, 0.01))
        table[f"{side}_weapon"] = f"{side}_hand", np.add(wrist, (0, -0.05, -0.03))
        table[f"{side}_weapon_ring"] = f"{side}_weapon", np.add(wrist, (0, -0.3, -0.03))
        table[f"{side}_wrist_inner"] = f"{side}_hand", np.add(wrist, (0, 0, -0.02))
    assert found(table) == expected()
    assert found(reparented(table, left_thumb_1=None, right_ring_metacarpal="root")) == expected()


def test_a_lone_bone_in_the_hand_is_no_finger():
    table = joints(fingers=False)
    table["grab"] = "left_hand", table["left_hand"][1] + (0.08, 0, -0.02)
    assert found(table) == {}


def test_a_vrm_table_is_filled_in_where_it_is_short():
    rig = build(table := handed())
    body = {"Hand": "hand", "UpperArm": "upper_arm", "LowerArm": "forearm", "UpperLeg": "thigh", "LowerLeg": "shin"}
    listed = {side + part: f"{side}_{role}" for side in SIDES for part, role in (body | {"Foot": "foot"}).items()}
    listed |= {"hips": "hips", "leftIndexProximal": "left_index_1", "leftMiddleProximal": "left_ring_1"}
    fingers = vrm_bones(rig, {bone: [*table].index(name) for bone, name in listed.items()}, [*table]).fingers
    assert fingers["left_index"] == expected()["left_index"] and fingers["left_middle"] == ("left_ring_1",)
    assert "left_ring" not in fingers and fingers["right_thumb"] == expected()["right_thumb"]


def test_a_map_without_fingers_gets_them_and_one_with_an_empty_table_does_not():
    rig = mannequin_rig()
    old = parse_bone_map(bone_map_text(find_bones(rig), "mine"), "mine")
    assert old.fingers is None and tuple(with_fingers(rig, old).fingers) == FINGER_ROLES
    bare = parse_bone_map(bone_map_text(replace(old, fingers={}), "mine"), "mine")
    assert with_fingers(rig, bare).fingers == {}


def test_the_stored_map_keeps_its_fingers():
    rig, stored = mannequin_rig(), load_bone_map(FIXTURE)
    assert stored.fingers == with_fingers(rig, find_bones(rig)).fingers


@pytest.mark.parametrize(
    ("fingers", "words"),
    [
        ({"left_indx": ["index_1.L"]}, "did you mean 'left_index'"),
        ({"left_index": ["a", "b", "c", "d"]}, "up to three names"),
        ({"left_index": ["nothing"]}, "no such bone"),
        ({"left_index": ["index_2.L", "index_1.L"]}, "does not follow on"),
        ({"left_index": ["index_1.L"], "left_ring": "index_1.L"}, "is both left index and left ring"),
        (["index_1.L"], "must be a table"),
    ],
)
def test_a_wrong_finger_is_named(fingers, words):
    rig = mannequin_rig()
    with pytest.raises(InputError, match=words):
        check_bones(rig, parse_bone_map(json.dumps({"bones": find_bones(rig).bones, "fingers": fingers}), "mine"))


@given(text=damaged(bone_map_text(with_fingers(mannequin_rig(), find_bones(mannequin_rig())), "mine")))
def test_a_damaged_map_loads_or_is_refused(text):
    try:
        fingers = parse_bone_map(text, "mine").fingers or {}
    except InputError:
        return
    assert all(finger in FINGER_ROLES and 1 <= len(bones) <= 3 for finger, bones in fingers.items())
