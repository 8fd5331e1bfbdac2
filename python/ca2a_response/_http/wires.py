"""The socket under each of a client's connections, as a backend and a stream for httpcore."""

import asyncio
import select
import socket
import ssl
import sys
from contextlib import suppress
from typing import Any, Self

import aiohappyeyeballs
import anyio
import httpcore
from anyio.abc import ByteStream
from anyio.streams.tls import TLSAttribute, TLSStream

from .sockets import DeadlineNetwork, tls_name
from .transport import Progress

# How long an address is tried alone before the next one joins it, as RFC 8305 advises.
HEAD_START_SECONDS = 0.25


class FoundClosed(ConnectionResetError):
    """The peer had closed the connection before the request's first byte, so nothing was sent."""


class _Wire:
    """It notes how far a request got, since httpcore's errors do not say whether a byte left."""

    progress: Progress
    is_replaceable = False
    """Whether the next write first looks for a close, and then raises `FoundClosed`."""
    is_closed = False
    _socket: socket.socket

    def __init__(self, *, needs_tls: bool, is_proxied: bool) -> None:
        self._needs_tls = needs_tls
        self._is_proxied = is_proxied
        self._last_byte = b""

    def get_extra_info(self, info: str) -> Any:
        return not self._is_silent() if info == "is_readable" else None

    def close(self) -> None:
        self.is_closed = True
        if hasattr(self, "_socket"):
            self._socket.close()

    def _is_silent(self) -> bool:
        return not (self._last_byte or _is_readable(self._socket))

    def _require_open(self) -> None:
        if self.is_closed:
            # A `close` that came while it connected found no socket yet.
            self.close()
            raise ConnectionAbortedError

    def _before_connect(self) -> None:
        self.progress.maybe_sent = False
        self.progress.fault = "proxy_unreachable" if self._is_proxied else "connect"

    def _before_tls(self) -> None:
        self.progress.fault = "tls"
        # What a proxy sent after its reply must not pass for the agent's.
        self._needs_tls, self._last_byte = False, b""

    def _before_write(self) -> None:
        self._require_open()
        if self._needs_tls:
            # Only a CONNECT comes before TLS.
            self.progress.fault = "proxy_refused"
            return
        self.progress.fault = "hung_up"
        # This process may have paused since it connected, for longer than a server waits.
        if self.is_replaceable and not self.progress.maybe_sent and _has_hung_up(self._socket):
            raise FoundClosed
        self.progress.maybe_sent = True

    def _hold_back(self, data: bytes) -> bytes:
        """All but the last byte, which httpcore then asks for only if it is part of the reply.

        httpcore would keep whatever follows a reply, and take it for the next one.
        """
        self._last_byte = data[-1:] if len(data) > 1 else b""
        return data[:-1] or data


class BlockingWire(_Wire, DeadlineNetwork):
    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Self:
        self._before_connect()
        super().connect_tcp(host.strip("[]"), port)
        self._require_open()
        return self

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        self._before_tls()
        super().start_tls(ssl_context, server_hostname)
        self._require_open()
        return self

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._hold_back(self._last_byte or super().read(max_bytes))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._before_write()
        super().write(buffer)

    def interrupt(self) -> None:
        """A thread wakes at its deadline."""


class AsyncWire(_Wire, httpcore.AsyncNetworkBackend, httpcore.AsyncNetworkStream):
    """Unlike httpcore's, it outlives its event loop, and needs none to close, as after a fork."""

    _stream: ByteStream

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Self:
        self._before_connect()
        host = host.strip("[]")
        try:
            flags = socket.AI_NUMERICHOST
            addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)
        except socket.gaierror:
            loop = asyncio.get_running_loop()
            addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        self._socket = await aiohappyeyeballs.start_connection(
            addresses, happy_eyeballs_delay=HEAD_START_SECONDS
        )
        self._require_open()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = _SocketStream(self._socket)
        return self

    async def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        self._before_tls()
        # HTTP marks its own ends, and many servers close without telling TLS.
        self._stream = await TLSStream.wrap(
            self._stream,
            hostname=tls_name(server_hostname),
            ssl_context=ssl_context,
            standard_compatible=False,
        )
        return self

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._require_open()
        try:
            return self._hold_back(self._last_byte or await self._stream.receive(max_bytes))
        except anyio.EndOfStream:
            return b""

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._before_write()
        try:
            if buffer:
                await self._stream.send(buffer)
        except (ConnectionError, ssl.SSLError):
            # httpcore then reads what the peer may have answered before it hung up.
            raise httpcore.WriteError from None

    def interrupt(self) -> None:
        """Wake a task that waits on it."""
        if hasattr(self, "_socket") and not self.is_closed:
            anyio.notify_closing(self._socket)

    async def aclose(self) -> None:
        self.close()

    def _is_silent(self) -> bool:
        if (tls := self._stream.extra(TLSAttribute.ssl_object, None)) is None:
            return super()._is_silent()
        # TLS may have taken more from the socket than it has handed on.
        try:
            tls.read(1)
        except ssl.SSLError as error:
            return isinstance(error, ssl.SSLWantReadError) and super()._is_silent()
        return False


def _is_readable(connected: socket.socket) -> bool:
    """It takes no byte, since another thread may have just begun to use the socket."""
    # These are raised if it has been closed.
    with suppress(OSError, ValueError):
        if sys.platform == "win32":
            return bool(select.select([connected], [], [], 0)[0])
        poller = select.poll()
        poller.register(connected, select.POLLIN)
        return bool(poller.poll(0))
    return True


def _has_hung_up(connected: socket.socket) -> bool:
    """Being readable would not show that: TLS sends its session tickets unasked."""
    if sys.platform == "win32":
        return False
    poller = select.poll()
    poller.register(connected, getattr(select, "POLLRDHUP", select.POLLHUP))
    return bool(poller.poll(0))


class _SocketStream(ByteStream):
    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    async def receive(self, max_bytes: int = 65536) -> bytes:
        # Waiting first gives other tasks a turn, and the deadline too, however fast the peer is.
        await anyio.wait_readable(self._socket)
        if not (data := self._socket.recv(max_bytes)):
            raise anyio.EndOfStream
        return data

    async def send(self, item: bytes) -> None:
        unsent = memoryview(item)
        while unsent:
            try:
                unsent = unsent[self._socket.send(unsent) :]
            except BlockingIOError:
                await anyio.wait_writable(self._socket)

    async def send_eof(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    async def aclose(self) -> None:
        self._socket.close()
