"""Running the project's functions in a child process, which can be watched and stopped at any moment.

The parent needs no thread, which Blender forbids: calls, progress and results pass as files in a private folder.
Nothing else is unpickled.
"""

from __future__ import annotations

import os
import pickle
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from .errors import InputError
from .windows_runtime import load_newest_runtime

POLL_SECONDS = 0.002
"""Short beside the quickest job, a still of about 20 ms."""
IDLE_SECONDS = 30
"""A child that has had no call for this long ends, so that a cluster's workers do not keep Blender in memory."""
WARM_SECONDS = 600
"""The same for a child that is kept for its loaded models: somebody who poses from photos takes minutes over each."""
_PROGRESS = struct.Struct("qq")


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = {}
    with_progress: bool = False
    """Gives the function a keyword argument `progress(done, total)`."""


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _search_path(folder: Path) -> str:
    """Where a child finds what this process does. An extension's name is no folder's, so `folder` gets a signpost."""
    signpost = folder.joinpath(*__name__.split(".")[:-2], "__init__.py")
    signpost.parent.mkdir(parents=True)
    signpost.write_text(f"__path__ = [{str(Path(__file__).parent.parent)!a}]\n")
    # Once imported, the bpy module puts a folder on the path whose own `bpy` would hide it from a child.
    return os.pathsep.join([str(folder), *sorted(sys.path, key=lambda entry: entry.endswith("modules"))])


class Child:
    """Runs one call after another, in Python or else in this Blender executable. `quiet` keeps its output back."""

    def __init__(
        self,
        blender: str | None = None,
        environment: Mapping[str, str] = {},
        quiet: bool = False,
        patience: float = IDLE_SECONDS,
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pose-lift-"))
        self.idle_since, self.patience, self.calls = time.monotonic(), patience, 0
        self._working_folder = Path().stat()
        # It is killed in the end, so its own scratch files go where the parent removes them.
        variables = {**os.environ, **environment, **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.folder))}
        if not blender:
            variables["PYTHONPATH"] = _search_path(self.folder / "package")
        program = [blender, "--background", "--python-expr"] if blender else [sys.executable, "-P", "-c"]
        output = subprocess.DEVNULL if blender else None
        self.process = subprocess.Popen(
            [*program, f"from {__name__} import serve; serve({str(self.folder)!a}, {quiet}, {patience})"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            bufsize=0,
            env=variables,
            # Ctrl-C is the parent's to handle. On Windows the child has a hidden console of its own.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def can_take_more(self) -> bool:
        # After a change of folder, it would find other files under relative paths.
        is_here = os.path.samestat(self._working_folder, Path().stat())
        return is_here and self.process.poll() is None and time.monotonic() - self.idle_since < self.patience / 2

    def begin(self, call: Call) -> None:
        self.calls += 1
        (self.folder / "progress").write_bytes(_PROGRESS.pack(0, 0))
        (self.folder / "call").write_bytes(pickle.dumps(call))
        with suppress(OSError):  # `result` says why it has ended
            self.process.stdin.write(b"!")  # type: ignore[union-attr]

    def progress(self) -> tuple[int, int]:
        return _PROGRESS.unpack((self.folder / "progress").read_bytes())

    def _has_answered(self) -> bool:
        return _size(self.folder / "answers") == self.calls

    def is_done(self) -> bool:
        return self._has_answered() or self.process.poll() is not None

    def result(self) -> Any:
        """What the call returned. Raises what it raised."""
        answer, log = self.folder / "result", self.folder / "log"
        if not self._has_answered():
            said = log.read_bytes()[-200:].decode(errors="replace").strip() if log.exists() else ""
            last_words = said.splitlines()[-1] if said else "the console has the details"
            raise InputError(f"its process ended with status {self.process.returncode}: {last_words}")
        result = pickle.loads(answer.read_bytes())
        answer.write_bytes(b"")
        self.idle_since = time.monotonic()
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


_warm: list[Child] = []


def close_warm_child() -> None:
    while _warm:
        _warm.pop().close()


def watch(call: Call, keep_warm: bool = False) -> Generator[tuple[int, int], None, Any]:
    """Yield the steps done and their total, until the call's result can be returned. Closing this stops the child.

    Calls with `keep_warm` share a child, so that what one has loaded serves the next.
    """
    if keep_warm and _warm and not _warm[-1].can_take_more():
        close_warm_child()
    child = _warm.pop() if keep_warm and _warm else Child(patience=WARM_SECONDS)
    with ExitStack() as ending:
        ending.callback(child.close)
        child.begin(call)
        while not child.is_done():
            yield child.progress()
            time.sleep(POLL_SECONDS)
        yield child.progress()  # the last step may have come with the result
        if keep_warm:
            ending.pop_all()
            _warm.append(child)
        return child.result()


def _answer(folder: Path) -> bytes:
    with (folder / "progress").open("r+b", buffering=0) as file:

        def progress(done: int, total: int) -> None:
            file.seek(0)
            file.write(_PROGRESS.pack(done, total))

        try:
            call = pickle.loads((folder / "call").read_bytes())
            kwargs = {**call.kwargs, "progress": progress} if call.with_progress else call.kwargs
            return pickle.dumps(call.function(*call.args, **kwargs))
        except (InputError, OSError) as error:
            return pickle.dumps(error)
        except MemoryError:
            return pickle.dumps(InputError("there is not enough memory"))
        except Exception as error:  # it may be of a type that only this process knows
            traceback.print_exc()
            return pickle.dumps(InputError(f"an unexpected {type(error).__name__}: {error}"))


def serve(name: str, quiet: bool, patience: float) -> NoReturn:
    """The child's side. A byte from the parent announces a call; when the parent goes, so does it, even in mid-call."""
    import queue
    import threading

    folder, calls = Path(name), queue.SimpleQueue[bytes]()
    # On Windows, a thread that waits on descriptor 0 blocks the loading of libraries.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if quiet:
        log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)

    def end() -> NoReturn:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def listen() -> None:
        with suppress(OSError):
            while announcement := os.read(parent, 1):
                calls.put(announcement)
        end()

    threading.Thread(target=listen, daemon=True).start()
    load_newest_runtime()
    try:
        while True:
            try:
                calls.get(timeout=patience)
            except queue.Empty:
                if _size(folder / "result"):  # the parent has been paused
                    continue
                end()
            (folder / "result").write_bytes(_answer(folder))
            # A byte for each. A rename would not do: Windows shows the new name before the file can be opened.
            with (folder / "answers").open("ab") as answers:
                answers.write(b"!")
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # with Blender loaded, an ordinary exit can hang
