"""A batch's jobs run in child processes, so that one that hangs or crashes takes nothing else with it."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..core.child import POLL_SECONDS, Call, Child
from ..core.errors import InputError
from ..core.threads import THREADS_VARIABLE
from .messages import one_line

Reply = dict[str, Any]
"""What a job returned, or `{"error": cause}`, with the `seconds` that it took."""
Runner = Callable[[Sequence[Call], float], Iterator[tuple[int, Reply]]]
"""Takes jobs and a time limit for each. Yields each job's index and reply, as they end."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", THREADS_VARIABLE), "1")


class Worker:
    """One job at a time. Its child serves job after job, so Blender is loaded once."""

    def __init__(self, blender: str | None = None) -> None:
        self.blender = blender
        self.child: Child | None = None

    def begin(self, job: Call, timeout: float) -> Callable[[], Reply | None]:
        """Returns a function to poll, which gives the reply once there is one."""
        start = time.monotonic()
        if not (self.child and self.child.can_take_more()):
            self.close()
        child = self.child = self.child or Child(self.blender, _ONE_THREAD, quiet=True)
        child.begin(job)

        def poll() -> Reply | None:
            seconds = time.monotonic() - start
            if child.is_done():
                try:
                    reply = child.result()
                except (InputError, OSError) as error:
                    reply = {"error": one_line(error)}
            elif seconds > timeout:
                self.close()
                reply = {"error": f"stopped after {timeout:g} seconds; --timeout allows more"}
            else:
                return None
            return reply | {"seconds": round(seconds, 3)}

        return poll

    def close(self) -> None:
        if self.child:
            self.child.close()
        self.child = None


@contextmanager
def local_runner(count: int, blender: str | None = None) -> Iterator[Runner]:
    """Runs `count` jobs at a time. It starts no thread, since this process may be Blender."""
    workers = [Worker(blender) for _ in range(count)]

    def run(jobs: Sequence[Call], timeout: float) -> Iterator[tuple[int, Reply]]:
        waiting, free = deque(enumerate(jobs)), workers[::-1]
        busy: dict[Worker, tuple[int, Callable[[], Reply | None]]] = {}
        while waiting or busy:
            while waiting and free:
                (index, job), worker = waiting.popleft(), free.pop()
                busy[worker] = index, worker.begin(job, timeout)
            time.sleep(POLL_SECONDS)
            for worker, (index, poll) in list(busy.items()):
                if reply := poll():
                    del busy[worker]
                    free.append(worker)
                    yield index, reply

    try:
        yield run
    finally:
        for worker in workers:
            worker.close()
