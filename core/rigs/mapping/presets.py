"""The bone names of well-known rigs."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

from ...body.skeleton import SIDES
from ...storage import PRESETS
from ..rest_rig import RestRig
from .bone_map import LIMB_PARTS, REQUIRED_ROLES
from .names import parse

Key = tuple[str, str]
"""A side, and a name's other words joined."""


@dataclass(frozen=True)
class Preset:
    name: str
    bones: Mapping[str, list[Key]]
    """Role: the names that it goes by, the best first."""
    markers: Mapping[str, str]
    """Role: a control that sits on its joint, for bones whose own names vary."""
    controls: Mapping[Key, str]
    """The bones to key in place of the mapped ones, each with the role that it moves with."""
    followers: Mapping[Key, str]
    """Further bones that sit on a role's joint and move with it."""
    turn_only: tuple[str, ...]
    """Controls that are turned but never moved."""
    spine_controls: tuple[str, ...]
    """If given, the start of the spine bones' names, and what replaces it in the names of their controls."""


def key_of(name: str) -> Key:
    side, words = parse(name)
    return side, "".join(words)


def _on_both_sides(role: str, name: str) -> Iterator[tuple[str, Key]]:
    """A preset spells out the left side only."""
    if role in LIMB_PARTS:
        yield from ((f"{side}_{role}", (side, key_of(name)[1])) for side in SIDES)
    else:
        yield role, key_of(name)


@cache
def presets() -> tuple[Preset, ...]:
    loaded = []
    for path in sorted((PRESETS / "rigs").glob("*.json")):
        content = json.loads(path.read_bytes())
        bones = defaultdict(list)
        for part, names in content["bones"].items():
            for name in [names] if isinstance(names, str) else names:
                for role, key in _on_both_sides(part, name):
                    bones[role].append(key)
        controls, followers = (
            {key: role for name, part in content.get(table, {}).items() for role, key in _on_both_sides(part, name)}
            for table in ("controls", "followers")
        )
        turn_only, spine_controls = (tuple(content.get(key, ())) for key in ("turn_only", "spine_controls"))
        markers = content.get("markers", {})
        loaded.append(Preset(content["name"], dict(bones), markers, controls, followers, turn_only, spine_controls))
    return tuple(loaded)


def matches(rig: RestRig) -> list[tuple[Preset, dict[str, int]]]:
    """Each way that a preset's names fit the rig's, with one prefix throughout; the fullest first."""
    by_prefix: dict[str, dict[Key, int]] = defaultdict(dict)
    parsed = [*map(parse, rig.names)]
    # Exporters add a serial number or a tag such as "jnt" to every name; the whole names take precedence.
    for dropped in (0, 1):
        for bone, (side, words) in enumerate(parsed):
            kept = words[: len(words) - dropped]
            for start in range(min(len(kept), 6)):
                by_prefix["".join(kept[:start]) + "*" * dropped].setdefault((side, "".join(kept[start:])), bone)
    found = []
    limbs = {key for preset in presets() for key in preset.bones["left_thigh"] + preset.bones["left_upper_arm"]}
    likely = {prefix: bones for prefix, bones in by_prefix.items() if not limbs.isdisjoint(bones)}
    for preset, (prefix, bones) in product(presets(), likely.items()):
        if any(key in bones for key in preset.bones["left_thigh"] + preset.bones["left_upper_arm"]):
            named = {role: [bones[key] for key in keys if key in bones] for role, keys in preset.bones.items()}
            roles = {role: each[0] for role, each in named.items() if each}
            extras = sum(key in by_prefix[""] for key in (*preset.controls, *preset.followers))
            # A control rig repeats its names on several chains; the one that moves the mesh counts.
            idle = not any(rig.deforms_mesh(roles[role]) for role in REQUIRED_ROLES if role in roles)
            rank = (idle, prefix.endswith("*"), -len(roles) - extras, len(prefix), len(preset.bones))
            found.append((rank, preset, roles))
    found.sort(key=lambda match: (not set(REQUIRED_ROLES) <= set(match[2]), match[0]))
    return [(preset, roles) for _, preset, roles in found]
