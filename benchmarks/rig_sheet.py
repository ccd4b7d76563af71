"""Poses every sample rig in six hard poses, measures the limbs' directions and draws a sheet to look at.

Usage: python -m pose_lift.benchmarks.rig_sheet [SHEET.png [RIG ...]]. Without RIG files it takes the mannequin, a
generated Rigify rig and the samples under POSE_LIFT_DATA. The sheet shows other people's art: do not publish it.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.body import rotations
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.motion import Motion
from ..core.body.placement import lowest_height
from ..core.body.skeleton import BONE_INDEX, MIRRORED_BONES
from ..core.rigs.mapping.anatomy import LIMBS, angle
from ..pose_lift_addon.armature.keying import character_objects
from ..pose_lift_addon.armature.mannequin import add_mannequin
from ..pose_lift_addon.armature.rig_handle import RigHandle, rig_handle
from ..pose_lift_addon.armature.rig_reading import read_matrices
from ..pose_lift_addon.armature.verifying import verify_pose
from ..pose_lift_addon.export import files, scene
from ..pose_lift_addon.export.runtime import leave
from ..pose_lift_addon.export.scene_camera import place_camera

TILE = 240
# Rotation vectors in degrees. A name without a side is the left, mirrored onto the right.
POSES: dict[str, dict[str, tuple[int, int, int]]] = {
    "arms overhead": {"clavicle": (0, -18, 0), "upper_arm": (-70, -45, -45), "forearm": (0, 0, -25)},
    "deep squat": {
        "hips": (20, 0, 0),
        "spine_middle": (20, 0, 0),
        "head": (-25, 0, 0),
        "thigh": (-125, -15, 15),
        "shin": (140, 0, 0),
        "foot": (-35, 0, 0),
        "upper_arm": (-30, 10, -85),
        "forearm": (0, 0, -30),
    },
    "kick": {
        "hips": (-20, 0, 0),
        "left_thigh": (-95, 0, 0),
        "left_foot": (40, 0, 0),
        "right_thigh": (10, 0, 0),
        "right_shin": (20, 0, 0),
        "upper_arm": (0, 55, -25),
        "forearm": (0, 0, -125),
    },
    "twist": {
        **dict.fromkeys(("spine_lower", "spine_middle", "spine_upper", "head"), (0, 0, 24)),
        "upper_arm": (0, 35, 0),
        "forearm": (0, 0, -85),
        "hand": (-80, 0, 0),
        "thigh": (-10, -12, 0),
        "shin": (15, 0, 0),
    },
    "lying": {"hips": (-90, 0, 0), "left_thigh": (-55, 0, 0), "left_shin": (110, 0, 0), "upper_arm": (0, 65, 0)},
    "handstand": {
        "hips": (175, 0, 0),
        "head": (-35, 0, 0),
        "clavicle": (0, -18, 0),
        "upper_arm": (-70, -45, -45),
        "hand": (0, -75, 0),
        "left_thigh": (-40, 0, 0),
        "right_thigh": (20, 0, 0),
        "right_shin": (70, 0, 0),
    },
}


def hard_poses() -> Motion:
    motion = Motion.rest(len(POSES))
    for row, turns in enumerate(POSES.values()):
        for name, degrees in turns.items():
            bone, wxyz = (
                BONE_INDEX.get(name, BONE_INDEX.get(f"left_{name}")),
                rotations.from_rotvec(np.radians(degrees)),
            )
            motion.wxyz[row, bone] = wxyz
            if name not in BONE_INDEX:
                motion.wxyz[row, MIRRORED_BONES[bone]] = wxyz * (1, 1, -1, -1)
    motion.root[:, 2] -= lowest_height(motion)
    return motion


def limb_errors(handle: RigHandle, pose: Motion) -> np.ndarray:
    """(4, 2) in degrees, from the pose's upper and lower limbs to those between the evaluated bones' heads."""
    obj = handle.obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    places = [obj.pose.bones.find(handle.rig.names[bone]) for bone in handle.retargeter.anatomy.bones[LIMBS].ravel()]
    heads = (np.array(obj.matrix_world) @ read_matrices(obj.pose.bones, "matrix")[places])[:, :3, 3].reshape(4, 3, 3)
    wanted = np.diff(pose.bone_heads()[0, LIMBS], axis=1) @ handle.to_scene()[:3, :3].T
    return np.degrees(angle(np.diff(heads, axis=1), wanted))


def add_rigify(metarig: str = "human") -> Any:
    """Generate a Rigify rig in the open file."""
    import addon_utils

    addon_utils.enable("rigify", default_set=True)
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    bpy.ops.pose.rigify_generate()
    return bpy.context.object


def set_limbs(obj: Any, in_ik: bool) -> None:
    """Throw the IK/FK switches of Rigify, Auto-Rig Pro or CloudRig."""
    for bone in obj.pose.bones:
        for name in bone.keys():  # noqa: SIM118 (a bone is no dictionary)
            if name in ("IK_FK", "ik_fk_switch"):
                bone[name] = float(not in_ik)
            elif name.startswith(("ik_left", "ik_right", "ik_spine")):
                bone[name] = float(in_ik)
    obj.update_tag()
    bpy.context.view_layer.update()


def skin_with_bars(obj: Any) -> None:
    """A rig without a mesh gets a flat bar on each deforming bone, in which a twist would show."""
    bones = [bone for bone in obj.data.bones if bone.use_deform]
    mesh, corners = bpy.data.meshes.new("Bars"), [(x, y, z) for x in (-0.3, 0.3) for y in (0, 1) for z in (-0.15, 0.15)]
    points = [
        (np.array(corners) * bone.length) @ np.array(bone.matrix_local)[:3, :3].T + bone.head_local for bone in bones
    ]
    sides = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    mesh.from_pydata(
        np.concatenate(points).tolist(), [], np.concatenate([sides + 8 * n for n in range(len(bones))]).tolist()
    )
    skin = bpy.data.objects.new("Bars", mesh)
    bpy.context.scene.collection.objects.link(skin)
    skin.modifiers.new("Armature", "ARMATURE").object = obj
    for number, bone in enumerate(bones):
        skin.vertex_groups.new(name=bone.name).add(range(8 * number, 8 * number + 8), 1, "REPLACE")


def sample_rigs(paths: list[Path]) -> Iterator[tuple[str, RigHandle]]:
    if not paths:
        files.open_empty()
        yield "mannequin", rig_handle(add_mannequin())
        files.open_empty()
        skin_with_bars(rigify := add_rigify())
        yield "Rigify", rig_handle(rigify)
        if data := os.environ.get("POSE_LIFT_DATA"):
            paths = [Path(data, "cases", "rigs", name) for name in ("auto-rig-pro.blend", "cloudrig.blend")]
            paths += sorted(Path(data, "samples", "rigs").iterdir())
    for path in paths:
        handle = scene.open_character(path)
        if not any(each.type == "MESH" for each in character_objects(handle.obj)):
            skin_with_bars(handle.obj)
        if not handle.retargeter.spaces:
            yield path.name, handle
        for state in ("IK", "FK") if handle.retargeter.spaces else ():
            set_limbs(handle.obj, state == "IK")
            yield f"{path.name}, in {state}", rig_handle(handle.obj)


def _corners(handle: RigHandle) -> np.ndarray:
    """(N, 3) of the boxes around the character's meshes, in the poses' world."""
    graph, from_scene = bpy.context.evaluated_depsgraph_get(), np.linalg.inv(handle.to_scene())
    meshes = [each.evaluated_get(graph) for each in character_objects(handle.obj) if each.type == "MESH"]
    boxes = [
        np.insert(np.array(each.bound_box), 3, 1, 1) @ (from_scene @ np.array(each.matrix_world)).T for each in meshes
    ]
    return np.concatenate(boxes)[:, :3]


def render_tile(folder: str, size: int) -> Any:
    """What the scene's camera sees, as an image."""
    from PIL import Image

    scene = bpy.context.scene
    scene.render.engine, scene.display.render_aa = "BLENDER_WORKBENCH", "FXAA"
    scene.render.resolution_x = scene.render.resolution_y = size
    scene.render.resolution_percentage, scene.render.filepath = 100, str(Path(folder, "tile.png"))
    scene.render.image_settings.file_format, scene.render.film_transparent = "PNG", True
    scene.render.image_settings.color_mode = "RGBA"
    scene.display.shading.color_type = "SINGLE"
    bpy.ops.render.render(write_still=True)
    return Image.open(scene.render.filepath).convert("RGBA")


def render(handle: RigHandle, folder: str, azimuth: float = 40, elevation: float = 12) -> Any:
    scene = bpy.context.scene
    scene.render.resolution_x = scene.render.resolution_y = TILE
    scene.camera = bpy.data.objects.new("Sheet", bpy.data.cameras.new("Sheet"))
    scene.collection.objects.link(scene.camera)
    rotation, points = orbit_rotation(np.radians([azimuth]), np.radians([elevation])), _corners(handle)
    low, high = points.min(0), points.max(0)
    focal, shift = 8 * TILE / (1.2 * (high - low).max()), (0, 0, 8) - rotation @ (low + high) / 2
    place_camera(
        scene.camera,
        Camera(rotation, shift, np.array([focal]), np.full((1, 2), TILE / 2)),
        handle.to_scene(),
        (TILE, TILE),
    )
    return render_tile(folder, TILE)


def main(arguments: list[str]) -> None:
    from PIL import Image

    poses, rows, lines = hard_poses(), [], [f"{'rig':36}{'bones found by':28}worst limb (degrees)"]
    with files.quiet(), tempfile.TemporaryDirectory() as folder:
        for name, handle in sample_rigs([*map(Path, arguments[1:])]):
            worst, tiles = 0.0, []
            for row in range(len(poses)):
                handle.apply(poses[row])
                verify_pose(handle, poses[row])
                worst = max(worst, limb_errors(handle, poses[row]).max())
                tiles += [render(handle, folder)] if arguments else []
            rows.append(tiles)
            lines.append(f"{name:36}{handle.bone_map.source:28}{worst:.2f}")
    print("\n".join(lines), flush=True)
    if arguments:
        sheet = Image.new("RGB", (TILE * len(poses), TILE * len(rows)), (205, 215, 225))
        for y, tiles in enumerate(rows):
            for x, tile in enumerate(tiles):
                sheet.paste(tile, (x * TILE, y * TILE), tile)
        sheet.save(arguments[0])


if __name__ == "__main__":
    main(sys.argv[1:])
    leave(0)
