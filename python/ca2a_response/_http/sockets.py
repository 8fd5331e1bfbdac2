"""Sockets with the interface that httpcore asks for."""

import functools
import socket
import ssl
import time
from typing import Any, Self
from urllib.parse import urlsplit

import httpcore

from .waiting import Overdue, within


class DeadlineNetwork(httpcore.NetworkBackend, httpcore.NetworkStream):
    """A blocking backend, and the one stream that it opens.

    httpcore's own gives each read and write a fresh timeout, which a dripping peer outlasts.
    """

    _socket: socket.socket
    _deadline: float

    def restart(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Self:
        addresses = self._resolve(host, port)
        for tried, (family, kind, protocol, _name, address) in enumerate(addresses):
            # An address that stays silent leaves time for the others.
            share = self._remaining() / (len(addresses) - tried)
            try:
                self._connect(socket.socket(family, kind, protocol), address, share)
                break
            except OSError:
                if tried + 1 == len(addresses):
                    raise
        return self

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> Self:
        # The handshake comes apart, so that `close` finds the socket if it is interrupted.
        self._socket = secured = ssl_context.wrap_socket(
            self._timed(), server_hostname=tls_name(server_hostname), do_handshake_on_connect=False
        )
        # One timeout covers all of it.
        secured.do_handshake()
        return self

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._timed().recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        unsent = memoryview(buffer)
        try:
            while unsent:
                unsent = unsent[self._timed().send(unsent) :]
        except (ConnectionError, ssl.SSLError):
            # The caller then reads what the peer may have answered before it hung up.
            raise httpcore.WriteError from None

    def close(self) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()

    def _resolve(self, host: str, port: int) -> list[Any]:
        def look_up(flags: int = 0) -> list[Any]:
            return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=flags)

        try:
            return look_up(socket.AI_NUMERICHOST)
        except socket.gaierror:
            # The resolver takes no timeout.
            return within(self._remaining(), look_up)

    def _connect(self, candidate: socket.socket, address: Any, seconds: float) -> None:
        if hasattr(self, "_socket"):
            self._socket.close()
        self._socket = candidate
        candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        candidate.settimeout(seconds)
        candidate.connect(address)

    def _timed(self) -> socket.socket:
        self._socket.settimeout(self._remaining())
        return self._socket

    def _remaining(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise Overdue
        return seconds


def locate(url: str) -> tuple[httpcore.URL, str]:
    """A URL in the core's spelling as httpcore needs it, and its `Host` header."""
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    located = httpcore.URL(
        scheme=parts.scheme, host=parts.hostname or "", port=parts.port, target=target
    )
    return located, parts.netloc


default_ssl_context = functools.cache(httpcore.default_ssl_context)


def tls_name(host: str | None) -> str | None:
    """Neither a certificate nor SNI has an address's brackets, or the dot that may end a name."""
    return host and host.strip("[]").removesuffix(".")
