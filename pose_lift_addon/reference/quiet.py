"""Setting a reference's properties from code, without the solve that follows a user's change."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

_busy: list[bool] = []


def is_busy() -> bool:
    """True while properties are set by code, whose updates must not solve again."""
    return bool(_busy)


@contextmanager
def quietly() -> Iterator[None]:
    _busy.append(True)
    try:
        yield
    finally:
        _busy.pop()
