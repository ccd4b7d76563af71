import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from landmark_files import (
    BODY25,
    COCO,
    COCO18,
    FEET,
    FRAMES,
    LIMBS,
    MEDIAPIPE,
    SIZE,
    SOURCES,
    TRUTH,
    flat,
    npy,
    npz,
    numbered,
    openpose,
    own_csv,
    points,
    table,
    write,
)
from poses import photograph, stepping

from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.errors import InputError
from pose_lift.core.io.landmarks.csv_writer import write_landmarks
from pose_lift.core.io.number_text import write_numbers
from pose_lift.core.reading import ReadOptions, read_people

FIXTURES = Path(__file__).parent / "fixtures"


def read(path, **options):
    return read_people(path, ReadOptions(**options)).person().landmarks


def assert_true(landmarks, names=None):
    names = names or landmarks.names
    assert set(LIMBS) <= set(landmarks.names)
    assert (landmarks.named(names).weights > 0.7).all()
    np.testing.assert_allclose(landmarks.named(names).points, TRUTH.named(names).points, atol=0.01)


@pytest.mark.parametrize("name", SOURCES)
def test_every_format_gives_the_same_clip(tmp_path, name):
    landmarks = read(write(tmp_path / name, SOURCES[name]), image_size=SIZE)
    assert_true(landmarks)
    assert landmarks.is_sequence == (name not in ("mpii.json", "classes.csv"))
    assert landmarks.marking == ("unknown" if name == "own.csv" else "surface")
    if landmarks.is_sequence:
        assert landmarks.fps == (25 if name in ("tasks.json", "stamped.json", "long_names.csv", "named.npz") else 30)


def _cells(change):
    return lambda text: "".join(",".join(change(line.split(","))) + "\n" for line in text.splitlines())


SAVED_AS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "unicode text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal comma": _cells(lambda cells: [f'"{cell.replace(".", ",")}"' for cell in cells]),
    "grouped by commas": _cells(lambda cells: [re.sub(r"^1(\d{3}\..*)", r'"1,\1"', cell) for cell in cells]),
    "grouped by spaces": lambda text: re.sub(r",1(\d{3}\.)", ",1\u202f\\1", text),
    "title": lambda text: "My clip, take 2\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n", 2) + "," * 24 + "\n  \n",
    "capitals and words": lambda text: text.upper().replace("_", " "),
    "spaces": lambda text: text.replace(",", ", "),
    "reversed": _cells(lambda cells: cells[::-1]),
    "another column": _cells(lambda cells: [*cells, "note", ""]),
    "rows out of order": lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
}


@pytest.mark.parametrize("change", SAVED_AS)
def test_a_table_as_people_save_it(tmp_path, change):
    assert_true(read(write(tmp_path / "a.CSV", SAVED_AS[change](own_csv()))))


@pytest.mark.parametrize(
    "missing", [[0, 0, 0], [0, 0, 1], [-1, -1, 1], [5, 9, 0], [None] * 3, ["nan"] * 3, [5, 9, 0.02]]
)
def test_every_spelling_of_missing(tmp_path, missing):
    row = flat(COCO18, 0.8)[0]
    row[12:15] = missing
    landmarks = read(write(tmp_path / "a.json", {"people": [{"pose_keypoints_2d": row}]}))
    assert [name for name, weight in zip(landmarks.names, landmarks.weights[0], strict=True) if not weight] == [
        COCO18[4]
    ]


def test_gaps_keep_their_time_and_empty_frames_their_row(tmp_path):
    rows = flat(COCO18, 0.8)
    files = {f"{frame}.json": openpose(row) for frame, row in zip((8, 9, 10, 14, 15, 100), rows, strict=True)}
    reading = read_people(write(tmp_path / "clip", files | {"11.json": openpose(), "notes.json": {}}))
    assert reading.person().landmarks.frames.tolist() == [8, 9, 10, 11, 14, 15, 100]
    assert reading.person().landmarks.solvable().tolist() == [True] * 3 + [False] + [True] * 3
    assert all(words in " ".join(reading.notes) for words in ("notes.json", "30 a second", "1 of 7"))


def test_hands_and_feet_beside_the_body(tmp_path):
    hand = np.zeros((21, 3))
    hand[[2, 5, 9, 17]] = points([f"left_{part}" for part in ("thumb", "index", "middle", "pinky")], 0.9)[0]
    person = {"keypoints": flat(COCO, 2)[0], "foot_kpts": flat(FEET, 2)[0], "lefthand_kpts": hand.ravel().tolist()}
    document = {"images": [], "annotations": [person], "categories": [{"keypoints": COCO}]}
    landmarks = read(write(tmp_path / "a.json", document))
    assert np.count_nonzero(landmarks.hand("left").weights[0, 1:]) == 4
    landmarks = landmarks.body()
    assert len(landmarks.names) == 17 + 6 + 4
    np.testing.assert_allclose(landmarks.points, TRUTH[0].named(landmarks.names).points, atol=0.01)


def test_an_editors_people_in_one_list(tmp_path):
    person = points(COCO18)[0]
    document = {"width": 1920, "height": 1080, "keypoints": np.vstack([person / 2, person]).tolist()}
    reading = read_people(write(tmp_path / "a.json", document))
    assert reading.count == 2
    np.testing.assert_allclose(reading.person().landmarks.points[0], person)


def test_a_table_of_several_clips_is_no_crowd(tmp_path):
    header, *rows = own_csv().splitlines()
    path = write(
        tmp_path / "a.csv", "\n".join([f"video,{header}", *(f"{clip},{row}" for clip in "ab" for row in rows)])
    )
    with pytest.raises(InputError, match="2 clips"):
        read(path)
    assert len(read(path, stills=True)) == 2 * FRAMES


def test_a_tools_own_names_say_what_its_neck_is(tmp_path):
    names = "Nose Neck RShoulder RElbow RWrist LShoulder LElbow LWrist MidHip RHip RKnee RAnkle LHip LKnee LAnkle REye"
    names += " LEye REar LEar LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel"
    header = ["frame", *(f"{name}_{axis}" for name in names.split() for axis in "xyc")]
    assert_true(read(write(tmp_path / "a.csv", table([header], numbered(flat(BODY25, 0.9))))), tuple(BODY25))


def test_unrelated_pictures_are_stills_with_their_names(tmp_path):
    shots = [photograph(stepping(1), tuple(COCO18), 70 * k, distance=4 + k)[0].points * (1 + k) for k in range(3)]
    files = {f"im{k}_keypoints.json": openpose(np.dstack([shot, np.ones((1, 18))])) for k, shot in enumerate(shots)}
    person = read_people(write(tmp_path / "photos", files | {"im7_keypoints.json": openpose()})).person()
    assert (person.landmarks.fps, person.labels) == (None, ("im0", "im1", "im2"))
    assert (person.source_frames.tolist(), person.rows.tolist()) == ([0, 1, 2, 7], [0, 1, 2])
    assert read(tmp_path / "photos", fps=12).fps == 12


def test_other_tools_xml_in_a_folder_is_no_landmark_file(tmp_path):
    files = {
        "annotations.xml": SOURCES["cvat_video.xml"],
        "C0001M01.XML": "<NonRealTimeMeta/>",
        "a.xml": "<annotation/>",
    }
    assert_true(read(write(tmp_path / "export", files)))


def test_two_clips_in_one_folder_need_a_pattern(tmp_path):
    rows = list(enumerate(flat(COCO18, 0.8)))
    folder = write(tmp_path / "out", {f"cam{n}.{k}.json": openpose(row) for n in (1, 2) for k, row in rows})
    with pytest.raises(InputError, match=r"2 clips \(cam1\.\*\.json"):
        read(folder)
    assert_true(read(folder / "cam2.*.json"))


@pytest.mark.parametrize(("size", "width"), [((1920, 1080), 1920), ((1080, 1920), 608)])
def test_the_pictures_shape_is_estimated_and_said(tmp_path, size, width):
    figure = photograph(stepping(24), tuple(dict.fromkeys(MEDIAPIPE)), azimuth=20)[0]
    fractions = (figure.points - (960 - width / 2, 0)) / (width, 1080)
    reading = read_people(write(tmp_path / "a.npz", npz(keypoints=fractions, names=figure.names)))
    found = reading.person().landmarks.image_size
    assert abs(np.log(found[0] / found[1] * size[1] / size[0])) < 0.3
    assert any("estimated" in note and "`image_size`" in note for note in reading.notes)


def test_layouts_that_fit_alike_are_listed_unless_they_agree(tmp_path, monkeypatch):
    body = points(COCO, 0.9)
    body[:, 1:3] = 0  # without these two, COCO and PoseTrack are the same
    assert_true(read(path := write(tmp_path / "a.npy", npy(body))), LIMBS)
    write(tmp_path / "layouts" / "twin.json", {"points": ["nose", "right_eye", "left_eye", *COCO[3:]]})
    body[:, 1:3] = points(COCO[1:3], 0.9).mean(1, keepdims=True)
    monkeypatch.setenv("POSE_LIFT_LAYOUTS", str(tmp_path / "layouts"))
    with pytest.raises(InputError, match=r'(?=.*layout="coco17")(?=.*layout="twin")'):
        read(write(path, npy(body)))


def test_a_users_layout_by_position_or_by_name(tmp_path, monkeypatch):
    own = [f"m{letter}" for letter in "abcdefghijkl"]
    layout = {"points": [{"name": name, "is": landmark} for name, landmark in zip(own, LIMBS, strict=True)]}
    write(tmp_path / "layouts" / "suit.json", layout)
    by_name = write(tmp_path / "a.npz", npz(points=points(LIMBS[::-1]), names=own[::-1]))
    by_position = write(tmp_path / "a.npy", npy(points(LIMBS)))
    for path in (by_name, by_position):
        with pytest.raises(InputError, match='layout="FILE"'):
            read(path)
    monkeypatch.setenv("POSE_LIFT_LAYOUTS", str(tmp_path / "layouts"))
    assert_true(read(by_name))
    assert_true(read(by_position, layout="Suit"))
    with pytest.raises(InputError, match="has 17 points, and this file has 12"):
        read(by_position, layout="COCO_17")


def test_the_pictures_left_is_flagged_and_can_be_swapped(tmp_path):
    swapped = [name.replace("left", "R").replace("right", "L") for name in LIMBS]
    path = write(tmp_path / "a.npz", npz(points=points(LIMBS), names=swapped))
    assert any('sides="picture"' in note for note in read_people(path).notes)
    assert_true(read(path, sides="picture"))


def test_the_files_of_the_first_release_open():
    landmarks = read(FIXTURES / "landmarks-v1.csv", layout=str(FIXTURES / "layout-v1.json"))
    assert (landmarks.points.shape, landmarks.fps, landmarks.image_size) == ((3, 12, 2), 24, SIZE)
    assert read(FIXTURES / "landmarks-v1.csv").marking == "joints"


@given(
    arrays(float, (3, 12, 2), elements=st.floats(1, 1e6), unique=True),
    arrays(float, (3, 12), elements=st.sampled_from([0.05, 0.5, 1])),
    st.sampled_from([None, 29.97]),
    st.sampled_from(["unknown", "joints", "surface"]),
)
def test_written_landmarks_come_back(tmp_path_factory, xy, weights, fps, marking):
    weights[1, :4] = 0
    written = Landmarks.from_points(LIMBS, xy + TRUTH[:3].named(LIMBS).points, weights, [1, 2, 3], fps, SIZE, marking)
    write_landmarks(path := tmp_path_factory.getbasetemp() / "round.csv", written)
    back = read(path).named(LIMBS)
    np.testing.assert_allclose(back.points, written.points, atol=1e-3)
    np.testing.assert_allclose(back.weights, written.weights)
    assert (back.fps, back.image_size, back.marking) == (fps, SIZE, marking)


def test_several_written_people_come_back(tmp_path):
    first = replace(TRUTH, fps=30.0)
    write_landmarks(tmp_path / "a.csv", [first, replace(first, points=first.points / 2)[2:]])
    reading = read_people(tmp_path / "a.csv")
    assert_true(reading.person(1).landmarks)
    assert reading.person(2).landmarks.frames.tolist() == list(range(3, FRAMES + 1))


@given(arrays(float, (4, 3), elements=st.floats(-1e9, 1e9) | st.just(np.nan)), st.integers(0, 5))
def test_numbers_are_written_as_python_reads_them(tmp_path_factory, values, decimals):
    write_numbers(path := tmp_path_factory.getbasetemp() / "numbers.csv", "abc", [(values, decimals)])
    back = [[float(cell or "nan") for cell in line.split(",")] for line in path.read_text().splitlines()[1:]]
    np.testing.assert_allclose(back, values, atol=0.51 / 10**decimals, rtol=1e-14)


SAMPLES = {
    "openpose/seq_tall_man": ("body25", 135, 1),
    "openpose/im1010_openpose.json": ("body25", 1, 1),
    "openpose/coco18_v1_000001_0_keypoints.json": ("coco18", 1, 1),
    **{f"openpose/pose2sim_balancing_4cam/cam0{k}_json": ("body25b", 100, 1 + (k < 3)) for k in (1, 2, 3, 4)},
    "controlnet/comfyui_PoseKeypoint_00001.json": ("coco18", 1, 2),
    "controlnet/webui_pose.json": ("coco18", 1, 1),
    "controlnet/studio_Walking.json": ("coco18", 4, 1),
    "controlnet/studio_stickman_coco17_ultralytics.json": ("coco17", 1, 1),
    "controlnet/studio_stickman_legacy_node.json": ("coco18", 1, 1),
    "coco/test_coco.json": (None, 4, 5),
    "coco/posetrack18_012834_mpii_test.json": (None, 1, 11),
    "coco_results/person_keypoints_val2014_fakekeypoints100_results.json": ("coco17", 46, 11),
    "coco_wholebody/test_coco_wholebody.json": (None, 4, 5),
    "coco_wholebody/test_halpe.json": ("halpe136", 4, 5),
    "mpii/test_mpii.json": ("mpii16", 5, 1),
    "alphapose/halpe26_video.json": ("halpe26", 809, 1),
    "alphapose/halpe136_images.json": ("halpe136", 3, 14),
    "mmpose/results_test.json": (None, 1, 6),
    "mediapipe/single_image_list.json": ("mediapipe33", 1, 1),
    "mediapipe/frames_keypoints.json": ("mediapipe33", 877, 1),
    "mediapipe/wide.csv": ("mediapipe33", 176, 1),
    "yolo/CR_1_0014.txt": ("coco17", 1, 1),
    "deeplabcut/InterPoseDLC_resnet50_first3.csv": (None, 3, 1),
    "deeplabcut/CollectedData_DoanVo_first3.csv": (None, 3, 1),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_files_need_no_options(data, name):
    reading = read_people(data / "samples" / "landmarks" / name)
    layout = next((note.split()[1].strip(",") for note in reading.notes if note.startswith("layout")), None)
    assert (layout, len(reading.person().landmarks), reading.count) == SAMPLES[name]
