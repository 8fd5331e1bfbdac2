"""`ca2a-response serve --upstream`."""

import asyncio
import hashlib
import json
import os
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import certificates
import httpx
import pytest
from http_app import App, headers_seen
from parties import PATIENCE, failure_of, running
from relay import relaying
from servers import eventually, serving

from ca2a_response import AsyncClient, Chain, Denied, Evidence, NotSent
from ca2a_response.a2a import BINDING
from ca2a_response.httpx import AsyncSealedClient, SealedClient

CAPABILITY = "é, and more"
CARD = {"supportedInterfaces": [{"url": "https://agent.example", "protocolBinding": "JSONRPC"}]}
FORGED = dict.fromkeys(
    ["ca2a-subject", "CA2A_Subject", "ca2a-user", "CA2A_User", "x-forwarded-host"], "forged"
)


@contextmanager
def served(parties, upstream, *options, **process):
    command = parties.serve_command(upstream, *options, capability=CAPABILITY)
    with running(command, **process) as server:

        def sealed(**options):
            client = parties.client(server.url, server.channel_key)
            return SealedClient(client, CAPABILITY, **options)

        clear = httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE)
        with clear:
            yield SimpleNamespace(**vars(server), sealed=sealed, clear=clear)


@pytest.fixture(scope="module")
def started(parties):
    app, card = App(), parties.folder / "card.json"
    card.write_text(json.dumps(CARD, indent=2), encoding="utf-8-sig", newline="\r\n")
    options = "--public-card", card, "--origin", "https://agent.example"
    options += "--public-path", "/open/echo", "--public-path", "/open/cut"
    with serving(app) as upstream, relaying(upstream) as proxy:
        environment = os.environ | {"http_proxy": proxy.url, "no_proxy": ""}
        with served(parties, f"{upstream}/base/", *options, env=environment) as server:
            yield SimpleNamespace(**vars(server), app=app, upstream=upstream)
        assert proxy.requests == []


@pytest.fixture
def server(started):
    started.app.reset()
    yield started
    started.app.may_go_on.set()


def test_the_upstream_learns_who_is_calling(server, parties):
    http = server.sealed(attester=lambda _: Evidence.software_only(), parent_record_hash="ab" * 32)
    body = os.urandom(1_000_000)
    response = http.post("/a%2Fb/echo?q=%20", content=body, headers=FORGED)
    assert server.app.targets == ["/base/a%2Fb/echo"]
    assert response.json()["query"] == "q=%20"
    assert response.json()["sha256"] == hashlib.sha256(body).hexdigest()

    seen = headers_seen(response)
    assert "forged" not in seen.values()
    assert seen["host"] == server.upstream.removeprefix("http://")
    assert (seen["x-forwarded-proto"], seen["x-forwarded-host"]) == ("https", "agent.example")
    assert seen["ca2a-user"] == seen["ca2a-subject"] == parties.subjects["first"]
    assert seen["ca2a-capability"] == seen["ca2a-effective-scope"] == "%C3%A9%2C%20and%20more"
    assert seen["ca2a-parent-record-hash"] == "ab" * 32
    assert seen["ca2a-caller-attestation"] == "software-only"
    assert Chain.from_json(unquote(seen["ca2a-chain"])) == parties.identities["first"].chain
    assert seen["ca2a-record-id"]
    assert len(bytes.fromhex(seen["ca2a-record-hash"])) == 32


def test_only_public_paths_are_open_and_they_have_no_identity(server):
    assert server.clear.get("/echo").status_code == 404
    response = server.clear.post("/open%2Fecho", content=iter([b"a", b"b"]), headers=FORGED)
    assert server.app.targets == ["/base/open/echo"]
    assert response.json()["sha256"] == hashlib.sha256(b"ab").hexdigest()
    assert "forged" not in headers_seen(response).values()
    assert not [name for name in headers_seen(response) if name.startswith("ca2a")]


def test_the_public_card_has_our_binding(server):
    [interface] = server.clear.get("/.well-known/agent-card.json").json()["supportedInterfaces"]
    assert interface == {"url": "https://agent.example", "protocolBinding": BINDING}


def test_no_request_leaves_the_base_path_or_the_host(server):
    http = server.sealed()
    with relaying(server.upstream) as elsewhere:
        host = elsewhere.url.removeprefix("http://")
        for path in "/%2e%2e/echo", "/a/..%2f..%2fecho":
            with pytest.raises(NotSent):
                http.get(str(http.base_url).rstrip("/") + path)
        http.get(f"/@{host}/echo", headers={"host": host})
        http.get(str(http.base_url).rstrip("/") + f"//{host}/echo")
        assert server.app.targets == [f"/base/@{host}/echo", f"/base//{host}/echo"]
        assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("given", "passed_on"),
    [
        ("{upstream}/base/next?a=1#b", "/next?a=1#b"),
        ("{upstream}/base", "/"),
        ("/base/next", "/next"),
        ("next", "/in/next"),
        ("{upstream}/base//other.example/", "/.//other.example/"),
        ("/basement", "/basement"),
        ("https://other.example/base/next", "https://other.example/base/next"),
    ],
)
def test_a_location_on_the_upstream_becomes_relative(server, given, passed_on):
    query = {"status": 307, "location": given.format(upstream=server.upstream)}
    assert server.sealed().get("/in/answer", params=query).headers["location"] == passed_on


@pytest.mark.parametrize(("method", "status"), [("GET", 204), ("HEAD", 200), ("GET", 500)])
def test_any_status_is_a_response(server, method, status):
    assert server.sealed().request(method, f"/answer?status={status}").status_code == status


def test_a_body_arrives_as_it_is_made(server):
    with server.sealed().stream("GET", "/steps") as response:
        pieces = response.iter_raw()
        assert next(pieces) == b"first"
        server.app.may_go_on.set()
        assert list(pieces) == [b"second"]


def test_the_upstream_is_left_when_the_caller_leaves(server):
    with server.sealed().stream("GET", "/quiet"):
        pass
    assert server.app.caller_left.wait(PATIENCE)


def test_also_before_it_has_answered(server, parties):
    async def call_and_leave():
        client = parties.client(server.url, server.channel_key, AsyncClient)
        async with AsyncSealedClient(client, CAPABILITY) as http:
            call = asyncio.create_task(http.get(f"{server.url}/silent"))
            await asyncio.to_thread(eventually, lambda: server.app.targets)
            call.cancel()

    asyncio.run(call_and_leave())
    assert server.app.caller_left.wait(PATIENCE)


@pytest.mark.parametrize("query", ["", "?length=9"])
def test_an_upstream_that_breaks_midway_is_no_success(server, query):
    server.app.may_go_on.set()
    with pytest.raises(Denied) as caught:
        server.sealed().get(f"/private/cut{query}")
    assert (caught.value.code, caught.value.stage) == ("UPSTREAM_FAILED", "handler")
    with pytest.raises(httpx.RemoteProtocolError):
        server.clear.get(f"/open/cut{query}")
    assert "the upstream failed" in server.log()
    assert "cut" not in server.log()


def test_a_response_that_cannot_show_its_end_needs_a_setting(parties):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"400 of 1,000 rows")

    with HTTPServer(("127.0.0.1", 0), Handler) as upstream:
        threading.Thread(target=upstream.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{upstream.server_port}"
        try:
            with served(parties, url) as server:
                with pytest.raises(Denied, match="UPSTREAM_FAILED"):
                    server.sealed().get("/")
                assert "--allow-unframed-responses" in server.log()
            with served(parties, url, "--allow-unframed-responses") as server:
                assert server.sealed().get("/").text == "400 of 1,000 rows"
        finally:
            upstream.shutdown()


def test_an_upstream_that_is_down(parties):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        upstream = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with served(parties, upstream, "--public-path", "/health") as server:
            with pytest.raises(Denied) as caught:
                server.sealed().get("/")
            assert (caught.value.status, caught.value.stage) == (502, "admission")
            assert (caught.value.code, caught.value.execution) == ("UPSTREAM_FAILED", "not_started")
            assert server.clear.get("/health").status_code == 502


def test_an_upstream_on_https_must_be_trusted(parties, tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    tls = certificates.issue(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as upstream:
        upstream.socket = tls.contexts["trusted"].wrap_socket(upstream.socket, server_side=True)
        threading.Thread(target=upstream.serve_forever, args=(0.01,)).start()
        url = f"https://127.0.0.1:{upstream.server_port}"
        try:
            with served(parties, url) as server, pytest.raises(Denied, match="UPSTREAM_FAILED"):
                server.sealed().get("/")
            with served(parties, url, "--upstream-ca-file", tls.ca_file) as server:
                assert server.sealed().get("/").status_code == 204
        finally:
            upstream.shutdown()


def test_push_notifications_can_be_allowed(parties, server):
    request = {"method": "CreateTaskPushNotificationConfig"}
    with pytest.raises(Denied):
        server.sealed().post("/echo", json=request)
    with served(parties, server.upstream, "--allow-push-notifications") as allowing:
        assert allowing.sealed().post("/echo", json=request).is_success


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--capability", "second"], "exactly one --capability"),
        (["json:loads"], "exactly one of a handler"),
        (["--legacy"], "sealed calls alone"),
        (["--upstream", "localhost:80"], "--upstream must start with http://"),
        (["--upstream", "http://user:password@localhost"], "--upstream has a user name"),
        (["--upstream", "http://a..b"], "--upstream has a host name"),
        (["--public-path", "/open/*"], "one exact path"),
        (["--public-card", os.devnull], "the agent card is not a JSON object"),
        (["--origin", "http://[agent"], "the origin is a scheme and a host"),
        (["--upstream-ca-file", "missing"], "missing: No such file"),
    ],
)
def test_bad_options_are_named(parties, server, options, cause):
    assert cause in failure_of(parties.serve_command(server.upstream, *options))


def test_its_options_need_an_upstream(parties):
    command = parties.serve_command("URL", "--public-path", "/health", "--echo", users=())
    command = [word for word in command if word not in ("--upstream", "URL")]
    assert failure_of(command) == "--public-path needs --upstream"
