"""The small markers of the face, hands and feet, which go where their joint goes. This imports nothing heavy."""

from __future__ import annotations

from cmath import phase, rect
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..body.limbs import CARRIED, CARRIER


class Cluster(NamedTuple):
    group: str
    """Its button, as in `guide.GROUPS`."""
    before: str
    """The joint about which its own swings."""
    names: tuple[str, ...]


CLUSTERS = {
    "head": Cluster("FACE", "neck", CARRIED["head"]),
    **{
        f"{side}_{joint}": Cluster(group, f"{side}_{before}", CARRIED[f"{side}_{joint}"])
        for side in ("left", "right")
        for joint, group, before in (("wrist", "HANDS", "elbow"), ("ankle", "FEET", "knee"))
    },
}
"""By the joint that carries it."""
GROUP_OF = {name: CLUSTERS[joint].group for name, joint in CARRIER.items()}


def carried(
    joint: str, points: Mapping[str, Sequence[float]], position: Sequence[float]
) -> dict[str, tuple[float, float]]:
    """Where this joint's markers go as it moves to `position`. They turn with the segment that ends at it."""
    if joint not in CLUSTERS or joint not in points:
        return {}
    at = {name: complex(point[0], point[1]) for name, point in points.items()}
    cluster, end, turn = CLUSTERS[joint], complex(position[0], position[1]), 0.0
    offsets = {name: at[name] - at[joint] for name in cluster.names if name in at}
    if (reach := max(map(abs, offsets.values()), default=0)) and cluster.before in at:
        was, now = at[joint] - at[cluster.before], end - at[cluster.before]
        # A segment that points at the camera has no direction in the picture to speak of.
        turn = phase(now * was.conjugate()) * min(abs(was) / reach, abs(now) / reach, 1)
    moved = {name: end + offset * rect(1, turn) for name, offset in offsets.items()}
    return {name: (point.real, point.imag) for name, point in moved.items()}
