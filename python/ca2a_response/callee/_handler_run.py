"""A sealed task's handler, which runs beside its delivery so that padding can go out meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable

from .._shapes import Shape
from ._functions import FAILED, denied, handled, log_failure, stops_us
from ._items import Items, items_of
from ._sealed import Sealed
from ._task import ReadableDenial

CALLER_LEFT = Shape(kind="CallerLeft")
QUIET = Shape(kind="Quiet")

# The event loop holds its tasks weakly, and a handler may outlive its request.
_running: set[asyncio.Task[None]] = set()


class HandlerRun:
    def __init__(self, handle: Callable[[], Awaitable[object]]) -> None:
        self._answers = asyncio.Queue[Shape]()
        self._wants_item = asyncio.Event()
        self._is_streaming = False
        self._is_stopped = False
        self._task = asyncio.create_task(self._run(handle))
        _running.add(self._task)
        self._task.add_done_callback(_running.discard)

    async def poll(self, seconds: float) -> Shape:
        """The answer to `Poll`."""
        if self._answers.empty():
            self._wants_item.set()
        try:
            async with asyncio.timeout(seconds):
                return await self._answers.get()
        except TimeoutError:
            return QUIET

    def stop(self) -> None:
        """No more output is wanted. A stream is closed, and any other handler runs on."""
        if self._is_streaming and not self._is_stopped:
            self._task.cancel()
        self._is_stopped = True
        self._answers.put_nowait(CALLER_LEFT)

    def hold(self, resource: object) -> None:
        """Keep `resource` alive until the handler's end."""
        self._task.add_done_callback(lambda _: resource)

    async def join(self) -> None:
        """Wait for the handler's end. Cancelling this does not cancel the handler."""
        await asyncio.wait([self._task])

    async def _run(self, handle: Callable[[], Awaitable[object]]) -> None:
        answer = FAILED
        try:
            answer = await self._last_answer(handle)
        except BaseException as error:
            # A cancelled task would keep its frames, and the payload in them, until a collection.
            if self._is_stopped and isinstance(error, asyncio.CancelledError):
                return
            if stops_us(error):
                raise
            log_failure("Handle", error)
        finally:
            self._answers.put_nowait(answer)

    async def _last_answer(self, handle: Callable[[], Awaitable[object]]) -> Shape:
        try:
            result = await handle()
            if not isinstance(result, Sealed):
                return handled(result)
            await self._stream(items_of(result))
            return handled(None)
        except ReadableDenial as denial:
            return denied(denial)

    async def _stream(self, items: Items) -> None:
        self._is_streaming = True
        try:
            while not self._is_stopped:
                self._answers.put_nowait(Shape(kind="Item", bytes=await anext(items)))
                self._wants_item.clear()
                # A stream may have swallowed its cancellation.
                if not self._is_stopped:
                    await self._wants_item.wait()
        except StopAsyncIteration:
            pass
        finally:
            self._is_streaming = False
            await items.aclose()
