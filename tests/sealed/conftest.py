import functools
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS), str(TESTS / "peer"), str(TESTS / "callee")]
from agents import COMMANDS, Agent  # noqa: E402


@pytest.fixture(scope="session", params=COMMANDS)
def start(request, tmp_path_factory):
    """`start(**settings)` gives a running agent. Tests that ask for the same settings share it."""
    with ExitStack() as running:

        @functools.cache
        def started(**settings):
            agent = Agent(request.param, tmp_path_factory.mktemp("agent"), settings)
            running.callback(agent.stop)
            return agent

        yield started


@pytest.fixture
def agent(start):
    return start()
