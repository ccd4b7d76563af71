"""Everything that the networks learn from, on the canonical skeleton."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.placement import lowest_height, support_heights
from ..core.body.vocabulary import both_sides
from ..core.fit.terms.balance import overhang
from ..core.library.corpus import read_corpus
from ..core.library.from_joints import fit_joints
from .floor_poses import MOVE_FPS, balanced, centre_offsets, floor_moves, floor_poses
from .proportions import People

Recording = tuple[Motion, float]
"""With its frames a second, or 0 for unrelated poses."""

_FLOOR_POSES, _FLOOR_MOVES = 60_000, 6_000
_LIMB_POINTS = both_sides("heel", "ankle", "knee", "hip", "shoulder", "elbow", "wrist")
_GRAPPLE_POINTS = {name: name for name in _LIMB_POINTS} | {"head": "head"}
_GRAPPLE_POINTS |= dict(zip(both_sides("toe", "hand"), both_sides("big_toe", "middle"), strict=True))
_GRAPPLE_ERROR, _GRAPPLE_TOUCHING, _GRAPPLE_LEANING = 0.03, 0.05, 0.05
"""In metres. Poses made by hand are rough, and those that lean on a partner do not rest on the floor alone."""
_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Source:
    clips: list[Recording]
    shares: tuple[float, float]
    """Of the samples for stills, and of those for sequences."""
    variety: float = 1.0
    """How far builds vary around the skeleton, in the survey's standard deviations."""
    is_cmu: bool = False
    is_one_body: bool = False
    """Its skeleton is one of a kind, and is blended with others."""


def _folder(path: Path) -> list[Recording]:
    return [(clip.motion, clip.fps) for clip in read_corpus(path).clips]


def grappling_points(path: Path, names: Collection[str]) -> np.ndarray:
    """(P, N, 3) of every person in GrappleMap's positions, by its own names, with Z up."""
    with np.load(path) as stored:
        columns = [stored["names"].tolist().index(name) for name in names]
        return stored["joints"][:, :, columns].reshape(-1, len(columns), 3).astype(float) @ _Y_UP


def grappling(path: Path) -> Motion:
    """GrappleMap's poses that hold themselves up, settled on the floor."""
    points = grappling_points(path, _GRAPPLE_POINTS)
    names, errors = tuple(_GRAPPLE_POINTS.values()), (_GRAPPLE_ERROR / 2,) * 3
    lengths = np.median(fit_joints(names, points[::50], errors)[0].lengths, 0)
    motion, scale = fit_joints(names, points, errors, lengths)
    is_human = rotations.norm(motion.joints(names) - points * scale[:, None, None]).mean(1) < _GRAPPLE_ERROR
    resting = support_heights(motion) < _GRAPPLE_TOUCHING
    kept = is_human & resting.any(1)
    kept[kept] = overhang(centre_offsets(motion[kept]), resting[kept])[0] < _GRAPPLE_LEANING
    motion, is_sound = balanced(motion[kept], resting[kept])
    return motion[is_sound]


def animations(folder: Path) -> list[Recording]:
    """Every clip of the glTF files, but for those in which the body never comes near the floor. This needs bpy."""
    import bpy

    from ..pose_lift_addon.armature.rig_handle import rig_handle

    clips = []
    for path in sorted([*folder.glob("*.glb"), *folder.glob("*.gltf")]):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.import_scene.gltf(filepath=str(path))
        handle = rig_handle(next(each for each in bpy.data.objects if each.type == "ARMATURE"))
        clips += [(handle.capture_action(action), float(bpy.context.scene.render.fps)) for action in bpy.data.actions]
    return [(motion, fps) for motion, fps in clips if len(motion) > 5 and abs(np.median(lowest_height(motion))) < 0.1]


def _in_place(motion: Motion, fps: float) -> bool:
    """Whether the feet run under a body that stays, which would teach that steps lead nowhere."""
    steps = rotations.norm(np.diff(motion.joints(both_sides("toe")), axis=0)).min(1)
    return bool(np.median(steps) * fps > 0.3)


def read_sources(folder: Path, people: People) -> list[Source]:
    """From a folder with `cmu` and `more`."""
    rng, more = np.random.default_rng(0), folder / "more"
    picks = rng.integers(len(people.skeletons), size=len(people.builds))
    bodies = people.skeletons[picks] * np.exp(people.builds / 2)
    poses, resting = floor_poses(_FLOOR_POSES, bodies, rng)
    games = animations(more / "animations")
    return [
        Source(_folder(folder / "cmu"), (0.68, 0.63), variety=0.5, is_cmu=True),
        Source(_folder(more / "accad"), (0.10, 0.15), is_one_body=True),
        Source(_folder(more / "100style"), (0.035, 0.06), is_one_body=True),
        Source([clip for clip in games if not _in_place(*clip)], (0.012, 0.02), is_one_body=True),
        Source([clip for clip in games if _in_place(*clip)], (0.003, 0), is_one_body=True),
        Source([(grappling(more / "grapplemap.npz"), 0)], (0.035, 0.01), variety=0.5),
        Source([(poses, 0)], (0.115, 0.03), variety=0.3),
        Source([(clip, MOVE_FPS) for clip in floor_moves(poses, resting, _FLOOR_MOVES, rng)], (0.02, 0.10), 0.3),
    ]
