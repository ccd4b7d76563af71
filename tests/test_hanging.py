"""A body that its hands carry, or that leaps on to something, leaves the floor."""

from dataclasses import replace

import numpy as np
import pytest
from poses import photograph, stepping, walking

from pose_lift.core.body import rotations
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.body.skeleton import BONE_INDEX, HINGE_AXES
from pose_lift.core.lifting import solve
from pose_lift.core.sequence.contacts import leaps
from pose_lift.core.sequence.hanging import on_hands


def pulling(frames=150):
    """The arms come down from overhead and go up again, after a second of standing."""
    pull = np.sin(np.pi * np.clip((np.arange(frames) - 30) / (frames - 60), 0, 1))[:, None] ** 2
    motion, (x, y, _) = Motion.rest(frames), np.eye(3)
    for side, sign in (("left", 1), ("right", -1)):
        ahead = rotations.multiply(rotations.from_rotvec(-x * np.pi / 2), rotations.from_rotvec(-y * sign * 0.1))
        raised = rotations.from_rotvec(-y * sign * (1.3 - 2.3 * pull))
        motion.wxyz[:, BONE_INDEX[f"{side}_upper_arm"]] = rotations.multiply(raised, ahead)
        elbow = BONE_INDEX[f"{side}_forearm"]
        motion.wxyz[:, elbow] = rotations.from_rotvec(HINGE_AXES[elbow] * (0.2 + 2.1 * pull))
    motion.root[:, 2] -= lowest_height(motion)
    return motion


def pull_up():
    motion = pulling()
    wrists = motion.joints(("left_wrist", "right_wrist")).mean(1)
    return replace(motion, root=motion.root + wrists[0] - wrists)


@pytest.mark.parametrize("step", [1, 3])
def test_a_pull_up_lifts_the_feet_and_holds_the_hands(step):
    truth = pull_up()[::step]
    solved = solve(photograph(truth, fps=30 / step)[0]).motion
    assert lowest_height(truth).max() > 0.4
    assert lowest_height(solved) == pytest.approx(lowest_height(truth), abs=0.1)
    assert np.ptp(solved.joints(("left_wrist",))[..., 2]) < 0.1


@pytest.mark.parametrize("motion", [pulling(), stepping(90), walking(150), stepping(3)], ids=range(4))
def test_whoever_keeps_to_the_floor_does_not_hang(motion):
    assert not on_hands(photograph(motion, azimuth=5, elevation=30, fps=30)[0], 30).any()


def test_hidden_hands_hold_nothing():
    landmarks = photograph(pull_up(), fps=30)[0]
    assert on_hands(landmarks, 30).any()
    weights = landmarks.weights.copy()
    weights[20:-20, np.char.endswith(landmarks.names, "wrist")] = 0
    assert not on_hands(replace(landmarks, weights=weights), 30).any()


@pytest.mark.parametrize(
    ("rise", "away", "levels"), [(1, 0, (0, 1)), (-1, 0, (1, 0)), (0.3, 0, (0, 0)), (1, 4, (0, 0))]
)
def test_a_leap_changes_the_ground_unless_it_is_small_or_a_tilt_explains_it(rise, away, levels):
    share = np.interp(np.arange(100), (40, 60), (0, 1))
    is_resting = (share == 0) | (share == 1)
    assert leaps(rise * share, is_resting, away * share, 21)[[0, -1]] == pytest.approx(levels)
    assert not leaps(rise * share, np.ones(100, bool), away * share, 21).any()
