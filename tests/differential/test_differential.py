"""The core and the reference give the same verdict and the same bytes for the same input.

CASES is the number of inputs in all, and SEED picks them.
"""

import json
import os
import random
from collections import Counter

import inputs
import oracle
import pytest
from ca2a_runtime.response import encode

import ca2a_response as ours
from ca2a_response import danger

CASES = int(os.environ.get("CASES") or 12_000)
SEED = os.environ.get("SEED") or "0"
PEER = oracle.public_key(oracle.CALLEE_SECRET)
CHANNEL_KEY = ours.ChannelKey.from_bytes(bytes.fromhex(oracle.CALLEE_SECRET))
RECIPIENTS = [*oracle.LOW_ORDER_KEYS.values(), *oracle.ODD_KEYS.values()]


def theirs(action):
    try:
        return action()
    except oracle.Refused:
        return None


def compare_json(rng):
    raw = inputs.on_the_wire(rng, inputs.value(rng))
    expected = theirs(lambda: oracle.canonicalize(raw))
    try:
        return raw, expected, ours.canonicalize(raw), "taken"
    except ours.InvalidJson as refusal:
        return raw, expected, None, refusal.reason


def compare_envelope(rng):
    envelope = {
        "profile": oracle.PROFILE,
        "peer": PEER,
        "recipient": rng.choice(RECIPIENTS) if rng.random() < 0.1 else rng.randbytes(32).hex(),
        "session": rng.randbytes(32).hex(),
        "request": inputs.members(rng),
    }
    raw = inputs.on_the_wire(rng, inputs.perhaps_edited(rng, envelope))
    body = {"accepted": True, "echo": inputs.text(rng)}
    expected = theirs(lambda: encode(oracle.producer(raw).finish(200, body)))
    try:
        return raw, expected, CHANNEL_KEY.receive(raw).accept(body).bytes, "taken"
    except ours.InvalidRequest as refusal:
        return raw, expected, None, refusal.reason


def compare_reply(rng):
    message = {"record_id": inputs.text(rng)}
    secret, session = rng.randbytes(32), rng.randbytes(32)
    reference = oracle.pending(message, PEER, secret.hex(), session.hex())
    pending = danger.pending_from_secrets(PEER, message, caller_secret=secret, session=session)
    assert pending.request_bytes == reference.request_bytes

    status = rng.choice([200, 200, 200, 200, 400, 403, 599, rng.randint(100, 999)])
    shape = {"accepted": True} if status == 200 else {"error": inputs.members(rng, 1)}
    statement = {
        "profile": oracle.PROFILE,
        "request_sha256": reference.request_sha256,
        "status": status,
        "kind": "provenance" if status == 200 else "denial",
        "body": {**inputs.members(rng), **inputs.perhaps_edited(rng, shape)},
    }
    # An edit before the MAC plays a faulty peer. An edit after it plays an attacker on the path.
    statement = inputs.perhaps_edited(rng, statement)
    reply = theirs(lambda: oracle.with_mac(reference._key, statement)) or {**statement, "mac": PEER}
    raw = inputs.on_the_wire(rng, inputs.perhaps_edited(rng, reply))

    body = theirs(lambda: reference.verify(status, raw).body)
    expected = body and (encode(body) if status == 200 else status)
    try:
        return raw, expected, pending.verify(status, raw).body_bytes, "taken"
    except ours.Denied as denial:
        return raw, expected, denial.status, "denied"
    except ours.UnauthenticatedReply as refusal:
        return raw, expected, None, refusal.reason


@pytest.mark.parametrize(
    ("compare", "share", "verdicts"),
    [
        (
            compare_json,
            0.5,
            "taken syntax invalid_utf8 not_an_integer unsafe_integer lone_surrogate duplicate_key "
            "too_deep",
        ),
        (
            compare_envelope,
            0.25,
            "taken invalid_json malformed_request unknown_profile wrong_peer weak_key",
        ),
        (
            compare_reply,
            0.25,
            "taken denied invalid_json malformed_reply unknown_profile wrong_request bad_status "
            "bad_mac wrong_kind malformed_body",
        ),
    ],
    ids=["json", "envelope", "reply"],
)
def test_the_core_agrees_with_the_reference(compare, share, verdicts):
    seen = Counter()
    for number in range(round(CASES * share)):
        raw, expected, actual, verdict = compare(random.Random(f"{SEED}/{number}"))
        assert actual == expected, f"seed {SEED}, case {number}, {verdict}: {raw!r}"
        seen[verdict] += 1
    print(json.dumps(dict(seen.most_common())))
    assert set(seen) == set(verdicts.split()), "the inputs must reach every verdict"
