"""How long the detector's error lasts that an edit shows on one frame, from the jumps in and out of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..body.landmarks import Landmarks
from ..sequence.sides import exchange_odds

LONGEST, NEAR, FADE = 10.0, 1.0, 0.45
"""In seconds: how long an error may last; within which any jump can end it; and how it fades if nothing does."""
_TREND, _LASTING = 0.3, 0.1
"""In seconds: true movement keeps its speed about this long, and a jump that is undone sooner is a stray point."""
_SHORT_GAP = 0.4
_PART_OF_A_JUMP, _A_JUMP, _UNMISTAKABLE = 3.0, 4.0, 15.0
"""Times the usual change of speed."""
_ALIKE = 2.0
"""The jump that ends an error is at most this many times as large as the error is known to be."""
_SWAP_COST_A_SECOND = 1.5
"""In log odds, which makes the nearest likely end the one that is taken."""


def _median(values: np.ndarray, seconds: float, fps: float) -> np.ndarray:
    half = max(round(seconds * fps / 2), 1)
    windows = sliding_window_view(np.pad(values, half, "reflect"), 2 * half + 1)
    ranked = (np.partition(part, half)[:, half] for part in (windows.real, windows.imag))
    return next(ranked) + 1j * next(ranked)


@dataclass(frozen=True)
class LandmarkPath:
    """One landmark's way through the picture, as complex numbers."""

    points: np.ndarray
    """(T,) with gaps bridged."""
    shifts: np.ndarray
    """(T,) the sum of its jumps so far."""
    is_known: np.ndarray
    """(T,) seen, or in a short gap."""
    jitter: float
    fps: float

    @classmethod
    def of(cls, landmarks: Landmarks, name: str) -> LandmarkPath:
        assert landmarks.fps
        column, rows = landmarks.names.index(name), np.arange(len(landmarks))
        if len(seen := np.flatnonzero(landmarks.weights[:, column])) < 3:
            return cls(landmarks.points[:, column] @ (1, 1j), 0j * rows, rows < 0, np.inf, landmarks.fps)
        points = np.interp(rows, seen, landmarks.points[seen, column] @ (1, 1j))
        jumps = np.diff(points) - _median(np.diff(points), _TREND, landmarks.fps)
        jitter = float(np.median(np.abs(jumps)))
        jumps *= np.abs(jumps) > _PART_OF_A_JUMP * jitter
        is_known = np.diff(seen, prepend=-np.inf, append=np.inf)[seen.searchsorted(rows)] <= _SHORT_GAP * landmarks.fps
        return cls(points, np.append(0, jumps.cumsum()), is_known | np.isin(rows, seen), jitter, landmarks.fps)

    @property
    def settling(self) -> int:
        """The rows that a jump may take."""
        return max(round(_LASTING * self.fps), 2)

    def is_jump(self, shift: np.ndarray | complex) -> np.ndarray:
        return np.abs(shift) > _A_JUMP * self.jitter

    def jump_before(self, row: int, way: int) -> complex:
        """Its lasting jump out of a stretch that ends on this row, going this way."""
        inside, outside = (
            self.shifts[np.clip(row - way * rows, 0, len(self.shifts) - 1)] for rows in (3 * self.settling, 0)
        )
        return outside - inside if self.is_jump(outside - inside) else 0j


@dataclass(frozen=True)
class Side:
    """An error on one side of the row where it is known."""

    offsets: np.ndarray
    """What mends each row from the next one outwards."""
    jump: complex | None
    """The one that ends it; 0 if the shot does, and None if it only fades."""


def _first_lasting(holds: np.ndarray, rows: int) -> int:
    """The first place from which it holds for so many rows or to the end, or else its length."""
    lasts = sliding_window_view(np.append(holds, np.repeat(holds[-1:].any(), rows)), rows).all(1)[: len(holds)]
    return int(np.append(lasts, True).argmax())


def _side(track: LandmarkPath, row: int, way: int, offset: complex | None) -> Side:
    """Up to the first lasting jump that could end it. With no `offset`, any can."""
    shifts, settling, size = track.shifts[row::way][1:] - track.shifts[row], track.settling, abs(offset or 0)
    is_over = track.is_jump(shifts) & (np.abs(shifts) > size / 2)
    end = _first_lasting(is_over & ((shifts * np.conj(offset or shifts)).real > 0), settling)
    if end > NEAR * track.fps:
        # A long error must be a plain one, with nothing else happening on the way.
        is_steady = _first_lasting(np.abs(shifts) > size / 3, settling) >= end - settling
        is_same = abs(shifts[end:][settling : settling + 1] - (offset or 0)) < size / 2
        if not (is_steady and is_same.all() and size > _UNMISTAKABLE * track.jitter and end < LONGEST * track.fps - 1):
            return Side(shifts[:0], None)
    if end == len(shifts):
        return Side(np.full(end, offset or 0), 0j)
    beyond = shifts[end : end + 2 * settling]
    jump = complex(np.median(beyond.real), np.median(beyond.imag))
    if offset is not None and not (track.is_jump(offset) and abs(jump) < _ALIKE * size):
        return Side(shifts[:0], None)  # a nudge says nothing against a sudden movement near it
    rows = np.arange(1, min(end + settling, len(shifts)) + 1)
    return Side(np.interp(rows, (0, max(end, 1)), np.array([offset or jump, jump])) - shifts[: len(rows)], jump)


def sides_of_error(
    track: LandmarkPath, first: int, last: int, offsets: tuple[complex | None, complex | None]
) -> list[Side]:
    """Before and after the rows on which a landmark is known to be off by so much."""
    sides = [_side(track, row, way, offset) for row, way, offset in zip((first, last), (-1, 1), offsets, strict=True)]
    # One jump far away may be another error's, and no jump at all says nothing of how long this one lasts.
    is_bounded = all(side.jump is not None for side in sides) and any(side.jump for side in sides)
    is_near = [bool(side.jump) and len(side.offsets) <= NEAR * track.fps for side in sides]
    if is_bounded and (all(side.jump for side in sides) or (any(is_near) and offsets[0] is not None)):
        return sides
    steps = round(FADE * track.fps)
    fade = np.cos(np.pi / 2 * np.arange(1, steps) / steps) ** 2
    room = first, len(track.points) - 1 - last
    return [
        side if keeps and offset is not None else Side(fade[: rows * (offset is not None)] * (offset or 0), None)
        for side, keeps, offset, rows in zip(sides, is_near, offsets, room, strict=True)
    ]


def swapped_rows(landmarks: Landmarks, row: int, parts: tuple[str, ...]) -> np.ndarray:
    """The rows around one on which these parts have changed sides: from a jump or a crossing to the next."""
    assert landmarks.fps
    odds = np.pad(exchange_odds(landmarks, parts), 1)
    odds -= _SWAP_COST_A_SECOND * np.abs(np.arange(len(odds)) - row - 0.5) / landmarks.fps
    return np.arange(odds[: row + 1].argmax(), row + 1 + odds[row + 1 :].argmax())
