"""Calling the application's functions, and telling the core what came of it."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, Future
from typing import Any, TypeAlias

from .. import _native
from .._shapes import DeliveryAnswer
from ._task import Readable, ReadableDenial

Report: TypeAlias = Callable[[str, BaseException], None]
"""Takes the name of a step, and the error with which it failed."""

DONE = DeliveryAnswer.Done()
FAILED = DeliveryAnswer.Failed()


async def call(pool: Executor, function: Callable[..., Any] | None, *arguments: object) -> Any:
    assert function is not None
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    return await awaited(await asyncio.wrap_future(in_thread(pool, function, *arguments)))


def in_thread(pool: Executor, function: Callable[..., Any], *arguments: object) -> Future[Any]:
    return pool.submit(contextvars.copy_context().run, _run, function, *arguments)


async def awaited(result: object) -> Any:
    return await result if inspect.isawaitable(result) else result


def _run(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except StopIteration as error:
        # A future cannot hold this one, and would never finish.
        raise RuntimeError("the function raised StopIteration") from error


def listed(name: str, values: Iterable[Any]) -> list[Any]:
    # A lone "read" would mean "r", "e", "a" and "d", and {"read": False} would mean "read".
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {type(values).__name__}")
    return list(values)


def handled(result: object) -> DeliveryAnswer:
    if result is None:
        return DeliveryAnswer.Handled(readable_data=None)
    if not isinstance(result, Readable):
        raise TypeError("a handler returns None, Readable(data) or, if task.sealed, Sealed(result)")
    return DeliveryAnswer.Handled(readable_data=_native.reply_json(result.data))


def denied(denial: ReadableDenial) -> DeliveryAnswer:
    return DeliveryAnswer.Denied(
        status=denial.status,
        code=denial.code,
        message=denial.message,
        detail=_native.reply_json(denial.detail),
    )


def stops_us(error: BaseException) -> bool:
    """Whether we are being stopped. A handler's own SystemExit or CancelledError is its failure."""
    if not isinstance(error, asyncio.CancelledError):
        return isinstance(error, KeyboardInterrupt | GeneratorExit)
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
