"""A denial fails one call of an MCP session, and no other request's denial changes."""

import asyncio
import json
from types import SimpleNamespace

import httpx2
import mcp
import pytest
from http_app import App
from mcp_app import CALL, HEADERS, calls_from_javascript, make_app, streamable
from parties import PATIENCE, running
from servers import serving

from ca2a_response import AsyncClient, Denied
from ca2a_response.callee import ReadableDenial
from ca2a_response.httpx2 import AsyncSealedClient, SealedClient

GUARDED, HIDDEN = {"number": 13.5}, {"number": 404.5}


def guard(request):
    if b"404.5" in request.body:
        raise ReadableDenial(404, "HIDDEN", "no such tool")
    return "admin" if b"13.5" in request.body else None


@pytest.fixture(scope="module")
def agent(parties):
    runs = []
    gateway = parties.gateway(make_app(runs), capabilities=["admin"], further_capability=guard)
    key = gateway.public_key
    with serving(gateway) as url, running(parties.proxy_command(url, key)) as proxy:
        yield SimpleNamespace(url=url, key=key, proxy=proxy.url, runs=runs)


@pytest.fixture
def http(agent, parties):
    with SealedClient(parties.client(agent.url, agent.key), "agent") as http:
        yield http


def guarded(**members):
    return CALL | {"params": {"name": "halve", "arguments": GUARDED}} | members


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("way", ["client", "proxy"])
def test_the_session_goes_on(agent, parties, way, mode):
    async def run():
        if way == "proxy":
            http = httpx2.AsyncClient(base_url=agent.proxy, trust_env=False, timeout=PATIENCE)
        else:
            http = AsyncSealedClient(parties.client(agent.url, agent.key, AsyncClient), "agent")
        async with http, mcp.Client(streamable(http), mode=mode) as tools:
            for arguments, code in (GUARDED, "SCOPE_NOT_PERMITTED"), (HIDDEN, "HIDDEN"):
                with pytest.raises(mcp.MCPError, match=code) as caught:
                    await tools.call_tool("halve", arguments)
                assert type(caught.value) is mcp.MCPError
                assert (caught.value.code, caught.value.data["code"]) == (-31000, code)
                assert caught.value.data["execution"] == "not_started"
            return await tools.call_tool("halve", {"number": 1})

    agent.runs.clear()
    assert asyncio.run(run()).content[0].text == "0.5"
    assert len(agent.runs) == 1


def test_and_in_javascript_whose_sdk_takes_the_denial_itself(agent, parties):
    calls = [{"name": "halve", "arguments": each} for each in (GUARDED, {"number": 1})]
    ends = calls_from_javascript(parties, agent.url, agent.key, calls)
    assert ends == ["denied SCOPE_NOT_PERMITTED", "0.5"]


def test_and_after_the_callee_was_busy(parties):
    tools, holder = make_app([]), App()

    async def app(scope, receive, send):
        await (holder if scope.get("path") == "/steps" else tools)(scope, receive, send)

    async def run(url):
        http = AsyncSealedClient(parties.client(url, gateway.public_key, AsyncClient), "agent")
        async with http, mcp.Client(streamable(http)) as session:
            async with http.stream("GET", "/steps") as the_only_turn:
                with pytest.raises(mcp.MCPError, match="CALLEE_BUSY"):
                    await session.call_tool("halve", {"number": 1})
                holder.may_go_on.set()
                await the_only_turn.aread()
            return await session.call_tool("halve", {"number": 1})

    gateway = parties.gateway(app, max_concurrent_tasks=1, queue_timeout=1)
    with serving(gateway) as url:
        assert asyncio.run(run(url)).content[0].text == "0.5"


@pytest.mark.parametrize("id_", [7, 'a "b"', 2**70])
def test_the_error_is_not_the_apps_response(http, id_):
    response = http.post("/mcp", json=guarded(id=id_), headers=HEADERS)
    assert (response.status_code, response.json()["id"]) == (403, id_)
    assert response.headers["ca2a-outcome"] == "denied"
    assert response.extensions.keys() == {"ca2a_denied"}
    assert response.extensions["ca2a_denied"].stage == "admission"


def test_a_message_that_awaits_no_answer_gets_an_error_with_no_id(http):
    notification = {"jsonrpc": "2.0", "method": "notifications/progress", "params": GUARDED}
    for message in notification, {"jsonrpc": "2.0", "id": 3, "result": GUARDED}:
        response = http.post("/mcp", json=message, headers=HEADERS)
        assert (response.status_code, response.json()["id"]) == (403, None)


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (guarded(method="SendMessage"), {"accept": "text/event-stream"}),
        (guarded(method="initialize"), HEADERS),
        (guarded(method="server/discover"), HEADERS),
        (GUARDED, HEADERS),
    ],
)
def test_outside_a_session_it_is_raised(http, body, headers):
    with pytest.raises(Denied, match="SCOPE_NOT_PERMITTED"):
        http.post("/mcp", json=body, headers=headers)


def test_so_is_a_denial_of_what_may_have_run(parties):
    gateway = parties.gateway(App())
    with serving(gateway) as url, pytest.raises(Denied, match="HANDLER_FAILED"):
        SealedClient(parties.client(url, gateway.public_key), "agent").post(
            "/fail", json=CALL, headers=HEADERS
        )


def test_the_proxy_gives_any_json_rpc_request_an_error_and_others_the_outcome(agent):
    with httpx2.Client(base_url=agent.proxy, trust_env=False, timeout=PATIENCE) as http:
        call, other = (http.post("/", content=json.dumps(body)) for body in (guarded(), GUARDED))
    assert (call.json()["id"], call.json()["error"]["data"]["outcome"]) == (99, "denied")
    assert other.json()["outcome"] == "denied"
    for response in call, other:
        assert (response.status_code, response.headers["ca2a-execution"]) == (403, "not_started")
        assert "ca2a-assurance" not in response.headers
