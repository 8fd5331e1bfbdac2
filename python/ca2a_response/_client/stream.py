"""A sealed call's output, item by item."""

import threading
from collections import deque
from contextlib import suppress
from types import TracebackType
from typing import NoReturn, Self, final

from .._errors import CallError
from .._receipt import Receipt, receipt_from
from .._shapes import CallCompletion, CallStep
from .accepted import Accepted, accepted_from
from .driver import Driver, finish


class _Stream:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._items = deque[bytes]()
        self._is_entered = False
        self._is_reading = False
        self._outcome: Accepted | CallError | None = None
        self._receipt: Receipt | None = None
        # One thread may leave the block while another reads. Never held across a wait.
        self._lock = threading.Lock()

    @property
    def accepted(self) -> Accepted:
        """The proof that the output was whole. After any other end, this raises that outcome.

        Before the end, it raises `RuntimeError`.
        """
        return self._require_whole()

    @property
    def receipt(self) -> Receipt | None:
        """Proof for a third party, if the call asked for it. It raises whenever `accepted` does."""
        self._require_whole()
        return self._receipt

    def _enter(self) -> Self:
        self._is_entered = True
        return self

    def _require_whole(self) -> Accepted:
        outcome = self._outcome or self._driver.cancelled
        if outcome is None:
            raise RuntimeError("the stream has not been read to its end")
        if isinstance(outcome, CallError):
            raise outcome
        return outcome

    async def _refill(self) -> bool:
        """Return whether there are more items. There are none only after a whole reply."""
        if not self._is_entered:
            raise RuntimeError("read a stream inside a `with` block, which closes its connection")
        with self._lock:
            if self._is_reading:
                raise RuntimeError("the stream is already being read")
            self._is_reading = True
        try:
            while not self._items and self._outcome is None:
                await self._take_output()
        except CallError as error:
            self._settle(error)
        except BaseException as error:
            if self._driver.cancelled is not None:
                self._settle(self._driver.cancelled)
            # An item may have been dropped on the way, so the stream cannot go on.
            await self._leave(error)
            raise
        finally:
            self._is_reading = False
        if isinstance(self._outcome, CallError):
            raise self._outcome
        return bool(self._items)

    async def _take_output(self) -> None:
        match await self._driver.proceed():
            case CallStep.Items(items=items):
                self._items.extend(items)
            case CallStep.Done(completion=CallCompletion.Sealed(reply=reply)):
                self._receipt = receipt_from(reply.receipt)
                self._settle(accepted_from(reply.accepted))

    def _settle(self, outcome: Accepted | CallError) -> None:
        """The first outcome stands."""
        with self._lock:
            if self._outcome is None:
                self._outcome = outcome

    async def _leave_after_verdict(self) -> None:
        """SDKs close an event stream at its last event, just before the verdict and its receipt."""
        is_between_reads = self._is_entered and self._outcome is None and not self._is_reading
        if is_between_reads and not self._items and self._driver.start_leaving():
            with suppress(CallError):
                await self._refill()
        await self._leave(None)

    async def _leave(self, cause: BaseException | None) -> None:
        with self._lock:
            if self._outcome is not None:
                return
            self._items.clear()
            maybe_sent = self._is_reading or self._driver.has_output
            self._outcome = self._driver.abandon("cancelled", maybe_sent=maybe_sent)
        try:
            if cause is not None and not isinstance(cause, Exception | GeneratorExit):
                self._driver.report_cancellation(cause, self._outcome)
        finally:
            await self._driver.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


@final
class SealedStream(_Stream):
    """A sealed call's items, to iterate over inside `with`. The task leaves at the first read.

    Each item is authenticated, but the output is whole only if the iteration ends without raising.

    The timeout counts from the call to `stream_sealed_task`. The socket is read only when you ask
    for an item, so a slow reader slows the agent. Leaving the block early closes the connection,
    and `accepted` then raises a `LostReply` with the reason `cancelled`. `on_cancel` is called only
    for a cancellation, in a read or between two.
    """

    def __enter__(self) -> Self:
        return self._enter()

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        finish(self._leave(error))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        if len(self._items) > 0 or finish(self._refill()):
            return self._items.popleft()
        raise StopIteration


@final
class AsyncSealedStream(_Stream):
    """`SealedStream` for `async with` and `async for`."""

    async def __aenter__(self) -> Self:
        return self._enter()

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._leave(error)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if len(self._items) > 0 or await self._refill():
            return self._items.popleft()
        raise StopAsyncIteration
