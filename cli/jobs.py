"""One input made into one output: what `lift`, `key` and each file of `batch` do."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from .. import api
from ..core.errors import InputError
from ..core.progress import Progress
from .options import KEY_FORMATS


@dataclass(frozen=True)
class Settings:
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
        return [path for path in (self.rig, self.bone_map, self.lift.prior.library, self.picture) if path]


def _given(kind: Any, args: argparse.Namespace, **known: Any) -> Any:
    """Options of this kind from the flags of the same names; the rest keep their defaults."""
    flags = {field.name: getattr(args, field.name, None) for field in fields(kind)}
    return kind(**{name: value for name, value in (flags | known).items() if value is not None})


def settings_from(args: argparse.Namespace, use_open_file: bool = False) -> Settings:
    orders = dict.fromkeys(args.towards, 1.0) | dict.fromkeys(args.away, -1.0)
    if unknown := [name for name in orders if name not in api.SEGMENT_NAMES]:
        raise InputError(f"unknown segment {unknown[0]!r}; choose from {', '.join(api.SEGMENT_NAMES)}")
    hints = _given(api.Hints, args, depth_orders=orders)
    lift = api.LiftOptions(_given(api.ReadOptions, args), hints, _given(api.Prior, args), args.method, args.lens)
    keys = _given(api.KeyOptions, args)
    name, use_open_file = getattr(args, "name", None), use_open_file and not getattr(args, "rig", None)
    return _given(Settings, args, lift=lift, keys=keys, clip_name=name, use_open_file=use_open_file)


def is_keyed(output: Path) -> bool:
    return output.suffix.lower()[1:] in KEY_FORMATS


def check_files(source: Path, output: Path, settings: Settings) -> None:
    """Refuse, before any work, what could only fail or would destroy an input."""
    if output.is_dir():
        raise InputError(f"{output}: the output is a folder")
    for path in settings.files():
        if not path.exists():
            raise InputError(f"{path}: No such file or directory")
    for path in (source, *settings.files()):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"{output}: the output would replace an input; give it another name")


def run_job(
    source: Path,
    output: Path,
    settings: Settings,
    progress: Progress | None = None,
    before_writing: Callable[[Path], None] = lambda path: None,
) -> tuple[list[Path], list[str]]:
    """The files written, and the notes for the user."""
    check_files(source, output, settings)
    if settings.person == "all":
        people = api.lift_all(source, settings.lift, progress)
    else:
        people = [api.lift(source, settings.lift, settings.person, progress)]
    notes = list(dict.fromkeys(note for each in people for note in each.notes))
    if is_keyed(output):
        keys = replace(settings.keys or api.KeyOptions(), name=settings.clip_name or output.stem)
        before_writing(output)
        notes += api.key(
            people, output, settings.rig, keys, settings.bone_map, settings.armature, settings.use_open_file
        )
        return [output], notes
    outputs = [output, *(output.with_suffix(f".person{number}{output.suffix}") for number in range(2, len(people) + 1))]
    for path in outputs[1:]:
        check_files(source, path, settings)
    for each, path in zip(people, outputs, strict=True):
        before_writing(path)
        each.save(path, settings.picture)
    return outputs, notes
