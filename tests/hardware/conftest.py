import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
import uvicorn
from command import COMMAND

from ca2a_response import Chain, Client, Identity, SigningKey, Trust
from ca2a_response.callee import Callee

from .guest import running_guest
from .stand_ins import Service, serving, software_tpm


@pytest.fixture(scope="session")
def tpm():
    """swtpm, with an RSA attestation key at the usual handle."""
    with software_tpm() as tpm:
        tpm.key = tpm.create_key(0x81000003, "rsa2048:rsassa-sha256:null")
        yield tpm


@pytest.fixture(scope="session")
def _guest():
    with running_guest() as guest:
        yield guest


@pytest.fixture
def guest(_guest, tmp_path):
    _guest.kernel.boot(tmp_path / "report")
    yield _guest
    _guest.settle()


@pytest.fixture
def kernel(guest):
    return guest.kernel


@pytest.fixture
def service():
    with serving(Service()) as server:
        yield server


@contextmanager
def _running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def parties():
    """`agent(**settings)` starts a callee and returns its URL. `client` may call it."""

    key = SigningKey.generate()
    identity = Identity(Chain.issue(key, key.public_key, ["read"]), key)

    def agent(**settings):
        settings |= {"trusted_issuers": [key.public_key], "capabilities": ["read"]}
        return agents.enter_context(_running(Callee(lambda _: None, sealed="allow", **settings)))

    def client(url, policy):
        return Client(url, identity, trust=Trust.from_policy(policy))

    with ExitStack() as agents:
        yield SimpleNamespace(agent=agent, client=client, key=key, identity=identity)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `ca2a-response ... --json` in an empty folder."""

    monkeypatch.chdir(tmp_path)

    def run(*arguments, env=None):
        line = [COMMAND, *map(str, arguments), "--json"]
        done = subprocess.run(line, capture_output=True, text=True, env=env)
        assert done.stdout, done.stderr
        return SimpleNamespace(status=done.returncode, out=json.loads(done.stdout), err=done.stderr)

    return run
