"""The one loop that carries out a call's steps.

It is a coroutine. With blocking functions as its host it never suspends, so `finish` can run it
with no event loop.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .. import _native
from .._constants import RECEIPT_WAIT
from .._errors import CallError, Denied, LostReply, NotSent
from .._http.transport import ConnectFailed, Connection, Network, Progress, request_from
from .._http.waiting import Overdue, Wait, ignoring_argument, sleep_blocking, wait_blocking
from .._observing import log_failure, tell
from .._offer import Attester, Verifier, binding_from, offer_from
from .._receipt import Receipt, receipt_from
from .._shapes import CallAnswer, CallCompletion, CallStep, FaultName, InterruptionFields
from .options import OnCancel, OnReceipt

T = TypeVar("T")
Completion = TypeVar("Completion", bound=CallCompletion)

Started: TypeAlias = tuple[_native.Call, CallStep]

_OUTPUT = (CallStep.Response, CallStep.Items)

_logger = logging.getLogger("ca2a_response")


class Host(NamedTuple):
    """What carries out each kind of step. The core asks only for those that it was offered."""

    network: Network | None = None
    identify: Callable[[], object] | None = None
    appraise: Verifier | None = None
    attest: Attester | None = None
    sign: Callable[[bytes], object] | None = None
    wait: Wait = wait_blocking
    sleep: Callable[[float], Awaitable[None]] = sleep_blocking
    on_cancel: OnCancel | None = None
    on_receipt: OnReceipt | None = None


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking host suspended")


class Driver:
    """Takes one call from its first step to its last. Any outcome but `accepted` is raised."""

    def __init__(self, started: Started, host: Host) -> None:
        self._call, self._step = started
        self._host = host
        self._connection: Connection | None = None
        self._progress = Progress()
        self._is_leaving = False
        self.patience = math.inf
        """Seconds that the application waits for each output. The callee's padding is no output."""
        self.cancelled: CallError | None = None
        """The outcome, once a cancellation has ended the call."""

    @property
    def has_output(self) -> bool:
        return isinstance(self._step, _OUTPUT)

    def start_leaving(self) -> bool:
        """Return whether it is worth a short wait to see if the verdict comes next."""
        self._is_leaving, self.patience = True, RECEIPT_WAIT
        return self._host.on_receipt is not None

    async def run(self, expected: type[Completion]) -> Completion:
        """For a call that hands over nothing before its end."""
        step = await self.proceed()
        assert isinstance(step, CallStep.Done)
        assert isinstance(step.completion, expected)
        return step.completion

    async def proceed(self) -> CallStep:
        """Carry out steps up to the next one that has output, or `Done`, and return that step."""
        try:
            step = await self._take_steps()
        except Denied as denial:
            await self._hand_over(denial.receipt)
            raise
        if isinstance(step, CallStep.Done) and isinstance(step.completion, CallCompletion.Sealed):
            await self._hand_over(receipt_from(step.completion.reply.receipt))
        return step

    async def _hand_over(self, receipt: Receipt | None) -> None:
        if receipt is None or self._host.on_receipt is None:
            return
        # The task has run, and an SDK that saw an error from here might send it again.
        log = partial(log_failure, _logger, "on_receipt")
        if (keeping := tell(self._host.on_receipt, receipt, log)) is not None:
            await asyncio.wait([keeping], timeout=RECEIPT_WAIT)

    async def _take_steps(self) -> CallStep:
        until = time.monotonic() + self.patience
        try:
            try:
                while not isinstance(self._step, CallStep.Done):
                    self._progress = Progress()
                    self._step = self._call.advance(await self._answer(self._step, until))
                    if isinstance(self._step, _OUTPUT):
                        return self._step
            except BaseException:
                await self.close()
                raise
            await self.close()
            return self._step
        except Exception:
            raise
        except BaseException as cancellation:
            # KeyboardInterrupt, CancelledError and their like. The HTTP library's frames and errors
            # hold the peer's bytes.
            cancellation.__traceback__ = cancellation.__context__ = None
            self.cancelled = self.abandon("cancelled", maybe_sent=self._progress.maybe_sent)
            self.report_cancellation(cancellation, self.cancelled)
            raise cancellation

    def abandon(self, fault: FaultName, *, maybe_sent: bool) -> CallError:
        return self._call.abandon(InterruptionFields(fault=fault, maybe_sent=maybe_sent))

    def report_cancellation(self, cancellation: BaseException, outcome: CallError) -> None:
        cancellation.add_note(f"cA2A outcome: {outcome.outcome} ({outcome})")
        try:
            if self._host.on_cancel is not None and isinstance(outcome, NotSent | LostReply):
                self._host.on_cancel(outcome)
        except BaseException:
            # The cancellation goes on, with this as its context.
            raise cancellation  # noqa: B904

    async def close(self) -> None:
        if self._connection is not None:
            await self._connection.close()

    async def _answer(self, step: CallStep, until: float) -> CallAnswer:
        host = self._host
        match step:
            case CallStep.Read() | CallStep.Http():
                return await self._use_network(step, until)
            case CallStep.Items() | CallStep.Response():
                return CallAnswer.Taken()
            case CallStep.Identify():
                return await self._identify()
            case CallStep.Sleep():
                await host.sleep(step.time)
                return CallAnswer.Slept()
            case CallStep.Appraise():
                measurement = await self._ask(host.appraise, offer_from(step.offer))
                return CallAnswer.Measurement(measurement=measurement)
            case CallStep.Attest():
                evidence = await self._ask(host.attest, binding_from(step.binding))
                return CallAnswer.Evidence(evidence=evidence)
            case CallStep.Sign():
                return CallAnswer.Signature(signature=await self._ask(host.sign, step.bytes))
        raise AssertionError("the core asked for an unknown step")

    async def _identify(self) -> CallAnswer:
        if self._host.identify is None:
            raise self.abandon("other", maybe_sent=False)
        identity = await self._ask(ignoring_argument(self._host.identify), None)
        # The bridge refuses anything but an identity.
        native = getattr(identity, "_native", identity)
        if isinstance(native, _native.Identity):
            self._host = self._host._replace(sign=identity._sign)
        return CallAnswer.Identity(identity=native)

    async def _use_network(self, step: CallStep.Read | CallStep.Http, until: float) -> CallAnswer:
        """The transport's error is dropped, since it may quote the peer."""
        network, progress = self._host.network, self._progress
        assert network is not None
        try:
            if isinstance(step, CallStep.Http):
                await self.close()
                self._connection = network.connection(step.request.is_streamed)
                request = request_from(step.request, self._remaining(until))
                return await self._connection.send(request, progress)
            assert self._connection is not None
            progress.maybe_sent, progress.fault = True, "other"
            piece = await self._connection.read(self._remaining(until))
            return CallAnswer.End() if piece is None else CallAnswer.Bytes(bytes=piece)
        except ConnectFailed:
            progress.maybe_sent = isinstance(step, CallStep.Read)
        except TimeoutError:
            progress.fault = "timeout"
        except Exception as error:
            progress.fault = network.classify(error, progress.fault)
        if self._is_leaving:
            progress.fault = "cancelled"
        interruption = InterruptionFields(fault=progress.fault, maybe_sent=progress.maybe_sent)
        return CallAnswer.Interrupted(interruption=interruption)

    async def _ask(self, function: Callable[[Any], object] | None, question: object) -> Any:
        """What a function of the application's returns. The bridge checks it."""
        assert function is not None
        try:
            return await self._host.wait(function, question, self._remaining())
        except Overdue:
            raise self.abandon("timeout", maybe_sent=False) from None
        except Exception as error:
            raise self.abandon("other", maybe_sent=False) from error

    def _remaining(self, until: float = math.inf) -> float:
        if (seconds := min(self._call.remaining(), until - time.monotonic())) > 0:
            return seconds
        raise Overdue
