"""Today's callee on the entries that 0.2.0 left in Redis."""

from typing import Any

import pytest
import redis.asyncio
from releases import V0_2_0 as STORED
from releases import agent, read_json
from servers import request, serving

from ca2a_response import ChannelKey
from ca2a_response.callee import DeliveryRecord, RedisStore

SECRET = b"k" * 32
ENTRIES, TRAFFIC = (
    read_json(STORED / "redis/entries.json"),
    read_json(STORED / "redis/requests.json"),
)
RECORDS, EXPIRIES = ENTRIES


@pytest.fixture
def server(redis_url):
    with redis.Redis.from_url(redis_url, decode_responses=True) as server:
        yield server


def restore(server: Any) -> None:
    """With another server's history or clock, the store would rightly start anew."""
    ours = {"history": server.info("replication")["master_replid"], "latest_time": server.time()[0]}
    server.hset(RECORDS, mapping=ENTRIES[RECORDS] | ours)
    server.zadd(EXPIRIES, ENTRIES[EXPIRIES])


def deliver(redis_url, *names: str) -> tuple[list[str], list[tuple[str, str | None]]]:
    """Sends stored requests to today's callee. Returns the tasks that ran, and how each ended."""
    runs: list[str] = []
    records: list[DeliveryRecord] = []
    app = agent(
        handler=lambda task: runs.append(task.record_id),
        channel_key=ChannelKey.from_bytes(SECRET),
        challenge_secret=SECRET,
        store=RedisStore(redis.asyncio.from_url(redis_url), namespace="0.2.0"),
        sealed="allow",
        on_outcome=records.append,
    )
    with serving(app) as url:
        for sent in map(TRAFFIC["requests"].get, names):
            request(url, "POST", sent["path"], bytes.fromhex(sent["body"]), sent["headers"])
    return runs, [(record.outcome, record.stage) for record in records]


def test_records_stop_copies_and_a_call_in_flight_runs_once(server: Any, redis_url: str) -> None:
    restore(server)
    runs, ends = deliver(redis_url, "base", "sealed", "unsent", "unsent")
    assert runs == ["unsent"]
    assert [stage == "duplicate" for _, stage in ends] == [True, True, False, True]


def test_an_idle_stores_note_hands_the_epoch_on(server: Any, redis_url: str) -> None:
    [note] = [member for member, score in ENTRIES[EXPIRIES].items() if score < 0]
    history = server.info("replication")["master_replid"]
    server.zadd(EXPIRIES, {note.replace(ENTRIES[RECORDS]["history"], history): -1})
    assert deliver(redis_url, "unsent")[0] == ["unsent"]


def test_a_worker_that_is_not_upgraded_yet_reads_todays_record(server: Any, redis_url: str) -> None:
    restore(server)
    claim = TRAFFIC["sealed_claim"]
    server.hdel(RECORDS, f"record:{claim[1]}", f"reply:{claim[1]}")
    assert deliver(redis_url, "sealed")[0] == ["sealed"]
    script = server.register_script((STORED / "redis/script.lua").read_text())
    assert script([RECORDS, EXPIRIES], claim) in (["taken"], ["running"])
