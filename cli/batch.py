"""`pose-lift batch`: many inputs, on any executor, ending in a report."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import time
from collections import Counter
from concurrent.futures import Executor, Future, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.io.landmarks.layouts import known_layouts, layout_path, read_layout
from ..core.rigs.keys.takes import KeyOptions
from ..core.storage import atomic_path
from .batch_plan import REPORT_NAME, Plan, check_collisions, plan_batch
from .jobs import Settings, settings_from
from .messages import one_line, version
from .options import KEY_FORMATS
from .progress import progress_bar
from .stamps import make_output, recipe, stamp_path
from .workers import Reply, cluster_executor, isolated, local_executor, usable_cores

SOME_FAILED = 1
REPORT_VERSION = 1
_CHECK_SECONDS = 600


def check_setup(settings: Settings, keyed: bool, expected_recipe: str) -> Reply:
    """On a worker: fail once, for what would fail every file."""
    if recipe(settings) != expected_recipe:
        raise InputError("a worker has another version of Pose Lift, or sees other files under the same paths")
    if settings.lift.prior.library:
        settings.lift.prior.poses()
    if keyed:
        from ..pose_lift_addon.export.runtime import import_bpy

        import_bpy()
        if settings.rig:
            from ..pose_lift_addon.export.scene import check_rig

            check_rig(settings.rig, settings.bone_map, settings.armature)
    return {}


def _timed(*args: Any) -> Reply:
    start = time.perf_counter()
    return isolated(*args) | {"seconds": round(time.perf_counter() - start, 3)}


def _reply(future: Future[Reply]) -> Reply:
    try:
        return future.result()
    except Exception as error:  # a cluster's own failures, such as a task that has killed several workers
        return {"error": f"{type(error).__name__}: {one_line(error)}"}


def _run(
    executor: Executor, args: argparse.Namespace, settings: Settings, plan: Plan, results: dict[Path, Reply]
) -> None:
    keyed, shared = args.format in KEY_FORMATS, recipe(settings)
    blender = sys.modules["bpy"].app.binary_path if args.in_blender and keyed and not args.scheduler else None
    check = executor.submit(isolated, check_setup, (settings, keyed, shared), _CHECK_SECONDS, blender)
    if "error" in (reply := _reply(check)):
        raise InputError(reply["error"])
    futures = {}
    for source, output in plan.items():
        job = (source, output, stamp_path(args.output_dir, output), settings, shared, args.force)
        results[source] = {"status": "not run"}
        futures[executor.submit(_timed, make_output, job, args.timeout, blender)] = source
    with progress_bar("Lifting", "clips") as progress:
        for done, future in enumerate(as_completed(futures), 1):
            source, reply = futures[future], _reply(future)
            results[source] = {"status": "failed"} | reply
            if "error" in reply or not sys.stderr.isatty():
                cause = reply.get("error", "")
                about = cause if cause.startswith(str(source)) else f"{source}{': ' * bool(cause)}{cause}"
                over_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
                print(f"{over_bar}[{done}/{len(plan)}] {results[source]['status']} {about}", file=sys.stderr)
            progress(done, len(plan))


def _sweep(plan: Plan, results: dict[Path, Reply]) -> None:
    """Remove what killed jobs had begun to write. Another batch may be at work in the same folders."""
    outputs = set(plan.values())
    unfinished = {plan[source].parent for source, result in results.items() if "outputs" not in result}
    for folder in {output.parent for output in outputs}:
        for scratch in list(folder.glob(".pose-lift-*")):
            begun = {folder / path.name for path in scratch.iterdir()}
            if begun & outputs or (not begun and folder in unfinished):
                shutil.rmtree(scratch, ignore_errors=True)


def _write_report(path: Path, plan: Plan, results: dict[Path, Reply], seconds: float) -> Counter[str]:
    counts = Counter(result["status"] for result in results.values())
    report = {
        "version": REPORT_VERSION,
        "pose_lift": version(),
        "seconds": round(seconds, 3),
        **{status: counts[status] for status in ("done", "skipped", "failed")},
        "files": [{"input": str(source), "output": str(plan[source]), **result} for source, result in results.items()],
    }
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(report, indent=1) + "\n")
    return counts


def _plan(args: argparse.Namespace, settings: Settings, report: Path) -> Plan:
    layouts = [read_layout(layout_path(args.layout))] if args.layout else known_layouts()
    plan = plan_batch(args.inputs, args.output_dir, args.format, {len(layout) for layout in layouts})
    own_files = {report, *settings.files(), *([layout_path(args.layout)] if args.layout else [])}
    for source in list(plan):
        is_earlier_output = source.is_relative_to(args.output_dir) and stamp_path(args.output_dir, source).exists()
        if source not in args.inputs and (source in own_files or is_earlier_output):
            del plan[source]
    check_collisions({**plan, Path("the report"): report}, settings.files())
    return plan


def run_batch(args: argparse.Namespace) -> int:
    # Workers elsewhere have another working folder.
    args.inputs = [path.absolute() for path in args.inputs]
    vars(args).update({name: value.absolute() for name, value in vars(args).items() if isinstance(value, Path)})
    if args.layout:
        args.layout = str(layout_path(args.layout).absolute()) if Path(args.layout).is_file() else args.layout
    if (
        args.in_blender
        and args.format in KEY_FORMATS
        and not args.rig
        and (open_file := sys.modules["bpy"].data.filepath)
    ):
        args.rig = Path(open_file)
    settings, report = settings_from(args), args.report or args.output_dir / REPORT_NAME
    if args.format not in KEY_FORMATS and (settings.rig or settings.keys != KeyOptions()):
        print(f"pose-lift: the rig and the keying options have no effect on .{args.format} files", file=sys.stderr)
    plan, start = _plan(args, settings, report), time.perf_counter()
    results: dict[Path, Reply] = {}
    try:
        with (
            cluster_executor(args.scheduler) if args.scheduler else local_executor(args.jobs or usable_cores()) as pool
        ):
            _run(pool, args, settings, plan, results)
    finally:
        if results:  # also after Ctrl-C
            with suppress(OSError):
                _sweep(plan, results)
            counts = _write_report(report, plan, results, time.perf_counter() - start)
            print(f"{', '.join(f'{number} {status}' for status, number in counts.items())}; the report is {report}")
    return SOME_FAILED if any("error" in result for result in results.values()) else 0
