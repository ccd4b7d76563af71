"""Lets clips and cameras follow their files when a project is moved. Blender remaps only paths of its own."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .paths import VIEW_FILE

VERSION = 1
_PLACES = "pose_lift_places"
"""On a scene, as JSON: for each file that it names, the way there from the folder in which it was saved."""


def _named_files(scene: bpy.types.Scene) -> Iterator[tuple[str, str, Callable[[str], None]]]:
    """Each file, the text that follows it in its property, and the property's setter."""
    for reference in scene.pose_lift.references:
        file, bar, person = reference.clip.source.rpartition("|")
        if file:
            yield file, bar + person, partial(setattr, reference.clip, "source")
    for obj in scene.objects:
        if VIEW_FILE in obj and not obj.library:
            yield obj[VIEW_FILE], "", partial(obj.__setitem__, VIEW_FILE)


@persistent
def _note_places(target: str, *_: Any) -> None:
    folder = Path(target).parent.resolve()
    for scene in (each for each in bpy.data.scenes if not each.library):
        places = {}
        for file in (file for file, *_ in _named_files(scene) if Path(file).is_absolute()):
            with suppress(ValueError):  # on another drive
                places[file] = Path(os.path.relpath(file, folder)).as_posix()
        if places or _PLACES in scene:
            scene[_PLACES] = json.dumps({"version": VERSION, "places": places})


@persistent
def _follow_places(*_: Any) -> None:
    """A file that did not come along is still expected where it was."""
    for scene in (each for each in bpy.data.scenes if _PLACES in each and not each.library):
        from ..core.io.landmarks.containers import is_pattern
        from ..core.storage import blender_text

        folder, stored = Path(bpy.data.filepath).parent.resolve(), json.loads(scene[_PLACES])
        places = stored["places"] if stored.get("version") == VERSION else {}
        for file, rest, write in (each for each in _named_files(scene) if each[0] in places):
            moved = Path(os.path.normpath(folder / places[file]))
            with suppress(OSError):
                moved = moved.parent.resolve(True) / moved.name if is_pattern(moved) else moved.resolve(True)
                write(blender_text(str(moved)) + rest)


HANDLERS = {"save_pre": _note_places, "load_post": _follow_places}
