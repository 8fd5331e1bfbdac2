"""The MCP SDK's own client, through `proxy`, to a server under a prefix with a separate issuer."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs

import httpx2
import pytest
from mcp import ClientSession
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from parties import PATIENCE, running
from relay import relaying
from routes import PREFIX
from servers import serving
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

TOKEN = "a-secret-token"


class Verifier:
    async def verify_token(self, token):
        return AccessToken(token=token, client_id="a", scopes=[]) if token == TOKEN else None


class Storage:
    async def nothing(self, *_):
        return None

    get_tokens = set_tokens = get_client_info = set_client_info = nothing


def make_issuer(resources):
    async def metadata(request):
        url = str(request.base_url)
        endpoints = {"authorization_endpoint": f"{url}authorize", "token_endpoint": f"{url}token"}
        return JSONResponse({"issuer": url, **endpoints, "response_types_supported": ["code"]})

    async def token(request):
        resources.extend(parse_qs((await request.body()).decode())["resource"])
        return JSONResponse({"access_token": TOKEN, "token_type": "Bearer"})

    discovery = Route("/.well-known/oauth-authorization-server", metadata)
    return Starlette(routes=[discovery, Route("/token", token, methods=["POST"])])


@pytest.fixture(scope="module")
def agent(parties):
    resources = []
    with serving(make_issuer(resources)) as issuer, relaying() as relay:
        url = relay.url + PREFIX
        auth = AuthSettings(
            issuer_url=f"{issuer}/", resource_server_url=f"{url}/mcp", validate_token_resource=False
        )
        guarded = MCPServer("a", log_level="CRITICAL", auth=auth, token_verifier=Verifier())
        older = MCPServer("b", log_level="CRITICAL")

        @asynccontextmanager
        async def lifespan(_):
            async with guarded.session_manager.run():
                yield

        apps = [Mount("/old", older.sse_app()), Mount("/", guarded.streamable_http_app())]
        gateway = parties.gateway(Starlette(routes=apps))
        with (
            serving(Starlette(routes=[Mount(PREFIX, gateway)], lifespan=lifespan)) as relay.target,
            running(parties.proxy_command(url, gateway.public_key)) as proxy,
        ):
            yield SimpleNamespace(url=proxy.url, relay=relay, issuer=issuer, resources=resources)


def name_of_server(transport):
    async def initialize():
        async with asyncio.timeout(PATIENCE), transport as ends, ClientSession(*ends) as session:
            return (await session.initialize()).server_info.name

    return asyncio.run(initialize())


def test_oauth_sends_nothing_past_the_proxy(agent):
    url = f"{agent.url}/mcp"
    auth = ClientCredentialsOAuthProvider(url, Storage(), "a", "secret", issuer=f"{agent.issuer}/")

    @asynccontextmanager
    async def transport():
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=PATIENCE) as http,
            streamable_http_client(url, http_client=http) as ends,
        ):
            yield ends

    assert name_of_server(transport()) == "a"
    assert agent.resources == [url]
    assert not any(map(agent.relay.saw, [TOKEN, "oauth-protected-resource", "initialize"]))


def test_the_older_transport_finds_its_endpoint(agent, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    assert name_of_server(sse_client(f"{agent.url}/old/sse")) == "b"
