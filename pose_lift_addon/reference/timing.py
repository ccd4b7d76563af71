"""A reference's frame, which is that of its pose's first keys and goes where they go."""

from __future__ import annotations

from typing import Any

import bpy

from ...core.posing.key_trail import Curves, KeyTrail
from ..armature.curves import played_keys
from ..properties import Reference


def _in_action(rig: Any, frame: float) -> float:
    return rig.animation_data.nla_tweak_strip_time_to_scene(frame, invert=True)


def _in_scene(rig: Any, frame: float) -> int:
    return round(rig.animation_data.nla_tweak_strip_time_to_scene(frame))


def tie(reference: Reference) -> None:
    """Take the rig's keys on the reference's frame, if there are any, for its own."""
    rig = reference.rig
    if reference.record and not reference.is_clip and rig and (curves := played_keys(rig)):
        trail = KeyTrail.at(curves, _in_action(rig, reference.frame))
        reference.key_trail = trail.to_text() if trail else ""


def follow_keys(scene: bpy.types.Scene) -> None:
    """Move each reference by as much as its keys have moved. One without keys takes those made on its frame."""
    read: dict[Any, Curves] = {}
    for reference in scene.pose_lift.references:
        if reference.is_clip or not (rig := reference.rig):
            continue
        if not (last := KeyTrail.from_text(reference.key_trail)):
            if reference.frame == scene.frame_current:
                tie(reference)
            continue
        if rig not in read:
            read[rig] = played_keys(rig)
        # A trail that is lost is kept: the keys may be in another action, or between cut and paste.
        if (trail := last.followed(read[rig])) and trail != last:
            reference.frame += _in_scene(rig, trail.frame) - _in_scene(rig, last.frame)
            reference.key_trail = trail.to_text()


def is_keyed(reference: Reference) -> bool:
    if reference.is_clip:
        return True
    trail = KeyTrail.from_text(reference.key_trail)
    return bool(trail and reference.rig and trail.followed(played_keys(reference.rig)))
