"""Correcting a solved pose in the panel: flips, locks, polish, rolls and placement."""

import numpy as np
import pytest
from poses import photograph, stepping
from sittings import bones_of, drag, gap, heading, heads, sitting

from pose_lift.api import write_landmarks
from pose_lift.core.editing.surfaces import sides_of
from pose_lift.core.posing import record

pytestmark = pytest.mark.usefixtures("addon")


def test_a_flip_is_kept_until_it_is_forgotten(bpy):
    reference = sitting(bpy)

    def reach():
        joints = heads(bpy, reference.rig)
        return joints["right_forearm"][1] - joints["right_hand"][1]

    first = reach()
    bpy.ops.pose_lift.flip(segment="right_forearm")
    assert reach() * first < 0
    drag(bpy, reference, "right_elbow", (5, 5))
    bpy.ops.pose_lift.solve()
    assert reach() * first < 0
    bpy.ops.pose_lift.remove_edit(index=0)
    assert reach() == pytest.approx(first, abs=0.05)


def test_many_drags_do_not_wear_the_pose_away(bpy):
    reference = sitting(bpy)
    first = heads(bpy, reference.rig)
    for sign in (1, -1) * 15:
        drag(bpy, reference, "right_wrist", (0, sign * 20))
    assert gap(heads(bpy, reference.rig), first) < 0.05


@pytest.mark.parametrize("moment", range(4, 8))
def test_a_hand_on_a_hip_keeps_its_place_through_other_drags(bpy, tmp_path, moment):
    write_landmarks(tmp_path / "pose.csv", photograph(stepping(30)[[4 * moment]], azimuth=25 * moment)[0])
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.import_landmarks(filepath=str(tmp_path / "pose.csv"))
    bpy.ops.pose_lift.solve()
    bpy.ops.pose_lift.touch(part="right_hand", other="right_hip")
    reference = bpy.context.scene.pose_lift.references[0]
    first = heads(bpy, reference.rig)
    for sign in (1, -1) * 2:
        drag(bpy, reference, "left_ankle", (sign, 0))
    assert gap(heads(bpy, reference.rig), first) < 0.03


def test_a_touching_hand_slides_with_its_own_marker(bpy):
    from pose_lift.pose_lift_addon.reference import edits

    reference = sitting(bpy)
    bpy.ops.pose_lift.touch(part="left_hand", other="left_thigh")
    before, first = edits.read(reference)[0], heads(bpy, reference.rig)
    hip, knee = (np.array(reference.markers[name].co) for name in ("left_hip", "left_knee"))
    drag(bpy, reference, "left_wrist", 0.5 * (knee - hip) * np.sign(0.5 - before.along))
    drag(bpy, reference, "right_ankle", (1, 0))
    now = heads(bpy, reference.rig)
    assert abs(edits.read(reference)[0].along - before.along) > 0.2 and not reference.problem
    assert np.linalg.norm(now["left_shin"] - first["left_shin"]) < 0.04


@pytest.mark.parametrize("up", (1, -1))
def test_a_hand_over_or_under_a_hip_touches_its_outside(up):
    pose = stepping(30)[[0]]
    between = up * pose.world_rotations()[:, :1, :, 2]
    assert sides_of(pose, [("right_hand", "right_hip")], between)[0, 0] == pytest.approx((-1, 0, 0), abs=1e-5)


def test_alternatives_differ_and_come_round(bpy):
    reference = sitting(bpy)
    poses = [heads(bpy, reference.rig)]
    while len(poses) == 1 or reference.alternative[0]:
        bpy.ops.pose_lift.alternative()
        poses.append(heads(bpy, reference.rig))
    assert len(poses) >= 4 and gap(poses[0], poses[-1]) < 1e-3
    assert min(gap(poses[0], pose) for pose in poses[1:-1]) > 0.03


def test_locks_and_polish_are_never_overwritten(bpy):
    from mathutils import Quaternion

    reference = sitting(bpy)
    bones = bones_of(reference.rig)
    reference.locks = {"right_leg"}
    for name in ("left_forearm", "head"):
        bones[name].rotation_quaternion @= Quaternion((1, 1, 1), 0.3)
    kept = {
        name: tuple(bones[name].rotation_quaternion) for name in ("left_forearm", "head", "right_thigh", "right_shin")
    }
    free = bones["right_upper_arm"].rotation_quaternion.copy()
    for name in ("left_wrist", "right_knee", "right_elbow"):
        drag(bpy, reference, name, (20, -40))
    bpy.ops.pose_lift.solve()
    bpy.ops.pose_lift.alternative()
    assert {name: tuple(bones[name].rotation_quaternion) for name in kept} == kept
    assert bones["right_upper_arm"].rotation_quaternion.rotation_difference(free).angle > 0.1
    with pytest.raises(RuntimeError, match="locked"):
        bpy.ops.pose_lift.flip(segment="right_shin")
    bpy.ops.pose_lift.release_adjusted()
    assert tuple(bones["head"].rotation_quaternion) != kept["head"]


def test_an_ik_target_that_was_moved_stays_until_the_body_is_turned(bpy):
    from pose_lift.benchmarks.rig_sheet import add_rigify

    target = add_rigify("basic_human").pose.bones["hand_ik.L"]
    reference = sitting(bpy)
    target.location.z += 0.1
    put = target.matrix_basis.copy()
    drag(bpy, reference, "left_shoulder", (10, 10))
    bpy.ops.pose_lift.solve()
    assert target.matrix_basis == put
    bpy.ops.object.camera_add(location=(5, 0, 1))
    bpy.context.scene.camera, reference.facing = bpy.context.object, "CAMERA"
    assert (target.location - put.translation).length > 0.3


def test_turning_rigifys_torso_is_polish_though_every_ik_limb_bends(bpy):
    from mathutils import Quaternion

    from pose_lift.benchmarks.rig_sheet import add_rigify

    torso = add_rigify("basic_human").pose.bones["torso"]
    reference = sitting(bpy)
    torso.rotation_quaternion @= Quaternion((1, 0, 1), 0.2)
    polished = heads(bpy, reference.rig)
    drag(bpy, reference, "head", (2, 0))
    assert gap(heads(bpy, reference.rig), polished) < 0.03


def test_a_character_that_was_turned_stays_turned(bpy):
    reference = sitting(bpy)
    as_pictured = heading(heads(bpy, reference.rig))
    reference.rig.rotation_euler.z = 1
    turned = heading(heads(bpy, reference.rig))
    for _ in range(2):
        drag(bpy, reference, "left_wrist", (5, 5))
    assert heading(heads(bpy, reference.rig)) == pytest.approx(turned, abs=2)
    reference.facing = "PICTURE"
    assert heading(heads(bpy, reference.rig)) == pytest.approx(as_pictured, abs=3)


def test_a_cleared_pose_is_not_taken_for_polish(bpy):
    reference = sitting(bpy)
    solved = heads(bpy, reference.rig)
    for operator in (bpy.ops.pose_lift.recall, bpy.ops.pose_lift.solve):
        for bone in reference.rig.pose.bones:
            bone.matrix_basis.identity()
        operator()
        assert gap(heads(bpy, reference.rig), solved) < 1e-3


def test_a_roll_turns_one_bone_about_its_length(bpy):
    reference = sitting(bpy)
    joints, hand = heads(bpy, reference.rig), bones_of(reference.rig)["left_hand"]
    before = hand.matrix.to_quaternion()
    reference.roll_left_hand = 0.4
    reference.roll_left_hand = 1.0
    assert gap(heads(bpy, reference.rig), joints) < 1e-4
    assert before.rotation_difference(hand.matrix.to_quaternion()).angle == pytest.approx(1.0, abs=0.01)


def test_the_slider_trades_the_fit_for_a_natural_pose(bpy):
    from pose_lift.pose_lift_addon.reference import markers

    reference, misses = sitting(bpy), []
    drag(bpy, reference, "right_wrist", (-60, 260))
    for reference.naturalness in (0, 1):
        solution, marked = record.from_text(reference.record).solution, markers.read(reference)
        misses.append(np.abs(solution.camera.project(solution.motion.marks(marked.names)) - marked.points).max())
    assert misses[1] > misses[0] + 20


def test_facing_and_support(bpy):
    from mathutils import Matrix

    reference = sitting(bpy)
    as_pictured = heads(bpy, reference.rig)
    bpy.ops.object.camera_add(location=(5, 0, 4))
    bpy.context.scene.camera = bpy.context.object
    reference.facing = "CAMERA"
    turned = heads(bpy, reference.rig)
    assert (heading(turned) - heading(as_pictured)) % 360 == pytest.approx(90, abs=1)
    assert turned["right_foot"][1] > 0.5 and turned["head"][2] == pytest.approx(as_pictured["head"][2], abs=1e-4)
    reference.facing, reference.support = "KEEP", "FEET"
    drag(bpy, reference, "left_ankle", (-90, -20))
    assert np.linalg.norm(heads(bpy, reference.rig)["left_foot"] - turned["left_foot"]) < 0.003
    hips = reference.rig.pose.bones["hips"]
    hips.matrix = Matrix.Translation((0, 0, 0.5)) @ hips.matrix
    airborne = heads(bpy, reference.rig)["hips"]
    drag(bpy, reference, "left_ankle", (90, 20))
    assert np.allclose(heads(bpy, reference.rig)["hips"], airborne, atol=1e-4)
