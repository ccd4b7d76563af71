"""The pelvis's way over the ground, and the floor, from the picture, the gait and the planted feet."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..body import rotations
from ..fit.least_squares import Block, cauchy, minimise, robust, solve_banded, squared
from .smoothing import moving_mean

# Standard errors in metres, or metres a step.
_ACROSS, _DEPTH_SHARE = 0.006, 0.01
_GAIT, _PLANTED, _FLOOR, _ACCELERATION = 0.012, 0.007, 0.02, 0.004
_SPAN = 20
"""The steps over which the picture's and the gait's travel are compared."""
_CAMERA_MOVES = 0.22
_TILT = 0.06
_KERNEL = cauchy(2.5)


@dataclass(frozen=True)
class Travel:
    """What is known of the pelvis's movement through one shot, in camera space."""

    seen: np.ndarray
    """(T, 3) where the picture puts it."""
    velocity: np.ndarray
    """(T, 3) how the gait says that it moves."""
    trusted: np.ndarray
    """(T,) false where time was shortened, so that the gait says nothing."""

    def camera_moves(self) -> bool:
        """Whether the figure crosses the picture in a way that its steps cannot explain."""
        span = min(_SPAN, len(self.seen) - 1)
        walked, doubts = np.cumsum(self.velocity, 0) - self.velocity / 2, np.cumsum(~self.trusted)
        starts = np.flatnonzero(doubts[span:] == doubts[: len(doubts) - span])
        seen, walked = ((path[starts + span] - path[starts])[:, :2] for path in (self.seen, walked))
        unexplained = rotations.norm(seen - walked) - np.minimum(rotations.norm(seen), rotations.norm(walked))
        return bool(len(seen)) and bool(np.median(unexplained) > _CAMERA_MOVES)


def _rows(residual: np.ndarray, values: np.ndarray, steps: np.ndarray, columns: np.ndarray) -> Block:
    """Robust residuals (S, C), each linear in these columns (W,) past its step's own, with `values` (S, C, W)."""
    values = np.broadcast_to(values, (*residual.shape, len(columns)))
    block = robust(residual[None], lambda: values[None], _KERNEL)
    places = np.repeat(3 * steps, residual.shape[1])[:, None] + columns
    return Block(block.cost, block.residual, lambda: (block.jacobian(), places))


def solve_path(
    travel: Travel,
    feet: np.ndarray,
    contacts: np.ndarray,
    up: np.ndarray,
    heights: np.ndarray | None,
    fixed_camera: bool,
) -> np.ndarray:
    """(T, 3) the pelvis. `feet` (T, 4, 3) are relative to it; `heights` (4,) are theirs along `up` on the floor."""
    count, eye = len(feet), np.eye(3)
    if count < 3:
        return travel.seen
    steps = np.arange(count)
    axes = rotations.frame(travel.seen, eye[0]).swapaxes(1, 2)
    spread = np.column_stack([_DEPTH_SHARE * travel.seen[:, 2], np.full((count, 2), _ACROSS)])
    picture = axes / (spread[..., None] if fixed_camera else 30.0)
    gait = (travel.velocity[1:] + travel.velocity[:-1]) / 2
    gait_weight = (travel.trusted[1:] / (_GAIT + 0.1 * rotations.norm(gait)))[:, None]
    held, held_foot = np.nonzero(contacts[1:] & contacts[:-1])
    foot_steps, (down, down_foot) = np.diff(feet, axis=0)[held, held_foot], np.nonzero(contacts)
    velocity, acceleration = np.hstack([-eye, eye]), np.hstack([eye, -2 * eye, eye])

    def evaluate(x: np.ndarray) -> list[Block]:
        root = x.reshape(count, 3)
        moves = np.diff(root, axis=0)
        # Where the picture speaks it is never an outlier, since it has been through the network.
        seen = squared(
            rotations.apply(picture, root - travel.seen).reshape(1, -1),
            lambda: (picture.reshape(1, -1, 3), np.repeat(3 * steps, 3)[:, None] + np.arange(3)),
        )
        blocks = [
            seen,
            _rows((moves - gait) * gait_weight, velocity * gait_weight[..., None], steps[:-1], np.arange(6)),
            _rows(np.diff(moves, axis=0) / _ACCELERATION, acceleration / _ACCELERATION, steps[:-2], np.arange(9)),
        ]
        if len(held):
            blocks.append(_rows((moves[held] + foot_steps) / _PLANTED, velocity / _PLANTED, held, np.arange(6)))
        if len(down) and heights is not None:
            above = (root[down] + feet[down, down_foot]) @ up - heights[down_foot]
            blocks.append(_rows(above[:, None] / _FLOOR, up / _FLOOR, down, np.arange(3)))
        return blocks

    walked = np.cumsum(travel.velocity, 0)
    start = walked + (moving_mean(travel.seen - walked, 15) if fixed_camera else (travel.seen - walked).mean(0))
    return minimise(evaluate, start.reshape(1, -1), 4, solve=solve_banded)[0].reshape(count, 3)


def find_floor(soles: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
    """The normal and height of the lowest plane, about level, on which many of the planted points (P, 3) lie."""
    axes = rotations.frame(up, np.eye(3)[np.abs(up).argmin()])
    local = soles[:: 1 + len(soles) // 2000] @ axes
    middle = local[:, 1:].mean(0)
    design = np.column_stack([local[:, 1:] - middle, np.ones(len(local))])[None, :, None] / _FLOOR
    heights = local[None, :, :1] / _FLOOR
    # A planted foot repeats itself for many frames, so the prior on the tilt is weighted to match.
    stiffness = np.array([10 / _TILT**2, 10 / _TILT**2, 0])
    start = np.array([[0, 0, np.quantile(local[:, 0], 0.3)]])
    plane = minimise(lambda x: [robust(design @ x[0] - heights, lambda: design, _KERNEL)], start, 10, stiffness)[0][0]
    normal = axes @ rotations.normalised(np.array([1, -plane[0], -plane[1]]))
    return normal, float(normal @ axes @ (plane[2], *middle))
