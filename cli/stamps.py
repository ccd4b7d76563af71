"""What each output of a batch was made from, so that a rerun does only what has changed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.errors import worded
from ..core.io.landmarks.layouts import layout_files, layout_path
from ..core.io.sources import source_files
from ..core.storage import atomic_path
from .jobs import Settings, run_job
from .messages import version
from .options import as_flag

STAMP_FOLDER = ".pose-lift"


def _digest(paths: Iterable[Path], *texts: str) -> str:
    """Of the files' names and content. Times would miss a file that was put back, and count a copy as a change."""
    total = hashlib.sha256(ascii(texts).encode())
    for path in paths:
        with path.open("rb") as file:
            total.update(ascii(path.name).encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def recipe(settings: Settings) -> str:
    """A digest of the options, the files that they name, and the version."""
    layout = settings.lift.read.layout
    layouts = [layout_path(layout)] if layout else list(layout_files().values())
    return _digest([*settings.files(), *layouts], repr(settings), version())


def stamp_path(output_dir: Path, output: Path) -> Path:
    return output_dir / STAMP_FOLDER / f"{output.relative_to(output_dir)}.stamp"


def _read_stamp(path: Path) -> dict[str, Any]:
    try:
        stamp = json.loads(path.read_bytes())
        return {"made_from": stamp["made_from"], "outputs": dict(stamp["outputs"]), "notes": list(stamp["notes"])}
    except (OSError, ValueError, LookupError, TypeError):
        return {"made_from": None, "outputs": {}, "notes": []}


def make_output(
    source: Path, output: Path, stamp_file: Path, settings: Settings, shared_recipe: str, force: bool
) -> dict[str, Any]:
    """Run one job unless its output is up to date. A file that the batch did not leave there is kept as a backup."""
    made_from = _digest(source_files(source), shared_recipe)
    stamp = _read_stamp(stamp_file)

    def as_left(path: Path) -> bool:
        return path.is_file() and stamp["outputs"].get(path.name) == _digest([path])

    outputs = [output.parent / name for name in stamp["outputs"]]
    if not force and stamp["made_from"] == made_from and outputs and all(map(as_left, outputs)):
        return {"status": "skipped", "outputs": list(map(str, outputs)), "notes": stamp["notes"]}

    outputs, job_notes, notes = run_job(source, output, settings, needs_copy=lambda path: not as_left(path))
    job_notes = [worded(note, as_flag) for note in job_notes]
    stamp = {"made_from": made_from, "outputs": {path.name: _digest([path]) for path in outputs}, "notes": job_notes}
    with atomic_path(stamp_file) as scratch:
        scratch.write_text(json.dumps(stamp))
    return {"status": "done", "outputs": list(map(str, outputs)), "notes": job_notes + notes}
