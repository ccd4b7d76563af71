"""How the canonical skeleton lies inside a rig at rest. Posing a rig and reading its pose both start here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...body import rotations
from ...body.hand_skeleton import FINGERS
from ...body.skeleton import ARMS, BODY, HINGE_AXES, LEGS, LENGTH_NAMES, LENGTH_SPREAD, MEAN_LENGTHS, SIDES, TIP_BASIS
from ..rest_rig import RestRig
from .bone_map import BoneMap

Stance = Literal["modelled", "recorded", "moving"]
"""A character stands as its artist meant it to. A recorded skeleton's joints are exact, and its feet lie as they were
measured. A frame out of a clip stands in for a rest pose that is no pose at all."""

X, Y, Z = np.eye(3)
MEAN = dict(zip(LENGTH_NAMES, MEAN_LENGTHS.tolist(), strict=True))
MEAN_LEG = MEAN["thigh"] + MEAN["shin"]
ANKLE_HEIGHT = 0.09
"""Over the leg's length."""
REST_DIRECTIONS = rotations.normalised(MEAN_LENGTHS @ TIP_BASIS)
SPINE, NECK, (HEAD,) = (BODY.of_kind(kind).tolist() for kind in ("spine", "neck", "head"))
CLAVICLES, TOES, LIMBS = BODY.of_kind("clavicle"), BODY.of_kind("toe"), np.vstack([ARMS, LEGS])
LIMB_ROLES = [[BODY.names[bone] for bone in limb] for limb in LIMBS]
"""The upper, lower and end bones of the left arm, right arm, left leg and right leg."""

_SPREAD = dict(zip(LENGTH_NAMES, LENGTH_SPREAD.tolist(), strict=True))
_SPINE_LEAN = float(TIP_BASIS[SPINE, LENGTH_NAMES.index("spine"), 1].sum())
_SPLAYED = np.radians(16)
_CLEARLY_ACROSS = np.radians(30)  # between a row of knuckles and the hand's own line
_THUMB_HANGS = np.radians(60)  # the most that a thumb at rest is turned out of its palm's plane


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Positions and rotations are in body space: the rig's units, with the canonical axes."""

    facing: np.ndarray
    """(3, 3) from body space to the armature's."""
    bones: np.ndarray
    """(C,) the rig's bone for each canonical bone outside the spine and neck, or −1."""
    spine: list[int]
    neck: list[int]
    heads: np.ndarray
    """(C, 3) where the canonical joints are."""
    rest: np.ndarray
    """(C, 3, 3) the canonical world rotations that make the rig's rest pose."""
    lengths: np.ndarray
    """(L,) in the rig's units."""
    origin: np.ndarray
    """(3,) the floor under the pelvis."""

    @property
    def leg(self) -> float:
        return float(leg_length(self.lengths))


def leg_length(lengths: np.ndarray) -> np.ndarray:
    return lengths[..., LENGTH_NAMES.index("thigh")] + lengths[..., LENGTH_NAMES.index("shin")]


def hinge_frames(direction: np.ndarray, hinge: np.ndarray, bones: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """World rotations of canonical limb bones that point this way, with the hinge of `lower` along this axis."""
    at_rest = rotations.frame(REST_DIRECTIONS[bones], HINGE_AXES[lower])
    return rotations.frame(direction, hinge) @ at_rest.swapaxes(-1, -2)


def angle(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.arctan2(rotations.norm(np.cross(a, b)), rotations.dot(a, b))


def find_facing(rig: RestRig, role: Mapping[str, int], snap: bool = True) -> np.ndarray:
    """(3, 3) from body space to the armature's. A rig that stands nearly along the axes is taken to stand on them."""
    arms, legs, knees = (
        rig.heads[[role[f"{side}_{part}"] for side in SIDES]] for part in ("upper_arm", "thigh", "shin")
    )
    ankles = [rig.heads[role[f"{side}_foot"]] for side in SIDES if f"{side}_foot" in role]
    left, trunk = arms[0] - arms[1] + legs[0] - legs[1], (arms - legs).mean(0)
    standing = arms.mean(0) - np.mean(ankles if len(ankles) == 2 else knees, 0)

    def snapped(direction: np.ndarray, within: float) -> np.ndarray:
        axis = np.eye(3)[np.abs(direction).argmax()] * np.sign(direction)
        return axis if snap and angle(axis, direction) < within else direction

    up = standing if angle(standing, trunk) < 0.6 else trunk
    # A figure may lean forward or back at rest, but not to one side.
    up = snapped(up, 0.25) if abs(angle(snapped(up, 0.25), left) - np.pi / 2) < 0.08 else up
    return rotations.frame(up, snapped(left, 0.1))[:, [1, 2, 0]]


def measure(rig: RestRig, bone_map: BoneMap, hinges: np.ndarray | None = None, stance: Stance = "modelled") -> Anatomy:
    """`hinges` (4, 3) are the elbows' and knees' axes in the armature's space where they are known, else zero."""
    role = bone_map.indices(rig)
    fit = _Fit(rig, bone_map, stance)
    fit.limbs(np.zeros((4, 3)) if hinges is None else hinges @ fit.facing)
    spine = rig.chain(role.get("spine", role.get("chest", -1)), role.get("chest", role.get("spine", -1)))
    neck = [bone for bone in rig.chain(role.get("neck", -1), role.get("head", -1)) if bone != role.get("head")]
    fit.trunk(spine[0] if spine else role.get("hips", -1), neck[0] if neck else -1)
    fit.head()
    fit.hands()
    floor = fit.feet()
    lengths = np.array([fit.size.get(name, MEAN[name] * fit.scale) for name in LENGTH_NAMES])
    return Anatomy(fit.facing, fit.bones, spine, neck, fit.heads, fit.rest, lengths, np.append(fit.heads[0, :2], floor))


class _Fit:
    """Fills in the canonical joints, rotations and lengths, part by part."""

    def __init__(self, rig: RestRig, bone_map: BoneMap, stance: Stance) -> None:
        self.rig, self.stance, self.facing = rig, stance, find_facing(rig, bone_map.indices(rig))
        self.joints, self.tails = rig.heads @ self.facing, rig.tails @ self.facing
        self.bones = bone_map.canonical(rig)
        self.heads, self.fingers = self.joints[self.bones], bone_map.finger_indices(rig)
        self.rest = np.tile(np.eye(3), (len(BODY.bones), 1, 1))
        self.size: dict[str, float] = {}
        trunk = (self.heads[ARMS[:, 0]] - self.heads[LEGS[:, 0]]).mean(0)
        self.scale = float(rotations.norm(trunk)) / (MEAN["hip_down"] + MEAN["spine"] + MEAN["shoulder_up"])

    def limbs(self, known_hinges: np.ndarray) -> None:
        for upper, lower, end in LIMBS:
            if self.bones[end] < 0:
                self.heads[end] = limb_end(self.rig, self.bones[upper], self.bones[lower]) @ self.facing
        limbs = np.diff(self.heads[LIMBS], axis=1)
        lengths = rotations.norm(limbs).reshape(2, 2, 2).mean(1).ravel().tolist()
        self.size.update(zip(("upper_arm", "forearm", "thigh", "shin"), lengths, strict=True))
        upper, lower = rotations.normalised(limbs).swapaxes(0, 1)
        usual = rotations.apply(rotations.swing(REST_DIRECTIONS[LIMBS[:, 0]], upper), HINGE_AXES[LIMBS[:, 1]])
        bend = np.cross(upper, lower)
        # A slight bend is mostly a knock knee or the elbow's carrying angle; a clear one shows the hinge.
        trust = np.interp(rotations.norm(bend), (0.12, 0.3), (0, 1))
        trust *= (angle(bend, usual) < (1.3, 1.3, 0.7, 0.7)) | (rotations.norm(bend) > 0.5)
        guess = usual + trust[:, None] * (rotations.normalised(bend) - usual)
        if self.stance == "modelled":
            known_hinges = known_hinges * np.sign(rotations.dot(known_hinges, guess + 3 * bend))[:, None]
        axes = np.where(known_hinges.any(1, keepdims=True), known_hinges, guess)
        self.rest[LIMBS[:, :2]] = hinge_frames(limbs, axes[:, None], LIMBS[:, :2], LIMBS[:, 1:2])

    def trunk(self, spine: int, neck: int) -> None:
        """Pelvis and chest go at the rig's joints, or as near to them as a body's can be."""
        heads, size = self.heads, self.size
        shoulders, hips = heads[ARMS[:, 0]], heads[LEGS[:, 0]]
        shoulder, hip = shoulders.mean(0), hips.mean(0)
        pelvis, chest = self.joints[spine] if spine >= 0 else hip, self.joints[neck] if neck >= 0 else shoulder
        names = ("hip_forward", "hip_down", "shoulder_back", "shoulder_up")
        for name, value in zip(names, (*(pelvis - hip)[1:], *(shoulder - chest)[1:]), strict=True):
            low, high = (MEAN[name] + sign * 3 * _SPREAD[name] for sign in (-1, 1))
            size[name] = float(np.clip(value, low * self.scale, high * self.scale))
        size["hip_out"], size["shoulder_out"] = (hips[0, 0] - hips[1, 0]) / 2, (shoulders[0, 0] - shoulders[1, 0]) / 2
        heads[0] = hip + np.array([0, size["hip_forward"], size["hip_down"]])
        if self.stance == "modelled":
            rise = shoulder - heads[0] - size["shoulder_up"] * Z
            size["shoulder_back"] = rise[1] - _SPINE_LEAN * rise[2]
        heads[[NECK[0], *CLAVICLES]] = shoulder - (0, size["shoulder_back"], size["shoulder_up"])
        heads[SPINE] = np.linspace(heads[0], heads[NECK[0]], 3, endpoint=False)
        size["spine"] = float(rotations.norm(heads[NECK[0]] - heads[0]))

    def head(self) -> None:
        heads, bone = self.heads, self.bones[HEAD]
        if bone < 0:
            heads[HEAD] = heads[NECK[0]] + MEAN["neck"] * self.scale * Z
        heads[NECK[1]] = (heads[NECK[0]] + heads[HEAD]) / 2
        self.size["neck"] = max(float(rotations.norm(heads[HEAD] - heads[NECK[0]])), 0.02 * self.scale)
        tip = self.tails[bone] - self.joints[bone]
        if bone < 0 or self.stance == "modelled" or not tip.any():
            return
        if angle(tip, REST_DIRECTIONS[HEAD]) < (1.2 if self.stance == "moving" else 0.15):
            self.rest[HEAD] = rotations.swing(REST_DIRECTIONS[HEAD], tip)
            if 0.7 < rotations.norm(tip) / self.scale / MEAN["head"] < 1.3:
                self.size["head"] = float(rotations.norm(tip))

    def hands(self) -> None:
        """A hand lies in line with its forearm, palm down in a T-pose, unless the fingers say otherwise."""
        for side, (_, forearm, hand) in zip(SIDES, ARMS, strict=True):
            along = self.heads[hand] - self.heads[forearm]
            self.rest[hand] = (
                rotations.swing(REST_DIRECTIONS[hand], along) if self.stance == "recorded" else self.rest[forearm]
            )
            if (palm := self._mapped_palm(side, hand)) is not None:
                self.rest[hand] = palm
            elif self.bones[hand] >= 0 and len(fingers := self._fingers(self.bones[hand])) >= 4:
                palm = _palm(fingers) @ rotations.frame(REST_DIRECTIONS[hand], -Y).T
                turn = rotations.angle_between(*rotations.from_matrix(np.array([palm, self.rest[hand]])))
                if angle(palm @ REST_DIRECTIONS[hand], along) < 1.2 and (turn < 2.2 or self.stance == "moving"):
                    self.rest[hand] = palm

    def _mapped_palm(self, side: str, hand: int) -> np.ndarray | None:
        """The hand's rotation as the knuckles in the bone map show it, whatever the fingers' own pose."""
        thumb, *others = (self.fingers.get(f"{side}_{finger}") for finger in FINGERS)
        knuckles = self.joints[[bones[0] for bones in others if bones]] - self.heads[hand]
        at_rest = rotations.frame(REST_DIRECTIONS[hand], -Y)
        if len(knuckles) > 1 and angle(knuckles[0] - knuckles[-1], knuckles.mean(0)) > _CLEARLY_ACROSS:
            return rotations.frame(knuckles.mean(0), knuckles[0] - knuckles[-1]) @ at_rest.T
        if len(knuckles) and thumb:
            # A mitten's thumb hangs under its palm by some unknown angle, so it shows only a large turn.
            palm = rotations.frame(knuckles.mean(0), self.joints[thumb[-1]] - self.heads[hand]) @ at_rest.T
            return palm if angle(palm @ Y, self.rest[hand] @ Y) > _THUMB_HANGS else None
        return None

    def _fingers(self, hand: int) -> np.ndarray:
        """(N, 3) from the wrist, the middle of the first two joints of each finger."""
        children, palm = self.rig.children, hand
        while len(children[palm]) == 1:
            palm = children[palm][0]
        roots = [root for root in children[palm] if children[root]]
        return (
            np.array([self.joints[[root, children[root][0]]].mean(0) for root in roots]).reshape(-1, 3)
            - self.joints[hand]
        )

    def feet(self) -> float:
        """Feet stand flat at rest, unless spread legs took them along. Returns the floor's height."""
        heads, rest, leg = self.heads, self.rest, self.size["thigh"] + self.size["shin"]
        ankles = heads[LEGS[:, 2], 2].copy()
        for side, (thigh, shin, foot) in enumerate(LEGS):
            toe, splay = TOES[side], (heads[foot] - heads[shin]) * (1, 0, 1)
            if self.stance == "moving":
                rest[foot] = rest[shin]
            elif angle(splay, -Z) > _SPLAYED:
                rest[foot], ankles[side] = rotations.swing(-Z, splay), heads[thigh, 2] - leg
            if self.bones[toe] < 0:
                heads[toe] = heads[foot] + rest[foot] @ REST_DIRECTIONS[foot] * MEAN["foot"] * leg / MEAN_LEG
            reach = (heads[toe] - heads[foot]) @ rest[foot]
            if angle(reach, REST_DIRECTIONS[foot]) < {"modelled": 0, "recorded": 0.2, "moving": 2}[self.stance]:
                rest[foot] = rest[foot] @ rotations.swing(REST_DIRECTIONS[foot], reach)
            elif angle(reach * (1, 1, 0), -Y) < 0.8:
                rest[foot] = rest[foot] @ rotations.swing(-Y, reach * (1, 1, 0))
            rest[toe] = rest[foot]
        self.size["foot"] = float(rotations.norm(heads[TOES] - heads[LEGS[:, 2]]).mean())
        return float(ankles.mean() - ANKLE_HEIGHT * leg)


def _palm(fingers: np.ndarray) -> np.ndarray:
    """The frame along the fingers (N, 3) and across them to the thumb, which is the one that stands most apart."""
    gaps = np.sort(rotations.norm(fingers[:, None] - fingers), 1)[:, 1]
    thumb, others = fingers[gaps.argmax()], np.delete(fingers, gaps.argmax(), 0)
    middle = rotations.normalised(others.mean(0))
    across = np.linalg.svd((others - others.mean(0)) @ (np.eye(3) - np.outer(middle, middle)))[2][0]
    return rotations.frame(middle, across * np.copysign(1, across @ thumb))


def limb_end(rig: RestRig, upper: int, lower: int) -> np.ndarray:
    """The wrist or ankle of a limb that has no bone for it."""
    first = rig.heads[lower] - rig.heads[upper]
    tails_are_true = angle(rig.tails[upper] - rig.heads[upper], first) < 0.05
    reaches = np.array([*rig.heads[rig.children[lower]], *[rig.tails[lower]] * int(tails_are_true)]).reshape(-1, 3)
    reaches -= rig.heads[lower]
    ratios = rotations.norm(reaches) / rotations.norm(first)
    likely = reaches[(angle(reaches, first) < 1) & (ratios > 0.6) & (ratios < 2)]
    return rig.heads[lower] + (likely.mean(0) if len(likely) else first)
