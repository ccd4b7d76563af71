"""Tables of numbers as CSV text, a whole array at a time: several times as fast as formatting each number."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..body.frames import chunks
from ..storage import atomic_path

_LARGEST = 1e17


def _cells(values: np.ndarray, decimals: int) -> np.ndarray:
    """(R, C) numbers as (R, characters) ASCII, a comma after each and zero bytes as padding. NaN is an empty cell."""
    given = np.isfinite(values)
    rest = np.rint(np.abs(np.where(given, values, 0) * 10.0**decimals).clip(max=_LARGEST)).astype(np.int64)
    digits = max(len(str(rest.max(initial=0))), decimals + 1)
    if digits <= 9:
        rest = rest.astype(np.uint32)
    text = np.zeros((digits + 3, *values.shape), np.uint8)
    text[0] = ((values < 0) & (rest > 0)) * np.uint8(ord("-"))
    for place in range(digits):
        higher = rest // 10
        digit = (rest - higher * 10 + ord("0")).astype(np.uint8)
        text[-2 - place - (place >= decimals)] = digit if place <= decimals else digit * (rest > 0)
        rest = higher
    text[-2 - decimals] = ord(".") if decimals else 0
    text *= given
    text[-1] = ord(",")
    return text.transpose(1, 2, 0).reshape(len(values), -1)


def write_numbers(path: Path, header: Sequence[str], blocks: Sequence[tuple[np.ndarray, int]]) -> None:
    """Write blocks of columns (R, ...) side by side, each with its number of decimals."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(",".join(header).encode() + b"\n")
        for rows in chunks(len(blocks[0][0]), 1024):
            count = rows.stop - rows.start
            text = np.hstack([_cells(values[rows].reshape(count, -1), decimals) for values, decimals in blocks])
            text[:, -1] = ord("\n")
            file.write(text.tobytes().translate(None, b"\0"))
