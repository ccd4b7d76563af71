"""Makes the manual's pictures of the commands' results, from this folder's files. It needs bpy and the detector.

python examples/make_images.py
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from pose_lift import api
from pose_lift.benchmarks.finger_sheet import render_hand, with_shape
from pose_lift.benchmarks.rig_sheet import add_rigify, skin_with_bars
from pose_lift.core.body.camera import Camera, orbit_rotation
from pose_lift.pose_lift_addon.armature.mannequin import add_mannequin
from pose_lift.pose_lift_addon.armature.rig_handle import rig_handle
from pose_lift.pose_lift_addon.export.files import open_empty, open_rig, save_blend
from pose_lift.pose_lift_addon.export.runtime import leave
from pose_lift.pose_lift_addon.export.scene_camera import place_camera

FOLDER = Path(__file__).parent
IMAGES = FOLDER.parent / "docs" / "images"
TILE, WIDEST, DISTANCE = (240, 300), 960, 9.0
FRAMES, KICK = (1, 22, 36, 50), 36


def tiles(file: Path, frames: Sequence[int], azimuth: float, elevation: float) -> list[Image.Image]:
    """The file's character on a floor, at these frames."""
    open_rig(file)
    scene = bpy.context.scene
    bpy.ops.mesh.primitive_cylinder_add(vertices=64, radius=0.8, depth=0.02, location=(0, -0.15, -0.01))
    scene.camera = bpy.data.objects.new("Picture", bpy.data.cameras.new("Picture"))
    scene.collection.objects.link(scene.camera)
    rotation = orbit_rotation(np.radians([azimuth]), np.radians([elevation]))
    shift = (0, 0, DISTANCE) - rotation @ (0, -0.15, 0.83)
    camera = Camera(rotation, shift, np.array([TILE[1] * DISTANCE / 2.25]), np.array([TILE]) / 2)
    place_camera(scene.camera, camera, np.eye(4), TILE)
    scene.render.engine, scene.render.film_transparent = "BLENDER_WORKBENCH", True
    scene.render.resolution_x, scene.render.resolution_y = TILE
    scene.display.shading.show_shadows, scene.view_settings.view_transform = True, "Standard"
    scene.render.filepath, rendered = str(file.with_name("tile.png")), []
    for frame in frames:
        scene.frame_set(frame)
        bpy.ops.render.render(write_still=True)
        rendered.append(Image.open(scene.render.filepath).convert("RGBA"))
    return rendered


def save(name: str, parts: Sequence[Any]) -> None:
    """Side by side, in few colours."""
    sheet = Image.new("RGB", (sum(part.width for part in parts), parts[0].height), (226, 232, 238))
    for number, part in enumerate(parts):
        sheet.paste(part, (number * part.width, 0), part.convert("RGBA"))
    sheet.thumbnail((WIDEST, WIDEST))
    sheet.quantize(128, Image.Quantize.MAXCOVERAGE).save(IMAGES / name, optimize=True)


def hand_shapes(scratch: Path) -> list[Image.Image]:
    """The mannequin's left hand in each of the panel's shapes."""
    open_empty()
    handle, rendered = rig_handle(add_mannequin()), []
    for shape in ("relaxed", "fist", "flat", "point", "grip", "pinch"):
        handle.apply(with_shape(shape))
        rendered.append(render_hand(handle, 0, str(scratch), (0.3, -0.75, -0.8)))
    return rendered


def main(scratch: Path) -> None:
    for name, source in (("preview.png", "kick_markers.csv"), ("detection.png", "kick.jpg")):
        api.lift(FOLDER / source).save(scratch / name)
        save(name, [Image.open(scratch / name)])
    clip = api.lift(FOLDER / "kick.csv")
    api.key(clip, scratch / "kick.blend")
    save("clip.png", tiles(scratch / "kick.blend", FRAMES, -50, 12))
    api.key(clip, scratch / "kick.fbx")
    save("export.png", tiles(scratch / "kick.fbx", FRAMES, -90, 0))
    open_empty()
    skin_with_bars(add_rigify())
    save_blend(scratch / "rigify.blend")
    api.key(clip, scratch / "keyed.blend", scratch / "rigify.blend", api.KeyOptions(scene_fps=30))
    save("rigs.png", [tiles(scratch / name, [KICK], -50, 12)[0] for name in ("kick.blend", "keyed.blend")])
    save("hands.png", hand_shapes(scratch))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
    leave(0)
