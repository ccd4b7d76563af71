"""What a body can rest on, as spheres fixed to its bones, and where its weight is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .skeleton import BODY, LENGTH_NAMES, MEAN_LENGTHS, Offset, mirrored_name, mirrored_offset
from .vocabulary import JOINT_NAMES, both_sides


@dataclass(frozen=True)
class Support:
    bone: str
    centre: Offset
    radius: float
    """In metres, for an average adult."""
    grows_with: str
    """The length that the radius is in proportion to."""


_SEAT: Offset = {"hip_out": (0.9, 0, 0), "hip_forward": (0, -0.7, 0), "hip_down": (0, 0, -1)}
_LEFT = {
    "left_heel": Support("left_foot", {"foot": (0, 0.22, -0.3)}, 0.039, "foot"),
    "left_toe": Support("left_toe", {}, 0.047, "foot"),
    "left_toe_tip": Support("left_toe", {"foot": (0, -0.5, -0.22)}, 0.02, "foot"),
    "left_knee": Support("left_shin", {}, 0.053, "thigh"),
    "left_seat": Support("hips", _SEAT, 0.092, "thigh"),
    "left_hand": Support("left_hand", {"hand": (0.15, 0, 0)}, 0.026, "hand"),
    "left_fingers": Support("left_hand", {"hand": (1.8, 0, -0.15)}, 0.012, "hand"),
    "left_elbow": Support("left_forearm", {}, 0.04, "upper_arm"),
    "left_shoulder": Support("left_upper_arm", {}, 0.065, "upper_arm"),
}
_ALL = {
    **_LEFT,
    **{
        mirrored_name(name): replace(each, bone=mirrored_name(each.bone), centre=mirrored_offset(each.centre))
        for name, each in _LEFT.items()
    },
    "waist": Support("spine_middle", {"spine": (0, -0.04, 0)}, 0.09, "spine"),
    "back": Support("spine_upper", {"spine": (0, -0.04, 0.2)}, 0.105, "spine"),
    "head": Support("head", {"head": (0, -0.06, 0.85)}, 0.093, "head"),
}
SUPPORTS = {name: _ALL[name] for name in (*both_sides("heel", "toe"), *_ALL)}
SUPPORT_NAMES = tuple(SUPPORTS)
"""The columns of every table of contacts. Being spheres, `waist` and `back` are the belly and the chest too."""
SUPPORT_POINTS = tuple(f"{name}_centre" for name in SUPPORTS)
MIRRORED_SUPPORTS = np.array([SUPPORT_NAMES.index(mirrored_name(name)) for name in SUPPORTS])
SUPPORT_BONES = np.array([BODY.index[each.bone] for each in SUPPORTS.values()])
IS_FOOT = np.isin(SUPPORT_BONES, BODY.of_kind("foot", "toe"))

RADII = np.array([[each.radius * (each.grows_with == name) for each in SUPPORTS.values()] for name in LENGTH_NAMES])
RADII /= np.where(MEAN_LENGTHS, MEAN_LENGTHS, 1)[:, None]
"""`lengths @ RADII` gives each sphere's radius."""

# Dempster's segment masses, shared out to the joints at their ends.
_MASSES = {"pelvis": 0.28, "chest": 0.217, "head": 0.081}
_LIMB_MASSES = {"shoulder": 0.016, "elbow": 0.019, "wrist": 0.015, "hip": 0.057, "knee": 0.069, "ankle": 0.035}
_MASSES |= {name: mass for part, mass in _LIMB_MASSES.items() for name in both_sides(part)}
MASS_SHARES = np.array([_MASSES.get(name, 0) for name in JOINT_NAMES])
"""`MASS_SHARES @ joints` is the centre of mass."""


def support_columns(*parts: str) -> list[int]:
    """Where these parts are among the supports: the left ones, then the right ones."""
    return [SUPPORT_NAMES.index(name) for name in both_sides(*parts)]
