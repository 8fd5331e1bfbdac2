"""The built-in transport, on httpcore."""

import asyncio
import ssl
import time
import weakref
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from urllib.parse import unquote_to_bytes, urlsplit

import httpcore

from .._errors import InvalidInput, require
from .._native import VERSION, proxy_url
from .._shapes import CallAnswer
from .decoding import ReadPiece, decoding
from .faults import classify
from .logs import unlogged
from .pools import Pooled, Pools
from .sockets import default_ssl_context, locate
from .transport import Connection, HttpRequest, Progress
from .wires import BlockingWire, FoundClosed


class Http:
    can_stream = True
    classify = staticmethod(classify)

    def __init__(
        self, url: str, ssl_context: ssl.SSLContext | None, proxy: str | None, *, is_async: bool
    ) -> None:
        is_context = isinstance(ssl_context, ssl.SSLContext | None)
        require(is_context, "ssl_context", "an ssl.SSLContext", ssl_context)
        self.pools = Pools(
            (ssl_context or default_ssl_context()) if urlsplit(url).scheme == "https" else None,
            None if proxy is None else _read_proxy(proxy),
            is_async=is_async,
        )
        weakref.finalize(self, self.pools.retire).atexit = False

    def connection(self, is_streamed: bool) -> Connection:
        return _Request(self)

    def close(self) -> None:
        self.pools.close_idle()


class _Request:
    """One request's use of a connection."""

    _pieces: Iterator[bytes] | AsyncIterator[bytes] = iter(())

    def __init__(self, transport: Http) -> None:
        # This holds the transport's finalizer off until the connection is back.
        self._transport = transport
        self._pools = transport.pools
        # One thread may close the request while another reads. Only one of them gets this.
        self._held: list[Pooled] = []

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer.Head:
        with unlogged():
            async with self._within(request.timeout):
                reply = await self._send(request, progress)
        self._pieces = _async_pieces(reply) if self._pools.is_async else _blocking_pieces(reply)
        coding = _header(reply, b"content-encoding")
        self._read = decoding(coding, _reader(self._pieces))
        return CallAnswer.Head(
            status=reply.status,
            content_type=_header(reply, b"content-type"),
            content_encoding=coding,
        )

    async def read(self, seconds: float) -> bytes | None:
        with unlogged():
            async with self._within(seconds):
                piece = await self._read()
        if not self._held:
            raise ConnectionAbortedError
        if piece is None:
            self._held.pop().keep()
        return piece

    async def close(self) -> None:
        with suppress(IndexError):
            connection = self._held.pop()
            connection.wire.interrupt()
            connection.close()
        if isinstance(self._pieces, AsyncIterator):
            # httpcore's generators fail on the closed wire, so the loop has none left to finalize.
            with unlogged(), suppress(Exception):
                async for _ in self._pieces:
                    pass

    async def _send(self, request: HttpRequest, progress: Progress) -> httpcore.Response:
        may_replace = True

        def hold(connection: Pooled) -> None:
            connection.wire.progress, connection.wire.is_replaceable = progress, may_replace
            self._held.append(connection)
            self._pass_deadline_on()

        url, host = locate(request.url)
        ours = {
            "Host": host,
            "User-Agent": f"ca2a-response/{VERSION}",
            "Accept-Encoding": "identity",
        }
        overridden = {name.lower() for name in request.headers}
        headers = {name: value for name, value in ours.items() if name.lower() not in overridden}
        headers |= request.headers
        if b":" in url.host:
            # httpcore would name an IPv6 address to a proxy without its brackets.
            url.host = b"[%b]" % url.host
        while True:
            try:
                return await self._pools.send(
                    hold, method=request.method, url=url, headers=headers, content=request.body
                )
            except FoundClosed:
                # Only once: a peer that always hangs up may have said why.
                may_replace = False
            except Exception as error:
                was_kept = any(connection.kept_at is not None for connection in self._held)
                if not (request.is_repeatable and was_kept) or isinstance(error, TimeoutError):
                    raise
            await self.close()
            # The others have been idle for longer still.
            self._pools.close_idle()

    def _within(self, seconds: float) -> AbstractAsyncContextManager[object]:
        """One deadline for the block. httpcore's timeouts start anew with each byte."""
        self._deadline = time.monotonic() + seconds
        self._pass_deadline_on()
        return asyncio.timeout(seconds) if self._pools.is_async else nullcontext()

    def _pass_deadline_on(self) -> None:
        for connection in self._held:
            if isinstance(connection.wire, BlockingWire):
                connection.wire.restart(self._deadline - time.monotonic())


def _blocking_pieces(reply: httpcore.Response) -> Iterator[bytes]:
    yield from reply.iter_stream()
    reply.close()


async def _async_pieces(reply: httpcore.Response) -> AsyncIterator[bytes]:
    async for piece in reply.aiter_stream():
        yield piece
    await reply.aclose()


def _reader(pieces: Iterator[bytes] | AsyncIterator[bytes]) -> ReadPiece:
    async def read() -> bytes | None:
        return next(pieces, None) if isinstance(pieces, Iterator) else await anext(pieces, None)

    return read


def _header(reply: httpcore.Response, wanted: bytes) -> str | None:
    values = (value for name, value in reply.headers if name.lower() == wanted)
    return b", ".join(values).decode("latin-1") or None


def _read_proxy(proxy: str) -> httpcore.Proxy:
    name = "the proxy's URL"
    require(isinstance(proxy, str), name, "a URL", proxy)
    if not proxy.lstrip().lower().startswith("http://"):
        # The URL is not quoted: it may hold a password.
        raise InvalidInput(f"{name} must be http://[user:password@]host[:port]", "invalid_url")
    url = proxy_url(name, proxy)
    parts = urlsplit(url)
    user, password = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
    return httpcore.Proxy(locate(url)[0], auth=(user, password) if user else None)
