"""Solves part of a shot again under its edits. With none, this fit would leave it just as it is."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.horizon import horizon_of, turned_camera, turned_picture
from ...body.kinematics import body_points
from ...body.landmarks import Landmarks
from ...body.motion import Motion
from ...body.parts import PART_BONES
from ...body.placement import support_heights
from ...body.skeleton import SAME_LIMB
from ...body.solution import Hints, Solution
from ...body.surface import RADII, SUPPORT_BONES, SUPPORT_POINTS
from ...body.vocabulary import JOINT_NAMES, SEGMENT_BONES
from ...editing.spreading import reversed_leans
from ...editing.surfaces import part_numbers
from ...editing.table import EditTable
from ...editing.terms import GIVING, floor_terms, pin_terms, shape_terms, touch_terms
from ...fit.parameters import Limits, Scene
from ...fit.problem import Term, fit
from ...fit.terms.collision import Collision
from ...fit.terms.depth_order import DepthOrder
from ...fit.terms.depth_target import DepthTarget
from ...fit.terms.flat import Flat
from ...fit.terms.floor import Floor
from ...fit.terms.planted import Planted
from ...fit.terms.point_target import PointTarget
from ...fit.terms.pose_prior import PosePrior
from ...fit.terms.reprojection import Reprojection
from ...sequence.contacts import without_slips
from ...sequence.resampling import resampled
from ...sequence.shots import Clock
from ...sequence.smoothing import envelope, odd_window, without_flips
from .clips import Shot
from .coding import NOMINAL_FPS
from .grounding import likely_contacts

_BELIEF = 0.95
"""The surest depth order that the network for sequences has been told."""
_RELEASE = (0.06, 0.14)
"""As a limb's landmarks change by this many metres, it passes from the last solution to a new proposal."""
_EASING, _LASTING = 0.3, 0.25
"""In seconds: how long that takes, and about how long a correction lasts."""
_KEPT, _MENDED, _PLACED = 0.015, 0.02, 0.0004
"""In metres, how closely a pose keeps its picture, follows landmarks that were mended, and meets edits."""
_REVERSING, _HELD, _ON_THE_FLOOR = 0.01, 0.0005, 0.012
"""In metres: how closely a reversed segment follows its mirror image; a foot its place; and what is on the floor."""
_ROOT, _NEW_ROOT = {"root": 0.015}, {"root": 0.1}
"""In metres. Landmarks that were far off have led the path astray too."""
_LIMITS = Limits(is_clip=True, iterations=12, enough=0.03)
_NO_OUTLIER = 1e4


def _in_view(solution: Solution) -> Motion:
    return solution.motion.moved(solution.camera.rotation, solution.camera.translation)


def _proposed(last: Solution, landmarks: Landmarks, orders: np.ndarray) -> Solution:
    """The network's reading of each row in the last solution's axes, with `contacts` as (T, 2, K): resting, planted."""
    horizon, centre = float(np.median(horizon_of(last.camera.rotation[..., 2]))), last.camera.centre
    level, camera = turned_picture(landmarks, -horizon, centre), turned_camera(last.camera, -horizon, centre)
    usable = level[level.solvable()]
    shot = Shot.of(Clock.near(NOMINAL_FPS, usable), usable, orders[level.solvable()])
    proposal = shot.proposed(Hints(focal=float(camera.focal[0]), horizon=0), centre[0])[1]
    seen_by = camera[np.zeros(len(proposal), int)]
    proposal = replace(proposal, wxyz=without_flips(proposal.wxyz))
    proposal, *contacts = likely_contacts(proposal, seen_by, shot.landmarks, shot.clock)
    in_view, nearest = resampled(proposal.in_view(seen_by)[0], shot.clock.steps, shot.clock.place(landmarks.frames))
    motion = in_view.moved(camera.rotation.swapaxes(1, 2))
    return Solution(motion, last.camera, proposal.error[nearest], np.stack(contacts, 1)[nearest])


def _changes(last: Solution, before: Landmarks, after: Landmarks) -> np.ndarray:
    """(T, N) in metres, how far each landmark was moved or, if it was hidden or added, was from the pose."""
    camera, fitted = last.camera, last.camera.project(last.motion.marks(after.names))
    old, new = (np.where(each.weights[..., None] > 0, each.points, fitted) for each in (before, after))
    metres = rotations.norm(new - old) * camera.view(last.motion.root[:, None])[..., 2] / camera.focal[:, None]
    return np.maximum(metres, _RELEASE[1] * ((before.weights > 0) & (after.weights == 0)))


def _reproposed(
    last: Solution, before: Landmarks, after: Landmarks, orders: np.ndarray, shares: np.ndarray
) -> tuple[Solution, Solution]:
    """The last solution, changed as the network's reading changes, and that reading."""
    old, new = _proposed(last, before, 0 * orders), _proposed(last, after, orders)
    change = rotations.multiply(rotations.inverse(old.motion.wxyz), new.motion.wxyz)
    wxyz = rotations.slerp(rotations.multiply(last.motion.wxyz, change), new.motion.wxyz, shares)
    uncertainty = None if last.uncertainty is None else last.uncertainty * new.uncertainty / old.uncertainty
    return replace(last, motion=replace(last.motion, wxyz=wxyz), uncertainty=uncertainty), new


def _edited_bones(edits: EditTable, leans: np.ndarray) -> np.ndarray:
    """(B,) of the limbs that an edit names."""
    named = [
        body_points(JOINT_NAMES).bones[np.isfinite(edits.depths).any(0)],
        SEGMENT_BONES[np.isfinite(leans).any(0) | np.isfinite(edits.sines).any(0)],
        np.flatnonzero(np.isfinite(edits.angles).any((0, 2))),
        SUPPORT_BONES[edits.floor.any(0)],
        PART_BONES[part_numbers([*edits.parts, *(part for part, _ in edits.pairs)])],
    ]
    return SAME_LIMB[np.concatenate(named)].any(0)


def _contact_terms(
    last: Solution, fresh: np.ndarray, found: np.ndarray | None, is_free: np.ndarray, edits: EditTable
) -> tuple[list[Term], np.ndarray]:
    """The terms for the floor, and what is planted. Supports take the `found` contacts where they are `fresh`."""
    heights, places = support_heights(last.motion), last.motion.joints(SUPPORT_POINTS)
    was_planted = np.zeros(heights.shape, bool) if last.contacts is None else last.contacts > 0
    rows, lowest = np.flatnonzero(was_planted.any(1)), np.where(was_planted, heights, np.inf).min(1)
    ground = np.interp(np.arange(len(last)), rows, lowest[rows])[:, None] if len(rows) else np.zeros((len(last), 1))
    ground = ground * (np.abs(ground) > 4 * _ON_THE_FLOOR)
    resting, planted = (heights < ground + _ON_THE_FLOOR) & was_planted & is_free, was_planted
    if found is not None:
        resting, planted = np.where(fresh, found[:, 0], resting), np.where(fresh, found[:, 1], planted)
    resting, planted = edits.resting(resting), edits.resting(planted)
    radii, is_held = last.motion.lengths @ RADII, was_planted & ~is_free
    # A contact that is not new stays just as well met as it was.
    is_new = fresh | (edits.floor > 0)
    steps = np.diff(places, axis=0, prepend=places[:1]) * ~(is_new | np.roll(is_new, 1, 0))[..., None]
    levels = np.where(resting, np.where(is_new, ground, heights), np.minimum(heights, ground))
    terms: list[Term] = [
        Floor(resting * 1.0, radii + levels),
        Flat(1.0 * (resting & is_new), only_level=not edits.floor.any()),
        Planted(planted & is_free, drift=steps.cumsum(0)),
        *floor_terms(edits, radii + ground, _PLACED),
    ]
    if len(held := np.flatnonzero(is_held.any(0))):
        names = tuple(SUPPORT_POINTS[column] for column in held)
        terms.append(PointTarget(names, places[:, held], is_held[:, held, None].repeat(3, 2) / _HELD))
    return terms, planted


def revised(last: Solution, before: Landmarks, after: Landmarks, placed: np.ndarray, edits: EditTable) -> Solution:
    """From the landmarks that `last` was solved from, and the same columns mended. `placed` (T, N) is the user's."""
    assert after.fps
    changes, bones, start, found = _changes(last, before, after), body_points(after.names).bones, last, None
    moves = (changes[..., None] * SAME_LIMB[bones]).max(1)
    orders = np.nan_to_num(np.sign(reversed_leans(edits, _in_view(last), after.fps)))
    moves = np.maximum(moves, _RELEASE[1] * (np.abs(orders) @ SAME_LIMB[SEGMENT_BONES] > 0))
    shares = np.column_stack(
        [envelope(each, odd_window(_EASING, after.fps)) for each in np.interp(moves, _RELEASE, (0, 1)).T]
    )
    if shares.any() and (before.solvable() & after.solvable()).any():
        start, reading = _reproposed(last, before, after, _BELIEF * orders, shares)
        found = reading.contacts
    motion, camera = start.motion, start.camera
    leans = reversed_leans(edits, _in_view(start), after.fps)
    is_free = (_edited_bones(edits, leans) | (moves > 0).any(0))[SUPPORT_BONES]
    terms, planted = _contact_terms(last, shares[:, SUPPORT_BONES] > 0.5, found, is_free, edits)

    # Around a small change a landmark says nothing, and the correction spreads by lasting.
    is_mended = shares[:, bones] > 0.5
    points = np.where(is_mended[..., None], after.points, camera.project(motion.marks(after.names)))
    kept = replace(after, points=points, weights=after.weights * (is_mended | (changes == 0)))
    is_proposed = changes.max() > _RELEASE[1]
    prior = PosePrior() if is_proposed and not (edits.shapes().any() or orders.any()) else GIVING
    terms += [
        replace(prior, spreads=_NEW_ROOT if is_proposed else _ROOT, lasting=_LASTING * after.fps),
        Reprojection(kept, np.where(is_mended, _MENDED, _KEPT) * np.sqrt(after.fps / NOMINAL_FPS), 3.0),
        Collision(),
        *shape_terms(edits, _PLACED),
        *touch_terms(edits, motion, None, _PLACED),
        *pin_terms(edits, motion, None, _PLACED),
    ]
    if len(columns := np.flatnonzero(placed.any(0))):
        exact = replace(after, weights=placed * 1.0).named(tuple(after.names[column] for column in columns))
        terms.append(Reprojection(exact, np.full(exact.weights.shape, _PLACED), _NO_OUTLIER))
    if np.isfinite(leans).any():
        terms.append(DepthTarget(np.nan * edits.depths, leans, _REVERSING))
    if edits.orders.any():
        terms.append(DepthOrder(edits.orders))
    motion = fit(Scene(motion, (camera,)), terms, _LIMITS).scene.motion
    if last.contacts is None:
        return replace(start, motion=motion)
    return replace(
        start, motion=motion, contacts=np.where(is_free, without_slips(planted, motion.joints(SUPPORT_POINTS)), planted)
    )
