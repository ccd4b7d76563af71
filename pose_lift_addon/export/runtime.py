"""Loading Blender as a Python module, with a plain message where that fails. Run it as a module to check."""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from ...core.errors import InputError

# What bpy links to on Linux: the library, and its package on Debian and Ubuntu.
SYSTEM_LIBRARIES = {
    "libX11.so.6": "libx11-6",
    "libXrender.so.1": "libxrender1",
    "libXxf86vm.so.1": "libxxf86vm1",
    "libXfixes.so.3": "libxfixes3",
    "libXi.so.6": "libxi6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libSM.so.6": "libsm6",
    "libGL.so.1": "libgl1",
    "libgomp.so.1": "libgomp1",
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def import_bpy() -> ModuleType:
    try:
        import bpy
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "bpy":
            raise InputError("this needs Blender's Python module: pip install bpy (on Python 3.11 or 3.13)") from error
        missing = [
            package for name, package in SYSTEM_LIBRARIES.items() if sys.platform == "linux" and not _loads(name)
        ]
        remedy = f"; on Debian or Ubuntu: sudo apt-get install {' '.join(missing)}" if missing else ""
        raise InputError(f"Blender's Python module cannot load ({error}){remedy}") from error
    return bpy


def leave(status: int) -> NoReturn:
    """End a process that has loaded the bpy module, which can crash or hang as the interpreter exits."""
    scratch = Path(sys.modules["bpy"].app.tempdir)
    if scratch.name.startswith("blender_"):  # without a folder of its own, Blender names the system's
        shutil.rmtree(scratch, ignore_errors=True)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # On Windows it still has the last word, about "not freed memory blocks".
    for number in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), number)
    os._exit(status)


if __name__ == "__main__":
    try:
        import_bpy()
    except InputError as problem:
        sys.exit(str(problem))
    leave(0)
