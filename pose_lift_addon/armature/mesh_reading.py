"""Reads how thick a character is, from the meshes that its armature moves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from ...core.body import rotations
from ...core.rigs.retarget.flesh import Flesh, Mesh
from ...core.rigs.retarget.rig_body import RigBody
from .rig_handle import RigHandle
from .rig_reading import read_floats

_SPACING = 0.03
"""In leg lengths: each cube of this size gives one vertex for each way that the surface faces there."""
_known: WeakKeyDictionary[RigBody, tuple[list[Any], Flesh]] = WeakKeyDictionary()


def flesh_of(handle: RigHandle) -> Flesh:
    """Read again only when the rig, or which meshes it has, has changed."""
    figure, meshes = handle.retargeter.figure, list(_meshes(handle.obj))
    signature = [(each.session_uid, len(each.data.vertices), len(each.modifiers)) for each in meshes]
    if figure not in _known or _known[figure][0] != signature:
        _known[figure] = signature, Flesh.of(figure, handle.rig.parents, _sample(handle, meshes))
    return _known[figure][1]


def _is_skinned(mesh: Any, armature: Any) -> bool:
    return any(each.type == "ARMATURE" and each.object == armature for each in mesh.modifiers)


def _meshes(armature: Any) -> Iterator[Any]:
    for each in bpy.context.view_layer.objects:
        is_carried = each.parent == armature and each.parent_type == "BONE"
        if each.type == "MESH" and not each.hide_render and (is_carried or _is_skinned(each, armature)):
            yield each


def _sample(handle: RigHandle, meshes: list[Any]) -> Mesh | None:
    """The meshes as they are shown, with their modifiers, taken back to the rest pose."""
    poses, rig = handle.evaluated_poses(), handle.rig
    depsgraph, spacing = bpy.context.evaluated_depsgraph_get(), _SPACING * handle.retargeter.anatomy.leg
    to_armature, points, weights = handle.obj.evaluated_get(depsgraph).matrix_world.inverted_safe(), [], []
    for mesh in meshes:
        shown = mesh.evaluated_get(depsgraph)
        vertices, matrix = shown.data.vertices, np.array(to_armature @ shown.matrix_world)
        places = read_floats(vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        normals = read_floats(shown.data.vertex_normals, "vector", 3)
        cells = np.column_stack([np.hstack([normals, -normals]).argmax(1), np.floor(places / spacing)])
        chosen = np.unique(cells @ 4096.0 ** np.arange(4), return_index=True)[1]
        shares, bones = (
            np.zeros((len(chosen), len(rig.names) + 1)),
            [rig.index.get(g.name, -1) for g in mesh.vertex_groups],
        )
        if not _is_skinned(mesh, handle.obj):
            shares[:, rig.index.get(mesh.parent_bone, -1)] = 1
        else:
            for row, vertex in enumerate(chosen.tolist()):
                for each in vertices[vertex].groups:
                    shares[row, bones[each.group] if each.group < len(bones) else -1] = each.weight
            shares[:, :-1] *= True if rig.deforms is None else rig.deforms
        shares, is_deformed = shares[:, :-1], shown.is_evaluated and poses is not None
        kept = shares.any(1)
        shares, places = shares[kept] / shares[kept].sum(1, keepdims=True), places[chosen[kept]]
        if is_deformed:
            moves = np.tensordot(shares, poses @ np.linalg.inv(rig.matrices), 1)
            places = rotations.apply(np.linalg.pinv(moves[:, :3, :3]), places - moves[:, :3, 3])
        points.append(places)
        weights.append(shares)
    return Mesh(np.concatenate(points), np.concatenate(weights)) if sum(map(len, points)) else None
