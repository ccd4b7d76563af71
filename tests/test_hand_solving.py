from dataclasses import replace

import numpy as np
import pytest
from hands import OPEN, aligned_mm, hidden, holding, opening_and_closing, photographed, some_hands

from pose_lift.core.body import rotations
from pose_lift.core.body.edits import OnFloor
from pose_lift.core.body.hand_skeleton import ANGLE_LIMITS, HAND_MARKS, RELAXED_ANGLES, to_angles
from pose_lift.core.body.skeleton import ARMS
from pose_lift.core.body.solution import Hints, Solution
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.errors import InputError
from pose_lift.core.hands.solve import with_hands
from pose_lift.core.lifting import solve

LEFT, RIGHT = HAND_MARKS.values()
WRISTS = ARMS[:, 2]


def without_hands(motion):
    wxyz = motion.wxyz.copy()
    wxyz[:, WRISTS] = rotations.IDENTITY_WXYZ
    return replace(motion, wxyz=wxyz, hands=None)


def degrees_from_relaxed(motion):
    return np.degrees(np.abs(to_angles(motion.hands.wxyz) - RELAXED_ANGLES)).max(-1)


def test_fingers_and_wrists_are_found_on_both_sides():
    true = some_hands(40)
    found = with_hands(without_hands(true), [photographed(true, np.linspace(-1, 1, 40), 0.002)])
    assert (aligned_mm(found.hand_points(), true.hand_points()).mean(0) < 5).all()
    assert np.degrees(rotations.angle_between(found.wxyz[:, WRISTS], true.wxyz[:, WRISTS])).mean() < 8


def test_fingers_change_nothing_of_the_body_but_its_wrists():
    landmarks = photographed(some_hands(3))[0]
    body, whole = solve(landmarks.body()), solve(landmarks)
    assert body.motion.hands is None
    assert np.array_equal(whole.joints_in_view(), body.joints_in_view())
    assert np.array_equal(solve(landmarks, Hints(fingers=False)).motion.wxyz, body.motion.wxyz)
    assert solve(hidden(landmarks, LEFT + RIGHT)).motion.hands is None


@pytest.mark.parametrize("method", ["network", "sparse"])
def test_a_hand_without_landmarks_is_not_known(method):
    solution = solve(hidden(photographed(some_hands(2))[0], LEFT, 1), method=method)
    assert solution.motion.hands.known.tolist() == [[True, True], [False, True]]
    assert np.isnan(solution.hands_in_view()).all((2, 3)).tolist() == [[False, False], [True, False]]


def test_any_subset_of_points_gives_a_possible_hand():
    true, rng = some_hands(200), np.random.default_rng(0)
    landmarks, camera = photographed(true, rng.uniform(-3, 3, 200), 0.002)
    is_kept = (rng.random(landmarks.weights.shape) < rng.random((200, 1))) | np.isin(landmarks.names, MAIN_LANDMARKS)
    landmarks = replace(landmarks, weights=1.0 * is_kept, points=landmarks.points * is_kept[..., None])
    found = with_hands(without_hands(true), [(landmarks, camera)])
    angles, errors = to_angles(found.hands.wxyz), aligned_mm(found.hand_points(), true.hand_points())
    assert ((angles > ANGLE_LIMITS[0] - 0.1) & (angles < ANGLE_LIMITS[1] + 0.1)).all()
    assert errors[is_kept[:, 14:].mean(1) > 0.5].mean() < 6


def test_fingertips_and_the_wrist_are_enough():
    true = some_hands(40)
    landmarks, camera = photographed(true)
    landmarks = hidden(landmarks, [name for name in LEFT + RIGHT if not name.endswith("4")])
    assert (
        aligned_mm(with_hands(without_hands(true), [(landmarks, camera)]).hand_points(), true.hand_points()).mean() < 9
    )


def test_tiny_and_scrambled_hands_relax():
    true, rng = some_hands(30), np.random.default_rng(0)
    body = without_hands(true)
    tiny = with_hands(body, [photographed(true, distance=40.0)])
    assert degrees_from_relaxed(tiny).max() < 0.01
    assert np.array_equal(tiny.wxyz, body.wxyz)
    landmarks, camera = photographed(true, noise=0.04)
    blurred = replace(landmarks, weights=landmarks.weights * rng.uniform(0.1, 0.2, landmarks.weights.shape))
    assert np.median(degrees_from_relaxed(with_hands(body, [(blurred, camera)]))) < 10


def test_a_second_view_helps_though_its_camera_is_a_little_off():
    true = some_hands(30)
    first, (second, camera) = photographed(true, 0.0, 0.004), photographed(true, 1.4, 0.004, seed=1)
    views = [first, (second, replace(camera, translation=camera.translation + 0.03))]
    one, two = (
        aligned_mm(with_hands(without_hands(true), v).hand_points(), true.hand_points()) for v in (views[:1], views)
    )
    assert two.mean() < 0.85 * one.mean()


def test_a_clip_is_smoother_and_nearer_than_its_stills():
    true = opening_and_closing(90)
    landmarks, camera = photographed(true, noise=0.004, fps=30.0)
    clip, stills = (
        with_hands(without_hands(true), [(each, camera)]) for each in (landmarks, replace(landmarks, fps=None))
    )
    errors = [each.hand_points() - true.hand_points() for each in (clip, stills)]
    assert (
        rotations.norm(np.diff(errors[0], 2, axis=0)).mean()
        < 0.25 * rotations.norm(np.diff(errors[1], 2, axis=0)).mean()
    )
    assert rotations.norm(errors[0]).mean() < 0.8 * rotations.norm(errors[1]).mean()
    assert not np.ptp(clip.hands.lengths, axis=0).max() > 1e-3


@pytest.mark.parametrize("fps", [12.0, 30.0, 120.0])
def test_a_short_gap_is_bridged_and_a_long_one_relaxes(fps):
    def rows(first, last):
        return slice(round(first * fps), round(last * fps))

    true = holding(np.tile(OPEN, (round(5 * fps), 2, 1)))
    landmarks, camera = photographed(true, noise=0.002, fps=fps)
    found = with_hands(
        without_hands(true), [(hidden(hidden(landmarks, LEFT, rows(0.5, 0.7)), LEFT, rows(2, 4)), camera)]
    )
    assert found.hands.known.all()
    assert aligned_mm(found.hand_points(), true.hand_points())[rows(0.5, 0.7)].max() < 5
    assert degrees_from_relaxed(found)[rows(2.8, 3.2), 0].max() < 0.01
    assert rotations.norm(np.diff(found.hand_points(), axis=0)).max() * fps < 0.6


def test_a_small_drag_moves_its_finger_and_little_else():
    landmarks = photographed(holding(np.tile(OPEN, (1, 2, 1)), 1.2))[0]
    first = solve(landmarks)
    last = solve(landmarks, Hints(start=first.motion, camera=first.camera))
    column, points = landmarks.names.index("left_index_4"), landmarks.points.copy()
    points[0, column] += (-6, 1)  # 12 mm
    found = solve(replace(landmarks, points=points), Hints(start=last.motion, camera=last.camera))
    moves = 1000 * rotations.norm(found.motion.hands.points() - last.motion.hands.points())[0]
    assert moves[0].argmax() == 8
    assert moves[0, 8] > 6
    assert moves[1].max() < 3


def test_a_wrist_that_is_locked_or_on_the_floor_keeps_its_turn():
    true = holding(np.tile(OPEN, (1, 2, 1)), 1.0)
    body, view = without_hands(true), photographed(true)
    for hints in (Hints(start=body, locked=frozenset({"left_hand"})), Hints(edits=(OnFloor("left_hand"),))):
        found = with_hands(body, [view], hints)
        assert rotations.angle_between(found.wxyz, body.wxyz)[0, WRISTS] == pytest.approx([0, 1], abs=0.15)
        assert aligned_mm(found.hand_points(), true.hand_points()).max() < 5


@pytest.mark.parametrize("names", [LEFT, RIGHT, LEFT + RIGHT])
@pytest.mark.parametrize("fps", [None, 30.0])
def test_hands_alone_are_where_the_picture_has_them(names, fps):
    true = opening_and_closing(12)
    landmarks, camera = photographed(true, 0.0, fps=fps, distance=1.5)
    landmarks, sides = landmarks.named(names), [side for side in (0, 1) if (LEFT, RIGHT)[side][0] in names]
    solution = solve(landmarks, Hints(focal=1500))
    assert solution.motion.hands.alone.all()
    assert np.flatnonzero(solution.motion.hands.known[0]).tolist() == sides
    pixels = solution.camera.project(solution.motion.hand_points()[:, sides].reshape(12, -1, 3))
    assert rotations.norm(pixels - landmarks.points).mean() < 3
    offsets = (solution.hands_in_view() - Solution(true, camera).hands_in_view())[:, sides]
    assert rotations.norm(offsets - offsets.mean(2, keepdims=True)).mean() < 0.008
    with pytest.raises(InputError, match="too few landmarks"):
        solve(landmarks, Hints(fingers=False))


def test_stills_may_mix_bodies_and_hands_alone():
    landmarks = hidden(photographed(some_hands(3))[0], MAIN_LANDMARKS + LEFT, 1)
    solution = solve(landmarks)
    assert solution.motion.hands.alone.tolist() == [False, True, False]
    assert solution[2].hands_in_view() == pytest.approx(solve(landmarks[2]).hands_in_view(), abs=1e-3)
    (other,) = solve(landmarks, Hints(alternatives=1)).alternatives
    assert other.motion.hands.alone.tolist() == [False, True, False]


@pytest.mark.parametrize("wrong", [slice(20, 22), slice(20, 40)])
def test_a_wrist_does_not_flail_where_a_detector_turns_the_hand_over(wrong):
    twists = np.full((60, 2), -0.6)
    true = holding(np.tile(OPEN, (60, 2, 1)), twists)
    twists[wrong] = 2.2
    misread = photographed(holding(np.tile(OPEN, (60, 2, 1)), twists), noise=0.002, fps=30.0)
    wrists = with_hands(without_hands(true), [misread]).wxyz[:, WRISTS]
    steps = np.degrees(rotations.angle_between(wrists[1:], wrists[:-1]))
    assert steps.max() < (3 if wrong.stop - wrong.start < 5 else 25)
