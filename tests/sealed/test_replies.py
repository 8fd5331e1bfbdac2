"""When the callee speaks, what a handler's results become, and what a caller's leaving does."""

import hashlib
import os

import pytest
from chains import CHAINS
from delivery import (
    ACCEPTED,
    BAD_PAYLOAD,
    HANDLER_FAILED,
    NOT_PERMITTED,
    Denied,
    Upload,
    begin,
    deliver,
    task,
)
from independent.records import KIB, MIB


@pytest.mark.parametrize(
    ("arguments", "end"),
    [
        ({}, ACCEPTED),
        ({"capability": "write"}, NOT_PERMITTED),
        ({"chain": CHAINS["expired"]}, Denied(403, "CREDENTIAL_EXPIRED", "authentication")),
    ],
)
def test_nothing_is_sent_or_run_until_the_body_has_ended(agent, arguments, end):
    request = task(agent, payload=b"hello", **arguments)
    with Upload(agent, request) as upload:
        upload.send(request.to_bytes())
        assert not upload.is_answered()
        assert agent.runs(request) == []
        upload.end()
        assert upload.answer().end == end


def test_a_byte_that_comes_well_after_the_final_chunk_still_stops_the_task(agent):
    request = task(agent)
    with Upload(agent, request) as upload:
        upload.send(request.to_bytes())
        assert not upload.is_answered()
        upload.send(b"\0")
        upload.end()
        assert upload.answer().end == BAD_PAYLOAD
    assert agent.runs(request) == []


def test_a_refused_body_is_drained_only_as_far_as_the_limit(start):
    agent = start(max_payload_bytes=64 * KIB, read_timeout=300)
    request = task(agent, capability="write")
    with Upload(agent, request) as upload:
        upload.send(request.to_bytes().ljust(65 * KIB + MIB + 1, b"\0"))
        assert upload.answer().end == NOT_PERMITTED


def test_a_refused_body_is_drained_only_until_the_timeout(start):
    agent = start(read_timeout=1)
    request = task(agent, capability="write")
    with Upload(agent, request) as upload:
        upload.send(*request.pieces()[:-1])
        assert upload.answer().end == NOT_PERMITTED


def test_the_headers_do_not_wait_for_the_handler(agent):
    request = task(agent, "wait")
    with begin(agent, request) as upload:
        reply = upload.stream()
        agent.release(request)
        # Headers that had waited would have come with the first padding.
        assert b"done" in next(reply.plaintexts())


@pytest.mark.parametrize("size", [None, 0, 1, 16_384, 3 * MIB])
def test_a_payload_arrives_whole_and_its_echo_is_one_item(agent, size):
    payload = None if size is None else os.urandom(size)
    request = task(agent, payload=payload)
    assert deliver(agent, request).items == [payload or b""]
    [run] = agent.runs(request)
    assert run["sealed"] is True
    assert run["payload_sha256"] == (None if size is None else hashlib.sha256(payload).hexdigest())


@pytest.mark.parametrize(
    ("behaviour", "items", "end"),
    [
        ("nothing", [], ACCEPTED),
        ("readable", [], ACCEPTED),
        ("text", ["caf\xe9".encode()], ACCEPTED),
        ("items", [b"one", b"", b"three"], ACCEPTED),
        ("deny", [], Denied(402, "UNPAID", "handler")),
        ("fail", [], HANDLER_FAILED),
        ("fail-midway", [b"hello"], HANDLER_FAILED),
    ],
)
def test_what_a_handler_does_becomes_items_and_a_verdict(agent, behaviour, items, end):
    answer = deliver(agent, task(agent, behaviour, payload=b"hello"))
    assert (answer.items, answer.end) == (items, end)


def test_an_acceptance_has_the_base_body(agent):
    request = task(agent, "readable", parent_record_hash="ab" * 32)
    body = deliver(agent, request).body
    assert body["granted_capability"] == "read"
    assert body["readable_data"] == {"note": "hello"}
    assert body["record"]["record_id"] == request.record_id
    assert body["record"]["parent_record_hash"] == "ab" * 32


def test_an_item_goes_out_before_the_next_is_made(agent):
    request = task(agent, "wait-midway")
    with begin(agent, request) as upload:
        items = iter(upload.stream())
        assert next(items) == b"first"
        agent.release(request)
        assert list(items) == [b"second"]


def test_a_silent_handler_is_covered_by_padding(agent):
    request = task(agent, "wait")
    with begin(agent, request) as upload:
        assert set(next(upload.stream().plaintexts())) == {0}
    agent.release(request)


def test_a_caller_that_stops_reading_holds_the_handler_back_and_then_counts_as_gone(start):
    agent = start(write_timeout=1)
    request = task(agent, "endless", payload=bytes(64 * KIB))
    with begin(agent, request):
        assert agent.await_event("closed", request)["bytes_made"] < 32 * MIB


def test_a_stream_is_closed_when_its_caller_leaves(start):
    agent = start(write_timeout=300)
    request = task(agent, "endless", payload=b"more")
    with begin(agent, request) as upload:
        assert next(iter(upload.stream())) == b"more"
        assert agent.events("closed", record_id=request.record_id) == []
    assert agent.await_event("closed", request)


def test_any_other_handler_runs_to_its_end_when_its_caller_leaves(agent):
    request = task(agent, "wait")
    with begin(agent, request):
        agent.await_event("ran", request)
    # A whole call in between gives the callee time to notice.
    assert deliver(agent, task(agent)).end == ACCEPTED
    agent.release(request)
    assert agent.await_event("finished", request)
