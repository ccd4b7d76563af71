"""A batch's jobs on a Dask cluster. Each thread of a Dask worker keeps one child process."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ..core.child import POLL_SECONDS, Call
from ..core.errors import InputError
from .messages import one_line
from .workers import Reply, Runner, Worker

_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 60
"""A scheduler that does not answer for this long is taken for dead. A busy one answers within a few."""
_ASK_SECONDS, _COLLECT_SECONDS = 2.0, 0.05

_workers: defaultdict[int, Worker] = defaultdict(Worker)


def _run_on_worker(job: Call, timeout: float) -> Reply:
    poll = _workers[threading.get_ident()].begin(job, timeout)
    while not (reply := poll()):
        time.sleep(POLL_SECONDS)
    return reply


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self.had_workers = True

    def ask(self) -> None:
        """Whether the scheduler lives. Dask itself would wait for it, or for results from it, without end."""
        try:
            answer = self.client.sync(self.client.scheduler.ncores, callback_timeout=_SILENCE_SECONDS)
        except Exception as error:  # which one depends on how far the client has got in closing
            raise InputError(f"{self.address}: the Dask scheduler has gone; a new run does the rest") from error
        if self.had_workers and not answer:
            print(f"pose-lift: {self.address} has no workers; waiting for one", file=sys.stderr)
        self.had_workers = bool(answer)

    def reply(self, future: Any) -> Reply:
        try:
            return future.result(_SILENCE_SECONDS)
        except Exception as error:  # the cluster's own failures, such as a job that has killed several workers
            self.ask()
            return {"error": f"{type(error).__name__}: {one_line(error)}"}

    def run(self, jobs: Sequence[Call], timeout: float) -> Iterator[tuple[int, Reply]]:
        from distributed import as_completed

        self.ask()
        futures = {
            self.client.submit(partial(_run_on_worker, job, timeout), pure=False): index
            for index, job in enumerate(jobs)
        }
        ended, asked = as_completed(futures, loop=self.client.loop), time.monotonic()
        while futures:
            time.sleep(_COLLECT_SECONDS)
            for future in ended.next_batch(block=False):
                yield futures.pop(future), self.reply(future)
            if futures and time.monotonic() > asked + _ASK_SECONDS:
                self.ask()
                asked = time.monotonic()


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask, which comes with Pose Lift's `cluster` extra") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers: {error}") from error
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)  # it reports a lost scheduler with tracebacks
    try:
        yield _Cluster(client, address).run
    finally:
        with suppress(OSError):
            client.close(_CONNECT_SECONDS)
        log.setLevel(level)
