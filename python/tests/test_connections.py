"""Kept connections, in programs that never close a client. The shared scenarios test their use."""

import asyncio
import itertools
import select
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohappyeyeballs
import pytest
from support import raw_server, refused, sealed_agent

from ca2a_response import AsyncClient, Client, LostReply, Trust
from ca2a_response._constants import IDLE_CONNECTION_LIFETIME, MAX_IDLE_CONNECTIONS
from ca2a_response.callee import Sealed


async def echo(task):
    async def items():
        yield task.payload
        if task.payload == b"stall":
            await asyncio.Event().wait()

    return Sealed(items()) if task.sealed else None


@contextmanager
def counted(url):
    """A relay that counts its connections, and leaves it to the client to close them."""
    seen = SimpleNamespace(opened=[], carried=bytearray(), closed=threading.Semaphore(0))

    def relay(connection, finished):
        seen.opened.append(connection)
        try:
            with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as upstream:
                other = {connection: upstream, upstream: connection}
                while not finished.is_set():
                    for source in select.select(list(other), [], [], 0.1)[0]:
                        if data := source.recv(1 << 16):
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


def test_clients_share_no_connection_and_the_process_keeps_a_bounded_number(agent, make):
    clients = [make() for _ in range(MAX_IDLE_CONNECTIONS + 3)]
    for client in clients:
        client.connect()
    assert len(agent.opened) == len(clients)
    assert has_closed(agent, 3)
    assert not agent.closed.acquire(blocking=False)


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
