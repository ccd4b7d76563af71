"""Reads how thick a character is, from the meshes that its armature moves."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np

from ...core.body.hands import Hands
from ...core.rigs.retarget.flesh import Flesh, Mesh
from ...core.rigs.retarget.rig_body import RigBody
from .rig_handle import RigHandle
from .rig_reading import read_floats
from .skin_reading import meshes_of, sample_skin

_SPACING = 0.03
"""In leg lengths, between the vertices that are read."""
_MOST_SHAPES = 8
_known: WeakKeyDictionary[RigBody, tuple[list[Any], Mesh | None, dict[tuple[Any, ...], Flesh]]] = WeakKeyDictionary()


def flesh_of(handle: RigHandle, hands: Hands | None = None, frames: np.ndarray | None = None) -> Flesh:
    """Read again only when the rig or one of its meshes has changed.

    Known `hands` have their phalanges in these `frames`, or else lie flat, as on the floor.
    """
    figure, meshes = handle.retargeter.figure, list(meshes_of(handle.obj))
    signature = [
        (each.session_uid, crc32(read_floats(each.data.vertices, "co", 3).tobytes()), len(each.modifiers))
        for each in meshes
    ]
    if figure not in _known or _known[figure][0] != signature:
        skin = sample_skin(handle.obj, handle.rig, handle.evaluated_poses(), _SPACING * figure.anatomy.leg)
        _known[figure] = signature, skin, {}
    _, skin, by_shape = _known[figure]
    sides = tuple(hands.known.any(0).tolist()) if hands is not None and handle.bone_map.fingers else (False, False)
    if (shape := (sides, frames is not None and frames.round(2).tobytes())) not in by_shape:
        if len(by_shape) >= _MOST_SHAPES:
            by_shape.popitem()
        if skin is not None and any(sides):
            skin = handle.fingers.posed_skin(skin, sides, handle.fingers.flat_frames() if frames is None else frames)
        by_shape[shape] = Flesh.of(figure, handle.rig.parents, skin)
    return by_shape[shape]
