"""What every command says: notes, errors and the version."""

import sys
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import worded
from .options import as_flag


def tell(about: Path, notes: Iterable[str]) -> None:
    for note in notes:
        print(f"{about}: {worded(note, as_flag)}", file=sys.stderr)


def one_line(error: BaseException) -> str:
    named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
    text = named or worded(str(error), as_flag)
    text = text or ("there is not enough memory" if isinstance(error, MemoryError) else "no cause was given")
    return "".join(character if character.isprintable() else " " for character in text)


def version() -> str:
    """From the extension's manifest, or else from the installed package."""
    import tomllib

    manifest = Path(__file__).parent.parent / "blender_manifest.toml"
    if manifest.is_file():
        return str(tomllib.loads(manifest.read_text("utf-8"))["version"])
    from importlib import metadata

    return metadata.version("pose-lift")
