"""No command costs the user a file."""

import json
import os
import signal
import stat
import struct
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from landmark_files import FRAMES, TRUTH, own_csv, write
from PIL import Image
from poses import photograph, stepping

from pose_lift import api
from pose_lift.cli.main import run
from pose_lift.core.io import outputs

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, permissions and names of bytes")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "here", {"a.csv": own_csv()}))


def contents():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, cause, capsys):
    before = contents()
    capsys.readouterr()
    assert run(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and Path(command.split()[-1]).name in line
    assert contents() == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("lift pictures -o pictures/b.png", "an input"),
        ("lift tables -o tables/only.csv", "an input"),
        ("lift a.csv --picture pictures -o pictures/b.png", "an input"),
        ("lift a.csv -o pictures/b.png", "this is a picture, not a preview"),
        ("lift a.csv -o tables/only.csv", "not a table of 3D joints"),
        ("lift a.csv -o budget.csv", "another table"),
        ("detect pictures -o budget.csv", "another table"),
        ("library build mocap -o hero.blend", "this is a Blender file, not a pose library"),
        ("library build mocap -o notes.txt", "not a pose library"),
        ("library build mocap -o mocap/a.bvh", "an input"),
    ],
)
def test_inputs_and_other_kinds_of_file_are_not_replaced(capsys, command, cause):
    files = {"tables": {"only.csv": own_csv()}, "budget.csv": "rent;900\n", "hero.blend": "BLENDER-v405"}
    write(Path(), files | {"notes.txt": "call Ann", "mocap": {"a.bvh": "HIERARCHY"}})
    Path("pictures").mkdir()
    for name in "ab":
        Image.new("RGB", (8, 8)).save(f"pictures/{name}.png")
    assert_refused(command, cause, capsys)


def test_every_command_replaces_its_own_output_without_a_copy(bpy):
    api.lift(photograph(stepping(30), fps=30)[0]).save("mocap/march.bvh")
    commands = [f"lift a.csv -o out.{suffix}" for suffix in ("csv", "bvh", "png")]
    commands += [
        "key a.csv -o out.blend",
        "key a.csv -o out.glb",
        "key a.csv -o out.fbx",
        "key a.csv --rig out.glb -o again.glb",
        "key a.csv --rig out.fbx -o again.fbx",
        "rig out.glb -o map.json",
        "library build mocap -o own",
    ]
    for command in commands:
        Path(command.split()[-1]).touch()  # as mktemp leaves it
        assert [run(command.split()) for _ in range(2)] == [0, 0], command
    for _ in range(2):
        api.write_landmarks("marks.csv", [TRUTH, TRUTH])
    assert outputs.kind_of(Path("marks.csv")) == outputs.LANDMARKS
    assert not list(Path().glob("*.bak"))


@pytest.mark.parametrize("suffix", ["blend", "glb", "fbx", "bvh"])
def test_a_file_that_another_program_saved_is_kept_however_often_it_is_replaced(bpy, capsys, suffix):
    command = ["lift" if suffix == "bvh" else "key", "a.csv", "-o", f"hero.{suffix}"]
    assert run(["key", "a.csv", "-o", "hero.blend"]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(Path("hero.blend").absolute()))
    bpy.context.view_layer.objects.active = next(each for each in bpy.data.objects if each.type == "ARMATURE")
    savers = {
        "blend": partial(bpy.ops.wm.save_as_mainfile, compress=False),
        "glb": bpy.ops.export_scene.gltf,
        "fbx": bpy.ops.export_scene.fbx,
        "bvh": bpy.ops.export_anim.bvh,
    }
    savers[suffix](filepath=str(Path(command[-1]).absolute()))
    theirs = Path(command[-1]).read_bytes()
    assert [run(command) for _ in range(3)] == [0, 0, 0]
    assert capsys.readouterr().err.count(f"kept as hero.{suffix}.1.bak") == 1
    assert [path.read_bytes() for path in Path().glob("*.bak")] == [theirs]


def test_a_file_of_no_known_kind_is_kept_beside_the_output(capsys):
    write(Path("out.bvh"), "cut o")
    assert run(["lift", "a.csv", "-o", "out.bvh"]) == 0
    assert "kept as out.bvh.1.bak" in capsys.readouterr().err
    assert [path.read_text() for path in Path().glob("*.bak")] == ["cut o"]


@pytest.mark.parametrize("command", ["lift a.csv -o out.bvh", "key a.csv -o out.blend"])
def test_a_read_only_file_is_not_replaced(bpy, capsys, command):
    assert run(command.split()) == 0
    Path(command.split()[-1]).chmod(stat.S_IREAD)
    assert_refused(command, "read-only", capsys)


def test_a_replaced_blend_leaves_a_blend1(bpy):
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("scene.blend").absolute()), compress=True, copy=True)
    scene = Path("scene.blend").read_bytes()
    assert run(["key", "a.csv", "-o", "scene.blend"]) == 0
    assert Path("scene.blend1").read_bytes() == scene != Path("scene.blend").read_bytes()


def test_a_library_that_the_rig_links_is_an_input(bpy, capsys):
    assert run(["key", "a.csv", "-o", "hero.blend"]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(Path("hero.blend").absolute()), link=True) as (source, linked):
        linked.armatures = source.armatures
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Hero", linked.armatures[0]))
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("shot.blend").absolute()))
    assert_refused("key a.csv --rig shot.blend -o hero.blend", "an input", capsys)


@posix
def test_a_replaced_file_keeps_its_links_and_permissions():
    assert run(["lift", "a.csv", "-o", "real.bvh"]) == 0
    before = Path("real.bvh").read_text()
    Path("real.bvh").chmod(0o660)
    Path("link.bvh").symlink_to("real.bvh")
    assert run(["lift", "a.csv", "--fps", "10", "-o", "link.bvh"]) == 0
    assert Path("link.bvh").is_symlink() and Path("real.bvh").read_text() != before
    assert stat.S_IMODE(Path("real.bvh").stat().st_mode) == 0o660


def test_an_imported_rig_leaves_nothing_in_the_temporary_folder(bpy, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(write(tmp_path / "temporary", {"other.txt": ""})))
    assert run(["key", "a.csv", "-o", "rig.glb"]) == run(["key", "a.csv", "--rig", "rig.glb", "-o", "out.fbx"]) == 0
    assert [path.name for path in (tmp_path / "temporary").iterdir()] == ["other.txt"]


@pytest.mark.parametrize("fps", [12.5, 29.97])
def test_gltf_lasts_as_long_as_its_source(bpy, fps):
    assert run(["key", "a.csv", "--fps", str(fps), "-o", "out.glb"]) == 0
    data = Path("out.glb").read_bytes()
    gltf = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    times = gltf["accessors"][gltf["animations"][0]["samplers"][0]["input"]]
    assert times["max"][0] - times["min"][0] == pytest.approx((FRAMES - 1) / fps, rel=1e-4)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_ctrl_c_in_an_exporter_is_an_interruption(bpy, suffix):
    def press(frame, *_):
        if frame.f_code.co_name == "execute" and "io_scene_" in frame.f_code.co_filename:
            signal.raise_signal(signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    sys.setprofile(press)
    try:
        assert run(["key", "a.csv", "-o", f"out.{suffix}"]) == 130
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, earlier)
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_names_need_not_be_utf8(bpy):
    name = os.fsdecode(b"caf\xe9")
    write(Path(name, f"{name}.csv"), own_csv())
    source = f"{name}/{name}"
    for suffix in ("blend", "glb", "fbx"):
        assert run(["key", f"{source}.csv", "-o", f"{source}.{suffix}"]) == 0
        assert run(["key", "a.csv", "--rig", f"{source}.{suffix}", "-o", f"{source}2.{suffix}"]) == 0
    assert run(["rig", f"{source}.glb", "-o", f"{source}.json"]) == 0
    assert run(["lift", f"{source}.csv", "-o", f"{source}.png"]) == 0
