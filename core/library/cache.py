"""Results that take a while to make, kept on disk where the disk allows."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ..errors import InputError
from ..storage import cache_folder

Result = TypeVar("Result")


def cached(
    kind: str,
    source: bytes,
    make: Callable[[], Result],
    save: Callable[[Path, Result], None],
    load: Callable[[Path], Result],
) -> Result:
    """What `make` gives, which must depend on nothing but `kind` and `source`.

    A missing or damaged file is made again. Saving is atomic, so processes that race write the same whole file.
    """
    path = cache_folder() / f"{kind}-{hashlib.sha256(source).hexdigest()[:16]}.npz"
    with suppress(InputError):
        return load(path)
    result = make()
    with suppress(OSError, InputError):
        save(path, result)
    return result
