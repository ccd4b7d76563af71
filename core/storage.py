"""Where files live, and how they are written and read safely."""

from __future__ import annotations

import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError

PRESETS = Path(__file__).resolve().parent.parent / "presets"
MAX_ARCHIVE_BYTES = 2**30
MAKER = "Pose Lift"
"""How our outputs name their maker."""
SCRATCH_PREFIX = ".pose-lift-"


def cache_folder() -> Path:
    """The folder for files that can be made again. It may not exist, or not be writable."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("POSE_LIFT_CACHE") or user_cache_path("pose-lift", appauthor=False, opinion=False))


def check_writable(path: Path) -> None:
    """Renaming a new file over an old one would pay no heed to any of this."""
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{path}: the output is {'a folder' if path.is_dir() else 'a device or a pipe'}")
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path}: the file is read-only, so it is not replaced")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which replaces `path` only if the block ends well."""
    check_writable(path)
    target = path.resolve() if path.is_symlink() else path
    folder = target.parent / f"{SCRATCH_PREFIX}{os.urandom(4).hex()}"
    scratch = folder / path.name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir()  # on Windows, a file from a folder of `tempfile` could be read by its owner only
        yield scratch
        with suppress(OSError):  # there is no old file, or the disk has no permissions
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(folder), str(scratch)):
            error.filename = str(path)
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def blender_text(name: str) -> str:
    """A file's name as text that Blender takes. Bytes that are not UTF-8 become question marks."""
    return name.encode(errors="replace").decode()


def signed(maker: str) -> str:
    """Our name after that of the program that wrote a file before, by whose start importers tell its habits."""
    return maker if maker.endswith(MAKER) else f"{maker}; {MAKER}".removeprefix("; ")


def save_arrays(path: Path, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write an .npz archive that says what it is."""
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, kind=kind, version=version, **arrays)


def read_archive(path: Path, data: bytes | None = None) -> dict[str, np.ndarray]:
    """Every array of an .npz file, or of its `data`. Pickles, and archives that expand past the limit, are refused."""
    try:
        with zipfile.ZipFile(path if data is None else io.BytesIO(data)) as archive:
            expanded = sum(member.file_size for member in archive.infolist())
        if expanded > MAX_ARCHIVE_BYTES:
            raise ValueError(f"it expands to {expanded >> 20} MiB, over the limit of {MAX_ARCHIVE_BYTES >> 20} MiB")
        with np.load(path if data is None else io.BytesIO(data), allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays.files}
    except (OSError, ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: cannot be read as an .npz archive: {error}") from error


def load_arrays(path: Path, kind: str, version: int, data: bytes | None = None) -> dict[str, np.ndarray]:
    """Read what `save_arrays` wrote, if it is of this kind and no newer than `version`."""
    arrays = read_archive(path, data)
    stored = arrays.pop("version", np.array(""))
    if str(arrays.pop("kind", "")) != kind or stored.shape or stored.dtype.kind != "i":
        raise InputError(f"{path}: not a Pose Lift {kind}")
    if stored > version:
        raise InputError(f"{path}: this {kind} has format version {stored} and needs a newer Pose Lift")
    return arrays
