"""Where a rig's controls belong when its body is in a pose."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from ...body import rotations
from ..rest_rig import RestRig
from .controls import Control
from .rig_body import RigBody
from .skin import BodyPose

_POLE_DISTANCE = 0.6  # leg lengths from the limb: clear of the joint, and near enough to find


def _turned(turns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(C, F, 3) each control's vector (C, 3) by its turns (C, F, 3, 3), as one tall product."""
    return (turns.reshape(len(turns), 3 * turns.shape[1], 3) @ vectors[..., None]).reshape(turns.shape[:3])


class ControlPlaces:
    """The controls as arrays, with a row each."""

    def __init__(self, rig: RestRig, figure: RigBody, controls: Mapping[int, Control]) -> None:
        self._figure, self._bones, self._controls = figure, [*controls], [*controls.values()]
        axes = [bone if control.axes_of is None else control.axes_of for bone, control in controls.items()]
        self._rest = figure.anatomy.facing.T @ rig.matrices[axes, :3, :3]
        self._nodes, self._pivot_nodes, pivots, self._offsets = (
            np.array([getattr(control, name) for control in self._controls])
            for name in ("node", "pivot_node", "pivot", "offset")
        )
        self._pivots = pivots - figure.points[self._pivot_nodes]
        self._starts = np.array([control.anchor[1] if control.anchor else 0 for control in self._controls])
        self._poles, self._hinges = np.zeros((2, len(controls), 3))
        for row, control in enumerate(self._controls):
            if control.pole is not None:
                self._poles[row] = control.pole
                if control.hinge is not None:
                    at_rest = rotations.frame(control.pivot - figure.points[control.node], control.hinge)
                    self._poles[row], self._hinges[row] = control.pole @ at_rest, control.hinge

    def of(self, body: BodyPose, moving: Collection[int]) -> dict[int, tuple[np.ndarray | None, np.ndarray | None]]:
        """By control: its rotation (F, 3, 3), unless it is a pole, and its head (F, 3), if it is `moving`."""
        turns = body.turns[self._nodes]
        for row, control in enumerate(self._controls):
            if control.twist:
                turns[row] = turns[row] @ self._twist(control.node, *control.twist, body.turns)
        turned = (turns.reshape(len(turns), -1, 3) @ self._rest).reshape(turns.shape)
        rows = [row for row, bone in enumerate(self._bones) if bone in moving]
        heads = dict(zip(rows, self._heads(np.array(rows, int), turns, body), strict=True))
        return {
            bone: (turned[row] if control.pole is None else None, heads.get(row))
            for row, (bone, control) in enumerate(zip(self._bones, self._controls, strict=True))
        }

    def _heads(self, rows: np.ndarray, turns: np.ndarray, body: BodyPose) -> np.ndarray:
        pivots = self._pivot_nodes[rows]
        arms = _turned(body.turns[pivots], self._pivots[rows]) + _turned(turns[rows], self._offsets[rows])
        heads = body.positions[pivots] + body.scale * arms
        if (is_pole := self._poles[rows].any(1)).any():
            poles = rows[is_pole]
            starts = body.positions[self._starts[poles]]
            heads[is_pole] = starts + self._to_poles(poles, heads[is_pole] - starts, turns[poles], body.scale)
        return heads

    def _to_poles(self, rows: np.ndarray, to_tips: np.ndarray, turns: np.ndarray, scale: float) -> np.ndarray:
        """From each chain's first joint, a place for its pole that leaves the chain turned as it is."""
        hinges = self._hinges[rows]
        frames = np.where(hinges.any(1)[:, None, None, None], rotations.frame(to_tips, _turned(turns, hinges)), turns)
        sides = rotations.frame(to_tips, _turned(frames, self._poles[rows]))[..., 1]
        return to_tips / 2 + _POLE_DISTANCE * scale * self._figure.anatomy.leg * sides

    def _twist(self, along: int, node: int, share: float, turns: np.ndarray) -> np.ndarray:
        axis = rotations.normalised(self._figure.points[along + 1] - self._figure.points[along])
        relative = rotations.from_matrix(turns[self._figure.parents[node]].swapaxes(1, 2) @ turns[node])
        return rotations.to_matrix(rotations.from_rotvec(share * rotations.twist_angle(relative, axis)[:, None] * axis))
