"""`AsyncClient`: the same calls for asyncio."""

from typing import Self, Unpack

from .._constants import DEFAULT_TIMEOUT
from .._http.transport import AsyncTransport
from .._native import Peer
from .._shapes import CallCompletion
from .accepted import (
    Accepted,
    LegacyReply,
    SealedAccepted,
    accepted_from,
    legacy_reply_from,
    sealed_accepted_from,
)
from .base import BaseClient
from .options import SealedOptions, TaskOptions, new_task
from .stream import AsyncSealedStream


class AsyncClient(BaseClient[AsyncTransport]):
    """`Client` for asyncio. Its verifier, attester and signer may be async functions too.

    So may its identity function. It keeps up to 64 idle connections for each thread that uses it. A
    name lookup that outlasts the deadline stays in the loop's executor, and `asyncio.run` waits for
    it on its way out. An asyncio task that is cancelled before it first runs has sent nothing, and
    does not call `on_cancel`.
    """

    _is_async = True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """See `Client.close`."""
        self._network.close()

    async def connect(self, timeout: float = DEFAULT_TIMEOUT) -> Peer:
        """See `Client.connect`."""
        return (await self._connect(timeout).run(CallCompletion.Peer)).peer.handle

    async def send_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[TaskOptions]
    ) -> Accepted:
        """See `Client.send_task`."""
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("base", task, options)
        return accepted_from((await call.run(CallCompletion.Accepted)).accepted)

    async def send_sealed_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[SealedOptions]
    ) -> SealedAccepted:
        """See `Client.send_sealed_task`."""
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("sealed", task, options)
        return sealed_accepted_from((await call.run(CallCompletion.Sealed)).reply)

    def stream_sealed_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[SealedOptions]
    ) -> AsyncSealedStream:
        """See `Client.stream_sealed_task`. Use the result in `async with`."""
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        return AsyncSealedStream(self._send("stream", task, options))

    async def send_legacy_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[TaskOptions]
    ) -> LegacyReply:
        """See `Client.send_legacy_task`: anyone on the path can forge the reply."""
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("legacy", task, options)
        return legacy_reply_from((await call.run(CallCompletion.Legacy)).reply)
