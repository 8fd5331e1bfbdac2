"""The callee as an ASGI application."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from functools import partial
from typing import Any, Literal, TypeAlias

from .. import _native
from .._constants import MAX_MESSAGE_BYTES
from .._errors import InvalidConfiguration, NotSent, require, require_optional_function
from .._native import ChannelKey
from .._offer import Attester
from .._shapes import Shape
from .._trust import Trust
from ._host import Host, listed
from ._store import MemoryStore, Store
from ._task import Handler, Policy

Event: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Event]]
Send: TypeAlias = Callable[[Event], Awaitable[None]]


class Callee:
    """An agent's endpoints: an ASGI app that admits tasks and passes each to `handler` once.

    `handler(task)`, sync or async, returns None or `Readable(data)`, or raises `ReadableDenial`.
    Replies are authenticated, not encrypted: anyone on the path can read them.

    Give either `capabilities`, or a `policy(request)` that returns those which it allows.
    Times are in seconds. `docs/callee.md` has every setting and its default.
    """

    def __init__(
        self,
        handler: Handler,
        *,
        trusted_issuers: Iterable[str],
        capabilities: Iterable[str] | None = None,
        policy: Policy | None = None,
        max_depth: int | None = None,
        attester: Attester | None = None,
        require_caller_attestation: Literal["none", "any", "hardware"] = "none",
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
    ) -> None:
        if (capabilities is None) == (policy is None):
            raise InvalidConfiguration("a callee needs either capabilities or a policy, not both")
        try:
            require(callable(handler), "the handler", "a function", handler)
            require_optional_function("the policy", policy)
            require_optional_function("the attester", attester)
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
            )
            self._native = _native.Callee(settings)
        except (NotSent, TypeError) as error:
            raise InvalidConfiguration(str(error)) from error
        verifier = None if caller_trust is None else caller_trust._verifier
        self._host = Host(
            handler=handler, policy=policy, attester=attester, verifier=verifier, store=store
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

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._serve(scope, receive, send)
        elif scope["type"] == "lifespan":
            for _ in "startup", "shutdown":
                await send({"type": f"{(await receive())['type']}.complete"})
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, scope: Event, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        head = Shape(
            method=scope["method"],
            path=scope["path"].removeprefix(scope.get("root_path", "").rstrip("/")),
            query=_text(scope["query_string"]),
            origin=_text(headers.get(b"origin")),
            content_length=_text(headers.get(b"content-length")),
        )
        delivery, step = self._native.receive(head)
        response = await self._host.drive(delivery, step, partial(_read_body, receive))
        fields = [(h.name.encode(), h.value.encode()) for h in response.headers]
        if body := response.body:
            fields.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": response.status, "headers": fields})
        await send({"type": "http.response.body", "body": body})


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="replace")


async def _read_body(receive: Receive, seconds: float) -> bytes | None:
    """The body, or enough of it to show that it is too large. None if it stalls or breaks off."""
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while (event := await receive())["type"] == "http.request":
                body += event.get("body", b"")
                if not event.get("more_body") or len(body) > MAX_MESSAGE_BYTES:
                    return bytes(body)
    except TimeoutError:
        pass
    return None
