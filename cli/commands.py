"""What the small commands do. Each imports what it needs when it runs."""

from __future__ import annotations

import argparse
import sys

from ..core.errors import InputError
from .messages import tell
from .progress import progress_bar


def lift_or_key(args: argparse.Namespace) -> int:
    if args.output.suffix.lower()[1:] not in args.formats:
        listed = ", ".join(f".{name}" for name in args.formats)
        other = "key" if args.command == "lift" else "lift"
        raise InputError(f"{args.output}: `{args.command}` writes {listed}; see also `pose-lift {other}`")
    from .batch_plan import expanded
    from .jobs import run_job, settings_from

    if len(matches := expanded(args.input, args.layout)) > 1:
        raise InputError(f"{args.input}: it matches {len(matches):,} files; give one, or use `pose-lift batch`")
    args.input = matches[0]
    with progress_bar("Detecting", "frames") as progress:
        outputs, notes, copies = run_job(args.input, args.output, settings_from(args, args.in_blender), progress)
    tell(args.input, notes + copies)
    if len(outputs) > 1:
        tell(args.input, [f"wrote {', '.join(path.name for path in outputs)}"])
    return 0


def batch(args: argparse.Namespace) -> int:
    from .batch import run_batch

    return run_batch(args)


def build_library(args: argparse.Namespace) -> int:
    from ..core.library.poses import DEFAULT_BUDGET, build_library_file

    with progress_bar("Reading", "clips") as progress:
        budget = DEFAULT_BUDGET if args.budget is None else args.budget
        report = build_library_file(args.folder, args.output, budget, progress)
    for line in report.skipped:
        print(f"skipped {line}", file=sys.stderr)
    print(f"{args.output}: {report.poses:,} poses, from {report.frames:,} frames in {report.clips:,} clips")
    return 0


def list_layouts(args: argparse.Namespace) -> int:
    from ..core.io.landmarks.layouts import known_layouts

    for layout in sorted(known_layouts(), key=len):
        print(f"{layout.name:14}{len(layout):4} points  {layout.description}")
    return 0


def show_rig(args: argparse.Namespace) -> int:
    from ..pose_lift_addon.export.runtime import import_bpy

    if args.output and args.output.suffix.lower() != ".json":
        raise InputError(f"{args.output}: a bone map is a .json file")
    import_bpy()
    from ..core.io.outputs import BONE_MAP, guarded
    from ..core.rigs.mapping.bone_map import save_bone_map
    from ..pose_lift_addon.export.scene import check_rig

    bone_map = check_rig(args.rig, args.bone_map, args.armature)
    for role, bone in bone_map.bones.items():
        print(f"{role:18}{bone}")
    for finger, bones in (bone_map.fingers or {}).items():
        print(f"{finger:18}{', '.join(bones)}")
    if args.output:
        with guarded(args.output, BONE_MAP, [args.rig, args.bone_map]) as notes:
            save_bone_map(args.output, bone_map)
        tell(args.output, notes)
    return 0
