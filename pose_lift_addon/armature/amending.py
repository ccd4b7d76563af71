"""Changes a few of a clip's keys where they are, at a cost that does not depend on how many others there are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.body import rotations
from ...core.rigs.keys.channels import Channel
from ...core.rigs.keys.offsets import fade, in_radians, offset_between, with_offset
from ...core.rigs.keys.timeline import fewest_keys
from . import curves

_SPREAD_SECONDS = 0.35
"""How far to each side a pose that is keyed on a clip fades into it."""
_YIELD_FRAMES = 5
"""A change fades out over this many frames towards a key of the animator's own."""
_UNCHANGED = 1e-5
_BY_HAND = np.radians(1.5)
"""A key that stands out this far from the clip's, while its neighbours do not, was changed by the animator."""
_DECIMALS = 2


class KeySpan:
    """One channel's keys from one frame to another, with the nearest key outside on each side."""

    def __init__(self, holder: Any, owner: Any, channel: Channel, first: float, last: float) -> None:
        self.holder, self.owner, self.channel, self.span = holder, owner, channel, (first, last)
        self.curves = {
            axis: c for axis, c in curves.writable_curves(holder, owner, channel).items() if c and c.keyframe_points
        }
        self._read()

    def _read(self) -> None:
        self.keys = {axis: curves.keys_round(curve, *self.span) for axis, curve in self.curves.items()}
        times = [keys.points[:, 0].round(_DECIMALS) for keys in self.keys.values()]
        self.frames = np.unique(np.concatenate([[], *times]))
        self.rows = {axis: np.searchsorted(self.frames, each) for axis, each in zip(self.keys, times, strict=True)}
        values = np.tile(getattr(self.owner, self.channel.attribute)[:], (len(self.frames), 1))
        self.is_own = np.zeros(len(self.frames), bool)
        for axis, keys in self.keys.items():
            if len(keys.points) < len(self.frames):
                values[:, axis] = [*map(self.curves[axis].evaluate, self.frames)]
            values[self.rows[axis], axis] = keys.points[:, 1]
            self.is_own[self.rows[axis]] |= ~keys.is_generated
        self.keyed = replace(self.channel, values=values)

    def add_keys(self, frames: np.ndarray) -> None:
        """On the curves as they are."""
        if len(frames := np.setdiff1d(np.round(frames, _DECIMALS), self.frames)):
            for curve in self.curves.values():
                curves.add_generated(curve, frames)
            self._read()

    def shift(self, offset: np.ndarray) -> None:
        """By (K, 3), one for each of `frames`."""
        change = with_offset(self.keyed, offset).values - self.keyed.values
        for axis, keys in self.keys.items():
            curves.shift_keys(self.curves[axis], keys, change[self.rows[axis], axis])


def _at(frames: np.ndarray, known: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(frames, known, column, 0, 0) for column in offset.T])


def _changed_by_hand(stretch: KeySpan, old: Channel, frames: np.ndarray, leg: float) -> np.ndarray:
    """(K,). Blender keeps a key's type when its value is replaced."""
    inside = np.flatnonzero((stretch.frames >= frames[0]) & (stretch.frames <= frames[-1]))
    result = np.zeros(len(stretch.frames), bool)
    if len(inside):
        rows = np.interp(stretch.frames[inside], frames, np.arange(len(frames))).round().astype(int)
        off = in_radians(old, offset_between(old[rows], stretch.keyed[inside]), leg)
        usual = np.median(off[(np.arange(len(off))[:, None] + np.arange(-2, 3)).clip(0, len(off) - 1)], 1)
        result[inside] = (rotations.norm(off - usual) > _BY_HAND) & (rotations.norm(off) > _BY_HAND)
    return result


def amend(
    stretch: KeySpan,
    old: Channel,
    offset: np.ndarray,
    frames: np.ndarray,
    exact: Sequence[float],
    tolerance: float,
    leg: float,
) -> None:
    """Add an offset (F, 3) to the keys that were made from `old`, at these frames.

    The `exact` frames get a key and all of the offset. Elsewhere the animator's own keys stay as they are. Above 0,
    `tolerance`, in radians, adds the keys that thinned curves need.
    """
    if not stretch.curves:
        return
    own = stretch.frames[stretch.is_own | _changed_by_hand(stretch, old, frames, leg)]
    wanted = np.round(exact, _DECIMALS)
    own = np.setdiff1d(own, wanted)
    if tolerance:
        times = np.union1d(np.round(frames, _DECIMALS), stretch.frames)
        sizes = in_radians(old, _at(times, frames, offset), leg)
        keep = np.isin(times, [*stretch.frames, *wanted, times[0], times[-1]])
        rows = fewest_keys(sizes, keep, tolerance)
        wanted = np.union1d(wanted, times[rows[~keep[rows]]])
    stretch.add_keys(wanted)
    share = np.ones(len(stretch.frames))
    for frame in own:
        reach = min(_YIELD_FRAMES, np.abs(np.subtract(exact, frame)).min(initial=np.inf))
        share *= 1 - fade(stretch.frames - frame, reach)
    stretch.shift(_at(stretch.frames, frames, offset) * share[:, None])


def spread(holder: Any, owner: Any, pose: Channel, frame: float, fps: float) -> bool:
    """Before a pose is keyed among a clip's keys, take those nearby along. Returns whether it needs a key at all."""
    reach = _SPREAD_SECONDS * fps
    stretch = KeySpan(holder, owner, pose, frame - reach, frame + reach)
    away = (stretch.frames - frame).round(_DECIMALS)
    generated = away[~stretch.is_own]
    if not (len(generated) and generated.min() <= 0 <= generated.max()):
        return True
    played = curves.value_at(holder, owner, pose, frame)
    assert played is not None
    offset = offset_between(replace(pose, values=played[None]), pose)
    if np.abs(offset).max() < _UNCHANGED:
        return False
    own = away[stretch.is_own]
    reaches = np.where(away < 0, np.min(-own[own < 0], initial=reach), np.min(own[own > 0], initial=reach))
    stretch.shift(fade(away / reaches, 1)[:, None] * offset)
    return True
