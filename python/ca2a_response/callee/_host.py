"""Carrying out a delivery's steps with the application's functions."""

import asyncio
import contextvars
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .. import _native
from .._offer import Attester, Binding, Verifier, offer_from
from .._shapes import Shape
from ._store import Store
from ._task import Handler, Policy, Readable, ReadableDenial, request_from, task_from

ReadBody: TypeAlias = Callable[[float], Awaitable[bytes | None]]

FAILED = Shape(kind="Failed")

logger = logging.getLogger(__package__)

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

    async def drive(self, delivery: _native.Delivery, step: Shape, read_body: ReadBody) -> Shape:
        """Return the `Respond` step."""
        while step.kind != "Respond":
            try:
                step = delivery.advance(await self._answer(step, read_body))
            except BaseException as error:
                if _ends_the_delivery(error):
                    raise
                _log_failure(step.kind, error)
                step = delivery.advance(FAILED)
        return step

    async def _answer(self, step: Shape, read_body: ReadBody) -> Shape:
        try:
            match step.kind:
                case "ReadBody":
                    body = await read_body(step.timeout)
                    return FAILED if body is None else Shape(kind="Body", body=body)
                case "Handle":
                    task = task_from(step.task)
                    return _handled(await _call(self.task_pool, self.handler, task))
                case "Store" if self.store is not None:
                    async with asyncio.timeout(step.timeout):
                        return Shape(kind="Stored", reply=await self.store.execute(step.command))
                case "Sleep":
                    await asyncio.sleep(step.time)
                    return Shape(kind="Slept")
                case "Attest":
                    binding = Binding(**vars(step.binding))
                    async with asyncio.timeout(step.timeout):
                        evidence = await _call(self.attester_pool, self.attester, binding)
                    return Shape(kind="Evidence", evidence=evidence)
                case "Appraise":
                    offer = offer_from(step.offer)
                    measurement = await _call(self.task_pool, self.verifier, offer)
                    return Shape(kind="Measurement", measurement=measurement)
                case "Authorize":
                    request = request_from(step.request)
                    allowed = await _call(self.task_pool, self.policy, request)
                    return Shape(kind="Capabilities", allowed=listed("a policy's result", allowed))
            raise AssertionError("the core asked for an unknown step")
        except ReadableDenial as denial:
            return Shape(
                kind="Denied",
                status=denial.status,
                code=denial.code,
                message=denial.message,
                detail=_native.reply_json(denial.detail),
            )


async def _call(pool: Executor, function: Callable[[Any], Any] | None, argument: object) -> Any:
    assert function is not None
    if inspect.iscoroutinefunction(function):
        return await function(argument)
    context, loop = contextvars.copy_context(), asyncio.get_running_loop()
    result = await loop.run_in_executor(pool, context.run, _run, function, argument)
    return await result if inspect.isawaitable(result) else result


def listed(name: str, values: Iterable[Any]) -> list[Any]:
    # A lone "read" would mean "r", "e", "a" and "d", and {"read": False} would mean "read".
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, not {type(values).__name__}")
    return list(values)


def _run(function: Callable[[Any], Any], argument: object) -> Any:
    try:
        return function(argument)
    except StopIteration as error:
        # A future cannot hold this one, and would never finish.
        raise RuntimeError("the function raised StopIteration") from error


def _handled(result: object) -> Shape:
    if result is None:
        return Shape(kind="Handled", readable_data=None)
    if not isinstance(result, Readable):
        raise TypeError("a handler returns None or Readable(data)")
    return Shape(kind="Handled", readable_data=_native.reply_json(result.data))


def _ends_the_delivery(error: BaseException) -> bool:
    """Whether we are being stopped. A handler's own SystemExit or CancelledError is its failure."""
    task = asyncio.current_task()
    cancelled = isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling()
    return bool(cancelled) or isinstance(error, KeyboardInterrupt | GeneratorExit)


def _log_failure(step: str, error: BaseException) -> None:
    # Not its message, which may quote the payload or the caller's unverified bytes.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("the %r step failed with %s at:\n%s", step, type(error).__qualname__, frames)
