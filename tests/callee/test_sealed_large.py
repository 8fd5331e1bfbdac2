"""Large payloads and long streams, between processes."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys

import pytest
from servers import HERE, sealed_agent

from ca2a_response import AsyncClient, Client, Identity, SigningKey, Trust

MIB = 1 << 20


def client_of(agent, kind):
    identity = Identity(agent.chain, SigningKey.parse(agent.key))
    return kind(agent.url, identity, trust=Trust.pinned_key(agent.channel_key))


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_50_mb_document_goes_in_and_floats_come_back(kind):
    document = os.urandom(50_000_000)
    with sealed_agent() as agent:
        reply = client_of(agent, kind).send_sealed_task("echo", document, timeout=600)
        reply = asyncio.run(reply) if kind is AsyncClient else reply
    assert reply.json() == {
        "bytes": len(document),
        "sha256": hashlib.sha256(document).hexdigest(),
        "scores": [0.25, -1.5, 1e-9],
    }


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory use from /proc")
@pytest.mark.parametrize(
    ("kind", "size", "options"),
    [("Client", 1024 * MIB, []), ("AsyncClient", 256 * MIB, ["--receipt"])],
)
def test_a_long_stream_to_a_slow_reader_takes_little_memory(kind, size, options):
    with sealed_agent() as agent:
        command = [sys.executable, HERE / "slow_reader.py", kind, str(size), *options]
        report = json.loads(
            subprocess.check_output(command, input=json.dumps(vars(agent)).encode())
        )
    assert report["bytes"] == size
    assert report["checked"] == (["output"] if options else None)
    assert report["caller_growth"] < 64 * MIB
    assert report["callee_growth"] < 64 * MIB
