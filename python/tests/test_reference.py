"""The unmodified reference client and server, on our core and against it."""

import copy
import json
import pickle
import subprocess
import sys

import httpcore
import pytest
from ca2a_runtime import response
from ca2a_runtime.attestation import VerifiedPeer
from ca2a_runtime.delegation.credential import DelegationCredential
from ca2a_runtime.errors import ResponseAuthenticationFailed
from ca2a_runtime.transport import client as their_client
from ca2a_runtime.transport import server as their_server
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from support import CANARY, everything_visible, reference_agent

from ca2a_response import reference

PRIVATE = X25519PrivateKey.generate()
PEER = VerifiedPeer(PRIVATE.public_key().public_bytes_raw().hex(), "hardware", "m")
BODY = {"accepted": True}

# Runs a test on our adapter and on the reference, to show that they behave alike.
both = pytest.mark.parametrize("module", [reference, response], ids=["ours", "theirs"])


@pytest.fixture(autouse=True)
def _uninstall():
    yield
    reference.uninstall()


def seams():
    return their_client.PendingResponse, their_server.decode, response.ResponseProducer


def reply_to(pending, module=response, status=200, body=BODY):
    producer = module.ResponseProducer(PRIVATE, json.loads(pending.request_bytes))
    return json.dumps(producer.finish(status, body)).encode()


def their_call(peer, url, capability):
    return their_client.send_task(
        url,
        [DelegationCredential.from_dict(hop) for hop in peer.chain],
        capability,
        "r-1",
        holder_key=Ed25519PrivateKey.from_private_bytes(bytes.fromhex(peer.holder_seed)),
        payload=b"secret",
        require_authenticated_response=True,
    )


def test_install_can_be_repeated_and_undone():
    before = seams()
    reference.install()
    reference.install()
    assert seams() == (reference.PendingResponse, reference.decode, reference.ResponseProducer)
    reference.uninstall()
    assert seams() == before


@pytest.mark.parametrize("on_our_core", ["client", "server", "both"])
def test_their_client_calls_their_server(peer, monkeypatch, on_our_core):
    reference.install()
    with monkeypatch.context() as patch, reference_agent(peer.root_key) as (local, _):
        if on_our_core == "server":
            patch.setattr(their_client, "PendingResponse", response.PendingResponse)
        url = peer.reference_url if on_our_core == "client" else local
        body = their_call(peer, url, "read")
        with pytest.raises(response.AuthenticatedPeerError) as caught:
            their_call(peer, url, "write")
    assert body["record"]["record_id"] == "r-1"
    assert body["response_authentication"]["peer_assurance"] == "none"
    assert caught.value.code == "SCOPE_NOT_PERMITTED"
    assert caught.value.http_status == 403


@pytest.mark.parametrize("envelope", [b'{"a":1,"a":2}', b"[]", b'{"profile":"other"}'])
def test_their_server_still_answers_a_bad_envelope_with_400(peer, envelope):
    reference.install()
    with reference_agent(peer.root_key) as (url, _):
        assert (
            httpcore.request("POST", f"{url}/ca2a/task/authenticated", content=envelope).status
            == 400
        )


@pytest.mark.parametrize("callee", [reference, response], ids=["ours", "theirs"])
@both
def test_a_pending_response_and_a_producer_work_together(module, callee):
    for status, body in (200, BODY), (403, {"error": {"code": "NO"}, "more": 1}):
        pending = module.PendingResponse(PEER, {"a": 1})
        reply = reply_to(pending, callee, status, body)
        expected = response.VerifiedResponse(status, body, pending.request_sha256, "hardware")
        assert pending.verify(status, reply) == expected
        with pytest.raises(ResponseAuthenticationFailed):
            pending.verify(status, reply)


@both
def test_a_producer_keeps_its_own_copy_and_may_finish_twice(module):
    pending = module.PendingResponse(PEER, {"a": 1})
    envelope = json.loads(pending.request_bytes)
    producer = module.ResponseProducer(PRIVATE, envelope)
    envelope["request"]["a"] = 2
    assert producer.envelope["request"] == {"a": 1}
    assert producer.request_sha256 == pending.request_sha256
    assert producer.finish(200, {"any": "shape"}) == producer.finish(200, {"any": "shape"})


@pytest.mark.parametrize(
    ("later", "accepted"),
    [(-100, True), (-95.1, True), (-95, False), (-101, False), (float("nan"), False), ("", False)],
)
@both
def test_the_clock(module, later, accepted):
    now = -100
    pending = module.PendingResponse(PEER, {}, timeout=5, clock=lambda: now)
    reply, now = reply_to(pending), later
    if accepted:
        assert pending.verify(200, reply).body == BODY
    else:
        with pytest.raises(ResponseAuthenticationFailed):
            pending.verify(200, reply)


@pytest.mark.parametrize("readings", [[0, 1, 5], [0, 1]], ids=["late", "raises"])
@both
def test_the_clock_is_read_again_after_the_mac(module, readings):
    pending = module.PendingResponse(PEER, {}, timeout=5, clock=iter(readings).__next__)
    with pytest.raises(ResponseAuthenticationFailed):
        pending.verify(200, reply_to(pending))


@pytest.mark.parametrize(
    "options", [{"timeout": 0}, {"timeout": 301}, {"clock": lambda: float("inf")}]
)
@both
def test_a_bad_timeout_or_clock_is_a_value_error(module, options):
    with pytest.raises(ValueError, match=r"timeout|clock"):
        module.PendingResponse(PEER, {}, **options)


@both
def test_refusals_are_the_references_exception(module):
    refusals = [
        lambda: module.encode({"a": 1.0}),
        lambda: module.encode({1: 1}),
        lambda: module.decode(b"[]"),
        lambda: module.decode(b'{"a":1,"a":1}'),
        lambda: module.PendingResponse(PEER, {"a": 1.0}),
        lambda: module.PendingResponse(VerifiedPeer("00" * 32, "none", ""), {}),
        lambda: module.PendingResponse(VerifiedPeer("AB" * 32, "none", ""), {}),
        lambda: module.ResponseProducer(PRIVATE, {}),
        lambda: reply_to(module.PendingResponse(PEER, {}), module, body={"a": 1.0}),
    ]
    for refusal in refusals:
        with pytest.raises(module.ResponseAuthenticationFailed):
            refusal()
    assert module.decode(module.encode({"b": "é", "a": [None]})) == {"a": [None], "b": "é"}


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_pending_response_cannot_be_cloned(clone):
    with pytest.raises(TypeError):
        clone(reference.PendingResponse(PEER, {}))


def test_no_error_holds_an_unverified_byte():
    forged = b'{"%s": 1.5}' % CANARY.encode()
    pending = reference.PendingResponse(PEER, {})
    for read in reference.decode, lambda raw: pending.verify(200, raw):
        with pytest.raises(ResponseAuthenticationFailed) as caught:
            read(forged)
        assert CANARY not in everything_visible(caught.value)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (response, "PROFILE", "ca2a-response-mac-v2"),
        (response, "ResponseProducer", lambda private, envelope, context: None),
        (response.PendingResponse, "verify", lambda self, status, raw, headers: None),
        (their_server, "decode", None),
    ],
)
def test_an_unknown_shape_is_refused_and_left_alone(monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    before = seams()
    with pytest.raises(reference.UnsupportedReference, match=r"differs from version 0\.4\.0"):
        reference.install()
    assert seams() == before


def test_a_missing_reference_is_named():
    script = "import sys; sys.modules['ca2a_runtime'] = None; import ca2a_response as c; "
    run = subprocess.run(
        [sys.executable, "-c", script + "c.reference.install()"], capture_output=True, text=True
    )
    assert run.stderr.endswith("this needs ca2a-runtime 0.4.0\n")
