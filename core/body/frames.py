"""Indexing and joining for dataclasses whose arrays have the frame as their first axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

Rows = int | slice | np.ndarray | list[int]


@dataclass(frozen=True)
class Frames:
    def _per_frame(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, _PER_FRAME)}

    def __len__(self) -> int:
        for value in vars(self).values():
            if isinstance(value, _PER_FRAME):
                return len(value)
        raise TypeError("no field has frames")

    def __getitem__(self, rows: Rows) -> Self:
        """These frames. A single index gives a batch of one."""
        chosen = [rows] if isinstance(rows, int | np.integer) else rows
        return replace(self, **{name: value[chosen] for name, value in self._per_frame().items()})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """One after another. Fields that are not per frame come from the first part."""
        joined: dict[str, Any] = {}
        for name, value in parts[0]._per_frame().items():
            join: Any = value.concatenate if isinstance(value, Frames) else np.concatenate
            joined[name] = join([getattr(part, name) for part in parts])
        return replace(parts[0], **joined)


_PER_FRAME = (np.ndarray, Frames)


def chunks(count: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` that cover `count` frames, to bound the memory of a batch."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def evenly(values: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows, evenly spaced from the first to the last."""
    return values[np.unique(np.linspace(0, len(values) - 1, count).round().astype(int))] if len(values) else values


def replacing(count: int, rows: np.ndarray) -> np.ndarray:
    """The index that puts rows, which were joined on after `count` others, in these places among those."""
    order = np.arange(count)
    order[rows] = count + np.arange(len(rows))
    return order
