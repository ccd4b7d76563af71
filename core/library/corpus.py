"""A folder of motion capture, as clips on the canonical skeleton."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..body.motion import Motion
from ..errors import InputError
from ..progress import Progress


@dataclass(frozen=True)
class MocapClip:
    path: Path
    motion: Motion
    fps: float


@dataclass(frozen=True)
class Corpus:
    clips: list[MocapClip]
    skipped: list[str]
    """One line for each file that could not be used, with the cause."""


def find_clips(folder: Path) -> list[Path]:
    """The motion capture files in a folder and below it, in the order of their names."""
    from ..io.mocap.loading import MOCAP_SUFFIXES

    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    # macOS leaves a "._" twin beside each file on foreign disks.
    paths = [path for path in folder.rglob("*") if path.name.lower().endswith(MOCAP_SUFFIXES) and path.name[:2] != "._"]
    if not paths:
        raise InputError(f"{folder}: holds no motion capture ({', '.join(MOCAP_SUFFIXES)})")
    return sorted(paths)


def read_clip(path: Path) -> MocapClip:
    """One file, in single precision."""
    from ..io.mocap.loading import load_motion

    motion, fps = load_motion(path)
    lengths = np.broadcast_to(motion.lengths[:1].astype(np.float32), motion.lengths.shape)
    return MocapClip(path, Motion(motion.root.astype(np.float32), motion.wxyz.astype(np.float32), lengths), fps)


def stream_clips(folder: Path, skipped: list[str], progress: Progress | None = None) -> Iterator[MocapClip]:
    """The usable clips of a folder, one at a time. Each broken one adds a line to `skipped`."""
    paths, broken = find_clips(folder), 0
    for done, path in enumerate(paths, 1):
        try:
            yield read_clip(path)
        except (InputError, OSError) as error:
            skipped.append(str(error))
            broken += 1
        if progress:
            progress(done, len(paths))
    if broken == len(paths):
        raise InputError(f"{folder}: none of its clips can be read; {skipped[-1]}")


def read_corpus(folder: Path, progress: Progress | None = None) -> Corpus:
    """Every usable clip of a folder."""
    skipped: list[str] = []
    return Corpus(list(stream_clips(folder, skipped, progress)), skipped)
