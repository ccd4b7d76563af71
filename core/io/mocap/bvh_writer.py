"""Writes a motion as a Biovision hierarchy file: centimetres, Y up, facing +Z, in a T-pose at rest."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.skeleton import OFFSET_BASIS, PARENTS, TIP_BASIS
from ...errors import InputError
from ...rigs.keys import euler
from ...rigs.keys.takes import LAST_FRAME
from ...rigs.mannequin import RIG_NAMES
from ...sequence.resampling import resampled
from ...storage import atomic_path

_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_CHANNELS = "Zrotation Xrotation Yrotation"


def write_bvh(path: Path, motion: Motion, fps: float = 30.0, frames: np.ndarray | None = None) -> None:
    """With the source's `frames` (F,), gaps between them are filled in. The skeleton has the median lengths."""
    if frames is not None and (np.diff(frames) > 0).all():
        if frames[-1] - frames[0] > LAST_FRAME:
            raise InputError(f"{path}: the frame numbers span more than the limit of {LAST_FRAME}")
        motion = resampled(motion, frames, np.arange(frames[0], frames[-1] + 1))[0]
    wxyz = np.concatenate([motion.wxyz[..., :1], motion.wxyz[..., 1:] @ _TO_Y_UP.T], -1)
    angles = euler.continuous(euler.from_matrix(rotations.to_matrix(wxyz), "YXZ"), "YXZ")
    # The canonical bones are already in the order in which the hierarchy lists them.
    values = np.hstack([100 * motion.root @ _TO_Y_UP.T, np.degrees(angles[..., [2, 0, 1]]).reshape(len(motion), -1)])
    lines = ["HIERARCHY", *_joint(0, 100 * np.median(motion.lengths, 0)), "MOTION"]
    lines += [f"Frames: {len(motion)}", f"Frame Time: {1 / fps:.8f}"]
    with atomic_path(path) as scratch:
        np.savetxt(scratch, values, "%.4f", header="\n".join(lines), comments="")


def _joint(bone: int, lengths: np.ndarray) -> Iterator[str]:
    def offset(basis: np.ndarray) -> str:
        return "OFFSET {:.4f} {:.4f} {:.4f}".format(*_TO_Y_UP @ (lengths @ basis) + 0.0)

    children = np.flatnonzero(bone == PARENTS).tolist()
    inner = [offset(OFFSET_BASIS[bone])]
    inner.append(f"CHANNELS 3 {_CHANNELS}" if bone else f"CHANNELS 6 Xposition Yposition Zposition {_CHANNELS}")
    inner += [line for child in children for line in _joint(child, lengths)]
    inner += [] if children else ["End Site", "{", f"\t{offset(TIP_BASIS[bone])}", "}"]
    yield from (f"{'JOINT' if bone else 'ROOT'} {RIG_NAMES[bone]}", "{", *(f"\t{line}" for line in inner), "}")
