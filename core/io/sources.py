"""The files behind a source, which may be a folder or a pattern."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from . import media
from .landmarks.containers import frame_files, is_pattern, landmark_files


def is_footage(path: Path) -> bool:
    """Whether a source is pictures or a video, and not landmarks."""
    return media.is_media(path) and not (path.is_dir() and landmark_files(path))


def clip_name(source: Path) -> str:
    """`walk` for `walk.csv`, the folder `walk` and the pattern `walk_*_keypoints.json`."""
    if not is_pattern(source) and source.is_dir():
        return source.absolute().name
    return re.sub(r"[-_. ]*\*([-_.]keypoints)?", "", source.stem) or "frames"


def edits_for(source: Path | None, given: Path | None) -> Path | None:
    """The edits file that was given or, of a folder of them, the one that has the source's name, if any."""
    if source and given and given.is_dir():
        own = given / f"{clip_name(source)}.json"
        return own if own.exists() and own.absolute() != source.absolute() else None
    return given


def source_files(*sources: Path | None) -> Iterator[Path]:
    """What lifting these sources reads."""
    for source in filter(None, sources):
        if is_pattern(source):
            yield from frame_files(source)[0]
        elif source.is_dir():
            frames = frame_files(source, stills=True)[0]
            yield from frames or [source / name for name in landmark_files(source)] or media.pictures_in(source)
        else:
            yield source
