"""The progress bar of every command."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..core.progress import Progress


@contextmanager
def progress_bar(doing: str, unit: str) -> Iterator[Progress]:
    """A callback `(done, total)` that draws a bar on a terminal, once the job has taken half a second."""
    bar: Any = None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                from tqdm import tqdm

                tqdm.monitor_interval = 0  # no thread, since this process may be Blender
                bar = stack.enter_context(tqdm(desc=doing, total=total, unit=f" {unit}", delay=0.5, leave=False))
            bar.total = total
            bar.update(done - bar.n)

        yield advance if sys.stderr.isatty() else lambda done, total: None
