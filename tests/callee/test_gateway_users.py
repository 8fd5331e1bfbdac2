"""Grants and receipts for HTTP requests: the clients of both libraries, and a gateway's app."""

import asyncio
import pickle

import pytest
from parties import FIRST, SECOND, gateway, identity_granted
from servers import eventually, outcome_of
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, StreamingResponse
from starlette.routing import Route

from ca2a_response import AsyncClient, Denied, InvalidInput, NotSent, httpx, httpx2

CANARY = "canary-3be8"


async def who(request):
    task = request.auth
    granted = task.identity and task.identity.chain.leaf.scope
    return JSONResponse([request.user.display_name, task.subject, granted], 201)


async def moved(request):
    return RedirectResponse("/who")


async def events(request):
    async def pieces():
        yield "first"
        match request.query_params.get("then"):
            case "fail":
                raise RuntimeError
            case "hang":
                await asyncio.Event().wait()

    return StreamingResponse(pieces())


async def fail(request):
    raise RuntimeError


async def session(request):
    response = JSONResponse(request.cookies)
    response.set_cookie("session", request.user.display_name)
    return response


ENDPOINTS = who, moved, events, fail, session
APP = Starlette(routes=[Route(f"/{f.__name__}", f, methods=["GET", "POST"]) for f in ENDPOINTS])


class Blocking:
    """An async client of either library, behind the few methods that these tests use."""

    def __init__(self, http, runner):
        self.http, self.run = http, runner.run

    def request(self, *arguments, **options):
        return self.run(self.http.request(*arguments, **options))

    def read_first_piece(self, target):
        async def read():
            async with self.http.stream("GET", target) as response:
                return await anext(response.aiter_raw())

        return self.run(read())


@pytest.fixture(scope="module")
def service():
    with gateway(APP, on_error=lambda _: None) as service:
        yield service


@pytest.fixture(scope="module")
def granted():
    return identity_granted(SECOND, ["read"])


@pytest.fixture(params=[httpx, httpx2], ids=["httpx", "httpx2"])
def library(request):
    return request.param


@pytest.fixture(params=["sync", "async"])
def http_client(request, library, service):
    def blocking(**options):
        def read_first_piece(target):
            with http.stream("GET", target) as response:
                return next(response.iter_raw())

        http = library.SealedClient(service.client(), "read", **options)
        http.read_first_piece = read_first_piece
        return http

    def asynchronous(**options):
        client = service.client(kind=AsyncClient)
        return Blocking(library.AsyncSealedClient(client, "read", **options), runner)

    with asyncio.Runner() as runner:
        yield blocking if request.param == "sync" else asynchronous


def test_a_request_is_made_as_itself_or_its_transport_or_the_client(http_client, granted):
    def user(http, **extensions):
        response = http.request("POST", "/moved", extensions=extensions, follow_redirects=True)
        return response.json()[:2]

    shared, for_one_user = http_client(), http_client(identity=granted)
    through_agent = [SECOND.name, granted.chain.leaf.subject]
    assert user(shared, ca2a_identity=granted) == user(for_one_user) == through_agent
    assert user(shared) == user(for_one_user, ca2a_identity=FIRST.identity) == [FIRST.name] * 2


def test_no_cookie_passes_from_one_user_to_another(http_client, granted):
    http, other = http_client(), {"ca2a_identity": granted}
    seen = [http.request("GET", "/session", extensions=each).json() for each in (other, {}) * 2]
    assert seen == [{}, {}, {}, {"session": FIRST.name}]


def test_a_missing_or_misspelled_identity_is_refused(http_client, granted):
    with pytest.raises(InvalidInput, match="the identity is None"):
        http_client(identity=None)
    for extensions in {"ca2a_identity": None}, {"ca2a_identiy": granted}:
        with pytest.raises(NotSent, match="identi") as refusal:
            http_client().request("GET", "/who", extensions=extensions)
        assert refusal.value.reason == "invalid_input"


def test_the_app_gets_the_grant_of_each_request(http_client):
    http = http_client(grant=iter(["search"]))
    scopes = [
        http.request("GET", "/who", extensions=extensions).json()[2]
        for extensions in ({}, {"ca2a_grant": ["pay"]}, {"ca2a_grant": None}, {})
    ]
    assert scopes == [["search"], ["pay"], None, ["search"]]


def test_a_response_has_its_receipt(service, http_client):
    seen = []
    http = http_client(receipt=True, on_receipt=seen.append)
    response = http.request("POST", "/who?q=1", content="pay 5")
    receipt = response.extensions["ca2a_receipt"]
    assert seen == [receipt]
    shorter = receipt.without_salts("body")
    records = {"request": shorter.request_record, "response": shorter.response_record}
    facts = service.verify(shorter, payload="pay 5", output=response.content, **records)
    assert (facts.http_status, facts.checked) == (201, ["payload", "request", "output", "response"])
    assert b"/who?q=1" in receipt.request_record
    assert "/who" not in receipt.to_json()
    assert b"/who" not in pickle.dumps(receipt)
    assert pickle.loads(pickle.dumps(receipt)) == receipt

    unasked = http.request("GET", "/who", extensions={"ca2a_receipt": False})
    assert (unasked.extensions["ca2a_receipt"], seen) == (None, [receipt])


@pytest.mark.parametrize("target", ["/fail", "/events?then=fail"])
def test_on_receipt_gets_a_denials_too(service, http_client, target):
    seen = []
    with pytest.raises(Denied) as denial:
        http_client(receipt=True, on_receipt=seen.append).request("GET", target)
    assert seen == [denial.value.receipt]
    assert service.verify(seen[0]).code == "HANDLER_FAILED"


@pytest.mark.usefixtures("_patient_readers")
def test_a_reader_that_closes_at_the_last_piece_still_gets_the_receipt(service, http_client):
    seen = []
    http = http_client(receipt=True, on_receipt=seen.append)
    assert http.read_first_piece("/events") == b"first"
    assert service.verify(*seen, output="first").checked == ["output"]


@pytest.mark.usefixtures("_patient_readers")
def test_so_does_one_that_leaves_an_empty_body_unread(service):
    seen = []

    async def main():
        options = {"receipt": True, "on_receipt": seen.append}
        http = httpx.AsyncSealedClient(service.client(kind=AsyncClient), "read", **options)
        async with http, http.stream("POST", "/moved"):
            pass

    asyncio.run(main())
    assert service.verify(*seen).http_status == 307


def test_a_reader_that_closes_before_the_end_gets_none_and_may_ask_again(service, monkeypatch):
    monkeypatch.setattr("ca2a_response._client.driver.RECEIPT_WAIT", 0.01)
    seen = []
    with httpx.SealedClient(service.client(), "read", receipt=True, on_receipt=seen.append) as http:
        for _ in range(2):
            with http.stream("POST", "/events?then=hang") as response:
                assert next(response.iter_raw()) == b"first"
    assert (seen, response.extensions["ca2a_receipt"]) == ([], None)


def test_a_failing_on_receipt_is_logged_and_the_response_stands(http_client, caplog):
    def on_receipt(receipt):
        raise OSError(CANARY)

    response = http_client(receipt=True, on_receipt=on_receipt).request("POST", "/who")
    assert response.extensions["ca2a_receipt"] is not None
    assert "'on_receipt' step failed with OSError" in caplog.text
    assert CANARY not in caplog.text


def test_an_on_receipt_that_hangs_holds_no_response_back(service, monkeypatch, caplog):
    monkeypatch.setattr("ca2a_response._client.driver.RECEIPT_WAIT", 0.01)

    async def main():
        options = {"receipt": True, "on_receipt": lambda _: asyncio.Event().wait()}
        http = httpx.AsyncSealedClient(service.client(kind=AsyncClient), "read", **options)
        return await http.post("/who")

    assert asyncio.run(main()).status_code == 201
    assert "'on_receipt' step failed with CancelledError" in caplog.text


def test_an_on_receipt_that_would_never_run_is_refused(service):
    with pytest.raises(InvalidInput, match="needs receipt=True"):
        httpx.SealedTransport(service.client(), "read", on_receipt=print)
    with pytest.raises(InvalidInput, match="needs an async client"):
        httpx.SealedTransport(service.client(), "read", receipt=True, on_receipt=asyncio.sleep)


def test_a_gateway_screens_and_records_by_user(granted):
    screened = []
    with gateway(APP, user=SECOND.name, further_capability=screened.append) as service:
        http = httpx.SealedClient(service.client(), "read")
        assert http.post("/who", extensions={"ca2a_identity": granted}).status_code == 201
        [record] = eventually(lambda: service.records)
        assert outcome_of(http.get, "/who").stage == "admission"
    for seen in record, *screened:
        assert (seen.user, seen.subject) == (SECOND.name, granted.chain.leaf.subject)
    assert (record.http_method, record.http_status, bool(screened)) == ("POST", 201, True)
