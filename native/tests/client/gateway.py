"""A small HTTP app behind a gateway: gateway.py TRUSTED_ISSUER.

It prints one line of JSON with `url` and `channel_key`, and serves until it is terminated.
"""

import json
import socket
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route

from ca2a_response import ChannelKey
from ca2a_response.callee import Gateway, MemoryStore


async def mirror(request):
    body = (await request.body()).decode()
    seen = {"query": request.url.query, "headers": dict(request.headers), "body": body}
    return JSONResponse(seen, 201, {"x-place": "café"})


async def broken(request):
    async def pieces():
        yield b"some"
        raise RuntimeError

    return StreamingResponse(pieces())


class BrokenWithoutBody(Response):
    async def __call__(self, scope, receive, send):
        await send({"type": "http.response.start", "status": 204, "headers": []})
        await send({"type": "http.response.body", "more_body": True})
        raise RuntimeError


ROUTES = [
    Route("/mirror", mirror, methods=["GET", "POST"]),
    Route("/moved", lambda _: RedirectResponse("/mirror")),
    Route("/broken", broken),
    Route("/broken-without-body", lambda _: BrokenWithoutBody()),
]

if __name__ == "__main__":
    key = ChannelKey.generate()
    app = Gateway(
        Starlette(routes=ROUTES),
        capability="app",
        trusted_issuers=sys.argv[1:],
        channel_key=key,
        store=MemoryStore(),
        receipts=True,
        on_error=lambda *_: None,
    )
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(json.dumps({"url": url, "channel_key": key.public_key}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
