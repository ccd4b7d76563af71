"""Several pictures of a pose."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph
from takes import dance, degrees_between, error, reaching

from pose_lift import api
from pose_lift.core.body.edits import Depth, MarkerAt, Straight
from pose_lift.core.body.hand_skeleton import HAND_MARKS
from pose_lift.core.body.landmarks import KNOWN_NAMES
from pose_lift.core.body.limbs import ARM_PARTS, EVERYTHING, LEG_PARTS
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.body.skeleton import BONE_INDEX
from pose_lift.core.body.swapping import exchanged
from pose_lift.core.body.views import relative_to, through
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS, both_sides
from pose_lift.core.views.evidence import hidden

POSES = dance()[100::130]
(FRONT, CAMERA), (SIDE, SIDE_CAMERA), (BACK, _) = (photograph(POSES, azimuth=each) for each in (15, 95, 220))


def lifted(first, *views, **hints):
    return api.lift(first, api.LiftOptions(hints=api.Hints(**hints), views=tuple(map(api.View, views))))


def test_each_row_has_its_own_cameras_and_half_the_error():
    mixed = api.Landmarks.concatenate([SIDE[:6], photograph(POSES[6:], azimuth=-60, distance=9)[0]])
    found = lifted(FRONT, replace(mixed, frames=FRONT.frames))
    assert error(found.solution, POSES) < error(api.solve(FRONT), POSES) / 2 and not found.notes
    true = relative_to(SIDE_CAMERA, CAMERA).rotation
    assert np.mean([degrees_between(found.views[1].camera.rotation[row], true[row]) for row in range(6)]) < 6
    assert np.abs(lowest_height(found.solution.motion)).max() < 0.002 and found.solution.contacts.any(1).all()


def test_a_marker_may_be_in_one_view_only():
    wrists = [np.array([[name == f"{side}_wrist" for name in MAIN_LANDMARKS]]) for side in ("left", "right")]
    assert error(lifted(hidden(FRONT, wrists[0]), hidden(SIDE, wrists[1])).solution, POSES) < 22


def test_a_sheet_that_is_orthographic_and_a_little_off_gives_a_compromise():
    front, side = (photograph(POSES, azimuth=each, elevation=0, distance=500)[0] for each in (0, 90))
    sloppy = replace(side, points=side.points * 0.6 + np.random.default_rng(0).normal(0, 4, side.points.shape))
    found = lifted(replace(front, image_size=None), replace(sloppy, image_size=None))
    assert error(found.solution, POSES) < 22 and not found.notes


def test_exchanged_legs_and_a_wrong_arm_are_outvoted():
    astray = replace(BACK, points=BACK.points + np.equal(MAIN_LANDMARKS, "left_wrist")[:, None] * (90, -110))
    assert error(lifted(FRONT, SIDE, astray).solution, POSES) < 14
    found = lifted(FRONT, SIDE, exchanged(BACK, LEG_PARTS))
    assert error(found.solution, POSES) < 14 and "view 3 has left for right in rows" in found.notes[0]


def test_a_picture_of_another_pose_is_refused_or_among_many_left_out():
    other = photograph(reaching(), azimuth=95)[0]
    with pytest.raises(api.InputError, match=r"^view 2: it does not show the same pose as view 1"):
        lifted(FRONT[0], other)
    with pytest.raises(api.InputError, match=r"^view 1: it does not show the same pose as view 2, view 3"):
        lifted(other, FRONT[0], BACK[0])
    found = lifted(FRONT, replace(api.Landmarks.concatenate([other, SIDE[1:]]), frames=FRONT.frames))
    assert found.notes == ("view 2 shows another pose in row 1, and was left out there",)
    np.testing.assert_allclose(found.solution.motion[0].joints(), api.solve(FRONT[0]).motion.joints(), atol=1e-4)


def test_rows_go_together_by_their_numbers_or_are_counted():
    found = lifted(FRONT, SIDE[2:])
    assert "fewer than 5 landmarks in rows 1, 2," in found.notes[0] and error(found.solution[2:], POSES[2:]) < 16
    with pytest.raises(api.InputError, match="view 2: it has 1 pictures"):
        lifted(FRONT, SIDE[0])


def test_edits_and_hints_refer_to_the_first_view():
    without = hidden(SIDE[3], np.isin([MAIN_LANDMARKS], ("left_wrist", "right_wrist")))
    edits = (Depth("left_wrist", -0.3), Straight("right_leg"), MarkerAt("right_wrist", (800.0, 400.0)))
    found = lifted(FRONT[3], without, edits=edits, focal=2000.0)
    joints, solution = dict(zip(api.JOINT_NAMES, found.joints()[0], strict=True)), found.solution
    assert joints["left_wrist"][2] - joints["pelvis"][2] == pytest.approx(-0.3, abs=0.02)
    assert solution.motion.wxyz[0, BONE_INDEX["right_shin"], 0] > 0.999 and solution.camera.focal == pytest.approx(
        2000, 1e-3
    )
    assert np.abs(solution.camera.project(solution.motion.marks(("right_wrist",))) - (800, 400)).max() < 25
    seen = through(found.views[1].camera, solution.camera).project(solution.motion.marks(("head",)))
    assert np.abs(seen - SIDE[3].named(("head",)).points).max() < 20


def test_the_papers_methods_take_one_view():
    with pytest.raises(api.InputError, match="several views need"):
        api.lift(FRONT, api.LiftOptions(method="sparse", views=(api.View(SIDE),)))


def with_both_hands():
    names = (*HAND_MARKS["left"], *HAND_MARKS["right"])
    random = np.random.default_rng(0)
    hands = api.Landmarks.from_points(names, random.uniform(1, 500, (3, len(names), 2)))
    return replace(hands, hand_depths=random.normal(size=(3, 2, 21)))


def test_exchanged_arms_take_their_hands_depths_along():
    seen = with_both_hands()
    found = exchanged(seen, ARM_PARTS, np.array([False, True, False]))
    assert (found.hand("left").points[1] == seen.hand("right").points[1]).all()
    assert (found.hand_depths[1] == seen.hand_depths[1, ::-1]).all()
    assert (found.hand_depths[::2] == seen.hand_depths[::2]).all()
    assert (exchanged(seen, ARM_PARTS).hand_depths == seen.hand_depths[:, ::-1]).all()
    assert (exchanged(seen, LEG_PARTS).hand_depths == seen.hand_depths).all()


def test_the_only_hand_that_was_found_goes_back_with_its_arm():
    seen = photograph(POSES, (*MAIN_LANDMARKS, *HAND_MARKS["left"]), azimuth=220)[0]
    found = lifted(FRONT, SIDE, exchanged(seen, ARM_PARTS).without_unseen())
    assert found.solution.motion.hands.known.mean(0).tolist() == [1, 0]
    assert found.views[2].landmarks.hand("left").points == pytest.approx(seen.hand("left").points)


def test_every_landmark_that_has_a_side_can_change_it():
    assert set(both_sides(*EVERYTHING)) == {name for name in KNOWN_NAMES if name.startswith(("left_", "right_"))}


def test_people_with_and_without_depths_of_hands_can_be_joined():
    seen = with_both_hands()
    plain = replace(seen, hand_depths=None)
    joined = api.Landmarks.concatenate([seen, plain])
    assert (joined.hand_depths[:3] == seen.hand_depths).all() and not joined.hand_depths[3:].any()
    assert (api.Landmarks.concatenate([plain, seen]).hand_depths[3:] == seen.hand_depths).all()
