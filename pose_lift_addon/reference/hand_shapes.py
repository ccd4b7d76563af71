"""A reference's shapes and sliders on its rig's fingers, and the fingers that the animator has posed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.body.edits import Pin, Touch
from ...core.body.hand_skeleton import RELAXED_ANGLES, to_angles
from ...core.body.hands import Hands
from ...core.body.motion import Motion
from ...core.body.skeleton import SIDES
from ...core.errors import InputError
from ...core.posing import record
from ...core.rigs.fingers.finger_rig import side_of
from ...core.rigs.fingers.shapes import SHAPES, adjusted, shaped, weight_on_palms
from ...core.rigs.retarget.flesh import Flesh
from ..armature import posed_fingers
from ..armature.finger_keys import has_keys, key_fingers, pose_fingers
from ..armature.fingers import handle_names
from ..armature.keying import wants_auto_key
from ..armature.mesh_reading import flesh_of
from ..armature.rig_handle import RigHandle, rig_handle
from ..properties import Reference
from ..targets import any_rig, in_scene
from . import edits
from .hand_properties import AS_SEEN, SETTINGS
from .quiet import quietly


def settings_of(reference: Reference) -> tuple[Any, Any]:
    return reference.left_hand, reference.right_hand


def hands_of(reference: Reference, solved: Hands | None) -> Hands | None:
    """The solved hands, with the reference's shapes and sliders."""
    if not reference.id_data.pose_lift.use_fingers:
        return solved and replace(solved, known=np.zeros_like(solved.known))
    for side, hand in enumerate(settings_of(reference)):
        if hand.is_set:
            solved = solved or Hands.unknown()
            seen = to_angles(solved.wxyz[0, side]) if solved.known[0, side] else RELAXED_ANGLES
            angles = seen if hand.shape == AS_SEEN else SHAPES[hand.shape.lower()]
            solved = shaped(solved, side, adjusted(angles, hand.curl, hand.spread))
    return solved


def rest_on_something(reference: Reference) -> np.ndarray:
    """(2,) the hands that touch a part or are pinned to a surface."""
    parts = set()
    for edit in edits.held(reference):
        if isinstance(edit, Touch):
            parts |= {edit.part, edit.other}
        elif isinstance(edit, Pin) and edit.normal:
            parts.add(edit.part)
    return np.array([f"{side}_hand" in parts for side in SIDES])


def with_shapes(reference: Reference, motion: Motion) -> Motion:
    """The motion that the rig is to take. A locked arm keeps its fingers too."""
    hands = hands_of(reference, motion.hands)
    if hands is not None and reference.locks:
        hands = replace(hands, known=hands.known & [f"{side}_arm" not in reference.locks for side in SIDES])
    return replace(motion, hands=hands)


def flesh_for(reference: Reference, handle: RigHandle, motion: Motion) -> Flesh | None:
    """The rig's skin with its fingers as they are to be, if such a hand rests on something or is near the floor."""
    shown = with_shapes(reference, motion)
    if shown.hands is None or not handle.bone_map.fingers:
        return None
    known, shown = shown.hands.known, shown.mirrored() if reference.mirrored else shown
    if (known & rest_on_something(reference)).any():
        return flesh_of(handle, shown.hands, handle.fingers.frames(shown)[0])
    is_down = weight_on_palms(motion, handle.retargeter.figure) > 0
    return flesh_of(handle, shown.hands) if (known & is_down).any() else None


def note_kept(reference: Reference, handle: RigHandle, applied: Motion) -> None:
    """Count the fingers that did not take this pose, because the animator had posed them."""
    hands, kept = applied.hands, [0, 0]
    if hands is not None and hands.known.any() and handle.bone_map.fingers:
        free = handle.free_fingers(hands, for_clip=False)
        for finger in handle.fingers.known(hands.mirrored() if handle.obj.matrix_world.is_negative else hands):
            kept[_rig_side(reference, handle, side_of(finger))] += finger not in free and bool(
                handle.fingers.controls[finger]
            )
    for hand, count in zip(settings_of(reference), kept, strict=True):
        hand.kept = count


def _rig_side(reference: Reference, handle: RigHandle, side: int) -> int:
    """From a side of the reference's figure to that of the rig's bone map, or back."""
    return side ^ reference.mirrored ^ handle.obj.matrix_world.is_negative


def _handle(context: bpy.types.Context, reference: Reference) -> RigHandle:
    handle = rig_handle(in_scene(context.scene, reference.rig) or any_rig(context))
    handle.check_editable()
    if not handle.bone_map.fingers:
        raise InputError(f"{handle.obj.name} has no fingers. If it does, choose them under Bone Map")
    return handle


def _fingers(reference: Reference, handle: RigHandle, side: int) -> list[str]:
    on_rig = _rig_side(reference, handle, side)
    return [finger for finger, controls in handle.fingers.controls.items() if controls and side_of(finger) == on_rig]


def show(context: bpy.types.Context, reference: Reference, side: int, takes_over: bool) -> None:
    """Pose one hand's fingers, and nothing else. With `takes_over`, those that the animator has posed as well."""
    handle, stored = _handle(context, reference), record.from_text(reference.record)
    fingers = _fingers(reference, handle, side)
    names = handle_names(handle.fingers, fingers)
    kept = set() if takes_over else posed_fingers.animators_own(handle.obj, names, for_clip=False)
    fingers = [finger for finger in fingers if finger not in kept]
    settings_of(reference)[side].kept = len(kept)
    hands = hands_of(reference, stored.solution.motion.hands if stored else None)
    if hands is not None and hands.known[0, side]:
        hands = replace(hands.mirrored() if reference.mirrored else hands, alone=np.zeros(1, bool))
        frames = handle.fingers.frames(handle.unreflected(replace(handle.current_motion(), hands=hands)))
    else:
        # The shape is taken off again.
        fingers = [finger for finger in fingers if finger in posed_fingers.remembered(handle.obj)]
        frames = handle.fingers.hands.frames[None]
    _pose(context, reference, handle, frames, fingers, as_own=True)


def copy_to_other_side(context: bpy.types.Context, reference: Reference, side: int) -> None:
    """A shape is copied as a shape. Any other pose is copied bone for bone, and then counts as posed by hand."""
    handle, (source, target) = _handle(context, reference), settings_of(reference)[:: -1 if side else 1]
    names = handle_names(handle.fingers, _fingers(reference, handle, side))
    is_shape = source.shape != AS_SEEN and not posed_fingers.animators_own(handle.obj, names, for_clip=False)
    poses = handle.evaluated_poses()
    if poses is None:
        raise InputError(f"{handle.obj.name} does not show its pose; unhide it, and leave Rest Position")
    with quietly():
        for name in SETTINGS:
            setattr(target, name, getattr(source, name)) if is_shape else target.property_unset(name)
    if is_shape:
        show(context, reference, 1 - side, takes_over=True)
        return
    fingers = _fingers(reference, handle, 1 - side)
    frames = handle.fingers.other_side(handle.fingers.shown_frames(poses[None]))
    _pose(context, reference, handle, frames, fingers, as_own=False)
    target.kept = len(fingers)


def swap(context: bpy.types.Context, reference: Reference) -> None:
    """For a pose that is mirrored in place."""
    left, right = hands = settings_of(reference)
    if not (left.is_set or right.is_set) or not reference.id_data.pose_lift.use_fingers:
        return
    with quietly():
        for name in SETTINGS:
            values = [getattr(hand, name) for hand in hands]
            setattr(left, name, values[1])
            setattr(right, name, values[0])
    for side in (0, 1):
        show(context, reference, side, takes_over=False)


def _pose(
    context: bpy.types.Context,
    reference: Reference,
    handle: RigHandle,
    frames: np.ndarray,
    fingers: list[str],
    as_own: bool,
) -> None:
    pose_fingers(handle, frames, fingers, as_own)
    # A clip's own keys would take the fingers back on the next frame.
    if fingers and (wants_auto_key(context.scene, handle.obj) or (reference.is_clip and has_keys(handle, fingers))):
        key_fingers(handle, fingers)
