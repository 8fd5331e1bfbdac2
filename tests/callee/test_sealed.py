"""Sealed calls at the callee: what a handler may return."""

import asyncio
import io
import logging
import threading

import pytest
from handlers import CANARY, EITHER_STREAM, HANDLER_FAILED, client_of, read_all
from servers import Denial, call, callee, eventually, outcome_of, serving, verdict

from ca2a_response.callee import InvalidConfiguration, Readable, ReadableDenial, Sealed


@pytest.mark.parametrize(
    ("result", "items"),
    [
        (b"\xff\x00", [b"\xff\x00"]),
        (b"", [b""]),
        (bytearray(b"ab"), [b"ab"]),
        (memoryview(b"ab"), [b"ab"]),
        ("é", ["é".encode()]),
        ([], []),
        (["a", b"", b"b"], [b"a", b"", b"b"]),
        (io.BytesIO(b"a\nb"), [b"a\n", b"b"]),
    ],
)
def test_each_kind_of_result(result, items):
    with client_of(lambda task: Sealed(result)) as client:
        assert client.send_sealed_task("read").items == items


def test_the_other_results_keep_their_meaning():
    def handle(task):
        if task.payload == b"deny":
            raise ReadableDenial(402, "PAY", "pay first", {"price": 3})
        return Readable(task.sealed) if task.payload else None

    with client_of(handle) as client:
        assert client.send_sealed_task("read").items == []
        assert client.send_sealed_task("read", b"x").body["readable_data"] is True
        assert client.send_task("read", b"x").body["readable_data"] is False
        denial = outcome_of(client.send_sealed_task, "read", b"deny")
    assert (denial.status, denial.stage, denial.detail) == (402, "handler", {"price": 3})


@pytest.mark.parametrize("result", [{"key": CANARY}, 1.5, None])
def test_sealed_refuses_what_is_not_output(result):
    with pytest.raises(TypeError, match=r"Sealed\.json"):
        Sealed(result)


def test_sealed_hides_its_result_and_takes_only_real_json():
    assert CANARY not in repr(Sealed(CANARY))
    with pytest.raises(ValueError, match="not JSON compliant"):
        Sealed.json([float("nan")])


@EITHER_STREAM
def test_a_stream_may_reuse_its_buffer(kind):
    def items():
        buffer = bytearray(1)
        for buffer[0] in b"abc":
            yield buffer

    with client_of(lambda task: Sealed(kind(items()))) as client:
        assert read_all(client) == ([b"a", b"b", b"c"], "accepted")


@EITHER_STREAM
@pytest.mark.parametrize("error", [KeyError, SystemExit, asyncio.CancelledError])
def test_a_failure_midway_is_a_denial_after_the_items(kind, error, caplog):
    def fails_midway(task):
        yield task.payload
        raise error(task.payload)

    caplog.set_level(logging.DEBUG)
    with client_of(lambda task: Sealed(kind(fails_midway(task)))) as client:
        assert read_all(client, CANARY) == ([CANARY.encode()], HANDLER_FAILED)
    assert error.__name__ in caplog.text
    assert "in fails_midway" in caplog.text
    assert CANARY not in caplog.text


@EITHER_STREAM
def test_a_stream_may_deny_midway(kind):
    def items():
        yield "a"
        raise ReadableDenial(429, "QUOTA", "no more")

    with client_of(lambda task: Sealed(kind(items()))) as client:
        assert read_all(client) == ([b"a"], Denial("QUOTA", "handler", "unknown"))


@EITHER_STREAM
@pytest.mark.parametrize("bad", [3, None, [CANARY], CANARY + "\ud800"], ids=type)
def test_a_bad_item_fails_and_closes_the_stream(kind, bad, caplog):
    def items():
        try:
            yield from ("a", bad, "b")
        finally:
            closed.set()

    closed, stream = threading.Event(), kind(items())
    with client_of(lambda task: Sealed(stream)) as client:
        assert read_all(client) == ([b"a"], HANDLER_FAILED)
        eventually(closed.is_set)
    assert CANARY not in caplog.text


def test_sealed_output_is_never_released_to_a_base_call():
    result = io.BytesIO(CANARY.encode())
    with serving(callee(lambda task: Sealed(result), sealed="allow")) as url:
        denial = call(url)
    assert verdict(denial) == HANDLER_FAILED
    assert CANARY.encode() not in denial.body_bytes
    assert result.closed


def test_off_and_require():
    with client_of(lambda task: None, sealed="off") as client:
        assert outcome_of(client.send_sealed_task, "read").reason == "profile_not_offered"
    with client_of(lambda task: None, sealed="require") as client:
        assert verdict(client.send_sealed_task("read")) == "accepted"
        refusal = verdict(outcome_of(client.send_task, "read"))
    assert refusal == Denial("SEALED_CALL_REQUIRED", "admission", "not_started")


def test_the_largest_payload():
    with client_of(lambda task: Sealed(task.payload), max_payload_bytes=3) as client:
        assert client.send_sealed_task("read", "abc").text() == "abc"
        assert outcome_of(client.send_sealed_task, "read", "abcd").reason == "too_large"


@pytest.mark.parametrize(
    "settings",
    [
        {"sealed": True},
        {"sealed": "yes"},
        {"max_payload_bytes": -1},
        {"max_payload_bytes": 1 << 32},
        {"payload_budget": "much"},
        {"upload_timeout": 0},
        {"write_timeout": float("nan")},
    ],
    ids=str,
)
def test_a_bad_setting(settings):
    with pytest.raises(InvalidConfiguration, match=r"sealed|payload|timeout"):
        callee(**settings)
