"""An armature, or a motion capture skeleton, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError

MAX_BONES = 5000
MAX_DEPTH = 200


@dataclass(frozen=True, eq=False)
class RestRig:
    """The rest pose, in the armature's own space and units. Parents come before their children."""

    names: tuple[str, ...]
    parents: np.ndarray
    """(B,) −1 for none."""
    matrices: np.ndarray
    """(B, 4, 4) each bone's axes and head."""
    tails: np.ndarray
    """(B, 3) only a hint: importers make them up."""
    deforms: np.ndarray | None = None
    """(B,) the bones that move a mesh, where that is known."""

    def __post_init__(self) -> None:
        depths = [0] * (len(self.names) + 1)
        for bone, parent in enumerate(self.parents.tolist()):
            depths[bone] = depths[parent] + 1
        if len(self.names) > MAX_BONES or max(depths) > MAX_DEPTH:
            raise InputError(f"the skeleton is over the limit of {MAX_BONES} bones, or of {MAX_DEPTH} in one chain")

    @classmethod
    def from_joints(cls, names: list[str], parents: np.ndarray, heads: np.ndarray, tails: np.ndarray) -> RestRig:
        """A skeleton whose bones all have the armature's axes."""
        return cls(tuple(names), parents, transforms(np.eye(3), heads), tails)

    @property
    def heads(self) -> np.ndarray:
        return self.matrices[:, :3, 3]

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for bone, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                children[parent].append(bone)
        return children

    def deforms_mesh(self, bone: int) -> bool:
        return self.deforms is None or bool(self.deforms[bone])

    def lineage(self, bone: int) -> list[int]:
        """The bone, then its ancestors."""
        bones = []
        while bone >= 0:
            bones.append(bone)
            bone = int(self.parents[bone])
        return bones

    def chain(self, first: int, last: int) -> list[int]:
        """The bones from `first` down to `last`; just those two if one does not hang from the other."""
        lineage = self.lineage(last)
        if first in lineage:
            return lineage[: lineage.index(first) + 1][::-1]
        return [bone for bone in (first, last) if bone >= 0]

    def descendants(self, bone: int) -> list[int]:
        """Everything that hangs from the bone, parents first."""
        bones = list(self.children[bone])
        for each in bones:
            bones.extend(self.children[each])
        return bones

    def common_ancestor(self, *bones: int) -> int:
        """The lowest bone that is, or carries, all of these; −1 for none."""
        shared = set.intersection(*(set(self.lineage(bone)) for bone in bones))
        return max(shared, default=-1)


@dataclass(frozen=True, eq=False)
class RigClip:
    """A skeleton in motion."""

    rig: RestRig
    poses: np.ndarray
    """(F, B, 4, 4) each bone's axes and head, in the space of the rest pose."""
    fps: float


def transforms(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """(..., 4, 4) from (..., 3, 3) and (..., 3)."""
    matrices = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], translation.shape[:-1]), 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = rotation, translation, 1
    return matrices
