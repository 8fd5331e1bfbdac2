"""A client that was idle loses no call to a restart."""

import asyncio
import time
from urllib.parse import urlsplit

import pytest
import redis.asyncio
from servers import IDENTITY, burst, callee, serving

from ca2a_response import AsyncClient, ChannelKey, Client, Evidence, Trust
from ca2a_response.callee import MemoryStore, RedisStore

KEYS = ChannelKey.generate(), ChannelKey.generate()
TRUST = Trust.pinned_key(*(key.public_key for key in KEYS))
# Longer than the silence after which a call renews.
PAUSE = 0.6


def agent(key, handshakes, store=None):
    def attest(binding):
        handshakes.append(binding)
        return Evidence.software_only()

    return callee(
        channel_key=key, challenge_secret=b"s" * 32, store=store or MemoryStore(), attester=attest
    )


@pytest.mark.parametrize(("key", "attests"), [(KEYS[0], False), (KEYS[1], True)])
def test_a_restart_with_the_same_key_or_another_pinned_one(key, attests):
    handshakes = []
    with serving(agent(KEYS[0], [])) as url:
        client = Client(url, IDENTITY, trust=TRUST)
        assert burst(client) == {"accepted"}
    time.sleep(PAUSE)
    with serving(agent(key, handshakes), urlsplit(url).port):
        assert burst(client) == {"accepted"}
    assert bool(handshakes) == attests


def test_an_async_clients_calls_share_one_handshake_and_survive_a_restart():
    async def calls():
        with serving(agent(KEYS[0], handshakes)) as url:
            client = AsyncClient(url, IDENTITY, trust=TRUST)
            await asyncio.gather(*(client.send_sealed_task("read") for _ in range(20)))
        await asyncio.sleep(PAUSE)
        with serving(agent(KEYS[1], handshakes), urlsplit(url).port):
            await asyncio.gather(*(client.send_sealed_task("read") for _ in range(20)))

    handshakes = []
    asyncio.run(calls())
    assert [binding.public_key for binding in handshakes] == [key.public_key for key in KEYS]


def test_a_restart_of_redis(redis_server):
    handshakes, store = [], RedisStore(redis.asyncio.from_url(redis_server.url))
    with serving(agent(KEYS[0], handshakes, store)) as url:
        client = Client(url, IDENTITY, trust=TRUST)
        assert burst(client) == {"accepted"}
        handshakes.clear()
        redis_server.kill()
        redis_server.start()
        time.sleep(PAUSE)
        assert burst(client) == {"accepted"}
    assert not handshakes
