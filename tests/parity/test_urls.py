"""URLs that tell a client where to send its requests, on their way through the sidecars."""

import json

import pytest
from cases import EVENTS, JSON, answering
from routes import PREFIX

CARD_PATH = "/.well-known/agent-card.json"
RESOURCE_PATH = "/.well-known/oauth-protected-resource/mcp"
ISSUER = "https://issuer.example"


@pytest.fixture
def proxy(routes):
    return routes["proxy-prefix"]


def get(route, path="/any", **answer):
    return route.sealed.http.get(route.sealed.url + path, headers=answering(**answer))


def passed_on(route, path, document):
    return get(route, path, headers=[JSON], body=json.dumps(document).encode())


@pytest.mark.parametrize(
    ("given", "target"),
    [
        ("{agent}/rpc", "/rpc"),
        ("{agent}/agent/rpc", "/agent/rpc"),
        ("https://public.example/agent/rpc?tenant=1", "/rpc?tenant=1"),
        ("https://public.example/agent", "/"),
        ("//public.example/agent/rpc", "/rpc"),
        ("/agent/rpc", "/rpc"),
        ("http://localhost:9999/rpc", "/rpc"),
        ("http://localhost:9999/agents", "/agents"),
    ],
)
def test_a_cards_prefix_is_not_doubled(proxy, given, target):
    def card(url):
        return {"supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC"}]}

    response = passed_on(proxy, CARD_PATH, card(given.format(agent=proxy.agent_url)))
    assert response.json() == card(proxy.sealed.url + target)


@pytest.mark.parametrize("path", [CARD_PATH, "/custom"])
@pytest.mark.parametrize(
    "card",
    [
        {"url": "AT/rpc", "preferredTransport": "jsonrpc", "skills": []},
        {"url": "AT/rpc", "preferred_transport": "http+json", "skills": []},
        {"supported_interfaces": [{"url": "AT/rpc", "protocol_binding": "JsonRpc"}]},
    ],
)
def test_a_card_is_read_as_the_sdks_read_it(proxy, path, card):
    def at(url):
        return json.loads(json.dumps(card).replace("AT", url))

    assert passed_on(proxy, path, at(proxy.agent_url)).json() == at(proxy.sealed.url)


def test_a_card_that_prefers_grpc_keeps_its_other_interface(proxy):
    listed = [{"url": f"{proxy.agent_url}/rpc", "transport": "jsonrpc"}]
    card = {"url": "agent.example:443", "preferredTransport": "GRPC"}
    rewritten = passed_on(proxy, CARD_PATH, card | {"additional_interfaces": listed}).json()
    assert rewritten["url"] == f"{proxy.sealed.url}/rpc"
    assert rewritten["preferredTransport"] == "jsonrpc"

    refusal = passed_on(proxy, CARD_PATH, card)
    assert refusal.status_code == 424
    assert 'only "GRPC"' in refusal.json()["error"]


def test_a_card_can_be_revalidated(proxy):
    headers = answering(304) | {"if-none-match": '"1"'}
    response = proxy.sealed.http.get(proxy.sealed.url + CARD_PATH, headers=headers)
    assert response.status_code == 304
    assert "if-none-match" in response.headers["x-seen"]


@pytest.mark.parametrize("route", ["proxy-prefix", "serve-prefix"])
@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize("given", [f"{PREFIX}/messages?a=1", "/messages?a=1"])
def test_an_endpoints_prefix_is_not_doubled(routes, route, in_pieces, given):
    def events(url):
        return f"event: endpoint\r\ndata: {url}\r\n\r\ndata: {PREFIX}/other\r\n\r\n".encode()

    response = get(routes[route], headers=[EVENTS], body=events(given), in_pieces=in_pieces)
    assert response.content == events("/messages?a=1")


def test_an_endpoint_on_another_host_is_at_the_proxy(proxy):
    body = b"event: endpoint\ndata: https://public.example/agent/messages\n\n"
    response = get(proxy, headers=[EVENTS], body=body)
    assert response.text == f"event: endpoint\ndata: {proxy.sealed.url}/messages\n\n"


@pytest.mark.parametrize(
    "challenge",
    [
        'Bearer error="invalid_token", resource_metadata="AT/meta?a=1", scope="a b"',
        "Bearer resource_metadata=AT/meta, scope=a",
        'DPoP Resource_Metadata = "AT/one", Bearer resource_metadata="AT/two"',
        'Basic realm="resource_metadata"',
    ],
)
@pytest.mark.parametrize("host", ["{agent}", "https://public.example"])
def test_a_challenge_points_at_the_proxy(proxy, challenge, host):
    given = challenge.replace("AT", host.format(agent=proxy.agent_url))
    response = get(proxy, status=401, headers=[("www-authenticate", given)])
    assert response.headers["www-authenticate"] == challenge.replace("AT", proxy.sealed.url)


@pytest.mark.parametrize("path", [RESOURCE_PATH, "/custom"])
@pytest.mark.parametrize("host", ["{agent}", "https://public.example/agent"])
def test_a_resources_metadata_points_at_the_proxy(proxy, path, host):
    def metadata(url):
        return {"resource": f"{url}/mcp", "authorization_servers": [ISSUER, url], "n": [1, "a"]}

    given = metadata(host.format(agent=proxy.agent_url)) | {"signed_metadata": "stale"}
    assert passed_on(proxy, path, given).json() == metadata(proxy.sealed.url)


@pytest.mark.parametrize("host", ["{agent}", "https://public.example/agent"])
def test_an_agent_that_is_its_own_issuer_gets_its_secrets_sealed(proxy, host):
    def metadata(url):
        token = {"token_endpoint": f"{url}/token"}
        return {"issuer": f"{url}/", **token, "mtls_endpoint_aliases": token, "jwks_uri": ISSUER}

    path = "/.well-known/oauth-authorization-server"
    given = metadata(host.format(agent=proxy.agent_url))
    assert passed_on(proxy, path, given).json() == metadata(proxy.sealed.url)


def test_a_websocket_is_refused_with_the_reason(proxy):
    headers = {"connection": "Upgrade", "upgrade": "WebSocket"}
    response = proxy.sealed.http.get(f"{proxy.sealed.url}/any", headers=headers)
    assert (response.status_code, response.headers["ca2a-execution"]) == (400, "not_started")
    assert "do not carry WebSockets" in response.text
    assert "pip install" not in proxy.log()
