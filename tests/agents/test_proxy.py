"""`ca2a-response proxy`."""

import http.client
import json
import os
import socket
import subprocess
from types import SimpleNamespace

import httpx
import pytest
from http_app import App, headers_seen
from parties import PATIENCE, failure_of, running
from relay import relaying
from servers import eventually, serving

from ca2a_response import ChannelKey

CARD_PATH = "/.well-known/agent-card.json"
NOBODY = 65534


@pytest.fixture(scope="module")
def started(parties):
    app = App()
    gateway = parties.gateway(app)
    with serving(gateway) as url, relaying(url) as relay:
        command = parties.proxy_command(relay.url, gateway.public_key, "--max-request-bytes=1000")
        with (
            running(command) as proxy,
            httpx.Client(base_url=proxy.url, trust_env=False, timeout=PATIENCE) as client,
        ):
            address = "127.0.0.1", client.base_url.port
            parts = {"app": app, "relay": relay, "key": gateway.public_key, "address": address}
            yield SimpleNamespace(**vars(proxy), **parts, http=client)


@pytest.fixture
def proxy(started):
    started.app.reset()
    yield started
    started.app.may_go_on.set()


def card_0_3(url):
    return {"url": url, "preferredTransport": "JSONRPC", "skills": []}


def status_of(proxy, request_line, **headers):
    """For requests that an HTTP library would not make."""
    host = proxy.url.removeprefix("http://")
    lines = [request_line, *map(": ".join, ({"host": host} | headers).items()), "", ""]
    with socket.create_connection(proxy.address, PATIENCE) as connection:
        connection.sendall("\r\n".join(lines).encode())
        with http.client.HTTPResponse(connection) as response:
            response.begin()
            response.read()
            return response.status


def test_a_request_goes_sealed(proxy, parties):
    seen = proxy.http.post("/private/echo?q=%20", content=b"private").json()
    assert (seen["user"], seen["query"]) == (parties.subjects["first"], "q=%20")
    assert not proxy.relay.saw("private")


def test_the_app_is_not_asked_to_compress(proxy):
    assert headers_seen(proxy.http.get("/echo"))["accept-encoding"] == "identity"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
@pytest.mark.parametrize(("options", "status"), [([], "403"), (["--allow-any-user"], "200")])
def test_another_user_of_the_machine_cannot_call_as_us(proxy, parties, options, status):
    with running(parties.proxy_command(proxy.relay.url, proxy.key, *options)) as started:
        host = started.url.removeprefix("http://")
        script = f"""exec 3<>/dev/tcp/{host.replace(":", "/")}
            printf 'GET /echo HTTP/1.1\\r\\nHost: {host}\\r\\n\\r\\n' >&3; head -1 <&3"""
        line = subprocess.check_output(["bash", "-c", script], user=NOBODY, cwd="/", text=True)
    assert line.split()[1] == status
    assert proxy.app.targets == (["/echo"] if options else [])


def test_the_app_cannot_forge_the_proxys_headers(proxy):
    forged = {"ca2a-assurance": "hardware", "ca2a_measurement": "x", "ca2a-outcome": "not_sent"}
    response = proxy.http.get("/answer", params={"status": 503, "x-own": " a\vb ", **forged})
    assert (response.status_code, response.headers["x-own"]) == (503, "a b")
    ours = {name: value for name, value in response.headers.items() if name.startswith("ca2a")}
    assert len(ours.pop("ca2a-request-sha256")) == 64
    assert ours == {"ca2a-assurance": "pinned", "ca2a-peer-key": proxy.key}


@pytest.mark.parametrize(("method", "status"), [("GET", 204), ("GET", 304), ("HEAD", 200)])
def test_a_response_without_a_body(proxy, method, status):
    assert proxy.http.request(method, f"/answer?status={status}").status_code == status


@pytest.mark.parametrize(
    ("line", "headers", "status"),
    [
        ("GET /echo HTTP/1.1", {"host": "localhost:{port}"}, 200),
        ("GET /echo HTTP/1.1", {"origin": "{own}", "sec-fetch-site": "same-origin"}, 200),
        ("GET {own}/echo HTTP/1.1", {}, 200),
        ("GET /echo HTTP/1.1", {"host": "page.example:{port}"}, 403),
        ("GET /echo HTTP/1.1", {"host": "127.0.0.1:1"}, 403),
        ("GET /echo HTTP/1.1", {"origin": "https://page.example"}, 403),
        ("GET /echo HTTP/1.1", {"origin": "null"}, 403),
        ("GET /echo HTTP/1.1", {"sec-fetch-site": "cross-site"}, 403),
        ("GET /echo HTTP/1.1", {"sec-fetch-site": "same-site"}, 403),
        ("GET {other}/echo HTTP/1.1", {}, 403),
        ("GET {own}0/echo HTTP/1.1", {}, 403),
        ("GET /../echo HTTP/1.1", {}, 400),
        ("CONNECT {other_host} HTTP/1.1", {}, 405),
        ("GET /echo HTTP/1.0", {}, 505),
    ],
)
def test_it_serves_only_this_machines_programs_and_one_agent(proxy, line, headers, status):
    with relaying(proxy.relay.url) as other:
        names = {"own": proxy.url, "port": proxy.address[1], "other": other.url}
        names["other_host"] = other.url.removeprefix("http://")
        headers = {name: value.format(**names) for name, value in headers.items()}
        assert status_of(proxy, line.format(**names), **headers) == status
        assert other.requests == []
    assert proxy.app.targets == (["/echo"] if status == 200 else [])


def test_a_target_that_starts_with_two_slashes_names_no_host(proxy):
    with relaying(proxy.relay.url) as other:
        target = other.url.removeprefix("http:") + "/echo"
        assert status_of(proxy, f"GET {target} HTTP/1.1") == 200
        assert other.requests == []
    assert proxy.app.targets == [target]


def test_a_body_arrives_as_it_is_made(proxy):
    with proxy.http.stream("GET", "/steps") as response:
        pieces = response.iter_raw()
        assert next(pieces) == b"first"
        proxy.app.may_go_on.set()
        assert list(pieces) == [b"second"]


@pytest.mark.parametrize("path", ["/quiet", "/silent"])
def test_the_app_is_told_when_the_client_leaves(proxy, path):
    connection = http.client.HTTPConnection(*proxy.address)
    connection.request("GET", path)
    eventually(lambda: proxy.app.targets)
    connection.close()
    assert proxy.app.caller_left.wait(PATIENCE)


@pytest.mark.parametrize("query", ["", "?length=6"])
def test_a_cut_body_breaks_the_connection(proxy, query):
    proxy.app.may_go_on.set()
    with pytest.raises(httpx.RemoteProtocolError):
        proxy.http.get(f"/private/cut{query}")
    assert "denied: HANDLER_FAILED" in proxy.log()
    assert "private" not in proxy.log()


def test_a_body_of_its_stated_length_still_waits_for_the_verdict(proxy):
    proxy.app.may_go_on.set()
    response = proxy.http.get("/cut?length=5")
    assert (response.status_code, response.json()["code"]) == (424, "HANDLER_FAILED")


def test_a_call_that_may_have_run_is_not_to_be_retried(proxy):
    with proxy.relay.losing_replies():
        lost = proxy.http.get("/echo")
    for response, outcome in (lost, "lost"), (proxy.http.get("/fail"), "denied"):
        assert (response.status_code, response.headers["x-should-retry"]) == (424, "false")
        assert response.json()["outcome"] == response.headers["ca2a-outcome"] == outcome
        assert response.json()["execution"] == "unknown"
    assert proxy.app.targets == ["/echo", "/fail"]


def test_a_call_that_never_started_has_a_status_that_fits(proxy, parties):
    def post_through(key, capability):
        with running(parties.proxy_command(proxy.relay.url, key, capability=capability)) as other:
            return httpx.post(f"{other.url}/echo", trust_env=False, timeout=PATIENCE)

    responses = {
        413: proxy.http.post("/echo", content=bytes(1001)),
        403: post_through(proxy.key, "ungranted"),
        502: post_through(ChannelKey.generate().public_key, "agent"),
    }
    for status, response in responses.items():
        assert (response.status_code, response.json()["execution"]) == (status, "not_started")
    assert proxy.app.targets == []
    assert proxy.http.post("/echo", content=bytes(1000)).is_success


@pytest.mark.parametrize(
    ("status", "given", "header", "passed_on"),
    [
        (307, "{agent}/next?a=1", "location", "{own}/next?a=1"),
        (307, "next", "location", "{own}/in/next"),
        (307, "{agent}//other.example", "location", "{own}//other.example"),
        (307, "https://other.example/", "ca2a-refused-location", "https://other.example/"),
        (302, "//other.example/", "ca2a-refused-location", "//other.example/"),
        (302, "http://[", "ca2a-refused-location", "http://["),
        (201, "https://other.example/", "location", "https://other.example/"),
    ],
)
def test_no_redirect_leads_off_the_proxy(proxy, status, given, header, passed_on):
    names = {"agent": proxy.relay.url, "own": proxy.url}
    query = {"status": status, "location": given.format(**names)}
    response = proxy.http.get("/in/answer", params=query)
    locations = {name: value for name, value in response.headers.items() if "location" in name}
    assert (response.status_code, locations) == (status, {header: passed_on.format(**names)})


def test_a_card_points_at_the_proxy(proxy):
    def card(rpc, rest, *grpc):
        urls = {"GRPC": grpc, "JSONRPC": [rpc], "HTTP+JSON": [rest]}
        pairs = [(url, binding) for binding in urls for url in urls[binding]]
        return {
            "name": "é",
            "supportedInterfaces": [{"url": url, "protocolBinding": name} for url, name in pairs],
            "url": pairs[0][0],
            "preferredTransport": pairs[0][1],
            "additionalInterfaces": [{"url": url, "transport": name} for url, name in pairs],
        }

    given = card(f"{proxy.relay.url}/rpc", "http://inner.example/rest", "agent.example:443")
    given["signatures"] = [{"signature": "stale"}]
    expected = card(f"{proxy.url}/rpc", f"{proxy.url}/rest")

    proxy.app.card = json.dumps(given).encode()
    for path in CARD_PATH, "/.well-known/agent.json", "/tenant/extendedAgentCard?a=1", "/any.json":
        response = proxy.http.get(path)
        assert (response.json(), response.headers.get("etag")) == (expected, '"1"')

    proxy.app.card = json.dumps({"id": 1, "result": given}).encode()
    response = proxy.http.post("/rpc", json={"id": 1, "method": "GetExtendedAgentCard"})
    assert response.json() == {"id": 1, "result": expected}


def test_a_card_is_rewritten_after_a_redirect_too(proxy):
    proxy.app.card = json.dumps(card_0_3("https://agent.example/rpc")).encode()
    response = proxy.http.get(CARD_PATH, params={"moved": "/card"}, follow_redirects=True)
    assert (response.json(), response.url.path) == (card_0_3(f"{proxy.url}/rpc"), "/card")


def test_a_card_with_nothing_but_its_interfaces_is_one_too(proxy):
    def card(url):
        return {"supportedInterfaces": [{"url": f"{url}/rpc", "protocolBinding": "JSONRPC"}]}

    proxy.app.card = json.dumps(card(proxy.relay.url)).encode()
    assert proxy.http.get("/my-card").json() == card(proxy.url)


@pytest.mark.parametrize(
    "body",
    [
        b'{"url": "https://a.example",  "skills": 0.10}',
        b'{"supportedInterfaces": ["eth0"], "capabilities": 1}',
        b"[1",
        b"",
    ],
)
def test_what_is_no_card_passes_unchanged(proxy, body):
    proxy.app.card = body
    response = proxy.http.get("/other.json")
    assert (response.content, response.headers["etag"]) == (body, '"1"')


def test_a_card_of_a2a_0_3_means_json_rpc_by_default(proxy):
    proxy.app.card = b'{"url": "https://agent.example"}'
    expected = {"url": f"{proxy.url}/", "preferredTransport": "JSONRPC"}
    assert proxy.http.get(CARD_PATH).json() == expected


@pytest.mark.parametrize("card", [b"[]", b"{", b"{" + b" " * (1 << 20) + b"}"], ids=len)
def test_a_card_that_cannot_be_rewritten_is_withheld(proxy, card):
    proxy.app.card = card
    assert proxy.http.get(CARD_PATH).status_code == 424


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--host=0.0.0.0", "a loopback address"),
        ("--host=", "a loopback address"),
        ("--timeout=0", "the timeout must be more than 0"),
        ("--max-request-bytes=-1", "0 or more bytes"),
        ("--key=missing", "missing: No such file"),
    ],
)
def test_bad_options_are_named(parties, proxy, option, cause):
    assert cause in failure_of(parties.proxy_command(proxy.relay.url, proxy.key, option))
