"""Times each feature through each interface, each run in a new process: seconds from its start, and peak memory.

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
from collections.abc import Sequence
from pathlib import Path

from .features import FEATURES, Feature

Command = Sequence[str | Path]
INTERFACES = ("API", "command line", "panel", "blender --command")
_RIVAL_FRAMES = 10_000
_IMPORT_BVH = """
import os, time, bpy
start = time.perf_counter()
bpy.ops.import_anim.bvh(filepath="mocap/clip.bvh")
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def _python(code: str) -> Command:
    # bpy can hang as the interpreter exits.
    return [sys.executable, "-c", f"import os\n{code}\nos._exit(0)"]


def _command(feature: Feature, interface: str, blender: str | None) -> Command | None:
    match interface:
        case "API" if feature.api:
            return _python(f"from pose_lift import api\n{feature.api}")
        case "command line" if feature.arguments:
            return [sys.executable, "-m", "pose_lift.cli.main", *feature.arguments.split()]
        case "panel" if feature.panel:
            return _python(f"import bpy, pose_lift\npose_lift.register()\nops = bpy.ops.pose_lift\n{feature.panel}")
        case "blender --command" if feature.arguments and blender:
            return [blender, "--background", "--command", "pose_lift", *feature.arguments.split()]
    return None


def _measured(command: Command, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes. The memory is never below this process's, which therefore imports nothing heavy."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-2000:]}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _provide(names: Sequence[str], count: int, scratch: Path) -> Path:
    """The folder that holds these inputs of this many frames."""
    (folder := scratch / str(count)).mkdir(exist_ok=True)
    if missing := [name for name in names if not (folder / name).exists()]:
        _measured(_python(f"from {__package__}.workloads import write\nwrite({missing}, {count})"), folder)
    return folder


def _row(
    feature: Feature, command: Command, counts: list[int], longest: float, scratch: Path
) -> dict[int, list[float]]:
    results: dict[int, list[float]] = {}
    for count in (count for count in counts if count <= feature.most_frames):
        if len(results) > 1:
            (first, (start_up, _)), *_, (last, (seconds, _)) = results.items()
            if start_up + (seconds - start_up) * (count - first) / (last - first) > longest:
                break
        results[count] = [*_measured(command, _provide(feature.inputs, count, scratch))]
    return results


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
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows whose `feature, interface` match this")
    parser.add_argument("--longest", type=float, default=120, metavar="SECONDS", help="skip runs that would take more")
    args = parser.parse_args()
    counts, keying = sorted(set(args.frames)), None
    print("| Feature | Interface |", *(f"{count:,} |" for count in counts), "Peak MB |")
    print("|---|---|" + "--:|" * (len(counts) + 1))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        blender = _installed_blender(scratch)
        for title, interface in ((title, interface) for title in FEATURES for interface in INTERFACES):
            command = _command(FEATURES[title], interface, blender)
            if not command or not re.search(args.only, f"{title}, {interface}"):
                continue
            if results := _row(FEATURES[title], command, counts, args.longest, scratch):
                cells = (f"{results[count][0]:.2f} |" if count in results else "|" for count in counts)
                print(f"| {title} | {interface} |", *cells, f"{results[max(results)][1]:,.0f} |", flush=True)
            if (title, interface) == ("Key the mannequin", "command line") and _RIVAL_FRAMES in results:
                folder = _provide(["mocap"], _RIVAL_FRAMES, scratch)
                rival = subprocess.check_output([sys.executable, "-c", _IMPORT_BVH], cwd=folder)
                keying = results[_RIVAL_FRAMES][0], float(rival.split()[-1])
    if keying:
        print(f"\nBlender imports the finished BVH of {_RIVAL_FRAMES:,} frames in {keying[1]:.2f} s; ", end="")
        print(f"keying it from landmarks takes {keying[0] / keying[1]:.1f} times that.")


if __name__ == "__main__":
    main()
