import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from figures import write_video
from landmark_files import SOURCES, own_csv, write

from pose_lift.api import LiftOptions
from pose_lift.cli import stamps
from pose_lift.cli.batch_plan import plan_batch
from pose_lift.cli.main import run
from pose_lift.cli.workers import local_runner
from pose_lift.core.child import Call


def batch(tmp_path, *flags, inputs=("in",), kind="csv"):
    """The status, and each input's entry in the report."""
    argv = ["batch", *(tmp_path / name for name in inputs), "--output-dir", tmp_path / "out", "--format", kind, *flags]
    status = run([str(each) for each in argv])
    report = tmp_path / "out" / "pose-lift-report.json"
    files = json.loads(report.read_text())["files"] if report.exists() else []
    return status, {Path(entry["input"]).name: entry for entry in files}


def statuses(files):
    return {name: entry["status"] for name, entry in files.items()}


def test_the_outputs_mirror_the_inputs(tmp_path):
    frames = SOURCES["old_keys"]
    tree = {
        "day 1": {"walk": SOURCES["openpose"] | {"meta.json": {}}, "table.csv": own_csv(), "source.mp4": ""},
        "takes": {f"take{k}.json": SOURCES["comfy.json"] for k in range(5)},
        "mixed": {f"{clip}_{name}": content for clip in ("run", "hop") for name, content in frames.items()},
        "out": {"earlier.csv": own_csv()},
        "._resource.json": "",
    }
    root = write(tmp_path / "in", tree)

    def outputs(*inputs):
        plan = plan_batch(inputs, root / "out", "fbx", {18, 25})
        return {output.relative_to(root / "out").with_suffix("").as_posix() for output in plan.values()}

    assert outputs(root) == {
        "day 1/walk",
        "day 1/table",
        "mixed/run",
        "mixed/hop",
        *(f"takes/take{k}" for k in range(5)),
    }
    assert outputs(root / "day 1" / "walk") == {"walk"}
    assert outputs(root / "mixed", root / "takes" / "take1.json") == {"mixed/run", "mixed/hop", "take1"}


def test_a_bad_file_fails_alone_and_a_rerun_does_only_what_changed(tmp_path):
    root = write(tmp_path / "in", {"a.csv": own_csv(), "b.csv": own_csv(), "bad.json": "{", "c": SOURCES["old_keys"]})
    status, files = batch(tmp_path, "--jobs", 2)
    assert (status, statuses(files)) == (1, {"a.csv": "done", "b.csv": "done", "bad.json": "failed", "c": "done"})
    assert "cut off" in files["bad.json"]["error"]
    assert not (tmp_path / "out" / "bad.csv").exists()

    (root / "bad.json").unlink()
    before = (root / "c" / "3.json").stat()
    write(root / "c" / "3.json", SOURCES["old_keys"]["2.json"])
    os.utime(root / "c" / "3.json", ns=(before.st_atime_ns, before.st_mtime_ns))
    write(tmp_path / "out" / "b.csv", "edited by hand")
    status, files = batch(tmp_path, "--jobs", 1)
    assert (status, statuses(files)) == (0, {"a.csv": "skipped", "b.csv": "done", "c": "done"})
    assert [(path.name, path.read_text()) for path in (tmp_path / "out").glob("*.bak")] == [
        ("b.csv.1.bak", "edited by hand")
    ]
    assert set(statuses(batch(tmp_path, "--jobs", 1, "--smoothing", 2)[1]).values()) == {"done"}


def test_the_recipe_follows_the_rigs_content_and_the_version(tmp_path, monkeypatch):
    settings = stamps.JobSettings(LiftOptions(), rig=write(tmp_path / "rig.glb", "one"))
    recipes = [stamps.recipe(settings), stamps.recipe(settings)]
    write(tmp_path / "rig.glb", "two")
    recipes.append(stamps.recipe(settings))
    monkeypatch.setattr(stamps, "version", lambda: "99")
    assert len({*recipes, stamps.recipe(settings)}) == 3


@pytest.mark.parametrize(
    ("inputs", "cause"), [(["in"], "would both become"), (["out/a.csv"], "would replace"), (["empty"], "no landmark")]
)
def test_collisions_are_refused_before_any_work(tmp_path, capsys, inputs, cause):
    write(tmp_path / "in", {"walk.csv": own_csv(), "Walk.json": SOURCES["comfy.json"]})
    write(tmp_path / "out" / "a.csv", own_csv())
    (tmp_path / "empty").mkdir()
    assert batch(tmp_path, inputs=inputs) == (2, {})
    assert cause in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.csv"]


def test_a_stuck_or_crashed_job_costs_only_itself_and_no_thread():
    threads = threading.active_count()
    with local_runner(1) as run_jobs:
        ((_, stuck),) = run_jobs([Call(time.sleep, (600,))], 0.5)
        jobs = [Call(os._exit, (9,)), Call(int, ("x",)), Call(dict, ({"fine": 1},))]
        crashed, buggy, fine = (reply for _, reply in run_jobs(jobs, 60))
        assert threading.active_count() <= threads
    assert "stopped after 0.5 seconds" in stuck["error"]
    assert "status 9" in crashed["error"]
    assert "unexpected ValueError" in buggy["error"]
    assert fine["fine"] == 1


@pytest.mark.parametrize("report", ["in/b.csv", "in/c/2.json", "other.json"])
def test_the_report_replaces_nothing_but_a_report(tmp_path, capsys, report):
    write(tmp_path, {"in": {"b.csv": own_csv(), "c": SOURCES["old_keys"]}, "other.json": SOURCES["comfy.json"]})
    before = (tmp_path / report).read_bytes()
    assert batch(tmp_path, "--report", tmp_path / report) == (2, {})
    assert Path(report).name in capsys.readouterr().err
    assert (tmp_path / report).read_bytes() == before and not (tmp_path / "out").exists()


def test_a_report_among_the_inputs_is_no_input(tmp_path):
    report = write(tmp_path / "in", {"a.csv": own_csv()}) / "log.json"
    assert [batch(tmp_path, "--report", report)[0] for _ in range(2)] == [0, 0]
    assert json.loads(report.read_text())["passed_over"] == []


def test_what_was_made_from_another_input_is_kept(tmp_path):
    write(tmp_path, {"monday": {"walk.csv": own_csv()}, "tuesday": {"walk": SOURCES["openpose"]}})
    batch(tmp_path, inputs=["monday"])
    mondays = (tmp_path / "out" / "walk.csv").read_text()
    (tmp_path / "monday").rename(tmp_path / "moved")
    assert statuses(batch(tmp_path, "--force", inputs=["moved"])[1]) == {"walk.csv": "done"}
    assert not list(tmp_path.glob("out/*.bak"))
    assert "kept as walk.csv.1.bak" in batch(tmp_path, inputs=["tuesday"])[1]["walk"]["notes"][-1]
    assert (tmp_path / "out" / "walk.csv.1.bak").read_text() == mondays


@pytest.mark.parametrize(("folder", "copies"), [("in", 0), ("other", 1)])
def test_a_stamp_of_version_1_takes_its_input_from_the_report(tmp_path, folder, copies):
    write(tmp_path, {name: {"a.csv": own_csv()} for name in ("in", "other")})
    batch(tmp_path)
    stamp = tmp_path / "out" / ".pose-lift" / "a.csv.stamp"
    stamp.write_text(json.dumps({"made_from": "0", "outputs": json.loads(stamp.read_text())["outputs"], "notes": []}))
    assert statuses(batch(tmp_path, inputs=[folder])[1]) == {"a.csv": "done"}
    assert len(list(tmp_path.glob("out/*.bak"))) == copies


def test_a_released_stamp_is_read_whole():
    path = Path(__file__).parent / "fixtures" / "batch-v2.stamp"
    assert json.loads(path.read_text()).items() <= vars(stamps._read_stamp(path)).items()


def test_notes_and_what_was_passed_over_are_told(tmp_path, capsys):
    frames = SOURCES["openpose"] | {"meta.json": {}}
    write(tmp_path / "in", {"a.csv": own_csv(), "b.xlsx": "", "c.mp4": "", "walk": frames, ".hidden.csv": ""})
    assert batch(tmp_path)[0] == 0
    said = capsys.readouterr()
    passed = json.loads((tmp_path / "out" / "pose-lift-report.json").read_text())["passed_over"]
    assert [Path(entry["input"]).name for entry in passed] == ["b.xlsx", "c.mp4", "meta.json"]
    assert "30 a second" in said.err and "passed over b.xlsx" in said.err and "3 passed over" in said.out


def test_edits_and_bone_maps_among_the_clips_are_no_clips(tmp_path, capsys):
    write(tmp_path / "in", {"a.csv": own_csv(), "a.json": {"version": 1, "edits": []}, "hero.json": {"bones": {}}})
    assert batch(tmp_path)[0] == 0
    assert "passed over a.json, hero.json: an edits file or a bone map" in capsys.readouterr().err


def test_a_video_that_brings_a_frame_rate_is_noticed(tmp_path):
    write(tmp_path / "in" / "a.csv", own_csv())
    batch(tmp_path, kind="bvh")
    write_video(tmp_path / "in" / "a.mp4", [np.zeros((32, 32, 3), np.uint8)] * 6, rate=25)
    assert statuses(batch(tmp_path, kind="bvh")[1]) == {"a.csv": "done"}


def test_wildcards_need_no_shell(tmp_path):
    write(tmp_path / "in [1]", {"a.csv": own_csv(), "b.csv": own_csv(), "walk": SOURCES["old_keys"]})
    status, files = batch(tmp_path, inputs=["in [1]/*.csv", "in [1]/walk/*.json"])
    assert (status, statuses(files)) == (0, {"a.csv": "done", "b.csv": "done", "*.json": "done"})
    lifts = [["lift", str(tmp_path / "in [1]" / name), "-o", str(tmp_path / "one.bvh")] for name in ("a*", "?.csv")]
    assert [*map(run, lifts)] == [0, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be any bytes")
def test_a_name_that_is_not_utf8_is_keyed(bpy, tmp_path):
    write(tmp_path / "in" / os.fsdecode(b"caf\xe9.csv"), own_csv())
    assert batch(tmp_path, "--timeout", 60, kind="glb")[0] == 0


def test_a_change_in_a_linked_library_is_noticed(bpy, tmp_path):
    source, hero = write(tmp_path / "in" / "a.csv", own_csv()), tmp_path / "hero.blend"
    assert run(["key", str(source), "-o", str(hero)]) == 0
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(hero), link=True) as (found, linked):
        linked.armatures = found.armatures
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Hero", linked.armatures[0]))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))

    def status():
        return batch(tmp_path, "--rig", tmp_path / "shot.blend", kind="blend")[1]["a.csv"]["status"]

    assert [status(), status()] == ["done", "skipped"]
    assert run(["key", str(source), "--stills", "-o", str(hero)]) == 0
    assert status() == "done"


def test_clips_are_keyed_on_a_rig(bpy, tmp_path):
    write(tmp_path / "in", {"walk": SOURCES["old_keys"], "deep": {"march.csv": own_csv()}})
    assert batch(tmp_path, "--rig", write(tmp_path / "rig.glb", "no rig"), "--jobs", 1, kind="fbx") == (2, {})
    assert run(["key", str(tmp_path / "in" / "walk"), "-o", str(tmp_path / "rig.glb")]) == 0
    status, files = batch(tmp_path, "--rig", tmp_path / "rig.glb", "--jobs", 1, kind="fbx")
    assert (status, statuses(files)) == (0, {"walk": "done", "march.csv": "done"})
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "out" / "deep" / "march.fbx"))
    (action,) = bpy.data.actions
    assert "march" in action.name
    assert round(action.frame_range[1] - action.frame_range[0]) == 5


def test_a_cluster_finishes_when_a_worker_is_killed_halfway(tmp_path):
    distributed = pytest.importorskip("distributed")
    count, killed = 16, []
    write(tmp_path / "in", {f"clip{k}.csv": own_csv() for k in range(count)} | {"bad.csv": "x"})
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        deadline = time.monotonic() + 120

        def kill_one():
            while (made := len(list(tmp_path.glob("out/clip*.csv")))) < count // 4 and time.monotonic() < deadline:
                time.sleep(0.005)
            os.kill(cluster.workers[0].pid, 9)
            killed.append(made)

        (killer := threading.Thread(target=kill_one, daemon=True)).start()
        status, files = batch(tmp_path, "--scheduler", cluster.scheduler_address)
        killer.join()
    assert 0 < killed[0] < count
    assert (status, files.pop("bad.csv")["status"]) == (1, "failed")
    assert set(statuses(files).values()) <= {"done", "skipped"}
    assert len({(tmp_path / "out" / f"clip{k}.csv").read_text() for k in range(count)}) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("fate", ["SIGKILL", "SIGSTOP"])
def test_a_batch_ends_when_its_scheduler_dies_or_falls_silent(tmp_path, monkeypatch, capsys, fate):
    distributed = pytest.importorskip("distributed")
    from pose_lift.cli import cluster

    monkeypatch.setattr(cluster, "_SILENCE_SECONDS", 2)
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 3)
    write(tmp_path / "in", {"a.csv": own_csv()})
    program = """
import asyncio, distributed
async def main():
    async with distributed.Scheduler(host="127.0.0.1", port=0, dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as scheduler:
        submit = distributed.Client.submit

        def submit_and_strike(*args, **kwargs):
            future = submit(*args, **kwargs)
            scheduler.send_signal(getattr(signal, fate))
            return future

        monkeypatch.setattr(distributed.Client, "submit", submit_and_strike)
        try:
            assert batch(tmp_path, "--scheduler", scheduler.stdout.readline().strip())[0] == 2
        finally:
            scheduler.kill()
    said = capsys.readouterr().err
    assert "has no workers" in said and "scheduler has gone" in said
