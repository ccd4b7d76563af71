"""The command as a process of its own, and the libraries that a process holds. Most of it matters on Windows."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from landmark_files import own_csv, write

from pose_lift.core import windows_runtime
from pose_lift.core.child import close_warm_child
from pose_lift.core.detection import isolation
from pose_lift.core.detection.detect import detect
from pose_lift.core.detection.mediapipe.models import unavailable

PICTURE = Path(__file__).parent.parent / "examples" / "kick.jpg"
needs_detector = pytest.mark.skipif(bool(unavailable()), reason=str(unavailable()))


def command(*arguments, before="", **variables):
    """The status, and all that came through the pipe."""
    program = f"import sys\n{before}\nfrom pose_lift.cli.main import main\nsys.exit(main())"
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": 200}
    done = subprocess.run([sys.executable, "-c", program, *arguments], env=os.environ | variables, **options)
    return done.returncode, done.stdout.decode()


def test_any_name_comes_through_a_pipe(tmp_path):
    write(tmp_path / "in" / "走る.csv", own_csv())
    status, said = command("batch", tmp_path / "in", "--output-dir", tmp_path / "выход", "--format", "bvh")
    assert status == 0 and "走る.csv" in said and "выход" in said


def test_keying_ends_without_a_word_from_blender_or_a_file_left(bpy, tmp_path):
    source, scratch = write(tmp_path / "a.csv", own_csv()), tmp_path / "scratch"
    scratch.mkdir()
    variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    for more in (["-o", tmp_path / "rig.glb"], ["--rig", tmp_path / "rig.glb", "-o", tmp_path / "out.blend"]):
        status, said = command("key", source, *more, **variables)
        assert status == 0 and all(line.startswith(str(source)) for line in said.splitlines()), said
    assert not list(scratch.iterdir())


def test_a_librarys_version_is_read_from_its_file(tmp_path):
    library = tmp_path / "a.dll"
    library.write_bytes(b"MZ" + struct.pack("<4I", 0xFEEF04BD, 0x10000, 14 << 16 | 29, 30139 << 16))
    assert windows_runtime.file_version(library) == (14, 29)
    assert windows_runtime.file_version(tmp_path / "absent.dll") == windows_runtime.file_version(PICTURE) == (0, 0)


@needs_detector
def test_detection_in_a_child_gives_the_same_landmarks_and_progress(monkeypatch):
    expected, steps = detect(PICTURE), []
    monkeypatch.setattr(isolation, "runtime_is_too_old", lambda: True)
    found = detect(PICTURE, progress=lambda *step: steps.append(step))
    np.testing.assert_allclose(found.landmarks.points, expected.landmarks.points, atol=0.01)
    assert set(steps) == {(1, 1)}


@needs_detector
def test_a_runtime_that_cannot_load_gets_one_line(tmp_path):
    broken = "sys.modules['ai_edge_litert.interpreter'] = None"
    status, said = command("detect", PICTURE, "-o", tmp_path / "out.csv", before=broken)
    assert status == 2 and said.count("\n") == 1 and "LiteRT cannot load" in said
    assert ("Redistributable" in said) == (os.name == "nt")


@needs_detector
def test_in_blender_a_folder_is_detected_in_a_child_that_follows_the_working_folder(tmp_path, monkeypatch):
    for name, count in (("one", 1), ("two", 2)):
        (tmp_path / name / "photos").mkdir(parents=True)
        for number in range(count):
            shutil.copy(PICTURE, tmp_path / name / "photos" / f"{number}.jpg")
    expected = detect(PICTURE).landmarks.points[0]
    monkeypatch.setattr(isolation, "child_has_more_threads", lambda: True)
    monkeypatch.setattr("pose_lift.core.detection.detect.detect_footage", None)
    try:
        for name, count in (("one", 1), ("two", 2)):
            monkeypatch.chdir(tmp_path / name)
            points = detect(Path("photos"), stills=True).landmarks.points
            np.testing.assert_allclose(points, [expected] * count, atol=0.01)
    finally:
        close_warm_child()
