import errno
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from landmark_files import COCO18, FRAMES, LIMBS, SOURCES, TRUTH, openpose, own_csv, points, write
from poses import photograph, stepping

from pose_lift import api
from pose_lift.cli.main import run, version
from pose_lift.core.io import number_text
from pose_lift.core.io.mocap.loading import load_motion


@pytest.fixture
def clip(tmp_path):
    return write(tmp_path / "läuft 'fast'.csv", own_csv())


def command(*argv):
    return run([str(each) for each in argv])


def joints_in(path):
    table = np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))
    return table["frame"], np.stack(
        [np.stack([table[f"{n}_{axis}"] for axis in "xyz"], -1) for n in api.JOINT_NAMES], 1
    )


def two_people(path):
    near = points(COCO18, 0.9)
    return write(path, [openpose(row * (0.7, 0.7, 1) - (400, 0, 0), row) for row in near])


def test_the_command_and_the_api_give_the_same_joints_near_the_truth(clip, tmp_path, capsys):
    assert command("lift", clip, "-o", tmp_path / "out.csv", "--image-size", "1920x1080", "--focal", 2000) == 0
    assert "30 a second" in capsys.readouterr().err
    frames, joints = joints_in(tmp_path / "out.csv")
    options = api.LiftOptions(api.ReadOptions(image_size=(1920, 1080)), lens_mm=37.5)
    np.testing.assert_allclose(joints, api.lift(clip, options).joints(), atol=1e-4)
    assert frames.tolist() == list(range(FRAMES))
    truth = photograph(stepping(FRAMES))[1].view(stepping(FRAMES).joints())
    error = joints - joints.mean(1, keepdims=True) - (truth - truth.mean(1, keepdims=True))
    assert np.linalg.norm(error, axis=-1).mean() < 0.1


def test_a_still_with_too_few_landmarks_keeps_an_empty_row(tmp_path, capsys):
    header, *rows = own_csv().splitlines()
    path = write(tmp_path / "a.csv", "\n".join([header, rows[3], "7" + "," * 24, rows[0]]))
    assert command("lift", path, "--stills", "-o", tmp_path / "out.csv") == 0
    frames, joints = joints_in(tmp_path / "out.csv")
    assert frames.tolist() == [3, 7, 0]
    assert np.isfinite(joints).all((1, 2)).tolist() == [True, False, True]
    assert "1 of 3" in capsys.readouterr().err


def test_own_arrays_lift(tmp_path):
    xy = TRUTH.named(LIMBS).points
    xy[2] = np.nan
    result = api.lift(api.Landmarks.from_points(LIMBS, xy))
    assert np.isfinite(result.joints()).all((1, 2)).tolist() == [row != 2 for row in range(FRAMES)]
    assert result.take().frames.tolist() == [1, 2, 4, 5, 6]


def test_bvh_has_the_sources_rate(clip, tmp_path):
    assert command("lift", clip, "--fps", 24, "-o", tmp_path / "out.bvh") == 0
    motion, fps = load_motion(tmp_path / "out.bvh")
    assert (len(motion), round(fps)) == (FRAMES, 24)


def test_the_preview_is_drawn_over_the_picture_of_the_same_name(tmp_path):
    image = pytest.importorskip("PIL.Image")
    image.new("RGB", (1920, 1080), (0, 200, 0)).save(tmp_path / "man.png")
    path = write(tmp_path / "man_keypoints.json", openpose(points(COCO18, 0.9)[0]))
    assert command("lift", path, "-o", tmp_path / "out.png") == 0
    overlay, *sides = np.split(np.asarray(image.open(tmp_path / "out.png")), 3, axis=1)
    assert (overlay == (0, 200, 0)).all(-1).mean() > 0.7
    assert (overlay == (255, 212, 0)).all(-1).sum() > 200
    assert all((panel == (0x1F, 0x77, 0xD0)).all(-1).sum() > 300 for panel in (overlay, *sides))


def test_a_preview_is_no_backdrop_and_replaces_no_photo(tmp_path):
    path, output = write(tmp_path / "man.json", openpose(points(COCO18, 0.9)[0])), tmp_path / "man.png"
    assert command("lift", path, "-o", output) == 0
    first = output.read_bytes()
    assert command("lift", path, "-o", output) == 0
    assert output.read_bytes() == first
    assert command("lift", path, "-o", write(output, "a photo")) == 2
    assert output.read_text() == "a photo"


def test_everybody_gets_a_file_and_keeps_their_place(tmp_path):
    source = two_people(tmp_path / "a.json")
    assert command("lift", source, "--person", "all", "-o", tmp_path / "out.csv") == 0
    assert command("lift", source, "-o", tmp_path / "main.csv") == 0
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "main.csv").read_text()
    main, other = (joints_in(tmp_path / name)[1][:, 0].mean(0) for name in ("out.csv", "out.person2.csv"))
    assert other[0] < main[0] - 1  # to the left, and further away
    assert other[2] > main[2]


def test_key_passes_its_options_on(bpy, tmp_path):
    flags = ["--person", "all", "--start-frame", 11, "--fps", 25, "--name", "March"]
    assert command("key", two_people(tmp_path / "a.json"), "-o", tmp_path / "out.blend", *flags) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    actions = [each.animation_data.action for each in bpy.data.objects if each.type == "ARMATURE"]
    assert [tuple(action.frame_range) for action in actions] == [(11, 10 + FRAMES)] * 2
    assert all(action.name.startswith("March") for action in actions)
    assert bpy.context.scene.render.fps == 25


def test_a_library_is_built_and_used(clip, tmp_path, capsys):
    api.lift(photograph(stepping(30), fps=30)[0]).save(tmp_path / "mocap" / "march.bvh")
    write(tmp_path / "mocap" / "broken.bvh", "HIERARCHY")
    assert command("library", "build", tmp_path / "mocap", "-o", tmp_path / "own.npz") == 0
    assert "broken.bvh" in capsys.readouterr().err
    flags = ["--library", tmp_path / "own.npz", "--method", "retrieval", "--stills"]
    assert command("lift", clip, "-o", tmp_path / "out.csv", *flags) == 0
    assert np.isfinite(joints_in(tmp_path / "out.csv")[1]).all()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("lift none.json -o out.csv", "none.json: "),
        ("lift empty.json -o out.csv", "empty.json: the file is empty"),
        ("lift a.csv -o out.blend", "pose-lift key"),
        ("lift a.csv -o a.csv", "would replace an input"),
        ("lift a.csv -o a.csv/out.csv", "a.csv"),
        ("lift a.csv -o out.csv --person 2", "no person 2"),
        ("lift a.csv -o out.csv --fps nan", "--fps"),
        ("lift a.csv -o out.csv --image-size 0x0", "width and height"),
        ("lift a.csv -o out.csv --layout coco", "coco17"),
        ("lift a.csv -o out.csv --method best", "retrieval"),
        ("lift a.csv -o out.csv --towards arm", "left_forearm"),
        ("lift a.csv -o out.csv --lens 50", "--image-size"),
        ("lift a.csv -o out.csv --library empty.json", "empty.json"),
        ("key a.csv -o out.glb --rig none.fbx", "none.fbx"),
        ("key a.csv -o out.glb --root-motion feet", "hips"),
    ],
)
def test_bad_input_is_one_line_and_no_file(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(write(tmp_path / "here", {"a.csv": own_csv(), "empty.json": ""}))
    assert run(flags.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "empty.json"]
    assert Path("a.csv").read_text() == own_csv()


@pytest.mark.parametrize(("fault", "status"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)])
def test_a_failed_write_keeps_the_old_output(clip, tmp_path, monkeypatch, capsys, fault, status):
    def fail(*_):
        raise fault

    output = write(tmp_path / "out" / "joints.csv", "earlier work")
    monkeypatch.setattr(number_text.np, "savetxt", fail)
    assert command("lift", clip, "--stills", "-o", output) == status
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier work"]


def test_help_and_lifting_import_only_what_they_need(tmp_path):
    still = write(tmp_path / "a.json", SOURCES["openpose"]["a_000000000000_keypoints.json"])
    code = f"""
import sys
from pose_lift.cli.main import run
assert run(["key", "--help"]) == run(["--version"]) == 0 and "numpy" not in sys.modules
assert run(["lift", {str(still)!r}, "-o", {str(tmp_path / "out.csv")!r}]) == 0
assert not {{"scipy", "PIL", "bpy", "tqdm"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--bone-map" in done.stdout
    assert f"pose-lift {version()}" in done.stdout
