import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import REPOSITORY

from ca2a_response import Identity, SigningKey, Trust


@pytest.fixture(scope="session")
def peer():
    """The live reference and the fault server. docs/conformance.md lists the fields."""
    command = [sys.executable, REPOSITORY / "tests/peer/launch.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield SimpleNamespace(**json.loads(process.stdout.readline()))


@pytest.fixture
def key(peer):
    return SigningKey.from_bytes(bytes.fromhex(peer.holder_seed))


@pytest.fixture
def identity(peer, key):
    return Identity(peer.chain, key)


@pytest.fixture
def trust(peer):
    return Trust.pinned_key(peer.channel_key)
