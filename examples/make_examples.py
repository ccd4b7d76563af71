"""Makes this folder's files: a kick posed in code, filmed as landmarks from two sides, and one frame rendered.

python examples/make_examples.py
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from pose_lift.core.body import rotations
from pose_lift.core.body.camera import Camera, orbit_rotation
from pose_lift.core.body.landmarks import Landmarks
from pose_lift.core.body.motion import Motion
from pose_lift.core.body.placement import lowest_height
from pose_lift.core.body.skeleton import BONE_NAMES
from pose_lift.core.body.vocabulary import MAIN_LANDMARKS
from pose_lift.core.io.landmarks.csv_writer import write_landmarks
from pose_lift.core.sequence.resampling import resampled
from pose_lift.pose_lift_addon.export.runtime import leave

FOLDER = Path(__file__).parent
SIZE, FPS, SHOWN_FRAME = (960, 1080), 30.0, 36
SECOND_FPS, SECOND_START = 25.0, 0.19
"""Of the second camera, which starts this many seconds late."""

# Each bone's rotation vector, in degrees.
GUARD = {
    "spine_middle": (6, 0, 0),
    "left_upper_arm": (-22, 62, -30),
    "left_forearm": (0, 0, -110),
    "right_upper_arm": (-12, -68, 22),
    "right_forearm": (0, 0, 120),
    "left_thigh": (-16, -4, 0),
    "left_shin": (22, 0, 0),
    "left_foot": (-6, 4, 0),
    "right_thigh": (0, 6, 0),
    "right_shin": (24, 0, 0),
    "right_foot": (-20, -6, 0),
}
CHAMBER = GUARD | {"right_thigh": (-88, 4, 0), "right_shin": (112, 0, 0), "right_foot": (18, 0, 0)}
KICK = GUARD | {
    "hips": (-16, 0, 0),
    "neck_lower": (12, 0, 0),
    "left_thigh": (4, -3, 0),
    "left_shin": (18, 0, 0),
    "right_thigh": (-76, 4, 0),
    "right_shin": (16, 0, 0),
    "right_foot": (10, 0, 0),
    "left_upper_arm": (-10, 38, -42),
    "left_forearm": (0, 0, -85),
    "right_upper_arm": (20, -42, -22),
    "right_forearm": (0, 0, 42),
}
KEYS = {1: GUARD, 12: GUARD, 27: CHAMBER, SHOWN_FRAME: KICK, 46: CHAMBER, 62: GUARD, 72: GUARD}


def kick() -> Motion:
    poses = np.radians([[pose.get(bone, (0, 0, 0)) for bone in BONE_NAMES] for pose in KEYS.values()])
    rotvec = PchipInterpolator(list(KEYS), poses)(np.arange(1, max(KEYS) + 1))
    motion = replace(Motion.rest(len(rotvec)), wxyz=rotations.from_rotvec(rotvec))
    motion.root[:] -= motion.joints(("left_ankle",))[:, 0]
    motion.root[:, 2] -= lowest_height(motion[SHOWN_FRAME - 1])
    return motion


def camera_for(frames: int, azimuth: float) -> Camera:
    rotation = orbit_rotation(np.radians(np.full(frames, azimuth)), np.radians(np.full(frames, 8.0)))
    translation = (0, 0, 4.2) - rotation @ (-0.1, -0.15, 0.9)
    return Camera(rotation, translation, np.full(frames, 2000.0), np.tile(np.array(SIZE) / 2, (frames, 1)))


def render(motion: Motion, camera: Camera, path: Path) -> None:
    import bpy

    from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
    from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
    from pose_lift.pose_lift_addon.export.scene_camera import place_camera

    bpy.ops.wm.read_homefile(use_empty=True)
    scene, handle = bpy.context.scene, rig_handle(add_mannequin())
    handle.apply(motion)
    bpy.ops.object.camera_add()
    scene.camera = bpy.context.object
    place_camera(scene.camera, camera, handle.to_scene(motion.lengths[0]), SIZE)
    bpy.ops.mesh.primitive_plane_add(size=400)
    floor = bpy.data.materials.new("Floor")
    floor.use_nodes = True
    floor.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (0.1, 0.16, 0.17, 1)
    bpy.context.object.data.materials.append(floor)
    bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0, -0.2))
    bpy.context.object.data.energy, bpy.context.object.data.angle = 3.5, 0.2
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.35, 0.45, 0.55)
    scene.render.engine, scene.cycles.samples = "CYCLES", 8
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.image_settings.file_format, scene.render.filepath = "JPEG", str(path)
    bpy.ops.render.render(write_still=True)


def film(name: str, motion: Motion, azimuth: float, fps: float, shown: Motion) -> None:
    camera = camera_for(len(motion), azimuth)
    points = camera.project(motion.marks(MAIN_LANDMARKS))
    jittered = (points + np.random.default_rng(0).normal(0, 1.5, points.shape)).round(1)
    write_landmarks(FOLDER / f"{name}.csv", Landmarks.from_points(MAIN_LANDMARKS, jittered, fps=fps, image_size=SIZE))
    markers = Landmarks.from_points(MAIN_LANDMARKS, camera[0].project(shown.marks(MAIN_LANDMARKS)), image_size=SIZE)
    write_landmarks(FOLDER / f"{name}_markers.csv", markers)
    render(shown, camera[0], FOLDER / f"{name}.jpg")


def main() -> None:
    motion = kick()
    times, shown = np.arange(len(motion)) / FPS, motion[SHOWN_FRAME - 1]
    film("kick", motion, -58.0, FPS, shown)
    later = resampled(motion, times, np.arange(SECOND_START, times[-1], 1 / SECOND_FPS))[0]
    film("kick_second", later, 32.0, SECOND_FPS, shown)


if __name__ == "__main__":
    main()
    leave(0)
