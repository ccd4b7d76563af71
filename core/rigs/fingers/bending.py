"""Bends a rig's fingers as a canonical hand's are bent, and then until what touches there touches on the rig."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...body import rotations
from ...body.frames import Frames
from ...body.hand_skeleton import ANGLE_LIMITS, ANGLE_NAMES, FINGER_AXES, FINGERS
from ...fit.least_squares import minimise, squared
from ...fit.linear import Block
from ..keys.euler import about_axis
from .rig_hands import ALONG, CURL, KNUCKLES, PALM_DEPTH, RADII, SPREAD, RigHands

_NAMES = [f"{finger}_{k}_{kind}" for finger in FINGERS for k in (1, 2, 3) for kind in ("curl", "spread", "twist")]
_SLOTS = np.array([_NAMES.index(name) for name in ANGLE_NAMES])
_USUAL_FRAMES = FINGER_AXES.swapaxes(1, 2)
_STIFF_SHARE = 0.5  # of a missing joint's curl, which the joint before it takes: about what keeps the tip in place
_STRAIGHT_SHARE = 0.6  # of the curl that a finger of one bone would take in that way
_GIVE = np.radians([[30, 30, 25, 25], *[[25, 10, 20, 20]] * 4])
"""(5, 4) how readily a finger's first curl, spread and later curls give way to a touch; at most by twice that."""
_TOUCHING, _NEAR = 0.006, 0.022
"""In metres between skins. Measured tips that touch seem up to the first apart; beyond the second they are free."""
_WITHIN, _BESIDE_WITHIN = 0.001, 0.003
"""In metres, how well a touch is kept, and the room between two neighbours."""
_SOFTNESS = 0.002  # metres over which a touch passes from one place on a finger to another
_PLACES = np.array([np.interp(np.arange(4), (at - 1, at, at + 1), (0, 1, 0)) for at in np.linspace(0.5, 3, 11)])
"""(P, 4) places along a finger, as shares of its joints."""
_LEVERS = np.array([(np.eye(4)[point] - np.eye(4)[at]) * (point > at) for at in (0, 0, 1, 2) for point in range(4)])
"""(16, 4) takes a finger's points to the lever that each of its unknowns has on each of them."""
_ITERATIONS = 3


def by_joint(angles: np.ndarray) -> np.ndarray:
    """(..., 5, 3, 3) each joint's curl, spread and twist, from `ANGLE_NAMES` (..., 26)."""
    spread_out = np.zeros((*angles.shape[:-1], len(_NAMES)))
    spread_out[..., _SLOTS] = angles
    return spread_out.reshape(*angles.shape[:-1], 5, 3, 3)


_LIMITS = by_joint(ANGLE_LIMITS)


def leading_fingers(hand: RigHands) -> np.ndarray:
    """(5, 5) how much each of one rig hand's fingers goes by each of a person's. A missing one joins a neighbour."""
    present = hand.bones[0, :, 0] >= 0
    shares, own = np.diag(present.astype(float)), np.flatnonzero(present[1:]) + 1
    for finger in (finger for finger in range(1, 5) if len(own) and not present[finger]):
        # The index finger goes its own way, so it is joined only where there is no other.
        nearest = min(own, key=lambda each: (each == 1, abs(each - finger)))
        shares[nearest, finger] = 0.5 ** abs(nearest - finger)
    if hand.is_mitten[0]:
        shares[own, 1:] = 1
    return shares / np.maximum(shares.sum(1, keepdims=True), 1e-9)


def rig_angles(hand: RigHands, angles: np.ndarray) -> np.ndarray:
    """(F, 5, 3, 3) for the joints that one rig hand has, from `ANGLE_NAMES` (F, 26)."""
    is_joint = hand.bones[0] >= 0
    joints = np.einsum("gf,nfjk->ngjk", leading_fingers(hand), by_joint(angles))
    if hand.is_mitten[0]:
        joints[:, 1:, 0, SPREAD:] = 0  # a mitten has nothing to spread
    for joint in (2, 1):
        joints[:, :, joint - 1] += _STIFF_SHARE * joints[:, :, joint] * ~is_joint[:, joint, None]
    # Folded as far as a fist, a finger with no joint would lie in the palm.
    joints[:, :, 0, CURL] *= np.where(is_joint[:, 1:].any(1), 1, _STRAIGHT_SHARE)
    if hand.is_mitten[0] and is_joint[1:, 0].sum() > 1:
        joints[:, 1:] *= _STRAIGHT_SHARE  # such a skin is too stiff and too long to fold
    return joints.clip(*_LIMITS) * is_joint[..., None]


def bent(hands: RigHands, joints: np.ndarray, knuckle_turns: np.ndarray | None = None) -> np.ndarray:
    """(N, 5, 3, 3, 3) the phalanges' frames at these angles (N, 5, 3, 3). `hands` has one row, or N."""
    turns = rotations.to_matrix(rotations.from_rotvec(joints))
    turns[:, :, 0] = _USUAL_FRAMES @ turns[:, :, 0]
    if knuckle_turns is not None:
        turns[:, :, 0] = turns[:, :, 0] @ knuckle_turns
    for joint in (1, 2):
        turns[:, :, joint] = turns[:, :, joint - 1] @ hands.kinks[:, :, joint] @ turns[:, :, joint]
    return turns


def unbent(hands: RigHands, frames: np.ndarray) -> np.ndarray:
    """The inverse of `bent`."""
    before = np.concatenate([np.broadcast_to(_USUAL_FRAMES, frames[:, :, 0].shape)[:, :, None], frames[:, :, :2]], 2)
    return rotations.to_rotvec(rotations.from_matrix((before @ hands.kinks).swapaxes(-1, -2) @ frames))


def joint_points(hands: RigHands, frames: np.ndarray) -> np.ndarray:
    """(N, 5, 4, 3) each finger's joints, and the middle of its tip."""
    steps = frames[..., ALONG] * hands.lengths[..., None]
    return np.concatenate([np.broadcast_to(hands.knuckles, steps[:, :, 0].shape)[:, :, None], steps], 2).cumsum(2)


def retargeted(hands: RigHands, angles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(F, S, 5, 3, 3, 3) the frames of S hands, for angles (F, S, 26) and the `HAND_POINTS` (F, S, 21, 3) they give."""
    count, sides = angles.shape[:2]
    joints = np.concatenate([rig_angles(hands[side], angles[:, side]) for side in range(sides)])
    fingers = points[:, :, 1:].swapaxes(0, 1).reshape(-1, 5, 4, 3).copy()
    fingers[:, :, 3] -= RADII[:, None] * rotations.normalised(fingers[:, :, 3] - fingers[:, :, 2])
    wishes = [_wishes(hands[side], own) for side, own in enumerate(np.split(fingers, sides))]
    solver = _Solver(hands[np.repeat(np.arange(sides), count)], joints, _Wishes.concatenate(wishes))
    return solver.solve().reshape(sides, count, 5, 3, 3, 3).swapaxes(0, 1)


@dataclass(frozen=True)
class _Wishes(Frames):
    """Each of R rows wants a weighted sum of the joints' points, along a direction, to have some value."""

    shares: np.ndarray
    """(N, R, 20)"""
    directions: np.ndarray
    """(N, R, 3)"""
    values: np.ndarray
    over: np.ndarray
    under: np.ndarray
    """(N, R) the weights while it is above that value, and below it."""


def _nearness(gaps: np.ndarray) -> np.ndarray:
    return np.interp(gaps, (_TOUCHING, _NEAR), (1, 0)) ** 3


def _wishes(hand: RigHands, fingers: np.ndarray) -> _Wishes:
    """What one rig hand is to keep of a person's fingers (F, 5, 4, 3)."""
    parts = [_thumb_on_fingers(hand, fingers), _side_by_side(hand, fingers), _out_of_palm(hand, fingers)]
    return _Wishes(*(np.concatenate(field, 1) for field in zip(*(vars(part).values() for part in parts), strict=True)))


def _thumb_on_fingers(hand: RigHands, fingers: np.ndarray) -> _Wishes:
    """The thumb's tip keeps its place against each finger that it is near, and stays out of those it is not."""
    count, present, radii = len(fingers), hand.bones[0, :, 0] >= 0, hand.radii[0]
    follows = (leading_fingers(hand) + np.diag(present))[:, 1:].argmax(0)
    offsets = fingers[:, :1, 3:] - _PLACES @ fingers[:, 1:]
    distances = rotations.norm(offsets)
    blend = np.exp((distances.min(2, keepdims=True) - distances) / _SOFTNESS)
    blend /= blend.sum(2, keepdims=True)
    gaps = distances.min(2) - RADII[0] - RADII[1:]
    outward = rotations.normalised((blend[..., None] * offsets).sum(2))
    shares = np.zeros((count, 4, 5, 4))
    shares[:, np.arange(4), follows] = -blend @ _PLACES
    shares[:, :, 0, 3] = 1
    # The nearest finger decides where the thumb is. One that the rig lacks has only a say.
    is_there = present[0] * np.where(present[1:], 1, 0.3 * present[1:].any())
    is_there = is_there * (not hand.is_mitten[0] or present[1:].sum() == 1)
    held = is_there * _nearness(gaps) * np.exp((gaps.min(1, keepdims=True) - gaps) / (2 * _SOFTNESS)) / _WITHIN
    clear = is_there * np.interp(gaps, (_NEAR, 2 * _NEAR), (1, 0)) / _BESIDE_WITHIN
    room = np.interp(gaps, (_TOUCHING, _NEAR, 2 * _NEAR), (0, _NEAR, 2 * _NEAR))
    directions = rotations.swing(np.array([0.0, 0, 1]), outward).swapaxes(2, 3)
    values, over = np.zeros((count, 4, 3)), held[..., None] * (0.4, 0.4, 1)
    values[..., 2] = radii[0] + radii[follows] + room * _nearness(gaps) ** 0.25
    under = np.maximum(over, clear[..., None] * (0, 0, 1))
    rows = np.repeat(shares, 3, 1).reshape(count, 12, 20), directions.reshape(count, 12, 3)
    return _Wishes(*rows, *(part.reshape(count, 12) for part in (values, over, under)))


def _side_by_side(hand: RigHands, fingers: np.ndarray) -> _Wishes:
    """Neighbours that lie together do so on the rig, however wide its hand is, and never cross."""
    count, pairs = len(fingers), [*pairwise(np.flatnonzero(hand.bones[0, 1:, 0] >= 0) + 1)]
    shares, (values, over, under) = np.zeros((count, 3, 2, 5, 4)), np.zeros((3, count, 3, 2))
    for row, (inner, outer) in enumerate(pairs):
        offsets = (fingers[:, outer] - fingers[:, inner])[:, [1, 3]]
        shares[:, row, [0, 1], outer, [1, 3]], shares[:, row, [0, 1], inner, [1, 3]] = 1, -1
        thickness = RADII[[inner, outer]].sum()
        near = _nearness(rotations.norm(offsets) - thickness) * (outer - inner == 1) * ~hand.is_mitten[0]
        # Skins that overlap at rest, as thick fingers' do, may go on overlapping.
        room = min(hand.radii[0, [inner, outer]].sum(), abs(np.diff(hand.knuckles[0, [inner, outer], 1])[0]))
        values[:, row] = np.where(offsets[..., 1] > thickness, offsets[..., 1] - thickness + room, 0)
        values[:, row] += np.where(offsets[..., 1] > thickness, 0, offsets[..., 1] * room / thickness)
        over[:, row], under[:, row] = 0.3 * near / _BESIDE_WITHIN, near / _BESIDE_WITHIN
    across = np.broadcast_to(FINGER_AXES[1, CURL], (count, 6, 3))
    return _Wishes(shares.reshape(count, 6, 20), across, *(part.reshape(count, 6) for part in (values, over, under)))


def _out_of_palm(hand: RigHands, fingers: np.ndarray) -> _Wishes:
    """A tip that is curled in stays under the palm's skin."""
    count, tips = len(fingers), fingers[:, :, 3]
    shares = np.broadcast_to(np.eye(20)[3::4], (count, 5, 20))
    is_in = np.interp(tips[..., 0] - KNUCKLES[2, 0], (0, 0.02), (1, 0))
    is_in *= np.interp(tips[..., 1] - KNUCKLES[1, 1], (-0.015, 0), (0, 1))
    is_in *= np.interp(-tips[..., 2], (0, PALM_DEPTH / 2), (0, 1)) * (hand.bones[0, :, 0] >= 0)
    values = np.broadcast_to(-hand.palm_depth[0] - hand.radii[0], (count, 5))
    back = np.broadcast_to(FINGER_AXES[1, SPREAD], (count, 5, 3))
    return _Wishes(shares, back, values, is_in / _WITHIN, np.zeros((count, 5)))


class _Solver:
    """Its unknowns are changes to each finger's first curl, its spread, and its second and third curls."""

    def __init__(self, hands: RigHands, joints: np.ndarray, wishes: _Wishes) -> None:
        self.hands, self.joints, self.wishes = hands, joints, wishes
        self.rows = (wishes.shares[..., None] * wishes.directions[:, :, None]).reshape(len(joints), -1, 60)
        """(N, R, 60) takes the coordinates of all points to each wish's value."""

    def solve(self) -> np.ndarray:
        angles = self.joints[:, :, [0, 0, 1, 2], [CURL, SPREAD, CURL, CURL]]
        least, most = (limit[:, [0, 0, 1, 2], [CURL, SPREAD, CURL, CURL]] - angles for limit in _LIMITS)
        reach = 2 * _GIVE * (self.hands.bones[:, :, [0, 0, 1, 2]] >= 0)
        low, high = (np.clip(bound, -reach, reach).reshape(len(angles), -1) for bound in (least, most))
        changes, _ = minimise(self._evaluate, np.zeros_like(low), _ITERATIONS, _GIVE.ravel() ** -2, 1.0, (low, high))
        return self._frames(changes)

    def _frames(self, changes: np.ndarray) -> np.ndarray:
        changes, joints = changes.reshape(-1, 5, 4), self.joints.copy()
        joints[:, :, 1:, CURL] += changes[..., 2:]
        return bent(self.hands, joints, about_axis(CURL, changes[..., 0]) @ about_axis(SPREAD, changes[..., 1]))

    def _evaluate(self, changes: np.ndarray) -> list[Block]:
        frames, wishes = self._frames(changes), self.wishes
        points = joint_points(self.hands, frames)
        misses = (self.rows @ points.reshape(-1, 60, 1))[..., 0] - wishes.values
        weights = np.where(misses > 0, wishes.over, wishes.under)

        def jacobian() -> np.ndarray:
            axes = frames[:, :, [0, 0, 1, 2], :, [CURL, SPREAD, CURL, CURL]].transpose(1, 2, 0, 3)
            levers = (_LEVERS @ points).reshape(-1, 5, 4, 4, 3)
            moves = (levers @ rotations.skew(-axes)).reshape(-1, 5, 4, 12)
            along = self.rows.reshape(len(points), -1, 5, 12).swapaxes(1, 2) @ moves.swapaxes(2, 3)
            return along.swapaxes(1, 2).reshape(len(points), -1, 20) * weights[..., None]

        return [squared(misses * weights, jacobian)]
