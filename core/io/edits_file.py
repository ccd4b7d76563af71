"""The edits file: JSON with one object for each `Edit`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..body.edits import Back, Depth, Edit, Flip, Lean, MarkerAt, OnFloor, Pin, Straight, Swap, Touch
from ..errors import InputError
from ..storage import atomic_path
from .outputs import EDITS, guarded
from .text import naming, parse_json, read_text

VERSION = 1
MAX_EDITS, MAX_BYTES = 100_000, 2**24


def _name(value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected a name, got {json.dumps(value):.40}")
    return re.sub(r"[\s-]+", "_", value.strip().lower())


def _number(value: Any) -> float:
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        result = math.nan
    if isinstance(value, bool) or not math.isfinite(result):
        raise InputError(f"expected a number, got {json.dumps(value):.40}")
    return result


def _frame(value: Any) -> int:
    if not ((number := _number(value)).is_integer() and abs(number) < 2**53):
        raise InputError(f"a frame is a whole number, not {number:g}")
    return int(number)


def _list(count: int, each: Callable[[Any], Any] = _number) -> Callable[[Any], tuple[Any, ...]]:
    def read(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list) or len(value) != count:
            raise InputError(f"expected a list of {count}, got {json.dumps(value):.40}")
        return tuple(map(each, value))

    return read


_VALUES: dict[str, Callable[[Any], Any]] = {
    "frame": _frame,
    "frames": _list(2, _frame),
    "touch": _list(2, _name),
    **dict.fromkeys(("side", "normal"), _list(3)),
    **dict.fromkeys(("depth", "lean", "arch", "bend", "along"), _number),
}
_KINDS: dict[str, Callable[[Callable[..., Any]], tuple[type[Edit], tuple[Any, ...]]]] = {
    "marker": lambda take: (MarkerAt, (take("marker"), take("at", _list(2)))),
    "hide": lambda take: (MarkerAt, (take("hide"), None)),
    "swap": lambda take: (Swap, (take("swap"),)),
    "towards": lambda take: (Flip, (take("towards"), True)),
    "away": lambda take: (Flip, (take("away"), False)),
    "segment": lambda take: (Lean, (take("segment"), take("lean"))),
    "joint": lambda take: (Depth, (take("joint"), take("depth"))),
    "straight": lambda take: (Straight, (take("straight"),)),
    "arch": lambda take: (Back, (take("arch"), take("bend", default=0.0))),
    "touch": lambda take: (Touch, (*take("touch"), take("side", default=None), take("along", default=None))),
    "floor": lambda take: (OnFloor, (take("floor"), True)),
    "off_floor": lambda take: (OnFloor, (take("off_floor"), False)),
    "pin": lambda take: (Pin, (take("pin"), take("at", _list(3), None), take("normal", default=None))),
}
"""By the key that gives its kind: the class and its fields."""


def _edit(stored: Any) -> Edit:
    if not isinstance(stored, dict):
        raise InputError(f"expected an object, got {json.dumps(stored):.40}")
    left = {_name(key): value for key, value in stored.items()}
    if left.get("at", ()) is None and "marker" in left:
        left["hide"] = left.pop("marker")
    left = {key: value for key, value in left.items() if value is not None}

    def take(key: str, read: Callable[[Any], Any] | None = None, default: Any = ...) -> Any:
        if key in left:
            return (read or _VALUES.get(key, _name))(left.pop(key))
        if default is ...:
            raise InputError(f'"{key}" is missing')
        return default

    if len(kinds := [key for key in _KINDS if key in left]) != 1:
        raise InputError(f"it needs just one of {', '.join(_KINDS)}, and has {', '.join(left) or 'nothing':.80}")
    kind, values = _KINDS[kinds[0]](take)
    frames = (take("frame"),) * 2 if "frame" in left else take("frames", default=None)
    if left:
        raise InputError(f'"{next(iter(left)):.40}" does not belong in it')
    return kind(*values, frames=frames)


def _statement(edit: Edit) -> dict[str, Any]:
    match edit:
        case MarkerAt():
            return {"marker": edit.marker, "at": edit.at} if edit.at else {"hide": edit.marker}
        case Swap():
            return {"swap": edit.limbs}
        case Flip():
            return {"towards" if edit.towards else "away": edit.segment}
        case Lean():
            return {"segment": edit.segment, "lean": edit.degrees}
        case Depth():
            return {"joint": edit.joint, "depth": edit.depth}
        case Straight():
            return {"straight": edit.limb}
        case Back():
            return {"arch": edit.arch, "bend": edit.bend}
        case Touch():
            return {"touch": (edit.part, edit.other), "side": edit.side, "along": edit.along}
        case OnFloor():
            return {"floor" if edit.rests else "off_floor": edit.part}
        case Pin():
            return {"pin": edit.part, "at": edit.at, "normal": edit.normal}
    raise TypeError(edit)


def _line(edit: Edit) -> str:
    first, last = map(int, edit.frames) if edit.frames else (None, None)
    stored = ({"frame": first} if first == last else {"frames": (first, last)}) | _statement(edit)
    return json.dumps({key: value for key, value in stored.items() if value is not None}, default=float)


def to_text(edits: Iterable[Edit]) -> str:
    """One edit a line."""
    lines = ",".join(f"\n  {_line(edit)}" for edit in edits)
    return f'{{"version": {VERSION}, "edits": [{lines}\n]}}\n'


def from_text(text: str) -> tuple[Edit, ...]:
    """No text is no edits."""
    stored = parse_json(text or "[]")
    if isinstance(stored, dict):
        stored = {_name(key): value for key, value in stored.items()}
        if _number(stored.get("version", VERSION)) > VERSION:
            raise InputError(f"these edits have format version {stored['version']} and need a newer Pose Lift")
        stored = stored.get("edits")
    if not isinstance(stored, list):
        raise InputError('not an edits file: it has no list of "edits"')
    if len(stored) > MAX_EDITS:
        raise InputError(f"it has {len(stored):,} edits, over the limit of {MAX_EDITS:,}")
    edits = []
    for number, each in enumerate(stored, 1):
        try:
            edits.append(_edit(each))
        except InputError as error:
            raise InputError(f"edit {number}: {error}") from error
    return tuple(edits)


def read_edits(path: Path | str) -> tuple[Edit, ...]:
    with naming(path := Path(path)):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"an edits file may have at most {MAX_BYTES >> 20} MiB")
        return from_text(read_text(path))


def write_edits(path: Path | str, edits: Iterable[Edit]) -> None:
    with naming(path := Path(path)), guarded(path, EDITS), atomic_path(path) as scratch:
        scratch.write_text(to_text(edits), "utf-8")
