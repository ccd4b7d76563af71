"""The repairs that a clip's edits call for. Each is named after its edits, so that only new ones are solved."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..body.edits import Edit
from ..body.landmarks import Landmarks
from ..body.solution import Hints, Solution
from ..editing.markers import as_edited
from ..io.edits_file import to_text
from ..lifting import solve
from ..rigs.keys.offsets import fade, turn_between, turned
from .clip import Clip, Repair, Track
from .edit_list import frames_of, on_frame

_REACH = 12


def solved_clip(landmarks: Landmarks, solution: Solution, numbers: np.ndarray, hints: Hints) -> Clip:
    errors = np.zeros(len(solution)) if solution.uncertainty is None else solution.uncertainty.max(1)
    return Clip(Track(landmarks, solution, (errors / 0.3).clip(0, 1)), numbers, hints)


def _stretches(clip: Clip, edits: Sequence[Edit]) -> list[tuple[slice, tuple[Edit, ...]]]:
    found: list[tuple[slice, tuple[Edit, ...]]] = []
    for edit in sorted(edits, key=frames_of):
        first, last = np.searchsorted(clip.numbers, frames_of(edit)).tolist()
        rows, own = slice(max(first - _REACH, 0), min(last + _REACH + 1, len(clip.numbers))), (edit,)
        if found and rows.start < found[-1][0].stop:
            before, others = found.pop()
            found.append((slice(before.start, max(before.stop, rows.stop)), (*others, edit)))
        else:
            found.append((rows, own))
    return found


def _repair(clip: Clip, rows: slice, edits: tuple[Edit, ...]) -> Repair:
    track, numbers = clip.track[rows], clip.numbers[rows]
    motion, ends = (
        track.solution.motion,
        np.searchsorted(numbers, sorted({end for edit in edits for end in frames_of(edit)})),
    )
    turns = np.zeros((len(ends), *motion.wxyz.shape[1:-1], 3))
    for turn, row in zip(turns, ends.clip(max=len(numbers) - 1), strict=True):
        start, own = track.solution[row], on_frame(edits, numbers[row])
        hints = Hints(
            start=start.motion, camera=start.camera, lengths=start.motion.lengths[0], edits=own, on_floor=False
        )
        turn[:] = turn_between(start.motion.wxyz, solve(replace(track.landmarks[row], fps=None), hints).motion.wxyz)[0]
    at = np.arange(len(numbers))
    offsets = np.apply_along_axis(lambda values: np.interp(at, ends, values), 0, turns)
    share = fade(at - at.clip(ends[0], ends[-1]), _REACH)
    solution = replace(track.solution, motion=replace(motion, wxyz=turned(motion.wxyz, share[:, None, None] * offsets)))
    return Repair(rows.start, Track(as_edited(track.landmarks, edits, numbers), solution, track.doubt))


def repairs_for(clip: Clip, edits: Sequence[Edit], known: Mapping[str, Repair]) -> dict[str, Repair]:
    repairs = {}
    for rows, own in _stretches(clip, edits):
        name = hashlib.blake2b(to_text(own).encode(), digest_size=12).hexdigest()
        repairs[name] = known.get(name) or _repair(clip, rows, own)
    return repairs
