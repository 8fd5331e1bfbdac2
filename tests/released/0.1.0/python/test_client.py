"""Whole calls with `Client` and `AsyncClient`, and each of their outcomes."""

import asyncio
import json
import ssl
from pathlib import Path

import literals
import pytest
from network import forge, https_agent, intercepting, proxy_to, truncate
from support import (
    CHAIN,
    HANDSHAKE,
    HOLDER,
    IDENTITY,
    TASK,
    agent,
    client,
    fails,
    forward,
    serving,
    unreachable,
)

from ca2a_response import (
    Accepted,
    AsyncClient,
    Binding,
    Client,
    ConnectFailed,
    Denied,
    Evidence,
    HttpReply,
    HttpRequest,
    Identity,
    LegacyReply,
    LostReply,
    NotSent,
    Offer,
    Peer,
    Trust,
    UnauthenticatedReply,
)

PARENT, PARTS = "ab" * 32, [{"text": "hello"}]
ECHOED = {
    "payload": "secret",
    "record_id": "r-1",
    "parent": PARENT,
    "parts": PARTS,
    "caller": "software-only",
}


def attest(binding: Binding) -> Evidence:
    assert literals.role(binding) == "caller"
    return Evidence.software_only()


def test_an_acceptance() -> None:
    app = agent()
    with serving(app) as url:
        trust = Trust.pinned_key("09" + "00" * 31, app.public_key)
        reply: Accepted = Client(url, IDENTITY, trust=trust).send_task("read", b"secret")
    assert isinstance(reply, Accepted)
    assert (literals.outcome(reply), literals.assurance(reply)) == ("accepted", "pinned")
    assert (reply.peer_key, reply.measurement) == (app.public_key, None)
    assert len(bytes.fromhex(reply.request_sha256)) == 32
    assert reply.body == json.loads(reply.body_bytes.decode())
    assert reply.body["readable_data"]["payload"] == "secret"


def test_every_argument_of_a_client(url: str) -> None:
    seen: list[HttpRequest] = []
    cancelled: list[NotSent | LostReply] = []

    def transport(request: HttpRequest) -> HttpReply:
        seen.append(request)
        return forward(request)

    caller = Client(
        url=url,
        identity=IDENTITY,
        trust=Trust.unattested(),
        headers={"x-tenant": "a"},
        peer_max_age=300.0,
        ssl_context=None,
        proxy=None,
        transport=transport,
    )
    peer: Peer = caller.connect(timeout=200)
    reply = caller.send_task(
        capability="read",
        payload=b"secret",
        record_id="r-1",
        parent_record_hash=PARENT,
        message_fields={"parts": PARTS},
        attester=attest,
        timeout=200.0,
        on_cancel=cancelled.append,
    )
    assert (reply.body["readable_data"], reply.peer_key) == (ECHOED, peer.public_key)
    get, post = seen
    assert (get.method, get.url.partition("?")[0], get.body) == ("GET", url + HANDSHAKE, None)
    assert (post.method, post.url, post.headers["x-tenant"]) == ("POST", url + TASK, "a")
    assert 0 < post.timeout <= 200

    legacy: LegacyReply = caller.send_legacy_task(
        capability="read",
        payload=b"secret",
        record_id="r-1",
        parent_record_hash=PARENT,
        message_fields=json.dumps({"parts": PARTS}),
        attester=attest,
        timeout=200.0,
        on_cancel=cancelled.append,
    )
    assert (legacy.unverified_status, legacy.unverified_body["readable_data"]) == (200, ECHOED)
    assert caller.send_legacy_task("read", b"").unverified_body_bytes.startswith(b"{")
    assert caller.connect(200).public_key == caller.connect().public_key
    assert not cancelled


def test_every_argument_of_an_async_client(url: str) -> None:
    cancelled: list[NotSent | LostReply] = []

    class RemoteKey:
        public_key = HOLDER.public_key

        async def sign(self, message: bytes) -> bytes:
            return HOLDER.sign(message)

    async def transport(request: HttpRequest) -> HttpReply:
        assert request.headers["x-tenant"] == "a"
        return await asyncio.to_thread(forward, request)

    async def attest_later(binding: Binding) -> Evidence:
        return attest(binding)

    async def main() -> None:
        caller = AsyncClient(
            url=url,
            identity=Identity(CHAIN, RemoteKey()),
            trust=Trust.unattested(),
            headers={"x-tenant": "a"},
            peer_max_age=300.0,
            ssl_context=None,
            proxy=None,
            transport=transport,
        )
        peer: Peer = await caller.connect(timeout=200)
        reply: Accepted = await caller.send_task(
            capability="read",
            payload=b"secret",
            record_id="r-1",
            parent_record_hash=PARENT,
            message_fields=json.dumps({"parts": PARTS}).encode(),
            attester=attest_later,
            timeout=200.0,
            on_cancel=cancelled.append,
        )
        assert (reply.body["readable_data"], reply.peer_key) == (ECHOED, peer.public_key)
        legacy: LegacyReply = await caller.send_legacy_task(
            capability="read",
            payload=b"secret",
            record_id="r-1",
            parent_record_hash=PARENT,
            message_fields={"parts": PARTS},
            attester=attest,
            timeout=200.0,
            on_cancel=cancelled.append,
        )
        assert legacy.unverified_body["readable_data"] == ECHOED

        plain = AsyncClient(url, IDENTITY, trust=Trust.unattested())
        assert literals.assurance(await plain.connect(200)) == "none"
        assert (await plain.send_task("read", b"")).outcome == "accepted"
        assert (await plain.send_legacy_task("read", b"")).unverified_status == 200

    asyncio.run(main())
    assert not cancelled


def test_tls_through_a_proxy(tmp_path: Path) -> None:
    with https_agent(tmp_path) as (url, certificate), proxy_to(url) as (proxy, methods):
        context, trust = ssl.create_default_context(cafile=certificate), Trust.unattested()
        blocking = Client(url, IDENTITY, trust=trust, ssl_context=context, proxy=proxy)
        waiting = AsyncClient(url, IDENTITY, trust=trust, ssl_context=context, proxy=proxy)
        assert blocking.send_task("read").outcome == "accepted"
        assert asyncio.run(waiting.send_task("read")).outcome == "accepted"
        assert set(methods) == {b"CONNECT"}
        with fails(NotSent, "connection_failed"):
            client(url).connect()


def test_a_verifier() -> None:
    shown = Evidence("tpm", "claimed", b"1", b"2", b"3", b"4")
    app = agent(attester=lambda binding: shown)

    def verify(offer: Offer) -> str:
        assert (offer.evidence, offer.binding.public_key) == (shown, app.public_key)
        return "measured"

    def refuse(offer: Offer) -> str:
        raise PermissionError

    with serving(app) as url:
        reply = client(url, trust=Trust.verifier(verify=verify)).send_task("read")
        with pytest.raises(NotSent) as caught:
            client(url, trust=Trust.verifier(refuse)).connect()
    assert (reply.assurance, reply.measurement) == ("hardware", "measured")
    assert caught.value.reason == "appraisal_failed"
    assert isinstance(caught.value.__cause__, PermissionError)


def test_a_denial(url: str) -> None:
    with pytest.raises(Denied) as caught:
        client(url).send_task("write")
    denial = caught.value
    assert (literals.outcome(denial), literals.execution(denial)) == ("denied", "not_started")
    assert (denial.status, denial.code) == (403, "SCOPE_NOT_PERMITTED")
    assert (literals.stage(denial), denial.assurance) == ("admission", "none")
    assert (denial.peer_key, denial.measurement) == (client(url).connect().public_key, None)
    assert denial.body == json.loads(denial.body_bytes)
    assert denial.message == denial.body["error"]["message"]
    assert len(bytes.fromhex(denial.request_sha256)) == 32


def test_an_unauthenticated_reply() -> None:
    with intercepting(forge) as url, pytest.raises(UnauthenticatedReply) as caught:
        client(url).send_task("read")
    error = caught.value
    assert (error.outcome, error.execution) == ("unauthenticated", "unknown")
    assert (error.reason, error.unverified_status) == ("malformed_reply", 200)


def test_a_lost_reply() -> None:
    with intercepting(truncate) as url, pytest.raises(LostReply) as caught:
        client(url).send_task("read")
    error = caught.value
    assert (error.outcome, error.execution, error.reason) == ("lost", "unknown", "connection_lost")


def test_a_task_that_was_not_sent() -> None:
    with unreachable() as url, pytest.raises(NotSent) as caught:
        client(url).send_task("read")
    error = caught.value
    assert (error.outcome, error.execution) == ("not_sent", "not_started")
    assert error.reason == "connection_failed"


@pytest.mark.parametrize(
    ("raised", "kind", "reason"),
    [
        (ConnectFailed, NotSent, "connection_failed"),
        (TimeoutError, LostReply, "timeout"),
        (OSError, LostReply, "connection_lost"),
    ],
)
def test_a_transport_that_fails(
    url: str, raised: type[Exception], kind: type[Exception], reason: str
) -> None:
    def transport(request: HttpRequest) -> HttpReply:
        if request.method == "POST":
            raise raised
        return forward(request)

    with fails(kind, reason):
        client(url, transport=transport).send_task("read")


@pytest.mark.parametrize(("method", "outcome"), [("GET", "not_sent"), ("POST", "lost")])
def test_cancellation(url: str, method: str, outcome: str) -> None:
    cancelled: list[NotSent | LostReply] = []

    async def main() -> None:
        reached = asyncio.Event()

        async def transport(request: HttpRequest) -> HttpReply:
            if request.method == method:
                reached.set()
                await asyncio.Future()
            return forward(request)

        caller = AsyncClient(url, IDENTITY, trust=Trust.unattested(), transport=transport)
        call = asyncio.create_task(caller.send_task("read", on_cancel=cancelled.append))
        call.add_done_callback(lambda _: reached.set())
        await reached.wait()
        call.cancel()
        await call

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert [(error.outcome, error.reason) for error in cancelled] == [(outcome, "cancelled")]
