import numpy as np
import pytest
from poses import random_motion
from rigs import build, joints, world_heads, worst_limb
from skeletons import skeleton

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import hard_poses
from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle


def add_ik(obj, owner, target, pole=None, **options):
    ik = obj.pose.bones[owner].constraints.new("IK")
    ik.target, ik.subtarget, ik.chain_count = obj, target, 2
    if pole:
        ik.pole_target, ik.pole_subtarget = obj, pole
    for name, value in options.items():
        setattr(ik, name, value)


def test_a_plain_rig_with_ik_is_posed_through_its_targets(bpy):
    table = joints(fingers=False, arm_drop=0.6)
    for side in ("left", "right"):
        table |= {
            f"{side}_roll": ("root", table[f"{side}_toe"][1]),
            f"{side}_ankle_goal": (f"{side}_roll", table[f"{side}_foot"][1]),
        }
        table |= {
            f"{side}_wrist_goal": (None, table[f"{side}_hand"][1]),
            f"{side}_knee_pole": (f"{side}_roll", (0, -1, 0.5)),
        }
    obj = add_armature(build(table), "Rig")
    for side in ("left", "right"):
        add_ik(obj, f"{side}_shin", f"{side}_ankle_goal", f"{side}_knee_pole", pole_angle=-np.pi / 2)
        add_ik(obj, f"{side}_hand", f"{side}_wrist_goal", use_tail=False)
        obj.pose.bones[f"{side}_shin"].lock_ik_y = obj.pose.bones[f"{side}_shin"].lock_ik_z = True
    obj.pose.bones["root"].location = (0.5, 0.3, 0.2)
    handle = rig_handle(obj)
    for pose in (*(hard_poses()[row] for row in range(6)), random_motion(1, spread=0.8)):
        handle.apply(pose)
        assert worst_limb(bpy, handle, pose) < 1.1
    goal, ankle = world_heads(bpy, obj, ["left_ankle_goal", "left_foot"])
    assert np.allclose(goal, ankle, atol=1e-3)


def test_bones_that_copy_controls_are_posed_through_them(bpy):
    table = joints(fingers=False)
    copied = ("left_upper_arm", "left_forearm", "left_hand")
    table |= {
        f"ctrl_{name}": (f"ctrl_{table[name][0]}".replace("ctrl_left_clavicle", "left_clavicle"), table[name][1])
        for name in copied
    }
    obj = add_armature(build(table), "Rig")
    for name in copied:
        copy = obj.pose.bones[name].constraints.new("COPY_TRANSFORMS")
        copy.target, copy.subtarget = obj, f"ctrl_{name}"
    rig_handle(obj).apply(random_motion(1))
    assert worst_limb(bpy, rig_handle(obj), random_motion(1)) < 0.05


def test_a_limit_on_a_limb_is_left_to_act(bpy):
    obj = add_mannequin()
    limit = obj.pose.bones["forearm.L"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.owner_space = True, "LOCAL"
    rig_handle(obj).apply(hard_poses()[2])
    assert worst_limb(bpy, rig_handle(obj), hard_poses()[2]) == pytest.approx(125, abs=0.1)


def control_rig(bpy, in_ik):
    """A rig that no preset knows: skin bones stretch between handles on a chain that copies FK or IK bones."""
    body, table, limbs = joints(fingers=False, arm_drop=0.6), {}, []
    trunk = {"root": None, "torso": "root"} | {n: body[n][0] for n in ("spine", "back_0", "chest", "neck", "head")}
    for name, parent in (trunk | {"hips": "torso", "spine": "torso"}).items():
        table[f"C_{name}"] = (parent and f"C_{parent}", body.get(name, (None, (0, 0, 1)))[1])
        if name in body and parent:
            table[name] = (f"C_{name}", body[name][1])
    for side in ("left", "right"):
        for parent, parts in (("chest", ("upper_arm", "forearm", "hand")), ("hips", ("thigh", "shin", "foot"))):
            limbs.append(names := [f"{side}_{part}" for part in parts])
            for chain in ("FK_", "IK_", "ORG_"):
                parents = [f"C_{parent}", chain + names[0], "C_root" if chain == "IK_" else chain + names[1]]
                table |= {chain + name: (above, body[name][1]) for name, above in zip(names, parents, strict=True)}
            for name in names:
                table |= {f"STR_{name}": (f"ORG_{name}", body[name][1]), name: (f"STR_{name}", body[name][1])}
    rig = build(table)
    obj = add_armature(rig, "Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in obj.data.edit_bones:
        name = bone.name.split("_", 1)[-1] if bone.name[0].isupper() else bone.name
        onward = next((head for parent, head in body.values() if parent == name), np.add(bone.head, (0, 0, 0.1)))
        bone.tail, bone.roll, bone.use_deform = onward, 0, bone.name in body
    bpy.ops.object.mode_set(mode="OBJECT")

    def tie(name, kind, target, influence=1):
        constraint = obj.pose.bones[name].constraints.new(kind)
        constraint.target, constraint.subtarget, constraint.influence = obj, target, influence

    for names in limbs:
        add_ik(obj, f"IK_{names[1]}", f"IK_{names[2]}")
        for name, onward in zip(names, [*names[1:], None], strict=True):
            tie(f"ORG_{name}", "COPY_TRANSFORMS", f"FK_{name}")
            tie(f"ORG_{name}", "COPY_TRANSFORMS", f"IK_{name}", in_ik)
            if onward:
                tie(name, "STRETCH_TO", f"STR_{onward}")
    return obj


@pytest.mark.parametrize("in_ik", [False, True])
def test_an_unknown_control_rig_is_posed_through_the_controls_on_its_limbs(bpy, in_ik):
    handle = rig_handle(control_rig(bpy, in_ik))
    assert handle.bone_map.bones["left_shin"] == "left_shin"
    for pose in (hard_poses()[1], random_motion(1)):
        handle.apply(pose)
        assert worst_limb(bpy, handle, pose) < 1.1
        for chain in ("FK_", "IK_"):
            assert np.allclose(*world_heads(bpy, handle.obj, [f"{chain}left_hand", "left_hand"]), atol=0.005)


def test_a_twist_bone_with_a_constraint_is_left_to_it(bpy):
    table = joints(fingers=False)
    obj = add_armature(build(table | {"twist": ("left_forearm", (0.6, 0, 1.4))}), "Rig")
    copy = obj.pose.bones["twist"].constraints.new("COPY_ROTATION")
    copy.target, copy.subtarget, copy.use_x, copy.use_z = obj, "left_hand", False, False
    rig_handle(obj).apply(random_motion(1))
    assert obj.pose.bones["twist"].matrix_basis.is_identity


@pytest.mark.parametrize("name", ["MMD", "Quaternius with two palm bones", "Kenney"])
def test_common_skeletons_with_their_leg_ik(bpy, name):
    obj = add_armature(build(skeleton(name)[0]), "Rig")
    bones, roles = obj.pose.bones, rig_handle(obj).bone_map.bones
    for side, letter in (("left", "L"), ("right", "R")):
        shin, foot = roles[f"{side}_shin"], roles[f"{side}_foot"]
        if name == "MMD":
            add_ik(obj, shin, f"足ＩＫ.{letter}")
            add_ik(obj, foot, f"つま先ＩＫ.{letter}", chain_count=1)
            for part in ("足", "ひざ", "足首"):
                copy = bones[f"{part}D.{letter}"].constraints.new("COPY_ROTATION")
                copy.target, copy.subtarget = obj, f"{part}.{letter}"
            bones["下半身"].lock_location = bones["上半身"].lock_location = (True, True, True)
        elif name == "Kenney":
            add_ik(obj, shin, f"{side.title()}FootIK", f"{side.title()}KneeCtrl", pole_angle=-np.pi / 2)
        else:
            bpy.ops.object.mode_set(mode="EDIT")
            obj.data.edit_bones[shin].tail = obj.data.edit_bones[foot].head
            bpy.ops.object.mode_set(mode="OBJECT")
            add_ik(obj, shin, foot, f"PoleTarget.{letter}", pole_angle=-np.pi / 2)
    for pose in (hard_poses()[1], hard_poses()[5], random_motion(1)):
        rig_handle(obj).apply(pose)
        assert worst_limb(bpy, rig_handle(obj), pose) < 2
    if name == "MMD":
        assert np.allclose(*world_heads(bpy, obj, ["足首.L", "足首D.L"]), atol=1e-3)
