"""Work that runs beside its delivery, so that a sealed reply's padding can go out meanwhile."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from .._shapes import DeliveryAnswer
from ._functions import FAILED, Report, denied, stops_us
from ._task import ReadableDenial
from ._turns import Turn

SendItem: TypeAlias = Callable[[DeliveryAnswer], Awaitable[bool]]
"""Returns once there is room for another item. False if no more are wanted."""

CALLER_LEFT = DeliveryAnswer.CallerLeft()
QUIET = DeliveryAnswer.Quiet()

# The event loop holds its tasks weakly, and work may outlive its request.
_running: set[asyncio.Task[None]] = set()


class Run(ABC):
    def __init__(self, turn: Turn, report: Report) -> None:
        self._turn = turn
        self._report = report

    async def last_answer(self) -> DeliveryAnswer:
        """Do the work in the current task. That serves where nothing is sent meanwhile."""
        try:
            return await self._work()
        except ReadableDenial as denial:
            return denied(denial)

    def start(self, send_item: SendItem) -> None:
        """Do the work in a task of its own."""
        self._send_item = send_item
        self._answers = asyncio.Queue[DeliveryAnswer]()
        self._is_stopped = False
        self._task = asyncio.create_task(self._run())
        self._turn.keep_during(self._task)
        _running.add(self._task)
        self._task.add_done_callback(_running.discard)

    async def next_answer(self) -> DeliveryAnswer:
        """The next answer that the work does not send itself. Cancelling this loses none."""
        return await self._answers.get()

    def stop(self) -> None:
        """No more output is wanted."""
        self._is_stopped = True
        self._answers.put_nowait(CALLER_LEFT)

    async def join(self) -> None:
        """Wait for the work's end. Cancelling this does not cancel the work."""
        if not self._task.done():
            await asyncio.wait([self._task])

    @abstractmethod
    async def _work(self) -> DeliveryAnswer:
        """Send the output or put it in `_answers`, and return the last answer."""

    async def _run(self) -> None:
        answer: DeliveryAnswer = FAILED
        try:
            answer = await self.last_answer()
        except BaseException as error:
            # A cancelled task would keep its frames, and the payload in them, until a collection.
            if self._is_stopped and isinstance(error, asyncio.CancelledError):
                return
            if stops_us(error):
                raise
            self._report("Handle", error)
        finally:
            # Its owner holds this run, and such a cycle would keep the payload too.
            del self._send_item
            self._answers.put_nowait(answer)
