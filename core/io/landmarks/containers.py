"""Opens any landmark file, or a folder with a file for each frame, with the reader that its content calls for."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...errors import InputError, listed, setting
from ..text import naming, parse_json, read_text
from .arrays import PICKLED, read_npy, read_npz
from .coco import is_coco, read_coco
from .cvat import is_cvat, read_cvat
from .detections import MAX_FRAMES, Collector, Detections, Picture, Points
from .json_files import JsonWalk, key_role
from .kinovea import is_kinovea, read_kinovea
from .label_studio import is_label_studio, read_label_studio
from .labelme import is_labelme, read_labelme
from .series import WILDCARD, find_series, natural_order
from .table_files import read_table
from .table_header import header_merit
from .trc import is_trc, read_trc
from .yolo import is_yolo, read_yolo

LANDMARK_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".npy", ".npz", ".xml", ".trc")
FRAME_SUFFIXES = (".json", ".txt", ".npy")
"""The kinds that tools write a file a frame."""

SHORTEST_CLIP = 5
_REFUSALS = {
    (".pkl", ".pickle", ".p", ".pt", ".pth"): PICKLED,
    (".h5", ".hdf5", ".slp", ".mat", ".xlsx", ".xls", ".parquet"): "this kind of file is not read; export it as CSV",
    (".bvh", ".c3d", ".amc", ".fbx", ".glb", ".blend"): "it holds 3D data; Pose Lift needs 2D landmarks",
}


def _as_table(document: Any) -> str | None:
    """Flat records, as pandas writes a table, in CSV."""
    if not isinstance(document, list) or not document or not all(isinstance(row, dict) for row in document):
        return None
    widest = max(document, key=len)
    merit = header_merit(list(widest))
    is_flat = not any(isinstance(value, list | dict) for value in widest.values())
    if not is_flat or not merit or (merit == 1 and "number" not in map(key_role, widest)):
        return None
    writer = csv.DictWriter(text := io.StringIO(), list(widest), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(document)
    return text.getvalue()


def _read_file(path: Path, collector: Collector) -> Detections | None:
    """Arrays and tables are returned whole; the rest goes to the collector."""
    suffix = path.suffix.lower()
    for suffixes, cause in _REFUSALS.items():
        if suffix in suffixes and path.exists():
            raise InputError(cause)
    if suffix in (".npy", ".npz"):
        return (read_npy if suffix == ".npy" else read_npz)(path, collector.counts)
    text = read_text(path)
    if is_trc(text):
        return read_trc(text)
    if suffix == ".xml":
        read_cvat(text, collector)
        return None
    if "json" in suffix or re.match(r"\s*[\[{]\s*[\[{\"]", text):
        document = parse_json(text, or_lines=True)
        from_label_studio = is_label_studio(document, text)
        del text
        if table := _as_table(document):
            return read_table(table, collector.counts)
        if is_coco(document):
            read_coco(document, collector)
        elif from_label_studio:
            read_label_studio(document, collector)
        elif is_labelme(document):
            read_labelme(document, collector)
        elif is_kinovea(document):
            read_kinovea(document, collector)
        else:
            JsonWalk(collector).visit(document, Picture())
        return None
    if suffix != ".csv" and is_yolo(text):
        read_yolo(text, collector)
        return None
    return read_table(text, collector.counts)


def _read_frame(path: Path, collector: Collector) -> None:
    before = len(collector.pictures)
    collector.known.clear()
    with naming(path):
        nobody = path.suffix.lower() == ".txt" and path.stat().st_size < 3  # YOLO's label for an empty picture
        if whole := None if nobody else _read_file(path, collector):
            pictures = [Picture(size=(width, height)) for width, height in whole.sizes[:2]]
            names = whole.facts.names
            for values, picture in zip(whole.values, whole.picture, strict=True):
                collector.add(pictures[min(picture, 1)], Points(values, names))
            collector.facts.scored |= whole.facts.scored
            collector.facts.has_depth |= whole.facts.has_depth
            collector.facts.axes, collector.facts.usual_layouts = whole.facts.axes, whole.facts.usual_layouts
        if len(collector.pictures) > before + 1:
            raise InputError("it holds several frames, so give it alone; `pose-lift batch` takes a folder of clips")
    if len(collector.pictures) == before:
        collector.register(Picture())
    collector.pictures[-1].label, collector.pictures[-1].number = path.name, None


def holds_one_picture(path: Path, counts: Collection[int]) -> bool:
    """Whether a file can be one frame of a clip. A broken one may, as far as anyone can tell."""
    collector = Collector(counts)
    try:
        _read_frame(path, collector)
    except InputError:
        return len(collector.pictures) < 2
    return True


def landmark_files(folder: Path, suffixes: tuple[str, ...] = LANDMARK_SUFFIXES) -> list[str]:
    """The names of the files directly in a folder, in natural order. Hidden ones are left out."""
    with os.scandir(folder) as entries:
        names = [each.name for each in entries if each.name.lower().endswith(suffixes) and each.is_file()]
    names = [name for name in names if not name.lower().endswith(".xml") or is_cvat(folder / name)]
    return sorted((name for name in names if not name.startswith(".") and name != "classes.txt"), key=natural_order)


def is_pattern(path: Path) -> bool:
    return WILDCARD in path.name and not os.path.exists(path)  # noqa: PTH110 (Path.exists raises on Windows)


def _long_series(names: list[str]) -> dict[str, dict[str, int]]:
    return {pattern: files for pattern, files in find_series(names).items() if len(files) >= SHORTEST_CLIP}


def main_series(names: list[str]) -> dict[str, int] | None:
    """The frames of the one clip that makes up a folder, a few stray files aside."""
    clips = list(_long_series(names).values())
    return clips[0] if len(clips) == 1 and len(clips[0]) >= 0.8 * len(names) else None


def frame_files(path: Path, stills: bool | None = None) -> tuple[list[Path], list[str]]:
    """The files that a folder or a pattern stands for, and the names of those that are passed over."""
    folder = path.parent if is_pattern(path) else path
    names = landmark_files(folder, FRAME_SUFFIXES)
    if folder != path:
        pattern = re.compile("[0-9]+".join(map(re.escape, path.name.split(WILDCARD, 3))))
        return [folder / name for name in names if pattern.fullmatch(name)], []
    if len(clips := _long_series(names)) > 1 and not stills:
        named = listed(list(clips), 4)
        raise InputError(
            f"it holds {len(clips)} clips ({named}); give FOLDER/PATTERN, or use `batch` or " + setting("stills")
        )
    chosen = main_series(names) or set(names)
    return [folder / name for name in names if name in chosen], [name for name in names if name not in chosen]


def read_container(path: Path, counts: Collection[int], stills: bool | None = None) -> Detections:
    """`counts` are the numbers of points that a person may have, which flat rows of numbers need."""
    collector = Collector(counts)
    if is_pattern(path) or path.is_dir():
        files, others = frame_files(path, stills)
        if len(files) > MAX_FRAMES:
            raise InputError(f"{len(files):,} files is over the limit of {MAX_FRAMES:,}")
        if not files and not is_pattern(path):
            files = [path / name for name in landmark_files(path)]
            if len(files) > 1:
                raise InputError(f"it holds {len(files)} tables; give one, or use `pose-lift batch`")
        if not files:
            raise InputError("there are no landmark files directly in it; `pose-lift batch` looks in sub-folders")
        if len(files) > 1:
            for file in files:
                _read_frame(file, collector)
            if others:
                collector.facts.notes.append(f"passed over, as no frames of the clip: {listed(others)}")
            return collector.finish()
        path = files[0]
    return _read_file(path, collector) or collector.finish()
