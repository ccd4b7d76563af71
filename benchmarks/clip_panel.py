"""Correcting a clip in the panel, without its drawing: scrubbing, a drag, its release, and what is stored.

python -m pose_lift.benchmarks.clip_panel [--frames N]... [--rig FILE]...
"""

from __future__ import annotations

import argparse
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from .. import register
from ..core.body.edits import Flip
from ..pose_lift_addon.export.files import open_empty, open_rig, quiet
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.reference import changes, markers, posing
from ..pose_lift_addon.reference.clip import rekeying
from ..pose_lift_addon.targets import required_reference
from .panel import milliseconds
from .rig_sheet import add_rigify
from .workloads import write

_CHAIN_STEP, _SHORT = 20, 1000
_DRAGGED = ("right_wrist", "left_ankle", "left_elbow", "right_knee") * 2


def _row(name: str, source: Path, count: int, is_chained: bool = False) -> str:
    context = bpy.context
    context.scene.render.fps = 30
    with quiet():
        bpy.ops.pose_lift.key_file(filepath=str(source))
    reference, frames = required_reference(context), np.linspace(1, count, len(_DRAGGED) + 2).astype(int)[1:-1]
    moves, releases = [], []
    if is_chained:
        flips = [Flip("left_forearm", True, frames=(frame, frame)) for frame in range(1, count, _CHAIN_STEP)]
        rekeying.set_edits(context.scene, reference, flips)

    def move(change: posing.Change, marker: str, position: tuple[float, float]) -> None:
        markers.move(reference, marker, position)
        change.follow()

    for frame, marker in zip(frames.tolist(), _DRAGGED, strict=True):
        context.scene.frame_set(frame)
        change, (x, y) = changes.begin(context, reference), reference.markers[marker].co
        moves += [milliseconds(partial(move, change, marker, (x + step, y - step))) for step in range(5, 65, 5)]
        releases.append(milliseconds(change.finish))
    jumps = np.random.default_rng(0).integers(1, count, 100).tolist()
    scrubs = [milliseconds(partial(context.scene.frame_set, frame)) for frame in jumps]
    timings = (np.median(scrubs), np.median(moves), np.median(releases), max(releases))
    size = len(reference.clip.store["clip"]) / count
    return f"| {name} | {count:,} | {' | '.join(f'{each:.1f}' for each in timings)} | {size:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, action="append", help="a clip's length; by default 1,000 and 10,000")
    parser.add_argument("--rig", type=Path, action="append", default=[], help="a further rig to measure")
    arguments = parser.parse_args()
    print("| Rig | Frames | Scrub, ms | Drag, ms | Release: median, ms | worst, ms | Stored, bytes a frame |")
    print("|---" * 7 + "|")
    register()
    rigs = {"Mannequin": bpy.ops.pose_lift.add_mannequin, "Rigify": add_rigify}
    rigs |= {path.stem: partial(open_rig, path) for path in arguments.rig}
    counts = arguments.frames or (_SHORT, 10_000)
    cases = [(name, add, "landmarks.csv", count, False) for name, add in rigs.items() for count in counts]
    cases.append(("Mannequin, with fingers", rigs["Mannequin"], "fingers.csv", max(counts), False))
    cases.append((f"Mannequin, an edit every {_CHAIN_STEP} frames", rigs["Mannequin"], "landmarks.csv", _SHORT, True))
    for name, add, source, count, is_chained in cases:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            with quiet():
                open_empty()
                add()
            write([source], count)
            print(_row(name, Path(source).resolve(), count, is_chained), flush=True)


if __name__ == "__main__":
    main()
    leave(0)
