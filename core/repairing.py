"""Carries a clip's edits into the frames near them, and leaves all the others exactly as they are."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np

from .body import rotations
from .body.edits import Edit, MarkerAt, Pin, Swap, Touch
from .body.landmarks import Landmarks
from .body.parts import PARTS
from .body.solution import Hints, Solution
from .editing.faults import FADE, LONGEST
from .editing.markers import limb_of
from .editing.mending import mended
from .editing.surfaces import meeting, sides_of
from .editing.table import EditTable, row_finder
from .hands.solve import given_hands
from .methods.network.revising import revised

_MARGIN, _JOIN = 0.45, 0.3
"""In seconds: what is solved beyond the frames that an edit reaches, and the last of that, in which it is let go."""
_SAMPLES = 100
_PIECE, _CONTEXT = 2.0, 1.0
"""In seconds. Pieces that overlap by this much agree where they meet."""


@dataclass(frozen=True)
class Stretch:
    """Rows of one shot that are solved again together, and the edits that call for it."""

    start: int
    stop: int
    edits: tuple[Edit, ...]
    before: int = 0
    after: int = 0
    """Where a long chain of edits is solved in pieces, the rows of its neighbours that are solved with it."""

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)


class Repairs:
    """For a clip that was solved without edits. The work for an edit does not depend on the clip's length."""

    def __init__(
        self,
        solution: Solution,
        landmarks: Landmarks,
        numbers: np.ndarray | None = None,
        as_solved: Callable[[Landmarks], Landmarks] = lambda seen: seen,
    ) -> None:
        """`numbers` are the rows' frames as the edits count them, by default the landmarks' own.

        `as_solved` leads from the picture that has the landmarks and markers to that of the solution's camera.
        """
        assert landmarks.fps
        self._as_solved = as_solved
        self.solution, self.landmarks, self.fps = solution, landmarks, landmarks.fps
        self.numbers = landmarks.frames if numbers is None else numbers
        self._rows_of = row_finder(self.numbers)
        cuts = () if solution.shots is None else np.flatnonzero(np.diff(solution.shots)) + 1
        self._cuts = np.array([0, *cuts, len(landmarks)])
        self._reaches: dict[Edit, list[tuple[int, int]]] = {}

    def _shot(self, row: int) -> tuple[int, int]:
        after = self._cuts.searchsorted(row, "right")
        return int(self._cuts[after - 1]), int(self._cuts[after])

    def _widened(self, start: int, stop: int, seconds: float) -> tuple[int, int]:
        (first, end), rows = self._shot(start), int(seconds * self.fps)
        return max(start - rows, first), min(stop + rows, end)

    def _from_row(self, edits: Sequence[Edit], start: int) -> list[Edit]:
        """With frames that count rows from this one."""
        laid = [(edit, rows) for edit in edits if len(rows := self._rows_of(edit))]
        return [replace(edit, frames=(rows.min() - start, rows.max() - start)) for edit, rows in laid]

    def _mended(self, edits: Sequence[Edit], start: int, stop: int) -> tuple[Landmarks, np.ndarray, int]:
        """The landmarks far around these rows, the rows that the edits reach among them, and their first row."""
        first, end = self._widened(start, stop, LONGEST)
        return *mended(self.landmarks[first:end], self._from_row(edits, first)), first

    def _reach(self, edit: Edit) -> list[tuple[int, int]]:
        """The rows to solve, in each shot that it holds in."""
        rows, reaches = self._rows_of(edit), []
        for part in np.split(rows, np.searchsorted(rows, self._cuts[1:-1])):
            if len(part):
                start, stop = self._widened(int(part[0]), int(part[-1]) + 1, FADE)
                if isinstance(edit, MarkerAt | Swap):
                    _, is_reached, first = self._mended([edit], int(part[0]), int(part[-1]) + 1)
                    reached = first + np.flatnonzero(is_reached)
                    start, stop = min(start, int(reached[0])), max(stop, int(reached[-1]) + 1)
                reaches.append(self._widened(start, stop, _MARGIN))
        return reaches

    def stretches(self, edits: Sequence[Edit]) -> list[Stretch]:
        """In order, and apart from each other."""
        self._reaches = {edit: self._reaches.get(edit) or self._reach(edit) for edit in edits}
        groups: list[tuple[int, int, list[int]]] = []
        for start, stop, number in sorted((*rows, n) for n, edit in enumerate(edits) for rows in self._reaches[edit]):
            if groups and start < groups[-1][1]:
                groups[-1] = groups[-1][0], max(stop, groups[-1][1]), [*groups[-1][2], number]
            else:
                groups.append((start, stop, [number]))
        return [
            piece
            for start, stop, numbers in groups
            for piece in self._pieces(start, stop, [edits[n] for n in sorted(numbers)])
        ]

    def _pieces(self, start: int, stop: int, edits: list[Edit]) -> Iterator[Stretch]:
        """Cut at the same rows whatever the edits are, so that a new edit changes only the pieces near it."""
        size, context = math.ceil(_PIECE * self.fps), int(_CONTEXT * self.fps)
        if stop - start <= 2 * (size + context):
            yield Stretch(start, stop, tuple(edits))
            return
        margin, cuts = int(_MARGIN * self.fps), range((start + context) // size * size + size, stop - context, size)
        for first, end in pairwise([start, *cuts, stop]):
            low, high = max(first - context, start), min(end + context, stop)
            near = (
                edit for edit in edits if any(a + margin < high and low < b - margin for a, b in self._reaches[edit])
            )
            yield Stretch(first, end, tuple(near), first - low, high - end)

    def landmarks_of(self, stretch: Stretch) -> Landmarks:
        """Its rows as they are once mended. They may have more columns than the clip's."""
        landmarks, _, first = self._mended(stretch.edits, stretch.start, stretch.stop)
        return landmarks[stretch.start - first : stretch.stop - first]

    def solved(self, stretch: Stretch) -> Solution:
        """Its rows, which join those before and after without a step."""
        wide = Stretch(stretch.start - stretch.before, stretch.stop + stretch.after, stretch.edits)
        last, numbers = self.solution[wide.rows], self.numbers[wide.rows]
        after = self._as_solved(self.landmarks_of(wide))
        body, edits = after.body(), list(map(self._with_place, wide.edits))
        placed, rows_of = np.zeros(body.weights.shape, bool), row_finder(numbers)
        for edit in edits:
            if isinstance(edit, MarkerAt) and edit.marker in body.names:
                placed[rows_of(edit), body.names.index(edit.marker)] = edit.at is not None
        before = self._as_solved(self.landmarks[wide.rows].named(after.names))
        found = revised(last, before.body(), body, placed, EditTable.of(edits, numbers))
        if last.motion.hands is not None and _arms_differ(before, after):
            hints = Hints(edits=tuple(self._from_row(edits, wide.start)))
            found = given_hands(found, replace(after, frames=np.arange(len(after))), hints)
        return _joined(last, found, self._shares(wide))[stretch.before : len(last) - stretch.after]

    def _with_place(self, edit: Edit) -> Edit:
        """A part that is held over some frames keeps to its usual place among them."""
        rows = self._rows_of(edit)
        motion = self.solution.motion[rows[:: max(len(rows) // _SAMPLES, 1)]]
        if isinstance(edit, Pin) and not edit.at:
            return replace(edit, at=tuple(np.median(motion.joints((f"{edit.part}_midway",))[:, 0], 0)))
        if isinstance(edit, Touch) and not edit.side and len(rows) > 1 and not any(PARTS[edit.other].side):
            found = meeting(motion, pairs := [(edit.part, edit.other)])
            side = np.median(sides_of(motion, pairs, found.between)[:, 0], 0)
            return replace(edit, side=tuple(side), along=float(np.median(found.along)))
        return edit

    def _shares(self, stretch: Stretch) -> np.ndarray:
        """(T,) from 0 at an end that has frames beyond it, to 1."""
        rows, (first, end) = np.arange(stretch.start, stretch.stop), self._shot(stretch.start)
        since = rows + 1 - (stretch.start if stretch.start > first else -np.inf)
        until = (stretch.stop if stretch.stop < end else np.inf) - rows
        return np.sin(np.pi / 2 * np.minimum(np.minimum(since, until) / (_JOIN * self.fps), 1)) ** 2

    def repaired(self, edits: Sequence[Edit]) -> Solution:
        """The whole clip."""
        parts, done = [], 0
        for stretch in self.stretches(edits):
            parts += [self.solution[done : stretch.start], self.solved(stretch)]
            done = stretch.stop
        return Solution.concatenate([*parts, self.solution[done:]])


def _arms_differ(before: Landmarks, after: Landmarks) -> bool:
    is_changed = (before.points != after.points).any((0, 2))
    return any(limb_of(name).endswith("arm") for name in compress(after.names, is_changed))


def _joined(last: Solution, found: Solution, shares: np.ndarray) -> Solution:
    old, new = last.motion, found.motion
    root = old.root + shares[:, None] * (new.root - old.root)
    motion = replace(new, root=root, wxyz=rotations.slerp(old.wxyz, new.wxyz, shares[:, None]))
    if old.hands is not None and new.hands is not None:
        fingers = rotations.slerp(old.hands.wxyz, new.hands.wxyz, (shares[:, None] * new.hands.known)[..., None])
        motion = replace(motion, hands=replace(old.hands, wxyz=fingers))
    if last.contacts is None or found.contacts is None:
        return replace(found, motion=motion)
    return replace(found, motion=motion, contacts=np.where(shares[:, None] < 1, last.contacts, found.contacts))
