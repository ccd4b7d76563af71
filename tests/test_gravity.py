"""Up is up, and bodies rest on what they touch."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping, walking

from pose_lift import api
from pose_lift.core.body import rotations
from pose_lift.core.body.camera import Camera
from pose_lift.core.body.horizon import horizon_of, turned_picture
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.placement import lowest_height, standing_height, support_heights
from pose_lift.core.body.skeleton import BODY, MEAN_LENGTHS
from pose_lift.core.body.solution import Hints
from pose_lift.core.body.surface import MASS_SHARES, support_columns
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS, both_sides
from pose_lift.core.lifting import solve
from pose_lift.core.sequence.contacts import falls, ground_levels, steady, without_slips
from pose_lift.training.floor_poses import floor_poses

POSES, RESTING = floor_poses(60, MEAN_LENGTHS[None], np.random.default_rng(7))


def tilt(solution, motion):
    """(F,) in degrees."""
    turn = rotations.procrustes(solution.motion.joints(), motion.joints())[0]
    return np.degrees(np.arccos(turn[:, 2, 2].clip(-1, 1)))


def rolled(landmarks, degrees):
    return turned_picture(landmarks, degrees, landmarks.principal_point())


def test_a_level_picture_of_a_body_that_is_down_keeps_it_down_on_its_supports():
    solution = solve(photograph(POSES, azimuth=70, elevation=12)[0])
    heights = support_heights(solution.motion)
    assert np.median(tilt(solution, POSES)) < 4 and (tilt(solution, POSES) > 25).mean() < 0.06
    assert np.abs(horizon_of(solution.camera.rotation[..., 2])).max() < 15
    assert heights.min() > -1e-6 and (heights[RESTING] < 0.015).mean() > 0.75


def test_palms_that_carry_weight_lie_flat():
    motion = solve(photograph(POSES, azimuth=70)[0]).motion
    heights = support_heights(motion)
    loaded = (heights[:, support_columns("hand")] < 0.008) & (heights[:, support_columns("shoulder")] > 0.2)
    assert loaded.sum() > 15
    assert np.quantile(motion.world_rotations()[:, BODY.of_kind("hand"), 2, 2][loaded], 0.15) > np.cos(np.radians(8))


def test_standing_feet_are_flat_on_the_floor_and_a_lifted_one_is_not():
    heights = support_heights(solve(photograph(stepping(30)[[10, 3]])[0]).motion)[:, support_columns("heel", "toe")]
    assert heights[0].max() < 0.01 and heights[1, 2:].max() < 0.01 and heights[1, :2].min() > 0.1


@pytest.mark.parametrize("method", ["network", "sparse"])
@pytest.mark.parametrize("degrees", [-90, 25])
def test_the_horizon_says_where_up_is(degrees, method):
    landmarks, _ = photograph(stepping(30)[::10])
    level, found = (solve(rolled(landmarks, each), Hints(horizon=each), method=method) for each in (0, degrees))
    np.testing.assert_allclose(found.motion.joints(), level.motion.joints(), atol=2e-3)
    pixels = found.camera.project(found.motion.marks(MAIN_LANDMARKS))
    assert rotations.norm(pixels - rolled(landmarks, degrees).points).mean() < 12


def test_a_walk_shows_a_rolled_camera_and_says_so():
    motion = walking(100)
    landmarks, _ = photograph(motion, azimuth=60, distance=7, fps=30)
    lifted = api.lift(rolled(landmarks, 26))
    assert horizon_of(lifted.solution.camera.rotation[0, :, 2]) == pytest.approx(26, abs=3)
    assert np.median(tilt(lifted.solution, motion)) < 6
    assert "horizon" in lifted.notes[0] and not api.lift(landmarks).notes


def test_a_held_pose_is_no_reason_for_a_clip_to_be_rolled():
    for row in range(0, len(POSES), 5):
        solution = solve(photograph(POSES[[row] * 30], azimuth=80, fps=30)[0])
        assert abs(horizon_of(solution.camera.rotation[0, :, 2])) < 10


def test_the_height_scales_the_scene_and_keeps_the_picture():
    landmarks, _ = photograph(walking(40), fps=30)
    usual, child = solve(landmarks), solve(landmarks, Hints(height=1.2))
    assert standing_height(child.motion.lengths[0]) == pytest.approx(1.2)
    np.testing.assert_allclose(*(each.camera.project(each.motion.joints()) for each in (usual, child)), atol=3)


def test_travel_comes_from_the_gait_when_the_camera_follows():
    motion = walking(120)
    camera = photograph(motion, azimuth=80, distance=6)[1]
    ahead = motion.root * (1, 1, 0) - motion.root.mean(0) * (1, 1, 0)
    following = Camera(camera.rotation, camera.translation - ahead @ camera.rotation[0].T, camera.focal, camera.centre)
    pixels = following.project(motion.marks(MAIN_LANDMARKS))
    found = solve(Landmarks.from_points(MAIN_LANDMARKS, pixels, fps=30, image_size=(1920, 1080))).motion
    assert rotations.norm(np.ptp(found.root, axis=0)) == pytest.approx(
        rotations.norm(np.ptp(motion.root, axis=0)), rel=0.2
    )
    assert np.abs(lowest_height(found)).max() < 0.03


def test_someone_cut_off_at_the_waist_has_quiet_legs_on_the_floor():
    motion = stepping(90)
    legs = BODY.in_groups("left_leg", "right_leg")
    motion.wxyz[:, legs], motion.root[:] = motion.wxyz[10, legs], motion.root[10]
    landmarks, _ = photograph(motion, ("neck", "head", *both_sides("shoulder", "elbow", "wrist")), azimuth=10, fps=30)
    jitter = np.random.default_rng(0).normal(0, 4, landmarks.points.shape)
    found = solve(replace(landmarks, points=landmarks.points + jitter)).motion
    assert np.ptp(found.joints(both_sides("ankle")), axis=0).max() < 0.03
    assert np.abs(support_heights(found)[:, support_columns("heel", "toe")]).max() < 0.015


def test_a_support_that_creeps_is_let_go_now_and_then_and_one_that_trembles_is_not():
    places = np.zeros((100, 2, 3))
    places[:, 0, 0], places[::2, 1, 0] = 0.002 * np.arange(100), 0.001
    held = without_slips(np.ones((100, 2), bool), places)
    assert (~held[:, 0]).sum() == 9 and held[:, 1].all()


def test_contacts_do_not_flicker():
    flags = np.array([[int(mark) for mark in "1111011100111000100000111"]]).T > 0
    assert "".join(map(str, steady(flags)[:, 0] * 1)) == "1111111111111000000000111"


@pytest.mark.parametrize(("share", "expected"), [(0.9, 1), (0.25, 0.25), (0, 0)])
def test_a_fall_is_gravitys_unless_it_is_in_slow_motion_or_no_fall(share, expected):
    gravity, time = 9.81 / 30**2, np.arange(-10, 11)
    joints = np.zeros((len(time), len(MASS_SHARES), 3))
    joints[..., 2] = -share * gravity * time[:, None] ** 2 / 2
    found = falls(joints, np.abs(time) > 8, 30, 1)
    assert found[10] == pytest.approx(expected * gravity) and not found[:3].any()


def test_the_ground_rises_only_where_the_gait_climbs_too():
    stairs = np.clip((np.arange(150) - 60) / 100, 0, 0.6)
    np.testing.assert_allclose(ground_levels(stairs, 0.8 * stairs, stairs, 30, True)[[0, -1]], (0, 0.6), atol=0.02)
    assert not ground_levels(stairs, stairs, 6 * stairs, 30, True).any()
    assert not ground_levels(stairs, 0 * stairs, stairs, 30, True).any()
    assert not ground_levels(-stairs / 3, -stairs / 3, stairs, 30, True).min() < 0


def test_everybody_in_a_video_is_seen_through_one_lens():
    from pose_lift.core import pipeline
    from pose_lift.core.reading import Person

    people = [photograph(walking(40), azimuth=70, distance=each, fps=30)[0] for each in (4, 9, 14)]
    results = pipeline._lifted([(Person.from_landmarks(each), ()) for each in people], api.LiftOptions(), None, None)
    assert np.ptp([each.solution.camera.focal[0] for each in results]) < 1e-6
