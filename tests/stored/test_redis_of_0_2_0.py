"""Today's callee on the entries that 0.2.0 left in Redis."""

import asyncio
from typing import Any

import entries
import redis.asyncio
from releases import V0_2_0 as STORED
from releases import read_json

from ca2a_response.callee import RedisStore

ENTRIES, TRAFFIC = (
    read_json(STORED / "redis/entries.json"),
    read_json(STORED / "redis/requests.json"),
)
RECORDS, EXPIRIES = ENTRIES


def deliver(redis_url, *names):
    store = RedisStore(redis.asyncio.from_url(redis_url), namespace="0.2.0")
    return entries.deliver(store, map(TRAFFIC["requests"].get, names))


def execute(redis_url, command):
    async def run():
        async with redis.asyncio.from_url(redis_url) as client:
            return await RedisStore(client, namespace="0.2.0").execute(command)

    return asyncio.run(run())


def test_records_stop_copies(server: Any, redis_url: str) -> None:
    entries.restore(server, STORED)
    assert deliver(redis_url, "base") == ([], [("accepted", "duplicate")])
    assert execute(redis_url, TRAFFIC["sealed_claim"]) == ["running"]


def test_a_base_call_in_flight_runs_once(server: Any, redis_url: str) -> None:
    entries.restore(server, STORED)
    [answered] = [name for name in ENTRIES[RECORDS] if name.startswith("reply:")]
    server.hdel(RECORDS, answered, answered.replace("reply:", "record:"))
    runs, ends = deliver(redis_url, "base", "base")
    assert (len(runs), [stage for _, stage in ends]) == (1, [None, "duplicate"])


def test_a_sealed_call_in_version_1_runs_nothing(server: Any, redis_url: str) -> None:
    entries.restore(server, STORED)
    assert deliver(redis_url, "sealed", "unsent") == ([], [])


def test_an_idle_stores_note_hands_the_epoch_on(server: Any, redis_url: str) -> None:
    [note] = [member for member, score in ENTRIES[EXPIRIES].items() if score < 0]
    history = server.info("replication")["master_replid"]
    server.zadd(EXPIRIES, {note.replace(ENTRIES[RECORDS]["history"], history): -1})
    assert deliver(redis_url, "base")[1] == [("accepted", None)]


def test_a_worker_that_is_not_upgraded_yet_reads_todays_record(server: Any, redis_url: str) -> None:
    entries.restore(server, STORED)
    claim = TRAFFIC["sealed_claim"]
    server.hdel(RECORDS, f"record:{claim[1]}", f"reply:{claim[1]}")
    assert execute(redis_url, ["terms", "seed", "ab" * 32, "300", "60"])[1] == claim[3]
    assert execute(redis_url, claim) == ["granted"]
    script = server.register_script((STORED / "redis/script.lua").read_text())
    assert script([RECORDS, EXPIRIES], claim) in (["taken"], ["running"])
