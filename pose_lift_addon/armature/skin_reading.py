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

_TRIES, _MOST_IN_A_FACE = 3, 100
"""Points for each unit of a large face's area. A face that needs more is a prop's."""


def _is_skinned(mesh: Any, armature: Any) -> bool:
    return any(each.type == "ARMATURE" and each.object == armature for each in mesh.modifiers)


def meshes_of(armature: Any) -> Iterator[Any]:
    for each in bpy.context.view_layer.objects:
        is_carried = each.parent == armature and each.parent_type == "BONE"
        if each.type == "MESH" and not each.hide_render and (is_carried or _is_skinned(each, armature)):
            yield each


def _one_in_each(cells: np.ndarray) -> np.ndarray:
    return np.unique(cells @ 4096.0 ** np.arange(cells.shape[1]), return_index=True)[1]


def _spread(places: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """These vertices, and a point in each unit cube that has only faces, each as three vertices and their shares."""
    edges = places[triangles] - places[np.roll(triangles, 1, 1)]
    areas = rotations.norm(rotations.cross(edges[:, 0], edges[:, 1])) / 2
    counts = np.ceil(_TRIES * areas * (rotations.norm(edges).max(1) > 1)).clip(max=_MOST_IN_A_FACE)
    corners = np.vstack([vertices[:, None].repeat(3, 1), triangles.repeat(counts.astype(int), 0)])
    mix = np.random.default_rng(0).dirichlet(np.ones(3), len(corners))
    mix[: len(vertices)] = 1, 0, 0
    cells = np.floor(np.einsum("vc,vci->vi", mix, places[corners]))
    kept = np.union1d(np.arange(len(vertices)), _one_in_each(cells))
    return corners[kept], mix[kept]


def sample_skin(
    obj: Any, rig: RestRig, poses: np.ndarray | None, spacing: float, within: Sequence[tuple[np.ndarray, float]] = ()
) -> Mesh | None:
    """The meshes as they are shown, with their modifiers, taken back from these poses to the rest pose.

    Each cube of size `spacing` gives one vertex for each way that the surface faces there, or else a point in a face.
    With `within`, which are centres and radii in the armature's space, only the vertices in those spheres are read.
    """
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_armature, points, weights, kinds = obj.evaluated_get(depsgraph).matrix_world.inverted_safe(), [], [], []
    for mesh in meshes_of(obj):
        shown = mesh.evaluated_get(depsgraph)
        vertices, matrix = shown.data.vertices, np.array(to_armature @ shown.matrix_world)
        places = read_floats(vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        # Chosen on the unposed mesh where that can be done, the sample is the same whatever pose the rig is in.
        is_plain = not within and len(mesh.data.vertices) == len(vertices) and not mesh.data.is_editmode
        source = mesh.data if is_plain and _is_skinned(mesh, obj) else shown.data
        spots = (read_floats(source.vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]) / spacing
        normals = read_floats(source.vertex_normals, "vector", 3)
        is_inside = [rotations.norm(places - centre) < radius for centre, radius in within]
        inside = np.flatnonzero(np.any(is_inside, 0)) if within else np.arange(len(places))
        cells = np.column_stack([np.hstack([normals, -normals])[inside].argmax(1), np.floor(spots[inside])])
        triangles = np.empty((0 if within else len(shown.data.loop_triangles), 3), np.int32)
        if not within:
            shown.data.loop_triangles.foreach_get("vertices", triangles.ravel())
        corners, mix = _spread(spots, inside[_one_in_each(cells)], triangles)
        chosen, corners = np.unique(corners, return_inverse=True)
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
        kept = shares.any(1)[corners := corners.reshape(-1, 3)].all(1)
        shares, places = shares / np.maximum(shares.sum(1, keepdims=True), 1e-12), places[chosen]
        if is_deformed:
            moves = np.tensordot(shares, poses @ np.linalg.inv(rig.matrices), 1)
            places = rotations.apply(np.linalg.pinv(moves[:, :3, :3]), places - moves[:, :3, 3])
        points.append(np.einsum("vc,vci->vi", mix[kept], places[corners[kept]]))
        weights.append(np.einsum("vc,vcb->vb", mix[kept], shares[corners[kept]]))
        kinds.append(mix[kept, 0] == 1)
    return Mesh(*map(np.concatenate, (points, weights, kinds))) if sum(map(len, points)) else None
