"""The terms of a still's fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...body import rotations
from ...body.camera import Camera
from ...body.frames import Frames
from ...body.horizon import without_roll
from ...body.landmarks import Landmarks
from ...body.motion import Motion, resized
from ...body.placement import stand_upright
from ...body.skeleton import STATURE
from ...body.solution import Hints
from ...body.surface import IS_FOOT, RADII
from ...editing.table import EditTable
from ...editing.terms import GIVING, floor_terms, shape_terms, touch_terms
from ...fit.parameters import Group, Limits, Scene
from ...fit.problem import Term
from ...fit.terms.balance import Balance
from ...fit.terms.collision import Collision
from ...fit.terms.depth_order import DepthOrder, segment_sines
from ...fit.terms.distance import Distance
from ...fit.terms.flat import Flat
from ...fit.terms.floor import Floor
from ...fit.terms.level_camera import LevelCamera
from ...fit.terms.pose_prior import PosePrior
from .evidence import BALANCED_ODDS, DEPTH_SHARE, RESTING, Fit, commands, reprojection, sureness
from .proposal import Proposal

_PRIOR = PosePrior(lengths=0.4, spreads={"root": 0.1})
"""The picture places the root, so its spread, in metres, only steadies the first step."""
_RESTING_ODDS = (-1.0, 1.0)
"""The log odds between which a support comes to rest on the floor."""
_BALANCE_ERROR = 0.02
"""In metres."""
_ROLL, _PITCH, _KNOWN_TILT = np.radians([2.0, 3.0, 0.02])
"""How far off the network's vertical is, and one that is given."""
_DRAGGED_NOISE = (0.006, 0.015)
"""In metres. A landmark far from the start is being dragged, however unlikely it looks. Nor is it exact: a limb that
lies across the view would swing far in depth to meet it."""
_DEFIED_NOISE = 0.02
"""In metres. A segment flips through its longest projection, which precise landmarks would forbid."""
_DRAG_LENIENCY, _ENOUGH = 4.0, 0.05
"""A dragged landmark is no outlier; and a drag's fit ends once its cost changes by less than this share."""
_ON_FEET, _HARDER, _CLOSE = 1, 4, 10
"""Iterations: for a pose that only stands; for one that is down, flipped or dragged; and for a close match."""
_EDITED, _EDITED_ENOUGH = 16, 0.01


@dataclass(frozen=True)
class Guess(Frames):
    """What the fit starts from, in camera space."""

    motion: Motion
    up: np.ndarray
    noise: np.ndarray
    """(F, N) each landmark's expected error in metres."""
    resting: np.ndarray
    """(F, K) from 0 to 1."""
    balanced: np.ndarray

    @classmethod
    def of(cls, proposal: Proposal, camera: Camera, hints: Hints) -> Guess:
        motion, from_ray = proposal.in_view(camera)
        up = rotations.apply(from_ray, proposal.up)
        if hints.horizon is not None:
            up = without_roll(up)
        resting, balanced = sureness(proposal.resting, _RESTING_ODDS), sureness(proposal.balanced, BALANCED_ODDS)
        return cls(motion, up, proposal.noise, resting, balanced)


def refined(
    guess: Guess,
    landmarks: Landmarks,
    camera: Camera,
    orders: np.ndarray,
    hints: Hints,
    fit: Fit,
    edits: EditTable | None = None,
) -> tuple[Motion, np.ndarray, np.ndarray]:
    """The fitted poses and the vertical (F, 3), both in camera space, and the cost (F,)."""
    # Poses that only stand need fewer rows and fewer steps, so they are solved apart.
    is_hard = guess.resting[:, ~IS_FOOT].any(1) | commands(orders).any(1) | (hints.start is not None)
    is_shaped = edits.shapes() if edits else np.zeros(len(guess), bool)
    kinds = np.where(is_shaped, 2, is_hard)
    if kinds.min() != kinds.max():
        parts = [
            refined(guess[rows], landmarks[rows], camera[rows], orders[rows], hints, fit, edits and edits[rows])
            for rows in np.unique(kinds)[:, None] == kinds
        ]
        back = np.argsort(np.argsort(kinds, kind="stable"))
        motions, ups, costs = zip(*parts, strict=True)
        return Motion.concatenate(motions)[back], np.concatenate(ups)[back], np.concatenate(costs)[back]
    placed = stand_upright(guess.motion, camera, guess.up)
    terms = _seen(guess, landmarks, orders, hints)
    free: tuple[Group, ...] = ("root", "lengths") if hints.lengths is None else ("root",)
    if hints.on_floor:
        terms, free = terms + standing_terms(guess, placed.motion, hints), (*free, "floor")
    iterations = _CLOSE if hints.fidelity > 0.6 and hints.start is None else _HARDER if is_hard.any() else _ON_FEET
    limits = Limits(free, locked=hints.locked, iterations=iterations, enough=0 if hints.start is None else _ENOUGH)
    if edits and is_shaped.any():
        terms, limits = with_edits(terms, limits, edits, placed.motion, hints)
    scene, cost = fit(Scene(placed.motion, (placed.camera,)), terms, limits)
    view = scene.cameras[0]
    # A picture cannot tell size from distance, so the fit must not be left to trade one for the other.
    in_view = resized(scene.motion.moved(view.rotation, view.translation), guess.motion.lengths @ STATURE)
    return in_view, view.rotation[..., 2], cost


def with_edits(
    terms: list[Term], limits: Limits, edits: EditTable, start: Motion, hints: Hints
) -> tuple[list[Term], Limits]:
    """The whole body gives way to an edit."""
    terms = [replace(GIVING, spreads=term.spreads) if isinstance(term, PosePrior) else term for term in terms]
    on_floor = floor_terms(edits, start.lengths @ RADII) if hints.on_floor else []
    limits = replace(limits, iterations=_EDITED, enough=limits.enough or _EDITED_ENOUGH)
    return terms + shape_terms(edits) + touch_terms(edits, start) + on_floor, limits


def _seen(guess: Guess, landmarks: Landmarks, orders: np.ndarray, hints: Hints) -> list[Term]:
    noise, terms = guess.noise, [_PRIOR, Distance(guess.motion.root[:, 2], DEPTH_SHARE), Collision()]
    if hints.start is not None:
        noise = noise.clip(_DRAGGED_NOISE[0], _DRAGGED_NOISE[1] / np.maximum(landmarks.weights, 0.05))
    if (flips := commands(orders)).any():
        is_defied = (flips * segment_sines(guess.motion.joints()) < 0).any(1, keepdims=True)
        noise = np.maximum(noise, _DEFIED_NOISE * is_defied)
        terms.append(DepthOrder(flips))
    return [*terms, reprojection(landmarks, noise, hints.fidelity, 1 if hints.start is None else _DRAG_LENIENCY)]


def standing_terms(guess: Guess, motion: Motion, hints: Hints) -> list[Term]:
    level = LevelCamera(guess.up, _ROLL if hints.horizon is None else _KNOWN_TILT, _PITCH)
    terms = [
        level if hints.camera is None else replace(level, roll=_KNOWN_TILT, pitch=_KNOWN_TILT),
        Floor(guess.resting, motion.lengths @ RADII),
        Flat(guess.resting),
    ]
    return terms + [Balance(guess.resting > RESTING, guess.balanced / _BALANCE_ERROR)] * bool(guess.balanced.any())
