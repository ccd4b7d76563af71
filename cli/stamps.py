"""What each output of a batch was made from, so that a rerun does only what has changed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import worded
from ..core.io.landmarks.layouts import layout_files, layout_path
from ..core.io.sources import edits_for, source_files
from ..core.io.video_beside import video_beside
from ..core.storage import atomic_path
from .jobs import JobSettings, run_job
from .messages import version
from .options import as_flag

STAMP_FOLDER = ".pose-lift"


@dataclass(frozen=True)
class Stamp:
    made_from: str = ""
    """A digest of the input, its edits, the rate and size of a video beside it, and the recipe."""
    outputs: dict[str, str] = field(default_factory=dict)
    """A digest for each name."""
    notes: list[str] = field(default_factory=list)
    source: str = ""
    """The input's path, and in `content` its digest. Version 1 had neither, nor its own number."""
    content: str = ""
    version: int = 2


def _digest(paths: Iterable[Path], *texts: str) -> str:
    """Of the files' names and content. Times would miss a file that was put back, and count a copy as a change."""
    total = hashlib.sha256(ascii(texts).encode())
    for path in paths:
        with path.open("rb") as file:
            total.update(ascii(path.name).encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def recipe(settings: JobSettings, linked: Sequence[Path] = ()) -> str:
    """A digest of the options, the files that they name or that the rig links, and the version."""
    layout = settings.lift.read.layout
    layouts = [layout_path(layout)] if layout else list(layout_files().values())
    # Of a folder of edits, each input has its own file.
    files = [path for path in settings.files() if not (path == settings.lift.edits_file and path.is_dir())]
    return _digest([*source_files(*files), *layouts, *linked], repr(settings), version())


def stamp_path(output_dir: Path, output: Path) -> Path:
    return output_dir / STAMP_FOLDER / f"{output.relative_to(output_dir)}.stamp"


def _read_stamp(path: Path) -> Stamp:
    try:
        stored = json.loads(path.read_bytes())
        return Stamp(**stored | {"outputs": dict(stored["outputs"]), "notes": list(stored["notes"])})
    except (OSError, ValueError, LookupError, TypeError):
        return Stamp()


def make_output(
    source: Path, output: Path, stamp_file: Path, settings: JobSettings, shared_recipe: str, force: bool, reported: str
) -> dict[str, Any]:
    """Run one job unless its output is up to date. A copy is kept of any file that no batch made from this input.

    `reported` is the output's input according to the last report, for a stamp that does not name it.
    """
    views = [view.path for view in settings.lift.views if view.path]
    stamp, content = _read_stamp(stamp_file), _digest(source_files(source, *views))
    edits = filter(None, [edits_for(source, settings.lift.edits_file)])
    made_from = _digest(edits, content, shared_recipe, *(repr(video_beside(path)) for path in (source, *views)))
    is_same_input = (stamp.source or reported) == str(source) or stamp.content == content

    def as_left(path: Path) -> bool:
        return is_same_input and path.is_file() and stamp.outputs.get(path.name) == _digest([path])

    outputs = [output.parent / name for name in stamp.outputs]
    if not force and stamp.made_from == made_from and outputs and all(map(as_left, outputs)):
        return {"status": "skipped", "outputs": list(map(str, outputs)), "notes": stamp.notes}
    outputs, notes, copies = run_job(source, output, settings, needs_copy=lambda path: not as_left(path))
    notes = [worded(note, as_flag) for note in notes]
    stamp = Stamp(made_from, {path.name: _digest([path]) for path in outputs}, notes, str(source), content)
    with atomic_path(stamp_file) as scratch:
        scratch.write_text(json.dumps(asdict(stamp)))
    return {"status": "done", "outputs": list(map(str, outputs)), "notes": notes + copies}
