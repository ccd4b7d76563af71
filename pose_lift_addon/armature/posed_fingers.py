"""Tells the fingers that the animator has posed from those that Pose Lift left, which it remembers on the object."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ...core.rigs.keys.channels import LOCATION, SCALE, rotation_attribute
from . import curves
from .bone_map_storage import FINGERS_PROPERTY, register
from .rig_reading import animated_bones, read_path, transform_settings

VERSION = 1
_MOST_FRAMES = 100  # of each finger's, the latest
_LONGEST = 100_000  # frames of an action that are searched for a pose
_AT_REST = 0.02  # radians, or shares of a bone's size: importers leave about this much
_SAME = 2e-5  # between fingerprints: rounding to single precision
_WEIGHTS = np.random.default_rng(0).uniform(0.5, 1, 1024)
_UNPOSED = np.eye(3, 4)
_BAKED_KEYS, _BAKED_STEP = 8, 2.5
"""A curve with this many keys, no more than this many frames apart, was captured or baked, and not posed."""

_Values = frozenset[tuple[tuple[str, int], float, bool]]
"""Each channel's data path and index, its value, and whether that is off rest."""
Prints = dict[str, dict[str, float]]
"""By finger and by frame, a fingerprint of the pose in which it was left."""


def stored_text(obj: Any) -> str:
    return getattr(obj, FINGERS_PROPERTY, "")


def store_text(obj: Any, text: str) -> None:
    if text != stored_text(obj):
        register()
        setattr(obj, FINGERS_PROPERTY, text)


def remembered(obj: Any) -> Prints:
    return parse_prints(stored_text(obj))


def parse_prints(text: str | bytes) -> Prints:
    """A damaged record, or a later release's, is no record: every posed finger then counts as the animator's."""
    try:
        stored = json.loads(text or "{}")
        fingers = stored["fingers"] if stored.get("version") == VERSION else {}
        return {finger: {frame: float(mark) for frame, mark in own.items()} for finger, own in fingers.items()}
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        return {}


def _offsets(obj: Any, handles: Mapping[str, list[str]]) -> dict[str, np.ndarray]:
    """By finger, how far its bones are from rest (N, 3, 4), with locations in the length of the first."""
    bones, values, lengths, rows = obj.pose.bones, list[float](), list[float](), {}
    for finger, names in handles.items():
        rows[finger] = slice(len(lengths), len(lengths) + len(names))
        lengths += [bones[names[0]].bone.length] * len(names) if names else []
        for name in names:
            x, y, z, _ = bones[name].matrix_basis
            values += x[:] + y[:] + z[:]
    offsets = np.reshape(values, (-1, 3, 4)) - _UNPOSED
    offsets[..., 3] /= np.array(lengths)[:, None]
    return {finger: offsets[own] for finger, own in rows.items()}


def _fingerprint(offsets: np.ndarray) -> float:
    return round(float(offsets.ravel()[: len(_WEIGHTS)] @ _WEIGHTS[: offsets.size]), 6)


def _now() -> str:
    return str(bpy.context.scene.frame_current)


def remember(obj: Any, handles: Mapping[str, list[str]], as_own: bool = True) -> None:
    """Note that these fingers, each with the names of its bones, were just posed. If not `as_own`, for the animator."""
    prints, now = remembered(obj), _now()
    for finger, offsets in _offsets(obj, handles).items():
        earlier = [item for item in prints.get(finger, {}).items() if item[0] != now][1 - _MOST_FRAMES :]
        prints[finger] = dict([*earlier, (now, _fingerprint(offsets))]) if as_own else {now: 0.0}
    store_text(obj, json.dumps({"version": VERSION, "fingers": prints}))


def forget(obj: Any, fingers: Iterable[str]) -> None:
    """Once a clip is keyed, the poses that were left before say nothing. Its fingers are still keyed with a pose."""
    if cleared := {finger: dict[str, float]() for finger in fingers}:
        store_text(obj, json.dumps({"version": VERSION, "fingers": remembered(obj) | cleared}))


def animators_own(obj: Any, handles: Mapping[str, list[str]], for_clip: bool) -> set[str]:
    """Which of these fingers the animator has posed. A clip loses no keys, so `for_clip` it is those without any."""
    prints, unknown = remembered(obj), []
    for finger, offsets in _offsets(obj, handles).items():
        mark = _fingerprint(offsets)
        is_ours = any(abs(mark - each) < _SAME for each in prints.get(finger, {}).values())
        if not is_ours and np.abs(offsets).max(initial=0) > _AT_REST:
            unknown.append(finger)
    if not unknown:
        return set()
    keys = _Keys(obj)
    return {f for f in unknown if keys.is_posed_by_hand(handles[f], prints.get(f, {}), for_clip)}


@lru_cache(maxsize=64)
def _is_left_over(values: _Values) -> bool:
    """Whether these values, which are not all at rest, are a frame of a baked action that was taken off the rig."""
    wanted, posed = {key: value for key, value, _ in values}, {key for key, _, is_posed in values if is_posed}
    for action in bpy.data.actions:
        every = curves.all_curves(action)
        own = [(curve, wanted[key]) for curve in every if (key := (curve.data_path, curve.array_index)) in wanted]
        has_all = posed <= {(curve.data_path, curve.array_index) for curve, _ in own}
        first, last = map(round, action.frame_range)
        frames = range(first, min(last, first + _LONGEST) + 1) if has_all and any(map(_is_baked, every)) else ()
        if any(all(abs(curve.evaluate(frame) - value) < _SAME for curve, value in own) for frame in frames):
            return True
    return False


class _Keys:
    def __init__(self, obj: Any) -> None:
        self.obj, self.curves = obj, defaultdict(list)
        now = np.array([bpy.context.scene.frame_current_final])
        self.frame = (curves.action_frames(obj, now) if obj.animation_data else now)[0]
        played = [curve for curve in curves.played_curves(obj) if curve.keyframe_points and not curve.mute]
        for curve in played:
            bone, attribute = read_path(curve.data_path)
            if attribute.startswith(("rotation_", "location", "scale")) and attribute != "rotation_mode":
                self.curves[bone].append((attribute, curve))
        self.is_baked = any(map(_is_baked, played))
        names = obj.pose.bones.keys()
        self.in_strips = {names[bone] for bone in animated_bones(obj, {name: n for n, name in enumerate(names)}, False)}

    def _values(self, names: list[str]) -> _Values:
        bones = [self.obj.pose.bones[name] for name in names]
        return frozenset(
            ((bone.path_from_id(attribute), axis), value, abs(value - at_rest[axis]) > _AT_REST / 4)
            for bone in bones
            for attribute in (rotation_attribute(transform_settings(bone)), LOCATION, SCALE)
            for at_rest in [bone.bl_rna.properties[attribute].default_array]
            for axis, value in enumerate(getattr(bone, attribute))
        )

    def is_posed_by_hand(self, names: list[str], prints: Mapping[str, float], for_clip: bool) -> bool:
        own = [(self.obj.pose.bones[name], *each) for name in names for each in self.curves[name]]
        if not own:
            return self.in_strips.isdisjoint(names) and not _is_left_over(self._values(names))
        if for_clip:
            return False
        is_unkeyed = any(
            abs(getattr(bone, attribute)[curve.array_index] - curve.evaluate(self.frame)) > _AT_REST / 4
            for bone, attribute, curve in own
        )
        if (is_unkeyed and self.in_strips.isdisjoint(names)) or _now() in prints:
            return True
        if self.is_baked:
            return False
        frames = np.concatenate([curves.keys_round(curve, self.frame, self.frame).points[:, 0] for *_, curve in own])
        # Between keys of Pose Lift's own, the pose is nobody's.
        return bool(np.abs(frames - self.frame).min() < curves.SAME_FRAME or not prints)


def _is_baked(curve: Any) -> bool:
    count, (first, last) = len(curve.keyframe_points), curve.range()
    return bool(count >= _BAKED_KEYS and last - first <= _BAKED_STEP * count)
