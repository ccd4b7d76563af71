"""Paths as a .blend keeps them."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

VIEW_FILE = "pose_lift_view"
"""On a camera, the file that it stands for. Keying that again moves the camera, and adds no other."""


def as_stored(path: Path) -> str:
    """Relative to the .blend where Blender's own Open would make it so."""
    if bpy.data.filepath and bpy.context.preferences.filepaths.use_relative_paths:
        with suppress(ValueError):  # on another drive
            return bpy.path.relpath(str(path.absolute()))
    return str(path.absolute())


def file_of(data: Any) -> Path:
    """Of an image or a library. As in Blender, `..` does not follow a linked folder."""
    return Path(os.path.normpath(bpy.path.abspath(data.filepath, library=data.library)))
