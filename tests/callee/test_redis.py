"""The Redis store under load, at rest, and with too few permissions."""

import asyncio
import re
import socket
from pathlib import Path

import pytest
import redis.asyncio
from servers import IDENTITY, Captured, appraise, call, callee, eventually, served, serving

from ca2a_response import AsyncClient, Trust
from ca2a_response.callee import InvalidConfiguration, RedisStore

RECORDS, EXPIRIES = (f"ca2a-response:v1:{{default}}:{name}" for name in ("records", "expiries"))
SCRIPT = (Path(__file__).parents[2] / "core/src/callee/store/redis.lua").read_text()
LONGEST_CHALLENGE = 301
CROWD = 100_000
# One subject's share holds exactly the crowd's records.
CAPACITY = 2 * 512 * CROWD


class Store:
    def __init__(self, url, runner):
        self.client = redis.asyncio.from_url(url)
        self.store, self.wait = RedisStore(self.client), runner.run
        _, self.epoch, now = self.run("epoch", "seed")
        self.now = int(now)

    def run(self, *command):
        return self.wait(self.store.execute([str(word) for word in command]))

    def claim(self, record, expires, owners="a"):
        return self.run("claim", record, CAPACITY, self.epoch, expires, "f", owners)[0]

    def claim_briefly(self, record):
        def is_granted():
            return self.claim(record, int(self.run("epoch", "seed")[2]) + 2) == "granted"

        eventually(is_granted)


@pytest.fixture
def store(redis_server):
    with asyncio.Runner() as runner:
        store = Store(redis_server.url, runner)
        yield store
        runner.run(store.client.aclose())


@pytest.mark.parametrize("query", ["", "?max_connections=3"])
def test_five_hundred_calls_at_once_are_accepted(redis_server, tmp_path, query):
    async def flood(url):
        client = AsyncClient(url, IDENTITY, trust=Trust.unattested())
        return await asyncio.gather(*(client.send_task("read", timeout=120) for _ in range(500)))

    with served(tmp_path, "--store", redis_server.url + query) as agent:
        assert [reply.outcome for reply in asyncio.run(flood(agent.url))] == ["accepted"] * 500


def test_more_commands_at_once_than_the_pool_has_connections(store):
    async def flood():
        return await asyncio.gather(*(store.store.execute(["epoch", "seed"]) for _ in range(500)))

    assert {reply[1] for reply in store.wait(flood())} == {store.epoch}


def add_expired(server, owners):
    """Fill the owners' share with expired records, ahead of any that the test lets expire."""
    ids = [f"{owners}-{number}" for number in range(CROWD)]
    server.hset(RECORDS, mapping={f"record:{name}": f"f {owners}" for name in ids})
    server.zadd(EXPIRIES, dict.fromkeys(ids, 1))
    for counter in "total", f"subject:{owners}":
        server.hincrby(RECORDS, counter, 512 * CROWD)


def test_records_that_all_expired_go_at_the_next_command(store, redis_server):
    add_expired(redis_server.client, "a")
    assert store.claim("new", store.now + 1000) == "granted"
    assert redis_server.client.hget(RECORDS, "total") == b"512"


def test_expired_records_make_room_at_once_behind_another_subjects(store, redis_server):
    server, later = redis_server.client, store.now + 1000
    assert store.claim("live", later, "c") == "granted"
    add_expired(server, "a")
    add_expired(server, "b")
    assert store.claim("new", later, "b") == "granted"
    assert store.claim("live", later, "c") == "running"
    assert not server.hexists(RECORDS, "subject:a")


def test_a_reply_is_not_kept_for_a_record_that_was_purged_to_make_room(store, redis_server):
    server = redis_server.client
    assert store.claim("live", store.now + 1000, "c") == "granted"
    assert store.claim("late", store.now + 1000) == "granted"
    add_expired(server, "a")
    server.zadd(EXPIRIES, {"late": 2})
    store.run("keep", "late", CAPACITY, "x" * (CAPACITY // 4))
    assert server.hmget(RECORDS, "reply:late", "total") == [None, b"512"]


def test_an_idle_server_drops_its_replies_and_still_takes_open_challenges(store, redis_server):
    server = redis_server.client
    assert 0 < server.ttl(RECORDS) <= LONGEST_CHALLENGE
    store.claim_briefly("first")
    store.run("keep", "first", CAPACITY, "200 {}")
    eventually(lambda: not server.exists(RECORDS))

    # The index goes when the last challenge that may have been issued does.
    assert server.expiretime(EXPIRIES) >= store.now + LONGEST_CHALLENGE
    assert server.ttl(EXPIRIES) <= LONGEST_CHALLENGE
    assert store.claim("second", store.now + 1000) == "granted"


@pytest.mark.parametrize("loss", ["early", "a failover"])
def test_the_epoch_is_not_handed_on_if_a_live_record_may_be_lost(store, redis_server, loss):
    server, later = redis_server.client, store.now + 1000
    if loss == "early":
        # What a clock that went back leaves too: no live record, and a note that is not due.
        store.claim("first", later)
        server.delete(RECORDS)
        server.zrem(EXPIRIES, "first")
    else:
        store.claim_briefly("first")
        eventually(lambda: not server.exists(RECORDS))
    if loss == "a failover":
        server.replicaof("127.0.0.1", redis_server.port)
        server.replicaof("NO", "ONE")
    assert store.claim("second", later) == "stale"


def test_a_call_across_a_first_replicas_attaching_is_told_the_cause(redis_server):
    with serving(callee(store=RedisStore(redis.asyncio.from_url(redis_server.url)))) as url:
        captured = Captured(appraise(url))
        with socket.create_connection(("127.0.0.1", redis_server.port)) as replica:
            replica.sendall(b"SYNC\r\n")
            eventually(lambda: redis_server.client.info("replication")["connected_slaves"])
        denial = captured.outcome(captured.send(url))
        assert denial.code == "HOLDER_PROOF_INVALID"
        assert "started afresh" in denial.message
        assert call(url).outcome == "accepted"


def user_without(redis_server, *rules):
    redis_server.client.execute_command("ACL SETUSER agent on >secret ~* +@all", *rules)
    return redis.asyncio.from_url(redis_server.url, username="agent", password="secret")


def check(client):
    async def run():
        async with client:
            await RedisStore(client).check()

    asyncio.run(run())


@pytest.mark.parametrize("command", sorted({*re.findall(r"call\('(\w+)'", SCRIPT), "EVALSHA"}))
def test_the_check_names_each_permission_that_the_store_needs(redis_server, command):
    with pytest.raises(InvalidConfiguration, match=f"(?i)no permission to run.* '?{command}\\b"):
        check(user_without(redis_server, f"-{command}"))


def test_the_check_names_the_keys_and_leaves_an_outage_to_the_client(redis_server):
    with pytest.raises(InvalidConfiguration, match=r"no permission to access.* key"):
        check(user_without(redis_server, "resetkeys"))
    redis_server.kill()
    with pytest.raises(redis.ConnectionError):
        check(redis.asyncio.from_url(redis_server.url))


def test_the_check_passes_with_enough_and_changes_no_record(store, redis_server):
    assert store.claim("live", store.now + 1000) == "granted"
    check(user_without(redis_server, "-@dangerous", "+info"))
    assert store.claim("live", store.now + 1000) == "running"
    assert redis_server.client.hget(RECORDS, "total") == b"512"


def test_a_lacking_permission_is_logged_once(redis_server, caplog):
    with serving(callee(store=RedisStore(user_without(redis_server, "-@dangerous")))) as url:
        assert {call(url).reason, call(url).reason} == {"handshake_failed"}
    assert caplog.messages.count("the store's Redis user has no permission to run INFO") == 1


def test_a_demoted_server_gives_the_error_on_which_a_client_looks_for_another(store, redis_server):
    redis_server.client.replicaof("127.0.0.1", redis_server.port)
    with pytest.raises(redis.ReadOnlyError):
        store.run("epoch", "seed")
