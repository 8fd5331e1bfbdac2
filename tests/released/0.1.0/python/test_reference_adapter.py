"""`ca2a_response.reference`, which stands in for a module of `ca2a-runtime`."""

import importlib
import json
import time
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from ca2a_response import reference

THEIRS = importlib.import_module("ca2a_runtime.response")
PRIVATE = X25519PrivateKey.generate()
PEER = SimpleNamespace(public_key=PRIVATE.public_key().public_bytes_raw().hex(), assurance="none")


def test_constants_and_borrowed_names() -> None:
    assert (reference.PROFILE, reference.MAX_BYTES) == ("ca2a-response-mac-v1", 1 << 20)
    assert reference.AuthenticatedPeerError is THEIRS.AuthenticatedPeerError
    assert reference.ResponseAuthenticationFailed is THEIRS.ResponseAuthenticationFailed
    assert reference.VerifiedResponse is THEIRS.VerifiedResponse


def test_json() -> None:
    assert reference.encode(value={"b": 1, "a": 2}) == b'{"a":2,"b":1}'
    assert reference.decode(raw=b'{"a": 2}') == {"a": 2}
    with pytest.raises(THEIRS.ResponseAuthenticationFailed):
        reference.encode(0.5)
    with pytest.raises(THEIRS.ResponseAuthenticationFailed):
        reference.decode(b"[]")


def test_an_exchange() -> None:
    pending = reference.PendingResponse(peer=PEER, message={}, timeout=300, clock=time.time)
    envelope = json.loads(pending.request_bytes)
    producer = reference.ResponseProducer(private=PRIVATE, envelope=envelope)
    assert (producer.envelope, producer.request_sha256) == (envelope, pending.request_sha256)
    reply = producer.finish(status=200, body={"accepted": True})
    assert reply == reference.ResponseProducer(PRIVATE, envelope).finish(200, {"accepted": True})
    assert pending.verify(status=200, raw=json.dumps(reply).encode()).body == {"accepted": True}
    with pytest.raises(THEIRS.ResponseAuthenticationFailed):
        reference.PendingResponse(PEER, {}).verify(200, json.dumps(reply).encode())


def test_installing() -> None:
    original = THEIRS.ResponseProducer
    reference.install()
    try:
        assert THEIRS.ResponseProducer is reference.ResponseProducer
    finally:
        reference.uninstall()
    assert THEIRS.ResponseProducer is original
