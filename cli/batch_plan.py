"""Which clips a batch's inputs hold, and where each one's output goes."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..core.errors import InputError
from ..core.io import media
from ..core.io.landmarks.containers import FRAME_SUFFIXES, SHORTEST_CLIP, holds_one_picture, landmark_files, main_series
from ..core.io.landmarks.series import find_series, natural_order

REPORT_NAME = "pose-lift-report.json"
Plan = dict[Path, Path]
"""Source: output. A source is a file, a folder of frames or a pattern for some of a folder's files."""


def _stem(name: str) -> str:
    return re.sub(r"[-_. ]*\*([-_.]keypoints)?", "", Path(name).stem) or "frames"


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
            yield (folder, None) if whole else (folder / pattern, _stem(pattern))
    yield from ((folder / name, Path(name).stem) for name in names if name not in taken)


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
    ]
    # Pictures and videos that lie among landmark files are what those were made from.
    for folder, (source, name) in found or [(each, clip) for each, names in folders for clip in _footage(each, names)]:
        yield source, Path(Path(os.path.abspath(root)).name, folder.relative_to(root), name or "")  # noqa: PTH100


def plan_batch(inputs: Sequence[Path], output_dir: Path, suffix: str, counts: Collection[int]) -> Plan:
    """The contents of a single folder go straight into `output_dir`; several keep their own names."""
    plan: Plan = {}
    for given in dict.fromkeys(inputs):
        found = list(_search(given, output_dir, counts)) if given.is_dir() else [(given, Path(_stem(given.name)))]
        if not found:
            raise InputError(f"{given}: there are no landmark files, pictures or videos in it")
        for source, place in found:
            inner = place.parts[1:] if len(inputs) == 1 and len(place.parts) > 1 else place.parts
            plan.setdefault(source, output_dir.joinpath(*inner[:-1], f"{inner[-1]}.{suffix}"))
    return plan


def check_collisions(plan: Plan, others: Sequence[Path]) -> None:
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
