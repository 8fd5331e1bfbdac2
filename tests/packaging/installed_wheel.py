"""A short test of an installed wheel, for any system. It needs pytest and nothing else."""

import importlib
import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import ca2a_response
from ca2a_response import Chain, Client, Denied, Identity, SigningKey, Trust

COMMAND = [sys.executable, "-m", "ca2a_response"]
NEED_AN_EXTRA = {"a2a", "_client.a2a_options", "httpx", "httpx2"}
HANDLER = """
from ca2a_response.callee import Readable, Sealed

def handle(task):
    return Sealed(task.payload.split()) if task.sealed else Readable(task.payload.decode())
"""


def run(line):
    return subprocess.check_output([*COMMAND, *line.split()], text=True).strip()


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root, caller = run("keygen root.pem"), run("keygen caller.pem")
    run(f"delegate --key root.pem --subject {caller} --scope read --out chain.json")
    return root


@pytest.fixture
def agent(root):
    Path("agent.py").write_text(HANDLER)
    serve = f"serve agent:handle --trusted-issuer {root} --capability read --port 0 --json"
    with subprocess.Popen([*COMMAND, *serve.split()], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.kill()


def test_every_module_loads():
    modules = pkgutil.walk_packages(ca2a_response.__path__, "ca2a_response.")
    names = {module.name.removeprefix("ca2a_response.") for module in modules}
    assert {"_native", "callee._serving", "attesters._platforms"} <= names
    for name in names - NEED_AN_EXTRA - {"__main__"}:
        importlib.import_module(f"ca2a_response.{name}")


def test_both_kinds_of_call(agent):
    chain = Chain.from_json(Path("chain.json").read_bytes())
    identity = Identity(chain, SigningKey.parse(Path("caller.pem").read_bytes()))
    client = Client(agent["url"], identity, trust=Trust.pinned_key(agent["channel_key"]))

    assert client.send_task("read", "hello").body["readable_data"] == "hello"
    with client.stream_sealed_task("read", "one two") as stream:
        assert list(stream) == [b"one", b"two"]
    with pytest.raises(Denied):
        client.send_task("write")


def test_a_snapshot_is_replaced(root):
    run("revoke --create --revocations revoked.json")
    run("revoke --key root.pem --chain chain.json --revocations revoked.json")
    verify = f"verify-chain --chain chain.json --trusted-issuer {root} --json"
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        run(f"{verify} --revocations revoked.json")
    assert json.loads(refusal.value.output)["code"] == "CREDENTIAL_REVOKED"
