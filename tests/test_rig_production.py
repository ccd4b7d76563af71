"""Auto-Rig Pro, CloudRig and a toy, as their makers ship them."""

import numpy as np
import pytest
from poses import random_motion
from rigs import keys_of, take_of, worst_limb
from sittings import sitting

from pose_lift import api
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.rigs.keys.takes import KeyOptions

pytest.importorskip("bpy")

from pose_lift.benchmarks.rig_sheet import hard_poses, set_limbs
from pose_lift.pose_lift_addon.armature.keying import key_takes
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.export.scene import open_character
from pose_lift.pose_lift_addon.reference import markers, posing

POSES = Motion.concatenate([hard_poses(), random_motion(3, spread=0.6)])


@pytest.mark.parametrize("in_ik", [True, False])
@pytest.mark.parametrize("name", ["auto-rig-pro", "cloudrig"])
def test_only_shown_controls_are_keyed_and_play_the_pose(bpy, data, name, in_ik):
    obj, findings = open_character(data / "cases" / "rigs" / f"{name}.blend").obj, []
    set_limbs(obj, in_ik)
    (action,) = key_takes(obj, [take_of(POSES, fps=None)], KeyOptions(root_motion="root"), findings)
    assert not findings
    for path, _ in keys_of(action):
        bone = obj.data.bones[path.split('"')[1]]
        assert any(each.is_visible for each in bone.collections) and not bone.use_deform and '"]["' not in path
    handle = rig_handle(obj)
    for row in range(len(POSES)):
        bpy.context.scene.frame_set(row + 1)
        assert worst_limb(bpy, handle, POSES[row], KeyOptions(root_motion="root")) < 1.5


@pytest.mark.parametrize("in_ik", [True, False])
@pytest.mark.parametrize("name", ["auto-rig-pro", "cloudrig"])
def test_the_panel_poses_them(addon, data, name, in_ik):
    obj = addon.context.view_layer.objects.active = open_character(data / "cases" / "rigs" / f"{name}.blend").obj
    set_limbs(obj, in_ik)
    reference = sitting(addon)
    with posing.Change(addon.context, reference) as change:
        markers.place(reference, "left_wrist", np.add(reference.markers["left_wrist"].co, (15, -20)))
        change.follow()
    assert reference.rig == obj and not reference.problem and not change.applied[1]
    assert worst_limb(addon, rig_handle(obj), change.applied[0]) < 1.5


def test_a_toy_rests_on_its_own_round_hands_and_belly_and_not_on_its_props(bpy, data):
    obj = open_character(data / "samples" / "rigs" / "kaykit_Mage.glb").obj
    take = api.lift(data / "cases" / "clips" / "push-ups.csv").take()
    key_takes(obj, [take], KeyOptions(scene_fps=take.fps, keep_view=True))

    def lowest(name):
        shown = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
        return min((shown.matrix_world @ vertex.co).z for vertex in shown.data.vertices)

    for frame in range(1, 120, 13):
        bpy.context.scene.frame_set(frame)
        assert max(abs(lowest("Mage_ArmLeft")), abs(lowest("Mage_ArmRight"))) < 0.03 and lowest("Mage_Body") > -0.1
        found, solved = rig_handle(obj).current_motion(), take.solution.motion[frame - 1]
        turn = found.world_rotations()[0, BONE_INDEX["head"]].T @ solved.world_rotations()[0, BONE_INDEX["head"]]
        assert np.degrees(np.arccos((turn.trace() - 1) / 2)) < 30, "its huge head is not wrenched"
