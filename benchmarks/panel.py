"""The panel without its drawing: how soon the rig follows a drag, and how well a matched camera lays it on its markers.

python -m pose_lift.benchmarks.panel [--poses N] [--rig FILE]...
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view

from .. import register
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.landmarks import Landmarks
from ..core.body.motion import Motion
from ..core.body.vocabulary import MAIN_LANDMARKS
from ..core.library.prior import Prior
from ..pose_lift_addon.armature.rig_handle import rig_handle
from ..pose_lift_addon.export.files import open_empty, open_rig, quiet
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.properties import Reference
from ..pose_lift_addon.reference import markers, posing, snapshots
from ..pose_lift_addon.targets import required_reference
from .data import EXAMPLES
from .report import timed
from .rig_sheet import add_rigify

_ENABLE = "import os, time, bpy; t = time.perf_counter(); import pose_lift; pose_lift.register()\n"
_ENABLE += "print(time.perf_counter() - t, flush=True); os._exit(0)"


def mark_consistently(reference: Reference, pose: Motion, azimuth: float, elevation: float = 10) -> float:
    """Set markers that the rig's own proportions can meet exactly. Returns the figure's standing height in pixels."""
    pose = replace(pose, root=np.zeros((1, 3)), lengths=rig_handle(reference.rig).lengths[None])
    rotation, size = orbit_rotation(np.radians([azimuth]), np.radians([elevation])), np.array(reference.size)
    height = 0.6 * size[1]
    distance = 2.8 * np.ptp(Motion.rest(1, pose.lengths[0]).joints(("head_top", "left_heel"))[..., 2])
    camera = Camera(rotation, np.array([[0, 0, distance]]), np.array([2.8 * height]), size[None] / 2)
    markers.write(reference, Landmarks.from_points(MAIN_LANDMARKS, camera.project(pose.marks(MAIN_LANDMARKS))), False)
    return float(height)


def match_errors(reference: Reference) -> np.ndarray:
    """Pixels from each limb joint of the evaluated rig, seen through the matched camera, to its marker."""
    scene, rig, size = bpy.context.scene, reference.rig, np.array(reference.size)
    bpy.context.view_layer.update()
    frame = np.array([scene.render.resolution_x, scene.render.resolution_y], float)
    frame *= (size / frame).max()
    heads = (
        rig.matrix_world @ rig.pose.bones[rig_handle(rig).bone_map.bones[bone]].head
        for bone in posing.JOINT_BONES.values()
    )
    seen = np.array([world_to_camera_view(scene, reference.camera, head)[:2] for head in heads])
    pixels = (seen - 0.5) * (1, -1) * frame + size / 2
    return np.linalg.norm(pixels - [reference.markers[joint].co for joint in posing.JOINT_BONES], axis=1)


def milliseconds(work: Callable[[], Any]) -> float:
    """Of CPU time, until the scene is evaluated."""
    return 1000 * (timed(work)[1] + timed(bpy.context.view_layer.update)[1])


def drags(reference: Reference, names: tuple[str, ...] = MAIN_LANDMARKS, radius: float = 30) -> tuple[float, float]:
    """In milliseconds of CPU, the median from a move of the mouse to the evaluated pose, and of press and release."""
    moves, ends, context = [], [], bpy.context

    def move(change: posing.Change, name: str, position: tuple[float, float]) -> None:
        markers.move(reference, name, position)
        if not posing.obstacle(context, reference):
            change.follow()

    def click() -> None:
        snapshots.Snapshot(context, reference)
        posing.Change(context, reference).finish()

    for name in names:
        change, (x, y) = posing.Change(context, reference), reference.markers[name].co
        for angle in np.linspace(0, 2 * np.pi, 12):
            moves.append(
                milliseconds(
                    partial(move, change, name, (x + radius * np.sin(angle), y + radius - radius * np.cos(angle)))
                )
            )
        change.finish()
        ends.append(milliseconds(click))
    return float(np.median(moves)), float(np.median(ends))


def _row(name: str, count: int) -> str:
    operators = bpy.ops.pose_lift
    with quiet():
        operators.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
        operators.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    first = milliseconds(operators.solve)
    reference = required_reference(bpy.context)
    drag, press = drags(reference)
    others = milliseconds(operators.alternative)
    library, rng, worst = Prior().poses(), np.random.default_rng(0), []
    for row in rng.choice(len(library), count):
        pose = replace(Motion.rest(), wxyz=library.wxyz[[row]].astype(float))
        height = mark_consistently(reference, pose, rng.uniform(0, 360), rng.uniform(-10, 30))
        reference.naturalness, reference.fits_rig = 0.5, False
        operators.solve()
        operators.match_camera()
        worst.append(match_errors(reference).max() / height)
    timings = " | ".join(f"{value:.1f}" for value in (drag, press, first, others))
    return f"| {name} | {timings} | {np.median(worst):.2%} | {max(worst):.2%} | {np.mean(np.array(worst) < 0.01):.0%} |"


def _enabling() -> float:
    """The best of a few starts, with compiled modules cached as in a user's profile."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        runs = [subprocess.check_output([sys.executable, "-c", _ENABLE], env=environment) for _ in range(4)]
    return 1000 * min(float(output.split()[-1]) for output in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--poses", type=int, default=100, help="how many generated poses to match a camera to")
    parser.add_argument("--rig", type=Path, action="append", default=[], help="a further rig to measure")
    arguments = parser.parse_args()
    print(f"Enabling the add-on: {_enabling():.1f} ms\n")
    print("| Rig | Drag, ms | Press and release, ms | First Solve, ms | Other Poses, ms ", end="")
    print("| Worst joint: median | worst | Poses within 1% |\n" + "|---" * 8 + "|")
    register()
    rigs = {"Mannequin": bpy.ops.pose_lift.add_mannequin, "Rigify": add_rigify}
    for name, add in (rigs | {path.stem: partial(open_rig, path) for path in arguments.rig}).items():
        with quiet():
            open_empty()
            add()
        print(_row(name, arguments.poses), flush=True)


if __name__ == "__main__":
    main()
    leave(0)
