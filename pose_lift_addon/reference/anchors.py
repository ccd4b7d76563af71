"""What pins hold on to in the scene. A `Pin` itself is a place in the rig's own world, and follows its anchor."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Matrix, Vector

from ...core.body.edits import Pin
from ..properties import Anchor, Reference
from . import edits

_SAME_PLACE = 1e-4
"""In metres, and in the scene's units."""
_VECTORS = ("point", "normal", "place", "at")


def frame_of(target: Any, bone: str = "") -> Matrix:
    """From an object's or one of its bones' axes to the scene's."""
    if target is None:
        return Matrix.Identity(4)
    posed = target.pose.bones.get(bone) if target.pose else None
    return target.matrix_world @ posed.matrix if posed else target.matrix_world.copy()


def is_there(anchor: Any) -> bool:
    """Whether it holds on to something: its object may have been deleted, or its bone renamed."""
    target = anchor.target
    return bool(target and (not anchor.bone or (target.pose and anchor.bone in target.pose.bones)))


def _rounded(vector: Vector) -> tuple[float, float, float]:
    return round(vector.x, 4), round(vector.y, 4), round(vector.z, 4)


def pin_on(part: str, anchor: Any, to_scene: np.ndarray) -> Pin:
    """At the `point` and `normal` of its `target` and `bone`, as those are now."""
    frame = Matrix(to_scene).inverted() @ frame_of(anchor.target, anchor.bone)
    normal = frame.inverted_safe().transposed().to_3x3() @ Vector(anchor.normal)
    return Pin(part, _rounded(frame @ Vector(anchor.point)), _rounded(normal.normalized()) if normal.length else None)


def _pin_of(anchor: Anchor, to_scene: np.ndarray, last: Pin | None = None) -> Pin:
    if last and not is_there(anchor):
        pin = replace(last, at=_rounded(Matrix(to_scene).inverted() @ Vector(anchor.place)))
    else:
        pin = pin_on(anchor.name, anchor, to_scene)
        anchor.place = frame_of(anchor.target, anchor.bone) @ Vector(anchor.point)
    anchor.at = pin.at
    return pin


def attach(
    reference: Reference,
    to_scene: np.ndarray,
    part: str,
    place: Vector,
    normal: Vector | None = None,
    target: Any = None,
    bone: str = "",
) -> Pin:
    """The pin for a place in the scene, or on a surface there. It goes with the target, if there is one."""
    Pin(part, tuple(place))  # refuses a bad part or place before anything is stored
    anchor = reference.anchors.get(part) or reference.anchors.add()
    frame = frame_of(target, bone)
    anchor.name, anchor.target, anchor.bone, anchor.place = part, target, bone, place
    anchor.point, anchor.normal = frame.inverted_safe() @ place, frame.to_3x3().transposed() @ (normal or Vector())
    return _pin_of(anchor, to_scene)


def anchor_of(reference: Reference, edit: object) -> Anchor | None:
    """None unless the edit is the very pin that the anchor gave."""
    if not (isinstance(edit, Pin) and edit.at and (anchor := reference.anchors.get(edit.part))):
        return None
    return anchor if np.allclose(anchor.at, edit.at, atol=_SAME_PLACE) else None


def follow(reference: Reference, to_scene: np.ndarray) -> None:
    """Bring the pins to where their anchors are now."""
    if not reference.anchors:
        return
    said = edits.read(reference)
    held = [anchor_of(reference, edit) for edit in said]
    pairs = zip(said, held, strict=True)
    now = tuple(_pin_of(anchor, to_scene, edit) if anchor and isinstance(edit, Pin) else edit for edit, anchor in pairs)
    if now != said:
        edits.write(reference, now)


def prune(reference: Reference) -> None:
    """An anchor without a pin would keep its object in the file."""
    used = {anchor.name for edit in edits.read(reference) if (anchor := anchor_of(reference, edit))}
    for name in set(reference.anchors.keys()) - used:
        reference.anchors.remove(reference.anchors.find(name))


def has_moved(reference: Reference) -> bool:
    """Whether an object that a pin holds on to is somewhere else."""
    places = (
        (frame_of(anchor.target, anchor.bone) @ Vector(anchor.point), Vector(anchor.place))
        for anchor in reference.anchors
        if is_there(anchor)
    )
    return any((now - then).length > _SAME_PLACE * max(1, then.length / 10) for now, then in places)


def snapshot(reference: Reference) -> list[dict[str, Any]]:
    """With each target's number in place of the object, which undo would replace."""
    return [
        {key: tuple(getattr(anchor, key)) for key in _VECTORS}
        | {"name": anchor.name, "bone": anchor.bone, "target": anchor.target and anchor.target.session_uid}
        for anchor in reference.anchors
    ]


def restore(reference: Reference, states: list[dict[str, Any]]) -> None:
    reference.anchors.clear()
    for state in states:
        anchor = reference.anchors.add()
        target = next((each for each in reference.id_data.objects if each.session_uid == state["target"]), None)
        for key, value in (state | {"target": target}).items():
            setattr(anchor, key, value)
