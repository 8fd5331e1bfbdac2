"""Everything that the package raises."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, Literal

from ._authenticated import Authenticated
from ._receipt import receipt_from
from ._shapes import BridgeError, DeniedFields, RevocationError
from ._types import Execution, Stage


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


class Denied(CallError, Authenticated):
    """The appraised peer refused this request.

    `code`, `message`, `detail` and `stage` are the peer's own words, or None if it gave none.
    `receipt` is there if the call asked for one and the handler had started.

    `ca2a-runtime` sends no stage, and can deny a task that it has already run.
    """

    outcome = "denied"
    stage: Stage | None

    def __init__(self, sentence: str, denial: DeniedFields) -> None:
        super().__init__(sentence)
        self.execution = denial.execution
        self.status: int = denial.status
        self.code: str | None = denial.code
        self.message: str | None = denial.message
        self.stage = denial.stage
        self.body_bytes: bytes = denial.body
        self.receipt = receipt_from(denial.receipt)
        self._authentication = denial.authentication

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
    """JSON that the profile refuses. `path` leads to the fault, and quotes keys of the input.

    The profile takes JSON as text, or as a `Mapping` with str keys, a list, a tuple, a str, an int,
    a bool or None. It refuses floats, integers beyond 2**53 - 1 in size, lone surrogates, other
    types, nesting past 64 levels, and more than 1 MiB.

    `reason` is `too_large`, `too_deep`, `invalid_utf8`, `syntax`, `not_an_integer`,
    `unsafe_integer`, `lone_surrogate` or `duplicate_key`.
    """

    def __init__(self, sentence: str, reason: str, path: str) -> None:
        super().__init__(sentence, reason)
        self.path = path


class InvalidRequest(_WithReason, ValueError):
    """An envelope that cannot be answered with a MAC. Answer it with a plain 400.

    `reason` is `too_large`, `invalid_json`, `malformed_request`, `unknown_profile`, `wrong_peer` or
    `weak_key`.
    """


class InvalidReply(_WithReason, ValueError):
    """An answer that no caller would accept, so it was not made.

    `reason` is `invalid_json`, `too_large`, `malformed_body`, `bad_status`, `already_used` or
    `wrong_process`.
    """


class InvalidEvidence(_Picklable, ValueError):
    """Hardware evidence was refused. `check` is the first check that it failed.

    - `format`, `endorsements`: the evidence, or what vouches for its host, is missing or unusable.
    - `chain`, `validity`, `revocation`: a certificate or the collateral is untrusted, out of date
      or revoked.
    - `signature`, `qe_identity`, `runtime_data`: the hardware, Intel's quoting enclave or Azure's
      paravisor does not vouch for it.
    - `debug`, `attributes`, `vmpl`: the guest has an unsafe setting.
    - `tcb`, `guest_svn`, `platform_flags`, `mitigations`, `measurement`, `rtmr`, `pcr`: that claim
      is not allowed.
    - `identity`, `host`: a claim that names the workload, or the machine, is not allowed.
    - `binding`: it was made for another key, nonce or role.
    """

    def __init__(self, sentence: str, check: str) -> None:
        super().__init__(sentence)
        self.check = check


class InvalidReceipt(_Picklable, ValueError):
    """A receipt was refused. `check` is the first check that it failed."""

    __module__ = "ca2a_response.receipts"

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


def exception_from(error: BridgeError | RevocationError) -> Exception:
    """The bridge calls this for each of the core's errors."""
    match error:
        case BridgeError.Denied():
            return Denied(error.sentence, error.denial)
        case BridgeError.UnauthenticatedReply():
            return UnauthenticatedReply(error.sentence, error.reason, error.unverified_status)
        case BridgeError.LostReply():
            return LostReply(error.sentence, error.reason)
        case BridgeError.NotSent():
            return NotSent(error.sentence, error.reason)
        case BridgeError.InvalidInput():
            return InvalidInput(error.sentence, error.reason)
        case BridgeError.InvalidJson():
            return InvalidJson(error.sentence, error.reason, error.path)
        case BridgeError.InvalidRequest():
            return InvalidRequest(error.sentence, error.reason)
        case BridgeError.InvalidReply():
            return InvalidReply(error.sentence, error.reason)
        case BridgeError.InvalidEvidence():
            return InvalidEvidence(error.sentence, error.check)
        case BridgeError.InvalidReceipt():
            return InvalidReceipt(error.sentence, error.check)
        case BridgeError.InvalidConfiguration():
            return InvalidConfiguration(error.sentence)
        case RevocationError.InvalidRevocation():
            return InvalidRevocation(error.sentence, error.code)
        case RevocationError.ChainRefused():
            return ChainRefused(error.sentence, error.code, error.hop)
    raise AssertionError("the core gave an unknown error")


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


def require_known(options: Mapping[str, object], declaration: Any) -> None:
    """Refuse a keyword that a `TypedDict` of options does not have, as Python itself would."""
    for name in options.keys() - declaration.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {name!r}")


def missing_extra(extra: str) -> ModuleNotFoundError:
    """For the module of that name, which needs a library that the base package does without."""
    sentence = f"ca2a_response.{extra} needs the package's `{extra}` extra: ca2a-response[{extra}]"
    return ModuleNotFoundError(sentence)
