"""The app behind `proxy`: it makes a sealed call of each request."""

from collections.abc import AsyncIterable

from .._client.requests import RequestBody, Requests, Response
from .._client.stream import AsyncSealedStream
from .._errors import CallError, Denied, NotSent
from .._http.headers import Headers, header_shapes
from .._native import CardWatch, location_below
from .._shapes import AppRequestFields
from ..callee._connection import Event, Receive, Send
from . import relay
from .output import describe
from .proxy_guard import Address, Refusal, address_of, check_user

# Clients retry 408, 409, 429 and 5xx, so a call that may have run gets none of those.
MAY_HAVE_RUN = 424
NO_RETRY = (b"x-should-retry", b"false")
NOT_SENT_STATUSES = {"invalid_input": 400, "too_large": 413, "timeout": 504}

# A card is rewritten, so it must arrive whole and plain, and what described its bytes is stale.
CARD_REQUEST_HEADERS = (b"if-modified-since", b"if-none-match", b"range")
CARD_RESPONSE_HEADERS = (b"content-digest", b"etag", b"last-modified", b"repr-digest")

# Clients ask for compression without being told to. It would hide a card from us, and the size of
# a compressed secret tells of its content.
NO_COMPRESSION = (b"accept-encoding", b"identity")


class Proxy:
    def __init__(
        self, requests: Requests[AsyncSealedStream], agent_url: str, url: str, allows_any_user: bool
    ) -> None:
        self._allows_any_user = allows_any_user
        self._requests = requests
        self._agent_url = agent_url
        self._url = url

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def until_client_leaves() -> None:
            await receive()

        try:
            if not self._allows_any_user:
                check_user(scope)
            address = address_of(scope, self._url)
            body = await self._read_body(receive)
            await relay.until_either_ends(
                self._call(scope, address, body, send), until_client_leaves()
            )
        except EOFError:
            pass
        except Refusal as refusal:
            await _report(send, NotSent(str(refusal), "invalid_input"), refusal.status)
        except CallError as error:
            await _report(send, error, _status_of(error))

    async def _read_body(self, receive: Receive) -> RequestBody:
        body = self._requests.new_body()
        while (event := await receive())["type"] == "http.request":
            body.add(event.get("body", b""))
            if not event.get("more_body"):
                return body
        raise EOFError

    async def _call(self, scope: Event, address: Address, body: RequestBody, send: Send) -> None:
        """A `CallError` comes out only while nothing has gone to the client."""
        method = scope["method"]
        watch = CardWatch.of(
            method, address.target, body.to_bytes(), self._agent_url, address.origin
        )
        unwanted = (
            NO_COMPRESSION[0],
            *(CARD_REQUEST_HEADERS if watch and watch.is_expected else ()),
        )
        headers = [*(each for each in scope["headers"] if each[0] not in unwanted), NO_COMPRESSION]
        head = AppRequestFields(
            method=method, target=address.target, headers=header_shapes(headers)
        )
        response = await self._requests.send(head, body)
        async with response.body:
            if method == "HEAD" or response.status in (204, 304):
                # The client takes these headers for the whole response.
                async for _ in response.body:
                    pass
                await relay.send_head(send, response.status, self._headers(response, address))
                await relay.send_end(send)
            elif watch and _may_be_card(watch, response):
                await self._send_watched(watch, response, address, send)
            else:
                await relay.send_head(send, response.status, self._headers(response, address))
                await _stream(response.body, send)

    async def _send_watched(
        self, watch: CardWatch, response: Response[AsyncSealedStream], address: Address, send: Send
    ) -> None:
        while (sighting := watch.read(await anext(response.body, None))) is None:
            pass
        is_card, start = sighting
        if start is None:
            sentence = "the agent's card is not a JSON object of at most 1 MiB"
            relay.log(sentence)
            return await relay.send_json(send, MAY_HAVE_RUN, {"error": sentence}, [NO_RETRY])
        headers = self._headers(response, address, *(CARD_RESPONSE_HEADERS if is_card else ()))
        await relay.send_head(send, response.status, headers)
        await relay.send_piece(send, start)
        return await _stream(response.body, send)

    def _headers(
        self, response: Response[AsyncSealedStream], address: Address, *unwanted: bytes
    ) -> Headers:
        headers = relay.own_headers(response.authentication)
        # uvicorn dates each response itself.
        for name, value in relay.relayed(response.headers, b"date", *unwanted):
            if name != b"location":
                headers.append((name, value))
            elif own := location_below(value, self._agent_url, address.target, address.origin):
                headers.append((name, own.encode("latin-1")))
            else:
                # A client would follow a redirect with the same request, in the clear.
                is_redirect = 300 <= response.status < 400
                headers.append((b"ca2a-refused-location" if is_redirect else name, value))
        return headers


def _may_be_card(watch: CardWatch, response: Response[AsyncSealedStream]) -> bool:
    # A stream of events may be quiet at first, and its client waits for the headers.
    has_events = dict(response.headers).get(b"content-type", b"").startswith(b"text/event-stream")
    return response.status < 300 and (watch.is_expected or not has_events)


async def _stream(body: AsyncIterable[bytes], send: Send) -> None:
    try:
        async for piece in body:
            await relay.send_piece(send, piece)
    except CallError as error:
        # The response has no length and stays unfinished, so the connection breaks.
        _log(error)
    else:
        await relay.send_end(send)


def _status_of(error: CallError) -> int:
    if isinstance(error, NotSent):
        return NOT_SENT_STATUSES.get(error.reason, 502)
    if isinstance(error, Denied) and error.execution == "not_started":
        return error.status
    return MAY_HAVE_RUN


async def _report(send: Send, error: CallError, status: int) -> None:
    _log(error)
    headers = relay.own_headers({"outcome": error.outcome, "execution": error.execution})
    if error.execution != "not_started":
        headers.append(NO_RETRY)
    await relay.send_json(send, status, describe(error), headers)


def _log(error: CallError) -> None:
    # A denial's message is private to the caller.
    relay.log(f"{error.outcome}: {error.code if isinstance(error, Denied) else error}")
