import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "peer")]
from servers import RedisServer  # noqa: E402


@pytest.fixture
def _patient_readers(monkeypatch):
    """A reader that closes a response waits for its receipt, however slow the machine is."""
    monkeypatch.setattr("ca2a_response._client.driver.RECEIPT_WAIT", 120)


@pytest.fixture
def redis_server(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.kill()
