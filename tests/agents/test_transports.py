"""The four sealed clients and their transports: httpx and httpx2, blocking and async."""

import asyncio
import hashlib
import itertools
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import httpx2
import pytest
from http_app import FLOOD_PIECES, App, headers_seen
from parties import PATIENCE
from relay import relaying
from servers import eventually, serving

import ca2a_response.httpx
import ca2a_response.httpx2
from ca2a_response import (
    AsyncClient,
    ChannelKey,
    Client,
    Denied,
    Evidence,
    InvalidInput,
    LostReply,
    NotSent,
)

OURS = {httpx: ca2a_response.httpx, httpx2: ca2a_response.httpx2}


@pytest.fixture(scope="module")
def started(parties):
    app = App()
    gateway = parties.gateway(app, capabilities=["other"])
    with serving(gateway) as url, relaying(url) as relay:
        yield SimpleNamespace(app=app, url=relay.url, key=gateway.public_key, relay=relay)


@pytest.fixture
def agent(started):
    started.app.reset()
    yield started
    started.app.may_go_on.set()


class Blocking:
    """One way to use either kind of httpx client."""

    kind = Client

    def __init__(self, library, client, capability, options):
        self.http = OURS[library].SealedClient(client, capability, follow_redirects=True, **options)

    def send(self, method, url, stream=False, **options):
        return self.http.send(self.http.build_request(method, url, **options), stream=stream)

    def pieces(self, response):
        return response.iter_raw()

    def close(self, closable):
        closable.close()

    def upload(self, pieces):
        return pieces


class Async:
    kind = AsyncClient

    def __init__(self, library, client, capability, options, run):
        kind = OURS[library].AsyncSealedClient
        self.http = kind(client, capability, follow_redirects=True, **options)
        self.run = run

    def send(self, method, url, stream=False, **options):
        request = self.http.build_request(method, url, **options)
        return self.run(self.http.send(request, stream=stream))

    def pieces(self, response):
        async def take():
            return await anext(pieces, None)

        pieces = response.aiter_raw()
        return iter(lambda: self.run(take()), None)

    def close(self, closable):
        self.run(closable.aclose())

    async def upload(self, pieces):
        for piece in pieces:
            yield piece


@pytest.fixture(
    params=itertools.product([httpx, httpx2], [Blocking, Async]),
    ids=lambda param: f"{param[0].__name__}-{param[1].__name__}",
)
def connect(request, parties, agent):
    library, way = request.param
    with asyncio.Runner() as runner:

        def connect(url=agent.url, key=agent.key, capability="agent", **options):
            run = [runner.run] if way is Async else []
            return way(library, parties.client(url, key, way.kind), capability, options, *run)

        yield connect


def test_a_request_and_its_response_travel_sealed(connect, agent, parties):
    body = b"a private body \xff"
    response = connect().send(
        "PUT", f"{agent.url}/private-path/echo?q=1", content=body, headers={"X-Note": b"caf\xe9"}
    )
    seen = response.json()
    assert (seen["method"], seen["query"]) == ("PUT", "q=1")
    assert seen["sha256"] == hashlib.sha256(body).hexdigest()
    assert seen["user"] == parties.subjects["first"]
    assert headers_seen(response)["x-note"] == "café"
    assert not any(map(agent.relay.saw, ["private", "x-note", "PUT /"]))

    proof = response.extensions
    assert (proof["ca2a_assurance"], proof["ca2a_peer_key"]) == ("pinned", agent.key)
    assert proof["ca2a_measurement"] is None
    assert len(bytes.fromhex(proof["ca2a_request_sha256"])) == 32


@pytest.mark.parametrize("status", [204, 404, 500])
def test_any_status_is_a_response(connect, agent, status):
    assert connect().send("GET", f"{agent.url}/answer?status={status}").status_code == status


def test_one_appraisal_serves_many_requests(connect, agent):
    http, before = connect(), agent.relay.count("GET /")
    for _ in range(3):
        http.send("GET", f"{agent.url}/echo")
    assert agent.relay.count("GET /") == before + 1


def test_the_attester_is_asked(connect, agent):
    def attest(binding):
        roles.append(binding.role)
        return Evidence.software_only()

    roles = []
    assert connect(attester=attest).send("GET", f"{agent.url}/echo").is_success
    assert roles == ["caller"]


def test_a_body_arrives_as_it_is_made(connect, agent):
    http = connect()
    pieces = http.pieces(http.send("GET", f"{agent.url}/steps", stream=True))
    assert next(pieces) == b"first"
    agent.app.may_go_on.set()
    assert list(pieces) == [b"second"]


def test_a_reader_that_stops_holds_the_app_back(connect, agent):
    def has_stalled():
        before = agent.app.flooded
        time.sleep(0.2)
        return before == agent.app.flooded > 0

    http = connect()
    response = http.send("GET", f"{agent.url}/flood", stream=True)
    eventually(has_stalled)
    assert agent.app.flooded < FLOOD_PIECES
    http.close(response)
    assert agent.app.caller_left.wait(PATIENCE)


@pytest.mark.parametrize("query", ["", "?length=6"])
def test_a_cut_body_is_an_error(connect, agent, query):
    http = connect()
    pieces = http.pieces(http.send("GET", f"{agent.url}/cut{query}", stream=True))
    assert next(pieces) == b"first"
    agent.app.may_go_on.set()
    with pytest.raises(Denied) as caught:
        next(pieces)
    assert (caught.value.stage, caught.value.execution) == ("handler", "unknown")


def test_a_body_of_its_stated_length_still_waits_for_the_verdict(connect, agent):
    http = connect()
    agent.app.may_go_on.set()
    pieces = http.pieces(http.send("GET", f"{agent.url}/cut?length=5", stream=True))
    with pytest.raises(Denied, match="HANDLER_FAILED"):
        next(pieces)


@pytest.mark.parametrize("what", ["response", "client"])
def test_closing_tells_the_app(connect, agent, what):
    http = connect()
    response = http.send("GET", f"{agent.url}/quiet", stream=True)
    http.close(response if what == "response" else http.http)
    assert agent.app.caller_left.wait(PATIENCE)


def test_outcomes_are_raised_as_themselves(connect, agent):
    url = f"{agent.url}/echo"
    with pytest.raises(NotSent):
        connect(key=ChannelKey.generate().public_key).send("GET", url)
    with pytest.raises(Denied) as caught:
        connect(capability="other").send("GET", url)
    assert caught.value.execution == "not_started"
    assert agent.app.targets == []
    with agent.relay.losing_replies(), pytest.raises(LostReply):
        connect().send("GET", url)
    assert agent.app.targets == ["/echo"]


def test_another_origin_gets_nothing(connect, agent):
    with relaying(agent.url) as elsewhere, pytest.raises(NotSent) as caught:
        connect().send("POST", f"{elsewhere.url}/echo", content=b"private")
    assert (caught.value.reason, elsewhere.requests) == ("invalid_url", [])


@pytest.mark.parametrize("status", [303, 307])
def test_a_request_that_is_redirected_to_another_origin_has_run(connect, agent, status):
    http, redirect = connect(), f"/answer?status={status}&location="
    with relaying(agent.url) as elsewhere:
        for _ in "first try", "retry":
            with pytest.raises(LostReply) as caught:
                http.send("POST", f"{redirect}{elsewhere.url}/echo", content=b"private")
            assert (caught.value.reason, caught.value.execution) == ("redirect_failed", "unknown")
    assert (agent.app.targets, elsewhere.requests) == (["/answer"], [])
    assert http.send("POST", f"{redirect}/echo", content=b"private").is_success


@pytest.mark.parametrize("option", ["proxy", "mounts", "transport", "verify"])
def test_nothing_can_be_set_that_would_go_around_the_seal(connect, agent, option):
    with pytest.raises(InvalidInput, match=f"takes no `{option}`"):
        connect(**{option: {"proxy": agent.url, "mounts": {"all://": None}}.get(option)})


def test_only_the_caller_can_ask_for_compression(connect, agent):
    def asked(**headers):
        response = connect().send("GET", f"{agent.url}/echo", headers=headers)
        return headers_seen(response)["accept-encoding"]

    assert (asked(), asked(**{"Accept-Encoding": "gzip"})) == ("identity", "gzip")


def test_the_agents_url_may_be_spelled_another_way(connect, agent):
    url = agent.url.replace("http://127.0.0.1", "HTTP://LocalHost")
    assert connect(url + "/").send("GET", f"{url.lower()}/echo").is_success


def test_the_environments_proxy_gets_nothing(connect, agent, monkeypatch):
    with relaying(agent.url) as proxy:
        for name in "http_proxy", "all_proxy":
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert connect().send("GET", f"{agent.url}/echo").extensions["ca2a_assurance"] == "pinned"
        assert proxy.requests == []


def test_a_streamed_body_is_held_up_to_a_limit(connect, agent):
    http, url = connect(max_request_bytes=6), f"{agent.url}/echo"
    with pytest.raises(NotSent) as caught:
        http.send("POST", url, content=http.upload(itertools.repeat(b"abc")))
    assert (caught.value.reason, agent.app.targets) == ("too_large", [])
    response = http.send("POST", url, content=http.upload(iter([b"abc", b"def"])))
    assert response.json()["sha256"] == hashlib.sha256(b"abcdef").hexdigest()


def test_a_timeout_that_was_chosen_counts(connect, agent):
    limit = {"timeout": 0.5}
    for options, request_options in (limit, {}), ({}, limit), ({"call_timeout": 0.5}, {}):
        # A busy machine may use the time up before the request leaves.
        with pytest.raises((LostReply, NotSent)) as caught:
            connect(**options).send("GET", f"{agent.url}/quiet", **request_options)
        assert caught.value.reason == "timeout"


def test_five_seconds_end_a_quiet_stream_only_if_they_were_chosen(parties, agent):
    client = parties.client(agent.url, agent.key, AsyncClient)
    five = httpx.Client().timeout.read

    async def read(http):
        async with http:
            return (await http.get(f"{agent.url}/steps")).text

    async def read_all():
        patient, hasty = [], []
        for library, ours in OURS.items():
            transport = ours.AsyncSealedTransport(client, "agent")
            patient += (
                library.AsyncClient(transport=transport),
                ours.AsyncSealedClient(client, "agent"),
            )
            hasty.append(ours.AsyncSealedClient(client, "agent", timeout=five))
        reads = asyncio.gather(*map(read, patient + hasty), return_exceptions=True)
        await asyncio.to_thread(eventually, lambda: len(agent.app.targets) == 6)
        await asyncio.sleep(five + 2)
        agent.app.may_go_on.set()
        return await reads

    results = [getattr(each, "reason", each) for each in asyncio.run(read_all())]
    assert results == ["firstsecond"] * 4 + ["timeout"] * 2


def test_a_client_of_the_wrong_kind_is_named(parties, agent):
    blocking = parties.client(agent.url, agent.key)
    with pytest.raises(InvalidInput, match=r"must be a ca2a_response\.AsyncClient, not Client"):
        ca2a_response.httpx.AsyncSealedTransport(blocking, "agent")
    with pytest.raises(InvalidInput, match=r"must be a ca2a_response\.Client, not AsyncClient"):
        ca2a_response.httpx.SealedTransport(parties.client(agent.url, agent.key, AsyncClient), "a")
    with pytest.raises(NotSent, match="only requests from a client of httpx2"):
        httpx.Client(transport=ca2a_response.httpx2.SealedTransport(blocking, "a")).get(agent.url)


@pytest.mark.parametrize("extra", ["a2a", "httpx", "httpx2"])
def test_the_package_needs_no_extra_and_names_a_missing_one(extra):
    program = (
        "import sys; sys.modules.update(a2a=None, httpx=None, httpx2=None);"
        f"import ca2a_response._command; print('imported'); import ca2a_response.{extra}"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert result.stderr.endswith(f"extra: ca2a-response[{extra}]\n")
