"""The video that a landmark file was made from, if it lies beside it under the same name."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .landmarks.series import VIDEO_SUFFIXES, WILDCARD
from .media import open_video

_ADDED_BY_TOOLS = re.compile(r"DLC_.*|[._-](json|keypoints|landmarks|openpose|poses?|analysis)$|^results_")


class Video(NamedTuple):
    name: str
    fps: float
    size: tuple[int, int]


def find_video(path: Path) -> Path | None:
    """`walk.mp4` for `walk.csv`, `walk.mp4.json`, `walk_keypoints.json` or the folder `walk_json`."""
    path = path.absolute()
    if WILDCARD in path.name:
        places = [path.with_name(path.name.partition(WILDCARD)[0].rstrip("._- ") or "_"), path.parent]
    else:
        places = [path if path.is_dir() else path.with_suffix("")]
    for place in places:
        for stem in dict.fromkeys((place.name, _ADDED_BY_TOOLS.sub("", place.name))):
            names = [stem] if stem.lower().endswith(VIDEO_SUFFIXES) else []
            names += [stem + cased for suffix in VIDEO_SUFFIXES for cased in (suffix, suffix.upper())]
            # A GIF of that name is more often a preview, at a rate of its own.
            if found := [name for name in names if name[-4:].lower() != ".gif" and (place.parent / name).is_file()]:
                return place.parent / found[0]
    return None


def video_beside(path: Path) -> Video | None:
    """None if there is none, or it cannot be read."""
    with suppress(InputError, OSError):
        if found := find_video(path):
            footage = open_video(found, last=1)
            height, width, _ = next(footage.frames())[1].shape
            return Video(found.name, footage.fps or 0, (width, height))
    return None
