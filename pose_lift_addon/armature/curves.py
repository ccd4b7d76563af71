"""The one key writer: F-curves in bulk, on the actions of Blender 4.2 and the slotted ones of 4.4 and later."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.errors import InputError
from ...core.rigs.keys.channels import AXIS_ANGLE, LOCATION, OBJECT, QUATERNION, Channel

# Everything that a key holds: its type in NumPy, and how many values.
_KEY_FIELDS: dict[str, tuple[type, int]] = {
    **dict.fromkeys(("co", "handle_left", "handle_right"), (np.float32, 2)),
    **dict.fromkeys(("back", "amplitude", "period"), (np.float32, 1)),
    **dict.fromkeys(("interpolation", "easing", "type", "handle_left_type", "handle_right_type"), (np.int32, 1)),
    **dict.fromkeys(("select_control_point", "select_left_handle", "select_right_handle"), (np.bool_, 1)),
}
SAME_FRAME = 0.01
_GENERATED = "GENERATED"
"""The type of a clip's keys, which tells them from the animator's own."""
_LEAST_SLOPE = 0.002
"""A change that grows by less than this a frame is not worth turning handles for: a quarter of a degree."""
_ONE_BY_ONE = 0.3
"""Up to this share of a curve's keys, that is quicker than taking them all in bulk."""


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
    """What has `fcurves` and `groups`, made if need be: for the slot of this `animation` or strip, or the first."""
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


def played_curves(obj: Any) -> list[Any]:
    return [curve for holder in _played(obj) for curve in holder.fcurves]


def action_frames(obj: Any, frames: np.ndarray) -> np.ndarray:
    """In tweak mode, a strip moves and scales its action's time."""
    if not obj.animation_data.use_tweak_mode:
        return frames
    start, later = (
        obj.animation_data.nla_tweak_strip_time_to_scene(float(frames[0]) + step, invert=True) for step in (0, 1000)
    )
    if later < start:
        raise InputError("keys cannot be added to a reversed strip in tweak mode")
    return start + (frames - frames[0]) * (later - start) / 1000


def has_curve(obj: Any, path: str) -> bool:
    return any(holder.fcurves.find(path, index=axis) for holder in _played(obj) for axis in range(3))


def played_keys(obj: Any) -> dict[str, np.ndarray]:
    """By channel, the frame and value (K, 2) of each key of the bones in the active action."""
    curves = (curve for curve in played_curves(obj) if curve.data_path.startswith("pose."))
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


def is_of_clip(curve: Any) -> bool:
    return any(key.type == _GENERATED for key in curve.keyframe_points[:1])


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


def writable_curves(holder: Any, owner: Any, channel: Channel) -> dict[int, Any]:
    """By axis, the channel's curves that are not locked; None for one that does not exist yet."""
    path, group = owner.path_from_id(channel.attribute), holder.groups.get(_group_name(owner, channel))
    found = {axis: holder.fcurves.find(path, index=axis) for axis in channel.free}
    locked = {axis for axis, curve in found.items() if curve and is_locked(curve)}
    # Part of a quaternion would be some other rotation.
    if (group and group.lock) or (locked and channel.attribute in (QUATERNION, AXIS_ANGLE)):
        return {}
    return {axis: curve for axis, curve in found.items() if axis not in locked}


def _group_name(owner: Any, channel: Channel) -> str:
    return "Object Transforms" if channel.bone <= OBJECT else owner.name


def write_channel(
    holder: Any,
    owner: Any,
    channel: Channel,
    frames: np.ndarray,
    rows: Sequence[int] | np.ndarray,
    interpolation: str,
    is_clip: bool = False,
) -> None:
    """Key these rows at their frames, in place of any keys in that range. Locked curves stay as they are."""
    group_name = _group_name(owner, channel)
    points = np.empty((len(rows), 2), np.float32)
    points[:, 0] = frames[rows]
    for axis, curve in writable_curves(holder, owner, channel).items():
        if curve is None:
            curve = holder.fcurves.new(owner.path_from_id(channel.attribute), index=axis)
            curve.group = holder.groups.get(group_name) or holder.groups.new(group_name)
            curve.color_mode = "AUTO_YRGB" if channel.values.shape[1] == 4 else "AUTO_RGB"
        points[:, 1] = channel.values[rows, axis]
        _replace_keys(curve, points, interpolation, is_clip)


class Keys(NamedTuple):
    """Neighbouring keys of one curve."""

    rows: slice
    points: np.ndarray
    """(K, 2) frames and values."""
    is_generated: np.ndarray


def keys_round(curve: Any, first: float, last: float) -> Keys:
    """Those from one frame to another, and the nearest one outside on each side."""
    keys = curve.keyframe_points
    start, stop = (bisect_left(keys, at, key=lambda key: key.co[0]) for at in (first - SAME_FRAME, last + SAME_FRAME))
    rows = slice(max(start - 1, 0), min(stop + 1, len(keys)))
    if _are_many(rows, keys):
        return Keys(
            rows, _read(keys, "co")[rows].astype(float), _read(keys, "type")[rows, 0] == _code("type", _GENERATED)
        )
    chosen = [*map(keys.__getitem__, range(rows.start, rows.stop))]
    points = np.array([key.co[:] for key in chosen]).reshape(-1, 2)
    return Keys(rows, points, np.array([key.type == _GENERATED for key in chosen], bool))


def _are_many(rows: slice, keys: Any) -> bool:
    return rows.stop - rows.start > _ONE_BY_ONE * len(keys)


def shift_keys(curve: Any, found: Keys, change: np.ndarray) -> None:
    """Add (K,) to their values. Their handles follow, which spares working out the whole curve's again."""
    keys, (frames, _), moved = curve.keyframe_points, found.points.T, np.flatnonzero(change)
    if not len(moved):
        return
    slopes = np.gradient(change, frames) if len(change) > 1 and np.diff(frames).all() else 0 * change
    if _are_many(found.rows, keys):
        for field in ("co", "handle_left", "handle_right"):
            points = _read(keys, field)
            along = points[found.rows.start + moved, 0] - frames[moved]
            points[found.rows.start + moved, 1] += change[moved] + slopes[moved] * along
            keys.foreach_set(field, points.ravel())
    else:
        for row, (frame, value), step, slope in zip(
            moved.tolist(), found.points[moved].tolist(), change[moved].tolist(), slopes[moved].tolist(), strict=True
        ):
            key = keys[found.rows.start + row]
            key.co_ui = frame, value + step  # this takes the handles along
            if abs(slope) > _LEAST_SLOPE:
                for handle in (key.handle_left, key.handle_right):
                    handle[1] += slope * (handle[0] - frame)
    curve.id_data.update_tag()


def add_generated(curve: Any, frames: np.ndarray) -> None:
    """Keys on the curve as it is, which are interpolated like the keys before them."""
    keys, muted = curve.keyframe_points, [modifier for modifier in curve.modifiers if not modifier.mute]
    for modifier in muted:
        modifier.mute = True
    values = [*map(curve.evaluate, frames)]
    for modifier in muted:
        modifier.mute = False
    for frame, value in zip(frames, values, strict=True):
        before = keys[keys_round(curve, frame, frame).rows.start].interpolation
        keys.insert(frame, value, options={"FAST"}, keyframe_type=_GENERATED).interpolation = before
    curve.update()


def _code(attribute: str, identifier: str) -> int:
    return bpy.types.Keyframe.bl_rna.properties[attribute].enum_items[identifier].value


def _read(keys: Any, field: str) -> np.ndarray:
    kind, width = _KEY_FIELDS[field]
    values: np.ndarray = np.empty((len(keys), width), kind)
    keys.foreach_get(field, values.ravel())
    return values


def _replace_keys(curve: Any, points: np.ndarray, interpolation: str, is_clip: bool) -> None:
    keys, handle = curve.keyframe_points, bpy.context.preferences.edit.keyframe_new_handle_type
    new: dict[str, Any] = {"co": points}
    if is_clip:
        new["type"] = _code("type", _GENERATED)
    if interpolation != "BEZIER":
        new["interpolation"] = _code("interpolation", interpolation)
    if handle != "AUTO_CLAMPED":
        new |= dict.fromkeys(("handle_left_type", "handle_right_type"), _code("handle_left_type", handle))
        new |= {"handle_left": points - (0.3, 0), "handle_right": points - (-0.3, 0)}
    old = {field: _read(keys, field) for field in _KEY_FIELDS} if keys else {}
    is_new: np.ndarray | slice = slice(None)
    if old:
        before = old["co"][:, 0] < points[0, 0] - SAME_FRAME
        after = old["co"][:, 0] > points[-1, 0] + SAME_FRAME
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
