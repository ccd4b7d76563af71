"""Reads what a rig really does with a pose, corrects what it can, and names the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.body.motion import Motion
from ...core.errors import InputError, setting
from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.takes import KeyOptions
from ...core.rigs.mapping.bone_map import spelled
from ...core.rigs.rest_rig import transforms
from ...core.rigs.retarget.correction import corrected_channels
from ...core.rigs.retarget.retargeter import Plan
from ...core.rigs.retarget.verify_pose import NOTICEABLE, Miss, find_misses, telling_rows
from . import curves
from .causes import Finding, described, mechanical_causes, movers_of
from .rig_handle import RigHandle
from .stand_in import StandIn

_TRIED_FRAMES, _PLAYED_FRAMES = 16, 4  # looked at before keying, and after
_MOST_CANDIDATES = 10_000  # frames from which the played ones are picked, while the keys fill the memory
_WORTH_CORRECTING = np.radians(1.5)  # half of what is named, since frames that are not looked at may be worse
_WORTHWHILE_GAIN = np.radians(0.5)  # correcting evaluates the rig on every frame, so it must buy something
_CHAIN = 6  # bones from the hips to a limb, whose thinned curves can each be off by the tolerance


@dataclass(frozen=True)
class Verified:
    plan: Plan
    channels: list[Channel]
    misses: list[Miss]
    findings: list[Finding]


def verified(handle: RigHandle, plan: Plan, frames: np.ndarray | None = None) -> Verified:
    """The plan's channels, tried on a stand-in and corrected where that helps. `frames` are for the findings' words."""
    retargeter, skin = handle.retargeter, handle.retargeter.skin
    if plan.only_fingers:
        return Verified(plan, retargeter.channels(plan), [], [])
    is_limited = any(retargeter.mechanism.settings[bone].limited for bone in retargeter.involved)
    rows = telling_rows(plan.motion, _TRIED_FRAMES, is_limited)
    sample, channels = plan[rows], retargeter.channels(plan)
    meant, tried = retargeter.meant(sample), [channel[rows] for channel in channels]
    with StandIn(handle.obj, handle.reader) as stand_in:
        poses = stand_in.play(tried)
        if misses := find_misses(skin, poses, meant, _WORTH_CORRECTING):
            better = corrected_channels(retargeter, sample, stand_in.play)
            left = skin.misses(skin.read(corrected := stand_in.play(better), meant), meant).max(1)
            if any(left[miss.column] < min(miss.amount - _WORTHWHILE_GAIN, miss.amount / 2) for miss in misses):
                is_whole = len(rows) == len(plan.motion)
                channels = better if is_whole else corrected_channels(retargeter, plan, stand_in.play)
                poses, tried = corrected, better
        misses = find_misses(skin, poses, meant)
        causes = mechanical_causes(retargeter, stand_in, misses, sample, tried)
    return Verified(
        plan, channels, misses, described(handle.obj, misses, causes, None if frames is None else frames[rows])
    )


def finger_findings(handle: RigHandle, plan: Plan) -> list[Finding]:
    """Names the fingers that a plan leaves out. A rig with none needs no word, unless that is all there is."""
    hands = plan.motion.hands
    known = handle.fingers.known(hands) if hands is not None and hands.known.any() and handle.bone_map.fingers else []
    held = [finger for finger in known if not handle.fingers.controls[finger]]
    posed = [finger for finger in known if finger not in (*plan.fingers, *held)]
    reasons = {
        "are locked, or moved only by constraints": held,
        "are posed by hand; clear their pose to key them": posed,
    }
    texts = [f"these fingers {reason}: {spelled(*fingers)}" for reason, fingers in reasons.items() if fingers]
    if plan.only_fingers and not plan.fingers:
        raise InputError(
            f"{handle.obj.name}: only a hand is seen, and " + ("; ".join(texts) or "it has no fingers there")
        )
    return [Finding(f"{handle.obj.name}: {text}", False) for text in texts]


def refuse_faults(findings: list[Finding], options: KeyOptions) -> None:
    if not options.allow_misses and (faults := [finding.text for finding in findings if finding.is_fault]):
        raise InputError("; ".join(faults) + "; mend that, or key it as it is with " + setting("allow_misses"))


def verify_pose(handle: RigHandle, motion: Motion, keep: frozenset[str] = frozenset()) -> list[Finding]:
    """After `handle.apply(motion)`: look at the rig itself, correct it if that helps, and say what is still off."""
    if motion.hands is not None and motion.hands.alone.all():
        return []
    motion = replace(motion, hands=None)
    retargeter, plan = handle.retargeter, handle.plan(motion, keep_tweaks=True)
    poses = handle.evaluated_poses()
    if poses is None or not _misses_in(handle, plan, poses[None], _WORTH_CORRECTING):
        return []
    # What the animator has tweaked is not to be corrected away.
    tweaked = [bone for bone in retargeter.tweaks if not np.allclose(plan.state.bases[bone], np.eye(4), atol=1e-5)]
    result = verified(handle, handle.plan(motion))
    handle.set_channels([c for c in handle.allowed(result.channels, KeyOptions(), keep) if c.bone not in tweaked])
    poses = handle.evaluated_poses()
    assert poses is not None
    misses = _new(_misses_in(handle, plan, poses[None], NOTICEABLE), result)

    # A bone that is kept shows the animator's own pose, of which the motion holds only the nearest canonical one.
    kept = {bone for bone in retargeter.bones if not keep.isdisjoint(retargeter.parts(bone))}
    misses = [miss for miss in misses if kept.isdisjoint(movers_of(retargeter, miss))]

    def cause(miss: Miss) -> tuple[str, bool]:
        tweaks = (handle.rig.names[bone] for bone in movers_of(retargeter, miss) if bone in tweaked)
        posed = next((f"the tweak bone {name} is posed" for name in tweaks), "")
        return _prop(handle, miss) or posed or "something outside the rig acts on it", True

    return result.findings + described(handle.obj, misses, [*map(cause, misses)], None)


def verify_keys(
    handle: RigHandle, result: Verified, frames: np.ndarray, rows: np.ndarray, options: KeyOptions
) -> list[Finding]:
    """Play the rig as it is now keyed, on some of the `rows` that have keys, and say what else is off."""
    if result.plan.only_fingers:
        return []
    rows = rows[:: len(rows) // _MOST_CANDIDATES + 1]
    rows = rows[telling_rows(result.plan.motion[rows], _PLAYED_FRAMES)]
    with StandIn(handle.obj, handle.reader) as stand_in:
        poses = stand_in.glimpses(frames[rows])
    allowed = NOTICEABLE + _CHAIN * np.radians(options.tolerance)
    misses = _new(_misses_in(handle, result.plan[rows], poses, allowed), result)
    if options.selected_only:
        left_out = {c.bone for c in result.channels} - {c.bone for c in handle.allowed(result.channels, options)}
        is_loose = any(bone < 0 for bone in left_out)
        misses = [m for m in misses if not is_loose and left_out.isdisjoint(movers_of(handle.retargeter, m))]
    causes = [_playback_cause(handle, miss, options) for miss in misses]
    return described(handle.obj, misses, causes, frames[rows])


def _new(misses: list[Miss], result: Verified) -> list[Miss]:
    """Without those that were known beforehand, unless they have grown."""
    known = {miss.column: miss.amount for miss in result.misses}
    return [miss for miss in misses if miss.column not in known or miss.amount > known[miss.column] + NOTICEABLE]


def _misses_in(handle: RigHandle, plan: Plan, poses: np.ndarray, allowed: float) -> list[Miss]:
    """Wherever the animator's own keys or constraints take the root, the pose counts from there."""
    retargeter = handle.retargeter
    if retargeter.base >= 0 and not plan.on_root:
        base = retargeter.base_frame(plan.state.bases)
        poses = (transforms(base.rotation * base.scale, base.position) @ np.linalg.pinv(poses[:, retargeter.base]))[
            :, None
        ] @ poses
    return find_misses(retargeter.skin, poses, retargeter.meant(plan), allowed)


def _prop(handle: RigHandle, miss: Miss) -> str:
    retargeter = handle.retargeter
    for bone in movers_of(retargeter, miss):
        if (prop := retargeter.mechanism.settings[bone].prop) and bone not in retargeter.placing:
            return f"{handle.rig.names[bone]} is constrained to {prop}, and is left to it"
    return ""


def _playback_cause(handle: RigHandle, miss: Miss, options: KeyOptions) -> tuple[str, bool]:
    if prop := _prop(handle, miss):
        return prop, True
    animation: Any = handle.obj.animation_data
    bones = [handle.obj.pose.bones[handle.rig.names[bone]] for bone in movers_of(handle.retargeter, miss)]
    own = curves.curves_of(animation.action, animation).fcurves if options.destination == "overwrite" else []
    for bone in bones:
        for curve in (curve for curve in own if curve.data_path.startswith(bone.path_from_id())):
            if curves.is_locked(curve):
                return f"the curves of {bone.name} are locked, and keep their keys", True
            if curve.mute or (curve.group and curve.group.mute) or curve.modifiers:
                return f"a curve of {bone.name} is muted or has a modifier", False
    if own and (animation.action_blend_type != "REPLACE" or animation.action_influence < 1):
        return "the action is only blended in; set its blending to Replace, at full influence", False
    if options.tolerance:
        return "too few keys are left; lower the tolerance", False
    return "the rig's other animation acts on it, such as a keyed switch or an NLA strip", False
