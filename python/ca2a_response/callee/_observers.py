"""Telling the operator how deliveries end, and what failed."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

from .._client.options import OnReceipt
from .._constants import CALLEE
from .._errors import InvalidRevocation
from .._observing import log_failure, tell
from .._receipt import receipt_from
from .._seldom import Seldom
from .._shapes import RecordFields, ReportFields
from .._types import Stage

logger = logging.getLogger(__package__)

# A caller needs no credential to make the core ask for these.
_STEPS_FOR_ANYONE = ("Attest", "Store", "RefreshRevocations")


@dataclass(frozen=True, kw_only=True)
class DeliveryRecord:
    """How one delivery of a task ended. It holds no payload and no output.

    What it says of the caller is None unless the holder proof verified. `credential_id`,
    `capability`, `record_id` and `http_method` are the caller's own text, so escape them.
    """

    outcome: Literal["accepted", "denied", "unauthenticated", "lost"]
    """It is `lost` if a sealed reply was cut off or the server cancelled the request, and
    `unauthenticated` if the request could not be opened.
    """
    stage: Stage | None
    """A resend that got the first reply again has the stage `duplicate`."""
    code: str | None
    user: str | None
    subject: str | None
    credential_id: str | None
    """The ID of the chain's leaf."""
    capability: str | None
    record_id: str | None
    request_sha256: str | None
    parent_request_sha256: str | None
    """The previous hop's `request_sha256`, in the caller's word."""
    http_method: str | None
    http_status: int | None
    """The status with which a gateway's app answered."""
    duration: float
    """In seconds, from the request's headers."""


class UnusableResult(ValueError):
    """What a handler, a policy or an app gave cannot be put in a reply."""


OnOutcome: TypeAlias = Callable[[DeliveryRecord], object]
OnError: TypeAlias = Callable[[BaseException], object]


class Observers:
    """An observer that fails, or an async one that hangs, keeps no caller from its answer."""

    def __init__(
        self, on_outcome: OnOutcome | None, on_receipt: OnReceipt | None, on_error: OnError | None
    ) -> None:
        self._on_outcome = on_outcome
        self._on_receipt = on_receipt
        self._on_error = on_error
        self._seldom = Seldom(CALLEE.warning_interval)
        self.wants_records = on_outcome is not None

    def report(self, report: ReportFields) -> asyncio.Task[None] | None:
        """Return the task of an async `on_receipt`."""
        if report.advice is not None:
            logger.warning(report.advice)
        if report.unusable_result is not None:
            self.failed("Handle", UnusableResult(report.unusable_result))
        if report.record is not None and self._on_outcome is not None:
            tell(self._on_outcome, _record_from(report.record), partial(_log, "on_outcome"))
        if report.receipt is None or self._on_receipt is None:
            return None
        return tell(self._on_receipt, receipt_from(report.receipt), partial(_log, "on_receipt"))

    def failed(self, step: str, error: BaseException) -> None:
        if self._on_error is not None:
            tell(self._on_error, error, partial(_log, "on_error"))
        elif step not in _STEPS_FOR_ANYONE or self._seldom.allows(step):
            _log(step, error)


def _record_from(fields: RecordFields) -> DeliveryRecord:
    return DeliveryRecord(
        outcome=fields.outcome,
        stage=fields.stage,
        code=fields.code,
        user=fields.user,
        subject=fields.subject,
        credential_id=fields.credential_id,
        capability=fields.capability,
        record_id=fields.record_id,
        request_sha256=fields.request_sha256,
        parent_request_sha256=fields.parent_request_sha256,
        http_method=fields.http_method,
        http_status=fields.http_status,
        duration=fields.duration,
    )


def _log(step: str, error: BaseException) -> None:
    if isinstance(error, UnusableResult | InvalidRevocation):
        logger.error("the %r step failed with %s: %s", step, type(error).__qualname__, error)
    else:
        log_failure(logger, step, error)
