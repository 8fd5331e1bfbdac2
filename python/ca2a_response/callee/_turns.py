"""Waking the tasks that wait for a turn. The core decides whose turn it is."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from .. import _native

Work: TypeAlias = asyncio.Task[Any] | Future[Any]


class Turns:
    def __init__(self, callee: _native.Callee) -> None:
        self._callee = callee
        self._wakers: dict[int, Callable[[], object]] = {}

    async def wait(self, ticket: int, seconds: float, closed: asyncio.Task[None]) -> None:
        """Return when the ticket is due, the time is over, or the connection is closed."""
        loop = asyncio.get_running_loop()
        is_due = loop.create_future()
        # One callee may serve several event loops.
        self._wakers[ticket] = partial(loop.call_soon_threadsafe, is_due.set_result, None)
        try:
            self.wake_due()
            await asyncio.wait([is_due, closed], timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            self._wakers.pop(ticket, None)

    def of(self, delivery: _native.Delivery) -> "Turn":
        def and_wake(change: Callable[[], None]) -> None:
            change()
            self.wake_due()

        return Turn(partial(and_wake, delivery.end_turn), partial(and_wake, delivery.end))

    def wake_due(self) -> None:
        if self._wakers:
            for ticket in self._callee.due_tickets():
                with suppress(KeyError):
                    self._wakers.pop(ticket)()


class Turn:
    """What one delivery holds in the core: its turn, and its room in the budget."""

    def __init__(self, pass_on: Callable[[], None], end: Callable[[], None]) -> None:
        self.pass_on = pass_on
        """Let another task start. The room stays taken."""
        self._end = end
        self._work: list[Work] = []

    def keep_during(self, work: Work) -> None:
        """A handler may outlive its request, and nothing can stop its thread."""
        self._work.append(work)

    def end(self) -> None:
        """Give everything back, once the work has ended."""
        while self._work:
            if not (work := self._work.pop()).done():
                work.add_done_callback(lambda _: self.end())
                return
        self._end()
