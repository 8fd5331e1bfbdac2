"""The callee as an ASGI application."""

import inspect
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Literal

from .. import _native
from .._errors import (
    InvalidConfiguration,
    InvalidInput,
    InvalidRevocation,
    require,
    require_optional_function,
)
from .._native import ChannelKey
from .._offer import Attester
from .._shapes import Shape
from .._trust import Trust
from ._connection import Connection, Event, Receive, Send
from ._driver import Driver
from ._functions import listed
from ._handler_run import HandlerRun
from ._host import Host
from ._observers import Observers, OnError, OnOutcome
from ._revocations import RevocationFeed, Revocations, RevocationSource, snapshot_bytes
from ._run import Run
from ._store import MemoryStore, Store
from ._task import Handler, Policy
from ._turns import Turn, Turns

HANDLER_THREADS = 40
# With no limit set, a burst waits for the threads for as long as any base call can.
SECONDS_FOR_A_THREAD = 300
ADMISSION_THREADS = 40
ATTESTER_THREADS = 4


class Callee:
    """An agent's endpoints: an ASGI app that admits tasks and passes each to `handler` once.

    `handler(task)`, sync or async, returns None or `Readable(data)`, or raises `ReadableDenial`.
    To a sealed call, which is encrypted, it may return `Sealed(result)`. The reply to any other
    call is authenticated, not encrypted: anyone on the path can read it.

    Give either `capabilities`, or a `policy(request)` that returns those which it allows.
    Times are in seconds. `docs/callee.md` has every setting and its default.
    """

    _gateway: Shape | None = None

    def __init__(
        self,
        handler: Handler,
        *,
        trusted_issuers: Iterable[str],
        capabilities: Iterable[str] | None = None,
        policy: Policy | None = None,
        max_depth: int | None = None,
        attester: Attester | None = None,
        require_caller_attestation: Literal["none", "any", "hardware"] | None = None,
        caller_trust: Trust | None = None,
        channel_key: ChannelKey | None = None,
        previous_channel_keys: Iterable[ChannelKey] = (),
        challenge_secret: bytes | None = None,
        challenge_lifetime: float | None = None,
        store: Store | None = None,
        store_capacity: int | None = None,
        duplicate_wait: float | None = None,
        read_timeout: float | None = None,
        legacy: bool = False,
        cors_origins: Iterable[str] = (),
        sealed: Literal["off", "allow", "require"] | None = None,
        max_payload_bytes: int | None = None,
        payload_budget: int | None = None,
        upload_timeout: float | None = None,
        write_timeout: float | None = None,
        max_concurrent_tasks: int | None = None,
        queue_timeout: float | None = None,
        revocations: Revocations | RevocationSource | None = None,
        max_revocation_staleness: float | None = None,
        health_path: str | None = None,
        on_outcome: OnOutcome | None = None,
        on_error: OnError | None = None,
    ) -> None:
        if (capabilities is None) == (policy is None):
            raise InvalidConfiguration("a callee needs either capabilities or a policy, not both")
        turn_is_thread = max_concurrent_tasks is None and not inspect.iscoroutinefunction(handler)
        if turn_is_thread:
            max_concurrent_tasks = HANDLER_THREADS
            queue_timeout = SECONDS_FOR_A_THREAD if queue_timeout is None else queue_timeout
        with as_configuration():
            require(callable(handler), "the handler", "a function", handler)
            require_optional_function("the policy", policy)
            require_optional_function("the attester", attester)
            require_optional_function("on_outcome", on_outcome)
            require_optional_function("on_error", on_error)
            require(isinstance(caller_trust, Trust | None), "caller_trust", "a Trust", caller_trust)
            require(store is None or hasattr(store, "execute"), "the store", "a Store", store)
            settings = Shape(
                trusted_issuers=listed("trusted_issuers", trusted_issuers),
                capabilities=None if capabilities is None else listed("capabilities", capabilities),
                max_depth=max_depth,
                attest=attester is not None,
                require_caller_attestation=require_caller_attestation,
                caller_trust=caller_trust and caller_trust._native,
                channel_key=channel_key,
                previous_channel_keys=listed("previous_channel_keys", previous_channel_keys),
                challenge_secret=challenge_secret,
                challenge_lifetime=challenge_lifetime,
                store=store._native if isinstance(store, MemoryStore) else store,
                store_capacity=store_capacity,
                duplicate_wait=duplicate_wait,
                read_timeout=read_timeout,
                legacy=legacy,
                cors_origins=listed("cors_origins", cors_origins),
                sealed=sealed,
                has_little_memory=False,
                max_payload_bytes=max_payload_bytes,
                payload_budget=payload_budget,
                upload_timeout=upload_timeout,
                write_timeout=write_timeout,
                max_concurrent_tasks=max_concurrent_tasks,
                queue_timeout=queue_timeout,
                ask_for_revocations=callable(revocations),
                max_revocation_staleness=max_revocation_staleness,
                health_path=health_path,
                gateway=self._gateway,
            )
            self._native = _native.Callee(settings)
            if revocations is not None and not callable(revocations):
                self.update_revocations(revocations)
        if max_revocation_staleness is not None and revocations is None:
            raise InvalidConfiguration("max_revocation_staleness needs revocations")
        pool = ThreadPoolExecutor(ADMISSION_THREADS)
        feed = RevocationFeed(self._native, revocations, pool) if callable(revocations) else None
        self._host = Host(
            handler=handler,
            policy=policy,
            attester=attester,
            verifier=None if caller_trust is None else caller_trust._verifier,
            store=store,
            revocations=feed,
            observers=Observers(on_outcome, on_error),
            turns=Turns(self._native),
            turn_is_thread=turn_is_thread,
            handler_pool=ThreadPoolExecutor(max_concurrent_tasks),
            admission_pool=pool,
            attester_pool=ThreadPoolExecutor(ATTESTER_THREADS),
        )

    @property
    def public_key(self) -> str:
        """The channel key that handshakes offer now, in hex, for callers to pin."""
        return self._native.public_key

    def rotate_key(self, key: ChannelKey | None = None) -> None:
        """Offer `key`, or a fresh one, in this worker from now on.

        Calls that began under the old key are served until their challenges expire.
        """
        self._native.rotate_key(ChannelKey.generate() if key is None else key)

    def update_revocations(self, snapshot: Revocations) -> None:
        """Add a newer snapshot's statements, or raise `InvalidRevocation`. Known ones stay."""
        self._native.update_revocations(snapshot_bytes(snapshot))

    def stop_queueing(self) -> None:
        """For a shutdown: deny each task that has no turn, so that it can go to another agent."""
        self._native.stop_queueing()
        self._host.turns.wake_due()

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._serve(scope, receive, send)
        elif scope["type"] == "lifespan":
            await self._live(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, scope: Event, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        head = Shape(
            method=scope["method"],
            path=_native.path_below(scope.get("root_path", ""), scope["path"]),
            query=_text(scope["query_string"]),
            origin=_text(headers.get(b"origin")),
            content_length=_text(headers.get(b"content-length")),
        )
        delivery, step = self._native.receive(head)
        if step.kind == "Public":
            return await self._serve_public(scope, receive, send)
        start = partial(self._start, scope)
        await Driver(self._host, delivery, Connection(receive, send), start).drive(step)

    # A gateway replaces these three.

    async def _live(self, scope: Event, receive: Receive, send: Send) -> None:
        for _ in "startup", "shutdown":
            await send({"type": f"{(await receive())['type']}.complete"})

    async def _serve_public(self, scope: Event, receive: Receive, send: Send) -> None:
        raise AssertionError("the core gave a plain callee a public path")

    def _start(self, scope: Event, task: Shape, turn: Turn) -> Run:
        return HandlerRun(self._host, task, turn)


@contextmanager
def as_configuration() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, InvalidRevocation, TypeError) as error:
        raise InvalidConfiguration(str(error)) from error


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="replace")
