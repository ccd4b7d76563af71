"""The panel's geometry and edits, without Blender."""

import os
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from poses import photograph, random_motion, stepping

from pose_lift.core import child
from pose_lift.core.body import rotations
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.body.solution import Solution
from pose_lift.core.body.vocabulary import LANDMARK_NAMES, MAIN_LANDMARKS
from pose_lift.core.errors import InputError
from pose_lift.core.io.orientation import turned_size, upright, uprighting
from pose_lift.core.posing import adjusting, guide, handles, picture, record, staging
from pose_lift.core.storage import read_archive


def seen(motion, azimuth=40.0):
    return Solution(motion, photograph(motion, azimuth=azimuth)[1])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_turn_as_pillow_turns_them(orientation):
    stored = np.arange(24, dtype=np.uint8).reshape(4, 6)
    image = Image.fromarray(stored)
    image.getexif()[0x0112] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert np.array_equal(upright(stored, orientation), expected)
    size = turned_size((6, 4), orientation)
    to_stored = picture.plane(size, np.eye(3, 2) @ uprighting(orientation).T, np.array([3, -2, 0]))
    x, y, _ = picture.mapped(to_stored, (1.5, 0.5))
    assert stored[int(-y), int(x)] == expected[0, 1]


def test_crops_walk_over_a_contact_sheet_and_stay_inside_it():
    cells = [(0, 0, 100, 200)]
    for _ in range(6):
        cells.append(tuple(picture.next_cell(cells[-1], (300, 400))))
    assert [cell[:2] for cell in cells[1:]] == [(100, 0), (200, 0), (0, 200), (100, 200), (200, 200), (200, 200)]
    assert tuple(picture.with_corner(cells[0], 2, (999, 50), (300, 400))) == (0, 0, 300, 50)
    assert tuple(picture.with_corner(cells[0], 0, (150, 50), (300, 400))) == cells[0]


def test_the_guide_asks_for_known_landmarks():
    assert set(guide.picking_order(())) == set(MAIN_LANDMARKS)
    assert set(guide.DIAGRAM) <= set(LANDMARK_NAMES)


@given(st.integers(0, 999), st.floats(-3, 3), st.sampled_from(["FLOOR", "HIPS"]))
def test_staging_moves_the_camera_with_the_pose(seed, turn, support):
    solution, current = seen(random_motion(1, seed)), random_motion(1, seed + 1)
    staged = staging.stage(solution, current, turn, support)
    assert np.allclose(staged.joints_in_view(), solution.joints_in_view(), atol=1e-5)
    assert np.allclose(staged.motion.root[0, :2], current.root[0, :2])
    gap = lowest_height(staged.motion)[0] if support == "FLOOR" else staged.motion.root[0, 2] - current.root[0, 2]
    assert abs(gap) < 1e-5


def test_a_pose_turns_to_its_viewer():
    solution, viewer = seen(stepping(1)), np.array([0.6, 0.8, 0.0])
    staged = staging.stage(solution, solution.motion, staging.turn_to_face(solution, viewer), "HIPS")
    assert np.allclose(rotations.normalised(-staged.camera.rotation[0, 2, :2]), viewer[:2], atol=1e-4)


def test_planted_feet_stay_and_a_lifted_one_goes():
    march, feet = stepping(30), ("left_ankle", "left_toe", "right_ankle", "right_toe")
    standing, crouching = march[10], march[10]
    for side, spread in (("left", -0.15), ("right", 0.15)):
        crouching.wxyz[:, BONE_INDEX[f"{side}_thigh"]] = rotations.from_rotvec(np.array([-0.8, spread, 0]))
        crouching.wxyz[:, BONE_INDEX[f"{side}_shin"]] = rotations.from_rotvec(np.array([1.5, 0, 0]))
    staged = staging.stage(seen(crouching), standing, 0.2, "FEET").motion
    assert np.abs(staged.joints(feet) - standing.joints(feet)).max() < 0.002
    assert staged.root[0, 2] < standing.root[0, 2] - 0.15
    moved = (staging.stage(seen(march[3]), standing, 0, "FEET").motion.joints(feet) - standing.joints(feet))[0]
    assert moved[0, 2] > 0.15 and np.abs(moved[2:]).max() < 0.002


def test_an_adjustment_is_told_from_another_pose():
    pose = random_motion(1)
    assert adjusting.adjustments(pose, pose) == frozenset()
    assert adjusting.adjustments(pose, adjusting.rolled(pose, {"head": 0.05})) == {"head"}
    assert adjusting.adjustments(pose, replace(pose, root=pose.root + 0.1)) == {adjusting.HEIGHT}
    assert adjusting.adjustments(pose, random_motion(1, seed=1)) is None


def test_a_record_survives_as_text():
    solution = seen(random_motion(1))
    text = record.Record(
        solution, solution.motion, {"head": 0.5}, frozenset({"head"}), {"head": (1, 2, 3, 4)}, {}, (0, -1, 0)
    ).to_text()
    assert record.from_text(text).to_text() == text
    assert record.from_text("") is None and record.from_text('{"version": 99}') is None


def test_a_foreshortened_segment_can_still_be_flipped():
    solution = seen(stepping(1))
    points = dict(zip(MAIN_LANDMARKS, solution.camera.project(solution.motion.marks(MAIN_LANDMARKS))[0], strict=True))
    points["left_wrist"] = points["left_elbow"] + 2
    placed = {name: (*point, 1) for name, point in points.items()}
    found = handles.lay_out(placed, MAIN_LANDMARKS, solution, {}, dict.fromkeys(handles.ROLLS, 0), np.eye(3))
    flip = next(each for each in found if each.name == "left_forearm")
    assert handles.nearest(found, flip.at) is flip and np.hypot(*(flip.at - points["left_elbow"])) > 14
    assert handles.nearest(found, (-500, -500)) is None


def result_of(steps):
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def test_a_child_gives_its_result_or_its_error(tmp_path):
    assert result_of(child.watch(child.Call(os.getpid))) != os.getpid()
    with pytest.raises(InputError, match="absent"):
        result_of(child.watch(child.Call(read_archive, (tmp_path / "absent.npz",))))


def test_a_warm_child_serves_the_next_call_until_it_is_closed():
    def pid():
        return result_of(child.watch(child.Call(os.getpid), keep_warm=True))

    first = pid()
    assert pid() == first != result_of(child.watch(child.Call(os.getpid)))
    child.close_warm_child()
    assert pid() != first
    child.close_warm_child()


def test_closing_stops_the_child():
    steps = child.watch(child.Call(time.sleep, (600,)))
    next(steps)
    process = steps.gi_frame.f_locals["child"].process
    steps.close()
    assert process.poll() is not None
