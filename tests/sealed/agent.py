"""The Python callee as an agent under test. agents.py says what that is."""

import asyncio
import hashlib
import json
import logging
import os
import socket
import sys
import threading
from pathlib import Path

import uvicorn

from ca2a_response import ChannelKey
from ca2a_response.callee import Callee, MemoryStore, Readable, ReadableDenial, Sealed

FOLDER, SETTINGS = Path(sys.argv[1]), json.loads(sys.argv[2])


def note(event, **details):
    with (FOLDER / "events").open("a") as events:
        events.write(json.dumps({"event": event, **details}) + "\n")


class WatchedStore:
    def __init__(self):
        self.store = MemoryStore()

    async def execute(self, command):
        if (FOLDER / "store-down").exists():
            raise ConnectionError
        reply = await self.store.execute(command)
        note("store", command=command)
        return reply


async def released(task):
    while not (FOLDER / task.record_id).exists():
        await asyncio.sleep(0.01)


async def waiting_stream(task):
    yield b"first"
    await released(task)
    yield b"second"


def failing_stream(task):
    yield task.payload
    raise OverflowError(task.payload.decode())


def endless_stream(task):
    made = 0
    try:
        while True:
            made += len(task.payload)
            yield task.payload
    finally:
        note("closed", record_id=task.record_id, bytes_made=made)


async def handle(task):
    digest = None if task.payload is None else hashlib.sha256(task.payload).hexdigest()
    note("ran", record_id=task.record_id, sealed=task.sealed, payload_sha256=digest)
    match task.record_id.partition(".")[0]:
        case "echo":
            return Sealed(task.payload or b"")
        case "text":
            return Sealed("caf\xe9")
        case "items":
            return Sealed([b"one", b"", "three"])
        case "readable":
            return Readable({"note": "hello"})
        case "deny":
            raise ReadableDenial(402, "UNPAID", task.payload.decode())
        case "fail":
            raise OverflowError(task.payload.decode())
        case "fail-midway":
            return Sealed(failing_stream(task))
        case "endless":
            return Sealed(endless_stream(task))
        case "wait-midway":
            return Sealed(waiting_stream(task))
        case "wait":
            await released(task)
            note("finished", record_id=task.record_id)
            return Sealed(b"done")
        case "rotate":
            app.rotate_key(ChannelKey.from_bytes(task.payload))
    return None


def exit_with_the_tests():
    sys.stdin.read()
    os._exit(0)


logging.basicConfig(level=logging.DEBUG)
app = Callee(handle, store=WatchedStore(), **SETTINGS)
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
threading.Thread(target=exit_with_the_tests, daemon=True).start()
uvicorn.Server(uvicorn.Config(app, log_config=None)).run([listener])
