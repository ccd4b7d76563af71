"""Where keys go among an object's actions and NLA strips, so that they play and nothing else is lost."""

from __future__ import annotations

from typing import Any

from ...core.errors import InputError
from ...core.rigs.keys.takes import LAST_FRAME
from . import curves

_MOST_PLAYED = LAST_FRAME // 10


def frames_to_play(action: Any) -> range:
    first, last = map(round, action.frame_range)
    if last - first > _MOST_PLAYED:
        raise InputError(f"the action {action.name} is longer than the limit of {_MOST_PLAYED} frames")
    return range(first, last + 1)


def strips_of(animation: Any) -> list[Any]:
    """From the top track down."""
    return [strip for track in reversed(animation.nla_tracks) for strip in track.strips]


def playing_strips(animation: Any) -> list[Any]:
    """The same, without those that are muted, as a stashed action's is."""
    tracks = [track for track in animation.nla_tracks if track.is_solo]
    tracks = tracks or [track for track in reversed(animation.nla_tracks) if not track.mute]
    return [strip for track in tracks for strip in track.strips if animation.use_nla and not strip.mute]


def strip_timing(strip: Any) -> tuple[float, float]:
    """Scale and shift, from its action's frames to the scene's on which they first play."""
    pace, start = (
        (-strip.scale, strip.action_frame_end) if strip.use_reverse else (strip.scale, strip.action_frame_start)
    )
    return pace, strip.frame_start - start * pace


def frame_in_strip(strip: Any, frame: float) -> float:
    """The action's frame that plays on this one of the scene."""
    (pace, shift), length = strip_timing(strip), strip.action_frame_end - strip.action_frame_start
    within = (frame - shift) / pace - strip.action_frame_start
    return strip.action_frame_start + (within if 0 <= within <= length or not length else within % length)


def is_blended(animation: Any) -> bool:
    """Whether the active action is a layer, whose keys are not the values that the rig shows."""
    if animation is None or not animation.nla_tracks:
        return False
    if animation.use_tweak_mode:
        return any(strip.action == animation.action and strip.blend_type != "REPLACE" for strip in strips_of(animation))
    return bool(animation.action_blend_type != "REPLACE" or animation.action_influence < 1)


def clip_strip(obj: Any, frame: float) -> Any:
    """With no active action, the strip of the clip that plays on this frame. A new action would hide all of it."""
    animation = obj.animation_data
    if animation is None or animation.action or is_blended(animation):
        return None
    for strip in playing_strips(animation):
        if strip.blend_type == "REPLACE" and strip.frame_start <= frame <= strip.frame_end:
            return strip if strip.action and any(map(curves.is_of_clip, curves.all_curves(strip.action))) else None
    return None


def strip_curves(obj: Any, strip: Any) -> Any:
    """What has the curves that a strip plays, fit to be changed."""
    action, animation = strip.action, obj.animation_data
    own_uses = action.use_fake_user + (animation.action == action)
    own_uses += sum(each.action == action for each in strips_of(animation))
    if action.library or action.override_library or action.users > own_uses:
        raise InputError(f"the action {action.name} is linked or shared; make it single-user")
    return curves.curves_of(action, strip)


def displace(animation: Any, action: Any) -> None:
    # An action that loses its last user would be gone after reopening.
    if (old := animation.action) and not old.library:
        old.use_fake_user = True
    curves.assign(animation, action)


def add_strip(animation: Any, action: Any, start: int) -> None:
    """On a new top track. The active action would hide it, so that is first pushed down to a track of its own."""
    if old := animation.action:
        strip = _strip(animation, old, int(old.frame_range[0]))
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        if slot := getattr(animation, "action_slot", None):
            strip.action_slot = slot
        animation.action = None
    has_others = bool(animation.nla_tracks)
    _strip(animation, action, start).extrapolation = "NOTHING" if has_others else "HOLD"
    animation.use_nla = True


def _strip(animation: Any, action: Any, start: int) -> Any:
    track = animation.nla_tracks.new()
    track.name = action.name
    strip = track.strips.new(action.name, start, action)
    strip.frame_start_ui = action.frame_range[0]
    return strip


def active_curves(obj: Any, name: str) -> Any:
    """What has the curves of the active action, or of a new one. A linked or shared one is replaced by a copy."""
    animation = obj.animation_data_create()
    action = animation.action
    if action is None:
        curves.assign(animation, curves.new_action(name, obj))
        return curves.curves_of(animation.action, animation)
    strips = [strip for strip in strips_of(animation) if strip.action == action]
    own_uses = 1 + action.use_fake_user + len(strips) * animation.use_tweak_mode
    if action.library or action.override_library or action.users > own_uses:
        if animation.use_tweak_mode:
            raise InputError(f"the action {action.name} is linked or shared; make it single-user, or leave tweak mode")
        copy = action.copy()
        copy.use_fake_user = False
        displace(animation, copy)
    return curves.curves_of(animation.action, animation)
