"""The unmodified MCP client and server, behind each of the three gateways."""

import asyncio
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import httpx2
import mcp
import pytest
from mcp.client.sse import sse_client
from mcp_app import CALL, HEADERS, behind_a_gateway, streamable
from parties import PATIENCE, running
from relay import relaying

from ca2a_response import AsyncClient, LostReply
from ca2a_response.httpx2 import AsyncSealedClient


@pytest.fixture(scope="module", params=["python", "js", "commands"])
def started(request, parties):
    way, runs = request.param, []
    with ExitStack() as stack:
        enter = stack.enter_context
        server = enter(behind_a_gateway(way, parties, runs))
        relay = enter(relaying(server.url))
        proxies = {
            user: enter(
                running(parties.proxy_command(relay.url, server.channel_key, delegate=user))
            )
            for user in parties.subjects
            if way == "commands"
        }

        def http(user):
            if proxies:
                url = proxies[user].url
                return httpx2.AsyncClient(base_url=url, trust_env=False, timeout=PATIENCE)
            client = parties.client(relay.url, server.channel_key, AsyncClient, user)
            return AsyncSealedClient(client, "agent")

        yield SimpleNamespace(way=way, runs=runs, relay=relay, http=http)


@pytest.fixture
def agent(started):
    started.runs.clear()
    return started


async def call_tool(agent, during_the_call=nullcontext):
    async with agent.http("first") as http, mcp.Client(streamable(http)) as client:
        with during_the_call():
            return await client.call_tool("halve", {"number": 0.5})


def test_a_tool_call(agent, parties):
    assert asyncio.run(call_tool(agent)).content[0].text == "0.25"
    assert agent.runs == [parties.subjects["first"]]
    assert not any(map(agent.relay.saw, ["halve", "tools/call", "/mcp "]))


def test_a_lost_reply_runs_the_tool_once(agent):
    with pytest.raises(ExceptionGroup) as caught:
        asyncio.run(call_tool(agent, agent.relay.losing_replies))
    assert caught.group_contains(mcp.MCPError if agent.way == "commands" else LostReply)
    assert len(agent.runs) == 1


def recording(http):
    """The requests that `http` makes from now on."""

    async def record(request):
        requests.append(request)

    requests = []
    http.event_hooks["request"].append(record)
    return requests


def test_another_user_cannot_use_or_end_a_session(agent, parties):
    async def run():
        async with agent.http("first") as first, agent.http("second") as second:
            requests = recording(first)
            async with mcp.Client(streamable(first), mode="legacy") as client:
                await client.list_tools()
                session = requests[-1].headers["mcp-session-id"]
                for stolen in session, session.partition(".")[0]:
                    headers = HEADERS | {"mcp-session-id": stolen}
                    for method, body in ("POST", CALL), ("GET", None), ("DELETE", None):
                        response = await second.request(method, "/mcp", json=body, headers=headers)
                        assert response.status_code == 404
                return await client.call_tool("halve", {"number": 0.5})

    assert asyncio.run(run()).content[0].text == "0.25"
    assert agent.runs == [parties.subjects["first"]]


def test_nor_one_of_the_older_transport(agent, parties):
    async def run():
        first = agent.http("first")
        requests, url = recording(first), str(first.base_url.join("/old/sse"))
        transport = sse_client(url, httpx_client_factory=lambda **_: first)
        async with agent.http("second") as second, mcp.Client(transport, mode="legacy") as client:
            await client.list_tools()
            target = requests[-1].url.raw_path.decode()
            for stolen in target, target.partition(".")[0]:
                assert (await second.post(stolen, json=CALL)).status_code == 404
            return await client.call_tool("halve", {"number": 0.5})

    assert asyncio.run(run()).content[0].text == "0.25"
    assert agent.runs == [parties.subjects["first"]]
