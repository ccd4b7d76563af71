"""A file's nodes, and the clip that moves them as their counterparts in Blender moved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...body import rotations
from ...rigs.rest_rig import transforms

_ALIGNED = 1e-3  # share of a skeleton's size by which a joint may differ between the file and Blender
_UNCHANGED = 1e-5  # of a rotation's or scale's matrix, and of the skeleton's size: single precision leaves this much


class NodeTrack(NamedTuple):
    """A node's transform in its parent, frame by frame. One that never changes has a single row."""

    translation: np.ndarray
    rotation: np.ndarray
    """(F, 3, 3)."""
    scale: np.ndarray

    @classmethod
    def of(cls, matrices: np.ndarray, signs: np.ndarray | None = None) -> NodeTrack:
        """Shear is lost. `signs` (3,) say which axes a mirrored node has flipped. A bone's length counts first."""
        axes = matrices[:, :3, :3]
        if signs is None or np.prod(signs) * np.linalg.det(axes[0]) < 0:
            signs = np.array([np.copysign(1, np.linalg.det(axes[0])), 1, 1])
        rotation = rotations.frame(axes[..., 1] * signs[1], axes[..., 2] * signs[2])[..., [2, 0, 1]]
        return cls(matrices[:, :3, 3], rotation, rotations.norm(axes.swapaxes(1, 2)) * signs)

    def matrices(self) -> np.ndarray:
        return transforms(self.rotation * self.scale[:, None], self.translation)


@dataclass(frozen=True)
class EngineClip:
    name: str
    frames: np.ndarray
    fps: float
    tracks: Mapping[int, NodeTrack]
    shapes: Mapping[int, Mapping[str, np.ndarray]] = field(default_factory=dict)
    """By mesh node and shape key, weights (F,) from 0 to 1."""


@dataclass(frozen=True, eq=False)
class NodeTree:
    names: list[str]
    parents: list[int]
    """−1 for none."""
    defaults: NodeTrack
    """A row for each node."""
    is_mesh: list[bool]

    @cached_property
    def order(self) -> list[int]:
        """Parents before their children."""
        return self.below(-1)

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for node, parent in enumerate(self.parents):
            children.setdefault(parent, []).append(node)
        return children

    def below(self, top: int) -> list[int]:
        nodes = [*self._children.get(top, ())]
        for node in nodes:
            nodes += self._children.get(node, ())
        return nodes

    @cached_property
    def world(self) -> np.ndarray:
        """(N + 1, 4, 4) with the defaults, and last the file's own origin."""
        world = np.concatenate([self.defaults.matrices(), np.eye(4)[None]])
        for node in self.order:
            world[node] = world[self.parents[node]] @ world[node]
        return world

    def alignment(self, places: Mapping[int, np.ndarray]) -> np.ndarray | None:
        """(4, 4) from Blender's world to the file's, given where Blender has these nodes; None if no move does that."""
        source, target = np.array([*places.values()]), self.world[[*places], :3, 3]
        rotation, scale, shift = rotations.procrustes(source, target)
        miss = np.abs(scale * source @ rotation.T + shift - target).max()
        return transforms(rotation * scale, shift) if miss < _ALIGNED * np.ptp(target, axis=0).max() else None

    def tracks(self, moves: Mapping[int, Sequence[np.ndarray]], always: set[int]) -> dict[int, NodeTrack]:
        """Those that change or are in `always`, from the three factors of each node's move (F, 4, 4) in the world."""
        size = float(np.ptp(self.world[[*always], :3, 3], axis=0).max())
        tracks, local, waiting = {}, self.defaults.matrices(), [(-1, np.eye(4)[None])]
        while waiting:
            above, parent = waiting.pop()
            volumes = np.abs(_determinants(parent))
            inverse = np.linalg.inv(parent) if volumes.min() > 0 else None
            for node in self._children[above]:
                if node in moves and inverse is not None:
                    # Against the parent as an engine will rebuild it, so that lost shear moves no joint.
                    before, move, after = moves[node]
                    own = inverse @ (before @ (move.reshape(-1, 4) @ (after @ self.world[node])).reshape(-1, 4, 4))
                    slack = np.array([1, 1, 1, size / volumes[0] ** (1 / 3)]) * _UNCHANGED
                    if node in always or (np.abs(own - local[node]) > slack).any():
                        own = _shortened(own, slack)
                        track = NodeTrack.of(own, np.sign(self.defaults.scale[node]))
                        tracks[node] = NodeTrack(*map(_shortened, track, (slack[3], _UNCHANGED, _UNCHANGED)))
                if node in self._children:
                    waiting.append((node, parent @ (tracks[node].matrices() if node in tracks else local[node])))
        return {node: tracks[node] for node in self.order if node in tracks}


def _determinants(matrices: np.ndarray) -> np.ndarray:
    return rotations.dot(rotations.cross(matrices[:, 0, :3], matrices[:, 1, :3]), matrices[:, 2, :3])


def _shortened(values: np.ndarray, slack: np.ndarray | float) -> np.ndarray:
    """A copy, as a view would keep all its matrices in memory."""
    return (values[:1] if (np.abs(values - values[0]) <= slack).all() else values).copy()
