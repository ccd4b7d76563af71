"""Bad landmark files end in one line that names the file and the cause, and in nothing else."""

import io
import random
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from landmark_files import (
    COCO18,
    H36M,
    HALPE,
    LIMBS,
    SIZE,
    SOURCES,
    as_bytes,
    flat,
    npy,
    npz,
    openpose,
    own_csv,
    points,
    trc,
    write,
)
from poses import stepping

from pose_lift.core import recognition
from pose_lift.core.body.vocabulary import JOINT_NAMES
from pose_lift.core.errors import InputError
from pose_lift.core.io import text
from pose_lift.core.io.landmarks.layouts import read_layout
from pose_lift.core.reading import ReadOptions, read_people

ROW = flat(COCO18, 0.9)[0]
IN_3D = stepping(4).joints(tuple(HALPE))
LIFTED = stepping(4).joints(tuple(H36M))
LIFTED[..., :2] -= LIFTED[:, :1, :2]  # as MMPose has them: about the root, with z up from the floor
NOSE = '<points label="nose" points="4,5"/>'


def claiming(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(64)


def joints_csv():
    header = ",".join(f"{name}_{axis}" for name in JOINT_NAMES for axis in "xyz")
    return header + "\n" + ",".join(map(str, (stepping(1).joints()[..., [0, 2, 1]] + (0, -1, 4)).ravel()))


BAD = [
    ("a.json", "", "empty"),
    ("a.json", as_bytes(openpose(ROW))[:200], "cut off"),
    ("a.json", "[" * 100_000, "nested too deeply"),
    ("a.json", "[" * 50 + "]" * 50, "nested too deeply"),
    ("a.json", "[" + "9" * 9000 + "]", "digits"),
    ("a.json", {"name": "a package", "files": ["a", "b"]}, "no landmarks"),
    ("a.json", openpose(), "nobody"),
    ("a.json", openpose([0] * 54), "nobody"),
    ("a.json", openpose(ROW[:9] + [0] * 45), "too few landmarks"),
    ("a.json", openpose([70, 70, 1] * 18), "different places"),
    ("a.json", openpose(np.multiply(ROW, [1e30, 1, 1] * 18)), "past the limit"),
    ("a.json", openpose(ROW, ROW + ROW[:24]), "different numbers of points"),
    ("a.json", openpose(ROW + ROW[:3]), "no layout has 19 points"),
    ("a.json", {"people": [{"pose_keypoints_2d": [*ROW[:-1], "high"]}]}, "'high' is not a number"),
    ("a.json", {"version": "ap10k", "animals": [ROW]}, "animal"),
    ("a.json", {"images": [], "annotations": [], "categories": [{"name": "cat", "keypoints": ["l_paw"]}]}, "animal"),
    ("a.json", {"people": [{"pose_keypoints_2d": [], "pose_keypoints_3d": ROW}]}, "only 3D"),
    ("a.json", [{"frame": frame, "keypoints": ROW} for frame in (0, 10**9)], "limit of 1,000,000"),
    ("a.csv", own_csv().splitlines()[0], "no rows"),
    ("a.csv", own_csv()[:-60], "line 7 .* cut off"),
    ("a.csv", own_csv().replace(".", ","), "line 2 .* separator"),
    ("a.csv", own_csv().replace("\n2,", "\n2,about "), "line 4, column left_shoulder_x: 'about"),
    ("a.csv", own_csv().replace("\n2,", "\n2.5,"), "2.5 cannot be a frame"),
    ("a.csv", own_csv().replace("left_knee_y", "note"), "left_knee has no y"),
    ("a.csv", own_csv().replace("left_knee", "Tail Base"), "animal"),
    ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(40), "not a text file"),
    ("a.csv", "name,age\nAda,36\n", "no landmark columns"),
    ("a.csv", joints_csv(), "3D"),
    ("a.txt", "0 0.5 0.5 0.2 0.8\n", "box with no landmarks"),
    ("a.npy", npy(np.array([{"a": 1}])), "pickled"),
    ("a.npz", npz(points=np.array([{"a": 1}])), "pickled"),
    ("a.pkl", "anything", "pickled"),
    ("a.npy", npy(np.roll(points(HALPE), 7, axis=1)), 'no human body fits.*layout="halpe26"'),
    ("a.npy", npy(IN_3D), "3D"),
    ("a.npy", npy(IN_3D * 1000), "3D"),
    ("a.npz", npz(positions_3d=IN_3D), "only 3D"),
    ("a.npy", claiming((10**9, 17, 3)), "cut off"),
    ("a.npy", npy(np.ones((7, 7, 7))), "shape"),
    ("a.npz", npz(a=points(LIMBS), b=points(LIMBS)), "name the array"),
    ("a.trc", trc(stepping(6).joints(LIMBS)), "only 3D"),
    ("a.trc", trc(stepping(6).joints(LIMBS) * 1000), "only 3D"),
    ("a.trc", "PathFileType\t4\n", "not a whole TRC"),
    ("a.npy", npy(LIFTED), "only 3D"),
    ("a.json", [{"keypoints": pose, "keypoint_scores": [1] * 17} for pose in LIFTED.tolist()], "only 3D"),
    ("a.xml", "<annotations><image>", "not valid XML"),
    ("a.xml", "<svg/>", "not CVAT's"),
    ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations/>', "DOCTYPE"),
    ("a.xml", f"<annotations><image>{NOSE * 2}</image></annotations>", "'nose' is marked twice"),
    ("a.bvh", "HIERARCHY", "3D"),
    ("clip", {"0.json": openpose(ROW), "1.json": "{"}, r"1\.json: not valid JSON"),
    ("clip", {"0.json": [openpose(ROW)] * 2, "1.json": openpose(ROW)}, "batch"),
]


@pytest.mark.parametrize(("name", "content", "cause"), BAD, ids=[f"{name}: {cause}" for name, _, cause in BAD])
def test_the_cause_is_named(tmp_path, name, content, cause):
    with pytest.raises(InputError) as caught:
        read_people(write(tmp_path / name, content))
    before, _, message = str(caught.value).partition(str(tmp_path / name))
    assert not before
    assert re.search(cause, message)
    assert "\n" not in message


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.truncate(text.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_people(tmp_path / "a.json")


@pytest.fixture(scope="module")
def survives(tmp_path_factory):
    """Reads a file, which may be refused. The body's fit is no part of parsing, and would take most of the time."""
    folder = tmp_path_factory.mktemp("fuzz")

    def check(name, content):
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            try:
                reading = read_people(write(folder / name, content), ReadOptions(image_size=SIZE))
            except InputError:
                return
            for number in range(reading.count):
                landmarks = reading.person(number + 1).landmarks
                assert np.isfinite(landmarks.points).all()
                assert ((landmarks.weights >= 0) & (landmarks.weights <= 1)).all()
                assert landmarks.solvable().any()
                assert (np.diff(landmarks.frames) > 0).all()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recognition, "_misfits", lambda figures: np.full(len(figures), 1 / len(figures.names) ** 4))
        yield check


TOKENS = [
    b"",
    b"null",
    b"[]",
    b"{}",
    b"[[]]",
    b"-1",
    b"0",
    b"1e999",
    b"1e300",
    b"NaN",
    b"true",
    b'"x"',
    b'""',
    b"9" * 30,
]
TOKENS += [b",", b"\n", b'"', b"\0", b"[1,2]", b'{"x":1,"y":[2]}', b'"frame"', b'"people"', "é".encode(), b"0.5"]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        pattern = rng.choice([rb"[-\d.]+", rb'"?[A-Za-z_]+"?', rb"\[[^][]*\]|\{[^{}]*\}", rb"(?s).", rb".*\n"])
        limit = rng.choice([150, len(content)])
        if spans := [match.span() for match in re.finditer(pattern, content[:limit])]:
            start, end = rng.choice(spans)
            content = content[:start] + rng.choice([*TOKENS, content[start:end] * 2]) + content[end:]
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content


def fuzz(name, check, rounds):
    rng, content = random.Random(name), SOURCES[name]
    for _ in range(rounds):
        if "." in name:
            check(name, mutated(as_bytes(content), rng))
        else:
            victim = rng.choice(list(content))
            check(name, content | {victim: mutated(as_bytes(content[victim]), rng)})


@pytest.mark.parametrize("name", SOURCES)
def test_damaged_files(survives, name):
    fuzz(name, survives, 15)


KEYS = "people keypoints x y frame image_id images annotations categories candidate subset width height names fps "
KEYS += "scores track_id meta frames position name foot_kpts id points skip is version marking"
LEAVES = st.sampled_from([None, True, -1, 0, 2.5, 1e308, 10**400, "", "a", "nose", ROW, points(COCO18)[0].tolist()])
DOCUMENTS = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
)


@settings(max_examples=120)
@given(DOCUMENTS)
def test_any_json(survives, tmp_path_factory, document):
    survives("any.json", [document])
    for layout in (document, {"points": document}):
        try:
            assert (
                len(read_layout(write(tmp_path_factory.getbasetemp() / "layout.json", as_bytes([layout])[1:-1]))) >= 5
            )
        except InputError as error:
            assert "layout.json" in str(error)
