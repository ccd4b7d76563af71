"""Meets the pins of stills, which name places in a world that only the first solve makes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..body.placement import moved, support_heights
from ..body.solution import Solution
from ..body.surface import RADII
from ..fit.parameters import Limits, Scene
from ..fit.problem import fit
from ..fit.terms.collision import Collision
from ..fit.terms.flat import Flat
from ..fit.terms.floor import Floor
from .table import EditTable
from .terms import HOLDING, floor_terms, pin_terms, shape_terms, step_to_pins, touch_terms

_TOUCHING = 0.015
"""In metres over the floor."""
_LIMITS = Limits(iterations=16, enough=0.01)


def on_pins(solution: Solution, table: EditTable, locked: frozenset[str] = frozenset()) -> Solution:
    """Stills with their pinned parts in place, their other edits kept, and their feet still on the floor."""
    if not len(rows := np.flatnonzero(table.pinned.any(1))):
        return solution
    solution = moved(solution, np.eye(3), step_to_pins(table, solution.motion))
    start, table = solution.motion[rows], table[rows]
    resting, radii = table.resting(support_heights(start) < _TOUCHING), start.lengths @ RADII
    terms = [HOLDING, Collision(), Floor(resting, radii), Flat(resting), *floor_terms(table, radii)]
    terms += shape_terms(table) + touch_terms(table, start) + pin_terms(table, start)
    found = fit(Scene(start, (solution.camera[rows],)), terms, replace(_LIMITS, locked=locked)).scene.motion
    root, wxyz = solution.motion.root.copy(), solution.motion.wxyz.copy()
    root[rows], wxyz[rows] = found.root, found.wxyz
    return replace(solution, motion=replace(solution.motion, root=root, wxyz=wxyz))
