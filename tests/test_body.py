import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from poses import photograph, random_motion, stepping
from scipy.spatial.transform import Rotation

from pose_lift.core.blas import through_scipy
from pose_lift.core.body import rotations
from pose_lift.core.body.camera import Camera, orbit_rotation, pinhole_jacobian, project
from pose_lift.core.body.kinematics import to_local
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import levelling_rotation, lowest_height, stand_upright
from pose_lift.core.body.skeleton import BODY, BONE_INDEX, HINGE_AXES, mirrored_name
from pose_lift.core.body.vocabulary import LANDMARK_NAMES, MAIN_LANDMARKS
from pose_lift.core.errors import InputError
from pose_lift.core.fit.least_squares import cauchy, minimise, robust, squared
from pose_lift.core.fit.parameters import Limits, Parameters, Scene
from pose_lift.core.fit.state import State

vectors = st.tuples(*[st.floats(-4, 4)] * 3).map(np.array)
directions = vectors.filter(lambda v: np.linalg.norm(v) > 0.01)


@given(vectors, vectors)
def test_quaternions_agree_with_scipy(a, b):
    wxyz = rotations.multiply(rotations.from_rotvec(a), rotations.from_rotvec(b))
    expected = (Rotation.from_rotvec(a) * Rotation.from_rotvec(b)).as_matrix()
    np.testing.assert_allclose(rotations.to_matrix(wxyz), expected, atol=1e-9)
    assert rotations.angle_between(rotations.from_matrix(expected), wxyz) < 1e-7
    assert rotations.angle_between(rotations.from_rotvec(rotations.to_rotvec(wxyz)), wxyz) < 1e-7


@given(directions, directions)
def test_shortest_arc_reaches_its_end(start, end):
    for goal in (end, -start):
        turned = rotations.to_matrix(rotations.shortest_arc(start, goal)) @ rotations.normalised(start)
        np.testing.assert_allclose(turned, rotations.normalised(goal), atol=1e-4)


@given(vectors, st.floats(0.1, 10), vectors)
def test_procrustes_recovers_a_similarity(rotvec, scale, shift):
    points = np.random.default_rng(0).normal(size=(9, 3))
    rotation = Rotation.from_rotvec(rotvec).as_matrix()
    found = rotations.procrustes(points, scale * points @ rotation.T + shift)
    for value, expected in zip(found, (rotation, scale, shift), strict=True):
        np.testing.assert_allclose(value, expected, atol=1e-8)


def test_continuous_removes_sign_changes():
    wxyz = rotations.from_rotvec(np.linspace(0, 12, 50)[:, None] * [0, 0, 1.0])
    signs = np.random.default_rng(0).choice([-1, 1], (50, 1))
    np.testing.assert_allclose(rotations.continuous(wxyz * signs), wxyz * signs[0])


def test_elbows_flex_forwards_and_knees_backwards():
    motion = Motion.rest()
    for bone in ("left_forearm", "right_forearm", "left_shin", "right_shin"):
        motion.wxyz[0, BONE_INDEX[bone]] = rotations.from_rotvec(HINGE_AXES[BONE_INDEX[bone]])
    depth = motion.joints(("left_wrist", "right_wrist", "left_ankle", "right_ankle"))[0, :, 1]
    assert (depth[:2] < -0.2).all() and (depth[2:] > 0.2).all()


def test_mirroring_mirrors_every_landmark():
    motion = random_motion(3)
    swapped = tuple(map(mirrored_name, LANDMARK_NAMES))
    np.testing.assert_allclose(motion.mirrored().marks(swapped), motion.marks(LANDMARK_NAMES) * (-1, 1, 1), atol=1e-6)


def test_local_rotations_come_back_from_world_ones():
    motion = random_motion(3)
    np.testing.assert_allclose(to_local(motion.world_rotations()), rotations.to_matrix(motion.wxyz), atol=1e-9)


def finite_differences(function, x):
    steps = 1e-6 * np.eye(x.shape[-1])
    return np.stack([(function(x + step) - function(x - step)) / 2e-6 for step in steps], -1)


@pytest.mark.parametrize("names", [MAIN_LANDMARKS, LANDMARK_NAMES, ("left_wrist", "nose")])
def test_the_jacobian_of_points(names):
    layout = Parameters(names, BODY, Limits(("root", "lengths"), locked=frozenset({"left_thigh"})), 0)
    start, numbers = Scene(random_motion(2)), np.arange(len(names))
    state = State(start, layout, np.random.default_rng(1).normal(0, 0.3, (2, layout.size)))
    np.testing.assert_allclose(state.points(numbers), state.motion.marks(names), atol=1e-9)
    expected = finite_differences(lambda x: State(start, layout, x).points(numbers), state.x)
    found = state.jacobian(numbers.repeat(3), np.tile(np.eye(3), (2, len(names), 1)))
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-6)


def test_pinhole_jacobian():
    points, focal = np.random.default_rng(0).normal((0, 0, 6), 1, (2, 4, 3)), np.array([900.0, 2000.0])
    expected = finite_differences(lambda p: project(p, focal), points)
    np.testing.assert_allclose(pinhole_jacobian(points, focal), expected, atol=1e-4)


def test_minimise_solves_rosenbrock_from_several_starts():
    def evaluate(x):
        residual = np.column_stack([10 * (x[:, 1] - x[:, 0] ** 2), 1 - x[:, 0]])
        return [squared(residual, lambda: np.array([[[-20 * a, 10], [-1, 0]] for a in x[:, 0]]))]

    found, _ = minimise(evaluate, np.array([[-1.2, 1], [3, -2.0]]), 100)
    np.testing.assert_allclose(found, 1, atol=1e-4)


def test_a_robust_block_ignores_an_outlier():
    samples = np.array([[[1.0], [1.1], [0.9], [50.0]]])
    found, _ = minimise(
        lambda x: [robust(x[:, None] - samples, lambda factor: factor, cauchy(0.5))], np.zeros((1, 1)), 20
    )
    assert found[0, 0] == pytest.approx(1, abs=0.01)


@given(directions)
def test_levelling_puts_the_vertical_on_z(up):
    np.testing.assert_allclose(levelling_rotation(up[None])[0, :, 2], rotations.normalised(up), atol=1e-4)


def test_a_tilted_camera_keeps_looking_along_y():
    rotation = orbit_rotation(np.zeros(3), np.array([-0.4, 0.3, 1.5]))
    np.testing.assert_allclose(levelling_rotation(rotation[..., 2]), rotation, atol=1e-6)


def test_standing_upright_keeps_the_picture():
    motion = stepping(4)
    landmarks, camera = photograph(motion, elevation=35)
    in_view = motion.moved(camera.rotation, camera.translation)
    solution = stand_upright(in_view, Camera.at_origin(camera.focal, camera.centre), camera.rotation[..., 2])
    np.testing.assert_allclose(
        solution.camera.project(solution.motion.marks(MAIN_LANDMARKS)), landmarks.points, atol=1e-3
    )
    np.testing.assert_allclose(solution.motion.joints()[..., 2], motion.joints()[..., 2], atol=1e-6)
    np.testing.assert_allclose(lowest_height(solution.motion), 0, atol=1e-6)


@pytest.mark.parametrize(
    ("names", "points", "cause"),
    [(["tail"], [[0, 0]], "unknown landmark"), (["neck"], [[1e9, 0]], "limit"), (["neck"], [[0, 0, 0]], "shape")],
)
def test_bad_landmarks_are_refused(names, points, cause):
    with pytest.raises(InputError, match=cause):
        Landmarks.from_points(names, points)


@pytest.mark.parametrize(("first", "second"), [((5, 3), (3, 4)), ((1, 3), (2, 3, 4)), ((2, 5, 3), (2, 3, 4))])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_scipys_product_is_numpys(first, second, kind):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=first).astype(kind), rng.normal(size=second).astype(np.float32)
    np.testing.assert_allclose(through_scipy(a, b), a @ b, atol=1e-5)
    assert through_scipy(a, b).dtype == kind


def test_a_pose_that_is_changed_in_place_gets_new_rotations():
    pose = Motion.rest()
    pose.world_rotations()[:] = 0
    assert np.allclose(pose.world_rotations(), np.eye(3))
    pose.wxyz[0, 0] = rotations.from_rotvec(np.array([0, 0, 1.0]))
    assert np.allclose(pose.world_rotations(), rotations.about_z(1.0))
    assert np.allclose(pose.joints(("pelvis",)), 0)
