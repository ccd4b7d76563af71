"""Which clips a batch's inputs hold, and where each one's output goes."""

from __future__ import annotations

import glob
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..core.errors import InputError
from ..core.io import media
from ..core.io.landmarks.containers import (
    FRAME_SUFFIXES,
    LANDMARK_SUFFIXES,
    SHORTEST_CLIP,
    frame_files,
    holds_one_picture,
    is_pattern,
    landmark_files,
    main_series,
)
from ..core.io.landmarks.layouts import known_layouts, layout_path, read_layout
from ..core.io.landmarks.series import find_series, natural_order
from ..core.io.outputs import BONE_MAP, EDITS, kind_of
from ..core.io.sources import clip_name, source_files

REPORT_NAME = "pose-lift-report.json"
_MOSTLY = 0.8
BatchPlan = dict[Path, Path]
"""Source: output. A source is a file, a folder of frames or a pattern for some of a folder's files."""


def _clips(folder: Path, names: list[str], counts: Collection[int]) -> Iterator[tuple[Path, str | None]]:
    """The landmark clips directly in a folder, each with its output's name, or None for the folder's own."""
    frames, taken = [name for name in names if name.lower().endswith(FRAME_SUFFIXES)], set()
    for pattern, members in find_series(frames).items():
        files = list(members)
        numbered_as_frames = len(files) > 1 and re.search("0[0-9]{3}", files[0])
        probes = dict.fromkeys((files[0], files[len(files) // 2], files[-1]))
        if (len(files) >= SHORTEST_CLIP or numbered_as_frames) and all(
            holds_one_picture(folder / name, counts) for name in probes
        ):
            whole = len(files) == len(frames) or main_series(frames) == members
            taken.update(frames if whole else files)
            yield (folder, None) if whole else (folder / pattern, clip_name(folder / pattern))
    yield from ((folder / name, Path(name).stem) for name in names if name not in taken)


def _accompanies(path: Path) -> bool:
    """Whether it is an edits file or a bone map, which users keep beside their clips."""
    return os.access(path, os.R_OK) and path.is_file() and kind_of(path) in (EDITS, BONE_MAP)


def _footage(folder: Path, names: list[str]) -> Iterator[tuple[Path, str | None]]:
    yield from ((folder / name, Path(name).stem) for name in names if media.is_video(folder / name))
    if media.pictures_in(folder):
        yield folder, None


def _folders(root: Path, output_dir: Path) -> Iterator[tuple[Path, list[str]]]:
    def refuse(error: OSError) -> None:
        raise error

    visited = {output_dir.resolve(), root.resolve()}
    for place, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = {name: Path(place, name).resolve() for name in sorted(folders, key=natural_order)}
        folders[:] = [name for name, path in real.items() if path not in visited and not name.startswith(".")]
        visited.update(real.values())
        yield Path(place), sorted((name for name in names if not name.startswith(".")), key=natural_order)


def _search(root: Path, output_dir: Path, counts: Collection[int]) -> Iterator[tuple[Path, Path]]:
    """Sources under a folder, each with its output's path from the root's parent, less the suffix."""
    folders = list(_folders(root, output_dir))
    found = [
        (folder, clip)
        for folder, _ in folders
        for clip in _clips(folder, [name for name in landmark_files(folder) if name != REPORT_NAME], counts)
        if not _accompanies(clip[0])
    ]
    # Pictures and videos that lie among landmark files are what those were made from.
    for folder, (source, name) in found or [(each, clip) for each, names in folders for clip in _footage(each, names)]:
        yield source, Path(Path(os.path.abspath(root)).name, folder.relative_to(root), name or "")  # noqa: PTH100


def point_counts(layout: str | None) -> set[int]:
    return {len(each) for each in ([read_layout(layout_path(layout))] if layout else known_layouts())}


def expanded(given: Path, layout: str | None = None) -> list[Path]:
    """What a wildcard matches, as Windows' shells leave that to the program. A pattern for a clip's frames stays."""
    if os.path.lexists(given) or not any(sign in str(given) for sign in "*?"):
        return [given]
    pattern = str(given).replace("[", "[[]")
    matches = sorted(glob.glob(pattern), key=natural_order)  # noqa: PTH207 (like a shell, it leaves hidden files out)
    frames = frame_files(given)[0] if is_pattern(given) and os.path.isdir(given.parent) else []  # noqa: PTH112
    is_clip = frames and holds_one_picture(frames[0], point_counts(layout))
    # A stray file beside the frames, such as meta.json, does not make each frame a clip.
    return [given] if is_clip and len(frames) >= _MOSTLY * len(matches) else [*map(Path, matches)] or [given]


def plan_batch(inputs: Sequence[Path], output_dir: Path, suffix: str, counts: Collection[int]) -> BatchPlan:
    """The contents of a single folder go straight into `output_dir`; several keep their own names."""
    plan: BatchPlan = {}
    for given in dict.fromkeys(inputs):
        found = list(_search(given, output_dir, counts)) if given.is_dir() else [(given, Path(clip_name(given)))]
        if not found:
            raise InputError(f"{given}: there are no landmark files, pictures or videos in it")
        for source, place in found:
            inner = place.parts[1:] if len(inputs) == 1 and len(place.parts) > 1 else place.parts
            plan.setdefault(source, output_dir.joinpath(*inner[:-1], f"{inner[-1]}.{suffix}"))
    return plan


def passed_over(inputs: Sequence[Path], output_dir: Path, plan: BatchPlan) -> dict[Path, str]:
    """The files under the input folders that no job reads, each with the reason."""

    def reason(path: Path) -> str:
        if media.is_media(path):
            return "pictures and videos that lie among landmark files are taken only when named"
        if _accompanies(path):
            return "an edits file or a bone map is no clip"
        if path.suffix.lower() in LANDMARK_SUFFIXES:
            return "not among the frames of the folder's clip"
        return "not a kind of file that is read"

    taken = set(source_files(*plan))
    folders = (found for given in inputs if os.path.isdir(given) for found in _folders(given, output_dir))  # noqa: PTH112
    files = (folder / name for folder, names in folders for name in names if name != REPORT_NAME)
    return {path: reason(path) for path in files if path not in taken}


def check_collisions(plan: BatchPlan, others: Sequence[Path]) -> None:
    """Names that differ only in case or in how accents are stored collide too, as they do on Windows and macOS."""

    def folded(path: Path) -> str:
        return unicodedata.normalize("NFC", str(path.resolve())).casefold()

    inputs, claimed = {folded(path): path for path in (*plan, *others)}, dict[str, Path]()
    for source, output in plan.items():
        if (name := folded(output)) in inputs:
            raise InputError(f"{source}: its output would replace {inputs[name]}; choose another --output-dir")
        if (first := claimed.setdefault(name, source)) != source:
            raise InputError(
                f"{first} and {source} would both become {output}; rename one, or give their parent folder"
            )
