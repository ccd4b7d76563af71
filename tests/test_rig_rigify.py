import numpy as np
import pytest
from poses import random_motion, stepping
from rigs import keys_of, take_of, world_heads, worst_limb

from pose_lift.core.body.motion import Motion
from pose_lift.core.rigs.keys.takes import KeyOptions

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import add_rigify, hard_poses
from pose_lift.pose_lift_addon.armature.bone_map_storage import store_bone_map
from pose_lift.pose_lift_addon.armature.keying import key_takes
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.export.files import open_empty
from pose_lift.pose_lift_addon.export.scene import open_character, write_scene

LIMB_SWITCHES = [f"{limb}_parent.{side}" for limb in ("upper_arm", "thigh") for side in "LR"]
POSES = Motion.concatenate([hard_poses(), random_motion(3, spread=0.7)])


@pytest.fixture(scope="module")
def rigify_file(tmp_path_factory):
    import addon_utils
    import bpy

    open_empty()
    add_rigify("basic_human")
    path = tmp_path_factory.mktemp("rigify") / "rigify.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    addon_utils.disable("rigify", default_set=True)
    return path


def switch(bpy, obj, bones, **values):
    for bone in bones:
        for name, value in values.items():
            obj.pose.bones[bone][name] = value
    obj.update_tag()
    bpy.context.view_layer.update()


@pytest.mark.parametrize("unusual", [False, True])
def test_fk_and_ik_give_the_same_pose_whatever_the_switches(bpy, rigify_file, unusual):
    obj = open_character(rigify_file).obj
    assert obj.name == "rig"
    if unusual:
        switch(bpy, obj, LIMB_SWITCHES, FK_limb_follow=0.7, IK_Stretch=0.0, IK_parent=3, pole_parent=2)
        switch(bpy, obj, ["torso"], neck_follow=0.2, head_follow=1.0)
        obj.pose.bones["forearm_tweak.L"].location = obj.pose.bones["foot_heel_ik.R"].rotation_euler = (0.2, 0.1, 0)
        root = obj.pose.bones["root"]
        root.location, root.rotation_quaternion, root.scale = (1, 2, 0), (0.8, 0, 0, 0.6), (1.5, 1.5, 1.5)
    before = {bone.name: {k: v for k, v in bone.items() if isinstance(v, int | float)} for bone in obj.pose.bones}
    (action,) = key_takes(obj, [take_of(POSES, fps=None)])
    assert all(obj.pose.bones[name][k] == v for name, values in before.items() for k, v in values.items())
    assert not [
        path for path, _ in keys_of(action) if any(mark in path for mark in ("DEF-", "MCH-", "ORG-", "tweak.R", '"]["'))
    ]

    handle, places = rig_handle(obj), []
    deforming = [bone.name for bone in obj.data.bones if bone.use_deform]
    for fk, pole in ((1.0, False), (0.0, False), (0.0, True)):
        switch(bpy, obj, LIMB_SWITCHES, IK_FK=fk, pole_vector=pole)
        for row in range(len(POSES)):
            bpy.context.scene.frame_set(row + 1)
            assert worst_limb(bpy, handle, POSES[row]) < 2
            places.append(world_heads(bpy, obj, deforming))
    in_fk, *in_ik = np.reshape(places, (3, len(POSES), -1, 3))
    assert np.linalg.norm(in_ik - in_fk, axis=-1).max() < 0.012 * obj.pose.bones["root"].scale.x
    head = handle.current_motion().world_rotations()[0, 6]
    assert np.allclose(head, POSES[-1].world_rotations()[0, 6], atol=0.01)


@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_its_controls_are_found_by_trial_too(bpy, rigify_file, fk):
    handle, findings = open_character(rigify_file), []
    obj = handle.obj
    store_bone_map(obj, handle.bone_map)
    switch(bpy, obj, LIMB_SWITCHES, IK_FK=fk)
    for number, bone in enumerate(bone for bone in obj.pose.bones[:] if bone.custom_shape and bone.name != "root"):
        bone.name = f"Control {number}"
    (action,) = key_takes(obj, [take_of(POSES, fps=None)], findings=findings)
    assert not findings and not rig_handle(obj).retargeter.preset
    assert all('["Control ' in path for path, _ in keys_of(action))
    for row in range(len(POSES)):
        bpy.context.scene.frame_set(row + 1)
        assert worst_limb(bpy, rig_handle(obj), POSES[row]) < 2


def test_root_motion_goes_on_the_root_control(bpy, rigify_file):
    obj, motion = open_character(rigify_file).obj, stepping(3)
    motion.root[:, 0] = (0, 1, 2)
    key_takes(obj, [take_of(motion, fps=None)], KeyOptions(root_motion="root"))
    bpy.context.scene.frame_set(3)
    root, hips = world_heads(bpy, obj, ["root", "DEF-spine"])
    assert root[0] > 2 and root[2] == pytest.approx(0, abs=1e-5) and np.allclose(root[:2], hips[:2], atol=0.1)
    assert worst_limb(bpy, rig_handle(obj), motion[2]) < 2


def test_a_second_person_gets_a_working_copy(bpy, rigify_file):
    obj = open_character(rigify_file).obj
    key_takes(obj, [take_of(POSES[:1], fps=None), take_of(POSES[1:2], fps=None)])
    assert worst_limb(bpy, rig_handle(obj), POSES[0]) < 2
    assert worst_limb(bpy, rig_handle(bpy.data.objects["rig.001"]), POSES[1]) < 2


def test_the_metarig_is_a_rig_too(bpy, rigify_file):
    handle = open_character(rigify_file, armature="metarig")
    assert [handle.bone_map.bones[role] for role in ("chest", "neck", "head")] == [
        "spine.003",
        "spine.004",
        "spine.006",
    ]
    handle.apply(POSES[1])
    assert worst_limb(bpy, handle, POSES[1]) < 0.05


def test_an_export_has_the_deforming_bones_and_can_be_posed_again(bpy, rigify_file, tmp_path):
    write_scene([take_of(stepping(2))], tmp_path / "game.glb", rigify_file, KeyOptions(root_motion="root"))
    handle = open_character(tmp_path / "game.glb")
    assert [name for name in handle.rig.names if not name.startswith("DEF-")] == ["root"]
    pairs = ["DEF-breast.L", "DEF-spine.003", "DEF-pelvis.L", "DEF-spine", "DEF-shoulder.L", "DEF-upper_arm.L"]

    def gaps():
        return np.linalg.norm(np.diff(world_heads(bpy, handle.obj, pairs).reshape(3, 2, 3), axis=1), axis=-1)

    at_rest = gaps()
    handle.apply(POSES[-1])
    assert worst_limb(bpy, handle, POSES[-1]) < 0.05 and np.allclose(gaps(), at_rest, atol=1e-3)
