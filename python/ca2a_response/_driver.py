"""The one loop that carries out a call's steps.

It is a coroutine. With blocking functions as its host it never suspends, so `run` needs no event
loop.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._errors import CallError, LostReply, NotSent, require_optional_function
from ._offer import Attester, Binding, Verifier, offer_from
from ._shapes import Shape
from ._transport import ConnectFailed, Exchange, Fault, HttpReply, HttpRequest, Progress
from ._waiting import Overdue, Wait, wait_blocking

JsonObject: TypeAlias = Mapping[str, Any] | bytes | str
OnCancel: TypeAlias = Callable[[NotSent | LostReply], object]
Started: TypeAlias = tuple[_native.Call, Shape]


def task_fields(*, attester: Attester | None, **options: object) -> Shape:
    """A task's options, which the core checks."""
    require_optional_function("the attester", attester)
    return Shape(attest_caller=attester is not None, **options)


class Host(NamedTuple):
    """What carries out each kind of step. The core asks only for those that it was offered."""

    http: Exchange | None = None
    appraise: Verifier | None = None
    attest: Attester | None = None
    sign: Callable[[bytes], object] | None = None
    wait: Wait = wait_blocking


def run(started: Started, host: Host, on_cancel: OnCancel | None = None) -> Shape:
    try:
        drive(started, host, on_cancel).send(None)
    except StopIteration as end:
        completion: Shape = end.value
        return completion
    raise AssertionError("a blocking host suspended")


async def drive(started: Started, host: Host, on_cancel: OnCancel | None = None) -> Shape:
    """Return the call's completion, or raise any other outcome."""
    call, step = started
    progress = Progress()
    try:
        while step.kind != "Done":
            progress = Progress()
            step = await _carry_out(call, host, step, progress)
        completion: Shape = step.completion
        return completion
    except Exception:
        raise
    except BaseException as cancellation:
        # KeyboardInterrupt, CancelledError and their like. The HTTP library's frames and errors
        # hold the peer's bytes.
        cancellation.__traceback__ = cancellation.__context__ = None
        outcome = _abandon(call, "Cancelled", maybe_sent=progress.maybe_sent)
        try:
            if on_cancel is not None and isinstance(outcome, NotSent | LostReply):
                on_cancel(outcome)
        finally:
            cancellation.add_note(f"cA2A outcome: {outcome.outcome} ({outcome})")
            raise cancellation


async def _carry_out(call: _native.Call, host: Host, step: Shape, progress: Progress) -> Shape:
    match step.kind:
        case "Http":
            return await _exchange(call, host, step.request, progress)
        case "Appraise":
            measurement = await _ask(call, host, host.appraise, offer_from(step.offer))
            return call.advance(Shape(kind="Measurement", measurement=measurement))
        case "Attest":
            evidence = await _ask(call, host, host.attest, Binding(**vars(step.binding)))
            return call.advance(Shape(kind="Evidence", evidence=evidence))
        case "Sign":
            signature = await _ask(call, host, host.sign, step.bytes)
            return call.advance(Shape(kind="Signature", signature=signature))
    raise AssertionError("the core asked for an unknown step")


async def _exchange(call: _native.Call, host: Host, fields: Shape, progress: Progress) -> Shape:
    assert host.http is not None
    try:
        request = HttpRequest(
            method=fields.method,
            url=fields.url,
            headers={header.name: header.value for header in fields.headers},
            body=fields.body,
            timeout=_remaining(call),
        )
        reply = await host.http(request, progress)
    except ConnectFailed:
        progress.maybe_sent = False
    except TimeoutError:
        progress.fault = "Timeout"
    except Exception:
        pass
    else:
        return take_reply(call, reply)
    # Raised outside the `except` blocks, so that the transport's error, which may quote the peer,
    # does not become its `__context__`.
    raise _abandon(call, progress.fault, maybe_sent=progress.maybe_sent)


def take_reply(call: _native.Call, reply: HttpReply) -> Shape:
    return call.advance(Shape(kind="Reply", status=reply.status, body=reply.body))


async def _ask(
    call: _native.Call, host: Host, function: Callable[[Any], object] | None, question: object
) -> object:
    """What the application's verifier, attester or signer returns."""
    assert function is not None
    try:
        return await host.wait(function, question, _remaining(call))
    except Overdue:
        raise _abandon(call, "Timeout", maybe_sent=False) from None
    except Exception as error:
        raise _abandon(call, "Other", maybe_sent=False) from error


def _abandon(call: _native.Call, fault: Fault | None, *, maybe_sent: bool) -> CallError:
    return call.abandon(Shape(fault=fault, maybe_sent=maybe_sent))


def _remaining(call: _native.Call) -> float:
    if seconds := call.remaining():
        return seconds
    raise Overdue


def exchange_through(transport: Callable[[HttpRequest], object], wait: Wait) -> Exchange:
    """Wrap the application's transport. A request may have left unless `ConnectFailed` says not."""

    async def exchange(request: HttpRequest, progress: Progress) -> HttpReply:
        progress.maybe_sent = True
        reply = await wait(transport, request, request.timeout)
        if not isinstance(reply, HttpReply):
            raise TypeError("a transport returns an HttpReply")
        return reply

    return exchange
