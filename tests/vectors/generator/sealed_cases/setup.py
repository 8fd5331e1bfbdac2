"""The fixed secrets, and the handshakes and requests that the cases share."""

import json

from chains import CHAINS, HOLDER_SEED
from encoding import pack
from independent.callee import Callee, Received
from independent.caller import Request, software_offer
from independent.errors import Refused
from independent.terms import MEMBER, Inquiry

CALLEE_SECRET, PREKEY_SEED, HANDSHAKE_SECRET, NONCE, OTHER = (bytes([n]) * 32 for n in range(1, 6))
KEY_SEED, OTHER_KEY_SEED = bytes(range(64)), bytes(range(64, 128))
INQUIRY = Inquiry(HANDSHAKE_SECRET)
# It is valid from second 1 to FAR_FUTURE, so a receipt's time can fall on either side.
CHAIN = CHAINS["outlives_its_parent"]
PLAIN_TASK = {
    "capability": "read",
    "record_id": "vector-1",
    "parent_record_hash": None,
    "payload": None,
    "attest_caller": False,
    "http": None,
    "receipt": False,
}


def callee(secret=CALLEE_SECRET, prekey_seed=PREKEY_SEED, **changes):
    return Callee(secret, prekey_seed, **{"challenge": "vector-challenge"} | changes)


CALLEE = callee()


def offer(key=CALLEE.key, **attestation):
    return {**software_offer(key, "$NONCE", **attestation), "challenge": "vector-challenge"}


def offering(stated=None, by=CALLEE):
    """A handshake with the right MAC on `stated`, or else on the callee's own terms."""
    return {**offer(by.key), MEMBER: by.vouch(INQUIRY.key, stated)}


USUAL_OFFER = offering()


def request(task=(), handshake=USUAL_OFFER, key_seed=KEY_SEED):
    arguments = PLAIN_TASK | dict(task)
    return Request(INQUIRY.offered(handshake), CHAIN, HOLDER_SEED, **arguments, key_seed=key_seed)


def received(task=(), by=CALLEE, key_seed=KEY_SEED):
    return Received(by, request(task, offering(by=by), key_seed).to_bytes())


def filling(size):
    """A payload with which the request's records take exactly `size` bytes."""
    return b"x" * (size - len(b"".join(request({"payload": b""}).records())))


def described(case):
    task = PLAIN_TASK | case["request"]
    payload = None if task["payload"] is None else pack(task["payload"])
    try:
        made = request(task, case["handshake"])
        expect = {"request_bytes": pack(made.to_bytes()), "request_sha256": made.digest.hex()}
    except Refused:
        expect = {"request_bytes": None, "request_sha256": None}
    return {**task, "payload": payload, **expect}


def shared(cases):
    """Move each case's handshake and request to a list of the distinct ones, leaving its index."""
    handshakes, requests = [], []
    for case in cases:
        case["request"], case["handshake"] = described(case), json.dumps(case["handshake"])
        for field, distinct in (("handshake", handshakes), ("request", requests)):
            if case[field] not in distinct:
                distinct.append(case[field])
            case[field] = distinct.index(case[field])
    return {
        "peer": CALLEE.key.hex(),
        "chain": CHAIN,
        "holder_seed": HOLDER_SEED.hex(),
        "handshake_secret": HANDSHAKE_SECRET.hex(),
        "key_seed": KEY_SEED.hex(),
        "handshakes": handshakes,
        "requests": requests,
    }
