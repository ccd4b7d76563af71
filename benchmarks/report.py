"""Timing, and tables as Markdown and as plots."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np

from ..core.storage import atomic_path

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the seconds of CPU that it took."""
    start = time.process_time()
    return work(), time.process_time() - start


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _cell(value: float | None) -> str:
    if value is None or not np.isfinite(value):
        return ""
    return f"{value:.{3 if 0 < abs(value) < 2 else 1 if abs(value) < 100 else 0}f}"


@dataclass(frozen=True)
class ResultTable:
    title: str
    note: str
    corner: str
    """What the columns are."""
    columns: Sequence[object]
    rows: dict[str, Sequence[float | None]]
    plot: Literal["lines", "bars", None] = None
    plotted: str = ""
    """Only the rows whose names contain this are drawn, and it labels the axis."""

    def markdown(self) -> str:
        lines = [[self.corner, *map(str, self.columns)], ["---", *["--:"] * len(self.columns)]]
        lines += [[name, *map(_cell, values)] for name, values in self.rows.items()]
        return "\n".join([f"### {self.title}\n\n{self.note}\n", *(f"| {' | '.join(line)} |" for line in lines)])


def draw(tables: Sequence[ResultTable], path: Path) -> None:
    """One picture with a panel for each table that asks for a plot."""
    from matplotlib.figure import Figure

    tables = [table for table in tables if table.plot]
    rows = -(-len(tables) // 3)
    figure = Figure((13, 3.3 * rows), dpi=80, layout="constrained")
    for index, table in enumerate(tables, 1):
        axes, places = figure.add_subplot(rows, 3, index), np.arange(len(table.columns))
        series = {name: np.array(values, float) for name, values in table.rows.items() if table.plotted in name}
        for order, (name, values) in enumerate(series.items()):
            label, width = name.replace(table.plotted, "").strip(", "), 0.8 / len(series)
            if table.plot == "bars":
                axes.bar(places - 0.4 + (order + 0.5) * width, values, width, label=label)
            else:
                axes.plot(places, values, "o--" if "published" in name else "o-", label=label, markersize=4)
        labels = [str(column) for column in table.columns]
        axes.set_xticks(places, labels, fontsize=8, rotation=90 * (len(labels) * max(map(len, labels)) > 55))
        axes.set(title=table.title, xlabel=table.corner, ylabel=table.plotted)
        axes.spines[["top", "right"]].set_visible(False)
        if len(series) > 1:
            axes.margins(y=0.25 * (table.plot == "bars") + 0.05)
            axes.legend(fontsize=7, frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, metadata={"Software": None})
