"""A rig's body as the fit takes it: its own skeleton, and how thick its mesh is at each support."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...blas import product
from ...body import rotations
from ...body.frames import chunks
from ...body.motion import Motion
from ...body.placement import UP, standing_height
from ...body.skeleton import ARMS, BODY, BONES, LEGS, LENGTH_NAMES, PARENTS, TIP_BASIS, Skeleton
from ...body.surface import IS_FOOT, RADII, SUPPORT_POINTS
from ..rest_rig import transforms
from .rig_body import RigBody

_ENDS = BODY.of_kind("head", "hand", "toe")
_TIP_REACH = BODY.per_bone(1, head=1.5, hand=2)[:, None]
"""Skull and fingers reach past their bones' tips."""
_THICKEST = BODY.per_bone(0.1, hips=0.14, spine=0.14, head=0.35, upper_arm=0.07, forearm=0.06, hand=0.06)
"""As a share of the height. What is further from its bone is a weapon, a cape or a skirt, and carries no weight."""
_STOUT = 0.5
"""The share of that at which a stout person's skin lies. A toy that is rounder still is allowed as much more."""
_HEAD, _HEAD_LENGTH = BODY.index["head"], LENGTH_NAMES.index("head")
_HUGE, _PAST_MIDDLE = 2.0, 1.3
"""A head is huge if its skin's middle is so many times its length away. Its length is then so many times that."""
_SOLE_DEPTHS = (0.02, 0.3)
"""In leg lengths under the ankle: where the armature's own floor may be, to count as one."""
_SELECTIONS = 16
"""So many parts of a skin are kept at hand: enough for the floor and several touches."""


@dataclass(frozen=True)
class Mesh:
    """A sample of a character's surface."""

    points: np.ndarray
    """(V, 3) at rest, in the armature's space."""
    weights: np.ndarray
    """(V, B) for the rig's bones, adding up to 1."""
    is_vertex: np.ndarray
    """(V,) the others lie in its larger faces."""
    is_skinned: np.ndarray
    """(V,) the others are of objects that hang from one bone, as props do."""


def _rest_heads(figure: RigBody) -> np.ndarray:
    """(C, 3) where canonical bones must start to bring shoulders and head where the rig's own spine does."""
    count, points = len(BONES), figure.points
    shares = np.vstack([np.eye(count), figure.blends])[figure.parents]
    # For each node, how much of the way to it turns with each canonical bone.
    ways = np.einsum("nm,mc,mi->nci", figure.lineage, shares, points - points[figure.parents])
    heads, (lower, middle, upper), neck = points[:count].copy(), BODY.of_kind("spine"), BODY.of_kind("neck")
    heads[0] = figure.anatomy.heads[0]
    heads[[lower, middle, upper]] = points[0] + ways[ARMS[:, 0]].mean(0)[[0, lower, middle]].cumsum(0)
    heads[neck[::-1]] = points[neck[1] + 1] - ways[neck[1] + 1, neck[::-1]].cumsum(0)
    clavicles = PARENTS[ARMS[:, 0]]
    heads[clavicles] = points[np.where(figure.bones[clavicles] >= 0, clavicles, ARMS[:, 0])]
    return heads


@dataclass(frozen=True, eq=False)
class Flesh:
    """Lengths are in the rig's units, and the floor is that of the body's space."""

    figure: RigBody
    skeleton: Skeleton
    lengths: np.ndarray
    """(L,) the rig's, but a huge head is as long as its skin makes it."""
    skinning: np.ndarray
    """(C · 4, V): takes each bone's upward axis and height to the vertices' heights, support after support."""
    groups: np.ndarray
    """(V,) the support that each vertex is nearest to."""
    surface: np.ndarray
    carriers: np.ndarray
    """As `skinning`, with points in the faces too, and the bone that moves each most."""

    @classmethod
    def of(cls, figure: RigBody, rig_parents: np.ndarray, mesh: Mesh | None) -> Flesh:
        anatomy, heads = figure.anatomy, _rest_heads(figure)
        offsets = rotations.apply(anatomy.rest[PARENTS].swapaxes(1, 2), heads - heads[PARENTS])
        offsets /= anatomy.lengths[LENGTH_NAMES.index("thigh")]
        bones = [replace(bone, offset={"thigh": tuple(offset)}) for bone, offset in zip(BONES, offsets, strict=True)]
        nothing = np.zeros((4 * len(BONES), 0)), np.zeros(0, int)
        bare = cls(figure, Skeleton((BONES[0], *bones[1:])), anatomy.lengths, *nothing, *nothing)
        return bare if mesh is None else bare._with(mesh, heads, rig_parents)

    def _with(self, mesh: Mesh, heads: np.ndarray, rig_parents: np.ndarray) -> Flesh:
        anatomy, points = self.figure.anatomy, mesh.points @ self.figure.anatomy.facing
        reaches = rotations.apply(anatomy.rest, anatomy.lengths @ TIP_BASIS * _TIP_REACH)
        reaches[0] = self.figure.points[0] - heads[0]

        def distances(places: np.ndarray, bones: np.ndarray | slice = slice(None)) -> np.ndarray:
            """(P, C) from each canonical bone, or (P, 1) from these (P, 1)."""
            return rotations.nearest_on_segment(places[:, None] - heads[bones], reaches[bones])[1]

        # An unmapped bone moves with the hand or head above it, or else with the part that its vertices are on.
        used = np.flatnonzero(mesh.weights.any(0))
        weights = mesh.weights.take(used, 1)
        carriers = distances(weights.T @ points / weights.sum(0)[:, None]).argmin(1)
        mapped = {bone: part for part, bone in enumerate(anatomy.bones.tolist()) if bone >= 0}
        for column, bone in enumerate(used.tolist()):
            above = bone
            while above >= 0 and above not in mapped:
                above = rig_parents[above]
            if above == bone or (above >= 0 and mapped[above] in _ENDS):
                carriers[column] = mapped[above]
        weights = product(weights, np.eye(len(BONES), dtype=weights.dtype)[carriers])
        main = weights.argmax(1)
        shares = distances(points, main[:, None])[:, 0] / (_THICKEST[main] * standing_height(anatomy.lengths))
        # A character that is made of rigid parts has no other skin.
        is_skin = mesh.is_skinned | ~mesh.is_skinned.any()
        girth = np.median([np.median(shares[is_skin & (main == bone)]) for bone in np.unique(main[is_skin])])
        is_body = shares < np.where(is_skin, max(girth / _STOUT, 1), 1)
        points, weights = points[is_body], weights[is_body]
        # To lift a huge head off the floor by a short bone, the fit would wrench the neck.
        lengths, on_head = anatomy.lengths.copy(), points[main[is_body] == _HEAD] - heads[_HEAD]
        if (middle := rotations.norm(on_head.sum(0)) / max(len(on_head), 1)) > _HUGE * lengths[_HEAD_LENGTH]:
            lengths[_HEAD_LENGTH] = _PAST_MIDDLE * middle
        t_pose = replace(self._t_pose, lengths=lengths[None])

        # Each point in each bone's own axes, with a fourth coordinate of 1, times its weight.
        to_local = np.linalg.inv(transforms(anatomy.rest, heads)).reshape(-1, 4).T.astype(np.float32)
        surface = product(np.insert(points, 3, 1, 1).astype(np.float32), to_local) * weights.repeat(4, 1)
        # The lowest point of a face is always a vertex.
        vertices = surface[mesh.is_vertex[is_body]]
        to_t_pose = transforms(np.tile(np.eye(3), (len(BONES), 1, 1)), t_pose.bone_heads()[0])
        in_t_pose = product(vertices, to_t_pose[:, :3].swapaxes(1, 2).reshape(-1, 3).astype(np.float32))
        gaps = rotations.norm(in_t_pose[:, None] - t_pose.joints(SUPPORT_POINTS)) - lengths @ RADII
        order = np.argsort(groups := gaps.argmin(1), kind="stable")
        return replace(
            self,
            lengths=lengths,
            skinning=vertices[order].T,
            groups=groups[order],
            surface=surface.T,
            carriers=main[is_body],
        )

    @cached_property
    def _selections(self) -> dict[tuple[str, bytes], np.ndarray]:
        return {}

    def _selected(self, name: str, wanted: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """The columns of `skinning` or `surface` with a wanted owner. Each step of a drag asks for the same ones."""
        if (key := (name, wanted.tobytes())) not in self._selections:
            if len(self._selections) >= _SELECTIONS:
                self._selections.clear()
            self._selections[key] = getattr(self, name)[:, wanted[owners]]
        return self._selections[key]

    def surface_of(self, bones: np.ndarray) -> np.ndarray:
        """The part of `surface` that these bones (B,) carry."""
        return self._selected("surface", bones, self.carriers)

    @cached_property
    def _t_pose(self) -> Motion:
        return replace(Motion.rest(1, self.lengths), skeleton=self.skeleton)

    @cached_property
    def _soles(self) -> tuple[float, np.ndarray]:
        """The height at which the character's soles stand, and the radii (K,) that a rig with no mesh has."""
        anatomy, pose = self.figure.anatomy, self._t_pose
        centres, ankle = pose.joints(SUPPORT_POINTS)[0, :, 2], pose.bone_heads()[0, LEGS[:, 2], 2].mean()
        nominal = anatomy.heads[LEGS[:, 2], 2].mean() - anatomy.origin[2]
        depth = nominal + anatomy.origin[2]
        depth = depth if _SOLE_DEPTHS[0] < depth / anatomy.leg < _SOLE_DEPTHS[1] else nominal
        if IS_FOOT[self.groups].any():
            depth = ankle - float(self._lowest(pose, IS_FOOT, np.ones(1)).min())
        return nominal - depth, np.where(IS_FOOT, centres - (ankle - depth), anatomy.lengths @ RADII)

    def _lowest(self, motion: Motion, wanted: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(F, K) the height of the mesh's lowest vertex at the wanted supports; infinite where it has none."""
        result = np.full((len(motion), len(wanted)), np.inf)
        counts = np.bincount(self.groups, minlength=len(wanted)) * wanted
        supports, starts = np.flatnonzero(counts), (counts.cumsum() - counts)[counts > 0]
        skinning = self._selected("skinning", wanted, self.groups)
        for rows in chunks(len(motion) * bool(len(supports)), 1024):
            part = motion[rows]
            upward = part.world_rotations()[:, :, 2] / scale[rows, None, None]
            bones = np.concatenate([upward, part.bone_heads()[..., 2:]], -1, dtype=np.float32)
            result[rows, supports] = np.minimum.reduceat(product(bones.reshape(len(bones), -1), skinning), starts, 1)
        return result

    def resting_heights(self, motion: Motion, wanted: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(F, K) how high each support's centre is when, in this pose, the skin there touches the floor.

        The motion is on this skeleton, in metres, and `scale` (F,) is the rig's units to one.
        """
        floor, radii = self._soles
        thickness = motion.joints(SUPPORT_POINTS) @ UP - self._lowest(motion, wanted, scale)
        return np.where(np.isfinite(thickness), thickness, radii / scale[:, None]) + floor / scale[:, None]
