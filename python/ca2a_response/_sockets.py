"""Blocking sockets under a deadline.

httpcore's own give each read and write a fresh timeout, which a dripping peer outlasts.
"""

import socket
import ssl
import time
from typing import Any, Self

import httpcore

from ._waiting import Overdue, within


class DeadlineNetwork(httpcore.NetworkBackend, httpcore.NetworkStream):
    """The backend for one request, and the one stream that it opens."""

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
        # One timeout covers the whole TLS handshake.
        self._socket = ssl_context.wrap_socket(self._timed(), server_hostname=server_hostname)
        return self

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._timed().recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        unsent = memoryview(buffer)
        try:
            while unsent:
                unsent = unsent[self._timed().send(unsent) :]
        except (ConnectionError, ssl.SSLError):
            # httpcore then reads what the peer may have answered before it hung up.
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
        self.close()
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
