"""Kept connections, in programs that never close a client. The shared scenarios test their use."""

import asyncio
import itertools
import operator
import select
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohappyeyeballs
import pytest
from support import raw_server, refused, sealed_agent

from ca2a_response import AsyncClient, Client, LostReply, Trust
from ca2a_response._constants import IDLE_CONNECTION_LIFETIME, MAX_IDLE_CONNECTIONS
from ca2a_response._http.pools import Pooled
from ca2a_response._http.wires import _Wire
from ca2a_response.callee import Sealed


async def echo(task):
    async def items():
        yield task.payload
        if task.payload == b"stall":
            await asyncio.Event().wait()

    return Sealed(items()) if task.sealed else None


@contextmanager
def counted(url):
    """A relay that counts its connections, and leaves it to the client to close them.

    It hangs up on one in `dead` once that is used. `asked` has those on which a request came.
    """
    seen = SimpleNamespace(
        opened=[], asked=[], dead=[], carried=bytearray(), closed=threading.Semaphore(0)
    )

    def relay(connection, finished):
        seen.opened.append(connection)
        try:
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as upstream:
                other = {connection: upstream, upstream: connection}
                while not finished.is_set():
                    for source in select.select(list(other), [], [], 0.1)[0]:
                        if data := source.recv(1 << 16):
                            if data.startswith((b"GET ", b"POST ")):
                                seen.asked.append(connection)
                            if connection in seen.dead:
                                return
                            seen.carried.extend(data)
                            other[source].sendall(data)
                        elif source is connection:
                            return
                        else:
                            del other[upstream]
        finally:
            seen.closed.release()

    with raw_server(relay) as seen.url:
        yield seen


def has_closed(agent, count=1):
    return all(agent.closed.acquire(timeout=20) for _ in range(count))


@pytest.fixture
def agent(peer):
    with sealed_agent(echo, peer.root_key) as (url, _), counted(url) as seen:
        yield seen


@pytest.fixture
def make(agent, identity):
    return lambda kind=Client: kind(agent.url, identity, trust=Trust.unattested())


def test_leaving_the_block_closes_the_connection_and_the_client_stays_usable(agent, make):
    with make() as client:
        client.connect()
        client.connect()
    assert len(agent.opened) == 1
    assert has_closed(agent)
    assert client.send_task("read").outcome == "accepted"


def test_leaving_the_async_block_closes_the_connection(agent, make):
    async def main():
        async with client:
            await client.connect()

    client = make(AsyncClient)
    asyncio.run(main())
    assert has_closed(agent)


def test_dropping_a_client_closes_its_connection(agent, make):
    make().send_task("read")
    asyncio.run(make(AsyncClient).send_task("read"))
    assert has_closed(agent, len(agent.opened))


def test_clients_share_no_connection(agent, make):
    clients = [make() for _ in range(3)]
    for client in clients:
        client.connect()
    assert len(agent.opened) == len(clients)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no poll")
@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_new_connection_that_was_closed_during_a_pause_is_replaced(
    agent, make, monkeypatch, kind
):
    before_write, paused = _Wire._before_write, []

    def pause_until_the_server_gives_up(wire):
        if not paused:
            paused.append(wire)
            while not agent.opened:
                time.sleep(0.01)
            agent.opened[0].shutdown(socket.SHUT_RDWR)
            select.select([wire._socket], [], [], 120)
        before_write(wire)

    monkeypatch.setattr(_Wire, "_before_write", pause_until_the_server_gives_up)
    reply = make(kind).send_task("read")
    assert (reply if kind is Client else asyncio.run(reply)).outcome == "accepted"
    assert agent.asked == [agent.opened[1]] * 2


def open_streams(client, count):
    """Each has a connection of its own, which is busy until the stream is read to its end."""
    streams = [client.stream_sealed_task("read", b"item").__enter__() for _ in range(count)]
    assert [next(stream) for stream in streams] == [b"item"] * count
    return streams


def read_out(streams):
    assert not [item for stream in streams for item in stream]


def test_only_idle_connections_count_towards_the_limit(agent, make):
    client = make()
    streams = open_streams(client, MAX_IDLE_CONNECTIONS + 3)
    assert len(agent.opened) == len(streams)
    read_out(streams)
    assert has_closed(agent, 3)
    assert not agent.closed.acquire(blocking=False)


def test_the_connection_that_was_used_last_is_taken_first(agent, make):
    client = make()
    first, second, third = open_streams(client, 3)
    read_out([first, third, second])
    agent.asked.clear()
    client.send_task("read")
    assert set(agent.asked) == {agent.opened[1]}


def test_a_handshake_gets_past_many_connections_that_died_unnoticed(agent, make):
    client = make()
    read_out(open_streams(client, 5))
    agent.dead.extend(agent.opened)
    agent.asked.clear()
    client.connect()
    assert agent.asked == agent.opened[4:]


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_no_task_of_a_burst_takes_a_connection_that_the_server_has_closed(
    peer, identity, monkeypatch, kind
):
    async def gather(task):
        await asyncio.wait_for(everyone.wait(), 20)

    async def burst():
        calls = [partial(client.send_task, "read")] * everyone.parties
        if kind is AsyncClient:
            return await asyncio.gather(*(call() for call in calls))
        with ThreadPoolExecutor(len(calls)) as pool:
            return list(pool.map(operator.call, calls))

    everyone = asyncio.Barrier(20)
    monkeypatch.setattr(socketserver.TCPServer, "request_queue_size", everyone.parties)
    with sealed_agent(gather, peer.root_key) as (url, _), counted(url) as agent:
        client = kind(agent.url, identity, trust=Trust.unattested())
        asyncio.run(client.connect()) if kind is AsyncClient else client.connect()
        asyncio.run(burst())
        before = agent.opened.copy()
        for connection in before:
            connection.shutdown(socket.SHUT_RDWR)
        assert has_closed(agent, len(before))
        assert {reply.outcome for reply in asyncio.run(burst())} == {"accepted"}
    assert len(before) >= everyone.parties


def test_a_finalizer_may_leave_a_stream_while_the_pool_is_locked(agent, make, monkeypatch):
    def is_available(_):
        stream.__exit__(None, None, None)
        return False

    client = make()
    [stream] = open_streams(client, 1)
    monkeypatch.setattr(Pooled, "is_available", is_available)
    assert client.send_task("read").outcome == "accepted"
    assert has_closed(agent)


def test_threads_with_their_own_loops_may_share_an_async_client(make):
    def call(payload):
        return asyncio.run(client.send_sealed_task("read", payload)).output

    client, payloads = make(AsyncClient), [b"%d" % number for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, payloads)) == payloads


def test_a_connection_is_not_used_after_the_machine_has_slept(agent, make, monkeypatch):
    client = make()
    client.connect()
    later = time.time() + IDLE_CONNECTION_LIFETIME + 1
    monkeypatch.setattr(time, "time", lambda: later)
    client.connect()
    assert len(agent.opened) == 2


def test_threads_that_share_a_client_get_their_own_replies(agent, make):
    client, payloads = make(), [b"%d" % number for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(client.send_sealed_task, itertools.repeat("read"), payloads)
        assert [reply.output for reply in replies] == payloads
    assert len(agent.opened) < len(payloads) / 2


def test_leaving_a_stream_wakes_the_task_that_reads_it(agent, make):
    async def main():
        async with make(AsyncClient).stream_sealed_task("read", b"stall") as stream:
            assert await anext(stream) == b"stall"
            reader = asyncio.ensure_future(anext(stream))
            await asyncio.sleep(0)
        with refused(LostReply, "cancelled"):
            await asyncio.wait_for(reader, 10)

    asyncio.run(main())
    assert has_closed(agent)


def test_a_stream_that_is_left_while_it_connects_sends_nothing(agent, make, monkeypatch):
    async def connect_late(*arguments, **options):
        is_connecting.set()
        await has_left.wait()
        sockets.append(await connect(*arguments, **options))
        return sockets[0]

    async def main():
        client = make(AsyncClient)
        await client.connect()
        await client.aclose()
        monkeypatch.setattr(aiohappyeyeballs, "start_connection", connect_late)
        async with client.stream_sealed_task("read", b"late") as stream:
            reader = asyncio.ensure_future(anext(stream))
            await is_connecting.wait()
        has_left.set()
        with refused(LostReply, "cancelled"):
            await reader

    connect, sockets = aiohappyeyeballs.start_connection, []
    is_connecting, has_left = asyncio.Event(), asyncio.Event()
    asyncio.run(main())
    assert sockets[0].fileno() == -1
    assert has_closed(agent, 2)
    assert b"POST" not in agent.carried


PROGRAM = """
import asyncio, atexit, os, sys
from ca2a_response import *

url, chain, pem = sys.argv[1:]
identity = Identity(chain, SigningKey.parse(pem))
blocking = Client(url, identity, trust=Trust.unattested())
waiting = AsyncClient(url, identity, trust=Trust.unattested())

def handshakes():
    blocking.connect()
    loop = asyncio.new_event_loop()
    loop.run_until_complete(waiting.connect())
    loop.close()

atexit.register(handshakes)
handshakes()
if os.fork() == 0:
    handshakes()
    sys.exit()
assert os.wait()[1] == 0
handshakes()
"""


def test_a_program_forks_and_exits_without_a_warning(agent, peer, identity):
    arguments = [agent.url, identity.chain.to_json(), peer.holder_pem]
    command = [sys.executable, "-W", "error", "-c", PROGRAM, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    # Two for the parent, which it still has after the fork, and two for the child.
    assert len(agent.opened) == 4
