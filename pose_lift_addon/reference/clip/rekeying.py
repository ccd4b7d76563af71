"""Gives a clip other edits, and changes the keys near them.

The keys are not written anew. The rows before and after the change both go the way that the whole clip once went, and
the difference is added to the keys. So it ends without a step, and what the animator has done to them stays.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.blas import one_thread
from ....core.body.edits import Edit, described
from ....core.body.motion import Motion
from ....core.clips.clip import Clip, Repair, windows
from ....core.clips.edit_list import frames_of, holds, within
from ....core.clips.layout import Layout
from ....core.clips.repairing import repairs_for, unmet_in
from ....core.errors import InputError
from ....core.posing.guide import sentence
from ....core.rigs.keys.channels import Channel
from ....core.rigs.keys.offsets import offset_between
from ...armature import actions
from ...armature.amending import KeySpan, amend
from ...armature.keying import motion_on_rig
from ...armature.rig_handle import RigHandle, rig_handle
from ...properties import Reference
from ...targets import in_scene
from . import following, playhead, store, times

_MARGIN, _LEAST_MARGIN = 0.3, 5
"""In seconds and in rows beside a repair, over which the contacts on the rig settle."""
_UNMOVED, _MOST_NAMED = 1e-5, 3


@dataclass(frozen=True)
class _Version:
    """The clip with one set of edits."""

    clip: Clip
    layout: Layout
    repairs: dict[str, Repair]
    edits: tuple[Edit, ...]

    def channels(self, handle: RigHandle, start: int, stop: int) -> tuple[np.ndarray, list[Channel]]:
        """The frames on which these rows were keyed, and what they give there."""
        clip, layout, numbers = self.clip, self.layout, self.clip.numbers[start:stop]
        edits = tuple(edit for edit in self.edits if holds(edit, numbers[0], numbers[-1]))
        timed = layout.timed(clip.rows(self.repairs.values(), start, stop), numbers, edits)
        motion = motion_on_rig(handle, timed, layout.options, layout.scene_fps)
        # Travel on the object may count from the heading of the first key.
        lead = int(layout.options.root_motion == "object")
        if lead:
            first = layout.keyed_rows(clip)[0]
            rows = slice(first, first + 2)
            motion = Motion.concatenate([layout.timed(clip.track[rows], clip.numbers[rows], ()).motion[0], motion])
        plan = handle.plan(motion, layout.options, object_basis=np.array(layout.object_basis))
        channels = [each for each in handle.retargeter.channels(plan) if each.bone not in handle.retargeter.on_props]
        return timed.frames, [channel[lead:] for channel in channels]


def _holder(reference: Reference, obj: Any) -> Any:
    """What has the curves of the clip's keys on this object, fit to be changed."""
    if not (found := times.find(reference, obj)):
        return None
    action, strip = found
    return actions.strip_curves(obj, strip) if strip else actions.active_curves(obj, action.name)


def obstacle(scene: bpy.types.Scene, reference: Reference) -> str | None:
    """Why the clip's keys cannot be changed."""
    if not (rig := in_scene(scene, reference.rig)):
        return "The clip's rig is gone. Choose one, and press Key Again"
    if not times.plays(reference, rig):
        return f"{rig.name} does not play the clip's keys. Choose their action, or press Key Again"
    if not times.follow_keys(reference):
        return "Only some of the clip's keys were moved in time. Move them back, or press Key Again"
    return None


def _windows(old: _Version, new: _Version) -> list[tuple[int, int]]:
    first, end = old.layout.keyed_rows(old.clip)
    both = old.repairs | new.repairs
    changed = [both[name] for name in old.repairs.keys() ^ new.repairs.keys()]
    found = windows(changed, max(round(_MARGIN * old.layout.fps), _LEAST_MARGIN), len(old.clip.numbers))
    found = [(max(start, first), min(stop, end)) for start, stop in found if start < end and stop > first]
    # A loop's seam ties all its frames together.
    return [(first, end)] if found and old.layout.options.loop else found


def _exact_frames(version: _Version, changed: Iterable[Edit]) -> np.ndarray:
    """The frames of the keys on which these edits begin and end."""
    clip, ends = version.clip, [number for edit in changed for number in frames_of(edit)]
    return np.unique(
        version.layout.keyed_frames(clip, np.searchsorted(clip.numbers, ends).clip(max=len(clip.numbers) - 1)).round()
    )


def set_edits(
    scene: bpy.types.Scene, reference: Reference, edits: Sequence[Edit], new_holds: Mapping[Edit, store.Hold] = {}
) -> None:
    """If that cannot be done, nothing changes. New edits that are not met become the reference's problem."""
    clip, layout = store.clip_of(reference), store.layout_of(reference)
    listed, held = store.edits_of(reference), store.holds_of(reference)
    edits = within(edits, int(clip.numbers[0]), int(clip.numbers[-1]))
    if edits != listed or new_holds:
        if reason := obstacle(scene, reference):
            raise InputError(reason)
        old = _Version(clip, layout, store.repairs_of(reference), store.as_solved(listed, held))
        held = following.holds_for(scene, reference, edits, {**held, **new_holds})
        with one_thread():
            steps = store.as_solved(edits, held)
            new = _Version(clip, layout, repairs_for(clip, steps, old.repairs), steps)
            _key_difference(reference, rig_handle(reference.rig), old, new, set(listed) ^ set(edits))
        store.write_edits(reference, edits, new.repairs)
        store.write_holds(reference, held)
        times.follow_keys(reference)
        solved = (new.repairs[name] for name in new.repairs.keys() - old.repairs.keys())
        missed = unmet_in(clip, solved, [*set(steps) - set(old.edits)])[:_MOST_NAMED]
        reference.problem = ". ".join(f"{sentence(described(edit))}: not quite reached" for edit in missed)
    playhead.show(scene, reference)


def _key_difference(reference: Reference, handle: RigHandle, old: _Version, new: _Version, changed: set[Edit]) -> None:
    found = [(old.channels(handle, *rows), new.channels(handle, *rows)) for rows in _windows(old, new)]
    holders = {obj: _holder(reference, obj) for obj in (handle.obj, *handle.ik_objects().values())}
    exact = times.to_action(reference, _exact_frames(new, changed))
    tolerance, leg = np.radians(old.layout.options.tolerance), handle.retargeter.anatomy.leg
    for (keyed, before), (_, after) in found:
        frames, wanted = times.to_action(reference, keyed), {(each.bone, each.attribute): each for each in after}
        inside = exact[(exact >= frames[0]) & (exact <= frames[-1])]
        for owner, channel in zip(handle.owners(before), before, strict=True):
            if owner.name in old.layout.left_out:
                continue
            offset = offset_between(channel, wanted.get((channel.bone, channel.attribute), channel))
            if (holder := holders[owner.id_data]) and np.abs(offset).max() > _UNMOVED:
                amend(
                    KeySpan(holder, owner, channel, frames[0], frames[-1]),
                    channel,
                    offset,
                    frames,
                    inside,
                    tolerance,
                    leg,
                )
    for obj in holders:
        obj.update_tag(refresh={"TIME"})
