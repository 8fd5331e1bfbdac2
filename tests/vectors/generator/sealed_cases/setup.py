"""The fixed secrets, and the handshakes and requests that the cases share."""

import json

from chains import CHAINS, HOLDER_SEED
from encoding import pack
from independent.callee import Received, public_key
from independent.caller import ADVERTISEMENT, Request, software_offer
from independent.errors import Refused
from independent.records import DATA, LIMITS

CALLEE_SECRET, IKM, SESSION, NONCE, OTHER = (bytes([n]) * 32 for n in range(1, 6))
CHAIN = CHAINS["good"]
PLAIN_TASK = {
    "capability": "read",
    "record_id": "vector-1",
    "parent_record_hash": None,
    "payload": None,
    "attest_caller": False,
    "http": None,
}


def offer(secret=CALLEE_SECRET):
    return {**software_offer(public_key(secret), "$NONCE"), "challenge": "vector-challenge"}


def advertising(advertisement):
    return {**offer(), ADVERTISEMENT: advertisement}


def request(task=(), secret=CALLEE_SECRET, ikm=IKM, session=SESSION):
    arguments = PLAIN_TASK | dict(task)
    return Request(offer(secret), CHAIN, HOLDER_SEED, **arguments, ikm=ikm, session=session)


def received(task=(), secret=CALLEE_SECRET, **secrets):
    return Received(secret, request(task, secret, **secrets).to_bytes())


def filling(size):
    """A payload with which the request's records take exactly `size` bytes."""
    return b"x" * (size - len(b"".join(request({"payload": b""}).records())))


USUAL_OFFER = advertising({"max_payload_bytes": LIMITS[DATA]})


def described(task):
    task = PLAIN_TASK | task
    payload = None if task["payload"] is None else pack(task["payload"])
    try:
        made = request(task)
        expect = {"request_bytes": pack(made.to_bytes()), "request_sha256": made.digest.hex()}
    except Refused:
        expect = {"request_bytes": None, "request_sha256": None}
    return {**task, "payload": payload, **expect}


def shared(cases):
    """Move each case's handshake and request to a list of the distinct ones, leaving its index."""
    handshakes, tasks = [], []
    for case in cases:
        for field, distinct in (("handshake", handshakes), ("request", tasks)):
            if case[field] not in distinct:
                distinct.append(case[field])
            case[field] = distinct.index(case[field])
    return {
        "peer": offer()["channel_public_key"],
        "chain": CHAIN,
        "holder_seed": HOLDER_SEED.hex(),
        "hpke_ikm": IKM.hex(),
        "session": SESSION.hex(),
        "handshakes": list(map(json.dumps, handshakes)),
        "requests": list(map(described, tasks)),
    }
