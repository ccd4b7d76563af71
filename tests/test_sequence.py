from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping, walking

from pose_lift.core.body import rotations
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.solution import Hints
from pose_lift.core.body.surface import SUPPORT_POINTS
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS, both_sides
from pose_lift.core.fit.parameters import Limits, Scene
from pose_lift.core.fit.problem import fit
from pose_lift.core.fit.terms.pose_prior import PosePrior
from pose_lift.core.fit.terms.smoothness import MOVE_SPREAD, Smoothness
from pose_lift.core.lifting import solve
from pose_lift.core.sequence.shots import find_shots


def filmed(motion, fps=30.0, noise=4.0, **view):
    landmarks, camera = photograph(motion, fps=fps, **view)
    jitter = np.random.default_rng(0).normal(0, noise, landmarks.points.shape)
    return replace(landmarks, points=landmarks.points + jitter), camera


def shapes(solution):
    joints = solution.joints_in_view()
    return joints - joints[:, :1]


def true_shapes(motion, camera):
    joints = camera.view(motion.joints())
    return joints - joints[:, :1]


@pytest.mark.parametrize("fps", [10, 24, 30, 120])
def test_any_frame_rate_gives_the_motion_on_one_body_and_one_camera(fps):
    motion = stepping(3 * fps, fps)
    landmarks, camera = filmed(motion, fps)
    solution = solve(landmarks)
    assert rotations.norm(shapes(solution) - true_shapes(motion, camera)).mean() < 0.075
    for shared in (
        solution.motion.lengths,
        solution.camera.rotation,
        solution.camera.translation,
        solution.camera.focal,
    ):
        assert np.ptp(shared, axis=0).max() < 1e-9


def test_swaps_outliers_and_gaps_are_repaired():
    landmarks, _ = filmed(stepping(90))
    points, weights = landmarks.points.copy(), landmarks.weights.copy()
    legs = [MAIN_LANDMARKS.index(name) for name in both_sides("knee", "ankle")]
    points[32:35, legs] = points[32:35, legs[2:] + legs[:2]]
    points[50, MAIN_LANDMARKS.index("left_wrist")] += 150
    weights[60:64] = weights[70:78, MAIN_LANDMARKS.index("right_elbow")] = 0
    damaged = solve(replace(landmarks, points=points, weights=weights))
    change = rotations.norm(shapes(damaged) - shapes(solve(landmarks))).max(1)
    is_guessed = ~weights.any(1)  # the top of a knee lift
    assert change[~is_guessed].max() < 0.12 and change[is_guessed].max() < 0.15
    assert not damaged.shots.any()


def test_a_walk_travels_on_the_floor_with_its_feet_planted():
    motion = walking(100)
    solution = solve(filmed(motion, azimuth=60, distance=7)[0])
    found, true = (rotations.norm(root[-1] - root[0]) for root in (solution.motion.root, motion.root))
    assert found == pytest.approx(true, rel=0.2)
    feet, held = solution.motion.joints(SUPPORT_POINTS), solution.contacts[1:] & solution.contacts[:-1]
    assert held.any(1).mean() > 0.5
    assert rotations.norm(np.diff(feet, axis=0))[held].mean() < 0.002
    assert np.abs(feet[..., 2][solution.contacts] - 0.06).max() < 0.08


def test_in_place_stays_over_the_origin_and_still_matches_the_picture():
    landmarks, _ = filmed(walking(100), azimuth=60, distance=7)
    solution = solve(landmarks, Hints(in_place=True))
    assert np.abs(solution.motion.root[15:-15, :2]).max() < 0.15
    assert rotations.norm(solution.camera.project(solution.motion.marks(MAIN_LANDMARKS)) - landmarks.points).mean() < 15


def test_a_cut_restarts_the_motion():
    first, second = filmed(stepping(40))[0], filmed(stepping(40), azimuth=150)[0]
    second = replace(second, points=second.points + 200)
    joined = replace(Landmarks.concatenate([first, second]), frames=np.arange(80))
    assert find_shots(joined).tolist() == [0] * 40 + [1] * 40
    assert rotations.norm(shapes(solve(joined))[40:] - shapes(solve(second))).max() < 0.03


@pytest.mark.parametrize(
    ("fps", "confidence", "shift", "shots"), [(30, 1, 0, 2), (10, 1, 0, 1), (30, 0.3, 0, 1), (10, 0.3, 400, 2)]
)
def test_a_figure_that_is_only_read_anew_is_no_cut(fps, confidence, shift, shots):
    held = filmed(stepping(1)[[0] * 20], fps)[0]
    centre = held.centre_and_spread()[0][0]
    held.points[10:] = (held.points[10:] - centre) @ rotations.about_z(0.9)[:2, :2] + centre + np.array([shift, 0])
    assert find_shots(replace(held, weights=held.weights * confidence))[-1] + 1 == shots


@pytest.mark.parametrize("method", ["network", "sparse"])
@pytest.mark.parametrize("frames", [[1, 2], [1, 2, 3, 10**9, 10**9 + 1]])
def test_every_row_gets_a_pose_however_short_or_gappy(frames, method):
    landmarks, _ = filmed(stepping(len(frames)))
    landmarks.weights[0, 3:] = 0
    solution = solve(replace(landmarks, frames=np.array(frames)), method=method)
    assert len(solution) == len(frames)
    assert np.isfinite(solution.joints_in_view()).all()


def test_more_smoothing_is_smoother():
    landmarks, _ = filmed(stepping(60), noise=8)
    jitter = [
        np.abs(np.diff(shapes(solve(landmarks, Hints(smoothing=value))), 3, axis=0)).mean() for value in (0, 1, 5)
    ]
    assert jitter[0] > jitter[1] > jitter[2]


def test_smoothing_has_no_lag_and_keeps_a_punch():
    time = np.arange(-60, 61.0)
    punch = np.maximum(0.5 - 0.15 * np.abs(time), 0)[:, None]
    noisy = punch + np.random.default_rng(0).normal(0, 0.003, punch.shape)
    terms = [PosePrior(spreads={"root": MOVE_SPREAD}), Smoothness(2, 30)]
    start = Scene(replace(Motion.rest(len(time)), root=noisy * (1, 0, 0)))
    sharp = fit(start, terms, Limits(is_clip=True, iterations=3)).scene.motion.root[:, 0]
    assert sharp.argmax() == 60
    assert sharp.max() > 0.44
    assert sharp[:40].std() < 0.7 * noisy[:40].std()
