"""The head, the chain, the challenge and the proof."""

import hashlib
import json
import time

import pytest
from chains import CHAINS, HOLDER_SEED, STRANGER_SEED, public_key
from delivery import (
    ACCEPTED,
    BAD_PROOF,
    MALFORMED,
    Denied,
    deliver,
    handshake,
    refusal,
    sealed,
    task,
)
from independent.keys import PROOF_LABEL
from independent.records import HEAD_MEMBERS, PROOF, record
from independent.signatures import sign
from servers import eventually


@pytest.mark.parametrize("member", HEAD_MEMBERS)
def test_a_head_needs_every_member(agent, member):
    request = task(agent)
    del request.head[member]
    assert refusal(agent, request) == MALFORMED


@pytest.mark.parametrize(
    "changes",
    [
        {"parts": []},
        {"callee": None},
        {"signer": None},
        {"session": None},
        {"session": "ab" * 31},
        {"session": "AB" * 32},
        {"delegation_chain": {}},
        {"delegation_chain": []},
        {"requested_capability": ""},
        {"record_id": ""},
        {"record_id": 1},
        {"parent_record_hash": 1},
        {"payload_sha256": None},
        {"parent_request_sha256": "ab"},
        {"parent_request_sha256": "AB" * 32},
        {"caller_offer": "offer"},
        {"http": None},
        {"grant": "grant"},
        {"receipt": True},
    ],
    ids=str,
)
def test_a_head_with_a_wrong_member_is_malformed(agent, changes):
    request = task(agent)
    request.head |= changes
    assert refusal(agent, request) == MALFORMED


MISSPELT = {
    "spaced": lambda text: text.replace(b":", b": ", 1),
    "unsorted": lambda text: json.dumps(
        dict(reversed(json.loads(text).items())), separators=(",", ":"), ensure_ascii=False
    ).encode(),
    "escaped": lambda text: text.replace(b'"grant"', rb'"\u0067rant"'),
    "duplicate": lambda text: text.replace(b'"grant"', b'"grant":null,"grant"'),
    "float": lambda text: text.replace(b'"depth":0', b'"depth":0.0'),
    "trailing": lambda text: text + b"\n",
    "array": lambda text: b"[%s]" % text,
    "empty": lambda text: b"",
}


@pytest.mark.parametrize("spelling", MISSPELT)
def test_a_head_must_be_a_canonical_object_even_if_its_holder_signed_it(agent, spelling):
    request = task(agent)
    request.head = MISSPELT[spelling](request.head_bytes)
    assert refusal(agent, request) == MALFORMED


@pytest.mark.parametrize(
    ("chain", "status", "code"),
    [
        ("untrusted_root", 403, "UNTRUSTED_DELEGATION_ROOT"),
        ("forged", 400, "INVALID_CREDENTIAL"),
        ("not_yet_valid", 403, "CREDENTIAL_NOT_YET_VALID"),
        ("expired", 403, "CREDENTIAL_EXPIRED"),
        ("repeated_id", 409, "CREDENTIAL_REPLAY"),
        ("too_deep", 403, "DELEGATION_DEPTH_EXCEEDED"),
        ("wrong_parent", 409, "BROKEN_DELEGATION_LINK"),
        ("escalation", 403, "SCOPE_ESCALATION"),
    ],
)
def test_a_bad_chain_gets_the_base_code_and_no_record(agent, chain, status, code):
    request = task(agent, chain=CHAINS[chain])
    assert refusal(agent, request) == Denied(status, code, "authentication")
    assert agent.claims(request) == []


def test_the_challenge_must_be_this_callees(agent, start):
    for challenge in ("made-up", handshake(start(sealed="require"))["challenge"]):
        request = task(agent, terms=handshake(agent) | {"challenge": challenge})
        assert refusal(agent, request) == BAD_PROOF


def test_the_challenge_must_be_live(start):
    agent = start(challenge_lifetime=1)
    challenge = handshake(agent)["challenge"]
    time.sleep(2.1)
    request = task(agent, terms=handshake(agent) | {"challenge": challenge})
    assert refusal(agent, request) == BAD_PROOF


def test_the_proof_must_be_the_leaf_subjects(agent):
    request = task(agent, seed=STRANGER_SEED)
    assert refusal(agent, request) == BAD_PROOF
    assert agent.claims(request) == []


@pytest.mark.parametrize("member", ["callee", "signer", "session"])
def test_a_head_for_another_party_or_session_is_refused_though_its_holder_signed_it(agent, member):
    request = task(agent)
    request.head[member] = public_key(STRANGER_SEED)
    assert refusal(agent, request) == BAD_PROOF
    assert agent.claims(request) == []


@pytest.mark.parametrize("left_out", [None, "prekey", "header", "enc"])
def test_the_session_must_cover_all_that_it_should(agent, left_out):
    request = task(agent)
    parts = [getattr(request, name) for name in ("prekey", "header", "enc") if name != left_out]
    request.head["session"] = hashlib.sha256(b"".join(parts)).hexdigest()
    assert deliver(agent, request).end == (BAD_PROOF if left_out else ACCEPTED)


@pytest.mark.parametrize("label", [b"", PROOF_LABEL[:-1], PROOF_LABEL.replace(b"v2", b"v1")])
def test_the_proof_must_have_this_versions_label(agent, label):
    request = task(agent)
    proof = record(PROOF, sign(request.holder_seed, label + request.digest))
    assert refusal(agent, request, sealed(request, request.records()[0], proof)) == BAD_PROOF


def test_a_head_may_name_a_parent_request(agent):
    request = task(agent)
    request.head["parent_request_sha256"] = "ab" * 32
    assert deliver(agent, request).end == ACCEPTED


@pytest.mark.parametrize(
    ("seed", "subject"), [(HOLDER_SEED, public_key(HOLDER_SEED)), (STRANGER_SEED, None)]
)
def test_the_record_of_an_expired_chain_names_only_a_proven_subject(start, seed, subject):
    agent = start(on_outcome="watched")
    request = task(agent, chain=CHAINS["expired"], seed=seed)
    assert refusal(agent, request) == Denied(403, "CREDENTIAL_EXPIRED", "authentication")
    [noted] = eventually(lambda: agent.events("outcome", request_sha256=request.digest.hex()))
    assert noted["subject"] == subject


@pytest.mark.parametrize(
    "changes",
    [
        {"delegation_chain": CHAINS["outlives_its_parent"]},
        {"requested_capability": "write"},
        {"parent_record_hash": "00" * 32},
        {"parent_request_sha256": "00" * 32},
        {"caller_offer": None},
        {"receipt": {"payload": None, "request": None}},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_no_member_of_the_head_can_be_swapped_under_a_proof(agent, changes):
    request = task(agent, attest_caller=True)
    _, proof = request.records()
    request.head |= changes
    assert refusal(agent, request, sealed(request, request.records()[0], proof)) == BAD_PROOF
