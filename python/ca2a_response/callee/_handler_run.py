"""A task's handler, and the stream that it may return."""

import asyncio
import inspect
from concurrent.futures import Executor
from typing import NamedTuple

from .._errors import InvalidReply
from .._shapes import AdmittedTaskFields, DeliveryAnswer
from ._functions import Report, awaited, handled, in_thread
from ._items import Items, is_whole, items_of, needs_thread
from ._observers import UnusableResult
from ._run import Run
from ._sealed import Sealed
from ._task import Handler, Task, task_from
from ._turns import Turn


class Handling(NamedTuple):
    handler: Handler
    pool: Executor
    turn_is_thread: bool
    """Whether the limit on tasks stands only for the pool's threads."""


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
        handler, pool, turn_is_thread = self._handling
        if inspect.iscoroutinefunction(handler):
            return await handler(task)
        thread = in_thread(pool, handler, task)
        self._turn.keep_during(thread)
        result = await asyncio.wrap_future(thread)
        if turn_is_thread and not (isinstance(result, Sealed) and needs_thread(result)):
            self._turn.pass_on()
        return await awaited(result)

    async def _stream(self, items: Items) -> None:
        self._is_streaming = True
        try:
            # A stream may have swallowed its cancellation.
            while not self._is_stopped:
                self._answers.put_nowait(DeliveryAnswer.Item(bytes=await anext(items)))
                await self._until_more_is_wanted()
        except StopAsyncIteration:
            pass
        finally:
            self._is_streaming = False
            await items.aclose()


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
