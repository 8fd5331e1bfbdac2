"""An HTTP app behind a gateway, for the Kotlin and Swift tests: gateway.py TRUSTED_ISSUER.

It prints one line of JSON with `url` and `channel_key`, and serves until it is terminated. The
capability is `agent`. At the base URL `{url}/faulty`, the second implementation answers under the
same key: it sends a response and the piece `one`, and then ends as the request's path says.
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

from ca2a_response import ChannelKey
from ca2a_response.callee import Gateway, MemoryStore

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/peer"))
from independent import chunks
from independent.callee import Received
from independent.records import DATA, HTTP, record

KEY = ChannelKey.generate()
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
gateway = Gateway(
    app, capability="agent", trusted_issuers=sys.argv[1:], channel_key=KEY, store=MemoryStore()
)


async def faulty_reply(received):
    plaintexts = [record(HTTP, {"status": 200, "headers": []}), record(DATA, b"one")]
    *start, verdict, final = received.reply([*plaintexts, received.verdict()])
    yield b"".join(start)
    match received.head["http"]["target"]:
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
    if not scope["path"].startswith("/faulty/"):
        await gateway(scope, receive, send)
    elif scope["method"] == "GET":
        await gateway(scope | {"root_path": "/faulty"}, receive, send)
    else:
        received = Received(KEY.to_bytes(), await Request(scope, receive).body())
        reply = StreamingResponse(faulty_reply(received), media_type=chunks.CONTENT_TYPE)
        await reply(scope, receive, send)


if __name__ == "__main__":
    # The failures here are on purpose.
    logging.disable(logging.ERROR)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(json.dumps({"url": url, "channel_key": KEY.public_key}), flush=True)
    uvicorn.Server(uvicorn.Config(serve, lifespan="off")).run([listener])
