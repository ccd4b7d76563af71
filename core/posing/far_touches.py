"""Where a solve starts from, for a touch that the pose is far from meeting."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body.edits import Touch
from ..body.parts import PART_RADII, end_shares, nearest_places
from ..body.placement import support_heights
from ..body.solution import Solution
from ..body.vocabulary import both_sides
from ..editing.surfaces import part_numbers
from .figure import Figure
from .reaching import Reach

_JOINTS = both_sides("elbow", "wrist", "knee", "ankle")
_FAR = 0.22
"""In metres across the picture. The fit makes up less than this by itself, and would wrench the body for more."""
_DEEPER = 0.12
"""In metres along the line of sight. From further off, the fit would stop at the first side that it comes to."""
_MOVED = 0.01
_LONG = ("thigh", "shin", "upper_arm", "forearm")
_MEETING = 0.06
"""In metres across the picture, between the skins of two parts that it shows together."""


def _where_seen(touch: Touch, figure: Figure, to_view: np.ndarray) -> Touch:
    """A touch on a limb that names no place is where along it the picture has the two parts meet, if it does."""
    if touch.along is not None or not touch.other.endswith(_LONG):
        return touch
    numbers = part_numbers([touch.part, touch.other])
    ends = figure.capsules[numbers].reshape(4, 3) @ to_view.T * (1, 1, 0)
    places = nearest_places(ends)
    gap = np.linalg.norm(end_shares(places) @ ends) - PART_RADII[numbers].sum()
    return replace(touch, along=float(places[1])) if gap < _MEETING else touch


def brought_near(
    touch: Touch, solution: Solution, locked: frozenset[str]
) -> tuple[Solution, dict[str, np.ndarray]] | None:
    """A pose that about meets the touch, and the markers that must go with it. None if the pose is near enough."""
    motion, camera = solution.motion, solution.camera
    figure = Figure(motion, support_heights(motion)[0], np.eye(4))
    touch = _where_seen(touch, figure, camera.rotation[0])
    *across, deeper = camera.rotation[0] @ (step := figure.step_to_meet(touch))
    if not (is_far := np.hypot(*across) > _FAR) and abs(deeper) < _DEEPER:
        return None
    reached = Reach(motion, figure.resting(()), locked).touching(figure.placed(touch), step)
    moves = np.linalg.norm(reached.marks(_JOINTS) - motion.marks(_JOINTS), axis=-1)[0]
    rows = zip(_JOINTS, camera.project(reached.marks(_JOINTS))[0], moves, strict=True)
    return Solution(reached, camera), {joint: pixel for joint, pixel, move in rows if is_far and move > _MOVED}
