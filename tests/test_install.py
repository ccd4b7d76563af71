"""The pip package and the built extension. POSE_LIFT_ZIP names the zip for this platform."""

import builtins
import os
import shutil
import site
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from pose_lift.core.errors import InputError
from pose_lift.pose_lift_addon.export import runtime

ROOT = Path(__file__).parent.parent
EXAMPLES, SCRIPTS = ROOT / "examples", ROOT / "tests" / "blender_scripts"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
IN_BLENDER = ("bpy", "numpy", "zstandard", "requests", "certifi", "charset", "idna", "urllib3", "attr", "cattr")
IN_BLENDER += ("typing_extensions",)  # for cattrs


def run(*command, profile, status=0):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("POSE_LIFT_MODELS", "POSE_LIFT_CACHE")
    }
    environment["BLENDER_USER_RESOURCES"] = str(profile)
    done = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=400)
    output = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in output, output
    return output


@pytest.fixture(scope="module")
def archive():
    if not os.environ.get("POSE_LIFT_ZIP"):
        pytest.skip("run scripts/build_extension.py, and set POSE_LIFT_ZIP to this platform's zip")
    return Path(os.environ["POSE_LIFT_ZIP"]).resolve()


@pytest.fixture(scope="module")
def blender(archive, tmp_path_factory):
    """Runs the real executable, with a profile in which the main job has installed the extension."""
    executable = os.environ.get("POSE_LIFT_BLENDER") or shutil.which("blender")
    if not executable:
        pytest.skip("put blender on the PATH, or set POSE_LIFT_BLENDER")
    profile = tmp_path_factory.mktemp("profile")

    def call(*arguments, status=0):
        return run(executable, "-noaudio", *arguments, profile=profile, status=status)

    call.shot = profile / "shot.blend"
    call("--background", "--python", SCRIPTS / "main_job.py", "--", archive, EXAMPLES, call.shot)
    return call


def test_every_package_is_listed():
    found = [path for top in ("cli", "core", "pose_lift_addon") for path in (ROOT / top).rglob("__init__.py")]
    names = {".".join(("pose_lift", *path.parent.relative_to(ROOT).parts)) for path in found}
    assert {"pose_lift", *names} == set(PROJECT["tool"]["setuptools"]["packages"])


def test_the_extension_and_the_package_have_one_version():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"] == PROJECT["project"]["version"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks these libraries")
def test_a_missing_system_library_is_named_by_its_package(monkeypatch):
    def refuse(name, *arguments):
        raise ImportError("libAbsent.so.9: cannot open shared object file")

    monkeypatch.setattr(runtime, "SYSTEM_LIBRARIES", {"libAbsent.so.9": "libabsent9", "libc.so.6": "libc6"})
    with pytest.raises(InputError, match=r"apt-get install libabsent9$"), monkeypatch.context() as patch:
        patch.setattr(builtins, "__import__", refuse)
        runtime.import_bpy()


def test_the_zip_runs_in_a_clean_profile_without_scipy(archive, tmp_path):
    if not find_spec("bpy"):
        pytest.skip("needs bpy")
    bare = tmp_path / "site"
    bare.mkdir()
    for entry in Path(site.getsitepackages()[-1]).iterdir():
        if entry.name.lower().startswith(IN_BLENDER):
            (bare / entry.name).symlink_to(entry)
    start = f"""
import importlib.util, runpy, sys
sys.path.append({str(bare)!r})
assert not any(map(importlib.util.find_spec, ("scipy", "PIL", "pose_lift")))
runpy.run_path({str(SCRIPTS / "main_job.py")!r})
"""
    run(sys.executable, "-I", "-S", "-c", start, archive, EXAMPLES, tmp_path / "shot.blend", profile=tmp_path)
    assert (tmp_path / "shot.blend").exists()


@pytest.mark.executable
def test_the_command_keys_the_open_file(blender, tmp_path):
    output = tmp_path / "kick.glb"
    blender("--background", blender.shot, "--command", "pose_lift", "key", EXAMPLES / "kick.csv", "-o", output)
    assert b'"animations"' in output.read_bytes()
    blender("--command", "pose_lift", "key", EXAMPLES / "kick.csv", "--rig", output, "-o", tmp_path / "kick.fbx")
    assert (tmp_path / "kick.fbx").exists()
    batch = ("batch", EXAMPLES / "kick.csv", "--output-dir", tmp_path / "all", "--format", "glb")
    assert "1 done" in blender("--background", blender.shot, "--command", "pose_lift", *batch)
    said = blender("--command", "pose_lift", "lift", tmp_path / "absent.csv", "-o", tmp_path / "x.csv", status=2)
    assert "absent.csv" in said


@pytest.mark.executable
def test_an_animators_session_in_a_window(blender, tmp_path):
    script = SCRIPTS / "window_session.py"
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800")
    said = blender(*window, "--python-exit-code", "1", "--python", script, "--", EXAMPLES, tmp_path / "posed.blend")
    assert "The session ran to its end" in said


@pytest.mark.executable
def test_the_handles_on_the_character_in_a_window(blender):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    assert "The session ran to its end" in blender(*window, SCRIPTS / "handles_session.py", "--", EXAMPLES)


@pytest.mark.executable
def test_two_views_in_a_window(blender):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    assert "The session ran to its end" in blender(*window, SCRIPTS / "views_session.py", "--", EXAMPLES)


@pytest.mark.executable
def test_the_fingers_in_a_window(blender):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    assert "The session ran to its end" in blender(*window, SCRIPTS / "hand_session.py", "--", EXAMPLES)


@pytest.mark.executable
def test_a_clips_handles_and_timeline_in_a_window(blender):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    assert "The session ran to its end" in blender(*window, SCRIPTS / "clip_session.py", "--", EXAMPLES)


@pytest.mark.executable
def test_a_real_video_is_repaired_in_a_window(blender, data, tmp_path):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    given = [shutil.copy(data / "bench/parkour" / name, tmp_path) for name in ("sv05_PKLP.mp4", "joints.npz")]
    print(said := blender(*window, SCRIPTS / "repair_session.py", "--", *given, tmp_path / "vault.blend"))
    assert "The session ran to its end" in said


@pytest.mark.executable
def test_four_hard_poses_take_three_corrections_at_most_in_a_window(blender, data, tmp_path):
    window = ("--enable-event-simulate", "-p", "0", "0", "1280", "800", "--python-exit-code", "1", "--python")
    for name in ("bench/photos/039.jpg", "bench/photos/013.jpg", "cases/floor/easy.jpg"):
        shutil.copy(data / name, tmp_path)
    shutil.copy(data / "samples/rigs/mixamo_Soldier.glb", tmp_path)
    assert "The session ran to its end" in blender(*window, SCRIPTS / "four_poses_session.py", "--", tmp_path, "some")
