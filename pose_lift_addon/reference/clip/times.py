"""Which actions hold a clip's keys, and on which of the scene's frames those play."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ....core.clips import retiming
from ...armature import actions, curves
from ...properties import Reference
from . import store

_MARKS = "pose_lift_clips"
"""A property of the action, and no pointer to it: a further user would make keying copy the action."""


def marks_of(action: Any) -> Any:
    return action.get(_MARKS, {})


def mark(reference: Reference, keyed: Iterable[Any], anew: bool) -> None:
    state = reference.clip
    if anew:
        state.mark = store.new_name()
    for action in keyed:
        action[_MARKS] = {**marks_of(action), state.mark: True}


def find(reference: Reference, obj: Any) -> tuple[Any, Any] | None:
    """The action with the clip's keys that this object has, and its strip if it has one, which may be muted."""
    animation = obj and obj.animation_data
    if not animation:
        return None
    strips = actions.playing_strips(animation)
    played = [(strip.action, strip) for strip in strips + actions.strips_of(animation)]
    played.insert(len(played) if animation.use_tweak_mode else 0, (animation.action, None))
    return next((each for each in played if each[0] and reference.clip.mark in marks_of(each[0])), None)


def strip_of(reference: Reference, obj: Any) -> Any:
    return found[1] if (found := find(reference, obj)) else None


def plays(reference: Reference, obj: Any) -> bool:
    if not (found := find(reference, obj)):
        return False
    return found[0] == obj.animation_data.action or found[1] in actions.playing_strips(obj.animation_data)


def to_action(reference: Reference, frames: np.ndarray) -> np.ndarray:
    """From the frames on which the clip was keyed."""
    scale, shift = reference.clip.retimed
    return frames * scale + shift


def _to_scene(reference: Reference) -> tuple[float, float]:
    """Scale and shift, from the frames on which the clip was keyed."""
    scale, shift = reference.clip.retimed
    if strip := strip_of(reference, reference.rig):
        pace, start = actions.strip_timing(strip)
        return scale * pace, shift * pace + start
    return scale, shift


def scene_frames(reference: Reference, rows: Any) -> np.ndarray:
    scale, shift = _to_scene(reference)
    return store.layout_of(reference).keyed_frames(store.clip_of(reference), rows) * scale + shift


def source_timing(reference: Reference) -> tuple[float, float]:
    """Scale and shift from a movie's own frames to the scene's. They hold beyond the keys too."""
    layout, (scale, shift) = store.layout_of(reference), _to_scene(reference)
    pace = layout.scene_fps / layout.fps
    return pace * scale, (layout.options.start_frame - layout.origin * pace) * scale + shift


def row_at(reference: Reference, frame: float) -> int | None:
    scale, shift = _to_scene(reference)
    return store.layout_of(reference).row_at(store.clip_of(reference), (frame - shift) / scale)


def start_with_keys(reference: Reference) -> None:
    """The reference's frame is that of the clip's first key."""
    scale, shift = _to_scene(reference)
    if reference.frame != (frame := round(store.layout_of(reference).options.start_frame * scale + shift)):
        reference.frame = frame


def _all_keys(curve: Any) -> np.ndarray:
    return curves.keys_round(curve, -np.inf, np.inf).points


def _liveliest(action: Any) -> Any:
    """Of the first curves, which are the trunk's."""
    return max(curves.all_curves(action)[:8], key=lambda curve: len(np.unique(_all_keys(curve)[:, 1])), default=None)


def take_probes(reference: Reference, curve: Any = None) -> None:
    state, found = reference.clip, find(reference, reference.rig)
    if found and (curve := curve or _liveliest(found[0])):
        layout, clip, (scale, shift) = store.layout_of(reference), store.clip_of(reference), state.retimed
        first, last = layout.keyed_frames(clip, np.subtract(layout.keyed_rows(clip), (0, 1)))
        keys = (_all_keys(curve) - (shift, 0)) / (scale, 1)
        probes = retiming.probes_of(keys[(keys[:, 0] >= first) & (keys[:, 0] <= last)])
        state.probes = json.dumps([curve.data_path, curve.array_index, probes.tolist()])


def _probed_curve(action: Any, path: str, axis: int, probes: np.ndarray) -> Any:
    """If its bone has been renamed, it is the one that has most of the probes' values."""
    attribute = path.rpartition(".")[2]
    alike = [c for c in curves.all_curves(action) if c.array_index == axis and c.data_path.endswith(attribute)]
    named = (curve for curve in alike if curve.data_path == path)
    valued = (curve for curve in alike if np.isin(probes[:, 1], _all_keys(curve)[:, 1]).mean() > 0.5)
    return next(chain(named, valued), None)


def follow_keys(reference: Reference) -> bool:
    """Take note if all the clip's keys were moved or scaled. False if they were torn apart, by moving only some."""
    state, found = reference.clip, find(reference, reference.rig)
    path, axis, probes = json.loads(state.probes or '["", 0, []]')
    if not (found and probes and (curve := _probed_curve(found[0], path, axis, probes := np.array(probes)))):
        return True
    expected = np.column_stack([to_action(reference, probes[:, 0]), probes[:, 1]])
    nearby = (curves.keys_round(curve, frame, frame).points for frame in expected[:, 0])
    if all(map(retiming.is_among, expected, nearby)):
        return True
    keys = _all_keys(curve)
    if not (change := retiming.retiming(probes, keys, (state.retimed[0], state.retimed[1]))):
        return False
    state.retimed = change
    if not np.isin(probes[:, 1], keys[:, 1]).all():
        take_probes(reference, curve)
    return True
