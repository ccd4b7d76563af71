"""Which of a rig's bones play the parts of a body, and the file that stores it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from ...body.hand_skeleton import FINGERS
from ...body.skeleton import ARMS, BODY, BONE_NAMES, LEGS, SIDES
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
FINGER_ROLES = tuple(f"{side}_{finger}" for side in SIDES for finger in FINGERS)


@dataclass(frozen=True)
class BoneMap:
    bones: Mapping[str, str]
    """Role: bone name. Roles that the rig lacks are left out."""
    source: str = ""
    """How it was found, for the user to read."""
    fingers: Mapping[str, tuple[str, ...]] | None = None
    """By name in `FINGER_ROLES`, up to three bones from the knuckle or the thumb's base. None: yet to be found."""

    def finger_indices(self, rig: RestRig) -> dict[str, list[int]]:
        fingers = self.fingers or {}
        for role, names in fingers.items():
            if missing := [name for name in names if name not in rig.index]:
                raise InputError(f"the bone map gives {missing[0]!r} for {spelled(role)}, but the rig has no such bone")
        return {role: [rig.index[name] for name in names] for role, names in fingers.items()}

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
    content: dict[str, object] = {"version": VERSION, "name": name, "bones": bones}
    if (fingers := bone_map.fingers) is not None:
        content["fingers"] = {role: fingers[role] for role in FINGER_ROLES if role in fingers}
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def parse_bone_map(text: str | bytes, origin: object, source: str = "") -> BoneMap:
    """Errors start with `origin`."""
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
        role = _role(typed, ROLES, origin)
        if not isinstance(name, str | None):
            raise InputError(f"{origin}: the bone for {typed!r} must be a name in quotes")
        if name:
            bones[role] = name
    return BoneMap(bones, source, _parse_fingers(content.get("fingers"), origin))


def _role(typed: str, known: tuple[str, ...], origin: object) -> str:
    role = "_".join(typed.lower().replace("_", " ").split())
    if role in FINGER_ROLES and role not in known:
        raise InputError(f'{origin}: {typed!r} belongs in the "fingers" table, as a list of bones')
    if role not in known:
        raise InputError(f"{origin}: unknown part {typed!r}; did you mean {get_close_matches(role, known, 1, 0)[0]!r}?")
    return role


def _parse_fingers(table: object, origin: object) -> dict[str, tuple[str, ...]] | None:
    if table is None:
        return None
    if not isinstance(table, dict):
        raise InputError(f'{origin}: "fingers" must be a table, such as {{"left_index": ["index_01_l", "index_02_l"]}}')
    fingers = {}
    for typed, given in table.items():
        role, names = _role(typed, FINGER_ROLES, origin), [given] if isinstance(given, str) and given else given or []
        if not (isinstance(names, list) and len(names) <= 3 and all(isinstance(name, str) for name in names)):
            raise InputError(f"{origin}: the bones for {typed!r} must be a list of up to three names in quotes")
        if names:
            fingers[role] = tuple(names)
    return fingers


def save_bone_map(path: Path, bone_map: BoneMap) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(bone_map_text(bone_map, path.stem), "utf-8", errors="replace")


def load_bone_map(path: Path) -> BoneMap:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_FILE_BYTES >> 20} MiB for a bone map")
        return parse_bone_map(path.read_bytes(), path, path.name)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
