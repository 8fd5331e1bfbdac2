"""Sealed calls while two keys are served."""

import os
import time

import pytest
from delivery import (
    ACCEPTED,
    BAD_GRANT,
    BAD_PROOF,
    DUPLICATE,
    Upload,
    begin,
    deliver,
    get,
    granting,
    handshake,
    refusal,
    renew,
    task,
)
from independent import keys
from independent.receipts import Jws
from independent.terms import Inquiry
from independent.xwing import x25519_public_key
from servers import eventually


@pytest.fixture
def agent(start):
    # A setting that no other test asks for, so that none shares this agent.
    return start(challenge_lifetime=120, receipts=True)


def rotate(agent):
    """Replace the key, and give the new one's terms."""
    secret = os.urandom(32)
    # Under a short lifetime, a busy machine may need another try.
    eventually(lambda: deliver(agent, task(agent, "rotate", payload=secret)).end == ACCEPTED)
    terms = handshake(agent)
    assert terms["callee"] == x25519_public_key(secret).hex()
    assert terms["signer"] == keys.signer(secret).hex()
    return terms


def test_both_keys_are_served_and_renewed_each_with_its_own_prekey(agent):
    old, new = handshake(agent), rotate(agent)
    assert old["prekey"] != new["prekey"]
    for terms in (old, new, renew(agent, old), renew(agent, new)):
        assert deliver(agent, task(agent, terms=terms, payload=b"hello")).items == [b"hello"]


def test_renewals_do_not_lengthen_the_time_for_which_a_rotated_key_serves(start):
    lifetime = 2
    agent = start(challenge_lifetime=lifetime)
    terms = handshake(agent)
    rotate(agent)
    # The callee's clock counts whole seconds.
    end = time.monotonic() + lifetime + 1
    while True:
        inquiry, asked_at = Inquiry(), time.monotonic()
        status, vouched, _ = get(agent, inquiry.renewal_path(terms["callee"]))
        if status != 200:
            break
        terms = inquiry.renewed(terms, vouched)
        assert asked_at + terms["valid_for"] <= end
        time.sleep(0.1)
    assert status == 404
    time.sleep(max(0, end - time.monotonic()))
    assert refusal(agent, task(agent, terms=terms)) != ACCEPTED


def test_an_upload_outlives_a_rotation(agent):
    request = task(agent, payload=b"x" * 40_000)
    opening, first, *rest = request.pieces()
    with Upload(agent, request) as upload:
        upload.send(opening, first)
        rotate(agent)
        upload.send(*rest)
        upload.end()
        assert upload.answer().items == [request.payload]


def test_each_key_has_its_own_signer_for_grants_and_receipts(agent):
    old, new = handshake(agent), rotate(agent)
    for terms, other in [(old, new), (new, old)]:
        request = granting(task(agent, terms=terms, receipt=True))
        assert Jws(deliver(agent, request).receipt["jws"]).is_by(terms["signer"])
        misdirected = granting(task(agent, terms=terms), subject=other["signer"])
        assert refusal(agent, misdirected) == BAD_GRANT


def test_a_running_task_keeps_its_signer(agent):
    request = task(agent, "wait", receipt=True)
    with begin(agent, request) as running:
        agent.await_event("ran", request)
        assert rotate(agent)["signer"] != request.head["signer"]
        agent.release(request)
        assert Jws(running.answer().receipt["jws"]).is_by(request.head["signer"])


def test_a_rotation_does_not_forget_what_ran(agent):
    request = task(agent)
    assert deliver(agent, request).end == ACCEPTED
    rotate(agent)
    assert deliver(agent, request).end == DUPLICATE


@pytest.mark.parametrize(
    "members", [["challenge"], ["callee"], ["signer"], ["challenge", "callee", "signer"]], ids=str
)
def test_what_belongs_to_one_key_is_no_good_under_the_others_prekey(agent, members):
    old, new = handshake(agent), rotate(agent)
    for sealed_to, other in [(old, new), (new, old)]:
        request = task(agent, terms=sealed_to | {name: other[name] for name in members})
        assert refusal(agent, request) == BAD_PROOF
