"""Telling the operator how deliveries end, and what failed."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from .._errors import InvalidRevocation
from .._shapes import RecordFields, ReportFields
from .._types import Stage

logger = logging.getLogger(__package__)


@dataclass(frozen=True, kw_only=True)
class DeliveryRecord:
    """How one delivery of a task ended. It holds no payload and no output.

    `subject`, `capability` and `record_id` are None unless the holder proof verified. The last two
    are the caller's own text, so escape them.
    """

    outcome: Literal["accepted", "denied", "unauthenticated", "lost"]
    stage: Stage | None
    code: str | None
    subject: str | None
    capability: str | None
    record_id: str | None
    request_sha256: str | None
    duration: float
    """In seconds, from the request's headers."""


class UnusableResult(ValueError):
    """What a handler, a policy or an app gave cannot be put in a reply."""


OnOutcome: TypeAlias = Callable[[DeliveryRecord], object]
OnError: TypeAlias = Callable[[BaseException], object]


class Observers:
    """An observer that fails, or an async one that hangs, keeps no caller from its answer."""

    def __init__(self, on_outcome: OnOutcome | None, on_error: OnError | None) -> None:
        self._on_outcome = on_outcome
        self._on_error = on_error
        self.wants_records = on_outcome is not None
        # The event loop holds its tasks weakly.
        self._unfinished: set[asyncio.Task[None]] = set()

    def report(self, report: ReportFields) -> None:
        if report.advice is not None:
            logger.warning(report.advice)
        if report.unusable_result is not None:
            self.failed("Handle", UnusableResult(report.unusable_result))
        if report.record is not None and self._on_outcome is not None:
            self._tell("on_outcome", self._on_outcome, _record_from(report.record))

    def failed(self, step: str, error: BaseException) -> None:
        if self._on_error is None:
            _log(step, error)
        else:
            self._tell("on_error", self._on_error, error)

    def _tell(self, name: str, observer: Callable[[Any], object], news: object) -> None:
        try:
            if inspect.isawaitable(result := observer(news)):
                task = asyncio.create_task(_finish(name, result))
                self._unfinished.add(task)
                task.add_done_callback(self._unfinished.discard)
        except Exception as error:
            _log(name, error)


def _record_from(fields: RecordFields) -> DeliveryRecord:
    return DeliveryRecord(
        outcome=fields.outcome,
        stage=fields.stage,
        code=fields.code,
        subject=fields.subject,
        capability=fields.capability,
        record_id=fields.record_id,
        request_sha256=fields.request_sha256,
        duration=fields.duration,
    )


async def _finish(name: str, result: Awaitable[object]) -> None:
    try:
        await result
    except Exception as error:
        _log(name, error)


def _log(step: str, error: BaseException) -> None:
    kind = type(error).__qualname__
    if isinstance(error, UnusableResult | InvalidRevocation):
        logger.error("the %r step failed with %s: %s", step, kind, error)
    else:
        # Not its message, which may quote the payload, the output or the caller's unverified bytes.
        frames = "".join(traceback.format_tb(error.__traceback__))
        logger.error("the %r step failed with %s at:\n%s", step, kind, frames)
