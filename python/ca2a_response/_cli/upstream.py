"""The app behind `serve --upstream`: it passes each request on to one fixed HTTP server."""

import asyncio
import ssl
import string
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import httpcore

from .._http.faults import classify
from .._http.headers import Headers, header_shapes
from .._http.sockets import AsyncNetwork, default_ssl_context, locate
from .._native import base_url, explain_fault, location_below, shows_its_end
from ..callee import ReadableDenial, Task
from ..callee._connection import Event, Receive, Send
from ..callee._inner_scope import Origin
from . import relay

# There is no limit on a read: an app may be quiet for as long as its caller waits.
TIMEOUTS = {"connect": 30, "write": 60}


class _Unframed(httpcore.ProtocolError):
    """A response that ends when its connection does, as it also would if its server died."""


_FAILURES = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError, OSError)


class Upstream:
    def __init__(
        self,
        url: str,
        ssl_context: ssl.SSLContext | None,
        origin: str | None,
        allows_unframed: bool,
    ) -> None:
        """`origin` is the one that callers use, if the operator gave it."""
        self._allows_unframed = allows_unframed
        self._url = base_url("--upstream", url)
        located, host = locate(self._url)
        if located.scheme == b"https":
            ssl_context = ssl_context or default_ssl_context()
        self._ssl_context = ssl_context
        self._server = located
        self._base_path = located.target
        self._route_headers = [(b"host", host.encode())]
        if origin is not None:
            outside = Origin.parse(origin)
            self._route_headers += [
                (b"x-forwarded-proto", outside.scheme.encode()),
                (b"x-forwarded-host", outside.host.encode()),
            ]

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        events = asyncio.Queue[Event](maxsize=1)

        async def until_caller_leaves() -> None:
            while (event := await receive())["type"] == "http.request":
                await events.put(event)

        await relay.until_either_ends(
            self._relay(scope, _pieces(events), send), until_caller_leaves()
        )

    async def _relay(self, scope: Event, body: AsyncIterator[bytes], send: Send) -> None:
        target = self._base_path + _target(scope)
        has_begun = False
        try:
            # A connection of its own, so that none is found dead after a request has left on it.
            pool = httpcore.AsyncConnectionPool(self._ssl_context, network_backend=AsyncNetwork())
            async with pool, pool.stream(**self._request(scope, target), content=body) as response:
                self._check_framing(scope["method"], response)
                headers = self._response_headers(response.headers, _target(scope))
                await relay.send_head(send, response.status, headers)
                has_begun = True
                async for piece in response.aiter_stream():
                    await relay.send_piece(send, piece)
        except BrokenPipeError:
            return  # The caller has left.
        except _FAILURES as error:
            relay.log(_failure(error, has_begun))
            sentence = "the server behind this agent gave no whole response"
            if isinstance(scope["auth"], Task):
                raise ReadableDenial(502, "UPSTREAM_FAILED", sentence) from None
            # Otherwise the response stays unfinished, so the connection breaks.
            if not has_begun:
                await relay.send_json(send, 502, {"error": sentence}, [])
        else:
            await relay.send_end(send)

    def _check_framing(self, method: str, response: httpcore.Response) -> None:
        headers = header_shapes(response.headers)
        if not self._allows_unframed and not shows_its_end(method, response.status, headers):
            raise _Unframed

    def _request(self, scope: Event, target: bytes) -> dict[str, Any]:
        server, given = self._server, scope["headers"]
        headers = [*self._route_headers, *relay.relayed(given), _framing(given)]
        if isinstance(scope["auth"], Task):
            headers += _identity(scope["auth"])
        url = httpcore.URL(scheme=server.scheme, host=server.host, port=server.port, target=target)
        return {
            "method": scope["method"],
            "url": url,
            "headers": headers,
            "extensions": {"timeout": TIMEOUTS},
        }

    def _response_headers(self, headers: Headers, target: bytes) -> Headers:
        # uvicorn dates each response itself.
        return [
            (name, self._relocated(value, target) if name == b"location" else value)
            for name, value in relay.relayed(headers, b"date")
        ]

    def _relocated(self, location: bytes, target: bytes) -> bytes:
        """A place on the upstream, as a caller reaches it."""
        below = location_below(location, self._url, target.decode(), origin="")
        return location if below is None else below.encode()


def _failure(error: Exception, has_begun: bool) -> str:
    """For the log. The error's own text may quote the upstream."""
    if isinstance(error, _Unframed):
        return (
            "the upstream's response has neither a length nor chunks, so a part of it would look "
            "whole: make the upstream send one, or accept that with --allow-unframed-responses"
        )
    kind = f"the upstream failed with {type(error).__name__}"
    fault = classify(error, "other" if has_begun else None)
    return kind if fault is None else f"{kind}: {explain_fault(fault, '--upstream-ca-file')}"


def _target(scope: Event) -> bytes:
    # The core has checked a sealed request's raw path, but only the decoded form of a public one.
    is_sealed = isinstance(scope["auth"], Task)
    path: bytes = scope["raw_path"] if is_sealed else quote(scope["path"], "/:@,;=+").encode()
    query = quote(scope["query_string"], string.punctuation.replace("#", "")).encode()
    return path + b"?" + query if query else path


def _framing(headers: Headers) -> tuple[bytes, bytes]:
    given = dict(headers)
    if b"transfer-encoding" in given:
        return b"transfer-encoding", b"chunked"
    return b"content-length", given.get(b"content-length", b"0")


def _identity(task: Task) -> Headers:
    return relay.own_headers(
        {
            "subject": task.subject,
            "capability": task.capability,
            "effective_scope": task.effective_scope,
            "record_id": task.record_id,
            "record_hash": task.record_hash,
            "parent_record_hash": task.parent_record_hash,
            "caller_attestation": task.caller_attestation,
            "caller_measurement": task.caller_measurement,
            "chain": task.chain.to_json(),
        }
    )


async def _pieces(events: asyncio.Queue[Event]) -> AsyncIterator[bytes]:
    has_more = True
    while has_more:
        event = await events.get()
        has_more = event.get("more_body", False)
        yield event.get("body", b"")
