"""Corrects a pose against the rig itself, frame by frame, where the retargeter's account of the rig falls short."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body import rotations
from ...body.frames import chunks
from ..keys.channels import Channel, Play
from ..mapping.anatomy import LIMBS
from .calibration import as_spaces
from .retargeter import Plan, Retargeter
from .skin import BodyPose, Skin
from .spaces import measured_space

_CHUNK = 256  # frames: every bone of each is held in memory
_CLOSE = np.radians(0.3)  # a frame whose parts are all as near is left as it is
_PASSES = (False, True, False, True, False, True, False, False, False)
"""Whether each pass is followed by turning the parts. The others let spaces and limbs' starts catch up with that."""


def corrected_channels(retargeter: Retargeter, plan: Plan, play: Play) -> list[Channel]:
    """For each frame, the best channels that a few tries on the rig gave."""
    parts = [_corrected(retargeter, plan[rows], play) for rows in chunks(len(plan.motion), _CHUNK)]
    return [*map(Channel.joined, zip(*parts, strict=True))]


def _corrected(retargeter: Retargeter, plan: Plan, play: Play) -> list[Channel]:
    skin, meant, count = retargeter.skin, retargeter.meant(plan), len(plan.motion)
    aim, posing = meant, retargeter.posing(plan, meant)
    best = channels = retargeter.channels_of(plan, posing)
    poses, least = np.empty((count, len(retargeter.rig.names), 4, 4)), np.full(count, np.inf)
    rows = np.arange(count)
    for turns_parts in _PASSES:
        poses[rows] = play([channel[rows] for channel in channels])
        reached = skin.read(poses, meant)
        misses = skin.misses(reached, meant)
        is_better = (cost := (misses**2).sum(0)) < least
        least = np.minimum(least, cost)
        best = [
            replace(old, values=np.where(is_better[:, None], new.values, old.values))
            for old, new in zip(best, channels, strict=True)
        ]
        if not len(rows := rows[misses[:, rows].max(0) > _CLOSE]):
            break
        aim = _steered(skin, aim, reached, meant, turns_parts)
        frames = {bone: measured_space(posing, bone, poses) for bone in retargeter.spaces}
        posing = retargeter.posing(plan, aim, as_spaces(frames))
        channels = retargeter.channels_of(plan, posing)
    return best


def _steered(skin: Skin, aim: BodyPose, reached: BodyPose, meant: BodyPose, turns_parts: bool) -> BodyPose:
    """What to ask for next: each limb from where it really starts, and each part as much further as it fell short."""
    turns, positions, points = aim.turns.copy(), aim.positions.copy(), skin.figure.points
    if turns_parts:
        errors = skin.errors(reached, meant)
        swivels = skin.swivels(reached, meant)
        # An IK limb's plane follows its upper part's twist, so the swivel comes first, and then what it leaves.
        have, want = (np.diff(pose.positions[LIMBS], axis=1) for pose in (reached, meant))
        errors[LIMBS[:, :2]] = rotations.swing(rotations.apply(swivels[:, None], have), want) @ swivels[:, None]
        nodes = [*skin.parts]
        turns[nodes] = errors[nodes] @ turns[nodes]
        positions[0] += meant.positions[0] - reached.positions[0]
    for upper, lower, end in LIMBS:
        positions[upper] = reached.positions[upper] + turns_parts * (meant.positions[0] - reached.positions[0])
        for start, joint in ((upper, lower), (lower, end)):
            positions[joint] = positions[start] + aim.scale * turns[start] @ (points[joint] - points[start])
    return BodyPose(turns, positions, aim.scale)
