"""Edits laid out as arrays with a row a frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from ..body import rotations
from ..body.edits import Back, Depth, Edit, Flip, Lean, OnFloor, Pin, Straight, Touch
from ..body.frames import Frames
from ..body.parts import PART_NAMES, PART_SUPPORTS
from ..body.skeleton import BODY, ELBOWS_AND_KNEES, SPINE, mirrored_name
from ..body.surface import SUPPORT_NAMES
from ..body.vocabulary import JOINT_NAMES, SEGMENT_NAMES

HINGES = {BODY.bones[bone].group: bone for bone in ELBOWS_AND_KNEES.tolist()}
"""By limb, its elbow or knee."""
_BARELY_BENT = np.radians(0.5)
"""A limb that is quite straight gives a rig's IK no plane to bend in."""


def row_finder(numbers: np.ndarray) -> Callable[[Edit], np.ndarray]:
    """What gives the rows on which an edit holds, among rows with these frame numbers."""
    order = np.argsort(numbers, kind="stable")
    ranked = numbers[order]

    def rows_of(edit: Edit) -> np.ndarray:
        if edit.frames is None:
            return order
        return order[ranked.searchsorted(edit.frames[0]) : ranked.searchsorted(edit.frames[1], "right")]

    return rows_of


@dataclass(frozen=True)
class EditTable(Frames):
    """All but the edits of landmarks. NaN says nothing."""

    orders: np.ndarray
    """(F, K) for each of `SEGMENTS`: 1 towards the camera, −1 away, or 0."""
    sines: np.ndarray
    """(F, K) of each one's lean."""
    depths: np.ndarray
    """(F, 18)"""
    angles: np.ndarray
    """(F, B, 3) local rotation vectors."""
    floor: np.ndarray
    """(F, S) for each support: 1 on the floor, −1 let go, or 0."""
    pairs: tuple[tuple[str, str], ...]
    touching: np.ndarray
    """(F, T) for each of `pairs`."""
    sides: np.ndarray
    """(F, T, 3) unit vectors, or zero."""
    along: np.ndarray
    parts: tuple[str, ...]
    pinned: np.ndarray
    """(F, P) for each of `parts`."""
    places: np.ndarray
    """(F, P, 3)"""
    normals: np.ndarray
    """(F, P, 3) unit vectors, or zero."""

    @classmethod
    def of(cls, edits: Sequence[Edit], numbers: np.ndarray) -> EditTable:
        """For rows with these frame numbers."""
        rows_of, count = row_finder(numbers), len(numbers)
        laid = [(edit, rows) for edit in edits if len(rows := rows_of(edit))]
        pairs = tuple(dict.fromkeys((edit.part, edit.other) for edit, _ in laid if isinstance(edit, Touch)))
        parts = tuple(dict.fromkeys(edit.part for edit, _ in laid if isinstance(edit, Pin)))

        def blank(*shape: int, value: float = np.nan) -> np.ndarray:
            return np.full((count, *shape), value, bool if value is False else np.float32)

        table = cls(
            blank(len(SEGMENT_NAMES), value=0),
            blank(len(SEGMENT_NAMES)),
            blank(len(JOINT_NAMES)),
            blank(len(BODY.bones), 3),
            blank(len(SUPPORT_NAMES), value=0),
            pairs,
            blank(len(pairs), value=False),
            blank(len(pairs), 3, value=0),
            blank(len(pairs)),
            parts,
            blank(len(parts), value=False),
            blank(len(parts), 3).astype(float),
            blank(len(parts), 3, value=0),
        )
        for edit, rows in laid:
            table._enter(edit, rows)
        return table

    def _enter(self, edit: Edit, rows: np.ndarray) -> None:
        match edit:
            case Flip():
                self.orders[rows, SEGMENT_NAMES.index(edit.segment)] = 1 if edit.towards else -1
            case Lean():
                self.sines[rows, SEGMENT_NAMES.index(edit.segment)] = np.sin(np.radians(edit.degrees))
            case Depth():
                self.depths[rows, JOINT_NAMES.index(edit.joint)] = edit.depth
            case Straight():
                self.angles[rows, HINGES[edit.limb]] = _BARELY_BENT * BODY.hinge_axes[HINGES[edit.limb]]
            case Back():
                self.angles[rows[:, None], SPINE, :2] = np.radians([-edit.arch, edit.bend]) / len(SPINE)
            case OnFloor():
                self.floor[np.ix_(rows, PART_SUPPORTS[PART_NAMES.index(edit.part)])] = 1 if edit.rests else -1
            case Touch():
                cells = rows, self.pairs.index((edit.part, edit.other))
                self.touching[cells], self.along[cells] = True, np.nan if edit.along is None else edit.along
                self.sides[cells] = rotations.normalised(np.array(edit.side or (0, 0, 0), float))
            case Pin():
                cells = rows, self.parts.index(edit.part)
                self.pinned[cells], self.places[cells] = True, edit.at or np.nan
                self.normals[cells] = rotations.normalised(np.array(edit.normal or (0, 0, 0), float))

    def shapes(self) -> np.ndarray:
        """(F,) the rows on which something says how the body is shaped, beyond flips."""
        given = np.hstack([self.sines, self.depths, self.angles.reshape(len(self), -1)])
        return np.isfinite(given).any(1) | (self.floor > 0).any(1) | self.touching.any(1)

    def ordered(self, orders: np.ndarray) -> np.ndarray:
        """Depth orders (F, K) with the flips among them. A lean overrules both."""
        return np.where(self.orders, self.orders, orders) * np.isnan(self.sines)

    def resting(self, found: np.ndarray) -> np.ndarray:
        """How surely supports (F, S) rest on the floor, once these edits have had their say."""
        return np.where(self.floor, self.floor > 0, found)

    def of_pairs(self, kept: np.ndarray) -> EditTable:
        """With only these (T,) of its touches."""
        columns = {name: getattr(self, name)[:, kept] for name in ("touching", "sides", "along")}
        return replace(self, pairs=tuple(compress(self.pairs, kept)), **columns)

    def mirrored(self) -> EditTable:
        """For a table of touches and pins."""
        pairs = tuple((mirrored_name(part), mirrored_name(other)) for part, other in self.pairs)
        sides, places, normals = (each * (-1, 1, 1) for each in (self.sides, self.places, self.normals))
        parts = tuple(map(mirrored_name, self.parts))
        return replace(self, pairs=pairs, sides=sides, parts=parts, places=places, normals=normals)
