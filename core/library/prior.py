"""What a method knows about poses beyond the shipped models."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from .dictionary import Dictionary
    from .poses import Library

DEFAULT_ATOMS, MAX_ATOMS = 128, 400


@dataclass(frozen=True)
class Prior:
    library: Path | None = None
    """A file from `pose-lift library build`. None stands for the shipped models."""
    atoms: int = DEFAULT_ATOMS
    """The size of the dictionary of `sparse` and `jsl3d`."""

    def __post_init__(self) -> None:
        if not 1 <= self.atoms <= MAX_ATOMS:
            raise InputError(f"a dictionary has from 1 to {MAX_ATOMS} atoms, not {self.atoms}")

    def poses(self) -> Library:
        """The user's library or the default one. It stays in memory until its file changes."""
        if self.library is None:
            return _default_library()
        try:
            status = Path(self.library).stat()
        except OSError as error:
            raise InputError(f"{self.library}: {error.strerror}") from error
        return _user_library(Path(self.library).resolve(), status.st_mtime_ns, status.st_size)

    def dictionary(self) -> Dictionary:
        """The shipped dictionary, or one learned from `poses`, which takes a few seconds once and is then cached."""
        is_shipped = self.library is None and self.atoms == DEFAULT_ATOMS
        return _dictionary(None if is_shipped else self.poses(), self.atoms)


@lru_cache(maxsize=1)
def _dictionary(library: Library | None, atoms: int) -> Dictionary:
    from .cache import cached
    from .dictionary import DICTIONARY_FILE, learn_dictionary, load_dictionary, save_dictionary

    if library is None:
        return load_dictionary()
    # The shipped file stands for the release, whose way of learning may differ from an earlier one's.
    source = library.originals.tobytes() + library.lengths.tobytes() + DICTIONARY_FILE.read_bytes()
    return cached(
        f"dictionary-{atoms}", source, lambda: learn_dictionary(library, atoms), save_dictionary, load_dictionary
    )


@lru_cache(maxsize=1)
def _user_library(path: Path, *_stamp: int) -> Library:
    from .poses import load_library

    return load_library(path)


@lru_cache(maxsize=1)
def _default_library() -> Library:
    from .cache import cached
    from .mixture import MIXTURE_FILE, load_mixture
    from .poses import DEFAULT_BUDGET, Library, load_library, save_library

    def draw() -> Library:
        return Library.with_mirror_images(load_mixture().draw(DEFAULT_BUDGET // 2))

    return cached(f"library-{DEFAULT_BUDGET}", MIXTURE_FILE.read_bytes(), draw, save_library, load_library)
