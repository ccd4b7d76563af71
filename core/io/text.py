"""Text files and the numbers in them, for every landmark reader."""

from __future__ import annotations

import io
import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MAX_FILE_BYTES = 2**30
MAX_ITEMS = 20_000_000
"""A table's lines, or the lists and objects of JSON: each takes far more memory than text."""

SHEET_ERRORS = ("#n/a", "#nv", "#n/d", "#value!", "#div/0!", "#num!", "#ref!", "#null!", "#name?")
"""What a spreadsheet writes in a cell that has no value."""
_MISSING = {
    *SHEET_ERRORS,
    "",
    "nan",
    "na",
    "n/a",
    "<na>",
    "null",
    "none",
    "nil",
    "missing",
    "undefined",
    "-",
    "--",
    "?",
}
_GROUPING = re.compile(r"(?<=\d)[ '’](?=\d{3}(\D|$))")
_TRUTH = {"true": 1.0, "false": 0.0}


@contextmanager
def naming(path: Path, *others: Path | None) -> Iterator[None]:
    """Turn what goes wrong with a file into an `InputError` that names it, or the file inside it.

    An error that names one of the `others` stays as it is.
    """
    try:
        yield
    except InputError as error:
        if str(error).startswith((str(path), *(str(other) for other in others if other))):
            raise
        raise InputError(f"{path}: " + str(error)) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: there is not enough memory for it") from error


def check_size(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"the file has {size >> 20} MiB, over the limit of {MAX_FILE_BYTES >> 20} MiB")


def read_text(path: Path) -> str:
    check_size(path)
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))  # UTF-8 or, as in Excel's "Unicode text", UTF-16
    text = path.read_text(encoding, errors="replace")
    if not text or text.isspace():
        raise InputError("the file is empty")
    if text.count("\0", 0, 200) > 2:
        raise InputError("not a text file")
    return text


def parse_json(text: str, or_lines: bool = False, first_line: int = 1) -> Any:
    """With `or_lines`, a document on each line gives the list of them."""
    if text.count("[") + text.count("{") > MAX_ITEMS:
        raise InputError(f"the JSON has more lists and objects than the limit of {MAX_ITEMS:,}")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if or_lines and error.msg == "Extra data" and error.lineno > 1 and "\n" not in text[: error.pos].strip():
            return [parse_json(line, False, place) for place, line in enumerate(io.StringIO(text), 1) if line.strip()]
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut off" if cut_off else f"{error.msg.lower()} at column {error.colno}"
        raise InputError(f"not valid JSON: line {first_line + error.lineno - 1}: {cause}") from error
    except RecursionError as error:
        raise InputError("the JSON is nested too deeply") from error
    except ValueError as error:
        raise InputError("the JSON holds a number with thousands of digits") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path))


def number(value: Any) -> float:
    """A cell or JSON value as a number; NaN for every spelling of "missing"."""
    try:
        return float(value)
    except (ValueError, TypeError, OverflowError):
        text = _GROUPING.sub("", unicodedata.normalize("NFKC", str(value)).strip().lower().replace("−", "-"))
    if text in _MISSING:
        return np.nan
    try:
        return _TRUTH[text] if text in _TRUTH else float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{value!r:.40} is not a number") from None


def numbers(values: Any) -> np.ndarray:
    """Nested lists of one shape as floats."""
    try:
        return np.array(values, float)
    except (ValueError, TypeError, OverflowError):
        pass
    try:
        cells = np.array(values, object)
    except ValueError as error:
        raise InputError("the points do not all have the same number of values") from error
    return np.array([number(cell) for cell in cells.ravel()]).reshape(cells.shape)
