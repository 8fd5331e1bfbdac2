"""An agent that is one function of a task."""

from collections.abc import Iterable
from typing import Literal, Unpack

from .._errors import require, require_known
from .._shapes import AdmittedTaskFields
from ._connection import Event, Receive, Send
from ._endpoints import Endpoints
from ._handler_run import HandlerRun, Handling, is_threaded
from ._run import Run
from ._settings import Settings, as_configuration, callee_fields
from ._task import Handler
from ._turns import Turn


class Callee(Endpoints):
    """An agent's endpoints: an ASGI app that admits tasks and passes each to `handler` once.

    `handler(task)`, sync or async, returns None or `Readable(data)`, or raises `ReadableDenial`.
    To a sealed call, which is encrypted, it may return `Sealed(result)`. The reply to any other
    call is authenticated, not encrypted: anyone on the path can read it.

    Give either `capabilities`, or a `policy(request)` that returns those which it allows.
    Settings that cannot work raise `InvalidConfiguration`. Every response has
    `Cache-Control: no-store`. An oversized, malformed or stalled request gets an unsigned 400
    before anything is recorded. Times are in seconds, and each process has its own limits.

    Args:
        handler: A sync one runs in a thread. By default there are at most 160 of those, and one
            subject with its delegates gets at most 40.
        trusted_issuers: The keys that may be a chain's root.
        capabilities: What is served.
        policy: Gets a `Request`, before a sealed payload is read. It may raise `ReadableDenial`.
            Any other failure is `POLICY_FAILED` 500.
        max_depth: The greatest depth of a credential: 8.
        sealed: "allow" by default. "off" serves no sealed calls, and "require" denies every other
            task with `SEALED_CALL_REQUIRED` 403.
        legacy: Also serves `/ca2a/task`, whose replies anyone can forge. A task still runs only
            once across both paths.
        attester: `attester(binding)` returns the agent's `Evidence`, within 25 seconds. By default
            offers are software-only.
        caller_trust: A hardware policy or a `Trust.verifier`, for callers' evidence.
        require_caller_attestation: By default "hardware" with `caller_trust`, and otherwise "none".
            "any" also takes a software-only attestation. Even with "none", one that does not
            verify is refused.
        channel_key: The agent's key, by default a fresh one. With it, a `store` must be named.
        previous_channel_keys: Keys that are served but not offered, until they are removed.
        challenge_secret: 32 to 1,024 bytes that all workers share, by default fresh ones.
        challenge_lifetime: How long a handshake's challenge holds, and a request's record is
            kept: 60. A prekey is offered for five times as long, but for five minutes at most, and
            is wiped one lifetime later.
        store: The record of requests, by default a `MemoryStore`.
        store_capacity: Its size in bytes: 256 MiB.
        duplicate_wait: How long a resend waits for the first reply: 10.
        read_timeout: How long a base call's body may take to arrive, or a sealed call's head and
            each later chunk: 10. The HTTP server must limit the time for headers.
        upload_timeout: How long a whole sealed request may take: 300. A payload that is late,
            damaged or cut short is denied with `SEALED_CHANNEL_ERROR` 400.
        write_timeout: After a write has been blocked this long, the caller counts as gone: 60.
            Closing the socket is up to the HTTP server.
        max_payload_bytes: The limit on a sealed payload: 64 MiB. Callers are told of it, and one
            that ignores it gets `PAYLOAD_TOO_LARGE` 413.
        payload_budget: The limit on the payloads of all tasks that run or wait: 256 MiB. The first
            subject in a chain may use half of it, the second a quarter, and so on. For a base call
            a share is never less than an eighth. A sealed call may always use `max_payload_bytes`,
            so lower both together. Chains, names and headers count against a second budget of the
            same size, but of at least 32 MiB, at 8 KiB or more for each task.
        max_concurrent_tasks: How many tasks may run at once. A free turn goes to the subject that
            has the fewest running. A waiting task never starts once its caller has left, or a
            credential has expired or been revoked.
        queue_timeout: How long a task may wait before it is denied with `CALLEE_BUSY` 503: 25.
        revocations: A snapshot, its bytes, or a function that returns the current one, or None if
            nothing is new. The function runs at each check, even for a forged task, so keep it
            cheap. If it fails, returns a damaged snapshot or has never returned one, the task is
            denied with `REVOCATION_STATUS_UNKNOWN` 503.
        max_revocation_staleness: Once the snapshot is older, every task gets that denial.
        receipts: Gives a receipt to each sealed call that asks. An attester is then also asked for
            evidence in the role "signer": once, and again when its endorsements change.
        on_receipt: Gets the agent's copy of each receipt, which has no salts. If it is async, a
            server that stops gracefully gives it 2 seconds to finish.
        on_outcome: Gets a `DeliveryRecord` for each request that carries a task.
        on_error: Gets what a handler, policy, attester, verifier or store raised, or an
            `UnusableResult`. Without it the logger `ca2a_response.callee` is told, at most once a
            minute for an attester, a store or a source of revocations. All three `on_` functions
            run on the event loop, so keep them quick or make them async.
        health_path: A path that answers 200 while the store answers and any snapshot of
            revocations is good, and 503 otherwise.
        cors_origins: The origins whose pages may call, or "*".
    """

    def __init__(
        self,
        handler: Handler,
        *,
        trusted_issuers: Iterable[str],
        sealed: Literal["off", "allow", "require"] | None = None,
        legacy: bool = False,
        **settings: Unpack[Settings],
    ) -> None:
        require_known(settings, Settings)
        limit = settings.get("max_concurrent_tasks")
        with as_configuration():
            require(callable(handler), "the handler", "a function", handler)
            fields = callee_fields(trusted_issuers, settings)
            fields.sealed, fields.legacy = sealed, legacy
            fields.has_handler_threads = is_threaded(handler, limit)
            super().__init__(fields, settings)
        self._handling = Handling.of(handler, limit)

    async def _live(self, scope: Event, receive: Receive, send: Send) -> None:
        for _ in "startup", "shutdown":
            await send({"type": f"{(await receive())['type']}.complete"})

    def _start(self, scope: Event, task: AdmittedTaskFields, turn: Turn) -> Run:
        return HandlerRun(self._handling, task, turn, self._host.observers.failed)
