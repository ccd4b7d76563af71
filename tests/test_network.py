from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.skeleton import (
    BONE_INDEX,
    ELBOWS_AND_KNEES,
    HINGE_AXES,
    IS_MARK,
    LENGTH_NAMES,
    MEAN_LENGTHS,
    mirrored_name,
)
from pose_lift.core.body.solution import Hints
from pose_lift.core.body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, MAIN_LANDMARKS, SEGMENT_NAMES, both_sides
from pose_lift.core.errors import InputError
from pose_lift.core.fit.terms.depth_order import segment_sines
from pose_lift.core.library.poses import build_library, save_library
from pose_lift.core.library.prior import Prior
from pose_lift.core.lifting import solve
from pose_lift.core.methods.network.method import misfit

LIMBS = both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
FACE = ("nose", *both_sides("eye", "ear"))
POSES = stepping(30)[::5]


def error(solution, motion, names=MAIN_LANDMARKS):
    """The mean distance in metres after similarity alignment."""
    found, truth = solution.motion.joints(names), motion.joints(names)
    rotation, scale, shift = rotations.procrustes(found, truth)
    return rotations.norm(scale[:, None, None] * found @ rotation.swapaxes(1, 2) + shift[:, None] - truth).mean()


def pixel_misses(solution, landmarks):
    return rotations.norm(solution.camera.project(solution.motion.marks(landmarks.names)) - landmarks.points)


def moved(landmarks, name, shift):
    points = landmarks.points.copy()
    points[:, landmarks.names.index(name)] += shift
    return replace(landmarks, points=points)


@pytest.mark.parametrize("names", [MAIN_LANDMARKS, (*LIMBS, *FACE), LANDMARK_NAMES])
@pytest.mark.parametrize(("azimuth", "elevation"), [(40, 10), (200, 45), (100, -25)])
def test_recovers_the_pose_upright(names, azimuth, elevation):
    landmarks, _ = photograph(POSES, names, azimuth, elevation)
    solution = solve(landmarks)
    assert error(solution, POSES) < 0.05
    assert pixel_misses(solution, landmarks).mean() < 6
    spine = np.diff(solution.motion.joints(("hip_centre", "neck")), axis=1)[:, 0]
    assert rotations.normalised(spine)[:, 2].min() > np.cos(np.radians(20))


def test_an_upside_down_picture_with_its_horizon_gives_the_same_pose():
    landmarks, _ = photograph(POSES)
    assert error(solve(replace(landmarks, points=(1920, 1080) - landmarks.points), Hints(horizon=180)), POSES) < 0.055


def test_an_upper_body_is_enough():
    names = ("head", *both_sides("shoulder", "elbow", "wrist"))
    assert error(solve(photograph(POSES, names)[0]), POSES, names) < 0.05


def test_one_wild_landmark_leaves_the_rest_alone():
    landmarks, _ = photograph(POSES)
    assert error(solve(moved(landmarks, "left_hip", (170, -60))), POSES) < 0.06


def test_face_points_turn_the_head():
    motion = stepping(1)
    motion.wxyz[:, BONE_INDEX["head"]] = rotations.from_rotvec(np.array([0, 0, 0.7]))
    landmarks, camera = photograph(motion, (*LIMBS, *FACE), azimuth=0)
    solution = solve(landmarks)
    found, truth = (
        rotations.from_matrix(view.rotation @ pose.world_rotations()[:, BONE_INDEX["head"]])
        for view, pose in ((solution.camera, solution.motion), (camera, motion))
    )
    assert rotations.angle_between(found, truth) < 0.25


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_any_points_give_a_finite_body_whose_hinges_bend_the_right_way(scale):
    points = np.random.default_rng(0).normal(0, scale, (60, 14, 2))
    points[:20, :, 1] = points[:20, :, 0]
    points[20:30, 2:] = points[20:30, 2:3]
    solution = solve(Landmarks.from_points(MAIN_LANDMARKS, points))
    assert np.isfinite(solution.joints_in_view()).all()
    assert rotations.twist_angle(solution.motion.wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES]).min() > -1e-4


def test_a_mirrored_picture_gives_the_mirrored_pose():
    landmarks, _ = photograph(POSES, LANDMARK_NAMES)
    names, points = tuple(map(mirrored_name, LANDMARK_NAMES)), landmarks.points * (-1, 1) + (1920, 0)
    mirrored = solve(replace(landmarks, names=names, points=points)).motion
    np.testing.assert_allclose(mirrored.joints(), solve(landmarks).motion.mirrored().joints(), atol=2e-3)


def test_a_still_does_not_depend_on_its_batch():
    landmarks, _ = photograph(POSES)
    np.testing.assert_allclose(solve(landmarks[2]).motion.joints(), solve(landmarks).motion.joints()[2:3], atol=1e-3)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("segment", ["left_forearm", "right_upper_arm", "left_thigh", "torso"])
def test_a_depth_order_is_obeyed(segment, warm):
    landmarks, _ = photograph(POSES[0], azimuth=10)
    first, column = solve(landmarks), SEGMENT_NAMES.index(segment)
    wanted = -np.sign(segment_sines(first.joints_in_view())[0, column])
    start = {"start": first.motion, "camera": first.camera} if warm else {}
    flipped = solve(landmarks, Hints({segment: wanted}, **start))
    assert wanted * segment_sines(flipped.joints_in_view())[0, column] > 0.05
    assert pixel_misses(flipped, landmarks).mean() < 10


@pytest.mark.parametrize("with_camera", [False, True])
def test_a_small_drag_gives_a_small_change(with_camera):
    landmarks, _ = photograph(POSES)
    first = solve(landmarks)
    dragged = moved(landmarks, "left_wrist", (6, -6))
    second = solve(dragged, Hints(start=first.motion, camera=first.camera if with_camera else None))
    before, after = (joints - joints[:, :1] for joints in (first.joints_in_view(), second.joints_in_view()))
    assert rotations.norm(after - before).max() < 0.05
    assert pixel_misses(second, dragged)[:, MAIN_LANDMARKS.index("left_wrist")].max() < 5


@pytest.mark.parametrize("fidelity", [0.5, 1])
def test_a_chain_of_long_drags_follows_the_mouse_and_keeps_the_body(fidelity):
    landmarks, _ = photograph(POSES[0])
    first = solution = solve(landmarks)
    for step in range(12):
        shift = (120, -230) if step % 2 == 0 else (0, 0)
        dragged = moved(moved(landmarks, "left_wrist", shift), "left_elbow", np.divide(shift, 3))
        solution = solve(dragged, Hints(start=solution.motion, camera=solution.camera, fidelity=fidelity))
        assert pixel_misses(solution, dragged).max() < 16
    assert np.abs(solution.motion.lengths - first.motion.lengths).max() < 0.05


def test_locked_bones_keep_their_rotation():
    landmarks, _ = photograph(POSES[0])
    first, locked = solve(landmarks), ("left_upper_arm", "left_forearm")
    hints = Hints(start=first.motion, camera=first.camera, locked=frozenset(locked))
    second = solve(moved(moved(landmarks, "left_wrist", (60, -60)), "right_wrist", (-50, -70)), hints)
    turned = rotations.angle_between(first.motion.wxyz, second.motion.wxyz)[0]
    assert turned[[BONE_INDEX[name] for name in locked]].max() < 1e-5
    assert turned[[BONE_INDEX["right_upper_arm"], BONE_INDEX["right_forearm"]]].max() > 0.2


def test_given_proportions_and_focal_length_are_used():
    lengths = MEAN_LENGTHS * np.where(np.isin(LENGTH_NAMES, ("thigh", "shin")), 0.6, 1)
    motion = replace(POSES, lengths=np.tile(lengths, (len(POSES), 1)))
    landmarks, camera = photograph(motion, distance=2.5)
    solution = solve(landmarks, Hints(lengths=lengths, focal=camera.focal[0], fidelity=1))
    np.testing.assert_allclose(solution.motion.lengths[:, ~IS_MARK], motion.lengths[:, ~IS_MARK])
    np.testing.assert_allclose(solution.joints_in_view()[:, 0, 2], 2.5, rtol=0.08)
    assert pixel_misses(solution, landmarks).max() < 3


def test_fidelity_trades_the_match_for_naturalness():
    landmarks, _ = photograph(POSES)
    rough = replace(landmarks, points=landmarks.points + np.random.default_rng(0).normal(0, 12, landmarks.points.shape))
    misses = [pixel_misses(solve(rough, Hints(fidelity=value)), rough).mean() for value in (0, 0.5, 1)]
    assert misses[0] > misses[1] > 2 * misses[2]


def test_alternatives_differ_and_still_match():
    landmarks, _ = photograph(POSES[0])
    solution = solve(landmarks, Hints(alternatives=4))
    shapes = np.concatenate([option.joints_in_view() for option in (solution, *solution.alternatives)])
    shapes -= shapes[:, :1]
    assert len(shapes) == 5
    assert rotations.norm(shapes[:, None] - shapes).max(-1)[np.triu_indices(5, 1)].min() > 0.08
    assert max(pixel_misses(option, landmarks).mean() for option in solution.alternatives) < 10


def test_a_hidden_joint_is_less_certain():
    landmarks, _ = photograph(POSES)
    hidden = landmarks.named(tuple(name for name in MAIN_LANDMARKS if name not in ("left_elbow", "left_wrist")))
    wrist = JOINT_NAMES.index("left_wrist")
    assert solve(hidden).uncertainty[:, wrist].mean() > 1.5 * solve(landmarks).uncertainty[:, wrist].mean()


def test_a_library_pulls_towards_its_style(tmp_path):
    save_library(tmp_path / "march.npz", build_library([stepping(30)]))
    landmarks, _ = photograph(POSES, azimuth=15, elevation=15)
    assert error(solve(landmarks, prior=Prior(tmp_path / "march.npz")), POSES) < 0.8 * error(solve(landmarks), POSES)


def test_misfit_tells_a_body_from_shuffled_points():
    landmarks, _ = photograph(POSES)
    shuffled = replace(landmarks, points=landmarks.points[:, np.random.default_rng(0).permutation(14)])
    assert 2 * misfit(landmarks).max() < misfit(shuffled).min()


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        (Hints({"tail": 1}), "unknown segment"),
        (Hints(locked=frozenset({"head"})), "starting pose"),
        (Hints(focal=-1), "focal length"),
        (Hints(fidelity=2), "fidelity"),
        (Hints(height=175), "in metres"),
        (Hints(horizon=np.nan), "horizon"),
        (Hints({"torso": np.ones(4)}), "each of the 6 frames"),
    ],
)
def test_senseless_hints_are_refused(hints, cause):
    with pytest.raises(InputError, match=cause):
        solve(photograph(POSES)[0], hints)


def test_too_few_landmarks_are_refused():
    with pytest.raises(InputError, match="too few landmarks"):
        solve(photograph(POSES, MAIN_LANDMARKS[:3])[0])
