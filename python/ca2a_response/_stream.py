"""A sealed call's output, item by item."""

import threading
from collections import deque
from types import TracebackType
from typing import NoReturn, Self, final

from ._accepted import Accepted, accepted_from
from ._driver import Host, OnCancel, Started, abandon, finish, proceed, report_cancellation
from ._errors import CallError, LostReply, NotSent


class _Stream:
    def __init__(self, started: Started, host: Host, on_cancel: OnCancel | None) -> None:
        self._call, self._step = started
        self._host = host
        self._on_cancel = on_cancel
        self._items = deque[bytes]()
        self._is_entered = False
        self._is_reading = False
        self._outcome: Accepted | CallError | None = None
        # One thread may leave the block while another reads. Never held across a wait.
        self._lock = threading.Lock()

    @property
    def accepted(self) -> Accepted:
        """The proof that the output was whole. After any other end, this raises that outcome."""
        if self._outcome is None:
            raise RuntimeError("the stream has not been read to its end")
        if isinstance(self._outcome, CallError):
            raise self._outcome
        return self._outcome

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
            # An item may have been dropped on the way, so the stream cannot go on.
            await self._leave(error)
            raise
        finally:
            self._is_reading = False
        if isinstance(self._outcome, CallError):
            raise self._outcome
        return bool(self._items)

    async def _take_output(self) -> None:
        self._step = await proceed((self._call, self._step), self._host, self._cancelled)
        if self._step.kind == "Done":
            self._settle(accepted_from(self._step.completion.accepted))
        else:
            self._items.extend(self._step.items)

    def _settle(self, outcome: Accepted | CallError) -> None:
        """The first outcome stands."""
        with self._lock:
            if self._outcome is None:
                self._outcome = outcome

    def _cancelled(self, outcome: NotSent | LostReply) -> None:
        self._settle(outcome)
        if self._on_cancel is not None:
            self._on_cancel(outcome)

    async def _leave(self, cause: BaseException | None) -> None:
        with self._lock:
            if self._outcome is not None:
                return
            self._items.clear()
            maybe_sent = self._is_reading or self._step.kind == "Output"
            self._outcome = abandon(self._call, "Cancelled", maybe_sent=maybe_sent)
        try:
            if cause is not None and not isinstance(cause, Exception | GeneratorExit):
                report_cancellation(cause, self._outcome, self._on_cancel)
        finally:
            await self._host.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a stream cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


@final
class SealedStream(_Stream):
    """A sealed call's items, to iterate over inside `with`. The task leaves at the first read.

    Each item is authenticated, but the output is whole only if the iteration ends without raising.
    """

    def __enter__(self) -> Self:
        self._is_entered = True
        return self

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
        self._is_entered = True
        return self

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
