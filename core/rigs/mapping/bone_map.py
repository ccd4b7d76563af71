"""Which of a rig's bones play the parts of a body, and the file that stores it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from ...body.skeleton import ARMS, BODY, BONE_NAMES, LEGS
from ...body.vocabulary import both_sides
from ...errors import InputError
from ...storage import atomic_path
from ..rest_rig import RestRig

VERSION = 1
MAX_FILE_BYTES = 2**20
LIMB_PARTS = tuple(bone.kind for bone in BODY.bones if bone.group in ("left_arm", "left_leg"))
TRUNK_ROLES = ("root", "hips", "spine", "chest", "neck", "head")
"""`spine` and `chest` are the first and last bones of the back, `neck` the first of the neck."""
ROLES = (*TRUNK_ROLES, *both_sides(*LIMB_PARTS))
REQUIRED_ROLES = tuple(BONE_NAMES[bone] for limbs in (ARMS, LEGS) for bone in limbs[:, :2].ravel())


@dataclass(frozen=True)
class BoneMap:
    bones: Mapping[str, str]
    """Role: bone name. Roles that the rig lacks are left out."""
    source: str = ""
    """How it was found, for the user to read."""

    def indices(self, rig: RestRig) -> dict[str, int]:
        for role, name in self.bones.items():
            if name not in rig.index:
                raise InputError(f"the bone map gives {name!r} for {spelled(role)}, but the rig has no such bone")
        return {role: rig.index[name] for role, name in self.bones.items()}

    def canonical(self, rig: RestRig) -> np.ndarray:
        """(C,) the rig's bone for each canonical bone outside the spine and neck, or −1."""
        indices = self.indices(rig)
        return np.array([indices.get(name, -1) for name in BONE_NAMES])


def spelled(*roles: str) -> str:
    return ", ".join(role.replace("_", " ") for role in roles)


def bone_map_text(bone_map: BoneMap, name: str) -> str:
    bones = {role: bone_map.bones[role] for role in ROLES if role in bone_map.bones}
    return json.dumps({"version": VERSION, "name": name, "bones": bones}, indent=2, ensure_ascii=False) + "\n"


def parse_bone_map(text: str | bytes, origin: object) -> dict[str, str]:
    """Role: bone name. Errors start with `origin`."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: the bone map is not valid JSON: {error}") from error
    if not isinstance(content, dict) or not isinstance(content.get("bones"), dict):
        raise InputError(f'{origin}: not a bone map: it has no "bones" table')
    if content.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise InputError(
            f"{origin}: this bone map has format version {content['version']!r}; it needs a newer Pose Lift"
        )
    bones = {}
    for typed, name in content["bones"].items():
        role = "_".join(typed.lower().replace("_", " ").split())
        if role not in ROLES:
            raise InputError(
                f"{origin}: unknown part {typed!r}; did you mean {get_close_matches(role, ROLES, 1, 0)[0]!r}?"
            )
        if not isinstance(name, str | None):
            raise InputError(f"{origin}: the bone for {typed!r} must be a name in quotes")
        if name:
            bones[role] = name
    return bones


def save_bone_map(path: Path, bone_map: BoneMap) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(bone_map_text(bone_map, path.stem), "utf-8", errors="replace")


def load_bone_map(path: Path) -> BoneMap:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_FILE_BYTES >> 20} MiB for a bone map")
        return BoneMap(parse_bone_map(path.read_bytes(), path), path.name)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
