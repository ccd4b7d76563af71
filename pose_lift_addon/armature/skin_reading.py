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
_FAINT = 1e-10
"""Far below any bone's squared scale, and far above rounding."""


def is_skinned(mesh: Any, armature: Any) -> bool:
    return any(each.type == "ARMATURE" and each.object == armature for each in mesh.modifiers)


def meshes_of(armature: Any) -> Iterator[Any]:
    for each in bpy.context.view_layer.objects:
        is_carried = each.parent == armature and each.parent_type == "BONE"
        if each.type == "MESH" and not each.hide_render and (is_carried or is_skinned(each, armature)):
            yield each


def _one_in_each(cells: np.ndarray) -> np.ndarray:
    return np.unique(cells @ 4096.0 ** np.arange(cells.shape[1]), return_index=True)[1]


def _mixed(values: np.ndarray, corners: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """(P, N) from each vertex's values (V, N), at points that are a mix (P, 3) of three."""
    return np.einsum("vc,vcn->vn", mix.astype(values.dtype, copy=False), values.take(corners, 0))


def _spread(places: np.ndarray, vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """These vertices, and a point in each unit cube that has only faces, each as three vertices and their shares."""
    ends = places.astype(np.float32).take(triangles.T, 0)
    edges = ends - np.roll(ends, 1, 0)
    is_large = (rotations.dot(edges, edges) > 1).any(0)
    areas = rotations.norm(rotations.cross(edges[0, is_large], edges[1, is_large])) / 2
    counts = np.ceil(_TRIES * areas).clip(max=_MOST_IN_A_FACE).astype(int)
    corners = np.vstack([vertices[:, None].repeat(3, 1), triangles[is_large].repeat(counts, 0)])
    mix = np.random.default_rng(0).dirichlet(np.ones(3), len(corners))
    mix[: len(vertices)] = 1, 0, 0
    kept = np.arange(len(corners)) < len(vertices)
    kept[_one_in_each(np.floor(_mixed(places, corners, mix)))] = True
    return corners[kept], mix[kept]


def _shares(mesh: Any, vertices: Any, chosen: np.ndarray, rig: RestRig) -> tuple[np.ndarray, np.ndarray]:
    """The bones (N,) that deform the chosen vertices of a skinned mesh, and their weights (V, N)."""
    read = [
        value
        for row, vertex in enumerate(chosen.tolist())
        for each in vertices[vertex].groups[:]
        for value in (row, each.group, each.weight)
    ]
    rows, groups, weights = np.reshape(read, (-1, 3)).T
    of_groups = np.array([*(rig.index.get(group.name, -1) for group in mesh.vertex_groups), -1])
    bones = of_groups.take(groups.astype(int), mode="clip")
    counts = (bones >= 0) & (True if rig.deforms is None else rig.deforms[bones])
    used, columns = np.unique(bones[counts], return_inverse=True)
    shares = np.zeros((len(chosen), len(used)))
    shares[rows[counts].astype(int), columns] = weights[counts]
    return used, shares


def _at_rest(places: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Each place (V, 3) taken back through its move (V, 4, 4), which may squash it flat."""
    turns = moves[:, :3, :3].swapaxes(1, 2)
    sides = rotations.apply(turns, places - moves[:, :3, 3])[..., None]
    return np.linalg.solve(turns @ moves[:, :3, :3] + _FAINT * np.eye(3), sides)[..., 0]


def sample_skin(
    obj: Any, rig: RestRig, poses: np.ndarray | None, spacing: float, within: Sequence[tuple[np.ndarray, float]] = ()
) -> Mesh | None:
    """The meshes as they are shown, with their modifiers, taken back from these poses to the rest pose.

    Each cube of size `spacing` gives one vertex for each way that the surface faces there, or else a point in a face.
    With `within`, which are centres and radii in the armature's space, only the vertices in those spheres are read.
    """
    depsgraph = bpy.context.evaluated_depsgraph_get()
    to_armature = obj.evaluated_get(depsgraph).matrix_world.inverted_safe()
    points, weights, kinds, skinned = [], [], [], []
    for mesh in meshes_of(obj):
        shown = mesh.evaluated_get(depsgraph)
        vertices, matrix = shown.data.vertices, np.array(to_armature @ shown.matrix_world)
        places = read_floats(vertices, "co", 3) @ matrix[:3, :3].T + matrix[:3, 3]
        # Chosen on the unposed mesh where that can be done, the sample is the same whatever pose the rig is in.
        is_plain = not within and len(mesh.data.vertices) == len(vertices) and not mesh.data.is_editmode
        source = mesh.data if is_plain and is_skinned(mesh, obj) else shown.data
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
        if is_skinned(mesh, obj):
            bones, shares = _shares(mesh, vertices, chosen, rig)
        else:
            bones = np.array([rig.index[mesh.parent_bone]] if mesh.parent_bone in rig.index else [], int)
            shares = np.ones((len(chosen), len(bones)))
        kept = shares.any(1)[corners := corners.reshape(-1, 3)].all(1)
        shares, places = shares / np.maximum(shares.sum(1, keepdims=True), 1e-12), places[chosen]
        if shown.is_evaluated and poses is not None:
            places = _at_rest(places, np.tensordot(shares, poses[bones] @ np.linalg.inv(rig.matrices[bones]), 1))
        points.append(_mixed(places, corners[kept], mix[kept]))
        weights.append(np.zeros((len(points[-1]), len(rig.names)), np.float32))
        weights[-1][:, bones] = _mixed(shares.astype(np.float32), corners[kept], mix[kept])
        kinds.append(mix[kept, 0] == 1)
        skinned.append(np.full(len(points[-1]), is_skinned(mesh, obj)))
    return Mesh(*map(np.concatenate, (points, weights, kinds, skinned))) if sum(map(len, points)) else None
