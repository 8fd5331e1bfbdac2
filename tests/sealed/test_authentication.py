"""The head, the chain, the challenge and the proof."""

import hashlib
import json
import time

import pytest
from chains import CHAINS, STRANGER_SEED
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
from independent.callee import HEAD_MEMBERS
from independent.caller import PROOF_LABEL
from independent.records import PROOF, record

GET = {"method": "GET", "target": "/", "headers": []}
WRONG_KIND = Denied(400, "WRONG_KIND_OF_TASK", "admission")


@pytest.mark.parametrize("member", HEAD_MEMBERS)
def test_a_head_needs_every_member(agent, member):
    request = task(agent)
    del request.head[member]
    assert refusal(agent, request) == MALFORMED


@pytest.mark.parametrize(
    "changes",
    [
        {"parts": []},
        {"session": None},
        {"session": "ab" * 31},
        {"session": "AB" * 32},
        {"delegation_chain": {}},
        {"delegation_chain": []},
        {"requested_capability": ""},
        {"record_id": ""},
        {"record_id": 1},
        {"parent_record_hash": 1},
        {"payload_sha256": "ab"},
        {"payload_sha256": "AB" * 32},
        {"caller_offer": "offer"},
        {"http": []},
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
    "escaped": lambda text: text.replace(b'"http"', rb'"\u0068ttp"'),
    "duplicate": lambda text: text.replace(b'"http"', b'"http":null,"http"'),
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
    "changes",
    [
        {"method": ""},
        {"method": "GET /"},
        {"version": "1.1"},
        {"headers": {}},
        *(
            {"target": target}
            for target in [
                *["", "a", "*", "http://a.example/", "//a.example/"],
                *["/a\\b", "/a?b\\", "/a#b", "/a b", "/\x7f", "/\xe9"],
                *["/.", "/..", "/a/./b", "/a/../b", "/a/..?b", "/%2e/", "/%2E%2e/", "/.%2e/"],
            ]
        ),
        *(
            {"headers": [header]}
            for header in [
                *[["", "a"], ["A", "a"], ["a b", "a"], [":path", "/"], ["a"], ["a", "b", "c"]],
                *[["a", "a\r"], ["a", "a\nb"], ["a", "\0"], ["a", "\u0100"], ["a", 1]],
            ]
        ),
    ],
    ids=ascii,
)
def test_an_invalid_http_member_is_malformed(agent, changes):
    request = task(agent)
    request.head["http"] = GET | changes
    assert refusal(agent, request) == MALFORMED


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"method": "M-SEARCH", "target": "/a/..b/.c//d?q=/../"},
        {"headers": [["a", "\xff\t"], ["a", ""], ["host", "a"], ["transfer_encoding", "x"]]},
    ],
    ids=ascii,
)
def test_a_valid_http_member_gets_as_far_as_a_handler_of_the_wrong_kind(agent, changes):
    request = task(agent)
    request.head["http"] = GET | changes
    assert refusal(agent, request) == WRONG_KIND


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
        request = task(agent, offer=handshake(agent) | {"challenge": challenge})
        assert refusal(agent, request) == BAD_PROOF


def test_the_challenge_must_be_live(start):
    agent = start(challenge_lifetime=1)
    request = task(agent)
    time.sleep(2.1)
    assert refusal(agent, request) == BAD_PROOF


def test_the_proof_must_be_the_leaf_subjects(agent):
    request = task(agent, seed=STRANGER_SEED)
    assert refusal(agent, request) == BAD_PROOF
    assert agent.claims(request) == []


@pytest.mark.parametrize("left_out", [None, "label", "key", "header", "enc", "head"])
def test_the_proof_must_cover_all_that_it_should(agent, left_out):
    request = task(agent)
    parts = {
        "label": PROOF_LABEL,
        "key": request.callee_key,
        "header": request.header,
        "enc": request.enc,
        "head": request.head_bytes,
    }
    label, *hashed = (b"" if name == left_out else part for name, part in parts.items())
    proof = request.holder.sign(label + hashlib.sha256(b"".join(hashed)).digest())
    body = sealed(request, request.records()[0], record(PROOF, proof))
    assert deliver(agent, request, body).end == (BAD_PROOF if left_out else ACCEPTED)


@pytest.mark.parametrize(
    "changes",
    [
        {"delegation_chain": CHAINS["outlives_its_parent"]},
        {"session": "00" * 32},
        {"requested_capability": "write"},
        {"parent_record_hash": "00" * 32},
        {"payload_sha256": hashlib.sha256(b"").hexdigest()},
        {"caller_offer": None},
        {"http": GET},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_no_member_of_the_head_can_be_swapped_under_a_proof(agent, changes):
    request = task(agent, attest_caller=True)
    _, proof = request.records()
    request.head |= changes
    assert refusal(agent, request, sealed(request, request.records()[0], proof)) == BAD_PROOF
