"""An agent for sealed calls from any language: sealed_agent.py TRUSTED_ISSUER.

It prints one line of JSON with `url`, `channel_key`, `signer` and `pid`, and serves until it is
terminated. A task's capability says what to do:

- `echo` answers with JSON: the payload's `bytes` and `sha256`, and `scores`, which are floats.
- `stream` takes the payload `{"bytes": N, "item_bytes": M}` and streams N bytes, M at a time
  (65,536 by default). Every byte of item number i, from 0, is i modulo 256.
- `pause` streams `before`, is silent for as many seconds as the payload says, and streams `after`.
"""

import asyncio
import hashlib
import json
import os
import socket
import sys

import uvicorn

from ca2a_response.callee import Callee, Sealed


def echo(payload):
    digest = hashlib.sha256(payload).hexdigest()
    return Sealed.json({"bytes": len(payload), "sha256": digest, "scores": [0.25, -1.5, 1e-9]})


def stream(payload):
    async def items(total, size):
        for number, start in enumerate(range(0, total, size)):
            yield bytes([number % 256]) * min(size, total - start)

    wanted = json.loads(payload)
    return Sealed(items(wanted["bytes"], wanted.get("item_bytes", 65_536)))


def pause(payload):
    async def items():
        yield "before"
        await asyncio.sleep(float(payload))
        yield "after"

    return Sealed(items())


CAPABILITIES = {"echo": echo, "stream": stream, "pause": pause}


if __name__ == "__main__":
    app = Callee(
        lambda task: CAPABILITIES[task.capability](task.payload or b""),
        trusted_issuers=sys.argv[1:],
        capabilities=list(CAPABILITIES),
        sealed="require",
        receipts=True,
        # A caller without optimizations may take minutes to encrypt and send a large payload.
        challenge_lifetime=300,
        read_timeout=300,
        upload_timeout=3600,
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    keys = {"channel_key": app.public_key, "signer": app.signer}
    print(json.dumps({"url": url, **keys, "pid": os.getpid()}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
