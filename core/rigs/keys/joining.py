"""Joins new keys to the animation before and after them, without a step in pose or path.

Each side is two frames, the nearer first. Old and new are compared half a frame outside the new keys, where both are
carried on in a straight line: the keys that are being replaced may be the very thing that is wrong.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from .channels import Channel
from .heading import heading
from .offsets import fade, in_radians, offset_between, turn_in_parent, turned, with_offset

BEFORE, AFTER = 0, -1
JOIN_SECONDS = 0.3
"""How long a difference in pose takes to fade: about half a step, so that it passes for a movement."""
_SMOOTH = np.radians(2.5)
"""How far a brisk movement strays from a straight line across a seam. Keys that are further off have a step."""
_GROUND = np.array([1.0, 1, 0])


def frames_beside(frames: np.ndarray, side: int) -> np.ndarray:
    return frames[side] + np.array([1, 2]) * (-1 if side == BEFORE else 1)


def _end_rows(count: int, side: int) -> np.ndarray:
    return (np.array([0, 1]) if side == BEFORE else np.array([count - 1, count - 2])).clip(0, count - 1)


def weights(count: int, side: int, reach: float) -> np.ndarray:
    """(F,) how much of one side's difference each frame takes. None is left at the other side."""
    rising = fade(np.arange(count) + 0.5, min(reach, count))
    return rising if side == BEFORE else rising[::-1]


def _at_seam(pair: Motion) -> Motion:
    root = 1.5 * pair.root[:1] - 0.5 * pair.root[1:]
    return replace(pair[0], root=root, wxyz=turned(pair.wxyz[:1], turn_in_parent(pair.wxyz[1:], pair.wxyz[:1]) / 2))


def _seams(motion: Motion, beside: Mapping[int, Motion]) -> dict[int, tuple[Motion, Motion]]:
    return {side: (_at_seam(motion[_end_rows(len(motion), side)]), _at_seam(old)) for side, old in beside.items()}


def placement(motion: Motion, beside: Mapping[int, Motion]) -> tuple[float, np.ndarray]:
    """The turn about Z, and then the shift (3,) over the floor, that bring the motion's ends nearest to the sides."""
    seams = _seams(motion, beside).values()
    angle = float(np.angle(sum(np.exp(1j * (heading(old) - heading(new)))[0] for new, old in seams)))
    shift = np.mean([old.root[0] - rotations.about_z(angle) @ new.root[0] for new, old in seams], 0)
    return angle, shift * _GROUND


def joined_motion(motion: Motion, beside: Mapping[int, Motion], fps: float, travels: bool) -> Motion:
    """The pose is blended near the ends. A gap in the path is shared out over all frames, so that it hardly shows."""
    root, wxyz, count = motion.root, motion.wxyz, len(motion)
    for side, (new, old) in _seams(motion, beside).items():
        near, gap = weights(count, side, JOIN_SECONDS * fps), old.root - new.root
        root = (
            root + near[:, None] * gap * (1 - _GROUND) + weights(count, side, count)[:, None] * gap * _GROUND * travels
        )
        wxyz = turned(wxyz, near[:, None, None] * turn_in_parent(new.wxyz, old.wxyz))
    return replace(motion, root=root, wxyz=wxyz)


def joined_channel(channel: Channel, beside: Mapping[int, Channel], fps: float, leg: float) -> Channel:
    """What a body's motion does not hold is blended here, such as tweak bones and the contacts on the rig.

    Each side has a third frame here: the outermost that is replaced. If that goes on smoothly from the other two, the
    new keys start just where it was.
    """

    def at_seam(pair: Channel) -> Channel:
        return with_offset(pair[:1], offset_between(pair[1:2], pair[:1]) / 2)

    count = len(channel.values)
    offset = np.zeros((count, 3))
    for side, old in beside.items():
        new = channel[_end_rows(count, side)]
        outside, inside = offset_between(at_seam(new), at_seam(old)), offset_between(new[:1], old[2:])
        is_held = np.array_equal(old.values[2], old.values[0])
        is_smooth = np.linalg.norm(in_radians(channel, inside - outside, leg)) < _SMOOTH and not is_held
        offset += weights(count, side, JOIN_SECONDS * fps)[:, None] * (inside if is_smooth else outside)
    return with_offset(channel, offset)
