"""Reads Biovision hierarchy files."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...body.kinematics import to_world
from ...body.rotations import norm
from ...errors import InputError
from ...rigs.keys.euler import about_axis
from ...rigs.rest_rig import MAX_BONES, RestRig, RigClip, transforms
from .text import check_size, read_mocap_text

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s*Time\s*:\s*(\S+)", re.IGNORECASE)
_HIERARCHY = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+([^{\r\n]+)|(End[ \t]+Site)|OFFSET((?:\s+[^\s{}]+){3})|CHANNELS\s+\d+((?:\s+[XYZ]\w+)*)|\}",
    re.IGNORECASE,
)
_CHANNELS = tuple(f"{axis}{kind}" for kind in ("position", "rotation") for axis in "xyz")


@dataclass
class _Joint:
    name: str
    parent: int
    offset: tuple[float, ...] = (0, 0, 0)
    end: tuple[float, ...] = (0, 0, 0)
    channels: list[int] = field(default_factory=list)


def read_bvh(path: Path) -> RigClip:
    text = read_mocap_text(path)
    if not (motion := _MOTION.search(text)):
        raise InputError(f"{path}: not a whole BVH file: it has no MOTION section with Frames and Frame Time")
    try:
        joints = _read_hierarchy(text[: motion.start()])
        count, seconds = int(motion[1]), float(motion[2].replace(",", "."))
        if not 1e-6 < seconds < 1e6:
            raise ValueError(f"the frame time is {seconds}")
        values = _read_frames(text[motion.end() :], count, joints)
        parents = np.array([joint.parent for joint in joints])
        rest = transforms(np.eye(3), np.array([joint.offset for joint in joints]))
        heads = to_world(rest, parents)[:, :3, 3]
        rig = RestRig.from_joints([joint.name for joint in joints], parents, heads, heads + [j.end for j in joints])
    except ValueError as error:
        raise InputError(f"{path}: not a valid BVH file: {error}") from error
    # Frame times are written rounded: 0.0333333 stands for 30 a second.
    fps = round(1 / seconds) if abs(1 / seconds - round(1 / seconds)) < 5e-4 / seconds else 1 / seconds
    return RigClip(rig, to_world(_local_poses(joints, rest, values), parents), float(fps))


def _read_hierarchy(text: str) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints, in_end_site = [-1], False
    for match in _HIERARCHY.finditer(text):
        name, end_site, offset, channels = match.groups()
        if name:
            joints.append(_Joint(name.strip(), open_joints[-1]))
            open_joints.append(len(joints) - 1)
            if len(joints) > MAX_BONES:
                raise ValueError(f"it has more than {MAX_BONES} joints")
        elif open_joints[-1] < 0:
            raise ValueError(f"{match[0].split()[0]} stands outside any joint")
        elif end_site:
            in_end_site = True
        elif offset:
            numbers = tuple(map(float, offset.replace(",", ".").split()))
            if not np.abs(numbers).max() < 1e9:
                raise ValueError("an offset is not a usable number")
            setattr(joints[open_joints[-1]], "end" if in_end_site else "offset", numbers)
        elif channels is not None:
            if unknown := set(channels.lower().split()) - set(_CHANNELS):
                raise ValueError(f"unknown channel {min(unknown)!r}")
            joints[open_joints[-1]].channels = [*map(_CHANNELS.index, channels.lower().split())]
        elif in_end_site:
            in_end_site = False
        else:
            open_joints.pop()
    if not joints or len(open_joints) > 1:
        raise ValueError("its hierarchy is missing or its braces do not match")
    return joints


def _read_frames(text: str, count: int, joints: list[_Joint]) -> np.ndarray:
    width = sum(len(joint.channels) for joint in joints)
    lines = [line for line in text.replace(",", ".").splitlines() if line.strip()]
    if len(lines) > count and lines[count].strip()[0] not in "+-.0123456789":
        # Whatever follows the promised frames is not motion.
        del lines[count:]
    # Some exporters count one frame too many.
    if not lines or len(lines) < count - 1:
        raise ValueError(f"it is cut off: it has {len(lines)} of its {count} frames")
    check_size(len(lines), len(joints))
    try:
        values = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError as error:
        raise ValueError(f"a frame is not {width} numbers: {str(error).split(';')[0]}") from error
    if values.shape[1] != width:
        raise ValueError(f"its frames have {values.shape[1]} numbers for {width} channels")
    if not np.abs(values).max() < 1e9:
        raise ValueError("a frame holds a value that is not a usable number")
    return values


def _local_poses(joints: list[_Joint], rest: np.ndarray, values: np.ndarray) -> np.ndarray:
    local = np.tile(rest, (len(values), 1, 1, 1))
    columns = iter(values.T)
    for index, joint in enumerate(joints):
        rotation = None
        for channel, column in zip(joint.channels, columns, strict=False):
            if channel < 3:
                local[:, index, channel, 3] = column
            else:
                turn = about_axis(channel - 3, np.radians(column))
                rotation = turn if rotation is None else rotation @ turn
        if rotation is not None:
            local[:, index, :3, :3] = rotation
    # Most programs write a joint's whole offset into its position channels. MakeHuman writes only the change.
    placed = [index for index, joint in enumerate(joints) if joint.parent >= 0 and {0, 1, 2} <= set(joint.channels)]
    positions, offsets = local[..., :3, 3], rest[placed, :3, 3]
    if len(placed) > 1 and np.median(norm(positions[0, placed]) - norm(positions[0, placed] - offsets)) < 0:
        positions[:, placed] += offsets
    return local
