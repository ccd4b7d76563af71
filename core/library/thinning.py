"""Grouping similar poses, to keep one of each group or to fit a model to it."""

from __future__ import annotations

import heapq

import numpy as np

from ..body.rotations import dot
from ..body.skeleton import mirrored_name
from ..body.vocabulary import JOINT_NAMES
from ..progress import Progress
from .normalisation import mirrored, positions

DUPLICATE_DISTANCE = 0.005
"""Metres, root-mean-square over the joints: poses that are this close count as one."""

_MIRRORED_JOINTS = [JOINT_NAMES.index(mirrored_name(name)) for name in JOINT_NAMES]


def one_sided(wxyz: np.ndarray) -> np.ndarray:
    """Each pose or its mirror image, so that left- and right-handed versions of a pose become neighbours."""
    joints = positions(wxyz)
    asymmetry = (joints - joints[:, _MIRRORED_JOINTS] * np.array([-1, 1, 1], np.float32)).reshape(len(wxyz), -1)
    main_axis = np.linalg.eigh(asymmetry.T @ asymmetry)[1][:, -1]
    flipped = asymmetry @ main_axis * main_axis[np.abs(main_axis).argmax()] < 0
    result = wxyz.copy()
    result[flipped] = mirrored(wxyz[flipped])
    return result


def group(wxyz: np.ndarray, count: int, crowding: float, progress: Progress | None = None) -> list[np.ndarray]:
    """The rows of at most `count` groups of similar poses, each with its most central pose first.

    The group with the highest variance · size ** `crowding` is halved across its long axis, over and over. So with
    `crowding` 0 the groups cover rare and common poses alike, and with more, common poses get more groups.
    """
    points = positions(wxyz).reshape(len(wxyz), -1)

    def described(rows: np.ndarray) -> tuple[float, int, np.ndarray]:
        offsets = points[rows]
        offsets -= offsets.mean(0)
        squares = dot(offsets, offsets)
        central = squares.argmin()
        rows[[0, central]] = rows[[central, 0]]
        variance = float(squares.mean()) / len(JOINT_NAMES)
        return -variance * len(rows) ** crowding * (variance > DUPLICATE_DISTANCE**2), int(rows[0]), rows

    heap = [described(np.arange(len(points)))]
    while len(heap) < count and heap[0][0] < 0:
        rows = heapq.heappop(heap)[2]
        offsets = points[rows]
        offsets -= offsets.mean(0)
        along = offsets @ offsets[dot(offsets, offsets).argmax()]
        for _ in range(3):
            along = offsets @ (np.sign(along) @ offsets)
        heapq.heappush(heap, described(rows[along > 0]))
        heapq.heappush(heap, described(rows[along <= 0]))
        if progress and len(heap) % 256 == 0:
            progress(len(heap), count)
    return sorted((entry[2] for entry in heap), key=lambda rows: rows[0])
