import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "peer"), str(TESTS / "callee")]
from a2a_setups import SETUPS, Setup, programs  # noqa: E402
from parties import Parties  # noqa: E402


@pytest.fixture(scope="session")
def parties(tmp_path_factory):
    return Parties(tmp_path_factory.mktemp("parties"))


@pytest.fixture(scope="session")
def start(parties):
    with programs(parties) as starters:
        yield starters


@pytest.fixture(params=SETUPS, ids="-".join)
def setup(request, start, parties):
    return Setup(start, parties, *request.param)
