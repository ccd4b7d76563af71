"""Properties of finger retargeting, on made-up rigs of any proportions, rolls and rest pose."""

from dataclasses import replace

import numpy as np
from finger_rigs import handed, holding
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import build, moved

from pose_lift.core.body import rotations
from pose_lift.core.body.hand_skeleton import ANGLE_LIMITS, FINGERS
from pose_lift.core.rigs.fingers import bending
from pose_lift.core.rigs.fingers.finger_rig import FingerRig
from pose_lift.core.rigs.fingers.rig_hands import curls_between
from pose_lift.core.rigs.fingers.shapes import SHAPES, adjusted
from pose_lift.core.rigs.keys import euler
from pose_lift.core.rigs.keys.loops import closed
from pose_lift.core.rigs.keys.mechanism import Mechanism
from pose_lift.core.rigs.mapping.anatomy import angle
from pose_lift.core.rigs.mapping.bone_map import ROLES, BoneMap
from pose_lift.core.rigs.mapping.finger_search import with_fingers
from pose_lift.core.rigs.retarget.retargeter import Retargeter

SEEDS = st.integers(0, 9999)
FEW = settings(max_examples=20)


def finger_rig(rig):
    bone_map = with_fingers(rig, BoneMap({role: role for role in ROLES if role in rig.index}))
    return FingerRig(Retargeter(Mechanism.of(rig), bone_map, None), None, lambda: None)


def any_rig(seed, **options):
    rng = np.random.default_rng(seed)
    table = handed(metacarpals=seed % 2, ends=True, curl=rng.random(), roll=rng.uniform(-3, 3), seed=seed, **options)
    turn = euler.to_matrix(rng.integers(0, 4, 3) * np.pi / 2, "XYZ")
    return finger_rig(moved(build(table, seed), turn, 10 ** rng.uniform(-2, 2)))


def posed(fingers, motion):
    """The bones (B, 4, 4) with the fingers' turns, worked out along the rig's own hierarchy."""
    rig, turns = fingers.rig, fingers.turns(fingers.frames(motion), fingers.known(motion.hands))
    poses = fingers.retargeter.mechanism.offsets.copy()
    for bone, parent in enumerate(rig.parents):
        poses[bone, :3, :3] = poses[bone, :3, :3] @ turns.get(bone, np.eye(3)[None])[0]
        poses[bone] = poses[parent] @ poses[bone] if parent >= 0 else poses[bone]
    return poses


def points(fingers, motion, side="left"):
    """(5, 4, 3) the joints and ends of a hand, in the canonical hand's axes and in metres."""
    rig, poses, number = fingers.rig, posed(fingers, motion), int(side == "right")
    heads = np.array([[poses[rig.index[f"{side}_{f}_{k}"], :3, 3] for k in (1, 2, 3, "end")] for f in FINGERS])
    heads = (heads - rig.heads[rig.index[f"{side}_hand"]]) @ fingers.hands.axes[number]
    return heads * fingers.hands.knuckles[number, 2, 0] / heads[2, 0, 0]


def any_angles(seed):
    rng = np.random.default_rng(seed)
    return np.average([*SHAPES.values()], 0, rng.dirichlet(np.full(len(SHAPES), 0.3))) + rng.normal(0, 0.1, 26)


@FEW
@given(SEEDS)
def test_rest_pose_rolls_axes_and_units_do_not_change_the_hand(seed):
    motion = holding(angles := any_angles(seed).clip(*ANGLE_LIMITS), angles)
    plain = points(finger_rig(build(handed(ends=True, seed=seed))), motion)
    for side in ("left", "right"):
        off = rotations.norm(points(any_rig(seed), motion, side) - plain)
        # Nothing in a bone with a random roll says how a thumb is turned, so its hinge is a guess.
        assert off[1:].max() < 0.004 and off[0].max() < 0.008


@FEW
@given(SEEDS)
def test_no_finger_bends_sideways_or_backwards_or_enters_the_palm(seed):
    fingers, angles = any_rig(seed), np.random.default_rng(seed).uniform(*ANGLE_LIMITS)
    for each in (angles, any_angles(seed).clip(*ANGLE_LIMITS), SHAPES["fist"]):
        hand = points(fingers, holding(each))[1:]
        steps = rotations.normalised(np.diff(hand, axis=1))
        assert np.abs(np.linalg.det(steps)).max() < 0.02
        bends = rotations.dot(np.cross(steps[:, :-1], steps[:, 1:]), fingers.frames(holding(each))[0, 0, 1:, :1, :, 0])
        assert bends.min() > -np.sin(np.radians(9))
        assert (hand[:, 3, 2][hand[:, 3, 0] < 0.08] < -0.008).all()


@FEW
@given(SEEDS, st.sampled_from(["ok", "pinch"]))
def test_fingertips_that_touch_still_touch(seed, shape):
    fingers = any_rig(seed)
    tips = points(fingers, holding(shape))[:2, 2:]
    radii = fingers.hands.radii[0, :2]
    centres = tips[:, 1] - radii[:, None] * rotations.normalised(tips[:, 1] - tips[:, 0])
    assert abs(rotations.norm(centres[0] - centres[1]) - radii.sum()) < 0.002


def test_it_is_the_refit_that_keeps_them_touching():
    gaps = []
    for fingers in map(any_rig, range(8)):
        hand = fingers.hands[0]
        tips = bending.joint_points(hand, bending.bent(hand, bending.rig_angles(hand, SHAPES["ok"][None])))[0, :2, 3]
        gaps.append(abs(rotations.norm(tips[0] - tips[1]) - hand.radii[0, :2].sum()))
    assert max(gaps) > 0.006


@FEW
@given(SEEDS)
def test_the_pose_is_read_back_from_the_bones_and_copied_to_the_other_side(seed):
    fingers, motion = any_rig(seed), holding(any_angles(seed).clip(*ANGLE_LIMITS), "fist")
    frames = fingers.frames(motion)
    shown = fingers.shown_frames(posed(fingers, motion)[None])
    np.testing.assert_allclose(shown, frames, atol=1e-5)
    np.testing.assert_allclose(fingers.other_side(shown), frames[:, ::-1], atol=1e-4)


@FEW
@given(SEEDS)
def test_a_small_change_of_the_hand_is_a_small_change_of_the_rig(seed):
    first, last = (any_angles(seed + each).clip(*ANGLE_LIMITS) for each in (0, 1))
    along = any_rig(seed).frames(holding(np.linspace(first, last, 200)))[:, 0, ..., 2]
    assert np.degrees(angle(along[1:], along[:-1]).max()) < 4


def test_fewer_fingers_and_fewer_bones_still_close():
    for options in ({"fingers": FINGERS[:3]}, {"fingers": FINGERS[:2]}, {"bones": 2}, {"bones": 1}):
        fingers = any_rig(3, **options)
        there = fingers.hands.bones[0, 1:, 0] >= 0
        flat, fist = (fingers.frames(holding(shape))[0, 0, 1:][there] for shape in ("flat", "fist"))
        assert (flat[:, 2, 0, 2] > 0.95).all() and (fist[:, 2, 0, 2] < 0.2).all()
    point = any_rig(3, fingers=FINGERS[:3]).frames(holding("point"))[0, 0]
    assert np.degrees(curls_between(point[1:3]).sum(1)).round(-2).tolist() == [0, 200]


def test_a_hand_on_the_floor_lies_flat_and_one_in_the_air_does_not():
    fingers, motion = any_rig(5), holding("grip", "grip")
    lying = replace(motion, root=motion.root - (0, 0, motion.hand_points()[0, 0, 0, 2] - 0.026))
    lying.wxyz[0, 14] = rotations.from_rotvec(np.array([np.pi / 2, 0, 0]))  # the right hand, on its side
    assert points(fingers, motion)[1:, 3, 2].max() < -0.04
    assert np.abs(points(fingers, lying)[1:, :, 2]).max() < 0.006
    assert points(fingers, lying, "right")[1:, 3, 2].max() < -0.04


@given(st.sampled_from([*SHAPES]), st.floats(-1, 1), st.floats(-1, 1))
def test_the_sliders_stay_within_the_joints_limits(shape, curl, spread):
    angles = adjusted(SHAPES[shape], curl, spread)
    np.testing.assert_allclose(angles, angles.clip(*ANGLE_LIMITS), atol=1e-9)
    np.testing.assert_allclose(adjusted(SHAPES[shape], 0, 0), SHAPES[shape])


def test_a_loop_closes_its_fingers_too():
    cycle = closed(holding(np.linspace(SHAPES["flat"], SHAPES["grip"], 12)))
    assert rotations.angle_between(cycle.hands.wxyz[0], cycle.hands.wxyz[-1]).max() < 1e-6
