"""Flood the binary, the wheel's command and a Node callee, mostly with no credential.

Each flood gets a fresh server on loopback, at default settings, which is killed if it passes its
cap on memory. A bystander calls throughout. It exits with 1 if a server passed its cap, filled its
log, or failed the bystander. It reads memory from /proc, so it needs Linux.
"""

import argparse
import asyncio
import itertools
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from relays import BINARY

from ca2a_response import (
    AsyncClient,
    CallError,
    Chain,
    Client,
    Evidence,
    HttpReply,
    HttpRequest,
    Identity,
    SigningKey,
    Trust,
)

ROOT = SigningKey.generate()
SERVE = ["serve", "--json", "--port=0", "--capability=work", "--capability=stream"]
SERVE += [f"--trusted-issuer={ROOT.public_key}"]
SERVERS = {
    "binary": [str(BINARY), *SERVE, "--echo"],
    "python": [sys.executable, "-m", "ca2a_response", *SERVE, "flooded:handle"],
    "node": ["node", "node/flooded.js", ROOT.public_key],
}
# The binary has only the attesters of real hardware, and `--echo` keeps no stream open.
CANNOT_APPLY = {("binary", "handshakes"), ("binary", "stall"), ("binary", "streams")}

MIB = 1 << 20
CALLERS = 1000
MAX_LOG_LINES = 70
HANDSHAKE = b"GET /.well-known/ca2a/channel?nonce=n HTTP/1.1\r\nHost: agent\r\n\r\n"


class Flood(NamedTuple):
    start: Callable[[str, asyncio.TaskGroup], Coroutine[None, None, None]]
    """It returns once the flood is at full strength, and leaves its senders in the group."""
    cap_mib: int
    """How far the server's memory may grow over its idle size."""
    seconds: float = 2
    """For how long the bystander then goes on starting calls. The flood lasts until they end."""
    report_seconds: str | None = None
    """For an agent with an attester."""


def new_identity(root: SigningKey = ROOT) -> Identity:
    key = SigningKey.generate()
    return Identity(Chain.issue(root, key.public_key, ["work", "stream"]), key)


@asynccontextmanager
async def connection(url: str) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """The server may hang up on it at any time."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    try:
        with suppress(ConnectionError):
            yield reader, writer
    finally:
        writer.transport.abort()


async def send_without_end(start: bytes, piece: bytes, url: str, group: asyncio.TaskGroup) -> None:
    async def sender() -> None:
        while True:
            async with connection(url) as (_, writer):
                writer.write(start)
                while True:
                    writer.write(piece)
                    await writer.drain()
                    await asyncio.sleep(0)

    group.create_task(sender())


async def send_from_each(request: bytes, url: str, group: asyncio.TaskGroup) -> None:
    """Each caller sends this, and comes again once the server has answered or hung up."""
    sent = asyncio.Semaphore(0)

    async def caller() -> None:
        while True:
            async with connection(url) as (reader, writer):
                writer.write(request)
                sent.release()
                await reader.read(1)
            await asyncio.sleep(1)

    for _ in range(CALLERS):
        group.create_task(caller())
    for _ in range(CALLERS):
        await sent.acquire()


def unfinished_post(path: str, part: bytes) -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: agent\r\nContent-Length: {MIB}\r\n\r\n".encode() + part


async def unfinished_heads(url: str, group: asyncio.TaskGroup) -> None:
    """Anyone can encrypt to the prekey. A caller's evidence makes its head nearly 256 KiB long."""
    posts: list[HttpRequest] = []

    async def keep_the_post(request: HttpRequest) -> HttpReply:
        if request.body is not None:
            posts.append(request)
            raise ConnectionAbortedError
        async with httpx.AsyncClient(trust_env=False) as http:
            reply = await http.get(request.url)
        return HttpReply(reply.status_code, reply.content)

    untrusted = new_identity(SigningKey.generate())
    client = AsyncClient(url, untrusted, trust=Trust.unattested(), transport=keep_the_post)
    evidence = Evidence("tpm", "claimed", raw_evidence=bytes(190_000))
    with suppress(CallError):
        await client.send_sealed_task("work", attester=lambda _: evidence)
    [post] = posts
    assert post.body is not None
    assert len(post.body) > 250_000
    await send_from_each(unfinished_post(urlsplit(post.url).path, post.body[:250_000]), url, group)


async def handshakes_that_hang_up(url: str, group: asyncio.TaskGroup) -> None:
    """200 a second, which is five times what the attester can answer."""

    async def sender() -> None:
        while True:
            async with connection(url) as (_, writer):
                writer.write(HANDSHAKE)
                await asyncio.sleep(0.5)

    for _ in range(100):
        group.create_task(sender())
        await asyncio.sleep(1 / 200)


async def open_streams(url: str, group: asyncio.TaskGroup) -> None:
    client = AsyncClient(url, new_identity(), trust=Trust.unattested())

    async def read(has_begun: asyncio.Event) -> None:
        async with client.stream_sealed_task("stream") as stream:
            async for _ in stream:
                has_begun.set()

    for _ in range(40):
        group.create_task(read(has_begun := asyncio.Event()))
        await has_begun.wait()


async def large_payloads(count: int, url: str, group: asyncio.TaskGroup) -> None:
    clients = [AsyncClient(url, new_identity(), trust=Trust.unattested()) for _ in range(count)]
    # The bystander's payload needs room too.
    payload = bytes(64 * MIB - 4096)
    await asyncio.gather(*(each.send_sealed_task("work", payload, timeout=120) for each in clients))


async def nothing(url: str, group: asyncio.TaskGroup) -> None:
    pass


BODY = unfinished_post("/ca2a/task/authenticated", bytes(MIB - 1000))
NO_ENVELOPE = b"POST /ca2a/task/authenticated HTTP/1.1\r\nHost: agent\r\nContent-Length: 1\r\n\r\n?"
FLOODS = {
    "pipeline": Flood(partial(send_without_end, b"", HANDSHAKE * 1000), 100, 3),
    "long-header": Flood(partial(send_without_end, HANDSHAKE[:-2] + b"A: ", b"a" * MIB), 100),
    "not-http": Flood(partial(send_from_each, b"\0\r\n\r\n"), 100),
    "bad-tasks": Flood(partial(send_from_each, NO_ENVELOPE), 100),
    "bodies": Flood(partial(send_from_each, BODY), 400, 4),
    "sealed-heads": Flood(unfinished_heads, 400, 4),
    "handshakes": Flood(handshakes_that_hang_up, 100, 5, report_seconds="0.2"),
    "stall": Flood(nothing, 100, report_seconds="10.2" + " 0" * 99),
    "streams": Flood(open_streams, 100),
    "payload": Flood(partial(large_payloads, 1), 2 * 64 + 48, 0.5),
    "payloads": Flood(partial(large_payloads, 4), 2 * 256 + 48, 0.5),
}


class Server(NamedTuple):
    url: str
    process: subprocess.Popen[bytes]
    log: Path

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", status) or ["inf"]
        return float(kibibytes) / 1024


@contextmanager
def started(name: str, flood: Flood) -> Iterator[Server]:
    command, environment = SERVERS[name], dict(os.environ)
    if flood.report_seconds is not None:
        environment["REPORT_SECONDS"] = flood.report_seconds
        if name == "python":
            # `serve` has only the attesters of real hardware.
            command = [sys.executable, "flooded.py", ROOT.public_key]
    here = Path(__file__).parent
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            command, cwd=here, env=environment, stdout=subprocess.PIPE, stderr=log
        ) as process,
    ):
        try:
            assert process.stdout is not None
            yield Server(json.loads(process.stdout.readline())["url"], process, Path(log.name))
        finally:
            process.kill()


def stand_by(url: str, is_over: threading.Event) -> list[tuple[str, float]]:
    """The outcome and the seconds of each call. Each is a new client's, at default settings."""
    calls: list[tuple[str, float]] = []
    identity = new_identity()
    while not is_over.wait(0.25):
        client, began = Client(url, identity, trust=Trust.unattested()), time.monotonic()
        send = client.send_sealed_task if len(calls) % 2 else client.send_task
        try:
            outcome: str = send("work", bytes(1000)).outcome
        except CallError as error:
            outcome = str(error)
        calls.append((outcome, time.monotonic() - began))
    return calls


async def pour(flood: Flood, url: str) -> list[tuple[str, float]]:
    """The bystander's calls."""
    is_over, earlier_tasks = threading.Event(), asyncio.all_tasks()
    async with asyncio.TaskGroup() as group:
        bystander = group.create_task(asyncio.to_thread(stand_by, url, is_over))
        try:
            await flood.start(url, group)
            await asyncio.sleep(flood.seconds)
        finally:
            is_over.set()
        calls = await bystander
        for sender in asyncio.all_tasks() - earlier_tasks:
            sender.cancel()
    return calls


async def pour_under_cap(flood: Flood, server: Server, cap_mib: float) -> list[tuple[str, float]]:
    pouring = asyncio.create_task(pour(flood, server.url))
    while server.peak_mib() <= cap_mib:
        if (await asyncio.wait([pouring], timeout=0.02))[0]:
            return pouring.result()
    server.process.kill()
    pouring.cancel()
    return [("the server passed its cap, and was killed", 0)]


def withstands(name: str, flood_name: str) -> bool:
    flood = FLOODS[flood_name]
    with started(name, flood) as server:
        if flood.report_seconds is None:
            # The first call compiles and loads code, which is no part of a flood's cost.
            Client(server.url, new_identity(), trust=Trust.unattested()).send_sealed_task("work")
        idle = server.peak_mib()
        calls = asyncio.run(pour_under_cap(flood, server, idle + flood.cap_mib))
        growth = server.peak_mib() - idle
        # A task with a credential always gets its line.
        lines = [line for line in server.log.read_text().splitlines() if '"subject": "' not in line]
    failures = [outcome for outcome, _ in calls if outcome != "accepted"]
    holds = growth <= flood.cap_mib and len(lines) <= MAX_LOG_LINES and not failures
    print(
        f"{'ok' if holds else 'FAILED':6} {name:6} {flood_name:12}",
        f"{idle:3.0f} + {growth:3.0f} MiB (cap +{flood.cap_mib}), {len(lines):2} log lines,",
        f"bystander {len(calls) - len(failures)} of {len(calls)},",
        f"longest {max(seconds for _, seconds in calls):.1f} s",
        *failures[:1],
        flush=True,
    )
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", action="append", choices=SERVERS, help="default: all")
    parser.add_argument("--flood", action="append", choices=FLOODS, help="default: all")
    chosen = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    pairs = itertools.product(chosen.server or SERVERS, chosen.flood or FLOODS)
    results = [withstands(*pair) for pair in pairs if pair not in CANNOT_APPLY]
    if not results:
        parser.error("those floods cannot apply to that server")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
