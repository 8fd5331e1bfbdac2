"""The ASGI app, as an application uses it."""

import asyncio
import json
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import chains
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from fastapi import FastAPI
from hardware import PROVIDERS
from servers import (
    TASK,
    Captured,
    Denial,
    appraise,
    call,
    callee,
    eventually,
    request,
    serving,
    verdict,
)

from ca2a_response import ChannelKey, Denied, Evidence, Peer, PendingResponse, Trust, reference
from ca2a_response.callee import Callee, InvalidConfiguration, MemoryStore, Readable, ReadableDenial

HANDSHAKE = "/.well-known/ca2a/channel?nonce=n"
SECRET = b"confidential"


def describe(task):
    return Readable([task.payload.decode(), task.subject, task.unverified_message["parts"]])


async def describe_async(task):
    await asyncio.sleep(0)
    return describe(task)


@pytest.mark.parametrize("handler", [describe, describe_async, lambda task: describe_async(task)])
def test_it_mounts_in_fastapi_with_any_kind_of_handler(handler):
    agent, api = callee(handler), FastAPI()
    api.mount("/agents/a", agent)
    with serving(api) as url:
        trust = Trust.pinned_key(agent.public_key)
        reply = call(f"{url}/agents/a", trust, payload=b"hi", message_fields={"parts": [1]})
    assert reply.body["readable_data"] == ["hi", chains.public_key(chains.HOLDER_SEED), [1]]


def raising(kind):
    def handler(task):
        raise kind(task.payload)

    return handler


async def cancelled_inside(task):
    raise asyncio.CancelledError


def denying(*arguments):
    def deny(_):
        raise ReadableDenial(*arguments)

    return deny


@pytest.mark.parametrize(
    "handler",
    [
        *map(raising, (ValueError, SystemExit, StopIteration, TimeoutError)),
        cancelled_inside,
        lambda task: {"payload": task.payload.decode()},
        lambda task: Readable(task.payload),
        lambda task: Readable([task.payload.decode(), 0.5]),
        lambda task: Readable("x" * 2**20),
        denying(200, "CODE", "message"),
        denying(403, None, "message"),
        denying(403, "CODE", "message", SECRET),
    ],
)
def test_a_failed_handler_is_an_authenticated_denial_that_leaks_nothing(handler, caplog):
    with caplog.at_level(logging.DEBUG), serving(callee(handler)) as url:
        denied = call(url, payload=SECRET)
    assert verdict(denied) == Denial("HANDLER_FAILED", stage="handler", execution="unknown")
    assert SECRET not in denied.body_bytes + caplog.text.encode()


def test_a_handlers_denial_cannot_claim_that_nothing_ran():
    detail = {"ca2a_response_stage": "admission"}
    with serving(callee(denying(422, "SCOPE_NOT_PERMITTED", "no", detail))) as url:
        denied = call(url)
    assert verdict(denied) == Denial("SCOPE_NOT_PERMITTED", stage="handler", execution="unknown")
    assert denied.status == 422
    assert denied.message == "no"
    assert denied.detail == detail


def test_the_reference_adapter_relays_no_stage():
    key = X25519PrivateKey.generate()
    pending = PendingResponse(Peer.unattested(key.public_key().public_bytes_raw().hex()), {})
    producer = reference.ResponseProducer(key, json.loads(pending.request_bytes))
    reply = producer.finish(403, {"error": {"code": "X", "ca2a_response_stage": "admission"}})
    with pytest.raises(Denied) as denied:
        pending.verify(403, json.dumps(reply).encode())
    assert verdict(denied.value) == Denial("X", stage=None, execution="unknown")


def test_a_policy_sees_the_verified_chain():
    revoked, runs = set(), []

    def policy(request):
        if revoked & {hop.credential_id for hop in request.chain.credentials}:
            raise ReadableDenial(403, "CREDENTIAL_REVOKED", "revoked")
        return {"write", "delete"} if request.record_id == "fine" else {"read": False}

    with serving(callee(runs.append, policy=policy)) as url:
        assert call(url, capability="write", record_id="fine").body["effective_scope"] == ["write"]
        outcomes = [call(url, record_id="fine"), call(url, record_id="bad policy")]
        revoked.add("root")
        outcomes.append(call(url, capability="write", record_id="fine"))
    codes = "SCOPE_NOT_PERMITTED", "POLICY_FAILED", "CREDENTIAL_REVOKED"
    assert [verdict(o) for o in outcomes] == [
        Denial(c, stage="admission", execution="not_started") for c in codes
    ]
    assert len(runs) == 1


@pytest.mark.parametrize("platform", PROVIDERS)
def test_both_ends_attest_hardware(platform):
    provider = PROVIDERS[platform]()
    trust = Trust.from_policy(provider.policy())

    def attester(binding):
        report = provider.attest(binding.public_key, binding.nonce, role=binding.role)
        return Evidence(
            platform,
            "a claim",
            report.raw_evidence,
            quote_signature=report.quote_signature,
            attestation_key_pem=report.attestation_key_pem,
            attestation_key_chain_pem=report.attestation_key_chain_pem,
        )

    app = callee(
        lambda task: Readable(task.caller_measurement),
        attester=attester,
        caller_trust=trust,
        require_caller_attestation="hardware",
    )
    with serving(app) as url:
        reply = call(url, trust, attester=attester)
    assert reply.assurance == "hardware"
    measurement = f"{provider.label}:{provider.measurement}"
    assert reply.measurement == reply.body["readable_data"] == measurement


def test_the_hosts_verifier_judges_a_caller():
    def verify(offer):
        return {"good": "verified", "empty": "", "true": True}[offer.evidence.claimed_measurement]

    with serving(callee(caller_trust=Trust.verifier(verify))) as url:
        good, *bad = (
            call(url, attester=lambda _, claim=claim: Evidence("tpm", claim))
            for claim in ("good", "empty", "true", "raises")
        )
    assert good.body["caller_attestation"] == "hardware"
    assert {verdict(o) for o in bad} == {
        Denial("ATTESTATION_FAILED", stage="admission", execution="not_started")
    }


@pytest.mark.parametrize("attester", [None, lambda _: Evidence.software_only()])
def test_a_policy_for_callers_admits_none_without_evidence_unless_that_is_optional(attester):
    trust = Trust.verifier(lambda offer: "verified")
    with serving(callee(caller_trust=trust)) as url:
        denial = verdict(call(url, attester=attester))
    assert denial == ("ATTESTATION_FAILED", "admission", "not_started")
    with serving(callee(caller_trust=trust, require_caller_attestation="none")) as url:
        assert verdict(call(url, attester=attester)) == "accepted"


def test_handshakes_that_wait_for_the_attester_hold_up_no_handler():
    busy, released, arrived = threading.Event(), threading.Event(), []

    def attester(binding):
        if busy.is_set():
            released.wait()
        return Evidence.software_only()

    async def counting(scope, receive, send):
        arrived.append(scope["type"])
        await app(scope, receive, send)

    app = callee(attester=attester)
    with serving(counting) as url, ThreadPoolExecutor(50) as threads:
        captured = Captured(appraise(url))
        busy.set()
        try:
            for _ in range(50):
                threads.submit(request, url, "GET", HANDSHAKE)
            eventually(lambda: arrived.count("http") == 51)
            assert verdict(captured.outcome(captured.send(url))) == "accepted"
        finally:
            released.set()


def test_a_resend_waits_for_the_first_reply():
    resent, store, runs = threading.Event(), MemoryStore(), []

    class Watched:
        async def execute(self, command):
            reply = await store.execute(command)
            if reply == ["running"]:
                resent.set()
            return reply

    def handler(task):
        runs.append(resent.wait(120))

    app = callee(handler, store=Watched(), duplicate_wait=120)
    with serving(app) as url, ThreadPoolExecutor() as threads:
        captured = Captured(appraise(url))
        first, second = threads.map(captured.send, [url, url])
    assert first == second
    assert runs == [True], "the handler ran once, and was still running when the copy came"
    assert verdict(captured.outcome(second)) == "accepted"


def test_a_call_that_began_under_the_previous_key_is_served():
    app = callee()
    with serving(app) as url:
        captured = Captured(appraise(url), payload=b"sealed to the old key")
        app.rotate_key()
        assert appraise(url).public_key == app.public_key != captured.peer.public_key
        assert verdict(captured.outcome(captured.send(url))) == "accepted"

    old, new = ChannelKey.generate(), ChannelKey.generate()
    shared = {"store": MemoryStore(), "challenge_secret": b"s" * 32}
    with serving(callee(channel_key=old, **shared)) as url:
        captured = Captured(appraise(url), payload=b"sealed to the old key")
    with serving(callee(channel_key=new, previous_channel_keys=[old], **shared)) as url:
        assert verdict(captured.outcome(captured.send(url))) == "accepted"


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 1048577\r\n\r\n",
        b"Content-Length: 100\r\n\r\n{",
        b"Transfer-Encoding: chunked\r\n\r\n100001\r\n" + b" " * 0x100001 + b"\r\n",
    ],
    ids=["oversized", "stalled", "endless"],
)
def test_an_unfinished_request_is_refused_and_closed(rest):
    stalls = rest.endswith(b"{")
    with serving(callee(read_timeout=0.2 if stalls else 300)) as url:
        with socket.create_connection(("127.0.0.1", urlsplit(url).port), 120) as connection:
            connection.sendall(f"POST {TASK} HTTP/1.1\r\nHost: a\r\n".encode() + rest)
            reply = connection.recv(4096)
            while b"BAD_REQUEST" not in reply and (more := connection.recv(4096)):
                reply += more
        assert reply.startswith(b"HTTP/1.1 400")
        assert b"BAD_REQUEST" in reply


def test_cors_is_a_setting_and_nothing_is_cached():
    def headers(url, method, origin):
        return request(url, method, HANDSHAKE, headers={"Origin": origin})[2]

    with serving(callee(cors_origins=["https://app.example"])) as url:
        preflight = headers(url, "OPTIONS", "https://app.example")
        assert preflight["access-control-allow-origin"] == "https://app.example"
        assert "content-type" in preflight["access-control-allow-headers"]
        assert "access-control-allow-origin" in headers(url, "GET", "https://app.example")
        assert "access-control-allow-origin" not in headers(url, "GET", "https://other.example")
    with serving(callee()) as url:
        handshake = headers(url, "GET", "https://app.example")
        assert "access-control-allow-origin" not in handshake
        assert handshake["cache-control"] == "no-store"
        assert (
            json.loads(request(url, "POST", "/ca2a/task", b"{}")[1])["error"]["code"] == "NOT_FOUND"
        )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"channel_key": ChannelKey.generate()}, "explicit store"),
        ({"channel_key": b"k" * 32, "store": MemoryStore()}, "ChannelKey"),
        ({"capabilities": "read"}, "capabilities must be a list"),
        ({"capabilities": None}, "capabilities or a policy"),
        ({"policy": lambda request: []}, "not both"),
        ({"trusted_issuers": chains.ROOT_KEY}, "trusted_issuers must be a list"),
        ({"trusted_issuers": ["abc"]}, "64 hex digits"),
        ({"challenge_secret": bytearray(2**21)}, "at most 1,024"),
        ({"store": "redis://localhost"}, "store"),
        ({"max_depth": -1}, "max_depth"),
        ({"read_timeout": float("nan")}, "read timeout"),
        ({"require_caller_attestation": "yes"}, "none, any or hardware"),
    ],
)
def test_settings_that_cannot_work_are_named(settings, cause):
    good = {"trusted_issuers": [chains.ROOT_KEY], "capabilities": ["read"]}
    with pytest.raises(InvalidConfiguration, match=cause):
        Callee(lambda task: None, **good | settings)
