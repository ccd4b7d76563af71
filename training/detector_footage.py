"""Pictures and short clips of rigs in recorded poses, spoiled as real ones are: what the detector is surveyed on."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image, ImageFilter

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.skeleton import STATURE
from ..core.body.vocabulary import LANDMARK_NAMES, both_sides
from ..core.io.mocap.loading import load_motion
from ..core.library.from_joints import fit_joints
from ..core.methods.network.coding import NOMINAL_FPS
from ..core.sequence.resampling import resampled
from ..core.storage import save_arrays
from . import renders
from .sources import grappling_points

CLIP_FRAMES = 32
_FLOOR_CLIPS = "*_A0[789]_*", "*_A1[012]_*", "*Crouch*", "*CartWheel*"
_FLOOR_SHARE, _GRAPPLING_SHARE = 0.15, 0.12
_GRAPPLING_NAMES = ("neck", *both_sides("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "heel"))
_COVERED_SHARE, _CROPPED_SHARE = 0.15, 0.12


def _motions(mocap: Path, rng: np.random.Generator) -> Iterator[Motion]:
    """Without end: clips at the networks' rate, some of them on the floor."""
    upright = sorted((mocap / "cmu").glob("*.bvh*"))
    low = sorted({path for pattern in _FLOOR_CLIPS for path in (mocap / "more" / "accad").glob(pattern)})
    while True:
        paths = low if rng.random() < _FLOOR_SHARE else upright
        motion, fps = load_motion(paths[rng.integers(len(paths))])
        times = np.arange(len(motion)) / fps
        if times[-1] > (CLIP_FRAMES + 1) / NOMINAL_FPS:
            yield resampled(motion, times, np.arange(0, times[-1], 1 / NOMINAL_FPS))[0]


def _unusual(motion: Motion, count: int, rng: np.random.Generator) -> np.ndarray:
    """Frames, the likelier the further they are from the clip's usual pose."""
    odds = 1e-6 + np.square(motion.wxyz[:, 1:] - np.median(motion.wxyz[:, 1:], 0)).sum((1, 2))
    return rng.choice(len(odds), count, p=odds / odds.sum())


def _grappling(mocap: Path, count: int, rng: np.random.Generator) -> Motion:
    people = grappling_points(mocap / "more" / "grapplemap.npz", _GRAPPLING_NAMES)
    return fit_joints(_GRAPPLING_NAMES, people[rng.choice(len(people), count)], (0.02, 0.02, 0.02))[0]


def _takes(mocap: Path, stills: int, clips: int, rng: np.random.Generator) -> Iterator[Motion]:
    motions, grappling = _motions(mocap, rng), _grappling(mocap, max(round(_GRAPPLING_SHARE * stills), 1), rng)
    yield from (grappling[row] for row in range(len(grappling)))
    for _ in range((stills - len(grappling)) // 2):
        motion = next(motions)
        yield from (motion[int(row)] for row in _unusual(motion, 2, rng))
    for _ in range(clips):
        motion = next(motions)
        first = (_unusual(motion, 1, rng)[0] - CLIP_FRAMES // 2).clip(0, len(motion) - CLIP_FRAMES)
        yield motion[first : first + CLIP_FRAMES]


class _Spoiler:
    """One take's faults: something in the way, a cut-off edge, few pixels and noise."""

    def __init__(self, clutter: Image.Image, rng: np.random.Generator) -> None:
        side = renders.SIDE
        size = rng.uniform(0.12, 0.35, 2) * side
        self.clutter = clutter.resize(size.astype(int).tolist()) if rng.random() < _COVERED_SHARE else None
        self.corner = (rng.uniform(0.25, 0.8, 2) * side - size / 2).astype(int).tolist()
        self.height = int(side * rng.uniform(0.55, 0.85)) if rng.random() < _CROPPED_SHARE else side
        self.pixels, self.grain, self.rng = int(side * rng.uniform(0.35, 1)), rng.uniform(0, 5), rng

    def spoiled(self, picture: Image.Image) -> Image.Image:
        if self.clutter:
            picture.paste(self.clutter, self.corner)
        small = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.5)).resize((self.pixels,) * 2))
        grainy = Image.fromarray((small + self.rng.normal(0, self.grain, small.shape)).clip(0, 255).astype(np.uint8))
        return grainy.resize(picture.size).crop((0, 0, picture.width, self.height))


def _posed(handle: Any, pose: Motion) -> tuple[np.ndarray, np.ndarray, float]:
    """In the scene: the rig's landmarks (N, 3), its bones' rotations (B, 3, 3), and an average adult's metre."""
    handle.apply(pose)
    bpy.context.view_layer.update()
    taken, matrix = handle.current_motion(), handle.to_scene()
    scale = rotations.norm(matrix[:3, 0])
    points = taken.joints(LANDMARK_NAMES)[0] @ matrix[:3, :3].T + matrix[:3, 3]
    return points, matrix[:3, :3] / scale @ taken.world_rotations()[0], scale * (taken.lengths[0] @ STATURE)


def render_footage(data: Path, folder: Path, stills: int, clips: int, seed: int = 0) -> None:
    """Write numbered JPEGs and truth.npz, which has a row for each: the body in the camera's space, in metres."""
    from ..pose_lift_addon.armature.rig_handle import rig_handle

    folder.mkdir(parents=True, exist_ok=True)
    rng, backdrops, take = np.random.default_rng(seed), renders.backdrops(), 0
    truth: dict[str, list[Any]] = {"places": [], "world": [], "focal": [], "take": [], "rig": []}
    for name, share in renders.RIG_SHARES.items():
        rig = renders.open_rig(data / "samples" / "rigs" / name)
        lens, handle = renders.prepare_scene(), rig_handle(rig)
        bones = renders.true_bones(handle)
        wardrobe = renders.Wardrobe(rig, bones) if name in renders.DRESSED else None
        for motion in _takes(data / "mocap", round(stills * share), round(clips * share), rng):
            take += 1
            if wardrobe:
                wardrobe.change(rng)
            joints = []
            for frame in sorted({0, len(motion) // 2, len(motion) - 1}):
                handle.apply(motion[frame])
                joints.append(renders.joints_of(rig, bones))
            camera = renders.aim(lens, np.concatenate(joints), *rng.uniform((0, -10, 1.6, 0.65), (360, 35, 4, 0.95)))
            bpy.context.scene.view_settings.exposure = rng.uniform(0.2, 1.2)
            backdrop, spoiler = renders.scenery(backdrops, rng), _Spoiler(renders.scenery(backdrops, rng), rng)
            for frame in range(len(motion)):
                points, world, metre = _posed(handle, motion[frame])
                picture = spoiler.spoiled(renders.render_over(backdrop, folder / "scratch.tga"))
                picture.save(folder / f"{len(truth['take']):05}.jpg", quality=85)
                row = camera.view(points[None])[0] / metre, camera.rotation[0] @ world, camera.focal[0], take, name
                for values, value in zip(truth.values(), row, strict=True):
                    values.append(value)
    (folder / "scratch.tga").unlink()
    save_arrays(folder / "truth.npz", "rendered footage", 1, truth)
