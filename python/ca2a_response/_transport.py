"""What a transport is asked, and what it may answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ._constants import DEFAULT_TIMEOUT

Fault: TypeAlias = Literal["Connect", "Tls", "Timeout", "Cancelled", "Other"]


@dataclass(frozen=True)
class HttpRequest:
    """One request to make within `timeout` seconds.

    Send it at most once, with a `Content-Length`, and follow no redirect.
    """

    method: str
    url: str
    headers: dict[str, str] = field(repr=False)
    body: bytes | None = field(repr=False)
    timeout: float = DEFAULT_TIMEOUT


@dataclass(frozen=True)
class HttpReply:
    """A whole reply of any status, decompressed.

    A transport may stop reading one byte past `MAX_MESSAGE_BYTES`.
    """

    status: int
    body: bytes = field(repr=False)


class ConnectFailed(Exception):
    """A transport raises this only when it knows that no byte of the request left."""


Transport: TypeAlias = Callable[[HttpRequest], HttpReply]
AsyncTransport: TypeAlias = Callable[[HttpRequest], Awaitable[HttpReply]]


@dataclass
class Progress:
    """How far a request got. It is an object of its own, so it can be read after an exception."""

    maybe_sent: bool = False
    fault: Fault | None = None
    """What a failure at this point would be, if the transport can tell."""


Exchange: TypeAlias = Callable[[HttpRequest, Progress], Awaitable[HttpReply]]
