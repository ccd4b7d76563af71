"""Loading libraries on Windows, inside Blender.

A process has only one C++ runtime, and LiteRT crashes on the one that Blender 4.2 to 5.0 load.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

REMEDY = "install the latest Microsoft Visual C++ Redistributable (x64), from Microsoft"
_LIBRARY = "msvcp140.dll"
_OLDEST_USABLE = (14, 40)
"""The release that changed how a mutex is made. Code from its compiler crashes on older ones."""
_VERSION_MARK = b"\xbd\x04\xef\xfe\x00\x00\x01\x00"  # how a VS_FIXEDFILEINFO begins


def file_version(library: Path) -> tuple[int, int]:
    """(0, 0) for a file that is missing or names none."""
    with suppress(OSError, struct.error):
        minor, major = struct.unpack_from("<HH", library.read_bytes().partition(_VERSION_MARK)[2])
        return major, minor
    return 0, 0


def _loaded() -> Path | None:
    if sys.platform != "win32":
        return None
    kernel, name = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(32_768)
    kernel.GetModuleHandleW.restype = ctypes.c_void_p
    if handle := kernel.GetModuleHandleW(_LIBRARY):
        kernel.GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name))
    return Path(name.value) if handle else None


def load_newest_runtime() -> None:
    """Unless one is loaded. Left alone, Windows takes the first that it finds, however old."""
    if sys.platform == "win32" and not _loaded():
        python = Path(sys.base_prefix)
        folders = (Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32"), python, python / "Library" / "bin")
        with suppress(OSError):
            ctypes.CDLL(str(max((folder / _LIBRARY for folder in folders), key=file_version)))


def runtime_is_too_old() -> bool:
    """Whether LiteRT would crash this process. Always False on other systems."""
    load_newest_runtime()
    library = _loaded()
    return library is not None and (0, 0) < file_version(library) < _OLDEST_USABLE  # Wine's own names no version


def find_stray_libraries(package: str) -> None:
    """Blender 4.2 leaves the DLLs of a wheel's `.data` folder there, where the package does not look."""
    if sys.platform == "win32" and (spec := find_spec(package)) and spec.origin:
        for folder in Path(spec.origin).parent.parent.glob(f"{package}-*.data/platlib"):
            os.add_dll_directory(str(folder))
