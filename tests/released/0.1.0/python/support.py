"""Keys, an identity, and agents on loopback."""

import http.client
import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
import uvicorn

from ca2a_response import Chain, Client, HttpReply, HttpRequest, Identity, SigningKey, Trust
from ca2a_response.callee import Callee, Readable, Task

STORED = Path(__file__).resolve().parents[1] / "stored"
HANDSHAKE, TASK, LEGACY = "/.well-known/ca2a/channel", "/ca2a/task/authenticated", "/ca2a/task"
PATIENCE = 120

ROOT, HOLDER = SigningKey.from_bytes(b"r" * 32), SigningKey.from_bytes(b"h" * 32)
CHAIN = Chain.issue(ROOT, HOLDER.public_key, ["read", "write"])
IDENTITY = Identity(CHAIN, HOLDER)


def stored_json(name: str) -> Any:
    return json.loads((STORED / name).read_bytes())


def echo(task: Task) -> Readable:
    return Readable(
        {
            "payload": None if task.payload is None else task.payload.decode(),
            "record_id": task.record_id,
            "parent": task.parent_record_hash,
            "parts": task.unverified_message.get("parts"),
            "caller": task.caller_attestation,
        }
    )


def agent(**settings: Any) -> Callee:
    defaults: dict[str, Any] = {
        "handler": echo,
        "trusted_issuers": [ROOT.public_key],
        "capabilities": ["read"],
    }
    return Callee(**defaults | settings)


def client(url: str, **settings: Any) -> Client:
    defaults: dict[str, Any] = {"identity": IDENTITY, "trust": Trust.unattested()}
    return Client(url, **defaults | settings)


@contextmanager
def serving(app: Any, **settings: Any) -> Iterator[str]:
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on", **settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            scheme = "https" if "ssl_certfile" in settings else "http"
            yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def unreachable() -> Iterator[str]:
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def fetch(
    method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> tuple[int, bytes, http.client.HTTPMessage]:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    try:
        connection.request(method, url.partition(parts.netloc)[2], body, headers or {})
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


def forward(request: HttpRequest) -> HttpReply:
    status, body, _ = fetch(request.method, request.url, request.body, request.headers)
    return HttpReply(status, body)


@contextmanager
def fails(kind: type[Exception], reason: str) -> Iterator[None]:
    with pytest.raises(kind) as caught:
        yield
    error: Any = caught.value
    assert error.reason == reason
