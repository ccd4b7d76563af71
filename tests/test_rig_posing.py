from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from poses import random_motion, stepping
from rigs import anonymous, build, joints, moved, reparented, without, world_heads, worst_limb

from pose_lift.core.body import rotations
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import BONE_INDEX, ELBOWS_AND_KNEES, HINGE_AXES, MEAN_LENGTHS
from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys import euler
from pose_lift.core.rigs.keys.takes import KeyOptions
from pose_lift.core.rigs.mannequin import CARRIERS, RIG_NAMES, mannequin_body, mannequin_rig
from pose_lift.core.rigs.mapping.anatomy import LIMBS
from pose_lift.core.rigs.rest_rig import transforms

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import hard_poses
from pose_lift.pose_lift_addon.armature.mannequin import add_armature, add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.export.scene import open_character

MODES = ("QUATERNION", "AXIS_ANGLE", *euler.ORDERS)


def skinned(bpy, rig, vertices, bones):
    """The rig in Blender, with a cloud of points bound to it."""
    obj, mesh = add_armature(rig, "Rig"), bpy.data.meshes.new("Skin")
    mesh.from_pydata(vertices.tolist(), [], [])
    skin = bpy.data.objects.new("Skin", mesh)
    bpy.context.scene.collection.objects.link(skin)
    skin.parent = skin.modifiers.new("Armature", "ARMATURE").object = obj
    for bone in np.unique(bones):
        skin.vertex_groups.new(name=rig.names[bone]).add(np.flatnonzero(bones == bone).tolist(), 1, "REPLACE")
    return obj, skin


def skin_points(bpy, skin):
    evaluated = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])


@settings(max_examples=12)
@given(st.integers(0, 9999))
def test_rolls_rest_poses_scales_and_names_leave_the_skin_where_it_was(seed):
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    rng, rig, body, pose = np.random.default_rng(seed), mannequin_rig(), mannequin_body(), random_motion(1, seed)
    vertices, bones = np.array(body.vertices)[::9], np.argmax(body.weights, 1)[::9] + 1
    obj, skin = skinned(bpy, rig, vertices, bones)
    rig_handle(obj).apply(pose)
    expected = skin_points(bpy, skin)

    # Another rest pose: arms lowered, elbows straight or clearly bent, and the skin bound there.
    rest, drop, bend = Motion.rest(), rng.uniform(0, 1.2), rng.choice([0, rng.uniform(0.35, 0.9)])
    for sign, (upper, lower, hand) in zip((1, -1), LIMBS[:2], strict=True):
        rest.wxyz[0, upper] = rotations.from_rotvec(np.array([0, sign * drop, 0]))
        rest.wxyz[0, lower] = rotations.from_rotvec(bend * HINGE_AXES[lower])
        rest.wxyz[0, hand] = rotations.IDENTITY_WXYZ
    turns = np.concatenate([np.eye(3)[None], rest.world_rotations()[0, CARRIERS]])
    in_carriers = rotations.apply(turns[1:], rig.heads[1:] - rig.heads[1 + CARRIERS])
    heads = np.vstack([np.zeros(3), rest.bone_heads()[0, CARRIERS] + rig.heads[1] + in_carriers])
    vertices = heads[bones] + rotations.apply(turns[bones], vertices - rig.heads[bones])
    along, across = rng.normal(0, 0.1, (2, len(heads), 3))
    axes = rotations.frame(along, across)[..., [1, 0, 2]] * (1, 1, -1)
    other = replace(rig, matrices=transforms(axes, heads), tails=heads + along)
    # Other axes and units inside the armature, which the object and its parent undo.
    turn, scale = euler.to_matrix(rng.integers(0, 4, 3) * np.pi / 2, "XYZ"), 10 ** rng.uniform(-3, 2)
    nameless = anonymous(moved(other, turn, 1 / scale), seed)[0]
    obj, skin = skinned(bpy, nameless, vertices @ turn.T / scale, bones)
    obj.parent = bpy.data.objects.new("Parent", None)
    bpy.context.scene.collection.objects.link(obj.parent)
    obj.parent.scale, obj.scale, obj.rotation_euler = (
        [scale**0.5] * 3,
        [scale**0.5] * 3,
        euler.from_matrix(turn.T, "XYZ"),
    )
    # A pose with no fingers leaves the rig's alone, so those stay at rest here.
    for bone in (obj.pose.bones[name] for name in nameless.names[1 : 1 + len(RIG_NAMES)]):
        bone.rotation_mode, bone.rotation_euler, bone.location = (
            rng.choice(MODES),
            rng.normal(size=3),
            rng.normal(size=3),
        )
    bpy.context.view_layer.update()
    rig_handle(obj).apply(pose)
    assert np.abs(skin_points(bpy, skin) - expected).max() < 1e-3


@given(st.sampled_from(euler.ORDERS), st.integers(0, 999))
def test_euler_angles_agree_with_blender_and_run_on(order, seed):
    from mathutils import Euler

    rng = np.random.default_rng(seed)
    angles = np.cumsum(rng.normal(0.05, 0.02, (200, 3)), 0)
    matrices = euler.to_matrix(angles, order)
    assert np.allclose(matrices[-1], Euler(angles[-1], order).to_matrix(), atol=1e-5)
    assert np.allclose(euler.continuous(euler.from_matrix(matrices, order), order), angles)
    locked = euler.to_matrix(np.where(np.arange(3) == "XYZ".index(order[1]), np.pi / 2, angles[5]), order)
    assert np.allclose(euler.to_matrix(euler.from_matrix(locked, order), order), locked)


@pytest.mark.parametrize(
    "table",
    [
        joints(spine=6, neck=2, twist=True, arm_drop=0.8),
        joints(spine=1, neck=0, clavicles=False, legs=0.5),
        reparented(joints(), left_thigh="spine", right_thigh="spine", left_clavicle="neck", right_clavicle="neck"),
        reparented(joints(), left_foot="root", right_foot="root", spine="root"),
        without(joints(), "root", "hips"),
    ],
    ids=["twist bones", "toy", "biped", "loose feet", "hips as object"],
)
def test_limbs_follow_and_stay_attached(bpy, table):
    obj = add_armature(build(table, seed=1), "Rig")
    for bone in list(obj.data.bones)[::3]:
        bone.use_inherit_rotation = False
    for bone in list(obj.data.bones)[::2]:
        bone.use_local_location = False
    handle, names = rig_handle(obj), ["right_thigh", "left_thigh", "left_shin", "left_foot"]
    before = np.linalg.norm(np.diff(world_heads(bpy, obj, names), axis=0), axis=1)
    for pose in (hard_poses()[1], random_motion(1, spread=0.8)):
        handle.apply(pose)
        assert worst_limb(bpy, handle, pose) < 0.05
        assert np.allclose(np.linalg.norm(np.diff(world_heads(bpy, obj, names), axis=0), axis=1), before, atol=1e-4)


def test_elbows_and_knees_turn_about_one_axis_and_twist_holds_as_they_straighten(bpy):
    handle, pose, uppers = rig_handle(add_mannequin()), random_motion(1), []
    for flexion in (1.5, 0.01, 0):
        pose.wxyz[0, ELBOWS_AND_KNEES] = rotations.from_rotvec(flexion * HINGE_AXES[ELBOWS_AND_KNEES])
        handle.apply(pose)
        bones = handle.obj.pose.bones
        for name in ("forearm.L", "forearm.R", "shin.L", "shin.R"):
            assert np.allclose(
                bones[name].rotation_quaternion, rotations.from_rotvec(np.array([flexion, 0, 0])), atol=1e-5
            )
        uppers.append(bones["upper_arm.L"].rotation_quaternion[:])
    assert np.allclose(uppers, uppers[0], atol=1e-5)


def test_bend_and_twist_are_spread_over_the_bones_that_the_rig_has(bpy):
    obj, pose = add_armature(build(joints(spine=6, twist=True)), "Rig"), Motion.rest()
    pose.wxyz[0, 1:4] = rotations.from_rotvec(np.array([0.4, 0, 0]))
    pose.wxyz[0, BONE_INDEX["left_hand"]] = rotations.from_rotvec(np.array([1.2, 0, 0]))
    rig_handle(obj).apply(pose)
    turn = {bone.name: bone.rotation_quaternion.angle for bone in obj.pose.bones}
    back = [turn[name] for name in ("spine", "back_0", "back_1", "back_2", "back_3", "chest")]
    assert sum(back) == pytest.approx(1.2, abs=0.01) and min(back) > 0.05
    assert (turn["left_forearm_twist"], turn["left_hand"]) == pytest.approx((0.6, 0.6), abs=0.02)


def test_reading_a_pose_and_applying_it_changes_nothing(bpy):
    obj = add_armature(build(joints(spine=2, arm_drop=0.7), seed=2), "Rig")
    obj.pose.bones["root"].location, obj.pose.bones["root"].scale = (1, 2, 0), (2, 2, 2)
    handle = rig_handle(obj)
    handle.apply(random_motion(1, spread=0.3))
    before = world_heads(bpy, obj, handle.rig.names)
    handle.apply(handle.current_motion())
    assert np.abs(world_heads(bpy, obj, handle.rig.names) - before).max() < 1e-3


def test_the_mannequin_has_the_motions_own_joints(bpy):
    lengths = MEAN_LENGTHS * np.random.default_rng(0).uniform(0.85, 1.15, len(MEAN_LENGTHS))
    obj, pose = add_mannequin(lengths), replace(random_motion(1), lengths=lengths[None])
    rig_handle(obj).apply(pose)
    assert np.abs(world_heads(bpy, obj, RIG_NAMES) - pose.bone_heads()[0]).max() < 5e-4


def test_selection_mirror_locks_and_kept_parts(bpy):
    handle, pose = rig_handle(add_mannequin()), stepping(8)[5]
    bones, at_rest = handle.obj.pose.bones, handle.snapshot()

    def turned():
        return {bone.name for bone in bones if bone.rotation_quaternion.angle > 1e-3}

    for bone in bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name == "forearm.L"
    handle.apply(pose, KeyOptions(selected_only=True))
    assert turned() == {"forearm.L"}
    handle.restore(at_rest)
    handle.apply(pose, keep=frozenset({"left_shin"}))
    assert "shin.R" in turned() and "shin.L" not in turned()
    handle.apply(pose, KeyOptions(mirror=True))
    assert worst_limb(bpy, handle, pose.mirrored()) < 0.05 < worst_limb(bpy, handle, pose)

    handle.restore(at_rest)
    bones["hips"].lock_location, bones["head"].lock_rotation = (True, False, True), (True, True, True)
    bones["thigh.L"].rotation_mode, bones["thigh.L"].lock_rotation = "XYZ", (False, True, False)
    bones["thigh.L"].rotation_euler.y = 0.25
    rig_handle(handle.obj).apply(random_motion(1))
    assert bones["hips"].location.x == 0 != bones["hips"].location.y and "head" not in turned()
    assert bones["thigh.L"].rotation_euler.y == 0.25 and bones["thigh.L"].rotation_euler.x != 0


def test_a_handle_notices_edits(bpy):
    obj = add_mannequin()
    first = rig_handle(obj)
    assert rig_handle(obj) is first
    bpy.ops.object.mode_set(mode="EDIT")
    obj.data.edit_bones["foot.L"].head.y -= 0.2
    with pytest.raises(InputError, match="Edit Mode"):
        rig_handle(obj).apply(Motion.rest())
    bpy.ops.object.mode_set(mode="OBJECT")
    rig_handle(obj).apply(hard_poses()[1])
    assert worst_limb(bpy, rig_handle(obj), hard_poses()[1]) < 0.05


def test_uneven_scale_is_refused_unless_the_skew_is_slight(bpy):
    obj = add_mannequin()
    obj.parent = bpy.data.objects.new("Parent", None)
    obj.parent.scale.z = 1.3
    bpy.context.view_layer.update()
    with pytest.raises(InputError, match="scaled unevenly"):
        rig_handle(obj).apply(random_motion(1))
    assert all(bone.matrix_basis.is_identity for bone in obj.pose.bones)
    obj.scale.z = 1.04 / 1.3
    bpy.context.view_layer.update()
    rig_handle(obj).apply(random_motion(1))
    assert not obj.pose.bones["hips"].matrix_basis.is_identity


def test_a_mirrored_object_and_a_squashed_bone_still_give_the_pose(bpy):
    obj, pose = add_mannequin(), random_motion(1)
    obj.scale.x, obj.pose.bones["spine_middle"].scale = -1, (1, 1.5, 0.7)
    bpy.context.view_layer.update()
    rig_handle(obj).apply(pose)
    knee, ankle = world_heads(bpy, obj, ["shin.R", "foot.R"])
    assert np.allclose([knee, ankle], pose.joints(("left_knee", "left_ankle"))[0], atol=1e-4)
    assert np.allclose(rig_handle(obj).current_motion().wxyz, pose.wxyz, atol=1e-3)


def test_unreals_ik_bones_follow_their_limbs(bpy):
    table = joints(fingers=False) | {"ik_foot_root": ("root", (0, 0, 0)), "ik_hand_root": ("root", (0, 0, 0))}
    followed = {
        "ik_foot_l": "left_foot",
        "ik_hand_gun": "right_hand",
        "ik_hand_l": "left_hand",
        "ik_hand_r": "right_hand",
    }
    for name, parent in zip(followed, ("ik_foot_root", "ik_hand_root", "ik_hand_gun", "ik_hand_gun"), strict=True):
        table[name] = (parent, table[followed[name]][1])
    obj = add_armature(build(table, seed=3), "Rig")
    rig_handle(obj).apply(random_motion(1))
    assert np.allclose(world_heads(bpy, obj, followed), world_heads(bpy, obj, followed.values()), atol=1e-4)


def test_every_sample_rig_takes_six_hard_poses(bpy, data):
    poses, paths = hard_poses(), sorted((data / "samples" / "rigs").iterdir())
    assert len(paths) == 10
    for path in paths:
        handle = open_character(path)
        for row in range(len(poses)):
            handle.apply(poses[row])
            assert worst_limb(bpy, handle, poses[row]) < 0.1, path.name
        # The character's left must be on the left as it stands, toes forward.
        handle.apply(Motion.rest())
        ankle, toe = world_heads(bpy, handle.obj, [handle.bone_map.bones[role] for role in ("left_foot", "left_toe")])
        assert (toe - ankle) @ handle.to_scene()[:3, 1] < 0 < handle.to_scene()[2, 2], path.name
