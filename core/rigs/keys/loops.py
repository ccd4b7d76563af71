"""Finds the stretch of a clip that best repeats, and closes it so that it does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.motion import Motion
from ...body.placement import lowest_height
from ...errors import InputError
from .heading import heading

_SHORTEST, _LONGEST = 0.4, 8.0  # seconds: a sprinter's stride, and a slow exercise or an idle
_LOOK_AHEAD = 0.1  # seconds: a difference in velocity counts as the distance that it makes in this time
_CONTACT, _TURN = 0.05, 0.3  # metres that count as much as one contact that differs, and as one radian of heading
_JITTER = 0.02  # metres at one joint: so little movement is a detector's noise, and makes no cycle
_BREVITY = 0.5  # power of a cycle's length in its cost: two strides must close better than one to be chosen
_BLEND = 0.25  # share of the cycle, at each end, over which its velocities are brought together


def best_cycle(motion: Motion, times: np.ndarray, contacts: np.ndarray | None, shots: np.ndarray) -> tuple[int, int]:
    """The first and last rows of the cycle whose ends are most alike, against how much moves in between."""
    if times[-1] - times[0] < _SHORTEST or len(times) < 3:
        raise InputError(f"a loop needs at least {_SHORTEST} seconds of movement")
    angles, joints = np.unwrap(heading(motion)), motion.joints()
    pose = (joints - (motion.root * (1, 1, 0))[:, None]) @ rotations.about_z(angles)
    velocity = np.gradient(joints, times, axis=0) @ rotations.about_z(angles)
    planted = np.zeros((len(motion), 0)) if contacts is None else contacts
    pose = (pose - pose.mean(0)).reshape(len(motion), -1)
    features = np.hstack([pose, _LOOK_AHEAD * velocity.reshape(len(motion), -1), _CONTACT * planted]).astype(np.float32)
    sums, squares = (np.cumsum(np.insert(each, 0, 0, 0), 0) for each in (pose, rotations.dot(pose, pose)))
    # A seam shows least where nothing moves fast, as with both feet on the ground.
    speed = rotations.norm(velocity).max(1)
    haste = 1 + (speed / max(float(speed.mean()), 1e-9)) ** 2
    best, least, step = (0, 0), np.inf, float(np.median(np.diff(times)))
    for lag in range(max(round(_SHORTEST / step), 2), min(round(_LONGEST / step) + 1, len(motion))):
        gaps, means = features[lag:] - features[:-lag], (sums[lag:-1] - sums[: -lag - 1]) / lag
        turn = 2 * _TURN * np.sin((angles[lag:] - angles[:-lag]) / 2)
        activity = (squares[lag:-1] - squares[: -lag - 1]) / lag - rotations.dot(means, means)
        costs = (rotations.dot(gaps, gaps) + turn**2 + _JITTER**2) / np.maximum(activity, 1e-9) * lag**_BREVITY
        costs = np.where(shots[lag:] == shots[:-lag], costs * haste[lag:], np.inf)
        if costs[first := int(costs.argmin())] < least:
            best, least = (first, first + lag), costs[first]
    if least == np.inf:
        raise InputError(f"a loop needs at least {_SHORTEST} seconds of movement without a cut")
    return best


def closed(motion: Motion) -> Motion:
    """The same cycle with its last frame in the first one's pose and velocity, and further on only by its travel."""
    count = len(motion) - 1
    share, angles = np.linspace(0, 1, count + 1), heading(motion[[0, -1]])
    # A curved path is straightened, since every cycle must set off the same way.
    turns = rotations.about_z(-np.angle(np.exp(1j * (angles[1] - angles[0]))) * share)
    steps = rotations.apply(turns[1:], np.diff(motion.root, axis=0))
    root = motion.root[0] + np.vstack([np.zeros(3), steps.cumsum(0)])
    wxyz = motion.moved(turns).wxyz
    if motion.hands is not None:
        wxyz = np.concatenate([wxyz, motion.hands.wxyz.reshape(count + 1, -1, 4)], 1)
    wxyz = rotations.multiply(
        wxyz, rotations.from_rotvec(share[:, None, None] * rotations.turn_between(wxyz[-1], wxyz[0]))
    )
    # That turns the limbs, which must take the body neither into the floor nor off it.
    heights = lowest_height(motion)
    root[:, 2] += heights - share * (heights[-1] - heights[0]) - lowest_height(_with_rotations(motion, root, wxyz))
    if count < 4:
        return _with_rotations(motion, root, wxyz)
    # Zero at both ends, with slopes there that take each end half the way to the other's velocity.
    reach = max(_BLEND * count, 2)
    ease = np.arange(count + 1) * np.maximum(1 - np.arange(count + 1) / reach, 0) ** 2
    ease = (ease + ease[::-1]) / 2
    root += ease[:, None] * ((root[-1] - root[-2]) - (root[1] - root[0]))
    jolt = rotations.turn_between(wxyz[-2], wxyz[-1]) - rotations.turn_between(wxyz[0], wxyz[1])
    return _with_rotations(motion, root, rotations.multiply(wxyz, rotations.from_rotvec(ease[:, None, None] * jolt)))


def _with_rotations(motion: Motion, root: np.ndarray, wxyz: np.ndarray) -> Motion:
    """`wxyz` are the body's bones, and then any fingers."""
    body, fingers = np.split(wxyz, [motion.wxyz.shape[1]], 1)
    hands = motion.hands and replace(motion.hands, wxyz=fingers.reshape(motion.hands.wxyz.shape))
    return replace(motion, root=root, wxyz=body, hands=hands)


def repeated(motion: Motion, times: int) -> Motion:
    """A closed cycle several times over, each starting where the last one ends."""
    laps, rows = np.divmod(np.arange(times * (len(motion) - 1) + 1), len(motion) - 1)
    return replace(motion[rows], root=motion.root[rows] + laps[:, None] * (motion.root[-1] - motion.root[0]))


def on_the_spot(motion: Motion) -> Motion:
    """A closed cycle without its steady travel. The hips keep their sway, so planted feet move as on a treadmill."""
    root = motion.root - np.linspace(motion.root[0], motion.root[-1], len(motion)) * (1, 1, 0)
    return replace(motion, root=root)
