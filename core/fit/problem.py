"""`fit`: moves a scene until its terms are met as well as they can be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..body.camera import Camera
from ..body.frames import Frames, chunks
from ..body.motion import Motion
from .least_squares import Block, minimise
from .linear import solve_banded, solve_dense
from .parameters import Limits, Parameters, Scene, parameters_of
from .state import State

BATCH = 256
"""Stills are solved this many at a time, which fits the processor's cache."""
WINDOW, _OVERLAP = 400, 24
"""A long clip is solved in windows. The end of each, which cannot see what follows, is solved again with the next."""
_HELD, _HOLDING = 2, 1e12
"""The frames that a window takes over from the last, which fix pose and velocity, and the stiffness that holds them."""

_PATIENCE, _SETTLED = 4, 1.0
"""The iterations for a problem that fewer could not move, unless its cost is this low already."""

Evaluate = Callable[[State], Iterable[Block]]


@dataclass(frozen=True)
class Term(Frames):
    """One thing that is known, as squared standard errors. Its arrays have a row a frame; weight 0 leaves one out."""

    @property
    def points(self) -> tuple[str, ...]:
        """The landmarks and supports that it reads."""
        return ()

    def bind(self, first: State) -> Evaluate:
        """Does what needs doing once, given the state at the start, and returns what gives the residuals."""
        raise NotImplementedError


class Fitted(NamedTuple):
    scene: Scene
    cost: np.ndarray
    """One for each still, or for each window of a clip."""


class Problem:
    def __init__(self, start: Scene, terms: Sequence[Term], limits: Limits) -> None:
        self.start, self.terms, self.limits = start, terms, limits
        motion, names = start.motion, tuple(sorted({name for term in terms for name in term.points}))
        self.parameters: Parameters = parameters_of(names, motion.skeleton, limits, len(start.cameras))
        # Single precision is twice as fast. The root keeps double, since a clip may travel for kilometres.
        single = replace(motion, wxyz=motion.wxyz.astype(np.float32), lengths=motion.lengths.astype(np.float32))
        zero = np.zeros((len(motion), self.parameters.size), np.float32)
        self.first = State(Scene(single, start.cameras), self.parameters, zero)

    @cached_property
    def _bound(self) -> list[Evaluate]:
        return [term.bind(self.first) for term in self.terms]

    def blocks(self, x: np.ndarray) -> list[Block]:
        state = self.first if x is self.first.x else State(self.first.start, self.parameters, x)
        blocks = [block for evaluate in self._bound for block in evaluate(state)]
        if self.limits.is_clip:
            return [replace(block, cost=block.cost.sum(dtype=float)[None]) for block in blocks]
        return blocks

    def solved(self, earlier: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The best x and its cost. `earlier` is what the last window found for the frames that the two share."""
        x, limits, layout = self.first.x, self.limits, self.parameters
        stiffness = np.zeros((len(x), 1), np.float32)
        if earlier is not None:
            x = np.zeros_like(x)
            x[: len(earlier)], x[len(earlier) :, layout.turns.stop :] = earlier, earlier[-1, layout.turns.stop :]
            stiffness[:_HELD] = _HOLDING

        def banded(blocks: Sequence[Block], diagonal: np.ndarray, target: np.ndarray) -> np.ndarray:
            return solve_banded(blocks, diagonal + stiffness, target, layout.own)

        bounds, solve = layout.bounds(self.first.motion), banded if limits.is_clip else solve_dense
        found, cost = minimise(self.blocks, x, limits.iterations, 0.0, limits.damping, bounds, solve, limits.enough)
        # Where no step was taken, the first was too long, mostly because it met the floor.
        stuck = np.flatnonzero((found == x).all(1) & (cost > _SETTLED))
        if len(stuck) >= (len(x) if limits.is_clip else 1) and limits.iterations in range(1, _PATIENCE):
            again = Problem(
                self.start[stuck], [term[stuck] for term in self.terms], replace(limits, iterations=_PATIENCE)
            )
            found[stuck], cost[stuck[: len(cost)]] = again.solved(earlier)
        return found, cost

    def scene(self, x: np.ndarray) -> Scene:
        return State(self.start, self.parameters, x.astype(float)).scene()


def fit(start: Scene, terms: Sequence[Term], limits: Limits) -> Fitted:
    """Stills are solved each on its own, and a clip as one problem, so that what is known on a frame spreads."""
    count = len(start.motion)
    if limits.shared or count <= (WINDOW + _OVERLAP if limits.is_clip else BATCH):
        problem = Problem(start, terms, limits)
        x, cost = problem.solved()
        return Fitted(problem.scene(x), cost)
    scenes, costs, earlier = [], [], None
    for kept in chunks(count, WINDOW if limits.is_clip else BATCH):
        rows = slice(max(kept.start - _HELD, 0), kept.stop + _OVERLAP) if limits.is_clip else kept
        problem = Problem(start[rows], [term[rows] for term in terms], limits)
        x, cost = problem.solved(earlier)
        earlier = x[kept.stop - rows.start - _HELD :] if limits.is_clip else None
        scenes.append(problem.scene(x)[kept.start - rows.start : kept.stop - rows.start])
        costs.append(cost)
    cameras = tuple(map(Camera.concatenate, zip(*(scene.cameras for scene in scenes), strict=True)))
    return Fitted(Scene(Motion.concatenate([scene.motion for scene in scenes]), cameras), np.concatenate(costs))
