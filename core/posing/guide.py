"""The markers that an animator places, in the order they are asked for. This imports nothing heavy."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import atan2, degrees

from ..body.limbs import SWAPPED


def _sided(left: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    sides = (("left", 1), ("right", -1))
    return {f"{side}_{part}": (sign * x, y) for side, sign in sides for part, (x, y) in left.items()}


GROUPS: dict[str, dict[str, tuple[float, float]]] = {
    "BODY": {
        "head": (0, 0.045),
        "neck": (0, 0.15),
        **_sided({"shoulder": (0.11, 0.19), "elbow": (0.19, 0.34), "wrist": (0.25, 0.48)}),
        **_sided({"hip": (0.06, 0.48), "knee": (0.085, 0.715), "ankle": (0.095, 0.95)}),
    },
    "FACE": {"nose": (0, 0.085), **_sided({"ear": (0.045, 0.07)})},
    "HANDS": _sided({"index": (0.26, 0.54), "pinky": (0.29, 0.52)}),
    "FEET": _sided({"heel": (0.08, 0.985), "big_toe": (0.135, 1.0)}),
}
"""Each marker's place on a figure of height 1 that faces the viewer: x from its middle, y down from its crown."""

DIAGRAM = {name: place for group in GROUPS.values() for name, place in group.items()}

SWAPPED_PARTS = {
    "arms": (*SWAPPED["arms"], "arm", "hand", "shoulders"),
    "legs": (*SWAPPED["legs"], "thigh", "shin", "foot", "leg", "hips"),
}
"""How the names end of the markers and edits that change sides with these limbs."""

_WHERE = {
    "head": "the middle of the skull, level with the brow",
    "neck": "the middle of the neck",
    "shoulder": "where the arm pivots",
    "hip": "where the leg pivots",
    "index": "the knuckle",
    "pinky": "the knuckle",
    "nose": "the tip",
    "big_toe": "the tip",
}


def label(name: str) -> str:
    return name.replace("_", " ").title()


def sentence(words: str) -> str:
    return words.replace("_", " ").capitalize()


def advice(name: str) -> str:
    """Where exactly to click."""
    side, _, part = name.partition("_")
    sided = side in ("left", "right")
    parts = [_WHERE.get(part if sided else name), f"the figure's own {side}" if sided else None]
    return "; ".join(filter(None, parts)).capitalize()


def picking_order(extras: Collection[str]) -> list[str]:
    return [name for group, names in GROUPS.items() if group == "BODY" or group in extras for name in names]


def horizon_angle(line: Sequence[float]) -> float:
    """Clockwise in degrees, for its ends (x, y, x, y). Going from the first to the second, the sky is on the left."""
    return degrees(atan2(line[3] - line[1], line[2] - line[0]))
