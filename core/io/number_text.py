"""Tables of numbers as CSV text."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..body.frames import chunks
from ..storage import atomic_path


def write_numbers(path: Path, header: Sequence[str], blocks: Sequence[tuple[np.ndarray, int]]) -> None:
    """Write blocks of columns (R, ...) side by side, each with its number of decimals. NaN is an empty cell."""
    formats = [f"%.{decimals}f" for values, decimals in blocks for _ in range(values[:1].size)]
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(header) + "\n")
        for rows in chunks(len(blocks[0][0]), 1024):
            cells = np.hstack([values[rows].round(places).reshape(len(values[rows]), -1) for values, places in blocks])
            cells = np.where(np.isfinite(cells), cells + 0.0, np.nan)  # adding zero turns -0.0 into 0.0
            np.savetxt(text := io.StringIO(), cells, formats, ",")
            file.write(text.getvalue().replace("nan", ""))
