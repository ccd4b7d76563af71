"""`pose-lift batch`: many inputs, on this machine or a cluster, ending in a report."""

from __future__ import annotations

import argparse
import shutil
import sys
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from ..core.child import Call
from ..core.errors import InputError
from ..core.io.landmarks.layouts import layout_path
from ..core.io.outputs import REPORT, check_output, kind_of
from ..core.io.sources import source_files
from ..core.rigs.keys.takes import KeyOptions
from ..core.storage import SCRATCH_PREFIX
from ..core.threads import usable_cores
from ..core.views.view import View
from .batch_plan import REPORT_NAME, BatchPlan, check_collisions, expanded, passed_over, plan_batch, point_counts
from .batch_report import Report, reported_inputs
from .batch_views import TakeViews, grouped
from .jobs import JobSettings, settings_from
from .options import KEY_FORMATS
from .progress import progress_bar
from .stamps import make_output, recipe, stamp_path
from .workers import Reply, Runner, local_runner

SOME_FAILED = 1
_CHECK_SECONDS = 600


def check_setup(settings: JobSettings, keyed: bool, expected_recipe: str) -> Reply:
    """On a worker: fail once, for what would fail every file. Replies with the files that the rig links."""
    if recipe(settings) != expected_recipe:
        raise InputError("a worker has another version of Pose Lift, or sees other files under the same paths")
    if settings.lift.prior.library:
        settings.lift.prior.poses()
    if keyed:
        from ..pose_lift_addon.export.runtime import import_bpy

        import_bpy()
        if settings.rig:
            from ..pose_lift_addon.export.files import linked_files
            from ..pose_lift_addon.export.scene import check_rig

            check_rig(settings.rig, settings.bone_map, settings.armature)
            return {"linked": linked_files(settings.rig)}
    return {"linked": []}


def _jobs(
    run: Runner, args: argparse.Namespace, settings: JobSettings, plan: BatchPlan, views: TakeViews
) -> list[Call]:
    check = Call(check_setup, (settings, args.format in KEY_FORMATS, recipe(settings)))
    ((_, reply),) = run([check], _CHECK_SECONDS)
    if "error" in reply:
        raise InputError(reply["error"])
    check_collisions(plan, reply["linked"])
    shared, earlier = recipe(settings, reply["linked"]), reported_inputs(args.report)
    jobs = []
    for source, output in plan.items():
        stamp, reported = stamp_path(args.output_dir, output), earlier.get(str(output), "")
        further = tuple(map(View, views.get(source, ()))) or settings.lift.views
        own = replace(settings, lift=replace(settings.lift, views=further))
        jobs.append(Call(make_output, (source, output, stamp, own, shared, args.force, reported)))
    return jobs


def _sweep(plan: BatchPlan, results: dict[Path, Reply]) -> None:
    """Remove what killed jobs had begun to write. Another batch may be at work in the same folders."""
    outputs = set(plan.values())
    unfinished = {plan[source].parent for source, result in results.items() if "outputs" not in result}
    for folder in {output.parent for output in outputs}:
        for scratch in list(folder.glob(f"{SCRATCH_PREFIX}*")):
            begun = {folder / path.name for path in scratch.iterdir()}
            if begun & outputs or (not begun and folder in unfinished):
                shutil.rmtree(scratch, ignore_errors=True)


def _plan(args: argparse.Namespace, settings: JobSettings) -> tuple[Report, TakeViews]:
    inputs = [path for given in args.inputs for path in expanded(given, args.layout)]
    own_files = [*settings.files(), *([layout_path(args.layout)] if args.layout else [])]
    named = {*inputs}

    def is_own(path: Path) -> bool:
        if path == args.report and path.is_file():
            return kind_of(path) == REPORT
        is_earlier_output = path.is_relative_to(args.output_dir) and stamp_path(args.output_dir, path).exists()
        return is_earlier_output or path in own_files

    found = plan_batch(inputs, args.output_dir, args.format, point_counts(args.layout))
    plan = {source: output for source, output in found.items() if source in named or not is_own(source)}
    check_output(args.report, REPORT, source_files(*plan, *own_files))
    left, views, sources = passed_over(inputs, args.output_dir, plan), TakeViews(), list(plan)
    if settings.lift.views and (len(plan) > 1 or args.cameras or args.views_by_folder):
        raise InputError("--view goes with a single input; for several takes, use --views or --views-by-folder")
    if args.cameras or args.views_by_folder:
        plan, views = grouped(plan, args.output_dir, args.cameras, args.views_by_folder)
    check_collisions({**plan, Path("the report"): args.report}, [*own_files, *sources])
    return Report(args.report, plan, {path: reason for path, reason in left.items() if not is_own(path)}), views


def _runner(args: argparse.Namespace) -> AbstractContextManager[Runner]:
    if args.scheduler:
        from .cluster import cluster_runner

        return cluster_runner(args.scheduler)
    blender = sys.modules["bpy"].app.binary_path if args.in_blender and args.format in KEY_FORMATS else None
    return local_runner(args.jobs or usable_cores(), blender)


def run_batch(args: argparse.Namespace) -> int:
    args.report = args.report or args.output_dir / REPORT_NAME
    for name, value in vars(args).items():  # workers elsewhere have another working folder
        if isinstance(value, Path):
            setattr(args, name, value.absolute())
        elif isinstance(value, list):
            setattr(args, name, [each.absolute() if isinstance(each, Path) else each for each in value])
    args.views = [view | {"source": view["source"].absolute()} for view in args.views]
    if args.layout:
        args.layout = str(layout_path(args.layout).absolute()) if Path(args.layout).is_file() else args.layout
    keyed = args.format in KEY_FORMATS
    if args.in_blender and keyed and not args.rig and (open_file := sys.modules["bpy"].data.filepath):
        args.rig = Path(open_file)
    settings = settings_from(args)
    if not keyed and (settings.rig or settings.keys != KeyOptions()):
        print(f"pose-lift: the rig and the keying options have no effect on .{args.format} files", file=sys.stderr)
    (report, views), jobs = _plan(args, settings), None
    sources = list(report.plan)
    try:
        with _runner(args) as run, progress_bar("Lifting", "clips") as progress:
            jobs = _jobs(run, args, settings, report.plan, views)
            for index, reply in run(jobs, args.timeout):
                report.add(sources[index], reply)
                progress(report.ended, len(jobs))
    finally:
        if jobs is not None:  # also after Ctrl-C
            with suppress(OSError):
                _sweep(report.plan, report.results)
            report.finish()
    return SOME_FAILED if any("error" in result for result in report.results.values()) else 0
