"""Edits of stills, and their file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import damaged, may_refuse
from hypothesis import given, settings
from hypothesis import strategies as st
from poses import photograph, stepping

from pose_lift.core.body import edits as kinds
from pose_lift.core.body.edits import Back, Depth, Flip, Lean, MarkerAt, OnFloor, Pin, Straight, Swap, Touch
from pose_lift.core.body.landmarks import KNOWN_NAMES
from pose_lift.core.body.limbs import SWAPPED
from pose_lift.core.body.parts import PART_NAMES, nearest_places
from pose_lift.core.body.placement import support_heights
from pose_lift.core.body.solution import Hints
from pose_lift.core.body.surface import SUPPORT_NAMES, support_columns
from pose_lift.core.body.swapping import swap
from pose_lift.core.body.vocabulary import JOINT_NAMES, SEGMENT_NAMES
from pose_lift.core.editing.checking import back_of, unmet
from pose_lift.core.editing.surfaces import meeting, nearest_touch, offered_touches
from pose_lift.core.errors import InputError
from pose_lift.core.io.edits_file import MAX_EDITS, from_text, read_edits, to_text
from pose_lift.core.lifting import solve

LANDMARKS = photograph(stepping(30)[::6])[0]
PLAIN = solve(LANDMARKS)
OF_THE_POSE = [
    Depth("left_wrist", -0.25),
    Depth("head", 0.1),
    Lean("right_forearm", -35),
    Flip("left_upper_arm", True),
    Straight("right_arm"),
    Back(35, -15),
    Touch("left_hand", "left_hip"),
    Touch("right_hand", "left_hand"),
    Touch("right_hand", "head", (-1, 0, 0), 0.5),
    OnFloor("left_foot"),
    Pin("seat", (0.3, 1, 0.5), (0, 0, 1)),
    Pin("left_hand", (0.5, -0.2, 1.2)),
]


def edited(*edits, landmarks=LANDMARKS, **hints):
    return solve(landmarks, Hints(edits=edits, **hints))


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize("edit", OF_THE_POSE, ids=str)
def test_an_edit_is_met(edit, is_warm):
    assert unmet(PLAIN, [edit]) == [edit]
    found = edited(edit, **({"start": PLAIN.motion, "camera": PLAIN.camera} if is_warm else {}))
    assert unmet(found, [edit]) == []
    assert np.abs(support_heights(found.motion).min(1)).max() < 0.02


def test_a_depth_is_met_closely_while_the_markers_hold():
    wrist = JOINT_NAMES.index("left_wrist")
    before = PLAIN.joints_in_view()[0]
    wanted = before[wrist, 2] - before[0, 2] + 0.12
    for height in (None, 1.2):
        scale = 1 if height is None else 0.7
        found = edited(Depth("left_wrist", scale * wanted), landmarks=LANDMARKS[0], height=height)
        joints = found.joints_in_view()[0]
        assert joints[wrist, 2] - joints[0, 2] == pytest.approx(scale * wanted, abs=0.01)
        assert np.abs(found.camera.project(found.motion.marks(LANDMARKS.names)) - LANDMARKS.points[0]).max() < 10


def test_an_edit_holds_only_on_its_frames_and_the_later_one_counts():
    found = edited(Back(-30, frames=(2, 3)), Back(30, frames=(3, 3)))
    np.testing.assert_allclose(back_of(found.motion)[1:3, 0], (-30, 30), atol=2)
    np.testing.assert_allclose(found.motion.joints()[[0, 3, 4]], PLAIN.motion.joints()[[0, 3, 4]], atol=1e-4)


def test_a_seat_on_a_chair_leaves_the_feet_on_the_floor():
    heights = support_heights(edited(Pin("seat", (0, 0, 0.45), (0, 0, 1)), OnFloor("left_foot")).motion)
    np.testing.assert_allclose(heights[:, SUPPORT_NAMES.index("left_heel")], 0, atol=0.01)
    np.testing.assert_allclose(heights[:, support_columns("seat")].mean(1), 0.45, atol=0.005)


def test_edits_of_landmarks_give_what_the_right_landmarks_do():
    wrong = LANDMARKS.named(LANDMARKS.names)
    swap(wrong, np.array([1]), SWAPPED["legs"])
    wrong.points[2, wrong.names.index("left_wrist")] += 90
    wrist = MarkerAt("left_wrist", tuple(LANDMARKS.points[2, wrong.names.index("left_wrist")]), frames=(3, 3))
    found = edited(Swap("legs", frames=(2, 2)), wrist, landmarks=wrong)
    np.testing.assert_allclose(found.motion.joints(), PLAIN.motion.joints(), atol=1e-4)
    hidden = solve(LANDMARKS.named(tuple(name for name in LANDMARKS.names if name != "left_knee")))
    np.testing.assert_allclose(edited(MarkerAt("left_knee", None)).motion.joints(), hidden.motion.joints(), atol=1e-4)


def test_a_touch_is_offered_and_found_where_a_hand_is_dropped():
    on_hip = edited(Touch("left_hand", "left_hip", (1, 0, 0), 0.2), landmarks=LANDMARKS[0])
    assert Touch("left_hand", "left_hip") in offered_touches(on_hip)
    assert not [
        touch
        for touch in offered_touches(solve(photograph(type(PLAIN.motion).rest(), azimuth=0)[0]))
        if "hand" in touch.part
    ]
    touch, distance = nearest_touch(on_hip.motion, "right_hand", on_hip.motion.joints(("head_top",))[0, 0])
    assert touch.other == "head" and touch.side[2] > 0.8 and distance < 0.03
    assert abs(meeting(edited(touch, landmarks=LANDMARKS[0]).motion, [("right_hand", "head")]).gaps[0, 0]) < 0.01


def test_a_depth_beyond_the_reach_of_a_small_person_gives_the_nearest_pose():
    edits = (Depth("left_wrist", -2.0),)
    found = solve(LANDMARKS, Hints(edits=edits, height=1.0))
    assert unmet(found, edits) == list(edits)
    assert (np.diff(found.joints_in_view()[:, [0, JOINT_NAMES.index("left_wrist")], 2]) < -0.2).all()


def test_the_papers_methods_refuse_an_edit_of_the_pose():
    with pytest.raises(InputError, match="left_arm straight: this needs"):
        solve(LANDMARKS, Hints(edits=(Straight("left_arm"),)), method="sparse")


def between(limit):
    return st.floats(-limit, limit, allow_subnormal=False)


PARTS, SEGMENTS = st.sampled_from(PART_NAMES), st.sampled_from(SEGMENT_NAMES)
VECTORS = st.tuples(between(3), between(3), st.floats(0.1, 3))
ANY_EDIT = st.one_of(
    st.builds(MarkerAt, st.sampled_from(sorted(KNOWN_NAMES)), st.none() | st.tuples(between(5000), between(5000))),
    st.builds(Swap, st.sampled_from(kinds.SWAPPABLE)),
    st.builds(Flip, SEGMENTS, st.booleans()),
    st.builds(Lean, SEGMENTS, between(90)),
    st.builds(Depth, st.sampled_from(JOINT_NAMES[1:]), between(3)),
    st.builds(Straight, st.sampled_from(kinds.LIMB_NAMES)),
    st.builds(Back, between(120), between(120)),
    st.builds(Touch, st.just("right_hand"), PARTS.filter(lambda part: part != "right_hand"), st.none() | VECTORS),
    st.builds(OnFloor, PARTS, st.booleans()),
    st.builds(Pin, PARTS, VECTORS, st.none() | VECTORS),
    st.builds(Pin, PARTS),
)
FRAMES = st.none() | st.lists(st.integers(1, 5), min_size=2, max_size=2).map(sorted).map(tuple)
EDITS = st.lists(st.builds(lambda edit, frames: replace(edit, frames=frames), ANY_EDIT, FRAMES), max_size=6).map(tuple)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(EDITS)
def test_any_edits_survive_their_file_and_give_a_pose(edits):
    assert from_text(to_text(edits)) == edits
    for landmarks in (LANDMARKS, replace(LANDMARKS, fps=6.0)):
        found = edited(*edits, landmarks=landmarks)
        assert np.isfinite(found.joints_in_view()).all()
        assert set(unmet(found, edits, landmarks.frames)) <= set(edits)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.booleans())
def test_nearest_places_are_nearest(seed, is_ball):
    one, other = np.random.default_rng(seed).normal(0, 0.2, (2, 2, 3))
    other[1] = other[0] if is_ball else other[1]
    tried = np.linspace(0, 1, 101)[:, None]
    best = np.linalg.norm(
        (one[0] + tried * (one[1] - one[0]))[:, None] - (other[0] + tried * (other[1] - other[0])), axis=-1
    )
    s, t = nearest_places(np.vstack([one, other]))
    assert np.linalg.norm(one[0] + s * (one[1] - one[0]) - other[0] - t * (other[1] - other[0])) < best.min() + 1e-5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_it(tmp_path, encoding):
    typed = [
        {"Frame": "40", "Joint": "Left Wrist", "depth": "-0,21"},
        {"frames": [1.0, 2], "marker": "NOSE", "at": None},
    ]
    (path := tmp_path / "edits.json").write_text(json.dumps({"Edits": typed}), encoding)
    assert read_edits(path) == (Depth("left_wrist", -0.21, frames=(40, 40)), MarkerAt("nose", None, frames=(1, 2)))


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ([{"floor": "left_hand"}, {"floor": "tail"}], "edit 2: unknown part 'tail'; choose from left_hand"),
        ([{"marker": "left_paw", "at": [1, 2]}], "unknown marker 'left_paw'"),
        ([{"marker": "nose"}], '"at" is missing'),
        ([{"marker": "nose", "at": [1, 2, 3]}], "expected a list of 2"),
        ([{"joint": "head", "depth": 210}], "a depth in metres runs from -3 to 3"),
        ([{"joint": "head", "depth": float("nan")}], "expected a number"),
        ([{"towards": "torso", "frames": [9, 2]}], "run backwards"),
        ([{"towards": "torso", "frame": 1.5}], "whole number"),
        ([{"towards": "torso", "fram": 1}], '"fram" does not belong'),
        ([{"towards": "torso", "floor": "seat"}], "just one of"),
        ([{"touch": ["seat", "left_hip"]}], "one bone"),
        ([3], "expected an object"),
        ({"version": 2, "edits": []}, "newer Pose Lift"),
        ({"people": []}, "not an edits file"),
        ([0] * (MAX_EDITS + 1), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(tmp_path, stored, cause):
    (path := tmp_path / "edits.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=f"edits.json: .*{cause}"):
        read_edits(path)


RELEASED = Path(__file__).with_name("fixtures") / "edits-v1.json"


def test_the_released_format_is_read_whole():
    assert to_text(read_edits(RELEASED)) == RELEASED.read_text()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(text=damaged(RELEASED.read_text()))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "damaged.json").write_text(text, "utf-8")
    with may_refuse("damaged.json"):
        assert from_text(to_text(edits := read_edits(path))) == edits
