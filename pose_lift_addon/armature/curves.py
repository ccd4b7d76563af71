"""The one key writer: F-curves in bulk, on the actions of Blender 4.2 and the slotted ones of 4.4 and later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.rigs.keys.channels import AXIS_ANGLE, LOCATION, OBJECT, QUATERNION, Channel

# Everything that a key holds: its type in NumPy, and how many values.
_KEY_FIELDS: dict[str, tuple[type, int]] = {
    **dict.fromkeys(("co", "handle_left", "handle_right"), (np.float32, 2)),
    **dict.fromkeys(("back", "amplitude", "period"), (np.float32, 1)),
    **dict.fromkeys(("interpolation", "easing", "type", "handle_left_type", "handle_right_type"), (np.int32, 1)),
    **dict.fromkeys(("select_control_point", "select_left_handle", "select_right_handle"), (np.bool_, 1)),
}
_SAME_FRAME = 0.01


def _is_slotted(action: Any) -> bool:
    return hasattr(action, "slots") and bpy.app.version >= (4, 4)


def new_action(name: str, obj: Any) -> Any:
    action = bpy.data.actions.new(name)
    if _is_slotted(action):
        action.slots.new("OBJECT", obj.name)
    else:
        action.id_root = "OBJECT"
    return action


def assign(animation: Any, action: Any) -> None:
    animation.action = action
    # Without a slot, nothing moves.
    if action and _is_slotted(action) and animation.action_slot is None and animation.action_suitable_slots:
        animation.action_slot = animation.action_suitable_slots[0]


def curves_of(action: Any, animation: Any = None) -> Any:
    """What has `fcurves` and `groups`, made if need be: for the slot that `animation` plays, or else the first."""
    if not _is_slotted(action):
        return action
    if animation and animation.action_slot is None:
        animation.action_slot = action.slots.new("OBJECT", animation.id_data.name)
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(animation.action_slot if animation else action.slots[0], ensure=True)


def all_curves(action: bpy.types.Action) -> list[bpy.types.FCurve]:
    if hasattr(action, "fcurves") and not getattr(action, "layers", None):
        return list(action.fcurves)
    strips = (strip for layer in action.layers for strip in layer.strips)
    return [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]


def _played(obj: Any) -> list[Any]:
    """What has the `fcurves` that the object's active action plays on it."""
    animation = obj.animation_data
    if not (animation and (action := animation.action)):
        return []
    if not _is_slotted(action):
        return [action]
    slot = animation.action_slot
    return [bag for layer in action.layers for strip in layer.strips if slot and (bag := strip.channelbag(slot))]


def has_curve(obj: Any, path: str) -> bool:
    return any(holder.fcurves.find(path, index=axis) for holder in _played(obj) for axis in range(3))


def played_keys(obj: Any) -> dict[str, np.ndarray]:
    """By channel, the frame and value (K, 2) of each key of the bones in the active action."""
    curves = (curve for holder in _played(obj) for curve in holder.fcurves if curve.data_path.startswith("pose."))
    return {f"{curve.data_path}[{curve.array_index}]": _read(curve.keyframe_points, "co") for curve in curves}


def value_at(holder: Any, owner: Any, channel: Channel, frame: float) -> np.ndarray | None:
    """What a channel's existing curves give just before keys are added at this frame; None if it has none."""
    path, held = owner.path_from_id(channel.attribute), getattr(owner, channel.attribute)
    found = [holder.fcurves.find(path, index=axis) for axis in range(len(held))]
    if not any(curve and curve.keyframe_points for curve in found):
        return None
    return np.array(
        [curve.evaluate(frame) if curve and curve.keyframe_points else held[axis] for axis, curve in enumerate(found)]
    )


def is_locked(curve: Any) -> bool:
    return bool(curve.lock or (curve.group and curve.group.lock))


def fill(curve: Any, values: np.ndarray) -> None:
    """For a scratch curve that is read only on its keys: these values, from frame 0."""
    if len(keys := curve.keyframe_points) != len(values):
        keys.clear()
        keys.add(len(values))
    points = np.empty((len(values), 2), np.float32)
    points[:, 0], points[:, 1] = np.arange(len(values)), values
    keys.foreach_set("co", points.ravel())


def repeat(action: Any) -> None:
    """Make an action play on past its last key, each lap from where the last one ended."""
    action.frame_start, action.frame_end = action.frame_range
    action.use_frame_range = action.use_cyclic = True
    for curve in all_curves(action):
        cycles = curve.modifiers.new("CYCLES")
        cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET" if curve.data_path.endswith(LOCATION) else "REPEAT"
        curve.update()


def write_channel(
    holder: Any, owner: Any, channel: Channel, frames: np.ndarray, rows: Sequence[int] | np.ndarray, interpolation: str
) -> None:
    """Key these rows at their frames, in place of any keys in that range. Locked curves stay as they are."""
    path = owner.path_from_id(channel.attribute)
    found = {axis: holder.fcurves.find(path, index=axis) for axis in channel.free}
    locked = {axis for axis, curve in found.items() if curve and is_locked(curve)}
    group_name = "Object Transforms" if channel.bone <= OBJECT else owner.name
    group = holder.groups.get(group_name) or holder.groups.new(group_name)
    # Part of a quaternion would be some other rotation.
    if group.lock or (locked and channel.attribute in (QUATERNION, AXIS_ANGLE)):
        return
    points = np.empty((len(rows), 2), np.float32)
    points[:, 0] = frames[rows]
    for axis, curve in found.items():
        if curve is None:
            curve = holder.fcurves.new(path, index=axis)
            curve.group, curve.color_mode = group, "AUTO_YRGB" if channel.values.shape[1] == 4 else "AUTO_RGB"
        if axis not in locked:
            points[:, 1] = channel.values[rows, axis]
            _replace_keys(curve, points, interpolation)


def _code(attribute: str, identifier: str) -> int:
    return bpy.types.Keyframe.bl_rna.properties[attribute].enum_items[identifier].value


def _read(keys: Any, field: str) -> np.ndarray:
    kind, width = _KEY_FIELDS[field]
    values: np.ndarray = np.empty((len(keys), width), kind)
    keys.foreach_get(field, values.ravel())
    return values


def _replace_keys(curve: Any, points: np.ndarray, interpolation: str) -> None:
    keys, handle = curve.keyframe_points, bpy.context.preferences.edit.keyframe_new_handle_type
    new: dict[str, Any] = {"co": points}
    if interpolation != "BEZIER":
        new["interpolation"] = _code("interpolation", interpolation)
    if handle != "AUTO_CLAMPED":
        new |= dict.fromkeys(("handle_left_type", "handle_right_type"), _code("handle_left_type", handle))
        new |= {"handle_left": points - (0.3, 0), "handle_right": points - (-0.3, 0)}
    old = {field: _read(keys, field) for field in _KEY_FIELDS} if keys else {}
    is_new: np.ndarray | slice = slice(None)
    if old:
        before = old["co"][:, 0] < points[0, 0] - _SAME_FRAME
        after = old["co"][:, 0] > points[-1, 0] + _SAME_FRAME
        is_new = np.repeat([False, True, False], [before.sum(), len(points), after.sum()])
        old = {field: values[before | after] for field, values in old.items()}
        keys.clear()
    keys.add(len(points) + len(old.get("co", ())))
    for field in old or new:
        kind, width = _KEY_FIELDS[field]
        values = _read(keys, field) if old else np.empty((len(keys), width), kind)
        if isinstance(is_new, np.ndarray):
            values[~is_new] = old[field]
        if field in new:
            values[is_new] = new[field]
        keys.foreach_set(field, values.ravel())
    curve.update()
