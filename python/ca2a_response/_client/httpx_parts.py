"""The clients and transports for httpx and httpx2, which have the same API and share no class."""

import math
from collections.abc import AsyncIterator, Iterator
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, Generic, TypeVar
from weakref import WeakSet

from .._constants import MAX_REQUEST_BYTES
from .._errors import InvalidInput, NotSent, require
from .._http.headers import Headers, header_shapes
from .._offer import Attester
from .._shapes import AppRequestFields
from .asynchronous import AsyncClient
from .blocking import Client
from .driver import finish
from .options import SealedOptions
from .requests import RequestBody, Requests, Stream
from .stream import AsyncSealedStream, SealedStream

AnyClient = TypeVar("AnyClient", Client, AsyncClient)
Request = TypeVar("Request")
Response = TypeVar("Response")

# What both libraries put on a request for which nobody chose a timeout.
_DEFAULT_TIMEOUTS = dict.fromkeys(("connect", "read", "write", "pool"), 5.0)

# In a request's extensions, which both libraries copy to the request that follows its redirect.
_REDIRECTED_FROM = "ca2a_redirected_from"

# What would send requests past the transport, or configure one that is never used.
_NETWORK_OPTIONS = (
    "transport", "proxy", "mounts", "verify", "cert", "http1", "http2", "limits"
)  # fmt: skip


class Body:
    def __init__(self, stream: SealedStream) -> None:
        self._stream = stream.__enter__()

    def __iter__(self) -> Iterator[bytes]:
        return self._stream

    def close(self) -> None:
        self._stream.__exit__(None, None, None)


class AsyncBody:
    def __init__(self, stream: AsyncSealedStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async with self._stream:
            async for piece in self._stream:
                yield piece

    async def aclose(self) -> None:
        await self._stream.__aexit__(None, None, None)


class _Transport(Generic[AnyClient, Stream]):
    _library: ModuleType
    _body_type: type
    """`Body` or `AsyncBody`, as a byte stream of that library."""
    _client_type: type[AnyClient]
    _stream_type: type[Stream]
    _ignored_timeouts: object = _DEFAULT_TIMEOUTS
    """The library's default would end a quiet stream."""

    def __init__(
        self,
        client: AnyClient,
        capability: str,
        *,
        timeout: float | None = None,
        idle_timeout: float | None = None,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        attester: Attester | None = None,
        parent_record_hash: str | None = None,
    ) -> None:
        """Nothing is sent yet.

        Args:
            client: Who calls which agent. A request for any other URL is `NotSent`.
            capability: What every request asks for.
            timeout: Seconds for a request and its whole response: 600 by default, at most 24 hours.
            idle_timeout: Seconds to wait for each authenticated chunk: 60 by default.
            max_request_bytes: The limit on a request's body, which is held in memory.
            attester: Supplies the caller's own evidence.
            parent_record_hash: The previous hop's `record_hash`.
        """
        expected = f"a ca2a_response.{self._client_type.__name__}"
        name = f"the client of {type(self).__name__}"
        require(isinstance(client, self._client_type), name, expected, client)
        options = SealedOptions(
            timeout=timeout,
            idle_timeout=idle_timeout,
            attester=attester,
            parent_record_hash=parent_record_hash,
        )
        self._requests: Requests[Stream] = Requests(
            client, capability, self._stream_type, max_request_bytes, options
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
        headers = header_shapes(self._headers(request))
        head = AppRequestFields(method=request.method, target=str(request.url), headers=headers)
        first = request.extensions.get(_REDIRECTED_FROM)
        response = await self._requests.send(head, body, first, self._patience(request))
        if 300 <= response.status < 400:
            digest = response.authentication["request_sha256"]
            request.extensions.setdefault(_REDIRECTED_FROM, digest)
        stream = self._body_type(response.body)
        self._bodies.add(stream)
        return self._library.Response(
            response.status,
            headers=response.headers,
            stream=stream,
            extensions={f"ca2a_{name}": value for name, value in response.authentication.items()},
        )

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
        response: Response = finish(self._send(request, self._read_body(request)))
        return response

    def close(self) -> None:
        """Close the responses that are still open."""
        while self._bodies:
            self._bodies.pop().close()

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
        response: Response = await self._send(request, await self._read_body(request))
        return response

    async def aclose(self) -> None:
        """Close the responses that are still open."""
        while self._bodies:
            await self._bodies.pop().aclose()

    async def _read_body(self, request: Any) -> RequestBody:
        body = self._requests.new_body()
        async for piece in request.stream:
            body.add(piece)
        return body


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
        idle_timeout: float | None = None,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        attester: Attester | None = None,
        parent_record_hash: str | None = None,
        **options: Any,
    ) -> None:
        """Nothing is sent yet.

        Args:
            client: Who calls which agent. A request for any other URL is `NotSent`.
            capability: What every request asks for.
            timeout: The library's. Its `read` limits the wait for a response's headers, and for
                each piece of its body. By default there is no such limit.
            call_timeout: Seconds for a request and its whole response: 600 by default.
            idle_timeout: Seconds to wait for each authenticated chunk: 60 by default.
            max_request_bytes: The limit on a request's body, which is held in memory.
            attester: Supplies the caller's own evidence.
            parent_record_hash: The previous hop's `record_hash`.
            options: The library's, such as `headers`. `base_url` is the agent's by default.
        """
        for name in options.keys() & _NETWORK_OPTIONS:
            sentence = (
                f"{type(self).__name__} takes no `{name}`, since every request goes through the "
                "ca2a_response client: give that one a `proxy` or an `ssl_context`"
            )
            raise InvalidInput(sentence, "invalid_input")
        transport = self._transport_type(
            client,
            capability,
            timeout=call_timeout,
            idle_timeout=idle_timeout,
            max_request_bytes=max_request_bytes,
            attester=attester,
            parent_record_hash=parent_record_hash,
        )
        # Every timeout is now one that somebody chose.
        transport._ignored_timeouts = None
        options = {"base_url": client._base_url, **options}
        super().__init__(**options | {"transport": transport, "timeout": timeout})
