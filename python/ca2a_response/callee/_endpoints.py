"""What a `Callee` and a `Gateway` share: an agent's endpoints, as an ASGI application."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .. import _native
from .._constants import CALLEE
from .._native import ChannelKey
from .._shapes import AdmittedTaskFields, CalleeFields, DeliveryStep, HeadFields
from ._connection import Connection, Event, Receive, Send
from ._driver import Driver
from ._host import Host
from ._observers import Observers
from ._pacing import wait_to_start
from ._revocations import RevocationFeed, Revocations, snapshot_bytes
from ._run import Run
from ._settings import Settings
from ._task import FurtherCapability
from ._turns import Turn, Turns
from ._wiper import Wiper


class Endpoints(ABC):
    def __init__(
        self, fields: CalleeFields, settings: Settings, screen: FurtherCapability | None = None
    ) -> None:
        self._native = _native.Callee(fields)
        revocations, trust = settings.get("revocations"), settings.get("caller_trust")
        if revocations is not None and not callable(revocations):
            self.update_revocations(revocations)
        pool = ThreadPoolExecutor(CALLEE.admission_threads)
        feed = RevocationFeed(self._native, revocations, pool) if callable(revocations) else None
        self._host = Host(
            policy=settings.get("policy"),
            attester=settings.get("attester"),
            verifier=None if trust is None else trust._verifier,
            store=settings.get("store"),
            revocations=feed,
            further_capability=screen,
            observers=Observers(
                settings.get("on_outcome"), settings.get("on_receipt"), settings.get("on_error")
            ),
            turns=Turns(self._native),
            wiper=Wiper(self._native.wipe_expired),
            admission_pool=pool,
            attester_pool=ThreadPoolExecutor(CALLEE.attester_threads),
        )

    @property
    def public_key(self) -> str:
        """The channel key that handshakes offer now, in hex, for callers to pin."""
        return self._native.public_key

    @property
    def signer(self) -> str:
        """The key that signs receipts and gets grants, in hex. It changes with the channel key."""
        return self._native.signer

    def rotate_key(self, key: ChannelKey | None = None) -> None:
        """Offer `key`, or a fresh one, in this worker from now on.

        Calls that began under the old key are served until their challenges expire.
        After two challenge lifetimes, the next request at the latest wipes that key from memory.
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
        head = HeadFields(
            method=scope["method"],
            path=_native.path_below(scope.get("root_path", ""), scope["path"]),
            query=_text(scope["query_string"]) or "",
            origin=_text(headers.get(b"origin")),
            content_length=_text(headers.get(b"content-length")),
        )
        await wait_to_start(head.content_length)
        delivery, step = self._native.receive(head)
        self._host.wiper.watch()
        if isinstance(step, DeliveryStep.Public):
            return await self._serve_public(scope, receive, send)
        start = partial(self._start, scope)
        await Driver(self._host, delivery, Connection(receive, send), start).drive(step)

    async def _serve_public(self, scope: Event, receive: Receive, send: Send) -> None:
        raise AssertionError("only a gateway has public paths")

    @abstractmethod
    async def _live(self, scope: Event, receive: Receive, send: Send) -> None:
        """Take the server's lifespan events."""

    @abstractmethod
    def _start(self, scope: Event, task: AdmittedTaskFields, turn: Turn) -> Run: ...


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="replace")
