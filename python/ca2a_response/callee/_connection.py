"""One HTTP request and its response, over ASGI."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any, TypeAlias

from .._shapes import DeliveryAnswer, ResponseFields
from ._deadline import Deadline
from ._functions import FAILED

Event: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Event]]
Send: TypeAlias = Callable[[Event], Awaitable[None]]


class Connection:
    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive = receive
        self._send = send
        self._deadline = Deadline()
        self._has_more_body = True
        self._write_seconds = 0.0
        self._watcher: asyncio.Task[None] | None = None

    @property
    def has_whole_request(self) -> bool:
        return not self._has_more_body

    async def read(self, seconds: float) -> DeliveryAnswer:
        """The answer to `Read`."""
        if not self._has_more_body:
            return DeliveryAnswer.End()
        try:
            with self._deadline.after(seconds):
                return DeliveryAnswer.Bytes(bytes=await self._next_piece())
        except (TimeoutError, EOFError):
            return FAILED

    def watch(self) -> asyncio.Task[None]:
        """A task that ends when the connection closes. It discards what is left of the body."""
        if self._watcher is None:
            self._watcher = asyncio.create_task(self._until_closed())
        return self._watcher

    def release(self) -> None:
        self._deadline.close()
        if self._watcher is not None:
            self._watcher.cancel()

    async def respond(self, response: ResponseFields) -> None:
        start = _start_event(response)
        if response.body:
            start["headers"].append((b"content-length", b"%d" % len(response.body)))
        await self._send(start)
        await self._send({"type": "http.response.body", "body": response.body})

    async def begin(self, response: ResponseFields, seconds: float) -> bool:
        """Start a response of unknown length. False if the caller is gone, as for `write`."""
        has_started = await self._try_to_send(_start_event(response), seconds)
        return has_started and await self.write(response.body, seconds)

    async def write(self, body: bytes, seconds: float) -> bool:
        self._write_seconds = seconds
        event = {"type": "http.response.body", "body": body, "more_body": True}
        return await self._try_to_send(event, seconds)

    async def finish(self) -> None:
        # The end of the body can be blocked as the write before it could.
        await self._try_to_send({"type": "http.response.body"}, self._write_seconds)

    async def _until_closed(self) -> None:
        with suppress(Exception):
            try:
                while self._has_more_body:
                    await self._next_piece()
            except EOFError:
                return
            if (await self._receive())["type"] == "http.disconnect":
                return
        # An adapter that has nothing more to give cannot tell us.
        await asyncio.Event().wait()

    async def _next_piece(self) -> bytes:
        event = await self._receive()
        if event["type"] != "http.request":
            raise EOFError
        self._has_more_body = event.get("more_body", False)
        piece: bytes = event.get("body", b"")
        return piece

    async def _try_to_send(self, event: Event, seconds: float) -> bool:
        try:
            with self._deadline.after(seconds):
                await self._send(event)
        except OSError:  # TimeoutError is one.
            return False
        return True


def _start_event(response: ResponseFields) -> Event:
    headers = [(header.name.encode(), header.value.encode()) for header in response.headers]
    return {"type": "http.response.start", "status": response.status, "headers": headers}
