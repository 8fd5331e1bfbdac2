import sys
from pathlib import Path

import pytest
import redis

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / name) for name in ("", "agents", "callee", "peer", "sidecars")]
from servers import RedisServer  # noqa: E402


@pytest.fixture
def redis_url(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server.url
    server.kill()


@pytest.fixture
def server(redis_url):
    with redis.Redis.from_url(redis_url, decode_responses=True) as server:
        yield server
