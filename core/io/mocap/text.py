"""The text of a motion capture file, plain or gzipped."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path

from ...errors import InputError

MAX_MOCAP_BYTES = 2**28
MAX_BONE_POSES = 10_000_000
"""Frames times joints: each takes a 4 × 4 matrix."""


def read_mocap_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_MOCAP_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if len(content) > MAX_MOCAP_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_MOCAP_BYTES >> 20} MiB of text")
    return content.decode("utf-8-sig", "replace")


def check_size(frames: int, joints: int) -> None:
    if frames * joints > MAX_BONE_POSES:
        raise ValueError(f"{frames} frames of {joints} joints are over the limit of {MAX_BONE_POSES:,} joint poses")
