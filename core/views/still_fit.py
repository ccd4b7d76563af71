"""One fit of a pose to all its pictures, whose cameras move with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.frames import Frames, Rows, replacing
from ..body.landmarks import Landmarks
from ..body.motion import Motion, resized
from ..body.placement import stand_upright
from ..body.skeleton import IS_MARK, LENGTH_NAMES, STATURE
from ..body.solution import Hints, Solution
from ..body.views import relative_to, through
from ..editing.readings import implied_orders
from ..editing.table import EditTable
from ..fit.parameters import Group, Limits, Scene
from ..fit.problem import Term, fit
from ..fit.terms.collision import Collision
from ..fit.terms.depth_order import DepthOrder, segment_sines
from ..fit.terms.distance import Distance
from ..fit.terms.pose_prior import TURN_SPREAD, PosePrior
from ..methods.network.evidence import DEPTH_SHARE, RESTING, commands
from ..methods.network.proposal import Proposal, lens, propose
from ..methods.network.refining import Guess, standing_terms, with_edits
from ..methods.network.stills import in_world_of
from ..methods.network.warm_start import Start
from .evidence import evened, misses, seen_in
from .fusing import common_place, fused, measured_size, turned
from .measured import SLACK, as_measured

_TURNS = 3.0 * TURN_SPREAD * np.where(np.arange(len(TURN_SPREAD)), 1, 2)
"""Looser than for one view, since the other views say what the network has guessed of depth. The pelvis has the
cameras' own uncertainty too."""
_LOOSER = {"head": 4.0, "neck": 2.0, "shoulder_back": 2.0, "shoulder_up": 1.5, "spine": 1.5}
_LENGTHS = tuple(_LOOSER.get(name, 0.8) for name in compress(LENGTH_NAMES, ~IS_MARK))
"""In standard deviations among adults. Labellers agree on limbs, but hardly on where neck and head are."""
_HELD = 1e-4
_SPREADS = {"root": 0.1, "size": 0.1, "camera_turn": 0.3, "camera_zoom": 0.5}
_FIRST = {("camera_turn", 0): _HELD, ("camera_shift", 0): _HELD}
"""In metres, radians and natural logarithms. The first camera fixes the world."""
_DRAGGED_NOISE, _ENOUGH = 0.015, 0.05
"""In metres; and the share by which a drag's cost must still fall."""
_BELIEF, _BELIEF_SLOPE = 0.95, 3.0
"""Short of a command, and nearly that sure from 30° out of the picture on."""
_PAIR, _TRUSTING, _WARY, _DRAGGING = (3, 2.5), (4, 2.5), (5, 1.0), (3, 4.0)
"""Iterations and leniency: for two views, for more, where a view may be wrong, and for a drag."""


@dataclass(frozen=True)
class Joined(Frames):
    """A fit to several views."""

    solution: Solution
    cameras: tuple[Camera, ...]
    """From the first camera's space."""
    landmarks: tuple[Landmarks, ...]
    misses: np.ndarray
    """(F, V, N) in metres."""
    noise: np.ndarray
    """(F, V, N) what was expected of them."""
    cost: np.ndarray

    def __getitem__(self, rows: Rows) -> Self:
        cameras, landmarks = tuple(each[rows] for each in self.cameras), tuple(each[rows] for each in self.landmarks)
        return replace(super().__getitem__(rows), cameras=cameras, landmarks=landmarks)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        cameras = tuple(map(Camera.concatenate, zip(*(part.cameras for part in parts), strict=True)))
        landmarks = tuple(map(Landmarks.concatenate, zip(*(part.landmarks for part in parts), strict=True)))
        return replace(super().concatenate(parts), cameras=cameras, landmarks=landmarks)

    def beliefs(self) -> np.ndarray:
        """(F, V, K) depth orders that tell the network of this pose."""
        joints = self.solution.joints_in_view()
        sines = np.stack([segment_sines(camera.view(joints)) for camera in self.cameras], 1)
        return _BELIEF * np.tanh(_BELIEF_SLOPE * sines)

    def with_rows(self, rows: np.ndarray, part: Joined) -> Joined:
        return Joined.concatenate([self, part])[replacing(len(self.cost), rows)]


def _solvable(view: Landmarks, first: Landmarks) -> Landmarks:
    """The first view stands in where this one has too few landmarks to ask the network."""
    rows = view.solvable()[:, None]
    points = np.where(rows[..., None], view.points, first.points)
    return replace(view, points=points, weights=np.where(rows, view.weights, first.weights))


def _found_cameras(proposals: list[Proposal], lenses: list[Camera], trust: np.ndarray) -> list[Camera]:
    """From the first camera's space, such that the views' poses lie over each other."""
    poses = [proposal.in_view(camera)[0] for proposal, camera in zip(proposals, lenses, strict=True)]
    joints = np.stack([pose.joints() - pose.root[:, None] for pose in poses])
    turns = rotations.procrustes(joints[:1], joints)[0]
    if len(poses) > 2:
        turns = rotations.procrustes(np.einsum("vf,vfji->fji", trust, joints @ turns)[None], joints)[0]
        turns = turns @ turns[0].swapaxes(1, 2)
    return [
        replace(camera, rotation=turn, translation=pose.root - rotations.apply(turn, poses[0].root))
        for camera, turn, pose in zip(lenses, turns, poses, strict=True)
    ]


def _guessed(
    views: Sequence[Landmarks], beliefs: np.ndarray, hints: Hints, known: Sequence[Camera] | None
) -> tuple[Guess, list[Camera], list[np.ndarray], np.ndarray]:
    """The views' common pose, their cameras, each one's noise (F, N), and the joints' expected errors."""
    trust, proposals, lenses = np.array([view.solvable() for view in views], float), [], []
    for number, view in enumerate(views):
        asked, given = _solvable(view, views[0]), hints.focal if number == 0 and hints.focal else view.focal
        focal = known[number].focal if known else None if given is None else np.full(len(view), given)
        centre = known[number].centre if known else asked.principal_point()
        proposals.append(propose(asked, beliefs[:, number], focal, hints.lengths))
        lenses.append(Camera.at_origin(lens(proposals[-1], asked, centre) if focal is None else focal, centre))
    cameras = list(known) if known else _found_cameras(proposals, lenses, trust)
    poses, rays = zip(*(each.in_view(camera) for each, camera in zip(proposals, lenses, strict=True)), strict=True)
    turns = [(camera.rotation @ rays[0]).swapaxes(1, 2) @ ray for camera, ray in zip(cameras, rays, strict=True)]
    common = fused([turned(each, turn) for each, turn in zip(proposals, turns, strict=True)], trust)
    guess = Guess.of(common, lenses[0], hints)
    if known:
        size = np.where(trust.sum(0) > 1, measured_size([pose.root for pose in poses], known, trust), 1)[:, None]
        root = common_place([size * pose.root for pose in poses], known, trust)
        guess = replace(guess, motion=replace(guess.motion, root=root, lengths=size * common.lengths))
    return guess, cameras, [evened(each.noise, view) for each, view in zip(proposals, views, strict=True)], common.error


def _guessed_near(
    start: Start, views: Sequence[Landmarks], orders: np.ndarray, hints: Hints, known: Sequence[Camera]
) -> tuple[Guess, list[Camera], list[np.ndarray], np.ndarray]:
    """The same for a drag. The start has what the other views say of depth, so only the first is proposed again."""
    proposal = propose(views[0], start.depth_orders(orders), known[0].focal, hints.lengths)
    guess = start.blended(Guess.of(proposal, known[0], hints), orders, hints)
    return guess, list(known), [_DRAGGED_NOISE / np.maximum(view.weights, 0.05) for view in views], proposal.error


def _unknowns(views: Sequence[Landmarks], hints: Hints, is_measured: bool) -> tuple[PosePrior, tuple[Group, ...]]:
    """The cameras stay during a drag, or a marker that is still to be moved in another view would pull them askew."""
    spreads: dict[Any, float] = {**_SPREADS, **_FIRST}
    lenses = [hints.focal or views[0].focal, *(view.focal for view in views[1:])]
    spreads |= {("camera_zoom", number): _HELD for number, focal in enumerate(lenses) if focal}
    free: tuple[Group, ...] = ("root", "lengths") if hints.lengths is None else ("root",)
    if is_measured:
        free, spreads = (*free, "size", "camera_shift"), {**_SPREADS, "camera_shift": SLACK}
    elif hints.start is None:
        free += ("camera_turn", "camera_shift", "camera_zoom")
    return PosePrior(tuple(_TURNS), _LENGTHS, spreads), (*free, "floor") if hints.on_floor else free


def _seen_from_first(scene: Scene, size: np.ndarray) -> tuple[Motion, list[Camera]]:
    """The body, scaled to this size (F,), and the cameras, in the first one's space."""
    first, scale = scene.cameras[0], (size / (scene.motion.lengths @ STATURE))[:, None]
    cameras = (relative_to(camera, first) for camera in scene.cameras)
    in_view = resized(scene.motion.moved(first.rotation, first.translation), size)
    return in_view, [replace(camera, translation=scale * camera.translation) for camera in cameras]


def fit_together(
    views: Sequence[Landmarks],
    beliefs: np.ndarray,
    hints: Hints,
    known: Sequence[Camera] | None,
    is_wary: bool = False,
    edits: EditTable | None = None,
    orders: np.ndarray | None = None,
) -> Joined:
    """All views have the same names and rows, and depth orders (F, V, K) for the network. `orders` are the user's.

    The cameras are `known` by measurement or, with `hints.start`, from the last fit.
    """
    start = Start.seen(hints.start, hints.camera, views[0], None) if hints.start and hints.camera and known else None
    if start and known:
        read = implied_orders(edits, beliefs[:, 0], start.in_view) if edits else beliefs[:, 0]
        guess, cameras, noise, error = _guessed_near(start, views, read, hints, known)
    else:
        guess, cameras, noise, error = _guessed(views, beliefs, hints, known)
    guess = replace(guess, resting=edits.resting(guess.resting)) if edits else guess
    placed, is_measured = stand_upright(guess.motion, cameras[0], guess.up), bool(known) and not start
    iterations, leniency = _DRAGGING if start else _WARY if is_wary else _PAIR if len(views) == 2 else _TRUSTING
    prior, free = _unknowns(views, hints, is_measured)
    terms: list[Term] = [prior, Collision()]
    terms += [seen_in(number, view, noise[number], hints.fidelity, leniency) for number, view in enumerate(views)]
    if not known:
        terms.append(Distance(guess.motion.root[:, 2], DEPTH_SHARE))
    if orders is not None and (flips := commands(orders)).any():
        terms.append(DepthOrder(flips))
    if hints.on_floor:
        terms += standing_terms(guess, placed.motion, hints)
    limits = Limits(free, locked=hints.locked, iterations=iterations, enough=_ENOUGH * bool(start))
    if edits and edits.shapes().any():
        terms, limits = with_edits(terms, limits, edits, placed.motion, hints)
    scene, cost = fit(Scene(placed.motion, tuple(through(camera, placed.camera) for camera in cameras)), terms, limits)
    # Pictures cannot tell size from distance, so the fit must not be left to trade one for the other.
    in_view, found = _seen_from_first(scene, (scene.motion if is_measured else guess.motion).lengths @ STATURE)
    if is_measured:
        found, root, _ = as_measured(found, cameras, in_view.root)
        in_view = replace(in_view, root=root)
    up = scene.cameras[0].rotation[..., 2]
    solution = in_world_of(start, in_view, edits, hints) if start else stand_upright(in_view, found[0], up)
    solution = replace(solution, uncertainty=error, contacts=(guess.resting > RESTING) & hints.on_floor)
    missed = np.stack([misses(in_view, camera, view) for camera, view in zip(found, views, strict=True)], 1)
    return Joined(solution, tuple(found), tuple(views), missed, np.stack(noise, 1), cost)
