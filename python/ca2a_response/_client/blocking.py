"""`Client`: whole calls, from a URL to an outcome."""

from typing import Self, Unpack

from .._constants import DEFAULT_TIMEOUT
from .._http.transport import Transport
from .._native import Peer
from .._shapes import CallCompletion
from .accepted import (
    Accepted,
    LegacyReply,
    SealedAccepted,
    accepted_from,
    legacy_reply_from,
    sealed_accepted_from,
)
from .base import BaseClient
from .driver import finish
from .options import SealedOptions, TaskOptions, new_task
from .stream import SealedStream


class Client(BaseClient[Transport]):
    """The calls to one agent under one trust policy. Threads and users may share it.

    A forked child may go on using it. The built-in transport speaks HTTP/1.1 and keeps up to 64
    idle connections. Nothing watches them, so one may stay open past its 30 seconds, until the
    client makes another call, is closed or is dropped.

    A signer, verifier, attester or transport that blocks runs in a thread of its own, with a copy
    of the caller's context variables. At the deadline it runs on, and its result is dropped. What
    one of the first three raises is the `__cause__` of a `NotSent`.
    """

    _is_async = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections now, and not when the client is dropped. It stays usable."""
        self._network.close()

    def connect(self, timeout: float = DEFAULT_TIMEOUT) -> Peer:
        """Appraise the agent now, or raise `NotSent`.

        From now on base calls reuse an appraisal, as sealed calls always do.
        """
        return finish(self._connect(timeout).run(CallCompletion.Peer)).peer.handle

    def send_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[TaskOptions]
    ) -> Accepted:
        """Send a task, once, and authenticate the reply. Any other outcome is a `CallError`.

        Args:
            capability: What the task asks for.
            payload: Up to about 785,000 bytes that only the appraised key can open. A str is sent
                as UTF-8.
            identity: Who makes this call, in place of the client's own identity. A handler gives
                `task.identity` to act for its task's user. None is refused.
            record_id: The name of the provenance record, fresh by default. It is not an
                idempotency key.
            parent_record_hash: The previous hop's `record_hash`. An identity that came with a grant
                brings its own.
            message_fields: More A2A message fields, such as `parts`. Anyone on the path can read
                them, and the holder proof does not cover them.
            attester: Supplies the caller's own evidence.
            timeout: Seconds for the whole call, handshake included: 30 by default, at most 300.
            headers: HTTP headers for this call alone, such as `traceparent`. They replace the
                client's of the same names, and the proof does not cover them.
            on_cancel: Gets the outcome before a cancellation, such as KeyboardInterrupt, goes on.
        """
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("base", task, options)
        return accepted_from(finish(call.run(CallCompletion.Accepted)).accepted)

    def send_sealed_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[SealedOptions]
    ) -> SealedAccepted:
        """Send a task that only the appraised key can read, and return its whole, private output.

        Any other outcome is a `CallError`. The other arguments are those of `send_task`, without
        `message_fields`.

        Args:
            payload: What the task says. The agent sets its limit.
            timeout: Seconds for the whole call: 30 by default, and at most 24 hours.
            idle_timeout: Seconds to wait for each authenticated chunk: 60 by default. Your time
                between a stream's items does not count.
            max_output_bytes: The limit on the whole output, where each item counts 64 bytes more:
                64 MiB by default.
            grant: The capabilities with which the agent may call others for this user. A grant
                holds at every agent that trusts the same root and serves one of them.
            grant_lifetime: Seconds for which it holds: by default until this call's deadline.
            receipt: Whether to ask for a receipt, which comes with the outcome.
        """
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("sealed", task, options)
        return sealed_accepted_from(finish(call.run(CallCompletion.Sealed)).reply)

    def stream_sealed_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[SealedOptions]
    ) -> SealedStream:
        """As `send_sealed_task`, but the output comes item by item. Use the result in `with`.

        `timeout` is 10 minutes by default, and `max_output_bytes` limits each item.
        """
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        return SealedStream(self._send("stream", task, options))

    def send_legacy_task(
        self, capability: str, payload: bytes | str | None = None, **options: Unpack[TaskOptions]
    ) -> LegacyReply:
        """Send a task to the legacy endpoint, whose reply anyone on the path can forge."""
        task = new_task(capability, payload)
        del payload  # Error reporters print a frame's variables.
        call = self._send("legacy", task, options)
        return legacy_reply_from(finish(call.run(CallCompletion.Legacy)).reply)
