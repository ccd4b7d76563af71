"""Makes the poses that motion capture lacks, by letting random ones settle on their supports."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.placement import UP, support_heights
from ..core.body.skeleton import BODY, STATURE
from ..core.body.surface import MASS_SHARES, RADII, SUPPORT_NAMES, SUPPORT_POINTS, support_columns
from ..core.body.vocabulary import JOINT_NAMES
from ..core.fit.parameters import Limits, Scene
from ..core.fit.problem import Term, fit
from ..core.fit.terms.balance import Balance, overhang
from ..core.fit.terms.collision import Collision, overlaps
from ..core.fit.terms.flat import Flat
from ..core.fit.terms.floor import Floor
from ..core.fit.terms.point_target import PointTarget
from ..core.fit.terms.pose_prior import PosePrior
from ..core.sequence.resampling import resampled
from .stances import STANCES, random_poses

MOVE_FPS = 10.0
_TRIES = 24
"""Each pose is the one, out of this many, that is nearest to resting as it is."""
_GIVE = PosePrior(tuple(np.radians(BODY.per_bone(20, spine=5, neck=10, head=10, clavicle=5, hand=40, foot=30, toe=40))))
_TOUCHING, _INSIDE, _TOPPLING = 0.015, 0.02, 0.02
"""In metres: how well a settled pose must meet its terms."""
_MOVE_KEYS, _MOVE_FRAMES = 6, 36
_PINNED = tuple(support_columns("heel", "toe", "knee", "seat", "hand", "elbow"))
_JUMP = np.radians(55)


def centre_offsets(motion: Motion) -> np.ndarray:
    """(F, K, 3) along the floor from each support to the centre of mass."""
    points = motion.joints((*JOINT_NAMES, *SUPPORT_POINTS))
    return ((MASS_SHARES @ points[:, : len(JOINT_NAMES)])[:, None] - points[:, len(JOINT_NAMES) :]) * (1, 1, 0)


def settled(motion: Motion, resting: np.ndarray, *further: Term) -> tuple[Motion, np.ndarray]:
    """The poses with these (F, K) supports on the floor, and which (F,) of them came to rest."""
    for _ in range(2):  # which hands and feet carry weight shows only once the body is down
        floor = Floor(resting, motion.lengths @ RADII, tolerance=0.01, reach=1.0)
        terms = [floor, Flat(resting), Collision(0.01), _GIVE, *further]
        motion = fit(Scene(motion), terms, Limits(iterations=5, damping=100)).scene.motion
    heights = support_heights(motion)
    is_down = (np.abs(heights * resting).max(1) < _TOUCHING) & (heights.min(1) > -_TOUCHING)
    return motion, is_down & (overlaps(motion.joints(), motion.lengths @ STATURE)[0].max(1) < _INSIDE)


def balanced(motion: Motion, resting: np.ndarray) -> tuple[Motion, np.ndarray]:
    """As `settled`, with the weight over the supports."""
    motion, is_sound = settled(motion, resting, Balance(resting, np.full(len(motion), 100.0)))
    return motion, is_sound & (overhang(centre_offsets(motion), resting)[0] < _TOPPLING)


def _on_floor(motion: Motion, resting: np.ndarray) -> tuple[Motion, np.ndarray]:
    """Lowered onto the supports, and how far (F,) each pose is from resting at ease, in metres."""
    heights, offsets = support_heights(motion), centre_offsets(motion)
    level = (heights * resting).sum(1, keepdims=True) / resting.sum(1, keepdims=True)
    gaps = np.where(resting, heights - level, np.minimum(heights - level, 0))
    shoulders = offsets[:, support_columns("shoulder")]
    # An arm that carries weight stands roughly under its shoulder.
    strain = sum(
        (np.maximum(rotations.norm(offsets[:, columns] - above) - ease, 0) * resting[:, columns]).sum(1)
        for columns, above, ease in (
            (support_columns("hand"), shoulders, 0.3),
            (support_columns("elbow"), shoulders, 0.15),
        )
    )
    unease = rotations.norm(gaps) + np.maximum(overhang(offsets, resting)[0], 0) + 0.3 * strain
    return replace(motion, root=motion.root - level * UP), unease


def floor_poses(count: int, bodies: np.ndarray, rng: np.random.Generator) -> tuple[Motion, np.ndarray]:
    """Up to `count` poses at rest, on proportions out of `bodies` (P, L), and their supports (F, K)."""
    motions, supports, total = [], [], sum(stance.share for stance in STANCES)
    for stance in STANCES:
        wanted = max(round(count * stance.share / total), 1)
        wxyz, resting = random_poses(stance, wanted, _TRIES, rng)
        lengths = bodies[rng.integers(len(bodies), size=wanted)].repeat(_TRIES, 0)
        tried, unease = _on_floor(Motion(np.zeros((len(wxyz), 3)), wxyz, lengths), resting)
        best = _TRIES * np.arange(wanted) + unease.reshape(wanted, _TRIES).argmin(1)
        motion, is_sound = balanced(tried[best], resting[best])
        motions.append(motion[is_sound])
        supports.append(resting[best][is_sound])
    return Motion.concatenate(motions), np.concatenate(supports)


def floor_moves(poses: Motion, resting: np.ndarray, count: int, rng: np.random.Generator) -> list[Motion]:
    """Up to `count` clips that go back and forth between two poses, while the supports that they share stay put."""
    first, others = rng.integers(len(poses), size=count), rng.integers(len(poses), size=(count, 40))
    is_pinned = np.isin(np.arange(len(SUPPORT_NAMES)), _PINNED)
    common = resting[first, None] & resting[others] & is_pinned
    apart = rotations.angle_between(poses.wxyz[first, None], poses.wxyz[others]).mean(-1)
    tipped = rotations.angle_between(poses.wxyz[first, None, 0], poses.wxyz[others, 0])
    choice = (
        common.sum(-1).clip(max=4) - rng.uniform(-2, 9, (count, 1)) * apart - 10 * (tipped > np.radians(100))
    ).argmax(1)
    second, common = others[np.arange(count), choice], common[np.arange(count), choice]
    first, second, common = (each[common.any(1)] for each in (first, second, common))
    keys, shares = (
        len(first) * _MOVE_KEYS,
        np.outer(rng.uniform(0.1, 1.4, len(first)).clip(max=1), np.linspace(0, 1, _MOVE_KEYS)),
    )
    start, common = poses[first.repeat(_MOVE_KEYS)], common.repeat(_MOVE_KEYS, 0)
    wxyz = rotations.slerp(start.wxyz, poses.wxyz[second.repeat(_MOVE_KEYS)], shares.reshape(keys, 1))
    pins, weights = start.joints(SUPPORT_POINTS), np.repeat(100.0 * common[..., None], 3, -1)
    between = replace(start, wxyz=wxyz)
    shift = ((pins - between.joints(SUPPORT_POINTS)) * weights).sum(1) / weights.sum(1)
    used = np.flatnonzero(is_pinned)
    target = PointTarget(tuple(SUPPORT_POINTS[each] for each in used), pins[:, used], weights[:, used])
    moved, is_sound = settled(replace(between, root=between.root + shift), common, target)
    turns = moved.wxyz.reshape(len(first), _MOVE_KEYS, -1, 4)
    is_smooth = rotations.angle_between(turns[:, 1:], turns[:, :-1]).max((1, 2)) < _JUMP
    clips = []
    for clip in np.flatnonzero(is_smooth & is_sound.reshape(-1, _MOVE_KEYS).all(1)):
        phase = 2 * np.pi * (np.arange(_MOVE_FRAMES) / MOVE_FPS / rng.uniform(1.3, 6) + rng.random())
        place = (0.5 + rng.uniform(0.5, 0.8) * np.sin(phase)).clip(0, 1)
        eased = place**2 * (3 - 2 * place) * (_MOVE_KEYS - 1)
        clips.append(resampled(moved[clip * _MOVE_KEYS : (clip + 1) * _MOVE_KEYS], np.arange(_MOVE_KEYS), eased)[0])
    return clips
