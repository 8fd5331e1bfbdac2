"""More tasks than a callee can run: who waits, who is refused, and what never starts."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from chains import ROOT_SEED
from servers import (
    IDENTITY,
    TASK,
    Captured,
    Denial,
    appraise,
    callee,
    eventually,
    outcome_of,
    serving,
    verdict,
)

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import InvalidConfiguration, Sealed
from ca2a_response.callee._turns import Turns

BUSY = Denial("CALLEE_BUSY", "admission", "not_started")
EITHER_PROFILE = pytest.mark.parametrize("method", ["send_task", "send_sealed_task"])


def stranger(**window):
    key = SigningKey.generate()
    root = SigningKey.from_bytes(ROOT_SEED)
    return Identity(Chain.issue(root, key.public_key, ["read"], **window), key)


class Agent:
    """Each task is named by its record ID, and runs until it is let go."""

    def __init__(self, **settings):
        self.started, self.records = [], []
        self.let_go = threading.Semaphore(0)
        self.app = callee(self.handle, sealed="allow", on_outcome=self.records.append, **settings)

    def handle(self, task):
        self.started.append(task.record_id)
        assert self.let_go.acquire(timeout=120)

    def send(self, name, identity=IDENTITY, method="send_task", **options):
        """Returns once the task has started, is waiting, or was refused."""

        def seen():
            return len(self.started) + len(self.app._host.turns._wakers) + len(self.records)

        before, send = seen(), getattr(Client(self.url, identity, trust=Trust.unattested()), method)
        future = self.pool.submit(outcome_of, send, "read", record_id=name, timeout=120, **options)
        eventually(lambda: seen() > before)
        return future


@contextmanager
def running(**settings):
    agent = Agent(**settings)
    with serving(agent.app) as agent.url, ThreadPoolExecutor(100) as agent.pool:
        try:
            yield agent
        finally:
            agent.let_go.release(1000)


@EITHER_PROFILE
def test_a_flood_does_not_keep_another_subject_waiting(method):
    with running(max_concurrent_tasks=2) as agent:
        calls = [agent.send(f"flood-{n}", method=method) for n in range(6)]
        calls.append(agent.send("bystander", stranger(), method))
        assert agent.started == ["flood-0", "flood-1"]
        agent.let_go.release()
        assert eventually(lambda: agent.started[2:]) == ["bystander"]
        agent.let_go.release(6)
        assert [verdict(call.result()) for call in calls] == ["accepted"] * 7


def test_a_sync_handler_has_forty_turns_and_the_rest_of_a_burst_waits():
    with running() as agent:
        calls = [agent.send(str(n)) for n in range(45)]
        assert len(agent.started) == 40
        agent.let_go.release(45)
        assert {verdict(call.result()) for call in calls} == {"accepted"}


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda task: f(task)], ids=["is", "gives"])
def test_a_handler_that_needs_no_thread_has_no_limit_by_default(wrap):
    everyone = asyncio.Barrier(60)

    async def handle(task):
        await everyone.wait()

    with serving(callee(wrap(handle))) as url, ThreadPoolExecutor(60) as pool:
        client = Client(url, IDENTITY, trust=Trust.unattested())
        replies = pool.map(lambda _: client.send_task("read", timeout=120), range(60))
        assert {reply.outcome for reply in replies} == {"accepted"}


@EITHER_PROFILE
def test_a_task_that_cannot_start_in_time_never_starts(method):
    with running(max_concurrent_tasks=1, queue_timeout=0.2) as agent:
        first = agent.send("first", method=method)
        assert verdict(agent.send("late", method=method).result()) == BUSY
        agent.let_go.release(2)
        assert verdict(first.result()) == verdict(agent.send("next").result()) == "accepted"
        assert agent.started == ["first", "next"]


@EITHER_PROFILE
def test_a_task_whose_caller_left_never_starts(method):
    with running(max_concurrent_tasks=1) as agent:
        agent.send("first")
        send = getattr(Client(agent.url, IDENTITY, trust=Trust.unattested()), method)
        assert verdict(outcome_of(send, "read", timeout=2)) == "lost"
        [record] = eventually(lambda: agent.records)
        assert (record.code, record.stage) == ("CALLEE_BUSY", "admission")
        agent.let_go.release(2)
        assert verdict(agent.send("next").result()) == "accepted"
        assert agent.started == ["first", "next"]


@pytest.mark.parametrize("payload", [b"", bytes(500_000)], ids=["small", "large"])
def test_a_caller_that_leaves_during_a_slow_policy_starts_nothing_even_by_a_resend(payload):
    asked, may_answer = threading.Event(), threading.Event()

    def policy(request):
        asked.set()
        assert may_answer.wait(120)
        return ["read"]

    with running(policy=policy) as agent:
        captured = Captured(appraise(agent.url), payload=payload)
        body = captured.pending.request_bytes
        with socket.create_connection(("127.0.0.1", urlsplit(agent.url).port)) as caller:
            head = f"POST {TASK} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
            caller.sendall(head.encode() + body)
            assert asked.wait(120)
            caller.shutdown(socket.SHUT_WR)
            assert caller.recv(1) == b""
        time.sleep(0.02)  # A task that was hardly held up does not ask after its caller.
        may_answer.set()
        assert verdict(captured.outcome(captured.send(agent.url))) == BUSY
        assert agent.started == []


@EITHER_PROFILE
def test_a_credential_that_expires_in_the_queue_starts_nothing(method):
    with running(max_concurrent_tasks=1) as agent:
        agent.send("first")
        end = int(time.time()) + 3
        late = agent.send("late", stranger(not_after=end), method)
        eventually(lambda: time.time() > end + 1)
        agent.let_go.release()
        assert verdict(late.result()) == ("CREDENTIAL_EXPIRED", "admission", "not_started")
        assert agent.started == ["first"]


def test_held_base_tasks_take_bounded_memory_and_leave_room_for_others():
    payload = bytes(700_000)
    with running(payload_budget=4 << 20) as agent:
        held = [agent.send("held", payload=payload)]
        assert verdict(agent.send("excess", payload=payload).result()) == BUSY
        held.append(agent.send("bystander", stranger(), payload=payload))
        agent.let_go.release(3)
        assert [verdict(call.result()) for call in held] == ["accepted"] * 2
        assert verdict(agent.send("later", payload=payload).result()) == "accepted"


def test_a_thread_keeps_its_turn_when_the_server_cancels_its_request():
    agent, requests = Agent(max_concurrent_tasks=1, queue_timeout=0.2), []

    async def cancelling(scope, receive, send):
        task = asyncio.current_task()
        requests.append(lambda: task.get_loop().call_soon_threadsafe(task.cancel))
        await agent.app(scope, receive, send)

    with serving(cancelling) as agent.url, ThreadPoolExecutor() as agent.pool:
        first = agent.send("first")
        requests[-1]()
        assert verdict(first.result()) != "accepted"
        refused = verdict(agent.send("second").result())
        agent.let_go.release(2)
        assert refused == BUSY
        eventually(lambda: verdict(agent.send("third").result()) == "accepted")


def test_a_slow_reader_of_a_finished_result_holds_no_turn():
    app = callee(lambda _: Sealed([bytes(1 << 20)] * 50), sealed="allow", max_concurrent_tasks=1)
    with serving(app) as url:
        client = Client(url, IDENTITY, trust=Trust.unattested())
        with client.stream_sealed_task("read") as slow, client.stream_sealed_task("read") as other:
            assert next(slow) == next(other)


def test_streams_that_need_a_thread_count_among_their_subjects_forty():
    app = callee(
        lambda _: Sealed(iter(lambda: bytes(1 << 16), None)), sealed="allow", queue_timeout=0.2
    )
    with serving(app) as url, ExitStack() as streams:
        client = Client(url, IDENTITY, trust=Trust.unattested())
        for _ in range(40):
            next(streams.enter_context(client.stream_sealed_task("read")))
        assert verdict(outcome_of(client.send_sealed_task, "read")) == BUSY
        other = Client(url, stranger(), trust=Trust.unattested())
        assert next(streams.enter_context(other.stream_sealed_task("read")))


def test_a_task_that_waits_for_a_thread_is_refused_before_the_default_timeout(monkeypatch):
    waits, wait = [], Turns.wait

    def spy(self, ticket, seconds, closed):
        waits.append(seconds)
        return wait(self, ticket, seconds, closed)

    monkeypatch.setattr(Turns, "wait", spy)
    with running() as agent:
        for n in range(41):
            agent.send(str(n))
        assert 0 < max(waits) <= 25


def test_busy_handlers_do_not_hold_up_the_policy():
    with running(policy=lambda request: [] if request.record_id == "no" else ["read"]) as agent:
        for n in range(40):
            agent.send(str(n))
        assert agent.send("no").result().code == "SCOPE_NOT_PERMITTED"


@pytest.mark.parametrize(
    "settings",
    [{"max_concurrent_tasks": 0}, {"max_concurrent_tasks": -1}, {"queue_timeout": 0}],
    ids=str,
)
def test_limits_that_cannot_work(settings):
    with pytest.raises(InvalidConfiguration, match=r"concurrent.tasks|queue timeout"):
        callee(**settings)
