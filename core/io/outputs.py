"""The guard on every file that a command writes, so that none costs the user an input or other work."""

from __future__ import annotations

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..body.vocabulary import JOINT_NAMES
from ..errors import InputError
from ..rigs.mannequin import RIG_NAMES
from ..storage import MAKER, atomic_path, check_writable


class Kind(NamedTuple):
    name: str
    suffix: str
    start: bytes
    """A pattern for how such a file begins."""
    mark: bytes = b""
    """For a kind that other programs write too, a pattern found near an end of a file that was last written by us."""


_JOINT_COLUMNS = "".join(rf"\W+{name}_{axis}" for name in JOINT_NAMES for axis in "xyz").encode()

_MAKER = MAKER.encode()
PREVIEW_MARK = f"{MAKER} preview"
_OWN_ROOT = rb"ROOT \w+\s+\{\s+OFFSET( 0\.0000){3}\s+CHANNELS 6( \w+){6}\s+JOINT " + RIG_NAMES[1].encode()

# A .blend is plain, or packed with Zstandard or gzip.
BLEND = Kind("a Blender file", ".blend", rb"BLENDER|\x28\xb5\x2f\xfd|\x1f\x8b", _MAKER + rb"\Z")
GLB = Kind("a glTF file", ".glb", rb"glTF", rb'"generator":"[^"]*' + _MAKER + b'"')
FBX = Kind("an FBX file", ".fbx", rb"Kaydara FBX|; FBX", rb"(?s)\x07CreatorS.{4}[ -~]*" + _MAKER)
BVH = Kind("a BVH clip", ".bvh", rb"\W*HIERARCHY", _OWN_ROOT)
PREVIEW = Kind("a preview", ".png", rb"\x89PNG.{,80}" + PREVIEW_MARK.encode())
JOINTS = Kind("a table of 3D joints", ".csv", rb"\W*frame" + _JOINT_COLUMNS)
LANDMARKS = Kind("a landmarks CSV", ".csv", rb"\W*frame\W+(person\W+)?\w+_x\W+\w+_y\W+\w+_confidence")
REPORT = Kind("a batch's report", ".json", rb'\W*version\W+\d+\W+pose_lift"')
BONE_MAP = Kind("a bone map", ".json", rb'\W*\{[^{\[]*"bones"\s*:\s*\{')
EDITS = Kind("an edits file", ".json", rb'(?i)\W*\{[^{\[]*"edits"\s*:\s*\[')
LIBRARY = Kind("a pose library", ".npz", rb"PK\x03\x04.{26}kind\.npy")
RESULTS = {kind.suffix: kind for kind in (BLEND, GLB, FBX, BVH, PREVIEW, JOINTS)}
"""What a solution is written as, by the output's suffix."""

_KINDS = (
    *RESULTS.values(),
    LANDMARKS,
    REPORT,
    BONE_MAP,
    EDITS,
    LIBRARY,
    Kind("a picture", "", rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\x00|MM\x00\*|RIFF....WEBP"),
    Kind("a picture or a video", "", rb"....ftyp|RIFF|\x1a\x45\xdf\xa3"),
    Kind("an archive or an array", "", rb"PK\x03\x04|\x93NUMPY"),
    Kind("other JSON or XML data", "", rb"(\xef\xbb\xbf)?\s*[\[{<]"),
    Kind("another table or text", "", rb"(\xff\xfe.*|[^\x00]*)[,;\t]"),
)
_START_BYTES = 4096


def kind_of(path: Path) -> Kind | None:
    """What a file holds, by its content. None if that cannot be told."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    return next((kind for kind in _KINDS if re.match(kind.start, start, re.DOTALL)), None)


def _is_own(path: Path, kind: Kind) -> bool:
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
        file.seek(-min(len(start), len(_MAKER)), os.SEEK_END)
        return kind_of(path) == kind and bool(re.search(kind.mark, start + file.read()))


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def check_output(path: Path, kind: Kind, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse to replace an input, a read-only file or a file of another kind."""
    if not path.exists():
        return
    if any(each and each.exists() and path.samefile(each) for each in inputs) and not path.is_dir():
        raise InputError(f"{path}: the output would replace an input; give it another name")
    check_writable(path)
    if not _has_content(path) or (found := kind_of(path)) == kind:
        return
    if found or path.suffix.lower() != kind.suffix:
        what = f"{found.name}, " if found else ""
        raise InputError(f"{path}: this is {what}not {kind.name}, so it is not replaced; give the output another name")


@contextmanager
def guarded(path: Path, kind: Kind, inputs: Iterable[Path | None] = (), keep: bool = False) -> Iterator[list[str]]:
    """Around the writing of a file. Yields notes for the user.

    With `keep`, or if another program may have written the old file, it is copied to NAME.1.bak first.
    """
    check_output(path, kind, inputs)
    if not _has_content(path) or (_is_own(path, kind) and not keep):
        yield []
        return
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    backup = next(name for name in names if not name.exists() or filecmp.cmp(name, path, shallow=False))
    if is_new := not backup.exists():
        with atomic_path(backup) as scratch:
            shutil.copyfile(path, scratch)
    try:
        yield [f"the earlier {path.name} is kept as {backup.name}"]
    except BaseException:
        if is_new and path.is_file() and filecmp.cmp(backup, path, shallow=False):
            backup.unlink()
        raise
