"""Everything that the package raises."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeAlias

from ._shapes import Shape

Assurance: TypeAlias = Literal["none", "pinned", "hardware"]
Execution: TypeAlias = Literal["not_started", "unknown"]
Stage: TypeAlias = Literal["authentication", "admission", "duplicate", "handler"]


class _Picklable(Exception):
    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls `__init__` with the message alone.
        return _restore, (type(self), self.args), vars(self)


def _restore(kind: type[Exception], args: tuple[object, ...]) -> Exception:
    return kind.__new__(kind, *args)


class CallError(_Picklable):
    """A call ended in anything but `Accepted`. `execution` says whether the task may have run."""

    outcome: ClassVar[Literal["denied", "unauthenticated", "lost", "not_sent"]]
    execution: Execution = "unknown"


class Denied(CallError):
    """The appraised peer refused this request.

    `code`, `message`, `detail` and `stage` are the peer's own words, or None if it gave none.
    """

    outcome = "denied"

    def __init__(
        self,
        sentence: str,
        *,
        execution: Execution,
        status: int,
        code: str | None,
        message: str | None,
        stage: Stage | None,
        body_bytes: bytes,
        assurance: Assurance,
        measurement: str | None,
        peer_key: str,
        request_sha256: str,
    ) -> None:
        super().__init__(sentence)
        self.execution = execution
        self.status = status
        self.code = code
        self.message = message
        self.stage = stage
        self.body_bytes = body_bytes
        self.assurance = assurance
        self.measurement = measurement
        self.peer_key = peer_key
        self.request_sha256 = request_sha256

    @cached_property
    def body(self) -> dict[str, Any]:
        """The whole body of the denial."""
        body: dict[str, Any] = json.loads(self.body_bytes)
        return body

    @property
    def detail(self) -> Any:
        """Any JSON value that the peer added to its message."""
        return self.body["error"].get("detail")


class _WithReason(_Picklable):
    def __init__(self, sentence: str, reason: str) -> None:
        super().__init__(sentence)
        self.reason = reason


class UnauthenticatedReply(CallError, _WithReason):
    """A whole reply arrived and proves nothing. The task may have run."""

    outcome = "unauthenticated"

    def __init__(self, sentence: str, reason: str, unverified_status: int | None = None) -> None:
        super().__init__(sentence, reason)
        self.unverified_status = unverified_status


class LostReply(CallError, _WithReason):
    """The task was submitted and no whole reply arrived in time. It may have run."""

    outcome = "lost"


class NotSent(CallError, _WithReason):
    """The call failed before any byte of the task left. It is safe to try again."""

    outcome = "not_sent"
    execution = "not_started"


class InvalidInput(_WithReason, ValueError):
    """A key, a chain, a policy or a client cannot be read or made.

    It is no outcome of a call, and says nothing of whether some task has run.
    """


class InvalidJson(_WithReason, ValueError):
    """JSON that the profile refuses. `path` leads to the fault, and quotes keys of the input."""

    def __init__(self, sentence: str, reason: str, path: str) -> None:
        super().__init__(sentence, reason)
        self.path = path


class InvalidRequest(_WithReason, ValueError):
    """An envelope that cannot be answered with a MAC. Answer it with a plain 400."""


class InvalidReply(_WithReason, ValueError):
    """An answer that no caller would accept, so it was not made."""


class InvalidEvidence(_Picklable, ValueError):
    """Hardware evidence was refused. `check` is the first check that it failed."""

    def __init__(self, sentence: str, check: str) -> None:
        super().__init__(sentence)
        self.check = check


class InvalidRevocation(_Picklable, ValueError):
    """A statement or a snapshot is malformed, or has a signature that does not verify."""

    def __init__(self, sentence: str, code: str) -> None:
        super().__init__(sentence)
        self.code = code


class ChainRefused(_Picklable):
    """A chain broke a rule. `code` is the reference's.

    `hop` is the credential that broke it, the root being 0. A missing or stale snapshot has none.
    """

    def __init__(self, sentence: str, code: str, hop: int | None) -> None:
        super().__init__(sentence)
        self.code = code
        self.hop = hop


class InvalidConfiguration(ValueError):
    """Settings with which a callee cannot work."""


_CLASSES: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (
        UnauthenticatedReply,
        LostReply,
        NotSent,
        InvalidInput,
        InvalidJson,
        InvalidRequest,
        InvalidReply,
        InvalidEvidence,
        InvalidRevocation,
        ChainRefused,
        InvalidConfiguration,
    )
}


def exception_from(error: Shape) -> Exception:
    """The bridge calls this for each of the core's errors."""
    if error.kind != "Denied":
        arguments = vars(error)
        return _CLASSES[arguments.pop("kind")](arguments.pop("sentence"), **arguments)
    denial = error.denial
    return Denied(
        error.sentence,
        execution=denial.execution,
        status=denial.status,
        code=denial.code,
        message=denial.message,
        stage=denial.stage,
        body_bytes=denial.body,
        **vars(denial.authentication),
    )


@contextmanager
def starting_call() -> Iterator[None]:
    """Bad input to a call that has sent nothing is that call's outcome."""
    try:
        yield
    except InvalidInput as error:
        raise as_outcome(error) from error.__cause__


def as_outcome(error: BaseException) -> BaseException:
    """What an error is at the start of a call."""
    return NotSent(str(error), error.reason) if isinstance(error, InvalidInput) else error


def require(holds: bool, name: str, expected: str, value: object) -> None:
    """Refuse an argument of the wrong type, without showing what may be a secret."""
    if not holds:
        sentence = f"{name} must be {expected}, not {type(value).__name__}"
        raise InvalidInput(sentence, "invalid_input")


def require_optional_function(name: str, function: object) -> None:
    require(function is None or callable(function), name, "a function", function)


def missing_extra(extra: str) -> ModuleNotFoundError:
    """For the module of that name, which needs a library that the base package does without."""
    sentence = f"ca2a_response.{extra} needs the package's `{extra}` extra: ca2a-response[{extra}]"
    return ModuleNotFoundError(sentence)
