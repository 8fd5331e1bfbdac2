import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import REPOSITORY

from ca2a_response import AsyncClient, Client, Identity, SigningKey, Trust


@pytest.fixture(scope="session")
def peer():
    """The live reference and the fault server. tests/peer/README.md lists the fields."""
    command = [sys.executable, REPOSITORY / "tests/peer/launch.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield SimpleNamespace(**json.loads(process.stdout.readline()))


@pytest.fixture(scope="module")
def results(request):
    """Which vectors passed, for the conformance table. The module's `RESULTS` names the file."""
    results = {}
    yield results
    folder = REPOSITORY / "build/conformance"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / request.module.RESULTS).write_text(json.dumps(results))


@pytest.fixture
def key(peer):
    return SigningKey.from_bytes(bytes.fromhex(peer.holder_seed))


@pytest.fixture
def identity(peer, key):
    return Identity(peer.chain, key)


@pytest.fixture
def trust(peer):
    return Trust.pinned_key(peer.channel_key)


class BlockingAsyncClient:
    def __init__(self, *args, **kwargs):
        self.client = AsyncClient(*args, **kwargs)

    def __getattr__(self, name):
        return lambda *args, **kwargs: asyncio.run(getattr(self.client, name)(*args, **kwargs))


@pytest.fixture(params=[Client, BlockingAsyncClient], ids=["sync", "async"])
def client(request, peer, identity, trust):
    """Makes a client of each kind, by default for the live reference."""

    def make(url=peer.reference_url, identity=identity, trust=trust, **options):
        return request.param(url, identity, trust=trust, **options)

    return make


@pytest.fixture
def hardware(monkeypatch):
    """The synthetic evidence providers, by platform."""
    monkeypatch.syspath_prepend(REPOSITORY / "tests")
    from hardware import PROVIDERS

    return PROVIDERS
