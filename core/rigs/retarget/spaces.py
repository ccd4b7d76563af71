"""The frames that controls' channels count from, where constraints move them: measured on the rig, then predicted.

Whatever the constraints are, such a frame nearly always goes with a part of the body or with a root, perhaps turned by
a share of the turn between two others, or aimed along a limb. The few trial poses say which.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ...body import rotations
from ..keys.mechanism import Placed, Posing
from ..mapping.anatomy import LIMBS
from .skin import BodyPose, Skin

_EXACT = 2e-3  # radians: a guess as good as this is not bettered by a more involved one
_SIMPLER = 3.0  # how many times as good a more involved guess must be, since it has more ways to fit by chance
_MOST_SHARES = 2  # a middle control of a spine follows both its ends

Carrier = tuple[bool, int]
"""Whether it is a bone, and that bone (−1 for the armature) or else the node."""


def carrier_frame(carrier: Carrier, posing: Posing, body: BodyPose | None, skin: Skin) -> Placed:
    """Its rotation is a turn from rest in body space, for bones as for nodes."""
    is_bone, number = carrier
    if is_bone:
        moved = posing.moved_from_rest(number)
        return moved._replace(rotation=moved.rotation @ skin.figure.anatomy.facing)
    assert body is not None
    return Placed(body.turns[number], body.positions[number], body.scale)


@dataclass(frozen=True, eq=False)
class Space:
    turner: Carrier
    shares: tuple[tuple[Carrier, Carrier, float], ...]
    """Further turns, each a share of the one from a first carrier to a second."""
    limb: int | None
    """The limb whose line it is then aimed along."""
    axes: np.ndarray
    mover: Carrier
    offset: np.ndarray
    scale: float

    def turn(self, posing: Posing, body: BodyPose | None, skin: Skin) -> np.ndarray:
        turn = carrier_frame(self.turner, posing, body, skin).rotation
        for first, second, share in self.shares:
            start, end = (carrier_frame(each, posing, body, skin).rotation for each in (first, second))
            turn = turn @ _rotation(share * _rotvec(start.swapaxes(-1, -2) @ end))
        return turn if self.limb is None or body is None else _aimed(turn, self.limb, body, skin)

    def frame(self, posing: Posing, body: BodyPose | None, skin: Skin) -> Placed:
        turn, mover = self.turn(posing, body, skin), carrier_frame(self.mover, posing, body, skin)
        rotation = (turn.reshape(-1, 3) @ self.axes).reshape(turn.shape)
        return Placed(rotation, mover.point(self.offset), mover.scale * self.scale)


def measured_space(posing: Posing, bone: int, poses: np.ndarray) -> Placed:
    """From the bones (F, B, 4, 4) as they were evaluated with the posing's channels."""
    mechanism = posing.mechanism
    settings, parent = mechanism.settings[bone], int(mechanism.rig.parents[bone])
    own = Placed.of_frames(poses[:, bone])
    if not settings.driven and parent >= 0:
        space = mechanism.space_under(bone, Placed.of_frames(poses[:, parent]))
        # A stretched parent moves its child's head further than its mean scale would.
        head = poses[:, parent, :3] @ mechanism.offsets[bone, :, 3]
        return Placed(np.broadcast_to(space.rotation, own.rotation.shape), head, space.scale)
    basis = posing.solved.get(bone) or Placed.of(posing.bases[bone])
    rotation, scale = own.rotation @ basis.rotation.swapaxes(-1, -2), own.scale / basis.scale
    moves_in = rotation if settings.local_location else rotation @ mechanism.offsets[bone, :3, :3].T
    return Placed(rotation, own.position - scale * rotations.apply(moves_in, basis.position), scale)


def fit_space(
    measured: Placed,
    at_rest: np.ndarray,
    carriers: Sequence[Carrier],
    posing: Posing,
    body: BodyPose,
    skin: Skin,
    known: Iterable[Space],
) -> Space:
    """The simplest account of a frame's places in the trial poses. `at_rest` (3, 3) are its axes at rest."""
    frames = [carrier_frame(carrier, posing, body, skin) for carrier in carriers]
    offsets = np.array([frame.offset_of(measured.position) for frame in frames])
    mover = int((offsets.std(1).sum(1) * [frame.scale for frame in frames]).argmin())
    moved = Space(carriers[0], (), None, np.eye(3), carriers[mover], offsets[mover].mean(0), 1.0)
    moved = replace(moved, scale=measured.scale / frames[mover].scale)
    turns = np.array([np.broadcast_to(frame.rotation, measured.rotation.shape) for frame in frames])
    turn = measured.rotation @ at_rest.T @ skin.figure.anatomy.facing
    best, least = moved, np.inf
    # An IK limb's swing may start from the frame that its FK controls have.
    aimed = (
        replace(moved, turner=s.turner, shares=s.shares, limb=n) for s in known if s.shares for n in range(len(LIMBS))
    )
    for guess in chain(_guesses(moved, carriers, turns, turn, body, skin), aimed):
        axes = guess.turn(posing, body, skin).swapaxes(-1, -2) @ measured.rotation
        if (spread := float(_spread(axes))) * _SIMPLER < least:
            best, least = replace(guess, axes=rotations.frame(*axes.mean(0).T[:2])), spread
        if least < _EXACT:
            break
    return best


def _guesses(
    start: Space, carriers: Sequence[Carrier], turns: np.ndarray, turn: np.ndarray, body: BodyPose, skin: Skin
) -> Iterator[Space]:
    """The best of each kind, the simplest first. `turns` (K, F, 3, 3) are the carriers', and `turn` is the frame's."""
    yield replace(start, turner=carriers[int(_spread(turns.swapaxes(-1, -2) @ turn).argmin())])
    if all(is_bone for is_bone, _ in carriers):
        return
    aimed = np.array([_aimed(turns, limb, body, skin) for limb in range(len(LIMBS))])
    limb, carrier = divmod(int(_spread(aimed.swapaxes(-1, -2) @ turn).argmin()), len(carriers))
    yield replace(start, turner=carriers[carrier], limb=limb)
    between = _rotvec(turns[:, None].swapaxes(-1, -2) @ turns).reshape(len(turns) ** 2, -1)
    sizes, shares = np.maximum(rotations.dot(between, between), 1e-9), [() for _ in carriers]
    for _ in range(_MOST_SHARES):
        left = _rotvec(turns.swapaxes(-1, -2) @ turn).reshape(len(turns), -1)
        overlaps = left @ between.T
        pairs = (overlaps**2 / sizes).argmax(1)
        amounts = overlaps[np.arange(len(turns)), pairs] / sizes[pairs]
        turns = turns @ _rotation((amounts[:, None] * between[pairs]).reshape(len(turns), -1, 3))
        shares = [
            (*own, (carriers[pair // len(turns)], carriers[pair % len(turns)], float(amount)))  # type: ignore[misc]
            for own, pair, amount in zip(shares, pairs, amounts, strict=True)
        ]
        carrier = int(_spread(turns.swapaxes(-1, -2) @ turn).argmin())
        yield replace(start, turner=carriers[carrier], shares=shares[carrier])


def _aimed(turn: np.ndarray, limb: int, body: BodyPose, skin: Skin) -> np.ndarray:
    upper, _, end = LIMBS[limb]
    line = turn @ (skin.figure.points[end] - skin.figure.points[upper])
    return rotations.swing(line, body.positions[end] - body.positions[upper]) @ turn


def _spread(matrices: np.ndarray) -> np.ndarray:
    """How far rotations (..., F, 3, 3) are from being all the same, roughly in radians."""
    return np.sqrt(matrices.var(-3).sum((-1, -2)) / 2)


def _rotvec(matrices: np.ndarray) -> np.ndarray:
    return rotations.to_rotvec(rotations.from_matrix(matrices))


def _rotation(rotvec: np.ndarray) -> np.ndarray:
    return rotations.to_matrix(rotations.from_rotvec(rotvec))
