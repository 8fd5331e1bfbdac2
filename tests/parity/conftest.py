import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / name) for name in ("", "agents", "callee", "peer")]
from parties import Parties  # noqa: E402
from routes import started  # noqa: E402


@pytest.fixture(scope="session")
def parties(tmp_path_factory):
    return Parties(tmp_path_factory.mktemp("parties"))


@pytest.fixture(scope="session")
def routes(parties):
    with started(parties) as by_name:
        yield by_name
