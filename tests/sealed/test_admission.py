"""What is refused after the claim and before the handler."""

import time

import pytest
from chains import ROOT_SEED, STRANGER_SEED, credential, leaf, root
from delivery import (
    ACCEPTED,
    BAD_PAYLOAD,
    BUSY,
    DUPLICATE,
    NOT_PERMITTED,
    TOO_LARGE,
    Denied,
    Upload,
    deliver,
    flipped,
    refusal,
    sealed,
    task,
    unfinished,
)
from independent import chunks
from independent.caller import software_offer
from independent.records import DATA, HTTP, KIB, MIB, prefix, record
from servers import eventually

GET = {"method": "GET", "target": "/", "headers": []}
LIMIT = 64 * KIB
LARGEST = b"x" * LIMIT
BAD_ATTESTATION = Denied(412, "ATTESTATION_FAILED", "admission")


@pytest.fixture
def small(start):
    return start(max_payload_bytes=LIMIT)


def test_a_callee_can_require_attestation(start):
    agent = start(require_caller_attestation="any")
    assert refusal(agent, task(agent)) == BAD_ATTESTATION
    answer = deliver(agent, task(agent, attest_caller=True))
    assert answer.body["caller_attestation"] == "software-only"


WRONG_OFFERS = {
    "another key": lambda key, nonce: software_offer(flipped(key, 0), nonce, role="caller"),
    "another nonce": lambda key, nonce: software_offer(key, "other", role="caller"),
    "callee role": lambda key, nonce: software_offer(key, nonce, role="callee"),
    "no role": lambda key, nonce: software_offer(key, nonce),
}


@pytest.mark.parametrize("fault", WRONG_OFFERS)
def test_a_callers_offer_must_be_for_the_session_and_the_challenge(agent, fault):
    request = task(agent)
    request.head["caller_offer"] = WRONG_OFFERS[fault](request.session, request.head["challenge"])
    assert refusal(agent, request) == BAD_ATTESTATION


def test_the_policy_is_applied_before_the_payload_is_looked_at(small):
    request = task(small, capability="write", payload=LARGEST + b"x")
    assert refusal(small, request) == NOT_PERMITTED


def test_a_payload_may_reach_the_limit_and_no_more(small):
    assert deliver(small, task(small, payload=LARGEST)).items == [LARGEST]
    assert refusal(small, task(small, payload=LARGEST + b"x")) == TOO_LARGE


@pytest.mark.parametrize(("length", "end"), [(64 * MIB, BAD_PAYLOAD), (64 * MIB + 1, TOO_LARGE)])
def test_a_payloads_length_is_judged_before_its_content_comes(agent, length, end):
    request = task(agent, payload=b"")
    head, proof, _ = request.records()
    assert refusal(agent, request, sealed(request, head, proof, prefix(DATA, length))) == end


@pytest.mark.parametrize(("excess", "end"), [(0, ACCEPTED), (1, TOO_LARGE)])
def test_padding_cannot_make_a_body_endless(small, excess, end):
    request, size = task(small), LIMIT * 65 // 64 + MIB + excess
    plaintexts = [*request.records(), *chunks.split(bytes(MIB))]
    missing = size - len(b"".join(request.pieces(plaintexts, width=4)))
    overhead = 4 + chunks.TAG_BYTES
    filler = [piece[overhead:] for piece in chunks.split(bytes(missing))]
    body = b"".join(request.pieces(plaintexts + filler, width=4))
    assert len(body) == size
    assert deliver(small, request, body).end == end


BAD_RECORDS = {
    "final chunk in the payload": lambda head, proof, data: [head, proof, data[:-1]],
    "two payloads": lambda head, proof, data: [head, proof, data, record(DATA, b"")],
    "two proofs": lambda head, proof, data: [head, proof, proof, data],
    "http after the payload": lambda head, proof, data: [head, proof, data, record(HTTP, GET)],
    "unknown record": lambda head, proof, data: [head, proof, data, record(6, b"")],
}


@pytest.mark.parametrize("fault", BAD_RECORDS)
def test_the_proof_is_followed_by_one_whole_payload_at_most(agent, fault):
    request = task(agent, payload=b"hello")
    body = sealed(request, *BAD_RECORDS[fault](*request.records()))
    assert refusal(agent, request, body) == BAD_PAYLOAD
    assert refusal(agent, request) == DUPLICATE


BAD_CHUNKS = {
    "flipped": lambda one, two, final: [flipped(one, -1), two, final],
    "dropped": lambda one, two, final: [two, final],
    "repeated": lambda one, two, final: [one, one, two, final],
    "swapped": lambda one, two, final: [two, one, final],
    "cut": lambda one, two, final: [one, two[:-1]],
    "bad length": lambda one, two, final: [one, chunks.varint(2**62 - 1)],
    "no final chunk": lambda one, two, final: [one, two],
    "final chunk cut": lambda one, two, final: [one, two, final[:-1]],
    "final chunk flipped": lambda one, two, final: [one, two, flipped(final, -1)],
    "a byte after the final chunk": lambda one, two, final: [one, two, final, b"\0"],
}


@pytest.mark.parametrize("fault", BAD_CHUNKS)
def test_damage_after_the_proof_is_a_denial_for_the_first_delivery_only(agent, fault):
    request = task(agent, payload=b"x" * 40_000)
    opening, first, *rest = request.pieces()
    body = b"".join([opening, first, *BAD_CHUNKS[fault](*rest)])
    assert refusal(agent, request, body) == BAD_PAYLOAD
    assert refusal(agent, request, body) == DUPLICATE
    assert refusal(agent, request) == DUPLICATE


def test_bytes_that_complete_no_chunk_do_not_extend_the_read_timeout(start):
    agent = start(read_timeout=1)
    request = task(agent, payload=b"x" * 40_000)
    opening, first, second, *_ = request.pieces()
    drops = chunks.split(second[:100], 1)
    with Upload(agent, request) as upload:
        upload.send(opening, first)
        while not upload.is_answered(within=0.3):
            upload.send(drops.pop(0))
        assert upload.answer().end == BAD_PAYLOAD


def test_chunks_that_keep_coming_outlast_the_read_timeout(start):
    agent = start(read_timeout=1)
    request = task(agent)
    opening, first, *rest = request.pieces([b"".join(request.records()), *[b"\0"] * 15])
    with Upload(agent, request) as upload:
        upload.send(opening, first)
        for piece in rest:
            time.sleep(0.1)
            upload.send(piece)
        upload.end()
        assert upload.answer().end == ACCEPTED


def test_chunks_that_keep_coming_do_not_outlast_the_upload_timeout(start):
    agent = start(upload_timeout=1)
    request = task(agent)
    opening, first, *padding, _ = request.pieces([b"".join(request.records()), *[b"\0"] * 100])
    with Upload(agent, request) as upload:
        upload.send(opening, first)
        while not upload.is_answered(within=0.3):
            upload.send(padding.pop(0))
        assert upload.answer().end == BAD_PAYLOAD


def send_largest(agent, **identity):
    return deliver(agent, task(agent, "nothing", payload=LARGEST, **identity)).end


def test_a_full_budget_refuses_payloads_until_it_has_room_again(start):
    agent = start(max_payload_bytes=LIMIT, payload_budget=LIMIT)
    with unfinished(agent, task(agent, "nothing", payload=LARGEST)) as first:
        assert refusal(agent, task(agent, payload=LARGEST)) == BUSY
        assert deliver(agent, task(agent)).end == ACCEPTED
        first.end()
        assert first.answer().end == ACCEPTED
    assert eventually(lambda: send_largest(agent) == ACCEPTED)


def test_one_subject_cannot_take_the_whole_budget_or_keep_its_share_by_leaving(start):
    agent = start(max_payload_bytes=LIMIT, payload_budget=4 * LIMIT)
    other = [credential("other", ROOT_SEED, STRANGER_SEED, {"read"}, 0, None)]
    with unfinished(agent, task(agent, payload=LARGEST)):
        assert send_largest(agent) == BUSY
        assert send_largest(agent, chain=other, seed=STRANGER_SEED) == ACCEPTED
    assert eventually(lambda: send_largest(agent) == ACCEPTED)


def test_a_credential_that_expires_during_the_upload_is_refused(agent):
    not_after = int(time.time()) + 2
    request = task(agent, chain=[root(), leaf(not_after=not_after)], payload=b"hello")
    with unfinished(agent, request) as upload:
        time.sleep(max(0, not_after + 1.1 - time.time()))
        upload.end()
        assert upload.answer().end == Denied(403, "CREDENTIAL_EXPIRED", "admission")
    assert agent.runs(request) == []
