"""uvicorn, with the one limit that it lacks: a deadline for a request's headers."""

import asyncio
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from ..callee import Callee

HEADER_SECONDS = 10


class _Protocol(AutoHTTPProtocol):  # type: ignore[valid-type, misc]
    """Closes a connection on which no whole request head arrives in time."""

    _watchdog: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_request()

    def on_response_complete(self) -> None:
        if not self.transport.is_closing():
            self._expect_request()
        super().on_response_complete()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(error)

    def _expect_request(self) -> None:
        self._stop_watching()
        self._watchdog = self.loop.call_later(HEADER_SECONDS, self._close_if_idle)

    def _stop_watching(self) -> None:
        if self._watchdog is not None:
            self._watchdog.cancel()

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()


def run(app: Callee, listener: socket.socket) -> None:
    # An access log would hold the caller's unverified bytes.
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    uvicorn.Server(config).run([listener])
