"""An ASGI app behind `Gateway`: what it is told, and what its caller gets."""

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager

import httpx
import pytest
from chains import HOLDER_SEED, ROOT_KEY, public_key
from servers import IDENTITY, Denial, call, eventually, outcome_of, request, serving, verdict
from starlette.applications import Starlette
from starlette.authentication import requires
from starlette.background import BackgroundTask
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import JSONResponse, PlainTextResponse, StreamingResponse
from starlette.routing import Mount, Route

from ca2a_response import Client, Trust
from ca2a_response.callee import Gateway, InvalidConfiguration, ReadableDenial
from ca2a_response.httpx import SealedClient

CANARY = "canary-5d20"
SUBJECT = public_key(HOLDER_SEED)
HANDLER_FAILED = Denial("HANDLER_FAILED", "handler", "unknown")
START = {"type": "http.response.start", "status": 200}


def gateway(app, **settings):
    return Gateway(app, capability="read", trusted_issuers=[ROOT_KEY], **settings)


def only(endpoint, path="/{path:path}", **options):
    return Starlette(routes=[Route(path, endpoint, methods=["GET", "POST"])], **options)


def raw(respond):
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await respond(receive, send)

    return app


def piece(body, more_body=False):
    return {"type": "http.response.body", "body": body, "more_body": more_body}


@contextmanager
def http_to(app, mount=""):
    with serving(app) as url:
        client = Client(url + mount, IDENTITY, trust=Trust.unattested())
        with SealedClient(client, "read") as http:
            yield http


async def describe(request):
    return JSONResponse(
        {
            "user": [request.user.display_name, request.user.is_authenticated],
            "scopes": request.auth.scopes,
            "record_hash": getattr(request.auth, "record_hash", None),
            "url": str(request.url),
            "path": request.path_params["path"],
            "headers": dict(request.headers),
            "body": (await request.body()).decode(),
        }
    )


def test_the_app_learns_who_calls_and_no_header_can_say_otherwise():
    posing = {"ca2a-subject": CANARY, "CA2A_Subject": CANARY, "host": CANARY, "forwarded": CANARY}
    with http_to(gateway(only(describe), origin="https://agent.test")) as http:
        response = http.post("/caf%C3%A9?q=%20", content="0.5", headers=posing | {"x-a": "b"})
    seen = response.json()
    assert (seen["user"], seen["scopes"]) == ([SUBJECT, True], ["read"])
    assert (seen["path"], seen["body"], len(seen["record_hash"])) == ("café", "0.5", 64)
    assert seen["url"].startswith("https://agent.test/")
    assert seen["url"].endswith("?q=%20")
    assert (seen["headers"]["x-a"], seen["headers"]["content-length"]) == ("b", "3")
    assert CANARY not in response.text


def test_only_sealed_calls_and_public_paths_reach_the_app():
    with serving(gateway(only(describe), public_paths=["/open"])) as url:
        assert [request(url, "GET", path)[0] for path in ("/", "/open/", "/a/../open")] == [404] * 3
        assert call(url).code == "SEALED_CALL_REQUIRED"
        response = httpx.get(f"{url}/open", headers={"ca2a_subject": CANARY}, trust_env=False)
    seen = response.json()
    assert (seen["user"], seen["scopes"], seen["record_hash"]) == (["", False], [], None)
    assert CANARY not in response.text


def test_the_app_has_its_lifespan_and_its_state():
    events = []

    @asynccontextmanager
    async def lifespan(app):
        yield {"pool": "ready"}
        events.append("stopped")

    app = only(lambda request: PlainTextResponse(request.state.pool), lifespan=lifespan)
    with http_to(gateway(app)) as http:
        assert (http.get("/").text, events) == ("ready", [])
    assert events == ["stopped"]


def test_a_mounted_gateway_and_its_redirects():
    app = Starlette(routes=[Mount("/agent", gateway(only(describe, "/a/{path}")))])
    with http_to(app, "/agent") as http:
        assert http.get("/a/b/").headers["location"] == "/agent/a/b"
        assert http.get("/a/b/", follow_redirects=True).json()["path"] == "b"


def test_a_further_capability_is_required_before_the_app_runs():
    runs = []

    def further_capability(request):
        if request.body == b"refuse":
            raise ReadableDenial(451, "NO", "no")
        return {"/write": "write", "/admin": "admin", "/broken": 7}.get(request.path)

    @requires("write")
    def endpoint(request):
        runs.append(request.url.path)
        return PlainTextResponse("")

    settings = {"capabilities": ["write", "admin"], "further_capability": further_capability}
    with http_to(gateway(only(endpoint), **settings)) as http:
        assert [http.get(path).status_code for path in ("/", "/write")] == [200, 200]
        denials = [outcome_of(http.get, "/%61dmin?a"), outcome_of(http.get, "/broken")]
        denials.append(outcome_of(http.post, "/", content="refuse"))
    codes = ["SCOPE_NOT_PERMITTED", "POLICY_FAILED", "NO"]
    assert list(map(verdict, denials)) == [(code, "admission", "not_started") for code in codes]
    assert runs == ["/", "/write"]


@pytest.mark.parametrize("status", [404, 500])
def test_an_error_of_the_apps_own_is_a_response(status):
    with http_to(gateway(only(lambda request: PlainTextResponse("no", status)))) as http:
        response, head = http.get("/"), http.head("/")
    assert (response.status_code, response.text) == (status, "no")
    assert (head.status_code, head.text) == (status, "")


def test_an_app_that_raises_leaks_nothing_even_with_a_debug_page(caplog):
    def endpoint(request):
        raise KeyError(request.query_params["secret"])

    with http_to(gateway(only(endpoint, debug=True))) as http:
        denial = outcome_of(http.send, http.build_request("GET", f"/?secret={CANARY}"), stream=True)
    assert verdict(denial) == HANDLER_FAILED
    assert "KeyError" in caplog.text
    assert CANARY not in str(denial.body) + caplog.text


@pytest.mark.parametrize(
    "events",
    [
        [],
        [piece(b"a")],
        [START],
        [START, piece(b"a", more_body=True)],
        [START, START, piece(b"a")],
        [START | {"headers": [(b"content-length", b"2")]}, piece(b"a")],
        [START | {"headers": [(b"a", b"b\r\nc: d")]}, piece(b"a")],
        [START | {"status": 101}, piece(b"")],
    ],
)
def test_a_response_that_is_not_whole_is_never_a_success(events, caplog):
    async def respond(receive, send):
        for event in events:
            await send(event)

    with http_to(gateway(raw(respond))) as http:
        assert verdict(outcome_of(http.get, "/")) == HANDLER_FAILED
    assert "'Handle' step failed" in caplog.text


def test_a_stream_that_middleware_ends_after_an_error_is_no_success():
    async def pieces():
        yield b"first half"
        await asyncio.sleep(0)
        raise KeyError

    passing = Middleware(BaseHTTPMiddleware, dispatch=lambda request, app: app(request))
    app = only(lambda request: StreamingResponse(pieces()), middleware=[passing])
    with http_to(gateway(app)) as http:
        assert verdict(outcome_of(http.get, "/")) == HANDLER_FAILED


def test_nor_if_the_error_comes_late():
    async def respond(receive, send):
        for event in START, piece(b"400 of 1,000 rows", more_body=True), piece(b""):
            await send(event)
        await asyncio.sleep(1.5)
        raise KeyError

    with http_to(gateway(raw(respond))) as http:
        assert verdict(outcome_of(http.get, "/")) == HANDLER_FAILED


@pytest.mark.parametrize(
    "kind",
    [
        PlainTextResponse,
        lambda text, **more: StreamingResponse([text], headers={"content-length": "4"}, **more),
    ],
    ids=["whole", "streamed"],
)
def test_the_caller_does_not_wait_for_work_after_a_stated_length_which_keeps_its_turn(kind):
    may_end = threading.Event()
    app = only(lambda _: kind("done", background=BackgroundTask(may_end.wait, 120)))
    with http_to(gateway(app, max_concurrent_tasks=1, queue_timeout=0.5)) as http:
        assert http.get("/").text == "done"
        assert outcome_of(http.get, "/").code == "CALLEE_BUSY"
        may_end.set()


def test_a_quiet_stream_is_told_that_its_caller_left(caplog):
    closed = threading.Event()

    async def events():
        try:
            yield b"first"
            await asyncio.Event().wait()
        finally:
            closed.set()

    with http_to(gateway(only(lambda request: StreamingResponse(events())))) as http:
        with http.stream("GET", "/") as response:
            assert next(response.iter_bytes()) == b"first"
        assert closed.wait(120)
    assert "step failed" not in caplog.text


def test_a_stream_goes_at_the_readers_pace_and_stops_even_if_it_never_listens():
    made, ended = [], threading.Event()

    async def respond(receive, send):
        await send(START)
        try:
            while True:
                made.append(1)
                await send(piece(bytes(1 << 20), more_body=True))
        finally:
            ended.set()

    with http_to(gateway(raw(respond))) as http:
        with http.stream("GET", "/") as response:
            next(response.iter_bytes())
        assert ended.wait(120)
    assert len(made) < 64


def test_an_app_that_does_not_stream_runs_to_its_end_when_the_caller_leaves():
    steps = []

    async def respond(receive, send):
        steps.append((await receive())["type"])
        steps.append((await receive())["type"])
        await send(START)
        await send(piece(b"late"))
        steps.append("ended")

    with http_to(gateway(raw(respond))) as http:
        assert outcome_of(http.get, "/", timeout=2).outcome == "lost"
        eventually(lambda: "ended" in steps)
    assert steps == ["http.request", "http.disconnect", "ended"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"public_paths": "/open"}, "list"),
        ({"public_paths": ["/static/*"]}, "exact path"),
        ({"public_card": {"name": "a"}}, "no HTTP interface"),
        ({"public_card": b"<html>"}, "not a JSON object"),
        ({"origin": "agent.test"}, "origin"),
        ({"origin": "https://agent.test/path"}, "origin"),
        ({"origin": "https://agent.test\r\nx: y"}, "origin"),
        ({"user": "abc"}, "64 hex digits"),
        ({"sealed": "allow"}, "sealed calls and no others"),
        ({"further_capability": "admin"}, "function"),
    ],
    ids=str,
)
def test_settings_that_cannot_work(settings, cause):
    with pytest.raises(InvalidConfiguration, match=cause):
        gateway(only(describe), **settings)


def test_an_app_may_use_its_buffer_again_once_it_has_sent_it():
    async def respond(receive, send):
        buffer = bytearray(b"sent")
        await send(START)
        await send(piece(memoryview(buffer)))
        buffer[:] = b"next"

    with http_to(gateway(raw(respond))) as http:
        assert http.get("/").text == "sent"
