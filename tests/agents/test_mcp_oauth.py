"""examples/mcp, and the other OAuth clients of its server."""

import asyncio
import subprocess
import sys
from types import SimpleNamespace

import mcp
import pytest
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp_app import calls_from_javascript, streamable
from parties import HERE, PATIENCE
from relay import relaying
from servers import serving

from ca2a_response import AsyncClient
from ca2a_response.httpx2 import AsyncSealedClient

EXAMPLE = HERE.parents[1] / "examples/mcp"
NOTE = {"note": "a private note"}


def test_the_example():
    command = sys.executable, EXAMPLE / "session.py"
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "The notes have changed: tides",
        "Erasing was denied: SCOPE_NOT_PERMITTED",
        "The notes have changed: tides, moons",
    ]
    assert result.stdout in (HERE.parents[1] / "docs/mcp.md").read_text()


@pytest.fixture
def notes(parties, monkeypatch):
    """The example's two servers, each behind someone who records its traffic."""
    monkeypatch.syspath_prepend(EXAMPLE)
    from issuer import Issuer
    from notes_server import notes_gateway

    with relaying() as to_agent, relaying() as to_issuer:
        issuer = Issuer(to_issuer.url)
        gateway = notes_gateway(to_agent.url, parties.root, issuer.url, issuer.public_key)
        with serving(issuer.app) as to_issuer.target, serving(gateway) as to_agent.target:
            yield SimpleNamespace(issuer=issuer, url=to_agent.url, key=gateway.public_key)
    assert to_issuer.count("POST /token") == 1
    assert not any(map(to_agent.saw, ["Bearer", "oauth-protected", "/mcp ", NOTE["note"]]))
    assert not any(map(to_issuer.saw, ["Bearer ", "jsonrpc", NOTE["note"]]))


class NoStorage:
    async def get_tokens(self):
        return None

    async def set_tokens(self, tokens):
        pass


@pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")
def test_pythons_older_provider_which_uses_the_sessions_client(notes, parties):
    async def run():
        issuer = notes.issuer
        credentials = issuer.client_id, issuer.client_secret
        auth = ClientCredentialsOAuthProvider(
            f"{notes.url}/mcp", NoStorage(), *credentials, issuer=issuer.url
        )
        client = parties.client(notes.url, notes.key, AsyncClient)
        http = AsyncSealedClient(client, "agent", auth=auth, other_origins=[issuer.url])
        async with http, mcp.Client(streamable(http)) as tools:
            return await tools.call_tool("remember", NOTE)

    assert asyncio.run(run()).content[0].text == NOTE["note"]


def test_javascript(notes, parties):
    issuer, calls = notes.issuer, [{"name": "remember", "arguments": NOTE}]
    oauth = {"clientId": issuer.client_id, "clientSecret": issuer.client_secret}
    oauth["expectedIssuer"] = issuer.url
    ends = calls_from_javascript(parties, notes.url, notes.key, calls, oauth)
    assert ends == [NOTE["note"]]
