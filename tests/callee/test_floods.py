"""What callers with no credential can make a callee or `serve` hold and log."""

import asyncio
import http.client
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import certificates
import pytest
from servers import (
    TASK,
    call,
    callee,
    eventually,
    post,
    request,
    served,
    serving,
    verdict,
)

from ca2a_response import Evidence

PATH = "/.well-known/ca2a/channel?nonce=n"
HANDSHAKE = f"GET {PATH} HTTP/1.1\r\nHost: agent\r\n\r\n".encode()
ATTESTER_TURNS = 8


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), 120)


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionResetError):
        while piece := connection.recv(1 << 16):
            received += piece
    return bytes(received)


def handshake_on(connection):
    connection.sendall(HANDSHAKE)
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    reply.read()
    return reply.status


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with served(tmp_path_factory.mktemp("agent")) as agent:
        yield agent


def test_serve_answers_pipelined_requests_in_turn(agent):
    last = HANDSHAKE.replace(b"Host", b"Connection: close\r\nHost")
    with connect(agent.url) as connection:
        connection.sendall(HANDSHAKE * 199 + last)
        replies = until_closed(connection).split(b"HTTP/1.1 200 OK")[1:]
    assert [b"connection: close" in reply for reply in replies] == [False] * 199 + [True]


def test_serve_does_not_read_ahead_of_a_sender_that_never_reads(tmp_path):
    with (
        served(tmp_path, "--write-timeout", "0.5") as agent,
        connect(agent.url) as connection,
        pytest.raises(ConnectionError),
    ):
        # This is more than the system's buffers hold.
        connection.sendall(HANDSHAKE * 500_000)


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        b"GET / HTTP/1.1\r\nA: ",
        b"POST %b HTTP/1.1\r\n%b\r\n\r\n0\r\nA: " % (TASK.encode(), b"Transfer-Encoding: chunked"),
    ],
    ids=["target", "header", "trailer"],
)
def test_serve_drops_a_head_of_no_end(agent, start):
    with connect(agent.url) as connection, pytest.raises(ConnectionError):
        connection.sendall(start + b"a" * (32 << 20))


def test_serve_logs_few_of_the_requests_that_anyone_can_send(tmp_path):
    with served(tmp_path) as agent:
        for _ in range(130):
            assert post(agent.url, TASK, b"?")[0] == 400
            with connect(agent.url) as connection:
                connection.sendall(b"\0\r\n\r\n")
                until_closed(connection)
        assert verdict(call(agent.url)) == "accepted"
        log = agent.log()
    # The minute may have ended once.
    assert 60 <= log.count('"unauthenticated"') <= 120
    assert 1 <= log.count("Invalid HTTP request") <= 2
    assert "only 60 requests a minute" in log
    assert '"accepted"' in log


def test_serve_drops_a_silent_tls_connection_long_before_an_idle_one(agent, tmp_path):
    tls = certificates.issue(tmp_path)
    context = ssl.create_default_context(cafile=tls.ca_file)
    with (
        served(tmp_path, "--tls-cert", "trusted.pem") as secure,
        connect(agent.url) as idle,
    ):
        assert handshake_on(idle) == 200
        with (
            connect(secure.url) as silent,
            context.wrap_socket(connect(secure.url), server_hostname="127.0.0.1") as greeted,
        ):
            # Without a limit of ours, it would last for 60 seconds.
            silent.settimeout(45)
            assert until_closed(silent) == until_closed(greeted) == b""
        assert handshake_on(idle) == 200


def test_a_handshake_whose_sender_left_never_reaches_the_attester():
    asked, go_on = [], threading.Event()

    def attest(binding):
        asked.append(binding.nonce)
        assert go_on.wait(120)
        return Evidence.software_only()

    app = callee(attester=attest)
    waiting = app._host.turns._wakers
    with serving(app) as url, ExitStack() as stack:
        stack.callback(go_on.set)
        first = [stack.enter_context(connect(url)) for _ in range(ATTESTER_TURNS)]
        for connection in first:
            connection.sendall(HANDSHAKE)
        eventually(lambda: len(asked) == ATTESTER_TURNS)
        with connect(url) as gone:
            gone.sendall(HANDSHAKE.replace(b"=n", b"=gone"))
            eventually(lambda: waiting)
        eventually(lambda: not waiting)
        patient = stack.enter_context(connect(url))
        patient.sendall(HANDSHAKE.replace(b"=n", b"=patient"))
        eventually(lambda: waiting)
        go_on.set()
        assert patient.recv(12) == b"HTTP/1.1 200"
    assert asked[ATTESTER_TURNS:] == ["patient"]


def test_a_burst_of_large_bodies_that_have_all_arrived_displaces_none():
    app, statuses = callee(payload_budget=1), []

    async def deliver():
        pieces = [bytes(256 << 10)] * 4

        async def receive():
            await asyncio.sleep(0)
            return {"type": "http.request", "body": pieces.pop(), "more_body": bool(pieces)}

        async def send(event):
            statuses.append(event.get("status"))

        headers = [(b"content-length", b"%d" % (1 << 20))]
        scope = {"type": "http", "method": "POST", "path": TASK, "query_string": b""}
        await app(scope | {"headers": headers}, receive, send)

    async def burst():
        await asyncio.gather(*(deliver() for _ in range(40)))

    asyncio.run(burst())
    assert list(filter(None, statuses)) == [400] * 40


def test_an_attester_that_keeps_failing_is_logged_once(caplog):
    def attest(binding):
        raise OSError

    with serving(callee(attester=attest)) as url:
        assert [request(url, "GET", PATH)[0] for _ in range(3)] == [500] * 3
    assert caplog.text.count("the 'Attest' step failed") == 1
