"""The built-in transport. It keeps connections, and uses them as each request allows."""

import ssl
import time
import weakref
from base64 import b64encode
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urlsplit

from .._errors import InvalidInput, require
from .._native import proxy_url
from .._shapes import CallAnswer
from . import idle
from .decoding import decoding
from .faults import classify
from .link import Link, Proxy, Route, address_of
from .sockets import default_ssl_context
from .transport import Connection, HttpRequest, Progress
from .wires import AsyncWire, BlockingWire


class Http:
    can_stream = True
    classify = staticmethod(classify)

    def __init__(
        self, url: str, ssl_context: ssl.SSLContext | None, proxy: str | None, *, is_async: bool
    ) -> None:
        is_context = isinstance(ssl_context, ssl.SSLContext | None)
        require(is_context, "ssl_context", "an ssl.SSLContext", ssl_context)
        parts = urlsplit(url)
        self.route = Route(
            parts,
            (ssl_context or default_ssl_context()) if parts.scheme == "https" else None,
            None if proxy is None else read_proxy("the proxy's URL", proxy),
        )
        self.wire_type = AsyncWire if is_async else BlockingWire
        weakref.finalize(self, idle.close, self.route)

    def connection(self, is_streamed: bool) -> Connection:
        return _Request(self)

    def close(self) -> None:
        idle.close(self.route)


class _Request:
    """One request's use of a connection."""

    def __init__(self, transport: Http) -> None:
        # This also holds the transport's finalizer off until the connection is back.
        self._transport = transport
        # One thread may close the request while another reads. Only one of them gets the link.
        self._held: list[Link] = []

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer.Head:
        deadline = time.monotonic() + request.timeout
        head = await self._send_on_kept(request, progress)
        if head is None:
            head = await self._send_on_new(request, progress, deadline - time.monotonic())
        self._read = decoding(head.content_encoding, self._held[0].read)
        self._last_read, self._paused_seconds = idle.Moment.now(), 0.0
        return head

    async def read(self, seconds: float) -> bytes | None:
        # The reply may have ended, and the server's idle timeout begun, while nobody was reading.
        self._paused_seconds += self._last_read.seconds_ago()
        async with self._held[0].wire.within(seconds):
            piece = await self._read()
        self._last_read = idle.Moment.now()
        if piece is None and self._held[0].rewind():
            idle.keep(self._transport.route, self._held.pop(), self._paused_seconds)
        return piece

    async def close(self) -> None:
        with suppress(IndexError):
            wire = self._held.pop().wire
            wire.interrupt()
            wire.close()

    async def _send_on_kept(
        self, request: HttpRequest, progress: Progress
    ) -> CallAnswer.Head | None:
        """None if the request is to go on a new connection."""
        link = idle.take(self._transport.route, request.max_connection_idle)
        if link is None:
            return None
        try:
            async with self._hold(link).wire.within(request.timeout):
                return await link.send(request, progress)
        except Exception as error:
            if not request.is_repeatable or isinstance(error, TimeoutError):
                raise
        await self.close()
        return None

    async def _send_on_new(
        self, request: HttpRequest, progress: Progress, seconds: float
    ) -> CallAnswer.Head:
        link = self._hold(Link(self._transport.route, self._transport.wire_type()))
        try:
            async with link.wire.within(seconds):
                await link.open(progress)
                if not self._held:
                    raise ConnectionAbortedError
                return await link.send(request, progress)
        finally:
            # A `close` that came while it connected found no socket yet.
            if not self._held:
                link.wire.close()

    def _hold(self, link: Link) -> Link:
        self._held.append(link)
        return link


def read_proxy(name: str, proxy: str) -> Proxy:
    require(isinstance(proxy, str), name, "a URL", proxy)
    if not proxy.lstrip().lower().startswith("http://"):
        # The URL is not quoted: it may hold a password.
        raise InvalidInput(f"{name} must be http://[user:password@]host[:port]", "invalid_url")
    url = urlsplit(proxy_url(name, proxy))
    credentials = b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()
    headers = {"Proxy-Authorization": f"Basic {credentials}"} if url.username else {}
    return Proxy(address_of(url), headers)
