"""Which of a batch's clips are views of one take."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import InputError
from .batch_plan import BatchPlan

TakeViews = dict[Path, tuple[Path, ...]]
"""A take's first source: its further ones."""


def _without(name: str, camera: str) -> str | None:
    """A name less a camera's and the separator beside that, or None if it is not a word of the name."""
    word = rf"(?<![^\W_]){re.escape(camera)}(?![^\W_])"
    found = re.search(rf"[-_. ]*{word}", name, re.IGNORECASE)
    return None if found is None else (name[: found.start()] + name[found.end() :]).lstrip("-_. ")


def _take_of(output: Path, output_dir: Path, cameras: Sequence[str]) -> tuple[Path, int]:
    """The output for the take that one view's output is of, and that view's place among the cameras."""
    parts = [*output.relative_to(output_dir).parts[:-1], output.stem]
    for number, camera in enumerate(cameras):
        if any(rest := [_without(part, camera) for part in parts]) or "" in rest:
            kept = [part if less is None else less for part, less in zip(parts, rest, strict=True)]
            *folders, name = list(filter(None, kept)) or [output_dir.name]
            return output_dir.joinpath(*folders, name + output.suffix), number
    return output, -1


def grouped(plan: BatchPlan, output_dir: Path, cameras: Sequence[str], by_folder: bool) -> tuple[BatchPlan, TakeViews]:
    """By the cameras' names, the first of which leads, or by folder. A clip that has no other view stays as it is."""
    takes: dict[tuple[Path, bool], list[tuple[int, Path]]] = {}
    for order, (source, output) in enumerate(plan.items()):
        if by_folder:
            folder = output.parent if output.parent != output_dir else output_dir / source.parent.name
            take, number = folder.with_name(folder.name + output.suffix), order
        else:
            take, number = _take_of(output, output_dir, cameras)
        takes.setdefault((take, number < 0), []).append((number, source))
    if cameras and all(is_alone for _, is_alone in takes):
        raise InputError(f"no input has one of the words {', '.join(cameras)} in its name or its folder's")
    joined, views = BatchPlan(), TakeViews()
    for (output, is_alone), members in takes.items():
        first, *further = (source for _, source in sorted(members))
        if is_alone or (by_folder and not further):
            joined |= {source: plan[source] for _, source in members}
        else:
            joined[first], views[first] = output, tuple(further)
    return joined, views
