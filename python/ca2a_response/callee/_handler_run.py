"""A task's handler, and the stream that it may return."""

import asyncio
import inspect
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

from .._constants import CALLEE
from .._errors import InvalidReply
from .._shapes import AdmittedTaskFields, DeliveryAnswer
from ._functions import Report, awaited, handled, in_thread
from ._items import Items, is_whole, items_of, needs_thread
from ._observers import UnusableResult
from ._run import Run
from ._sealed import Sealed
from ._task import Handler, Task, task_from
from ._turns import Turn

# A stream that never has to wait lets other tasks run after this long.
_SLICE_SECONDS = 0.001


class Handling(NamedTuple):
    handler: Handler
    pool: Executor
    threads: int
    turn_is_thread: bool
    """Whether the limit on tasks stands only for the pool's threads."""

    @classmethod
    def of(cls, handler: Handler, max_concurrent_tasks: int | None) -> "Handling":
        threads = max_concurrent_tasks or CALLEE.handler_threads
        return cls(
            handler,
            ThreadPoolExecutor(threads),
            threads,
            is_threaded(handler, max_concurrent_tasks),
        )


def is_threaded(handler: Handler, max_concurrent_tasks: int | None) -> bool:
    return max_concurrent_tasks is None and not inspect.iscoroutinefunction(handler)


class HandlerRun(Run):
    def __init__(
        self, handling: Handling, task: AdmittedTaskFields, turn: Turn, report: Report
    ) -> None:
        self._handling = handling
        self._fields = task
        self._is_streaming = False
        super().__init__(turn, report)

    def stop(self) -> None:
        """A stream is closed, and any other handler runs on."""
        if self._is_streaming and not self._is_stopped:
            self._task.cancel()
        super().stop()

    async def _work(self) -> DeliveryAnswer:
        result = await self._handle(task_from(self._fields, Task))
        if not self._fields.sealed:
            return await _readable(result)
        if not isinstance(result, Sealed):
            return handled(result)
        if is_whole(result):
            # Only the caller's reading is left, which it could drag out.
            self._turn.pass_on()
        await self._stream(items_of(result))
        return handled(None)

    async def _handle(self, task: Task) -> object:
        handler, pool, _, turn_is_thread = self._handling
        if inspect.iscoroutinefunction(handler):
            return await handler(task)
        thread = in_thread(pool, handler, task)
        self._turn.keep_during(thread)
        result = await asyncio.wrap_future(thread)
        if turn_is_thread and not (isinstance(result, Sealed) and needs_thread(result)):
            self._turn.pass_on()
        return await awaited(result)

    async def _stream(self, items: Items) -> None:
        self._is_streaming, slice_ends = True, 0.0
        try:
            while not self._is_stopped:
                if not await self._send(await anext(items)):
                    # This task ends by itself, and cancelling it would cut its clean-up short.
                    super().stop()
                elif time.monotonic() >= slice_ends:
                    await asyncio.sleep(0)
                    slice_ends = time.monotonic() + _SLICE_SECONDS
        except StopAsyncIteration:
            pass
        finally:
            self._is_streaming = False
            await items.aclose()

    async def _send(self, item: Any) -> bool:
        # A stream may have swallowed its cancellation.
        return not self._is_stopped and await self._send_item(DeliveryAnswer.Item(bytes=item))


async def _readable(result: object) -> DeliveryAnswer:
    """For a task that is not sealed."""
    if isinstance(result, Sealed):
        # It is refused unread, but may hold a file or a connection.
        await items_of(result).aclose()
    try:
        return handled(result)
    except InvalidReply as error:
        # The path may be logged, since the result was meant for anyone on the wire to read.
        raise UnusableResult(str(error)) from None
