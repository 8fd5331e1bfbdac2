"""Calling a function of the application's whose failure must not break a call."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

# The event loop holds its tasks weakly.
_unfinished: set[asyncio.Task[None]] = set()


def tell(
    observer: Callable[[Any], object], news: object, log: Callable[[BaseException], None]
) -> asyncio.Task[None] | None:
    """An async observer goes on in the task that this returns."""
    try:
        if inspect.isawaitable(result := observer(news)):
            task = asyncio.create_task(_finish(result, log))
            _unfinished.add(task)
            task.add_done_callback(_unfinished.discard)
            return task
    except Exception as error:
        log(error)
    return None


async def _finish(result: Awaitable[object], log: Callable[[BaseException], None]) -> None:
    try:
        await result
    except Exception as error:
        log(error)
    except asyncio.CancelledError as error:
        log(error)
        raise


def log_failure(logger: logging.Logger, step: str, error: BaseException) -> None:
    """Not its message, which may quote the payload, the output or a peer's unverified bytes."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("the %r step failed with %s at:\n%s", step, type(error).__qualname__, frames)
