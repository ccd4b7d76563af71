"""Whole commands in new processes, under real limits on memory, time and disk."""

import gzip
import io
import os
import re
import signal
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from damage import may_refuse
from hypothesis import given, settings
from hypothesis import strategies as st
from landmark_files import own_csv, write
from poses import photograph, stepping
from takes import calibration_text, dance, filmed

from pose_lift import api
from pose_lift.benchmarks.workloads import EXAMPLE, long_clip
from pose_lift.core.io.mocap.bvh_writer import write_bvh
from pose_lift.core.io.mocap.loading import load_motion
from pose_lift.core.methods.registry import METHODS

resource = pytest.importorskip("resource")
needs_bpy = pytest.mark.skipif(not find_spec("bpy"), reason="needs bpy")


def start(folder, arguments, limits=None, **variables):
    def restrain():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits it ignored
        for kind, limit in (limits or {}).items():
            resource.setrlimit(kind, (limit, limit))

    (folder / "scratch").mkdir(exist_ok=True)
    variables |= {"TMPDIR": str(folder / "scratch"), "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pose_lift.cli.main", *arguments.split()]
    return subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, preexec_fn=restrain, stderr=subprocess.PIPE, text=True
    )


def finish(child):
    lines = child.communicate()[1].splitlines()
    return child.returncode, lines


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**31)


def expanding_archive(path):
    """Its directory claims 2 GiB, so nothing that large has to be written."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("keypoints.npy", bytes(1000))
        archive.filelist[0].file_size = 2**31 - 1


def lying_array(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 17, 3)})
    path.write_bytes(header.getvalue() + bytes(408))


def lying_bvh(path):
    write_bvh(path, stepping(6))
    path.write_text(path.read_text().replace("Frames: 6", "Frames: 1000000000"))


def nested_bvh(depth):
    joint = "JOINT a\n{\nOFFSET 0 1 0\nCHANNELS 1 Xrotation\n"
    return f"HIERARCHY\n{joint * depth}{'}' * depth}\nMOTION\nFrames: 1\nFrame Time: 0.1\n{'0 ' * depth}\n"


def far_apart_frames():
    header, first, second, *_ = own_csv().splitlines()
    return f"{header}\n{first}\n1000000000,{second.partition(',')[2]}\n"


LIFT, BUILD = "lift {} -o out.csv", "library build . -o out.npz"
EDIT, CALIBRATE = (f"lift {EXAMPLE} -o out.csv --{flag} {{}}" for flag in ("edits", "calibration"))
PAST_A_LIMIT = {
    "big.csv": (LIFT, sparse, "over the limit of 1024 MiB"),
    "span.csv": (LIFT, far_apart_frames, "over the limit of 1,000,000"),
    "lines.csv": (LIFT, lambda: own_csv() + "\n" * 20_000_001, "over the limit of 20,000,000 lines"),
    "deep.json": (LIFT, lambda: "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    "lists.json": (LIFT, lambda: f"[{'[],' * 20_000_001}[]]", "limit of 20,000,000"),
    "points.json": (LIFT, lambda: f'{{"keypoints": {[[5, 6]] * 1001}}}', "over the limit of 1000"),
    "billion.npy": (LIFT, lying_array, "cut off"),
    "bomb.npz": (LIFT, expanding_archive, "over the limit of 1024 MiB"),
    "library.npz": (f"lift {EXAMPLE} -o out.csv --library {{}}", expanding_archive, "over the limit of 1024 MiB"),
    "big.json": (EDIT, sparse, "at most 16 MiB"),
    "edits.json": (EDIT, lambda: str([{"swap": "all"}] * 100_001).replace("'", '"'), "over the limit of 100,000"),
    "nested.json": (EDIT, lambda: "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    "big.toml": (CALIBRATE, sparse, "1 MiB at most"),
    "nested.toml": (CALIBRATE, lambda: "a = " + "[" * 100_000 + "]" * 100_000, "not valid TOML"),
    "view.csv": (f"lift {EXAMPLE} -o out.csv --view {{}}", sparse, "over the limit of 1024 MiB"),
    "billion.bvh": (BUILD, lying_bvh, "6 of its 1000000000 frames"),
    "chain.bvh": (BUILD, lambda: nested_bvh(300), "200 in one chain"),
    "joints.bvh": (BUILD, lambda: nested_bvh(100_000), "more than 5000 joints"),
    "bomb.bvh.gz": (BUILD, lambda: gzip.compress(bytes(2**24)) * 200, "over the limit of 256 MiB"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_in_little_memory_and_time(tmp_path, name):
    arguments, make, cause = PAST_A_LIMIT[name]
    make(tmp_path / name) if make.__code__.co_argcount else write(tmp_path / name, make())
    limits = {resource.RLIMIT_AS: 2**30, resource.RLIMIT_CPU: 20}
    status, (line,) = finish(start(tmp_path, arguments.format(name), limits))
    assert status == 2 and name in line and cause in line
    assert not list(tmp_path.glob("out*"))


KEYING = [pytest.param(f"key {suffix}", marks=needs_bpy) for suffix in ("blend", "glb", "fbx")]


@pytest.mark.parametrize("job", ["lift csv", "lift bvh", "lift png", *KEYING])
def test_a_write_that_runs_out_of_room_keeps_the_old_output(tmp_path, job):
    command, suffix = job.split()
    output = write(tmp_path / "out" / f"a.{suffix}", "earlier work")
    status, lines = finish(start(tmp_path, f"{command} {EXAMPLE} -o {output}", {resource.RLIMIT_FSIZE: 8000}))
    assert status == 2 and len(lines) == 1 and output.name in lines[0]
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier work"]


def test_ctrl_c_ends_a_batch_with_its_report_and_no_scraps(tmp_path):
    api.write_landmarks(tmp_path / "long.csv", long_clip(10_000))
    child = start(tmp_path, "batch long.csv --output-dir out --format bvh")
    while child.poll() is None and not any((tmp_path / "scratch").iterdir()):
        time.sleep(0.01)
    time.sleep(1)
    child.send_signal(signal.SIGINT)
    assert finish(child) == (130, ["pose-lift: interrupted"])
    assert {path.name for path in tmp_path.glob("*/*")} <= {"pose-lift-report.json"}


@needs_bpy
def test_two_runs_give_the_same_keys_and_leave_no_scratch_files(tmp_path):
    assert finish(start(tmp_path, f"key {EXAMPLE} -o rig.glb"))[0] == 0
    for seed in "12":
        assert finish(start(tmp_path, f"key {EXAMPLE} -o {seed}/a.glb --rig rig.glb", PYTHONHASHSEED=seed))[0] == 0
    assert finish(start(tmp_path, f"batch {EXAMPLE} --output-dir 3 --format glb --rig rig.glb --name a"))[0] == 0
    assert len({path.read_bytes() for path in tmp_path.glob("[123]/*.glb")}) == 1
    assert not any((tmp_path / "scratch").iterdir())


def test_a_library_does_not_replace_one_of_its_clips(tmp_path):
    write_bvh(tmp_path / "a.bvh", stepping(6))
    status, (line,) = finish(start(tmp_path, "library build . -o a.bvh"))
    assert status == 2 and "would replace an input" in line and len(load_motion(tmp_path / "a.bvh")[0]) == 6


BODY = photograph(stepping(12))[0]
DEGENERATE = {
    "collinear": lambda points: points * (0, 1),
    "two places": lambda points: (np.arange(14) % 2)[:, None] * 100 + 0 * points,
    "one apart": lambda points: (np.arange(14) == 3)[:, None] * 100 + 0 * points,
    "coincident at times": lambda points: points * (np.arange(len(points)) % 3 > 0)[:, None, None] + 5,
    "huge": lambda points: points * 4000,
    "tiny and far off": lambda points: points / 10_000 + 9e6,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", DEGENERATE)
def test_degenerate_landmarks_give_finite_motion(tmp_path, method, fault):
    points = DEGENERATE[fault](BODY.points)
    for rows, fps in ((slice(1, 2), 30), (slice(1, 3), 30), (slice(None), 30), (slice(None), None)):
        landmarks = api.Landmarks.from_points(BODY.names, points[rows], fps=fps, image_size=(1920, 1080))
        lifted = api.lift(landmarks, api.LiftOptions(method=method))
        lifted.save(tmp_path / "a.bvh")
        assert np.isfinite(lifted.solution.joints_in_view()).all()
        assert np.isfinite(load_motion(tmp_path / "a.bvh")[0].joints()).all()


TAKE = [filmed(dance(), azimuth, seconds=0.4) for azimuth in (20, 100)]


def assert_finite_or_refused(folder, views, fps, calibration=None):
    paths = [folder / f"{name}.csv" for name in ("front", "side")]
    for path, view in zip(paths, views, strict=True):
        api.write_landmarks(path, replace(view, fps=fps))
    options = api.LiftOptions(views=(api.View(paths[1]),), calibration=calibration)
    with may_refuse("front.csv", "side.csv", "cameras.toml"):
        assert np.isfinite(api.lift(paths[0], options).solution.joints_in_view()).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fault", DEGENERATE)
@pytest.mark.parametrize("spoiled", [0, 1])
def test_a_degenerate_view_gives_finite_motion_or_is_refused(tmp_path, fault, spoiled):
    views = [each[0] for each in TAKE]
    views[spoiled] = replace(views[spoiled], points=DEGENERATE[fault](views[spoiled].points))
    for fps in (30, None):
        assert_finite_or_refused(tmp_path, views, fps)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_a_calibration_with_a_wrong_number_gives_finite_motion_or_is_refused(tmp_path_factory, data):
    folder, text = tmp_path_factory.mktemp("views"), calibration_text([each[1] for each in TAKE], ["front", "side"])
    start, end = data.draw(st.sampled_from([found.span() for found in re.finditer(r"-?\d[\d.e-]*", text)]))
    number = data.draw(st.sampled_from(["0", "-1", "3.14", "2000", "1e8", "-1e8", "1e-9"]))
    calibration = write(folder / "cameras.toml", text[:start] + number + text[end:])
    assert_finite_or_refused(folder, [each[0] for each in TAKE], data.draw(st.sampled_from([30, None])), calibration)


@pytest.mark.parametrize("suffix", ["blend", "glb", "fbx"])
def test_names_with_quotes_and_other_scripts_stay_text(bpy, tmp_path, suffix):
    from pose_lift.pose_lift_addon.armature.curves import all_curves
    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.export.files import open_rig, save_blend

    odd = """"]['ö 骨"""
    rig = add_mannequin(name=odd)
    for bone in rig.data.bones:
        bone.name = odd + bone.name
    save_blend(tmp_path / f"{odd}.blend")
    output = tmp_path / odd / f"{odd}.{suffix}"
    api.key(api.lift(write(tmp_path / f"{odd}.csv", own_csv())), output, tmp_path / f"{odd}.blend")
    bpy.ops.import_scene.fbx(filepath=str(output)) if suffix == "fbx" else open_rig(output)
    keyed = [each for each in bpy.data.objects if each.type == "ARMATURE"][-1]
    curves = all_curves(keyed.animation_data.action)
    assert sum("骨" in curve.data_path for curve in curves) > 60
    assert all(keyed.path_resolve(curve.data_path) is not None for curve in curves)
