"""uvicorn, set up to face the network, and to stop in a set time."""

import asyncio
import errno
import math
import os
import socket
import ssl
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol
from uvicorn.protocols.http.h11_impl import H11Protocol

from .._errors import InvalidInput
from ..callee._app_run import App
from ..callee._connection import Event, Receive, Send
from .http_protocol import with_deadlines
from .logs import logger
from .output import FAILED

# The files that a server has open besides its callers' connections.
OTHER_FILES = 32
SECONDS_BETWEEN_WARNINGS = 60


@dataclass(frozen=True, kw_only=True)
class Settings:
    write_seconds: float = 60
    drain_seconds: float = 25
    tls: ssl.SSLContext | None = None
    whole_targets: bool = False
    """Whether the app also sees the host in a target, which httptools would drop."""
    on_shutdown: Callable[[], None] = lambda: None


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        sentence = f"cannot listen on {host}, port {port}: {error}"
        raise InvalidInput(sentence, "invalid_input") from None
    # Connections inherit this. A response's head and body are two writes.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, listener: socket.socket, scheme: str = "http") -> str:
    name = f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}:{listener.getsockname()[1]}"


def run(app: App, listener: socket.socket, settings: Settings) -> None:
    _Server(app, settings).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, app: App, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._is_cutting_off = False
        self._warned_at = -math.inf
        self._file_limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else math.inf
        protocol = H11Protocol if settings.whole_targets else AutoHTTPProtocol
        # An access log would hold the caller's unverified bytes.
        config = uvicorn.Config(
            self._serve_request,
            interface="asgi3",
            http=with_deadlines(protocol, settings.write_seconds, self._count_connections),
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        config.load()
        config.ssl = settings.tls
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().set_exception_handler(self._on_loop_error)
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._settings.on_shutdown()
        draining = asyncio.create_task(super().shutdown(sockets))
        await asyncio.wait([draining], timeout=self._settings.drain_seconds)
        if self.server_state.tasks or self.server_state.connections:
            await self._cut_off()
        await draining

    async def _cut_off(self) -> None:
        self._is_cutting_off = True
        requests, connections = set(self.server_state.tasks), set(self.server_state.connections)
        for connection in connections:
            connection.transport.abort()
        # Once uvicorn knows that a connection is gone, it makes up no response of its own.
        await asyncio.sleep(0)
        for request in requests:
            request.cancel()
        if requests:
            # Each task's record is written as its request ends.
            await asyncio.wait(requests, timeout=1)
        sentence = "the shutdown cut off %d unfinished request(s) and %d connection(s)"
        logger.warning(sentence, len(requests), len(connections))
        # Python would wait for a handler's thread, which nothing can stop.
        sys.stdout.flush()
        os._exit(FAILED)

    async def _serve_request(self, scope: Event, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except asyncio.CancelledError:
            if not self._is_cutting_off:
                raise

    def _count_connections(self) -> None:
        # uvloop drops a connection that it has no file for, and says nothing.
        if 0 < self._file_limit <= len(self.server_state.connections) + OTHER_FILES:
            self._warn_of_files()

    def _on_loop_error(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE):
            self._warn_of_files()
        # asyncio then tries to accept again a second later, even on a listener that has closed.
        elif not (self.should_exit and "_start_serving" in context["message"]):
            loop.default_exception_handler(context)

    def _warn_of_files(self) -> None:
        if time.monotonic() - self._warned_at > SECONDS_BETWEEN_WARNINGS:
            self._warned_at = time.monotonic()
            sentence = "too many open files, so new connections wait or fail: raise `ulimit -n`"
            logger.warning(sentence)
