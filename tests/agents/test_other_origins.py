"""The origins that a sealed client reaches without a seal get nothing that is the agent's."""

import asyncio
import importlib
from types import SimpleNamespace

import pytest
from http_app import App, headers_seen
from servers import serving

from ca2a_response import AsyncClient, ChannelKey, InvalidInput, LostReply, NotSent
from ca2a_response.a2a import open_client
from ca2a_response.httpx2 import SealedClient

ANY_KEY = ChannelKey.generate().public_key


@pytest.fixture(scope="module")
def servers(parties):
    app, other = App(), App()
    gateway = parties.gateway(app)
    with serving(gateway) as url, serving(other) as other_url:
        client = parties.client(url, gateway.public_key)
        yield SimpleNamespace(app=app, other=other, url=url, other_url=other_url, client=client)


@pytest.fixture(params=["httpx", "httpx2"])
def http(request, servers):
    servers.app.reset()
    servers.other.reset()
    with importlib.import_module(f"ca2a_response.{request.param}").SealedClient(
        servers.client,
        "agent",
        other_origins=[f"{servers.other_url.upper()}/"],
        follow_redirects=True,
        headers={"x-key": "secret"},
        params={"key": "secret"},
        cookies={"key": "secret"},
        auth=("me", "secret"),
    ) as http:
        yield http


def test_each_side_gets_only_its_own(http, servers):
    plain = http.post(f"{servers.other_url}/echo?a=1", headers={"x-own": "1"}, content=b"1")
    assert headers_seen(plain).keys() == {"host", "x-own", "content-length"}
    assert plain.json()["query"] == "a=1"
    assert "ca2a_assurance" not in plain.extensions
    own_auth = http.get(f"{servers.other_url}/echo", auth=("me", "another"))
    assert "authorization" in headers_seen(own_auth)

    http.get(f"{servers.other_url}/answer?status=200&set-cookie=planted%3D1")
    sealed = http.get("/echo")
    assert sealed.extensions["ca2a_assurance"] == "pinned"
    assert headers_seen(sealed).keys() >= {"x-key", "authorization"}
    assert headers_seen(sealed)["cookie"] == "key=secret"


def test_the_app_cannot_redirect_a_request_out_of_its_seal(http, servers):
    with pytest.raises(LostReply, match="redirect"):
        http.post("/", params={"moved": f"{servers.other_url}/echo"}, content=b"secret")
    assert servers.other.targets == []


def test_nor_another_origin_to_the_agent(http, servers):
    with pytest.raises(LostReply, match="redirected"):
        http.post(servers.other_url, params={"moved": f"{servers.url}/echo"})
    assert servers.app.targets == []
    assert http.get(servers.other_url, params={"moved": "/echo"}).json()["method"] == "GET"


def test_an_origin_that_is_not_listed_and_a_request_for_a_receipt_are_refused(http, servers):
    with pytest.raises(NotSent, match="cannot be sealed"):
        http.get(servers.other_url.replace("127.0.0.1", "localhost"))
    with pytest.raises(NotSent, match="cannot be sealed"):
        http.get(servers.other_url, extensions={"ca2a_receipt": True})
    assert servers.other.targets == []


@pytest.mark.parametrize(
    ("agent", "origin", "cause"),
    [
        ("https://agent.test/base", "https://agent.test", "agent's own"),
        ("https://agent.test", "HTTPS://Agent.test.:443/", "agent's own"),
        ("https://agent.test", "http://agent.test", "agent's own"),
        ("http://127.0.0.1:8000", "http://localhost:8000", "agent's own"),
        ("http://[::1]:8000", "http://0x7f.1:08000", "agent's own"),
        ("https://agent.test", "https://login.test/token", "has a path"),
        ("https://agent.test", "https://me@login.test", "user name"),
        ("https://agent.test", "*", "must start with http"),
    ],
)
def test_what_cannot_be_listed(parties, agent, origin, cause):
    with pytest.raises(InvalidInput, match=cause):
        SealedClient(parties.client(agent, ANY_KEY), "agent", other_origins=[origin])


def test_an_a2a_client_lists_none(parties):
    client = parties.client("https://agent.test", ANY_KEY, AsyncClient)
    opening = open_client(client, "agent", other_origins=["https://login.test"])
    with pytest.raises(InvalidInput, match="no other_origins"):
        asyncio.run(opening.__aenter__())
