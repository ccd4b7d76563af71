"""What fingers add to a drag in the panel, and to keying a clip, in processor time.

python -m pose_lift.benchmarks.finger_speed [FRAMES]
"""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from .. import register
from ..core.body.camera import Camera
from ..core.body.hand_skeleton import HAND_MARKS, from_angles
from ..core.body.hands import Hands
from ..core.body.landmarks import Landmarks
from ..core.body.solution import Solution
from ..core.body.vocabulary import MAIN_LANDMARKS, both_sides
from ..core.posing import record
from ..core.rigs.fingers.shapes import SHAPES
from ..core.rigs.keys.takes import KeyOptions, Take
from ..core.sequence.resampling import resampled
from ..pose_lift_addon.armature.keying import key_takes
from ..pose_lift_addon.export.files import open_empty, quiet
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.reference import markers
from ..pose_lift_addon.targets import required_reference
from .data import EXAMPLES
from .panel import drags
from .report import timed
from .rig_sheet import add_rigify, hard_poses

_ARMS, _TIPS = both_sides("elbow", "wrist"), both_sides("thumb_4", "index_4", "ring_4")


def _hands(count: int) -> Hands:
    """Both known, each row in the next shapes."""
    angles = np.array([*SHAPES.values()])[(np.arange(count)[:, None] + (3, 4)) % len(SHAPES)]
    return replace(Hands.unknown(count), wxyz=from_angles(angles), known=np.ones((count, 2), bool))


def _drag_times() -> list[float]:
    """In milliseconds: with no fingers; then with both hands, of any joint, an elbow or wrist, and a fingertip."""
    bpy.ops.pose_lift.load_reference(filepath=str(EXAMPLES / "kick.jpg"))
    bpy.ops.pose_lift.import_landmarks(filepath=str(EXAMPLES / "kick_markers.csv"))
    bpy.ops.pose_lift.solve()
    reference = required_reference(bpy.context)
    stored, names = record.from_text(reference.record), (*MAIN_LANDMARKS, *HAND_MARKS["left"], *HAND_MARKS["right"])
    assert stored
    drag = partial(drags, reference)
    plain, solution = drag()[0], stored.solution
    points = solution.camera.project(replace(solution.motion, hands=_hands(1)).marks(names))
    markers.write(reference, Landmarks.from_points(names, points), keep_moved=False)
    bpy.ops.pose_lift.solve()
    return [plain, drag()[0], drag(_ARMS)[0], drag(_TIPS, 6)[0]]


def _keying_times(count: int) -> list[float]:
    """In seconds, without contacts: the body alone, and with both hands."""
    poses, times, rig = hard_poses()[np.arange(count // 30 + 2) % 6], [], required_reference(bpy.context).rig
    for hands in (None, _hands(len(poses))):
        motion = resampled(replace(poses, hands=hands), np.arange(len(poses)) * 30, np.arange(count))[0]
        take = Take(Solution(motion, Camera.at_origin(np.ones(count), np.zeros(2))), np.arange(count), 24.0)
        times.append(timed(partial(key_takes, rig, [take], KeyOptions(pin_feet=False)))[1])
        bpy.data.batch_remove(bpy.data.actions[:])
    return times


def main(count: int = 10_000) -> None:
    print("| Rig | Drag, no fingers, ms | Both hands: any joint | elbow or wrist | fingertip ", end="")
    print(f"| Keying {count:,} frames, s | with both hands |\n" + "|---" * 7 + "|")
    register()
    for name, add in {"Mannequin": bpy.ops.pose_lift.add_mannequin, "Rigify": add_rigify}.items():
        with quiet():
            open_empty()
            add()
            figures = _drag_times() + _keying_times(count)
        print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
    leave(0)
