"""Work on several cores, for code that lets go of Python's lock. Results come in order, as from `map`."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .body.frames import chunks

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS_VARIABLE = "POSE_LIFT_THREADS"
_NAME = "pose-lift-worker"
_SOLVERS = 4
"""More threads than this would mostly wait for Python's lock."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_blender() -> bool:
    # Only pip's package under the bpy module, whose binary_path is empty, is a script that owns its process.
    bpy = sys.modules.get("bpy")
    return bool(bpy and (__name__.startswith("bl_ext.") or bpy.app.binary_path))


def _wanted_threads() -> int:
    chosen = os.environ.get(THREADS_VARIABLE, "")
    return max(int(chosen), 1) if chosen.isdecimal() else usable_cores()


def usable_threads() -> int:
    """1 in Blender's own process, which does not support threads, and in a thread that `mapped` has started."""
    return 1 if _in_blender() or threading.current_thread().name.startswith(_NAME) else _wanted_threads()


def child_has_more_threads() -> bool:
    return _in_blender() and _wanted_threads() > 1


def mapped(function: Callable[[Item], Result], items: Iterable[Item], most: int = 8) -> Iterator[Result]:
    """On at most so many threads; one thread takes the items in turn. Only a few items are drawn ahead."""
    if usable_threads() == 1:
        yield from map(function, items)
        return
    threads = min(usable_threads(), most)
    pool, waiting = ThreadPoolExecutor(threads, _NAME), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_chunks(function: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    """For rows that know nothing of each other. A single chunk, such as a drag's, starts no thread."""
    return [*mapped(function, chunks(count, size), _SOLVERS)] if count > size else [function(slice(0, count))]
