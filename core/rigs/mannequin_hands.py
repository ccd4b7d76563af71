"""Where the mannequin's finger bones lie: the canonical hand laid flat, with its knuckles centred on its line."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body import rotations
from ..body.hand_skeleton import FINGER_AXES, FINGER_BONES, HAND, HAND_LENGTH_NAMES, MEAN_HAND, from_angles
from ..body.hands import Hands
from ..body.kinematics import to_world
from .fingers.shapes import SHAPES

FINGER_NAMES = tuple(f"{bone}.{side}" for side in "LR" for bone in FINGER_BONES)
_THUMB_DOWN = 0.006  # metres: higher than a person's, so that the palm lies flat on a floor


def left_fingers(palm: float) -> tuple[np.ndarray, np.ndarray]:
    """For a palm of this length: each finger's points from the wrist (5, 4, 3), and its hinges (5, 3, 3)."""
    lengths, wxyz = MEAN_HAND.copy(), from_angles(SHAPES["flat"])
    lengths[HAND_LENGTH_NAMES.index("thumb_down")] = _THUMB_DOWN
    hands = replace(Hands.unknown(), wxyz=np.tile(wxyz, (1, 2, 1, 1)), lengths=np.tile(lengths, (1, 2, 1)))
    points = hands.points()[0, 0, 1:].reshape(5, 4, 3)
    points[1:, :, 1:] -= points[1:, 0, 1:].mean(0)
    turns = to_world(rotations.to_matrix(np.vstack([rotations.IDENTITY_WXYZ, wxyz])), HAND.parents)[1:]
    return points * palm / lengths[0], rotations.apply(turns.reshape(5, 3, 3, 3), FINGER_AXES[:, None, 0])
