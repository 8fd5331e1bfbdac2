"""The requests that every route must carry, and what shows that each one did its job directly."""

import gzip
import json
import zlib
from dataclasses import dataclass, field

from routes import DIGITS

TEXT = b"the same few words, " * 3
MEGABYTES = bytes(8_000_000)
JSON, EVENTS = ("content-type", "application/json"), ("content-type", "text/event-stream")
# `TEXT`, from Node's zlib and from the zstd command.
BROTLI = bytes.fromhex("1b3b00f88d946edeaa066131a353657779c828dee40848206353d22103")
ZSTD = bytes.fromhex(
    "28b52ffd0458d50000a07468652073616d652066657720776f7264732c2001005e3999775e1172"
)
ENCODED = {"gzip": gzip.compress(TEXT), "deflate": zlib.compress(TEXT), "br": BROTLI, "zstd": ZSTD}


@dataclass(frozen=True)
class Case:
    method: str
    target: str
    status: int = 200
    request: dict = field(default_factory=dict)
    """More arguments for httpx."""
    apps: tuple = ("starlette", "express", "hono")
    kept: tuple = ()
    """Response headers that must be there, and the same on every route."""
    names_the_agent: bool = False
    """Whether the body has a URL that a client would send its requests to."""


def answering(status=200, headers=(), body=b"", in_pieces=False):
    wanted = {"status": status, "headers": headers, "body": body.hex(), "in_pieces": in_pieces}
    return {"x-answer": json.dumps(wanted)}


def answered(status=200, headers=(), body=b"", *, target="/any", in_pieces=False, **more):
    request = {"headers": answering(status, headers, body, in_pieces)}
    return Case("GET", target, status, request, **more)


def get_file(status, headers, **more):
    return Case("GET", "/files/digits", status, {"headers": headers}, **more)


def post(target="/any", status=200, **request):
    return Case("POST", target, status, request)


CARD = {"supportedInterfaces": [{"url": "http://inner.example/rpc", "protocolBinding": "JSONRPC"}]}
CHALLENGE = 'Bearer resource_metadata="http://inner.example/.well-known/oauth-protected-resource"'
CLAIMS = {"forwarded": "host=a.example", "x-forwarded-port": "1", "ca2a-user": "forged"}
CLAIMS |= dict.fromkeys(
    ["script-name", "x-script-name", "path-info", "x-original-url", "x-rewrite-url"], "/elsewhere"
)
COOKIES = ["a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "b=2; HttpOnly", "a=3; Path=/x"]
FORM = {
    "headers": {"content-type": "multipart/form-data; boundary=fixed"},
    "data": {"note": "é\r\nand more"},
    "files": {"file": ("名.bin", bytes(range(256)) * 4096)},
}
PUSH_FLAG = {"configuration": {"push_notifications": False}}
PUSH_CHOICES = {"configuration": {"pushNotifications": {"email": True}}}

# Only these could go differently under a prefix.
URL_CASES = {
    "non-ASCII path": Case("GET", "/files/é 名.txt"),
    "non-ASCII query": Case("GET", "/any?é=名&%FF"),
    "escapes": Case("GET", "/a%2Fb/%25/c;d=e?f=%26+g&&h"),
    "backslash in a query": Case("GET", "/a?p=C:\\x"),
    "two slashes": Case("GET", "//a"),
    "redirect to a directory": Case("GET", "/dir", 307),
    "relative redirect": answered(303, [("location", "next?a=1")], target="/in/any"),
    "challenge": answered(401, [("www-authenticate", CHALLENGE)]),
    "card": answered(
        headers=[JSON, ("etag", '"1"')],
        body=json.dumps(CARD).encode(),
        target="/.well-known/agent-card.json",
        kept=("etag",),
        names_the_agent=True,
    ),
    "events": answered(headers=[EVENTS], body=b"event: a\ndata: /agent/1\n\nev", in_pieces=True),
}
CASES = URL_CASES | {
    **{method: Case(method, "/any") for method in ("GET", "DELETE", "OPTIONS", "POST")},
    **{method: Case(method, "/any", request={"content": TEXT}) for method in ("PUT", "PATCH")},
    **{str(status): answered(status, body=TEXT) for status in (201, 404, 429, 500, 503)},
    "204": answered(204),
    "304": answered(304, [("etag", '"1"')], kept=("etag",)),
    "file": get_file(200, {}, kept=("content-length",)),
    "HEAD": Case("HEAD", "/files/digits", kept=("content-length",)),
    "range": get_file(206, {"range": "bytes=5-14"}, kept=("content-range", "content-length")),
    "open range": get_file(206, {"range": "bytes=90-"}, kept=("content-range",)),
    "range past the end": get_file(416, {"range": f"bytes={len(DIGITS)}-"}, apps=("starlette",)),
    "unchanged file": get_file(
        304, {"if-modified-since": "Wed, 21 Oct 2099 07:28:00 GMT"}, apps=("starlette", "express")
    ),
    "cookies set": answered(headers=[("set-cookie", each) for each in COOKIES]),
    "cookies sent": Case("GET", "/any", request={"headers": {"cookie": "a=1; b=2"}}),
    "repeated headers": Case("GET", "/any", request={"headers": [("x-a", "1"), ("x-a", "2")]}),
    "Latin-1 header": Case("GET", "/any", request={"headers": {"x-name": b"caf\xe9"}}),
    "claimed route": Case("GET", "/any", request={"headers": CLAIMS}),
    "multipart": post("/upload", **FORM),
    "8 MB": post(content=MEGABYTES),
    "8 MB unread": post("/refuse", 401, content=MEGABYTES),
    "chunked upload": post(content=[b"one", b"two"]),
    "Expect": post(content=TEXT, headers={"expect": "100-continue"}),
    **{
        f"{coding} response": answered(headers=[("content-encoding", coding)], body=body)
        for coding, body in ENCODED.items()
    },
    **{
        f"{coding} request": post(content=body, headers={"content-encoding": coding})
        for coding, body in ENCODED.items()
    },
    "gzip JSON": post(
        content=gzip.compress(b'{"method": "GET"}'), headers=[JSON, ("content-encoding", "gzip")]
    ),
    "compression asked for": Case("GET", "/any", request={"headers": {"accept-encoding": "br"}}),
    "stream": answered(body=TEXT, in_pieces=True),
    "JSON": answered(
        headers=[JSON], body=b'{"url": "http://a.example",  "n": 0.10}', kept=("content-type",)
    ),
    "settings with a flag": post("/settings", json=PUSH_FLAG),
    "settings with choices": post("/settings", json=PUSH_CHOICES),
    "addresses": Case("GET", "/socket"),
    "a socket's timeout": Case("GET", "/slow", 503, apps=("express",)),
    "MCP session": answered(headers=[("mcp-session-id", "1")]),
}
