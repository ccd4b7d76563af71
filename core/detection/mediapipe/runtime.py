"""Runs MediaPipe's networks on LiteRT, from any thread."""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...errors import InputError
from ...windows_runtime import REMEDY, runtime_is_too_old
from .models import LANDMARK_MODEL, SHA256, read_model

# The model's list of output tensors, after its length. Unlisted, the silhouette is not computed: a sixth less work.
_ALL_OUTPUTS = struct.pack("<6i", 5, 696, 701, 565, 641, 698)
_OUTPUTS_BUT_SILHOUETTE = struct.pack("<6i", 4, 696, 701, 641, 698, 0)

_STARTING = threading.Lock()
_IDLE: dict[str, list[Any]] = {model: [] for model in SHA256}
"""Each thread needs an interpreter of its own while it runs a model. They outlive the threads."""


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """The runtime announces itself from C++, and has no switch for that."""
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        try:
            saved = os.dup(2)
        except OSError:  # a windowed program may have no stderr
            yield
            return
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def _new_interpreter(model: str) -> Any:
    content = read_model(model)
    if model == LANDMARK_MODEL:
        content = content.replace(_ALL_OUTPUTS, _OUTPUTS_BUT_SILHOUETTE)
    if runtime_is_too_old():
        raise InputError(f"detection needs a newer C++ runtime: {REMEDY}")
    try:
        from ai_edge_litert.interpreter import Interpreter
    except (ImportError, OSError) as error:
        raise InputError(f"LiteRT cannot load ({error})" + f": {REMEDY}" * (os.name == "nt")) from error

    with _STARTING, _silenced_stderr():
        # One thread: more of them spin while they wait, which slows a batch that has a process on each core.
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    return interpreter, interpreter.get_input_details()[0]["index"], interpreter.get_output_details()


def run(model: str, image: np.ndarray) -> list[np.ndarray]:
    try:
        interpreter, entry, outputs = borrowed = _IDLE[model].pop()
    except IndexError:
        interpreter, entry, outputs = borrowed = _new_interpreter(model)
    interpreter.set_tensor(entry, np.ascontiguousarray(image)[None])
    interpreter.invoke()
    results = [interpreter.get_tensor(output["index"])[0] for output in outputs]
    _IDLE[model].append(borrowed)
    return results
