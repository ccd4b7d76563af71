"""Finding the scene's surfaces, other than the character's own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
from mathutils import Vector
from mathutils.geometry import intersect_point_line

_MOST_HITS = 48
_NUDGE = 2e-4
"""In the character's metres: past one face, to look for the next."""
_LEVEL = 0.7
"""The cosine of the steepest slope that can be sat on."""
_SEAT_INSET, _SEAT_RISE = 0.2, 0.6
"""In metres from where a seat's side was pointed at: how far in one sits, and how much higher its top may be."""


class Hit(NamedTuple):
    place: Vector
    normal: Vector
    target: Any
    """The object that it moves with, if any."""
    bone: str = ""


def belongs_to(candidate: Any, rig: Any) -> bool:
    return candidate is not None and (
        rig in (candidate, candidate.find_armature()) or belongs_to(candidate.parent, rig)
    )


def _nearest_bone(armature: Any, place: Vector) -> str:
    point = armature.matrix_world.inverted_safe() @ place

    def distance(bone: Any) -> float:
        along = intersect_point_line(point, bone.head, bone.tail)[1]
        return (point - bone.head.lerp(bone.tail, min(max(along, 0), 1))).length

    bones = [bone for bone in armature.pose.bones if bone.bone.use_deform]
    return min(bones, key=distance).name if bones else ""


class Surfaces:
    """All is in the scene's space."""

    def __init__(self, context: bpy.types.Context, rig: Any, up: Vector) -> None:
        """`up` is as long as a metre is to the character."""
        self.context, self.rig, self.up, self.metre = context, rig, up.normalized(), up.length

    def _hits(self, origin: Vector, direction: Vector) -> Iterator[tuple[Vector, Vector, Any]]:
        scene, depsgraph = self.context.scene, self.context.evaluated_depsgraph_get()
        for _ in range(_MOST_HITS):
            is_met, place, normal, _, met, _ = scene.ray_cast(depsgraph, origin, direction)
            if not is_met:
                return
            if not belongs_to(met.original, self.rig):
                yield place, normal if normal.dot(direction) < 0 else -normal, met.original
            origin = place + direction * _NUDGE * max(self.metre, place.length / 50)

    def _anchored(self, place: Vector, normal: Vector, met: Any) -> Hit:
        if armature := met.find_armature():
            return Hit(place, normal, armature, _nearest_bone(armature, place))
        # The mesh of an instanced collection is not where its object is.
        return Hit(place, normal, met if self.context.scene.objects.get(met.name) == met else None)

    def under(self, origin: Vector, direction: Vector) -> Hit | None:
        """The first along a ray."""
        return next((self._anchored(*hit) for hit in self._hits(origin, direction)), None)

    def seat_under(self, origin: Vector, direction: Vector) -> Hit | None:
        """The same if it can be sat on. For the side of a box or a chair, its top."""
        hits = self._hits(origin, direction)
        if not (first := next(hits, None)):
            return None
        place, normal, met = first
        if normal.dot(self.up) > _LEVEL:
            return self._anchored(*first)
        depth = next(((behind - place).length for behind, _, other in hits if other == met), self.metre)
        inside = place + direction * min(depth / 2, _SEAT_INSET * self.metre)
        above = inside + self.up * _SEAT_RISE * self.metre
        tops = (hit for hit in self._hits(above, -self.up) if hit[2] == met and hit[1].dot(self.up) > _LEVEL)
        # From inside a tall thing, the first face that a ray meets is its bottom.
        top = next((hit for hit in tops if (hit[0] - inside).dot(self.up) > -0.02 * self.metre), None)
        return top and self._anchored(*top)

    def top_of(self, target: Any) -> Hit | None:
        """Straight down on the middle of an object."""
        corners = [target.matrix_world @ Vector(corner) for corner in target.bound_box]
        middle = sum(corners, Vector()) / len(corners)
        above = middle + self.up * (max((corner - middle).length for corner in corners) + self.metre)
        return next((self._anchored(*hit) for hit in self._hits(above, -self.up) if hit[2] == target), None)
