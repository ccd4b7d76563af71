"""Delimited text as spreadsheets and scripts write it: any separator, a title above, decimal commas."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ..text import MAX_ITEMS, SHEET_ERRORS, number
from .detections import MAX_VALUES

_SEPARATORS = ",;\t| "
_HEADER_LINES, _HEADER_CHARACTERS = 40, 500_000
_GROUPED = re.compile(r"(?<![\d.,])([1-9]\d?)\.(\d{3})(?![\d.,])")
_DECIMAL_POINT = re.compile(r"\s*-?\d+\.\d")
_THOUSANDS = re.compile(r"-?[1-9]\d?,\d{3}")


@dataclass(frozen=True)
class Table:
    head: list[list[str]]
    """The rows down to the header, which is the last."""
    body: str
    separator: str
    lines_above: int

    def columns(self, numeric: Sequence[int], textual: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """These columns of every row that has content: (R, n) floats with NaN for missing, and (R, t) strings."""
        if not self.body or self.body.isspace():
            raise InputError("there are no rows below the header")
        lines = self.body.count("\n")
        if lines > MAX_ITEMS or lines * len(self.head[-1]) > 3 * MAX_VALUES:
            raise InputError(f"the table is over the limit of {MAX_ITEMS:,} lines or {3 * MAX_VALUES:,} cells")
        try:
            return self._clean_columns(numeric, textual)
        except ValueError:
            return self._careful_columns(numeric, textual)

    def ungrouped(self) -> Table:
        """The table in which `1.015` is 1015, as it is where decimals have commas."""
        return replace(self, body=_GROUPED.sub(r"\1\2", self.body.replace(",", "\0")).replace("\0", ","))

    def _clean_columns(self, numeric: Sequence[int], textual: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """NumPy's parser, for a table in which nothing is amiss but empty cells."""
        body, mark = self.body.rstrip("\n") + "\n", self.separator
        if '"' in body or body.count(mark) != body.count("\n") * (len(self.head[-1]) - 1):
            raise ValueError("the rows need a closer look")
        for empty in (mark + mark, mark + mark, mark + "\n"):
            if empty in body:
                body = body.replace(empty, f"{empty[0]}nan{empty[1]}")
        lines = body.split("\n")
        if not any(map(str.isdigit, lines[0])):
            raise ValueError("the first row may hold units")
        values = np.loadtxt(lines, float, None, mark, usecols=numeric, ndmin=2)
        texts = [[line.split(mark, column + 1)[column] for line in lines if line] for column in textual]
        if any(line.startswith(mark) for line in lines) and np.isnan(values).all(1).any():
            raise ValueError("some rows may be bare separators")
        return values, np.array(texts, object).reshape(len(textual), len(values)).T

    def _rows(self) -> list[tuple[int, list[str]]]:
        titled = [place + 1 for place, title in enumerate(self.head[-1]) if title.strip()]
        width, rows = max(titled, default=len(self.head[-1])), []
        reader = _reader(self.body, self.separator)
        for cells in reader:
            filled = [place for place, cell in enumerate(cells) if cell and not cell.isspace()]
            if not filled or (cells[0].startswith(("#", "```")) and cells[0].strip().lower() not in SHEET_ERRORS):
                continue
            line = self.lines_above + reader.line_num
            if filled[-1] >= len(self.head[-1]) or (len(cells) < width and filled[-1] > 2):
                cause = "is the file cut off?" if len(cells) < width else "does a number hold the separator?"
                raise InputError(f"line {line} has {len(cells)} cells where the header has {width}: {cause}")
            rows.append((line, cells + [""] * (len(self.head[-1]) - len(cells))))
        return rows

    def _careful_columns(self, numeric: Sequence[int], textual: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        try:
            rows = self._rows()
        except csv.Error as error:
            raise InputError(f"not a table: {error}") from error
        if rows and not re.search(r"\d|nan|#", "".join(rows[0][1]), re.IGNORECASE):
            del rows[0]  # a row of units
        if not rows:
            raise InputError("there are no rows below the header")
        with_commas = [cells[column] for _, cells in rows for column in numeric if "," in cells[column]]
        plain = _plain_decimals(with_commas, any(_DECIMAL_POINT.match(rows[0][1][column]) for column in numeric))
        values = np.empty((len(rows), len(numeric)))
        for row, (line, cells) in enumerate(rows):
            for place, column in enumerate(numeric):
                try:
                    values[row, place] = number(plain(cells[column]))
                except InputError:
                    title = self.head[-1][column].strip()[:40] or column + 1
                    raise InputError(f"line {line}, column {title}: {cells[column]!r:.40} is not a number") from None
        texts = np.array([[cells[column] for column in textual] for _, cells in rows], object)
        return values, texts.reshape(len(rows), len(textual))


def _plain_decimals(with_commas: list[str], has_decimal_points: bool) -> Callable[[str], str]:
    """How to rewrite a cell with a decimal point and no grouping, judging by the cells that hold a comma."""
    if not with_commas:
        return str
    all_grouped = all(_THOUSANDS.fullmatch(cell.strip()) for cell in with_commas)
    if (all_grouped and has_decimal_points) or any(cell.rfind(".") > cell.rfind(",") for cell in with_commas):
        return lambda cell: re.sub(r"(?<=\d),(?=\d{3}(\D|$))", "", cell)
    if all_grouped:
        raise InputError(f"{with_commas[0]!r} could have a decimal or a thousands comma; save it without grouping")
    return lambda cell: re.sub(r"(?<=\d)[.\s](?=\d{3},)", "", _GROUPED.sub(r"\1\2", cell)).replace(",", ".")


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text.replace("\0", "")), delimiter=separator, skipinitialspace=True)


def find_table(text: str, merit: Callable[[list[str]], int]) -> Table | None:
    """The table under the early row that, with some separator, has most merit as a header. None if none has any."""
    lines = text[:_HEADER_CHARACTERS].split("\n", _HEADER_LINES)[:_HEADER_LINES]
    best, found = 0, None
    for separator in _SEPARATORS:
        try:
            rows = [next(_reader(line if separator in line else "\n", separator)) for line in lines]
        except csv.Error:
            continue
        for place, row in enumerate(rows):
            # Rows of numbers name nothing, and judging them would take longer than reading a small file.
            if (score := merit(row) if "x" in lines[place].lower() else 0) > best:
                best, found = score, (rows[: place + 1], separator)
    if found is None:
        return None
    head, separator = found
    return Table(head, text[sum(len(line) + 1 for line in lines[: len(head)]) :], separator, len(head))


def headerless_table(text: str) -> tuple[np.ndarray, bool] | None:
    """The numbers of a table with no header, and whether up to two columns of names come before them."""
    first = text[:_HEADER_CHARACTERS].lstrip().partition("\n")[0]
    separator = next((mark for mark in ";\t, " if mark in first), "")
    cells = first.strip().split(separator if separator.strip() else None)
    words = [
        place for place, cell in enumerate(cells) if not re.fullmatch(r"[-+.,\s\de]*|nan|#n/a", cell, re.IGNORECASE)
    ]
    start = words[-1] + 1 if words else 0
    if not separator or start > 2 or len(cells) - start < (20 if start else 2):
        return None
    return Table([[""] * len(cells)], text, separator, 0).columns(range(start, len(cells)), ())[0], start > 0
