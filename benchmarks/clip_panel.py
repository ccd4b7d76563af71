"""Correcting a clip in the panel, without its drawing: scrubbing, a drag, its release, and what is stored.

python -m pose_lift.benchmarks.clip_panel [--frames N]... [--rig FILE]...
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import register
from ..core.io.landmarks.csv_writer import write_landmarks
from ..pose_lift_addon.export.files import open_empty, open_rig, quiet
from ..pose_lift_addon.properties import required_reference
from ..pose_lift_addon.reference import changes, markers, posing
from .report import timed
from .rig_sheet import add_rigify
from .workloads import long_clip

_DRAGGED = ("right_wrist", "left_ankle", "left_elbow", "right_knee") * 2


def _milliseconds(work: Callable[[], Any]) -> float:
    """Of CPU time, until the scene is evaluated."""
    return 1000 * (timed(work)[1] + timed(bpy.context.view_layer.update)[1])


def _row(name: str, source: Path, count: int) -> str:
    context = bpy.context
    context.scene.render.fps = 30
    with quiet():
        bpy.ops.pose_lift.key_file(filepath=str(source))
    reference, frames = required_reference(context), np.linspace(1, count, len(_DRAGGED) + 2).astype(int)[1:-1]
    moves, releases = [], []

    def move(change: posing.Change, marker: str, position: tuple[float, float]) -> None:
        markers.move(reference, marker, position)
        change.follow()

    for frame, marker in zip(frames.tolist(), _DRAGGED, strict=True):
        context.scene.frame_set(frame)
        change, (x, y) = changes.begin(context, reference), reference.markers[marker].co
        moves += [_milliseconds(partial(move, change, marker, (x + step, y - step))) for step in range(5, 65, 5)]
        releases.append(_milliseconds(change.finish))
    jumps = np.random.default_rng(0).integers(1, count, 100).tolist()
    scrubs = [_milliseconds(partial(context.scene.frame_set, frame)) for frame in jumps]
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
    for name, add in (rigs | {path.stem: partial(open_rig, path) for path in arguments.rig}).items():
        for count in arguments.frames or (1000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                with quiet():
                    open_empty()
                    add()
                write_landmarks(source := Path(folder) / "clip.csv", long_clip(count))
                print(_row(name, source, count), flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # bpy may hang as the interpreter exits
