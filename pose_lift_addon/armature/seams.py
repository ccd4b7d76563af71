"""What a rig plays just before and after a range that is keyed over its animation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.body import rotations
from ...core.body.motion import Motion
from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.joining import AFTER, BEFORE, JOIN_SECONDS, frames_beside, joined_channel, weights
from ...core.rigs.keys.takes import KeyOptions
from ...core.rigs.keys.timeline import Timed
from ...core.rigs.retarget.rig_body import HIP_CENTRE
from . import curves
from .rig_handle import RigHandle


@dataclass(frozen=True)
class Seams:
    beside: dict[int, Motion]
    """By side, two frames of what plays there, in the world of the new motion."""
    is_close: bool
    """Whether keys run up to the range. Far ones say only where the character is."""
    object_basis: np.ndarray
    """(4, 4) the object's own transform, from which that world counts."""


def _sides(found: list[Any], frames: np.ndarray, fps: float) -> dict[int, bool]:
    """The sides of these action frames that have keys, and whether they come close."""
    sides: dict[int, bool] = {}
    for curve in found:
        for side, outwards in ((BEFORE, -1), (AFTER, 1)):
            keys = curves.keys_round(curve, frames[side], frames[side])
            away = (keys.points[:, 0] - frames[side]) * outwards
            if (outside := away > curves.SAME_FRAME).any():
                is_thinned_clip = keys.is_generated[outside].all() and not outside.all()
                sides[side] = sides.get(side) or is_thinned_clip or away[outside].min() <= JOIN_SECONDS * fps
    return sides


def _with_lengths(handle: RigHandle, motion: Motion, lengths: np.ndarray) -> Motion:
    """The motion of a body with these lengths (1, L) that would put the rig in the same place."""
    figure, pelvis = handle.retargeter.figure, rotations.to_matrix(motion.wxyz[:, 0])
    hips = motion.root + rotations.apply(pelvis, motion.lengths @ HIP_CENTRE)
    hips = hips * (figure.scale(motion.lengths) / figure.scale(lengths))[:, None]
    root = hips - rotations.apply(pelvis, lengths @ HIP_CENTRE)
    return replace(motion, root=root, lengths=lengths.repeat(len(motion), 0))


def _rig_curves(handle: RigHandle) -> list[Any]:
    bones = (handle.obj.pose.bones[handle.rig.names[bone]] for bone in handle.retargeter.bones)
    paths = tuple(bone.path_from_id() + "." for bone in bones)
    return [curve for curve in curves.played_curves(handle.obj) if curve.data_path.startswith(paths)]


def _rig_sides(handle: RigHandle, frames: np.ndarray, fps: float) -> dict[int, bool]:
    found = _rig_curves(handle)
    return _sides(found, curves.action_frames(handle.obj, frames), fps) if found else {}


def unblended(handle: RigHandle, frames: np.ndarray, fps: float) -> np.ndarray:
    """(F,) the frames that will owe nothing to the keys beside them."""
    sides = [side for side, is_close in _rig_sides(handle, frames, fps).items() if is_close]
    return sum((weights(len(frames), side, JOIN_SECONDS * fps) for side in sides), np.zeros(len(frames))) == 0


def read(handle: RigHandle, timed: Timed, options: KeyOptions, fps: float) -> Seams | None:
    """None if the rig has nothing to go on from. A clip that is replaced whole says where the new one starts."""
    if sides := _rig_sides(handle, timed.frames, fps):
        is_close = any(sides.values())
        used = [side for side in (BEFORE, AFTER) if sides.get(side) == is_close]
        frames = np.concatenate([frames_beside(timed.frames, side) for side in used])
    elif any(map(curves.is_of_clip, _rig_curves(handle))):
        is_close, used, frames = False, [BEFORE], timed.frames[0] + np.arange(2)
    else:
        return None
    motion, bases = handle.played(frames, options)
    if options.root_motion == "object":
        to_armature = np.linalg.solve(handle.obj.matrix_world, handle.to_scene(None, options))
        moves = np.linalg.inv(bases[0] @ to_armature) @ bases @ to_armature
        motion = motion.moved(moves[:, :3, :3], moves[:, :3, 3])
    motion = _with_lengths(handle, motion, timed.motion.lengths[:1])
    return Seams({side: motion[2 * at : 2 * at + 2] for at, side in enumerate(used)}, is_close, bases[0])


def joined(holder: Any, owner: Any, channel: Channel, frames: np.ndarray, fps: float, leg: float) -> Channel:
    """Blended into the curves' own values on each side where these come close. `frames` are the action's."""
    found = [curve for curve in curves.writable_curves(holder, owner, channel).values() if curve]
    beside = {}
    for side in (side for side, is_close in _sides(found, frames, fps).items() if is_close):
        values = [
            curves.value_at(holder, owner, channel, frame) for frame in (*frames_beside(frames, side), frames[side])
        ]
        beside[side] = replace(channel, values=np.array(values))
    return joined_channel(channel, beside, fps, leg) if beside else channel
