"""Carrying out a delivery's steps with the application's functions."""

import asyncio
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from .. import _native
from .._offer import Attester, Binding, Verifier, offer_from
from .._shapes import Shape
from ._connection import Connection
from ._functions import FAILED, call, denied, handled, listed, log_failure, stops_us
from ._handler_run import CALLER_LEFT, HandlerRun
from ._items import items_of
from ._sealed import Sealed
from ._store import Store
from ._task import Handler, Policy, ReadableDenial, request_from, task_from

DONE = Shape(kind="Done")

# The event loop's own pool also does its name lookups, which slow handlers would hold up. Anyone
# can ask for a handshake, so the attester has a separate pool and cannot starve the handlers.
TASK_THREADS = 40
ATTESTER_THREADS = 4


@dataclass(frozen=True, kw_only=True)
class Host:
    """The application's functions. The core never asks for one that is None."""

    handler: Handler
    policy: Policy | None
    attester: Attester | None
    verifier: Verifier | None
    store: Store | None
    task_pool: Executor = field(default_factory=lambda: ThreadPoolExecutor(TASK_THREADS))
    attester_pool: Executor = field(default_factory=lambda: ThreadPoolExecutor(ATTESTER_THREADS))

    async def handle(self, task: Shape) -> object:
        return await call(self.task_pool, self.handler, task_from(task))

    async def answer(self, step: Shape) -> Shape:
        """Carry out a step that needs no connection."""
        try:
            match step.kind:
                case "Handle":
                    result = await self.handle(step.task)
                    if isinstance(result, Sealed):
                        # It is refused unread, but may hold a file or a connection.
                        await items_of(result).aclose()
                    return handled(result)
                case "Store" if self.store is not None:
                    async with asyncio.timeout(step.timeout):
                        return Shape(kind="Stored", reply=await self.store.execute(step.command))
                case "Sleep":
                    await asyncio.sleep(step.time)
                    return Shape(kind="Slept")
                case "Attest":
                    binding = Binding(**vars(step.binding))
                    async with asyncio.timeout(step.timeout):
                        evidence = await call(self.attester_pool, self.attester, binding)
                    return Shape(kind="Evidence", evidence=evidence)
                case "Appraise":
                    offer = offer_from(step.offer)
                    measurement = await call(self.task_pool, self.verifier, offer)
                    return Shape(kind="Measurement", measurement=measurement)
                case "Authorize":
                    request = request_from(step.request)
                    allowed = await call(self.task_pool, self.policy, request)
                    return Shape(kind="Capabilities", allowed=listed("a policy's result", allowed))
            raise AssertionError("the core asked for an unknown step")
        except ReadableDenial as denial:
            return denied(denial)


class Driver:
    """Takes one delivery from its first step to its last.

    Dropping the delivery frees its payload's room in the budget, so no task may refer back to this.
    """

    def __init__(self, host: Host, delivery: _native.Delivery, connection: Connection) -> None:
        self._host = host
        self._delivery = delivery
        self._connection = connection
        self._run: HandlerRun | None = None
        self._watcher: asyncio.Task[None] | None = None

    async def drive(self, step: Shape) -> None:
        try:
            while step.kind not in ("Respond", "Finish", "Abort"):
                step = await self._advance(step)
            # ASGI has no way to abort but to return, on which the server drops the connection.
            if step.kind == "Respond":
                await self._connection.respond(step)
            elif step.kind == "Finish":
                await self._connection.finish()
        finally:
            if self._watcher is not None:
                self._watcher.cancel()
            if self._run is not None:
                self._run.stop()
                self._run.hold(self._delivery)

    async def _advance(self, step: Shape) -> Shape:
        try:
            answer = await self._answer(step)
            if answer is CALLER_LEFT and self._run is not None:
                # A server that shuts down gracefully waits for the request, so for the handler.
                self._run.stop()
                await self._run.join()
            return self._delivery.advance(answer)
        except BaseException as error:
            if stops_us(error):
                raise
            log_failure(step.kind, error)
            return self._delivery.advance(FAILED)

    async def _answer(self, step: Shape) -> Shape:
        connection = self._connection
        match step.kind:
            case "Poll" if self._run is not None:
                return await self._run.poll(step.timeout)
            case "Write":
                return DONE if await connection.write(step.bytes, step.timeout) else CALLER_LEFT
            case "Read":
                return await connection.read(step.timeout)
            case "ReadBody":
                return await connection.read_body(step.timeout)
            case "Begin":
                return DONE if await connection.begin(step, step.timeout) else CALLER_LEFT
            case "Start":
                self._run = HandlerRun(partial(self._host.handle, step.task))
                self._watcher = asyncio.create_task(_stop_when_closed(self._run, connection))
                return DONE
        return await self._host.answer(step)


async def _stop_when_closed(run: HandlerRun, connection: Connection) -> None:
    await connection.until_closed()
    run.stop()
