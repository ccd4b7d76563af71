from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, random_motion, stepping

from pose_lift.core.body import rotations
from pose_lift.core.body.placement import support_heights
from pose_lift.core.body.skeleton import BONE_INDEX, BONE_NAMES
from pose_lift.core.body.surface import RADII, SUPPORT_NAMES, support_columns
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS, SEGMENT_NAMES
from pose_lift.core.fit import problem
from pose_lift.core.fit.linear import Stencil, Steps, solve_banded
from pose_lift.core.fit.parameters import Limits, Scene
from pose_lift.core.fit.problem import Problem, fit
from pose_lift.core.fit.state import State
from pose_lift.core.fit.terms.balance import Balance
from pose_lift.core.fit.terms.camera_place import CameraPlace
from pose_lift.core.fit.terms.collision import Collision, overlaps
from pose_lift.core.fit.terms.depth_order import DepthOrder
from pose_lift.core.fit.terms.depth_target import DepthTarget
from pose_lift.core.fit.terms.distance import Distance
from pose_lift.core.fit.terms.facing import WORLD, Facing
from pose_lift.core.fit.terms.flat import Flat
from pose_lift.core.fit.terms.flight import Flight
from pose_lift.core.fit.terms.floor import Floor
from pose_lift.core.fit.terms.gait import Gait
from pose_lift.core.fit.terms.joint_angle import JointAngle
from pose_lift.core.fit.terms.level_camera import LevelCamera
from pose_lift.core.fit.terms.planted import Planted
from pose_lift.core.fit.terms.point_target import PointTarget
from pose_lift.core.fit.terms.pose_prior import PosePrior
from pose_lift.core.fit.terms.reprojection import Reprojection
from pose_lift.core.fit.terms.smoothness import Smoothness
from pose_lift.core.fit.terms.touching import Touching

FRAMES = 5
EVERYTHING = ("root", "lengths", "size", "floor", "camera_turn", "camera_shift", "camera_zoom", "camera_clock")
MOTION = random_motion(FRAMES, spread=0.9)
LANDMARKS, CAMERA = photograph(MOTION, (*MAIN_LANDMARKS, "nose", "left_heel"))
START = Scene(MOTION, (photograph(MOTION, azimuth=130)[1], CAMERA))


def some(*shape, share=0.5):
    rng = np.random.default_rng(len(shape) + shape[-1])
    return rng.uniform(0.2, 1, (FRAMES, *shape)) * (rng.random((FRAMES, *shape)) < share)


PAIRS = (("left_hand", "right_thigh"), ("right_foot", "left_knee"), ("left_forearm", "chest"))
WITHIN_A_FRAME = [
    Reprojection(LANDMARKS, 0.05 + some(16), 2.0, view=1, clock_slopes=100 * some(16, 2, 2)),
    Distance(np.full(FRAMES, 4.0), 0.1, view=1),
    PointTarget(("left_wrist", "nose"), some(2, 3), some(2, 3)),
    DepthOrder(np.sign(some(len(SEGMENT_NAMES)) - 0.5)),
    DepthTarget(np.where(some(18), some(18, share=1), np.nan), np.where(some(14), some(14, share=1), np.nan), 0.1, 1),
    Touching(PAIRS, 9 * some(3), some(3, share=1), 9 * some(3, 3), np.where(some(3), 0.3, np.nan)),
    Touching(PAIRS, 9 * some(3), 2 * some(3, share=1), 0 * some(3, 3), np.full((FRAMES, 3), np.nan), may_part=True),
    Facing(((BONE_INDEX["left_hand"], 0), (BONE_INDEX["right_foot"], WORLD)), some(2, 3)),
    Collision(),
    Floor(some(len(SUPPORT_NAMES)), MOTION.lengths @ RADII),
    Flat(some(len(SUPPORT_NAMES), share=1)),
    Balance(some(len(SUPPORT_NAMES), share=0.15) > 0, np.full(FRAMES, 3.0)),
    CameraPlace(some(3), 0.1, 0.2, view=1),
    LevelCamera(rotations.normalised(some(3, share=1)), 0.1, 0.2, view=1),
]
ALONG_TIME = [
    JointAngle(np.where(some(len(BONE_NAMES), 3), 0.2, np.nan)),
    PosePrior(spreads={"root": 0.1, "floor": 0.2, "camera_zoom": 0.3}, lasting=2),
    Planted(some(len(SUPPORT_NAMES)), 0.1, 0.5),
    Gait(some(3), np.ones(FRAMES)),
    Flight(some(1, share=0.9)[:, 0]),
    Smoothness(1.5, 24),
]


def dense(block, size):
    """The block's Jacobian by every unknown of every frame."""
    part, (count, width) = block.jacobian(), block.residual.shape
    whole = np.zeros((count, width, FRAMES, size))
    for row in range(count):
        if isinstance(part, Stencil):
            for lag, tap in enumerate(part.taps):
                whole[row, range(width), row + lag, np.arange(size)[part.columns]] = tap * part.weights[row]
        elif isinstance(part, Steps):
            for lag, tap in enumerate((-1, 1)):
                whole[row, :, row + lag] = tap * part.weights[row, :, None] * part.of_values[row + lag]
        else:
            whole[row, :, row] = part[row]
    return whole.reshape(count * width, FRAMES, size)


@pytest.mark.parametrize("term", WITHIN_A_FRAME + ALONG_TIME, ids=lambda term: type(term).__name__)
def test_a_terms_jacobian_is_the_slope_of_its_cost(term):
    layout = Problem(START, [term, WITHIN_A_FRAME[0]], Limits(EVERYTHING)).parameters
    rng = np.random.default_rng(0)
    x = rng.normal(0, 0.1, (FRAMES, layout.size))
    evaluate = term.bind(State(START, layout, 0 * x))
    blocks = list(evaluate(State(START, layout, x)))
    slope = sum(2 * np.tensordot(block.residual.ravel(), dense(block, layout.size), 1) for block in blocks)
    assert np.abs(slope).max() > 0.1
    for columns in (layout.turns, *layout.columns.values()):
        step = np.zeros_like(x)
        step[:, columns] = rng.normal(0, 1e-6, step[:, columns].shape)
        ahead, behind = (
            sum(each.cost.sum() for each in evaluate(State(START, layout, y))) for y in (x + step, x - step)
        )
        assert (slope * step).sum() == pytest.approx((ahead - behind) / 2, rel=1e-3, abs=1e-10)


def test_the_banded_step_is_the_least_squares_one():
    limits = Limits(("root", "camera_shift"), ("floor", "camera_zoom"), is_clip=True)
    layout = Problem(START, WITHIN_A_FRAME + ALONG_TIME, limits).parameters
    state = State(START, layout, np.zeros((FRAMES, layout.size)))
    blocks = [block for term in WITHIN_A_FRAME + ALONG_TIME for block in term.bind(state)(state)]
    whole = np.concatenate([dense(block, layout.size) for block in blocks])
    design = np.hstack([whole[..., : layout.own].reshape(len(whole), -1), whole[..., layout.own :].sum(1)])
    damping = np.append(np.ones(FRAMES * layout.own), np.full(layout.size - layout.own, FRAMES))
    residual = np.concatenate([block.residual.ravel() for block in blocks])
    expected = np.linalg.solve(design.T @ design + np.diag(damping), -design.T @ residual)
    found = solve_banded(blocks, np.ones_like(state.x), 0 * state.x, layout.own)
    np.testing.assert_allclose(np.append(found[:, : layout.own], found[0, layout.own :]), expected, atol=1e-5)


def test_what_is_known_on_one_frame_is_met_and_reaches_its_neighbours():
    motion, weights = stepping(41), np.zeros((41, 1, 3))
    weights[20] = 1000
    target = PointTarget(("left_wrist",), motion.joints(("left_wrist",)) + np.array([0, -0.1, 0.1]), weights)
    found = fit(Scene(motion), [target, PosePrior(lasting=3)], Limits((), is_clip=True, iterations=5)).scene.motion
    moved = rotations.norm(found.joints(target.names) - motion.joints(target.names))[:, 0]
    assert moved[20] == pytest.approx(0.1414, abs=0.002)
    assert 0.05 < moved[18] < moved[19] < moved[20] and moved[0] < 0.001


def test_windows_join_as_if_the_clip_were_solved_whole(monkeypatch):
    motion = stepping(200)
    rng = np.random.default_rng(0)
    names = ("left_wrist", "right_ankle")
    target = PointTarget(names, motion.joints(names) + rng.normal(0.03, 0.02, (200, 2, 3)), np.full((200, 2, 3), 50.0))
    terms, limits = [target, PosePrior(spreads={"root": 0.03}), Smoothness(1, 30)], Limits(is_clip=True, iterations=6)
    whole = fit(Scene(motion), terms, limits).scene.motion
    monkeypatch.setattr(problem, "WINDOW", 49)
    pieces = fit(Scene(motion), terms, limits)
    assert len(pieces.cost) == 5
    np.testing.assert_allclose(pieces.scene.motion.joints(), whole.joints(), atol=1e-3)


def test_a_second_camera_is_found_from_the_body():
    motion = stepping(12)
    (front, first), (side, second) = (photograph(motion, azimuth=azimuth) for azimuth in (0, 80))
    guess = replace(photograph(motion, azimuth=60, distance=6)[1], focal=1.1 * second.focal)
    terms = [Reprojection(seen, np.full((12, 14), 0.01), 100, view) for view, seen in enumerate((front, side))]
    limits = Limits(("size",), ("camera_turn", "camera_shift", "camera_zoom"), frozenset(BONE_NAMES), True, 20, 0.01)
    found = fit(Scene(motion, (first, guess)), [*terms, PosePrior(spreads={"size": 1e-4})], limits).scene.cameras[1]
    np.testing.assert_allclose(found.rotation, second.rotation, atol=2e-3)
    np.testing.assert_allclose(found.focal, second.focal, rtol=0.02)


def test_the_floor_tilts_to_the_feet_and_the_picture_stays():
    tilt = rotations.to_matrix(rotations.from_rotvec(np.array([0.1, 0.08, 0])))
    motion = stepping(30)[10].moved(tilt, (0, 0, 0.03))
    landmarks, camera = photograph(motion)
    resting = np.isin(np.arange(len(SUPPORT_NAMES)), support_columns("heel", "toe"))[None]
    limits = Limits(("floor",), locked=frozenset(BONE_NAMES), iterations=6, damping=1)
    found = fit(Scene(motion, (camera,)), [Floor(resting, motion.lengths @ RADII)], limits).scene
    assert np.abs(support_heights(found.motion)[resting]).max() < 0.001
    np.testing.assert_allclose(
        found.cameras[0].project(found.motion.marks(MAIN_LANDMARKS)), landmarks.points, atol=0.01
    )


@pytest.mark.parametrize(("bone", "turn"), [("left_upper_arm", (0, 1.95, 0)), ("left_thigh", (-0.1, 0.24, 0))])
def test_a_limb_is_moved_out_of_the_body(bone, turn):
    motion = stepping(30)[10]
    motion.wxyz[:, BONE_INDEX[bone]] = rotations.from_rotvec(np.array(turn))
    motion.wxyz[:, BONE_INDEX["left_forearm"]] = rotations.from_rotvec(np.array([0, 0, -0.2]))
    found = fit(Scene(motion), [Collision(0.005), PosePrior()], Limits(iterations=5)).scene.motion
    before, after = (overlaps(pose.joints(), np.ones(1))[0].max() for pose in (motion, found))
    assert before > 0.04 and after < before / 2
