"""Poses and keys some of a rig's fingers, and nothing else."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from . import posed_fingers
from .fingers import handle_names
from .keying import key_channels
from .rig_handle import DEFAULT_OPTIONS, RigHandle
from .rig_reading import animated_bones


def pose_fingers(handle: RigHandle, frames: np.ndarray, fingers: Collection[str], as_own: bool) -> None:
    """`frames` are those of the phalanges. If not `as_own`, the pose counts as the animator's."""
    rig, state = handle.fingers, handle.state()
    turns = rig.turns(frames, fingers)
    loose = turns.keys() & handle.retargeter.controls.keys()
    if loose and (poses := handle.evaluated_poses()) is not None:
        # A finger that is cut loose from its hand is carried by the very channel that bends it.
        shown = rig.turns(rig.shown_frames(poses[None]), fingers)
        turns |= {bone: state.bases[bone, :3, :3] @ shown[bone].swapaxes(1, 2) @ turns[bone] for bone in loose}
    channels = rig.channels(turns, fingers, state, 1)
    handle.set_channels([c for c in channels if c.bone not in handle.retargeter.controls or "rotation" in c.attribute])
    posed_fingers.remember(handle.obj, handle_names(rig, fingers), as_own)


def has_keys(handle: RigHandle, fingers: Collection[str]) -> bool:
    animated = animated_bones(handle.obj, handle.rig.index, with_active=True)
    return any(bone in animated for finger in fingers for bone in handle.fingers.controls[finger])


def key_fingers(handle: RigHandle, fingers: Collection[str]) -> None:
    """Their present pose, at the scene's frame."""
    rig = handle.fingers
    bones = {bone for finger in fingers for bone in (*rig.controls[finger], *rig.handles(finger))}
    if channels := [channel for channel in handle.current_channels(DEFAULT_OPTIONS) if channel.bone in bones]:
        key_channels(handle, channels, DEFAULT_OPTIONS.name)
