"""What the panel keeps of a clip, without Blender: its stored form, its list of edits, and its overview."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from damage import damaged, may_refuse
from hypothesis import given
from hypothesis import strategies as st

from pose_lift.core.body.edits import Flip, MarkerAt, OnFloor, Pin, Touch
from pose_lift.core.body.hands import Hands
from pose_lift.core.clips import edit_list, layout, retiming, stored
from pose_lift.core.clips.clip import Clip, Repair, Track, joined_landmarks, windows
from pose_lift.core.clips.overview import overview
from pose_lift.core.clips.repairing import solved_clip
from pose_lift.core.errors import InputError
from pose_lift.core.io.calibration import read_calibration
from pose_lift.core.pipeline import lift
from pose_lift.core.rigs.keys.takes import KeyOptions

KICK = Path(__file__).parent.parent / "examples" / "kick.csv"
LAYOUT = layout.Layout(KeyOptions(frame_range=(3, 70)), 3, 30, 24, 0.5, [1, 2, 0], np.eye(4).tolist())


@pytest.fixture(scope="module")
def clip():
    lifted = lift(KICK)
    track = Track(lifted.person.landmarks, lifted.solution, np.zeros(len(lifted.solution)))
    return Clip(track, lifted.person.source_frames)


def test_a_clip_comes_back_with_its_fingers(clip):
    solution, hands = clip.track.solution, Hands.unknown(len(clip.numbers))
    motion = replace(solution.motion, hands=replace(hands, known=hands.known | [True, False]))
    track = replace(clip.track, solution=replace(solution, motion=motion))
    back = stored.unpack_clip(stored.pack_clip(replace(clip, track=track)), "kick")
    found = back.track.solution
    assert np.array_equal(back.numbers, clip.numbers)
    assert np.abs(found.motion.hand_points() - motion.hand_points()).max() < 2e-4
    assert np.abs(found.joints_in_view() - solution.joints_in_view()).max() < 2e-4
    assert np.array_equal(found.contacts, solution.contacts) and found.motion.hands.known[0].tolist() == [True, False]
    assert np.abs(back.track.landmarks.points - track.landmarks.points).max() < 1e-3
    assert stored.unpack_repair(stored.pack_repair(Repair(7, track[7:20])), "kick").stop == 20


def test_a_stored_clip_has_its_lens():
    fixtures = Path(__file__).parent / "fixtures"
    lens = stored.unpack_clip((fixtures / "clip-with-lens-v1.npz").read_bytes(), "kick").lens
    for name, value in vars(read_calibration(fixtures / "calibration.toml")[0]).items():
        assert np.array_equal(getattr(lens, name), value), name


def repacked(data, **changes):
    arrays = {
        name: values for name, values in (dict(np.load(io.BytesIO(data))) | changes).items() if values is not None
    }
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_a_newer_clip_is_refused_by_name(clip):
    with pytest.raises(InputError, match=r"kick.*newer Pose Lift"):
        stored.unpack_clip(repacked(stored.pack_clip(clip), version=stored.VERSION + 1), "kick")


@pytest.fixture(scope="module")
def packed(clip):
    return stored.pack_clip(replace(clip, track=clip.track[:4], numbers=clip.numbers[:4]))


@given(st.data())
def test_a_damaged_clip_is_refused_or_whole(packed, data):
    arrays = dict(np.load(io.BytesIO(packed)))
    name, at = data.draw(st.sampled_from(sorted(arrays))), data.draw(st.integers(0, len(packed) - 1))
    odd = data.draw(st.sampled_from([None, np.zeros(4), np.full((2, 4), np.nan), np.array("x"), np.zeros(0)]))
    about = data.draw(damaged(str(arrays["about"])))
    for each in (
        packed[:at],
        packed[:at] + b"?" + packed[at + 1 :],
        repacked(packed, **{name: odd}),
        repacked(packed, about=about),
    ):
        with may_refuse("kick"):
            found = stored.unpack_clip(each, "kick")
            solution = found.rows([], 0, 4).solution
            assert np.isfinite(solution.camera.project(solution.motion.joints())).all()
            assert len(overview(found, [], 0, 4).doubt) == 4


@given(damaged(LAYOUT.to_text()))
def test_a_damaged_layout_is_refused_or_usable(clip, text):
    with may_refuse("clip"):
        assert layout.from_text(text).row_at(clip, 10) in (None, *range(72))


def test_frames_and_rows_at_another_rate(clip):
    again = layout.from_text(LAYOUT.to_text())
    assert again == LAYOUT and json.loads(LAYOUT.to_text())["version"] == 1
    assert [again.row_at(clip, frame) for frame in (0, 1, 5, 55, 56)] == [None, 2, 7, 69, None]


def test_repairs_lie_over_the_clip_and_bring_their_own_markers(clip):
    part = clip.track[10:20]
    wider = replace(part, landmarks=part.landmarks.named((*part.landmarks.names, "nose")), doubt=np.ones(10))
    repairs = [Repair(10, wider), Repair(22, wider), Repair(50, wider)]
    rows = clip.rows(repairs, 15, 25)
    assert rows.doubt.tolist() == [1] * 5 + [0] * 2 + [1] * 3 and rows.landmarks.names[-1] == "nose"
    assert windows(repairs, 15, 72) == [(0, 72)] and windows(repairs, 2, 61) == [(8, 34), (48, 61)]
    found = overview(clip, repairs, 0, 55)
    assert found.stretches.tolist() == [[10, 32], [50, 55]] and found.worst_rows().tolist() == [10, 50]
    assert found.contacts["left"].tolist() == [[0, 55]]


def test_stretches_of_a_movie_are_joined_in_order(clip):
    landmarks = clip.track.landmarks
    joined = joined_landmarks([landmarks[20:40], landmarks[:20].named(landmarks.names[:-1]), landmarks[40:]])
    assert np.array_equal(joined.frames, landmarks.frames) and not joined.weights[:20, -1].any()


def test_what_a_change_on_one_frame_does_to_a_range():
    touch, hidden = Touch("left_hand", "left_hip", frames=(10, 30)), MarkerAt("left_knee", None, frames=(10, 30))
    shown = edit_list.on_frame([touch, hidden], 20)
    assert edit_list.revised([touch, hidden], 20, shown[:1], []) == (hidden,)
    overruled = edit_list.revised([touch], 20, shown[:1], [Pin("left_hand", (0, 0, 1))])
    assert [edit.frames for edit in overruled] == [(10, 19), (21, 30), (20, 20)]
    placed = edit_list.revised([hidden], 30, [], [MarkerAt("left_knee", (5, 5))])
    assert [(edit.at, edit.frames) for edit in placed] == [(None, (10, 29)), ((5, 5), (30, 30))]
    (toggled,) = edit_list.revised([OnFloor("left_foot", frames=(1, 9))], 5, [], [OnFloor("left_foot", False)])
    assert toggled == OnFloor("left_foot", False, frames=(1, 9))
    assert edit_list.within([Flip("torso", True)], 3, 9)[0].frames == (3, 9)


def test_markers_that_went_along_with_their_joint_are_no_edits():
    shown = {"left_wrist": (1, 1), "left_index": (2, 2), "left_knee": (3, 3), "right_heel": (4, 4)}
    now = shown | {"left_wrist": (9, 9), "left_index": (10, 10), "right_heel": None, "nose": None}
    assert edit_list.marker_edits(shown, now) == [MarkerAt("left_wrist", (9, 9)), MarkerAt("right_heel", None)]


@given(st.floats(0.3, 4), st.integers(-999, 999), st.integers(0, 99))
def test_retimed_keys_are_found(scale, shift, seed):
    keys = np.column_stack([np.arange(300), np.random.default_rng(seed).normal(size=300)])
    moved = np.column_stack([np.round(keys[:, 0] * scale + shift), keys[:, 1]])
    probes = retiming.probes_of(keys)
    moved[[0, 5], 1] = 7, keys[0, 1]  # an edited key's old value turns up elsewhere
    found = retiming.retiming(probes, moved, (1, 0))
    assert retiming.retiming(probes, moved + (keys[:, :1] > 280) * (9, 0), (1, 0)) is None
    assert np.abs(keys[:, 0] * found[0] + found[1] - moved[:, 0]).max() < 1.5


def test_frames_in_which_nobody_is_seen_are_in_doubt(clip):
    landmarks = clip.track.landmarks.named(clip.track.landmarks.names)
    for rows in (slice(10, 11), slice(28, 40)):
        landmarks.weights[rows] = landmarks.points[rows] = 0
    blind = solved_clip(landmarks, lift(landmarks).solution, clip.numbers)
    assert overview(blind, [], 0, 72).stretches.tolist() == [[30, 38]]
