"""A reference's solved pose, as the text that is saved in the .blend."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..body.camera import Camera
from ..body.hands import Hands
from ..body.motion import Motion
from ..body.solution import Solution
from ..body.stored import NAMES, stored_lengths, stored_rotations
from .drag_targets import Aims, Offsets

VERSION = 1


def _lists(arrays: Motion | Camera | Hands) -> dict[str, Any]:
    values = {field.name: getattr(arrays, field.name) for field in fields(arrays)}
    return {name: value.tolist() for name, value in values.items() if isinstance(value, np.ndarray)}


def _arrays(lists: dict[str, Any]) -> dict[str, Any]:
    return {name: np.array(value, float) for name, value in lists.items()}


def _motion(stored: dict[str, Any], name: str) -> Motion:
    arrays = _arrays(stored[name])
    return Motion(arrays["root"], stored_rotations(arrays["wxyz"], stored), stored_lengths(arrays["lengths"], stored))


def _hands(stored: dict[str, Any]) -> Hands | None:
    if "hands" not in stored:
        return None
    return Hands(**{name: np.array(value) for name, value in stored["hands"].items()})


@dataclass(frozen=True)
class Record:
    solution: Solution
    """Before rolls and placement. Its camera gives pixels of the whole picture."""
    left: Motion
    """The pose that the rig was left in, against which adjustments by hand show."""
    rolls: Mapping[str, float]
    """The rolls that `left` includes."""
    adjusted: frozenset[str]
    """The bones adjusted by hand so far."""
    aims: Aims
    offsets: Offsets
    front: Sequence[float]
    """The way in the scene that the rig's root faced."""
    to_pins: Sequence[float] = (0, 0, 0)
    """How far pins have taken the pelvis, which each solve must not add to."""

    @property
    def is_close_up(self) -> bool:
        """Whether it is of a hand with no body."""
        hands = self.solution.motion.hands
        return hands is not None and bool(hands.alone[0])

    def to_text(self) -> str:
        parts: dict[str, Any] = {"motion": self.solution.motion, "camera": self.solution.camera, "left": self.left}
        parts["hands"] = self.solution.motion.hands
        stored = {name: _lists(part) for name, part in parts.items() if part is not None}
        plain = {"rolls": self.rolls, "adjusted": sorted(self.adjusted), "aims": self.aims, "offsets": self.offsets}
        return json.dumps(
            {"version": VERSION, "front": self.front, "to_pins": self.to_pins, **NAMES, **plain, **stored}
        )


@lru_cache(maxsize=4)
def from_text(text: str) -> Record | None:
    """None for no record, or a later release's: the markers can always be solved again."""
    stored = json.loads(text or "{}")
    if stored.get("version") != VERSION:
        return None
    solution = Solution(replace(_motion(stored, "motion"), hands=_hands(stored)), Camera(**_arrays(stored["camera"])))
    left, adjusted = _motion(stored, "left"), frozenset(stored["adjusted"])
    return Record(
        solution,
        left,
        stored["rolls"],
        adjusted,
        stored["aims"],
        stored["offsets"],
        stored["front"],
        stored.get("to_pins", (0, 0, 0)),
    )


def is_close_up(text: str) -> bool:
    return bool((stored := from_text(text)) and stored.is_close_up)
