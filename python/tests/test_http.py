"""What the shared scenarios do not cover of the built-in transport."""

import base64
import gzip
import logging
import select
import socket
import ssl
import threading
from contextlib import contextmanager
from importlib import metadata
from urllib.parse import urlsplit

import httpcore
import pytest
from support import CANARY, REPOSITORY, everything_visible, outcome_of, raw_server, refused

from ca2a_response import LostReply, NotSent


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    return head


def relay(connection, upstream):
    while True:
        for source in select.select([connection, upstream], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (upstream if source is connection else connection).sendall(data)


def connect_to(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port))


@contextmanager
def front(peer, on_post):
    """Relays handshakes to the reference, and hands each POST to `on_post` after its head."""

    def handle(connection, finished):
        head = read_head(connection)
        if head.startswith(b"POST"):
            return on_post(connection, finished)
        with connect_to(peer.reference_url) as upstream:
            upstream.sendall(head)
            return relay(connection, upstream)

    with raw_server(handle) as url:
        yield url


@pytest.fixture
def tls_agent(peer, tmp_path, monkeypatch):
    """The reference behind TLS, and a context that trusts it."""
    monkeypatch.syspath_prepend(REPOSITORY / "tests/peer")
    from certificates import issue

    def handle(connection, _):
        context = tls.contexts["trusted"]
        secured = context.wrap_socket(connection, server_side=True)
        with secured, connect_to(peer.reference_url) as upstream:
            relay(secured, upstream)

    tls = issue(tmp_path)
    with raw_server(handle) as url:
        yield url.replace("http", "https"), ssl.create_default_context(cafile=tls.ca_file)


def test_the_deadline_bounds_a_dripping_tls_handshake(client):
    def drip(connection, finished):
        connection.sendall(b"\x16\x03\x03\x3f\xff")
        while not finished.wait(0.05):
            connection.sendall(b"\x02")

    with raw_server(drip) as url, refused(NotSent, "timeout"):
        client(url.replace("http", "https")).send_task("read", timeout=0.5)


def test_the_deadline_bounds_a_peer_that_reads_slowly(client, peer):
    def sip(connection, finished):
        while not finished.wait(0.05):
            connection.recv(16)

    with front(peer, sip) as url:
        client = client(url)
        client.connect()
        with refused(LostReply, "timeout"):
            client.send_task("read", bytes(700_000), timeout=3)


def test_the_deadline_bounds_the_resolver(client, monkeypatch):
    def look_up(*_, flags=0, **__):
        if not flags & socket.AI_NUMERICHOST:
            finished.wait()
        raise socket.gaierror

    finished = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    # asyncio.run waits for the resolver's thread after the call has ended.
    timer = threading.Timer(2, finished.set)
    timer.start()
    with refused(NotSent, "timeout"):
        client("http://agent.invalid").send_task("read", timeout=0.2)
    finished.set()
    timer.cancel()


def test_each_address_of_a_name_is_tried(client, peer, monkeypatch):
    def look_up(host, port, *_, flags=0, **__):
        if flags & socket.AI_NUMERICHOST:
            raise socket.gaierror
        names.add(host if isinstance(host, str) else host.decode())
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (f"127.0.0.{n}", port)) for n in (2, 1)]

    names, port = set(), urlsplit(peer.reference_url).port
    # A socket that is bound but not listening refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.2", port))
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        assert client(f"http://bücher.invalid:{port}").send_task("read").outcome == "accepted"
    assert names == {"xn--bcher-kva.invalid"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"url": "http://agent.invalid"}, "the peer's host name was not found (check the URL)"),
        ({"proxy": "http://proxy.invalid"}, "proxy's host name was not found (check the proxy arg"),
    ],
)
def test_a_name_that_is_not_found_is_blamed_on_its_argument(client, monkeypatch, options, words):
    def look_up(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with refused(NotSent, "connection_failed") as caught:
        client(**options).connect()
    assert words in str(caught.value)


def test_an_ipv6_address_is_reached_directly(client):
    def answer():
        with listener.accept()[0] as connection:
            heads.append(read_head(connection))

    with socket.create_server(("::1", 0), family=socket.AF_INET6) as listener:
        heads, port = [], listener.getsockname()[1]
        threading.Thread(target=answer, daemon=True).start()
        outcome_of(client(f"http://[0::1]:{port}").connect)
    assert f"Host: [::1]:{port}\r\n".encode() in heads[0]


def test_the_package_requires_what_httpcore_imports_at_each_async_step():
    assert any(each.startswith("sniffio") for each in metadata.requires("ca2a-response"))


def test_the_request_head(client):
    heads = []
    with raw_server(lambda connection, _: heads.append(read_head(connection))) as url:
        outcome_of(client(f"{url}/é%20/", headers={"user-agent": "mine"}).connect)
    first, *headers = heads[0].decode().splitlines()
    assert first.startswith("GET /%C3%A9%20/.well-known/ca2a/channel?nonce=")
    assert sorted(filter(None, headers)) == [
        "Accept-Encoding: identity",
        f"Host: {urlsplit(url).netloc}",
        "user-agent: mine",
    ]


@pytest.mark.parametrize(
    "reply",
    [
        f"{CANARY}\r\n\r\n".encode(),
        f"HTTP/1.1 200 OK\r\n{CANARY}\r\n\r\n".encode(),
        f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{CANARY}\r\n".encode(),
        f"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n{CANARY}".encode(),
        b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"{}")[:-4],
    ],
)
def test_a_broken_reply_is_lost_and_never_quoted(client, peer, caplog, reply):
    def answer(connection, _):
        connection.sendall(reply)
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(65536):
            pass

    caplog.set_level(logging.DEBUG)
    with front(peer, answer) as url, refused(LostReply, "connection_lost") as caught:
        client(url).send_task("read")
    assert CANARY not in everything_visible(caught.value) + caplog.text


def test_other_users_of_httpcore_keep_their_logs(client, peer, caplog):
    caplog.set_level(logging.DEBUG, "httpcore")
    client().connect()
    assert not caplog.records
    httpcore.request("GET", peer.reference_url)
    assert "receive_response_headers" in caplog.text


@contextmanager
def proxy_to(url, heads):
    def handle(connection, _):
        heads.append(head := read_head(connection))
        with connect_to(url) as upstream:
            if head.startswith(b"CONNECT"):
                connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head.replace(url.encode(), b"", 1))
            relay(connection, upstream)

    with raw_server(handle) as proxy:
        yield proxy


def test_a_proxy_forwards_http_with_its_credentials(client, peer):
    heads = []
    with proxy_to(peer.reference_url, heads) as proxy:
        reply = client(proxy=proxy.replace("//", "//me:p%40ss@")).send_task("read")
    assert reply.outcome == "accepted"
    assert [base64.b64encode(b"me:p@ss") in head for head in heads] == [True, True]


def test_a_proxy_tunnels_https(client, tls_agent):
    heads, (url, context) = [], tls_agent
    with proxy_to(url, heads) as proxy:
        assert client(url, proxy=proxy, ssl_context=context).send_task("read").outcome == "accepted"
    assert [head.split()[0] for head in heads] == [b"CONNECT", b"CONNECT"]


def test_what_follows_a_proxys_reply_is_not_taken_for_the_agents(client, tls_agent):
    def handle(connection, _):
        read_head(connection)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n!")
        with connect_to(url) as upstream:
            relay(connection, upstream)

    url, context = tls_agent
    with raw_server(handle) as proxy:
        assert client(url, proxy=proxy, ssl_context=context).send_task("read").outcome == "accepted"


def test_a_refused_tunnel_has_sent_nothing(client, tls_agent, caplog):
    def handle(connection, _):
        read_head(connection)
        if next(refusals):
            return connection.sendall(f"HTTP/1.1 403 {CANARY}\r\n\r\n".encode())
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with connect_to(url) as upstream:
            return relay(connection, upstream)

    caplog.set_level(logging.DEBUG)
    refusals, (url, context) = iter([False, True]), tls_agent
    with raw_server(handle) as proxy, refused(NotSent, "connection_failed") as caught:
        client(url, proxy=proxy, ssl_context=context).send_task("read")
    assert list(refusals) == []
    assert CANARY not in everything_visible(caught.value) + caplog.text


def test_the_environments_proxy_is_ignored(client, peer, monkeypatch):
    heads = []
    with proxy_to(peer.reference_url, heads) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert client().send_task("read").outcome == "accepted"
    assert heads == []
