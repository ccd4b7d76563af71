"""Child processes that run a batch's jobs, so that one that hangs or crashes takes nothing else with it.

Each thread of an executor, here or on a Dask worker, keeps one child. Blender is loaded once in it, on its main thread.
"""

from __future__ import annotations

import json
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from ..core.child import bootstrap_code
from ..core.errors import InputError
from .messages import one_line

Reply = dict[str, Any]
"""What a job returned, or `{"error": cause}`."""

_MARK = b"pose-lift reply: "
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Once imported, the bpy module puts a folder on the path whose own `bpy` would hide it from a child.
_FIND_BPY = "sys.path.sort(key=lambda folder: folder.endswith('modules'))"
_IDLE_SECONDS = 30
"""A child that has had no job for this long ends, so that a cluster's workers do not keep Blender in memory."""


class _Child(subprocess.Popen[bytes]):
    """It is killed in the end, so its scratch files go in a folder that the parent removes."""

    def __init__(self, blender: str | None) -> None:
        program = [blender, "--background", "--factory-startup", "--python-expr"] if blender else [sys.executable, "-c"]
        code = [bootstrap_code(), "" if blender else _FIND_BPY, f"from {__name__} import serve", "serve()"]
        self.scratch = tempfile.TemporaryDirectory(prefix="pose-lift-", ignore_cleanup_errors=True)
        super().__init__(
            [*program, "\n".join(code)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | _ONE_THREAD | dict.fromkeys(("TMPDIR", "TEMP"), self.scratch.name),
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    def stop(self) -> None:
        with suppress(OSError), self.scratch, self:
            self.kill()


_children: dict[int, _Child] = {}
_last_reply: dict[int, float] = {}


def isolated(
    function: Callable[..., Reply], args: tuple[Any, ...], timeout: float, blender: str | None = None
) -> Reply:
    """Call a function in this thread's child, which is `blender` if that is given."""
    thread = threading.get_ident()
    may_be_ending = time.monotonic() - _last_reply.get(thread, 0) > _IDLE_SECONDS / 2
    if thread in _children and (may_be_ending or _children[thread].poll() is not None):
        _children.pop(thread).stop()
    if thread not in _children:
        _children[thread] = _Child(blender)
    child, late, last_words = _children[thread], threading.Event(), b""

    def give_up() -> None:
        late.set()
        child.kill()

    timer = threading.Timer(timeout, give_up)
    timer.start()
    try:
        if child.stdin and child.stdout:
            with suppress(OSError):
                pickle.dump(pickle.dumps((function, args)), child.stdin)  # wrapped, so that its main thread imports
                child.stdin.flush()
            for line in child.stdout:
                if line.startswith(_MARK) and line.endswith(b"\n"):
                    _last_reply[thread] = time.monotonic()
                    return json.loads(line.removeprefix(_MARK))
                last_words = line.strip() or last_words
    finally:
        timer.cancel()
    child.stop()
    if late.is_set():
        return {"error": f"stopped after {timeout:g} seconds; --timeout allows more"}
    return {"error": f"its process ended with status {child.returncode}: {last_words.decode(errors='replace')[-200:]}"}


def serve() -> None:
    """The child's side. It unpickles only what its parent sends, and ends when its parent does, even in mid-job."""
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        with open(0, "rb", closefd=False) as pipe, suppress(EOFError, OSError):
            while True:
                calls.put(pickle.load(pipe))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, args = pickle.loads(calls.get(timeout=_IDLE_SECONDS))
            reply = function(*args)
        except queue.Empty:
            os._exit(0)
        except (InputError, OSError, MemoryError) as error:
            reply = {"error": one_line(error)}
        sys.stdout.flush()
        os.write(1, b"\n" + _MARK + json.dumps(reply).encode() + b"\n")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_executor(jobs: int) -> Iterator[Executor]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for child in list(_children.values()):
            child.kill()
        executor.shutdown()
        while _children:
            _children.popitem()[1].stop()


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask, which comes with Pose Lift's `cluster` extra") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers: {error}") from error
    with client:
        yield client.get_executor(pure=False)
