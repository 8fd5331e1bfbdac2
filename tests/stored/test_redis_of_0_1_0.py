"""Today's callee on the entries that 0.1.0 left in Redis, as after an upgrade of the workers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pytest
import redis.asyncio
from releases import V0_1_0 as STORED
from releases import agent, client, read_json
from servers import TASK, post, serving

from ca2a_response import Accepted, ChannelKey, Denied, Peer, PendingResponse, danger
from ca2a_response.callee import RedisStore

KEY = ChannelKey.parse((STORED / "keys/channel/keygen.pem").read_bytes())
ENTRIES, TRAFFIC = (
    read_json(STORED / "redis/entries.json"),
    read_json(STORED / "redis/requests.json"),
)
RECORDS, EXPIRIES = ENTRIES
REQUESTS = TRAFFIC["requests"]
RECORDED = ["answered", "denied", "legacy", "not_kept", "running"]


@dataclass
class Upgraded:
    server: Any
    url: str = ""
    runs: list[str] = field(default_factory=list)

    def resend(self, name: str) -> tuple[int, bytes]:
        request = REQUESTS[name]
        return post(self.url, request["path"], request["body"].encode())

    def expire(self, name: str) -> None:
        """Move a record's expiry into the past, and cause one command."""
        assert self.server.zadd(EXPIRIES, {REQUESTS[name]["claim"][1]: 1}, xx=True, ch=True) == 1
        client(self.url).connect()

    def counters(self) -> dict[str, int]:
        fields = self.server.hgetall(RECORDS).items()
        return {name: int(n) for name, n in fields if name.startswith(("total", "subject:"))}


@pytest.fixture
def upgraded(redis_url: str) -> Iterator[Upgraded]:
    state = Upgraded(redis.Redis.from_url(redis_url, decode_responses=True))
    server = state.server
    # These two name the server and its clock. With another's, the store would rightly start anew.
    ours = {"history": server.info("replication")["master_replid"], "latest_time": server.time()[0]}
    server.hset(RECORDS, mapping=ENTRIES[RECORDS] | ours)
    server.zadd(EXPIRIES, ENTRIES[EXPIRIES])
    app = agent(
        handler=lambda task: state.runs.append(task.record_id),
        trusted_issuers=[read_json(STORED / "chains/expected.json")[0]["issuer"]],
        channel_key=KEY,
        challenge_secret=bytes.fromhex(TRAFFIC["challenge_secret"]),
        store=RedisStore(client=redis.asyncio.Redis.from_url(redis_url), namespace="agent"),
        duplicate_wait=0.01,
        legacy=True,
    )
    with server, serving(app) as state.url:
        yield state


def verify(name: str, reply: tuple[int, bytes]) -> Accepted:
    request = REQUESTS[name]
    pending = danger.pending_from_secrets(
        KEY.public_key,
        request["message"],
        caller_secret=bytes.fromhex(request["caller_secret"]),
        session=bytes.fromhex(request["session"]),
    )
    return pending.verify(*reply)


def test_a_kept_reply_comes_back(upgraded: Upgraded) -> None:
    for name in "answered", "denied", "legacy":
        assert upgraded.resend(name) == (REQUESTS[name]["status"], REQUESTS[name]["reply"].encode())
    assert verify("answered", upgraded.resend("answered")).body["readable_data"] == "from 0.1.0: é"
    assert upgraded.runs == []


@pytest.mark.parametrize("name", ["running", "not_kept"])
def test_a_record_without_a_reply_stops_a_resend(upgraded: Upgraded, name: str) -> None:
    with pytest.raises(Denied) as caught:
        verify(name, upgraded.resend(name))
    assert (caught.value.code, caught.value.stage) == ("REQUEST_REPLAYED", "duplicate")
    assert upgraded.runs == []


def test_every_record_stops_a_copy_in_a_fresh_envelope(upgraded: Upgraded) -> None:
    for name in RECORDED:
        pending = PendingResponse(Peer.unattested(KEY.public_key), REQUESTS[name]["message"])
        with pytest.raises(Denied) as caught:
            pending.verify(*post(upgraded.url, TASK, pending.request_bytes))
        assert (caught.value.code, caught.value.stage) == ("REQUEST_REPLAYED", "duplicate")
    assert upgraded.runs == []


def test_a_call_that_began_before_the_upgrade_runs_once(upgraded: Upgraded) -> None:
    first = upgraded.resend("unsent")
    assert verify("unsent", first).outcome == "accepted"
    assert (upgraded.resend("unsent"), upgraded.runs) == (first, ["unsent"])


def test_a_worker_that_is_not_upgraded_yet_reads_todays_record(upgraded: Upgraded) -> None:
    status, reply = upgraded.resend("unsent")
    script = upgraded.server.register_script((STORED / "redis/script.lua").read_text())
    answer = script([RECORDS, EXPIRIES], REQUESTS["unsent"]["claim"])
    assert answer == ["answered", f"{status} {reply.decode()}"]


def test_expired_records_are_purged_with_their_counters(upgraded: Upgraded) -> None:
    counters = upgraded.counters()
    assert len(counters) == 3
    for name in RECORDED:
        upgraded.expire(name)
        reply = ENTRIES[RECORDS].get("reply:" + REQUESTS[name]["claim"][1], "")
        freed = 512 + len(reply.encode())
        counters = {counter: n - freed for counter, n in counters.items() if n != freed}
        assert upgraded.counters() == counters
    left = upgraded.server.hgetall(RECORDS)
    assert not [name for name in left if name.startswith(("record:", "reply:", "total"))]
    assert upgraded.server.zcard(EXPIRIES) == 0
    # A reset would have emptied it too, but under a new epoch.
    assert left["epoch"] == ENTRIES[RECORDS]["epoch"]


def test_the_default_namespace(redis_url: str) -> None:
    with serving(agent(store=RedisStore(redis.asyncio.Redis.from_url(redis_url)))) as url:
        client(url).send_task("read")
    server: Any = redis.Redis.from_url(redis_url)
    with server:
        assert server.exists(*(key.replace("agent", "default") for key in ENTRIES)) == 2
