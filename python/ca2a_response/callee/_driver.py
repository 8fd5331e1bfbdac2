"""The loop that carries out a delivery's steps on its connection."""

from collections.abc import Callable
from typing import TypeAlias

from .. import _native
from .._shapes import AdmittedTaskFields, DeliveryAnswer, DeliveryStep
from ._connection import Connection
from ._functions import DONE, FAILED, stops_us
from ._host import Host
from ._run import CALLER_LEFT, QUIET, Run
from ._turns import Turn

Start: TypeAlias = Callable[[AdmittedTaskFields, Turn], Run]

_LAST = (DeliveryStep.Respond, DeliveryStep.Finish, DeliveryStep.Abort)
_CHECKS = (DeliveryStep.Store, DeliveryStep.Appraise, DeliveryStep.Authorize, DeliveryStep.Screen)


class Driver:
    """Takes one delivery from its first step to its last."""

    def __init__(
        self, host: Host, delivery: _native.Delivery, connection: Connection, start: Start
    ) -> None:
        self._host = host
        self._delivery = delivery
        self._connection = connection
        self._start = start
        self._turn = Turn(delivery, host.turns)
        self._run: Run | None = None

    async def drive(self, step: DeliveryStep) -> None:
        try:
            try:
                while not isinstance(step, _LAST):
                    step = await self._advance(step)
                    self._host.turns.wake_due()
            finally:
                observers = self._host.observers
                if (report := self._delivery.report(observers.wants_records)) is not None:
                    observers.report(report)
            # ASGI has no way to abort but to return, on which the server drops the connection.
            if isinstance(step, DeliveryStep.Respond):
                await self._connection.respond(step.response)
            elif isinstance(step, DeliveryStep.Finish):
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

    async def _advance(self, step: DeliveryStep) -> DeliveryStep:
        try:
            return self._delivery.advance(await self._answer(step))
        except BaseException as error:
            if stops_us(error):
                raise
            self._host.observers.failed("Handle" if step.kind == "Start" else step.kind, error)
            return self._delivery.advance(FAILED)

    async def _answer(self, step: DeliveryStep) -> DeliveryAnswer:
        connection = self._connection
        match step:
            case DeliveryStep.Poll() if self._run is not None:
                return await self._poll(self._run, step.timeout)
            case DeliveryStep.Write():
                return DONE if await connection.write(step.bytes, step.timeout) else CALLER_LEFT
            case DeliveryStep.Read():
                return await connection.read(step.timeout)
            case DeliveryStep.Start():
                run = self._start(step.task, self._turn)
                if step.timeout is None:
                    return await run.last_answer()
                self._run = run
                run.start()
                connection.watch().add_done_callback(lambda _: run.stop())
                return await self._poll(run, step.timeout)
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

    async def _poll(self, run: Run, seconds: float) -> DeliveryAnswer:
        try:
            with self._connection.deadline.after(seconds):
                return await run.next_answer()
        except TimeoutError:
            return QUIET
