"""Where the fit starts from when someone who was read as standing is said to sit on the floor.

From straight legs, small steps would as soon take them backwards, into a kneel or on to the belly.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.kinematics import body_points
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.skeleton import BODY, STATURE
from ...body.surface import SUPPORT_POINTS, support_columns
from ...editing.sitting import knee_bends, with_thighs_forward
from ...editing.table import EditTable
from .refining import Guess

_SEAT = support_columns("seat")
_TOES = support_columns("toe", "toe_tip")
_FROM_KNEES = BODY.of_kind("shin", "foot", "toe")
_STANDING = 0.52
"""In metres, of the seat over the lowest part. From lower down, the legs are folded already."""
_UPRIGHT = np.cos(np.radians(50))
"""A pelvis that is tipped further is on its way to lying."""
_MOST_RAISED = np.radians(45)
"""Of a thigh over the level."""


def _sits_down(table: EditTable, motion: Motion, up: np.ndarray) -> np.ndarray:
    """(F,) the rows whose seat is to be on the floor and is far above it. `up` (F, 3) is in the motion's space."""
    if not (is_said := (table.floor[:, _SEAT] > 0).all(1)).any():
        return is_said
    heights = rotations.dot(motion.joints(SUPPORT_POINTS), up[:, None])
    is_high = heights[:, _SEAT].min(1) - heights.min(1) > _STANDING * (motion.lengths @ STATURE)
    return is_said & is_high & (rotations.dot(motion.world_rotations()[:, 0, :, 2], up) > _UPRIGHT)


def seated(guess: Guess, landmarks: Landmarks, edits: EditTable, locked: frozenset[str]) -> tuple[Guess, Landmarks]:
    """The guess with its legs in front, on their heels. The landmarks that had them standing are left out."""
    if not (rows := _sits_down(edits, guess.motion, guess.up)).any():
        return guess, landmarks
    resting, weights = guess.resting.copy(), landmarks.weights.copy()
    resting[np.ix_(rows, np.array(_TOES))] = 0
    weights[np.ix_(rows, np.isin(body_points(landmarks.names).bones, _FROM_KNEES))] = 0
    # Thighs that rise by half of their knees' bend bring the feet level with the seat.
    raised = (knee_bends(guess.motion) / 2).clip(0, _MOST_RAISED)
    motion = with_thighs_forward(guess.motion, guess.up, raised, np.column_stack([rows, rows]), locked)
    return replace(guess, motion=motion, resting=resting), replace(landmarks, weights=weights)
