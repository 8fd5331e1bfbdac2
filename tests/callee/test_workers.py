"""Two worker processes and a real Redis: whatever fails, no task runs twice."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from servers import (
    Captured,
    Denial,
    RedisServer,
    Worker,
    appraise,
    call,
    eventually,
    request,
    verdict,
)

DUPLICATE = Denial("REQUEST_REPLAYED", stage="duplicate", execution="unknown")
STALE = Denial("HOLDER_PROOF_INVALID", stage="authentication", execution="unknown")
UNAVAILABLE = Denial("REPLAY_STORE_UNAVAILABLE", stage=None, execution="unknown")


@pytest.fixture
def workers(redis_server):
    pair = Worker(redis_server), Worker(redis_server)
    yield pair
    for worker in pair:
        worker.kill()


@contextmanager
def mid_task(worker):
    """Yield a request whose handler is running, and the future of its reply."""
    captured = Captured(appraise(worker.url), record_id="once", payload=b"wait")
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(captured.send, worker.url)
        eventually(worker.runs)
        try:
            yield captured, reply
        finally:
            worker.runs_file.with_suffix(".go").touch()


def test_each_of_a_thousand_requests_runs_once_though_delivered_four_ways_at_once(workers):
    peer, together = appraise(workers[0].url), threading.Barrier(4)

    def at_once(deliver, url):
        together.wait()
        return deliver(url)

    with ThreadPoolExecutor(4) as threads:
        for n in range(1000):
            captured = Captured(peer, record_id=str(n))
            ways = captured.send, captured.send, captured.send_in_fresh_envelope, captured.send_bare
            urls = [workers[(n + way) % 2].url for way in range(4)]
            first, second, rewrapped, (_, bare) = threads.map(at_once, ways, urls)

            # Of two identical deliveries, one may give up waiting for the other's reply.
            assert first == second or {first[0], second[0]} == {200, 409}
            bare_verdict = "accepted" if bare.get("accepted") else bare["error"]["code"]
            verdicts = [verdict(captured.outcome(min(first, second))), verdict(rewrapped)]
            verdicts.append(DUPLICATE if bare_verdict == DUPLICATE.code else bare_verdict)
            assert verdicts.count("accepted") == 1, verdicts
            assert verdicts.count(DUPLICATE) == 2, verdicts

    assert sorted(workers[0].runs(), key=int) == [str(n) for n in range(1000)]


def test_a_resend_to_another_worker_gets_the_first_reply(workers):
    captured = Captured(appraise(workers[0].url), record_id="once")
    first, second = (captured.send(worker.url) for worker in workers)
    assert first == second
    assert verdict(captured.outcome(second)) == "accepted"
    assert workers[0].runs() == ["once"]


def test_a_task_whose_worker_was_killed_is_not_run_again(workers):
    with mid_task(workers[0]) as (captured, reply):
        workers[0].kill()
        assert isinstance(reply.exception(), ConnectionError)
        assert verdict(captured.outcome(captured.send(workers[1].url))) == DUPLICATE
        assert verdict(captured.send_in_fresh_envelope(workers[1].url)) == DUPLICATE
    assert workers[1].runs() == ["once"]


def test_a_stopped_store_runs_nothing_and_holds_back_no_reply(workers, redis_server):
    with mid_task(workers[0]) as (captured, reply):
        unsent = Captured(captured.peer, record_id="never")
        redis_server.kill()
        assert verdict(captured.send_in_fresh_envelope(workers[1].url)) == UNAVAILABLE
        assert verdict(unsent.outcome(unsent.send(workers[1].url))) == UNAVAILABLE
        assert call(workers[1].url).reason == "handshake_failed"
    assert verdict(captured.outcome(reply.result())) == "accepted"
    assert workers[0].runs() == ["once"]


def restart(server):
    server.kill()
    server.start()


def fail_over_and_back(server):
    """Make the server a replica and promote it again, then drop writes as a failover can."""
    other = RedisServer(server.directory)
    server.client.replicaof("127.0.0.1", other.port)
    server.client.replicaof("NO", "ONE")
    records = "ca2a-response:v1:{default}:records"
    server.client.hdel(records, *(f for f in server.client.hkeys(records) if b"record:" in f))


LOSSES = {
    "restarted empty": (None, restart),
    "restarted from an earlier snapshot": (lambda server: server.client.save(), restart),
    "flushed": (None, lambda server: server.client.flushall()),
    "failed over": (None, fail_over_and_back),
    "records evicted": (None, lambda s: s.client.delete("ca2a-response:v1:{default}:records")),
    "index evicted": (None, lambda s: s.client.delete("ca2a-response:v1:{default}:expiries")),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_store_that_lost_records_refuses_older_challenges(workers, redis_server, loss):
    before, lose = LOSSES[loss]
    captured = Captured(appraise(workers[0].url), record_id="once")
    if before:
        before(redis_server)
    assert captured.send(workers[0].url)[0] == 200

    lose(redis_server)
    for worker in workers:
        # A handshake first, so that the store has an epoch again and the worker a connection.
        path = "/.well-known/ca2a/channel?nonce=n"
        eventually(lambda url=worker.url, path=path: request(url, "GET", path)[0] == 200)
        assert verdict(captured.send_in_fresh_envelope(worker.url)) == STALE
    assert verdict(captured.outcome(captured.send(workers[1].url))) == STALE
    assert verdict(call(workers[1].url, record_id="control")) == "accepted"
    assert workers[0].runs() == ["once", "control"]
