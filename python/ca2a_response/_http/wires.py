"""A TCP connection, perhaps with TLS, for each kind of client."""

import asyncio
import socket
import ssl
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Protocol

import aiohappyeyeballs
import anyio
import httpcore
from anyio.abc import ByteStream
from anyio.streams.tls import TLSAttribute, TLSStream

from .sockets import DeadlineNetwork, is_silent, tls_name

READ_BYTES = 64 * 1024

# How long an address is tried alone before the next one joins it, as RFC 8305 advises.
HEAD_START_SECONDS = 0.25


class Wire(Protocol):
    def within(self, seconds: float) -> AbstractAsyncContextManager[object]:
        """One deadline for all that is done in the block."""

    async def connect(self, host: str, port: int) -> None: ...

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None: ...

    async def read(self) -> bytes:
        """Empty once the peer has closed."""

    async def write(self, data: bytes) -> None:
        """It is no error if the peer has hung up, since it may have answered first."""

    def is_silent(self) -> bool:
        """Whether it is open, with nothing to read."""

    def interrupt(self) -> None:
        """Wake a task that waits on it."""

    def close(self) -> None: ...


class BlockingWire:
    """Never suspends."""

    def __init__(self) -> None:
        self._network = DeadlineNetwork()

    def within(self, seconds: float) -> AbstractAsyncContextManager[object]:
        self._network.restart(seconds)
        return nullcontext()

    async def connect(self, host: str, port: int) -> None:
        self._network.connect_tcp(host, port)

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        self._network.start_tls(context, host)

    async def read(self) -> bytes:
        return self._network.read(READ_BYTES)

    async def write(self, data: bytes) -> None:
        with suppress(httpcore.WriteError):
            self._network.write(data)

    def is_silent(self) -> bool:
        return self._network.is_silent()

    def interrupt(self) -> None:
        """A thread wakes at its deadline."""

    def close(self) -> None:
        self._network.close()


class AsyncWire:
    """It has no asyncio transport, so it outlives its event loop, and needs none to close."""

    _socket: socket.socket | None = None
    _stream: ByteStream

    def within(self, seconds: float) -> AbstractAsyncContextManager[object]:
        return asyncio.timeout(seconds)

    async def connect(self, host: str, port: int) -> None:
        try:
            flags = socket.AI_NUMERICHOST
            addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)
        except socket.gaierror:
            loop = asyncio.get_running_loop()
            addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        self._socket = await aiohappyeyeballs.start_connection(
            addresses, happy_eyeballs_delay=HEAD_START_SECONDS
        )
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = _SocketStream(self._socket)

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        # HTTP marks its own ends, and many servers close without telling TLS.
        self._stream = await TLSStream.wrap(
            self._stream, hostname=tls_name(host), ssl_context=context, standard_compatible=False
        )

    async def read(self) -> bytes:
        try:
            return await self._stream.receive(READ_BYTES)
        except anyio.EndOfStream:
            return b""

    async def write(self, data: bytes) -> None:
        with suppress(ConnectionError, ssl.SSLError):
            await self._stream.send(data)

    def is_silent(self) -> bool:
        tls = self._stream.extra(TLSAttribute.ssl_object, None)
        is_tls_silent = tls is None or is_silent(tls.read)
        return is_tls_silent and self._socket is not None and is_silent(self._socket.recv)

    def interrupt(self) -> None:
        if self._socket is not None:
            anyio.notify_closing(self._socket)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()


class _SocketStream(ByteStream):
    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    async def receive(self, max_bytes: int = READ_BYTES) -> bytes:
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
