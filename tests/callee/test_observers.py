"""What the operator is told: a record of each delivery, the errors, and likely mistakes."""

import asyncio
import dataclasses
import logging
import os

import pytest
from chains import CHAINS, HOLDER_SEED, public_key
from servers import (
    IDENTITY,
    TASK,
    Captured,
    appraise,
    call,
    callee,
    eventually,
    outcome_of,
    post,
    request,
    serving,
)

from ca2a_response import ChannelKey, Client, Identity, SigningKey, Trust
from ca2a_response.callee import MemoryStore, Readable, ReadableDenial, Sealed, UnusableResult

CANARY = "canary-91c4"
SUBJECT = public_key(HOLDER_SEED)


def ends(records):
    return [(record.outcome, record.stage, record.code) for record in records]


@pytest.mark.parametrize("method", ["send_task", "send_sealed_task"])
def test_each_delivery_has_one_record_and_none_holds_its_content(method):
    def handle(task):
        if task.record_id == "deny":
            raise ReadableDenial(402, "PAY", CANARY)
        return Readable(CANARY)

    records = []
    with serving(callee(handle, sealed="allow", on_outcome=records.append)) as url:
        send = getattr(Client(url, IDENTITY, trust=Trust.unattested()), method)
        replies = [
            outcome_of(send, capability, CANARY.encode(), record_id=name)
            for capability, name in [("read", "ok"), ("read", "deny"), ("write", "scope")]
        ]
        assert ends(records) == [
            ("accepted", None, None),
            ("denied", "handler", "PAY"),
            ("denied", "admission", "SCOPE_NOT_PERMITTED"),
        ]
    assert [(r.subject, r.capability, r.record_id) for r in records] == [
        (SUBJECT, "read", "ok"),
        (SUBJECT, "read", "deny"),
        (SUBJECT, "write", "scope"),
    ]
    assert [r.request_sha256 for r in records] == [reply.request_sha256 for reply in replies]
    assert all(record.duration > 0 for record in records)
    assert CANARY not in str([dataclasses.astuple(record) for record in records])


def test_a_record_has_nothing_of_a_request_that_did_not_verify():
    records = []
    forger = Identity(CHAINS["untrusted_root"], SigningKey.from_bytes(HOLDER_SEED))
    with serving(callee(on_outcome=records.append)) as url:
        outcome_of(Client(url, forger, trust=Trust.unattested()).send_task, CANARY)
        post(url, TASK, CANARY.encode())
        request(url, "GET", f"/{CANARY}")
    assert ends(records) == [
        ("denied", "authentication", "UNTRUSTED_DELEGATION_ROOT"),
        ("unauthenticated", None, "BAD_REQUEST"),
    ]
    assert {(r.subject, r.capability, r.record_id) for r in records} == {(None, None, None)}


def test_a_resend_is_told_from_the_task_that_ran():
    records = []
    with serving(callee(on_outcome=records.append)) as url:
        captured = Captured(appraise(url))
        assert captured.send(url) == captured.send(url)
        captured.send_in_fresh_envelope(url)
    assert ends(records) == [
        ("accepted", None, None),
        ("accepted", "duplicate", None),
        ("denied", "duplicate", "REQUEST_REPLAYED"),
    ]


def test_a_stream_that_its_caller_left_is_lost():
    async def items():
        yield b"first"
        await asyncio.Event().wait()

    records = []
    with serving(callee(lambda _: Sealed(items()), sealed="allow", on_outcome=records.append)) as u:
        with Client(u, IDENTITY, trust=Trust.unattested()).stream_sealed_task("read") as stream:
            next(stream)
        assert ends(eventually(lambda: records)) == [("lost", "handler", None)]


def test_on_error_gets_the_error_in_place_of_the_log(caplog):
    errors, failure = [], KeyError(CANARY)

    def handle(task):
        raise failure

    async def on_error(error):
        errors.append(error)

    with serving(callee(handle, on_error=on_error)) as url:
        assert CANARY not in str(call(url).body)
        assert eventually(lambda: errors) == [failure]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_an_observer_that_fails_or_hangs_changes_no_outcome(caplog):
    async def hang(record):
        await asyncio.Event().wait()

    for observer in hang, lambda record: 1 / 0:
        with serving(callee(on_outcome=observer)) as url:
            assert call(url).outcome == "accepted"
    assert "'on_outcome' step failed with ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (Readable({"x": [0.5]}), "$.x[0]"),
        (Readable({"x": b""}), "$.x"),
        (Readable("a" * 1_100_000), "1,048,576"),
        (Readable("a" * 1_048_000), "1,048,576"),
        (ReadableDenial(403, "NO", "no", {"y": 0.5}), "$.y"),
        (ReadableDenial(200, "NO", "no"), "400 to 599"),
    ],
    ids=["float", "bytes", "large", "nearly", "detail", "status"],
)
def test_a_result_that_fits_no_reply_is_logged_with_its_cause(result, cause, caplog):
    def handle(task):
        if isinstance(result, Exception):
            raise result
        return result

    errors = []
    for on_error in None, errors.append:
        with serving(callee(handle, on_error=on_error)) as url:
            denial = call(url)
        assert (denial.code, cause in str(denial.body)) == ("HANDLER_FAILED", False)
    assert caplog.text.count(cause) == 1
    assert [(type(error), cause in str(error)) for error in errors] == [(UnusableResult, True)]


def test_the_log_has_no_key_of_a_private_result(caplog):
    results = iter([Readable({CANARY: 0.5}), Readable({CANARY: b""})])
    with serving(callee(lambda task: next(results), sealed="allow")) as url:
        for _ in range(2):
            outcome_of(Client(url, IDENTITY, trust=Trust.unattested()).send_sealed_task, "read")
    assert ("a float" in caplog.text, caplog.text.count("step failed")) == (True, 2)
    assert CANARY not in caplog.text


def test_a_refusal_for_scope_says_who_refused():
    with serving(callee()) as url:
        assert "policy" in call(url, capability="write").message
        assert "chain" in call(url, capability="delete").message


@pytest.mark.parametrize("shared", ["nothing", "the key", "the key and the secret"])
@pytest.mark.parametrize("method", ["send_task", "send_sealed_task"])
def test_two_workers_on_the_memory_store_are_explained_once(method, shared, caplog):
    key = {} if shared == "nothing" else {"channel_key": ChannelKey.generate()}
    secret = {"challenge_secret": bytes(32)} if "secret" in shared else {}
    workers = [callee(sealed="allow", store=MemoryStore(), **key, **secret) for _ in range(2)]

    async def balance(scope, receive, send):
        await workers[scope.get("method") == "POST"](scope, receive, send)

    with serving(balance) as url:
        send = getattr(Client(url, IDENTITY, trust=Trust.unattested()), method)
        assert "accepted" not in [outcome_of(send, "read").outcome for _ in range(3)]
    assert caplog.text.count("the memory store serves exactly one worker") == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_callee_that_was_made_before_a_fork_says_so(caplog):
    app = callee()
    if (child := os.fork()) == 0:
        try:
            with serving(app) as url:
                assert [call(url).outcome for _ in range(2)] == ["not_sent"] * 2
            os._exit(0 if caplog.text.count("Do not preload") == 1 else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("has_prefix", [True, False], ids=["uvicorn", "hypercorn"])
def test_a_root_path_that_begins_like_our_own_paths(has_prefix):
    app = callee(sealed="allow")

    async def server(scope, receive, send):
        path = ("/ca2a" if has_prefix else "") + scope.get("path", "")
        await app(scope | {"root_path": "/ca2a", "path": path}, receive, send)

    with serving(server) as url:
        client = Client(url, IDENTITY, trust=Trust.unattested())
        assert client.send_task("read").outcome == client.send_sealed_task("read").outcome


@pytest.mark.parametrize("method", ["send_task", "send_legacy_task", "send_sealed_task"])
def test_headers_for_one_call(method):
    app, seen = callee(sealed="allow", legacy=True), []

    async def spy(scope, receive, send):
        seen.extend(value for name, value in scope.get("headers", ()) if name.startswith(b"x-"))
        await app(scope, receive, send)

    with serving(spy) as url:
        client = Client(url, IDENTITY, trust=Trust.unattested(), headers={"X-A": "a", "X-B": "b"})
        send = getattr(client, method)
        send("read", headers={"x-b": "once"})
        first_call = seen.copy()
        send("read")
        refusal = outcome_of(send, "read", headers={"x-b": "line\nbreak"})
    assert first_call == [b"a", b"once"] * 2
    # A sealed call that follows at once needs no GET.
    requests = (1, 2) if method == "send_sealed_task" else (2,)
    assert seen[len(first_call) :] in [[b"a", b"b"] * count for count in requests]
    assert (refusal.outcome, refusal.reason) == ("not_sent", "invalid_input")
