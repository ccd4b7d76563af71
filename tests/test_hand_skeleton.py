from dataclasses import replace

import numpy as np
import pytest

from pose_lift.core.body import rotations
from pose_lift.core.body.hand_skeleton import ANGLE_LIMITS, ANGLE_NAMES, FINGER_AXES, from_angles, to_angles
from pose_lift.core.body.hands import Hands
from pose_lift.core.body.motion import Motion, resized
from pose_lift.core.sequence.resampling import resampled


def with_random_hands(frames, seed=0):
    rng = np.random.default_rng(seed)
    wxyz = from_angles(rng.uniform(*ANGLE_LIMITS, (frames, 2, len(ANGLE_NAMES))))
    hands = replace(Hands.unknown(frames), wxyz=wxyz, known=np.tile([True, False], (frames, 1)))
    body = rotations.from_rotvec(rng.normal(0, 0.3, (frames, 23, 3)))
    return replace(Motion.rest(frames), wxyz=body, hands=hands)


def test_angles_come_back_from_their_rotations():
    angles = np.random.default_rng(0).uniform(*ANGLE_LIMITS, (50, len(ANGLE_NAMES)))
    assert to_angles(from_angles(angles)) == pytest.approx(angles, abs=1e-6)


def test_each_finger_has_right_handed_axes_and_curls_to_the_palms_side():
    assert np.linalg.det(FINGER_AXES) == pytest.approx(1)
    assert (np.cross(FINGER_AXES[:, 0], FINGER_AXES[:, 2])[:, 2] < 0).all()


def test_hands_start_at_the_wrists_and_follow_the_body():
    motion, turn = with_random_hands(5), rotations.about_z(0.7)
    points = motion.hand_points()
    assert points[:, :, 0] == pytest.approx(motion.joints(("left_wrist", "right_wrist")), abs=1e-6)
    assert motion.moved(turn, 1.0).hand_points() == pytest.approx(points @ turn.T + 1, abs=1e-6)
    assert resized(motion, np.full(5, 2.0)).hand_points() == pytest.approx(2 * points, abs=1e-6)
    assert motion.mirrored().hand_points() == pytest.approx(points[:, ::-1] * (-1, 1, 1), abs=1e-6)
    assert motion.mirrored().hands.known[0].tolist() == [False, True]


def test_hands_survive_slicing_joining_and_resampling():
    motion = with_random_hands(4)
    joined = Motion.concatenate([Motion.rest(2), motion[1:]])
    assert joined.hands.known[:, 0].tolist() == [False, False, True, True, True]
    assert joined[2:].hand_points() == pytest.approx(motion[1:].hand_points())
    halfway = resampled(motion, np.arange(4.0), np.array([0.5, 2.0]))[0].hands.wxyz
    assert halfway[0] == pytest.approx(rotations.slerp(*motion.hands.wxyz[:2], 0.5))
    assert halfway[1] == pytest.approx(motion.hands.wxyz[2], abs=1e-6)
