"""Limbs whose IK targets and poles are empties."""

import numpy as np
import pytest
from poses import random_motion
from rigs import keys_of, take_of, world_heads, worst_limb

from pose_lift.core.errors import InputError
from pose_lift.core.rigs.keys.takes import KeyOptions

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import hard_poses
from pose_lift.pose_lift_addon.armature.keying import key_current_frame, key_takes, save_pose_asset
from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.export.scene import write_scene


@pytest.fixture
def rig(bpy):
    """Its empties hang from nothing, the armature, a bone, another target and a scaled group."""
    obj = add_mannequin()
    obj.location, obj.rotation_euler.z, obj.scale = (1, 2, 0), 0.7, (2, 2, 2)

    def empty(name, parent=None, bone=""):
        each = bpy.data.objects.new(name, None)
        bpy.context.scene.collection.objects.link(each)
        each.parent, each.parent_type, each.parent_bone = parent, "BONE" if bone else "OBJECT", bone
        each.location, each.rotation_euler, each.scale = (0.3, -1, 1), (0.2, 0.4, 0), (0.1, 0.1, 0.1)
        return each

    foot = empty("Foot")
    for name, target, pole in (
        ("shin.L", foot, empty("Knee", foot)),
        ("shin.R", empty("Other foot", obj), empty("Other knee", obj, "hips")),
        ("forearm.L", empty("Hand", empty("Group")), None),
    ):
        ik = obj.pose.bones[name].constraints.new("IK")
        ik.target, ik.pole_target, ik.chain_count, ik.pole_angle = target, pole, 2, -np.pi / 2
    obj.pose.bones["foot.L"].constraints.new("COPY_ROTATION").target = foot
    bpy.context.view_layer.update()
    return obj


def test_empties_are_posed_and_put_back(bpy, rig):
    handle, pose = rig_handle(rig), random_motion(1)
    before, places = handle.snapshot(), [each.matrix_basis.copy() for each in bpy.data.objects]
    for each in (*(hard_poses()[row] for row in range(6)), pose):
        handle.apply(each)
        assert worst_limb(bpy, handle, each) < 1.1
    toes = np.linalg.inv(handle.to_scene()) @ [*world_heads(bpy, rig, ["toe.L"])[0], 1]
    assert np.allclose(toes[:3], pose.joints(("left_toe",))[0, 0], atol=0.01)
    handle.restore(before)
    assert [each.matrix_basis for each in bpy.data.objects] == places


@pytest.mark.parametrize("destination", ["action", "nla", "overwrite"])
def test_empties_are_keyed_and_keep_their_animation(bpy, rig, destination):
    foot, poses = bpy.data.objects["Foot"], hard_poses()
    foot.keyframe_insert("location", frame=50)
    old = foot.animation_data.action
    key_takes(rig, [take_of(poses, None), take_of(poses[::-1], None)], KeyOptions(destination=destination))
    bpy.context.scene.frame_set(2)
    assert worst_limb(bpy, rig_handle(rig), poses[1]) < 1.1
    assert worst_limb(bpy, rig_handle(bpy.data.objects["Mannequin.001"]), poses[4]) < 1.1
    assert old.users and keys_of(old)["location", 1][-1].tolist() == [50, -1]


def test_the_current_pose_keys_the_empties(bpy, rig):
    for frame in (1, 2):
        bpy.context.scene.frame_set(frame)
        rig_handle(rig).apply(hard_poses()[frame])
        key_current_frame(rig)
    bpy.context.scene.frame_set(1)
    assert worst_limb(bpy, rig_handle(rig), hard_poses()[1]) < 1.1


def test_what_would_leave_the_empties_behind_is_refused(bpy, rig):
    with pytest.raises(InputError, match="pose asset cannot hold"):
        save_pose_asset(rig, "Pose")
    with pytest.raises(InputError, match="not parented"):
        key_takes(rig, [take_of(hard_poses())], KeyOptions(root_motion="object"))
    assert not bpy.data.actions


def test_an_export_has_the_limbs_that_the_empties_steer(bpy, rig, tmp_path):
    write_scene([take_of(hard_poses(), 24.0)], tmp_path / "clip.glb", use_open_file=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "clip.glb"))
    bpy.context.scene.frame_set(2)
    assert worst_limb(bpy, rig_handle(bpy.data.objects["Mannequin"]), hard_poses()[2]) < 1.1
