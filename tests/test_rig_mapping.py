import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import anonymous, build, joints, moved, reparented, without

from pose_lift.core.body import rotations
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.mapping.bone_map import LIMB_PARTS, ROLES, BoneMap, load_bone_map, save_bone_map
from pose_lift.core.rigs.mapping.find_bones import check_bones, find_bones
from pose_lift.core.rigs.mapping.names import parse
from pose_lift.core.rigs.rest_rig import RestRig
from pose_lift.core.storage import PRESETS


def found_blind(table, seed=0):
    """Role: the true name of the bone that is found for it, with no help from names or tails."""
    rig, truth = anonymous(build(table, seed), seed)
    return {role: truth[name] for role, name in find_bones(rig).bones.items()}


def roles_in(table):
    return {role: role for role in ROLES if role in table} | ({} if "spine" in table else {"spine": "chest"})


def with_strands(table, parent, start, step, count, name):
    """A mirrored pair of chains, such as hair or a skirt."""
    for side, x in (("a", 1), ("b", -1)):
        for link in range(count):
            head = (np.array(start) + link * np.array(step)) * (x, 1, 1)
            table = table | {f"{name}_{side}{link}": (f"{name}_{side}{link - 1}" if link else parent, head)}
    return table


@settings(max_examples=25)
@given(
    st.fixed_dictionaries(
        {
            "spine": st.integers(1, 6),
            "neck": st.integers(0, 2),
            "clavicles": st.booleans(),
            "hands": st.booleans(),
            "fingers": st.booleans(),
            "twist": st.booleans(),
            "arm_drop": st.floats(-0.2, 1.4),
            "legs": st.floats(0.5, 1.3),
        }
    ).filter(lambda options: options["hands"] or not options["twist"]),
    st.integers(0, 999),
)
def test_structure_alone_finds_every_part(options, seed):
    table, rng = joints(**options), np.random.default_rng(seed)
    rotation = rotations.to_matrix(rotations.normalised(rng.normal(size=4)))
    rig, truth = anonymous(moved(build(table, seed), rotation, 10 ** rng.uniform(-3, 2)), seed)
    assert {role: truth[name] for role, name in find_bones(rig).bones.items()} == roles_in(table)


@pytest.mark.parametrize(
    "table",
    [
        reparented(joints(), left_thigh="spine", right_thigh="spine", left_clavicle="neck", right_clavicle="neck"),
        reparented(joints(), left_foot="root", right_foot="root"),
        reparented(joints(), spine="root"),
        reparented(joints(), left_clavicle="root", right_clavicle="root", left_thigh="root", right_thigh="root"),
        without(joints(), "root", "hips"),
        with_strands(joints(), "head", (0.1, 0.05, 1.7), (0.04, 0.02, -0.22), 6, "hair"),
        with_strands(joints(), "hips", (0.15, -0.1, 0.95), (0.04, -0.02, -0.25), 4, "skirt"),
        with_strands(joints(), "chest", (0.1, 0.1, 1.4), (0.02, 0.03, -0.3), 4, "cape"),
        with_strands(joints(), "root", (0.1, 0, 0.08), (0, -0.1, 0), 2, "decoy"),
    ],
    ids=["biped", "loose feet", "loose spine", "flat", "hips as object", "hair", "skirt", "cape", "IK decoys"],
)
def test_odd_hierarchies(table):
    assert found_blind(table) == roles_in(table)


@pytest.mark.parametrize("path", sorted((PRESETS / "rigs").glob("*.json")), ids=lambda path: path.stem)
def test_each_preset_names_its_rig_in_any_spelling(path):
    preset, rig = json.loads(path.read_bytes()), build(joints())
    assert preset["source"]

    def respelled(role):
        side, _, part = role.partition("_")
        name = preset["bones"].get(part if part in LIMB_PARTS else role, f"own {role}")
        words = "_".join(parse(name if isinstance(name, str) else name[0])[1]).upper()
        return f"Hero:my_{words}" + (f".{side[0]}" if side in ("left", "right") else "")

    names = tuple(map(respelled, rig.names))
    bone_map = find_bones(replace(rig, names=names))
    assert bone_map.source.endswith("names")
    assert bone_map.bones == {role: names[rig.index[role]] for role in ROLES}


@pytest.mark.parametrize("name", ["LeftArm", "arm.L", "l_arm", "lArm", "ARM_LEFT", "rig:Left arm", "leftarm", "左 arm"])
def test_sides_are_read_however_they_are_spelled(name):
    assert parse(name) == ("left", ("arm",))


def test_names_with_serial_numbers_and_an_unusual_hand():
    rig = build(joints())
    names = tuple(f"{name.replace('hand', 'fist')}_0{number}" for number, name in enumerate(rig.names))
    bone_map = find_bones(replace(rig, names=names))
    assert bone_map.source.endswith("names") and bone_map.bones == {role: names[rig.index[role]] for role in ROLES}


def test_geometry_overrules_names_on_the_wrong_side():
    rig = build(joints())
    swapped = tuple(name.replace("left", "#").replace("right", "left").replace("#", "right") for name in rig.names)
    assert find_bones(replace(rig, names=swapped)).bones["left_shin"] == "right_shin"


def test_a_rig_without_legs_is_refused_by_name():
    legs = [f"{side}_{part}" for side in ("left", "right") for part in ("thigh", "shin", "foot", "toe")]
    with pytest.raises(InputError, match=r"no left thigh, left shin, right thigh, right shin$"):
        find_bones(build(without(joints(), *legs)))


def test_an_animal_on_all_fours_is_refused():
    table = {"hips": (None, (0, 0.4, 0.6)), "back": ("hips", (0, 0, 0.62)), "chest": ("back", (0, -0.4, 0.6))}
    table = with_strands(table, "hips", (0.1, 0.4, 0.55), (0, 0, -0.25), 3, "hind")
    with pytest.raises(InputError, match="not a humanoid"):
        find_bones(build(with_strands(table, "chest", (0.1, -0.4, 0.55), (0, 0, -0.25), 3, "fore")))


def test_two_pairs_of_arms_are_not_guessed_between():
    table = with_strands(joints(clavicles=False, fingers=False), "chest", (0.18, 0, 1.3), (0.275, 0, 0), 3, "second")
    with pytest.raises(InputError, match="cannot tell whether the arms"):
        found_blind(table)


@given(st.integers(0, 40), st.integers(0, 999), st.booleans())
def test_random_trees_are_mapped_or_refused(count, seed, on_a_grid):
    rng = np.random.default_rng(seed)
    parents = np.array([rng.integers(max(bone - 4, -1), bone) for bone in range(count)], int)
    heads = rng.integers(-1, 2, (count, 3)).astype(float) if on_a_grid else rng.normal(size=(count, 3))
    rig = RestRig.from_joints([f"n{bone}" for bone in range(count)], parents, heads, heads)
    try:
        bone_map = find_bones(rig)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        check_bones(rig, bone_map)


def test_a_chain_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        RestRig.from_joints([*map(str, range(300))], np.arange(300) - 1, np.zeros((300, 3)), np.zeros((300, 3)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"left_shin": "knee"}, "no such bone"),
        ({"left_shin": "left_thigh"}, "both left thigh and left shin"),
        ({"left_thigh": "left_shin", "left_shin": "left_thigh"}, "hangs from"),
        ({"left_thigh": "right_thigh", "right_thigh": "left_thigh"}, "same side"),
    ],
)
def test_a_map_that_cannot_be_a_body_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        check_bones(build(joints()), BoneMap(roles_in(joints()) | change))


def test_bone_map_files(tmp_path):
    path, bones = tmp_path / "map.json", {"hips": "腰", "left_thigh": 'a "b"'}
    save_bone_map(path, BoneMap(bones))
    assert load_bone_map(path).bones == bones
    path.write_text('{"bones": {"Left Thigh": "a", "neck": null}}', "utf-16")
    assert load_bone_map(path).bones == {"left_thigh": "a"}
    for text, cause in (
        ("{", "JSON"),
        ('{"bones": {"lft_shin": "a"}}', "'left_shin'"),
        ('{"version": 2, "bones": {}}', "newer"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            load_bone_map(path)


def test_a_version_1_bone_map_still_opens():
    assert load_bone_map(Path(__file__).parent / "fixtures" / "bone_map_v1.json").bones == roles_in(joints())


def renamed(rig, names):
    sided = {f"{side}_{part}": f"{side[0]}-{name}" for part, name in names.items() for side in ("left", "right")}
    return replace(rig, names=tuple(sided.get(name, name) for name in rig.names))


@pytest.mark.parametrize("pivot", ["heel", "pivot"])
def test_a_bone_behind_the_ankle_is_no_toe(pivot):
    table = joints()
    for side, x in (("left", 0.1), ("right", -0.1)):
        table |= {f"{side}_toe": (f"{side}_foot", (x, -0.06, 0.03)), f"{side}_{pivot}": (f"{side}_foot", (x, 0.12, 0))}
    bones = find_bones(renamed(build(table), {"upper_arm": "wing", "toe": "tip"})).bones
    assert (bones["left_thigh"], bones["left_toe"]) == ("left_thigh", "l-tip")


@pytest.mark.parametrize("knee", [0.62, 0.7, 0.76])
def test_names_outrank_proportions(knee):
    table = without(joints(), "left_toe", "right_toe")
    for side, x in (("left", 0.1), ("right", -0.1)):
        table |= {f"{side}_shin": (f"{side}_thigh", (x, -0.02, knee)), f"{side}_foot": (f"{side}_shin", (x, 0, 0.3))}
    bones = find_bones(renamed(build(table), {"thigh": "thigh", "shin": "leg", "foot": "foot"})).bones
    assert [bones[f"left_{part}"] for part in ("thigh", "shin", "foot")] == ["l-thigh", "l-leg", "l-foot"]
