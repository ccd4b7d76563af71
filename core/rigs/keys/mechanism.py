"""How a rig's bones follow their parents, and which channel values put a control in a given place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ..rest_rig import RestRig
from . import euler

Flags = tuple[bool, ...]
_FREE = (False, False, False)


class IkChain(NamedTuple):
    target: int
    pole: int
    """Both are −1 for none, and lower for an object of its own."""
    pole_angle: float
    length: int
    """In bones, from the one that has the constraint; 0 for all."""
    use_tail: bool
    stretches: bool = False
    turns: bool = False
    """Whether the chain's last bone takes the target's rotation."""


class BoneSettings(NamedTuple):
    rotation_mode: str = "QUATERNION"
    locked_location: Flags = _FREE
    """A bone that is connected to its parent has all three locked."""
    locked_rotation: Flags = _FREE
    locked_scale: bool = False
    locked_ik: Flags = _FREE
    inherits_rotation: bool = True
    local_location: bool = True
    chains: tuple[IkChain, ...] = ()
    driven: bool = False
    """Whether a constraint or driver of the rig's own moves it. IK, limits and props do not count."""
    sources: tuple[int, ...] = ()
    """The bones that its constraints and drivers read."""
    limited: bool = False
    prop: str = ""
    """The other object that the user has constrained it to."""
    exposure: int = 1
    """How plainly it is meant for animators: 1 for being shown, and 2 for having a shape."""

    @property
    def is_locked(self) -> bool:
        return all(self.locked_location + self.locked_rotation)

    @property
    def euler_order(self) -> str:
        return self.rotation_mode if self.rotation_mode in euler.ORDERS else "XYZ"


class Placed(NamedTuple):
    """A frame in the armature's space. Arrays have a leading axis of frames only where they change."""

    rotation: np.ndarray
    position: np.ndarray
    scale: float = 1.0

    @classmethod
    def of(cls, matrix: np.ndarray) -> Placed:
        return cls.of_each(matrix[None])[0]

    @classmethod
    def of_each(cls, matrices: np.ndarray) -> list[Placed]:
        scales = np.maximum(rotations.norm(matrices[:, :3, :3].swapaxes(1, 2)), 1e-12)
        sizes = np.cbrt(scales.prod(1)).tolist()
        return [*map(cls, matrices[:, :3, :3] / scales[:, None], matrices[:, :3, 3], sizes)]

    @classmethod
    def of_frames(cls, matrices: np.ndarray) -> Placed:
        """From evaluated bones (F, 4, 4), which may be stretched. A bone's direction counts before its roll."""
        axes = rotations.frame(matrices[:, :3, 1], matrices[:, :3, 2])[..., [2, 0, 1]]
        return cls(axes, matrices[:, :3, 3], cls.of(matrices[0]).scale)

    def point(self, offset: np.ndarray) -> np.ndarray:
        offset = offset if self.scale == 1 else offset * self.scale
        return self.position + (self.rotation @ offset if offset.ndim == 1 else rotations.apply(self.rotation, offset))

    def then(self, inner: Placed) -> Placed:
        if inner.rotation.ndim == 2:
            # One tall product is several times as fast as many small ones.
            rotation = (self.rotation.reshape(-1, 3) @ inner.rotation).reshape(self.rotation.shape)
        else:
            rotation = self.rotation @ inner.rotation
        return Placed(rotation, self.point(inner.position), self.scale * inner.scale)

    def offset_of(self, point: np.ndarray) -> np.ndarray:
        return rotations.apply(self.rotation.swapaxes(-1, -2), point - self.position) / self.scale


_UNMOVED, _AT_REST = Placed(np.eye(3), np.zeros(3)), np.eye(4)
_REST_VALUES = _AT_REST.tolist()


class Goal(NamedTuple):
    rotation: np.ndarray | None
    """None leaves the bone unturned in its parent."""
    position: np.ndarray | None
    """None leaves it where its parent puts it."""
    anchor: int = -1
    """If given, `position` counts from this bone's head."""
    by_ik: bool = False
    """Whether an IK solver turns the bone the rest of the way, where its locks keep the keys from doing so."""


@dataclass(frozen=True, eq=False)
class Mechanism:
    rig: RestRig
    settings: Sequence[BoneSettings]
    offsets: np.ndarray
    """(B, 4, 4) each bone at rest, in its parent's axes."""
    inverse_rest: np.ndarray

    @classmethod
    def of(cls, rig: RestRig, settings: Sequence[BoneSettings] | None = None) -> Mechanism:
        inverse = np.linalg.inv(rig.matrices)
        offsets = np.where((rig.parents >= 0)[:, None, None], inverse[rig.parents] @ rig.matrices, rig.matrices)
        return cls(rig, settings or [BoneSettings()] * len(rig.names), offsets, inverse)

    def upstream(self, bones: Iterable[int]) -> list[int]:
        """These bones and all that can move them, the nearest first."""
        found = dict.fromkeys(bones)
        waiting = [*found]
        for bone in waiting:
            for each in (int(self.rig.parents[bone]), *self.settings[bone].sources):
                if each >= 0 and each not in found:
                    found[each] = None
                    waiting.append(each)
        return waiting

    def ik_chains(self) -> list[tuple[int, IkChain, list[int]]]:
        """Each IK constraint's owner, its settings, and the bones that it turns from the last to the first."""
        return [
            (owner, chain, bones)
            for owner, settings in enumerate(self.settings)
            for chain in settings.chains
            if (bones := self.rig.lineage(owner)[0 if chain.use_tail else 1 :][: chain.length or None])
        ]

    @cached_property
    def in_parents(self) -> list[Placed]:
        """`offsets` as frames."""
        return [*map(Placed, self.offsets[:, :3, :3].copy(), self.offsets[:, :3, 3].copy())]

    def space_under(self, bone: int, parent: Placed) -> Placed:
        """The frame that a bone's rotation is measured in, if only its parent moves it."""
        space = parent.then(self.in_parents[bone])
        return (
            space if self.settings[bone].inherits_rotation else space._replace(rotation=self.rig.matrices[bone, :3, :3])
        )


Spaces = Mapping[int, Callable[["Posing"], Placed]]
"""For bones that constraints carry: the frame that their channels are measured in."""


class Posing:
    """Follows the rig outwards from its roots, and on the way works out the channels of each bone that has a goal."""

    def __init__(
        self, mechanism: Mechanism, bases: np.ndarray, spaces: Spaces, goals: Mapping[int, Goal] | None = None
    ) -> None:
        """`bases` (B, 4, 4) are the current values of every bone's channels."""
        self.mechanism, self.bases, self.spaces, self.goals = mechanism, bases, spaces, goals or {}
        self.placed: dict[int, Placed] = {-1: _UNMOVED}
        self.solved: dict[int, Placed] = {}
        """The new channels, by bone."""
        self._moved = {-1: _UNMOVED}
        bones = [bone for bone in self.goals if bone >= 0]
        self._now = dict(zip(bones, self._channels(bones), strict=True)) if bones else {}

    def _channels(self, bones: list[int]) -> list[Placed]:
        bases = self.bases[bones]
        is_posed = (np.abs(bases - _AT_REST).max((1, 2)) > 1e-6).tolist()
        return [each if posed else _UNMOVED for each, posed in zip(Placed.of_each(bases), is_posed, strict=True)]

    def _current(self, bone: int) -> Placed:
        if bone in self._now:
            return self._now[bone]
        return _UNMOVED if self.bases[bone].tolist() == _REST_VALUES else self._channels([bone])[0]

    def moved_from_rest(self, bone: int) -> Placed:
        if bone not in self._moved:
            inverse = self.mechanism.inverse_rest[bone]
            self._moved[bone] = self.place(bone).then(Placed(inverse[:3, :3], inverse[:3, 3]))
        return self._moved[bone]

    def place(self, bone: int) -> Placed:
        if bone not in self.placed:
            settings = self.mechanism.settings[bone]
            turns_in, moves_in = self._frames(bone)
            basis = self._solve(bone, turns_in, moves_in) if bone in self.goals else self._current(bone)
            position = moves_in.position if basis.position is _UNMOVED.position else moves_in.point(basis.position)
            goal = self.goals.get(bone)
            rotation = goal.rotation if goal and (goal.by_ik or not any(settings.locked_rotation)) else None
            if rotation is None:
                rotation = turns_in.rotation if basis is _UNMOVED else turns_in.rotation @ basis.rotation
            self.placed[bone] = Placed(rotation, position, turns_in.scale * basis.scale)
        return self.placed[bone]

    def _frames(self, bone: int) -> tuple[Placed, Placed]:
        """The frames that a bone's rotation and its location are measured in."""
        mechanism, offset = self.mechanism, self.mechanism.in_parents[bone].rotation
        settings = mechanism.settings[bone]
        if bone in self.spaces:
            space = self.spaces[bone](self)
            return space, space if settings.local_location else space._replace(rotation=space.rotation @ offset.T)
        parent = self.place(int(mechanism.rig.parents[bone]))
        space = mechanism.space_under(bone, parent)
        if settings.local_location and settings.inherits_rotation:
            return space, space
        return space, space._replace(rotation=parent.rotation @ offset if settings.local_location else parent.rotation)

    def _solve(self, bone: int, turns_in: Placed, moves_in: Placed) -> Placed:
        goal, settings, current = self.goals[bone], self.mechanism.settings[bone], self._current(bone)
        rotation = np.eye(3) if goal.rotation is None else turns_in.rotation.swapaxes(-1, -2) @ goal.rotation
        if any(settings.locked_rotation):
            angles = free_angles(rotation, current.rotation, settings)
            rotation = euler.to_matrix(angles, settings.euler_order)
        location = _UNMOVED.position
        if goal.position is not None:
            location = moves_in.offset_of(goal.position + self.place(goal.anchor).position)
        if any(settings.locked_location) and (goal.position is not None or current is not _UNMOVED):
            location = np.where(settings.locked_location, self.bases[bone, :3, 3], location)
        self.solved[bone] = Placed(rotation, location, current.scale)
        return self.solved[bone]


def free_angles(wanted: np.ndarray, current: np.ndarray, settings: BoneSettings) -> np.ndarray:
    """Euler angles near the wanted rotation, in which the locked ones keep their current values."""
    locks, order, held = settings.locked_rotation, settings.euler_order, np.zeros(3)
    locked = np.array(locks)
    if sum(locks) == 2:
        free = locks.index(False)
        j, k = (free + 1) % 3, (free + 2) % 3
        if current[free, free] > 0 and max(abs(current[j, free]), abs(current[k, free])) <= 1e-4:
            # The turn shows best in whichever of the other two axes stays square to the free one.
            trust = (1 - wanted[..., free, :] ** 2) ** 8
            trusted = wanted * trust[..., None, :]
            angle = np.arctan2(trusted[..., k, j] - trusted[..., j, k], trusted[..., j, j] + trusted[..., k, k])
            return np.where(locked, held, angle[..., None])
    if current is not _UNMOVED.rotation:
        held = euler.nearest_on(euler.from_matrix(current, order), order, held, locked)
    return np.where(locked, held, euler.nearest_on(euler.from_matrix(wanted, order), order, held, locked))
