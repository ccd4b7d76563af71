"""Hands that no picture shows: named shapes, more or less curl and spread, and the flat hand that carries weight."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body.hand_skeleton import ANGLE_LIMITS, ANGLE_NAMES, RELAXED_ANGLES, from_angles, to_angles
from ...body.hands import Hands
from ...body.motion import Motion
from ...body.skeleton import ARMS, STATURE
from ..retarget.rig_body import RigBody

# In degrees, as `ANGLE_NAMES`: the thumb, then each finger's curl, spread and twist, and its two further curls.
_FOLDED = (*(85, 2, 0, 100, 60), *(88, 0, 0, 100, 60), *(88, -2, 0, 100, 60), *(88, -5, 0, 95, 60))
_SHAPES = {
    "flat": (-5, 21, 0, 0, 0, 0, *(0, -4, 0, 0, 0), *(0, 0, 0, 0, 0), *(0, 4, 0, 0, 0), *(0, 9, 0, 0, 0)),
    "fist": (7, -16, 0, 56, 0, 55, *_FOLDED),
    "point": (3, -11, 0, 64, 0, 60, *(3, -2, 0, 3, 2), *_FOLDED[5:]),
    "grip": (-8, -18, 0, 43, 0, 44, *(45, 0, 0, 70, 40), *(52, 0, 0, 72, 42), *(56, 0, 0, 72, 42), *(58, 0, 0, 65, 40)),
    "pinch": (29, -11, 0, 3, 0, 7, *(50, 0, 0, 35, 18), *(55, 2, 0, 70, 35), *(60, 2, 0, 80, 45), *(62, 3, 0, 80, 45)),
    "ok": (10, -12, 0, 27, 0, 37, *(40, -3, 0, 60, 35), *(15, 0, 0, 18, 8), *(5, 9, 0, 12, 6), *(-3, 20, 0, 8, 5)),
    "v": (26, 0, 0, 49, 0, 51, *(0, -15, 0, 0, 0), *(0, 10, 0, 0, 0), *(72, 0, 0, 100, 50), *(75, -5, 0, 95, 50)),
}
SHAPES = {"relaxed": RELAXED_ANGLES} | {name: np.radians(angles) for name, angles in _SHAPES.items()}

_FAN = {"thumb_1_curl": -25, "index_1_spread": -14, "ring_1_spread": 11, "pinky_1_spread": 22}
"""In degrees, what the widest spread adds."""
_FANNED = np.radians([_FAN.get(name, 0) for name in ANGLE_NAMES])
_KNUCKLE_CURLS = np.array([ANGLE_NAMES.index(name.partition("_")[0] + "_1_curl") for name in ANGLE_NAMES])
_IS_SPREAD = np.array([name.endswith("spread") and not name.startswith("thumb") for name in ANGLE_NAMES])
_ON_FLOOR = (0.06, 0.11)
"""In metres: the height of the middle of a palm that rests on the floor, and of one that is clear of it."""
_FACE_DOWN = np.cos(np.radians((55, 30)))
"""A palm that is tipped by the first angle rests on its side or its knuckles, and by the second on its face."""
_PALM_MIDDLE = np.array([[0.05, 0, 0], [-0.05, 0, 0]])


def adjusted(angles: np.ndarray, curl: float, spread: float) -> np.ndarray:
    """Curl runs from −1, a flat hand, to 1, a fist; spread from −1, fingers together, to 1, wide apart."""
    angles = angles + abs(curl) * (SHAPES["fist" if curl > 0 else "flat"] - angles)
    if spread < 0:
        closed = np.where(_IS_SPREAD, -0.15 * _FANNED, angles - 0.5 * _FANNED * (angles < SHAPES["grip"]))
        return (angles - spread * (closed - angles)).clip(*ANGLE_LIMITS)
    # Knuckles that are bent cannot spread.
    room = np.cos(angles[..., _KNUCKLE_CURLS].clip(0, np.pi / 2))
    return (angles + spread * room * _FANNED).clip(*ANGLE_LIMITS)


def shaped(hands: Hands, side: int, angles: np.ndarray) -> Hands:
    """With these angles (26,) for one side, which is then known."""
    wxyz, known = hands.wxyz.copy(), hands.known.copy()
    wxyz[:, side], known[:, side] = from_angles(angles), True
    return replace(hands, wxyz=wxyz, known=known)


def weight_on_palms(motion: Motion, figure: RigBody) -> np.ndarray:
    """(F, 2) from 0 to 1, how plainly each palm lies on the floor: on the motion's own body, or else on the rig's."""
    up = motion.world_rotations()[:, ARMS[:, 2], 2]
    if not (faces_down := np.interp(up[..., 2], _FACE_DOWN, (0, 1))).any():
        return faces_down
    on_rig = figure.pose(motion)[1][ARMS[:, 2], :, 2].T / figure.scale(motion.lengths)[:, None]
    wrists = np.array([motion.bone_heads()[:, ARMS[:, 2], 2], on_rig]) / (motion.lengths @ STATURE)[:, None]
    # Stairs may lead under the floor, with the hands hanging free.
    heights = np.abs(wrists + (up * _PALM_MIDDLE).sum(-1)).min(0)
    return faces_down * np.interp(heights, _ON_FLOOR, (1, 0))


def flattened(hands: Hands, weight: np.ndarray) -> Hands:
    """Each hand laid flat by its share (F, 2). The fingers keep their spread."""
    if not weight.any():
        return hands
    angles = to_angles(hands.wxyz)
    flat = np.where(_IS_SPREAD, angles, SHAPES["flat"])
    return replace(hands, wxyz=from_angles(angles + weight[..., None] * (flat - angles)))
