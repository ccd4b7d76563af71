"""Bones that lie on a part of the body without hanging from it: twist links, second chains, controls, cut-off bones."""

from __future__ import annotations

import numpy as np

from ...body import rotations
from ...body.skeleton import BONE_NAMES
from ..mapping.anatomy import HEAD, LIMBS
from ..rest_rig import RestRig
from .rig_body import RigBody


def limb_parts(rig: RestRig, figure: RigBody) -> tuple[np.ndarray, np.ndarray]:
    """(B,) the limb node on whose line each bone starts, or −1, and how far along it. A joint starts the lower part."""
    nodes, onward = LIMBS[:, ::-1].T.ravel(), LIMBS[:, [2, 2, 1]].T.ravel()
    joints, starts = rig.heads @ figure.anatomy.facing, figure.points[nodes]
    places, distances = rotations.nearest_on_segment(joints[:, None] - starts, figure.points[onward] - starts)
    on_line = distances < 0.015 * figure.anatomy.leg
    first = on_line.argmax(1)
    return np.where(on_line.any(1), nodes[first], -1), places[np.arange(len(first)), first]


def twins(rig: RestRig, figure: RigBody, widest: float) -> np.ndarray:
    """(B,) the node whose bone starts where each does, with axes that differ least and by under `widest`; or −1."""
    nodes = np.flatnonzero(figure.bones >= 0)
    difference = np.abs(rig.matrices[:, None, :3] - rig.matrices[figure.bones[nodes], :3])
    turn = np.where(difference[..., 3].max(2) < 0.01 * figure.anatomy.leg, difference[..., :3].max((2, 3)), np.inf)
    return np.where(turn.min(1) < widest, nodes[turn.argmin(1)], -1)


def nearest_parts(rig: RestRig, figure: RigBody) -> np.ndarray:
    """(B,) the node of the part of the body that each bone is nearest to, or −1 if it is far from all."""
    nodes, points, leg = np.flatnonzero(figure.bones >= 0), figure.points, figure.anatomy.leg
    # Each part reaches to the middle of those that hang from it; a last one a little past its own joint.
    ends = points + 0.1 * leg * rotations.normalised(points - points[figure.parents])
    for node in {*figure.parents[nodes].tolist()}:
        ends[node] = points[nodes[figure.parents[nodes] == node]].mean(0)
    girths = np.where((nodes <= HEAD) | (nodes >= len(BONE_NAMES)), 2, 1)
    joints = rig.heads @ figure.anatomy.facing
    distances = rotations.nearest_on_segment(joints[:, None] - points[nodes], (ends - points)[nodes])[1] / girths
    # A head may be of any size.
    distances[np.outer(joints[:, 2] > points[HEAD, 2], nodes == HEAD)] = 0
    return np.where(distances.min(1) < 0.2 * leg, nodes[distances.argmin(1)], -1)
