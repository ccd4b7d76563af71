"""The ways in which people rest on a floor, and random joint angles to go with them. Angles are in degrees."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..core.body import rotations
from ..core.body.motion import Motion
from ..core.body.skeleton import BODY, BONE_INDEX, MIRRORED_BONES, SIDES
from ..core.body.surface import SUPPORT_NAMES

Range = tuple[float, float]
_X, _Y, _Z = np.eye(3)

# Each angle is drawn from one of its ranges: the first holds the straight or neutral limb, which people favour.
_ANGLES: dict[str, tuple[Range, ...]] = {
    "hip": ((-10, 15), (-30, 150), (50, 140)),
    "spread": ((-3, 8), (0, 15), (0, 65)),
    "turnout": ((-5, 15), (-10, 25), (0, 60)),
    "knee": ((0, 8), (0, 155)),
    "ankle": ((-15, 55),),
    "arm": ((-10, 20), (-60, 185), (60, 185)),
    "lift": ((3, 15), (3, 25), (10, 100), (75, 100)),
    "twist": ((-25, 25), (-70, 70)),
    "elbow": ((0, 12), (0, 145)),
    "bend": ((-8, 12), (-40, 55)),
    "nod": ((-15, 15), (-45, 40)),
}
_FEET: dict[str, tuple[tuple[str, ...], Range, Range]] = {
    "sole": (("heel", "toe"), (-20, 10), (0, 0)),
    "ball": (("toe",), (-25, 15), (-60, -30)),
    "instep": (("toe",), (50, 70), (0, 15)),
}
"""The supports, and the ranges of the ankle and the toes, for each way to put a foot down."""
_SYMMETRIC, _TWISTED = 0.6, 0.25


@dataclass(frozen=True)
class Stance:
    share: float
    pitch: Range
    """Of the pelvis: 0 is upright, 90 face down and −90 on the back."""
    supports: str
    """Parts, on both sides unless they name one. `a|b` is either, `a+b` both, and `a|` perhaps none."""
    angles: dict[str, Range] = field(default_factory=dict)
    spin: Range = (0, 0)
    """About the body's own length."""


_ARMS_DOWN = "elbow+hand|elbow+hand|hand|elbow|"
_LUNGE = {"left_hip": (40.0, 135.0), "left_knee": (10, 125), "right_hip": (-40, 15), "spread": (-3, 15)}
STANCES = (
    Stance(2, (-12, 60), "sole"),
    Stance(1, (-10, 25), "sole", {"spread": (15, 70), "turnout": (0, 70), "hip": (0, 50)}),
    Stance(0.7, (0, 45), "sole|sole|ball", {"knee": (100, 155), "hip": (90, 140)}),
    Stance(0.8, (60, 160), "sole", {"knee": (0, 15), "bend": (0, 55)}),
    Stance(1.5, (-10, 150), "left_sole"),
    Stance(1, (-10, 60), "left_sole right_ball|right_sole hand|||||", _LUNGE | {"right_knee": (0, 40)}),
    Stance(1, (-10, 70), "left_sole right_knee right_instep|right_ball hand||||", _LUNGE | {"right_knee": (25, 120)}),
    Stance(1, (-35, 40), "knee instep|instep|ball", {"knee": (80, 158)}),
    Stance(0.4, (80, 130), "knee instep elbow+hand|hand| head|", {"knee": (70, 158)}),
    Stance(1.2, (55, 125), "knee instep|ball hand", {"knee": (50, 130), "hip": (20, 120)}),
    Stance(0.3, (70, 110), "left_knee left_instep hand|hand|", {"elbow": (0, 20)}),
    Stance(1.3, (55, 95), "hand ball", {"hip": (-10, 20), "knee": (0, 10), "bend": (-12, 12), "spread": (-3, 10)}),
    Stance(0.9, (70, 155), "hand ball|sole", {"elbow": (0, 15)}),
    Stance(0.3, (70, 160), "hand left_ball|left_sole", {"elbow": (0, 15)}),
    Stance(0.7, (100, 170), "hand sole", {"knee": (0, 20), "bend": (0, 55)}),
    Stance(0.8, (70, 135), "elbow+hand ball", {"knee": (0, 12), "elbow": (60, 110), "spread": (-3, 12)}),
    Stance(
        1.2, (75, 95), f"seat waist back|back| knee instep|instep| {_ARMS_DOWN}", {"hip": (-15, 10), "bend": (-30, 5)}
    ),
    Stance(
        1,
        (35, 85),
        "seat|seat| knee|knee| instep hand|hand|elbow+hand",
        {"hip": (-35, 0), "knee": (0, 20), "bend": (-65, -15)},
    ),
    Stance(2.5, (-100, -80), f"seat back head|head|head| heel|heel|sole| {_ARMS_DOWN}", {"bend": (-8, 15)}),
    Stance(0.6, (-85, -45), "seat waist| sole|sole|heel| elbow+hand|||", {"bend": (15, 60)}),
    Stance(
        0.7,
        (-135, -95),
        f"shoulder head sole|sole|sole| {_ARMS_DOWN}",
        {"hip": (-25, 30), "nod": (20, 60), "bend": (-30, 5)},
    ),
    Stance(0.5, (-200, -140), "shoulder head elbow", {"arm": (-85, -50), "nod": (55, 90), "bend": (0, 40)}),
    Stance(2.2, (-55, 20), "seat sole|sole|heel| hand||"),
    Stance(1, (-30, 55), "seat heel hand|||", {"knee": (0, 12), "bend": (0, 55)}),
    Stance(
        1.3,
        (-25, 15),
        "seat toe hand||||",
        {"hip": (60, 115), "spread": (25, 60), "turnout": (55, 90), "knee": (115, 155)},
    ),
    Stance(0.4, (-55, -20), "seat", {"hip": (50, 125), "knee": (0, 70)}),
    Stance(0.3, (-5, 45), "left_heel right_knee right_instep hand|", {"knee": (0, 20)}),
    Stance(
        1.2,
        (55, 98),
        "left_seat left_knee| left_heel| left_shoulder|left_elbow|left_hand",
        {"spread": (-12, 15)},
        (65, 115),
    ),
    Stance(
        0.5,
        (55, 85),
        "left_heel left_hand|left_elbow",
        {"hip": (-10, 15), "knee": (0, 10), "lift": (50, 100)},
        (75, 105),
    ),
    Stance(0.7, (160, 200), "hand", {"arm": (150, 185), "elbow": (0, 20), "lift": (0, 15)}),
    Stance(0.6, (165, 195), "head elbow+hand|elbow+hand|hand", {"arm": (90, 175), "elbow": (70, 115)}),
    Stance(0.7, (-125, -40), "hand sole|sole|heel", {"elbow": (0, 20), "arm": (-80, -30)}),
    Stance(0.2, (-120, -70), "hand sole", {"arm": (160, 190), "bend": (-80, -45), "hip": (-30, -5)}),
)


def _turn(*steps: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The rotation that takes these turns about fixed axes, the last one first."""
    result = rotations.IDENTITY_WXYZ
    for axis, degrees in steps:
        result = rotations.multiply(result, rotations.from_rotvec(np.radians(degrees)[..., None] * axis))
    return result


def _parts(stance: Stance, rng: np.random.Generator, is_symmetric: bool) -> set[str]:
    chosen = set()
    for word in stance.supports.split():
        options = word.split("|")
        picks = rng.integers(len(options), size=2)
        for side, pick in zip(SIDES, picks[[0, 0]] if is_symmetric or "_" in word else picks, strict=True):
            for part in filter(None, options[pick].split("+")):
                chosen.add(part if part in SUPPORT_NAMES or part.startswith(SIDES) else f"{side}_{part}")
    return chosen


def random_poses(stance: Stance, count: int, tries: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rotations (count · tries, B, 4) and supports (count · tries, K). The tries of one pose share their supports."""
    symmetric = rng.random(count) < _SYMMETRIC * ("left" not in stance.supports)
    parts = [_parts(stance, rng, each) for each in symmetric]
    total, symmetric = count * tries, symmetric.repeat(tries)

    def has(part: str) -> np.ndarray:
        return np.array([[f"{side}_{part}" in each for side in SIDES] for each in parts]).repeat(tries, 0)

    def drawn(*ranges: Range) -> np.ndarray:
        """(total, 2) for the left side and the right."""
        low, high = np.array(ranges)[rng.integers(len(ranges), size=(total, 2))].transpose(2, 0, 1)
        angles = rng.uniform(low, high)
        return np.where(symmetric[:, None], angles[:, :1] + rng.normal(0, 2, angles.shape), angles)

    a = {name: drawn(*((stance.angles[name],) if name in stance.angles else each)) for name, each in _ANGLES.items()}
    for name, limits in stance.angles.items():
        side, _, joint = name.partition("_")
        if joint:
            a[joint][:, SIDES.index(side)] = rng.uniform(*limits, total)
    resting = np.array([[name in each for name in SUPPORT_NAMES] for each in parts]).repeat(tries, 0)
    toes = np.zeros((total, 2))
    for way, (supports, ankle, toe) in _FEET.items():
        a["ankle"], toes = np.where(has(way), drawn(ankle), a["ankle"]), np.where(has(way), drawn(toe), toes)
        for side, is_down in zip(SIDES, has(way).T, strict=True):
            resting[:, [SUPPORT_NAMES.index(f"{side}_{support}") for support in supports]] |= is_down[:, None]
    shrug = 0.2 * np.maximum(np.maximum(a["arm"], a["lift"]) - 60, 0)
    wrist = np.where(has("hand") & ~has("elbow"), drawn((-80, -50)), drawn((-25, 25)))
    left = {
        "thigh": _turn((-_X, a["hip"]), (-_Y, a["spread"]), (_Z, a["turnout"])),
        "shin": _turn((_X, a["knee"].clip(0))),
        "foot": _turn((_X, a["ankle"])),
        "toe": _turn((_X, toes)),
        "clavicle": _turn((-_Y, shrug)),
        "upper_arm": _turn((_Y, shrug), (-_X, a["arm"]), (-_Y, a["lift"]), (_Z, a["twist"]), (_Y, np.array(90))),
        "forearm": _turn((-_Z, a["elbow"].clip(0))),
        "hand": _turn((_X, np.where(has("hand"), drawn((40, 95)), drawn((-50, 80)))), (_Y, wrist)),
    }
    wxyz, mirrored = Motion.rest(total).wxyz, Motion.rest(total)
    for kind, turns in left.items():
        bone = BONE_INDEX[f"left_{kind}"]
        wxyz[:, bone], mirrored.wxyz[:, bone] = turns.swapaxes(0, 1)
    right = MIRRORED_BONES[[BONE_INDEX[f"left_{kind}"] for kind in left]]
    wxyz[:, right] = mirrored.mirrored().wxyz[:, right]
    sideways = rng.normal(0, 1, (5, total)) * np.where(~symmetric & (rng.random(total) < 2 * _TWISTED), 20, 2)
    for group, forwards, (lean, twist) in (("torso", a["bend"], sideways[:2]), ("head", a["nod"], sideways[2:4])):
        wxyz[:, BODY.in_groups(group)] = _turn((_X, forwards[:, 0] / 3), (_Y, lean / 3), (_Z, twist / 2))[:, None]
    spin = rng.uniform(*stance.spin, total) + sideways[4] / 2
    wxyz[:, 0] = _turn((_X, rng.uniform(*stance.pitch, total)), (_Z, spin))
    return wxyz, resting
