"""Finding a keyed pose again after its keys were retimed. Keys have no identity, so they are known by their values."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import reduce

import numpy as np

VERSION = 1
Curves = Mapping[str, np.ndarray]
"""By channel, the frame and value (K, 2) of each key."""

_DECIMALS = 2
"""Keys within a hundredth of a frame are on the same frame, as in Blender."""


def _frames(keys: np.ndarray) -> np.ndarray:
    return keys[:, 0].astype(float).round(_DECIMALS)


def _frames_with(curves: Curves, values: Mapping[str, float]) -> list[float]:
    found = [_frames(keys)[keys[:, 1] == values[name]] for name, keys in curves.items() if name in values]
    return reduce(np.intersect1d, found).tolist() if found else []


@dataclass(frozen=True)
class KeyTrail:
    frame: float
    values: Mapping[str, float]
    frames: list[float]
    """All that have these values: its own, and those of holds."""

    @classmethod
    def at(cls, curves: Curves, frame: float) -> KeyTrail | None:
        """None if there are no keys on this frame."""
        frame = float(np.round(frame, _DECIMALS))
        values = {name: float(value) for name, keys in curves.items() for value in keys[_frames(keys) == frame, 1]}
        return cls(frame, values, _frames_with(curves, values)) if values else None

    def followed(self, curves: Curves) -> KeyTrail | None:
        """Where the keys are now. Keys that were edited have stayed; None if they were deleted."""
        frames = _frames_with(curves, self.values)
        if len(frames) == len(self.frames):
            return KeyTrail(frames[self.frames.index(self.frame)], self.values, frames)
        arrivals = [] if self.frame in frames else sorted(set(frames) - set(self.frames))
        return self.at(curves, min(arrivals, key=lambda frame: abs(frame - self.frame), default=self.frame))

    def to_text(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_text(cls, text: str) -> KeyTrail | None:
        stored = json.loads(text or "{}")
        return cls(**stored) if stored.pop("version", None) == VERSION else None
