"""What a transport is asked, and what it may answer."""

from collections.abc import AsyncIterable, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from .._constants import DEFAULT_TIMEOUT, MAX_MESSAGE_BYTES
from .._shapes import CallAnswer, FaultName, RequestFields


@dataclass(frozen=True)
class HttpRequest:
    """One request to make within `timeout` seconds.

    Send it with a `Content-Length`, only once unless it `is_repeatable`, and follow no redirect.
    """

    method: str
    url: str
    headers: dict[str, str] = field(repr=False)
    body: bytes | None = field(repr=False)
    timeout: float = DEFAULT_TIMEOUT
    read_limit: int = field(default=MAX_MESSAGE_BYTES + 1, repr=False)
    """How many bytes of the reply an `HttpReply` need hold."""
    is_repeatable: bool = field(default=False, repr=False)
    """Whether it may go again on a new connection, if a kept one breaks before any reply."""


@dataclass(frozen=True)
class HttpReply:
    """A whole reply of any status, decompressed.

    A transport may stop reading at the request's `read_limit`.

    A body that is not bytes makes the call an `UnauthenticatedReply`.
    """

    status: int
    body: bytes = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class HttpStream:
    """A reply of any status whose headers have arrived: what a transport's `open_stream` returns.

    `body` reads from the network only when it is asked, yields decompressed pieces of bounded
    size, and raises if the reply breaks off. `close` is called once, however the call ends.

    An overdue read may still be blocked at that time. With `AsyncClient`, `open_stream`, `body` and
    `close` may each be async.
    """

    status: int
    content_type: str | None = field(repr=False)
    body: Iterable[bytes] | AsyncIterable[bytes] = field(repr=False)
    close: Callable[[], object] = field(repr=False)


class ConnectFailed(Exception):
    """A transport raises this only when it knows that no byte of the request left.

    The outcome is then `not_sent`. Any other exception while the task is under way makes it `lost`,
    and is dropped, since it may quote the peer.
    """


Transport: TypeAlias = Callable[[HttpRequest], HttpReply]
AsyncTransport: TypeAlias = Callable[[HttpRequest], Awaitable[HttpReply]]


@dataclass
class Progress:
    """How far a request got. It is an object of its own, so it can be read after an exception."""

    maybe_sent: bool = False
    fault: FaultName | None = None
    """What a failure at this point would be, if the transport can tell."""


class Connection(Protocol):
    """One request, and its reply."""

    async def send(self, request: HttpRequest, progress: Progress) -> CallAnswer:
        """The reply's `Head`, or the whole `Reply`."""

    async def read(self, seconds: float) -> bytes | None:
        """The next piece of the body, or None at its clean end."""

    async def close(self) -> None: ...


class Network(Protocol):
    """A client's transport, the built-in one or the application's."""

    can_stream: bool

    def connection(self, is_streamed: bool) -> Connection: ...

    def classify(self, error: BaseException, stage: FaultName | None) -> FaultName | None:
        """The fault behind one of its errors, given how far the request got."""

    def close(self) -> None:
        """Close the idle connections."""


def request_from(fields: RequestFields, seconds: float) -> HttpRequest:
    return HttpRequest(
        method=fields.method,
        url=fields.url,
        headers={header.name: header.value for header in fields.headers},
        body=fields.body,
        timeout=seconds,
        read_limit=fields.read_limit,
        is_repeatable=fields.is_repeatable,
    )


def whole_reply(status: int, body: bytes, read_limit: int) -> CallAnswer:
    """The bridge copies the body, so it gets no more than the core reads. It judges the types."""
    is_bytes = isinstance(body, bytes | bytearray | memoryview)
    return CallAnswer.Reply(status=status, body=body[:read_limit] if is_bytes else body)
