"""The one error that users are meant to read, and how errors and notes name a setting.

    raise InputError("it holds several clips; split the file, or use " + setting("stills"))

Join with `+`, which keeps the setting. An f-string keeps only its wording for Python.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line and names the cause."""


class Message(str):
    """Text that names settings. As a string it words them as the Python API's fields."""

    parts: tuple[str | tuple[str, str], ...]
    """Plain text, and (setting, value)."""

    def __add__(self, other: str) -> Message:
        return _message(*_parts(self), *_parts(other))

    def __radd__(self, other: str) -> Message:
        return _message(*_parts(other), *_parts(self))

    def __str__(self) -> str:
        return self  # so that str(error) still knows its settings


def _parts(text: str) -> tuple[str | tuple[str, str], ...]:
    return text.parts if isinstance(text, Message) else (text,)


def _message(*parts: str | tuple[str, str]) -> Message:
    message = Message("".join(part if isinstance(part, str) else _as_field(*part) for part in parts))
    message.parts = parts
    return message


def _as_field(name: str, value: str) -> str:
    return f'`{name}="{value}"`' if value else f"`{name}`"


def setting(name: str, value: str = "") -> Message:
    """A setting by its name in the Python API, perhaps with the value to give it."""
    return _message((name, value))


def settings_in(text: str) -> set[str]:
    return {part[0] for part in _parts(text) if isinstance(part, tuple)}


def worded(text: str, word: Callable[[str, str], str]) -> str:
    """The text with each setting as an interface's `word(name, value)` calls it."""
    return "".join(part if isinstance(part, str) else word(*part) for part in _parts(text))


def capitalised(text: str) -> str:
    """As the start of a sentence, unless it starts with a file's name, whose case matters."""
    return text if re.match(r"\S*[./\\]\w", text) else text[:1].upper() + text[1:]


def listed(items: Sequence[object], most: int = 5) -> str:
    """The first few for a message, and how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
