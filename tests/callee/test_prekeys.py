"""A recorded call stays closed to whoever gets the key files later."""

import pytest
import redis.asyncio
from servers import (
    IDENTITY,
    SEALED,
    Wiretap,
    callee,
    current_prekey,
    eventually,
    outcome_of,
    post,
    serving,
)

from ca2a_response import ChannelKey, Client, Trust
from ca2a_response.callee import MemoryStore, RedisStore

# A prekey is then offered for five seconds, and wiped one second later.
SHORT_LIVED = {"challenge_lifetime": 1}


@pytest.fixture
def key_files():
    return {"channel_key": ChannelKey.generate(), "challenge_secret": b"s" * 32}


class Forwarded:
    """A memory store that the callee can only send commands to, as it does to a Durable Object."""

    def __init__(self):
        self.store = MemoryStore()

    async def execute(self, command):
        return await self.store.execute(command)


def on_redis(redis_server):
    return RedisStore(redis.asyncio.from_url(redis_server.url))


def record_a_call(url, task_url=None):
    wiretap = Wiretap(task_url)
    client = Client(url, IDENTITY, trust=Trust.unattested(), transport=wiretap)
    client.send_sealed_task("read", "private", timeout=300)
    return wiretap.requests[-1].body


def opens(url, recorded):
    """Only a request that opened gets a sealed reply, whose status is always 200."""
    return {200: True, 400: False}[post(url, SEALED, recorded)[0]]


def test_a_fresh_callee_with_the_same_key_and_secret_cannot_open_a_recorded_call(key_files):
    with serving(callee(store=MemoryStore(), **key_files)) as url:
        recorded = record_a_call(url)
        assert opens(url, recorded)
    with serving(callee(store=MemoryStore(), **key_files)) as url:
        assert not opens(url, recorded)
        record_a_call(url)
        assert not opens(url, recorded)


@pytest.mark.parametrize("kind", ["forwarded", "redis"])
def test_a_worker_opens_a_call_under_terms_that_another_made(kind, key_files, redis_server):
    shared = Forwarded()
    stores = [shared if kind == "forwarded" else on_redis(redis_server) for _ in range(2)]
    one, other = (callee(store=store, **key_files) for store in stores)
    with serving(one) as url, serving(other) as other_url:
        record_a_call(url, task_url=other_url)
        assert current_prekey(url) == current_prekey(other_url)
        redis_server.client.flushall()
        shared.store = MemoryStore()
        record_a_call(other_url, task_url=url)
        assert current_prekey(url) == current_prekey(other_url)


def watch_wipes(wiper):
    """What the core answers each time that it is told to wipe."""
    answers, wipe = [], wiper._wipe_expired
    wiper._wipe_expired = lambda: answers.append(wipe()) or answers[-1]
    return answers


def test_idle_callees_and_stores_wipe_a_prekey_once_its_time_is_over(key_files, redis_server):
    def record(url):
        # On a slow machine the challenge may expire first. The request opens all the same.
        wiretap = Wiretap()
        client = Client(url, IDENTITY, trust=Trust.unattested(), transport=wiretap)
        outcome_of(client.send_sealed_task, "read", timeout=300)
        return wiretap.requests[-1].body

    forwarded = Forwarded()
    stores = MemoryStore(), forwarded, on_redis(redis_server)
    apps = [callee(store=store, **key_files, **SHORT_LIVED) for store in stores]
    wipers = [app._host.wiper for app in apps] + [forwarded.store._wiper]
    wipes = [watch_wipes(wiper) for wiper in wipers]
    with serving(apps[0]) as first, serving(apps[1]) as second, serving(apps[2]) as third:
        recorded = {url: eventually(lambda url=url: record(url)) for url in (first, second, third)}
        # No request comes from here on, so only timers can do this.
        eventually(lambda: all(any(answers) and answers[-1] is None for answers in wipes))
        eventually(lambda: not redis_server.client.keys("*period*"))
        assert not any(opens(url, request) for url, request in recorded.items())
