"""The panel's hand shapes, sliders and copy, for hands that the picture does not show."""

import numpy as np
import pytest
from finger_rigs import finger_bases, handed
from rigs import build, keys_of
from sittings import drag, sitting


def reach(bpy, rig, side, finger="middle"):
    """From the wrist to a fingertip, in metres."""
    bpy.context.view_layer.update()
    return (rig.pose.bones[f"{finger}_3.{side}"].tail - rig.pose.bones[f"hand.{side}"].head).length


def gap(bpy, rig, one, other):
    bpy.context.view_layer.update()
    return (rig.pose.bones[one].tail - rig.pose.bones[other].tail).length


def test_a_shape_poses_one_hand_and_stays_through_drags_and_solves(addon):
    reference = sitting(addon)
    rig, arm = reference.rig, finger_bases(reference.rig, "arm")
    flat = reach(addon, rig, "L")
    reference.left_hand.shape = "FIST"
    assert reach(addon, rig, "L") < 0.5 * flat and reach(addon, rig, "R") == pytest.approx(flat)
    assert (finger_bases(rig, "arm") == arm).all()
    drag(addon, reference, "left_wrist", (20, -10))
    addon.ops.pose_lift.solve()
    assert reach(addon, rig, "L") < 0.5 * flat and not reference.left_hand.kept
    addon.ops.pose_lift.key_pose()
    paths = {path for path, _ in keys_of(rig.animation_data.action)}
    assert any("ring_2.L" in path for path in paths) and not any("ring_2.R" in path for path in paths)
    reference.left_hand.shape = "PICTURE"
    assert reach(addon, rig, "L") == pytest.approx(flat)


def test_the_sliders_curl_and_spread(addon):
    reference = sitting(addon)
    rig, hand, reaches, gaps = reference.rig, reference.right_hand, [], []
    for hand.curl in (-1, -0.4, 0.3, 1):
        reaches.append(reach(addon, rig, "R"))
    hand.curl, hand.shape = 0, "FLAT"
    for hand.spread in (-1, 0, 1):
        gaps.append(gap(addon, rig, "index_3.R", "pinky_3.R"))
    assert (np.diff(reaches) < -0.005).all() and (np.diff(gaps) > 0.005).all()


def test_a_finger_posed_by_hand_survives_until_it_is_released(addon):
    reference = sitting(addon)
    rig, reference.left_hand.shape = reference.rig, "GRIP"
    gripping = reach(addon, rig, "L", "index")
    rig.pose.bones["index_2.L"].rotation_quaternion = (1, 0, 0, 0)
    posed = finger_bases(rig, "index")
    addon.ops.pose_lift.solve()
    reference.left_hand.spread = 0.1
    assert (finger_bases(rig, "index") == posed).all() and reference.left_hand.kept == 1
    addon.ops.pose_lift.release_fingers(side="LEFT")
    assert reach(addon, rig, "L", "index") == pytest.approx(gripping, abs=0.003) and not reference.left_hand.kept


def test_copying_takes_a_shape_or_the_very_bones(addon):
    reference = sitting(addon)
    rig, reference.left_hand.shape, reference.left_hand.curl = reference.rig, "POINT", -0.2
    addon.ops.pose_lift.copy_hand(side="LEFT")
    assert (reference.right_hand.shape, reference.right_hand.curl) == ("POINT", reference.left_hand.curl)
    rig.pose.bones["ring_1.R"].rotation_quaternion = (0.99, 0.1, 0, 0.1)
    addon.ops.pose_lift.copy_hand(side="RIGHT")
    addon.ops.pose_lift.solve()
    for finger in ("thumb", "index", "ring"):
        left, right = (gap(addon, rig, f"{finger}_3.{side}", f"pinky_1.{side}") for side in "LR")
        assert left == pytest.approx(right, abs=5e-4)


def test_the_switch_a_locked_arm_and_a_mirror(addon):
    reference = sitting(addon)
    rig, flat = reference.rig, reach(addon, reference.rig, "L")
    addon.context.scene.pose_lift.use_fingers = False
    reference.left_hand.shape = "FIST"
    addon.ops.pose_lift.solve()
    reference.locks = {"left_arm"}
    addon.context.scene.pose_lift.use_fingers = True
    assert reach(addon, rig, "L") == pytest.approx(flat)
    reference.locks = set()
    addon.ops.pose_lift.mirror()
    assert reach(addon, rig, "R") < 0.5 * flat and reach(addon, rig, "L") == pytest.approx(flat)


def test_auto_keying_keys_only_the_fingers_of_a_new_shape(addon):
    reference = sitting(addon)
    addon.context.scene.tool_settings.use_keyframe_insert_auto = True
    reference.right_hand.shape = "PINCH"
    assert len({path for path, _ in keys_of(reference.rig.animation_data.action)}) == 15


def test_a_rig_without_fingers_says_so(addon):
    from pose_lift.pose_lift_addon.armature.mannequin import add_armature

    add_armature(build(handed(())), "Stump")
    reference = sitting(addon)
    reference.left_hand.shape = "FIST"
    assert "has no fingers" in reference.problem
    assert addon.ops.pose_lift.solve() == {"FINISHED"}


def test_without_a_picture_a_mirrored_pose_takes_its_shapes_along(addon):
    from test_panel_handles import without_picture

    addon.ops.pose_lift.add_mannequin()
    reference = without_picture(addon)
    flat, reference.left_hand.shape = reach(addon, reference.rig, "L"), "FIST"
    addon.ops.pose_lift.mirror()
    assert reach(addon, reference.rig, "R") < 0.5 * flat and reach(addon, reference.rig, "L") == pytest.approx(flat)
