"""An MCP server with default settings serves a gateway at any address."""

import asyncio
import sys

import mcp
import pytest
from http_app import App, headers_seen
from mcp.client.sse import sse_client
from mcp_app import HEADERS, calls_from_javascript, make_app, streamable
from parties import program, running
from servers import serving

from ca2a_response import AsyncClient
from ca2a_response.httpx2 import AsyncSealedClient, SealedClient


def at(server, gateway):
    """The gateway, as if its server listened there."""

    async def app(scope, receive, send):
        await gateway({**scope, "server": server}, receive, send)

    return app


def older(http):
    return sse_client(str(http.base_url.join("/old/sse")), httpx_client_factory=lambda **_: http)


@pytest.mark.parametrize("transport", [streamable, older])
@pytest.mark.parametrize("server", [("192.0.2.1", 80), ("2001:db8::1", 8000), ("/socket", None)])
def test_python(parties, server, transport):
    async def run(url):
        http = AsyncSealedClient(parties.client(url, gateway.public_key, AsyncClient), "agent")
        async with mcp.Client(transport(http), mode="legacy") as tools:
            return await tools.call_tool("halve", {"number": 1})

    gateway = parties.gateway(make_app([]))
    with serving(at(server, gateway)) as url:
        assert asyncio.run(run(url)).content[0].text == "0.5"


@pytest.mark.parametrize(
    ("origin", "headers", "host"),
    [(None, {}, "192.0.2.1:8000"), ("https://agent.test", HEADERS, "agent.test")],
)
def test_other_requests_and_a_chosen_origin_keep_their_host(parties, origin, headers, host):
    gateway = parties.gateway(App(), origin=origin)
    with serving(at(("192.0.2.1", 8000), gateway)) as url:
        http = SealedClient(parties.client(url, gateway.public_key), "agent")
        assert headers_seen(http.get("/echo", headers=headers))["host"] == host


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a second loopback address")
def test_javascript(parties):
    with running([*program("mcp-js/server", "js"), parties.root, "127.0.0.2"]) as server:
        ends = calls_from_javascript(parties, server.url, server.channel_key, [{"name": "greet"}])
    assert ends == ["hello"]
