"""Calling the application's functions without waiting past a deadline."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Wait: TypeAlias = Callable[[Callable[[Any], Any], Any, float], Awaitable[Any]]


class Overdue(TimeoutError):
    """Our own deadline passed, as opposed to one inside the function."""


def within(seconds: float, function: Callable[[], T]) -> T:
    """Python cannot interrupt a blocking function, so this one is left to finish in its thread."""
    future = _start_thread(function)
    if not concurrent.futures.wait([future], seconds).done:
        raise Overdue
    return future.result()


async def sleep_blocking(seconds: float) -> None:
    """Never suspends."""
    time.sleep(seconds)


async def wait_blocking(function: Callable[[Any], Any], argument: object, seconds: float) -> Any:
    """Never suspends."""
    result = within(seconds, lambda: function(argument))
    if inspect.iscoroutine(result):
        result.close()
        raise TypeError("only AsyncClient can call an async function")
    return result


async def wait_async(function: Callable[[Any], Any], argument: object, seconds: float) -> Any:
    try:
        async with asyncio.timeout(seconds) as timeout:
            if inspect.iscoroutinefunction(function):
                return await function(argument)
            result = await asyncio.wrap_future(_start_thread(lambda: function(argument)))
            return await result if inspect.isawaitable(result) else result
    except TimeoutError:
        if timeout.expired():
            raise Overdue from None
        raise
    except asyncio.CancelledError as error:
        # The function may await work that it shares with another call, whose deadline cancelled it.
        if (task := asyncio.current_task()) is not None and not task.cancelling():
            raise RuntimeError("what the function awaited was cancelled") from error
        raise


def ignoring_argument(function: Callable[[], Any]) -> Callable[[object], Any]:
    """An async function stays one, so that it needs no thread."""

    async def awaiting(_: object) -> Any:
        return await function()

    return awaiting if inspect.iscoroutinefunction(function) else lambda _: function()


def _start_thread(function: Callable[[], T]) -> concurrent.futures.Future[T]:
    future = concurrent.futures.Future[T]()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    # A pool's thread that hangs would hold up later calls, and the interpreter's exit.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(work,), name="ca2a-response", daemon=True).start()
    return future
