"""Which way is up in a stored picture or movie, as one of EXIF's eight orientations."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

EXIF_TURNS = {1: (False, 0), 2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 3), 6: (False, 1), 7: (True, 1)}
EXIF_TURNS[8] = (False, 3)
"""EXIF orientation: whether to mirror the stored picture, then its clockwise quarter turns, to make it upright."""


def uprighting(orientation: int) -> np.ndarray:
    """(2, 2) from the stored picture to the upright one, about the middle, y up."""
    mirrored, turns = EXIF_TURNS[orientation]
    return np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), turns) @ np.diag([-1 if mirrored else 1, 1])


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    """The upright size from the stored one, or the other way round."""
    return (size[1], size[0]) if EXIF_TURNS[orientation][1] % 2 else (size[0], size[1])


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A stored picture (H, W, C), top row first, turned upright."""
    mirrored, turns = EXIF_TURNS[orientation]
    return np.rot90(pixels[:, ::-1] if mirrored else pixels, -turns)


def of_display_matrix(a: float, b: float, c: float, d: float) -> int:
    """The nearest to a video's matrix, which multiplies rows (x, y) with y down."""
    return max(EXIF_TURNS, key=lambda orientation: (uprighting(orientation) * [[a, -c], [-b, d]]).sum())


def of_picture(source: Path | IO[bytes]) -> int:
    """1 for a picture that has none, or that Pillow cannot open."""
    from PIL import ExifTags, Image

    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError), Image.open(source) as opened:
        if (found := opened.getexif().get(ExifTags.Base.Orientation)) in EXIF_TURNS:
            return found
    return 1
