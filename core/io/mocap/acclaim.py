"""Reads Acclaim motion (AMC) with its skeleton (ASF)."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...body.kinematics import to_world
from ...errors import InputError
from ...rigs.keys import euler
from ...rigs.rest_rig import RestRig, RigClip, transforms
from .text import check_size, read_mocap_text

FPS = 120.0
"""The format stores no rate; CMU and HDM05 both record at this one."""


@dataclass(frozen=True)
class _Bone:
    reach: np.ndarray
    """From its head to its tail, at rest."""
    axes: np.ndarray
    """The frame in which it turns."""
    channels: list[str]


def read_amc(path: Path, skeleton: Path | None = None) -> RigClip:
    text, skeleton = read_mocap_text(path), skeleton or _find_skeleton(path)
    try:
        rig, bones, radians = _read_skeleton(read_mocap_text(skeleton))
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"{skeleton}: not a valid ASF file: {_cause(error)}") from error
    try:
        return RigClip(rig, to_world(_read_poses(text, rig, bones, radians), rig.parents), FPS)
    except (ValueError, KeyError) as error:
        raise InputError(f"{path}: not a valid AMC file for {skeleton.name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _find_skeleton(path: Path) -> Path:
    """The ASF file whose name begins the motion's (02.asf for 02_01.amc), or the only one, here or one folder up."""
    for folder in (path.parent, path.absolute().parent.parent):
        found = [each for each in folder.iterdir() if each.name.lower().endswith((".asf", ".asf.gz"))]
        stems = {each: each.name.lower().partition(".asf")[0] for each in found}
        named = [each for each in found if re.match(re.escape(stems[each]) + r"(?!\d)", path.name.lower())]
        if named or (len(found) == 1 and folder == path.parent):
            return max(named or found, key=lambda each: len(each.name))
    raise InputError(f"{path}: found no ASF skeleton beside it whose name begins this file's")


def _lines(text: str) -> list[list[str]]:
    return [words for line in text.lower().splitlines() if (words := line.partition("#")[0].split())]


def _numbers(words: list[str] | list[list[str]]) -> np.ndarray:
    values = np.array(words, float)
    if not np.abs(values).max(initial=0) < 1e9:
        raise ValueError("a value is not a usable number")
    return values


def _read_skeleton(text: str) -> tuple[RestRig, list[_Bone], float]:
    sections: dict[str, list[list[str]]] = {}
    lines: list[list[str]] = []
    for words in _lines(text):
        if words[0].startswith(":"):
            lines = sections[words[0]] = []
        else:
            lines.append(words)
    radians = 1.0 if ["angle", "rad"] in sections.get(":units", []) else np.pi / 180
    root = {words[0]: words[1:] for words in sections[":root"]}
    axes = euler.to_matrix(_numbers(root.get("orientation", ["0"] * 3)) * radians, root["axis"][0].upper())
    bones, fields = {"root": _Bone(np.zeros(3), axes, root["order"])}, {}
    for words in sections[":bonedata"]:
        fields[words[0]] = words[1:]
        if words[0] == "end":
            axes = euler.to_matrix(_numbers(fields["axis"][:3]) * radians, fields["axis"][3].upper())
            reach = _numbers(fields["direction"]).reshape(3) * _numbers(fields["length"])[0]
            bones[fields["name"][0]] = _Bone(reach, axes, fields.get("dof", []))
            fields = {}
    children: dict[str, list[str]] = {}
    for parent, *below in sections[":hierarchy"]:
        children.setdefault(parent, []).extend(below)
    names, parents, heads = ["root"], [-1], [np.zeros(3)]
    for index, name in enumerate(names):
        for child in children.pop(name, []):
            names.append(child)
            parents.append(index)
            heads.append(heads[index] + bones[name].reach)
    ordered = [bones[name] for name in names]
    tails = np.array(heads) + [bone.reach for bone in ordered]
    return RestRig.from_joints(names, np.array(parents), np.array(heads), tails), ordered, radians


def _read_poses(text: str, rig: RestRig, bones: list[_Bone], radians: float) -> np.ndarray:
    rows: dict[str, list[list[str]]] = {}
    count = 0
    for name, *words in _lines(text):
        if name.isdecimal():
            count += 1
        elif name in (":degrees", ":radians"):
            radians = 1.0 if name == ":radians" else np.pi / 180
        elif not name.startswith(":"):
            rows.setdefault(name, []).append(words)
    if not count:
        raise ValueError("it has no frames")
    check_size(count, len(bones))
    offsets = rig.heads - rig.heads[np.maximum(rig.parents, 0)]
    local = np.tile(transforms(np.eye(3), offsets), (count, 1, 1, 1))
    for index, (name, bone) in enumerate(zip(rig.names, bones, strict=True)):
        given = rows.get(name, [])
        if bone.channels and (len(given) != count or {*map(len, given)} != {len(bone.channels)}):
            raise ValueError(f"it is cut off, or not every frame has {len(bone.channels)} values for {name}")
        turn = np.eye(3)
        for channel, column in zip(bone.channels, _numbers(given).T, strict=False):
            if channel in ("rx", "ry", "rz"):
                turn = euler.about_axis("xyz".index(channel[1]), column * radians) @ turn
            elif channel in ("tx", "ty", "tz"):
                local[:, index, "xyz".index(channel[1]), 3] += column
        local[:, index, :3, :3] = bone.axes @ turn @ bone.axes.T
    return local
