"""An HTTP app behind a gateway, for the Kotlin and Swift tests: gateway.py TRUSTED_ISSUER.

It prints one line of JSON with `url`, `channel_key` and `signer`, and serves until terminated.
The capability is `agent`, and receipts are given. Two more base URLs answer under the same key:

- `{url}/tasks` takes sealed tasks, as `handle` says. It attests with made-up evidence.
- `{url}/faulty` is the second implementation. It sends a response and the piece `one`, and then
  ends as the request's path says.
"""

import asyncio
import hashlib
import json
import logging
import socket
import sys
from collections import defaultdict
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from ca2a_response import AsyncClient, ChannelKey, Evidence, Trust
from ca2a_response.callee import Callee, Gateway, MemoryStore, Sealed

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/peer"))
from independent import chunks
from independent.callee import Callee as IndependentCallee
from independent.callee import Received
from independent.caller import software_offer
from independent.records import DATA, HTTP, record
from independent.terms import MEMBER, NONCE_PREFIX

KEY = ChannelKey.generate()
FAULTY = IndependentCallee(KEY.to_bytes())
released, ended = defaultdict(asyncio.Event), defaultdict(asyncio.Event)


async def echo(request):
    """Describes the request. Its `x-` headers come back as the response's own."""
    body = await request.body()
    seen = {"method": request.method, "query": request.url.query, "bytes": len(body)}
    response = JSONResponse(seen | {"sha256": hashlib.sha256(body).hexdigest()})
    response.raw_headers += [header for header in request.headers.raw if header[0][:2] == b"x-"]
    return response


async def status(request):
    return Response("the app's own words", request.path_params["status"])


async def redirect(_request):
    return RedirectResponse("/echo")


async def large(_request):
    """60 pieces of 100,000 bytes. Every byte of piece number i is i."""
    return StreamingResponse(bytes([number]) * 100_000 for number in range(60))


async def hold(request):
    """Streams `before`, and `after` once /release/NAME has been asked for."""
    name = request.path_params["name"]

    async def pieces():
        try:
            yield "before"
            await released[name].wait()
            yield "after"
        finally:
            ended[name].set()

    return StreamingResponse(pieces())


async def release(request):
    released[request.path_params["name"]].set()
    return Response()


async def await_end(request):
    """Answers once /hold/NAME has ended. Short of a release, that means that its caller left."""
    await ended[request.path_params["name"]].wait()
    return Response()


async def fail(_request):
    raise RuntimeError("the app's secret")


async def fail_midway(_request):
    async def pieces():
        yield "one"
        raise RuntimeError("the app's secret")

    return StreamingResponse(pieces())


app = Starlette(
    routes=[
        Route("/echo", echo, methods=["GET", "POST", "PUT"]),
        Route("/status/{status:int}", status),
        Route("/redirect", redirect),
        Route("/large", large),
        Route("/hold/{name}", hold),
        Route("/release/{name}", release),
        Route("/ended/{name}", await_end),
        Route("/fail", fail, methods=["GET", "POST"]),
        Route("/fail-midway", fail_midway),
    ]
)
settings = {"trusted_issuers": sys.argv[1:], "channel_key": KEY, "receipts": True}
gateway = Gateway(app, capability="agent", store=MemoryStore(), **settings)


async def handle(task):
    """Does as the payload says, or else answers with who asked."""
    match task.payload:
        case b"fail":
            raise RuntimeError("the handler's secret")
        case b"stream":
            return Sealed(two_items())
        case b"onward":
            return Sealed((await call_onward(task.identity)).receipt.to_json())
        case b"lifetime":
            return Sealed.json(task.identity.chain.leaf.not_after)
    return Sealed(task.user)


async def two_items():
    yield "one"
    yield "two"


async def call_onward(identity):
    async with AsyncClient(f"{url}/tasks", None, trust=Trust.pinned_key(KEY.public_key)) as client:
        return await client.send_sealed_task("agent", identity=identity, receipt=True)


def attest(binding):
    return Evidence("sev-snp", "made-up", raw_evidence=binding.digest("sev-snp"))


tasks = Callee(handle, capabilities=["agent"], store=MemoryStore(), attester=attest, **settings)


def faulty_terms(query):
    if "key" in query:
        return FAULTY.vouch(bytes.fromhex(query["key"]))
    vouched = FAULTY.vouch(bytes.fromhex(query["nonce"].removeprefix(NONCE_PREFIX)))
    return software_offer(FAULTY.key, query["nonce"]) | {"challenge": "unused", MEMBER: vouched}


async def faulty_reply(received):
    plaintexts = [record(HTTP, {"status": 200, "headers": []}), record(DATA, b"one")]
    *start, verdict, final = received.reply([*plaintexts, received.verdict()])
    yield b"".join(start)
    match received.http["target"]:
        case "/whole":
            yield verdict + final
        case "/cut":
            yield verdict + final[:-1]
        case "/forged":
            yield verdict[:-1] + bytes([verdict[-1] ^ 1]) + final
        case "/broken":
            raise ConnectionAbortedError
        case "/stalled":
            await asyncio.Event().wait()


async def serve(scope, receive, send):
    if scope["path"].startswith("/tasks/"):
        await tasks(scope | {"root_path": "/tasks"}, receive, send)
    elif not scope["path"].startswith("/faulty/"):
        await gateway(scope, receive, send)
    elif scope["method"] == "GET":
        await JSONResponse(faulty_terms(Request(scope).query_params))(scope, receive, send)
    else:
        received = Received(FAULTY, await Request(scope, receive).body())
        reply = StreamingResponse(faulty_reply(received), media_type=chunks.CONTENT_TYPE)
        await reply(scope, receive, send)


if __name__ == "__main__":
    # The failures here are on purpose.
    logging.disable(logging.ERROR)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(json.dumps({"url": url, "channel_key": KEY.public_key, "signer": KEY.signer}), flush=True)
    uvicorn.Server(uvicorn.Config(serve, lifespan="off")).run([listener])
