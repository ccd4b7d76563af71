"""Detection in a child process, where the detector would crash this one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from ..windows_runtime import runtime_is_too_old

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _here(wrapped: Any, /, **arguments: Any) -> Any:
    return wrapped.__wrapped__(**arguments)


def on_a_usable_runtime(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For each way into detection. Its arguments and result must pickle, except for one named `progress`."""

    @wraps(function)
    def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not runtime_is_too_old():
            return function(*args, **kwargs)
        from ..child import Call, watch

        arguments = signature(function).bind(*args, **kwargs).arguments
        progress = arguments.pop("progress", None)
        with closing(watch(Call(_here, (wrapped,), arguments, progress is not None), keep_warm=True)) as steps:
            while True:
                try:
                    done, total = next(steps)
                except StopIteration as stop:
                    return stop.value
                if progress and total:
                    progress(done, total)

    return wrapped
