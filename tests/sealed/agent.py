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

from ca2a_response import ChannelKey, Client, Denied, Evidence, Trust
from ca2a_response.callee import Callee, Gateway, MemoryStore, Readable, ReadableDenial, Sealed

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


def call_onward(task):
    """Makes the call that the payload describes with the task's identity, and gives its receipt."""
    wanted = json.loads(task.payload)
    options = {name: wanted[name] for name in ("grant", "grant_lifetime")}
    with Client(wanted["url"], None, trust=Trust.from_policy(wanted["policy"])) as client:
        try:
            outcome = client.send_sealed_task(
                "read", b"onward", identity=task.identity, receipt=True, timeout=50, **options
            )
        except Denied as denied:
            outcome = denied
    return outcome.receipt.to_json()


def parties(task):
    return {
        "user": task.user,
        "subject": task.subject,
        "parent_request_sha256": task.parent_request_sha256,
        "identity": task.identity and json.loads(task.identity.chain.to_json()),
    }


async def handle(task):
    digest = None if task.payload is None else hashlib.sha256(task.payload).hexdigest()
    note("ran", record_id=task.record_id, sealed=task.sealed, payload_sha256=digest)
    note("parties", record_id=task.record_id, **parties(task))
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
        case "onward":
            return Sealed(await asyncio.to_thread(call_onward, task))
        case "rotate":
            app.rotate_key(ChannelKey.from_bytes(task.payload))
    return None


async def http_app(scope, _receive, send):
    """Answers with the request's target, under the length that `x-length` states."""
    if scope["type"] != "http":
        return
    note("served")
    headers = [(b"content-length", v) for name, v in scope["headers"] if name == b"x-length"]
    target = scope["raw_path"] + (scope["query_string"] and b"?" + scope["query_string"])
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": target})


def note_outcome(record):
    note("outcome", request_sha256=record.request_sha256, subject=record.subject)


def note_receipt(receipt):
    note("receipt", request_sha256=receipt.request_sha256, file=receipt.to_json())


def watched_attester(_binding):
    note("attested")
    return Evidence.software_only()


def imitated_hardware(binding):
    """Its evidence is the bare digest that hardware would sign."""
    return Evidence("sev-snp", "imitated", binding.digest("sev-snp"))


def exit_with_the_tests():
    sys.stdin.read()
    os._exit(0)


logging.basicConfig(level=logging.DEBUG)
READERS = {
    "attester": {"watched": watched_attester, "imitated": imitated_hardware}.get,
    "on_receipt": lambda _: note_receipt,
    "on_outcome": lambda _: note_outcome,
    "challenge_secret": bytes.fromhex,
    "channel_key": lambda text: ChannelKey.from_bytes(bytes.fromhex(text)),
}
options = {name: READERS[name](v) if name in READERS else v for name, v in SETTINGS.items()}
if options.pop("gateway", False):
    shared = {name: options[name] for name in {"trusted_issuers", "receipts"} & options.keys()}
    app = Gateway(http_app, capability="read", **shared)
else:
    app = Callee(handle, store=WatchedStore(), **options)
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
threading.Thread(target=exit_with_the_tests, daemon=True).start()
uvicorn.Server(uvicorn.Config(app, log_config=None)).run([listener])
