"""A library: the normalised poses that retrieval searches, and its file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..body import rotations, stored
from ..body.motion import Motion
from ..body.skeleton import BONES, IS_MARK, MEAN_LENGTHS
from ..body.vocabulary import LANDMARK_INDEX, LANDMARK_NAMES
from ..errors import InputError
from ..io.outputs import LIBRARY, check_output, guarded
from ..progress import Progress
from ..storage import load_arrays, save_arrays
from .corpus import find_clips, stream_clips
from .normalisation import facing_front, mirrored, positions
from .thinning import group, one_sided

DEFAULT_BUDGET = 40_000
MAX_BUDGET = 400_000
_KIND, _VERSION = "library", 1
_CROWDING = 0.5
_MAX_POOL = 1_000_000
"""Past this many frames, every other one is dropped before thinning, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class Library:
    originals: np.ndarray
    """(P / 2, B, 4) in half precision as in the file, so that results are the same before and after saving."""
    lengths: np.ndarray
    """(L,) the skeleton that all poses share."""

    @classmethod
    def with_mirror_images(cls, wxyz: np.ndarray, lengths: np.ndarray = MEAN_LENGTHS) -> Library:
        return cls(wxyz.astype(np.float16), lengths)

    @cached_property
    def wxyz(self) -> np.ndarray:
        """(P, B, 4) poses that face −Y. The second half mirrors the first."""
        wxyz = rotations.normalised(self.originals.astype(np.float32))
        return np.concatenate([wxyz, mirrored(wxyz)])

    def __len__(self) -> int:
        return 2 * len(self.originals)

    @cached_property
    def _points(self) -> np.ndarray:
        return positions(self.wxyz, LANDMARK_NAMES, self.lengths)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self._points.T)

    def columns(self, names: tuple[str, ...]) -> np.ndarray:
        """(3, N, P) `points` with the pose last, for arithmetic over the whole library."""
        return self._columns.take([LANDMARK_INDEX[name] for name in names], 1)

    def points(self, names: tuple[str, ...], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(..., N, 3) the named landmarks of these poses, from the pelvis."""
        return self._points[rows].take([LANDMARK_INDEX[name] for name in names], -2)


@dataclass(frozen=True)
class LibraryReport:
    clips: int
    frames: int
    poses: int
    skipped: list[str]


def build_library(motions: Iterable[Motion], budget: int = DEFAULT_BUDGET, progress: Progress | None = None) -> Library:
    """At most `budget` poses, mirror images included, that stand for all frames of the motions."""
    if not 2 <= budget <= MAX_BUDGET:
        raise InputError(f"a library's budget must be from 2 to {MAX_BUDGET} poses, not {budget}")
    pool: list[np.ndarray] = []
    stride, pooled, frames, total_lengths = 1, 0, 0, np.zeros(len(MEAN_LENGTHS))
    for motion in motions:
        frames += len(motion)
        total_lengths += motion.lengths.sum(0, dtype=float)
        pool.append(facing_front(motion.wxyz[::stride].astype(np.float32)))
        pooled += len(pool[-1])
        if pooled > _MAX_POOL:
            pool, pooled, stride = [poses[::2].copy() for poses in pool], pooled // 2, stride * 2
    if not frames:
        raise InputError("there are no poses to build a library from")
    wxyz = one_sided(np.concatenate(pool))
    kept = [rows[0] for rows in group(wxyz, budget // 2, _CROWDING, progress)]
    return Library.with_mirror_images(wxyz[kept], average_skeleton(total_lengths / frames))


def average_skeleton(lengths: np.ndarray) -> np.ndarray:
    """These proportions at an average adult's size, since motion capture comes in any unit."""
    lengths = lengths * ~IS_MARK
    return lengths * MEAN_LENGTHS.sum() / lengths.sum()


def build_library_file(
    folder: Path, output: Path, budget: int = DEFAULT_BUDGET, progress: Progress | None = None
) -> LibraryReport:
    """Build and save the library of a folder of motion capture. `progress` counts its files."""
    check_output(output, LIBRARY, find_clips(folder))
    skipped: list[str] = []
    frames: list[int] = []

    def motions() -> Iterator[Motion]:
        for clip in stream_clips(folder, skipped, progress):
            frames.append(len(clip.motion))
            yield clip.motion

    library = build_library(motions(), budget)
    save_library(output, library)
    return LibraryReport(len(frames), sum(frames), len(library), skipped)


def save_library(path: Path, library: Library) -> None:
    with guarded(path, LIBRARY):
        save_arrays(path, _KIND, _VERSION, {"wxyz": library.originals, "lengths": library.lengths, **stored.NAMES})


def load_library(path: Path) -> Library:
    arrays = load_arrays(path, _KIND, _VERSION)
    try:
        wxyz, lengths = (
            stored.stored_rotations(arrays["wxyz"], arrays),
            stored.stored_lengths(arrays["lengths"], arrays),
        )
    except (KeyError, ValueError):
        wxyz = lengths = np.empty(0)
    is_sound = (
        wxyz.dtype.kind == lengths.dtype.kind == "f"
        and wxyz.shape[1:] == (len(BONES), 4)
        and 0 < len(wxyz) <= MAX_BUDGET // 2
        and lengths.shape == MEAN_LENGTHS.shape
        and (np.abs(lengths) < 2).all()
        and lengths.sum() > 1
        and (np.abs(rotations.norm(wxyz.astype(np.float32)) - 1) < 0.01).all()
    )
    if not is_sound:
        raise InputError(f"{path}: this library is damaged; build it again")
    return Library.with_mirror_images(wxyz, lengths.astype(float))
