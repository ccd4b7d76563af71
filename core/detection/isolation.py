"""Detection in a child process, where the detector would crash this one or be held to one core."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar, cast

from ..threads import child_has_more_threads
from ..windows_runtime import runtime_is_too_old

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _here(wrapped: Any, /, **arguments: Any) -> Any:
    return wrapped.__wrapped__(**arguments)


def _in_a_child(wrapped: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    from ..child import Call, watch

    arguments = signature(wrapped).bind(*args, **kwargs).arguments
    progress = arguments.pop("progress", None)
    with closing(watch(Call(_here, (wrapped,), arguments, progress is not None), keep_warm=True)) as steps:
        while True:
            try:
                done, total = next(steps)
            except StopIteration as stop:
                return stop.value
            if progress and total:
                progress(done, total)


def isolated(
    is_long: Callable[[Any], bool] = lambda source: False,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """For each way into detection. Its arguments and result must pickle, except for one named `progress`.

    `is_long` says of the first argument whether more cores are worth the start of a process.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            if runtime_is_too_old() or (child_has_more_threads() and args and is_long(args[0])):
                return cast(Result, _in_a_child(wrapped, *args, **kwargs))
            return function(*args, **kwargs)

        return wrapped

    return decorate
