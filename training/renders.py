"""Small renders of rigs in recorded poses, with the true joints: what the detector is surveyed and tested on."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from ..core.body import rotations
from ..core.body.camera import Camera, orbit_rotation
from ..core.body.vocabulary import both_sides

SIDE = 384
RIG_SHARES = {
    "biped_rocketbox_Male_Adult_08.fbx": 0.3,
    "makehuman_avatar.blend": 0.3,
    "mixamo_Soldier.glb": 0.1,
    "mixamo_original.fbx": 0.1,
    "mesh2motion_human_male.glb": 0.1,
    "mannequin": 0.1,
}
"""The rigs with human proportions. The two with faces weigh most, and are given skin, hair and clothes."""

TRUE_NAMES = (*both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle"), *both_sides("toe"), "neck", "head")
_ROLES = (*both_sides("upper_arm", "forearm", "hand", "thigh", "shin", "foot"), *both_sides("toe"), "neck", "head")
DRESSED = tuple(RIG_SHARES)[:2]


def open_rig(path: Path) -> Any:
    bpy.ops.wm.read_homefile(use_empty=True)
    if path.name == "mannequin":
        from ..pose_lift_addon.armature.mannequin import add_mannequin

        return add_mannequin()
    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    else:
        (bpy.ops.import_scene.fbx if path.suffix == ".fbx" else bpy.ops.import_scene.gltf)(filepath=str(path))
    for thing in bpy.data.objects:
        thing.animation_data_clear()
        thing.hide_render = not thing.find_armature()
    return next(thing for thing in bpy.data.objects if thing.type == "ARMATURE")


def prepare_scene(side: int = SIDE) -> Any:
    """Quick shaded renders on a clear background. Returns the camera."""
    scene: Any = bpy.context.scene
    scene.render.engine, scene.render.film_transparent = "BLENDER_WORKBENCH", True
    scene.render.resolution_x = scene.render.resolution_y = side
    scene.render.resolution_percentage = 100
    scene.render.image_settings.file_format, scene.render.image_settings.color_mode = "TARGA_RAW", "RGBA"
    scene.view_settings.view_transform, scene.display.render_aa = "Standard", "FXAA"
    scene.display.shading.color_type = "TEXTURE"
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    return scene.camera


def backdrops() -> list[Image.Image]:
    """The photographed surroundings that come with Blender."""
    found = []
    for light in bpy.context.preferences.studio_lights:
        if light.type == "WORLD":
            image: Any = bpy.data.images.load(light.path)
            linear = np.array(image.pixels[:]).reshape(image.size[1], -1, 4)[::-1, :, :3].clip(0)
            shown = (linear / (linear + 2 * np.median(linear))) ** 0.6
            found.append(Image.fromarray((255 * shown).astype(np.uint8)))
    return found


def scenery(surroundings: list[Image.Image], rng: np.random.Generator) -> Image.Image:
    """A square near the horizon of one of them."""
    left, top = rng.integers((0, 110), (760, 180)).tolist()
    return surroundings[rng.integers(len(surroundings))].crop((left, top, left + 256, top + 256))


class Wardrobe:
    """Paints a bare body's vertices by where they lie at rest."""

    def __init__(self, rig: Any, bones: list[str]) -> None:
        joint = dict(zip(TRUE_NAMES, (np.array(rig.data.bones[name].head_local) for name in bones), strict=True))
        self.meshes = [thing for thing in bpy.data.objects if thing.find_armature() == rig]
        into_rig = [rig.matrix_world.inverted() @ thing.matrix_world for thing in self.meshes]
        parts = [[m @ v.co for v in thing.data.vertices] for m, thing in zip(into_rig, self.meshes, strict=True)]
        self.splits = np.cumsum([len(part) for part in parts])[:-1]
        hips = (joint["left_hip"] + joint["right_hip"]) / 2
        axes = rotations.frame(joint["left_hip"] - hips, hips - joint["left_ankle"])  # left, up, forward
        places = np.concatenate(parts) @ axes
        metre = np.ptp(places[:, 1]) / 1.75
        self.at = {name: (place - hips) @ axes / metre for name, place in joint.items()}
        self.places = (places - hips @ axes) / metre
        self.places[:, 0] = abs(self.places[:, 0])
        for thing in self.meshes:
            thing.data.color_attributes.active_color = thing.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
        bpy.context.scene.display.shading.color_type = "VERTEX"

    def change(self, rng: np.random.Generator) -> None:
        (out, up, forward), at = self.places.T, self.at
        skin = np.array([0.9, 0.55, 0.4]) * rng.uniform(0.25, 1)
        shirt, trousers, shoes = 0.01 + rng.uniform(0, 1, (3, 1)) ** 2 * rng.uniform(0.2, 1, (3, 3))
        hair = np.array([0.3, 0.17, 0.08]) * rng.uniform(0.15, 1) ** 2
        arm = (out > at["left_shoulder"][0] + 0.07) & (up > -0.3)
        sleeve = at["left_shoulder"][0] + rng.choice([0.35, 0.95]) * (at["left_wrist"] - at["left_shoulder"])[0]
        below_crown, behind_nose = up.max() - up, forward[up > at["head"][1]].max() - forward
        eyes = (abs(below_crown - 0.11) < 0.011) & (abs(out - 0.032) < 0.016) & (behind_nose < 0.06)
        colours = np.tile(skin, (len(up), 1))
        for covered, colour in (
            (~arm & (up > at["left_knee"][1] + 0.05 - (rng.random() < 0.7)) & (up < 0.1), trousers),
            ((arm | (up > 0.04)) & (out < sleeve) & ((up < at["neck"][1] - 0.01) | (out > 0.1)), shirt),
            (up < at["left_ankle"][1] + 0.01, shoes),
            ((below_crown < (0.8 * behind_nose).clip(0.055, 0.17) * np.where(behind_nose > 0.12, 1.3, 1)) | eyes, hair),
        ):
            colours[covered] = colour
        colours *= rng.uniform(0.85, 1.15, (len(up), 1))
        for thing, part in zip(self.meshes, np.split(colours, self.splits), strict=True):
            rgba = np.column_stack([part, np.ones(len(part))]).astype(np.float32)
            thing.data.color_attributes["Paint"].data.foreach_set("color", rgba.ravel())
            thing.data.update()


def aim(lens: Any, joints: np.ndarray, azimuth: float, elevation: float, distance: float, fill: float) -> Camera:
    """Point the camera at joints in the scene, from this many body sizes away, so that they fill this share of it."""
    from mathutils import Matrix

    size = 3.2 * np.linalg.norm(joints[3] - joints[4]) + np.linalg.norm(joints[4] - joints[5])
    rotation = orbit_rotation(np.radians(azimuth), np.radians(elevation))
    turned = joints @ rotation.T
    translation = (0, 0, distance * size) - (turned.min(0) + turned.max(0)) / 2
    seen = turned + translation
    side = bpy.context.scene.render.resolution_x
    focal = fill * side / 2 / (np.abs(seen[:, :2] / seen[:, 2:]).max() + 0.12 / distance)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([rotation.T * (1, -1, -1), -translation @ rotation])
    lens.matrix_world, lens.data.lens = Matrix(matrix.tolist()), focal / side * lens.data.sensor_width
    lens.data.clip_start, lens.data.clip_end = 0.1 * size, 100 * size
    return Camera(rotation[None], translation[None], np.array([focal]), np.full((1, 2), side / 2))


def render_over(backdrop: Image.Image, scratch: Path) -> Image.Image:
    bpy.context.scene.render.filepath = str(scratch)
    bpy.ops.render.render(write_still=True)
    with Image.open(scratch) as figure:
        return Image.alpha_composite(backdrop.resize(figure.size).convert("RGBA"), figure).convert("RGB")


def true_bones(handle: Any) -> list[str]:
    """The bones whose heads are `TRUE_NAMES`."""
    return [handle.bone_map.bones[role] for role in _ROLES]


def joints_of(rig: Any, bones: list[str]) -> np.ndarray:
    bpy.context.view_layer.update()
    return np.array([rig.matrix_world @ rig.pose.bones[name].head for name in bones])
