"""Putting a solved pose where the character stands."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np

from ..body import rotations
from ..body.motion import Motion
from ..body.placement import UP, lowest_height, moved, shifted
from ..body.skeleton import BODY, SIDES
from ..body.solution import Solution
from ..body.surface import SUPPORT_POINTS
from ..body.vocabulary import both_sides
from ..fit.parameters import Limits, Scene
from ..fit.problem import fit
from ..fit.terms.point_target import PointTarget
from ..fit.terms.pose_prior import PosePrior
from ..rigs.retarget.contacts import Contacts, gap_to_floor, met_on_rig, skin_heights
from ..rigs.retarget.flesh import Flesh
from .figure import RESTS_WITHIN

Footing = Literal["FLOOR", "HIPS", "FEET"]

_ANKLES = both_sides("ankle")
_PLANTED_WITHIN = 0.08
"""In metres over the lower ankle."""
_SOLE = ("ankle", "heel", "toe", "big_toe", "small_toe")
_LEGS_GIVE = PosePrior((1.0,) * len(BODY.bones), spreads={"root": 0.1})
"""The legs bend before the hips move."""
_HELD_WITHIN = 0.001
"""In metres."""
_NOT_ENDS = frozenset(bone.name for bone in BODY.bones if bone.kind not in ("hand", "foot", "toe"))
_LEVEL_ENOUGH = 0.004
"""In metres, between the skin at the supports."""
_LEVER = 0.2
"""In metres. Supports that are closer together than this, like the feet of someone standing, hardly tilt the body."""


def turn_to_face(solution: Solution, towards_viewer: np.ndarray) -> float:
    """The turn about Z after which a viewer in this direction from the character sees it as the picture does."""
    camera = solution.camera
    right, _, sight = camera.rotation[0]
    if camera.nominal_depth is None:
        sight = rotations.normalised(camera.view(solution.motion.root[:, None])[0, 0]) @ camera.rotation[0]
    # A camera that looks straight down has no level direction but that of its picture's sides.
    x, y, _ = -sight if abs(sight[2]) < 0.99 else np.cross(right, (0, 0, 1))
    return float(np.arctan2(towards_viewer[1], towards_viewer[0]) - np.arctan2(y, x))


def stage(solution: Solution, current: Motion, turn: float, support: Footing) -> Solution:
    """The solution with the proportions of `current` and at its place, turned about Z. The camera goes with it."""
    turned = moved(replace(solution, motion=replace(solution.motion, lengths=current.lengths)), rotations.about_z(turn))
    motion = turned.motion
    shift = current.root[0] - motion.root[0]
    planted = _planted(motion, current) if support == "FEET" else []
    if planted:
        shift = (current.joints(_ANKLES) - motion.joints(_ANKLES))[0, planted].mean(0)
    elif support == "FLOOR":
        shift[2] = -lowest_height(motion)[0]
    staged = shifted(turned, shift)
    return replace(staged, motion=_keep_feet(staged.motion, current, planted)) if planted else staged


def settled(staged: Solution, contacts: Contacts, flesh: Flesh, locked: frozenset[str]) -> Solution:
    """Body and camera tilted and lowered as one, until the rig's skin has these contacts.

    Only hands and feet turn. Bending limbs to the floor would take them off their markers.
    """
    resting = contacts.heights[0] < RESTS_WITHIN
    heights, places = skin_heights(staged.motion, flesh)[0, resting], staged.motion.joints(SUPPORT_POINTS)[0, resting]
    middle = places.mean(0) * (1, 1, 0)
    levers = (places - middle)[:, :2]
    slope = np.linalg.solve(levers.T @ levers + _LEVER**2 * np.eye(2), levers.T @ heights)
    tilt = rotations.swing(np.append(-slope, 1), UP)
    tilted = moved(staged, tilt, middle - tilt @ middle)
    if np.ptp(skin_heights(tilted.motion, flesh)[0, resting]) > _LEVEL_ENOUGH:
        turned = met_on_rig(tilted.motion, contacts, flesh, locked=locked | _NOT_ENDS)
        tilted = replace(tilted, motion=replace(tilted.motion, wxyz=turned.wxyz))
    return shifted(tilted, -gap_to_floor(tilted.motion, flesh)[:, None] * UP)


def _planted(motion: Motion, current: Motion) -> list[int]:
    """The feet that are down in both poses, or else the new pose's lower one."""
    heights = np.concatenate([pose.joints(_ANKLES)[..., 2] for pose in (motion, current)])
    down = (heights < heights.min(1, keepdims=True) + _PLANTED_WITHIN).all(0)
    return np.flatnonzero(down).tolist() or [int(heights[0].argmin())]


def _keep_feet(motion: Motion, current: Motion, feet: list[int]) -> Motion:
    """Bend the legs, and move the hips if they must, until these feet are just as they are in `current`."""
    names = tuple(f"{SIDES[foot]}_{point}" for foot in feet for point in _SOLE)
    held = PointTarget(names, current.joints(names), np.full((1, len(names), 3), 1 / _HELD_WITHIN))
    return fit(Scene(motion), [held, _LEGS_GIVE], Limits(locked=frozenset({"hips"}), iterations=8)).scene.motion
