"""Edits on a few frames of a clip."""

from dataclasses import replace

import numpy as np
import pytest
from hands import aligned_mm, opening_and_closing, photographed
from poses import photograph, stepping, walking

from pose_lift.core import repairing
from pose_lift.core.body.edits import Back, Depth, Flip, Lean, MarkerAt, OnFloor, Pin, Swap, Touch
from pose_lift.core.body.limbs import CARRIER
from pose_lift.core.body.surface import SUPPORT_NAMES, SUPPORT_POINTS
from pose_lift.core.body.swapping import swap
from pose_lift.core.body.vocabulary import JOINT_NAMES, SEGMENT_NAMES, both_sides
from pose_lift.core.editing.checking import unmet
from pose_lift.core.editing.doubt import doubt
from pose_lift.core.fit.terms.depth_order import segment_sines
from pose_lift.core.lifting import solve, solve_as_given
from pose_lift.core.repairing import Repairs

WRIST = JOINT_NAMES.index("left_wrist")


def filmed(motion, fps=30.0):
    landmarks = photograph(motion, azimuth=70, distance=7, fps=fps)[0]
    return replace(landmarks, points=landmarks.points + np.random.default_rng(0).normal(0, 3, landmarks.points.shape))


def click(landmarks, name, row):
    return MarkerAt(name, tuple(landmarks.points[row, landmarks.names.index(name)]), frames=(row + 1, row + 1))


def with_arm_off(landmarks, rows):
    wrong = landmarks.named(landmarks.names)
    for name, pixels in (("left_elbow", 70), ("left_wrist", 140)):
        wrong.points[rows, wrong.names.index(name), 1] -= pixels
    return wrong


def apart(one, other):
    return np.linalg.norm(
        one.joints_in_view() - one.joints_in_view()[:, :1] - other.joints_in_view() + other.joints_in_view()[:, :1],
        axis=-1,
    )


CLEAN = filmed(stepping(240))
RIGHT = solve(CLEAN)


@pytest.mark.parametrize(
    ("fps", "rows", "clicked"),
    [(30, (100, 120), (103, 110, 117)), (30, (60, 180), (70,)), (60, (100, 140), (110,)), (30, (220, 240), (225,))],
)
def test_a_wrong_arm_is_mended_for_as_long_as_it_was_wrong(fps, rows, clicked):
    clean = filmed(stepping(240, fps), fps)
    wrong, inside = with_arm_off(clean, slice(*rows)), slice(*rows)
    right, before, edits = solve(clean), solve(wrong), [click(clean, "left_wrist", row) for row in clicked]
    after = Repairs(before, wrong).repaired(edits)
    assert apart(after, right)[inside, WRIST].mean() < apart(before, right)[inside, WRIST].mean() / 4
    pixels = after.camera.project(after.motion.marks(("left_wrist",)))[list(clicked), 0]
    np.testing.assert_allclose(pixels, [edit.at for edit in edits], atol=0.5)
    is_far = (np.arange(240) < rows[0] - fps) | (np.arange(240) >= rows[1] + fps)
    assert (after.motion.wxyz[is_far] == before.motion.wxyz[is_far]).all()
    assert (after.motion.root[is_far] == before.motion.root[is_far]).all()
    roughest = [np.linalg.norm(np.diff(each.motion.joints(), 2, axis=0), axis=-1).max() for each in (right, after)]
    assert roughest[1] < 1.5 * roughest[0]


def test_one_stray_point_is_mended_without_harm_to_its_neighbours():
    wrong = with_arm_off(CLEAN, 100)
    after = Repairs(solve(wrong), wrong).repaired([click(CLEAN, "left_wrist", 100)])
    assert apart(after, RIGHT)[:, WRIST].max() < 0.05


def test_hiding_a_marker_hides_it_for_as_long_as_it_was_wrong():
    wrong = with_arm_off(CLEAN, slice(100, 112))
    repairs = Repairs(solve(wrong), wrong)
    (stretch,) = repairs.stretches([MarkerAt("left_wrist", None, frames=(105, 105))])
    hidden = stretch.start + np.flatnonzero(repairs.landmarks_of(stretch).named(("left_wrist",)).weights[:, 0] == 0)
    assert 96 <= hidden[0] <= 100 and 111 <= hidden[-1] <= 115


@pytest.mark.parametrize("by_marker", [False, True])
def test_swapped_legs_take_one_edit(by_marker):
    clean = filmed(walking(120))
    wrong, legs = clean.named(clean.names), both_sides("knee", "ankle")
    swap(wrong, np.arange(48, 68), ("knee", "ankle"))
    right, before = solve(clean), solve_as_given(wrong)
    after = Repairs(before, wrong).repaired(
        [click(clean, "left_ankle", 55) if by_marker else Swap("legs", frames=(56, 56))]
    )
    cells = np.ix_(range(48, 68), [JOINT_NAMES.index(name) for name in legs])
    assert apart(after, right)[cells].mean() < apart(before, right)[cells].mean() / 3


def test_a_flip_on_one_frame_turns_its_neighbours_too():
    forearm = SEGMENT_NAMES.index("left_forearm")
    sines = segment_sines(RIGHT.joints_in_view())[:, forearm]
    row = 90 + int(np.abs(sines[90:120]).argmax())
    after = Repairs(RIGHT, CLEAN).repaired([Flip("left_forearm", bool(sines[row] < 0), frames=(row + 1, row + 1))])
    assert (segment_sines(after.joints_in_view())[:, forearm] * sines < 0)[row - 3 : row + 4].all()


EDITS = [
    Depth("right_wrist", 0.1, frames=(100, 100)),
    Lean("left_thigh", 25, frames=(100, 100)),
    Back(30, frames=(100, 100)),
    Touch("right_hand", "head", frames=(95, 110)),
    Pin("left_hand", frames=(90, 130)),
    OnFloor("left_foot", frames=(90, 130)),
]


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_an_edit_is_met_and_fades_without_a_step(edit):
    assert unmet(RIGHT, [edit], CLEAN.frames) == [edit]
    after = Repairs(RIGHT, CLEAN).repaired([edit])
    assert unmet(after, [edit], CLEAN.frames) == []
    change = after.motion.joints() - RIGHT.motion.joints()
    assert not change[: edit.frames[0] - 30].any() and not change[edit.frames[1] + 29 :].any()
    assert np.linalg.norm(np.diff(change, 2, axis=0), axis=-1).max() < 0.05


def test_planted_feet_stay_while_the_trunk_is_edited():
    after = Repairs(RIGHT, CLEAN).repaired([Back(40, 20, frames=(100, 100))])
    moves = np.linalg.norm(after.motion.joints(SUPPORT_POINTS) - RIGHT.motion.joints(SUPPORT_POINTS), axis=-1)
    assert moves[RIGHT.contacts].max() < 0.002 and (after.contacts == RIGHT.contacts).all()
    let_go = Repairs(RIGHT, CLEAN).repaired([OnFloor("left_foot", False, frames=(90, 130))])
    heel = SUPPORT_NAMES.index("left_heel")
    assert RIGHT.contacts[89:130, heel].any() and not let_go.contacts[89:130, heel].any()


def test_a_long_chain_is_solved_in_pieces_that_agree(monkeypatch):
    moved = replace(CLEAN, points=CLEAN.points + np.array([30, -20]))
    edits, repairs = [click(moved, "left_wrist", row) for row in range(10, 240, 20)], Repairs(RIGHT, CLEAN)
    pieces, in_pieces = repairs.stretches(edits), repairs.repaired(edits)
    assert len(pieces) == 4 and repairs.stretches([*edits, Back(9, frames=(5, 5))])[1:] == pieces[1:]
    monkeypatch.setattr(repairing, "_PIECE", 100)
    np.testing.assert_allclose(in_pieces.motion.joints(), repairs.repaired(edits).motion.joints(), atol=0.003)


def test_an_edit_stops_at_a_cut():
    cut = replace(RIGHT, shots=(np.arange(240) >= 105) * 1)
    after = Repairs(cut, CLEAN).repaired([Back(30, frames=(103, 103))])
    assert (after.motion.wxyz[105:] == cut.motion.wxyz[105:]).all() and apart(after, cut)[104].max() > 0.02


def test_doubt_is_where_the_landmarks_are_wrong():
    wrong = CLEAN.named(CLEAN.names)
    wrong.points[100:120] += np.random.default_rng(1).normal(0, 50, wrong.points[100:120].shape)
    found = doubt(solve(wrong), wrong)
    assert found[104:116].min() > 0.5 > max(found[:80].max(), found[140:].max())


def test_fingers_go_with_a_wrist_that_is_put_back():
    true = opening_and_closing(120)
    clean = photographed(true, noise=0.002, fps=30.0)[0]
    wrong = clean.named(clean.names)
    wrong.points[50:70, ["left_wrist" in (name, CARRIER.get(name)) for name in wrong.names], 1] -= 150
    before = solve(wrong)
    after = Repairs(before, wrong).repaired([click(clean, "left_wrist", 60)])
    tips = [each.camera.project(each.motion.hand_points()[:, 0, 8:9])[50:70, 0] for each in (before, after)]
    misses = np.linalg.norm(tips - clean.named(("left_index_4",)).points[50:70, 0], axis=-1).mean(1)
    assert misses[1] < 20 and misses[0] > 80
    assert aligned_mm(after.motion.hand_points(), true.hand_points())[50:70].mean() < 8
    assert (after.motion.hands.wxyz[:20] == before.motion.hands.wxyz[:20]).all()


def test_an_edit_that_is_met_already_moves_nothing():
    walk = filmed(walking(120))
    before, ankle = solve(walk), JOINT_NAMES.index("left_ankle")
    joints = before.joints_in_view()[60]
    after = Repairs(before, walk).repaired([Depth("left_ankle", joints[ankle, 2] - joints[0, 2], frames=(61, 61))])
    np.testing.assert_allclose(after.motion.joints(), before.motion.joints(), atol=0.001)


def test_a_nudge_does_not_undo_a_sudden_movement_near_it():
    sudden = with_arm_off(CLEAN, slice(110, None))
    nudged = replace(sudden, points=sudden.points + np.array([0, -10]))
    repairs = Repairs(solve(sudden), sudden)
    (stretch,) = repairs.stretches([click(nudged, "left_wrist", 100)])
    assert np.abs(repairs.landmarks_of(stretch).points - sudden.points[stretch.rows]).max() < 11
