"""Sealed calls at the callee: how a handler and its stream run, and when they end."""

import asyncio
import contextvars
import gc
import io
import sys
import threading
from contextlib import suppress
from functools import partial

import pytest
from handlers import CANARY, EITHER_STREAM, HANDLER_FAILED, client_of, read_all
from servers import Denial, eventually, outcome_of, verdict

from ca2a_response.callee import Sealed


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
    async def count(send, event):
        await send(event)
        if event.get("more_body"):
            writes.release()

    def handle(task):
        # The reply's nonce, then padding.
        assert all(writes.acquire(timeout=120) for _ in range(2))
        return Sealed("late")

    writes = threading.Semaphore(0)
    with client_of(handle, sending_through(count)) as client:
        assert client.send_sealed_task("read", timeout=120).items == [b"late"]


def sending_through(intercept):
    """For `around`: the callee's `send` becomes `intercept(send, event)`."""

    def around(app):
        async def intercepted(scope, receive, send):
            await app(scope, receive, partial(intercept, send) if scope["type"] == "http" else send)

        return intercepted

    return around


def test_each_item_is_written_before_the_next_is_made():
    async def count(send, event):
        await send(event)
        writes.append(event)

    async def items():
        for number in range(100):
            before = len(writes)
            yield str(number)
            assert len(writes) > before

    writes = []
    with client_of(lambda task: Sealed(items()), sending_through(count)) as client:
        assert len(client.send_sealed_task("read").items) == 100


def test_a_stream_that_never_waits_lets_other_tasks_run():
    async def send_all_at_the_end(send, event):
        held.append(event)
        if event["type"] == "http.response.body" and not event.get("more_body"):
            while held:
                await send(held.pop(0))

    async def items():
        for _ in range(3):
            other = asyncio.create_task(asyncio.sleep(0))
            for _ in range(10_000):
                if not other.done():
                    yield b""
            assert other.done()

    held = []
    with client_of(lambda task: Sealed(items()), sending_through(send_all_at_the_end)) as client:
        assert verdict(client.send_sealed_task("read", timeout=120)) == "accepted"


def test_a_stream_that_cancels_its_own_write_is_lost():
    async def cancel_once(send, event):
        if victims:
            victims.pop().cancel()
            await asyncio.sleep(0)
        await send(event)

    async def items():
        yield "first"
        victims.append(asyncio.current_task())
        yield "second"

    victims = []
    with client_of(lambda task: Sealed(items()), sending_through(cancel_once)) as client:
        assert read_all(client) == ([b"first"], "lost")


def test_a_stream_that_is_refused_may_clean_up():
    async def items():
        try:
            yield 3
        finally:
            await asyncio.sleep(0.01)
            closed.set()

    closed = threading.Event()
    with client_of(lambda task: Sealed(items())) as client:
        assert read_all(client) == ([], HANDLER_FAILED)
        eventually(closed.is_set)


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


def test_a_payload_is_freed_when_its_call_ends(no_collections):
    def handle(task):
        payloads.append(task.payload)
        return Sealed("done")

    payloads = []
    with client_of(handle) as client:
        client.send_sealed_task("read", CANARY)
        payloads.append(CANARY.encode())
        eventually(lambda: sys.getrefcount(payloads[0]) == sys.getrefcount(payloads[1]))


def test_a_stream_that_swallows_its_cancellation_writes_no_more():
    def around(app):
        async def cancellable(scope, receive, send):
            requests.append(asyncio.create_task(app(scope, receive, send)))
            await asyncio.wait([requests[-1]])
            if requests[-1].cancelled():
                await closed.wait()

        return cancellable

    async def items():
        try:
            yield "first"
            requests[-1].cancel()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            yield "late"
        finally:
            closed.set()

    requests, closed = [], asyncio.Event()
    with client_of(lambda task: Sealed(items()), around) as client:
        assert read_all(client) == ([b"first"], "lost")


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
