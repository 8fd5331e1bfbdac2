"""Receipts from the callees. The second implementation recomputes each one that it is given."""

import hashlib
import json
import time

import jwt
import pytest
from chains import CHAINS, HOLDER_SEED, ROOT_KEY, leaf, public_key, root
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from delivery import (
    ACCEPTED,
    BAD_PAYLOAD,
    DUPLICATE,
    HANDLER_FAILED,
    NOT_PERMITTED,
    Denied,
    audited,
    begin,
    deliver,
    granting,
    handshake,
    refusal,
    renew,
    task,
)
from independent import audit, receipts
from independent.records import canonical
from independent.terms import from_base64url
from servers import eventually

POST = {"method": "POST", "target": "/pay?to=b", "headers": [["x-length", "9"]]}
SECRET = b"pay 5 to the second user"


@pytest.fixture
def agent(start):
    return start(receipts=True, on_receipt="watched")


def copies(agent, request):
    return [e["file"] for e in agent.events("receipt", request_sha256=request.digest.hex())]


@pytest.mark.parametrize(
    ("behaviour", "payload", "output", "end"),
    [
        ("echo", SECRET * 2000, SECRET * 2000, ACCEPTED),
        ("echo", b"", b"", ACCEPTED),
        ("items", None, b"onethree", ACCEPTED),
        ("readable", None, b"", ACCEPTED),
        ("deny", SECRET, b"", Denied(402, "UNPAID", "handler")),
        ("fail", SECRET, b"", HANDLER_FAILED),
        ("fail-midway", SECRET, SECRET, HANDLER_FAILED),
    ],
    ids=["large", "empty", "items", "readable", "denied", "failed", "failed midway"],
)
def test_whatever_a_handler_answers_has_a_receipt(agent, behaviour, payload, output, end):
    request, before = task(agent, behaviour, payload=payload, receipt=True), int(time.time())
    answer = deliver(agent, request)
    assert answer.end == end
    contents = {"output": output, "body": canonical(answer.body)}
    facts = audited(answer.receipt, contents | ({} if payload is None else {"payload": payload}))
    assert (facts["status"], facts["code"]) == ((200, None) if end == ACCEPTED else end[:2])
    assert before <= facts["issued_at"] <= time.time()


def test_pyjwt_verifies_a_receipt(agent):
    request = task(agent, receipt=True)
    signer = request.head["signer"]
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
    claims = jwt.decode(deliver(agent, request).receipt["jws"], key, ["EdDSA"], issuer=signer)
    assert claims["request_sha256"] == request.digest.hex()


def test_an_http_requests_receipt_covers_both_records(start):
    gateway = start(gateway=True, receipts=True)
    # The app never sees this header, but the caller's commitment covers it.
    http = POST | {"headers": [*POST["headers"], ["host", "a.example"]]}
    request = task(gateway, http=http, payload=SECRET, receipt=True)
    answer = deliver(gateway, request)
    answered = {"output": b"/pay?to=b", "response": canonical(answer.http)}
    assert audited(answer.receipt, request.contents | answered)["http_status"] == 200

    request = task(gateway, http=POST, receipt=True)
    request.http["target"] = "/pay?to=c"
    served = gateway.events("served")
    assert refusal(gateway, request) == BAD_PAYLOAD
    assert gateway.events("served") == served


def test_the_callees_copy_is_the_callers_without_salts(agent):
    request = granting(task(agent, payload=SECRET, receipt=True))
    callers = deliver(agent, request).receipt
    [copy] = eventually(lambda: copies(agent, request))
    assert json.loads(copy) == callers | {"salts": {}}
    facts = audited(json.loads(copy))
    assert (facts["user"], facts["granted_scope"]) == (public_key(HOLDER_SEED), ["read"])


def test_a_call_that_asks_for_none_leaves_no_receipt(agent):
    silent, asking = task(agent), task(agent, receipt=True)
    answer = deliver(agent, silent)
    assert (answer.end, answer.receipt) == (ACCEPTED, None)
    assert deliver(agent, asking).receipt
    eventually(lambda: copies(agent, asking))
    assert copies(agent, silent) == []


def test_no_other_stage_gives_a_receipt(agent):
    """The second implementation's reader refuses a verdict that has one there."""
    expired = Denied(403, "CREDENTIAL_EXPIRED", "authentication")
    assert refusal(agent, task(agent, chain=CHAINS["expired"], receipt=True)) == expired
    refused, ran = task(agent, capability="write", receipt=True), task(agent, receipt=True)
    assert refusal(agent, refused) == NOT_PERMITTED
    assert [deliver(agent, ran).end for _ in range(2)] == [ACCEPTED, DUPLICATE]
    assert len(eventually(lambda: copies(agent, ran))) == 1
    assert copies(agent, refused) == []


def test_a_callee_that_gives_no_receipts_refuses_to_be_asked_for_one(start):
    agent = start()
    request = task(agent, receipt=True)
    assert refusal(agent, request) == BAD_PAYLOAD
    assert refusal(agent, request) == DUPLICATE


# The payload that is sent, and what the head commits to in its place, given the salts.
WRONG_COMMITMENTS = {
    "another payload": (SECRET, lambda s: {"payload": receipts.commitment(s["payload"], b"pay 6")}),
    "another salt": (SECRET, lambda s: {"payload": receipts.commitment(s["output"], SECRET)}),
    "no salt": (SECRET, lambda _: {"payload": hashlib.sha256(SECRET).hexdigest()}),
    "none for a payload": (SECRET, lambda _: {"payload": None}),
    "none for an empty payload": (b"", lambda _: {"payload": None}),
    "empty for no payload": (None, lambda s: {"payload": receipts.commitment(s["payload"], b"")}),
    "empty for no request": (None, lambda s: {"request": receipts.commitment(s["request"], b"")}),
}


@pytest.mark.parametrize("fault", WRONG_COMMITMENTS)
def test_a_wrong_commitment_is_denied_at_admission(agent, fault):
    payload, commit = WRONG_COMMITMENTS[fault]
    request = task(agent, payload=payload, receipt=True)
    request.head["receipt"] |= commit(request.salts)
    assert refusal(agent, request) == BAD_PAYLOAD
    assert refusal(agent, request) == DUPLICATE


def test_the_receipt_of_a_stream_that_outlived_its_chain_has_the_time_of_its_start(agent):
    not_after = int(time.time()) + 2
    request = task(agent, "wait-midway", chain=[root(), leaf(not_after=not_after)], receipt=True)
    with begin(agent, request) as running:
        answer = running.answer()
    assert answer.end == Denied(403, "CREDENTIAL_EXPIRED", "handler")
    assert audited(answer.receipt, {"output": b"first"})["issued_at"] <= not_after


def test_only_an_agent_that_attests_and_gives_receipts_offers_its_signer(agent, start):
    assert (handshake(agent)["receipts"], handshake(agent)["signer_offer"]) == (True, None)
    assert handshake(start(attester="imitated"))["signer_offer"] is None


def test_the_signers_offer_binds_it_to_the_channel_key_and_is_in_each_receipt(start):
    agent = start(attester="imitated", receipts=True, on_receipt="watched")
    terms = handshake(agent)
    signer, callee = (len(terms[n]).to_bytes(4) + terms[n].encode() for n in ("signer", "callee"))
    digest = hashlib.sha256(b"ca2a-response-snp-signer-v1|" + signer + callee).digest()
    assert from_base64url(terms["signer_offer"]["attestation"]["raw_evidence"]) == digest

    request = task(agent, terms=renew(agent, terms), receipt=True)
    callers = deliver(agent, request).receipt
    [copy] = eventually(lambda: copies(agent, request))
    assert json.loads(copy) == callers | {"salts": {}}
    facts = audit.verify(copy.encode(), {"trust": "verifier"}, [ROOT_KEY], "imitated")
    assert (facts["assurance"], facts["signer"]) == ("hardware", terms["signer"])
