"""Hands in real photographs, which are in the data folder."""

import json

import numpy as np
import pytest
from figures import write_video
from PIL import Image

from pose_lift import api
from pose_lift.benchmarks.hands import close_ups
from pose_lift.cli.main import run
from pose_lift.core.body.hand_skeleton import to_angles
from pose_lift.core.detection.detect import HAND_ALONE, detect
from pose_lift.core.detection.mediapipe.models import unavailable
from pose_lift.core.detection.references import Crop, detect_still
from pose_lift.core.io import media

pytestmark = pytest.mark.skipif(bool(unavailable()), reason=str(unavailable()))


@pytest.fixture(scope="module")
def hands(data):
    return data / "samples" / "hands"


def test_close_ups_are_found_on_their_own_side_and_near_their_measured_joints(hands):
    errors = [[error for error in row if error] for row in close_ups(hands / "interhand2.6m").rows.values()]
    assert all(errors)
    assert np.concatenate(errors).mean() < 9.5


@pytest.mark.parametrize(("name", "side"), [("1402.jpg", 1), ("784.jpg", 0)])
def test_a_close_up_gives_that_hand_alone_and_its_mirror_image_the_other(hands, name, side, tmp_path):
    Image.open(hands / "onehand10k" / name).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(tmp_path / "a.png")
    own, mirrored = (api.lift(path) for path in (hands / "onehand10k" / name, tmp_path / "a.png"))
    assert own.notes == (HAND_ALONE,) and np.isnan(own.joints()).all()
    assert np.isfinite(own.hands()[0]).all((1, 2)).tolist() == [side == 0, side == 1]
    angles = to_angles(own.solution.motion.hands.wxyz) - to_angles(mirrored.solution.motion.hands.mirrored().wxyz)
    assert np.degrees(np.abs(angles)).mean() < 2


def test_a_hands_landmarks_are_near_their_labels_also_in_a_crop(hands):
    document = json.loads((hands / "onehand10k" / "test_onehand10k.json").read_text())
    labels = next(
        np.reshape(each["keypoints"], (21, 3)) for each in document["annotations"] if each["image_id"] == 1402
    )
    picture = media.read_picture(hands / "onehand10k" / "1402.jpg")
    found = detect_still(picture, Crop(picture.shape[1::-1], (10, 30, 226, 300))).landmarks.hand("right")
    assert np.linalg.norm(found.points[0] - labels[:, :2], axis=1)[labels[:, 2] > 0].mean() < 8


def test_a_person_gets_both_hands_unless_fingers_are_left_out(hands, tmp_path):
    path = hands / "panoptic" / "ex2_2.flv_000040_l.jpg"
    assert np.isfinite(api.lift(path).hands()).all()
    assert run(["detect", str(path), "-o", str(tmp_path / "a.csv"), "--no-fingers"]) == 0
    assert api.lift(tmp_path / "a.csv").solution.motion.hands is None


def test_a_large_hand_beside_a_clear_figure_is_no_close_up(data):
    assert detect(data / "bench" / "photos" / "007.jpg").landmarks.solvable().all()


def test_a_close_ups_landmark_file_gives_the_same_hand(hands, tmp_path):
    path = hands / "onehand10k" / "784.jpg"
    assert run(["detect", str(path), "-o", str(tmp_path / "a.csv")]) == 0
    assert api.lift(tmp_path / "a.csv").hands() == pytest.approx(api.lift(path).hands(), abs=1e-3, nan_ok=True)


def test_a_film_has_hands_in_every_frame(hands, tmp_path):
    def drifting(path, name):
        picture = media.read_picture(hands / path)
        write_video(tmp_path / name, [np.ascontiguousarray(picture[:288, k : k + 208]) for k in range(9)])
        return tmp_path / name

    Image.open(hands / "panoptic" / "ex2_2.flv_000040_l.jpg").crop((90, 0, 320, 300)).save(tmp_path / "person.png")
    person = detect(drifting(tmp_path / "person.png", "person.mp4")).landmarks
    assert person.body().solvable().all() and person.hand("left").solvable().all()
    alone = api.lift(drifting("onehand10k/1402.jpg", "hand.mp4"))
    assert alone.solution.motion.hands.alone.all()
    assert np.isfinite(alone.hands()).all((0, 2, 3)).tolist() == [False, True]
    assert np.degrees(np.ptp(to_angles(alone.solution.motion.hands.wxyz), axis=0)).max() < 8
