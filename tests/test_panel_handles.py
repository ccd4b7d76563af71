"""Touches, pins, depths, mirroring and posing with no picture, through their operators on real Blender."""

import json
from dataclasses import replace
from math import radians
from pathlib import Path

import numpy as np
import pytest
from sittings import EXAMPLES, bones_of, drag, gap, heads, sitting

from pose_lift.core.body.edits import Flip, MarkerAt, Pin, Straight, Touch
from pose_lift.core.editing.checking import back_of
from pose_lift.core.io.edits_file import read_edits
from pose_lift.core.posing import adjusting, record

pytestmark = pytest.mark.usefixtures("addon")


def said(reference):
    from pose_lift.pose_lift_addon.reference import edits

    return edits.read(reference)


def solved(reference):
    return record.from_text(reference.record).solution


def bend(joints, side, bones=("upper_arm", "forearm", "hand")):
    first, second = np.diff([joints[f"{side}_{bone}"] for bone in bones], axis=0)
    return np.degrees(np.arccos(first @ second / np.linalg.norm(first) / np.linalg.norm(second)))


def without_picture(bpy):
    if not bpy.context.object:
        bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.pose_freely()
    return bpy.context.scene.pose_lift.references[-1]


def skin_gap(reference, edit):
    from pose_lift.benchmarks.panel_edits import gap_of

    return gap_of(reference.rig, edit)


def sole(reference, side):
    return skin_gap(reference, Pin(f"{side}_foot", (0, 0, 0)))


def test_a_joint_moves_in_depth_while_its_marker_holds(bpy):
    reference = sitting(bpy)
    before, marker = heads(bpy, reference.rig), np.array(reference.markers["right_wrist"].co)
    camera = solved(reference).camera
    bpy.ops.pose_lift.move_joint(joint="right_wrist", offset=(0, 0.2, 0))
    after, solution = heads(bpy, reference.rig), solved(reference)
    assert 0.15 < (after["right_hand"] - before["right_hand"])[1] < 0.25
    now = np.array(reference.markers["right_wrist"].co)
    assert np.linalg.norm(now - marker) < 25
    assert np.linalg.norm(camera.project(solution.motion.marks(("right_wrist",))) - now) < 10
    bpy.ops.pose_lift.solve()
    assert np.linalg.norm(heads(bpy, reference.rig)["right_hand"] - after["right_hand"]) < 0.05
    bpy.ops.pose_lift.remove_edit(index=0)
    assert not said(reference) and np.linalg.norm(heads(bpy, reference.rig)["right_hand"] - before["right_hand"]) < 0.08


@pytest.mark.parametrize("method", ["retrieval", "sparse"])
def test_edits_are_met_from_the_pose_of_a_papers_method(bpy, method):
    bpy.context.scene.pose_lift.method = method
    reference = sitting(bpy)
    before, lean = heads(bpy, reference.rig), adjusting.leanings(solved(reference), ("left_forearm",))[0]
    bpy.ops.pose_lift.move_joint(joint="right_wrist", offset=(0, -0.12, 0))
    after = heads(bpy, reference.rig)
    assert (after["right_hand"] - before["right_hand"])[1] == pytest.approx(-0.12, abs=0.04)
    bpy.ops.pose_lift.flip(segment="left_forearm")
    bpy.ops.pose_lift.straighten(limb="left_leg")
    for step in (bpy.ops.pose_lift.recall, bpy.ops.pose_lift.solve):
        step()
        assert lean * adjusting.leanings(solved(reference), ("left_forearm",))[0] < 0 and not reference.problem
        assert bend(heads(bpy, reference.rig), "left", ("thigh", "shin", "foot")) < 6
    bpy.ops.pose_lift.remove_edit(all=True)
    assert solved(reference).camera.nominal_depth is not None, "the paper's own result again"


def test_a_lean_a_straight_limb_and_the_back_last_through_drags(bpy):
    reference = sitting(bpy)
    bpy.ops.pose_lift.flip(segment="left_forearm")
    bpy.ops.pose_lift.lean(segment="left_forearm", angle=radians(-35))
    bpy.ops.pose_lift.straighten(limb="right_leg")
    bpy.ops.pose_lift.curve_back(arch=radians(30), bend=0)
    drag(bpy, reference, "right_wrist", (10, 10))
    assert [edit.subject[0] for edit in said(reference)] == ["Lean", "Straight", "Back"] and not reference.problem
    assert np.degrees(np.arcsin(adjusting.leanings(solved(reference), ("left_forearm",)))) == pytest.approx(-35, abs=3)
    assert bend(heads(bpy, reference.rig), "right", ("thigh", "shin", "foot")) < 3
    assert np.allclose(back_of(record.from_text(reference.record).left), (30, 0), atol=4)


def test_a_large_drag_leaves_nothing_for_the_next_to_settle(bpy):
    reference = sitting(bpy)
    drag(bpy, reference, "left_shoulder", (80, 30))
    before = heads(bpy, reference.rig)
    drag(bpy, reference, "left_knee", (1, 0))
    assert gap(heads(bpy, reference.rig), before) < 0.008


@pytest.mark.parametrize("start", [sitting, without_picture])
@pytest.mark.parametrize(("part", "other"), [("right_hand", "right_hip"), ("left_hand", "head")])
def test_a_touch_holds_on_the_skin(bpy, start, part, other):
    reference = start(bpy)
    bpy.ops.pose_lift.touch(part=part, other=other)
    assert abs(skin_gap(reference, Touch(part, other))) < 0.01
    bpy.ops.pose_lift.curve_back(arch=radians(20), bend=0)
    assert abs(skin_gap(reference, Touch(part, other))) < 0.01 and not reference.problem


def test_a_hand_comes_to_a_knee_and_the_leg_stays(bpy, data):
    from pose_lift.benchmarks.rig_sheet import add_rigify

    rig = add_rigify()
    bpy.ops.pose_lift.import_landmarks(filepath=str(data / "cases" / "floor" / "easy.csv"))
    bpy.ops.pose_lift.solve()
    reference, before = bpy.context.scene.pose_lift.references[0], heads(bpy, rig)
    bpy.ops.pose_lift.touch(part="left_hand", other="left_knee")
    after = heads(bpy, rig)
    assert gap({name: after[name] for name in ("left_shin", "left_foot")}, before) < 0.03 and not reference.problem


def test_a_hand_on_a_knee_leaves_the_feet_hanging_from_a_high_seat(bpy):
    from pose_lift.benchmarks.panel_edits import add_box

    reference, box = sitting(bpy), add_box((0, 0.3), 1.0)
    bpy.ops.pose_lift.pin(part="seat", target=box.name)
    before = heads(bpy, reference.rig)
    bpy.ops.pose_lift.touch(part="right_hand", other="right_thigh")
    assert abs(skin_gap(reference, Touch("right_hand", "right_thigh"))) < 0.01 and not reference.problem
    assert abs((heads(bpy, reference.rig)["left_foot"] - before["left_foot"])[2]) < 0.05 < sole(reference, "left")


def reach_of_fingers(rig):
    return (rig.pose.bones["middle_3.R"].tail - rig.pose.bones["hand.R"].head).length


@pytest.mark.parametrize("start", [sitting, without_picture])
def test_a_hand_that_touches_stays_on_the_skin_as_its_shape_changes(bpy, start):
    reference, touch = start(bpy), Touch("right_hand", "right_thigh")
    bpy.ops.pose_lift.touch(part=touch.part, other=touch.other)
    for shape in ("FIST", "FLAT", "GRIP"):
        reference.right_hand.shape = shape
        assert abs(skin_gap(reference, touch)) < 0.01 and not reference.problem, shape


def test_fingers_that_were_seen_curled_stay_so_on_what_their_hand_touches(bpy):
    from pose_lift.core.body.hands import Hands
    from pose_lift.core.rigs.fingers.shapes import SHAPES, shaped
    from pose_lift.pose_lift_addon.reference import changes

    reference = sitting(bpy)
    bpy.ops.pose_lift.touch(part="right_hand", other="right_hip")
    with changes.begin(bpy.context, reference) as change:
        fist = shaped(Hands.unknown(), 1, SHAPES["fist"])
        change.show(replace(change.start, motion=replace(change.start.motion, hands=fist)))
    assert abs(skin_gap(reference, Touch("right_hand", "right_hip"))) < 0.01
    assert reach_of_fingers(reference.rig) < 0.1


@pytest.mark.parametrize("start", [sitting, without_picture])
def test_the_seat_goes_on_a_box_and_with_it_while_the_feet_stay_down(bpy, start):
    from pose_lift.benchmarks.panel_edits import add_box

    reference = start(bpy)
    box = add_box((1.5, 0.5), 0.45)
    bpy.ops.pose_lift.pin(part="seat", target=box.name)
    for height in (0.45, 0.38):
        assert abs(skin_gap(reference, Pin("seat", (*box.location.xy, height)))) < 0.01
        assert abs(sole(reference, "left")) < 0.01
        box.location += type(box.location)((0.4, 0, -0.07))
        bpy.context.view_layer.update()
    bpy.data.objects.remove(box)
    before = heads(bpy, reference.rig)
    bpy.ops.pose_lift.recall()
    assert gap(heads(bpy, reference.rig), before) < 0.01
    bpy.ops.pose_lift.remove_edit(all=True)
    assert not reference.anchors and not reference.edits


def test_a_hand_holds_on_to_another_characters_hand(bpy):
    bpy.ops.pose_lift.add_mannequin()
    other = bpy.context.object
    other.location = (1.3, -0.3, 0)
    bpy.ops.pose_lift.add_mannequin()
    bpy.context.object.location = (0, 0, 0)
    reference, theirs = without_picture(bpy), bones_of(other)["right_hand"]
    bpy.ops.pose_lift.pin(part="left_hand", target=other.name, bone=theirs.name)
    first = heads(bpy, reference.rig)["left_hand"]
    assert np.linalg.norm(first - other.matrix_world @ theirs.center) < 0.08
    other.location.z -= 0.2
    bpy.context.view_layer.update()
    assert np.linalg.norm(heads(bpy, reference.rig)["left_hand"] - other.matrix_world @ theirs.center) < 0.08
    bpy.context.scene.frame_set(20)
    before = heads(bpy, reference.rig)
    other.location.z -= 0.2
    assert gap(heads(bpy, reference.rig), before) == 0, "only the reference's own frame follows"


def test_a_pin_follows_in_a_reopened_file_but_never_chases_a_prop_that_the_hand_carries(bpy, tmp_path):
    from pose_lift.benchmarks.panel_edits import add_box

    reference = sitting(bpy)
    add_box((-0.5, -0.2), 0.95).name = "Table"
    bpy.ops.pose_lift.pin(part="right_hand", target="Table", on_top=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "pinned.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "pinned.blend"))
    reference, table = bpy.context.scene.pose_lift.references[0], bpy.data.objects["Table"]
    before = heads(bpy, reference.rig)
    table.location.z += 0.1
    assert (heads(bpy, reference.rig)["right_hand"] - before["right_hand"])[2] == pytest.approx(0.1, abs=0.01)
    carried = table.constraints.new("CHILD_OF")
    carried.target, carried.subtarget = reference.rig, bones_of(reference.rig)["right_hand"].name
    drag(bpy, reference, "right_elbow", (10, 0))
    settled = reference.record
    for _ in range(3):
        table.update_tag()
        bpy.context.view_layer.update()
    assert reference.record == settled


def test_under_a_matched_camera_hands_and_feet_are_on_the_floor_together(bpy, data):
    bpy.ops.pose_lift.add_mannequin()
    bpy.ops.pose_lift.load_reference(filepath=str(data / "cases" / "floor" / "plank.jpg"))
    bpy.ops.pose_lift.import_landmarks(filepath=str(data / "cases" / "floor" / "plank.csv"))
    bpy.ops.pose_lift.solve()
    bpy.ops.pose_lift.match_camera()
    reference = bpy.context.scene.pose_lift.references[0]
    for part in ("hand", "foot"):
        assert abs(min(skin_gap(reference, Pin(f"{side}_{part}", (0, 0, 0))) for side in ("left", "right"))) < 0.01


def test_a_part_is_put_on_the_floor_and_let_go(bpy):
    reference = sitting(bpy)
    drag(bpy, reference, "right_ankle", (-120, 260))
    assert sole(reference, "right") > 0.04
    bpy.ops.pose_lift.on_floor(part="right_foot")
    assert abs(sole(reference, "right")) < 0.01
    bpy.ops.pose_lift.on_floor(part="right_foot", rests=False)
    assert sole(reference, "right") > 0.02 and len(said(reference)) == 1


def test_without_a_picture_the_rigs_own_pose_is_the_start(bpy):
    bpy.ops.pose_lift.add_mannequin()
    rig = bpy.context.object
    forearm = bones_of(rig)["right_forearm"]
    forearm.rotation_quaternion = (0.9, 0.3, 0.2, 0.25)
    before, turn = heads(bpy, rig), forearm.rotation_quaternion.copy()
    reference = without_picture(bpy)
    assert gap(heads(bpy, rig), before) == 0 and without_picture(bpy) == reference
    bpy.ops.pose_lift.move_joint(joint="left_wrist", offset=(-0.2, -0.2, -0.1))
    bpy.ops.pose_lift.move_joint(joint="pelvis", offset=(0, 0, -0.2))
    after = heads(bpy, rig)
    assert np.allclose(after["left_hand"] - before["left_hand"], (-0.2, -0.2, -0.3), atol=0.015)
    assert np.linalg.norm(after["left_foot"] - before["left_foot"]) < 0.005 and forearm.rotation_quaternion == turn
    bpy.ops.pose_lift.move_joint(joint="right_ankle", offset=(0, 0, -0.5))
    assert heads(bpy, rig)["right_foot"][2] > before["right_foot"][2] - 0.01, "the floor is in the way"
    assert bend(after, "left") > 30
    bpy.ops.pose_lift.straighten(limb="left_arm")
    assert bend(heads(bpy, rig), "left") < 2
    with pytest.raises(RuntimeError, match="needs a picture"):
        bpy.ops.pose_lift.solve()


@pytest.mark.parametrize("is_free", [False, True])
def test_mirroring_swaps_the_sides_and_lasts(bpy, is_free):
    reference = sitting(bpy)
    reference = without_picture(bpy) if is_free else reference
    bpy.ops.pose_lift.touch(part="right_hand", other="right_hip")
    before = heads(bpy, reference.rig)
    bpy.ops.pose_lift.mirror()
    if not is_free:
        drag(bpy, reference, "head", (1, 0))
    after = heads(bpy, reference.rig)
    for one, other in (("left", "right"), ("right", "left")):
        for bone in ("hand", "foot"):
            image = (before[f"{one}_{bone}"] - before["hips"]) * (-1, 1, 1)
            assert np.linalg.norm(after[f"{other}_{bone}"] - after["hips"] - image) < 0.02
    bpy.ops.pose_lift.mirror()
    assert gap(heads(bpy, reference.rig), before) < 0.02 and not record.from_text(reference.record).adjusted


def test_edits_go_through_their_file_and_the_blend(bpy, tmp_path):
    reference = sitting(bpy)
    drag(bpy, reference, "left_wrist", (0, 40))
    bpy.ops.pose_lift.flip(segment="left_forearm")
    bpy.ops.pose_lift.touch(part="right_hand", other="right_hip")
    bpy.ops.pose_lift.pin(part="right_foot", at=(0.6, -0.4, 0.5))
    bpy.ops.pose_lift.solve()
    before, made = heads(bpy, reference.rig), said(reference)
    bpy.ops.pose_lift.save_edits(filepath=str(tmp_path / "kick"))
    saved = read_edits(tmp_path / "kick.json")
    assert isinstance(saved[0], MarkerAt) and saved[-3:] == made
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "kick.blend"))

    bpy.ops.wm.read_homefile(use_empty=True)
    reference = sitting(bpy)
    bpy.ops.pose_lift.load_edits(filepath=str(tmp_path / "kick.json"))
    assert gap(heads(bpy, reference.rig), before) < 0.03
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "kick.blend"))
    assert said(bpy.context.scene.pose_lift.references[0]) == made


def test_the_manuals_script_runs(bpy):
    page = (EXAMPLES.parent / "docs" / "fix-a-pose.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0])
    (reference,) = bpy.context.scene.pose_lift.references
    assert [str(edit) for edit in said(reference)] == ["seat pinned", "right_hand on right_knee"]
    assert not reference.problem and abs(skin_gap(reference, Pin("seat", (0, 0.4, 0.45)))) < 0.01


def test_a_stored_pin_and_touch_open_and_hold(bpy):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "fixtures" / "panel-pinned.blend"))
    (reference,) = bpy.context.scene.pose_lift.references
    assert [str(edit) for edit in said(reference)] == ["seat pinned", "left_hand on left_knee"]
    stored = heads(bpy, reference.rig)
    bpy.ops.pose_lift.recall()
    assert gap(before := heads(bpy, reference.rig), stored) < 0.01
    bpy.data.objects["Box"].location.x += 0.5
    assert (
        gap({name: at - (0.5, 0, 0) for name, at in heads(bpy, reference.rig).items() if name != "root"}, before)
        < 0.005
    )


def test_a_still_takes_only_its_own_frames_edits(bpy, tmp_path):
    reference = sitting(bpy)
    listed = [{"frame": 40, "towards": "left_forearm"}, {"straight": "left_leg"}, {"touch": ["left_hand", "head"]}]
    (tmp_path / "edits.json").write_text(json.dumps({"version": 1, "edits": listed}))
    bpy.ops.pose_lift.load_edits(filepath=str(tmp_path / "edits.json"))
    assert said(reference) == (Straight("left_leg"), Touch("left_hand", "head"))
    bpy.ops.pose_lift.flip(segment="left_thigh")
    bpy.ops.pose_lift.swap_sides(part="LEGS")
    assert [edit.subject[1] for edit in said(reference)] == ["right_leg", "left_hand", "right_thigh"]
    assert isinstance(said(reference)[-1], Flip)


def test_an_edit_that_cannot_be_met_is_named(bpy):
    reference = sitting(bpy)
    bpy.ops.pose_lift.pin(part="left_hand", at=(0, 0, 4))
    assert "left hand pinned" in reference.problem.lower()
    bpy.ops.pose_lift.remove_edit(index=0)
    assert not reference.problem


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("touch", {"part": "left_paw", "other": "head"}, "unknown part"),
        ("touch", {"part": "seat", "other": "left_hip"}, "one bone"),
        ("pin", {"part": "seat", "target": "Chair"}, "no object named"),
        ("pin", {"part": "seat", "target": "Mannequin"}, "use Touch"),
        ("pin", {"part": "seat", "at": (1e9, 0, 0)}, "runs from"),
        ("move_joint", {"joint": "nose"}, "unknown joint"),
        ("move_joint", {"joint": "head", "offset": (0, 50, 0)}, "at most"),
        ("straighten", {"limb": "tail"}, "unknown limb"),
        ("remove_edit", {"index": 3}, "no edit 3"),
        ("load_edits", {"filepath": __file__}, "test_panel_handles.py"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(bpy, name, given, message):
    reference = sitting(bpy)
    before = heads(bpy, reference.rig), reference.record
    with pytest.raises(RuntimeError, match=message) as refusal:
        getattr(bpy.ops.pose_lift, name)(**given)
    assert "Traceback" not in str(refusal.value) and not (reference.edits or reference.anchors)
    assert gap(heads(bpy, reference.rig), before[0]) == 0 and reference.record == before[1]


def test_other_poses_stay_on_show_until_the_pose_changes(bpy):
    from pose_lift.pose_lift_addon.reference import other_poses

    reference = sitting(bpy)
    before = heads(bpy, reference.rig)
    bpy.ops.pose_lift.alternative(step=0)
    assert gap(heads(bpy, reference.rig), before) == 0 and len(other_poses.on_show(reference)) == 5
    bpy.ops.pose_lift.alternative(step=1)
    assert gap(heads(bpy, reference.rig), before) > 0.08 and len(other_poses.on_show(reference)) == 5
    drag(bpy, reference, "head", (2, 0))
    assert not other_poses.on_show(reference)
