"""What someone between the two ends can learn, or make happen."""

import base64
import itertools
import json

import pytest
from agents import CAPABILITY_CANARY
from chains import HOLDER_SEED, ROOT_SEED, credential
from delivery import (
    ACCEPTED,
    BAD_PAYLOAD,
    BAD_PROOF,
    DUPLICATE,
    UNSIGNED_400,
    begin,
    deliver,
    flipped,
    handshake,
    refusal,
    sealed,
    task,
)

PAYLOAD = b"payload-3c5f81d2"
CREDENTIAL_CANARY = "credential-6a0b47e9"


def in_small_chunks(request):
    """The opening, a chunk for each record, and the final chunk."""
    return request.pieces(request.records())


def damaged_copies(pieces):
    """The request with damage at both ends of every piece, and with its chunks misplaced."""
    whole = b"".join(pieces)
    ends = list(itertools.accumulate(map(len, pieces)))
    for at in sorted(
        {at for start, end in itertools.pairwise([0, *ends]) for at in (start, end - 1)}
    ):
        yield flipped(whole, at)
        yield whole[:at]
    for at in range(1, len(pieces)):
        yield b"".join(pieces[:at] + pieces[at + 1 :])
        yield b"".join(pieces[: at + 1] + pieces[at:])
    yield whole + b"\0"


@pytest.mark.parametrize("behaviour", ["echo", "wait"])
def test_no_copy_of_a_task_that_ran_runs_it_or_says_that_it_did_not(agent, behaviour):
    request = task(agent, behaviour, payload=PAYLOAD)
    pieces = in_small_chunks(request)
    with begin(agent, request, b"".join(pieces)) as original:
        agent.await_event("ran", request)
        copies = [b"".join(pieces), *damaged_copies(pieces)]
        answers = [deliver(agent, request, copy) for copy in copies]
        agent.release(request)
        assert original.answer().end == ACCEPTED
    assert {answer.end for answer in answers} == {UNSIGNED_400, DUPLICATE}
    assert not any(answer.items for answer in answers)
    assert len(agent.runs(request)) == 1


def test_a_damaged_copy_that_comes_first_either_changes_nothing_or_stops_the_task_for_good(agent):
    terms, seen = handshake(agent), set()
    count = len(list(damaged_copies(in_small_chunks(task(agent, terms=terms, payload=PAYLOAD)))))
    for number in range(count):
        request = task(agent, terms=terms, payload=PAYLOAD)
        pieces = in_small_chunks(request)
        first = refusal(agent, request, list(damaged_copies(pieces))[number])
        second = deliver(agent, request, b"".join(pieces)).end
        seen.add((first, second, len(agent.runs(request))))
    assert seen == {(UNSIGNED_400, ACCEPTED, 1), (BAD_PAYLOAD, DUPLICATE, 0)}


def test_a_request_rewrapped_by_one_who_knows_all_of_its_records_is_refused(agent):
    request = task(agent, payload=PAYLOAD)
    # The same head under another `enc`, whose reply the one on the path can read.
    rewrapped = task(agent)
    rewrapped.head = request.head
    body = sealed(rewrapped, *request.records())
    before = deliver(agent, rewrapped, body)
    assert deliver(agent, request).items == [PAYLOAD]
    after = deliver(agent, rewrapped, body)
    assert [(answer.end, answer.items) for answer in (before, after)] == [(BAD_PROOF, [])] * 2
    assert len(agent.runs(request)) == 1


def test_chunks_do_not_open_under_another_enc(agent):
    request, own = task(agent, payload=PAYLOAD), task(agent)
    body = b"".join(own.pieces()[:1] + request.pieces()[1:])
    assert refusal(agent, request, body) == UNSIGNED_400


def test_a_payload_cannot_be_moved_to_another_request(agent):
    request, other = (task(agent, payload=PAYLOAD) for _ in range(2))
    body = b"".join(in_small_chunks(request)[:3] + in_small_chunks(other)[3:])
    assert refusal(agent, request, body) == BAD_PAYLOAD


def spellings(secret):
    data = secret if isinstance(secret, bytes) else secret.encode()
    # Whole groups of three bytes spell the same wherever in a longer text they start a group.
    in_base64 = [base64.b64encode(data[skip : skip + 12]) for skip in range(3)]
    return [data, data.hex().encode(), str(list(data))[1:-1].encode(), *in_base64]


def test_nothing_private_reaches_the_wire_the_store_or_the_log(agent):
    scope = {CAPABILITY_CANARY, CAPABILITY_CANARY + "-refused"}
    chain = [credential(CREDENTIAL_CANARY, ROOT_SEED, HOLDER_SEED, scope, 0, None)]
    log_before, wire, private = agent.log(), b"", b""
    for behaviour, capability in itertools.product(["echo", "deny", "fail", "fail-midway"], scope):
        request = task(agent, behaviour, chain=chain, capability=capability, payload=PAYLOAD)
        for body in [request.to_bytes(), *damaged_copies(in_small_chunks(request))]:
            answer = deliver(agent, request, body)
            wire += answer.headers.as_bytes() + answer.raw
            private += b"".join(answer.items) + json.dumps(answer.body).encode()
    store, log = json.dumps(agent.store_commands()), agent.log().removeprefix(log_before)
    # The failures were logged, and the secrets were in the replies: the search has its material.
    assert "OverflowError" in log or "RangeError" in log
    for secret in (PAYLOAD, CAPABILITY_CANARY, CREDENTIAL_CANARY):
        assert spellings(secret)[0] in private
        for place in (wire, store.encode(), log.encode()):
            assert not any(spelling in place for spelling in spellings(secret))
