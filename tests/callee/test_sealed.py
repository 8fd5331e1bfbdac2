"""Sealed calls at the callee: what a handler may return, and when it is closed."""

import asyncio
import contextvars
import gc
import io
import logging
import threading
from contextlib import contextmanager

import pytest
from servers import IDENTITY, Denial, call, callee, eventually, outcome_of, serving, verdict

from ca2a_response import Client, Trust
from ca2a_response.callee import InvalidConfiguration, Readable, ReadableDenial, Sealed

CANARY = "canary-7f3a"
HANDLER_FAILED = Denial("HANDLER_FAILED", "handler", "unknown")


@contextmanager
def client_of(handler, around=lambda app: app, **settings):
    with serving(around(callee(handler, **settings))) as url:
        yield Client(url, IDENTITY, trust=Trust.unattested())


def read_all(client, payload=None):
    items = []
    with client.stream_sealed_task("read", payload) as stream:
        outcome_of(items.extend, stream)
    return items, verdict(outcome_of(lambda: stream.accepted))


async def as_async(items):
    try:
        for item in items:
            yield item
    finally:
        items.close()


EITHER_STREAM = pytest.mark.parametrize("kind", [iter, as_async], ids=["sync", "async"])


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


def test_a_sync_stream_keeps_one_thread_and_its_context_and_blocks_nobody():
    def items():
        variable.set("kept")
        thread = threading.current_thread()
        yield "first"
        assert release.wait(120)
        yield f"{variable.get()} {thread is threading.current_thread()}"

    variable, release = contextvars.ContextVar("variable"), threading.Event()
    with (
        client_of(lambda task: Sealed(task.payload or items())) as client,
        client.stream_sealed_task("read") as stream,
    ):
        assert next(stream) == b"first"
        assert client.send_sealed_task("read", "meanwhile").text() == "meanwhile"
        release.set()
        assert list(stream) == [b"kept True"]


def test_padding_goes_out_while_the_handler_is_busy():
    def around(app):
        async def counting(scope, receive, send):
            async def count(event):
                await send(event)
                if event.get("more_body"):
                    writes.release()

            await app(scope, receive, count)

        return counting

    def handle(task):
        # The reply's nonce, then padding.
        assert all(writes.acquire(timeout=120) for _ in range(2))
        return Sealed("late")

    writes = threading.Semaphore(0)
    with client_of(handle, around) as client:
        assert client.send_sealed_task("read", timeout=120).items == [b"late"]


def endless(closed):
    try:
        while True:
            yield bytes(65_536)
    finally:
        closed.set()


@EITHER_STREAM
def test_a_stream_is_closed_when_the_caller_leaves(kind):
    closed = threading.Event()
    items = kind(endless(closed))
    with client_of(lambda task: Sealed(items), write_timeout=3600) as client:
        with client.stream_sealed_task("read") as stream:
            next(stream)
        eventually(closed.is_set)


def test_a_waiting_stream_is_interrupted_and_may_clean_up():
    async def items():
        try:
            yield "first"
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            closed.set()

    closed = threading.Event()
    with client_of(lambda task: Sealed(items())) as client:
        with client.stream_sealed_task("read") as stream:
            next(stream)
        eventually(closed.is_set)


@pytest.fixture
def no_collections():
    gc.disable()
    yield
    gc.enable()


@EITHER_STREAM
def test_a_stream_that_was_left_frees_its_room(kind, no_collections):
    def handle(task):
        return Sealed(kind(endless(threading.Event())) if task.payload == b"long" else "short")

    with client_of(handle, max_payload_bytes=4, payload_budget=4) as client:
        with client.stream_sealed_task("read", "long") as stream:
            next(stream)
        eventually(lambda: verdict(outcome_of(client.send_sealed_task, "read", "x")) == "accepted")


@EITHER_STREAM
def test_a_reader_that_stalls_counts_as_gone(kind):
    closed = threading.Event()
    items = kind(endless(closed))
    with (
        client_of(lambda task: Sealed(items), write_timeout=0.2) as client,
        client.stream_sealed_task("read") as stream,
    ):
        next(stream)
        eventually(closed.is_set)
        assert outcome_of(list, stream).outcome == "lost"


class SlowHandler:
    """Waits for `release`, then returns a stream that shows whether it was closed."""

    def __init__(self):
        self.started, self.release = threading.Event(), threading.Event()
        self.result = io.BytesIO(b"nobody reads this")

    async def handle(self, task):
        if task.payload == b"quick":
            return None
        self.started.set()
        await asyncio.to_thread(self.release.wait, 120)
        return Sealed(self.result)

    def leave(self, client, payload=None):
        assert (
            outcome_of(client.send_sealed_task, "read", payload, idle_timeout=0.2).outcome == "lost"
        )
        eventually(self.started.is_set)


def test_any_other_handler_runs_to_its_end_and_keeps_its_room():
    slow, limits = SlowHandler(), {"max_payload_bytes": 1000, "payload_budget": 1000}
    with client_of(slow.handle, **limits) as client:
        slow.leave(client, bytes(1000))
        refusal = verdict(outcome_of(client.send_sealed_task, "read", "quick"))
        slow.release.set()
        assert refusal == Denial("CALLEE_BUSY", "admission", "not_started")
        eventually(lambda: slow.result.closed)
        eventually(
            lambda: verdict(outcome_of(client.send_sealed_task, "read", "quick")) == "accepted"
        )


def test_it_runs_to_its_end_even_if_the_server_cancels_the_request():
    def around(app):
        async def cancelling(scope, receive, send):
            async def watch():
                event = await receive()
                if event["type"] == "http.disconnect":
                    request.cancel()
                return event

            request = asyncio.create_task(app(scope, watch, send))
            await asyncio.wait([request])
            if request.cancelled():
                cancelled.set()

        return cancelling

    slow, cancelled = SlowHandler(), threading.Event()
    with client_of(slow.handle, around) as client:
        slow.leave(client)
        eventually(cancelled.is_set)
        slow.release.set()
        eventually(lambda: slow.result.closed)
