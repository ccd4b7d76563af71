"""Reads a sample of the meshes that an armature moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np

from ...core.body import rotations
from ...core.rigs.rest_rig import RestRig
from ...core.rigs.retarget.flesh import Mesh
from .rig_reading import read_floats


def _is_skinned(mesh: Any, armature: Any) -> bool:
    return any(each.type == "ARMATURE" and each.object == armature for each in mesh.modifiers)


def meshes_of(armature: Any) -> Iterator[Any]:
    for each in bpy.context.view_layer.objects:
        is_carried = each.parent == armature and each.parent_type == "BONE"
        if each.type == "MESH" and not each.hide_render and (is_carried or _is_skinned(each, armature)):
            yield each


def sample_skin(
    obj: Any, rig: RestRig, poses: np.ndarray | None, spacing: float, within: Sequence[tuple[np.ndarray, float]] = ()
) -> Mesh | None:
    """The meshes as they are shown, with their modifiers, taken back from these poses to the rest pose.

    Each cube of size `spacing` gives one vertex for each way that the surface faces there. With `within`, which are
    centres and radii in the armature's space, only what shows in those spheres is read.
    """
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_armature, points, weights = obj.evaluated_get(depsgraph).matrix_world.inverted_safe(), [], []
    for mesh in meshes_of(obj):
        shown = mesh.evaluated_get(depsgraph)
        vertices, matrix = shown.data.vertices, np.array(to_armature @ shown.matrix_world)
        places = read_floats(vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        normals = read_floats(shown.data.vertex_normals, "vector", 3)
        is_inside = [rotations.norm(places - centre) < radius for centre, radius in within]
        inside = np.flatnonzero(np.any(is_inside, 0)) if within else np.arange(len(places))
        cells = np.column_stack([np.hstack([normals, -normals])[inside].argmax(1), np.floor(places[inside] / spacing)])
        chosen = inside[np.unique(cells @ 4096.0 ** np.arange(4), return_index=True)[1]]
        shares, bones = (
            np.zeros((len(chosen), len(rig.names) + 1)),
            [rig.index.get(g.name, -1) for g in mesh.vertex_groups],
        )
        if not _is_skinned(mesh, obj):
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
