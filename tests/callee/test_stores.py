"""The memory store and the Redis script follow one specification."""

import asyncio
import os
import random
import time

import pytest
import redis.asyncio
from servers import Captured, appraise, callee, eventually, serving

from ca2a_response import ChannelKey
from ca2a_response.callee import InvalidConfiguration, MemoryStore, RedisStore

CAPACITY = str(64 * 512)
RECORDS = "ca2a-response:v1:{default}:records"


@pytest.fixture
def stores(redis_server):
    """Functions that run a command on the memory store, and on Redis."""
    client = redis.asyncio.from_url(redis_server.url)
    with asyncio.Runner() as runner:
        yield [
            lambda *command, store=store: runner.run(store.execute([str(w) for w in command]))
            for store in (MemoryStore(), RedisStore(client))
        ]
        runner.run(client.aclose())


def test_both_stores_give_the_same_replies(stores):
    rng, seen = random.Random(1), set()
    expires = int(time.time()) + 1000
    epochs = [execute("epoch", "seed")[1] for execute in stores]
    for step in range(600):
        record = f"id-{rng.randrange(step // 6 + 2)}"
        if rng.random() < 0.2:
            command = "keep", record, CAPACITY, "200 é" + "x" * rng.choice([0, 300, 1000])
        else:
            epoch, until = rng.choices([("e", expires), ("old", expires), ("e", 1)], [8, 1, 1])[0]
            owners = ",".join(rng.sample("abcdef", rng.randint(1, 3)))
            command = "claim", record, CAPACITY, epoch, until, rng.choice("fffg"), owners
        in_memory, on_redis = (
            execute(*(own if word == "e" else word for word in command))
            for execute, own in zip(stores, epochs, strict=True)
        )
        assert in_memory == on_redis, (step, command)
        seen.add(in_memory[0])
    assert seen == {"granted", "stale", "running", "answered", "taken", "unavailable", "done"}


def test_expired_records_give_their_room_back(stores, redis_server):
    def claim(execute, record, expires):
        epoch = execute("epoch", "seed")[1]
        return execute("claim", record, 2048, epoch, expires, "f", "a,b")[0]

    for execute in stores:
        while True:
            soon = int(execute("epoch", "e")[2]) + 2
            replies = claim(execute, f"first-{soon}", soon), claim(execute, "second", soon)
            execute("keep", f"first-{soon}", CAPACITY, "200 {}")
            if "stale" not in replies:
                break
        assert replies == ("granted", "unavailable")
        time.sleep(max(0, soon - time.time()) + 0.1)
        assert claim(execute, f"first-{soon}", soon) == "stale"
        if execute is stores[1]:
            assert set(redis_server.client.hkeys(RECORDS)) == {b"epoch", b"history", b"latest_time"}
        assert claim(execute, "second", soon + 1000) == "granted"


def test_a_period_keeps_the_first_value_proposed_until_its_time_is_over(stores, redis_server):
    for execute in stores:
        assert execute("periods")[2:] == []
    assert redis_server.client.keys() == []

    for execute in stores:
        word, epoch, now, ends, value = execute("terms", "seed", "first", 300, 60)
        assert (word, int(ends) - int(now), value) == ("terms", 300, "first")
        assert execute("terms", "other seed", "second", 300, 60)[3:] == [ends, "first"]
        assert execute("epoch", "other seed")[1] == epoch
        assert execute("periods")[2:] == [ends, "first"]
    [key] = redis_server.client.keys("*period*")
    assert 300 < redis_server.client.ttl(key) <= 360


def test_a_store_keeps_an_ended_period_beside_the_next_and_no_third(stores):
    for value in "abc":
        for execute in stores:
            eventually(lambda e=execute, v=value: e("terms", "seed", v, 1, 300)[4] == v)
    for execute in stores:
        assert sorted(execute("periods")[3::2]) == ["b", "c"]


def test_redis_starts_a_new_period_when_its_clock_goes_back(stores, redis_server):
    _, execute = stores
    now = execute("terms", "seed", "first", 300, 60)[2]
    redis_server.client.hset(RECORDS, "latest_time", int(now) + 1000)
    assert execute("terms", "seed", "second", 300, 60)[4] == "second"
    assert execute("periods")[3::2] == ["second"]


def test_redis_never_returns_to_an_epoch(stores, redis_server):
    _, execute = stores
    _, first, now = execute("epoch", "the same seed")
    assert execute("epoch", "another seed")[1] == first
    # A latest time in the future is what Redis sees once its clock has gone back.
    redis_server.client.hset(RECORDS, "latest_time", int(now) + 1000)
    second = execute("epoch", "the same seed")[1]
    redis_server.client.flushall()
    assert len({first, second, execute("epoch", "the same seed")[1]}) == 3


def test_redis_needs_an_asyncio_client(redis_server):
    with pytest.raises(InvalidConfiguration, match="asyncio"):
        RedisStore(redis_server.client)


@pytest.mark.parametrize(("secret", "cause"), [(bytes(32), "started afresh"), (None, "restarted")])
def test_a_call_across_a_restart_with_the_same_key_is_told_the_cause(secret, cause):
    settings = {"channel_key": ChannelKey.generate(), "challenge_secret": secret}
    with serving(callee(store=MemoryStore(), **settings)) as url:
        captured = Captured(appraise(url))
    with serving(callee(store=MemoryStore(), **settings)) as url:
        denial = captured.outcome(captured.send(url))
    assert denial.code == "HOLDER_PROOF_INVALID"
    assert cause in denial.message


def test_a_challenge_that_did_expire_is_called_expired():
    with serving(callee(challenge_lifetime=1)) as url:
        captured = Captured(appraise(url))
        time.sleep(1.1)
        assert captured.outcome(captured.send(url)).message == "the challenge has expired"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_memory_store_refuses_in_a_forked_child():
    app = callee()
    with serving(app) as url:
        captured = Captured(appraise(url))
    if (child := os.fork()) == 0:
        try:
            with serving(app) as url:
                os._exit(0 if captured.send(url)[0] == 503 else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    with serving(app) as url:
        assert captured.send(url)[0] == 200
