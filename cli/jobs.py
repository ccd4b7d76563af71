"""One input made into one output: what `lift`, `key` and each file of `batch` do."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Literal

from .. import api
from ..core.errors import InputError
from ..core.io.landmarks.containers import is_pattern
from ..core.io.outputs import RESULTS, check_output, guarded
from ..core.io.sources import source_files
from ..core.progress import Progress
from .options import KEY_FORMATS


@dataclass(frozen=True)
class JobSettings:
    lift: api.LiftOptions
    person: int | Literal["all"] = 1
    keys: api.KeyOptions | None = None
    clip_name: str | None = None
    rig: Path | None = None
    bone_map: Path | None = None
    armature: str | None = None
    use_open_file: bool = False
    picture: Path | None = None

    def files(self) -> list[Path]:
        """The files, besides the input, that the result depends on."""
        return list(_paths_in(self))


def _paths_in(value: Any) -> Iterator[Path]:
    """Found by their type, so that a new option's file is guarded and watched without a word more."""
    if isinstance(value, Path):
        yield value
    elif is_dataclass(value) or isinstance(value, tuple | list):
        for part in vars(value).values() if is_dataclass(value) else value:
            yield from _paths_in(part)


def _given(kind: Any, args: argparse.Namespace, **known: Any) -> Any:
    """Options of this kind from the flags of the same names; the rest keep their defaults."""
    flags = {field.name: getattr(args, field.name, None) for field in fields(kind)}
    return kind(**{name: value for name, value in (flags | known).items() if value is not None})


def settings_from(args: argparse.Namespace, use_open_file: bool = False) -> JobSettings:
    orders = dict.fromkeys(args.towards, 1.0) | dict.fromkeys(args.away, -1.0)
    hints = _given(api.Hints, args, depth_orders=orders)
    hints.check(1)  # once, and not for each file of a batch
    lift = api.LiftOptions(
        _given(api.ReadOptions, args), hints, _given(api.Prior, args), args.method, args.lens, args.edits_file
    )
    lift = replace(lift, views=tuple(api.View(**view) for view in args.views), calibration=args.calibration)
    keys = _given(api.KeyOptions, args)
    name, use_open_file = getattr(args, "name", None), use_open_file and not getattr(args, "rig", None)
    return _given(JobSettings, args, lift=lift, keys=keys, clip_name=name, use_open_file=use_open_file)


def is_keyed(output: Path) -> bool:
    return output.suffix.lower()[1:] in KEY_FORMATS


def run_job(
    source: Path,
    output: Path,
    settings: JobSettings,
    progress: Progress | None = None,
    needs_copy: Callable[[Path], bool] = lambda path: False,
) -> tuple[list[Path], list[str], list[str]]:
    """The files written, the notes on the input, and those on copies that were kept of earlier files."""
    for path in settings.files():
        if not (path.exists() or is_pattern(path)):
            raise InputError(f"{path}: No such file or directory")
    kind = RESULTS[output.suffix.lower()]
    check_output(output, kind, source_files(source, *settings.files()))  # before any work
    if settings.person == "all":
        people = api.lift_all(source, settings.lift, progress)
    else:
        people = [api.lift(source, settings.lift, settings.person, progress)]
    notes = list(dict.fromkeys(note for each in people for note in each.notes))
    further = range(0) if is_keyed(output) else range(2, len(people) + 1)
    outputs = [output, *(output.with_suffix(f".person{number}{output.suffix}") for number in further)]
    copies: list[str] = []
    with ExitStack() as guards:
        for path in outputs:
            inputs = source_files(source, *settings.files())
            copies += guards.enter_context(guarded(path, kind, inputs, needs_copy(path)))
        if is_keyed(output):
            keys = replace(settings.keys or api.KeyOptions(), name=settings.clip_name or output.stem)
            rig = settings.rig, keys, settings.bone_map, settings.armature, settings.use_open_file
            notes += [note for note in api.key(people, output, *rig) if note not in copies]
        else:
            for each, path in zip(people, outputs, strict=True):
                each.save(path, settings.picture)
    return outputs, notes, copies
