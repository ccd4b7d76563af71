"""Naming the edits that a rig's pose does not meet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..body.edits import Edit, OnFloor, Pin, Touch
from ..body.motion import Motion
from ..body.parts import PART_NAMES, PART_SUPPORTS
from ..body.solution import Solution
from ..editing.checking import unmet
from ..editing.table import EditTable
from ..rigs.retarget.contacts import skin_heights, widest_gap
from ..rigs.retarget.flesh import Flesh
from .guide import sentence

_NOTICED = 0.025
"""In metres, between skins."""


def _gap(edit: Touch | Pin | OnFloor, taken: Motion, flesh: Flesh) -> float:
    if isinstance(edit, OnFloor):
        return edit.rests * float(skin_heights(taken, flesh)[0, PART_SUPPORTS[PART_NAMES.index(edit.part)]].min())
    return widest_gap(taken, EditTable.of([edit], np.zeros(1)), flesh)


def complaints(edits: Sequence[Edit], solution: Solution, taken: Motion, flesh: Flesh) -> list[str]:
    """`taken` is the pose that the rig took. What speaks of the picture is checked on the solution."""
    gaps = {edit: _gap(edit, taken, flesh) for edit in edits if isinstance(edit, Touch | Pin | OnFloor)}
    missed = [f"{sentence(str(edit))}: {100 * gap:.0f} cm off" for edit, gap in gaps.items() if gap > _NOTICED]
    others = [edit for edit in edits if edit not in gaps]
    return missed + [f"{sentence(str(edit))}: not quite reached" for edit in unmet(solution, others)]
