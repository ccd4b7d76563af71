"""The handles on the character: how soon the rig follows each kind of drag, and how closely touches and pins hold.

python -m pose_lift.benchmarks.panel_edits
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np

from .. import register
from ..core.body.edits import Back, Lean, Pin, Touch
from ..pose_lift_addon.armature.rig_handle import rig_handle
from ..pose_lift_addon.export.files import quiet
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.properties import Reference
from ..pose_lift_addon.reference import changes, markers, snapshots
from ..pose_lift_addon.reference.pulling import Pull
from ..pose_lift_addon.targets import required_reference
from .data import EXAMPLES
from .floor_sheet import skinned_rigs
from .held_on_rigs import DeformedSkin

_REPEATS = 5
TOUCHES = (
    ("left_hand", "left_hip"),
    ("right_hand", "right_hip"),
    ("right_hand", "right_thigh"),
    ("left_hand", "right_hand"),
    ("left_hand", "right_upper_arm"),
    ("left_hand", "head"),
    ("right_foot", "left_knee"),
)


def gap_of(rig: Any, edit: Touch | Pin) -> float:
    """Between the meshes as Blender deforms them, and negative inside. A pin is a level surface in the scene."""
    bpy.context.view_layer.update()
    handle = rig_handle(rig)
    if isinstance(edit, Pin) and edit.at:
        edit = Pin(edit.part, tuple(np.linalg.solve(handle.to_scene(handle.lengths), (*edit.at, 1))[:3]))
    return DeformedSkin(handle).gap(edit, handle.lengths)


def add_box(middle: tuple[float, float], height: float, width: float = 0.45) -> Any:
    """Standing on the floor. The active object stays as it is."""
    active = bpy.context.view_layer.objects.active
    bpy.ops.mesh.primitive_cube_add(size=1, location=(*middle, height / 2), scale=(width, width, height))
    box, bpy.context.view_layer.objects.active = bpy.context.object, active
    box.select_set(False)
    return box


def _milliseconds(reference: Reference, begin: Callable[[Any], Callable[[float], None]]) -> float:
    """The median processor time from a move of the mouse to the evaluated pose, over a drag out and back.

    Each step counts with the best of its repeats.
    """
    before, times = snapshots.Snapshot(bpy.context, reference), []
    change = changes.begin(bpy.context, reference)
    change.is_dragged, step = True, begin(change)
    for share in np.sin(np.linspace(0.1, 2 * np.pi, 30)).tolist() * _REPEATS:
        start = time.process_time()
        step(share)
        bpy.context.view_layer.update()
        times.append(time.process_time() - start)
    before.restore(reference)
    return 1000 * float(np.median(np.reshape(times, (_REPEATS, -1)).min(0)))


def _pulled(joint: str, change: Any) -> Callable[[float], None]:
    pull = Pull(change, joint)
    direction = np.array([0.2, -0.15, -0.15]) if pull.axes is None else 0.15 * pull.axes[2]
    return lambda share: pull.by(share * direction)


def _marker_dragged(change: Any) -> Callable[[float], None]:
    x, y = change.reference.markers["right_wrist"].co

    def step(share: float) -> None:
        markers.move(change.reference, "right_wrist", (x + 40 * share, y - 20 * share))
        change.follow()

    return step


def _timings(reference: Reference) -> list[float]:
    drags = (
        _marker_dragged,
        partial(_pulled, "right_wrist"),
        lambda change: lambda share: change.put(Lean("right_forearm", 30 + 20 * share)),
        lambda change: lambda share: change.put(Back(20 * share)),
    )
    times = [_milliseconds(reference, begin) for begin in drags]
    before = snapshots.Snapshot(bpy.context, reference)
    bpy.ops.pose_lift.touch(part="left_hand", other="left_hip")
    times.append(_milliseconds(reference, _marker_dragged))
    before.restore(reference)
    return times


def _gaps(reference: Reference) -> list[float]:
    """Of each touch, of a hand on a box and of the seat on one."""
    rig, before, gaps = reference.rig, snapshots.Snapshot(bpy.context, reference), []
    for part, other in TOUCHES:
        with changes.begin(bpy.context, reference) as change:
            change.put(Touch(part, other))
        gaps.append(gap_of(rig, Touch(part, other)))
        before.restore(reference)
    for part, height in (("right_hand", 0.95), ("seat", 0.45)):
        box = add_box((-0.5, -0.2), height, 0.6)
        bpy.ops.pose_lift.pin(part=part, target=box.name, on_top=True)
        gaps.append(gap_of(rig, Pin(part, (box.location.x, box.location.y, height))))
        before.restore(reference)
        bpy.data.objects.remove(box)
    return gaps


def _row(name: str, rig: Any) -> str:
    operators, bpy.context.view_layer.objects.active = bpy.ops.pose_lift, rig
    operators.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
    operators.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    operators.solve()
    reference = required_reference(bpy.context)
    times, gaps = _timings(reference), _gaps(reference)
    operators.pose_freely()
    reference = required_reference(bpy.context)
    times.append(_milliseconds(reference, partial(_pulled, "right_wrist")))
    gaps = 1000 * np.abs(gaps + _gaps(reference))
    held = f"{np.median(gaps):.0f} | {gaps.max():.0f} | {np.sum(gaps <= 10)} of {len(gaps)}"
    return f"| {name} | {' | '.join(f'{each:.1f}' for each in times)} | {held} |"


def main() -> None:
    print("| Rig | Marker | Depth | Lean | Back | Marker, with a touch | No picture ", end="")
    print("| Gap, mm: median | worst | Within 1 cm |\n" + "|---" * 10 + "|")
    register()
    with quiet():
        rows = [_row(name, handle.obj) for name, handle in skinned_rigs()]
    print("\n".join(rows), flush=True)


if __name__ == "__main__":
    main()
    leave(0)
