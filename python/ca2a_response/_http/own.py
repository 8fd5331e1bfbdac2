"""The application's own transport. A request may have left unless `ConnectFailed` says not."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from contextlib import suppress
from typing import Any

from .._shapes import CallAnswer, FaultName
from .transport import Connection, HttpReply, HttpRequest, HttpStream, Progress, whole_reply
from .waiting import Wait, wait_async

# A `close` may block behind a read that is overdue. It is then left to finish in its thread.
CLOSE_SECONDS = 1


class OwnTransport:
    def __init__(self, transport: Callable[[HttpRequest], object], wait: Wait) -> None:
        self._transport = transport
        self._open_stream = getattr(transport, "open_stream", None)
        self._wait = wait
        self.can_stream = self._open_stream is not None

    def connection(self, is_streamed: bool) -> Connection:
        if is_streamed and self._open_stream is not None:
            return _Streamed(self._open_stream, self._wait)
        return _Whole(self._transport, self._wait)

    def classify(self, error: BaseException, stage: FaultName | None) -> FaultName | None:
        """Its errors have no known meanings."""
        return stage

    def close(self) -> None:
        """Its connections are its own."""


class _Whole:
    def __init__(self, transport: Callable[[HttpRequest], object], wait: Wait) -> None:
        self._transport = transport
        self._wait = wait

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer:
        progress.maybe_sent = True
        reply = await self._wait(self._transport, request, request.timeout)
        if not isinstance(reply, HttpReply):
            raise TypeError("a transport returns an HttpReply")
        return whole_reply(reply.status, reply.body, request.read_limit)

    async def read(self, seconds: float) -> None:
        """The reply had no more."""

    async def close(self) -> None:
        """Nothing is open."""


class _Streamed:
    _pieces: Iterator[bytes] | AsyncIterator[bytes]

    def __init__(self, open_stream: Callable[[HttpRequest], object], wait: Wait) -> None:
        self._open_stream = open_stream
        self._wait = wait
        self._unclosed: list[HttpStream] = []
        self._is_closed = False

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer:
        progress.maybe_sent = True
        is_async = inspect.iscoroutinefunction(self._open_stream)
        open_stream = self._open_stream if is_async else self._open_in_thread
        stream = await self._wait(open_stream, request, request.timeout)
        if not isinstance(stream, HttpStream):
            raise TypeError("open_stream returns an HttpStream")
        self._unclosed[:] = [stream]
        if isinstance(stream.body, AsyncIterable) and self._wait is wait_async:
            self._pieces = aiter(stream.body)
        else:
            self._pieces = iter(stream.body)  # type: ignore[arg-type]
        return CallAnswer.Head(status=stream.status, content_type=stream.content_type)

    async def read(self, seconds: float) -> bytes | None:
        read = _read_async if isinstance(self._pieces, AsyncIterator) else _read_blocking
        piece: bytes | None = await self._wait(read, self._pieces, seconds)
        return piece

    async def close(self) -> None:
        self._is_closed = True
        # The outcome is decided, and the transport's error may quote the peer.
        with suppress(Exception):
            if self._unclosed:
                await self._wait(_close, self._unclosed.pop(), CLOSE_SECONDS)

    def _open_in_thread(self, request: HttpRequest) -> object:
        stream = self._open_stream(request)
        if isinstance(stream, HttpStream):
            self._unclosed.append(stream)
            if self._is_closed:
                # The call has ended without us.
                _close(self._unclosed.pop())
        return stream


def _read_blocking(pieces: Iterator[bytes]) -> bytes | None:
    return next(pieces, None)


async def _read_async(pieces: AsyncIterator[bytes]) -> bytes | None:
    return await anext(pieces, None)


def _close(stream: HttpStream) -> Any:
    return stream.close()
