"""Posing with no picture, the rules between edits, and the handles on a figure."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_lift.core.body import rotations
from pose_lift.core.body.edits import Back, Depth, Flip, Lean, OnFloor, Pin, Straight, Touch
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import lowest_height, support_heights
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.editing.checking import back_of
from pose_lift.core.posing import figure, handles
from pose_lift.core.posing.edit_rules import other_side, with_edit
from pose_lift.core.posing.reaching import Reach, mirrored_in_place

STANDING = Motion.rest()
STANDING.root[:, 2] -= lowest_height(STANDING)
REACH = Reach(STANDING, support_heights(STANDING)[0] < figure.RESTS_WITHIN)
FEET = ("left_heel", "left_toe", "right_heel", "right_toe")
FIGURE = figure.Figure(STANDING, support_heights(STANDING)[0], np.eye(4))
directions = st.tuples(*[st.floats(-1, 1)] * 3).map(np.array).filter(lambda vector: np.linalg.norm(vector) > 0.1)


def shifts(motion, names):
    return np.linalg.norm(motion.joints(names) - STANDING.joints(names), axis=-1)[0]


def sight(distance=4.0, is_perspective=True):
    """From the front, with 200 pixels to a metre at the figure."""
    depth = np.array([0, 1, 0, distance])
    rows = np.array([[200, 0, 0, 0], [0, 0, 200, -180], [0, 0.1, 0, 0.1 * distance - 1], [0, 0, 0, 1.0]])
    if is_perspective:
        rows[2], rows[3] = (depth - (0, 0, 0, 0.2)) / distance, depth / distance
    return figure.Viewport(rows)


@given(directions, st.floats(0.15, 0.55))
def test_a_wrist_within_reach_arrives_and_only_its_arm_moves(direction, distance):
    target = STANDING.joints(("left_shoulder",))[0, 0] + rotations.normalised(np.add(direction, (1.1, 0, 0))) * distance
    motion = REACH.joint_to("left_wrist", target)
    assert np.linalg.norm(motion.joints(("left_wrist",))[0, 0] - target) < 1e-3
    assert shifts(motion, ("head", "right_wrist", "left_shoulder", *FEET)).max() < 1e-6


@given(directions)
def test_a_wrist_beyond_reach_leans_the_body_on_its_feet(direction):
    way = rotations.normalised(direction * (1, 1, 0.3) + (1.1, 0, 0))
    target = STANDING.joints(("left_shoulder",))[0, 0] + way * 0.72
    motion = REACH.joint_to("left_wrist", target)
    assert np.linalg.norm(motion.joints(("left_wrist",))[0, 0] - target) < 0.03
    assert shifts(motion, ("chest",))[0] > 0.02 and shifts(motion, FEET).max() < 0.01


def test_hips_that_sink_bend_the_knees_forwards_and_a_lifted_foot_lets_go():
    squat = REACH.joint_to("pelvis", STANDING.root[0] + (0, 0.1, -0.3))
    assert shifts(squat, FEET).max() < 1e-4 and (squat.joints(("left_knee", "right_knee"))[0, :, 1] < -0.2).all()
    step = REACH.joint_to("left_ankle", STANDING.joints(("left_ankle",))[0, 0] + (0, -0.2, 0.3))
    assert (shifts(step, FEET) > 0.1).tolist() == [True, True, False, False]


def test_a_locked_limb_keeps_its_bend():
    locked = Reach(STANDING, REACH.resting, frozenset({"left_upper_arm", "left_forearm", "left_hand"}))
    motion = locked.joint_to("left_wrist", STANDING.joints(("left_wrist",))[0, 0] + (0, -0.1, 0))
    arm = [BONE_INDEX[name] for name in locked.locked]
    assert np.allclose(motion.wxyz[0, arm], STANDING.wxyz[0, arm]) and shifts(motion, ("left_wrist",))[0] > 0.08


@given(st.floats(-60, 60), st.floats(-40, 40))
def test_the_back_takes_its_curve_over_the_feet(arch, bend):
    motion = REACH.curved(Back(arch, bend))
    assert np.allclose(back_of(motion)[0], (arch, bend), atol=0.01)
    assert shifts(motion, ("chest",))[0] < 0.12 and shifts(motion, FEET).max() < 0.002


def test_a_mirror_image_stays_on_its_spot_and_mirrors_back():
    pose = REACH.joint_to("left_ankle", np.array([0.4, -0.3, 0.4])).moved(np.eye(3), np.array([3.0, 1, 0]))
    image = mirrored_in_place(pose)
    assert abs(image.root[0, 0] - 3) < 0.4 and image.joints(("right_ankle",))[0, 0, 2] == pytest.approx(0.4, abs=1e-3)
    assert np.allclose(mirrored_in_place(image).joints(), pose.joints(), atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "stays"),
    [
        (Flip("left_forearm", True), Depth("left_wrist", 0.1), False),
        (Depth("left_wrist", 0.1), Lean("left_forearm", 20), False),
        (Flip("left_forearm", True), Depth("left_elbow", 0.1), True),
        (Straight("left_arm"), Depth("left_elbow", 0.1), False),
        (Straight("left_arm"), Depth("left_wrist", 0.1), True),
        (Touch("left_hand", "left_hip"), Touch("left_hand", "head"), False),
        (Touch("left_hand", "left_hip"), Pin("left_hand", (0, 0, 1)), False),
        (Touch("left_hand", "left_hip"), Touch("right_hand", "left_hip"), True),
        (Touch("left_foot", "right_shin"), OnFloor("left_foot"), True),
        (Depth("left_wrist", 0.1), Touch("left_hand", "left_hip"), False),
        (Pin("seat", (0, 0, 1)), OnFloor("seat"), False),
        (Pin("seat", (0, 0, 1)), OnFloor("left_foot"), True),
        (Back(10), Back(0, 5), False),
    ],
)
def test_a_new_edit_overrules_only_what_it_contradicts(old, new, stays):
    assert with_edit([old], new) == (old, new)[not stays :]


def test_edits_change_sides():
    assert other_side(Touch("left_hand", "right_knee", (1, 2, 3))) == Touch("right_hand", "left_knee", (-1, 2, 3))
    assert other_side(Back(10, 5)) == Back(10, -5) and other_side(Flip("hips", True)) == Flip("hips", False)


@given(st.booleans(), st.tuples(st.floats(-200, 200), st.floats(-200, 200)).map(np.array))
def test_a_step_on_the_screen_and_its_ray_arrive_under_the_mouse(is_perspective, pixels):
    view, point = sight(is_perspective=is_perspective), np.array([0.3, -0.4, 1.2])
    step, mouse = view.step(point, pixels), view.pixels(point) + pixels
    assert np.allclose(view.pixels(point + step), mouse, atol=1e-6) and abs(step[1]) < 1e-9
    assert np.allclose(view.slopes(point) @ step, pixels, atol=1e-6)
    origin, direction = view.ray(mouse)
    assert direction[1] > 0 and np.allclose(np.cross(point + step - origin, direction), 0, atol=1e-6)


def test_handles_show_what_holds_and_the_rest_only_near_the_mouse():
    said = [Touch("left_hand", "left_hip"), OnFloor("right_foot", False)]
    found = figure.lay_out(FIGURE, sight(), said, figure.JOINTS, 1)
    assert {handle.key for handle in found if handle.value} == {("joint", "left_wrist"), ("floor", "left_foot")}
    wrist = sight().pixels(FIGURE.grips["right_wrist"])
    assert handles.near(found, wrist) == {("joint", "right_wrist"), ("joint", "right_elbow")}


def test_a_ray_meets_the_skin_but_not_the_dragged_limb():
    chest, arm = (sight().ray(sight().pixels(FIGURE.middle(part))) for part in ("chest", "left_forearm"))
    assert -0.16 < FIGURE.skin_under(*chest, "left_hand")[1] < -0.08
    assert FIGURE.skin_under(*arm, "left_hand") is None and FIGURE.skin_under(*arm, "right_hand") is not None
