"""Hands in landmark files, and in what is written."""

import csv
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from damage import damaged, may_refuse
from hands import SIZE, hidden, opening_and_closing, photographed, some_hands
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pose_lift import api
from pose_lift.cli.main import run
from pose_lift.core.body.hand_owners import on_other_wrists
from pose_lift.core.body.hand_skeleton import HAND_LANDMARKS, HAND_MARKS, OF_HANDS
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.vocabulary import LANDMARK_NAMES
from pose_lift.core.io.landmarks.layouts import layout_path, read_layout
from pose_lift.core.io.landmarks.point_names import landmark_columns
from pose_lift.core.io.mocap.bvh import read_bvh
from pose_lift.core.io.mocap.loading import load_motion
from pose_lift.core.sequence.sides import with_sides_mended

FIXTURES = Path(__file__).parent / "fixtures"
BOTH = (*HAND_MARKS["left"], *HAND_MARKS["right"])
MOTION = some_hands(2)
SEEN, CAMERA = photographed(MOTION)
PIXELS = dict(
    zip(LANDMARK_NAMES + BOTH, CAMERA.project(MOTION.marks(LANDMARK_NAMES + BOTH)).swapaxes(0, 1), strict=True)
)


def laid_out(name):
    """(F, N, 2) in a layout's order."""
    layout = read_layout(layout_path(name))
    points = np.tile(PIXELS["nose"][:, None], (1, len(layout), 1))
    for landmark, column in reversed(layout.columns.items()):
        points[:, column] = PIXELS[landmark]
    return points


def hand(side):
    return np.stack([PIXELS[name] for name in HAND_MARKS[side]], 1)


def with_third(points, value=0.9):
    return np.insert(points, 2, value, -1)


def as_records(points, visibility):
    return [{"x": x, "y": y, "z": -0.01 * k, "visibility": visibility} for k, (x, y) in enumerate(points / SIZE)]


def openpose(path, sides=("left", "right")):
    parts = {"pose": laid_out("body25"), "hand_left": hand(sides[0]), "hand_right": hand(sides[1])}
    person = [
        {f"{key}_keypoints_2d": with_third(each[k]).ravel().tolist() for key, each in parts.items()} for k in (0, 1)
    ]
    path.write_text(json.dumps([{"people": [each]} for each in person]))


def dwpose(path):
    frames = [
        {
            "bodies": {"candidate": (laid_out("coco18")[k] / SIZE).tolist(), "subset": [list(range(18))]},
            "hands": [(hand(side)[k] / SIZE).tolist() for side in HAND_MARKS],
        }
        for k in (0, 1)
    ]
    path.write_text(json.dumps(frames))


def holistic_json(path, wrapped=lambda points: points, name=str):
    frames = [
        {"frame": k, "pose_landmarks": wrapped(as_records(laid_out("mediapipe33")[k], 0.99))}
        | {f"{name(side)}_hand_landmarks": wrapped(as_records(hand(side)[k], 0.0)) for side in HAND_MARKS}
        for k in (0, 1)
    ]
    path.write_text(json.dumps(frames))


def holistic_rows(k):
    parts = {
        "face": laid_out("coco17"),
        "pose": laid_out("mediapipe33"),
        "left_hand": hand("left"),
        "right_hand": hand("right"),
    }
    for part, points in parts.items():
        for number, record in enumerate(as_records(points[k], 0.99 * (part == "pose"))):
            yield part, number, record


def holistic_wide(path):
    rows = [
        {f"{part}_{n}_{key}": value for part, n, each in holistic_rows(k) for key, value in each.items()}
        for k in (0, 1)
    ]
    path.write_text("\n".join(",".join(map(str, row)) for row in (rows[0], *(row.values() for row in rows))))


def holistic_long(path):
    rows = [(k, part, n, *each.values()) for k in (0, 1) for part, n, each in holistic_rows(k)]
    path.write_text("frame,type,landmark_index,x,y,z,visibility\n" + "\n".join(",".join(map(str, row)) for row in rows))


def holistic_flat(path):
    pose = with_third(with_third(laid_out("mediapipe33") / SIZE, 0.99), -0.1).reshape(2, -1)
    hands = [with_third(hand(side) / SIZE, -0.01).reshape(2, -1) for side in HAND_MARKS]
    np.save(path, np.hstack([pose, np.full((2, 1404), 0.5), *hands]))


def array_of(name):
    return lambda path: np.save(path, with_third(laid_out(name)))


WRITERS = {
    "openpose.json": openpose,
    "dwpose.json": dwpose,
    "holistic.json": holistic_json,
    "messages.json": partial(holistic_json, wrapped=lambda points: {"landmark": points}),
    "exchanged.json": partial(holistic_json, name={"left": "right", "right": "left"}.get),
    "openpose_exchanged.json": partial(openpose, sides=("right", "left")),
    "wide.csv": holistic_wide,
    "long.csv": holistic_long,
    "flat.npy": holistic_flat,
    **{f"{name}.npy": array_of(name) for name in ("wholebody133", "dwpose134", "body135", "halpe136", "holistic75")},
    **{f"{name}.npy": array_of(name) for name in ("holistic543", "holistic543b")},
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_tools_hands_are_read(name, tmp_path):
    WRITERS[name](tmp_path / name)
    landmarks = api.read_people(tmp_path / name, api.ReadOptions(image_size=SIZE, stills=True)).person().landmarks
    for side in HAND_MARKS:
        assert landmarks.hand(side).weights.min() > 0.8
        assert landmarks.hand(side).points == pytest.approx(hand(side), abs=0.01)
    assert landmarks.named(("right_knee",)).points[:, 0] == pytest.approx(PIXELS["right_knee"], abs=0.01)
    assert landmarks.named(("left_index", "right_pinky")).weights.all()
    assert landmarks.named(("left_index",)).points[:, 0] == pytest.approx(PIXELS["left_index"], abs=30)


@pytest.mark.parametrize("sides", [("left",), ("left", "right")])
def test_fingers_that_lie_over_the_other_wrist_stay_on_their_arm(sides):
    fist = np.vstack([(10, 15), np.linspace((-20, 50), (20, 60), 19)])  # from the thumb's base on
    wrists = {"left": np.zeros(2), "right": fist.mean(0)}
    names = ("left_wrist", "right_wrist", *(name for side in sides for name in HAND_MARKS[side][1:]))
    points = np.vstack([*wrists.values(), *(wrists[side] + fist for side in sides)])
    assert not on_other_wrists(Landmarks.from_points(names, points[None] + 500)).any()


@pytest.mark.parametrize(
    ("name", "landmark"),
    [
        ("left_index_3", "left_index_3"),
        ("RightHandThumb1", "right_thumb_1"),
        ("left_hand_INDEX_FINGER_TIP", "left_index_4"),
        ("R_thumb_mcp", "right_thumb_2"),
        ("littlePIP.L", "left_pinky_2"),
        ("right_ring_finger2", "right_ring_2"),
        ("left_hand_wrist", "left_hand_root"),
    ],
)
def test_fingers_are_known_by_their_usual_names(name, landmark):
    assert OF_HANDS.intersection(landmark_columns((name,))) == {landmark}


@pytest.mark.parametrize("name", ["openpose/seq_tall_man", "coco_wholebody/test_coco_wholebody.json"])
def test_real_files_give_hands_that_match_their_landmarks(name, data):
    lifted = api.lift(data / "samples/landmarks" / name)
    landmarks, solution = lifted.person.landmarks.named(BOTH), lifted.solution
    offsets = (solution.camera.project(solution.motion.marks(BOTH)) - landmarks.points).reshape(-1, 21, 2)
    offsets = offsets[(landmarks.weights.reshape(-1, 21) > 0.25).all(1)]
    metres = np.linalg.norm(offsets - offsets.mean(1, keepdims=True), axis=2).mean(1)
    assert np.median(metres) * np.median(solution.joints_in_view()[:, 0, 2] / solution.camera.focal) < 0.012


def test_the_projects_csv_keeps_a_detectors_depths(tmp_path):
    depths = np.random.default_rng(0).normal(0, 1, (2, 2, 21)) * [[[1], [1]], [[1], [0]]]
    api.write_landmarks(tmp_path / "a.csv", replace(SEEN, hand_depths=depths))
    found = api.read_people(tmp_path / "a.csv").person().landmarks
    assert found.hand_depths == pytest.approx(depths, abs=1e-3)
    assert found.named(BOTH).points == pytest.approx(SEEN.named(BOTH).points, abs=1e-3)


def lifted_rows(source, *options):
    output = source.with_name("joints.csv")
    assert run(["lift", str(source), "-o", str(output), *options]) == 0
    with output.open() as file:
        return list(csv.DictReader(file))


def test_the_joints_csv_has_fingers_only_where_there_are_any(tmp_path):
    api.write_landmarks(source := tmp_path / "a.csv", hidden(SEEN, HAND_MARKS["left"], 1))
    rows, lifted = lifted_rows(source), api.lift(source)
    assert lifted.joints().shape == (2, 18, 3)
    cells = [
        [
            [[float(row[f"{name}_{axis}"] or "nan") for axis in "xyz"] for name in names[1:]]
            for names in HAND_LANDMARKS.values()
        ]
        for row in rows
    ]
    assert np.array(cells) == pytest.approx(lifted.hands()[:, :, 1:], abs=1e-4, nan_ok=True)
    assert not rows[1]["left_index_4_x"] and rows[1]["left_wrist_x"] and rows[1]["right_index_4_x"]
    assert len(lifted_rows(source, "--no-fingers")[0]) == 1 + 18 * 3


@pytest.mark.parametrize("names", [HAND_LANDMARKS["right"], HAND_MARKS["right"]])
def test_a_hand_alone_leaves_the_bodys_cells_empty(names, tmp_path):
    api.write_landmarks(source := tmp_path / "a.csv", SEEN.named(names))
    filled = {name[:-2] for name, cell in lifted_rows(source)[0].items() if cell and name != "frame"}
    assert filled == set(HAND_LANDMARKS["right"])
    api.lift(source).save(tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").size == (1260, 840)


def test_the_bvh_has_the_fingers_where_the_solution_has_them(tmp_path):
    lifted = api.lift(photographed(opening_and_closing(10), fps=30.0)[0])
    lifted.save(tmp_path / "a.bvh")
    clip, motion = read_bvh(tmp_path / "a.bvh"), lifted.solution.motion
    for side, letter in enumerate("LR"):
        heads = clip.poses[:, [clip.rig.index[f"{finger}_3.{letter}"] for finger in ("thumb", "pinky")]][..., :3, 3]
        assert heads[..., [0, 2, 1]] * (0.01, -0.01, 0.01) == pytest.approx(
            motion.hand_points()[:, side][:, [3, 19]], abs=2e-4
        )
    assert load_motion(tmp_path / "a.bvh")[0].joints() == pytest.approx(motion.joints(), abs=0.02)


def test_fingers_change_sides_with_their_arms():
    landmarks = photographed(opening_and_closing(40), fps=30.0)[0]
    swapped = [name.replace("left", "@").replace("right", "left").replace("@", "right") for name in landmarks.names]
    points = landmarks.points.copy()
    points[15:20] = landmarks.named(tuple(swapped)).points[15:20]
    mended, count = with_sides_mended(replace(landmarks, points=points))
    assert count == 5
    assert np.array_equal(mended.points, landmarks.points)


@settings(max_examples=100)
@given(text=damaged((FIXTURES / "hand_alone.csv").read_text()))
def test_a_damaged_hand_is_lifted_or_refused(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "hand.csv").write_text(text, "utf-8")
    with may_refuse(path.name):
        lifted = api.lift(path)
        assert np.isfinite(lifted.solution.motion.hand_points()).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(".npy")])
@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.data())
def test_any_tools_damaged_hands_are_lifted_or_refused(tmp_path_factory, name, data):
    WRITERS[name](path := tmp_path_factory.mktemp("hands") / name)
    path.write_text(data.draw(damaged(path.read_text())), "utf-8")
    with may_refuse(name):
        assert np.isfinite(api.lift(path).solution.motion.hand_points()).all()


def test_the_stored_hand_and_layout_open():
    assert api.lift(FIXTURES / "hand_alone.csv").person.landmarks.hand_depths.any()
    assert read_layout(FIXTURES / "layout_with_hands.json").columns["right_pinky_4"] == 45
