"""Several views on the command line, in batches, and from real cameras."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from takes import calibration_text, dance, degrees_between, filmed, millimetres

from pose_lift import api
from pose_lift.cli.main import run
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.io.calibration import read_calibration

DANCE, OTHER = dance(), dance(1)
FRONT, CAMERA, TRUTH = filmed(DANCE, 20, seconds=3)
SIDE, SIDE_CAMERA, _ = filmed(DANCE, 100, 4.2, seconds=3)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    api.write_landmarks("front.csv", FRONT)
    api.write_landmarks("side.csv", SIDE)
    return tmp_path


def written(path):
    table = np.genfromtxt(path, delimiter=",", names=True)
    return np.stack([np.stack([table[f"{name}_{axis}"] for axis in "xyz"], -1) for name in MAIN_LANDMARKS], 1)


def test_the_joints_follow_the_first_input_in_its_cameras_space(folder, capsys):
    assert run(["lift", "front.csv", "--view", "side.csv", "-o", "out.csv"]) == 0
    assert "front.csv: side.csv started 0.20" in capsys.readouterr().err
    found, truth = written("out.csv"), CAMERA.view(TRUTH.joints(MAIN_LANDMARKS))
    assert np.linalg.norm(found - found.mean(1)[:, None] - truth + truth.mean(1)[:, None], axis=-1).mean() < 0.025


def test_a_calibration_gives_the_true_place(folder):
    (folder / "cameras.toml").write_text(calibration_text([SIDE_CAMERA, CAMERA], ["side", "front"]))
    arguments = ["front.csv", "--view", "side.csv", "--offset", "0.2", "--calibration", "cameras.toml"]
    assert run(["lift", *arguments, "-o", "out.csv"]) == 0
    assert np.linalg.norm(written("out.csv") - CAMERA.view(TRUTH.joints(MAIN_LANDMARKS)), axis=-1).mean() < 0.015


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--view", "other.csv"], "other.csv: it does not show the same take as front.csv"),
        (["--view", "missing.csv"], "missing.csv: No such file"),
        (["--view", "./front.csv"], "front.csv: it is given twice"),
        (["--offset", "1", "--view", "side.csv"], "give each --offset after the --view that it is for"),
        (["--view", "side.csv", "--offset", "60"], "side.csv: it does not show the same take"),
        (["--view", "side.csv", "--view-person", "2"], "side.csv: there is no person 2"),
        (["--view", "side.csv", "--calibration", "other.csv"], "other.csv: not valid TOML"),
        (["--view", "side.csv"] * 16, "front.csv: 17 views are over the limit of 16"),
    ],
)
def test_bad_views_get_one_line_that_names_the_file(folder, capsys, arguments, message):
    api.write_landmarks("other.csv", filmed(OTHER, 100)[0])
    assert run(["lift", "front.csv", *arguments, "-o", "out.csv"]) == 2
    error = capsys.readouterr().err
    assert error.startswith(f"pose-lift: {message}") and error.count("\n") == 1 and not (folder / "out.csv").exists()


def test_a_view_is_never_written_over(folder):
    before = (folder / "side.csv").read_bytes()
    assert run(["lift", "front.csv", "--view", "side.csv", "-o", "side.csv"]) == 2
    assert (folder / "side.csv").read_bytes() == before


def test_everybody_is_seen_through_the_same_cameras(folder):
    small = replace(OTHER, root=0.8 * OTHER.root, lengths=0.8 * OTHER.lengths)
    second, _, truth = filmed(small, 20, seconds=3, shift=(1.1, 1, 0))
    api.write_landmarks("front.csv", [FRONT, second])
    api.write_landmarks("side.csv", [filmed(small, 100, 4.2, seconds=3, shift=(1.1, 1, 0))[0], SIDE])
    main, other = api.lift_all("front.csv", api.LiftOptions(views=(api.View("side.csv"),)))
    assert millimetres(other.solution.motion.joints(MAIN_LANDMARKS), truth.joints(MAIN_LANDMARKS)) < 16
    apart = (other.joints() - main.joints())[:, 0]
    assert np.abs(apart - (truth.root - TRUTH.root) @ CAMERA.rotation[0].T).mean() < 0.06


def test_a_clips_edits_hold_with_views(folder):
    (folder / "edits.json").write_text('{"version": 1, "edits": [{"frame": 40, "joint": "left_wrist", "depth": -0.4}]}')
    assert run(["lift", "front.csv", "--view", "side.csv", "--edits", "edits.json", "-o", "out.csv"]) == 0
    row = np.genfromtxt("out.csv", delimiter=",", names=True)[39]
    assert row["left_wrist_z"] - row["pelvis_z"] == pytest.approx(-0.4, abs=0.02)


@pytest.mark.parametrize(
    ("names", "flags", "outputs"),
    [
        (["dance_front.csv", "dance_side.csv"], ["--views", "front,side"], ["alone.csv", "dance.csv"]),
        (["A/dance.csv", "B/dance.csv"], ["--views", "a,b"], ["alone.csv", "dance.csv"]),
        (["dance/cam1.csv", "dance/cam2.csv"], ["--views-by-folder"], ["alone.csv", "dance.csv"]),
    ],
)
def test_a_batch_is_told_which_files_are_one_take(folder, names, flags, outputs):
    for source, name in zip(("front.csv", "side.csv", "side.csv"), (*names, "alone.csv"), strict=True):
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / "in" / name)

    def batch():
        assert run(["batch", "in", "--output-dir", "out", "--format", "csv", "--jobs", "1", *flags]) == 0
        return json.loads((folder / "out" / "pose-lift-report.json").read_text())

    assert not batch()["passed_over"] and sorted(path.name for path in (folder / "out").glob("*.csv")) == outputs
    assert millimetres(written("out/dance.csv"), TRUTH.joints(MAIN_LANDMARKS)) < 14
    if "--views-by-folder" in flags:
        assert batch()["skipped"] == 2
        api.write_landmarks(folder / "in" / names[1], SIDE[5:])
        assert batch()["done"] == 1


def test_four_real_cameras_that_start_unevenly(data, tmp_path):
    samples, cuts = data / "samples" / "landmarks" / "openpose", (7, 0, 18, 13)
    for number, cut in enumerate(cuts, 1):
        (tmp_path / f"cam{number}").mkdir()
        for path in sorted((samples / "pose2sim_balancing_4cam" / f"cam0{number}_json").iterdir())[cut:]:
            shutil.copy(path, tmp_path / f"cam{number}")
    calibration = samples / "pose2sim_calibration" / "Calib_qualisys.toml"
    views = tuple(api.View(tmp_path / f"cam{number}") for number in (2, 3, 4))
    options = api.LiftOptions(api.ReadOptions(image_size=(1088, 1920), fps=60), views=views)
    found, measured = (api.lift(tmp_path / "cam1", replace(options, calibration=each)) for each in (None, calibration))
    cameras = read_calibration(calibration)
    for view, camera, cut in zip(found.views, cameras, cuts, strict=True):
        assert 60 * view.offset == pytest.approx(cut - cuts[0], abs=0.5)
        assert degrees_between(view.camera.rotation[0], camera.rotation @ cameras[0].rotation.T) < 3
    assert millimetres(found.joints(), measured.joints()) < 15


def test_a_view_of_landmarks_takes_the_size_that_it_is_given():
    view = api.View(replace(SIDE, image_size=None), image_size=(1920, 1080))
    assert api.lift(FRONT, api.LiftOptions(views=(view,))).views[1].camera.centre[0].tolist() == [960, 540]
