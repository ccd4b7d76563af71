"""Times each feature at each size and through each interface, in a new process: seconds, and peak memory.

`blender --command` is timed if POSE_LIFT_ZIP names the extension, and POSE_LIFT_BLENDER or the PATH a Blender.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from .features import FEATURES, Feature

Command = Sequence[str | Path]
INTERFACES = ("command line", "API", "panel", "blender --command")
_RIVAL_FRAMES, _DOOR_FRAMES = 10_000, 1000
"""The sizes at which ratios are taken, and at which the interfaces are compared."""
_RIVAL = "Blender's import of the finished BVH"
_COMPARED = (
    ("Key the mannequin", _RIVAL),
    ("Key Rigify", _RIVAL),
    ("Export glTF", "Key the mannequin"),
    ("Export FBX", "Key the mannequin"),
    ("Export Rigify as glTF", "Key Rigify"),
)
_IMPORT_BVH = """
import os, time, bpy
start = time.{0}()
bpy.ops.import_anim.bvh(filepath="mocap/clip.bvh")
print(time.{0}() - start, flush=True)
os._exit(0)
"""


def _python(code: str) -> Command:
    # bpy can hang as the interpreter exits.
    return [sys.executable, "-c", f"import os\n{code}\nos._exit(0)"]


def _command(feature: Feature, interface: str, blender: str | None) -> Command | None:
    match interface:
        case "API" if feature.api:
            return _python(f"from pathlib import Path\nfrom pose_lift import api\n{feature.api}")
        case "command line" if feature.arguments:
            return [sys.executable, "-m", "pose_lift.cli.main", *feature.arguments.split()]
        case "panel" if feature.panel:
            return _python(f"import bpy, pose_lift\npose_lift.register()\nops = bpy.ops.pose_lift\n{feature.panel}")
        case "blender --command" if feature.arguments and blender:
            return [blender, "--background", "--command", "pose_lift", *feature.arguments.split()]
    return None


def _measured(command: Command, folder: Path, as_cpu: bool = False) -> tuple[float, float]:
    """Seconds and megabytes. The memory is never below this process's, which therefore imports nothing heavy."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-2000:]}")
    seconds = usage.ru_utime + usage.ru_stime if as_cpu else time.perf_counter() - start
    for made in folder.glob("out.*"):  # replacing it would cost the next run time
        made.unlink()
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _provide(names: Sequence[str], count: int, scratch: Path) -> Path:
    """The folder that holds these inputs of this many frames."""
    (folder := scratch / str(count)).mkdir(exist_ok=True)
    if missing := [name for name in names if not (folder / name).exists()]:
        _measured(_python(f"from {__package__}.workloads import write\nwrite({missing}, {count})"), folder)
    return folder


def _row(feature: Feature, command: Command, args: argparse.Namespace, scratch: Path) -> dict[int, tuple[float, float]]:
    results: dict[int, tuple[float, float]] = {}
    for count in (count for count in sorted(set(args.frames)) if feature.least_frames <= count <= feature.most_frames):
        if len(results) > 1:
            (first, (start_up, _)), *_, (last, (seconds, _)) = results.items()
            if start_up + (seconds - start_up) * (count - first) / (last - first) > args.longest:
                break
        results[count] = _measured(command, _provide(feature.inputs, count, scratch), args.cpu)
    return results


def _ratios(times: dict[str, dict[int, float]], args: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, float]]:
    at = {title: row[_RIVAL_FRAMES] for title, row in times.items() if _RIVAL_FRAMES in row}
    if "Key the mannequin" in at:
        code = _IMPORT_BVH.format("process_time" if args.cpu else "perf_counter")
        said = subprocess.check_output([sys.executable, "-c", code], cwd=_provide(["mocap"], _RIVAL_FRAMES, scratch))
        at[_RIVAL] = float(said.split()[-1])
    for title, other in _COMPARED:
        if {title, other} <= at.keys():
            yield f"{title} / {other.replace('Key', 'key')}", at[title] / at[other]
    growths = [(row[10 * n] / row[n], title) for title, row in times.items() for n in row if 10 * n in row]
    if growths:
        yield f"Ten times the frames, at worst ({max(growths)[1]})", max(growths)[0]


def _installed_blender(scratch: Path) -> str | None:
    blender, archive = os.environ.get("POSE_LIFT_BLENDER") or shutil.which("blender"), os.environ.get("POSE_LIFT_ZIP")
    if not (blender and archive):
        return None
    os.environ["BLENDER_USER_RESOURCES"] = str(scratch / "profile")
    install = ("--command", "extension", "install-file", "--repo", "user_default", "--enable")
    _measured([blender, *install, shutil.copy(archive, scratch)], _provide((), 1, scratch))
    return blender


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, nargs="+", default=[1, 1000, 10_000, 100_000])
    parser.add_argument("--only", default="", metavar="PATTERN", help="the features that match this")
    parser.add_argument("--cpu", action="store_true", help="processor time, for a machine that is busy")
    parser.add_argument("--longest", type=float, default=120, metavar="SECONDS", help="skip runs that would take more")
    args = parser.parse_args()
    counts, times = sorted(set(args.frames)), {}
    print("| Feature |", *(f"{count:,} |" for count in counts), "Peak MB |", *(f"{each} |" for each in INTERFACES[1:]))
    print("|---|" + "--:|" * (len(counts) + len(INTERFACES)))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        blender = _installed_blender(scratch)
        for title, feature in (each for each in FEATURES.items() if re.search(args.only, each[0])):
            own, *others = (_command(feature, interface, blender) for interface in INTERFACES)
            if not (results := _row(feature, own or others[0] or [], args, scratch)):
                continue
            times[title] = {count: seconds for count, (seconds, _) in results.items()}
            folder = _provide(feature.inputs, min(_DOOR_FRAMES, feature.most_frames), scratch)
            cells = [f"{times[title][count]:.2f}" if count in results else "" for count in counts]
            cells.append(f"{results[max(results)][1]:,.0f}")
            cells += [f"{_measured(command, folder, args.cpu)[0]:.2f}" if command else "" for command in others]
            print(f"| {title} |", *(f"{cell} |".lstrip() for cell in cells), flush=True)
        print(f"\n| At {_RIVAL_FRAMES:,} frames | Ratio |\n|---|--:|")
        for title, ratio in _ratios(times, args, scratch):
            print(f"| {title} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
