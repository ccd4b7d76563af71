"""Which edits a result does not meet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..body import rotations
from ..body.edits import Back, Depth, Edit, Flip, Lean, MarkerAt, OnFloor, Pin, Straight, Touch, described
from ..body.motion import Motion
from ..body.parts import PART_NAMES, PART_SUPPORTS
from ..body.placement import support_heights
from ..body.skeleton import SPINE
from ..body.solution import Solution
from ..body.vocabulary import JOINT_NAMES, LANDMARK_NAMES, SEGMENT_NAMES, SEGMENTS
from ..errors import InputError
from ..fit.terms.depth_order import segment_sines
from .surfaces import meeting
from .table import HINGES, EditTable, row_finder
from .terms import middles, pin_targets

_MET, _MARKER_MET = 0.025, 0.1
"""In metres. A marker is evidence, and may be a little off."""
_NAMED = 5
_TURN_MET = 6.0
"""In degrees."""


def back_of(motion: Motion) -> np.ndarray:
    """(F, 2) the arch and bend that `Back` speaks of, in degrees."""
    return np.degrees(rotations.to_rotvec(motion.wxyz[:, SPINE]).sum(1)[:, :2]) * (-1, 1)


@dataclass(frozen=True)
class _Measures:
    solution: Solution

    @cached_property
    def joints(self) -> np.ndarray:
        return self.solution.joints_in_view()

    def is_met(self, edit: Edit, rows: np.ndarray) -> np.ndarray | bool:
        match edit:
            case Depth():
                return (
                    abs(self.joints[rows, JOINT_NAMES.index(edit.joint), 2] - self.joints[rows, 0, 2] - edit.depth)
                    < _MET
                )
            case Flip():
                return (segment_sines(self.joints[rows])[:, SEGMENT_NAMES.index(edit.segment)] > 0) == edit.towards
            case Lean():
                start, end = (self.joints[rows, JOINT_NAMES.index(name)] for name in SEGMENTS[edit.segment])
                return abs(np.degrees(np.arcsin(rotations.normalised(start - end)[:, 2])) - edit.degrees) < _TURN_MET
        return self._is_met_by(edit, self.solution[rows])

    @staticmethod
    def _is_met_by(edit: Edit, solution: Solution) -> np.ndarray | bool:
        motion, camera = solution.motion, solution.camera
        match edit:
            case MarkerAt() if edit.at and edit.marker in LANDMARK_NAMES:
                pixels = rotations.norm(camera.project(motion.marks((edit.marker,)))[:, 0] - edit.at)
                return pixels * camera.view(motion.root[:, None])[:, 0, 2] / camera.focal < _MARKER_MET
            case Straight():
                return np.degrees(rotations.norm(rotations.to_rotvec(motion.wxyz[:, HINGES[edit.limb]]))) < _TURN_MET
            case Back():
                return abs(back_of(motion) - (edit.arch, edit.bend)) < _TURN_MET
            case Touch():
                return abs(meeting(motion, [(edit.part, edit.other)]).gaps) < _MET
            case OnFloor(rests=True):
                return support_heights(motion)[:, PART_SUPPORTS[PART_NAMES.index(edit.part)]] < _MET
            case Pin():
                table = EditTable.of([edit], np.full(len(motion), edit.frames[0] if edit.frames else 0))
                return rotations.norm(pin_targets(table, motion) - middles(table, motion)) < _MET
        return True


def check_frames(edits: Sequence[Edit], numbers: np.ndarray) -> None:
    """Refuses an edit that names a frame for which there is no row."""
    rows_of, first, last = row_finder(numbers), numbers.min(), numbers.max()
    for edit in edits:
        if edit.frames and not (first <= edit.frames[0] and edit.frames[1] <= last):
            raise InputError(f'the edit "{described(edit)}" is outside the frames, which run from {first} to {last}')
        if not len(rows_of(edit)):
            raise InputError(f'the edit "{described(edit)}" names no frame that has a pose')


def unmet_note(solution: Solution, edits: Sequence[Edit], numbers: np.ndarray) -> tuple[str, ...]:
    """A line that names the edits that could not be met, if there are any."""
    missed = unmet(solution, edits, numbers)
    named = "; ".join(map(described, missed[:_NAMED])) + f"; and {len(missed) - _NAMED:,} more" * (len(missed) > _NAMED)
    return (f"the nearest pose is given, since these edits could not be met: {named}",) * bool(missed)


def unmet(solution: Solution, edits: Sequence[Edit], numbers: np.ndarray | None = None) -> list[Edit]:
    """`numbers` are the rows' frame numbers, which edits that have frames need."""
    rows_of, measures = row_finder(np.zeros(len(solution)) if numbers is None else numbers), _Measures(solution)
    return [edit for edit in edits if len(rows := rows_of(edit)) and not np.all(measures.is_met(edit, rows))]
