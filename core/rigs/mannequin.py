"""The built-in character: the canonical skeleton as a rig, and a body made of tubes around its bones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..body import rotations
from ..body.hand_skeleton import HAND
from ..body.motion import Motion
from ..body.skeleton import (
    BONE_INDEX,
    BONES,
    LEGS,
    LENGTH_NAMES,
    MEAN_LENGTHS,
    MIRRORED_BONES,
    PARENTS,
    TIP_BASIS,
    mirrored_name,
)
from .mannequin_hands import FINGER_NAMES, left_fingers
from .mapping.anatomy import ANKLE_HEIGHT, MEAN, MEAN_LEG, TOES, X, Y, Z, leg_length
from .rest_rig import RestRig, transforms

COLOURS = {
    "skin": (0.72, 0.47, 0.34),
    "shirt": (0.08, 0.3, 0.5),
    "trousers": (0.07, 0.08, 0.11),
    "shoes": (0.75, 0.75, 0.72),
    "hair": (0.05, 0.03, 0.02),
    "lips": (0.45, 0.18, 0.15),
}
_SIDES_OF_A_TUBE, _SIDES_OF_A_FINGER = 16, 8
_THUMB_TAPER, _FINGER_TAPER = (1.45, 1.15, 1.05, 0.95), (1.25, 1.12, 1.03, 0.95)
"""A finger's radius at each joint and at its tip, over its usual one."""


RIG_NAMES = tuple(b.name if b.name == mirrored_name(b.name) else f"{b.kind}.{b.name[0].upper()}" for b in BONES)
"""The canonical bones, with the side as Blender's mirroring tools expect it."""
DEFORMING_NAMES = (*RIG_NAMES, *FINGER_NAMES)
_HANDS = [BONE_INDEX["left_hand"], BONE_INDEX["right_hand"]]
_FINGERS = len(BONES) + np.arange(len(FINGER_NAMES)).reshape(2, -1)
CARRIERS = np.concatenate([np.arange(len(BONES)), np.repeat(_HANDS, _FINGERS.shape[1])])
"""For each of `DEFORMING_NAMES`, the canonical bone that it moves with."""
_MIRRORED = np.concatenate([MIRRORED_BONES, *_FINGERS[::-1]])
_PARENTS = np.concatenate(
    [PARENTS, *(np.append(hand, own)[HAND.parents[1:]] for hand, own in zip(_HANDS, _FINGERS, strict=True))]
)


def _standing(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The heads and tails (C, 3) of the canonical bones, standing on the floor."""
    heads = Motion.rest(1, lengths).bone_heads()[0]
    heads[:, 2] += ANKLE_HEIGHT * leg_length(lengths) - heads[LEGS[0, 2], 2]
    tails = heads + lengths @ TIP_BASIS
    tails[TOES] -= 0.3 * (tails[TOES] - heads[TOES])
    tails[0] -= 0.12 * leg_length(lengths) * Z
    return heads, tails


def mannequin_rig(lengths: np.ndarray = MEAN_LENGTHS) -> RestRig:
    """A root on the floor, the canonical bones, then the fingers. Elbows, knees and fingers flex about their own +X."""
    heads, tails = (np.vstack([end * Y, points]) for end, points in zip((0, 0.35), _standing(lengths), strict=True))
    along = tails - heads
    is_arm = np.abs(rotations.normalised(along)[:, :1]) > 0.7
    hinges = np.where(is_arm, -np.sign(along[:, :1]) * Z, X)
    points, curls = left_fingers(lengths[LENGTH_NAMES.index("hand")])
    points, curls = heads[1 + _HANDS[0]] + points, curls.reshape(-1, 3)
    for side in ((1, 1, 1), (-1, 1, 1)):
        heads, tails = (
            np.vstack([own, *(side * more)]) for own, more in ((heads, points[:, :3]), (tails, points[:, 1:]))
        )
        hinges = np.vstack([hinges, curls * side * side[0]])
    axes = rotations.frame(tails - heads, hinges)
    matrices = transforms(np.stack([axes[..., 1], axes[..., 0], -axes[..., 2]], -1), heads)
    return RestRig(("root", *DEFORMING_NAMES), np.append(-1, _PARENTS + 1), matrices, tails, np.arange(len(heads)) > 0)


@dataclass(frozen=True)
class _Ring:
    centre: np.ndarray
    radii: tuple[float, float]
    weights: np.ndarray
    """For each of `DEFORMING_NAMES`."""
    colour: str
    """Of the surface from here to the next ring."""


@dataclass
class Body:
    vertices: list[np.ndarray] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    """For each vertex, one for each of `DEFORMING_NAMES`."""
    faces: list[list[int]] = field(default_factory=list)
    colours: list[str] = field(default_factory=list)
    """For each face, a name in `COLOURS`."""

    def add_tube(
        self,
        rings: Sequence[_Ring],
        across: tuple[np.ndarray, np.ndarray],
        both_sides: bool = False,
        sides: int = _SIDES_OF_A_TUBE,
    ) -> None:
        """A closed surface through elliptical rings, whose radii lie along the two directions."""
        turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
        outward = np.cross(*across) @ (rings[-1].centre - rings[0].centre) > 0
        for mirrored in (False, True)[: 1 + both_sides]:
            loops = len(self.vertices) + np.arange(len(rings) * len(turn)).reshape(len(rings), -1)
            for ring in rings:
                points = (
                    ring.centre + ring.radii[0] * np.cos(turn) * across[0] + ring.radii[1] * np.sin(turn) * across[1]
                )
                self.vertices += [*(points * (-1 if mirrored else 1, 1, 1))]
                self.weights += [ring.weights[_MIRRORED] if mirrored else ring.weights] * len(turn)
            loops = loops if outward != mirrored else loops[:, ::-1]
            for ring, (near, far) in zip(rings, pairwise(loops), strict=False):
                self.faces += np.column_stack([near, np.roll(near, -1), np.roll(far, -1), far]).tolist()
                self.colours += [ring.colour] * len(turn)
            self.faces += [loops[0, ::-1].tolist(), loops[-1].tolist()]
            self.colours += [rings[0].colour, rings[-1].colour]


class _Builder:
    def __init__(self, lengths: np.ndarray) -> None:
        self.heads, self.tails = _standing(lengths)
        self.girth = float(leg_length(lengths)) / MEAN_LEG
        self.size = dict(zip(LENGTH_NAMES, lengths.tolist(), strict=True))
        self.body = Body()

    def ring(
        self,
        bone: str,
        place: float,
        radii: tuple[float, float],
        colour: str,
        share: float = 1.0,
        shift: np.ndarray | float = 0.0,
    ) -> _Ring:
        """At `place` along a bone, which has `share` of its weight; the nearer neighbouring bone has the rest."""
        index, weights = BONE_INDEX[bone], np.zeros(len(DEFORMING_NAMES))
        weights[index + 1 if place > 0.5 and share < 1 else PARENTS[index]] = 1 - share
        weights[index] = share
        centre = self.heads[index] + place * (self.tails[index] - self.heads[index]) + shift * self.girth
        return _Ring(centre, (radii[0] * self.girth, radii[1] * self.girth), weights, colour)

    def ellipsoid(
        self, bone: str, offset: tuple[float, ...], radii: tuple[float, ...], colour: str, both_sides: bool = False
    ) -> None:
        heights = np.linspace(-1.45, 1.45, 9)
        rings = [
            self.ring(
                bone, 0, (radii[0] * np.cos(h), radii[1] * np.cos(h)), colour, shift=offset + radii[2] * np.sin(h) * Z
            )
            for h in heights
        ]
        self.body.add_tube(rings, (X, Y), both_sides)

    def trunk(self) -> None:
        hips, chest = self.size["hip_out"] / self.girth + 0.08, self.size["shoulder_out"] / self.girth - 0.02
        ring, up, forward = self.ring, self.size["shoulder_up"] / self.girth, self.size["hip_forward"] / self.girth * -Y
        down = self.size["hip_down"] / self.girth
        rings = [
            ring("hips", 0, (0.05, 0.05), "trousers", shift=0.7 * forward - (down + 0.085) * Z),
            ring("hips", 0, (0.8 * hips, 0.092), "trousers", shift=0.6 * forward - (down + 0.05) * Z),
            ring("hips", 0, (hips, 0.11), "trousers", shift=0.6 * forward - down * Z + 0.01 * Z),
            ring("spine_lower", 0, (0.9 * hips, 0.102), "shirt", 0.3, 0.55 * forward),
            ring("spine_lower", 0.7, (0.8 * hips, 0.094), "shirt", 0.8, 0.5 * forward),
            ring("spine_middle", 0.5, (0.87 * chest, 0.104), "shirt", 0.8, -0.02 * Y),
            ring("spine_upper", 0.2, (0.96 * chest, 0.116), "shirt", 0.7, -0.022 * Y),
            ring("spine_upper", 1, (chest, 0.108), "shirt", shift=-0.014 * Y + (up - 0.06) * Z),
            ring("spine_upper", 1, (1.06 * chest, 0.08), "shirt", shift=(up + 0.01) * Z),
            ring("spine_upper", 1, (0.85 * chest, 0.064), "shirt", shift=(up + 0.042) * Z + 0.005 * Y),
            ring("spine_upper", 1, (0.06, 0.052), "shirt", shift=(up + 0.068) * Z + 0.005 * Y),
        ]
        self.body.add_tube(rings, (X, Y))
        neck = [("neck_lower", 0.3, 0.056, 0.4), ("neck_upper", 0.1, 0.05, 0.6), ("neck_upper", 1, 0.048, 0.4)]
        self.body.add_tube(
            [ring(bone, place, (r, r), "skin", share, -0.006 * Y) for bone, place, r, share in neck], (X, Y)
        )

    def head(self) -> None:
        # Height, then the middle and the half-width and half-depth there.
        skull = [
            (-0.06, -0.062, 0.014, 0.014),
            (-0.048, -0.052, 0.036, 0.037),
            (-0.02, -0.032, 0.056, 0.064),
            (0.015, -0.016, 0.067, 0.082),
            (0.06, -0.008, 0.074, 0.089),
            (0.1, -0.006, 0.073, 0.09),
            (0.13, -0.002, 0.056, 0.068),
            (0.145, 0, 0.03, 0.036),
        ]
        rings = [self.ring("head", 0, (wide, deep), "skin", shift=y * Y + z * Z) for z, y, wide, deep in skull]
        self.body.add_tube(rings, (X, Y))
        hair = [
            (-0.005, 0.07, 0.085),
            (0, 0.08, 0.103),
            (0.03, 0.078, 0.099),
            (0.06, 0.064, 0.08),
            (0.083, 0.038, 0.046),
        ]
        slope, crown = np.array([0, 0.9, -0.43]), np.array([0, 0.43, 0.9])
        rings = [
            self.ring("head", 0, (wide, deep), "hair", shift=0.082 * Z - 0.008 * Y + up * crown)
            for up, wide, deep in (*hair, (0.091, 0.01, 0.012))
        ]
        self.body.add_tube(rings, (X, slope))
        self.ellipsoid("head", (0, -0.097, 0.036), (0.012, 0.016, 0.022), "skin")
        self.ellipsoid("head", (0, -0.089, -0.006), (0.022, 0.01, 0.006), "lips")
        self.ellipsoid("head", (0.074, 0, 0.05), (0.008, 0.015, 0.026), "skin", both_sides=True)
        self.ellipsoid("head", (0.031, -0.085, 0.064), (0.011, 0.007, 0.007), "hair", both_sides=True)
        self.ellipsoid("head", (0.032, -0.086, 0.083), (0.019, 0.007, 0.0035), "hair", both_sides=True)

    def limb(
        self, across: tuple[np.ndarray, np.ndarray], *rings: tuple[str, float, tuple[float, float], str, float]
    ) -> None:
        self.body.add_tube([self.ring(f"left_{bone}", *rest) for bone, *rest in rings], across, both_sides=True)  # type: ignore[arg-type]

    def arms(self) -> None:
        shoulder = [(0.1, 0.05, 0.088), (0.45, 0.068, 0.06), (0.8, 0.06, 0.022), (1.0, 0.054, 0)]
        rings = [self.ring("left_clavicle", place, (r, 0.05), "shirt", shift=0.5 * up * Z) for place, r, up in shoulder]
        self.body.add_tube(rings, (Y, Z), both_sides=True)
        self.limb(
            (Y, Z),
            ("upper_arm", -0.17, (0.015, 0.015), "shirt", 1),
            ("upper_arm", -0.14, (0.035, 0.034), "shirt", 1),
            ("upper_arm", -0.08, (0.05, 0.048), "shirt", 1),
            ("upper_arm", 0.02, (0.056, 0.054), "shirt", 1),
            ("upper_arm", 0.2, (0.054, 0.052), "shirt", 1),
            ("upper_arm", 0.5, (0.05, 0.047), "skin", 1),
            ("upper_arm", 0.51, (0.046, 0.043), "skin", 1),
            ("upper_arm", 0.85, (0.038, 0.037), "skin", 0.95),
            ("forearm", 0.0, (0.038, 0.037), "skin", 0.5),
            ("forearm", 0.2, (0.041, 0.039), "skin", 0.97),
            ("forearm", 0.55, (0.034, 0.031), "skin", 0.92),
            ("forearm", 0.85, (0.028, 0.023), "skin", 0.6),
            ("hand", 0.05, (0.028, 0.019), "skin", 0.85),
            ("hand", 0.35, (0.038, 0.018), "skin", 1),
            ("hand", 0.65, (0.043, 0.016), "skin", 1),
            ("hand", 0.88, (0.042, 0.013), "skin", 1),
            ("hand", 1.0, (0.03, 0.009), "skin", 1),
        )
        self.ellipsoid("left_forearm", (0, 0, 0), (0.036, 0.036, 0.036), "skin", both_sides=True)

    def fingers(self) -> None:
        """Each phalanx is a capsule of its own, as on a wooden hand, so that a fist keeps its knuckles."""
        points, hinges = left_fingers(self.size["hand"])
        starts, steps = self.heads[_HANDS[0]] + points[:, :3].reshape(-1, 3), np.diff(points, axis=1).reshape(-1, 3)
        for number, (start, step, hinge) in enumerate(zip(starts, steps, hinges.reshape(-1, 3), strict=True)):
            along, weights = rotations.normalised(step), np.eye(len(DEFORMING_NAMES))[_FINGERS[0, number]]
            taper = (_THUMB_TAPER if number < 3 else _FINGER_TAPER)[number % 3 :]
            near, far = HAND.bones[1 + number].thickness * self.size["hand"] / MEAN["hand"] * np.array(taper[:2])
            end = start + step - (number % 3 == 2) * far * along
            balls = [(start, near, turn) for turn in (-1.3, -0.7, 0)] + [(end, far, turn) for turn in (0, 0.7, 1.3)]
            rings = [
                _Ring(centre + r * np.sin(turn) * along, (r * np.cos(turn),) * 2, weights, "skin")
                for centre, r, turn in balls
            ]
            self.body.add_tube(rings, (hinge, np.cross(along, hinge)), both_sides=True, sides=_SIDES_OF_A_FINGER)

    def legs(self) -> None:
        self.limb(
            (X, Y),
            ("thigh", -0.2, (0.02, 0.02), "trousers", 1),
            ("thigh", -0.16, (0.052, 0.056), "trousers", 1),
            ("thigh", -0.08, (0.075, 0.081), "trousers", 1),
            ("thigh", 0.03, (0.083, 0.09), "trousers", 1),
            ("thigh", 0.25, (0.081, 0.086), "trousers", 1),
            ("thigh", 0.6, (0.069, 0.073), "trousers", 1),
            ("thigh", 0.87, (0.056, 0.058), "trousers", 0.95),
            ("shin", 0.0, (0.054, 0.056), "trousers", 0.5),
            ("shin", 0.13, (0.052, 0.055), "trousers", 0.95),
            ("shin", 0.33, (0.055, 0.06), "trousers", 1),
            ("shin", 0.7, (0.042, 0.045), "trousers", 1),
            ("shin", 0.92, (0.038, 0.04), "skin", 1),
            ("shin", 0.925, (0.03, 0.033), "skin", 1),
            ("shin", 1.05, (0.03, 0.034), "skin", 0.3),
        )
        self.ellipsoid("left_shin", (0, 0, 0), (0.052, 0.054, 0.054), "trousers", both_sides=True)
        shoe = [
            ("foot", -0.55, 0.018, 0.024, 1),
            ("foot", -0.38, 0.034, 0.04, 1),
            ("foot", 0.1, 0.04, 0.046, 1),
            ("foot", 0.6, 0.044, 0.036, 0.9),
            ("toe", 0.0, 0.048, 0.032, 0.5),
            ("toe", 1.1, 0.042, 0.028, 1),
            ("toe", 1.8, 0.022, 0.016, 1),
        ]
        rings = [
            self.ring(f"left_{bone}", place, (wide, high), "shoes", share) for bone, place, wide, high, share in shoe
        ]
        for ring in rings:
            ring.centre[2] = ring.radii[1]
        self.body.add_tube(rings, (X, Z), both_sides=True)


def mannequin_body(lengths: np.ndarray = MEAN_LENGTHS) -> Body:
    builder = _Builder(lengths)
    for add in (builder.trunk, builder.head, builder.arms, builder.fingers, builder.legs):
        add()
    return builder.body
