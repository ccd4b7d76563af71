"""A rig's two hands, measured: where each finger starts, how long and thick it is, and the axes that it curls about.

Both are described as left hands, in the canonical hand's axes and at its size. Every finger has three phalanges here:
where the rig has fewer bones, one bone stands for several, and the joints between them are stiff.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...body import rotations
from ...body.frames import Frames
from ...body.hand_skeleton import FINGER_AXES, FINGERS, HAND, HAND_TIP_BASIS, MEAN_HAND
from ...body.hands import MIRRORS
from ...body.skeleton import ARMS, SIDES
from ..keys.euler import about_axis
from ..mapping.anatomy import Anatomy, angle
from ..mapping.bone_map import BoneMap
from ..rest_rig import RestRig
from ..retarget.flesh import Mesh

CURL, SPREAD, ALONG = range(3)
"""The columns of a phalanx's frame."""
KNUCKLES = (MEAN_HAND @ HAND.offset_basis)[1::3]
PHALANGES = rotations.norm(MEAN_HAND @ HAND_TIP_BASIS)[1:].reshape(5, 3)
RADII = np.array([bone.thickness for bone in HAND.bones[1::3]])
PALM_DEPTH = HAND.bones[0].thickness

_SQUARE = np.radians(12)  # by which a bone's own axis may lean along the bone, and still be its hinge
_OWN_AXIS = np.radians([55, 30, 30, 30, 30])  # and how far it may be from the usual one. Thumbs are set in many ways
_SAME_AS_FINGERS = np.radians(15)  # the lead, for a thumb, of the axis that the other fingers curl about
_CLEAR_BEND = np.radians(20)  # at rest, it shows the hinge
_FROM_KNUCKLE = 0.6  # a short thumb that starts beyond this share of the palm's length has no metacarpal
_FEWEST_VERTICES = 6
_TIP = 0.012  # metres at the end of a finger, whose thickness counts where it touches
_FAR_END = 0.8  # share of its reach from which a bone's skin is the fingertip
_NO_SKIN = 0.08  # share of the best-covered finger's skin under which another has none of its own


@dataclass(frozen=True)
class RigHands(Frames):
    """The first axis is the side, the second the finger and the third the phalanx."""

    bones: np.ndarray
    """(2, 5, 3) the rig's bone that starts there, or −1."""
    axes: np.ndarray
    """(2, 3, 3) from the canonical hand's axes to the armature's. The right hand's is a reflection."""
    knuckles: np.ndarray
    """(2, 5, 3)"""
    lengths: np.ndarray
    """(2, 5, 3) the last ends in the middle of the fingertip, a radius short of the skin."""
    frames: np.ndarray
    """(2, 5, 3, 3, 3) at rest."""
    kinks: np.ndarray
    """(2, 5, 3, 3, 3) each frame in the one before, with the joint's curl undone. A knuckle has none."""
    radii: np.ndarray
    """(2, 5)"""
    palm_depth: np.ndarray
    """(2,) from the plane of the knuckles to the skin of the palm."""
    is_mitten: np.ndarray
    """(2,) whether the fingers move as one."""


def measure_hands(
    rig: RestRig, anatomy: Anatomy, bone_map: BoneMap, hinges: Mapping[int, np.ndarray], mesh: Mesh | None = None
) -> RigHands:
    """`hinges` are, by bone and in the armature's space, the only axes that locks leave to some joints."""
    fingers = bone_map.finger_indices(rig)
    return RigHands.concatenate(
        [
            _Hand(rig, anatomy, side, [fingers.get(f"{name}_{finger}", []) for finger in FINGERS], mesh).measured(
                hinges
            )
            for side, name in enumerate(SIDES)
        ]
    )


def curls_between(frames: np.ndarray) -> np.ndarray:
    """(..., 2) the curl of a finger's second and third joints, from its frames (..., 3, 3, 3)."""
    onward = rotations.apply(frames[..., :-1, :, :].swapaxes(-1, -2), frames[..., 1:, :, ALONG])
    return np.arctan2(-onward[..., SPREAD], onward[..., ALONG])


class _Hand:
    def __init__(self, rig: RestRig, anatomy: Anatomy, side: int, chains: list[list[int]], mesh: Mesh | None) -> None:
        _, forearm, hand = ARMS[side]
        self.rig, self.chains, self.mesh = rig, chains, mesh
        self.axes = anatomy.facing @ anatomy.rest[hand] * MIRRORS[side]
        self.wrist = anatomy.facing @ anatomy.heads[hand]
        knuckles = rig.heads[[chain[0] for chain in chains[1:] if chain]] - self.wrist
        usual = rotations.norm(anatomy.heads[hand] - anatomy.heads[forearm]) / 3
        self.scale = float(rotations.norm(knuckles).mean() if len(knuckles) else usual) / KNUCKLES[1:, 0].mean()
        self.scale = max(self.scale, 1e-9)
        self.heads = self._local(rig.heads)

    def _local(self, points: np.ndarray) -> np.ndarray:
        return (points - self.wrist) @ self.axes / self.scale

    def measured(self, known_hinges: Mapping[int, np.ndarray]) -> RigHands:
        bones, knuckles, lengths = np.full((5, 3), -1), KNUCKLES.copy(), PHALANGES.copy()
        frames, radii = np.repeat(FINGER_AXES.swapaxes(1, 2)[:, None], 3, 1), RADII * self._girth()
        steps = {finger: self._steps(finger) for finger, chain in enumerate(self.chains) if chain}
        shared = self._shared_axis(steps)
        for finger, step in steps.items():
            chain, places = self.chains[finger], self._places(finger)
            if len(chain) == 1:
                step[0] = self._towards_skin(finger, step[0])
            hinges = self._hinges(finger, rotations.normalised(step), shared, known_hinges)
            if len(chain) > 1:
                # The skin may curl on where the last bone does not.
                aside = self._towards_skin(finger, step[-1]) - step[-1]
                step[-1] += aside - hinges[-1] * (aside @ hinges[-1])
            step[-1], radii[finger] = self._on_skin(chain[-1], step[-1], radii[finger])
            along = rotations.normalised(step)
            # The bone that each phalanx is part of.
            owner = np.searchsorted(places, np.arange(3), "right") - 1
            shares = PHALANGES[finger] / np.bincount(owner, PHALANGES[finger])[owner]
            bones[finger, places], knuckles[finger] = chain, self.heads[chain[0]]
            lengths[finger] = rotations.norm(step)[owner] * shares
            frames[finger] = rotations.frame(along, hinges)[owner][..., [1, 2, 0]]
        lengths[:, 2] -= np.minimum(radii, 0.7 * lengths[:, 2])
        kinks = np.tile(np.eye(3), (5, 3, 1, 1))
        kinks[:, 1:] = frames[:, :-1].swapaxes(2, 3) @ frames[:, 1:] @ about_axis(CURL, -curls_between(frames))
        parts = bones, self.axes, knuckles, lengths, frames, kinks, radii, self._palm_depth(), self._is_mitten()
        return RigHands(*(np.array([part]) for part in parts))

    def _places(self, finger: int) -> list[int]:
        """The phalanx that each of the finger's bones starts."""
        chain = self.chains[finger]
        if finger == 0 and len(chain) == 2 and rotations.norm(self.heads[chain[0]]) > _FROM_KNUCKLE * KNUCKLES[2, 0]:
            return [0, 2]
        return [*range(len(chain))]

    def _girth(self) -> float:
        """How thick the fingers seem from the room that they have, over the usual."""
        knuckles = self.heads[[chain[0] for chain in self.chains[1:] if chain]]
        if len(knuckles) < 2:
            return 1.0
        return float(np.clip(np.abs(np.diff(knuckles[:, 1])).mean() / np.diff(KNUCKLES[1:, 1]).mean(), 0.6, 1.8))

    def _steps(self, finger: int) -> np.ndarray:
        """(N, 3) along each bone. Few rigs mark where the last one ends, and importers make tails up."""
        rig, chain = self.rig, self.chains[finger]
        steps, last = np.diff(self.heads[chain], axis=0), chain[-1]
        tails = self._local(rig.tails[chain]) - self.heads[chain]
        share = PHALANGES[finger, self._places(finger)[-1] :].sum()
        if len(steps):
            share *= rotations.norm(steps).sum() / (PHALANGES[finger].sum() - share)
            # The last bone points along the same one of its own axes as the bone before, if that does so.
            before, own = (self.axes.T @ rig.matrices[bone, :3, :3] for bone in chain[-2:])
            local = steps[-1] @ before
            is_along_axis = np.abs(rotations.normalised(local)).max() > np.cos(_SQUARE)
            is_curl = abs(rotations.normalised(own @ local) @ self._usual_hinge(finger, steps[-1])) < 0.4
            usual = own @ local if is_along_axis and is_curl and angle(own @ local, steps[-1]) < 1.6 else steps[-1]
            trusts_tail = angle(tails[-2], steps[-1]) < 0.05 and angle(tails[-1], usual) < 0.1
        else:
            usual = FINGER_AXES[finger, ALONG]
            trusts_tail = angle(tails[-1], usual) < 0.9
        marked = [*(self.heads[rig.children[last]] - self.heads[last]), *tails[-1:][: int(trusts_tail)]]
        onward = steps[-1] if len(steps) else usual
        likely = [step for step in marked if angle(step, onward) < 1.4 and 0.3 < rotations.norm(step) / share < 2.5]
        return np.vstack([steps, likely[0] if likely else share * rotations.normalised(usual)])

    def _skin(self, *bones: int) -> np.ndarray:
        if self.mesh is None:
            return np.zeros((0, 3))
        return self._local(self.mesh.points[self.mesh.weights[:, bones].sum(1) > 0.5])

    def _towards_skin(self, finger: int, step: np.ndarray) -> np.ndarray:
        """The last bone's step, turned to the end of the skin that it moves."""
        bone = self.chains[finger][-1]
        skin = self._skin(bone, *self.rig.descendants(bone)) - self.heads[bone]
        if len(skin) < _FEWEST_VERTICES:
            return step
        far = skin[rotations.norm(skin) >= _FAR_END * rotations.norm(skin).max()].mean(0)
        if finger > 0 and len(self.chains[finger]) == 1:
            far[1] = 0  # a mitten's bone may be at one side of it
        return rotations.normalised(far) * rotations.norm(step) if angle(far, step) < 1.2 else step

    def _on_skin(self, bone: int, step: np.ndarray, radius: float) -> tuple[np.ndarray, float]:
        """The last bone's step, as far as the skin goes, and the fingertip's radius."""
        skin, along = self._skin(bone, *self.rig.descendants(bone)) - self.heads[bone], rotations.normalised(step)
        if len(skin) < _FEWEST_VERTICES or not 0.3 < (reach := (skin @ along).max()) / rotations.norm(step) < 3:
            return step, radius
        end = skin[skin @ along > reach - _TIP]
        skin = end if len(end) >= _FEWEST_VERTICES else skin
        across = skin - np.outer(skin @ along, along)
        # The thinner way through it, since a mitten is wide.
        thinnest = np.linalg.svd(across - across.mean(0), full_matrices=False)[2][1]
        return along * reach, float(np.clip(0.45 * np.ptp(across @ thinnest), 0.3 * radius, 2 * radius))

    def _is_mitten(self) -> bool:
        """So it is too where a skin with no fingers was bound to a whole hand's bones, and some got none of it."""
        firsts = [chain[0] for chain in self.chains[1:] if chain]
        if self.mesh is None or len(firsts) < 2:
            return len(firsts) == 1
        shares = [self.mesh.weights[:, [bone, *self.rig.descendants(bone)]].sum() for bone in firsts]
        return bool(min(shares) < _NO_SKIN * max(shares))

    def _palm_depth(self) -> float:
        usual, mesh = PALM_DEPTH * self._girth(), self.mesh
        if mesh is None:
            return usual
        thumb = [each for bone in self.chains[0][:1] for each in (bone, *self.rig.descendants(bone))]
        skin = self._local(mesh.points[mesh.weights[:, thumb].sum(1) < 0.2])
        middle = skin[(np.abs(skin - (0.7 * KNUCKLES[2, 0], 0.005, 0)) < (0.018, 0.02, 3 * usual)).all(1)]
        return float(np.clip(-middle[:, 2].min(), 0.7 * usual, 2 * usual)) if len(middle) > 1 else usual

    def _usual_hinge(self, finger: int, along: np.ndarray) -> np.ndarray:
        if finger == 0:
            return rotations.swing(FINGER_AXES[0, ALONG], along) @ FINGER_AXES[0, CURL]
        return rotations.frame(along, FINGER_AXES[finger, CURL])[..., 1]

    def _own_axes(self, finger: int, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bones' own axes (3, N, 3), with the sign of a curl, and how far each is from being the hinge (3,)."""
        axes = (self.axes.T @ self.rig.matrices[self.chains[finger], :3, :3]).transpose(2, 0, 1)
        # A thumb's bend at rest must not count against its later bones.
        usual = self._usual_hinge(finger, along[min(1, len(along) - 1)] if finger == 0 else along)
        axes = axes * np.copysign(1, rotations.dot(axes, usual))[..., None]
        judged = slice(min(1, len(along) - 1), None)
        is_square = (np.abs(rotations.dot(axes, along))[:, judged] < np.sin(_SQUARE)).all(1)
        return axes, np.where(is_square, angle(axes, usual)[:, judged].max(1), np.inf)

    def _shared_axis(self, steps: Mapping[int, np.ndarray]) -> int | None:
        """Which of their own axes all the fingers curl about, if their rolls were set so."""
        misses = [self._own_axes(f, rotations.normalised(step))[1] for f, step in steps.items() if f > 0]
        worst = np.max(misses, 0) if misses else np.full(3, np.inf)
        return int(worst.argmin()) if worst.min() < _OWN_AXIS[1] else None

    def _hinges(
        self, finger: int, along: np.ndarray, shared: int | None, known: Mapping[int, np.ndarray]
    ) -> np.ndarray:
        """(N, 3): what locks leave free, else the bones' own axis, else the plane of a clear bend, else the usual."""
        usual = self._usual_hinge(finger, along[min(1, len(along) - 1)])
        if finger > 0 and abs(along[0, 2]) < 0.7:
            # It stays square to a finger that is both splayed and curled.
            usual = self._usual_hinge(finger, along[0] * (1, 1, 0))
        hinges, (axes, misses) = np.tile(usual, (len(along), 1)), self._own_axes(finger, along)
        bend = np.cross(along[:-1], along[1:]).sum(0)
        if shared is not None:
            own = int((misses - _SAME_AS_FINGERS * (np.arange(3) == shared)).argmin()) if finger == 0 else shared
        if shared is not None and misses[own] < _OWN_AXIS[finger]:
            hinges = axes[own]
            if angle(hinges[0], hinges[-1]) > _OWN_AXIS[1]:
                hinges[0] = hinges[1]
        elif rotations.norm(bend) > np.sin(_CLEAR_BEND) and angle(bend, usual) < _OWN_AXIS[finger]:
            hinges[:] = rotations.normalised(bend)
        for place, bone in enumerate(self.chains[finger]):
            if bone in known and abs((axis := known[bone] @ self.axes) @ usual) > 0.3:
                hinges[place] = axis * np.sign(axis @ usual)
        return hinges
