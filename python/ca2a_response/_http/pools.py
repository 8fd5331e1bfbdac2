"""httpcore's pools, with connections that mend what those would get wrong for a task."""

import atexit
import os
import ssl
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpcore

from .._constants import IDLE_CONNECTION_LIFETIME, MAX_IDLE_CONNECTIONS
from .wires import AsyncWire, BlockingWire


class Pooled(httpcore.ConnectionInterface, httpcore.AsyncConnectionInterface):  # type: ignore[misc]
    """One of httpcore's connections, as its pool sees it.

    Left alone, the pool offers its oldest connection first, gives it to several requests at once,
    and may close it under the one that wins. So only the last in `idle` is on offer, and whoever
    removes it from there owns it. That takes no lock, as a finalizer may come here at any moment.
    """

    def __init__(self, inner: Any, wire: BlockingWire | AsyncWire, idle: list["Pooled"]) -> None:
        self.wire = wire
        self.kept_at: float | None = None
        self._inner = inner
        self._idle = idle

    def handle_request(self, request: httpcore.Request) -> httpcore.Response:
        self._claim(request)
        return _past_the_pool(self._inner.handle_request(request))

    async def handle_async_request(self, request: httpcore.Request) -> httpcore.Response:
        self._claim(request)
        return _past_the_pool(await self._inner.handle_async_request(request))

    def keep(self) -> None:
        """Offer it again, if its reply ended cleanly and nothing followed."""
        if not self._inner.is_idle() or self._inner.has_expired():
            return self.close()
        self.kept_at = time.time()
        self._idle.append(self)
        _close_idle(self._idle[:-MAX_IDLE_CONNECTIONS])

    def withdraw(self) -> bool:
        """Whether it was idle, and is now the caller's."""
        with suppress(ValueError):
            self._idle.remove(self)
            return True
        return False

    def can_handle_request(self, origin: httpcore.Origin) -> bool:
        """A pool serves one agent."""
        return True

    def is_available(self) -> bool:
        return self._idle[-1:] == [self]

    def has_expired(self) -> bool:
        if self.kept_at is None or self not in self._idle:
            return False
        # httpcore's clock may stop while the machine sleeps.
        has_slept = time.time() - self.kept_at > IDLE_CONNECTION_LIFETIME
        return (has_slept or self._inner.has_expired()) and self.withdraw()

    def is_idle(self) -> bool:
        """The pool asks only for its limit, which counts busy connections too. `keep` has ours."""
        return False

    def is_closed(self) -> bool:
        return self.wire.is_closed

    def close(self) -> None:
        self.wire.close()

    async def aclose(self) -> None:
        self.close()

    def _claim(self, request: httpcore.Request) -> None:
        if self.kept_at is not None and not self.withdraw():
            raise httpcore.ConnectionNotAvailable
        request.extensions["on_connection"](self)


def _past_the_pool(reply: httpcore.Response) -> httpcore.Response:
    """The pool would take its lock to close the body, which deadlocks if a finalizer does that."""
    return httpcore.Response(reply.status, extensions={"reply": reply})


def _close_idle(connections: list[Pooled]) -> None:
    for connection in connections.copy():
        if connection.withdraw():
            connection.close()


class _Pool:
    """Each connection has a wire of its own as its backend. Only a pool can make a proxied one."""

    def __init__(self, ssl_context: ssl.SSLContext | None, proxy: httpcore.Proxy | None) -> None:
        self.idle: list[Pooled] = []
        self._route = ssl_context, proxy
        super().__init__(max_connections=None)  # type: ignore[call-arg]

    def _pooled(self, origin: httpcore.Origin, pool: Any, wire_type: Any) -> Pooled:
        ssl_context, proxy = self._route
        wire = wire_type(needs_tls=ssl_context is not None, is_proxied=proxy is not None)
        maker = pool(
            ssl_context, proxy, keepalive_expiry=IDLE_CONNECTION_LIFETIME, network_backend=wire
        )
        return Pooled(maker.create_connection(origin), wire, self.idle)


class _BlockingPool(_Pool, httpcore.ConnectionPool):
    def create_connection(self, origin: httpcore.Origin) -> Pooled:
        return self._pooled(origin, httpcore.ConnectionPool, BlockingWire)


class _AsyncPool(_Pool, httpcore.AsyncConnectionPool):
    def create_connection(self, origin: httpcore.Origin) -> Pooled:
        return self._pooled(origin, httpcore.AsyncConnectionPool, AsyncWire)


class Pools:
    """A client's pool. httpcore's async one has no lock, so each thread has its own of those."""

    def __init__(
        self, ssl_context: ssl.SSLContext | None, proxy: httpcore.Proxy | None, *, is_async: bool
    ) -> None:
        self.is_async = is_async
        self._route = ssl_context, proxy
        self._by_thread: dict[int | None, _BlockingPool | _AsyncPool] = {}
        _in_use.add(self)

    async def send(
        self, on_connection: Callable[[Pooled], None], **request: Any
    ) -> httpcore.Response:
        """The reply, up to its headers. `on_connection` must `keep` or `close` what it is given."""
        pool, extensions = self._current(), {"on_connection": on_connection}
        if isinstance(pool, _AsyncPool):
            carrier = await pool.request(**request, extensions=extensions)
        else:
            carrier = pool.request(**request, extensions=extensions)
        reply: httpcore.Response = carrier.extensions["reply"]
        return reply

    def close_idle(self) -> None:
        """It needs no event loop, and sends nothing."""
        for pool in self._by_thread.copy().values():
            _close_idle(pool.idle)

    def start_over(self) -> None:
        """After a fork, the connections are the parent's, and a pool's lock may be held."""
        self.close_idle()
        self._by_thread.clear()

    def retire(self) -> None:
        _in_use.discard(self)
        self.close_idle()

    def _current(self) -> _BlockingPool | _AsyncPool:
        thread = threading.get_ident() if self.is_async else None
        kind = _AsyncPool if self.is_async else _BlockingPool
        return self._by_thread.get(thread) or self._by_thread.setdefault(thread, kind(*self._route))


_in_use: set[Pools] = set()


def _start_over() -> None:
    for pools in _in_use.copy():
        pools.start_over()


atexit.register(_start_over)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_over)
