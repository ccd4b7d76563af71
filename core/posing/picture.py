"""Where a picture's pixels are. Pixels are those of the upright picture, from its top left, y down."""

from __future__ import annotations

import numpy as np

_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]])
_LEAST_CROP = 8


def plane(size: tuple[int, int], axes: np.ndarray, middle: np.ndarray) -> np.ndarray:
    """(4, 3) from pixels (x, y, 1) to space, given one pixel's step right and up (3, 2) and the picture's middle."""
    matrix = np.zeros((4, 3))
    matrix[:3, :2], matrix[3, 2] = axes * (1, -1), 1
    matrix[:3, 2] = middle - matrix[:3, :2] @ size / 2
    return matrix


def mapped(homography: np.ndarray, points: np.ndarray | tuple[float, float]) -> np.ndarray:
    """Points (..., 2) through a matrix (n + 1, 3)."""
    result = np.asarray(points) @ homography[:, :2].T + homography[:, 2]
    return result[..., :-1] / result[..., -1:]


def corners(box: tuple[float, ...]) -> np.ndarray:
    """(4, 2) round the box (x0, y0, x1, y1)."""
    return np.array(box, float)[_CORNERS]


def with_corner(box: tuple[float, ...], corner: int, point: tuple[float, float], size: tuple[int, int]) -> np.ndarray:
    """The box with one of its `corners` moved, inside a picture of this size and never inside out."""
    moved = np.array(box, float)
    moved[_CORNERS[corner]] = np.clip(point, 0, size)
    return moved if (moved[2:] - moved[:2] >= _LEAST_CROP).all() else np.array(box, float)


def next_cell(box: tuple[float, ...], size: tuple[int, int]) -> np.ndarray:
    """The box of the same size to the right on a contact sheet, or at the start of the next row, or else itself."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    for x, y in ((right, top), (left % width, bottom)):
        if x + width / 2 <= size[0] and y + height / 2 <= size[1]:
            x, y = min(x, size[0] - width), min(y, size[1] - height)
            return np.array([x, y, x + width, y + height])
    return np.array(box, float)
