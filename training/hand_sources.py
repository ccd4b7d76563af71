"""Every recorded or animated hand that the network learns from, as angles and lengths of the canonical hand."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.body import rotations
from ..core.body.hand_skeleton import (
    FINGERS,
    HAND,
    HAND_POINTS,
    HAND_SIZE,
    MEAN_HAND,
    RELAXED_ANGLES,
    from_angles,
    to_angles,
)
from ..core.body.hands import MIRRORS
from ..core.body.motion import Motion
from ..core.fit.parameters import Limits, Scene
from ..core.fit.problem import fit
from ..core.fit.terms.point_target import PointTarget
from ..core.hands.terms import HandPrior
from ..core.io.mocap.bvh import read_bvh

_KNUCKLES = [5, 9, 13, 17]
_ERROR, _WORST = 0.001, 0.005
"""In metres: what the points are trusted to, and the mean error past which a pose is not a human hand's."""
_DISTINCT = 0.003
"""In metres, how far a frame must be from every one that is kept."""
_ANIMATED_BONES = {
    ".glb": lambda side: [f"hand_{side.lower()}", *(f"{f}_0{k}_{side.lower()}" for f in FINGERS for k in (1, 2, 3))],
    ".gltf": lambda side: [
        f"DEF-hand.{side}",
        *(f"DEF-{'f_' * (finger != 'thumb')}{finger}.0{k}.{side}" for finger in FINGERS for k in (1, 2, 3)),
    ],
}


@dataclass(frozen=True)
class HandSource:
    angles: np.ndarray
    """(N, 26)"""
    lengths: np.ndarray
    """(N, L) at the average size. They differ a little, since the thumb's base and the palm's arch move."""
    error: float
    """In metres, how far the fitted poses are from the source's points."""


def fitted(points: np.ndarray) -> HandSource:
    """From left hands (N, 21, 3) of one performer, in any unit. A point that is NaN is left out."""
    count, seen = len(points), np.isfinite(points)
    wxyz = np.tile(np.vstack([rotations.IDENTITY_WXYZ, from_angles(RELAXED_ANGLES)]), (count, 1, 1))
    motion = Motion(np.zeros((count, 3)), wxyz, np.tile(MEAN_HAND, (count, 1)), HAND)
    rest, points = motion.marks(HAND_POINTS), np.nan_to_num(points)
    fingers = [rotations.norm(np.diff(each[:, 5:].reshape(-1, 4, 4, 3), axis=2)).mean() for each in (rest, points)]
    points = points * fingers[0] / fingers[1]
    palm = [*_KNUCKLES, 0 if seen.all() else 1]
    rotation, _, _ = rotations.procrustes(rest[:, palm], points[:, palm])
    motion = motion.moved(rotation, points[:, 9] - rotations.apply(rotation, rest[:, 9]))
    for turns, lengths in ((0.1, 0.01), (0.3, 0.01), (0.5, 2.0), (0.5, 0.25)):
        motion = replace(motion, lengths=np.tile(np.median(motion.lengths, 0), (count, 1)))
        prior = HandPrior(np.full((count, len(HAND.bones)), turns), lengths)
        limits = Limits(("root", "lengths"), iterations=8)
        motion = fit(Scene(motion), [PointTarget(HAND_POINTS, points, seen / _ERROR), prior], limits).scene.motion
        angles = to_angles(motion.wxyz[:, 1:])
        motion = replace(motion, wxyz=np.concatenate([motion.wxyz[:, :1], from_angles(angles)], 1))
    errors = rotations.norm((motion.marks(HAND_POINTS) - points) * seen).mean(1)
    lengths, is_human = motion.lengths / (motion.lengths @ HAND_SIZE)[:, None], errors < _WORST
    return HandSource(angles[is_human], lengths[is_human], float(np.median(errors)))


def _distinct(points: np.ndarray) -> np.ndarray:
    knuckles = points[:, _KNUCKLES]
    palms = rotations.frame(knuckles[:, 3] - knuckles[:, 0], knuckles[:, 1] - points[:, 1])
    shapes = (points[:, 1:] - knuckles[:, 1:2]) @ palms
    shapes *= MEAN_HAND[1] / np.median(rotations.norm(knuckles[:, 3] - knuckles[:, 0]))
    kept = [0]
    for row in range(1, len(points)):
        if rotations.norm(shapes[kept] - shapes[row]).mean(1).min() > _DISTINCT:
            kept.append(row)
    return points[kept]


def _with_tips(heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """The 21 points, from the heads and tails (N, 16, 3) of the hand's bone and its fingers' bones."""
    fingers = np.concatenate([heads[:, 1:].reshape(-1, 5, 3, 3), tails[:, 3::3, None]], 2)
    return np.concatenate([heads[:, :1], fingers.reshape(-1, 20, 3)], 1)


def _animated(path: Path) -> np.ndarray:
    """Both hands in every fourth frame of a glTF file's clips. This needs bpy."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    rig, hands = next(each for each in bpy.data.objects if each.type == "ARMATURE"), []
    for mesh in [each for each in bpy.data.objects if each.type == "MESH"]:
        bpy.data.objects.remove(mesh)
    for action in bpy.data.actions:
        rig.animation_data.action, rig.animation_data.action_slot = action, action.slots[0]
        for frame in range(int(action.frame_range[0]), int(action.frame_range[1]) + 1, 4):
            bpy.context.scene.frame_set(frame)
            for side, mirror in zip("LR", MIRRORS, strict=True):
                bones = [rig.pose.bones[name] for name in _ANIMATED_BONES[path.suffix](side)]
                hands.append(np.array([[bone.head for bone in bones], [bone.tail for bone in bones]]) * mirror)
    return _with_tips(*np.array(hands).swapaxes(0, 1))


def _posed(path: Path) -> np.ndarray:
    """Both hands of one of MakeHuman's poses."""
    clip, hands = read_bvh(path), []
    for side, mirror in zip("LR", MIRRORS, strict=True):
        names = [f"wrist.{side}", *(f"finger{finger}-{k}.{side}" for finger in range(1, 6) for k in (1, 2, 3))]
        bones = [clip.rig.index[name] for name in names]
        poses, along = clip.poses[0, bones], (clip.rig.tails - clip.rig.heads)[bones]
        hands.append(np.array([poses[:, :3, 3], poses[:, :3, 3] + rotations.apply(poses[:, :3, :3], along)]) * mirror)
    return _with_tips(*np.array(hands).swapaxes(0, 1))


def read_hand_sources(folder: Path) -> dict[str, HandSource]:
    """From a folder with `hands` and `more`."""
    sources = {}
    for name in ("quest", "leap"):
        with np.load(folder / "hands" / f"{name}.npz") as stored:
            points = stored["joints"].astype(float) * MIRRORS[1]
        sources[name] = fitted(_distinct(points) if name == "leap" else points)
    files = sorted(path for suffix in _ANIMATED_BONES for path in (folder / "more/animations").glob(f"*{suffix}"))
    made = [fitted(_distinct(_animated(path))) for path in files]
    made.append(fitted(np.concatenate([*map(_posed, sorted((folder / "more/makehuman").glob("*.bvh.gz")))])))
    angles, error = np.concatenate([each.angles for each in made]), max(each.error for each in made)
    return sources | {"animated": HandSource(angles, np.tile(MEAN_HAND, (len(angles), 1)), error)}
