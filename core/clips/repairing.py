"""The repairs that a clip's edits call for. Each is named after its rows and edits, so only new ones are solved."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from ..body.edits import Edit
from ..body.landmarks import Landmarks
from ..body.solution import Solution
from ..editing.checking import unmet
from ..editing.doubt import doubt
from ..io.calibration import MeasuredCamera
from ..io.edits_file import to_text
from ..repairing import Repairs, Stretch
from ..views.lenses import straightened, undistorted
from .clip import Clip, Repair, Track
from .edit_list import holds


def _track(landmarks: Landmarks, solution: Solution, lens: MeasuredCamera | None) -> Track:
    return Track(landmarks, solution, doubt(solution, undistorted(landmarks, lens)))


def solved_clip(
    landmarks: Landmarks, solution: Solution, numbers: np.ndarray, lens: MeasuredCamera | None = None
) -> Clip:
    return Clip(_track(landmarks, solution, lens), numbers, lens)


@lru_cache(maxsize=1)
def _solver(clip: Clip) -> Repairs:
    """It is kept, since it remembers how far each edit reaches."""
    return Repairs(clip.track.solution, clip.track.landmarks, clip.numbers, partial(undistorted, camera=clip.lens))


def _name(stretch: Stretch) -> str:
    text = f"{stretch.start} {stretch.stop} {stretch.before} {stretch.after} {to_text(stretch.edits)}"
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def repairs_for(clip: Clip, edits: Sequence[Edit], known: Mapping[str, Repair]) -> dict[str, Repair]:
    solver = _solver(clip)
    return {
        name: known.get(name)
        or Repair(stretch.start, _track(solver.landmarks_of(stretch), solver.solved(stretch), clip.lens))
        for stretch in solver.stretches(edits)
        for name in [_name(stretch)]
    }


def unmet_in(clip: Clip, repairs: Iterable[Repair], edits: Sequence[Edit]) -> list[Edit]:
    """Those of the edits that one of these repairs does not meet."""
    missed, edits = [], straightened(edits, clip.lens)
    for repair in repairs:
        numbers = clip.numbers[repair.start : repair.stop]
        missed += unmet(
            repair.track.solution, [edit for edit in edits if holds(edit, numbers[0], numbers[-1])], numbers
        )
    return [*dict.fromkeys(missed)]
