"""The reference's verdicts and bytes. It gives no reasons: those come from the case lists."""

import json
from unittest import mock

from ca2a_runtime import response
from ca2a_runtime.attestation import VerifiedPeer
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

Refused = response.ResponseAuthenticationFailed
LIMIT = response.MAX_BYTES
PROFILE = response.PROFILE
CALLEE_SECRET, CALLER_SECRET, SESSION, OTHER_SECRET = (f"{n:02x}" * 32 for n in (1, 2, 3, 4))
# Points whose shared secret is all zeros, whatever the other key.
LOW_ORDER_KEYS = {
    "zero": "00" * 32,
    "one": "01" + "00" * 31,
    "order-8": "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
    "p": "ed" + "ff" * 30 + "7f",
}
# Unusual points that X25519 takes all the same.
ODD_KEYS = {"twist": "02" + "00" * 31, "high-bit": "09" + "00" * 30 + "80", "above-p": "ff" * 32}


def private_key(secret):
    return X25519PrivateKey.from_private_bytes(bytes.fromhex(secret))


def public_key(secret):
    return private_key(secret).public_key().public_bytes_raw().hex()


def compact(value):
    """JSON bytes that keep the key order and may break any rule of the profile."""
    return json.dumps(value, separators=(",", ":")).encode()


def nested(levels):
    return 0 if levels == 0 else [nested(levels - 1)]


def without(value, name):
    return {key: item for key, item in value.items() if key != name}


def parse(raw):
    """The reference's `decode`, less its demand that the root be an object."""
    if raw.lstrip().startswith(b"{") or len(raw) > LIMIT:
        return response.decode(raw)
    try:
        value = json.loads(raw.decode(), object_pairs_hook=response._object)
    except (ValueError, RecursionError) as error:
        raise Refused("not JSON") from error
    response.encode(value)
    return value


def canonicalize(raw):
    return response.encode(parse(raw))


def pending(message, peer, secret=CALLER_SECRET, session=SESSION, timeout=30, clock=lambda: 0):
    # A mock object costs more to build than the exchange itself.
    with (
        mock.patch.object(X25519PrivateKey, "generate", lambda: private_key(secret)),  # noqa: PT008
        mock.patch.object(response.secrets, "token_hex", lambda _: session),  # noqa: PT008
    ):
        verified = VerifiedPeer(public_key=peer, assurance="none", measurement="")
        return response.PendingResponse(verified, message, timeout=timeout, clock=clock)


def producer(envelope):
    return response.ResponseProducer(private_key(CALLEE_SECRET), response.decode(envelope))


def with_mac(key, statement):
    return {**statement, "mac": response._mac(key, statement)}


def confirm(name, action, refused):
    """Run `action` on the reference, and stop unless it refuses exactly when the case says so."""
    try:
        result = action()
    except (Refused, ValueError):
        if refused:
            return None
        raise AssertionError(f"{name}: the reference refuses this") from None
    if refused:
        raise AssertionError(f"{name}: the reference accepts this")
    return result
