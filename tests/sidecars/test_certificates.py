"""Self-signed TLS certificates, as people make them to try things out."""

import json
import subprocess

import pytest
from certificates import LOOPBACK, Holder
from command import COMMAND


@pytest.fixture
def call_agent_with(site):
    def call(holder):
        holder.context(site.folder / "tls.pem")
        (site.folder / "roots.pem").write_bytes(holder.pem)
        agent = site.start(
            *("serve", "--echo", "--port=0", "--tls-cert=tls.pem"),
            *("--trusted-issuer=root.pub", "--capability=agent"),
        )
        identity = "--key=alice.pem", "--chain=alice.json"
        trust = f"--pin={agent.channel_key}", "--ca-file=roots.pem"
        command = [COMMAND, "call", agent.url, "agent", *identity, *trust, "--json"]
        return json.loads(subprocess.run(command, cwd=site.folder, capture_output=True).stdout)

    return call


def test_a_servers_own_certificate_can_be_the_root(call_agent_with):
    assert call_agent_with(Holder("Server", None, LOOPBACK))["outcome"] == "accepted"


def test_one_that_is_marked_as_an_authority_is_named(call_agent_with):
    reply = call_agent_with(Holder("Authority"))
    assert reply["outcome"] == "not_sent"
    assert "CA:FALSE" in reply["error"]
