"""Gives every sample rig's hands five shapes, measures them on the evaluated bones and draws a sheet to look at.

Usage: python -m pose_lift.benchmarks.finger_sheet [SHEET.png [RIG ...]], with the rigs of `rig_sheet`. Each shape is
drawn twice: the left hand from the palm's side, and the right from the thumb's. The sheet shows other people's art.
"""

from __future__ import annotations

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.body import rotations
from ..core.body.hands import Hands
from ..core.body.motion import Motion
from ..core.body.placement import lowest_height
from ..core.body.skeleton import ARMS
from ..core.rigs.fingers import bending
from ..core.rigs.fingers.rig_hands import ALONG, CURL, curls_between
from ..core.rigs.fingers.shapes import SHAPES, shaped
from ..pose_lift_addon.armature.rig_handle import RigHandle
from ..pose_lift_addon.export import files
from ..pose_lift_addon.export.runtime import leave
from .rig_sheet import render_tile, sample_rigs

SHOWN = ("fist", "point", "ok", "v", "grip")
TILE = 200
_VIEWS = ((0.35, -0.25, -1.0), (0.15, -1.0, -0.2))
"""For each side, where the eye is in the canonical hand's axes."""


def with_shape(shape: str) -> Motion:
    """Standing in a T-pose."""
    motion = Motion.rest()
    motion.root[:, 2] -= lowest_height(motion)
    return replace(motion, hands=shaped(shaped(Hands.unknown(), 0, SHAPES[shape]), 1, SHAPES[shape]))


def measured(handle: RigHandle, motion: Motion) -> tuple[float, float, float, float]:
    """In degrees, the worst phalanx's miss, bend to the side and bend back; in mm, the gap from thumb to index."""
    fingers, poses = handle.fingers, handle.evaluated_poses()
    assert poses is not None
    shown, meant, is_bone = fingers.shown_frames(poses[None])[0], fingers.frames(motion)[0], fingers.hands.bones >= 0
    miss = np.arccos(rotations.dot(shown[..., ALONG], meant[..., ALONG]).clip(-1, 1))[is_bone]
    leans = [rotations.dot(each[:, :, 1:, :, CURL], each[:, :, :2, :, ALONG]) for each in (shown, fingers.hands.frames)]
    sideways = np.abs(np.arcsin(leans[0]) - np.arcsin(leans[1])).max()
    tips = bending.joint_points(fingers.hands, shown)[:, :2, 3]
    gap = (rotations.norm(tips[:, 0] - tips[:, 1]) - fingers.hands.radii[:, :2].sum(1)).max()
    return np.degrees(miss.max()), np.degrees(sideways), np.degrees(max(-curls_between(shown).min(), 0)), 1000 * gap


def render_hand(handle: RigHandle, side: int, folder: str, view: tuple[float, float, float]) -> Any:
    poses, anatomy, hands = handle.evaluated_poses(), handle.retargeter.anatomy, handle.fingers.hands
    assert poses is not None
    wrist = anatomy.bones[ARMS[side, 2]]
    move = np.array(handle.obj.matrix_world) @ poses[wrist] @ np.linalg.inv(handle.rig.matrices[wrist])
    to_scene, start = move[:3, :3] @ hands.axes[side], (move @ handle.rig.matrices[wrist, :, 3])[:3]
    first = hands.bones[side, 1:, 0].max()
    scale = rotations.norm(handle.rig.heads[first] - handle.rig.heads[wrist]) / np.max(hands.knuckles[side, 1:, 0])
    reach = scale * (hands.knuckles[side, 1, 0] + hands.lengths[side, 1].sum() + 0.02)
    size = reach * float(rotations.norm(to_scene[0]))
    back, right, up = rotations.frame(to_scene @ view, np.cross(to_scene[:, 0], to_scene @ view)).T
    scene = bpy.context.scene
    scene.camera = bpy.data.objects.new("Sheet", camera := bpy.data.cameras.new("Sheet"))
    scene.collection.objects.link(scene.camera)
    camera.type, camera.ortho_scale, camera.clip_start, camera.clip_end = "ORTHO", 1.25 * size, size / 100, 2 * size
    eye = start + to_scene @ (0.5 * reach, 0, -0.15 * reach) + size * back
    scene.camera.matrix_world = np.vstack([np.column_stack([right, up, back, eye]), (0, 0, 0, 1)]).T.tolist()
    return render_tile(folder, TILE)


def main(arguments: list[str]) -> None:
    from PIL import Image, ImageDraw

    rows, lines = [], [f"{'rig':36}{'fingers':>8}{'miss':>8}{'sideways':>10}{'back':>8}{'OK gap (mm)':>13}"]
    with files.quiet(), tempfile.TemporaryDirectory() as folder:
        for name, handle in sample_rigs([*map(Path, arguments[1:])]):
            if not handle.bone_map.fingers or name.endswith("in FK"):
                continue
            for bone in {bone for finger in handle.fingers.bones for bone in handle.fingers.handles(finger)}:
                handle.obj.pose.bones[handle.rig.names[bone]].matrix_basis = np.eye(4).tolist()
            figures, tiles = [], []
            for motion in map(with_shape, SHOWN):
                handle.apply(motion)
                figures.append(measured(handle, motion))
                tiles += (
                    [render_hand(handle, side, folder, view) for side, view in enumerate(_VIEWS)] if arguments else []
                )
            rows.append((name, tiles))
            miss, sideways, back, _ = np.max(figures, 0)
            count, gap = len(handle.bone_map.fingers) // 2, figures[SHOWN.index("ok")][3]
            lines.append(f"{name:36}{count:8}{miss:8.2f}{sideways:10.2f}{back:8.2f}{gap:13.1f}")
    print("\n".join(lines), flush=True)
    if arguments:
        sheet = Image.new("RGB", (2 * TILE * len(SHOWN), TILE * len(rows)), (205, 215, 225))
        for y, (name, tiles) in enumerate(rows):
            for x, tile in enumerate(tiles):
                sheet.paste(tile, (x * TILE, y * TILE), tile)
            ImageDraw.Draw(sheet).text((4, y * TILE + 2), name, "black")
        sheet.save(arguments[0])


if __name__ == "__main__":
    main(sys.argv[1:])
    leave(0)
