"""Today's callee on the entries that 0.3.0 left in Redis, with a prekey's period among them."""

import entries
import pytest
import redis.asyncio
from releases import V0_3_0 as STORED
from releases import read_json

from ca2a_response.callee import RedisStore

REQUESTS = read_json(STORED / "redis/requests.json")
PERIOD_BEGINS = "4102444800"


class InThatPeriod:
    """The stored period lies in 2100, and a callee takes none that is so far ahead."""

    def __init__(self, url):
        self.store = RedisStore(redis.asyncio.from_url(url), namespace="0.3.0")

    async def execute(self, command):
        reply = await self.store.execute(command)
        return [reply[0], PERIOD_BEGINS, *reply[2:]] if command == ["periods"] else reply


@pytest.fixture
def deliver(server, redis_url):
    entries.restore(server, STORED)
    return lambda *names: entries.deliver(InThatPeriod(redis_url), map(REQUESTS.get, names))


def test_records_stop_copies(deliver):
    assert deliver("base", "sealed") == ([], [("accepted", "duplicate"), ("denied", "duplicate")])


def test_a_sealed_call_in_flight_opens_and_runs_once(deliver):
    [task], ends = deliver("unsent", "unsent")
    assert (task.payload, ends) == (b"a question", [("accepted", None), ("denied", "duplicate")])
