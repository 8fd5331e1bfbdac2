"""The app under test, for Python. node_apps.js has the same one on Express and on Hono.

Each response says in `x-seen` what the app got. Apart from the listed routes, it answers as the
request's `x-answer` says, and otherwise with a digest of the request's body.
"""

import hashlib
import json
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles


async def upload(request):
    async with request.form() as form:
        content = await form["file"].read()
        return JSONResponse([form["note"], form["file"].filename, len(content)])


async def refuse(request):
    return Response("who are you?", 401, {"connection": "close"})


async def socket(request):
    return JSONResponse([request.client.host, request.scope["server"][0]])


async def answer(request):
    body = await request.body()
    if "x-answer" not in request.headers:
        return Response(hashlib.sha256(body).hexdigest())
    wanted = json.loads(request.headers["x-answer"])
    content = bytes.fromhex(wanted["body"])
    if wanted["in_pieces"]:
        response = StreamingResponse((bytes([byte]) for byte in content), wanted["status"])
    else:
        response = Response(content, wanted["status"])
    for name, value in wanted["headers"]:
        response.headers.append(name, value)
    return response


def make_app(files):
    routes = [
        Mount("/files", StaticFiles(directory=files)),
        Route("/dir/", answer),
        Route("/upload", upload, methods=["POST"]),
        Route("/refuse", refuse, methods=["POST"]),
        Route("/socket", socket),
    ]
    # Not a route, since Starlette redirects only what no route takes.
    app = Starlette(routes=routes, exception_handlers={404: _unrouted})

    async def telling_what_it_saw(scope, receive, send):
        if scope["type"] != "http":
            return await app(scope, receive, send)
        path, query = scope["raw_path"].decode(), scope["query_string"].decode()
        seen = {
            "method": scope["method"],
            "target": f"{path}?{query}".removesuffix("?").removeprefix(scope["root_path"]),
            "headers": [[part.decode("latin-1") for part in pair] for pair in scope["headers"]],
        }

        async def send_with_seen(event):
            if "headers" in event:
                header = b"x-seen", quote(json.dumps(seen)).encode()
                event = event | {"headers": [*event["headers"], header]}
            await send(event)

        return await app(scope, receive, send_with_seen)

    return telling_what_it_saw


async def _unrouted(request, _error):
    return await answer(request)
