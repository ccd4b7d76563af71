"""Writes a motion as a Biovision hierarchy file: centimetres, Y up, facing +Z, in a T-pose at rest."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ...body.hand_skeleton import FINGER_BONES, HAND, HAND_TIP_BASIS
from ...body.hands import MIRRORS
from ...body.motion import Motion
from ...body.skeleton import ARMS, OFFSET_BASIS, PARENTS, STATURE, TIP_BASIS
from ...errors import InputError
from ...limits import DEFAULT_FPS
from ...rigs.keys import euler
from ...rigs.keys.takes import LAST_FRAME
from ...rigs.mannequin import RIG_NAMES
from ...rigs.mannequin_hands import FINGER_NAMES
from ...sequence.resampling import resampled
from ...storage import atomic_path

_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_CHANNELS = "Zrotation Xrotation Yrotation"


class _Joint(NamedTuple):
    name: str
    parent: int
    offset: np.ndarray
    tip: np.ndarray


def write_bvh(path: Path, motion: Motion, fps: float = DEFAULT_FPS, frames: np.ndarray | None = None) -> None:
    """With the source's `frames` (F,), gaps between them are filled in. The skeleton has the median lengths."""
    if frames is not None and (np.diff(frames) > 0).all():
        if frames[-1] - frames[0] > LAST_FRAME:
            raise InputError(f"{path}: the frame numbers span more than the limit of {LAST_FRAME}")
        motion = resampled(motion, frames, np.arange(frames[0], frames[-1] + 1))[0]
    joints = _joints(motion)
    order = list(_listed(joints, 0))
    local = motion.wxyz
    if motion.hands is not None:
        local = np.hstack([local, motion.hands.local_rotations().reshape(len(motion), -1, 4)])
    wxyz = np.concatenate([local[:, order, :1], local[:, order, 1:] @ _TO_Y_UP.T], -1)
    angles = euler.continuous(euler.from_matrix(rotations.to_matrix(wxyz), "YXZ"), "YXZ")
    values = np.hstack([100 * motion.root @ _TO_Y_UP.T, np.degrees(angles[..., [2, 0, 1]]).reshape(len(motion), -1)])
    lines = ["HIERARCHY", *_lines(joints, 0), "MOTION", f"Frames: {len(motion)}", f"Frame Time: {1 / fps:.8f}"]
    with atomic_path(path) as scratch:
        np.savetxt(scratch, values, "%.4f", header="\n".join(lines), comments="")


def _joints(motion: Motion) -> list[_Joint]:
    """The body's bones, and then the fingers of the left hand and the right, if the motion has any."""
    lengths = np.median(motion.lengths, 0)
    joints = [*map(_Joint, RIG_NAMES, PARENTS, lengths @ OFFSET_BASIS, lengths @ TIP_BASIS)]
    if motion.hands is None:
        return joints
    for side, known in enumerate(motion.hands.known.T):
        own = np.median(motion.hands.lengths[known if known.any() else slice(None), side], 0) * (lengths @ STATURE)
        parents = np.append(ARMS[side, 2], len(joints) + np.arange(len(FINGER_BONES)))[HAND.parents[1:]]
        offsets, tips = (own @ basis[1:] * MIRRORS[side] for basis in (HAND.offset_basis, HAND_TIP_BASIS))
        joints += map(_Joint, FINGER_NAMES[side * len(FINGER_BONES) :], parents, offsets, tips)
    return joints


def _children(joints: list[_Joint], bone: int) -> list[int]:
    return [number for number, joint in enumerate(joints) if joint.parent == bone]


def _listed(joints: list[_Joint], bone: int) -> Iterator[int]:
    """In the order of the hierarchy."""
    yield bone
    for child in _children(joints, bone):
        yield from _listed(joints, child)


def _lines(joints: list[_Joint], bone: int) -> Iterator[str]:
    def offset(metres: np.ndarray) -> str:
        return "OFFSET {:.4f} {:.4f} {:.4f}".format(*100 * _TO_Y_UP @ metres + 0.0)

    joint, children = joints[bone], _children(joints, bone)
    inner = [offset(joint.offset)]
    inner.append(f"CHANNELS 3 {_CHANNELS}" if bone else f"CHANNELS 6 Xposition Yposition Zposition {_CHANNELS}")
    inner += [line for child in children for line in _lines(joints, child)]
    inner += [] if children else ["End Site", "{", f"\t{offset(joint.tip)}", "}"]
    yield from (f"{'JOINT' if bone else 'ROOT'} {joint.name}", "{", *(f"\t{line}" for line in inner), "}")
