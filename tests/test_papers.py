"""What the three methods of the papers owe their users alike, and the experiments' own protocol."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping

from pose_lift.benchmarks import papers, papers_protocol
from pose_lift.core.body import rotations
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.skeleton import ELBOWS_AND_KNEES, HINGE_AXES
from pose_lift.core.body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, MAIN_LANDMARKS, both_sides
from pose_lift.core.errors import InputError
from pose_lift.core.library.mixture import load_mixture
from pose_lift.core.library.poses import build_library, save_library
from pose_lift.core.library.prior import Prior
from pose_lift.core.lifting import solve

every_method = pytest.mark.parametrize("method", ["retrieval", "sparse", "jsl3d"])
LAYOUTS = {
    "clicked": MAIN_LANDMARKS,
    "coco": ("nose", *both_sides("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")),
    "everything": LANDMARK_NAMES[::-1],
    "upper body": ("nose", *both_sides("shoulder", "elbow", "wrist")),
}


def error_in_view(solution, motion, camera, names):
    found, truth = solution.camera.view(solution.motion.joints(names)), camera.view(motion.joints(names))
    return rotations.norm(found - found.mean(1, keepdims=True) - truth + truth.mean(1, keepdims=True)).mean()


def assert_sound(solution):
    assert np.isfinite(solution.camera.project(solution.motion.joints())).all()
    assert np.allclose(rotations.norm(solution.motion.wxyz), 1)
    assert rotations.twist_angle(solution.motion.wxyz[:, ELBOWS_AND_KNEES], HINGE_AXES[ELBOWS_AND_KNEES]).min() > -0.02


@every_method
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_march_is_lifted_upright_onto_its_landmarks(method, layout):
    motion, names = stepping(6, fps=6.0), LAYOUTS[layout]
    landmarks, camera = photograph(motion, names, elevation=25)
    solution = solve(landmarks, method=method)
    assert_sound(solution)
    assert error_in_view(solution, motion, camera, names) < 0.08
    assert rotations.norm(solution.camera.project(solution.motion.marks(names)) - landmarks.points).mean() < 16
    assert solution.camera.rotation[..., 2].mean(0) @ camera.rotation[0, :, 2] > np.cos(
        np.radians(25 if layout == "upper body" else 18)
    )


@every_method
def test_a_row_does_not_depend_on_hidden_values_or_on_its_batch(method):
    landmarks = photograph(stepping(3, fps=6.0))[0]
    landmarks.weights[0, [4, 5]] = 0
    alone = solve(landmarks[0], method=method).motion.joints()
    landmarks.points[0, [4, 5]] = 1e6
    assert np.allclose(solve(landmarks, method=method).motion.joints()[:1], alone, atol=0.01)


@every_method
def test_a_sequence_has_one_body_and_one_camera(method):
    solution = solve(photograph(stepping(10), fps=30.0)[0], method=method)
    for values in (solution.motion.lengths, solution.camera.rotation, solution.camera.focal):
        assert np.allclose(values, values[0])


@every_method
def test_a_person_who_lies_across_the_picture_is_not_stood_up(method):
    lying = stepping(2).moved(rotations.to_matrix(rotations.from_rotvec(np.array([0, np.pi / 2, 0]))))
    joints = solve(photograph(lying, azimuth=10)[0], method=method).motion.joints(("head", "pelvis"))
    assert np.abs(rotations.normalised(joints[:, 0] - joints[:, 1])[:, 2]).max() < 0.5


@every_method
def test_senseless_landmarks_give_sound_poses(method):
    random, count = np.random.default_rng(0), len(LANDMARK_NAMES)
    points, weights = random.uniform(0, 1000, (14, count, 2)), np.ones((14, count))
    points[0, :, 0] = points[1, :, 1] = 5
    points[2] *= 1e4
    points[3] *= 1e-7
    points[4, 1:] = points[5, :-1] = points[6, :3] = 7
    weights[6] = weights[7, 1:] = 1e-300
    weights[8:] = random.permuted(np.tile(np.arange(count) < 5, (6, 1)), axis=1)
    assert_sound(solve(Landmarks.from_points(LANDMARK_NAMES, points, weights), method=method))


@every_method
@pytest.mark.parametrize("atoms", [1, 8])
def test_a_library_of_one_pose_gives_that_pose(method, atoms, tmp_path):
    motion = stepping(1)
    save_library(tmp_path / "one.npz", build_library([motion]))
    landmarks, camera = photograph(motion, distance=50)
    solution = solve(landmarks, prior=Prior(tmp_path / "one.npz", atoms), method=method)
    assert_sound(solution)
    assert error_in_view(solution, motion, camera, MAIN_LANDMARKS) < (0.04 if atoms > 1 else 0.2)


@pytest.mark.parametrize(("method", "limit"), [("retrieval", 54), ("sparse", 50), ("jsl3d", 50)])
def test_unseen_actors_are_lifted_better_than_by_the_nearest_pose(data, method, limit):
    pictures = papers_protocol.photograph(papers_protocol.read_poses(data / "bench" / "dev.npz").sample(160))
    assert pictures.mean_errors(solve(pictures.landmarks, method=method).motion.joints()).mean() < limit


def test_a_user_s_own_joints_serve_as_library_and_test_set(tmp_path):
    motion = replace(Motion.rest(40), wxyz=load_mixture().draw(40))
    np.savez(tmp_path / "own.npz", joints=1000 * motion.joints(MAIN_LANDMARKS[::-1]), names=MAIN_LANDMARKS[::-1])
    poses = papers_protocol.read_poses(tmp_path / "own.npz", "mm", "z")
    pictures = papers_protocol.photograph(poses)
    assert pictures.mean_errors(motion.joints()).max() < 1e-3
    joints = papers.library_of_joints(poses).points(JOINT_NAMES)
    assert np.median(pictures.mean_errors(joints[:, None]).min(0)) < 5
    np.savez(tmp_path / "own.npz", joints=motion.joints(MAIN_LANDMARKS[1:]), names=MAIN_LANDMARKS[1:])
    with pytest.raises(InputError, match="lacks neck"):
        papers_protocol.read_poses(tmp_path / "own.npz")
