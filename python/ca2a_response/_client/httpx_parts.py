"""The clients and transports for httpx and httpx2, which have the same API and share no class."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, Unpack, cast
from weakref import WeakSet

from .._constants import MAX_REQUEST_BYTES
from .._errors import Denied, InvalidInput, NotSent, require, require_known
from .._http.headers import Headers, header_pairs, header_shapes
from .._native import mcp_error
from .._shapes import AppRequestFields
from .asynchronous import AsyncClient
from .blocking import Client
from .driver import finish
from .options import OnReceipt, SealedOptions, TransportOptions
from .other_origins import OtherOrigins
from .requests import RequestBody, Requests, Stream
from .stream import AsyncSealedStream, SealedStream

AnyClient = TypeVar("AnyClient", Client, AsyncClient)
Request = TypeVar("Request")
Response = TypeVar("Response")

# What both libraries put on a request for which nobody chose a timeout.
_DEFAULT_TIMEOUTS = dict.fromkeys(("connect", "read", "write", "pool"), 5.0)

# In a request's extensions, which both libraries copy to the request that follows its redirect.
_REDIRECTED_FROM = "ca2a_redirected_from"

# A request's extensions that stand for options of a call.
_OWN_OPTIONS = {f"ca2a_{name}": name for name in ("identity", "grant", "grant_lifetime", "receipt")}

# What would send requests past the transport, or configure one that is never used.
_NETWORK_OPTIONS = (
    "transport", "proxy", "mounts", "verify", "cert", "http1", "http2", "limits"
)  # fmt: skip


class Body:
    def __init__(self, stream: SealedStream, extensions: dict[str, object]) -> None:
        self._stream = stream._enter()
        self._extensions = extensions

    def __iter__(self) -> Iterator[bytes]:
        yield from self._stream
        self._extensions["ca2a_receipt"] = self._stream.receipt

    def close(self) -> None:
        finish(self._stream._leave_after_verdict())


class AsyncBody:
    def __init__(self, stream: AsyncSealedStream, extensions: dict[str, object]) -> None:
        self._stream = stream._enter()
        self._extensions = extensions
        # The response, its client and a dropped iterator may all close it at once.
        self._closing = asyncio.Lock()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for piece in self._stream:
                yield piece
            self._extensions["ca2a_receipt"] = self._stream.receipt
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        async with self._closing:
            await self._stream._leave_after_verdict()


class _Transport(Generic[AnyClient, Stream]):
    _library: ModuleType
    _body_type: type
    """`Body` or `AsyncBody`, as a byte stream of that library."""
    _client_type: type[AnyClient]
    _stream_type: type[Stream]
    _ignored_timeouts: object = _DEFAULT_TIMEOUTS
    """The library's default would end a quiet stream."""
    _others: OtherOrigins | None = None
    """Only our own clients set it, since only they can keep their headers from those origins."""

    def __init__(
        self,
        client: AnyClient,
        capability: str,
        *,
        timeout: float | None = None,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        on_receipt: OnReceipt | None = None,
        **options: Unpack[TransportOptions],
    ) -> None:
        """Nothing is sent yet.

        A transport cannot tell a client's `timeout` of 5 from the library's default, and ignores
        both.

        One request's `extensions` may have its own `ca2a_identity`, `ca2a_grant`,
        `ca2a_grant_lifetime` and `ca2a_receipt`. With its own identity it has no cookies.

        Args:
            client: Who calls which agent. A request for any other URL is `NotSent`.
            capability: What every request asks for.
            timeout: Seconds for a request and its whole response, at most 24 hours: 600 by default,
                and no limit once an event stream has begun.
            max_request_bytes: The limit on a request's body, which is held in memory.
            on_receipt: Gets each receipt, a denial's too. If it fails, that is only logged. A
                response has its own in `extensions["ca2a_receipt"]`, once it is read to its end.
            options: Those of `Client.send_sealed_task`, for every request: `identity`, `grant`,
                `grant_lifetime`, `receipt`, `idle_timeout`, `attester` and `parent_record_hash`.
        """
        require_known(options, TransportOptions)
        expected = f"a ca2a_response.{self._client_type.__name__}"
        name = f"the client of {type(self).__name__}"
        require(isinstance(client, self._client_type), name, expected, client)
        shared = cast(SealedOptions, {"timeout": timeout, **options})
        self._requests: Requests[Stream] = Requests(
            client, capability, self._stream_type, max_request_bytes, shared, on_receipt
        )
        self._bodies = WeakSet[Any]()

    def _check(self, request: Any) -> None:
        # The library would find either fault only after the app had run.
        expected = f"from a client of {self._library.__name__}"
        if not isinstance(request, self._library.Request):
            raise NotSent(f"this transport takes only requests {expected}", "invalid_input")
        if not request.url.is_absolute_url:
            raise NotSent("the request's URL is relative, and there is no base_url", "invalid_url")

    async def _send(self, request: Any, body: RequestBody) -> Any:
        options = _own_options(request.extensions)
        # The HTTP client has one jar, which would pass one user's cookies to the next.
        unshared = (b"cookie", b"set-cookie") if "identity" in options else ()
        headers = header_shapes(_without(unshared, self._headers(request)))
        head = AppRequestFields(method=request.method, target=str(request.url), headers=headers)
        first = request.extensions.get(_REDIRECTED_FROM)
        patience = self._patience(request)
        try:
            response = await self._requests.send(head, body, first, patience, options)
        except Denied as denial:
            error = mcp_error(head, body.to_bytes(), denial.status, denial.body_bytes)
            if error is None:
                raise
            stand_in, content = error
            return self._library.Response(
                stand_in.status,
                headers=header_pairs(stand_in.headers),
                content=content,
                extensions={"ca2a_denied": denial},
            )
        if 300 <= response.status < 400:
            digest = response.authentication["request_sha256"]
            request.extensions.setdefault(_REDIRECTED_FROM, digest)
        extensions = {f"ca2a_{name}": value for name, value in response.authentication.items()}
        extensions["ca2a_receipt"] = None
        stream = self._body_type(response.body, extensions)
        self._bodies.add(stream)
        result = self._library.Response(
            response.status, headers=_without(unshared, response.headers), stream=stream
        )
        # The constructor would copy them, and the body has yet to add its receipt.
        result.extensions = extensions
        return result

    def _headers(self, request: Any) -> Headers:
        """A compressed secret's size tells of its content, so only the caller may ask for that."""
        unasked = b"accept-encoding", _default_codings(self._library)
        return [
            (name, b"identity" if (name.lower(), value) == unasked else value)
            for name, value in request.headers.raw
        ]

    def _patience(self, request: Any) -> float:
        timeouts = request.extensions.get("timeout", {})
        seconds: float | None = None if timeouts == self._ignored_timeouts else timeouts.get("read")
        return math.inf if seconds is None else seconds


class Transport(_Transport[Client, SealedStream], Generic[Request, Response]):
    _client_type = Client
    _stream_type = SealedStream

    def handle_request(self, request: Request) -> Response:
        self._check(request)
        response: Response
        if (others := self._others) and others.takes(request):
            plain = others.transport.handle_request(others.prepare(request))
            response = others.without_cookies(plain)
        else:
            response = finish(self._send(request, self._read_body(request)))
        return response

    def close(self) -> None:
        """Close the responses that are still open."""
        while self._bodies:
            self._bodies.pop().close()
        if self._others:
            self._others.transport.close()

    def _read_body(self, request: Any) -> RequestBody:
        body = self._requests.new_body()
        for piece in request.stream:
            body.add(piece)
        return body


class AsyncTransport(_Transport[AsyncClient, AsyncSealedStream], Generic[Request, Response]):
    _client_type = AsyncClient
    _stream_type = AsyncSealedStream

    async def handle_async_request(self, request: Request) -> Response:
        self._check(request)
        response: Response
        if (others := self._others) and others.takes(request):
            plain = await others.transport.handle_async_request(others.prepare(request))
            response = others.without_cookies(plain)
        else:
            response = await self._send(request, await self._read_body(request))
        return response

    async def aclose(self) -> None:
        """Close the responses that are still open."""
        while self._bodies:
            await self._bodies.pop().aclose()
        if self._others:
            await self._others.transport.aclose()

    async def _read_body(self, request: Any) -> RequestBody:
        body = self._requests.new_body()
        async for piece in request.stream:
            body.add(piece)
        return body


def _without(names: tuple[bytes, ...], headers: Headers) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def _own_options(extensions: dict[str, object]) -> SealedOptions:
    options = {}
    for key, value in extensions.items():
        if key in _OWN_OPTIONS:
            options[_OWN_OPTIONS[key]] = value
        elif key.startswith("ca2a_") and key != _REDIRECTED_FROM:
            # With its identity misspelled, a request would go out as the client's own.
            raise NotSent(f"the request has the unknown extension {key!r}", "invalid_input")
    return cast(SealedOptions, options)


@cache
def _default_codings(library: ModuleType) -> bytes:
    with library.Client(transport=library.BaseTransport()) as plain:
        return str(plain.headers["accept-encoding"]).encode()


class HttpClient(Generic[AnyClient]):
    """Goes before a client class of either library, and makes its transport."""

    _transport_type: ClassVar[type[_Transport[Any, Any]]]

    def __init__(
        self,
        client: AnyClient,
        capability: str,
        *,
        timeout: Any = None,
        call_timeout: float | None = None,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        on_receipt: OnReceipt | None = None,
        other_origins: Iterable[str] | None = None,
        **options: Any,
    ) -> None:
        """Nothing is sent yet.

        It shares the connections and the appraisal of `client`, so it is cheap to make one for each
        user.

        One request may have its own `ca2a_identity`, `ca2a_grant`, `ca2a_grant_lifetime` and
        `ca2a_receipt` in its `extensions`, and a redirect keeps them. A request with its own
        identity sends and gets no cookies, since the jar is shared. If the app needs cookies, make
        an HTTP client for each user.

        A response's `extensions` has `ca2a_assurance`, `ca2a_measurement`, `ca2a_peer_key` and
        `ca2a_request_sha256`. The app is asked not to compress, unless you set `Accept-Encoding`.
        Options for the network, such as `proxy`, `mounts` and `verify`, are refused: set a proxy or
        TLS roots on `client`. Of the library's timeouts, only `read` has an effect.

        Within an MCP session, a denial that never ran becomes a response with a JSON-RPC error,
        since the SDK ends a session at any exception. It has the denial's status, but 403 in place
        of 401 and 404. It has no `ca2a_assurance`, and `ca2a_denied` holds the `Denied`.

        A response's receipt is in `extensions["ca2a_receipt"]` once its body has been read to the
        end. With an async client, `on_receipt` may be async, and is awaited for up to 2 seconds. If
        it fails, the `ca2a_response` logger says so and the response stands. SDKs close an event
        stream at its last event, so with `on_receipt`, closing waits up to 2 seconds for the
        receipt.

        Args:
            client: Who calls which agent. A request for any other URL is `NotSent`.
            capability: What every request asks for.
            timeout: The library's. Its `read` limits the wait for a response's headers, and for
                each piece of its body. By default there is no such limit.
            call_timeout: Seconds for a request and its whole response: 600 by default, and no
                limit once an event stream has begun.
            max_request_bytes: The limit on a request's body, which is held in memory.
            on_receipt: Gets each receipt, a denial's too.
            other_origins: Origins such as an OAuth issuer's, whose requests are not sealed. They
                get none of this client's `headers`, `params`, `cookies` and `auth`.
                They are reached with the `proxy` and the `ssl_context` of `client`, and by default
                with a timeout of 30 seconds. No redirect is followed between them and the agent,
                whose own origin cannot be listed.
            options: The transport's, such as `identity`, `grant`, `receipt` and `idle_timeout`, and
                the library's, such as `headers`. `base_url` is the agent's by default.
        """
        for name in options.keys() & _NETWORK_OPTIONS:
            sentence = (
                f"{type(self).__name__} takes no `{name}`, since every request goes through the "
                "ca2a_response client: give that one a `proxy` or an `ssl_context`"
            )
            raise InvalidInput(sentence, "invalid_input")
        ours = options.keys() & TransportOptions.__optional_keys__
        transport = self._transport_type(
            client,
            capability,
            timeout=call_timeout,
            max_request_bytes=max_request_bytes,
            on_receipt=on_receipt,
            **{name: options.pop(name) for name in ours},
        )
        # Every timeout is now one that somebody chose.
        transport._ignored_timeouts = None
        if other_origins is not None:
            transport._others = OtherOrigins(transport._library, client, other_origins)
        self._others = transport._others
        options = {"base_url": client._base_url, **options}
        super().__init__(**options | {"transport": transport, "timeout": timeout})

    if not TYPE_CHECKING:  # The library's signatures stand.

        def build_request(self, method: str, url: Any, **parts: Any) -> Any:
            if self._others and self._others.has(url):
                return self._others.build_request(method, url, **parts)
            return super().build_request(method, url, **parts)

        def send(self, request: Any, **options: Any) -> Any:
            if self._others and self._others.has(request.url):
                options["auth"] = self._others.own_auth(options.get("auth"))
            return super().send(request, **options)
