"""The parts of a call as plain functions of bytes, and `danger`."""

import copy
import hashlib
import json
import pickle

import pytest
from support import IDENTITY, TASK, fails, fetch

from ca2a_response import (
    ChannelKey,
    Denied,
    Evidence,
    Handshake,
    InvalidReply,
    InvalidRequest,
    LostReply,
    NotSent,
    Peer,
    PendingResponse,
    Reply,
    Responder,
    Trust,
    UnauthenticatedReply,
    danger,
)

KEY = ChannelKey.generate()
PEER = Peer.unattested(key=KEY.public_key)


def test_a_call_without_io(url: str) -> None:
    handshake = Handshake(trust=Trust.unattested(), max_age=300)
    status, raw, _ = fetch("GET", url + handshake.path)
    peer = handshake.finish(status=status, raw=raw)
    message: bytes = IDENTITY.build_message(
        peer=peer,
        capability="read",
        payload=b"secret",
        record_id="r-1",
        parent_record_hash="ab" * 32,
        message_fields={"parts": []},
        attester=lambda binding: Evidence.software_only(),
    )
    pending = PendingResponse(peer=peer, message=message, timeout=300)
    status, raw, _ = fetch("POST", url + TASK, pending.request_bytes)
    assert pending.verify(status=status, raw=raw).body["readable_data"] == {
        "payload": "secret",
        "record_id": "r-1",
        "parent": "ab" * 32,
        "parts": [],
        "caller": "software-only",
    }
    with fails(UnauthenticatedReply, "already_used"):
        pending.verify(status, raw)
    with fails(NotSent, "handshake_failed"):
        Handshake(Trust.unattested(), 300).finish(500, b"")


def test_accepting() -> None:
    pending = PendingResponse(PEER, {"ask": 1}, 300)
    responder: Responder = KEY.receive(request=pending.request_bytes)
    assert responder.unverified_message == {"ask": 1}
    assert responder.unverified_message_bytes == b'{"ask":1}'
    reply: Reply = responder.accept(body={"accepted": True})
    assert isinstance(responder, Responder)
    assert isinstance(reply, Reply)
    accepted = pending.verify(reply.status, bytearray(reply.bytes))
    assert (reply.status, accepted.body_bytes) == (200, b'{"accepted":true}')
    assert accepted.request_sha256 == pending.request_sha256 == responder.request_sha256
    assert (PEER.public_key, PEER.assurance, PEER.measurement) == (KEY.public_key, "none", None)
    with fails(InvalidReply, "already_used"):
        responder.accept(b'{"accepted": true}')

    for proof in accepted, pending, responder, Handshake(Trust.unattested()):
        with pytest.raises(TypeError):
            pickle.dumps(proof)
    with pytest.raises(TypeError):
        copy.copy(pending)
    for name in "body", "assurance", "measurement", "peer_key", "request_sha256":
        with pytest.raises(AttributeError):
            setattr(accepted, name, None)


def test_denying() -> None:
    pending = PendingResponse(PEER, "{}")
    error = {"code": "NO", "message": "no", "detail": [1]}
    reply = KEY.receive(pending.request_bytes).deny(status=403, error=error)
    with pytest.raises(Denied) as caught:
        pending.verify(reply.status, reply.bytes)
    denial = caught.value
    assert (denial.status, denial.code, denial.message, denial.detail) == (403, "NO", "no", [1])
    assert (denial.stage, denial.execution) == (None, "unknown")
    with fails(InvalidReply, "bad_status"):
        KEY.receive(pending.request_bytes).deny(200, error)
    with fails(InvalidRequest, "wrong_peer"):
        ChannelKey.generate().receive(pending.request_bytes)


def test_abandoning() -> None:
    lost = PendingResponse(PEER, b"{}").abandon()
    not_sent = PendingResponse(PEER, b"{}").abandon(nothing_sent=True)
    assert isinstance(lost, LostReply)
    assert isinstance(not_sent, NotSent)
    assert (lost.reason, not_sent.reason) == ("connection_lost", "connection_failed")


def test_vouching_for_a_peer(url: str) -> None:
    offer = json.loads(fetch("GET", url + Handshake(Trust.unattested()).path)[1])
    peer = danger.vouch_for_peer(
        key=offer["channel_public_key"], measurement="m", challenge=offer["challenge"], max_age=300
    )
    pending = PendingResponse(peer, IDENTITY.build_message(peer, "read", b"secret"))
    reply = pending.verify(*fetch("POST", url + TASK, pending.request_bytes)[:2])
    assert (reply.assurance, reply.measurement) == ("hardware", "m")
    assert danger.vouch_for_peer(KEY.public_key, "m").measurement == "m"


def test_fixed_secrets() -> None:
    secret, session = hashlib.sha256(b"secret").digest(), hashlib.sha256(b"session").digest()
    first = danger.pending_from_secrets(KEY.public_key, {}, caller_secret=secret, session=session)
    second = danger.pending_from_secrets(
        peer_key=KEY.public_key, message=b"{}", caller_secret=secret, session=session, timeout=300
    )
    reply = KEY.receive(first.request_bytes).accept('{"accepted": true}')
    assert second.verify(reply.status, reply.bytes).assurance == "none"
