"""The loop that carries out a delivery's steps on its connection."""

import asyncio
from collections.abc import Callable
from typing import TypeAlias

from .. import _native
from .._constants import RECEIPT_WAIT
from .._shapes import AdmittedTaskFields, DeliveryAnswer, DeliveryStep
from ._connection import Connection
from ._deadline import Deadline
from ._functions import DONE, FAILED, stops_us
from ._host import Host
from ._run import CALLER_LEFT, QUIET, Run
from ._turns import Turn

Start: TypeAlias = Callable[[AdmittedTaskFields, Turn], Run]

_LAST = (DeliveryStep.Respond, DeliveryStep.Finish, DeliveryStep.Abort)
_CHECKS = (DeliveryStep.Store, DeliveryStep.Appraise, DeliveryStep.Authorize, DeliveryStep.Screen)


class Driver:
    """Takes one delivery from its first step to its last.

    The request's task does that. While it waits for a handler, the handler's own task may carry out
    the steps that send an item, since passing each item over would take longer than sending it.
    """

    def __init__(
        self, host: Host, delivery: _native.Delivery, connection: Connection, start: Start
    ) -> None:
        self._host = host
        self._delivery = delivery
        self._connection = connection
        self._start = start
        self._turn = host.turns.of(delivery)
        self._run: Run | None = None
        self._driving = asyncio.Lock()
        self._poll_seconds = 0.0

    async def drive(self, step: DeliveryStep) -> None:
        self._step, keeping_receipt = step, None
        try:
            try:
                await self._follow(await self._try_step())
                if self._run is not None:
                    await self._poll(self._run)
            finally:
                observers = self._host.observers
                if (report := self._delivery.report(observers.wants_records)) is not None:
                    keeping_receipt = observers.report(report)
            # ASGI has no way to abort but to return, on which the server drops the connection.
            if isinstance(self._step, DeliveryStep.Respond):
                await self._connection.respond(self._step.response)
            elif isinstance(self._step, DeliveryStep.Finish):
                await self._connection.finish()
            if self._run is not None:
                # A server that shuts down gracefully waits for the request, so for its work.
                self._run.stop()
                await self._run.join()
        finally:
            self._connection.release()
            if self._run is not None:
                self._run.stop()
            self._turn.end()
        if keeping_receipt is not None:
            # So that such a server waits for this too.
            await asyncio.wait([keeping_receipt], timeout=RECEIPT_WAIT)

    async def _poll(self, run: Run) -> None:
        """Answer each `Poll` that the run leaves to us, up to the last step."""
        deadline = Deadline()
        try:
            while True:
                try:
                    with deadline.after(self._poll_seconds):
                        answer = await run.next_answer()
                except TimeoutError:
                    answer = QUIET
                if not await self._answer_poll(answer):
                    return
        finally:
            deadline.close()

    async def _answer_poll(self, answer: DeliveryAnswer) -> bool:
        """Return once the core polls again. False if it never will."""
        async with self._driving:
            try:
                if not isinstance(self._step, _LAST):
                    await self._follow(answer)
            except BaseException:
                # Nobody knows how much of a cancelled write has left.
                self._step = DeliveryStep.Abort()
                raise
            return not isinstance(self._step, _LAST)

    async def _follow(self, answer: DeliveryAnswer | None) -> None:
        while answer is not None:
            try:
                self._step = self._delivery.advance(answer)
            except Exception as error:
                self._step = self._delivery.advance(self._failed(error))
            self._host.turns.wake_due()
            self._host.wiper.watch()
            answer = await self._try_step()

    async def _try_step(self) -> DeliveryAnswer | None:
        """None if the answer must come from the run, or if the step is the last."""
        connection, step = self._connection, self._step
        try:
            if isinstance(step, DeliveryStep.Poll):
                self._poll_seconds = step.timeout
                return None
            if isinstance(step, DeliveryStep.Write):
                return DONE if await connection.write(step.bytes, step.timeout) else CALLER_LEFT
            return None if isinstance(step, _LAST) else await self._answer(step)
        except BaseException as error:
            if stops_us(error):
                raise
            return self._failed(error)

    def _failed(self, error: BaseException) -> DeliveryAnswer:
        kind = self._step.kind
        self._host.observers.failed("Handle" if kind == "Start" else kind, error)
        return FAILED

    async def _answer(self, step: DeliveryStep) -> DeliveryAnswer | None:
        connection = self._connection
        match step:
            case DeliveryStep.Read():
                return await connection.read(step.timeout)
            case DeliveryStep.Start():
                run = self._start(step.task, self._turn)
                if step.timeout is None:
                    return await run.last_answer()
                self._run, self._poll_seconds = run, step.timeout
                run.start(self._answer_poll)
                connection.watch().add_done_callback(lambda _: run.stop())
                return None
            case DeliveryStep.Begin():
                return DONE if await connection.begin(step.response, step.timeout) else CALLER_LEFT
            case DeliveryStep.Wait():
                closed = connection.watch()
                await self._host.turns.wait(step.ticket, step.timeout, closed)
                return CALLER_LEFT if closed.done() else DONE
        if isinstance(step, _CHECKS) and connection.has_whole_request:
            # A server may not notice that the caller left until it is asked to read on.
            connection.watch()
        return await self._host.answer(step)
