"""Where files live, and how they are written and read safely."""

from __future__ import annotations

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError

PRESETS = Path(__file__).resolve().parent.parent / "presets"
MAX_ARCHIVE_BYTES = 2**30


def cache_folder() -> Path:
    """The folder for files that can be made again. It may not exist, or not be writable."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("POSE_LIFT_CACHE") or user_cache_path("pose-lift", appauthor=False, opinion=False))


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".pose-lift-", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)


def save_arrays(path: Path, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write an .npz archive that says what it is."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, kind=kind, version=version, **arrays)


def read_archive(path: Path) -> dict[str, np.ndarray]:
    """Every array of an .npz file. Pickled objects and archives that expand past the limit are refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            expanded = sum(member.file_size for member in archive.infolist())
        if expanded > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it expands to {expanded >> 20} MiB, over the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays.files}
    except (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as an .npz archive: {error}") from error


def load_arrays(path: Path, kind: str, version: int) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote, if it is of this kind and no newer than `version`."""
    arrays = read_archive(path)
    stored = arrays.pop("version", np.array(""))
    if str(arrays.pop("kind", "")) != kind or stored.shape or stored.dtype.kind != "i":
        raise InputError(f"{path}: not a Pose Lift {kind}")
    if stored > version:
        raise InputError(f"{path}: this {kind} has format version {stored} and needs a newer Pose Lift")
    return arrays
