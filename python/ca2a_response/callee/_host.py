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
from .._driver import Step
from .._offer import Attester, Verifier
from ._store import Store
from ._task import Handler, Policy, Readable, ReadableDenial, Request, Task

ReadBody: TypeAlias = Callable[[float], Awaitable[bytes | None]]
Response: TypeAlias = tuple[int, list[tuple[bytes, bytes]], bytes]

logger = logging.getLogger(__package__)

# Pools of our own, since slow functions in the loop's would hold up its name lookups. Anyone can
# ask for a handshake, so the attester gets a pool apart, whose queue its deadline empties.
TASK_THREADS = 40
ATTESTER_THREADS = 4


@dataclass(frozen=True, kw_only=True)
class Host:
    """The core asks only for what the callee was given."""

    handler: Handler
    policy: Policy | None
    attester: Attester | None
    verifier: Verifier | None
    store: Store | None
    task_pool: Executor = field(default_factory=lambda: ThreadPoolExecutor(TASK_THREADS))
    attester_pool: Executor = field(default_factory=lambda: ThreadPoolExecutor(ATTESTER_THREADS))

    async def drive(self, delivery: _native.Delivery, step: Step, read_body: ReadBody) -> Response:
        while step[0] != "respond":
            try:
                step = await self._carry_out(delivery, step, read_body)
            except BaseException as error:
                if _stops_us(error):
                    raise
                _log_failure(step[0], error)
                step = delivery.fail()
        response: Response = step[1]
        return response

    async def _carry_out(self, delivery: _native.Delivery, step: Step, read_body: ReadBody) -> Step:
        try:
            match step:
                case "read", seconds:
                    body = await read_body(seconds)
                    return delivery.fail() if body is None else delivery.take_body(body)
                case "handle", fields:
                    return _accept(
                        delivery, await _call(self.task_pool, self.handler, Task(**fields))
                    )
                case "store", command if self.store is not None:
                    async with asyncio.timeout(_native.STORE_TIMEOUT):
                        return delivery.take_stored(await self.store.execute(command))
                case "sleep", seconds:
                    await asyncio.sleep(seconds)
                    return delivery.slept()
                case "attest", binding:
                    async with asyncio.timeout(_native.ATTESTER_TIMEOUT):
                        evidence = await _call(self.attester_pool, self.attester, binding)
                    return delivery.take_evidence(evidence)
                case "appraise", offer:
                    return delivery.take_measurement(
                        await _call(self.task_pool, self.verifier, offer)
                    )
                case "authorize", fields:
                    allowed = await _call(self.task_pool, self.policy, Request(**fields))
                    return delivery.take_capabilities(listed("a policy's result", allowed))
            raise AssertionError("the core asked for an unknown step")
        except ReadableDenial as denial:
            return delivery.deny(denial.status, denial.code, denial.message, denial.detail)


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


def _accept(delivery: _native.Delivery, result: object) -> Step:
    if result is None:
        return delivery.accept()
    if not isinstance(result, Readable):
        raise TypeError("a handler returns None or Readable(data)")
    return delivery.accept_with(result.data)


def _stops_us(error: BaseException) -> bool:
    """A handler's own SystemExit, or the cancellation of a task that it awaited, does not."""
    task = asyncio.current_task()
    cancelled = isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling()
    return bool(cancelled) or isinstance(error, KeyboardInterrupt | GeneratorExit)


def _log_failure(step: str, error: BaseException) -> None:
    # Not its message, which may quote the payload or the caller's unverified bytes.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("the %r step failed with %s at:\n%s", step, type(error).__qualname__, frames)
