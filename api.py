"""Pose Lift from Python. The command line is a thin layer over these functions.

from pose_lift import api

result = api.lift("walk/")
result.save("walk.bvh")
api.key(result, "walk.glb", rig="hero.fbx")
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .core.body import edits
from .core.body.hand_skeleton import FINGER_LANDMARKS, HAND_POINTS
from .core.body.landmarks import Landmarks
from .core.body.solution import Hints, Solution
from .core.body.surface import SUPPORT_NAMES
from .core.body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, SEGMENT_NAMES
from .core.errors import InputError
from .core.io.edits_file import read_edits, write_edits
from .core.io.landmarks import csv_writer
from .core.io.outputs import LANDMARKS, guarded
from .core.io.text import naming
from .core.library.prior import Prior
from .core.lifted import FilePath, Lifted
from .core.lifting import solve
from .core.pipeline import LiftOptions, lift, lift_all
from .core.reading import ReadOptions, read_people
from .core.rigs.keys.takes import KeyOptions
from .core.views.view import View

__all__ = [
    "FINGER_LANDMARKS",
    "HAND_POINTS",
    "JOINT_NAMES",
    "LANDMARK_NAMES",
    "SEGMENT_NAMES",
    "SUPPORT_NAMES",
    "Hints",
    "InputError",
    "KeyOptions",
    "Landmarks",
    "LiftOptions",
    "Lifted",
    "Prior",
    "ReadOptions",
    "Solution",
    "View",
    "edits",
    "key",
    "lift",
    "lift_all",
    "read_edits",
    "read_people",
    "solve",
    "write_edits",
    "write_landmarks",
]


def write_landmarks(path: FilePath, people: Landmarks | Sequence[Landmarks]) -> None:
    """Write one or several people of one source as the landmarks CSV."""
    with naming(Path(path)), guarded(Path(path), LANDMARKS):
        csv_writer.write_landmarks(Path(path), people)


def key(
    lifted: Lifted | Sequence[Lifted],
    output: FilePath,
    rig: FilePath | None = None,
    options: KeyOptions | None = None,
    bone_map: FilePath | None = None,
    armature: str | None = None,
    use_open_file: bool = False,
) -> list[str]:
    """Key people onto a rig and its copies, or onto mannequins, and write a .blend, .glb or .fbx. Returns notes.

    This needs bpy and, without `use_open_file`, replaces the scene that bpy has open.
    """
    from .pose_lift_addon.export.runtime import import_bpy

    import_bpy()
    from .pose_lift_addon.export.scene import write_scene

    takes = [each.take() for each in ([lifted] if isinstance(lifted, Lifted) else lifted)]
    rig_file, map_file = (Path(path) if path else None for path in (rig, bone_map))
    options = options or KeyOptions(name=Path(output).stem)
    return write_scene(takes, Path(output), rig_file, options, map_file, armature, use_open_file)
