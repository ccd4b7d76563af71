"""The fingers' markers in the panel: solving from them, dragging them, and close-ups of a hand."""

from dataclasses import replace

import numpy as np
import pytest
from finger_rigs import finger_bases, holding
from rigs import keys_of
from sittings import drag, gap, heads, sitting
from test_panel_shapes import reach

from pose_lift.core.body.hand_skeleton import HAND_MARKS
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.posing import hand_handles, record
from pose_lift.core.rigs.fingers.shapes import SHAPES

BOTH = (*MAIN_LANDMARKS, *HAND_MARKS["left"], *HAND_MARKS["right"])
FLAT = 0.18
"""In metres, from the mannequin's wrist to the tip of its straight middle finger."""


def solution_of(reference):
    return record.from_text(reference.record).solution


def with_fingers(bpy, left="fist", right="flat", names=BOTH):
    """The example's pose, marked again with these hands."""
    from pose_lift.pose_lift_addon.reference import markers

    reference = sitting(bpy)
    solution = solution_of(reference)
    points = solution.camera.project(replace(solution.motion, hands=holding(left, right).hands).marks(names))
    markers.write(reference, Landmarks.from_points(names, points), keep_moved=False)
    return reference


def fitted(reference, name):
    solution = solution_of(reference)
    return solution.camera.project(solution.motion.marks((name,)))[0, 0]


def test_markers_pose_the_fingers_and_are_saved_with_the_pose(addon, tmp_path):
    reference = with_fingers(addon)
    addon.ops.pose_lift.solve()
    assert reach(addon, reference.rig, "L") < 0.5 * FLAT < 0.9 * FLAT < reach(addon, reference.rig, "R")
    addon.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    addon.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    reference = addon.context.scene.pose_lift.references[0]
    reference.left_hand.curl = -1
    assert reach(addon, reference.rig, "L") > 0.9 * FLAT
    reference.left_hand.curl = 0
    assert reach(addon, reference.rig, "L") < 0.5 * FLAT and not reference.left_hand.kept


def test_dragging_the_body_leaves_the_fingers_and_a_wrist_takes_its_markers_along(addon):
    reference = with_fingers(addon, "grip", "point")
    addon.ops.pose_lift.solve()
    before, tip = finger_bases(reference.rig, "index"), np.array(reference.markers["left_index_4"].co)
    drag(addon, reference, "left_ankle", (25, -15))
    np.testing.assert_allclose(finger_bases(reference.rig, "index"), before, atol=0.02)
    drag(addon, reference, "left_wrist", (0, -30))
    assert np.hypot(*(reference.markers["left_index_4"].co - tip)) > 20
    assert np.hypot(*(fitted(reference, "left_index_4") - reference.markers["left_index_4"].co)) < 8
    np.testing.assert_allclose(finger_bases(reference.rig, "index"), before, atol=0.2)


def test_dragging_a_fingertip_bends_that_finger(addon):
    reference = with_fingers(addon, "flat", "flat")
    addon.ops.pose_lift.solve()
    body, solution = heads(addon, reference.rig), solution_of(reference)
    aim = solution.camera.project(replace(solution.motion, hands=holding("grip").hands).marks(("left_index_4",)))[0, 0]
    step = aim - reference.markers["left_index_4"].co
    drag(addon, reference, "left_index_4", step)
    assert np.hypot(*(fitted(reference, "left_index_4") - aim)) < 0.3 * np.hypot(*step)
    assert reach(addon, reference.rig, "L", "index") < 0.85 * FLAT < reach(addon, reference.rig, "L", "ring")
    assert gap(heads(addon, reference.rig), body) < 0.002


def test_a_hand_with_no_markers_gets_them_one_by_one(addon):
    from pose_lift.pose_lift_addon.reference import changes, markers

    reference = sitting(addon)
    addon.ops.pose_lift.zoom_to_hand(side="LEFT")
    solution = solution_of(reference)
    for scale, count in ((1, 0), (20, 20)):
        shown = hand_handles.lay_out({}, solution, reference.zoomed_hand, np.diag([scale, scale, 1.0]), 1)
        assert sum(len(hand.handles) for hand in shown) == count
    tips = tuple(f"left_{finger}_4" for finger in ("index", "middle", "ring", "pinky"))
    aims = solution.camera.project(replace(solution.motion, hands=holding("fist").hands).marks(tips))[0]
    for name, aim in zip(tips, aims, strict=True):
        with changes.begin(addon.context, reference) as change:
            markers.move(reference, name, aim)
            change.follow()
    for _ in ("dragged", "solved afresh"):
        assert max(np.hypot(*(fitted(reference, name) - aim)) for name, aim in zip(tips, aims, strict=True)) < 4
        assert reach(addon, reference.rig, "L") < 0.9 * FLAT < reach(addon, reference.rig, "R")
        addon.ops.pose_lift.solve()


def test_the_switch_leaves_the_fingers_out(addon):
    reference = with_fingers(addon)
    addon.context.scene.pose_lift.use_fingers = False
    addon.ops.pose_lift.solve()
    assert reach(addon, reference.rig, "L") > 0.9 * FLAT and solution_of(reference).motion.hands is None
    addon.context.scene.pose_lift.use_fingers = True
    assert reach(addon, reference.rig, "L") < 0.5 * FLAT


def test_a_close_up_poses_only_that_hand(addon):
    reference = with_fingers(addon, names=HAND_MARKS["left"])
    rig = reference.rig
    others = [bone for bone in rig.pose.bones if not (bone.name[-3].isdigit() and bone.name.endswith("L"))]
    before = np.array([bone.matrix_basis for bone in others])
    addon.context.scene.tool_settings.use_keyframe_insert_auto = True
    addon.ops.pose_lift.solve()
    drag(addon, reference, "left_thumb_4", (2, 2))
    assert reach(addon, rig, "L") < 0.5 * FLAT and (np.array([bone.matrix_basis for bone in others]) == before).all()
    assert len({path for path, _ in keys_of(rig.animation_data.action)}) == 15
    with pytest.raises(RuntimeError, match="only a hand"):
        addon.ops.pose_lift.match_camera()
    addon.ops.pose_lift.mirror()
    assert reach(addon, rig, "R") < 0.5 * FLAT


def test_detect_finds_a_hand_alone_and_spares_a_posed_finger(addon, data):
    from pose_lift.core.detection.mediapipe.models import unavailable

    if reason := unavailable():
        pytest.skip(reason)
    addon.ops.pose_lift.add_mannequin()
    rig = addon.context.object
    for side in "LR":
        rig.pose.bones[f"pinky_2.{side}"].rotation_quaternion = (0.8, 0.6, 0, 0)
    body, pinkies, rings = heads(addon, rig), finger_bases(rig, "pinky"), finger_bases(rig, "ring")
    addon.ops.pose_lift.load_reference(filepath=str(data / "samples" / "hands" / "onehand10k" / "784.jpg"))
    addon.ops.pose_lift.detect()
    reference = addon.context.scene.pose_lift.references[0]
    assert gap(heads(addon, rig), body) == 0 and reference.left_hand.kept + reference.right_hand.kept == 1
    assert (finger_bases(rig, "pinky") == pinkies).all() and not np.allclose(finger_bases(rig, "ring"), rings)


def closing_clip(bpy, path, names):
    """Keys 40 frames of the example's pose, in which the left hand closes."""
    from pose_lift.core.io.landmarks.csv_writer import write_landmarks

    solution = solution_of(reference := sitting(bpy))[np.zeros(40, int)]
    hands = holding(np.linspace(SHAPES["flat"], SHAPES["fist"], 40), "point").hands
    points = solution.camera.project(replace(solution.motion, hands=hands).marks(names))
    write_landmarks(path, Landmarks.from_points(names, points, fps=24, image_size=tuple(reference.size)))
    bpy.ops.pose_lift.remove_reference()
    assert bpy.ops.pose_lift.key_file(filepath=str(path)) == {"FINISHED"}
    return bpy.context.scene.pose_lift.references[-1]


def played(bpy, rig, frames, finger="middle"):
    reaches = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        reaches.append(reach(bpy, rig, "L", finger))
    return np.array(reaches)


def test_a_clips_fingers_are_keyed_and_corrected(addon, tmp_path):
    reference = closing_clip(addon, tmp_path / "closing.csv", BOTH)
    first, last = played(addon, reference.rig, (1, 40))
    assert last < 0.6 * FLAT < 0.9 * FLAT < first
    before = played(addon, reference.rig, (38, 3), "index")
    solution = solution_of(reference)
    aim = solution.camera.project(replace(solution.motion, hands=holding("grip").hands).marks(("left_index_4",)))[0, 0]
    drag(addon, reference, "left_index_4", aim - reference.markers["left_index_4"].co)
    after = played(addon, reference.rig, (38, 3), "index")
    assert after[0] == pytest.approx(before[0], abs=1e-4) and after[1] < before[1] - 0.01
    reference.left_hand.shape = "FIST"
    assert played(addon, reference.rig, (20, 3))[1] < 0.5 * FLAT


def test_the_switch_leaves_a_clips_fingers_out(addon, tmp_path):
    addon.context.scene.pose_lift.use_fingers = False
    rig = closing_clip(addon, tmp_path / "closing.csv", BOTH).rig
    assert not any("index" in path for path, _ in keys_of(rig.animation_data.action))


def test_a_clip_of_a_hand_alone_keys_only_its_fingers(addon, tmp_path):
    reference = closing_clip(addon, tmp_path / "hand.csv", HAND_MARKS["left"])
    first, last = played(addon, reference.rig, (1, 40))
    body = heads(addon, reference.rig)
    drag(addon, reference, "left_thumb_4", (3, 3))
    assert last < 0.6 * FLAT < 0.9 * FLAT < first and gap(heads(addon, reference.rig), body) == 0
    assert len({path for path, _ in keys_of(reference.rig.animation_data.action)}) == 15
