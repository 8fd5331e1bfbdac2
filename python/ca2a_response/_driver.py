"""The one loop that carries out a call's steps.

It is a coroutine. With blocking functions as its host it never suspends, so `run` needs no event
loop.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._errors import LostReply, NotSent, require
from ._offer import Attester, Verifier
from ._transport import ConnectFailed, Exchange, HttpReply, HttpRequest, Progress
from ._waiting import Overdue, Wait, wait_blocking

JsonObject: TypeAlias = Mapping[str, Any] | bytes | str
OnCancel: TypeAlias = Callable[[NotSent | LostReply], object]
Step: TypeAlias = tuple[str, Any]
Started: TypeAlias = tuple[_native.Call, Step]


@dataclass(repr=False)
class Task:
    capability: str
    payload: bytes | None
    record_id: str | None
    parent_record_hash: str | None
    message_fields: JsonObject | None
    attester: Attester | None

    def __post_init__(self) -> None:
        require_optional_function("the attester", self.attester)


def require_optional_function(name: str, function: object) -> None:
    require(function is None or callable(function), name, "a function", function)


class Host(NamedTuple):
    """What carries out each kind of step. The core asks only for those that it was offered."""

    http: Exchange | None = None
    appraise: Verifier | None = None
    attest: Attester | None = None
    sign: Callable[[bytes], object] | None = None
    wait: Wait = wait_blocking


def run(started: Started, host: Host, on_cancel: OnCancel | None = None) -> Any:
    try:
        drive(started, host, on_cancel).send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a blocking host suspended")


async def drive(started: Started, host: Host, on_cancel: OnCancel | None = None) -> Any:
    call, (kind, subject) = started
    progress = Progress()
    try:
        while kind != "done":
            progress = Progress()
            if kind == "http":
                kind, subject = await _exchange(call, host, subject, progress)
            else:
                kind, subject = await _ask(call, host, kind, subject)
        return subject
    except Exception:
        raise
    except BaseException as cancellation:
        # KeyboardInterrupt, CancelledError and their like. The HTTP library's frames and errors
        # hold the peer's bytes.
        cancellation.__traceback__ = cancellation.__context__ = None
        outcome = call.abandon("cancelled", progress.maybe_sent)
        try:
            if on_cancel is not None and isinstance(outcome, NotSent | LostReply):
                on_cancel(outcome)
        finally:
            cancellation.add_note(f"cA2A outcome: {outcome.outcome} ({outcome})")
            raise cancellation


async def _exchange(
    call: _native.Call, host: Host, request: HttpRequest, progress: Progress
) -> Step:
    assert host.http is not None
    try:
        reply = await host.http(replace(request, timeout=_remaining(call)), progress)
    except ConnectFailed:
        progress.maybe_sent, progress.fault = False, "connect"
    except TimeoutError:
        progress.fault = "timeout"
    except Exception:
        pass
    else:
        return call.take_reply(reply.status, reply.body)
    # Out here, the transport's error, which may quote the peer, is not even the context.
    raise call.abandon(progress.fault, progress.maybe_sent)


async def _ask(call: _native.Call, host: Host, kind: str, question: object) -> Step:
    function, take_answer = {
        "appraise": (host.appraise, call.take_measurement),
        "attest": (host.attest, call.take_evidence),
        "sign": (host.sign, call.take_signature),
    }[kind]
    assert function is not None
    try:
        answer = await host.wait(function, question, _remaining(call))
    except Overdue:
        raise call.abandon("timeout", False) from None
    except Exception as error:
        raise call.abandon("other", False) from error
    return take_answer(answer)


def _remaining(call: _native.Call) -> float:
    if seconds := call.remaining():
        return seconds
    raise Overdue


def exchange_through(transport: Callable[[HttpRequest], object], wait: Wait) -> Exchange:
    """The application's transport. Unless it says otherwise, whatever it was handed has left."""

    async def exchange(request: HttpRequest, progress: Progress) -> HttpReply:
        progress.maybe_sent = True
        reply = await wait(transport, request, request.timeout)
        if not isinstance(reply, HttpReply):
            raise TypeError("a transport returns an HttpReply")
        return reply

    return exchange
